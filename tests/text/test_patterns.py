import re

from tests.support import ROOT

POSSESSIVE_GROUP = re.compile(r"(?<!\\)\)(?:[*+?]|\{+[\d,]+\}+)\+")


def test_no_group_has_a_possessive_quantifier():
    """Before Python 3.11.5, it may consume part of a failed repeat. Use an atomic group."""
    paths = list((ROOT / "src").rglob("*.py"))
    assert paths
    assert [path for path in paths if POSSESSIVE_GROUP.search(path.read_text("utf-8"))] == []
