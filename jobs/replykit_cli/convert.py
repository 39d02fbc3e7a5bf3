"""`replykit convert`: exports in, conversations out."""

import argparse
import sys

from replykit.errors import ReplykitError
from replykit.readers.report import Report
from replykit.readers.sources import locate
from replykit_cli.read_options import read_options


def run(args: argparse.Namespace) -> None:
    options = read_options(args)
    sources = [source for name in args.files for source in locate(name, options)]
    report = Report()
    # Bytes, so that the output is UTF-8 whatever the terminal's locale.
    output = sys.stdout.buffer
    for source in sources:
        for conversation in source.conversations(report):
            output.write(conversation.model_dump_json(exclude_none=True).encode() + b"\n")
    output.flush()
    print(report, file=sys.stderr)
    if not report.conversations:
        raise ReplykitError(f"{', '.join(args.files)}: no conversation is left to write.")
