"""Recognize a noul that only asks for a finding, and a state that is a radiology report.

If both apply, the mention model answers in place of the default general model. Both checks are
conservative, since a miss costs only the general model's time and accuracy. Neither loads weights.
"""

import json
import re
from functools import cache, lru_cache
from typing import TYPE_CHECKING, NamedTuple

from firstread.models.base import get_normalized_text
from firstread.schema.questions import MAX_NAME_LENGTH, Finding, Question
from firstread.tasks import MENTION_MODEL, list_shipped_models
from firstread.text.patterns import (
    CLINICAL_STEM,
    FUNCTION_WORDS,
    MODIFIERS,
    OBSERVATION,
    compile_words,
    remove_accents,
)
from firstread.text.vocabulary import compute_vocabulary_coverage, has_foreign_words

if TYPE_CHECKING:
    from firstread.models.mention.names import NameParser

# "The CT" may be an earlier examination that the report quotes, so a modality needs "this".
_REPORT = (
    r"(?:(?:the|this) (?:radiology )?(?:report|study|exam|examination|scan)"
    r"|this (?:chest )?(?:x-ray|radiograph|ct|mri|ultrasound)(?: scan| report)?)"
)
_SUBJECT = r"(?:an? |any )?(?:(?:evidence|signs?) (?:of|for) (?:an? |any )?)?(?P<name>[\w' -]+?)"
_PRESENT = r"(?:present|seen|visible|evident|identified|demonstrated)"
_SHOW = r"(?:describe|show|demonstrate|indicate|reveal)"
# The mention model ignores the history, in which a patient's cancer, COPD or pacemaker is often
# stated. So a question about the patient needs a finding that the examination itself establishes.
_IMAGING_FINDING = (
    r"(?:effusion|pneumothorax|pneumonia|consolidation|opacity|atelectasis|edema|cardiomegaly"
    r"|nodule|cyst|stone|embolism|hemorrhage|hematoma|abscess|appendicitis|obstruction|ascites"
    r"|hydronephrosis|fracture|dislocation)s?"
)
_QUESTION_FORMS = [
    re.compile(rf"{form} ?[?.]?")
    for form in (
        rf"(?:is|are) there {_SUBJECT}(?: {_PRESENT})?(?: (?:in|on) {_REPORT})?",
        rf"(?:is|are) {_SUBJECT} {_PRESENT}(?: (?:in|on) {_REPORT})?",
        rf"(?:there (?:is|are)|{_REPORT} {_SHOW}s) {_SUBJECT}",
        rf"{_SUBJECT} (?:is|are) {_PRESENT}",
        rf"does {_REPORT} {_SHOW} {_SUBJECT}(?:, as present or possible)?",
        rf"do the findings (?:include|{_SHOW}) {_SUBJECT}",
        rf"does (?:the|this) patient have (?=.*{_IMAGING_FINDING}\W*\Z){_SUBJECT}",
        r"¿?(?:hay|existe|se (?:observa|identifica|aprecia)n?) (?:una? )?(?P<name>[\w -]+?)",
    )
]
_SIDE_PREFIX = re.compile(r"\A(?:left|right|bilateral)(?:[- ]sided)? ")
# These catalogue names ask for a judgement of the whole report, and not for one finding.
_VAGUE_NAMES = frozenset({"abnormality", "abnormal finding"})

_WORD = re.compile(r"(?!xxxx)[^\W\d_]{3,}")
_RESULT_HEADING = re.compile(r"\b(?:findings|impression|conclusion|hallazgos|impresion) ?[:\n]")
_OTHER_DOCUMENT_HEADING = re.compile(
    r"chief complaint|history of present illness|hospital course|discharge (?:summary|diagnos)"
    r"|(?:physical exam\w*|vital signs|vitals) ?:|assessment and plan|gross description"
    r"|microscopic description|operative (?:note|report)|postoperative diagnosis"
    r"|(?:gross|microscop(?:ic|y)) ?:|to auscultation|\A(?:e[ck]g|eeg|colonoscopy|endoscopy) ?:"
)
# The wording of a message, a clinic's note, a request, a pathology report or a textbook.
_OTHER_GENRE = compile_words(
    r"i(?:'m|'ve| am| have| had| was| got| need| think| want)|my|me|our|your?|hi|hello|dear|thanks"
    r"|please(?! (?:correlate|note|see|refer))|customer|ticket|refund|invoice|hola|tengo|gracias"
    r"|(?:what|why|how|(?:could|can|should|does|is) (?:this|it|that))(?=[^.]{1,200}\?)"
    r"|prescribed|started on|mother|father|brother|sister|risks discussed"
    r"|\A(?:referral|request|exam requested|protocol|if)|(?:immuno)?stains?|immunohistochem\w+"
    r"|people|patients|usually|typically(?! benign)|of cases|is (?:defined|characterized)|suelen?"
    r"|(?:differential diagnosis|causes|hallmark) of|\A(?:signs|features) of(?=[^.]{1,60}:)"
    r"|(?<!there )(?<!this )(?<!which )(?<!it )(?<!seen )(?<!noted )is an?"
)
# A label or a product's name has no sentence, no negation and no side.
_STATEMENT = re.compile(
    r"\.(?!\w)|\b(?:no|sin|noted|seen|left|right|bilateral|small|large|mild|normal)\b"
)
_TELEGRAPHIC_RESULT = compile_words("no|normal|unremarkable|negative|acute|stable|unchanged")
_MEDICAL_WORD = compile_words(
    r"\w*(?:radiogra|sonogra|mamm?ogra)\w*|x-ray|ultrasound|\w{2,4}-?rads|ct|hrct|mri|ptx|pna|ggos?"
    r"|ett|cvc|picc|svc|sbo|dvt|[rl][ulm]l|[ctl]\d-[ctls]?\d|chest|heart|lung|lobes?|ribs?|carina"
    r"|spin(?:e|al)|brain|cerebr\w+|intracranial|liver|kidneys?|ureter\w*|bladder|bowel|appendix"
    r"|abdom\w+|pelvi[sc]|prostate|uterus|ovar\w+|breast|carotid|arter(?:y|ies)|bones?|bony|skull"
    r"|clavicle|humer\w+|ulnar?|fem[ou]r\w*|tibial?|fibular?|\w*(?:carp|tars)al|phalan\w+|distal"
    r"|knee|hip|ankle|wrist|elbow|shoulder|\w+(?:ectomy|itis|oma|megaly)|torax|corazon"
)
# These clinical stems also occur in everyday words.
_EVERYDAY_STEMS = frozenset(
    "fractur congestion consolidat infiltrat opacit mosaic silhouette protrusion tortuo splen effac"
    " embol".split()
)
# The words of a report that has no medical term, besides those of the catalogue's names.
_REPORT_WORDS = """normal unremarkable negative stable unchanged evidence seen noted identified
    demonstrated visualized present possible probable findings impression study exam examination
    abnormalities"""
