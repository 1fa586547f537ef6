"""The commands that listen on a port, `firstread serve` and `firstread review`."""

import signal
import threading
import webbrowser
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from urllib.parse import urlencode

from typer import Argument, BadParameter, Option

from firstread.cli import options
from firstread.schema.extras import report_missing_extra
from firstread.schema.options import ModelOptions

if TYPE_CHECKING:
    from firstread.schema.task import Task

_ServerOption = partial(Option, rich_help_panel="Server")

_Host = Annotated[str, _ServerOption(help="Any but loopback needs FIRSTREAD_API_KEY.")]
_Port = Annotated[int, _ServerOption(min=0, max=65535, help="0 selects a free port.")]
_TlsCertificate = Annotated[Path | None, _ServerOption(help="A PEM certificate, for HTTPS.")]
_TlsKey = Annotated[Path | None, _ServerOption(help="The certificate's private key.")]


def serve_api(
    *,
    task_names: Annotated[
        list[str] | None, Option("--task", help="A task to serve by name. May be repeated.")
    ] = None,
    finding_names: options.FindingNames = None,
    model: options.ModelName = None,
    calibration: Annotated[
        list[Path] | None, Option(help="A file that `firstread calibrate` wrote. May be repeated.")
    ] = None,
    inference: options.InferenceArguments,
    host: _Host = "127.0.0.1",
    port: _Port = 8000,
    queue: Annotated[int, _ServerOption(min=1, help="Concurrent requests. More get 429.")] = 128,
    max_wait: Annotated[
        float | None,
        _ServerOption(
            min=0.001,
            help="Seconds of expected wait above which a request gets 429. Default: 8 for the"
            " official SDKs, otherwise 60.",
        ),
    ] = None,
    cache_mb: Annotated[int, _ServerOption(min=0, help="Memory for recent states.")] = 512,
    tls_cert: _TlsCertificate = None,
    tls_key: _TlsKey = None,
) -> None:
    """Serve TypeSafe's System One API, and named tasks, over HTTP."""
    _check_tls_options(tls_cert, tls_key)
    from firstread.calibration.decisions import Calibration
    from firstread.cli import terminal
    from firstread.pipeline.predictor import PredictorOptions
    from firstread.runs.prediction import RunConfiguration

    # Each task has its own route, and the findings form one more.
    questions = [options.QuestionArguments([name]) for name in task_names or ()]
    questions += [options.QuestionArguments(None, finding_names)] * bool(finding_names)
    tasks = [arguments.load_task() for arguments in questions]
    model_options = PredictorOptions(model, **asdict(inference))
    with report_missing_extra(_select_serve_extra(model_options, tasks)):
        from firstread.server import app, http
        from firstread.server.service import ModelService

    api_key = http.get_api_key()
    calibrations = [Calibration.from_file(path) for path in calibration or ()]
    with http.open_listener(host, port, api_key) as listener:
        service = ModelService(model_options, tasks, calibrations)
        for served_model in service.models.values():
            terminal.print_model(served_model)
        for arguments, served in zip(questions, service.tasks.values(), strict=True):
            terminal.print_message(f"Task: /v1/tasks/{served.task.name}")
            configuration = RunConfiguration.from_predictor(served.predictor, served.task)
            terminal.print_calibration_limits(configuration, arguments.format_options())
        url = http.format_url(host, listener, bool(tls_cert))
        server_options = app.ServerOptions(
            api_key, queue, max_wait, cache_mb * 2**20, tls_cert, tls_key
        )
        message = f"Serving at {url} (the playground is there too)"
        app.run_server(service, listener, server_options, lambda: terminal.print_message(message))


def _select_serve_extra(model_options: ModelOptions, tasks: Sequence["Task"]) -> str:
    """Return the smallest extra that serves `tasks`. A mention model on a CPU needs no torch."""
    from firstread.models.checkpoint import MENTION_MANIFEST, get_model_directory
    from firstread.models.loader import select_default_models

    if model_options.model is not None:
        names = {str(model_options.model)}
    elif tasks and not model_options.needs_general_model:
        names = {name for task in tasks for name in select_default_models(task, None).values()}
    else:
        return "serve"
    needs_torch = (
        model_options.dtype == "bfloat16"
        or model_options.device not in ("auto", "cpu")
        or not all((get_model_directory(name) / MENTION_MANIFEST).is_file() for name in names)
    )
    return "serve" if needs_torch else "review"


def review_output(
    output_path: Annotated[Path, Argument(metavar="OUT", help="An output of `firstread label`.")],
    write: Annotated[
        bool, Option("--write", help="Write the annotations to OUT, and exit.")
    ] = False,
    finding: Annotated[
        str | None, Option(metavar="NAME", help="Open the Explore view on this finding.")
    ] = None,
    sample: Annotated[
        bool, Option("--sample", help="Open the blind sample. The queue shows model answers.")
    ] = False,
    seed: Annotated[int, Option(help="The seed of the random samples and the audit.")] = 0,
    browser: Annotated[bool, Option(help="Open the page, when run in a terminal.")] = True,
    host: _Host = "127.0.0.1",
    port: _Port = 8001,
    tls_cert: _TlsCertificate = None,
    tls_key: _TlsKey = None,
) -> None:
    """Explore an output, check uncertain answers, or label a blind sample, in a local web page."""
    _check_tls_options(tls_cert, tls_key)
    if sample and finding:
        raise BadParameter("--sample excludes --finding.")
    from firstread.cli import terminal
    from firstread.formats.writers import check_output_format
    from firstread.runs.output import rewrite_output
    from firstread.storage.store import open_finished_store

    check_output_format(output_path)
    with open_finished_store(output_path):
        pass  # A missing store is reported before a port is opened or a lock file is created.
    if not write:
        from firstread.server import http
        from firstread.server.review import create_review_app

        api_key = http.get_api_key()
        with http.open_listener(host, port, api_key) as listener:
            with terminal.stderr.status("Reading the run"):
                app = create_review_app(output_path, seed, api_key)
            server = http.create_http_server(app, tls_cert, tls_key)
            http.stop_on_signals(server, signal.SIGTERM, signal.SIGINT)
            url = http.format_url(host, listener, bool(tls_cert))
            url += f"/explore?{urlencode({'finding': finding})}" if finding else ""
            url += "/?mode=sample" if sample else ""
            terminal.print_message(
                f"Reviewing {output_path} at {url} (Ctrl+C stops and updates it)"
            )
            if browser and terminal.stderr.is_terminal:
                threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
            server.run([listener])
        signal.signal(signal.SIGINT, signal.default_int_handler)
    with terminal.stderr.status("Writing the output"):
        is_written = rewrite_output(output_path, force=write)
    template = "Wrote {}, with its annotations." if is_written else "{} is up to date."
    terminal.print_message(template.format(output_path))


def _check_tls_options(certificate: Path | None, key: Path | None) -> None:
    if key and not certificate:
        raise BadParameter("--tls-key needs --tls-cert.")
