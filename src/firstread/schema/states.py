"""States, the inputs that questions are about: text, JSON or images."""

import hashlib
import json
import re
import unicodedata
from dataclasses import dataclass, field
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, model_validator

from firstread.schema.errors import StateError

MAX_STATE_CHARACTERS = 2_000_000
MAX_NESTING = 64
_JSON_ESCAPE = re.compile(r"\\(.)")

Content = str | dict[str, Any] | list[Any]
"""Text or JSON: the type of a text state, of instructions and of criteria."""
Pooling = Literal["any", "mean"]


class _ImageSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Window(_ImageSettings):
    """An intensity window, in the image's rescaled units. For CT those are Hounsfield units."""

    name: str = Field(min_length=1, max_length=40)
    centre: float
    width: float = Field(gt=0)


class View(_ImageSettings):
    """How a task renders an image or a volume."""

    windows: list[Window] = Field(default=[], max_length=8)
    """Each slice is rendered in each window. The default is the file's window, or its range."""
    plane: Literal["acquired", "axial", "coronal", "sagittal"] = "acquired"
    slices: int | None = Field(default=None, ge=1)
    """The maximum number of slices, which are evenly spaced. The default is all."""
    extent: tuple[float, float] = (0, 1)
    """The part of the stack from which the slices are taken, as fractions of its length."""
    tile: int = Field(default=1, ge=1, le=8)
    """The number of slices along each side of one rendered image."""
    size: int = Field(default=512, ge=32, le=2048)
    """The maximum number of pixels along a rendered image's longer side."""
    pool: Pooling = "any"
    """`any` takes the most positive image of a volume, and `mean` averages all images."""

    def remove_tiling(self) -> Self:
        """Return the view for a specialist. Tiles save time only for a language model."""
        return self.model_copy(update={"tile": 1})

    @model_validator(mode="after")
    def _validate_extent(self) -> Self:
        if not 0 <= self.extent[0] <= self.extent[1] <= 1:
            raise ValueError("extent must be two fractions from 0 to 1, in ascending order")
        return self


@dataclass(frozen=True)
class Scan:
    """One image, series or volume on disk, not yet decoded."""

    files: tuple[str, ...] = field(repr=False)
    digest: str
    """A hash of the files' content and of the fields below. It does not depend on their paths."""
    rescale: tuple[float, float] | None = None
    """The slope and intercept, if a dataset stores them outside its NIfTI files."""
    spacing: tuple[float, float, float] | None = None
    """The voxel size in millimetres along each axis, if a dataset stores it outside its files."""


@dataclass(frozen=True, eq=False)
class RenderedImage:
    pixels: NDArray[np.uint8] = field(repr=False)
    """Shape (height, width) or (height, width, 3)"""
    caption: str = ""
    """Display text, such as "slice 12 of 30, lung window". It is not sent to a model."""
    may_be_structural_mri: bool = True
    """False if the file's metadata suggests another modality, or a sequence such as diffusion."""


State = Content | Scan
ImagePrompt = tuple[RenderedImage | str, ...]
"""The images of one prompt, and any text between them."""


@dataclass(frozen=True, eq=False)
class ImageState:
    """A rendered state. A model scores each prompt separately, and then pools the outputs."""

    prompts: tuple[ImagePrompt, ...] = field(repr=False)
    pool: Pooling = "any"


def join_captions(prompt: ImagePrompt) -> str:
    return "; ".join(
        part.caption for part in prompt if isinstance(part, RenderedImage) and part.caption
    )


def content_to_text(content: Content) -> str:
    if isinstance(content, str):
        return content
    return json.dumps(content, ensure_ascii=False, default=str)


def get_state_text(state: object) -> str:
    """Return the text that identifies a state. Raises `StateError` if there is none.

    Stored annotations are keyed by its hash, so it must never change. Models read a `Document`.
    """
    if isinstance(state, ImageState | Scan):
        raise StateError("This model reads text only, and the record is an image.")
    if not isinstance(state, str | dict | list):
        raise StateError(f"The state must be text or JSON, not {type(state).__name__}.")
    try:
        if is_blank(state):
            raise StateError("The record has no text.")
        text = content_to_text(state)
        if not isinstance(state, str):
            text = _JSON_ESCAPE.sub(_unescape_whitespace, text)
        # How a text was saved or pasted must not change its answers.
        text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ").strip()
        text.encode()
    except UnicodeEncodeError:
        raise StateError(
            "The record contains bytes that are not text. Name the file's encoding with --encoding."
        ) from None
    except (RecursionError, TypeError, ValueError):
        raise StateError("The record is not valid text or JSON, or nests too deeply.") from None
    if len(text) > MAX_STATE_CHARACTERS:
        raise StateError(
            f"The record has {len(text):,} characters; the limit is {MAX_STATE_CHARACTERS:,}."
        )
    return text


def _unescape_whitespace(escape: re.Match[str]) -> str:
    # An escaped line break would join the next word, and so hide a date or a finding.
    return {"n": "\n", "r": "\r", "t": "\t"}.get(escape[1], escape[0])


def get_state_key(state: State) -> str:
    """Return a key that is equal for two states only if a model gets the same input for both."""
    return state.digest if isinstance(state, Scan) else content_to_text(state)


def has_text(state: object) -> bool:
    try:
        return bool(get_state_text(state))
    except StateError:
        return False


def exceeds_max_nesting(value: object) -> bool:
    level = [value]
    for _ in range(MAX_NESTING + 1):
        nested = [item for item in level if isinstance(item, dict | list)]
        if not nested:
            return False
        level = [v for item in nested for v in (item.values() if isinstance(item, dict) else item)]
    return True


def hash_json(value: object) -> str:
    return hashlib.sha256(json.dumps(value, default=str).encode()).hexdigest()


def is_blank(value: object) -> bool:
    """Return True for "", "-", {"findings": null} and so on, where every answer would be "no"."""
    if isinstance(value, dict):
        return all(map(is_blank, value.values()))
    if isinstance(value, list):
        return all(map(is_blank, value))
    if isinstance(value, str):
        return all(map(_is_filler, value))
    return value is None


def _is_filler(character: str) -> bool:
    # Not `isprintable`, which is false for an emoji newer than this Python.
    is_invisible = unicodedata.category(character) in ("Cc", "Cf", "Cs", "Co")
    return character.isspace() or is_invisible or character in "-.,;:_?*/\"'\ufffd"
