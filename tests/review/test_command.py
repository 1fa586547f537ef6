"""The address at which `firstread review` opens its page."""

from unittest.mock import Mock

from firstread.server import http
from tests.review.client import OUTPUT
from tests.review.scripted import label_rows


def test_the_sample_option_opens_the_blind_sample(run, monkeypatch):
    monkeypatch.setattr(http, "create_http_server", Mock())
    monkeypatch.setattr(http, "stop_on_signals", Mock())
    label_rows([("a", "The lungs are clear.")], header=("id", "report"))
    assert "/?mode=sample " in run("review", OUTPUT, "--port", 0, "--sample").err
    assert run("review", OUTPUT, "--sample", "--finding", "fracture").code == 2
