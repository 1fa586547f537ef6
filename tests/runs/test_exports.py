import pytest

from tests.support import read_csv


def test_the_sample_exports_give_the_same_ids_and_decisions(run, data_directory):
    exports = sorted((data_directory.parent / "cases" / "exports").glob("[a-z]*"))
    if not exports:
        pytest.skip("needs the sample exports beside the public datasets")
    decisions = []
    for export in exports:
        assert run("label", export, "--task", "ct-chest", "-o", "out.csv").code == 0
        rows = read_csv("out.csv")
        decisions.append(
            [{k: v for k, v in r.items() if "." not in k and k != "review"} for r in rows]
        )
    assert decisions == [decisions[0]] * 8
    assert decisions[0][0]["id"] == "00041001"
