"""Reduce the versions of a report to its current state.

`resolve_versions` applies three groups of rules, and does no I/O:

1. The versions of each document are sorted and applied in order. A version can be an addendum
   (`addenda`), or an update of single observations (`observation_updates`).
2. A document that names a parent replaces that parent or is appended to it.
3. Among the remaining documents of one order, a signed report supersedes drafts and duplicates.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import reduce
from graphlib import CycleError, TopologicalSorter
from operator import attrgetter
from typing import Any

from firstread.formats.clinical.addenda import (
    append_addendum,
    is_addendum,
    is_orphan_addendum,
    promote_order_notes,
)
from firstread.formats.clinical.identity import SCOPE_FIELDS, are_different, matches_scope
from firstread.formats.clinical.observation_updates import (
    is_partial_update,
    mark_unconfirmed_lines,
    merge_observations,
)
from firstread.formats.clinical.reports import (
    ADDENDUM_HEADING,
    FINDINGS_HEADING,
    ORDER_NOTE,
    Action,
    Observation,
    Relation,
    Report,
    Status,
    get_set_observations,
    has_action,
    join_text,
    render_text,
    requires_original,
    states_result,
    was_sent_after,
)
from firstread.schema.outputs import FailureKind

_INHERITED_FIELDS = (
    *("id", "patient", "date", "exam", "procedure"),
    *("order", "order_issuer", "issuer", "facility", "patient_issuer"),
)
_SIGNED = (Status.FINAL, Status.CORRECTED)
_MAX_COMPARED_SCOPES = 100
_get_times = attrgetter("issued", "sent")
_get_action = attrgetter("action")


def resolve_versions(versions: Sequence[Report]) -> list[Report]:
    """Return the current reports. `versions` share an id or a document, and are in feed order.

    Each returned report has only observations with values, and an `error` if it must not be
    answered.
    """
    reconciled = (_reconcile_table_version(v, versions) if v.is_from_table else v for v in versions)
    versions = list(filter(None, reconciled))
    if len(versions) == 1:
        return [_validate_report(_apply_versions(versions)[0])]
    # Two hospitals can use the same record number and the same document number.
    patients = _group_by_scope(versions, ["patient_issuer"])
    # Select the last update of each examination with no original. An undated one counts as last.
    unmatched = [
        max(reversed(group), key=lambda version: (not version.sent, version.sent))
        for group in _group_by_scope([version for version in versions if not version.document])
        if all(map(requires_original, group))
    ]
    return [report for group in patients for report in _resolve_patient_versions(group, unmatched)]


def _resolve_patient_versions(
    versions: Sequence[Report], unmatched: Sequence[Report]
) -> list[Report]:
    by_document = defaultdict(list)
    for version in versions:
        by_document[version.document].append(version)
    groups = _group_by_scope(by_document.pop("", []))
    reports = [
        report
        if all(map(requires_original, group))
        else _check_unmatched_updates(report, unmatched)
        for group in groups
        for report in _apply_versions(group)
    ]
    documents = {name: _apply_versions(group) for name, group in by_document.items()}
    names = {version.instance: version.document for version in versions if version.instance}
    reports += _apply_relations(documents, names)
    reports = [report for report in reports if not report.is_supplement] or reports
    return [
        _validate_report(report)
        for group in _group_by_scope(reports)
        for report in _drop_redundant_documents(group)
    ]


def _validate_report(report: Report) -> Report:
    """Give `report` an error if its final state must not be answered."""
    if report.status == Status.WITHDRAWN:
        return report._replace(
            error="The report was withdrawn.", failure_kind=FailureKind.WITHDRAWN
        )
    if report.status == Status.SUPERSEDED:
        return report._replace(error="The report was replaced by one that is not in the export.")
    if report.error:
        return report
    if is_orphan_addendum(report):
        error = "This is an addendum whose report is not in the export."
        return report._replace(error=error, failure_kind=FailureKind.ORPHAN_ADDENDUM)
    return mark_unconfirmed_lines(report)


def select_shared_updates(
    combined: Report,
    combined_versions: Sequence[Report],
    procedure: str,
    versions: Sequence[Report],
) -> list[Report]:
    """Return the updates among another order's `versions`, as versions of the report `combined`.

    `procedure` belongs to that order. If `combined` has corrections, only addenda are returned.
    """

    def select_updates(candidates: Sequence[Report], code: str) -> list[Report]:
        return [
            version
            for version in candidates
            if requires_original(version) and _has_content(version) and not _is_withdrawal(version)
            if matches_scope(version._replace(procedure="", order="", order_issuer=""), combined)
            if version.procedure in ("", code) and not (version.combined_orders or version.document)
            if not was_sent_after(combined, version)
        ]

    def is_appended(version: Report) -> bool:
        return bool(version.relation) or is_orphan_addendum(version)

    has_corrections = not all(
        map(is_appended, select_updates(combined_versions, combined.procedure))
    )
    identity = {field: getattr(combined, field) for field in _INHERITED_FIELDS}
    return [
        version._replace(**identity)
        for version in select_updates(versions, procedure)
        if is_appended(version) or not has_corrections
    ]


def _reconcile_table_version(table_version: Report, versions: Sequence[Report]) -> Report | None:
    """Return a report that came from a table, or None if a feed's version replaces its text.

    A table has no timestamps, so any signed text of the feed is assumed to be later. It has no
    observations either, so a correction of single observations makes the report fail.
    """
    for version in versions:
        identity = (version.id or version.fallback_id, version.patient)
        is_related = table_version.document in version.parents or (
            identity == (table_version.fallback_id, table_version.patient)
        )
        is_edit = any(o.action == Action.DELETE or states_result(o) for o in version.observations)
        if version.is_from_table or not (is_related and is_edit and version.status in _SIGNED):
            continue
        if is_addendum(table_version, version):
            continue
        failed = table_version._replace(
            status=Status.FINAL,
            error="A correction changes single observations of a report that is stored as plain"
            " text. Export the whole report again.",
        )
        may_be_partial = version.status == Status.CORRECTED or version.has_original_set_ids
        if not (version.is_incremental and may_be_partial and is_partial_update(failed, version)):
            return None
        table_version = failed
    return table_version


def _check_unmatched_updates(report: Report, updates: Sequence[Report]) -> Report:
    """Fail `report` if it may be the original of one of `updates`, which have none."""
    for update in updates[:_MAX_COMPARED_SCOPES]:
        is_later = was_sent_after(update, report) or not (update.sent and report.sent)
        if is_later and _may_be_original(report, update):
            return report._replace(
                error="A later update has this accession number but another procedure (OBR-4),"
                " facility (MSH-4), placer number (OBR-2) or assigning authority, so this text may"
                " be outdated."
            )
    return report


def _may_be_original(report: Report, update: Report) -> bool:
    """Return whether `update` may refer to `report`, although their scopes differ."""
    # A cancelled order with another procedure or placer number usually follows a changed protocol.
    is_withdrawal = update.status == Status.WITHDRAWN
    has_other_procedure = are_different(update.procedure, report.procedure)
    # The applications of one facility can have different names for one authority.
    if update.facility == report.facility != "" and not has_other_procedure:
        return not (is_withdrawal and are_different(update.order, report.order))
    procedure = update.procedure if is_withdrawal else ""
    return matches_scope(report, update._replace(facility="", procedure=procedure))


def _group_by_scope(
    versions: Sequence[Report], fields: Sequence[str] = SCOPE_FIELDS
) -> list[list[Report]]:
    """Separate the examinations that share an accession number, by their values of `fields`.

    A cancellation or an addendum often omits the procedure or the order number, so an empty field
    matches any value. If it matches several examinations, only a version with no text joins them.
    """
    if len(set(map(attrgetter(*fields), versions))) <= 1:
        return [list(versions)] if versions else []
    scopes = [Report(**{field: getattr(v, field) for field in fields}) for v in versions]
    distinct = dict.fromkeys(scopes)
    compared = distinct if len(distinct) <= _MAX_COMPARED_SCOPES else {}
    matches = {a: frozenset(b for b in compared if matches_scope(a, b)) for a in distinct}
    # An examination is a set of scopes that all match each other.
    examinations = [
        group
        for group in dict.fromkeys(matches.values())
        if all(group <= matches[scope] for scope in group)
    ]
    groups = defaultdict(list)
    for version, scope in zip(versions, scopes, strict=True):
        targets = [group for group in examinations if scope in group]
        if not targets or (len(targets) > 1 and _has_content(version)):
            targets = [frozenset([scope])]
        for target in targets:
            groups[target].append(version)
    return list(groups.values())


def _has_content(version: Report) -> bool:
    return bool(version.error) or any(o.text.strip() for o in get_set_observations(version))


def _is_withdrawal(version: Report) -> bool:
    only_deletes = has_action(version, Action.DELETE) and not _has_content(version)
    return version.status == Status.WITHDRAWN or only_deletes


# Versions of one document


def _apply_versions(versions: Sequence[Report]) -> list[Report]:
    """Return the final state. Conflicting versions that nothing orders each keep a state."""
    versions = _resolve_partial_status(versions)
    if len(versions) == 1:
        return [_create_initial_state(versions[0])]
    ordered = _sort_versions(versions)
    previous_key, previous = ordered[0]
    state = _create_initial_state(previous)
    conflicting: list[Report] = []
    for key, version in ordered[1:]:
        updated = _apply_update(state, version)
        has_result = any(map(states_result, get_set_observations(version)))
        if not has_result or is_addendum(state, version):
            conflicting = [_apply_update(other, version) for other in conflicting]
        elif key != previous_key:
            conflicting = []
        elif _is_conflict(previous, version):
            conflicting.append(state)
        state, previous_key, previous = updated, key, version
    states = [*conflicting, state]
    return list({(render_text(s.observations), s.error): s for s in states}.values())


def _resolve_partial_status(versions: Sequence[Report]) -> list[Report]:
    """Read OBR-25 = A as an addendum after a signed version, and as partial results otherwise."""
    resolved = list(versions)
    if all(version.relation != Relation.PARTIAL_OR_APPENDS for version in versions):
        return resolved
    is_dated, is_signed = all(version.issued for version in versions), False
    times = [(version.issued * is_dated, version.sent) for version in versions]
    for index in sorted(range(len(versions)), key=times.__getitem__):
        version = versions[index]
        if version.relation != Relation.PARTIAL_OR_APPENDS:
            is_signed |= version.status in _SIGNED
        elif is_signed:
            relation = Relation.MAY_APPEND
            resolved[index] = version._replace(relation=relation, status=Status.CORRECTED)
        else:
            observations = [o for o in version.observations if o.section != ORDER_NOTE]
            resolved[index] = version._replace(relation=Relation.NONE, observations=observations)
    return resolved


def _sort_versions(versions: list[Report]) -> list[tuple[Any, Report]]:
    """Return each version with its sort key, oldest first."""
    revision_indices = [
        index
        for index in range(min(len(version.revision) for version in versions))
        if all(version.revision[index] is not None for version in versions)
    ]
    undated = {version.status > Status.PRELIMINARY for version in versions if not version.issued}
    if True in undated and not revision_indices:
        versions = _drop_reissued_withdrawal(versions)

    def get_sort_key(version: Report) -> Any:
        is_signed = version.status > Status.PRELIMINARY
        issued = "" if is_signed in undated else version.issued
        revision = [version.revision[index] for index in revision_indices]
        return revision, is_signed, issued, version.status, version.issued, version.sent

    return sorted(((get_sort_key(v), v) for v in versions), key=lambda pair: pair[0])


def _drop_reissued_withdrawal(versions: list[Report]) -> list[Report]:
    """Drop a withdrawal that a new text follows. Without signing times it would sort last."""
    withdrawal_time = max((v.sent for v in versions if _is_withdrawal(v)), default="")
    if not withdrawal_time:
        return versions
    earlier = [version for version in versions if version.sent <= withdrawal_time]
    if any(_is_withdrawal(version) and not version.sent for version in earlier):
        return versions
    first, *updates = sorted(earlier, key=attrgetter("sent"))
    if reduce(_apply_update, updates, _create_initial_state(first)).status != Status.WITHDRAWN:
        return versions
    withdrawn_texts = {join_text(version.observations) for version in earlier}
    later = [
        version
        for version in versions
        if version.sent > withdrawal_time and join_text(version.observations) not in withdrawn_texts
    ]
    return later if any(states_result(o) for v in later for o in v.observations) else versions


def _is_conflict(first: Report, second: Report) -> bool:
    """Return whether two versions give different values for the same observation."""
    if any(o.action for o in second.observations) or second.has_original_set_ids:
        return False
    addresses = {(o.identifier, o.sub_id) for o in first.observations if states_result(o)}
    overlaps = any((o.identifier, o.sub_id) in addresses for o in second.observations)
    return overlaps and not ADDENDUM_HEADING.search(render_text(second.observations))


def _create_initial_state(version: Report) -> Report:
    if version.has_original_set_ids and version.status == Status.CORRECTED and not version.error:
        results = list(filter(states_result, get_set_observations(version)))
        if results and not FINDINGS_HEADING.search(render_text(results)):
            error = "This is a partial correction whose report is not in the export."
            version = version._replace(error=error)
    if not any(map(_get_action, version.observations)):
        return version
    status = Status.WITHDRAWN if _is_withdrawal(version) else version.status
    return version._replace(observations=get_set_observations(version), status=status)


def _apply_update(state: Report, update: Report) -> Report:
    """Return the report's state after `update`."""
    if update.status == Status.CORRECTED and state.status in _SIGNED:
        state, update = promote_order_notes(state, update)
    values = get_set_observations(update)
    status, error = update.status, update.error
    is_copy = update.has_attachment_error and status == Status.FINAL and state.status in _SIGNED
    if is_copy and not state.error and any(map(states_result, state.observations)):
        return state
    relation, parents = state.relation, update.parents or state.parents
    if update.parents and not (state.parents and update.relation == Relation.MAY_APPEND):
        relation = update.relation
    observations: Sequence[Observation]
    if status == Status.WITHDRAWN:
        observations = ()
    elif is_addendum(state, update):
        observations = append_addendum(state.observations, values)
        error = error or state.error
        status = max(status, state.status)
    else:
        has_result = any(map(states_result, values))
        if update.is_incremental:
            observations = merge_observations(state.observations, update)
        else:
            observations = values if _has_content(update) else state.observations
        if has_result and not parents and relation != update.relation:
            relation = Relation.NONE
        if not has_result or (update.is_incremental and is_partial_update(state, update)):
            error = error or state.error
        is_emptied = _is_withdrawal(update) and not any(map(states_result, observations))
        is_emptied |= _deletes_unknown_text(state, update)
        if is_emptied or (state.status == Status.WITHDRAWN and not _has_content(update)):
            status = Status.WITHDRAWN
    inherited = {
        field: getattr(update, field) or getattr(state, field)
        for field in (*_INHERITED_FIELDS, "shared_orders")
    }
    return update._replace(
        observations=observations,
        status=status,
        error=error,
        relation=relation,
        parents=parents,
        **inherited,
    )


