from functools import partial

import pytest

from firstread.models.base import LRUCache
from firstread.synthetic.models import load_verifier
from firstread.synthetic.scenarios import load_scenarios
from tests.synthetic.stubs import SHOP


@pytest.fixture(scope="package")
def bart_verifier():
    """The real verifier, with a cache, because most tests share their first claims."""
    verifier, cache = load_verifier("facebook/bart-large-mnli", "cpu"), LRUCache(1000)
    verifier.verify_claims = partial(cache.get_or_compute, compute=verifier.verify_claims)
    return verifier


@pytest.fixture
def shop_file(tmp_path):
    (path := tmp_path / "shop.yaml").write_text(SHOP)
    return path


@pytest.fixture
def shop(shop_file):
    return load_scenarios(shop_file)
