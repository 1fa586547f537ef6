import pytest

from firstread.formats.records import open_source
from firstread.formats.table import InputOptions
from tests.formats.exports import save_files


@pytest.fixture
def open_input(tmp_path):
    """Return a function that saves a file, or a dict of files as a directory, and opens it."""

    def open_content(content, name="in.csv", **options):
        return open_source(save_files(tmp_path / name, content), InputOptions(**options))

    return open_content
