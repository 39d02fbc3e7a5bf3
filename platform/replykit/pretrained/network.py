"""Any causal or encoder-decoder model of transformers, as a model that the training loop can fit."""

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForCausalLM, AutoModelForSeq2SeqLM

from replykit.decoding.search import Chances, Ids, Rows, Step
from replykit.features.batch import END
from replykit.hub import downloading
from replykit.models.base import Model
from replykit.models.settings import ModelSettings
from replykit.pretrained.prompter import Base, Prompts

_IGNORED = -100


class LanguageModel(Model):
    def __init__(self, base: Base, _: ModelSettings) -> None:
        super().__init__()
        self.two_sided = base.config.is_encoder_decoder
        kind = AutoModelForSeq2SeqLM if self.two_sided else AutoModelForCausalLM
        with downloading(str(base.weights or base.config.model_type)):
            if base.weights:
                self.inner = kind.from_pretrained(base.weights, dtype=torch.float32)
            else:
                self.inner = kind.from_config(base.config, dtype=torch.float32)

    def loss(self, batch: Prompts) -> tuple[Tensor, Tensor]:  # type: ignore[override]
        labels = batch.reply.masked_fill(~batch.reply_real, _IGNORED)
        if self.two_sided:
            logits = self.inner(input_ids=batch.prompt, attention_mask=batch.prompt_real, labels=labels).logits
        else:
            # Prompts end together, so only the last positions need the costly output layer.
            prompts = [ids[real] for ids, real in zip(batch.prompt, batch.prompt_real, strict=True)]
            ids = torch.cat([pad_sequence(prompts, batch_first=True, padding_side="left"), batch.reply[:, :-1]], 1)
            real = torch.cat([batch.prompt_real.flip(1), batch.reply_real[:, :-1]], 1).long()
            logits = self.inner(
                input_ids=ids,
                attention_mask=real,
                position_ids=(real.cumsum(1) - 1).clamp_min(0),
                logits_to_keep=labels.shape[1],
                use_cache=False,
            ).logits[:, -labels.shape[1] :]
        wanted = batch.reply_real
        return functional.cross_entropy(logits[wanted].float(), labels[wanted], reduction="sum"), wanted.sum()

    def stepper(self, prompt: list[int], typed: list[int], order: Tensor) -> tuple[Step, Rows]:
        """For one reply, which begins with `typed`. Search's id `n` is the model's `order[n]`."""
        device, past = order.device, None
        if self.two_sided:
            encoded = self.inner.get_encoder()(input_ids=torch.tensor([prompt], device=device))[0]
            first = [self.inner.config.decoder_start_token_id, *typed]
        else:
            first = [*prompt, *typed]

        def step(ids: Ids, owners: list[int], cache: Rows) -> tuple[Chances, Rows]:
            nonlocal past
            if past is None:
                inputs = torch.tensor([first], device=device)
            else:
                inputs = order[torch.from_numpy(ids), None]
                past.reorder_cache(cache["rows"])
            if self.two_sided:
                given = {"decoder_input_ids": inputs, "encoder_outputs": (encoded.expand(len(inputs), -1, -1),)}
            else:
                given = {"input_ids": inputs, "logits_to_keep": 1}
            output = self.inner(**given, cache=past, use_cache=True)
            past = output.cache
            chances = output.logits[:, -1, order].float().softmax(1)
            return chances.cpu().numpy(), {"rows": torch.arange(len(inputs), device=device)}

        return step, {"rows": torch.tensor([END], device=device)}
