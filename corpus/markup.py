"""Load the concept catalogue and parse the passage and template files. See README.md."""

from __future__ import annotations

import argparse
import difflib
import re
import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any

import yaml

CORPUS_DIRECTORY = Path(__file__).parent
SPLITS = ("train", "development", "test")
LANGUAGES = ("en", "es")
MODALITIES = ("CT", "MR", "US", "XR", "MG", "PET", "NM", "FL", "NOTE")
REGIONS = ("head", "neck", "chest", "heart", "breast", "abdomen", "pelvis", "spine", "limb", "body")
FINDING_SLOTS = ("A", "B", "C", "D", "E")
DEVICE_SLOTS = ("T", "U")
SLOTS = FINDING_SLOTS + DEVICE_SLOTS
STATUSES = ("present", "uncertain", "negated", "resolved", "history", "prior", "hypothetical")
SIDES = ("left", "right", "bilateral")
CHANGES = ("new", "worse", "stable", "better")
SEVERITIES = ("mild", "moderate", "severe")

_ATTRIBUTES = {"status": STATUSES, "side": SIDES, "change": CHANGES, "severity": SEVERITIES}
_FIELD_BY_VALUE = {value: field for field, values in _ATTRIBUTES.items() for value in values}
_SIZE = re.compile(r"(\d+(?:\.\d+)?)mm")
_SITE = re.compile(r"@([a-z0-9]+(?:_[a-z0-9]+)*)")
_MARKUP = re.compile(r"\\(?P<escaped>[{}])|\{(?P<mention>[^{}]*)\}|[{}]")
_QUERY = re.compile(r">> (yes|no):(.*)")


@dataclass(frozen=True)
class Concept:
    """A finding or device. `region` is the stem of the catalogue file that defines it."""

    id: str
    region: str
    name: str
    anatomy: str | None
    sided: bool
    synonyms: tuple[str, ...] = ()
    spanish: tuple[str, ...] = ()
    parents: tuple[str, ...] = ()
    confusable: tuple[str, ...] = ()
    held_out: bool = False


class Catalogue:
    """Concepts by id. `ancestors[id]` holds the id itself and its transitive is-a parents."""

    def __init__(self, concepts: Sequence[Concept]) -> None:
        """Raise ValueError for a duplicate id, a link to an unknown id or an is-a cycle."""
        self.concepts: dict[str, Concept] = {}
        for concept in concepts:
            if concept.id in self.concepts:
                raise ValueError(f"concept id {concept.id!r} is defined twice")
            self.concepts[concept.id] = concept
        for concept in concepts:
            for linked_id in (*concept.parents, *concept.confusable):
                if linked_id not in self.concepts:
                    raise ValueError(f"concept {concept.id!r} links to unknown id {linked_id!r}")
        graph = {concept.id: concept.parents for concept in concepts}
        self.ancestors: dict[str, frozenset[str]] = {}
        for concept_id in TopologicalSorter(graph).static_order():
            inherited = (self.ancestors[parent] for parent in graph[concept_id])
            self.ancestors[concept_id] = frozenset({concept_id}).union(*inherited)

    def suggest_ids(self, unknown_id: str) -> list[str]:
        """Return up to four ids whose id, name or synonym is nearest to `unknown_id`."""
        id_by_name = {
            name.lower().replace(" ", "_"): concept.id
            for concept in self.concepts.values()
            for name in (*concept.synonyms, concept.name, concept.id)
        }
        names = difflib.get_close_matches(unknown_id.lower(), id_by_name, n=12, cutoff=0.5)
        return list(dict.fromkeys(id_by_name[name] for name in names))[:4]


@dataclass(frozen=True)
class ConceptFilter:
    """The concepts that answer one task question."""

    concepts: tuple[str, ...]
    exclusions: tuple[str, ...] = ()

    def matches_concept(self, concept_id: str, catalogue: Catalogue) -> bool:
        """Return whether `concept_id` is-a member of `concepts` and no member of `exclusions`."""
        ancestors = catalogue.ancestors[concept_id]
        return not ancestors.isdisjoint(self.concepts) and ancestors.isdisjoint(self.exclusions)


@dataclass(frozen=True)
class Label:
    """A concept id, or in a template a slot letter, with its attributes."""

    concept: str
    status: str = "present"
    side: str | None = None
    change: str | None = None
    severity: str | None = None
    size_mm: float | None = None
    site: str | None = None


