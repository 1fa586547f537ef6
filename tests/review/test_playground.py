import base64
import io
import json
import os
import re
import shutil
import subprocess
import sys

import pytest
from PIL import Image
from playwright.sync_api import expect

import firstread as fr
from firstread.schema.outputs import REVIEW_REASON_MESSAGES
from tests.servers import start_firstread_server, start_firstread_thread, start_mock_server

TEXT_WITH_METACHARACTERS = (
    "It's \"$HOME\" `id` $(id) \\n \\ null 🫁 <img src=x>\nJSON\n'; true. A 7 mm nodule."
)


def answer_with_first_option(path, body):
    """A System One server that always prefers the first option."""
    if path == "/v1/models":
        return {"models": [{"name": "first", "answers_as": "first", "fingerprint": "1"}]}
    answers = {}
    for name, question in body["questions"].items():
        kind, criteria = question["type"], question.get("criteria") or ()
        options = (
            [str(index) for index in range(len(criteria))] if kind == "score" else list(criteria)
        )
        probabilities = {
            o: 0.25 / (len(options) - 1) if index else 0.75 for index, o in enumerate(options)
        }
        answers[name] = {"type": kind, "noul": 0.75, "probabilities": probabilities}
    return {"model": body["model"], "answers": answers}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    directory = tmp_path_factory.mktemp("playground")
    (task := directory / "own.yaml").write_text(
        "questions: {q: {type: noul, instructions: Present}}"
    )
    with start_mock_server(answer_with_first_option) as model:
        arguments = ("--model", model.url, "--task", task)
        with start_firstread_server(directory, *arguments, FIRSTREAD_API_KEY="s3cret") as started:
            started.requests = model.requests
            yield started


@pytest.fixture(scope="module")
def mention_server(tmp_path_factory):
    tasks = ("cxr", "cxr-es", "ct-chest", "follow-up", "whole-body", "rads", "communication")
    arguments = [word for task in tasks for word in ("--task", task)]
    directory = tmp_path_factory.mktemp("mentions")
    with start_firstread_server(directory, *arguments, "--finding", "renal cyst") as started:
        yield started


@pytest.fixture
def mention_playground(page, mention_server):
    page.goto(mention_server.url)
    expect(page.locator("#state")).to_be_focused()
    return page


@pytest.fixture(params=["mouse", "keyboard"])
def activate(request, page):
    """Return a function that activates a button."""
    return page.click if request.param == "mouse" else lambda button: page.press(button, "Enter")


@pytest.fixture
def playground(page, server):
    page.goto(server.url)
    expect(page.get_by_role("dialog")).to_contain_text("API key")
    page.keyboard.type("s3cret\n")
    expect(page.locator("#state")).to_be_focused()
    return page


def type_fields(keyboard, *fields):
    for text in fields:
        keyboard.type(text)
        keyboard.press("Tab")


def ask_questions(page, activate):
    with page.expect_response("**/v1/**"):
        activate("#ask")
    expect(page.locator("#status")).to_contain_text("Answered")


def get_highlights(page, selector):
    """Return the text before each match of `selector` in the displayed state, and its own text."""
    return page.eval_on_selector_all(
        f"#results {selector}",
        """(marks) => marks.map((mark) => {
          const range = document.createRange();
          range.setStart(mark.parentNode, 0);
          range.setEndBefore(mark);
          return [range.toString(), mark.textContent];
        })""",
    )


def test_evidence_is_highlighted_by_its_offsets(mention_playground, activate, check_accessibility):
    page = mention_playground
    prefix = "  🫁🫁 Jose\u0301\xa0\r\nHISTORY: NO RIGHT PNEUMOTHORAX.\r\n\r\n**FINDINGS:**   "
    page.keyboard.insert_text(f"{prefix}RIGHT PNEUMOTHORAX. A 7\xa0mm lung nodule.")
    displayed_prefix = prefix.replace("\r\n", "\n")
    ask_questions(page, activate)
    assert get_highlights(page, "mark.current")[0] == [displayed_prefix, "RIGHT PNEUMOTHORAX."]
    check_accessibility(page)
    page.select_option("#task", "follow-up")
    ask_questions(page, activate)
    expect(page.locator("mark.value")).to_have_text("7 mm")
    assert get_highlights(page, "mark.current")[0] == [
        f"{displayed_prefix}RIGHT PNEUMOTHORAX. ",
        "A ",
    ]


