"""Running the installed commands as a user would."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

BIN = Path(sys.executable).parent
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}


def replykit(*arguments, **options):
    return subprocess.run([BIN / "replykit", *map(str, arguments)], timeout=600, **PIPES, **options)


@contextmanager
def running(program, *arguments, **options):
    """In a process group of its own, as in a terminal."""
    command = [BIN / program, *map(str, arguments)]
    with subprocess.Popen(command, start_new_session=True, **(PIPES | options)) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                for member in family(process):
                    with suppress(psutil.Error):
                        member.kill()


def family(process):
    parent = psutil.Process(process.pid)
    return [parent, *parent.children(recursive=True)]


def read_until(stream, text):
    lines = []
    for line in stream:
        lines.append(line)
        if text in line:
            return "".join(lines)
    raise AssertionError(f"{text!r} never came, after: {''.join(lines)}")


def ctrl_c(process):
    """Returns the processes that outlive it."""
    members = family(process)
    os.killpg(process.pid, signal.SIGINT)
    process.wait(60)
    _, alive = psutil.wait_procs(members, timeout=3)
    return [member for member in alive if member.status() != psutil.STATUS_ZOMBIE]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]
