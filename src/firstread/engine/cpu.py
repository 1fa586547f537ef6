"""The CPU's name, thread count and lock, and whether a GPU may be present. Imports no torch."""

import ctypes
import os
import platform
import re
import sys
import threading
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from firstread.schema.plurals import format_count

# One pass uses every core, and Numba's portable thread pool aborts when two threads enter it.
CPU_LOCK = threading.RLock()

_CUDA_DRIVER = "nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"
_ROCM_DEVICE = Path("/dev/kfd")

_thread_count: int | None = None


def get_thread_count() -> int:
    """Return the count from `set_thread_count` or OMP_NUM_THREADS, or else of the usable CPUs."""
    variable = os.environ.get("OMP_NUM_THREADS", "")
    available = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    return _thread_count or (int(variable) if variable.isdecimal() else 0) or available or 1


def set_thread_count(count: int) -> None:
    """Set the inference threads of this process, and those of torch if it has been imported."""
    global _thread_count
    _thread_count = count
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(count)


def describe_cpu() -> str:
    name = platform.processor() if sys.platform == "win32" else platform.machine()
    with suppress(OSError), open("/proc/cpuinfo", encoding="utf-8", errors="replace") as file:
        if match := re.search(r"^model name\s*: (.+)", file.read(4096), re.MULTILINE):
            name = match[1]
    return f"{name}, {format_count(get_thread_count(), 'thread')}"


def may_have_gpu() -> bool:
    """Return whether torch and a CUDA or ROCm driver are installed.

    Only torch can tell whether the GPU is usable, but importing it takes seconds.
    """
    if find_spec("torch") is None:
        return False
    with suppress(OSError):
        return bool(ctypes.CDLL(_CUDA_DRIVER))
    return _ROCM_DEVICE.exists()
