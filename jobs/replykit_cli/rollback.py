"""`replykit rollback`."""

from argparse import Namespace

from replykit.registry.promotion import rollback
from replykit.workspace import Workspace


def run(args: Namespace) -> None:
    print(f"The champion is {rollback(Workspace.find(args.workspace)).label} again.")