def test_each_mistake_has_a_sentence_beside_its_field(playground, activate, check_accessibility):
    page, requests = playground, []
    page.on("request", lambda request: requests.append(request.url))
    activate("#edit-task")
    activate("#add-question")
    valid = {"id": "other", "instructions": "Which?"}
    for kind, name, value, expected in [
        ("choice", "lines", "", "Write at least two options"),
        ("choice", "lines", "left", "Add a second option"),
        ("choice", "lines", "left\nleft: again", '"left" is there twice'),
        ("score", "lines", "low", "Add a second level"),
        ("noul", "instructions", " ", "Write the question."),
        ("noul", "id", "q", "An earlier question has this id."),
        ("noul", "id", "", "Give the question an id"),
        ("date", "reference", "2024-02-30", "Write a real date"),
        ("date", "reference", "next Tuesday", "Write a real date"),
        ("finding", "name", "?", "Name the finding"),
    ]:
        page.select_option("#question-1-type", kind)
        (field := page.locator(f"#question-1-{name}")).fill(value)
        if name != "instructions" and kind != "finding":
            page.fill("#question-1-instructions", valid["instructions"])
        activate("#ask")
        expect(field).to_be_focused()
        expect(field).to_have_accessible_description(re.compile(re.escape(expected)))
        expect(page.locator("#editor .field-error:visible")).to_have_count(1)
        field.fill(valid.get(name, ""))
    check_accessibility(page)
    assert not requests
    page.fill("#question-1-name", "cyst")
    expect(page.locator("#editor .field-error:visible")).to_have_count(0)
    page.fill("#state", "")
    activate("#ask")
    expect(page.locator("#state")).to_have_accessible_description(re.compile("^Paste a text"))


def test_a_mention_model_is_offered_only_findings(mention_playground, activate):
    page = mention_playground
    expect(page.locator("#add-image")).to_be_hidden()
    activate("#edit-task")
    # The task's questions can be removed, but the model would not know another wording.
    expect(page.locator("#editor input")).to_have_count(0)
    activate("[aria-label='Remove question 1']")
    activate("#add-question")
    expect(page.locator("[name=type] option")).to_have_text(["finding"])
    page.fill("[name=name]", "no nodule")
    activate("#ask")
    expect(page.locator("[name=name]")).to_have_accessible_description(re.compile("is a negation"))
    expect(page.locator("[name=name]")).to_be_focused()
    page.keyboard.press("Control+A")
    page.keyboard.type("lung nodule")
    ask_questions(page, activate)
    expect(page.locator(".answer", has_text="lung nodule").last).to_contain_text("Yes")
    expect(page.locator("[data-question=pleural_effusion] .decision")).to_have_text("Yes")
    expect(page.locator("[data-question=cardiomegaly]")).to_have_count(0)


def test_a_reworded_question_keeps_nothing_hidden_of_the_original(page, mention_server):
    questions = {"edema": {"type": "finding", "name": "edema", "synonyms": ["heart failure"]}}
    task = {"name": "own", "questions": questions}
    page.route("**/v1/tasks", lambda route: route.fulfill(json={"tasks": [task]}))
    page.goto(mention_server.url)
    page.click("#edit-task")
    page.fill("#state", "Left heart failure.")
    page.select_option("[name=side]", "left")
    with page.expect_request("**/v1/systemone") as sent:
        ask_questions(page, page.click)
    assert sent.value.post_data_json["questions"]["edema"]["synonyms"] == ["heart failure"]
    page.fill("[name=name]", "rib fracture")
    ask_questions(page, page.click)
    expect(page.locator(".answer h3")).to_have_text("rib fracture (left)")
    expect(page.locator(".answer .decision")).to_have_text("No")


def test_a_blank_text_gets_the_next_task_s_starter(mention_playground):
    mention_playground.fill("#state", " ")
    mention_playground.select_option("#task", "rads")
    expect(mention_playground.locator("#state")).to_have_value(re.compile("Lung-RADS"))


def test_a_specialist_is_offered_only_its_questions(page, mention_server, check_accessibility):
    card = mention_server.http.get("/v1/models").json()["models"][0]
    question = fr.load_task("cxr").questions["cardiomegaly"]
    card |= {"question_types": [], "fitted_questions": [question.model_dump()]}
    page.route("**/v1/models", lambda route: route.fulfill(json={"models": [card, card]}))
    page.route("**/v1/tasks", lambda route: route.fulfill(json={"tasks": []}))
    page.goto(mention_server.url)
    expect(page.locator("#editor")).to_have_text(f"{question.instructions}Remove")
    expect(page.locator("#add-question")).to_be_hidden()
    ask_questions(page, page.click)
    expect(page.locator(".answer")).to_contain_text(f"{question.instructions}Yes")
    check_accessibility(page)


