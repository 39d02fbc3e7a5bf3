"""The alternative to replykit: distilgpt2, fine-tuned on whole chats and served by CTranslate2 in int8."""

import random
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import ctranslate2
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from replykit.conversations.schema import Conversation, Query, Turn
from replykit.hub import model_folder

NAME = "distilbert/distilgpt2"
CHATS_IN_A_STEP = 2
_CHAT_TOKENS = 512
_PROMPT_TOKENS = 256
_REPLY_TOKENS = 48
_BEAMS = 4


def _transcript(turns: Iterable[Turn]) -> str:
    return "".join(f"{turn.role}: {' '.join(turn.text.split())}\n" for turn in turns)


def fine_tune(chats: Sequence[Conversation], steps: int, folder: Path) -> Iterator[int]:
    """Yields after each step. After the last, the converted model is in `folder`."""
    base, generator = model_folder(NAME), random.Random(0)
    tokenizer, model = AutoTokenizer.from_pretrained(base), AutoModelForCausalLM.from_pretrained(base).train()
    tokenizer.pad_token = tokenizer.eos_token
    optimizer = torch.optim.AdamW(model.parameters(), 2e-4, fused=True)
    texts = sorted((_transcript(chat.turns) for chat in chats), key=len)  # neighbours need little padding
    for step in range(steps):
        first = generator.randrange(len(texts) - CHATS_IN_A_STEP + 1)
        some = texts[first : first + CHATS_IN_A_STEP]
        batch = tokenizer(some, padding=True, truncation=True, max_length=_CHAT_TOKENS, return_tensors="pt")
        model(**batch, labels=batch.input_ids.masked_fill(batch.attention_mask == 0, -100)).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        yield step
    for part in (model, tokenizer):
        part.save_pretrained(folder / "tuned")
    converter = ctranslate2.converters.TransformersConverter(str(folder / "tuned"))
    converter.convert(str(folder / "served"), quantization="int8", force=True)


class LanguageModel:
    def __init__(self, folder: Path, threads: int, copies: int = 1) -> None:
        self._tokenizer = AutoTokenizer.from_pretrained(folder / "tuned")
        self._generator = ctranslate2.Generator(
            str(folder / "served"), compute_type="int8", intra_threads=threads, inter_threads=copies
        )

    def suggest(self, queries: Sequence[Query], role: str, batch: int = 1) -> list[list[str]]:
        """CTranslate2 sorts the queries by length, cuts them into batches, and deals those to its copies."""
        prompts = [self._tokenizer.tokenize(f"{_transcript(one.turns)}{role}:")[-_PROMPT_TOKENS:] for one in queries]
        results = self._generator.generate_batch(
            prompts,
            max_batch_size=batch,
            beam_size=_BEAMS,
            num_hypotheses=_BEAMS,
            max_length=_REPLY_TOKENS,
            include_prompt_in_result=False,  # the prompt is then read in one pass
            end_token=self._tokenizer.tokenize("\n")[0],
        )
        return [[self._tokenizer.decode(ids).strip() for ids in result.sequences_ids] for result in results]
