"""replykit beside each baseline, in one run and on the same cores. Use a quiet machine.

    python benchmarks/speed.py CORPUS --workspace DIR [--only PART,...]

CORPUS is a folder with train, dev and test as .jsonl.gz, and the workspace's champion was trained on it.
Each line is a ratio: the median of five rounds, with the lowest and the highest.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import retrieval_speed
import speed_answers
import speed_growth
import speed_ray
import speed_training
from ratios import ROUNDS, seconds, show
from replykit.registry.bundle import Bundle
from replykit.registry.versions import resolve
from replykit.workspace import Workspace

PARTS = ("start", "answers", "growth", "training", "ray", "retrieval")
_QUERY = b'{"turns": [{"role": "customer", "text": "Where is my refund?"}]}\n'


def start(workspace: Workspace) -> None:
    def run(command: list[str | Path]) -> None:
        subprocess.run(command, input=_QUERY, capture_output=True, check=True)

    python, replykit = sys.executable, Path(sys.executable).with_name("replykit")
    pairs: dict[str, list[list[str | Path]]] = {
        "replykit --help / a bare Python": [[replykit, "--help"], [python, "-c", "pass"]],
        "replykit suggest / import torch": [
            [replykit, "suggest", "--workspace", workspace.root],
            [python, "-c", "import torch"],
        ],
    }
    for name, commands in pairs.items():
        show(name, *zip(*[seconds(run, commands) for _ in range(ROUNDS + 1)][1:], strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--workspace")
    parser.add_argument("--only", type=lambda names: names.split(","), default=PARTS, help=", ".join(PARTS))
    parser.add_argument("--keep", type=Path, metavar="DIR", help="where distilgpt2 is kept between runs")
    parser.add_argument("--chats", type=int, default=150, help="that DRMN and its plain version train on")
    parser.add_argument("--epochs", type=int, default=12)
    args = parser.parse_args()
    os.environ.pop("REPLYKIT_DATABASE_URL", None)  # the user's own feedback is not to be written to
    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace(Path(folder, "workspace"))  # a copy, so that its feedback and keys stay as they are
        if set(args.only) - {"training", "ray", "retrieval"}:
            left_out = shutil.ignore_patterns("cache", "feedback", "database.json", "keys.json", "replicas", "logs")
            shutil.copytree(Workspace.find(args.workspace).root, workspace.root, ignore=left_out)
        parts: dict[str, Callable[[], None]] = {
            "start": lambda: start(workspace),
            "answers": lambda: speed_answers.run(args.corpus, workspace, args.keep or Path(folder)),
            "growth": lambda: speed_growth.run(
                args.corpus, Bundle.open(workspace.root / resolve(workspace, None).bundle)
            ),
            "training": lambda: speed_training.run(args.corpus, args.chats, args.epochs),
            "ray": lambda: speed_ray.run(args.corpus, args.chats),
            "retrieval": lambda: retrieval_speed.main([str(args.corpus)]),
        }
        for name in args.only:
            parts[name]()


if __name__ == "__main__":
    main()
