import pytest

import firstread as fr
from firstread.schema.states import ImageState
from tests.servers import start_firstread_server
from tests.support import SMALL_MODEL
from tests.vision.tiny import save_tiny_model

TASK_YAML = "questions: {q: {type: noul, instructions: 'Is there a mass?'}}\n"


@pytest.fixture(scope="package")
def general_server(tmp_path_factory):
    arguments = ("--model", SMALL_MODEL, "--dtype", "float32")
    with start_firstread_server(tmp_path_factory.mktemp("general"), *arguments) as server:
        yield server


@pytest.fixture(scope="package")
def chest_server(tmp_path_factory):
    directory, tasks = tmp_path_factory.mktemp("chest"), ("--task", "cxr", "--task", "ct-chest")
    with start_firstread_server(directory, *tasks, FIRSTREAD_API_KEY="right") as server:
        server.http.headers["Authorization"] = "Bearer right"
        yield server


@pytest.fixture(scope="package")
def vision_server(tmp_path_factory):
    directory = tmp_path_factory.mktemp("vision")
    model = save_tiny_model("qwen3_5", directory / "model")
    (directory / "scans.yaml").write_text(TASK_YAML + "images: {size: 32}")
    (directory / "text.yaml").write_text(TASK_YAML)
    tasks = ("--task", directory / "scans.yaml", "--task", directory / "text.yaml")
    with start_firstread_server(
        directory, "--model", model, "--dtype", "float32", *tasks
    ) as server:
        local = fr.load(model, dtype="float32")
        server.get_expected = lambda *prompt: pytest.approx(
            local.ask(ImageState((prompt,)), directory / "text.yaml").answers["q"].noul, abs=1e-4
        )
        yield server
