"""Sets up .venv with pinned versions, then runs a demo or the tests. Needs only Python."""

import argparse
import hashlib
import os
import signal
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
ARCHIVE_OUTPUT = "demo/labels.csv"

COMMANDS = {
    "explore": ("review", ["firstread", "review", ARCHIVE_OUTPUT, "--finding", "fracture"]),
    "demo": ("", ["firstread", "label", "examples/ct_reports.csv", "--task", "ct-chest"]),
    "test": ("dev", ["pytest", "--numprocesses=auto", "--maxprocesses=4"]),
    "install": ("dev", ["firstread", "--version"]),
}


def install(extra: str) -> None:
    requirements = b"".join((ROOT / n).read_bytes() for n in ("pyproject.toml", "constraints.txt"))
    done = ENVIRONMENT / f"installed-{extra}-{hashlib.sha256(requirements).hexdigest()[:12]}"
    if done.exists():
        return
    print(f"Installing into {ENVIRONMENT}. The first time takes a few minutes.", flush=True)
    venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    requirement = f".[{extra}]" if extra else "."
    python("pip", "install", "--quiet", "-c", "constraints.txt", "--editable", requirement)
    done.touch()


def python(*arguments: str) -> None:
    if status := subprocess.call([PYTHON, "-m", *arguments], cwd=ROOT):
        sys.exit(status)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=COMMANDS)
    arguments, passed_on = parser.parse_known_args()
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("firstread needs Python 3.11 or later.")
    extra, command = COMMANDS[arguments.command]
    install(extra)
    # pip compiles no editable package. With PYTHONDONTWRITEBYTECODE set, every process would.
    python("compileall", "-q", "src")
    if arguments.command == "explore":
        (ROOT / ARCHIVE_OUTPUT).parent.mkdir(exist_ok=True)
        options = ("--task", "whole-body", "-o", ARCHIVE_OUTPUT)
        python("firstread", "label", "examples/archive.csv", *options)
        # The server gets Ctrl+C too, and must not be killed while it writes the output.
        signal.signal(signal.SIGINT, lambda *_: None)
    python(*command, *passed_on)


if __name__ == "__main__":
    main()
