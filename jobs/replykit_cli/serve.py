"""`replykit serve`."""

import socket
import time
from argparse import Namespace
from contextlib import suppress

from replykit.errors import ReplykitError
from replykit.registry.bundle import Bundle
from replykit.registry.versions import resolve
from replykit.workspace import Workspace
from replykit_serve.keys import accepted_key


def run(args: Namespace) -> None:
    workspace = Workspace.find(args.workspace)
    champion = resolve(workspace, None)
    Bundle.open(workspace.root / champion.bundle)
    _check_free(args.host, args.port)
    digest, new_key = accepted_key(workspace)
    if new_key:
        print(f"Your API key, shown only this once: {new_key}", flush=True)

    from replykit_jobs.cluster import cluster
    from replykit_serve.deployment import serving

    with cluster(), serving(workspace, digest, args.host, args.port), suppress(KeyboardInterrupt):
        print(f"Serving {champion.label} at http://{args.host}:{args.port}/v1/suggest. Ctrl-C stops it.", flush=True)
        while True:
            time.sleep(60)


def _check_free(host: str, port: int) -> None:
    if not 0 < port < 1 << 16:
        raise ReplykitError(f"--port {port}: a port is a number from 1 to 65535.")
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        cause = (error.strerror or "").partition(" (")[0]
        raise ReplykitError(f"Cannot listen on {host}:{port}: {cause}. Choose another --port or --host.") from None
