"""Each input here decompresses or parses to more than the process may allocate."""

import gzip
import os
import subprocess
import sys
import zipfile

import pytest

from tests.formats.exports import create_oru, create_parquet, create_workbook

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="caps memory with RLIMIT_DATA")

MEMORY_LIMIT_BYTES = 400 * 2**20
SCRIPT = f"""
import resource, sys
from pathlib import Path
from firstread.formats.records import open_source
from firstread.schema.errors import InputError
resource.setrlimit(resource.RLIMIT_DATA, ({MEMORY_LIMIT_BYTES}, {MEMORY_LIMIT_BYTES}))
try:
    print([record.state for record in open_source(Path(sys.argv[1]))])
except InputError as error:
    print(error)
"""


def read_with_memory_limit(path):
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "ARROW_DEFAULT_MEMORY_POOL": "system"}
    result = subprocess.run(
        [sys.executable, "-c", SCRIPT, path], capture_output=True, env=environment
    )
    path.unlink()
    assert result.returncode == 0, result.stderr
    return result.stdout.decode()


@pytest.mark.parametrize(
    ("name", "before", "after", "reads_next_record"),
    [
        ("in.csv", "id,report\n1,", "\n2,Clear.", False),
        ("in.jsonl", '{"id": 1, "text": "', '"}\n{"id": 2, "text": "Clear."}', True),
        ("in.json", '[{"id": 1, "text": "', '"}]', False),
        ("in.hl7", create_oru("1") + "OBX|1|TX|||", "\r" + create_oru("2", "Clear."), True),
    ],
)
def test_record_past_the_limit(tmp_path, name, before, after, reads_next_record):
    with (tmp_path / name).open("w", newline="") as file:
        file.writelines([before, *["word" * 2**20] * 105, after])
    output = read_with_memory_limit(tmp_path / name)
    assert "past the limit of 16,000,000 characters" in output
    assert ("Clear." in output) == reads_next_record


@pytest.mark.parametrize("name", ["in.json", "in.jsonl"])
@pytest.mark.parametrize("depth", [70, 3_000_000])
def test_deeply_nested_json(tmp_path, name, depth):
    (tmp_path / name).write_text('{"text": ' + "[" * depth + "]" * depth + "}")
    assert "nests over 64 levels" in read_with_memory_limit(tmp_path / name)


def test_zip_bomb_in_a_workbook(tmp_path):
    path = tmp_path / "in.xlsx"
    path.write_bytes(create_workbook(Data=[["id", "report"]]))
    with (
        zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as book,
        book.open("xl/x.xml", "w") as part,
    ):
        part.writelines([b"<c/>" * 2**20] * 105)
    assert "past the limit" in read_with_memory_limit(path)


def test_gzip_bomb(tmp_path):
    (tmp_path / "in.csv.gz").write_bytes(gzip.compress(b"1,Clear.\n" * 2**20) * 60)
    assert "past the limit" in read_with_memory_limit(tmp_path / "in.csv.gz")


def test_parquet_decompression_limit(tmp_path):
    (tmp_path / "in.parquet").write_bytes(
        create_parquet(report=["x" * MEMORY_LIMIT_BYTES, *["Clear."] * 99])
    )
    assert "past the limit" in read_with_memory_limit(tmp_path / "in.parquet")
