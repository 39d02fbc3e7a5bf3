"""A reranker beside BM25 on the same dev queries: its cost, and how close the retrieved reply is to the real one.

    python benchmarks/retrieval_rerankers.py CORPUS retrieval.reranker=encoder [KEY=VALUE]...

CORPUS is a folder with train.jsonl.gz and dev.jsonl.gz. Times are CPU times, on one thread.
"""

import argparse
import json
import math
import random
import tempfile
from pathlib import Path
from time import process_time

import numpy as np
import torch

from corpus import ROLE, lookups, read_chats, replies
from replykit.decoding.choice import Candidate, choose
from replykit.evaluation.metrics import score
from replykit.hub import model_folder
from replykit.privacy.placeholders import blank
from replykit.retrieval.bm25 import Bm25
from replykit.retrieval.memory import Memory
from replykit.retrieval.reranking import FOLDER, Estimate, model_name, scorer_class
from replykit.retrieval.retriever import Lookup, Match
from replykit.retrieval.settings import RetrievalSettings
from replykit_jobs.recipes import parse_assignments, read_settings


def reply(match: Match) -> str:
    return blank(match.chat.turns[match.position].text)


def chosen(matches: list[Match]) -> list[str]:
    """The choice of four, as `nearest` makes it."""
    pool = [Candidate(reply(match), math.exp(5 * match.score), reply(match)) for match in matches]
    return [pool[pick.at].shown for pick in choose(pool, 4)]


def judge(name: str, memory: Memory, asked: list[Lookup], real: list[str]) -> np.ndarray:
    """Print the figures, and give each query's ROUGE-L."""
    memory.search(asked[:1], 50)  # loads the model
    started = process_time()
    found = [memory.search([lookup], 50)[0] for lookup in asked]
    figures = {"ms a query": 1000 * (process_time() - started) / len(asked)}
    best = [list(map(reply, matches[:4])) for matches in found]
    figures |= score(real, best) | {"chosen saved@4": score(real, list(map(chosen, found)))["saved@4"]}
    print(name, json.dumps({key: round(value, 1) for key, value in figures.items()}), flush=True)
    return np.array([score([one], [texts])["rougeL"] for one, texts in zip(real, best, strict=True)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("settings", nargs="+", metavar="KEY=VALUE")
    parser.add_argument("--queries", type=int, default=300)
    options = parser.parse_args()
    torch.set_num_threads(1)
    settings = read_settings(overrides=parse_assignments(options.settings)).retrieval
    train, dev = read_chats(options.corpus, "train"), read_chats(options.corpus, "dev")
    turns = list(zip((lookup for chat in dev for lookup in lookups(chat)), replies(dev), strict=True))
    asked, real = map(list, zip(*random.Random(0).sample(turns, options.queries), strict=True))
    name = model_name(settings, train)
    pretrained, scorer = model_folder(name), scorer_class(settings)
    with tempfile.TemporaryDirectory() as scratch:
        folder, started = Path(scratch), process_time()
        index = Bm25.build(train, ROLE)
        index.save(folder)
        print(f"BM25 indexed in {process_time() - started:.1f} s")
        baseline = judge("BM25", Memory(folder, RetrievalSettings()), asked, real)
        (folder / FOLDER).mkdir()
        started = process_time()
        for news in scorer.fit(pretrained, index, settings, folder / FOLDER):
            if isinstance(news, Estimate):
                print(news, flush=True)
        print(f"{name} fitted in {process_time() - started:.0f} s: {(folder / FOLDER / 'reranker.json').read_text()}")
        gains = judge(name, Memory(folder, settings), asked, real) - baseline
    low, high = np.percentile(np.random.default_rng(0).choice(gains, (2000, len(gains))).mean(1), [2.5, 97.5])
    print(f"ROUGE-L over BM25: {gains.mean():+.1f} (95% interval {low:+.1f} to {high:+.1f})")


if __name__ == "__main__":
    main()
