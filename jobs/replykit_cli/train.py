"""`replykit train`."""

import shlex
from argparse import Namespace
from pathlib import Path

from replykit.workspace import Workspace
from replykit_cli.read_options import read_options
from replykit_cli.terminal import Terminal
from replykit_jobs import Trained, train
from replykit_jobs.recipes import parse_assignments


def run(args: Namespace) -> None:
    with Terminal() as terminal:
        trained = train(
            args.data,
            model=args.model,
            reply_role=args.reply_role,
            recipe=args.recipe,
            settings=parse_assignments(args.set),
            workspace=args.workspace,
            read_options=read_options(args),
            reporter=terminal,
        )
    show(trained, args.workspace)


def show(trained: Trained, workspace: str | Path | None) -> None:
    label, champion = trained.version.label, trained.champion.label
    if trained.figures:
        print(f"\n{trained.table().to_string(float_format='{:.2f}'.format)}\n")
    minutes, seconds = divmod(round(trained.seconds), 60)
    print(f"Registered {label} in {Workspace.find(workspace).root}, after {minutes} min {seconds} s.")
    if label == champion:
        print("It is the first model there, so it is the champion.")
        return
    old, new = trained.champion_saved, trained.figures.get("dev", {}).get("saved@4")
    if old is not None and new is not None:
        print(f"It saves {new:.2f}% of typing on dev, and the champion, {champion}, {old:.2f}%.")
    force = " --force" if old is None or new is None or new < old else ""
    print(f"To make it the champion: replykit promote {label}{force}{workspace_option(workspace)}")


def workspace_option(workspace: str | Path | None) -> str:
    return f" --workspace {shlex.quote(str(workspace))}" if workspace else ""
