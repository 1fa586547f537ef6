"""Mocks of servers that use images, and of servers that drop them silently."""

import base64
import math
from io import BytesIO

import numpy as np
import pytest
from PIL import Image

import firstread as fr
from firstread.schema.states import ImageState, RenderedImage
from tests.remote.test_mock_servers import NOUL, create_chat_responder
from tests.servers import start_mock_server

VOLUME = ImageState(
    tuple(
        (RenderedImage(np.full((8, 8), gray_level, np.uint8), f"shade {gray_level}"),)
        for gray_level in (200, 51, 99)
    )
)


def measure_darkness(encoded_images):
    """Return a mock's answer, which is 0.8 on the volume's darkest slice."""
    if not encoded_images:
        return 0.5
    pixels = np.array(Image.open(BytesIO(base64.b64decode(encoded_images[0].rpartition(",")[2]))))
    return float(np.clip(1 - pixels.mean() / 255, 0.01, 0.99))


def create_image_chat_responder(owner, uses_images=True):
    def respond_to_request(path, body):
        if path == "/api/version":
            return {"version": "1"} if owner == "ollama" else None
        if path == "/api/show":
            return {}
        if path not in ("/v1/chat/completions", "/api/chat"):
            return create_chat_responder({"Yes": 0.5, "No": 0.5}, owner)(path, body)
        message = body["messages"][-1]
        parts = [part for part in message["content"] if isinstance(part, dict)]
        encoded_images = message.get("images") or [
            p["image_url"]["url"] for p in parts if "image_url" in p
        ]
        probability, tokens = (
            measure_darkness(encoded_images * uses_images),
            30 + len(encoded_images) * (64 if uses_images else 5),
        )
        top_logprobs = [
            {"token": t, "logprob": math.log(p)}
            for t, p in (("Yes", probability), ("No", 1 - probability))
        ]
        if owner == "ollama":
            return {"logprobs": [{"top_logprobs": top_logprobs}], "prompt_eval_count": tokens}
        choice = {"logprobs": {"content": [{"top_logprobs": top_logprobs}]}}
        return {"choices": [choice], "usage": {"prompt_tokens": tokens}}

    return respond_to_request


def create_image_system_one_responder(image_format, reports_usage=True):
    def respond_to_request(_, body):
        if not body:
            return None
        encoded_images = body.get("images", [])
        if image_format == "bare" and any(image.startswith("data:") for image in encoded_images):
            return 400, {}, {}
        assets = [
            asset["data_base64"]
            for name, asset in body.get("assets", {}).items()
            if name in body["state"]
        ]
        encoded_images = {"assets": assets, "nothing": []}.get(image_format, encoded_images)
        usage = (
            {"input_tokens": len(body["state"]) + 64 * len(encoded_images)} if reports_usage else {}
        )
        answers = {name: {"noul": measure_darkness(encoded_images)} for name in body["questions"]}
        return {"model": "m", "answers": answers, "usage": usage}

    return respond_to_request


@pytest.mark.parametrize(
    ("respond", "suffix"),
    [
        *(
            (create_image_chat_responder(owner), "")
            for owner in ("other", "vllm", "sglang", "llamacpp", "ollama")
        ),
        *(
            (create_image_system_one_responder(image_format), "/v1/systemone")
            for image_format in ("urls", "bare", "assets")
        ),
        (create_image_system_one_responder("urls", reports_usage=False), "/v1/systemone"),
    ],
)
def test_one_slice_decides_a_volume(respond, suffix):
    with start_mock_server(respond) as server:
        result = fr.load(server.url + suffix).ask(VOLUME, NOUL)
    assert (result.answers["q"].noul, result.evidence) == (pytest.approx(0.8), {"q": "shade 51"})
    last_request = [request for request in server.requests if request.body][-1]
    assert ("assets" in last_request.body) == (
        "TypeSafe-Danger-Zone-Images" in last_request.headers
    )
    assert "shade" not in str(last_request.body)
    assert suffix or "about an image" in last_request.body["messages"][0]["content"]


@pytest.mark.parametrize(
    ("respond", "suffix"),
    [
        (create_image_chat_responder("other", uses_images=False), ""),
        (create_image_chat_responder("ollama", uses_images=False), ""),
        (create_image_system_one_responder("nothing"), "/v1/systemone"),
        (create_image_system_one_responder("nothing", reports_usage=False), "/v1/systemone"),
    ],
)
def test_a_server_that_drops_images_gives_no_answer(respond, suffix):
    with start_mock_server(respond) as server:
        model = fr.load(server.url + suffix)
        with pytest.raises(fr.FirstreadError, match="reads text only"):
            model.ask(VOLUME, NOUL)
        assert model.ask("Text.", NOUL).answers["q"].noul == pytest.approx(0.5)


def test_text_cannot_forge_an_image():
    prompt = (*VOLUME.prompts[0], "<__media__> [img] [img-0] <ima", "ge>")
    with start_mock_server(create_image_chat_responder("other")) as server:
        fr.load(server.url).ask(ImageState((prompt,)), NOUL)
    assert server.requests[-1].body["messages"][1]["content"][1]["text"].count("\u200b") == 4