@dataclass(frozen=True)
class Mention:
    """The span `text[start:end]` and its labels.

    If `is_placeholder` is true, the span is a slot letter that a concept's name replaces.
    """

    start: int
    end: int
    labels: tuple[Label, ...]
    is_placeholder: bool = False


@dataclass(frozen=True)
class Passage:
    """Report text without markup. `line_number` is that of its `===` header."""

    language: str
    modality: str
    region: str
    text: str
    mentions: tuple[Mention, ...]
    yes_names: tuple[str, ...]
    no_names: tuple[str, ...]
    line_number: int


@dataclass(frozen=True)
class Template:
    """Text without markup, in which each placeholder is its slot letter."""

    language: str
    text: str
    mentions: tuple[Mention, ...]
    line_number: int


class MarkupError(ValueError):
    """All errors of one file. Each item of `messages` starts with `FILE:LINE:`."""

    def __init__(self, messages: Sequence[str]) -> None:
        super().__init__("\n".join(messages))
        self.messages = tuple(messages)


def _read_yaml(path: Path) -> Any:
    return yaml.load(path.read_text(encoding="utf-8"), Loader=yaml.CSafeLoader)


def _convert_lists(entry: Mapping[str, Any]) -> dict[str, Any]:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in entry.items()}


@cache
def load_catalogue(directory: Path = CORPUS_DIRECTORY / "catalogue") -> Catalogue:
    """Load every YAML file in `directory`."""
    return Catalogue(
        [
            Concept(region=path.stem, **_convert_lists(entry))
            for path in sorted(directory.glob("*.yaml"))
            for entry in _read_yaml(path)
        ]
    )


def load_task_filters() -> dict[str, dict[str, ConceptFilter]]:
    """Return the filter of each question in tasks.yaml, by task name and question id."""
    return {
        task: {key: ConceptFilter(**_convert_lists(entry)) for key, entry in questions.items()}
        for task, questions in _read_yaml(CORPUS_DIRECTORY / "tasks.yaml").items()
    }


