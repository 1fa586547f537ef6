"""Which language models run in int8 by default, and the cache of their fitted quantization."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

import torch
from safetensors import SafetensorError

from firstread.engine import hardware
from firstread.engine.branches import Tokens
from firstread.engine.inference import Preparation
from firstread.models.checkpoint import DEFAULT_MODEL_WEIGHTS
from firstread.schema.errors import OutputError
from firstread.schema.outputs import Fingerprint
from firstread.schema.states import hash_json
from firstread.storage.database import get_cache_directory
from firstread.storage.files import create_private_directory, hash_sources, write_bytes

# The weights whose int8 probabilities stayed within the bound in docs/measurements.md, and on which
# CPUs. Without VNNI the codes are coarser, so "any" needs a second measurement.
_VERIFIED_CPUS: dict[str, Literal["any", "vnni"]] = {
    DEFAULT_MODEL_WEIGHTS: "any",
    # SmolLM2-135M-Instruct
    "8a27e39e22fb2a6a78f4da9d20d980fcdcf9747d041a21f5087505bf7ccc682a": "vnni",
    # SmolLM2-360M-Instruct
    "b52fe1f7298e065939eb4e267848010898c02ccb837c76fdfa768bca93b2ad0b": "any",
    # SmolLM2-1.7B-Instruct
    "9f259a9f853c2a1f21ea911b008cfe8186619124f50658a32d7b5916c21a41e1": "vnni",
}
_FILE_NAME = "int8-{}.safetensors"
_MAX_CACHED_FILES = 4


def is_verified_in_int8(weights: str) -> bool:
    """Return whether the model with the hash `weights` stays close to float32 on this CPU."""
    cpus = _VERIFIED_CPUS.get(weights)
    return cpus == "any" or (cpus == "vnni" and hardware.has_vnni())


@contextmanager
def cache_preparation(fingerprint: Fingerprint, prefix: Tokens) -> Iterator[Preparation]:
    """Yield the stored preparation for int8, or an empty one that is stored once it is filled.

    It is derived only from the weights and fixed prompts. If the cache fails, it is recomputed.
    """
    preparation = Preparation()
    if fingerprint.precision != "int8":
        yield preparation
        return
    path = _get_cache_path(fingerprint, prefix)
    with suppress(OSError, SafetensorError):
        preparation = Preparation.from_bytes(path.read_bytes())
        os.utime(path)
    is_stored = bool(preparation.grids)
    yield preparation
    if not is_stored:
        with suppress(OSError, OutputError):
            create_private_directory(path.parent)
            write_bytes(path, preparation.to_bytes(), is_tracked=False)
            _evict_least_recently_used(path.parent)


def _get_cache_path(fingerprint: Fingerprint, prefix: Tokens) -> Path:
    key = [
        [fingerprint.weights, fingerprint.protocol, prefix.tolist()],
        [hardware.has_vnni(), hardware.has_bfloat16(torch.device("cpu"))],
        hash_sources("engine/*.py"),
    ]
    return get_cache_directory() / _FILE_NAME.format(hash_json(key)[:16])


def _evict_least_recently_used(directory: Path) -> None:
    paths = sorted(directory.glob(_FILE_NAME.format("*")), key=os.path.getmtime)
    for path in paths[:-_MAX_CACHED_FILES]:
        path.unlink(missing_ok=True)
