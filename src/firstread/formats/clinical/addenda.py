"""Recognize a version that is only an addendum, and append it to its report."""

from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter

from firstread.formats.clinical.reports import (
    ADDENDUM,
    ADDENDUM_HEADING,
    CONTEXT_SECTIONS,
    FINDINGS_HEADING,
    IMPRESSION_HEADING,
    ORDER_NOTE,
    REPORT,
    Observation,
    Relation,
    Report,
    Status,
    get_set_observations,
    has_report_heading,
    is_whole_report,
    join_text,
    render_text,
    repeats_text,
    states_result,
)
from firstread.text.document import parse_for_display
from firstread.text.sections import Role, SectionKind

_MAX_ORPHAN_ADDENDUM_LENGTH = 1000


def promote_order_notes(state: Report, update: Report) -> tuple[Report, Report]:
    """Read the new notes of an `update` that has no OBX segment as an addendum."""
    has_results = any(map(states_result, state.observations))
    is_notes_only = {o.section for o in update.observations} == {ORDER_NOTE}
    if not has_results and (update.relation or is_orphan_addendum(update)):
        results = [
            o._replace(section=REPORT) if o.section == ORDER_NOTE else o for o in state.observations
        ]
        state = state._replace(observations=results)
    if is_notes_only and (has_results or update.relation):
        old_texts = {observation.text for observation in state.observations}
        notes = [
            o._replace(section=ADDENDUM) for o in update.observations if o.text not in old_texts
        ]
        update = update._replace(observations=notes)
    return state, update


def is_addendum(state: Report, update: Report) -> bool:
    """Return whether `update` contains an addendum without the report that it belongs to."""
    original = join_text(filter(states_result, state.observations))
    if not (original or state.error or state.status == Status.WITHDRAWN):
        return False
    values = get_set_observations(update)
    if not (text := render_text([o for o in values if o.section not in CONTEXT_SECTIONS])):
        return False
    heading = ADDENDUM_HEADING.search(text)
    # A new version of a document that is itself an addendum replaces the earlier version.
    if state.document == update.document and state.parents:
        is_same_child = update.parents == state.parents and update.relation != Relation.APPENDS
        if state.relation == Relation.APPENDS or is_same_child:
            return False
    if update.relation != Relation.APPENDS:
        if heading is None:
            is_whole = FINDINGS_HEADING.search(text) and IMPRESSION_HEADING.search(text)
            if update.relation != Relation.MAY_APPEND or is_whole:
                return False
        elif has_report_heading(text[: heading.start()]) or (
            any(o.section == ADDENDUM for o in values) and any(map(states_result, values))
        ):
            return False
    return not (original and repeats_text(text, original))


def is_orphan_addendum(report: Report, trusts_status: bool = False) -> bool:
    """Return whether `report` is only an addendum. `trusts_status` accepts `MAY_APPEND` too."""
    first = next((o for o in report.observations if _is_content(o)), None)
    if first is None:
        return False
    is_declared = report.relation == Relation.APPENDS or (
        trusts_status and report.relation == Relation.MAY_APPEND
    )
    has_heading = first.section == ADDENDUM or ADDENDUM_HEADING.match(first.text.lstrip())
    if not (is_declared or has_heading):
        return False
    content = list(filter(_is_content, report.observations))
    text = render_text(content)
    sentences = parse_for_display(text).sentences
    if any(s.section == SectionKind.FINAL and s.role == Role.BODY for s in sentences):
        return False
    if is_declared:
        return not is_whole_report(text)
    if first.section == ADDENDUM:
        return not any(map(states_result, content)) and not is_whole_report(text)
    return len(text) < _MAX_ORPHAN_ADDENDUM_LENGTH and not has_report_heading(text)


def _is_content(observation: Observation) -> bool:
    return observation.section not in CONTEXT_SECTIONS and bool(observation.text.strip())


def append_addendum(
    observations: Sequence[Observation], values: Sequence[Observation]
) -> list[Observation]:
    """Add `values` as one addendum, in place of the addenda that it quotes or corrects."""
    corrected = {(o.identifier, o.sub_id) for o in values if o.is_correction and o.sub_id}
    matches = [
        o for o in observations if o.section == ADDENDUM and (o.identifier, o.sub_id) in corrected
    ]
    # Separate addenda can reuse a sub-ID, and a correction then refers to the last one.
    replaced = {o for o in matches if o.addendum_index == matches[-1].addendum_index}
    observations = [observation for observation in observations if observation not in replaced]
    words = " ".join(join_text(values).split())
    kept = [o for o in observations if o.section != ADDENDUM]
    addenda = [o for o in observations if o.section == ADDENDUM]
    for _, group in groupby(addenda, attrgetter("addendum_index")):
        earlier = list(group)
        earlier_words = " ".join(join_text(earlier).split())
        if words in earlier_words:
            return list(observations)
        if earlier_words.removeprefix(f"{ADDENDUM}: ") not in words:
            kept += earlier
    index = 1 + max((o.addendum_index for o in addenda), default=0)
    lines = [o for o in values if o.section not in CONTEXT_SECTIONS]
    if any(line.section != ADDENDUM or line.label for line in lines):
        lines = [lines[0]._replace(text=render_text(lines), section=ADDENDUM, label="")]
    return [*kept, *(line._replace(addendum_index=index) for line in lines)]
