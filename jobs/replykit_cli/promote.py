"""`replykit promote`."""

from argparse import Namespace

from replykit.registry.promotion import promote
from replykit.workspace import Workspace


def run(args: Namespace) -> None:
    print(f"The champion is {promote(Workspace.find(args.workspace), args.name, args.force).label}.")
