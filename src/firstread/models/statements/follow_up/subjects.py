"""Finds the finding that a statement about follow-up is for, and the region that it covers."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from firstread.models.statements.follow_up.advice_words import Stance
from firstread.models.statements.follow_up.examinations import (
    find_examination_phrases,
    find_regions,
)
from firstread.models.statements.follow_up.passages import Mention, Passage, Scope
from firstread.models.statements.follow_up.targets import Target
from firstread.schema.recommendations import Examination, Region
from firstread.text.document import Document
from firstread.text.patterns import compile_spaced, compile_words
from firstread.text.sections import SectionKind

_ANATOMY: dict[Region, str] = {
    "head": "brain; skull; face; paranasal sinus; ear; orbit; head",
    "neck": "thyroid; parathyroid; neck; salivary gland",
    "chest": "lung; airway; pleura; mediastinum; chest wall; chest; pulmonary artery; esophagus",
    "heart": "heart; heart valve; pericardium; coronary artery",
    "breast": "breast",
    "abdomen": "liver; biliary tract; pancreas; spleen; adrenal gland; kidney; urinary tract;"
    " stomach; bowel; retroperitoneum; abdominal wall; abdomen",
    "pelvis": "uterus; adnexa; bladder; prostate; scrotum; pelvis; pregnancy; fetus",
    "spine": "spine; intervertebral disc; spinal cord",
    "limb": "shoulder; elbow or wrist; hip; knee; ankle or foot",
}
_REGION_BY_ANATOMY = {name: r for r, names in _ANATOMY.items() for name in names.split("; ")}
"""The catalogue's anatomy that lies in one region. A bone or an artery can be in any."""
_REGION_STEMS = {region[:5] for region in _ANATOMY}
_MAX_SEARCHED_PASSAGES, _MAX_SKIPPED_SENTENCES = 60, 4
_INCIDENTAL = compile_spaced(
    r"\b(?:simple|benign|physiolog|fisiolog|nabothian|extrarenal|granuloma|degenerativ"
    r"|bosniak ii?\b|h?emangioma|small lymph|reactiv|accessor)"
)
_ACTIONABLE = compile_spaced(r"\b(?:indeterm|suspici|sospech|complex|complej|probabl|new|nuev)")
_FOCAL_KINDS = frozenset({"lesion", "mass", "nodule", "cyst", "neoplasm", "aneurysm"})
_OBJECT_GAP = compile_spaced(r"\b(?:for|of|to|para|del?)\b")
_RESOLVED = compile_spaced(r"resol|resuel|clear|no longer|disappear|desapar")
_LIST_MARK = compile_spaced(r"\d[.)]|[-*•]")
_EXCLUSION = compile_spaced(
    r"\b(?:exclu(?:de|ding|sion of|ir)|rul(?:e|ing) out|r/o|descartar"
    r"|(?:look|check|screen|search) for)\b[^,;]{0,40}\Z"
)
_CHRONIC = compile_words(r"unchanged|stable|chronic|old|healed|sin cambios|estable|cronic[oa]s?")
_DIAGNOSIS = compile_spaced(r"(?:oma|itis|osis|pathy|ia)s?\Z")
_FRAGMENT = compile_words(
    r"is|are|was|were|appears?|seems?|seen|this|these|es|son|se|(?<!of )(?<!in )(?<!gh )the"
    r"|(?:left|right|of|in|by|with|and|de|en|con|lobe|gland|tissue|imaging)\Z"
)


class Subject(NamedTuple):
    regions: tuple[Region, ...]
    is_stated: bool = False
    """Whether the statement's own sentence names the finding or the region."""
    is_doubtful: bool = False
    has_finding: bool = False
    finding: str | None = None
    """None also for a finding that has no certain name, or that is only background."""
    anatomy: str | None = None
    """Set only if the finding is next to the statement."""
    is_ambiguous: bool = False
    """Whether the statement may be for another of the report's findings."""


class _Finding(NamedTuple):
    mention: Mention
    passage: Passage
    region: Region | None
    distance: int
    """0 in the statement's sentence, 1 in the last sentence that has a finding, and so on."""
    is_hypothetical: bool = False
    """Whether it is only what the examination is to look for."""


