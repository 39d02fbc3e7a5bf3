"""What the machine at hand can do."""

import ctypes
import platform
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # in glibc's malloc.h
_SMALL = 128  # hidden units


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def work_clock(device: torch.device) -> Callable[[], float]:
    """Seconds of work. On a CPU it stands still while other programs have the core."""
    return time.thread_time if device.type == "cpu" else time.perf_counter


@contextmanager
def threads_for(queries: int, hidden: int = _SMALL) -> Iterator[None]:
    """Waking a second thread takes longer than a small network's operations on a lone query do."""
    usual = torch.get_num_threads()
    if alone := usual > 1 and queries == 1 and hidden <= _SMALL:
        torch.set_num_threads(1)
    try:
        yield
    finally:
        if alone:
            torch.set_num_threads(usual)


def has_bf16(device: torch.device) -> bool:
    """Emulated bf16 is slower than fp32, so only real instructions count."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    capabilities = torch.cpu.get_capabilities()
    return any(capabilities.get(name) for name in ("avx512_bf16", "amx_bf16"))


def keep_freed_memory() -> None:
    """By default glibc hands each step's tensors back to the system, and the next step waits for fresh pages."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_MMAP_THRESHOLD, 32 << 20)
        mallopt(_TRIM_THRESHOLD, 1 << 30)
