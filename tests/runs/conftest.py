import json
import sqlite3
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.servers import compute_hash_probability, respond_with_hash, start_mock_server
from tests.support import read_csv, write_csv


@pytest.fixture
def archive(tmp_path, monkeypatch):
    """Create a directory with a task, and a deterministic mock model that records its requests."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "task.yaml").write_text("questions: {q: {type: noul, instructions: Present}}")
    archive = SimpleNamespace(on_request=lambda state: None, rows=[])

    def respond_to_request(path, body):
        return (body and archive.on_request(body["state"])) or respond_with_hash(path, body)

    def write_input(rows):
        archive.rows = list(rows)
        write_csv(tmp_path / "in.csv", [("id", "report"), *archive.rows])

    def check_output():
        expected = [
            (record_id, pytest.approx(compute_hash_probability(text), abs=1e-5))
            for record_id, text in archive.rows
        ]
        assert [(row["id"], float(row["q.p"])) for row in read_csv("out.csv")] == expected

    with start_mock_server(respond_to_request) as server:
        archive.write_input, archive.check_output = write_input, check_output
        archive.command = ["label", "in.csv", "--task", "task.yaml", "--model", server.url]
        archive.command += ["-o", "out.csv"]
        archive.model_options = archive.command[2:6]
        archive.list_requested_states = lambda: [r.body["state"] for r in server.requests if r.body]
        archive.list_request_bodies = lambda: [r.body for r in server.requests if r.body]
        archive.read_run_record = lambda: json.loads((tmp_path / "out.csv.run.json").read_text())
        yield archive


@pytest.fixture
def released_outputs(archive):
    """Restore what commit 070b0fa wrote for three records. Its HTML has only the title."""
    fixture = json.loads(Path(__file__).with_name("outputs_070b0fa.json").read_text())
    Path("report").mkdir()
    for name, content in fixture["files"].items():
        Path(name).write_bytes(content.encode())
    for name, statements in fixture["databases"].items():
        with closing(sqlite3.connect(name)) as database:
            database.executescript("\n".join(statements))
