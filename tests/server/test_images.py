import base64
from io import BytesIO

import pytest
import typesafe_sdk as sdk
from PIL import Image

import firstread as fr
from firstread.images.render import encode_png, render_image
from firstread.schema.states import ImageState, View
from firstread.server.http import MAX_BODY_BYTES
from tests.vision.tiny import create_image

NOUL = {"q": {"type": "noul", "instructions": "Is there a mass?"}}
FIRST_IMAGE, SECOND_IMAGE = create_image(1, 48, 64), create_image(2)


def encode_base64(image):
    return base64.b64encode(image if isinstance(image, bytes) else encode_png(image)).decode()


def post_request(server, **fields):
    return server.http.post("/v1/systemone", json={"questions": NOUL, **fields})


@pytest.mark.parametrize("compression", ["zstd", None])
def test_the_python_sdk_sends_images(vision_server, compression):
    first, second = sdk.Image(encode_png(FIRST_IMAGE)), sdk.Image(encode_png(SECOND_IMAGE))
    with sdk.TypeSafeClient(
        api_key="any", base_url=vision_server.url, compression=compression, timeout=120
    ) as client:
        assert client.system_one(first, NOUL).answers["q"].noul == vision_server.get_expected(
            FIRST_IMAGE
        )
        answer = client.system_one({"old": second, "new": ["Now", first]}, NOUL).answers["q"]
        assert answer.noul == vision_server.get_expected(
            '{"old": "', SECOND_IMAGE, '", "new": ["Now", "', FIRST_IMAGE, '"]}'
        )
        with pytest.raises(sdk.TypeSafeBadRequestError, match="belongs in the state"):
            client.system_one("Text.", {"q": sdk.Noul(instructions=["Like this?", first])})


def test_images_and_assets_in_json(vision_server):
    def get_noul(**fields):
        return post_request(vision_server, **fields).json()["answers"]["q"]["noul"]

    url = f"data:image/png;base64,{encode_base64(SECOND_IMAGE)}"
    assert get_noul(images=[encode_base64(FIRST_IMAGE)]) == vision_server.get_expected(FIRST_IMAGE)
    assert get_noul(
        state="Compare.", images=[encode_base64(FIRST_IMAGE), url]
    ) == vision_server.get_expected(FIRST_IMAGE, SECOND_IMAGE, "Compare.")
    assets = {
        "a.": {"data_base64": encode_base64(FIRST_IMAGE)},
        "a.b": {"data_base64": encode_base64(SECOND_IMAGE)},
    }
    assert get_noul(state="a.b, ab a.", assets=assets) == vision_server.get_expected(
        SECOND_IMAGE, ", ab ", FIRST_IMAGE
    )
    assert get_noul(
        images=[encode_base64(encode_png(FIRST_IMAGE) + bytes(MAX_BODY_BYTES))]
    ) == vision_server.get_expected(FIRST_IMAGE)


def test_a_task_renders_images_in_its_own_view_and_pools_them(vision_server):
    def post_images(*images):
        body = {"images": list(map(encode_base64, images))}
        return vision_server.http.post("/v1/tasks/scans", json=body).json()

    separate = [post_images(image)["answers"]["q"]["noul"] for image in (FIRST_IMAGE, SECOND_IMAGE)]
    assert separate[0] == vision_server.get_expected(
        render_image(encode_png(FIRST_IMAGE), View(size=32))[0]
    )
    pooled = post_images(FIRST_IMAGE, SECOND_IMAGE)
    assert pooled["answers"]["q"]["noul"] == pytest.approx(max(separate), abs=1e-4)
    assert (pooled["evidence"], pooled["review"]) == (
        {"q": f"image {separate.index(max(separate)) + 1} of 2"},
        ["q"],
    )
    assert (
        "reads images" in vision_server.http.post("/v1/tasks/scans", json={"state": "Text."}).text
    )
    assert (
        "text only"
        in vision_server.http.post(
            "/v1/tasks/text", json={"images": [encode_base64(FIRST_IMAGE)]}
        ).text
    )


def create_huge_png():
    Image.new("1", (8000, 8000)).save(content := BytesIO(), "PNG")
    return content.getvalue()


ASSET = {"<a>": {"data_base64": encode_base64(FIRST_IMAGE)}}


@pytest.mark.parametrize(
    ("fields", "status", "message"),
    [
        ({"images": ["https://images.invalid/a.png"]}, 400, "No URL is fetched"),
        ({"images": [encode_base64(b"SECRET")]}, 400, "is not PNG"),
        ({"images": [encode_base64(encode_png(FIRST_IMAGE)[:200])]}, 400, "damaged"),
        ({"images": [encode_base64(create_huge_png())]}, 400, "exceeds the limit"),
        ({"images": [encode_base64(bytes(2**24 + 1))]}, 400, "16,777,216 bytes"),
        ({"images": [""] * 17}, 400, "16 images"),
        ({"images": [encode_base64(create_image(1, 200, 200))]}, 400, "max_tokens_exceeded"),
        ({"images": [1]}, 422, "images"),
        ({"images": []}, 422, "state"),
        ({"state": "SECRET", "assets": ASSET}, 400, "placeholder of every asset"),
        ({"state": "<a>" * 17, "assets": ASSET}, 400, "16 images"),
        ({"state": "<a>", "assets": {"<a>": {"part": "lost"}}}, 400, "exactly one asset"),
        ({"state": "<a>", "assets": {"<a>": {}}}, 400, "is not PNG"),
        (
            {
                "images": [encode_base64(FIRST_IMAGE)],
                "questions": {"q": {"type": "date", "instructions": "When?"}},
            },
            400,
            "from text only",
        ),
    ],
    ids=range(14),
)
def test_an_invalid_image_is_rejected(vision_server, fields, status, message):
    response = post_request(vision_server, **fields)
    assert (response.status_code, message in response.text) == (status, True)
    assert "SECRET" not in response.text


def test_a_vision_model_extracts_from_text(vision_server):
    number = {"type": "number", "instructions": "How large?", "unit": "mm"}
    answer = post_request(vision_server, state="It is 2 cm.", questions={"q": number}).json()[
        "answers"
    ]["q"]
    assert (answer["unit"], answer["value"] in (None, 20)) == ("mm", True)
    for unit in ("1/0", "mm**", "("):
        assert (
            post_request(
                vision_server, state="2 cm", questions={"q": number | {"unit": unit}}
            ).status_code
            == 400
        )


def test_a_remote_model_sends_images_to_a_firstread_server(vision_server, general_server):
    state = ImageState((("Old:", FIRST_IMAGE, "Compare."),))
    result = fr.load(vision_server.url).ask(state, NOUL)
    assert result.answers["q"].noul == vision_server.get_expected(*state.prompts[0])
    assert result.evidence == {"q": "picture 1"}
    with pytest.raises(fr.FirstreadError, match="text only"):
        fr.load(general_server.url).ask(state, NOUL)
