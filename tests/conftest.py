import copy
import gc
import os
import sys
from functools import cache, partial
from pathlib import Path
from types import SimpleNamespace

import huggingface_hub
import pytest
from hypothesis import settings
from typer.main import get_command

import firstread as fr
from firstread.cli.app import run_cli
from firstread.models.loader import get_default_model
from firstread.models.mention import model as mention_model
from firstread.models.mention.manifest import MentionManifest
from firstread.schema.options import DEFAULT_GENERATOR, DEFAULT_MODEL
from firstread.tasks import list_shipped_models
from tests.support import SMALL_MODEL, save_first_layers

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

# One worker runs each of these directories whole, so that its servers and models start once.
SINGLE_WORKER_DIRECTORIES = {"server", "vision"}
# These run last. Their files are short, so that no worker waits long for another at the end.
FAST_DIRECTORIES = {"analytics", "evaluation", "images", "pipeline", "text"}


def pytest_configure(config):
    """Give each parallel worker one thread. With one for every core, they slow each other.

    This runs before the workers start, because NumPy reads the variables on import.
    """
    if config.getoption("numprocesses", None):
        for variable in ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"):
            os.environ.setdefault(variable, "1")


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Keep the garbage collector from scanning the million objects that the imports create."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.set_threshold(10_000)
        gc.enable()


def pytest_collection_modifyitems(items):
    """Order and group the tests for `--dist=loadgroup`. By default, each file is a group."""
    items.sort(key=lambda item: item.path.parent.name in FAST_DIRECTORIES)
    for item in items:
        directory = item.path.parent.name
        is_whole = directory in SINGLE_WORKER_DIRECTORIES
        group = directory if is_whole else f"{directory}.{item.path.stem}"
        item.add_marker(pytest.mark.xdist_group(group))


@pytest.fixture(scope="session", autouse=True)
def cached_start_up():
    """Build each command's parser, and load the shipped mention model's files, once in a process.

    Each test still gets its own model with empty caches. Any other directory is always loaded.
    """
    shipped_directory, stages = list_shipped_models()["mentions"], {}
    read_manifest, load_stages = MentionManifest.from_directory, mention_model.load_stages
    read_shipped_manifest = cache(partial(read_manifest, shipped_directory))

    def get_manifest(directory):
        is_shipped = directory == shipped_directory
        return read_shipped_manifest() if is_shipped else read_manifest(directory)

    def get_stages(directory, manifest, create_runtime):
        model = create_runtime.__self__
        # A torch runtime depends on the CPU features, which tests simulate.
        if directory != shipped_directory or model._uses_torch:
            return load_stages(directory, manifest, create_runtime)
        if (precision := model.fingerprint.precision) not in stages:
            stages[precision] = load_stages(directory, manifest, create_runtime)
        return list(map(copy.copy, stages[precision]))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("typer.main.get_command", cache(get_command))
        patch.setattr(MentionManifest, "from_directory", get_manifest)
        patch.setattr(mention_model, "load_stages", get_stages)
        yield


@pytest.fixture(scope="session", autouse=True)
def blocked_large_models():
    """Fail a test that requests a model of several gigabytes, even where it is already cached."""
    download = huggingface_hub.snapshot_download

    def download_small_model(repository, **settings):
        if repository in (DEFAULT_MODEL, DEFAULT_GENERATOR):
            pytest.fail(f"{repository} is too large for a test. Use SMALL_MODEL.")
        return download(repository, **settings)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(huggingface_hub, "snapshot_download", download_small_model)
        yield


@pytest.fixture(autouse=True)
def isolated_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("FIRSTREAD_CACHE", str(tmp_path / "cache"))


@pytest.fixture(scope="session")
def float32_labeller():
    return fr.load(SMALL_MODEL, dtype="float32", device="cpu")


@pytest.fixture(scope="session")
def default_labeller():
    """The default model of the chest tasks."""
    return fr.load(get_default_model(fr.load_task("cxr")), dtype="float32")


@pytest.fixture(scope="session")
def english_labeller():
    return fr.load("chest-en", dtype="float32")


@pytest.fixture(params=["default_labeller", "english_labeller"], ids=["default", "specialist"])
def chest_labeller(request):
    """Each shipped model that answers the English chest tasks."""
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def data_directory():
    default = Path(__file__).parents[2] / "shared" / "data"
    directory = Path(os.environ.get("FIRSTREAD_DATA", default))
    if not (directory / "openi").is_dir():
        pytest.skip("needs the public datasets: set FIRSTREAD_DATA")
    return directory


@pytest.fixture(scope="session")
def shallow_encoder(tmp_path_factory):
    """A `--base` with the first of the default encoder's six layers, which trains faster."""
    from firstread.models.encoder import DEFAULT_ENCODER

    return save_first_layers(DEFAULT_ENCODER, 1, tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="session")
def shallow_model(tmp_path_factory):
    """The first two of `SMALL_MODEL`'s 30 layers, for tests that need no correct answer."""
    return save_first_layers(SMALL_MODEL, 2, tmp_path_factory.mktemp("decoder"))


@pytest.fixture(scope="session")
def shallow_labeller(shallow_model):
    return fr.load(shallow_model, dtype="float32", device="cpu")


@pytest.fixture
def limit_epochs(monkeypatch):
    """Return a function that limits the epochs of a fit on reports. A small table gets twelve."""
    return partial(monkeypatch.setattr, "firstread.training.fitters._MAX_EPOCHS")


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    """Return a function that runs the CLI in this process, so that torch is imported once."""
    monkeypatch.chdir(tmp_path)

    def run_command(*arguments):
        monkeypatch.setattr(sys, "argv", ["firstread", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_info:
            run_cli()
        out, err = capsys.readouterr()
        code = exit_info.value.code
        if isinstance(code, str):
            code, err = 1, err + code
        return SimpleNamespace(code=code, out=out, err=err)

    return run_command


def pytest_make_parametrize_id(val, argname):
    """Name binary parameters by position. A gzip or zip timestamp would differ between workers."""
    return argname if isinstance(val, bytes) else None


@pytest.fixture(scope="session")
def check_accessibility():
    """Return a function that fails if axe-core finds a serious or critical violation on a page."""
    # Node resolves a package by searching the parent directories.
    paths = [parent / "node_modules/axe-core/axe.min.js" for parent in Path(__file__).parents]
    script = next((path.read_text("utf-8") for path in paths if path.is_file()), None)

    def check_page(page):
        if script is None:
            pytest.skip("needs axe-core: run `npm install --no-package-lock --prefix tests`")
        # The Content Security Policy would block a script element, and the requests of `preload`.
        if not page.evaluate("'axe' in window"):
            page.evaluate(f"() => {{ {script}\n}}")
        results = page.evaluate("axe.run({preload: false, resultTypes: ['violations']})")
        failures = [
            f"{rule['id']} ({rule['impact']}): {rule['help']}\n"
            f"  {node['target']}: {node['html']}\n  {node['failureSummary']}"
            for rule in results["violations"]
            if rule["impact"] in ("serious", "critical")
            for node in rule["nodes"]
        ]
        if failures:
            pytest.fail("\n\n".join(failures), pytrace=False)

    return check_page
