"""The two notations that all generators share: text patterns and Boolean rule trees.

In a pattern, `{a|b|}` selects one alternative and `<name>` expands a named production. Rule trees
compute the label of every generated decision.

Frozen suites and shipped weights depend on each seed's exact output, so the order of random draws
must not change anywhere in this package.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product
from pathlib import Path
from random import Random
from typing import Any, TypeVar

import yaml

LEXICON_DIRECTORY = Path(__file__).with_name("lexicon")

_INNERMOST_CHOICE = re.compile(r"\{([^{}]*)\}")
_REFERENCE = re.compile(r"<(\w+)>")
_Value = TypeVar("_Value")


@cache
def load_lexicon(name: str) -> Any:
    return yaml.safe_load((LEXICON_DIRECTORY / f"{name}.yaml").read_bytes())


def expand_pattern(
    patterns: Sequence[str], productions: Mapping[str, Sequence[str]], random: Random
) -> str:
    """Sample one of `patterns`, and expand its alternatives and references recursively."""
    text, match_count = random.choice(patterns), 1
    while match_count:
        text, match_count = _INNERMOST_CHOICE.subn(lambda m: random.choice(m[1].split("|")), text)
    return _REFERENCE.sub(lambda m: expand_pattern(productions[m[1]], productions, random), text)


def fill_pattern(patterns: Sequence[str], random: Random, **slots: object) -> str:
    """Sample one of `patterns`, and replace each `<name>` with `slots[name]`."""
    return expand_pattern(patterns, {name: [str(value)] for name, value in slots.items()}, random)


def capitalize_first(text: str) -> str:
    return text[:1].upper() + text[1:]


def cycle_shuffled(values: Sequence[_Value], random: Random) -> Iterator[_Value]:
    """Yield random permutations of `values` forever, so that any prefix is balanced."""
    while True:
        yield from random.sample(values, len(values))


@dataclass(frozen=True)
class Not:
    operand: "Rule"


@dataclass(frozen=True)
class AtLeast:
    """A threshold node: `count` is 1 for "any", and `len(operands)` for "all"."""

    count: int
    operands: tuple["Rule", ...]


Rule = str | Not | AtLeast
"""A rule tree, whose leaves are fact names."""


def parse_rule(value: object) -> Rule:
    """Parse a rule from its YAML form. Raise `ValueError`, as a pydantic validator must."""
    match value:
        case str():
            return value
        case {"not": operand, **others} if not others:
            return Not(parse_rule(operand))
        case {"any": [_, *_] as operands, **others} if not others:
            return AtLeast(1, tuple(map(parse_rule, operands)))
        case {"all": [_, *_] as operands, **others} if not others:
            return AtLeast(len(operands), tuple(map(parse_rule, operands)))
        case {"at_least": count, "of": [*operands], **others} if not others:
            if str(count) not in map(str, range(1, len(operands) + 1)):
                raise ValueError("at_least must be from 1 to the number of rules under `of`")
            return AtLeast(int(count), tuple(map(parse_rule, operands)))
    raise ValueError(
        "a rule is a fact's name, {not: RULE}, {all: [RULES]}, {any: [RULES]}"
        " or {at_least: N, of: [RULES]}"
    )


def evaluate_rule(rule: Rule, facts: Mapping[str, bool]) -> bool:
    if isinstance(rule, str):
        return facts[rule]
    if isinstance(rule, Not):
        return not evaluate_rule(rule.operand, facts)
    return sum(evaluate_rule(operand, facts) for operand in rule.operands) >= rule.count


def describe_rule(
    rule: Rule, clauses: Mapping[str, str], negations: Mapping[str, str] | None = None
) -> str:
    """Render `rule` in English, with nested rules in parentheses so that it is unambiguous.

    `clauses` state that each fact is true, and the optional `negations` that it is false.
    """

    def describe_node(node: Rule, template: str = "({})") -> str:
        match node:
            case str():
                return clauses[node]
            case Not(str(fact)) if negations:
                return negations[fact]
            case Not(operand):
                return template.format(f"it is not the case that {describe_node(operand)}")
        parts = [describe_node(operand) for operand in node.operands]
        if node.count in (1, len(parts)):
            return template.format((" or " if node.count == 1 else " and ").join(parts))
        return template.format(f"at least {node.count} of these hold: {'; '.join(parts)}")

    return describe_node(rule, "{}")


def list_facts(rule: Rule) -> list[str]:
    if isinstance(rule, str):
        return [rule]
    operands = [rule.operand] if isinstance(rule, Not) else rule.operands
    return list(dict.fromkeys(fact for operand in operands for fact in list_facts(operand)))


def iterate_assignments(rule: Rule) -> Iterator[dict[str, bool]]:
    """Yield every truth assignment of the facts in `rule`."""
    facts = list_facts(rule)
    for values in product([False, True], repeat=len(facts)):
        yield dict(zip(facts, values, strict=True))


def find_pivots(rule: Rule) -> dict[str, list[dict[str, bool]]]:
    """Map facts to the assignments in which negating that fact alone changes the decision."""
    pivots: dict[str, list[dict[str, bool]]] = {}
    for assignment in iterate_assignments(rule):
        decision = evaluate_rule(rule, assignment)
        for fact, value in assignment.items():
            if evaluate_rule(rule, {**assignment, fact: not value}) != decision:
                pivots.setdefault(fact, []).append(assignment)
    return pivots
