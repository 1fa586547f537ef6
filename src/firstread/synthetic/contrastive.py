"""Generate contrastive pairs: two texts, one small edit apart, on which a rule decides differently.

plan the facts -> generate a text -> edit the pivot's sentence -> verify -> label by the rule

A draft must pass each of `GATES`, which run from the cheapest to the most expensive.
"""

import json
import re
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from firstread.schema.cases import Example
from firstread.schema.questions import Noul
from firstread.schema.states import hash_json, is_blank
from firstread.storage.database import open_cache
from firstread.storage.files import write_text
from firstread.synthetic import models
from firstread.synthetic.examples import build_example
from firstread.synthetic.grammar import capitalize_first
from firstread.synthetic.models import Claim, FewShotPrompt, GenerationRequest
from firstread.synthetic.scenarios import Plan

GATES = ("form", "own words", "facts", "minimal edit", "flip", "necessity", "no outcome", "novelty")

_EDIT_PREFIX = "Write the opposite: "
CONTEXT_PROMPT = FewShotPrompt(
    "Write a note about the subject. Restate each fact in one short sentence. Add nothing.",
    (
        (
            "Subject: a camping trip\n1. The tent is dry.\n2. The camper has no map.\n"
            "3. The stove works.",
            "1. Our tent stayed dry all night.\n2. The camper set off without a map.\n"
            "3. The little gas stove is working well.",
        ),
        (
            "Subject: a piano recital\n1. The hall is not full.\n2. The pianist is on time.",
            "1. Half the seats in the hall are empty.\n2. The pianist came on stage on time.",
        ),
    ),
)
# The request omits the negated fact, because a small model would copy it or negate it again.
EDIT_PROMPT = FewShotPrompt(
    "Write the opposite of the sentence. Change as few words as you can.",
    tuple(
        (_EDIT_PREFIX + before, after)
        for before, after in (
            ("The camper set off without a map.", "The camper set off with a map."),
            ("The little gas stove is working well.", "The little gas stove is not working."),
            ("The pianist did not arrive on time.", "The pianist arrived on time."),
        )
    ),
)

_FORMAT = 1
_TEMPERATURE = 0.7
_MIN_TOKENS_PER_SENTENCE = 26
_MAX_EDIT_WORDS = 4
_MAX_ROUND_SIZE, _PLANS_PER_MISSING_PAIR = 64, 4
_NUMBERED_LINE = re.compile(r"(\d+)[.)]\s+(.+)")
# The name depends on the settings. Release 0.1.0 stored its settings' replies under "1".
_CACHE_NAME = f"curation-{models.SETTINGS_HASH.replace('e52bf453', '1')}.sqlite"
_SCHEMA = "CREATE TABLE IF NOT EXISTS calls (key TEXT PRIMARY KEY, reply TEXT) WITHOUT ROWID;"

_Call = TypeVar("_Call")
_ClaimCheck = tuple[Claim, bool | None]
"""A claim and its required verdict: true, false, or None for unknown."""


@dataclass(frozen=True)
class Draft:
    """A candidate pair: one sentence for each planned fact, and an `edit` of the pivot's."""

    plan: Plan
    sentences: tuple[str, ...]
    edit: str = ""

    @property
    def evidence(self) -> dict[str, str]:
        return dict(zip(self.plan.facts, self.sentences, strict=True))

    @property
    def pivot_sentence(self) -> str:
        return self.evidence[self.plan.pivot]

    @property
    def pair(self) -> tuple["Draft", "Draft"]:
        """This draft, and its counterpart with the edit applied."""
        edited = {**self.evidence, self.plan.pivot: self.edit}
        return self, Draft(self.plan.flip_pivot(), tuple(edited.values()), self.pivot_sentence)

    def format_text(self, omitted_fact: str | None = None) -> str:
        return " ".join(text for name, text in self.evidence.items() if name != omitted_fact)

    def build_examples(self) -> Iterator[Example]:
        """Yield both examples, with labels from the rule and the planned facts."""
        scenario, pivot, group = self.plan.scenario, self.plan.pivot, self.plan.id
        decision = Noul(instructions=scenario.instructions)
        fact = Noul(instructions=f"Is it true that {scenario.facts[pivot].true}?")
        for suffix, draft in zip("ab", self.pair, strict=True):
            plan = draft.plan
            labeled = {"decision": (decision, plan.decision), "fact": (fact, plan.facts[pivot])}
            yield build_example(group + suffix, draft.format_text(), labeled, "contrastive", group)


