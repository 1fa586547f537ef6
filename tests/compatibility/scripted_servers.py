"""A generator and a verifier for `curate contrastive`, on fixed loopback ports.

The curation cache keys each call by the server's address, so the ports must equal those that the
fixture was written with. They are below the ephemeral range of every supported platform.
"""

from contextlib import contextmanager
from http.server import ThreadingHTTPServer
from unittest.mock import patch

from tests import servers

GENERATOR_PORT, VERIFIER_PORT = 28417, 28418
CURATE_COMMAND = [
    *("curate", "contrastive", "inputs/scenarios.yaml", "--pairs", 3),
    *("--generator", f"http://127.0.0.1:{GENERATOR_PORT}#writer", "--generator-family", "writer"),
    *("--verifier", f"http://127.0.0.1:{VERIFIER_PORT}", "--verifier-family", "matcher"),
]
# For each fact's clause, the phrases that state and deny it.
PHRASES = {
    "the form is signed": ("has a signature", "lacks a signature"),
    "the patient is allergic": ("lists an allergy", "denies an allergy"),
    "the patient has fasted": ("shows an empty stomach", "shows a full stomach"),
    "the scan goes ahead": ("was scanned", "was rescheduled"),
}


def respond_as_generator(path, body):
    if path == "/v1/models":
        return {"data": [{"id": "writer"}]}
    if path != "/v1/chat/completions":
        return None
    header, *facts = body["messages"][-1]["content"].splitlines()
    if facts:
        subject, lines = header.removeprefix("Subject: "), []
        for fact in facts:
            clause = fact[3:-1].lower()
            phrase = PHRASES[clause.replace(" not ", " ")][" not " in clause]
            lines.append(f"{fact[:3]}The file of {subject} {phrase}.")
        content = "\n".join(lines)
    else:
        sentence = header.removeprefix("Write the opposite: ")
        pair = next(pair for pair in PHRASES.values() if any(p in sentence for p in pair))
        content = sentence.replace(*(pair if pair[0] in sentence else reversed(pair)))
    return {"model": "writer", "choices": [{"message": {"content": content}}]}


def respond_as_verifier(path, body):
    if path == "/v1/models":
        return {"models": [{"name": "matcher", "answers_as": "matcher", "fingerprint": "1"}]}
    if path != "/v1/systemone":
        return None
    answers = {}
    for name, question in body["questions"].items():
        pair = next(pair for clause, pair in PHRASES.items() if clause in question["instructions"])
        is_stated, is_denied = (phrase in body["state"] for phrase in pair)
        choice = "yes" if is_stated else "no" if is_denied else "not stated"
        probabilities = {option: float(option == choice) for option in question["criteria"]}
        answers[name] = {"type": "choice", "choice": choice, "probabilities": probabilities}
    return {"model": "matcher", "answers": answers}


@contextmanager
def serve_on_port(respond, port):
    def create_server(address, handler):
        return ThreadingHTTPServer((address[0], port), handler)

    with (
        patch.object(servers, "ThreadingHTTPServer", create_server),
        servers.start_mock_server(respond) as server,
    ):
        yield server


@contextmanager
def serve_curation_models():
    """Yield the generator and the verifier. Each records its requests in `requests`."""
    with (
        serve_on_port(respond_as_generator, GENERATOR_PORT) as generator,
        serve_on_port(respond_as_verifier, VERIFIER_PORT) as verifier,
    ):
        yield generator, verifier
