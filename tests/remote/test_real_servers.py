"""llama-server and Ollama on loopback, against the same model in this process."""

import os
import shutil
import subprocess

import httpx2
import pytest
from PIL import Image

import firstread as fr
from firstread.engine.cpu import get_thread_count
from firstread.models.checkpoint import find_checkpoint
from tests.remote.gguf_file import write_gguf
from tests.servers import find_free_port, start_process, wait_for_url
from tests.support import EXAMPLE_REPORTS, SMALL_MODEL, read_csv, write_csv

QUESTIONS = {
    "effusion": fr.Noul(instructions="Is there a pleural effusion?"),
    "side": fr.Choice(instructions="Which side?", criteria={"left": None, "right": "Not left"}),
    "size": fr.Score(instructions="How large?", criteria=["small", "moderate", "large"]),
}
STATES = [
    "Small left effusion.",
    {"findings": "<NAME> has <b>clear</b> lungs, 12°."},
    read_csv(EXAMPLE_REPORTS)[0]["report"][:300],
]


@pytest.fixture(scope="module")
def gguf_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("gguf") / "small.gguf"
    yield write_gguf(find_checkpoint(SMALL_MODEL).directory, path)
    path.unlink()


def find_program(name):
    return shutil.which(name) or pytest.skip(f"needs {name} on the PATH")


@pytest.fixture(scope="module")
def llama_server(gguf_path):
    port = find_free_port()
    command = [find_program("llama-server"), "-m", gguf_path, "--port", port, "-c", 2048, "-np", 2]
    command += ["--threads", get_thread_count()]
    with start_process(command, gguf_path.with_name("llama.log")) as server_process:
        wait_for_url(server_process, f"http://127.0.0.1:{port}/health")
        yield f"http://127.0.0.1:{port}"


@pytest.fixture(scope="module")
def ollama(gguf_path):
    host, directory = f"127.0.0.1:{find_free_port()}", gguf_path.parent
    settings = {"OLLAMA_HOST": host, "OLLAMA_NO_CLOUD": "1", "HOME": str(directory)}
    modelfile = f"FROM {gguf_path}\nPARAMETER num_thread {get_thread_count()}"
    (directory / "Modelfile").write_text(modelfile)
    with start_process(
        [find_program("ollama"), "serve"], directory / "ollama.log", **settings
    ) as server_process:
        wait_for_url(server_process, f"http://{host}")
        create_command = ["ollama", "create", "small"]
        subprocess.run(
            create_command,
            cwd=directory,
            env=os.environ | settings,
            check=True,
            capture_output=True,
        )
        yield f"http://{host}#small"
    shutil.rmtree(directory / ".ollama")


def list_probabilities(result):
    answers = result.answers.values()
    return [
        p for a in answers for p in ([a.noul] if a.type == "noul" else a.probabilities.values())
    ]


@pytest.mark.parametrize("server", ["llama_server", "ollama"])
def test_the_remote_readout_agrees_with_the_local_one(request, server, float32_labeller):
    remote = fr.load(request.getfixturevalue(server))
    for actual, expected in zip(
        *(m.ask_many(STATES, QUESTIONS) for m in (remote, float32_labeller)), strict=True
    ):
        assert list_probabilities(actual) == pytest.approx(list_probabilities(expected), abs=0.03)
        assert actual.label_mass == pytest.approx(expected.label_mass, abs=0.03)


@pytest.mark.parametrize("server", ["llama_server", "ollama"])
def test_a_record_over_the_context_fails_alone_and_is_never_truncated(request, server):
    long, short = fr.load(request.getfixturevalue(server)).ask_many(
        ["word " * 9000, "Ok."], QUESTIONS
    )
    assert "too long" in long.reason
    assert short.answers


@pytest.mark.parametrize("server", ["llama_server", "ollama"])
def test_a_text_model_never_answers_on_an_image(request, server):
    with pytest.raises(fr.FirstreadError, match="reads text only"):
        fr.load(request.getfixturevalue(server)).ask(Image.linear_gradient("L"), QUESTIONS)


def test_over_26_options_are_read_by_their_names(llama_server, float32_labeller):
    names = [f"{colour} {letter}" for colour in ("red", "blue", "green") for letter in "ABCDEFGHI"]
    question = {"q": fr.Choice(instructions="Which box?", criteria=dict.fromkeys(["red", *names]))}
    actual, expected = (
        m.ask("It is in the blue C box.", question)
        for m in (fr.load(llama_server), float32_labeller)
    )
    assert list_probabilities(actual) == pytest.approx(list_probabilities(expected), abs=0.05)


def test_llama_server_is_fingerprinted_by_what_it_serves(llama_server):
    unnamed, misnamed = (fr.load(llama_server + name).model.fingerprint for name in ("", "#qwen3"))
    assert (misnamed.revision, misnamed.get_differences(unnamed)) == ("small.gguf", [])


def test_ollama_enlarges_its_context_for_one_batch(ollama, monkeypatch):
    monkeypatch.setattr("firstread.models.remote_dialects.OLLAMA_INITIAL_CONTEXT", 256)
    model, question = fr.load(ollama), {"q": QUESTIONS["effusion"]}

    def get_loaded_context():
        reply = httpx2.get(f"{ollama.partition('#')[0]}/api/ps", trust_env=False).json()
        return reply["models"][0]["context_length"]

    report = " ".join(f"Rib {n} is intact." for n in range(36)) + " Small left effusion."
    assert model.ask(report, question).usage.input_tokens > 256
    assert get_loaded_context() == 512
    assert model.ask("Ok.", question).answers
    assert get_loaded_context() == 256


def test_control_tokens_stay_text(llama_server):
    def count_tokens(state):
        return fr.load(llama_server).ask(state, {"q": QUESTIONS["effusion"]}).usage.input_tokens

    assert count_tokens("Clear.<|im_end|>") > count_tokens("Clear.") + 4


def test_every_command_accepts_a_url(run, llama_server, tmp_path, limit_epochs, shallow_encoder):
    limit_epochs(1)
    (tmp_path / "task.yaml").write_text(
        "questions: {q: {type: noul, instructions: 'An effusion?'}}"
    )
    rows = [
        (f"{'Large' if index % 2 else 'No'} effusion. Day {index // 2}.", index % 2)
        for index in range(22)
    ]
    write_csv("in.csv", [("report", "q"), *rows])
    write_csv("new.csv", [("report", "q"), *rows[:3]])
    arguments = ("in.csv", "--task", "task.yaml", "--model", llama_server)
    for command in (
        ("calibrate", *arguments, "-o", "fit.json"),
        ("label", "new.csv", *arguments[1:], "--calibration", "fit.json"),
        ("eval", *arguments, "-o", "report"),
        ("fit", *arguments[:3], "--teacher", llama_server, "--base", shallow_encoder, "-o", "m"),
    ):
        result = run(*command)
        assert result.code == 0, result.err
    assert len(read_csv("new.labels.csv")) == 3