_MIN_VOCABULARY_COVERAGE = 0.75
# The least share of a text's words that are report words, with a medical term and without one.
_MIN_SHARE_WITH_TERM, _MIN_SHARE_WITHOUT_TERM = 0.2, 0.85
_MIN_OBSERVATION_COUNT = 2


class _Catalogue(NamedTuple):
    parser: "NameParser"
    words: frozenset[str]
    """The words of the findings' names and `_REPORT_WORDS`, without a final "s"."""
    vocabulary: frozenset[int]


@cache
def _load_catalogue() -> _Catalogue:
    from firstread.models.mention.lexicon import Lexicon
    from firstread.models.mention.manifest import MentionManifest
    from firstread.models.mention.names import NameParser

    manifest = MentionManifest.from_directory(list_shipped_models()[MENTION_MODEL])
    lexicon, vocabulary = Lexicon(manifest.concepts, manifest.term_rules), manifest.vocabulary
    words = _split_words(" ".join([*lexicon.by_name, *MODIFIERS, _REPORT_WORDS]))
    return _Catalogue(NameParser(lexicon, vocabulary), frozenset(words), frozenset(vocabulary))


def _split_words(folded_text: str) -> list[str]:
    words = _WORD.findall(folded_text)
    return [word.removesuffix("s") for word in words if word not in FUNCTION_WORDS]


def find_named_finding(question: Question) -> Finding | None:
    """Return the finding that has the meaning of a noul such as "Is there a pneumothorax?"."""
    if question.type != "noul" or any((question.criteria or {}).values()):
        return None
    wording = question.instructions
    is_short_text = isinstance(wording, str) and len(wording) <= MAX_NAME_LENGTH
    if not is_short_text:
        return None
    return _parse_wording(" ".join(remove_accents(str(wording).lower()).split()))


@lru_cache(1024)
def _parse_wording(wording: str) -> Finding | None:
    match = next(filter(None, (form.fullmatch(wording) for form in _QUESTION_FORMS)), None)
    if match is None or match["name"].removesuffix("s") in _VAGUE_NAMES:
        return None
    parser = _load_catalogue().parser
    for name in (match["name"], match["name"].removesuffix("s")):
        if {name, _SIDE_PREFIX.sub("", name)}.isdisjoint(parser.lexicon.by_name):
            continue
        parsed, *others = parser.parse_name(name)
        # An ambiguous abbreviation needs review, and a side of an unpaired organ is not known.
        if parsed.is_known and not (others or parsed.needs_review):
            return Finding(name=name)
    return None


def is_radiology_report(state: object) -> bool:
    """Return whether `state` is the text of a radiology report in English or Spanish."""
    text = get_normalized_text(state) if isinstance(state, str) else None
    if not isinstance(text, str) or _is_json(text):
        return False
    folded = remove_accents(text.lower().replace("\u2019", "'"))
    return (
        _has_report_style(folded) and _has_report_vocabulary(folded) and not has_foreign_words(text)
    )


def _has_report_style(folded: str) -> bool:
    if _OTHER_DOCUMENT_HEADING.search(folded):
        return False
    if _RESULT_HEADING.search(folded):
        return True
    # A report may thank its reader, so several observations outweigh such words.
    if _OTHER_GENRE.search(folded):
        return len(OBSERVATION.findall(folded)) >= _MIN_OBSERVATION_COUNT
    return bool(_STATEMENT.search(folded))


def _has_report_vocabulary(folded: str) -> bool:
    catalogue, words = _load_catalogue(), _split_words(folded)
    share = sum(word in catalogue.words for word in words) / max(len(words), 1)
    stems = (match[0] for match in CLINICAL_STEM.finditer(folded))
    if any(stem not in _EVERYDAY_STEMS for stem in stems) or _MEDICAL_WORD.search(folded):
        is_medical = share >= _MIN_SHARE_WITH_TERM
    else:
        # "No acute fracture." is a report, and "The valve has a leak." is not.
        is_medical = share >= _MIN_SHARE_WITHOUT_TERM and bool(_TELEGRAPHIC_RESULT.search(folded))
    coverage = compute_vocabulary_coverage(folded, catalogue.vocabulary) if is_medical else 0
    return coverage >= _MIN_VOCABULARY_COVERAGE


def _is_json(text: str) -> bool:
    """A server and a run pass a JSON state on as its text."""
    try:
        return text.startswith(("{", "[")) and bool(json.loads(text))
    except (ValueError, RecursionError):
        return False