@contextmanager
def open_pipeline(
    generator: models.Generator, verifier: models.Verifier, confidence: float
) -> Iterator["PairPipeline"]:
    """Open the call cache. `confidence` is the probability that each verifier check must reach."""
    with open_cache(_CACHE_NAME, _SCHEMA) as database:
        yield PairPipeline(_CachedModels(database, generator, verifier), confidence)


class PairPipeline:
    """Collects `accepted` drafts, and `rejected` drafts by the first gate that they fail."""

    def __init__(self, cached_models: "_CachedModels", confidence: float) -> None:
        self._models, self._confidence = cached_models, confidence
        self._text_hashes: set[str] = set()
        self.accepted: list[Draft] = []
        self.rejected: dict[str, list[Draft]] = {gate: [] for gate in GATES}
        self.plan_count = 0

    def generate_pairs(
        self, plans: Iterator[Plan], pair_count: int, on_progress: Callable[[int, int], None]
    ) -> None:
        """Process rounds of `plans` until `pair_count` pairs are accepted or no plan is left."""
        while (missing_count := pair_count - len(self.accepted)) > 0:
            on_progress(len(self.accepted), pair_count)
            size = min(_MAX_ROUND_SIZE, missing_count * _PLANS_PER_MISSING_PAIR)
            if not (batch := list(islice(plans, size))):
                return
            self._process_plans(batch)

    def _process_plans(self, plans: list[Plan]) -> None:
        self.plan_count += len(plans)
        requests = list(map(_build_context_request, plans))
        replies = self._models.generate_replies(CONTEXT_PROMPT, requests)
        drafts = list(map(Draft, plans, map(_parse_sentences, replies)))
        drafts = self._filter_drafts("form", drafts, map(_is_well_formed, drafts))
        drafts = self._filter_drafts("own words", drafts, map(_is_reworded, drafts))
        drafts = self._verify_drafts("facts", drafts, _list_fact_checks)

        requests = [build_edit_request(draft.pivot_sentence) for draft in drafts]
        edits = self._models.generate_replies(EDIT_PROMPT, requests)
        drafts = [replace(d, edit=(e or "").strip()) for d, e in zip(drafts, edits, strict=True)]
        drafts = self._filter_drafts("minimal edit", drafts, map(_is_minimal_edit, drafts))
        drafts = self._verify_drafts("flip", drafts, lambda draft: _list_fact_checks(draft.pair[1]))
        drafts = self._verify_drafts("necessity", drafts, _list_necessity_checks)
        drafts = self._verify_drafts("no outcome", drafts, _list_outcome_checks)
        # This gate is last, because only an accepted pair may exclude its duplicates.
        self.accepted += self._filter_drafts("novelty", drafts, map(self._register_texts, drafts))

    def _filter_drafts(self, gate: str, drafts: list[Draft], passes: Iterable[bool]) -> list[Draft]:
        passed: list[Draft] = []
        for draft, has_passed in zip(drafts, passes, strict=True):
            (passed if has_passed else self.rejected[gate]).append(draft)
        return passed

    def _verify_drafts(
        self, gate: str, drafts: list[Draft], list_checks: Callable[[Draft], list[_ClaimCheck]]
    ) -> list[Draft]:
        """Run one check per draft at a time, so that a failed draft causes no further calls."""
        queues, passes = list(map(list_checks, drafts)), [True] * len(drafts)
        while checks := {i: queue.pop(0) for i, queue in enumerate(queues) if queue and passes[i]}:
            results = self._models.verify_claims([claim for claim, _ in checks.values()])
            for (index, (_, expected)), result in zip(checks.items(), results, strict=True):
                by_verdict = {True: result.true, False: result.false, None: result.unknown}
                passes[index] = by_verdict[expected] >= self._confidence
        return self._filter_drafts(gate, drafts, passes)

    def _register_texts(self, draft: Draft) -> bool:
        """Return whether both texts are new. A duplicate could be on both sides of a split."""
        hashes = {hash_json(sorted(map(split_words, item.sentences))) for item in draft.pair}
        if is_new := hashes.isdisjoint(self._text_hashes):
            self._text_hashes |= hashes
        return is_new

    def count_by_gate(self) -> dict[str, tuple[int, int]]:
        """Return how many drafts reached each gate, and how many passed it."""
        counts, reached = {}, self.plan_count
        for gate, drafts in self.rejected.items():
            counts[gate] = (reached, reached := reached - len(drafts))
        return counts

    def write_run_record(self, path: Path, settings: Mapping[str, object]) -> None:
        record: dict[str, object] = {"format": _FORMAT}
        identities = (self._models.generator.identity, self._models.verifier.identity)
        for (role, calls), model in zip(self._models.call_counts.items(), identities, strict=True):
            record[role] = {"name": model.name, "families": sorted(model.families), "calls": calls}
        record |= {**settings, "planned": self.plan_count, "accepted": len(self.accepted)}
        record["gates"] = {
            gate: {"reached": reached, "passed": passed}
            for gate, (reached, passed) in self.count_by_gate().items()
        }
        write_text(path, json.dumps(record, indent=2) + "\n")

    def write_rejected(self, path: Path) -> None:
        rows = (
            {"format": _FORMAT, "id": draft.plan.id, "gate": gate, "facts": draft.plan.facts}
            | {"pivot": draft.plan.pivot, "sentences": draft.sentences, "edit": draft.edit}
            for gate, drafts in self.rejected.items()
            for draft in drafts
        )
        write_text(path, "".join(f"{json.dumps(row)}\n" for row in rows))


