"""What Ray Train costs: the same training through it, with one worker, and in this process."""

import tempfile
from pathlib import Path

import numpy as np

from corpus import ROLE, read_conversations
from ratios import show
from replykit.readers.options import ReadOptions
from replykit.readers.report import Report
from replykit.settings import Settings
from replykit.workspace import Workspace
from replykit_jobs.assembly import Train
from replykit_jobs.cluster import cluster
from replykit_jobs.corpus import Corpus
from replykit_jobs.pipeline import Pipeline
from replykit_jobs.reporter import Reporter
from replykit_jobs.trainer import train_network
from replykit_jobs.worker import train_here

_DEV_CHATS = 5
_EPOCHS = 4  # the first warms up


def run(corpus: Path, chats: int) -> None:
    with tempfile.TemporaryDirectory() as temporary:
        folder, settings = Path(temporary), Settings.from_flat({"training.epochs": _EPOCHS})
        (data := folder / "data").mkdir()
        for split, count in (("train", chats), ("dev", _DEV_CHATS)):
            lines = (f"{chat.model_dump_json()}\n" for chat in read_conversations(corpus, split)[:count])
            (data / f"{split}.jsonl").write_text("".join(lines), "utf-8")
        workspace = Workspace(folder / "workspace")
        checked = Corpus.check(str(data), ROLE, ReadOptions(), Report(), workspace)
        pipeline = Pipeline(workspace, checked, "drmn", ROLE, settings, Reporter())

        def rates(name: str, train: Train) -> np.ndarray:
            epochs = []
            pipeline.plan(workspace.folder("runs") / name).build(folder / name, epochs.append, train, Reporter())
            return np.array([epoch.replies_per_second for epoch in epochs[1:]])

        with cluster():
            on_ray = rates("ray", train_network)
        bare = rates("bare", lambda job, shards, _, bundle, reporter, log: train_here(job, shards, bundle, log))
    show("Through Ray Train / the bare loop", on_ray, bare, "replies a second")
