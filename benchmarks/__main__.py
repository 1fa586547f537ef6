"""The command line of the benchmarks."""

from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated

from typer import Argument, BadParameter, Option, Typer

from firstread.cli import options
from firstread.cli.app import main
from firstread.schema.options import ModelOptions

PROGRAM_NAME = "python -m benchmarks"
# Each suite is imported on use, because some need optional dependencies.
SUITES = {
    "speed": "speed:measure_speed",
    "sizes": "speed:measure_sizes",
    "vision": "speed:measure_vision",
    "precision": "accuracy:measure_precision",
    "calibration": "accuracy:measure_error_guarantee",
    "extraction": "accuracy:measure_extraction",
    "serving": "serving:measure_serving",
    "overload": "serving:measure_overload",
    "training": "training:measure_training",
}

# A traceback's local variables would hold report text.
app = Typer(add_completion=False, pretty_exceptions_enable=False)


@app.command()
@options.expand_groups
def run_suite(
    *,
    suite: Annotated[str, Argument(help=f"One of {', '.join(SUITES)}.")],
    input_path: options.InputFile,
    task_name: Annotated[
        str | None,
        Option(
            "--task", help="A built-in task or a YAML file. Without it, training reads examples."
        ),
    ] = None,
    llama_server: Annotated[
        Path | None, Option(exists=True, dir_okay=False, help="A llama-server to compare with.")
    ] = None,
    gguf: Annotated[
        list[Path] | None,
        Option(exists=True, dir_okay=False, help="The same model for llama-server. Repeatable."),
    ] = None,
    openvino: Annotated[
        bool, Option("--openvino", help="Also compare a report model's speed with OpenVINO.")
    ] = False,
    records: Annotated[
        int | None, Option(min=1, help="The number of records. Each suite has its own default.")
    ] = None,
    repeats: Annotated[int, Option(min=1, help="How often each timing is repeated.")] = 3,
    table: options.TableArguments,
    model: options.ModelName = None,
    dtype: options.DtypeName = "auto",
    device: options.Device = "auto",
) -> None:
    """Measure speed, memory and fidelity on this machine, with your records."""
    if suite not in SUITES:
        raise BadParameter(f"There is no suite '{suite}'. Use {', '.join(SUITES)}.")
    if bool(llama_server) != bool(gguf):
        raise BadParameter("--llama-server and --gguf must be given together.")
    if openvino and not (find_spec("openvino") and find_spec("nncf")):
        raise BadParameter("--openvino needs: pip install openvino nncf")
    if suite == "training" and (model is None or dtype == "int8" or gguf):
        raise BadParameter("training needs a base as --model, and takes no int8 or llama-server.")
    if task_name is None and suite != "training":
        raise BadParameter("Name the questions with --task.")
    if task_name is None and not input_path.is_file():
        raise BadParameter(f"There is no file {input_path}.")
    from benchmarks.workload import LlamaServerOptions, Workload
    from firstread.cli import terminal

    workload = Workload(
        input_path,
        table.get_input_options(),
        task_name,
        ModelOptions(model, dtype, device),
        records,
        repeats,
        [LlamaServerOptions(llama_server, path) for path in gguf or () if llama_server],
        openvino,
    )
    header, *rows = resolve_name(f"benchmarks.{SUITES[suite]}")(workload)
    terminal.print_table(header, rows)


if __name__ == "__main__":
    main(app, PROGRAM_NAME)
