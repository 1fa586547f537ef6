"""The `firstread` command: its subcommands, process settings and error reporting."""

import atexit
import gc
import io
import logging
import os
import sys
import threading
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

import firstread
from firstread.cli import ask, curate, evaluate, follow_ups, label, options, search, serve, train
from firstread.schema.errors import FirstreadError
from firstread.schema.extras import report_missing_extra

_START_UP_SECONDS = 10
_START_UP_ALLOCATIONS = 1_000_000


def configure_process() -> None:
    # Redirected output on Windows has a code page that lacks most characters.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # The search for plugins reads the metadata of every installed package.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")


def _defer_garbage_collection() -> None:
    """Raise the collection threshold during start-up, and never scan start-up's objects again.

    torch and transformers create a million long-lived objects. Scanning those takes a third of a
    short command's time.
    """
    default_thresholds = gc.get_threshold()
    gc.set_threshold(_START_UP_ALLOCATIONS)
    atexit.register(gc.freeze)

    def resume_collection() -> None:
        gc.freeze()
        gc.set_threshold(*default_thresholds)

    timer = threading.Timer(_START_UP_SECONDS, resume_collection)
    timer.daemon = True
    timer.start()


_EXTRAS_BY_COMMAND = {"fit": "eval"}
"""The extra of each command that has no extra of its own name."""

# A traceback's local variables would hold report text.
app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
_COMMANDS: dict[str, Callable[..., None]] = {
    "ask": ask.ask_questions,
    "label": label.label_records,
    "export": label.export_output,
    "search": search.search_output,
    "follow-ups": follow_ups.write_follow_ups,
    "review": serve.review_output,
    "calibrate": evaluate.calibrate_model,
    "eval": evaluate.evaluate_models,
    "fit": train.fit_model,
    "train": train.train_model,
    "serve": serve.serve_api,
    "save": train.save_offline_copy,
    "tasks": ask.list_tasks,
}
for command_name, command in _COMMANDS.items():
    app.command(command_name)(options.expand_groups(command))
app.add_typer(curate.app, name="curate")


@app.command("bench", context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def run_benchmark(
    context: typer.Context,
    suite: Annotated[str, typer.Option(help="The suite to run.")] = "speed",
) -> None:
    """Measure speed, memory and fidelity.

    In the root of a checkout, `python -m benchmarks --help` lists the options.
    """
    # The path comes from the installed package, so that no code runs from the current directory.
    source_directory = Path(firstread.__file__).resolve().parents[1]
    checkout = source_directory.parent
    if source_directory.name != "src" or not (checkout / "benchmarks" / "__main__.py").is_file():
        sys.exit(
            "Error: The benchmarks are not in the installed package. In a checkout of firstread,"
            f' run: pip install -e ".[bench]" && python -m benchmarks {suite} INPUT [OPTIONS]'
        )
    sys.path.insert(0, str(checkout))
    benchmarks = import_module("benchmarks.__main__")
    benchmarks.app([suite, *context.args], prog_name=benchmarks.PROGRAM_NAME)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print(f"firstread {firstread.__version__}")
        raise typer.Exit


@app.callback()
def _handle_global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """A probability for every allowed answer, in one forward pass, on your own hardware."""


class _TerminalHandler(logging.Handler):
    """Prints log messages, such as the path of a backup, without corrupting a progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        from firstread.cli import terminal

        terminal.print_message(record.getMessage())


def main(command: typer.Typer = app, program_name: str = "firstread") -> None:
    """The entry point of a process. Frozen objects are never collected, so call it only once."""
    _defer_garbage_collection()
    run_cli(command, program_name)


def run_cli(command: typer.Typer = app, program_name: str = "firstread") -> None:
    """Run the command in `sys.argv`, without changing the garbage collector's settings."""
    configure_process()
    for logger_name in ("firstread.models.checkpoint", "firstread.storage.files"):
        logging.getLogger(logger_name).handlers = [_TerminalHandler()]
    name = sys.argv[1] if command is app and sys.argv[1:] else "bench"
    try:
        with report_missing_extra(_EXTRAS_BY_COMMAND.get(name, name)):
            command(prog_name=program_name)
    except FirstreadError as error:
        sys.exit(f"Error: {error}")