def _build_context_request(plan: Plan) -> GenerationRequest:
    statements = [plan.format_statement(name) for name in plan.facts]
    lines = [f"{number}. {statement}" for number, statement in enumerate(statements, start=1)]
    text = "\n".join([f"Subject: {plan.subject}", *lines])
    return GenerationRequest(text, plan.seed, _TEMPERATURE, sum(map(_get_token_limit, statements)))


def build_edit_request(sentence: str) -> GenerationRequest:
    """Request greedy decoding, because there is one best edit and the context supplies variety."""
    return GenerationRequest(_EDIT_PREFIX + sentence, 0, 0, _get_token_limit(sentence))


def _get_token_limit(sentence: str) -> int:
    return max(_MIN_TOKENS_PER_SENTENCE, len(sentence.encode()) // 2)


def _parse_sentences(reply: str | None) -> tuple[str, ...]:
    """Return the numbered lines of `reply`, or nothing unless their numbers are 1, 2, 3, ..."""
    lines = map(str.strip, (reply or "").splitlines())
    matches = [match for line in lines if (match := _NUMBERED_LINE.fullmatch(line))]
    is_sequential = all(match[1] == str(number) for number, match in enumerate(matches, start=1))
    return tuple(capitalize_first(match[2]) for match in matches if is_sequential)


def split_words(text: str) -> list[str]:
    return re.findall(r"\w+(?:['\u2019]\w+)?", text.casefold())


def _is_valid_sentence(text: str) -> bool:
    return not is_blank(text) and text.isprintable() and "\ufffd" not in text


def _is_well_formed(draft: Draft) -> bool:
    sentences = draft.sentences
    return len(sentences) == len(draft.plan.facts) and all(map(_is_valid_sentence, sentences))


def _is_reworded(draft: Draft) -> bool:
    """Reject a copy of the policy's clause, which would train a model to match strings."""
    statement = draft.plan.format_statement(draft.plan.pivot)
    return split_words(draft.pivot_sentence) != split_words(statement)


def _is_minimal_edit(draft: Draft) -> bool:
    before, after = split_words(draft.pivot_sentence), split_words(draft.edit)
    opcodes = SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
    changed_count = sum(max(b - a, d - c) for tag, a, b, c, d in opcodes if tag != "equal")
    return _is_valid_sentence(draft.edit) and 0 < changed_count <= _MAX_EDIT_WORDS


def _list_fact_checks(draft: Draft) -> list[_ClaimCheck]:
    """Require every fact to have its planned value. The pivot is checked first."""
    plan, text = draft.plan, draft.format_text()
    names = sorted(plan.facts, key=lambda name: name != plan.pivot)
    return [(Claim(text, plan.scenario.facts[name]), plan.facts[name]) for name in names]


def _list_necessity_checks(draft: Draft) -> list[_ClaimCheck]:
    """Require each fact to be unknown without its sentence, or the edit is inconsistent."""
    facts = draft.plan.scenario.facts
    claims = [Claim(item.format_text(n), facts[n]) for item in draft.pair for n in draft.plan.facts]
    return [(claim, None) for claim in dict.fromkeys(claims) if claim.text]


def _list_outcome_checks(draft: Draft) -> list[_ClaimCheck]:
    """Require that neither text states the decision, which would make the rule unnecessary."""
    return [(Claim(item.format_text(), draft.plan.scenario.outcome), None) for item in draft.pair]


@dataclass
class _CachedModels:
    """Stores each reply under a hash of its request and model, so that a rerun resumes."""

    database: sqlite3.Connection
    generator: models.Generator
    verifier: models.Verifier

    def __post_init__(self) -> None:
        self.call_counts = {role: Counter(made=0, reused=0) for role in ("generator", "verifier")}

    # The spelling of the keys is a stored format, so it does not follow the class and field names.
    def generate_replies(
        self, prompt: FewShotPrompt, requests: Sequence[GenerationRequest]
    ) -> list[str | None]:
        prompt_key = f"Brief(system={prompt.system!r}, demonstrations={prompt.demonstrations!r})"
        template = (
            "Request(text={text!r}, seed={seed}, temperature={temperature}, tokens={max_tokens})"
        )
        context = f"[{self.generator.identity.key!r}, {prompt_key}]"
        keys = [hash_json(["generator", context, template.format_map(vars(r))]) for r in requests]
        generate = partial(self.generator.generate_replies, prompt)
        return self._call_cached("generator", keys, requests, generate)

    def verify_claims(self, claims: Sequence[Claim]) -> list[models.ClaimProbabilities]:
        template = "Claim(text={0!r}, fact=Fact(true={1.true!r}, false={1.false!r}))"
        context = repr(self.verifier.identity.key)
        keys = [hash_json(["verifier", context, template.format(*claim)]) for claim in claims]
        replies = self._call_cached("verifier", keys, claims, self.verifier.verify_claims)
        return [models.ClaimProbabilities(*reply) for reply in replies]

    def _call_cached(
        self,
        role: str,
        keys: list[str],
        calls: Sequence[_Call],
        call_model: Callable[[list[_Call]], Sequence[object]],
    ) -> list[Any]:
        query = "SELECT key, reply FROM calls WHERE key = ?"
        replies = dict(row for key in keys for row in self.database.execute(query, [key]))
        missing = {key: call for key, call in zip(keys, calls, strict=True) if key not in replies}
        if missing:
            new = dict(zip(missing, map(json.dumps, call_model([*missing.values()])), strict=True))
            with self.database:
                self.database.executemany("REPLACE INTO calls VALUES (?, ?)", new.items())
            replies |= new
        self.call_counts[role].update(made=len(missing), reused=len(calls) - len(missing))
        return [json.loads(replies[key]) for key in keys]
