"""Compare the identifiers of two versions. A value that either omits matches any value.

A patient or order number is unique only within its issuer, which HL7 calls the assigning authority.
An issuer has a local namespace, a universal ID such as an OID, or both (data type HD).
"""

from firstread.formats.clinical.reports import Report
from firstread.formats.table import normalize_patient

SCOPE_FIELDS = (
    *("id", "has_placer_id", "issuer", "facility"),
    *("procedure", "order", "order_issuer", "patient_issuer"),
)
"""The fields that `matches_scope` reads."""


def format_issuer(namespace: str, universal_id: str) -> str:
    return f"{namespace}&{universal_id}".rstrip("&")


def compare_issuers(first: str, second: str) -> bool | None:
    """Return whether two issuers are equal, or None if no component is stated in both.

    The universal ID takes precedence, since each site chooses its own namespaces.
    """
    components = zip(first.casefold().split("&")[:2], second.casefold().split("&"), strict=False)
    results = [a == b for a, b in components if a and b]
    return results[-1] if results else None


def are_different(first: str, second: str) -> bool:
    """Return whether both values are stated, and differ."""
    return bool(first and second) and first != second


def get_filler_number(version: Report) -> str:
    return "" if version.has_placer_id else version.id


def get_patient_key(version: Report) -> str:
    return normalize_patient(version.patient).lstrip("0")


def have_different_issuers(first: Report, second: Report) -> bool:
    """Return whether the issuers of the patient, the filler number or the placer number differ."""
    # An interface can rewrite the placer's namespace, so an equal filler number overrides it.
    has_same_filler = get_filler_number(first) == get_filler_number(second) != ""
    return False in (
        compare_issuers(first.patient_issuer, second.patient_issuer),
        compare_issuers(first.issuer, second.issuer),
        has_same_filler or compare_issuers(first.order_issuer, second.order_issuer),
    )


def have_different_facilities(first: Report, second: Report) -> bool:
    """Return whether the senders differ, and no common issuer shows that the numbers are shared."""
    has_same_issuer = compare_issuers(first.issuer, second.issuer)
    return are_different(first.facility, second.facility) and not has_same_issuer


def matches_scope(first: Report, second: Report) -> bool:
    """Return whether two versions with one id and patient can describe the same examination."""
    return not (
        have_different_issuers(first, second)
        or have_different_facilities(first, second)
        or are_different(first.procedure, second.procedure)
        or are_different(first.order, second.order)
    )
