"""The pretrained model's featurizer: an example as a prompt and a reply, in the model's own tokens."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoConfig, AutoTokenizer

from replykit.errors import ReplykitError
from replykit.features.batch import Tensors
from replykit.features.example import Example
from replykit.hub import downloading
from replykit.privacy.placeholders import rebind, unambiguous

FOLDER = "pretrained"
BASE = "base.json"  # where the weights to start from are. It is left out of a bundle
_FILE = "prompter.json"
_TURNS = 16
_TURN_CHARACTERS = 400
# Some tokenizers have no braces, so a placeholder is written with round brackets.
_BRACES = ("{", "}"), ("((", "))")


@dataclass(frozen=True)
class Prompts(Tensors):
    prompt: Tensor  # [B, P]
    prompt_real: Tensor
    reply: Tensor  # [B, T]
    reply_real: Tensor

    def __len__(self) -> int:
        return len(self.prompt)


@dataclass(frozen=True)
class Base:
    """What the network is built from, in the place of a vocabulary's sizes."""

    config: Any
    weights: Path | None  # none once it is trained

    @property
    def sizes(self) -> Base:
        return self


class Prompter:
    def __init__(self, folder: Path, role: str, prompt_tokens: int, reply_tokens: int) -> None:
        with downloading(str(folder)):
            self.tokenizer = AutoTokenizer.from_pretrained(folder)
            config = AutoConfig.from_pretrained(folder)
        weights = Path(json.loads((folder / BASE).read_text("utf-8"))) if (folder / BASE).exists() else None
        self.vocabulary = Base(config, weights)
        self.reply_tokens = reply_tokens
        self._role = role
        self._prompt_tokens = min(prompt_tokens, getattr(config, "max_position_embeddings", 1 << 20) - reply_tokens)

    @staticmethod
    def create(name: str, base: Path, folder: Path, role: str, prompt_tokens: int, reply_tokens: int) -> None:
        """Copy the tokenizer and the configuration of the model `name`, whose files are in `base`."""
        with downloading(name):
            tokenizer, config = AutoTokenizer.from_pretrained(base), AutoConfig.from_pretrained(base)
        if tokenizer.eos_token_id is None:
            raise ReplykitError(f"`{name}` does not write text. Give a causal or encoder-decoder model.")
        tokenizer.save_pretrained(folder / FOLDER)
        config.save_pretrained(folder / FOLDER)
        (folder / FOLDER / BASE).write_text(json.dumps(str(base)), "utf-8")
        (folder / FOLDER / _FILE).write_text(json.dumps([role, prompt_tokens, reply_tokens]), "utf-8")

    @classmethod
    def load(cls, folder: Path) -> Prompter:
        return cls(folder / FOLDER, *json.loads((folder / FOLDER / _FILE).read_text("utf-8")))

    def batch(self, examples: Sequence[Example]) -> Prompts:
        end = self.tokenizer.eos_token_id
        replies = [[*self.encode(f" {example.reply}"), end][: self.reply_tokens] for example in examples]
        return Prompts(*_padded(list(map(self.prompt, examples)), end), *_padded(replies, end))

    def prompt(self, example: Example) -> list[int]:
        """Up to a quarter each for the similar replies and the profile, and the rest for the latest turns."""
        context, room = example.context, self._prompt_tokens
        own = unambiguous(context.placeholders())
        similar = "".join(f"similar: {rebind(one.turns[one.reply_at].text, own)}\n" for one in example.memory)
        profile = "".join(f"{key} = {value[:_TURN_CHARACTERS]}\n" for key, value in context.profile.items())
        turns = "".join(f"{role}: {text[-_TURN_CHARACTERS:]}\n" for role, text in context.turns[-_TURNS:])
        known = [*self.encode(similar)[: room // 4], *self.encode(profile)[: room // 4]]
        return [*known, *self.encode(f"\n{turns}{self._role}:")[len(known) - room :]]

    def encode(self, text: str) -> list[int]:
        for brace, bracket in zip(*_BRACES, strict=True):
            text = text.replace(brace, bracket)
        ids = self.tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True, verbose=False)
        return [number for number in ids if number != self.tokenizer.eos_token_id]  # no text may end a reply

    def decode(self, ids: Sequence[int]) -> str:
        text = self.tokenizer.decode(ids, clean_up_tokenization_spaces=False)
        for brace, bracket in zip(*_BRACES, strict=True):
            text = text.replace(bracket, brace)
        return text


def _padded(rows: list[list[int]], padding: int) -> tuple[Tensor, Tensor]:
    ids = pad_sequence([torch.tensor(row) for row in rows], batch_first=True, padding_value=padding)
    return ids, torch.arange(ids.shape[1]) < torch.tensor(list(map(len, rows)))[:, None]
