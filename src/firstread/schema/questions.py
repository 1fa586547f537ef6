"""Typed questions, with the fields of TypeSafe's wire format."""

import math
import re
from collections.abc import Mapping
from functools import lru_cache
from hashlib import sha256
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
    model_validator,
)
from pydantic.json_schema import SkipJsonSchema

from firstread.schema.errors import QuestionError
from firstread.schema.states import Content, hash_json

if TYPE_CHECKING:
    import regex
    from pydantic_core import ErrorDetails

MAX_OPTIONS = 255
MAX_LEVELS = 26
MAX_NAME_LENGTH = 200
MAX_RELATED_NAMES = 50
MAX_PATTERN_LENGTH = 1000
MAX_PATTERN_REPETITIONS = 10_000
QUESTION_TYPES = ("noul", "choice", "score", "finding", "text", "number", "date", "duration")

_CACHED_HASH_COUNT = 512
_TEXT_INSTRUCTIONS = "Does the report describe {}, as present or possible?"
_IMAGE_INSTRUCTIONS = "Does the image show {}?"

Side = Literal["left", "right", "bilateral"]
Change = Literal["new", "worse", "stable", "better"]

_wording_hashes: dict[bytes, str] = {}


class _Question(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    instructions: Content | None = None

    @property
    def wording_hash(self) -> str:
        """A hash that changes with any word of the question, and with the order of its options."""
        # Each batch needs the hash several times. JSON content is mutable, so it is in the key.
        key = sha256(repr(vars(self)).encode()).digest()
        if (wording_hash := _wording_hashes.get(key)) is None:
            if len(_wording_hashes) >= _CACHED_HASH_COUNT:
                _wording_hashes.clear()
            wording_hash = _wording_hashes[key] = self._compute_wording_hash()
        return wording_hash

    def _compute_wording_hash(self) -> str:
        return hash_json(self.model_dump())

    @property
    def meaning_hash(self) -> str:
        """A hash of only the fields that a fitted specialist or calibration depends on."""
        return self.wording_hash


class Noul(_Question):
    """A yes/no question. `criteria` may describe the `"true"` and `"false"` cases."""

    type: Literal["noul"] = "noul"
    criteria: dict[Literal["true", "false"], Content | None] | None = None

    @property
    def options(self) -> tuple[str, ...]:
        return ("no", "yes")

    @model_validator(mode="after")
    def _require_instructions_or_criteria(self) -> Self:
        if not self.instructions and not any((self.criteria or {}).values()):
            raise ValueError("a noul needs instructions or one criterion")
        return self


def _normalize_name(name: str) -> str:
    if not any(map(str.isalnum, name)):
        raise ValueError("a finding's name must contain a letter or a digit")
    if not (name := " ".join(name.split())).isprintable():
        raise ValueError("a finding's name must not contain control characters")
    return name


def _wrap_single_value(value: object) -> object:
    return () if value is None else (value,) if isinstance(value, str) else value


def _sort_changes(changes: tuple[Change, ...]) -> tuple[Change, ...]:
    return tuple(change for change in get_args(Change) if change in changes)


_Name = Annotated[str, Field(max_length=MAX_NAME_LENGTH), AfterValidator(_normalize_name)]
_Names = Annotated[
    tuple[_Name, ...], Field(max_length=MAX_RELATED_NAMES), BeforeValidator(_wrap_single_value)
]


class Finding(Noul):
    """Whether a report describes the named finding as present or uncertain.

    It is answered as a noul. Its `instructions` are derived from its fields, for general models.
    """

    type: Literal["finding"] = "finding"  # type: ignore[assignment]
    name: _Name
    side: Side | None = None
    change: Annotated[
        tuple[Change, ...], BeforeValidator(_wrap_single_value), AfterValidator(_sort_changes)
    ] = ()
    """If not empty, only a finding with one of these changes counts."""
    synonyms: _Names = ()
    """Other names that count as the finding."""
    exclusions: _Names = ()
    """Names that do not count as the finding."""
    instructions: SkipJsonSchema[Content | None] = Field(default=None, exclude=True, repr=False)
    criteria: SkipJsonSchema[None] = Field(default=None, exclude=True, repr=False)

    def model_post_init(self, context: Any) -> None:
        if "instructions" in self.model_fields_set and self.instructions is not None:
            raise ValueError("a finding takes a name, and no instructions")
        self.__dict__["instructions"] = self._format_instructions(_TEXT_INSTRUCTIONS)

    def _compute_wording_hash(self) -> str:
        """Return a hash that ignores letter case, and the order of synonyms and exclusions."""
        fields = self.model_dump()
        fields["name"] = self.name.casefold()
        for field in ("synonyms", "exclusions"):
            fields[field] = sorted({name.casefold() for name in fields[field]})
        return hash_json(fields)

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        """Return a validated copy, whose `instructions` follow the fields in `update`."""
        return self.model_validate({**self.model_dump(), **(update or {})})

    def to_noul(self, is_about_image: bool = False) -> Noul:
        """Return the same question in a type that TypeSafe's wire format has."""
        template = _IMAGE_INSTRUCTIONS if is_about_image else _TEXT_INSTRUCTIONS
        return Noul(instructions=self._format_instructions(template))

    def _format_instructions(self, template: str) -> str:
        subject = " or ".join((self.name, *self.synonyms))
        if self.side:
            subject += " on both sides" if self.side == "bilateral" else f" on the {self.side} side"
        if self.change:
            subject += f" that is {' or '.join(self.change)}"
        exclusions = f" Do not count {' or '.join(self.exclusions)}." if self.exclusions else ""
        return template.format(subject) + exclusions

    @model_validator(mode="after")
    def _require_distinct_exclusions(self) -> Self:
        names = {name.casefold() for name in (self.name, *self.synonyms)}
        if any(exclusion.casefold() in names for exclusion in self.exclusions):
            raise ValueError("exclusions must not contain the name or one of the synonyms")
        return self


class Choice(_Question):
    """One of several named options, each with an optional description."""

    type: Literal["choice"] = "choice"
    criteria: dict[str, Content | None] = Field(min_length=1, max_length=MAX_OPTIONS)

    @property
    def options(self) -> tuple[str, ...]:
        return tuple(self.criteria)

    @model_validator(mode="after")
    def _require_distinct_names(self) -> Self:
        names = {name.strip() for name in self.criteria}
        if "" in names or len(names) < len(self.criteria):
            raise ValueError("option names must be distinct and not blank")
        return self


class Score(_Question):
    """A level on an ordered scale, lowest first."""

    type: Literal["score"] = "score"
    criteria: list[Content] = Field(min_length=1, max_length=MAX_LEVELS)

    @property
    def options(self) -> tuple[str, ...]:
        return tuple(str(level) for level in range(len(self.criteria)))


class _Extraction(_Question):
    """A question whose answer is a value in the text, or is absent."""

    instructions: Content = Field(min_length=1)

    @property
    def options(self) -> tuple[str, ...]:
        """The outcomes: there is no value, it is the best candidate, or it is another value."""
        return ("absent", "found", "other")

    @property
    def wording_hash(self) -> str:
        return hash_json(self.model_dump(exclude={"tolerance"}))

    @property
    def meaning_hash(self) -> str:
        return hash_json(self.model_dump(exclude={"tolerance", "decimals", "order", "reference"}))


@lru_cache(256)
def compile_pattern(pattern: str) -> "regex.Pattern[str]":
    """Compile a user's `pattern` with `regex`, whose searches take a timeout.

    Raises `ValueError` if it is invalid, or if compiling it could exhaust the memory.
    """
    import regex

    if re.search(r"\(\?[a-zA-Z0-9]*x|\(\?(?:R|[-+]?\d|&|P[>&])|\\g<", pattern):
        raise ValueError("a pattern must not use verbose mode or recursion")
    # The compiler unrolls each repetition's minimum count, and nested counts multiply.
    counts = [int(count or 1) + 1 for count in re.findall(r"\{(\d+)|\)\+", pattern)]
    if math.prod(counts) > MAX_PATTERN_REPETITIONS:
        raise ValueError(
            f"a pattern's minimum repetition counts must multiply to at most"
            f" {MAX_PATTERN_REPETITIONS:,}"
        )
    try:
        compiled = regex.compile(pattern, regex.IGNORECASE)
    except (regex.error, RecursionError, OverflowError, KeyError) as error:
        raise ValueError(f"'{pattern}' is not a valid regular expression: {error}") from None
    if "\b" in pattern:
        raise ValueError(r"a pattern must not contain a backspace: write \b in single quotes")
    try:
        if compiled.fullmatch("", timeout=1):
            raise ValueError(f"'{pattern}' matches empty text")
    except TimeoutError:
        raise ValueError(f"'{pattern}' exceeds the timeout on empty text") from None
    return compiled


def normalize_spelling(spelling: str) -> str:
    """Return the form by which a match is compared with `Text.categories`."""
    return "".join(spelling.casefold().split())


def _expand_category_list(value: object) -> object:
    if not isinstance(value, list | tuple) or not all(isinstance(name, str) for name in value):
        return value
    if len(set(value)) < len(value):
        raise ValueError("categories must be distinct")
    return dict.fromkeys(value, ())


_Spelling = Annotated[str, Field(pattern=r"\S", max_length=MAX_NAME_LENGTH)]
_Spellings = Annotated[
    tuple[_Spelling, ...], Field(max_length=MAX_RELATED_NAMES), BeforeValidator(_wrap_single_value)
]


class Text(_Extraction):
    """A span of the text, or with a `pattern`, the current value among that pattern's matches."""

    type: Literal["text"] = "text"
    pattern: str | None = Field(
        default=None, min_length=1, max_length=MAX_PATTERN_LENGTH, exclude_if=lambda v: v is None
    )
    """A case-insensitive regular expression. The value is its first group that matches."""
    categories: Annotated[dict[_Spelling, _Spellings], BeforeValidator(_expand_category_list)] = (
        Field(default={}, max_length=MAX_OPTIONS, exclude_if=lambda v: not v)
    )
    """The values of `pattern`, lowest first, each with its other spellings."""

    def index_spellings(self) -> dict[str, str]:
        """Return the category of each normalized spelling."""
        categories: dict[str, str] = {}
        for category, spellings in self.categories.items():
            for spelling in (category, *spellings):
                if categories.setdefault(normalize_spelling(spelling), category) != category:
                    raise ValueError(f"'{spelling}' is a spelling of two categories")
        return categories

    @model_validator(mode="after")
    def _validate_pattern(self) -> Self:
        if self.pattern is not None:
            compile_pattern(self.pattern)
        elif self.categories:
            raise ValueError("categories need a pattern")
        self.index_spellings()
        return self


class _Quantity(_Extraction):
    pick: Literal["likeliest", "largest", "smallest"] = "likeliest"
    """Which of several mentions that answer the question to choose. Code compares them."""
    decimals: int | None = Field(default=None, ge=0, le=12)
    tolerance: float = Field(default=0, ge=0, allow_inf_nan=False)
    """The error that evaluation accepts, in the question's unit."""


class Number(_Quantity):
    """A number, converted to `unit`. Without a `unit`, it is not converted."""

    type: Literal["number"] = "number"
    unit: str | None = Field(default=None, min_length=1, max_length=40)
    take: Literal["largest", "smallest"] = "largest"
    """Which number of one mention to use, in a range or in dimensions such as 12 x 8 mm."""


class Duration(_Quantity):
    """A length of time, converted to `unit`."""

    type: Literal["duration"] = "duration"
    unit: Literal["seconds", "minutes", "hours", "days", "weeks", "months", "years"]
    take: Literal["largest", "smallest"] = "smallest"
    """Which end of a range to use."""


class Date(_Extraction):
    """An ISO date, as precise as the text is: 2024-03-14, 2024-03 or 2024."""

    type: Literal["date"] = "date"
    pick: Literal["likeliest", "latest", "earliest"] = "likeliest"
    order: Literal["month-first", "day-first"] | None = None
    """Without it, a date such as 03/04/2024 goes to review."""
    reference: str | None = Field(default=None, min_length=1, max_length=200)
    """The origin of relative dates: an ISO date, or the name of a column, key or heading."""
    tolerance: float = Field(default=0, ge=0, allow_inf_nan=False)
    """The error that evaluation accepts, in days."""


Decision = Noul | Choice | Score | Finding
Extraction = Text | Number | Duration | Date
Question = Annotated[Decision | Extraction, Field(discriminator="type")]
Questions = Mapping[str, Question]

_QUESTIONS_ADAPTER: TypeAdapter[dict[str, Question]] = TypeAdapter(
    Annotated[dict[Annotated[str, Field(min_length=1)], Question], Field(min_length=1)]
)


def parse_questions(questions: Mapping[str, Any]) -> dict[str, Question]:
    """Validate a mapping of ids to question objects, or to dicts in the wire format."""
    try:
        return _QUESTIONS_ADAPTER.validate_python(questions)
    except ValidationError as error:
        raise QuestionError(f"Invalid questions: {format_validation_error(error)}") from None


def get_answer_type(question: Question) -> str:
    """Return the `type` of the answers to `question`."""
    return "noul" if isinstance(question, Noul) else question.type


def has_pattern(question: Question) -> bool:
    return isinstance(question, Text) and question.pattern is not None


def select_extractions(questions: Questions) -> dict[str, Extraction]:
    return {name: q for name, q in questions.items() if isinstance(q, Extraction)}


def select_findings(questions: Questions) -> dict[str, Finding]:
    return {name: q for name, q in questions.items() if isinstance(q, Finding)}


def select_decisions(questions: Questions) -> dict[str, Decision]:
    return {name: q for name, q in questions.items() if isinstance(q, Decision)}


def require_decision(question: Question) -> Decision:
    if isinstance(question, Extraction):
        raise QuestionError(f"Expected a noul, choice or score question, not {question.type}.")
    return question


def get_problem_message(problem: "ErrorDetails") -> str:
    """Return pydantic's message, unless it is the obscure one for a question without a `type`."""
    if problem["type"] == "union_tag_not_found" and problem["ctx"]["discriminator"] == "'type'":
        return f"A question needs a `type`: {', '.join(QUESTION_TYPES)}"
    return problem["msg"]


def format_validation_error(error: ValidationError) -> str:
    problem = error.errors()[0]
    location = ".".join(map(str, problem["loc"]))
    message = get_problem_message(problem).removeprefix("Value error, ")
    return f"{location}: {message}" if location else message
