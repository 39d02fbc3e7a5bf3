"""`pretrained`: replies written by a fine-tuned language model."""

from collections.abc import Sequence
from dataclasses import replace
from threading import Lock

import torch
from safetensors.torch import load_file

from replykit.decoding.search import STRAGGLERS, Pruning
from replykit.decoding.steering import Steering
from replykit.features.batch import END
from replykit.features.example import Example, memory_of
from replykit.pretrained.network import LanguageModel
from replykit.pretrained.prompter import Prompter
from replykit.privacy.placeholders import PLACEHOLDER
from replykit.registry.bundle import WEIGHTS, Bundle
from replykit.suggesting.generated import search
from replykit.suggesting.proposer import Proposal, Request
from replykit.training.hardware import best_device

_DAMAGE = ("{", "}", "((", "))", "\ufffd", "\n")


class Prompted:
    def __init__(self, bundle: Bundle, weights: str = WEIGHTS) -> None:
        self._settings = bundle.settings
        self._prompter = Prompter.load(bundle.folder)
        self._network = LanguageModel(self._prompter.vocabulary, bundle.settings.model)
        self._network.load_state_dict(load_file(bundle.folder / weights))
        self._network.to(best_device()).eval()
        tokenizer = self._prompter.tokenizer
        self._order = list(range(min(len(tokenizer), self._prompter.vocabulary.config.vocab_size)))
        end = tokenizer.eos_token_id  # search ends a reply at its own END, so the two change places
        self._order[END], self._order[end] = end, END
        self._order_tensor = torch.tensor(self._order, device=best_device())
        self._pieces = tokenizer.convert_ids_to_tokens(self._order)
        self._special = set(tokenizer.all_special_ids)
        self._lock = Lock()  # a tokenizer cannot be shared

    def propose(self, requests: Sequence[Request]) -> list[list[Proposal]]:
        with self._lock:
            return list(map(self._proposals, requests))

    @torch.inference_mode()
    def _proposals(self, request: Request) -> list[Proposal]:
        prompter, typed = self._prompter, request.typed
        prompt = prompter.prompt(Example(request.context, memory_of(request.matches, self._settings.memory)))
        begun = (typed.head + typed.begun).rstrip()
        fixed = prompter.encode(f" {begun}")[-(prompter.reply_tokens // 2) :] if begun else []
        start_text, allowed = prompter.decode(fixed), []
        if typed.begun and fixed:  # the last piece may be the start of a longer one
            last = prompter.tokenizer.convert_ids_to_tokens(fixed.pop())
            allowed = [[number for number, piece in enumerate(self._pieces) if piece.startswith(last)]]
        step, start = self._network.stepper(prompt, fixed, self._order_tensor)
        decoding = replace(self._settings.decoding, samples=self._settings.pretrained.samples)
        room = prompter.reply_tokens - len(fixed)
        [found] = search(Steering(step, [allowed]), start, [request], decoding, room, Pruning(stragglers=STRAGGLERS))
        proposals = []
        for reply in found:
            ids = [self._order[number] for number in reply.ids]
            rest = prompter.decode([*fixed, *ids])[len(start_text) :]
            damaged = any(mark in PLACEHOLDER.sub("", rest) for mark in _DAMAGE) or not self._special.isdisjoint(ids)
            worth = float(reply.finished and not damaged)
            proposals.append(Proposal((begun + rest).strip(), reply.probability, "generated", worth))
        return proposals