def _deletes_unknown_text(state: Report, update: Report) -> bool:
    """Detect a retraction that names none of the report's observations, such as "Sent in error"."""
    if not _is_withdrawal(update):
        return False
    old_ids = {observation.identifier for observation in state.observations}
    return all(o.identifier not in old_ids and states_result(o) for o in update.observations)


# Relations between documents


def _apply_relations(documents: dict[str, list[Report]], names: dict[str, str]) -> list[Report]:
    """Merge each document into the parents that it names. `names` maps instances to documents."""
    graph = {
        name: [
            parent
            for parent in (names.get(parent, parent) for parent in states[-1].parents)
            if parent in documents and parent != name
        ]
        for name, states in documents.items()
    }
    by_time = sorted(graph, key=lambda name: _get_times(documents[name][-1]))
    sorter: TopologicalSorter[str] = TopologicalSorter()
    for name in by_time:
        sorter.add(name, *graph[name])
    try:
        order = list(sorter.static_order())
    except CycleError:
        order = by_time
    # Each merged document points to the document that has their common state.
    merged_into: dict[str, str] = {}
    for name in order:
        for parent in graph[name]:
            source, target = find_root(merged_into, name), find_root(merged_into, parent)
            if source == target:
                continue
            child = documents[source][-1]
            if child.status == Status.WITHDRAWN and child.relation != Relation.APPENDS:
                continue
            documents[target] = [_apply_child(state, child) for state in documents[target]]
            merged_into[source] = target
            del documents[source]
    return [report for states in documents.values() for report in states]