def find_subject(
    document: Document, target: Target, passages: Sequence[Passage], examination: Examination
) -> Subject:
    """Return the likeliest finding of `target`, and its regions with that finding's first."""
    findings = list(_list_findings(target, passages))
    subject = _find_regions(target, passages, findings, examination)
    found, is_ambiguous = _select_finding(target, findings, subject.regions)
    if found is None:
        return subject
    name: str | None = found.mention.name
    # A denial without a finding would apply to every finding, so it keeps the likeliest name.
    if target.stance == Stance.REQUEST:
        is_excluded = found.is_hypothetical and _is_excluded(found.mention, found.passage)
        if is_excluded or _is_background(found, target, passages):
            name = None
        elif not any(f.mention.is_name_certain and name in f.mention.kinds for f in findings):
            name = _quote_finding(document, found, target)
    return subject._replace(
        has_finding=True,
        finding=name,
        anatomy=found.mention.anatomy if found.distance <= 1 else None,
        regions=tuple(sorted(subject.regions, key=lambda region: region != found.region)),
        is_stated=subject.is_stated or not found.distance,
        is_ambiguous=is_ambiguous,
    )


def _find_regions(
    target: Target,
    passages: Sequence[Passage],
    findings: Sequence[_Finding],
    examination: Examination,
) -> Subject:
    """The region is the first of: the statement's, its finding's, and the report's own."""
    nearest = findings[0] if findings else None
    if regions := _find_stated_regions(target, nearest):
        return Subject(regions, is_stated=True)
    own, is_near = examination.regions, nearest is not None and nearest.distance <= 1
    # Only a CT often leads to the same modality for another region.
    is_repeat = examination.modalities[:1] not in ((), ("CT",)) and (
        not target.modalities or target.modalities[0] in examination.modalities
    )
    if len(own) == 1 and (
        is_repeat or own == ("breast",) or not (is_near and nearest and nearest.region)
    ):
        return Subject(own)
    located = list(dict.fromkeys(finding.region for finding in findings if finding.region))
    if is_near and nearest and nearest.region:
        return Subject((nearest.region,))
    preceding = passages[max(target.passage.index - 2, 0) : target.passage.index]
    named = next(filter(None, (find_regions(p.text)[:1] for p in reversed(preceding))), ())
    regions = named or tuple(located[:1]) or own
    return Subject(regions, is_doubtful=len({*regions, *located}) != 1)


def _find_stated_regions(target: Target, nearest: _Finding | None) -> tuple[Region, ...]:
    """Return the regions that the sentence of `target` gives it."""
    text = target.passage.text
    if named := find_regions(text[target.start : max(target.end, target.alternatives_end)]):
        return named
    own = (nearest.region,) if nearest and nearest.region and not nearest.distance else ()
    if own and nearest and nearest.mention.start > target.end:
        return own
    after = find_regions(_remove_examinations(text[target.end : target.clause[1]]))
    return after[:1] or own or find_regions(_remove_examinations(text[: target.start]))[-1:]


def _remove_examinations(text: str) -> str:
    """The region of another examination, as in "brain MRI and PET", is not this one's."""
    for start, end, _ in reversed(list(find_examination_phrases(text))):
        text = text[:start] + text[end:]
    return text


def _select_finding(
    target: Target, findings: Sequence[_Finding], regions: tuple[Region, ...]
) -> tuple[_Finding | None, bool]:
    """Return the likeliest of `findings` in `regions`, and whether another could be meant."""
    matches = [f for f in findings if f.region in regions or (not f.region and f.distance <= 1)]
    if not (candidates := matches or [f for f in findings if f.distance <= 1]):
        return None, False
    candidates = [f for f in candidates if not f.is_hypothetical] or candidates
    nearest, clause = candidates[0], target.clause_text
    if not nearest.distance:
        return nearest, False

    def rank_finding(finding: _Finding) -> tuple[bool, bool, bool]:
        mention = finding.mention
        organs = {name.split()[0][:5] for name in (mention.anatomy, mention.name) if name}
        is_named = any(f" {organ}" in f" {clause}" for organ in organs - _REGION_STEMS)
        # An examination of a joint covers each finding at that joint.
        is_named = is_named and finding.region != "limb"
        is_incidental = bool(_INCIDENTAL.search(f"{finding.passage.text} {mention.name}"))
        # What is followed until it resolves is seldom a lesion.
        is_focal = not (_FOCAL_KINDS.isdisjoint(mention.kinds) or _RESOLVED.search(clause))
        return (
            is_named,
            not is_incidental or bool(_ACTIONABLE.search(finding.passage.text)),
            is_focal,
        )

    near = [f for f in candidates if f.distance <= nearest.distance + _MAX_SKIPPED_SENTENCES]
    best = max([f for f in near if _is_in_impression(f.passage)] or near, key=rank_finding)
    rivals = [
        f for f in near if f.mention.name != best.mention.name and f.distance != best.distance
    ]
    return best, best is not nearest or rank_finding(best) in map(rank_finding, rivals)


