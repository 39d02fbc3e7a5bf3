"""`replykit settings`."""

from argparse import Namespace
from dataclasses import asdict

import yaml

from replykit.settings import Settings


def run(args: Namespace) -> None:
    print(yaml.safe_dump(asdict(Settings()), sort_keys=False), end="")
