"""The options that every interface shares. It has no slow import, so `--help` is fast."""

import datetime
from dataclasses import dataclass
from typing import Literal, get_args

from firstread.schema.errors import InputError, ModelError

DEFAULT_MODEL = "HuggingFaceTB/SmolLM3-3B"
DEFAULT_GENERATOR = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
DEFAULT_SPAN_MODEL = "deepset/roberta-base-squad2@adc3b06f79f797d1c575d5479d6f5efe54a9e3b4"

Precision = Literal["float32", "bfloat16", "int8"]
Dtype = Literal["auto", "float32", "bfloat16", "int8"]
PromptStyle = Literal["yes-no", "letters"]
ReadoutStyle = Literal["auto", "yes-no", "letters"]
CalibrationObjective = Literal["least-error", "balanced", "sensitivity"]
InputFormat = Literal[
    "csv", "xlsx", "parquet", "jsonl", "json", "xml", "hl7", "dicom", "text", "images"
]
OutputLayout = Literal["standard", "chexpert"]
SearchGrouping = Literal["mention", "report", "patient", "month"]
AnnotationSubset = Literal["fitting", "validation", "sample", "everything"]


def is_url(name: str) -> bool:
    return name.lower().startswith(("http://", "https://"))


@dataclass(frozen=True)
class ModelOptions:
    """Which model to load, and how to run it."""

    model: str | None = None
    """A Hugging Face id, a directory, a URL or a shipped name. None selects the default."""
    dtype: Dtype = "auto"
    device: str = "auto"
    readout: ReadoutStyle = "auto"
    """`auto` adds worked examples for the default general model, and is `yes-no` for any other."""
    rotate: bool = False
    by_sentence: bool = False

    def __post_init__(self) -> None:
        for name, value, allowed in (
            ("dtype", self.dtype, get_args(Dtype)),
            ("readout", self.readout, get_args(ReadoutStyle)),
        ):
            if value not in allowed:
                raise ModelError(f"There is no {name} '{value}'. Use {', '.join(allowed)}.")

    @property
    def prompt_style(self) -> PromptStyle:
        return "letters" if self.readout == "letters" else "yes-no"

    @property
    def needs_general_model(self) -> bool:
        """Whether `readout`, `rotate` or `by_sentence` is set. Those require a general model."""
        return self.readout == "letters" or self.rotate or self.by_sentence


def parse_date_option(name: str, value: str | datetime.date | None) -> str | None:
    if value is None:
        return None
    try:
        date = value if isinstance(value, datetime.date) else datetime.date.fromisoformat(value)
        return date.strftime("%Y-%m-%d").zfill(10)
    except (ValueError, TypeError):
        raise InputError(f"{name} must be a date such as 2025-03-31, not '{value}'.") from None
