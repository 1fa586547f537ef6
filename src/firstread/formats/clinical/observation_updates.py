"""Apply an HL7 result that changes single observations of a report, by the rules of OBX-11.

Senders differ in whether a correction has every line or only the changed ones. If the message does
not show which, the omitted lines are kept as unconfirmed.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from operator import attrgetter

from firstread.formats.clinical.addenda import (
    append_addendum,
)
from firstread.formats.clinical.reports import (
    ADDENDUM,
    FINDINGS,
    FINDINGS_HEADING,
    IMPRESSION,
    IMPRESSION_HEADING,
    PRELIMINARY_REPORT,
    REPORT,
    Action,
    Observation,
    Report,
    Status,
    get_set_observations,
    has_action,
    has_report_heading,
    join_text,
    render_text,
    states_result,
)
from firstread.text.document import parse_for_display
from firstread.text.sections import Role

_WORD = re.compile(r"[^\W\d_]+")


def is_partial_update(state: Report, update: Report) -> bool:
    """Return whether `update` only changes single observations, and lacks the main text."""
    values = get_set_observations(update)
    if update.has_original_set_ids or len(values) < len(update.observations):
        return True
    if any(o.section in (REPORT, FINDINGS) for o in values):
        return False
    old_ids = {observation.identifier for observation in state.observations}
    is_named = all(o.label or o.section for o in values)
    has_old_ids = bool(state.error) or all(o.identifier in old_ids for o in values)
    return is_named and has_old_ids and not FINDINGS_HEADING.search(join_text(values))


def merge_observations(current: Sequence[Observation], update: Report) -> list[Observation]:
    """Apply deletions and new values. An observation that `update` does not mention remains."""
    values = [o for o in get_set_observations(update) if o.section != ADDENDUM]
    # An empty OBX-5 means "no change", but an empty line between two others is kept.
    has_text = {observation.identifier for observation in values if observation.text.strip()}
    values = [observation for observation in values if observation.identifier in has_text]
    confirmed = {o.identifier for o in update.observations if o.action == Action.CONFIRM}
    kept = _delete_observations(current, update)
    if any(map(states_result, values)):
        kept = _drop_replaced_sections(kept, update, values, confirmed)
    new_groups, old_groups = defaultdict(list), defaultdict(list)
    for observation in values:
        new_groups[observation.identifier].append(observation)
    for observation in kept:
        old_groups[observation.identifier].append(observation)
    # A sender that repeats an unchanged line sends all lines.
    is_resent = not {(o.identifier, o.text) for o in kept if states_result(o)}.isdisjoint(
        (o.identifier, o.text) for o in values
    )
    if old_groups.keys() <= new_groups.keys() and all(
        _is_retransmission(old, new_groups[identifier], update, is_resent)
        for identifier, old in old_groups.items()
    ):
        merged = values
    else:
        merged = []
        for observation in kept:
            identifier = observation.identifier
            if identifier not in new_groups:
                merged.append(observation)
            elif old := old_groups.pop(identifier, None):
                merged += _merge_lines(old, new_groups[identifier], update, is_resent)
        kept_ids = {observation.identifier for observation in kept}
        merged += [o for o in values if o.identifier not in kept_ids]
    if addendum := [
        o for o in get_set_observations(update) if o.section == ADDENDUM and o.text.strip()
    ]:
        merged = append_addendum(merged, addendum)
    if update.status > Status.PRELIMINARY:
        return [o._replace(is_preliminary=False) if o.is_preliminary else o for o in merged]
    return merged


def _delete_observations(current: Sequence[Observation], update: Report) -> list[Observation]:
    """Match each deletion by its identifier, and by its sub-ID, text or set ID if it has one."""
    texts = {(o.identifier, o.text) for o in current if o.text}
    sub_ids = defaultdict(set)
    for observation in current:
        sub_ids[observation.identifier].add(observation.sub_id)
    deleted: set[tuple[str, str, str]] = set()
    for deletion in update.observations:
        if deletion.action != Action.DELETE:
            continue
        has_sub_id = deletion.sub_id and sub_ids[deletion.identifier] - {"", deletion.sub_id}
        if not has_sub_id and (deletion.identifier, deletion.text) in texts:
            deleted.add((deletion.identifier, "text", deletion.text))
        elif has_sub_id:
            deleted.add((deletion.identifier, "sub_id", deletion.sub_id))
        elif update.has_original_set_ids:
            deleted.add((deletion.identifier, "set_id", deletion.set_id))
        else:
            deleted.add((deletion.identifier, "identifier", deletion.identifier))
    fields = {field for _, field, _ in deleted}
    return [
        o for o in current if not any((o.identifier, f, getattr(o, f)) in deleted for f in fields)
    ]


def _drop_replaced_sections(
    current: list[Observation], update: Report, values: list[Observation], confirmed: set[str]
) -> list[Observation]:
    """Drop the observations that `values` replace under another identifier, or leave unsigned."""
    old_ids = {observation.identifier for observation in current}
    introduced = [o for o in values if o.identifier not in old_ids and states_result(o)]
    introduced_text, text = join_text(introduced), join_text(values)
    is_new_report = FINDINGS_HEADING.search(introduced_text) or (
        any(o.section == REPORT for o in introduced)
        and 2 * len(introduced_text) >= len(join_text(current))
    )
    replaced = {o.section for o in introduced} & {FINDINGS, IMPRESSION}
    if IMPRESSION_HEADING.search(text):
        replaced.add(IMPRESSION)
    keeps_drafts = is_partial_update(update._replace(observations=current), update)
    mentioned = confirmed | {observation.identifier for observation in values}
    return [
        o
        for o in current
        if o.identifier in mentioned
        or not (
            o.section in replaced
            or (is_new_report and states_result(o))
            or (o.is_preliminary and not keeps_drafts)
        )
    ]


def _is_retransmission(
    old: list[Observation], new: list[Observation], update: Report, is_resent: bool
) -> bool | None:
    """Return whether `new` is all the lines of one observation, as opposed to corrected lines.

    The standard replaces lines by sub-ID, but most systems number the lines and resend all of
    them. The result is None if a correction's lines are consistent with both conventions.
    """
    if has_action(update, Action.CONFIRM) or update.has_original_set_ids:
        return False
    old_ids, new_ids = (list(dict.fromkeys(o.sub_id for o in lines)) for lines in (old, new))
    has_sub_ids = "" not in old_ids and "" not in new_ids
    if has_sub_ids and new_ids[: len(old_ids)] != old_ids[: len(new_ids)]:
        return False
    omitted = _get_omitted_lines(old, new, update)
    text, omitted_text = join_text(new), join_text(omitted)
    headings = [h for h in (FINDINGS_HEADING, IMPRESSION_HEADING) if h.search(text)]
    is_whole = len(headings) > 1 or any(heading.search(omitted_text) for heading in headings)
    if is_whole or old[0].is_preliminary or not any(map(states_result, omitted)):
        return True
    if update.status != Status.CORRECTED:
        return len(new_ids) > 1 or not has_sub_ids
    if has_sub_ids and has_report_heading(omitted_text):
        return False
    # A duplicate of an ambiguous correction repeats lines too, but does not resolve it.
    return True if is_resent and not any(line.is_unconfirmed for line in omitted) else None


def _get_omitted_lines(
    old: list[Observation], new: list[Observation], update: Report
) -> list[Observation]:
    """Return the lines of `old` that remain if `new` contains only the corrected lines."""
    if not all(line.sub_id for line in (*old, *new)):
        # After a deletion, `new` replaces the deleted lines.
        return old if has_action(update, Action.DELETE) else old[len(new) :]
    sub_ids = {line.sub_id for line in new}
    return [line for line in old if line.sub_id not in sub_ids]


def _merge_lines(
    old: list[Observation], new: list[Observation], update: Report, is_resent: bool
) -> list[Observation]:
    is_retransmission = _is_retransmission(old, new, update, is_resent)
    if is_retransmission is None:
        omitted = _get_omitted_lines(old, new, update)
        return new + [line._replace(is_unconfirmed=line.section != ADDENDUM) for line in omitted]
    if is_retransmission:
        return new
    has_sub_ids = len({o.sub_id for o in old}) > 1 or {o.sub_id for o in new} != {old[0].sub_id}
    get_address = attrgetter("sub_id" if has_sub_ids and new[0].sub_id else "set_id")
    if len(old) == 1 and not has_sub_ids:
        return new
    lines: dict[str, list[Observation]] = {}
    for source in (old, new):
        grouped = defaultdict(list)
        for observation in source:
            grouped[get_address(observation)].append(observation)
        lines.update(grouped)
    addresses = list(lines)
    if all(address.isdecimal() for address in addresses):
        addresses.sort(key=lambda address: (len(address), address))
    return [observation for address in addresses for observation in lines[address]]


def mark_unconfirmed_lines(report: Report) -> Report:
    """Give the unconfirmed lines a heading that sends each answer that depends on them to review.

    The report fails if its other headings prevent the text pipeline from reading them that way.
    """
    lines = [o for o in report.observations if o.is_unconfirmed]
    if not lines:
        return report
    confirmed = [
        o._replace(section=FINDINGS) if o.section in ("", REPORT) else o
        for o in report.observations
        if not o.is_unconfirmed
    ]
    observations = [
        *(o for o in confirmed if o.section != IMPRESSION),
        *(line._replace(section=PRELIMINARY_REPORT) for line in lines),
        *(o for o in confirmed if o.section == IMPRESSION),
    ]
    ambiguous_text = " ".join(
        sentence.text
        for sentence in parse_for_display(render_text(observations)).sentences
        if (sentence.role, sentence.alternative_role) == (Role.BODY, Role.SUPERSEDED)
    )
    if set(_WORD.findall(join_text(lines).lower())) <= set(_WORD.findall(ambiguous_text.lower())):
        return report._replace(observations=observations)
    return report._replace(
        error="A correction has fewer OBX lines than the report, and does not show whether the"
        " other lines remain."
    )
