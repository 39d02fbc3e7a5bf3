"""The `replykit` command. Each subcommand is a module, imported only when it is run."""

import argparse
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from replykit.errors import ReplykitError
from replykit_cli.read_options import add_read_options

_INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> None:
    _run(_parser().parse_args(arguments))


def job(command: str) -> None:
    """An entry point under `jobs/`, where DATA may be left out."""
    _run(_parser(data_needed=False).parse_args([command, *sys.argv[1:]]))


def _run(args: argparse.Namespace) -> None:
    # A shell starts background commands deaf to Ctrl-C, and `kill` should clean up as it does.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    try:
        import_module(f"replykit_cli.{args.command}").run(args)
    except ReplykitError as error:
        sys.exit(f"replykit: {error}")
    except KeyboardInterrupt:
        print("replykit: stopped.", file=sys.stderr)
        sys.exit(_INTERRUPTED)
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:  # such as a full disk
        sys.exit(f"replykit: {error}")


def _parser(data_needed: bool = True) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="replykit", description="Suggest replies, learned from past chats.")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)

    def command(name: str, purpose: str, workspace: str = "~/.replykit") -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=purpose, description=f"{purpose[0].upper()}{purpose[1:]}.")
        if workspace:
            explanation = f"the folder that holds all state (default: $REPLYKIT_WORKSPACE, or {workspace})"
            added.add_argument("--workspace", metavar="DIR", help=explanation)
        return added

    command("demo", "train on a synthetic sample and show suggestions", workspace="~/.replykit-demo")

    convert = command("convert", "write help-desk exports as conversations, to standard output", workspace="")
    convert.add_argument("files", metavar="FILE", nargs="+", help="a file, folder or glob")
    add_read_options(convert)

    train = command("train", "train, score and register a model")
    train.add_argument("data", metavar="DATA", nargs=None if data_needed else "?", help="a file, folder or glob")
    train.add_argument("--model", metavar="NAME", default="drmn", help="drmn (default), drmn-no-esm, nearest, frequent")
    train.add_argument("--reply-role", metavar="ROLE", default="agent", help="whose replies to learn (default: agent)")
    train.add_argument("--recipe", metavar="FILE", help="a YAML file of settings")
    train.add_argument("--set", metavar="KEY=VALUE", action="append", default=[], help="change one setting")
    add_read_options(train)

    suggest = command("suggest", "answer JSON Lines queries from standard input")
    suggest.add_argument("--model", metavar="NAME", help="for queries that name none (default: the champion)")

    serve = command("serve", "answer POST /v1/suggest")
    serve.add_argument("--port", type=int, default=8000, help="default: 8000")
    serve.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: 127.0.0.1)")

    promote = command("promote", "make a model the champion")
    promote.add_argument("name", metavar="NAME", help="a model (drmn) or one of its versions (drmn:2)")
    promote.add_argument("--force", action="store_true", help="even if it is worse on dev")

    command("rollback", "go back to the champion before this one")
    command("settings", "print the default settings, as a recipe", workspace="")
    return parser
