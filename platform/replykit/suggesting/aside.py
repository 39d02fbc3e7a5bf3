"""Work on a second core, while ONNX Runtime has the first and leaves Python free."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import ContextVar
from functools import cache

# Whether this thread may take another core. Ray gives a worker its number of cores through the variable.
SPARE_CORE = ContextVar("spare core", default=os.process_cpu_count() != 1 and os.environ.get("OMP_NUM_THREADS") != "1")


def aside[T](work: Callable[[], T], worth_it: bool) -> Callable[[], T]:
    """Call what it gives, once, for the result."""
    if worth_it and SPARE_CORE.get():
        with suppress(RuntimeError):  # no work is taken once the main thread has ended
            return _helpers(os.getpid()).submit(work).result
    return work


@cache
def _helpers(process: int) -> ThreadPoolExecutor:
    """A forked process has none of its parent's threads."""
    return ThreadPoolExecutor(thread_name_prefix="aside")