def test_each_starter_text_shows_a_positive_answer(mention_playground):
    page = mention_playground
    for task in page.eval_on_selector_all("#task option", "(all) => all.map((o) => o.value)"):
        page.select_option("#task", task)
        ask_questions(page, page.click)
        assert page.locator(".decision:not(.none)").count(), task
        assert page.locator("mark.current").count(), task
    page.fill("#state", "My own text.")
    page.select_option("#task", "cxr")
    expect(page.locator("#state")).to_have_value("My own text.")


def test_a_flag_has_its_reason(mention_playground, activate):
    page = mention_playground
    page.select_option("#task", "findings")
    page.fill("#state", "Dear tenant, please pay the rent.")
    ask_questions(page, activate)
    expect(page.locator(".answer .tag.warn")).to_have_text("review")
    expect(page.locator(".answer")).to_contain_text(REVIEW_REASON_MESSAGES["out_of_scope"])


def test_a_reload_keeps_the_questions_and_not_the_text(mention_playground, activate):
    page = mention_playground
    page.select_option("#task", "")
    page.fill("#state", "Maria Example has ascites.")
    activate("#add-question")
    type_fields(page.keyboard, "fluid", "", "", "ascit")
    page.reload()
    expect(page.locator("[name=name]").last).to_have_value("ascit")
    expect(page.locator("[name=id]").last).to_have_value("fluid")
    assert "Maria" not in page.input_value("#state")
    assert "Maria" not in page.evaluate("JSON.stringify([localStorage, sessionStorage])")
    page.once("dialog", lambda dialog: dialog.dismiss())
    activate("#reset")
    expect(page.locator("fieldset")).to_have_count(3)
    page.once("dialog", lambda dialog: dialog.accept())
    activate("#reset")
    expect(page.locator("fieldset")).to_have_count(2)
    page.evaluate("localStorage.playground = '{\"drafts\": [{}]}'")
    page.reload()
    expect(page.locator("#state")).to_be_focused()


@pytest.mark.parametrize("size", [(1366, 768), (683, 384), (390, 844)])
def test_progress_and_then_the_answers_are_in_view(mention_playground, size, check_accessibility):
    page, pending = mention_playground, []
    page.set_viewport_size(dict(zip(("width", "height"), size, strict=True)))
    page.click("#edit-task")
    page.click("#add-question")
    page.route("**/v1/systemone", lambda route: pending.append(route))
    type_fields(page.keyboard, "nodule", "", "", "lung nodule")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#progress")).to_be_in_viewport(ratio=1)
    expect(page.locator("#status")).to_have_text("Waiting for the answers")
    pending[0].continue_()
    expect(page.locator("#results .text")).to_be_in_viewport()
    expect(page.locator("#progress")).to_be_hidden()
    assert page.evaluate("document.documentElement.scrollWidth") <= size[0]
    page.emulate_media(color_scheme="dark" if size[0] < 1000 else "light")
    check_accessibility(page)


def test_a_finding_is_sent_by_its_name(playground):
    page, keyboard = playground, playground.keyboard
    keyboard.insert_text("A left renal cyst.")
    page.press("#edit-task", "Enter")
    page.press("#add-question", "Enter")
    type_fields(keyboard, "cyst", "f", "", "renal cyst", "l")
    with page.expect_request("**/v1/systemone") as sent:
        keyboard.press("Control+Enter")
    expected = {"type": "finding", "name": "renal cyst", "side": "left"}
    assert sent.value.post_data_json["questions"]["cyst"] == expected
    expect(page.locator("[data-question=cyst] .decision")).to_have_text("Yes")


