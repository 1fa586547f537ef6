"""Select a device, detect its instruction sets, and manage its memory."""

import ctypes
import os
import platform
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import torch
from numpy.typing import NDArray
from torch import Tensor

from firstread.engine.cpu import describe_cpu
from firstread.schema.errors import ModelError
from firstread.schema.options import Dtype, Precision

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_MEBIBYTE = 2**20
_KERNEL_CACHE_CAPACITY = 48

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def choose_device(name: str = "auto") -> torch.device:
    """Resolve a device name, or raise `ModelError` if that device is missing or unusable.

    `auto` selects a CUDA GPU that torch has kernels for, then an Apple GPU, then the CPU.
    """
    if name == "cpu":
        return torch.device(name)
    gpu_count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    gpus = [f"cuda:{index}" for index in range(gpu_count)]
    usable = [gpu for gpu in gpus if _has_cuda_kernels(gpu)]
    # A cluster spreads its workers over every GPU if the device has no index.
    preferred = ["cuda"] if gpus and usable == gpus else []
    preferred += [*usable, *["mps"] * torch.backends.mps.is_available(), "cpu"]
    if name == "auto":
        return torch.device(preferred[0])
    if name in preferred:
        return torch.device(name)
    choices = f"Use auto, {', '.join(reversed(preferred))}."
    if name in gpus or (name == "cuda" and gpus):
        gpu = name if name in gpus else next(gpu for gpu in gpus if gpu not in usable)
        major, minor = torch.cuda.get_device_capability(gpu)
        raise ModelError(
            f"torch {torch.__version__} has no kernels for {gpu}, whose compute capability is"
            f" {major}.{minor}. Install a build of torch that supports it. {choices}"
        )
    raise ModelError(f"There is no device '{name}' on this machine. {choices}")


def _has_cuda_kernels(gpu: str) -> bool:
    """Apply CUDA's compatibility rules to the targets that torch was compiled for."""
    if torch.version.hip:
        return True
    capability = torch.cuda.get_device_capability(gpu)
    targets = re.findall(r"(sm|compute)_(\d+)(\d)([af]?)", " ".join(torch.cuda.get_arch_list()))
    for kind, major, minor, suffix in targets:
        target = (int(major), int(minor))
        # The driver compiles PTX for any later GPU. Machine code runs within its major version.
        is_portable = kind == "compute" and not suffix
        runs_on_later = is_portable or (suffix != "a" and target[0] == capability[0])
        if target == capability or (target < capability and runs_on_later):
            return True
    return False


def resolve_dtype(
    dtype: Dtype, device: torch.device, is_supported: bool = True, int8_checked: bool = False
) -> Precision:
    """Resolve `auto` to the fastest precision that is in hardware and known to be accurate.

    `is_supported` is whether the architecture has the faster layers, as every encoder does.
    `int8_checked` is whether these weights are known to stay close to float32 in int8.
    """
    if dtype == "int8" and not has_int8(device):
        raise ModelError("dtype 'int8' needs an x86 CPU with AVX2. Use auto, float32 or bfloat16.")
    if dtype == "int8" and not is_supported:
        raise ModelError(
            "dtype 'int8' does not support this architecture. Use auto, float32 or bfloat16."
        )
    if dtype != "auto":
        return dtype
    if is_supported and int8_checked and has_int8(device):
        return "int8"
    return "bfloat16" if is_supported and has_bfloat16(device) else "float32"


def copy_to_device(array: NDArray[Any], device: torch.device) -> Tensor:
    """Copy without waiting for a CUDA GPU's queued kernels. CUDA stages the bytes at once."""
    return torch.from_numpy(array).to(device, non_blocking=device.type == "cuda")


def retry_in_halves(
    run: Callable[[Sequence[_Item]], Iterable[_Result]],
    items: Sequence[_Item],
    failure: _Result | None = None,
) -> list[_Result]:
    """Return the results of `run(items)`, halving `items` whenever the GPU runs out of memory.

    A single item that does not fit yields `failure`, or raises if `failure` is None.
    """
    try:
        return list(run(items))
    except torch.OutOfMemoryError:
        if len(items) <= 1:
            if failure is None:
                raise
            return [failure]
    # Outside the handler, because its traceback keeps the failed call's tensors allocated.
    middle = len(items) // 2
    halves = (items[:middle], items[middle:])
    return [result for half in halves for result in retry_in_halves(run, half, failure)]


def has_bfloat16(device: torch.device) -> bool:
    """Return whether bfloat16 products run in hardware. Emulation is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    if device.type == "mps":
        return torch.backends.mps.is_macos_or_newer(14, 0)
    return _has_cpu_feature("avx512_bf16")


def has_int8(device: torch.device) -> bool:
    return device.type == "cpu" and _has_cpu_feature("avx2")


def has_vnni() -> bool:
    """Return whether the CPU adds int8 products in 32 bits. Otherwise large ones saturate."""
    return _has_cpu_feature("avx512_vnni") or _has_cpu_feature("avx_vnni")


def describe_device(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return describe_cpu() if device.type == "cpu" else f"{platform.machine()} GPU"


def limit_kernel_caches() -> None:
    """Limit oneDNN's cache of one kernel per shape, which otherwise grows by 400 MB in a long run.

    A pass needs only a few kernels. This affects the process, if it has not used oneDNN yet.
    """
    for name in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(name, str(_KERNEL_CACHE_CAPACITY))


def reuse_freed_memory(keep_all: bool = False) -> None:
    """Stop glibc from returning the memory of each large activation to the operating system.

    The resulting page faults take a quarter of a pass. This affects the whole process. Training
    frees and reallocates gigabytes in every step, so it sets `keep_all` to disable trimming.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.malloc_trim(0)
        # Releases before 2.35 ignore a threshold above 32 MiB.
        libc.mallopt(_M_MMAP_THRESHOLD, 32 * _MEBIBYTE)
        libc.mallopt(_M_MMAP_THRESHOLD, 128 * _MEBIBYTE)
        libc.mallopt(_M_TRIM_THRESHOLD, -1 if keep_all else 512 * _MEBIBYTE)


def _has_cpu_feature(feature: str) -> bool:
    return bool(torch.backends.mkldnn.is_available() and torch.cpu.get_capabilities().get(feature))
