"""An HTTP client that sends the review page's requests to an in-process app."""

from pathlib import Path
from uuid import uuid4

from starlette.testclient import TestClient

from firstread.server.review import create_review_app

OUTPUT = Path("out.csv")
UNSURE = {"is_unsure": True}


class ApiError(Exception):
    """An error response. The message is "STATUS: MESSAGE"."""


def create_app(output=OUTPUT, seed=0):
    return create_review_app(Path(output), seed, None)


class ReviewClient:
    """One reviewer's session. Methods that change `view` return the client, for chaining."""

    def __init__(self, reviewer="A", mode="queue", question=None, app=None):
        self.app, self.view = app or create_app(), {"case": None}
        self._context = {"reviewer": reviewer, "mode": mode, "question": question}
        self._http = TestClient(self.app, base_url="http://127.0.0.1")

    @property
    def case(self):
        return self.view["case"]

    @property
    def record_id(self):
        return self.case["record"]["id"]

    def get_fields(self, field="is_pending"):
        """Return `field` by question name, for the questions where it is set."""
        return {q["name"]: q[field] for q in self.case["questions"] if q[field]}

    def get_quality(self):
        return self.post_json("quality")

    def open_case(self, record_id=None):
        """Open the record with `record_id` or, by default, the next pending case."""
        return self._update_view("navigate", id=record_id, after=self.case and self.case["record"])

    def submit_answers(self, token=None, **answers):
        """Each answer is an option index, or a dictionary of `SubmittedAnswer` fields."""
        questions = {q["name"]: q for q in self.post_json("run")["task"]["questions"]}
        submitted = [
            {"question": name}
            | {field: questions[name][field] for field in ("question_hash", "definition")}
            | ({"option_index": answer} if isinstance(answer, int) else answer)
            for name, answer in answers.items()
        ]
        token, record = token or uuid4().hex, self.case["record"]
        return self._update_view("annotate", token=token, record=record, answers=submitted)

    def undo_answers(self, token=None):
        return self._update_view("undo", token=token or uuid4().hex)

    def post_json(self, route, **body):
        response = self._http.post(f"/api/{route}", json=body)
        if response.is_error:
            raise ApiError(f"{response.status_code}: {response.json()['detail']['message']}")
        return response.json()

    def _update_view(self, route, **body):
        self.view = self.post_json(route, **self._context, **body)
        return self