def test_a_task_and_then_edited_questions_by_keyboard(playground):
    page, keyboard = playground, playground.keyboard
    keyboard.insert_text(TEXT_WITH_METACHARACTERS)
    keyboard.press("Control+Enter")
    expect(page.locator("[data-question=q]")).to_contain_text("reviewYeschance of yes75%")
    expect(page.locator("[data-question=q] .notice")).to_contain_text("not calibrated")
    page.press("#edit-task", "Enter")
    page.press("#add-question", "Enter")
    type_fields(keyboard, "side", "c", "", "<i>Which?</i>", "2: <b>second</b>\n1")
    with page.expect_request("**/v1/systemone") as sent:
        keyboard.press("Control+Enter")
    assert list(sent.value.post_data_json["questions"]["side"]["criteria"].items()) == [
        ("2", "<b>second</b>"),
        ("1", None),
    ]
    expect(page.locator("[data-question=side] .decision")).to_have_text("2")
    page.press("#add-question", "Enter")
    type_fields(keyboard, "size", "num")
    keyboard.press("Control+Enter")
    expect(page.locator("#editor")).to_contain_text("Write the question.")
    type_fields(keyboard, "How large?", "cm")
    keyboard.press("Control+Enter")
    expect(page.locator("[data-question=size] .decision")).to_have_text("0.7 cm")
    assert (page.inner_text("#results .text"), page.inner_text("mark.value")) == (
        TEXT_WITH_METACHARACTERS,
        "7 mm",
    )
    assert page.locator("main img, main b, main i").count() == 0
    page.set_viewport_size({"width": 380, "height": 720})
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


@pytest.mark.parametrize("button", ["curl", "python"])
def test_the_copied_code_runs_and_holds_no_key(playground, server, button):
    if button == "curl" and not (shutil.which("curl") and shutil.which("sh")):
        pytest.skip("needs curl and a shell")
    playground.keyboard.insert_text(text := f"{button} {TEXT_WITH_METACHARACTERS}")
    playground.select_option("#task", "")
    playground.press(f"#{button}", "Enter")
    expect(playground.locator("#status")).to_have_text("Copied.")
    code = playground.evaluate("navigator.clipboard.readText()")
    assert "s3cret" not in code
    environment = os.environ | {"FIRSTREAD_API_KEY": "s3cret", "no_proxy": "127.0.0.1"}
    command = ["sh"] if button == "curl" else [sys.executable, "-"]
    reply = subprocess.check_output(command, input=code.encode(), env=environment)
    assert json.loads(reply)["answers"]["heart"]["choice"] == "normal"
    assert server.requests[-1].body["state"] == text


def drop_file(page, name, content):
    dropped = page.evaluate_handle(
        """([name, bytes]) => {
          const data = new DataTransfer();
          data.items.add(new File([new Uint8Array(bytes)], name, { type: "image/png" }));
          return data;
        }""",
        [name, list(content)],
    )
    page.dispatch_event("#state", "drop", {"dataTransfer": dropped})


def test_a_task_on_text_refuses_a_dropped_image(playground):
    drop_file(playground, "chest.png", b"pixels")
    expect(playground.locator("#state-error")).to_contain_text("text only")
    expect(playground.locator("#images li")).to_have_count(0)


def test_a_dropped_image_is_answered_by_a_vision_model(page, tmp_path):
    from tests.vision.tiny import create_image, save_tiny_model

    model, probabilities = save_tiny_model("gemma3", tmp_path / "tiny"), set()
    with start_firstread_thread("--model", model, "--dtype", "float32") as server:
        page.goto(server.url)
        expect(page.locator("#state")).to_be_focused()
        drop_file(page, "<b>.png", b"pixels")
        expect(page.locator("#images")).to_contain_text("<b>.png")
        with page.expect_request("**/v1/systemone") as sent:
            page.keyboard.press("Control+Enter")
        encoded = base64.b64encode(b"pixels").decode()
        assert sent.value.post_data_json["images"] == [f"data:image/png;base64,{encoded}"]
        expect(page.locator("#error")).to_contain_text("image")
        page.click("#images button")
        for seed in (0, 1):
            Image.fromarray(create_image(seed).pixels).save(png := io.BytesIO(), "png")
            drop_file(page, f"{seed}.png", png.getvalue())
            expect(page.locator("#images")).to_contain_text(f"{seed}.png")
            with page.expect_response("**/v1/systemone") as reply:
                page.keyboard.press("Control+Enter")
            probabilities.add(probability := reply.value.json()["answers"]["effusion"]["noul"])
            expect(page.locator("[data-question=effusion] .decision")).to_have_text(
                "Yes" if probability > 0.5 else "No"
            )
            page.click(f"[aria-label='Remove {seed}.png']")
    assert len(probabilities) == 2
