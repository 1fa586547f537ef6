"""Match an HL7 update to its reports, and apply order cancellations. This module does no I/O.

An update is an order message that cancels the order or refuses to, or an ORU message that corrects,
extends or withdraws a result. The former can fail its reports, and the latter becomes a version.

Either needs only one of the placer number (`order`) and the filler number (`id`), and the patient
is optional. A placer number is unique only within the application that assigned it, so without the
patient it identifies an order only together with its issuer (`order_issuer`).
"""

from collections.abc import Sequence
from itertools import combinations
from operator import attrgetter

from firstread.formats.clinical.addenda import is_orphan_addendum
from firstread.formats.clinical.identity import (
    SCOPE_FIELDS,
    are_different,
    compare_issuers,
    get_filler_number,
    get_patient_key,
    have_different_facilities,
    have_different_issuers,
)
from firstread.formats.clinical.reports import (
    Order,
    OrderControl,
    Report,
    Status,
    requires_original,
    was_sent_after,
)
from firstread.formats.table import format_names
from firstread.schema.outputs import FailureKind

_CANCELLED_ERROR = "An order message cancelled the order after the report was sent."
_MAX_LISTED_REPORTS = 5
_IDENTITY_FIELDS = (*SCOPE_FIELDS, "patient")
get_identity = attrgetter(*_IDENTITY_FIELDS)
"""Return the values that identify the patient and the order of a version."""


def is_update(version: Report) -> bool:
    """Return whether `version` refers to a report by an order number."""
    if version.is_incremental and not version.is_other_specialty:
        has_number = bool(version.id or version.order)
        return has_number and (requires_original(version) or is_orphan_addendum(version))
    return version.is_order_message


def is_cancellation(version: Report) -> bool:
    """Return whether `version` is an update that is not a correction or an addendum."""
    return version.is_order_message or (version.status == Status.WITHDRAWN and is_update(version))


def is_refusal(version: Report) -> bool:
    return version.order_control == OrderControl.REFUSED


def rank_update(update: Report) -> tuple[bool, ...]:
    """Return the sort key for the order in which updates are matched.

    A correction without an original becomes a report, which later updates can match. An update that
    states its patient or its filler number can also make an ambiguous one redundant.
    """
    omissions = (not get_patient_key(update), not get_filler_number(update))
    return is_cancellation(update), is_refusal(update), *omissions


def list_order_numbers(version: Report) -> tuple[set[str], set[str]]:
    """Return the primary and the secondary numbers of the orders of `version`.

    A secondary number is the placer number of an order that has another filler number. Only an
    update without a filler number can match it.
    """
    orders = version.list_orders()
    primary = {order.id or order.order for order in orders} - {""}
    return primary, {order.order for order in orders} - primary - {""}


def list_originals(group: Sequence[Report]) -> list[Report]:
    """Return the versions that identify `group`. Without a report, that is its first update."""
    results = [version for version in group if not version.is_order_message]
    return (len(results) > 1 and [v for v in results if not is_update(v)]) or results[:1]


def shares_identity(update: Report, versions: Sequence[Report]) -> bool:
    """Return whether `update` is a result with the exact id and patient of one of `versions`."""
    identities = ((version.id, version.patient) for version in versions if version.id)
    return not update.is_order_message and (update.id, update.patient) in identities


def select_candidates(update: Report, reports: Sequence[Report]) -> list[Report]:
    """Return the `reports` that `update` may apply to, preferring its own patient and facility."""
    matches = [report for report in reports if _matches_report(update, report)]
    if patient := get_patient_key(update):
        own_reports = [report for report in matches if get_patient_key(report) == patient]
        matches = own_reports or [report for report in matches if not get_patient_key(report)]
    # An order can also have an earlier row without a filler number, which is not the one amended.
    if get_filler_number(update) and not is_cancellation(update):
        matches = [report for report in matches if report.id == update.id] or matches
    return [r for r in matches if not have_different_facilities(update, r)] or matches


def select_other_procedures(update: Report, reports: Sequence[Report]) -> list[Report]:
    """Return the `reports` that an amendment without a filler number matches but for the procedure.

    With a filler number, it is in their group, where `resolve_versions` compares the procedures.
    """
    if is_cancellation(update) or get_filler_number(update):
        return []
    return select_candidates(update._replace(procedure=""), reports)


def find_matching_error(update: Report, candidates: Sequence[Report]) -> str | None:
    """Return why `update` cannot be applied to its `candidates`, or None if it can."""
    kind = "order " * update.is_order_message + _describe_kind(update)
    if not (update.id or update.order):
        return (
            f"This {kind} has no placer or filler order number (ORC-2, ORC-3), so no report was"
            " changed."
        )
    if not (affected := [report for report in candidates if _is_affected(report, update)]):
        return None
    if not (all(_identifies(update, r) for r in candidates) and _have_one_origin(candidates)):
        cause = "the patient cannot be confirmed (PID-3)"
    elif not (is_cancellation(update) or _are_one_examination(update, candidates)):
        cause = "the examination cannot be confirmed (OBR-3, OBR-4)"
    else:
        return None
    ids = format_names(sorted({r.id or r.fallback_id for r in affected}), _MAX_LISTED_REPORTS)
    return f"This {kind} may apply to {ids}, but {cause}. No report was changed. Check the order."