def _is_in_impression(passage: Passage) -> bool:
    return passage.sentence.section == SectionKind.IMPRESSION


def _is_background(finding: _Finding, target: Target, passages: Sequence[Passage]) -> bool:
    """Return whether a denial, as in "No recurrence. CT in a year", is the nearer subject.

    A finding before that denial is background if it is chronic or the impression omits it.
    A focal lesion never is, and neither is a finding that is followed until it resolves.
    """
    is_focal = not _FOCAL_KINDS.isdisjoint(finding.mention.kinds)
    if is_focal or _RESOLVED.search(target.clause_text):
        return False
    between = passages[finding.passage.index + 1 : target.passage.index]
    denials = [p for p in between if p.mentions and all(m.denied > 0.5 for m in p.mentions)]
    if _CHRONIC.search(finding.passage.text) and not _is_in_impression(finding.passage):
        return bool(denials)
    return any(map(_is_in_impression, denials)) and not _is_in_impression(finding.passage)


def _is_excluded(mention: Mention, passage: Passage) -> bool:
    """Return True for the mass of "CT to exclude a mass", whose reason is another finding."""
    return bool(_EXCLUSION.search(passage.text, max(mention.start - 60, 0), mention.start))


def _quote_finding(document: Document, finding: _Finding, target: Target) -> str | None:
    """Return the report's words for `finding`, unless they may not be the name of one."""
    mention, passage = finding.mention, finding.passage
    words = passage.text[mention.start : mention.end]
    if not (mention.is_known_name or _DIAGNOSIS.search(words)):
        # An unfamiliar span may be a lone adjective, or a technique or an action of the request.
        is_in_request = passage is target.passage and mention.end > target.start
        if " " not in words or is_in_request or any(find_examination_phrases(words)):
            return None
    if _FRAGMENT.search(words):
        return None
    span = passage.to_document_span(mention.start, mention.end)
    return " ".join(document.text[slice(*span)].lower().split())


def _list_findings(target: Target, passages: Sequence[Passage]) -> Iterator[_Finding]:
    """Yield the findings that `target` may be for, the likeliest first."""
    passage, (start, end) = target.passage, target.clause
    own = [m for m in _select_mentions(passage, target) if not _is_excluded(m, passage)]
    objects = [
        mention
        for mention in own
        if target.end <= mention.start < end
        and _OBJECT_GAP.search(passage.text, target.end, mention.start)
    ]
    before = [mention for mention in own if start <= mention.start < target.start]
    for mention in (*objects, *before, *(m for m in own if m.start < start)):
        yield _Finding(mention, passage, _locate_mention(mention, passage), 0)
    distance = 1
    for other in reversed(passages[max(passage.index - _MAX_SEARCHED_PASSAGES, 0) : passage.index]):
        # A list item starts another subject.
        distance += bool(_LIST_MARK.search(passages[other.index + 1].gap))
        if other.is_current and other.scope == Scope.PATIENT:
            mentions = _select_mentions(other, target)
            yield from (_Finding(m, other, _locate_mention(m, other), distance) for m in mentions)
            distance += bool(other.mentions)
    # This is the finding that the examination is to exclude: "if there is concern for fracture".
    for mention in passage.mentions:
        if mention.is_identified and mention.denied < 0.5 and mention not in own:
            yield _Finding(mention, passage, _locate_mention(mention, passage), 1, True)


def _select_mentions(passage: Passage, target: Target) -> list[Mention]:
    """Put focal lesions first and devices last. A sentence otherwise starts with its subject."""
    # Follow-up often ends because the finding has resolved.
    is_resolved = target.stance == Stance.DENIAL and _RESOLVED.search(passage.text)
    mentions = [m for m in passage.mentions if m.asserted > 0.5 or (is_resolved and m.denied > 0.5)]
    mentions = [m for m in mentions if m.is_identified]
    return sorted(
        mentions, key=lambda m: ("medical device" in m.kinds, _FOCAL_KINDS.isdisjoint(m.kinds))
    )


def _locate_mention(mention: Mention, passage: Passage) -> Region | None:
    text = passage.text
    if regions := find_regions(text[mention.start : mention.end]):
        return regions[0]
    if region := _REGION_BY_ANATOMY.get(mention.anatomy or ""):
        return region
    context = _remove_examinations(text[max(mention.start - 40, 0) : mention.end + 60])
    return next(iter(find_regions(context) or find_regions(mention.name.lower())), None)
