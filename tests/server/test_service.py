import asyncio
import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from prometheus_client import CollectorRegistry

import firstread as fr
from firstread.calibration.decisions import Calibration
from firstread.models.base import Capabilities, Model
from firstread.pipeline.predictor import PredictorOptions
from firstread.schema.states import RenderedImage, View, Window
from firstread.server.service import InferenceRequest, ModelService, RequestQueue, ServedTask
from firstread.server.wire import TaskRequest, parse_request
from tests.server.test_images import encode_base64
from tests.support import SIMULATED_FINGERPRINT

SPAN_MODEL = "distilbert/distilbert-base-cased-distilled-squad"
TASK = fr.Task(name="mine", questions={"q": fr.Noul(instructions="Is there a mass?")})


class FakeVisionModel(Model):
    fingerprint = SIMULATED_FINGERPRINT
    capabilities = Capabilities(accepts_images=True)

    def check_questions(self, questions):
        pass

    def predict_batch(self, inputs):
        pytest.fail("these tests must not run the model")


@pytest.fixture
def model(monkeypatch):
    model = FakeVisionModel()
    monkeypatch.setattr("firstread.models.loader._load_named_model", lambda *_: model)
    return model


@pytest.mark.parametrize(
    ("view", "has_images", "applies"),
    [(None, False, True), (None, True, False), (View(), False, False), (View(), True, False)],
)
def test_a_calibration_applies_only_to_its_own_kind_of_state(model, view, has_images, applies):
    task = TASK.model_copy(update={"images": view})
    calibration = Calibration.create_identity(task, SIMULATED_FINGERPRINT, 0.9)
    service = ModelService(PredictorOptions("vision"), [], [calibration])
    served = service.bind_questions(model, TASK.questions, has_images)
    assert ("q" in served.predictor.calibration.questions) == applies


def test_a_bundled_calibration_does_not_apply_to_another_wording_under_its_id(model, tmp_path):
    model.calibration_file = tmp_path / "calibration.json"
    calibration = Calibration.create_identity(TASK, SIMULATED_FINGERPRINT, 0.9)
    model.calibration_file.write_text(calibration.model_dump_json())
    service = ModelService(PredictorOptions("vision"), [], [])
    served = service.bind_questions(model, {"q": fr.Noul(instructions="Any fracture?")}, False)
    assert served.predictor.get_calibration(served.task).questions == {}


@pytest.mark.parametrize("name", ["mentions", "chest-en", "follow-up-en-es", SPAN_MODEL])
def test_the_warm_up_without_a_task_times_a_question_that_the_model_answers(name):
    served = ModelService(PredictorOptions(name), [], []).create_warm_up_task()
    served.predictor.check_task(served.task)
    (result,) = served.predictor.predict_batch(["The lungs are clear."], served.task)
    assert list(result.answers) == ["q"]


def test_each_image_is_rendered_in_each_window_even_if_one_is_blank(model):
    windows = [Window(name="low", centre=50, width=100), Window(name="high", centre=900, width=9)]
    task = TASK.model_copy(update={"images": View(windows=windows)})
    url = f"data:image/png;base64,{encode_base64(RenderedImage(np.uint8([[0, 100]])))}"
    _, state = parse_request(TaskRequest, {"images": [url, url]}, {})
    prompts = state.decode_images(model, task).prompts
    assert [(image.caption, image.pixels.tolist()) for (image,) in prompts] == [
        (f"image {number} of 2, {name} window", [row])
        for number in (1, 2)
        for name, row in (("low", [0, 255]), ("high", [0, 0]))
    ]


def test_no_answer_depends_on_the_other_requests_in_its_batch(shallow_labeller):
    def create_request(index, state):
        choice = fr.Choice(criteria=dict.fromkeys("0123"[: 2 + index % 3]))
        questions = (
            {"q": choice} if index % 2 else {"a": fr.Noul(instructions="Is it?"), "b": choice}
        )
        return InferenceRequest(
            ServedTask(shallow_labeller, fr.Task(name="any", questions=questions)), state
        )

    async def submit_together():
        return await asyncio.gather(*(queue.submit_request(request, 60) for request in requests))

    states = [f"Report {index}. " + "Say Yes. " * index for index in range(15)]
    requests = [create_request(*pair) for pair in enumerate([*states, "word " * 9000])]
    with ThreadPoolExecutor(1) as model_thread:
        queue = RequestQueue(model_thread, len(requests), registry := CollectorRegistry())
        # With no estimated duration, the batches do not depend on this machine's speed.
        queue.seconds_per_cost = {shallow_labeller.model: 0.0}
        *results, failure = asyncio.run(submit_together())
    batch_count = math.ceil(len(requests) / shallow_labeller.model.batch_size)
    assert registry.get_sample_value("firstread_batch_size_count") == batch_count < len(requests)
    assert failure.too_long
    for request, result in zip(requests, results, strict=False):
        for name, expected in shallow_labeller.ask(
            request.state, request.served_task.task
        ).answers.items():
            field = "noul" if expected.type == "noul" else "probabilities"
            actual = getattr(result.answers[name], field)
            assert actual == pytest.approx(getattr(expected, field), abs=1e-4)