class _Parser:
    """Parses one file and collects its errors, so that one run reports all of them."""

    def __init__(self, filename: str, allow_slots: bool) -> None:
        self.filename = filename
        self.allow_slots = allow_slots
        self.catalogue = load_catalogue()
        self.errors: list[str] = []

    def add_error(self, line_number: int, message: str) -> None:
        self.errors.append(f"{self.filename}:{line_number}: {message}")

    def raise_errors(self) -> None:
        if self.errors:
            raise MarkupError(self.errors)

    def check_choice(
        self, field: str, value: str, choices: Sequence[str], line_number: int
    ) -> None:
        if value not in choices:
            self.add_error(line_number, f"{field} {value!r} is not one of {', '.join(choices)}")

    def parse_label(self, source: str, line_number: int) -> Label:
        concept_id, *tokens = source.split() or [""]
        attributes: dict[str, Any] = {}
        for token in tokens:
            value: str | float
            if token in _FIELD_BY_VALUE:
                field, value = _FIELD_BY_VALUE[token], token
            elif match := _SIZE.fullmatch(token):
                field, value = "size_mm", float(match[1])
            elif match := _SITE.fullmatch(token):
                field, value = "site", match[1]
            else:
                expected = f"{', '.join(_FIELD_BY_VALUE)}, a size (12mm) or a site (@lower_case)"
                self.add_error(line_number, f"unknown attribute {token!r}; expected {expected}")
                continue
            if field in attributes:
                self.add_error(line_number, f"label {source.strip()!r} sets {field} twice")
            attributes[field] = value
        if concept := self.catalogue.concepts.get(concept_id):
            if "side" in attributes and not concept.sided:
                self.add_error(line_number, f"concept {concept_id!r} takes no side")
        elif not (self.allow_slots and concept_id in SLOTS):
            nearest = ", ".join(self.catalogue.suggest_ids(concept_id)) or "none"
            self.add_error(line_number, f"unknown concept {concept_id!r}; nearest ids: {nearest}")
        return Label(concept_id, **attributes)

    def parse_mention(self, source: str, start: int, line_number: int) -> tuple[str, Mention]:
        """Return the span's text and the mention, for the `source` between two braces."""
        span, separator, label_source = source.rpartition("|")
        if not separator and not self.allow_slots:
            self.add_error(line_number, f"mention {source!r} has no '|' before its concept")
            return source, Mention(start, start + len(source), ())
        labels = tuple(self.parse_label(part, line_number) for part in label_source.split(";"))
        if not separator:
            span = labels[0].concept
            if span not in SLOTS or any(label.concept != span for label in labels):
                self.add_error(line_number, f"placeholder {source!r} must name exactly one slot")
        elif not span or span != span.strip():
            self.add_error(line_number, f"span {span!r} is empty or has surrounding whitespace")
        return span, Mention(start, start + len(span), labels, is_placeholder=not separator)

    def parse_text(self, source: str, first_line_number: int) -> tuple[str, tuple[Mention, ...]]:
        """Return `source` without markup, and the mentions with offsets into that text."""
        text, position, mentions = "", 0, []
        for match in _MARKUP.finditer(source):
            text += source[position : match.start()]
            position = match.end()
            line_number = first_line_number
            if not self.allow_slots:
                line_number += source.count("\n", 0, match.start())
            if match["escaped"]:
                text += match["escaped"]
            elif match["mention"] is None:
                self.add_error(line_number, f"unbalanced or nested brace {match[0]!r}")
            else:
                span, mention = self.parse_mention(match["mention"], len(text), line_number)
                text += span
                mentions.append(mention)
        return text + source[position:], tuple(mentions)

    def parse_passage(self, lines: Sequence[str], header_line_number: int) -> Passage:
        header = lines[0].split()[1:]
        if len(header) != 3:
            self.add_error(header_line_number, "header must be '=== LANGUAGE MODALITY REGION'")
            header = [LANGUAGES[0], MODALITIES[0], REGIONS[0]]
        language, modality, region = header
        self.check_choice("language", language, LANGUAGES, header_line_number)
        self.check_choice("modality", modality, MODALITIES, header_line_number)
        self.check_choice("region", region, REGIONS, header_line_number)
        text_lines: list[str] = []
        names: dict[str, list[str]] = {"yes": [], "no": []}
        in_queries = False
        for line_number, line in enumerate(lines[1:], header_line_number + 1):
            in_queries = in_queries or line.startswith(">>")
            if not in_queries:
                text_lines.append(line)
            elif match := _QUERY.fullmatch(line):
                names[match[1]] += filter(None, map(str.strip, match[2].split(";")))
            elif line.strip():
                self.add_error(line_number, "expected '>> yes:', '>> no:' or a '===' header")
        text, mentions = self.parse_text("\n".join(text_lines).rstrip(), header_line_number + 1)
        if not text:
            self.add_error(header_line_number, "passage has no text")
        for name in sorted(set(names["yes"]) & set(names["no"])):
            self.add_error(header_line_number, f"name {name!r} is under both yes and no")
        yes_names, no_names = tuple(names["yes"]), tuple(names["no"])
        return Passage(
            language, modality, region, text, mentions, yes_names, no_names, header_line_number
        )


def _is_blank_or_comment(line: str) -> bool:
    return not line.strip() or line.startswith("# ")


def parse_passages(source: str, filename: str = "<string>") -> list[Passage]:
    """Parse the content of a passage file, or raise MarkupError."""
    parser = _Parser(filename, allow_slots=False)
    blocks: list[tuple[list[str], int]] = []
    for line_number, line in enumerate(source.split("\n"), 1):
        # A row of equals signs alone is a separator inside a report, not a header.
        if line.startswith("=== ") and not line.rstrip().endswith("="):
            blocks.append(([line], line_number))
        elif blocks:
            blocks[-1][0].append(line)
        elif not _is_blank_or_comment(line):
            parser.add_error(line_number, "text precedes the first '===' header")
    passages = [parser.parse_passage(lines, line_number) for lines, line_number in blocks]
    parser.raise_errors()
    return passages


def parse_templates(source: str, filename: str = "<string>") -> list[Template]:
    """Parse the content of a template file, or raise MarkupError."""
    parser = _Parser(filename, allow_slots=True)
    language, templates = "en", []
    for line_number, line in enumerate(source.split("\n"), 1):
        if line.startswith("=== "):
            language = line.removeprefix("=== ").strip()
            parser.check_choice("language", language, LANGUAGES, line_number)
        elif not _is_blank_or_comment(line):
            text, mentions = parser.parse_text(line.replace("\\n", "\n"), line_number)
            used = {label.concept for mention in mentions for label in mention.labels}
            named = {mention.labels[0].concept for mention in mentions if mention.is_placeholder}
            for slot in sorted(used.intersection(SLOTS) - named):
                parser.add_error(line_number, f"slot {slot} is referred to but has no placeholder")
            templates.append(Template(language, text, mentions, line_number))
    parser.raise_errors()
    return templates


