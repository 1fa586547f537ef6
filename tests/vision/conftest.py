from functools import cache

import pytest

from tests.vision.tiny import save_tiny_model


@pytest.fixture(scope="package")
def get_tiny_model(tmp_path_factory):
    """Return a function that returns the directory of a tiny model of a given kind."""
    return cache(lambda kind: save_tiny_model(kind, tmp_path_factory.mktemp(kind)))
