import io
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from firstread.formats.records import open_source
from firstread.formats.table import InputOptions
from firstread.schema.errors import InputError
from firstread.schema.outputs import Failure
from tests.formats.exports import create_every_format, create_oru, get_pairs, save_files

ROWS = [("007", "SECRET Sjögren & co.\nNo effusion."), ("008", "SECRET large pneumothorax.")]
FILES = {name: content for name, content in create_every_format(ROWS).items() if "." in name}
FILES |= {"in.dcm": create_every_format(ROWS)["sr"]["007"]}


@settings(max_examples=25)
@given(
    st.lists(st.text('aé ,"\n|^~&\\<{=_中', max_size=14).map("x{}x".format), min_size=1, max_size=4)
)
def test_every_format_round_trips(tmp_path_factory, texts):
    rows, directory = (
        [(f"0{index}", text) for index, text in enumerate(texts)],
        tmp_path_factory.mktemp("x"),
    )
    for name, content in create_every_format(rows).items():
        assert get_pairs(open_source(save_files(directory / name, content))) == rows, name


@settings(max_examples=300)
@given(st.sampled_from(sorted(FILES)), st.floats(0, 1), st.binary(max_size=3), st.integers(0, 9))
def test_damaged_file_never_crashes_or_is_quoted(
    tmp_path_factory, name, fraction, inserted, removed_count
):
    index = int(fraction * len(FILES[name]))
    path = save_files(
        tmp_path_factory.mktemp("x") / name,
        FILES[name][:index] + inserted + FILES[name][index + removed_count :],
    )
    try:
        messages = [s.reason for _, s in get_pairs(open_source(path)) if isinstance(s, Failure)]
    except InputError as error:
        messages = [str(error)]
    assert not any("SECRET" in message for message in messages)


@pytest.mark.parametrize("name", sorted(FILES))
def test_truncated_file_never_gives_a_partial_report(tmp_path, name):
    content = FILES[name]
    # One message with no trailer gives no evidence that later messages are missing.
    start = content.rindex(b"MSH") if name == "in.hl7" else 0
    for length in range(start, len(content), 1 + len(content) // 1000 * 9):
        with suppress(InputError):
            states = get_pairs(open_source(save_files(tmp_path / name, content[:length])))
            assert {pair for pair in states if not isinstance(pair[1], Failure)} <= set(ROWS), (
                length
            )


@pytest.mark.parametrize("name", [*sorted(FILES), "in.csv"])
def test_standard_input_format_is_detected_by_content(monkeypatch, name):
    content = FILES.get(name, f'id,report\n007,"{ROWS[0][1]}"'.encode())
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    source = open_source(Path("-"))
    assert get_pairs(source)[0] == get_pairs(source)[0] == ROWS[0]


def test_directory_of_text_files(tmp_path):
    text = "Neumotórax pequeño. Consolidación del lóbulo inferior."
    files = {
        "2024/007.TXT": text.encode("cp1252"),
        "008.txt": text.encode("utf-16"),
        "009.pdf": "%PDF-1.4",
        "010.txt": "",
        "._008.txt": "\x00",
        "Thumbs.db": "\x00",
        "labels.csv.run.json": "{}",
    }
    source = open_source(save_files(tmp_path, files))
    states = dict(get_pairs(source))
    assert states["2024/007"] == states["008"] == text
    assert "PDF" in states["009"].reason
    assert "no text" in states["010"].reason
    assert (len(states), source.table.skipped_count) == (4, 1)


def test_mixed_directory_requires_the_format_option(tmp_path):
    save_files(
        tmp_path, {"README.txt": "Notes", "a.txt": create_oru("1", "Clear."), "b.hl7": "garbage"}
    )
    with pytest.raises(InputError, match=r"1 text and 2 hl7 files\. Choose with --format"):
        open_source(tmp_path)
    first, second = get_pairs(open_source(tmp_path, InputOptions(file_format="hl7")))
    assert first == ("1", "Clear.")
    assert "b.hl7 is not HL7" in second[1].reason
