"""A Ray cluster to work on: the caller's own, or a private one that stays on this machine."""

import logging
import os
import secrets
import signal
import site
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil
import ray
from ray._private import ray_constants, state
from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]

from replykit.environment import environment
from replykit.errors import ReplykitError
from replykit.storage.scratch import clear_abandoned
from replykit.training.spinning import brief_spin

_PRIVATE = "REPLYKIT_PRIVATE_RAY"
_AT_HOME = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",  # one report is sent even with the stats off
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # binds loopback, on Linux too
    "GLOO_SOCKET_IFNAME": "lo0" if psutil.MACOS else "lo",
    "RAY_AUTH_MODE": "token",
}
# With few cores, each moment of bookkeeping holds up all of torch's threads.
_ONE_MACHINE = {
    _PRIVATE: "1",
    "RAY_worker_niceness": "0",  # by default, any other busy program starves Ray's workers
    "RAY_TRAIN_ENABLE_PREEMPTION_WATCHER": "0",
    "RAY_TRAIN_METRICS_ENABLED": "0",
    "RAY_enable_metrics_collection": "0",
    "RAY_worker_maximum_startup_concurrency": "8",  # or Ray warns of its own helpers' number
    "RAY_event_stats": "0",
    "RAY_task_events_report_interval_ms": "0",
    "RAY_SERVE_CONTROL_LOOP_INTERVAL_S": "0.3",
    "RAY_SERVE_METRICS_EXPORT_INTERVAL_MS": "10000",
    "RAY_SERVE_RUN_USER_CODE_IN_SEPARATE_THREAD": "0",  # the endpoint has its own threads for all that blocks
    "RAY_SERVE_RUN_ROUTER_IN_SEPARATE_LOOP": "0",
    "RAY_SERVE_FREEZE_GC_ON_STARTUP": "1",
    "RAY_SERVE_ENABLE_DIRECT_INGRESS": "1",  # a port for each replica, which the proxy's shortcut uses
    "RAY_SERVE_DIRECT_INGRESS_MIN_DRAINING_PERIOD_S": "0",  # the proxy tries another
}
_QUIET: dict[str, Any] = {"log_to_driver": False, "logging_level": logging.CRITICAL}
_OBJECT_STORE_SHARE = 0.1


def private_environment(home: Path) -> dict[str, str]:
    """The variables that keep a Ray started with them off the network and out of the user's home."""
    # Only this file's presence stops Ray from asking cloud metadata addresses who the provider is.
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    paths = {"HOME": str(home), "RAY_TMPDIR": str(home), "PYTHONUSERBASE": site.getuserbase()}
    return _AT_HOME | paths | {"RAY_AUTH_TOKEN": secrets.token_hex(32)}


@contextmanager
def cluster(variables: Mapping[str, str] | None = None) -> Iterator[None]:
    """Use the running Ray, or the one at `RAY_ADDRESS`, or else start one and leave nothing of it behind.

    Only a cluster that is started here gets the environment `variables`.
    """
    with ExitStack() as stack:
        if not ray.is_initialized():
            address = os.environ.get("RAY_ADDRESS", "local")
            on_term = signal.getsignal(signal.SIGTERM)
            stack.enter_context(_private(variables or {}) if address in ("", "local") else _connected(address))
            if callable(on_term) and threading.current_thread() is threading.main_thread():
                signal.signal(signal.SIGTERM, on_term)  # Ray put its own there, which prints a native stack trace
        try:
            yield
        except ray.exceptions.RayError as error:
            raise ReplykitError(f"A step failed on Ray: {last_line(error)}") from error


def last_line(error: BaseException) -> str:
    """Ray's messages hold whole tracebacks, which end with the cause."""
    return str(error).strip().rpartition("\n")[2]


def most_cpus() -> int:
    return int(ray.cluster_resources().get("CPU", 0))


def is_private() -> bool:
    """Whether the running Ray is one that replykit started. Its workers can ask too."""
    return _PRIVATE in os.environ


def free_resources() -> list[Mapping[str, float]]:
    """Of each node. A finished stage's actors take a moment to give theirs back."""
    for _ in range(30):
        if ray.available_resources().get("CPU", 0) >= ray.cluster_resources().get("CPU", 0):
            break
        time.sleep(0.1)
    return list(state.available_resources_per_node().values())


def free_cpus(together: bool = True) -> int:
    """The most that one actor can have now or, unless `together`, that a pool of them can."""
    free = [int(node.get("CPU", 0)) for node in free_resources()]
    return max(max(free, default=0) if together else sum(free), 1)


@contextmanager
def _connected(address: str) -> Iterator[None]:
    try:
        ray.init(**_QUIET)
    except (ConnectionError, ray.exceptions.AuthenticationError) as error:
        cause = str(error).partition("\n")[0]
        raise ReplykitError(f"Cannot use the Ray cluster at RAY_ADDRESS={address}: {cause}") from None
    try:
        yield
    finally:
        ray.shutdown()


@contextmanager
def _private(extra: Mapping[str, str]) -> Iterator[None]:
    with ExitStack() as stack:
        home = stack.enter_context(tempfile.TemporaryDirectory(prefix="rk", ignore_cleanup_errors=True))
        if (credentials := Path("~/.aws").expanduser()).exists():  # Ray's workers may read S3
            Path(home, ".aws").symlink_to(credentials)
        variables = private_environment(Path(home)) | _ONE_MACHINE | brief_spin() | {"HF_HOME": _downloads()}
        variables |= extra
        # These two were read when Ray was imported, or when this process last used it.
        stack.callback(setattr, ray_constants, "ENABLE_RAY_CLUSTER", ray_constants.ENABLE_RAY_CLUSTER)
        ray_constants.ENABLE_RAY_CLUSTER = False
        stack.callback(AuthenticationTokenLoader.instance().reset_cache)
        AuthenticationTokenLoader.instance().reset_cache()
        private_home = {"HOME": variables.pop("HOME")}
        stack.enter_context(environment(variables))
        stack.callback(_stop, home, set(psutil.Process().children(recursive=True)))
        with environment(private_home):  # Ray's processes keep it, and the caller gets its own back
            memory = int(psutil.virtual_memory().available * _OBJECT_STORE_SHARE)
            ray.init("local", include_dashboard=False, object_store_memory=memory, **_QUIET)
        yield


def _downloads() -> str:
    """Where the user's pretrained models are, which is not in the private home."""
    usual = Path(os.environ.get("XDG_CACHE_HOME", "~/.cache"), "huggingface").expanduser()
    return os.environ.get("HF_HOME") or str(usual)


def _stop(home: str, earlier: set[psutil.Process]) -> None:
    """`ray.shutdown` leaves its agents and workers to notice in their own time."""
    started = []
    for process in set(psutil.Process().children(recursive=True)) - earlier:
        with suppress(psutil.Error):
            if home in " ".join(process.cmdline()):
                started += [process, *process.children(recursive=True)]
    try:
        ray.shutdown()
    finally:
        for process in started:
            with suppress(psutil.Error):
                process.kill()
        clear_abandoned()