def create_failure(update: Report, error: str) -> Report:
    """Return the failed row of an `update` that cannot be applied."""
    row_id = f"{_describe_kind(update)} {update.id or update.order}".strip()
    return Report(fallback_id=row_id, error=error, patient=update.patient)


def convert_updates(updates: Sequence[Report], reports: Sequence[Report]) -> list[Report]:
    """Return each of the ORU `updates` as a version of each of the `reports` that it matches."""
    return [
        update._replace(**dict(zip(_IDENTITY_FIELDS, identity, strict=True)))
        for update in updates
        for identity in dict.fromkeys(map(get_identity, select_candidates(update, reports)))
    ]


def apply_cancellations(reports: list[Report], messages: Sequence[Report]) -> list[Report]:
    """Fail the `reports` of cancelled orders. They may still be valid, so none is withdrawn."""
    matches = [(message, select_candidates(message, reports)) for message in messages]
    return [
        report._replace(error=_CANCELLED_ERROR, failure_kind=FailureKind.ORDER_CANCELLED)
        if _is_cancelled(report, [message for message, found in matches if report in found])
        else report
        for report in reports
    ]


def _is_cancelled(report: Report, messages: Sequence[Report]) -> bool:
    """Return whether one of the order `messages` cancels `report`, and is no refused request."""
    refusal_time = max((message.sent for message in messages if is_refusal(message)), default="")
    return any(
        _is_affected(report, message)
        and not (
            message.order_control == OrderControl.REQUESTED and "" < message.sent <= refusal_time
        )
        for message in messages
        if not is_refusal(message)
    )


def _describe_kind(update: Report) -> str:
    if update.is_order_message:
        return "cancellation refusal" if is_refusal(update) else "cancellation"
    return "withdrawal" if is_cancellation(update) else "amendment"


def _is_affected(report: Report, update: Report) -> bool:
    if report.status == Status.WITHDRAWN:
        return not is_cancellation(update)
    # The version rules can apply an ORU message to a report that was sent after it.
    if not update.is_order_message:
        return True
    if report.failure_kind == FailureKind.ORDER_CANCELLED:
        return is_refusal(update)
    return not (is_refusal(update) or was_sent_after(report, update))


def _matches_report(update: Report, report: Report) -> bool:
    # A status applies only to its own document, and an ORU message has none.
    if report.document and not update.is_order_message:
        return False
    return any(_matches_order(update, report, order) for order in report.list_orders())


def _matches_order(update: Report, report: Report, order: Order) -> bool:
    """Return whether `update` has a number of `order`, which is one of `report`'s orders."""
    if (
        have_different_issuers(update, report._replace(id=order.id))
        or are_different(update.procedure, order.procedure)
        or are_different(update.order, order.order)
    ):
        return False
    filler_number = get_filler_number(update)
    if filler_number == order.id != "":
        return True
    # A report without a filler number has no id, or has its placer number as its id.
    if filler_number and order.id not in ("", order.order):
        return False
    # Some systems use the placer number as the filler number too.
    return (order.order or order.id) in {filler_number, update.order} - {""}


def _identifies(update: Report, report: Report) -> bool:
    """Return whether the matching `report` cannot have the same number by coincidence."""
    if shares_identity(update, [report]):
        return True
    is_other_facility = have_different_facilities(update, report)
    # An order and its result can have different senders, but two results cannot.
    if is_other_facility and not update.is_order_message:
        return False
    filler_numbers = {get_filler_number(report), *(order.id for order in report.shared_orders)}
    return (
        get_patient_key(update) == get_patient_key(report) != ""
        or (get_filler_number(update) in filler_numbers - {""} and not is_other_facility)
        or bool(compare_issuers(update.order_issuer, report.order_issuer))
    )


def _have_one_origin(reports: Sequence[Report]) -> bool:
    """Return whether `reports` have one patient, and no issuer or facility separates them."""
    return len(set(map(get_patient_key, reports))) == 1 and not any(
        have_different_issuers(first, second) or have_different_facilities(first, second)
        for first, second in combinations(reports, 2)
    )


def _are_one_examination(update: Report, reports: Sequence[Report]) -> bool:
    """Return whether the text of `update` has one destination among the matching `reports`."""
    # The version rules decide among the reports that have its own id and patient.
    is_own = all(shares_identity(update, [report]) for report in reports)
    is_unique = len(set(map(get_identity, reports))) == 1
    return is_own or (is_unique and _matches_report(update, reports[0]))
