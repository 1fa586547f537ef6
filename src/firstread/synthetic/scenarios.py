"""Load scenario files, and plan the facts of each contrastive pair before any text exists."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random
from typing import Annotated, Literal, Self

import pydantic
from pydantic import BaseModel, Field, PlainValidator, StringConstraints

from firstread.schema.errors import QuestionError
from firstread.schema.questions import format_validation_error
from firstread.synthetic import grammar
from firstread.synthetic.grammar import capitalize_first
from firstread.tasks import read_yaml

# Planning enumerates every truth assignment of the facts.
_MAX_FACTS = 10

_Line = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class Fact(BaseModel, frozen=True, extra="forbid"):
    """Two clauses, of which exactly one is true in each case."""

    true: _Line
    false: _Line

    def format_sentence(self, is_true: bool) -> str:
        return f"{capitalize_first(self.true if is_true else self.false)}."

    @pydantic.field_validator("true", "false")
    @classmethod
    def _normalize_clause(cls, text: str) -> str:
        return " ".join(text.split()).removesuffix(".")

    @pydantic.model_validator(mode="after")
    def _check_clauses(self) -> Self:
        if self.true.casefold() == self.false.casefold() or not (self.true and self.false):
            raise ValueError("`true` and `false` must be opposite clauses")
        return self


class Scenario(BaseModel, frozen=True, extra="forbid"):
    """Facts and a decision rule over them. docs/training.md describes the fields."""

    subjects: list[_Line] = Field(min_length=1)
    facts: dict[str, Fact] = Field(min_length=1, max_length=_MAX_FACTS)
    rule: Annotated[grammar.Rule, PlainValidator(grammar.parse_rule)]
    outcome: Fact
    question: _Line
    policy: _Line | None = None

    @property
    def instructions(self) -> str:
        """The question, preceded by `policy` or else by a rendering of `rule`."""
        clauses = {name: fact.true for name, fact in self.facts.items()}
        negations = {name: fact.false for name, fact in self.facts.items()}
        condition = grammar.describe_rule(self.rule, clauses, negations)
        policy = self.policy or f"{capitalize_first(self.outcome.true)} exactly when {condition}."
        return f"{policy} {self.question}"

    @pydantic.model_validator(mode="after")
    def _check_rule(self) -> Self:
        for name in grammar.list_facts(self.rule):
            if name not in self.facts:
                raise ValueError(f"`rule` names '{name}', which is not in `facts`")
        if not grammar.find_pivots(self.rule):
            raise ValueError("`rule` gives the same decision for all values of the facts")
        return self


class _ScenarioFile(BaseModel, frozen=True, extra="forbid"):
    format: Literal["1"] = "1"
    scenarios: dict[str, Scenario] = Field(min_length=1)


def load_scenarios(path: Path | None = None) -> dict[str, Scenario]:
    """Load and validate a YAML file of scenarios, by default the shipped one."""
    path = path or grammar.LEXICON_DIRECTORY / "scenarios.yaml"
    if not isinstance(content := read_yaml(path), dict):
        raise QuestionError(f"{path.name} must contain `scenarios:`, a mapping by name.")
    try:
        return _ScenarioFile.model_validate(content).scenarios
    except pydantic.ValidationError as error:
        raise QuestionError(f"{path.name}: {format_validation_error(error)}") from None
    except RecursionError:
        raise QuestionError(f"{path.name}: a rule nests too deeply, or contains itself.") from None


@dataclass(frozen=True)
class Plan:
    id: str
    scenario: Scenario
    subject: str
    facts: dict[str, bool]
    """Truth values, in the order in which the text states them."""
    pivot: str
    """The fact that the edit negates, which changes the decision."""
    seed: int

    @property
    def decision(self) -> bool:
        return grammar.evaluate_rule(self.scenario.rule, self.facts)

    def flip_pivot(self) -> "Plan":
        return replace(self, facts={**self.facts, self.pivot: not self.facts[self.pivot]})

    def format_statement(self, name: str) -> str:
        return self.scenario.facts[name].format_sentence(self.facts[name])


def plan_pairs(scenarios: Mapping[str, Scenario], seed: int) -> Iterator[Plan]:
    """Yield plans forever, balanced over `scenarios`. Facts outside the rule are distractors."""
    random = Random(f"contrastive {seed}")
    pivots = {name: grammar.find_pivots(scenario.rule) for name, scenario in scenarios.items()}
    for number, name in enumerate(grammar.cycle_shuffled(list(scenarios), random)):
        scenario, pivot = scenarios[name], random.choice(list(pivots[name]))
        assignment = random.choice(pivots[name][pivot])
        order = random.sample(list(scenario.facts), len(scenario.facts))
        facts = {fact: assignment.get(fact, random.random() < 0.5) for fact in order}
        subject, text_seed = random.choice(scenario.subjects), random.getrandbits(31)
        yield Plan(f"{name}-{seed}-{number}", scenario, subject, facts, pivot, text_seed)
