"""Load a training recipe and its datasets, and schedule and augment the examples.

docs/training.md describes the keys of a recipe.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from random import Random
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from firstread.formats.labels import read_examples, read_table_examples
from firstread.formats.table import InputOptions
from firstread.models.checkpoint import ModelDesign
from firstread.schema.cases import Example, split_by_group
from firstread.schema.errors import InputError, QuestionError
from firstread.schema.questions import (
    Choice,
    Noul,
    Question,
    Score,
    format_validation_error,
    parse_questions,
    require_decision,
)
from firstread.schema.states import Content
from firstread.synthetic.examples import GENERATORS
from firstread.synthetic.grammar import cycle_shuffled
from firstread.tasks import list_built_in_tasks, load_task, read_yaml

Objective = Literal["log-loss", "brier"]

_FORMAT = 1
_TABLE_KEYS = {"task", "questions", "id", "text", "group", "sheet"}
# This is enough to fit a temperature. More would reduce the training set and take longer.
_MAX_HELD_OUT = 500
_SYNONYM_PROBABILITY = 0.7
# Given synonyms, the probability that the options are numbers, which the synonyms describe.
_NUMBERED_OPTIONS_PROBABILITY = 0.1


class _StrictModel(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class _Wordings(_StrictModel):
    """Alternative wordings of one question. Criteria correspond to its options by index."""

    instructions: list[Content] = []
    criteria: list[Any] = []
    synonyms: dict[str, Annotated[list[str], Field(min_length=1)]] = {}
    """By option. Each is sampled independently, so that no set of names can be memorized."""

    def check_question(self, name: str, question: Question) -> None:
        for criteria in self.criteria:
            _reword_question(name, question, question.instructions, criteria)
        for instructions in self.instructions:
            _reword_question(name, question, instructions, require_decision(question).criteria)
        options = set() if isinstance(question, Noul) else set(question.options)
        if self.synonyms and set(self.synonyms) != options:
            raise QuestionError(
                f"The synonyms of '{name}' need a choice or a scale, and a list for each option."
            )
        counts = Counter(word.strip() for words in self.synonyms.values() for word in set(words))
        if duplicates := [word for word, count in counts.items() if count > 1]:
            raise QuestionError(f"'{duplicates[0]}' is a synonym of two options of '{name}'.")

    def sample_wording(self, name: str, question: Question, random: Random) -> Question:
        """Keep each original part with probability 0.5, for any number of alternatives."""
        instructions: Any = question.instructions
        criteria: Any = require_decision(question).criteria
        if self.instructions and random.random() < 0.5:
            instructions = random.choice(self.instructions)
        if self.criteria and random.random() < 0.5:
            criteria = random.choice(self.criteria)
        if self.synonyms and random.random() < _SYNONYM_PROBABILITY:
            names = [random.choice(self.synonyms[option]) for option in question.options]
            if isinstance(question, Score):
                criteria = names
            elif random.random() < _NUMBERED_OPTIONS_PROBABILITY:
                numbers = random.sample(range(len(names)), len(names))
                criteria = dict(zip(map(str, numbers), names, strict=True))
            else:
                criteria = dict.fromkeys(names)
        return _reword_question(name, question, instructions, criteria)


def _reword_question(name: str, question: Question, instructions: Any, criteria: Any) -> Question:
    fields = {"type": question.type, "instructions": instructions, "criteria": criteria}
    reworded = parse_questions({name: fields})[name]
    if len(reworded.options) != len(question.options):
        raise QuestionError(f"Each wording of '{name}' needs {len(question.options)} options.")
    return reworded


class _DerivedQuestion(_StrictModel):
    """An additional question, whose answer follows from the label of the question `of`."""

    of: str
    question: Question
    answers: dict[str, str]
    """Maps options of `of` to options of `question`."""
    share: float = Field(1.0, gt=0, le=1)

    def derive_label(self, example_question: Question, label: Sequence[float]) -> tuple[float, ...]:
        """Return a soft label, or an empty one if `answers` omits a probable option."""
        probabilities = dict.fromkeys(self.question.options, 0.0)
        for option, probability in zip(example_question.options, label, strict=True):
            if option in self.answers:
                probabilities[self.answers[option]] += probability
            elif probability:
                return ()
        return tuple(probabilities.values())


class _DataSource(_StrictModel):
    examples: Path | None = None
    table: Path | None = None
    generate: Literal["policies", "none_of_the_above"] | None = None
    name: str = ""

    task: str | None = None
    questions: dict[str, Question] | None = Field(None, min_length=1)
    id: str | None = None
    text: list[str] = []
    group: str | None = None
    encoding: str | None = None
    sheet: str | None = None

    rows: int | None = Field(None, ge=1)
    balance: bool = False
    repeat: float = Field(1.0, gt=0, le=1000)
    hold_out_first: int | None = Field(None, ge=0)
    wordings: dict[str, _Wordings] = {}
    derived: dict[str, _DerivedQuestion] = {}

    @property
    def family(self) -> str:
        return self.name or self.generate or (self.examples or self.table or Path()).stem

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        if [self.examples, self.table, self.generate].count(None) != 2:
            raise ValueError("give one of `examples`, `table` and `generate`")
        if self.table and (self.task is None) == (self.questions is None):
            raise ValueError("`table` needs either `task` or `questions`")
        if not self.table and (keys := _TABLE_KEYS & self.model_fields_set):
            raise ValueError(f"`{min(keys)}` needs `table`")
        if (self.generate or self.balance) and self.rows is None:
            raise ValueError(f"`{'generate' if self.generate else 'balance'}` needs `rows`")
        return self


class Recipe(ModelDesign):
    format: int = _FORMAT
    base: str | None = None
    start_from: Path | None = None
    data: list[_DataSource] = Field(min_length=1)
    objective: Objective = "log-loss"
    learning_rate: float = Field(5e-5, gt=0, le=1)
    batch_size: int = Field(8, ge=1)
    epochs: float = Field(1.0, ge=0, le=1000)
    hold_out: float = Field(0.1, ge=0, le=0.5)
    shuffle_options: bool = True
    max_tokens: int = Field(2048, ge=1)
    seed: int = Field(0, ge=0, lt=2**32)
    checkpoint_seconds: float = Field(120, ge=0)

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        if self.format != _FORMAT:
            raise ValueError(f"this version of firstread reads only `format` {_FORMAT}")
        if not (self.base or self.start_from):
            raise ValueError("name a `base` model, or a trained model to `start_from`")
        families = [source.family for source in self.data]
        if repeated := {family for family in families if families.count(family) > 1}:
            raise ValueError(f"two sources are called '{min(repeated)}'; give each a `name`")
        return self

    @property
    def design(self) -> ModelDesign:
        return ModelDesign(**self.model_dump(include=set(ModelDesign.model_fields)))


def load_recipe(path: Path, overrides: Sequence[str] = (), without: Sequence[str] = ()) -> Recipe:
    """Load a YAML recipe, apply `key=value` overrides, and drop the sources named in `without`."""
    if not path.is_file():
        raise InputError(f"There is no recipe {path}.")
    if not isinstance(content := read_yaml(path), dict):
        raise InputError(f"{path.name} must contain `base:` and `data:`.")
    if isinstance(start_from := content.get("start_from"), str):
        content["start_from"] = path.parent / Path(start_from).expanduser()
    for override in overrides:
        key, separator, value = override.partition("=")
        if not separator:
            raise InputError(f"--set takes KEY=VALUE, such as epochs=2, not '{override}'.")
        content[key] = value
    try:
        recipe = Recipe.model_validate(content)
    except ValidationError as error:
        raise InputError(f"{path.name}: {format_validation_error(error)}") from None
    families = [source.family for source in recipe.data]
    if not set(without) < set(families):
        raise InputError(f"--without takes a proper subset of the sources: {', '.join(families)}.")
    return recipe.model_copy(update={"data": [s for s in recipe.data if s.family not in without]})


@dataclass(frozen=True)
class Dataset:
    source: _DataSource
    training: list[Example]
    held_out: list[Example]
    shuffles_options: bool
    unreadable_count: int
    """The number of table rows that are skipped because they have a label and no text."""

    def augment_example(self, example: Example, random: Random) -> Example:
        """Add derived questions, and vary wordings and option order so that none is memorized."""
        questions, labels = dict(example.questions), dict(example.labels)
        for name, derived in self.source.derived.items():
            if derived.of not in questions or random.random() >= derived.share:
                continue
            if label := derived.derive_label(questions[derived.of], labels[derived.of]):
                questions[name], labels[name] = derived.question, label
        for name, question in questions.items():
            if wordings := self.source.wordings.get(name):
                question = wordings.sample_wording(name, question, random)
            if self.shuffles_options and isinstance(question, Choice):
                by_option = dict(zip(question.options, labels[name], strict=True))
                criteria = dict(random.sample(list(question.criteria.items()), len(by_option)))
                question = question.model_copy(update={"criteria": criteria})
                labels[name] = tuple(by_option[option] for option in question.options)
            questions[name] = question
        return replace(example, questions=questions, labels=labels)


def load_datasets(recipe: Recipe, directory: Path, data_directory: Path | None) -> list[Dataset]:
    """Load and split each source. Paths are relative to the recipe's `directory`.

    If `data_directory` is given, the paths of data files, but not of tasks, are relative to that.
    """
    datasets = []
    for source in recipe.data:
        rows = _read_source(source, recipe, directory, data_directory or directory)
        examples = [replace(row, family=source.family) for row in rows if isinstance(row, Example)]
        training, held_out = _split_examples(examples, source, recipe)
        if not training:
            raise InputError(f"The source '{source.family}' leaves no example to train on.")
        try:
            _check_augmentation(source, examples)
        except QuestionError as error:
            raise InputError(f"In the source '{source.family}': {error}") from None
        training = _sample_rows(training, source, Random(f"{recipe.seed} {source.family}"))
        skipped_count = len(rows) - len(examples)
        datasets.append(Dataset(source, training, held_out, recipe.shuffle_options, skipped_count))
    return datasets


def _read_source(
    source: _DataSource, recipe: Recipe, task_directory: Path, data_directory: Path
) -> Sequence[object]:
    """Return an `Example` for each row, or a `Failure` for a table row without text."""
    if source.generate:
        row_count, held_out_count = source.rows or 0, source.hold_out_first
        if held_out_count is None:
            held_out_count = round(row_count * recipe.hold_out / (1 - recipe.hold_out))
        return list(GENERATORS[source.generate](row_count + held_out_count, recipe.seed))
    path = data_directory / (source.examples or source.table or "")
    if not path.exists():
        raise InputError(f"There is no file {path}. Pass its directory as --data.")
    if source.examples:
        return list(read_examples(path, source.encoding))
    task = source.task or ""
    task_path = task if task in list_built_in_tasks() else task_directory / task
    questions = source.questions or load_task(task_path).questions
    options = InputOptions(source.id, source.text, source.encoding, sheet=source.sheet)
    return read_table_examples(path, questions, options, source.group)


def _split_examples(
    examples: list[Example], source: _DataSource, recipe: Recipe
) -> tuple[list[Example], list[Example]]:
    if source.hold_out_first is None:
        fraction = min(recipe.hold_out, _MAX_HELD_OUT / max(len(examples), 1))
        return split_by_group(examples, fraction, recipe.seed)
    keyed = [(example.group or repr(example.state), example) for example in examples]
    held_out = {key for key, _ in keyed[: source.hold_out_first]}
    training = [example for key, example in keyed if key not in held_out]
    return training, [example for key, example in keyed if key in held_out]


def _sample_rows(examples: list[Example], source: _DataSource, random: Random) -> list[Example]:
    if source.rows is None or source.rows >= len(examples):
        return examples
    examples = random.sample(examples, len(examples))
    if source.balance:
        counts: Counter[int] = Counter()

        def rank_within_answer(example: Example) -> int:
            answer = example.get_label_index(next(iter(example.questions)))
            counts[answer] += 1
            return counts[answer]

        examples.sort(key=rank_within_answer)
    return examples[: source.rows]


def _check_augmentation(source: _DataSource, examples: Sequence[Example]) -> None:
    """Raise `QuestionError` now for any `wordings` or `derived` that would fail during the run."""
    variants: dict[str, dict[str, Question]] = {}
    for example in examples if source.wordings or source.derived else ():
        for name, question in example.questions.items():
            variants.setdefault(name, {})[repr(question)] = require_decision(question)
    for name, derived in source.derived.items():
        if name in variants or derived.of not in variants:
            raise QuestionError(f"'{name}' needs an unused id, and a question's id in `of`.")
        keys = {option for question in variants[derived.of].values() for option in question.options}
        values = require_decision(derived.question).options
        if not (set(derived.answers) <= keys and set(derived.answers.values()) <= set(values)):
            raise QuestionError(
                f"`answers` of '{name}' must map {', '.join(sorted(keys))} to {', '.join(values)}."
            )
    variants |= {name: {"": derived.question} for name, derived in source.derived.items()}
    for name, wordings in source.wordings.items():
        if name not in variants:
            raise QuestionError(f"`wordings` names '{name}', which is not a question.")
        for question in variants[name].values():
            wordings.check_question(name, question)


def schedule_examples(datasets: list[Dataset], recipe: Recipe) -> list[tuple[Dataset, Example]]:
    """Return the whole run's examples in order. Dropping a source does not affect the others."""
    entries = []
    for dataset in datasets:
        count = round(recipe.epochs * dataset.source.repeat * len(dataset.training))
        random = Random(f"{recipe.seed} {dataset.source.family} order")
        # Each source is spread evenly, so that every part of the run has the same mixture.
        for index, example in enumerate(islice(cycle_shuffled(dataset.training, random), count)):
            entries.append(((index + random.random()) / count, dataset, example))
    return [(dataset, example) for _, dataset, example in sorted(entries, key=lambda e: e[0])]