def load_passages(path: Path) -> list[Passage]:
    """Read and parse the passage file at `path`."""
    return parse_passages(path.read_text(encoding="utf-8"), str(path))


def load_templates(path: Path) -> list[Template]:
    """Read and parse the template file at `path`."""
    return parse_templates(path.read_text(encoding="utf-8"), str(path))


def list_files(kind: str, split: str) -> list[Path]:
    """Return the files of `kind` ("passages" or "templates") in `split`, sorted by name."""
    return sorted((CORPUS_DIRECTORY / kind / split).glob("*.txt"))


def iterate_labels(item: Passage | Template) -> Iterator[Label]:
    """Yield the labels of every mention of `item`."""
    for mention in item.mentions:
        yield from mention.labels


def uses_held_out_concept(item: Passage | Template) -> bool:
    """Return whether `item` mentions a held-out concept, which excludes it from training."""
    concepts = load_catalogue().concepts
    return any(
        concepts[label.concept].held_out
        for label in iterate_labels(item)
        if label.concept not in SLOTS
    )


def _format_counts(items: Sequence[Passage | Template]) -> str:
    labels = [label for item in items for label in iterate_labels(item)]
    concept_ids = {label.concept for label in labels}.difference(SLOTS)
    passage_count = sum(isinstance(item, Passage) for item in items)
    lines = [
        f"{passage_count} passages, {len(items) - passage_count} templates, {len(labels)} labels, "
        f"{len(concept_ids)} concepts, "
        f"{sum(map(uses_held_out_concept, items))} items with a held-out concept"
    ]
    for field, values in _ATTRIBUTES.items():
        counts = Counter(getattr(label, field) for label in labels)
        lines.append(f"{field}: " + ", ".join(f"{value} {counts[value]}" for value in values))
    return "\n".join(lines)


def check_files(paths: Sequence[Path]) -> int:
    """Print every error in `paths` and the counts of the valid files. Return the exit status."""
    items: list[Passage | Template] = []
    errors: list[str] = []
    for path in paths:
        is_template_file = "templates" in path.resolve().parts[-3:-1]
        try:
            items += load_templates(path) if is_template_file else load_passages(path)
        except MarkupError as error:
            errors += error.messages
        except (OSError, UnicodeDecodeError) as error:
            errors.append(f"{path}: cannot be read as UTF-8 text: {error}")
    print(*errors, _format_counts(items), f"{len(errors)} errors", sep="\n")
    return 1 if errors else 0


def print_concepts(regions: Sequence[str]) -> None:
    """Print the ids in `regions`, one line for each anatomy."""
    groups: dict[tuple[str, str], list[str]] = {}
    for concept in load_catalogue().concepts.values():
        if concept.region in regions:
            suffix = ("" if concept.sided else "-") + ("*" if concept.held_out else "")
            key = (concept.region, concept.anatomy or "any site")
            groups.setdefault(key, []).append(concept.id + suffix)
    print("Suffixes are not part of an id: - takes no side, * held out of training.")
    for (region, anatomy), concept_ids in groups.items():
        print(f"{region}/{anatomy}: {' '.join(concept_ids)}")


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line and return its exit status."""
    parser = argparse.ArgumentParser(prog="python -m corpus.markup", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    check_parser = commands.add_parser("check", help="validate passage and template files")
    check_parser.add_argument("paths", metavar="FILE", nargs="+", type=Path)
    concepts_parser = commands.add_parser("concepts", help="print concept ids")
    concepts_parser.add_argument("regions", metavar="REGION", nargs="*")
    options = parser.parse_args(arguments)
    if options.command == "check":
        return check_files(options.paths)
    regions = sorted({concept.region for concept in load_catalogue().concepts.values()})
    if unknown := sorted(set(options.regions).difference(regions)):
        parser.error(f"unknown REGION {', '.join(unknown)}; expected {', '.join(regions)}")
    print_concepts(options.regions or regions)
    return 0


if __name__ == "__main__":
    sys.exit(main())