def find_root(parents: dict[str, str], key: str) -> str:
    """Return the representative of `key` in a union-find forest, with path compression."""
    path = []
    while key in parents:
        path.append(key)
        key = parents[key]
    parents.update(dict.fromkeys(path, key))
    return key


def _apply_child(state: Report, child: Report) -> Report:
    """Return the state of a parent document after `child`. An unsigned child is ignored."""
    is_unsigned = child.status == Status.PRELIMINARY and state.status in _SIGNED
    is_appended = child.relation == Relation.APPENDS
    if is_unsigned or (is_appended and child.status > Status.CORRECTED):
        return state
    if not _has_content(child):
        child = child._replace(error="A later document of this report has no text in the export.")
    merged = _apply_update(state, child._replace(is_incremental=False))
    if is_appended:
        identity = {f: getattr(state, f) or getattr(child, f) for f in _INHERITED_FIELDS}
        merged = merged._replace(fallback_id=state.fallback_id, **identity)
    relation = state.relation if is_appended else Relation.NONE
    return merged._replace(relation=relation, document=state.document, parents=state.parents)


def _drop_redundant_documents(reports: list[Report]) -> list[Report]:
    """Resolve the documents of one examination that name no relation to each other."""
    if len(reports) == 1 or not any(report.document for report in reports):
        return reports
    addenda = [
        r
        for r in reports
        if r.status in _SIGNED and (r.relation == Relation.APPENDS or is_orphan_addendum(r, True))
    ]
    addendum_ids = set(map(id, addenda))
    others = [report for report in reports if id(report) not in addendum_ids]
    if any(r.status in _SIGNED and _has_content(r) for r in others):
        others = [r for r in others if r.status not in (Status.PRELIMINARY, Status.SUPERSEDED)]
    distinct = {
        (render_text(r.observations), r.error, r.status > Status.CORRECTED, r.id): r for r in others
    }
    others = list(distinct.values())
    targets = [i for i, report in enumerate(others) if report.status <= Status.CORRECTED]
    if len(targets) != 1:
        return [*others, *addenda]
    for addendum in sorted(addenda, key=_get_times):
        child = addendum._replace(relation=Relation.APPENDS)
        others[targets[0]] = _apply_child(others[targets[0]], child)
    return others
