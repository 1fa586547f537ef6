"""Generate passages in which the values of the `follow-up` task are marked by construction.

A passage joins several scenes: short texts from the follow-up lexicon, whose markup is described
in lexicon/follow_up_shared.yaml.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random

from firstread.synthetic.grammar import capitalize_first, expand_pattern, load_lexicon
from firstread.synthetic.sentences import add_typo, generate_sentences

FIELDS = ("largest_nodule_mm", "prior_study_date", "follow_up_months", "follow_up_exam")
"""The question ids, indexed by the digit in the lexicon's markup."""
MAX_CHARACTERS = 450

_MAX_SENTENCES = 5
_PADDED_LENGTH_RANGE = (275, 375)
_LEXICON_PARTS = ("words", "nodules", "dates", "advice", "things", "prose")

_WEIGHTED_PATTERN = re.compile(r"(?:(\d+)\* )?(.*)")
_MARK = re.compile(r"⟦(\d)([^⟧]*)⟧")
_WHOLE_MARK = re.compile(r"(⟦[^⟧]*⟧)")
_EXCLUSIVE_FIELD = re.compile(r"⊘(\d)")
_EXTRA_SPACE = re.compile(r" +(?=[ ,;:)⟧])|(?<=\() +")
_ARTICLE = re.compile(r"\ba(?= (?:⟦\d)?(?:[aeio]|ul|un[ec]|up|MR|HR|FDG|LD|[Xx]-|8|1[18]\b))")
_CONTRACTION = re.compile(r"\b(de|a) el\b")
_FIRST_LETTER = re.compile(r"^(⟦\d)?(\w)")
_LONG_WORD = re.compile(r"[^\W\d]{7,}")
# Only spaces between words match, so that no value is split, whether marked or not.
_WORD_GAP = re.compile(r"(?<=[a-z]{2}) (?=[a-z]{3})")
_SENTENCE_GAP = re.compile(r"(?<=[a-z]{3}\.) (?=[A-Z])")
_ACCENT = re.compile("[\u0301\u0308]")
# Text that could be a value, or could change the meaning of an adjacent scene.
_FIELD_CUE = re.compile(
    r"[\d~{}|<>\n]|n[oó]dul|granulom|tumo|met[aá]sta|lesi[oó]n|recom|sug+[ei]|advis|aconsej|follow"
    r"|control|seguim|radiogra|tomogra|ecogra|ultraso|resona|imag|x-?ray|resol|resuel|resec|met[er]"
    r"|consider|correla|evalua|valora|^(?:it|this|these|they|est[aeo]s?)\b| \.$"
    r"|\b(?:mas+(?:es|as?)?|[mc]m|h?r?ct|tc|tac|mri?|rm|pet|rx|scan|one|two|three|four|five|six"
    r"|seven|eight|nine|ten|dos|tres|cuatro|cinco|seis|siete|ocho|nueve|diez|yesterday|ayer"
    r"|(?:day|week|month|year|d[ií]a|semana|año)s?|mes(?:es)?)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Passage:
    text: str
    spans: dict[str, list[tuple[int, int]]]
    """For each field, the character offsets of every qualifying mention."""


def generate_passages(seed: int, distractors: Sequence[str]) -> Iterator[Passage]:
    """Yield English and Spanish passages forever. See `generate_sentences` for `distractors`."""
    random = Random(seed)
    english, spanish = (_PassageGenerator(code, random, distractors) for code in ("en", "es"))
    while True:
        if marked := (english if random.random() < 0.6 else spanish).generate_marked_text():
            passage = _parse_marks(marked)
            if len(passage.text) <= MAX_CHARACTERS:
                yield passage


class _PassageGenerator:
    def __init__(self, language: str, random: Random, distractors: Sequence[str]) -> None:
        self._random, self._distractors = random, distractors
        self._grammar = grammar = FollowUpGrammar(language, random)
        grammar["distractor"] += [
            w for w in distractors if w.isalpha() and not _FIELD_CUE.search(w)
        ]
        sentences = generate_sentences(language, [], random.getrandbits(32), grammar["distractor"])
        texts = (sentence.text.strip() for sentence in sentences)
        self._fillers = (t for t in texts if t and not (t.isupper() or _FIELD_CUE.search(t)))

    def generate_marked_text(self) -> str | None:
        """Return a passage with its marks, or None if the sampled scenes are incompatible."""
        random, grammar = self._random, self._grammar
        names = grammar.expand_rule("plan").split() + grammar.expand_rule("extra").split()
        scenes = [grammar.expand_scene(name) for name in names]
        if random.random() < 0.4:
            random.shuffle(scenes)
        if _has_conflict(scenes) or len(_split_sentences(scenes)) > _MAX_SENTENCES:
            return None
        # A padded passage imitates a window from a longer report.
        if is_padded := random.random() < 0.31:
            self._insert_fillers(scenes, random.randint(*_PADDED_LENGTH_RANGE))
        sentences = _split_sentences(scenes)
        text = _apply_layout(sentences, random)
        if is_padded:
            text = self._add_sentence_fragments(text)
        elif random.random() < 0.12 and ":" not in sentences[0]:
            text = grammar.expand_rule("heading") + random.choice([": ", ": ", ":\n", "\n"]) + text
        if random.random() < 0.12:
            text = self._generate_title() + text
        return self._add_noise(text)

    def _insert_fillers(self, scenes: list[str], min_length: int) -> None:
        random, grammar = self._random, self._grammar
        min_index = int("↑" in scenes[0])
        while sum(map(len, scenes)) < min_length:
            index, draw = random.randint(min_index, len(scenes)), random.random()
            if draw < 0.25:
                scenes.insert(index, grammar.expand_rule("aside_from_the_chest").strip())
            else:
                heading = f"{grammar.expand_rule('section')}~" if draw < 0.4 else ""
                scenes.insert(index, heading + next(self._fillers))

    def _add_sentence_fragments(self, text: str) -> str:
        if self._random.random() < 0.2:
            words = next(self._fillers).rstrip(".").split()
            text = f"{' '.join(words[len(words) // 2 :])}. {text}"
        if self._random.random() < 0.2 and text.endswith("."):
            words = next(self._fillers).split()
            text = " ".join([text, *words[: len(words) // 2]])
        return text

    def _generate_title(self) -> str:
        """Return opening lines that name the current examination, and often its date."""
        title = self._grammar.expand_scene("title").strip(" ,")
        title = title.upper() if self._random.random() < 0.7 else capitalize_first(title)
        separator = self._random.choice(["\n", "\n", "\n", "\n\n", ". ", ".\n", ":\n"])
        subtitle = self._grammar.expand_scene("under_title").strip()
        return title + separator + (subtitle and f"{subtitle}\n")

    def _add_noise(self, text: str) -> str:
        random = self._random
        if self._distractors and random.random() < 0.15:
            text = self._edit_unmarked(text, _WORD_GAP, f" {random.choice(self._distractors)} ")
        if random.random() < 0.08:
            text = self._edit_unmarked(text, _WORD_GAP, " XXXX ", " XXXX ", "\n", "  ")
        if random.random() < 0.15:
            maskable = "|".join(self._grammar.expand_rule("maskable").split())
            text = self._edit_unmarked(text, re.compile(rf"\b(?:{maskable})\b"), "XXXX")
        if random.random() < 0.04:
            text = self._edit_unmarked(text, _SENTENCE_GAP, "")
        if random.random() < 0.1:
            text = self._edit_unmarked(text, _LONG_WORD)
        if random.random() < 0.1:
            text = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFD", text)))
        if random.random() < 0.12:
            for spelling, variant in map(str.split, self._grammar["spellings"]):
                text = text.replace(spelling, variant)
        # Marked values change case too. Otherwise their case would identify them.
        draw = random.random()
        return text.upper() if draw < 0.04 else text.lower() if draw < 0.08 else text

    def _edit_unmarked(self, text: str, pattern: re.Pattern[str], *replacements: str) -> str:
        """Replace one match outside the marks, or add a typo to it if no replacement is given."""
        random, parts = self._random, _WHOLE_MARK.split(text)
        matches = [(i, m) for i in range(0, len(parts), 2) for m in pattern.finditer(parts[i])]
        if not matches:
            return text
        index, match = random.choice(matches)
        if replacements:
            replacement = random.choice(replacements)
        else:
            replacement = add_typo(match[0], random, ["{1}", "{1}{0}"])
        parts[index] = parts[index][: match.start()] + replacement + parts[index][match.end() :]
        return "".join(parts)


def _has_conflict(scenes: Sequence[str]) -> bool:
    """Return whether a scene marks another's exclusive field, or an opening scene is not first."""
    return any("↑" in scene for scene in scenes[1:]) or any(
        f"⟦{field}" in other
        for scene in scenes
        for field in _EXCLUSIVE_FIELD.findall(scene)
        for other in scenes
        if other is not scene
    )


def _split_sentences(scenes: Sequence[str]) -> list[str]:
    texts = (_EXCLUSIVE_FIELD.sub("", scene).replace("↑", "") for scene in scenes)
    bodies, _, endings = zip(*(text.partition("¶") for text in texts), strict=True)
    return [s.strip(" ,") for s in "~".join(bodies + endings).split("~") if s.strip(" ,")]


def _apply_layout(sentences: Sequence[str], random: Random) -> str:
    """Join `sentences` as separate lines, as a list or as paragraphs."""
    style = random.random()
    if style < 0.97:
        sentences = [_FIRST_LETTER.sub(lambda m: m[0].upper(), s) for s in sentences]
    if style < 0.06:
        return "\n".join(sentences)
    sentences = [s if s[-1] in ".?:" or random.random() < 0.02 else f"{s}." for s in sentences]
    if style < 0.14:
        bullet = random.choice(["{}. ", "{}. ", "{}) ", "{}.- ", "- ", "* ", "• "])
        numbered = enumerate(sentences, start=random.choice([1, 1, 1, 2, 3, 4]))
        return random.choice(["\n", " "]).join(bullet.format(n) + s for n, s in numbered)
    separators = [" "] if style > 0.45 else [" ", " ", "  ", "\n", "\n", "\n\n"]
    parts = (f"\n{s}\n" if s.endswith(":") else random.choice(separators) + s for s in sentences)
    return "".join(parts).replace("\n ", "\n").strip()


def _parse_marks(marked_text: str) -> Passage:
    text, *parts = _MARK.split(marked_text)
    spans: dict[str, list[tuple[int, int]]] = {field: [] for field in FIELDS}
    for digit, value, suffix in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        spans[FIELDS[int(digit)]].append((len(text), len(text) + len(value)))
        text += value + suffix
    return Passage(text, spans)


class FollowUpGrammar(dict[str, list[str]]):
    """One language's productions. A numbered name, such as `<size1>`, binds to one expansion."""

    def __init__(self, language: str, random: Random) -> None:
        self._language, self._random = language, random
        self._bindings: dict[str, str] = {}
        for part in ("shared", *(f"{language}_{part}" for part in _LEXICON_PARTS)):
            for name, entry in load_lexicon(f"follow_up_{part}").items():
                self.setdefault(name, []).extend(_parse_patterns(entry))
        frames = self.pop("frame")
        for role in ("lung", "chest", "body"):
            self[f"{role}_frame"] = [frame.replace("<role_", f"<{role}_") for frame in frames]

    def __missing__(self, name: str) -> list[str]:
        if not name[-1].isdigit():
            raise KeyError(name)
        while name not in self._bindings:
            # Bindings are distinct, so that a correction differs from the value that it corrects.
            if (text := self.expand_rule(name[:-1])) not in self._bindings.values():
                self._bindings[name] = text
        return [self._bindings[name]]

    def expand_rule(self, name: str) -> str:
        return expand_pattern(self[name], self, self._random)

    def expand_scene(self, name: str) -> str:
        """Expand `name` with new bindings, and correct its spacing and articles."""
        self._bindings.clear()
        text = _EXTRA_SPACE.sub("", self.expand_rule(name))
        if self._language == "en":
            return _ARTICLE.sub("an", text)
        return _CONTRACTION.sub(r"\1l", text)


def _parse_patterns(entry: str | list[int]) -> list[str]:
    if isinstance(entry, list):
        return [str(number) for number in range(entry[0], entry[1] + 1)]
    weighted = (_WEIGHTED_PATTERN.findall(line)[0] for line in entry.splitlines())
    return [pattern for weight, pattern in weighted for _ in range(int(weight or 1))]
