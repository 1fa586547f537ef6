"""The `curate` commands."""

from itertools import islice
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option, Typer

from firstread.cli.options import Device, Overwrite
from firstread.schema.errors import InputError, OutputError
from firstread.schema.options import DEFAULT_GENERATOR

app = Typer(no_args_is_help=True, help="Generate labelled examples.")

DEFAULT_VERIFIER = "facebook/bart-large-mnli"
_PLANS_PER_PAIR = 10
_TOO_FEW_PAIRS_EXIT_CODE = 3

_ExamplesPath = Annotated[Path, Option("--out", "-o", help="The JSON Lines file to write.")]
_Count = Annotated[int, Option(min=1, help="The number of examples.")]
_Seed = Annotated[int, Option(help="The random seed.")]
_Family = Annotated[str | None, Option(help="The model's family, if it cannot be detected.")]


@app.command("contrastive")
def generate_contrastive_pairs(
    output_path: _ExamplesPath,
    scenarios: Annotated[
        Path | None, Argument(help="A YAML file of facts and rules. Default: the shipped one.")
    ] = None,
    pairs: Annotated[int, Option(min=1, help="Stop once this many pairs have passed.")] = 100,
    generator: Annotated[str, Option(help="A hub id, a directory or a URL.")] = DEFAULT_GENERATOR,
    verifier: Annotated[
        str, Option(help="An NLI classifier or a general model, of another family.")
    ] = DEFAULT_VERIFIER,
    generator_family: _Family = None,
    verifier_family: _Family = None,
    confidence: Annotated[
        float, Option(min=0.5, max=1, help="The probability that each verifier check must reach.")
    ] = 0.7,
    max_plans: Annotated[
        int | None, Option(min=1, help=f"The most plans to try. Default: {_PLANS_PER_PAIR} a pair.")
    ] = None,
    rejected: Annotated[Path | None, Option(help="Also write the rejected pairs here.")] = None,
    seed: _Seed = 0,
    device: Device = "auto",
    overwrite: Overwrite = False,
) -> None:
    """Generate pairs of texts, one small edit apart, on which a rule decides differently."""
    from firstread.cli import terminal
    from firstread.formats.labels import write_examples
    from firstread.models.remote_client import check_key_scope
    from firstread.storage.files import CURATION_RECORD_OUTPUT, REJECTED_PAIRS_OUTPUT, guard_output
    from firstread.synthetic.scenarios import load_scenarios, plan_pairs

    scenarios_by_name, record_path = load_scenarios(scenarios), Path(f"{output_path}.run.json")
    if rejected and rejected.resolve() in (output_path.resolve(), record_path.resolve()):
        raise InputError(f"{rejected} is another output. Name a different file with --rejected.")
    _guard_examples_file(output_path, overwrite, scenarios)
    guard_output(record_path, CURATION_RECORD_OUTPUT, overwrite, [scenarios])
    if rejected:
        guard_output(rejected, REJECTED_PAIRS_OUTPUT, overwrite, [scenarios])
    check_key_scope([generator, verifier])

    from firstread.synthetic.contrastive import open_pipeline
    from firstread.synthetic.models import load_generator, load_verifier, require_independent

    models = load_generator(generator, device), load_verifier(verifier, device)
    generator_identity, verifier_identity = (model.identity for model in models)
    generator_identity.add_family(generator_family)
    verifier_identity.add_family(verifier_family)
    require_independent(generator_identity, verifier_identity)
    terminal.print_message(
        f"Generator: {generator_identity.name}. Verifier: {verifier_identity.name}."
    )
    plans = islice(plan_pairs(scenarios_by_name, seed), max_plans or pairs * _PLANS_PER_PAIR)
    with open_pipeline(*models, confidence) as pipeline, terminal.show_progress("Pairs") as update:
        pipeline.generate_pairs(plans, pairs, update)

    rows = [
        (gate, reached, passed, terminal.format_percent(passed / reached if reached else None))
        for gate, (reached, passed) in pipeline.count_by_gate().items()
    ]
    terminal.print_table(["Gate", "Reached", "Passed", "Yield"], rows)
    if rejected:
        pipeline.write_rejected(rejected)
    if not (accepted := pipeline.accepted):
        raise InputError("No pair passed. Pass --rejected to see why, or a larger --generator.")
    write_examples(output_path, (e for draft in accepted for e in draft.build_examples()))
    settings = {"scenarios": list(scenarios_by_name), "seed": seed, "confidence": confidence}
    pipeline.write_run_record(record_path, settings)
    terminal.print_message(
        f"Wrote {len(accepted):,} pairs to {output_path}, from {pipeline.plan_count:,} plans."
    )
    if len(accepted) < pairs:
        terminal.print_message("That is fewer than --pairs. Raise --max-plans: calls are cached.")
        raise Exit(_TOO_FEW_PAIRS_EXIT_CODE)


@app.command("policies")
def generate_policies(
    output_path: _ExamplesPath, count: _Count = 1000, seed: _Seed = 0, overwrite: Overwrite = False
) -> None:
    """Generate cases with random policy rule trees, and three questions on each."""
    _generate_file("policies", output_path, count, seed, overwrite)


@app.command("none-of-the-above")
def generate_none_of_the_above(
    output_path: _ExamplesPath, count: _Count = 1000, seed: _Seed = 0, overwrite: Overwrite = False
) -> None:
    """Generate pairs of choices, in which one edit makes "none of these" the answer."""
    _generate_file("none_of_the_above", output_path, count, seed, overwrite)


@app.command("hard")
def generate_hard_suite(
    suite: Annotated[
        Literal["date_arithmetic", "multi_hop", "paraphrase"], Argument(help="The suite's name.")
    ],
    output_path: _ExamplesPath,
    count: _Count = 400,
    seed: _Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Generate out-of-domain test problems. Do not train on them."""
    _generate_file(suite, output_path, count, seed, overwrite)


@app.command("specialist")
def rebuild_specialist(
    name: Annotated[
        Literal["chest-en", "chest-es", "follow-up-en-es"], Argument(help="The specialist's name.")
    ],
    output_directory: Annotated[Path, Option("--out", "-o", help="The directory to write.")],
    seed: _Seed = 0,
    steps: Annotated[int | None, Option(min=1, help="Default: the shipped model's.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Generate code-labelled text, and rebuild a shipped specialist from it."""
    from firstread.cli import terminal
    from firstread.training.saving import guard_model_directory
    from firstread.training.shipped import build_shipped_specialist

    guard_model_directory(output_directory, overwrite)
    with terminal.show_progress("Training") as update:
        build_shipped_specialist(name, output_directory, seed, steps, update)
    terminal.print_message(f"Wrote {output_directory}.")


def _generate_file(family: str, path: Path, count: int, seed: int, overwrite: bool) -> None:
    from firstread.cli import terminal
    from firstread.formats.labels import write_examples
    from firstread.synthetic.examples import GENERATORS, HARD_SUITES

    _guard_examples_file(path, overwrite)
    examples = {**GENERATORS, **HARD_SUITES}[family](count, seed)
    terminal.print_message(f"Wrote {write_examples(path, examples):,} examples to {path}.")


def _guard_examples_file(path: Path, overwrite: bool, input_path: Path | None = None) -> None:
    from firstread.storage.files import EXAMPLES_OUTPUT, guard_output

    if path.suffix.lower() != ".jsonl":
        raise OutputError(f"Cannot write '{path.name}': --out must be a .jsonl file.")
    guard_output(path, EXAMPLES_OUTPUT, overwrite, [input_path])
