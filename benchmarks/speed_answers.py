"""The champion over HTTP, beside distilgpt2 in this process."""

import random
import secrets
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import torch

from corpus import ROLE, read_conversations
from language_model import CHATS_IN_A_STEP, LanguageModel, fine_tune
from ratios import ROUNDS, seconds, show
from replykit.conversations.schema import Query
from replykit.evaluation.replay import Due, replies_due
from replykit.workspace import Workspace

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from endpoint import eventually
from traffic import Service, served

_STEPS = 50
_EPOCHS = 2
_OURS = 120  # queries in a round. No turn is asked twice
_THEIRS = 16
_TYPED = 6  # replies whose every keystroke is asked, in a round
_KEYSTROKES = 20
_CLIENTS = 16
_BATCHES = (1, 4)  # larger ones are slower, as it reads the ends of unequal prompts a token at a time
_KEY = {"REPLYKIT_API_KEY": secrets.token_hex()}


def run(corpus: Path, workspace: Workspace, folder: Path) -> None:
    """`folder` keeps distilgpt2 for the next run."""
    if not (folder / "served").exists():
        _fine_tune(corpus, folder)
    cores = torch.get_num_threads()
    rival, copies = LanguageModel(folder, cores), LanguageModel(folder, 1, cores)
    due = replies_due(read_conversations(corpus, "test") + read_conversations(corpus, "dev"), ROLE)
    turns = iter(random.Random(0).sample(due, len(due)))

    def fresh(count: int) -> list[Due]:
        return [next(turns) for _ in range(count)]

    lone, typed, theirs, batched, together = [], [], [], [], []
    with served(workspace, "--max-replicas=1", **_KEY) as service, service.connect() as connection:

        def ask(query: Query) -> None:
            assert service.post(connection, "/v1/suggest", query.model_dump(mode="json"))[0] == 200

        seconds(ask, (turn.query for turn in fresh(_THEIRS)))
        rival.suggest([turn.query for turn in fresh(2)], ROLE)
        for _ in range(ROUNDS):
            queries = [turn.query for turn in fresh(_OURS)]
            theirs.append(np.median(seconds(lambda query: rival.suggest([query], ROLE), queries[:_THEIRS])))
            connection.close()  # the proxy drops an idle one
            lone.append(seconds(ask, queries))
            typed.append(np.median([t for turn in fresh(_TYPED) for t in seconds(ask, _typing(turn))[1:]]))
        (replica,) = service.replicas()
        print(f"The replica holds {replica.memory_info().rss >> 20:,} MiB")
    show("distilgpt2's median / ours", theirs, [np.median(times) for times in lone])
    show("distilgpt2's median / our 99th percentile", [np.median(theirs)], [np.percentile(lone, 99)])
    show("distilgpt2's median / a completion's", theirs, typed)
    with served(workspace, f"--min-replicas={cores}", f"--max-replicas={cores}", **_KEY) as service:
        eventually(lambda: len(service.replicas()) == cores, 120)
        _rate(service, fresh(_OURS))
        for _ in range(ROUNDS):
            some = fresh(2 * _OURS)
            together.append(_rate(service, some))
            queries = [turn.query for turn in some[:_THEIRS]]
            batched.append(len(queries) / min(seconds(partial(copies.suggest, queries, ROLE), _BATCHES)))
    show(f"Ours with {_CLIENTS} clients / distilgpt2's best batched rate", together, batched, "answers a second")


def _fine_tune(corpus: Path, folder: Path) -> None:
    chats, marks = read_conversations(corpus, "train"), []
    for _ in fine_tune(chats, _STEPS, folder):
        marks.append((time.perf_counter(), time.process_time()))
    wall, cpu = np.subtract(marks[-1], marks[0]) / (_STEPS - 1) * _EPOCHS * len(chats) / CHATS_IN_A_STEP / 60
    print(
        f"distilgpt2, {_EPOCHS} epochs, from {_STEPS} steps: {wall:.0f} minutes, or {cpu:.0f} of CPU time", flush=True
    )


def _typing(turn: Due) -> list[Query]:
    """The turn, and then its first keystrokes."""
    ends = range(min(len(turn.reply), _KEYSTROKES) + 1)
    return [turn.query.model_copy(update={"prefix": turn.reply[:end] or None}) for end in ends]


def _rate(service: Service, turns: list[Due]) -> float:
    started = time.perf_counter()
    with ThreadPoolExecutor(_CLIENTS) as clients:
        list(clients.map(service.ask, [turn.query.model_dump(mode="json") for turn in turns]))
    return len(turns) / (time.perf_counter() - started)
