"""The optional dependencies, and the error that names the extra which installs a missing one."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from firstread.schema.errors import MissingExtraError

_GENERAL = {"llvmlite", "numba", "torch", "transformers"}
_IMAGES = _GENERAL | {"imagecodecs", "nibabel"}
_REVIEW = {"fastapi", "prometheus_client", "python_multipart", "starlette", "uvicorn"}
_SERVE = _IMAGES | _REVIEW | {"pyarrow"}
_EVAL = _IMAGES | {"pyarrow", "pynvml", "scipy"}
_CURATE = _EVAL | {"snowballstemmer"}

MODULES_BY_EXTRA = {
    "general": _GENERAL,
    "images": _IMAGES,
    "pandas": {"pandas"},
    "parquet": {"pyarrow"},
    "cluster": {"cryptography", "dask", "distributed"},
    "calibrate": {"scipy"},
    "review": _REVIEW,
    "serve": _SERVE,
    "eval": _EVAL,
    "curate": _CURATE,
    "train": _CURATE | {"accelerate", "onnx", "peft"},
    "bench": _SERVE | {"pandas", "scipy"},
}
"""The modules that each extra in pyproject.toml installs. A module's smallest extra is first."""


@contextmanager
def report_missing_extra(preferred_extra: str = "") -> Iterator[None]:
    """Convert a failed import of an optional module to a `MissingExtraError`.

    The error names `preferred_extra` if that has the module, and else the module's smallest extra.
    It may list several extras, separated by commas, and the `pip install` then has all of them.
    In nested blocks, the innermost `preferred_extra` that has the module applies.
    """
    try:
        yield
    except ModuleNotFoundError as error:
        module = str(error.name).partition(".")[0]
        extras = [extra for extra, modules in MODULES_BY_EXTRA.items() if module in modules]
        if not extras or (isinstance(error, MissingExtraError) and error.has_preferred_extra):
            raise
        preferred = [extra for extra in preferred_extra.split(",") if extra in extras]
        extra, required = (preferred[0], preferred_extra) if preferred else (extras[0], extras[0])
        # pip takes the extra from the installed package, whether a directory, wheel or URL gave it.
        command = f'{sys.executable} -m pip install "firstread[{required}]"'
        message = (
            f"This needs {module}, which is not installed. It is in the extra '{extra}', which is"
            f" a part of 'all'. Run: {command}"
        )
        converted = MissingExtraError(message, name=module)
        converted.has_preferred_extra = bool(preferred)
        raise converted from None
