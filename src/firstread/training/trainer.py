"""Train a decision model with LoRA, from its first step or checkpoint to its model directory.

`Trainer` runs the steps, saves checkpoints, fits the temperatures on held-out examples, and writes
the model. `LoraModel` computes its logits and gradients.
"""

import json
import math
import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from random import Random
from typing import Any, NamedTuple, TypeVar

import numpy as np
import peft
import torch
from accelerate import PartialState
from accelerate.utils import broadcast_object_list, gather_object, reduce
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from torch import Tensor, nn
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from firstread.engine import hardware
from firstread.engine.branches import Branch
from firstread.engine.inference import choose_precision, get_weights_dtype
from firstread.engine.training import create_training_engine
from firstread.formats.labels import serialize_example
from firstread.models import checkpoint
from firstread.models.checkpoint import (
    TRAINED_MANIFEST_FILE,
    ModelDesign,
    TrainedManifest,
    get_question_shape,
    get_weights_file_name,
)
from firstread.models.llm import QuestionPlan, ScoringEngine, run_plans
from firstread.models.specialist import read_weights
from firstread.models.trained import SCORER_PREFIX, create_scorer
from firstread.schema.cases import Example, Floats
from firstread.schema.errors import FirstreadError, InputError, ModelError, OutputError
from firstread.schema.options import Dtype, Precision
from firstread.schema.states import get_state_text, hash_json
from firstread.storage import files
from firstread.training.loop import Optimizer, ProgressCallback
from firstread.training.recipe import Dataset, Objective, Recipe, schedule_examples
from firstread.training.saving import get_pinned_name, guard_model_directory, replace_manifest

_CHECKPOINT_NAME, _CHECKPOINT_FORMAT = "checkpoint.safetensors", "1"
_RECORD_NAME, _RECORD_FORMAT = "training.json", 1
# A Gaussian prior on the log temperature, so that a few correct cases do not yield certainty.
_TEMPERATURE_PRIOR_SCALE = 0.5
_MIN_ANSWERS_PER_SHAPE = 100

_CARD = """# {name}

A firstread {kind} model: LoRA on `{base}`, trained on {families}.
`training.json` holds the recipe and the held-out results.

Its weights were learned from that data, so they fall under its terms: protect this directory as
you protect the data. It is not a medical device. Validate it with `firstread eval` on your cases.
"""

_Item = TypeVar("_Item")
_Answers = Sequence[tuple[Floats, Sequence[float]]]
"""Pairs of logits and a label, each of shape (options,)."""
_ScoredExample = tuple[Example, dict[str, Tensor]]
"""An example and its (heads, options) logits by question. Only row 0 is used in inference."""


@dataclass(frozen=True)
class TrainingOptions:
    output_directory: Path
    recipe_path: Path
    dtype: Dtype
    device: str
    restart: bool
    overwrite: bool


class _HeldOutResults(NamedTuple):
    temperature: float
    temperatures: dict[str, float]
    examples: list[Example]
    logits: list[dict[str, Floats]]
    """For each example, divided by the temperature."""


class Trainer:
    """One training run, which resumes from the output directory's checkpoint if there is one.

    Under a distributed launcher each process takes a shard of every batch, so the result does not
    depend on their number. Only the main process accesses the output directory.
    """

    def __init__(self, recipe: Recipe, datasets: list[Dataset], options: TrainingOptions) -> None:
        self._recipe, self._datasets, self._directory = recipe, datasets, options.output_directory
        self._checkpoint_path = self._directory / _CHECKPOINT_NAME
        device = hardware.choose_device(options.device)
        self.processes = PartialState(cpu=device.type == "cpu")
        if is_main := self.processes.is_main_process:
            _guard_outputs(options)
        self.initial = InitialModel.from_recipe(recipe)
        self._schedule = schedule_examples(datasets, recipe)
        if recipe.epochs and not self._schedule:
            raise InputError(f"With epochs {recipe.epochs}, no example would be trained on.")
        device = device if self.processes.num_processes == 1 else self.processes.device
        self.model = LoraModel(self.initial, options.dtype, device, recipe.seed)
        groups = [{"params": list(self.model.parameters.values()), "lr": recipe.learning_rate}]
        self.optimizer = Optimizer(groups, math.ceil(len(self._schedule) / recipe.batch_size))
        self._elapsed_seconds = 0.0

        self._held_out = [example for dataset in datasets for example in dataset.held_out]
        examples = [*map(self._get_example, range(len(self._schedule))), *self._held_out]
        self.model.check_lengths(self._get_shard(examples), recipe.max_tokens)
        self._data_hash = hash_json([hash_json(serialize_example(e)) for e in examples])
        # Paths may differ between machines, so the hashes of their content replace them.
        settings = recipe.model_dump(exclude={"base", "start_from", "data", "checkpoint_seconds"})
        weights = (self.initial.base.weights, self.initial.weights_file)
        self._run_hash = hash_json([settings, *weights, self._data_hash])

        path = self._checkpoint_path
        if is_main and (options.restart or files.has_other_content(path, _CHECKPOINT_OUTPUT)):
            _discard_checkpoint(path)
        state = _read_checkpoint(path, self._run_hash) if is_main and path.exists() else None
        if state := broadcast_object_list([state])[0]:
            self.model.load_weights(state.weights)
            self.optimizer.restore_state(state.step, state.moments)
            self._elapsed_seconds = state.seconds

    def run_steps(
        self, on_progress: ProgressCallback, on_checkpoint: Callable[[int, float], None]
    ) -> None:
        """Train. `on_checkpoint` receives the step, and the mean loss since the last checkpoint."""
        first_step, step_count = self.optimizer.completed_steps, self.optimizer.step_count
        batch_size, losses, checkpoint_time = self._recipe.batch_size, [], time.monotonic()
        for step in range(first_step, step_count):
            on_progress(step - first_step, step_count - first_step)
            indices = range(len(self._schedule))[step * batch_size : (step + 1) * batch_size]
            losses.append(self._run_step(list(map(self._get_example, indices))))
            seconds = time.monotonic() - checkpoint_time
            if seconds >= self._recipe.checkpoint_seconds or step + 1 == step_count:
                self._elapsed_seconds += seconds
                checkpoint_time += seconds
                if self.processes.is_main_process:
                    self._write_checkpoint()
                on_checkpoint(step + 1, float(np.mean(losses)))
                losses.clear()

    @torch.no_grad()
    def evaluate_held_out(self, on_progress: ProgressCallback) -> _HeldOutResults:
        """Score the held-out examples, and fit the temperatures on them."""
        examples, indices = self._held_out, self._get_shard(range(len(self._held_out)))
        shard: list[dict[str, Floats]] = []
        for scored in self.model.score_examples(self._get_shard(examples)):
            shard += [{n: v[0].cpu().double().numpy() for n, v in row.items()} for _, row in scored]
            on_progress(len(shard), len(indices))
        by_index = dict(gather_object(list(zip(indices, shard, strict=True))))
        logits = [by_index[index] for index in range(len(examples))]
        by_shape = defaultdict(list)
        for example, row in zip(examples, logits, strict=True):
            for name, question in example.questions.items():
                if not np.isfinite(row[name]).all():
                    raise ModelError("The model's output is not finite. Try --dtype float32.")
                by_shape[get_question_shape(question)].append((row[name], example.labels[name]))
        overall, temperatures = fit_temperatures(by_shape)
        for example, row in zip(examples, logits, strict=True):
            for name, question in example.questions.items():
                row[name] = row[name] / temperatures.get(get_question_shape(question), overall)
        return _HeldOutResults(overall, temperatures, examples, logits)

    def save_model(self, held_out: _HeldOutResults, metrics: Mapping[str, Any]) -> None:
        """Write the model and the training record, and delete the checkpoint."""
        directory, initial, weights = self._directory, self.initial, save(self.model.get_weights())
        manifest = TrainedManifest(
            base=initial.base_name,
            base_weights=initial.base.weights,
            design=initial.design,
            weights_file=get_weights_file_name(weights),
            temperature=held_out.temperature,
            temperatures=held_out.temperatures,
        )
        families = ", ".join(dataset.source.family for dataset in self._datasets)
        families += ", after earlier training" if initial.weights else ""
        name, kind = directory.resolve().name, initial.design.kind
        card = _CARD.format(name=name, kind=kind, base=initial.base_name, families=families)
        files.write_bytes(directory / manifest.weights_file, weights)
        text = manifest.model_dump_json(indent=1)
        replace_manifest(directory / TRAINED_MANIFEST_FILE, text, card, [manifest.weights_file])
        recipe = self._recipe.model_dump(mode="json", exclude_none=True)
        record = {
            "format": _RECORD_FORMAT,
            "recipe": recipe | initial.design.model_dump(),
            "started_from": initial.weights_file,
            "data_sha256": self._data_hash,
            "examples": len(self._schedule),
            "steps": self.optimizer.step_count,
            "seconds": round(self._elapsed_seconds, 1),
            "precision": self.model.precision,
            "hardware": hardware.describe_device(self.model.device),
            "processes": self.processes.num_processes,
            "versions": {p: version(p) for p in ("firstread", "torch", "transformers", "peft")},
            "held_out": metrics,
        }
        files.write_text(directory / _RECORD_NAME, json.dumps(record, indent=1, allow_nan=False))
        _discard_checkpoint(self._checkpoint_path)

    def _get_example(self, index: int) -> Example:
        """Augment with a seed that depends only on `index`, so that a resumed run is exact."""
        dataset, example = self._schedule[index]
        return dataset.augment_example(example, Random(f"{self._recipe.seed} {index}"))

    def _get_shard(self, items: Sequence[_Item]) -> Sequence[_Item]:
        return items[self.processes.process_index :: self.processes.num_processes]

    def _run_step(self, batch: list[Example]) -> float:
        weight = 1 / sum(len(example.questions) for example in batch)
        shard = self._get_shard(batch)
        loss = self.model.accumulate_gradients(shard, self._recipe.objective, weight)
        # A head that this shard did not use has no gradient yet.
        parameters = self.model.parameters.values()
        gradients = [torch.zeros_like(p) if p.grad is None else p.grad for p in parameters]
        if self.processes.num_processes > 1:
            parts = [*gradients, loss]
            summed = reduce(torch.cat([part.flatten() for part in parts]), "sum")
            *gradients, loss = summed.split([part.numel() for part in parts])
        for parameter, gradient in zip(parameters, gradients, strict=True):
            parameter.grad = gradient.view_as(parameter)
        if not math.isfinite(loss.item() + self.optimizer.apply_gradients().item()):
            raise ModelError(
                f"The loss or gradient is not finite at step {self.optimizer.completed_steps:,}."
                " Lower learning_rate or pass --dtype float32, with --restart."
            )
        return loss.item()

    def _write_checkpoint(self) -> None:
        tensors = {f"weights/{key}": value for key, value in self.model.get_weights().items()}
        tensors |= {f"moments/{key}": value for key, value in self.optimizer.get_moments().items()}
        metadata = {"format": _CHECKPOINT_FORMAT, "run": self._run_hash}
        metadata |= {
            "step": str(self.optimizer.completed_steps),
            "seconds": str(self._elapsed_seconds),
        }
        files.write_bytes(self._checkpoint_path, save(tensors, metadata), is_tracked=False)


@dataclass(frozen=True)
class InitialModel:
    """A plain base, or a base with the weights of a previous training run."""

    base: checkpoint.Checkpoint
    base_name: str
    design: ModelDesign
    weights: dict[str, Tensor] | None = None
    weights_file: str | None = None

    @classmethod
    def from_recipe(cls, recipe: Recipe) -> "InitialModel":
        if recipe.start_from is None:
            base = checkpoint.find_checkpoint(recipe.base or "")
            return cls(base, get_pinned_name(base), recipe.design)
        path = recipe.start_from.expanduser()
        if not (path / TRAINED_MANIFEST_FILE).is_file():
            raise ModelError(f"start_from: {path} is not a directory that `firstread train` wrote.")
        manifest = TrainedManifest.from_directory(path)
        requested = recipe.model_dump(exclude_unset=True)
        for key, value in sorted(manifest.design):
            if requested.get(key, value) != value:
                raise ModelError(f"{path} has {key} {value}, which more training cannot change.")
        base = checkpoint.find_base_checkpoint(path, manifest.base, manifest.base_weights)
        if recipe.base and checkpoint.find_checkpoint(recipe.base).weights != base.weights:
            raise ModelError(f"{path} was trained on {manifest.base}, not {recipe.base}.")
        weights = read_weights(path, manifest.weights_file)
        return cls(base, manifest.base, manifest.design, weights, manifest.weights_file)


class LoraModel:
    """A frozen base with trainable LoRA factors and a trainable scorer."""

    def __init__(
        self,
        initial: InitialModel,
        dtype: Dtype,
        device: torch.device,
        seed: int,
        create_engine: Callable[[Any, Precision], ScoringEngine] = create_training_engine,
    ) -> None:
        base = initial.base
        config = checkpoint.load_component(AutoConfig, base)
        tokenizer = checkpoint.load_component(AutoTokenizer, base)
        self.device, self.precision = device, choose_precision(dtype, config, device, False)
        self.context_length: int = getattr(
            config.get_text_config(), "max_position_embeddings", tokenizer.model_max_length
        )
        self._scorer = create_scorer(initial.design)
        self._chat = self._scorer.create_chat_format(tokenizer)
        weights_dtype = get_weights_dtype(self.precision)
        model = checkpoint.load_pretrained(AutoModelForCausalLM, base, weights_dtype)
        with torch.random.fork_rng(devices=[]), checkpoint.wrap_loading_errors(base.name):
            torch.manual_seed(seed)
            factors = add_lora(model, initial.design)
            self._scorer.attach_to_model(model, self._chat, initial.design)
        model.to(device)
        self._scorer.to(device)
        self.parameters = factors | dict(self._scorer.named_parameters(SCORER_PREFIX.rstrip(".")))
        if initial.weights:
            self.load_weights(initial.weights)
        self._engine = create_engine(model, self.precision)

    def get_weights(self) -> dict[str, Tensor]:
        return {name: value.detach().cpu() for name, value in self.parameters.items()}

    @torch.no_grad()
    def load_weights(self, weights: Mapping[str, Tensor]) -> None:
        shapes = {name: value.shape for name, value in weights.items()}
        if shapes != {name: value.shape for name, value in self.parameters.items()}:
            raise ModelError("The shapes of the saved weights do not match this base and design.")
        for name, parameter in self.parameters.items():
            parameter.copy_(weights[name])

    def check_lengths(self, examples: Iterable[Example], max_tokens: int) -> None:
        """Raise `InputError` for an example that is invalid or would have to be truncated."""
        for example in examples:
            description = f"Example '{example.id}' of '{example.family}'"
            try:
                _, branches, _ = self._encode_example(example)
            except FirstreadError as error:
                raise InputError(f"{description}: {error}") from None
            length = max(len(branch.tokens) for branch in branches)
            if length > min(self.context_length, max_tokens):
                limit = f"max_tokens is {max_tokens:,}. Raise that if memory allows"
                if length > self.context_length:
                    limit = f"the model's context length is {self.context_length:,}"
                raise InputError(f"{description} has {length:,} tokens, and {limit}.")

    def accumulate_gradients(
        self, examples: Iterable[Example], objective: Objective, weight: float
    ) -> Tensor:
        """Add the gradient of `weight` times the questions' summed loss, and return that loss."""
        total = torch.zeros((), device=self.device)
        for scored in self.score_examples(examples):
            terms = [
                compute_loss(objective, row, row.new_tensor(example.labels[name])) / len(rows)
                for example, logits in scored
                for name, rows in logits.items()
                for row in rows
            ]
            loss = torch.stack(terms).sum() * weight
            loss.backward()
            total += loss.detach()
        return total

    def score_examples(self, examples: Iterable[Example]) -> Iterator[list[_ScoredExample]]:
        """Yield one forward pass at a time, so that its graph can be freed before the next."""
        batch: list[tuple[Example, QuestionPlan, list[Branch]]] = []
        batch_tokens = 0
        for example in examples:
            plan, branches, token_count = self._encode_example(example)
            if batch and batch_tokens + token_count > self._engine.pass_tokens:
                yield self._score_batch(batch)
                batch, batch_tokens = [], 0
            batch.append((example, plan, branches))
            batch_tokens += token_count
        if batch:
            yield self._score_batch(batch)

    def _encode_example(self, example: Example) -> tuple[QuestionPlan, list[Branch], int]:
        plan = self._scorer.create_plan(self._chat, example.questions)
        state = self._chat.encode_state(get_state_text(example.state))
        token_count = len(state) + plan.token_count - len(self._chat.prefix_tokens)
        return plan, plan.build_branches(state), token_count

    def _score_batch(
        self, batch: Sequence[tuple[Example, QuestionPlan, list[Branch]]]
    ) -> list[_ScoredExample]:
        outputs = run_plans(
            self._engine.compute_outputs, [(plan, branches) for _, plan, branches in batch]
        )
        heads = (self._scorer.compute_training_logits(plan, output) for plan, output in outputs)
        return [
            (example, {name: torch.cat([head[name] for head in logits]) for name in logits[0]})
            for (example, _, _), logits in zip(batch, heads, strict=True)
        ]


def add_lora(model: Any, design: ModelDesign) -> dict[str, nn.Parameter]:
    """Add LoRA to every linear layer except the output head. Return its factors, in float32."""
    head = model.get_output_embeddings()
    layers = [n for n, m in model.named_modules() if isinstance(m, nn.Linear) and m is not head]
    if not layers:
        raise ModelError(f"{type(model).__name__} has no linear layers to add LoRA to.")
    config = peft.LoraConfig(r=design.rank, lora_alpha=design.alpha, target_modules=layers)
    peft.inject_adapter_in_model(config, model)
    factors = {name: p for name, p in model.named_parameters() if p.requires_grad}
    for factor in factors.values():
        factor.data = factor.data.float()
    return {name.replace(".default.", "."): factor for name, factor in factors.items()}


def compute_loss(objective: Objective, log_probabilities: Tensor, label: Tensor) -> Tensor:
    """Apply a proper scoring rule to a soft label. Probability outside the options is penalized."""
    if objective == "brier":
        log_mass = log_probabilities.logsumexp(dim=0)
        return ((log_probabilities - log_mass).exp() - label).square().sum() - log_mass
    return -(label * log_probabilities).sum()


def fit_temperatures(by_shape: Mapping[str, _Answers]) -> tuple[float, dict[str, float]]:
    """Fit an overall temperature, and one for each frequent question shape, shrunk towards it.

    Training overfits some shapes more than others, so a single temperature is not enough.
    """
    overall = fit_temperature([answer for answers in by_shape.values() for answer in answers])
    return overall, {
        shape: overall * fit_temperature([(logits / overall, label) for logits, label in answers])
        for shape, answers in by_shape.items()
        if len(answers) >= _MIN_ANSWERS_PER_SHAPE
    }


def fit_temperature(answers: _Answers) -> float:
    """Return the maximum a posteriori divisor of the logits, or 1 if `answers` is empty."""

    def compute_cost(log_temperature: float) -> float:
        scale = np.exp(-log_temperature)
        log_loss = -sum(np.dot(label, log_softmax(logits * scale)) for logits, label in answers)
        return float(log_loss + (log_temperature / _TEMPERATURE_PRIOR_SCALE) ** 2 / 2)

    if not answers:
        return 1.0
    return float(np.exp(minimize_scalar(compute_cost, bounds=(-3, 5), method="bounded").x))


# Checkpoint files


class _TrainingState(NamedTuple):
    step: int
    seconds: float
    weights: dict[str, Tensor]
    moments: dict[str, Tensor]


def _read_checkpoint(path: Path, run_hash: str) -> _TrainingState:
    hint = "Pass --restart to discard it, or name another directory."
    parts: dict[str, dict[str, Tensor]] = {"weights": {}, "moments": {}}
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata()
            if (metadata["format"], metadata["run"]) != (_CHECKPOINT_FORMAT, run_hash):
                raise OutputError(f"{path} is from another recipe, data or version. {hint}")
            for key in file.keys():  # noqa: SIM118
                part, _, name = key.partition("/")
                parts[part][name] = file.get_tensor(key).clone()
        return _TrainingState(int(metadata["step"]), float(metadata["seconds"]), **parts)
    except (SafetensorError, OSError, KeyError, TypeError, ValueError):
        raise OutputError(f"{path} is damaged. {hint}") from None


def _is_checkpoint(path: Path) -> bool:
    """Read only the safetensors header, so that a truncated checkpoint is recognized too."""
    with path.open("rb") as file:
        header = re.match(rb'(?s).{8}\{"__metadata__":\{(.*?)\}', file.read(1024))
    keys = (b'"format"', b'"run"', b'"step"', b'"seconds"')
    return header is not None and all(key in header[1] for key in keys)


_CHECKPOINT_OUTPUT = files.OutputKind("a checkpoint from `firstread train`", _is_checkpoint)


def _guard_outputs(options: TrainingOptions) -> None:
    directory, overwrite = options.output_directory, options.overwrite
    guard_model_directory(directory, overwrite, TRAINED_MANIFEST_FILE)
    record_path = directory / _RECORD_NAME
    files.guard_output(record_path, files.TRAINING_RECORD_OUTPUT, overwrite, [options.recipe_path])
    files.check_output(path := directory / _CHECKPOINT_NAME)
    if not (overwrite or options.restart) and files.has_other_content(path, _CHECKPOINT_OUTPUT):
        raise OutputError(
            f"{path} is damaged, or is not {_CHECKPOINT_OUTPUT.description}. Name another"
            " directory, or pass --overwrite or --restart to replace it and keep a backup."
        )


def _discard_checkpoint(path: Path) -> None:
    """Delete the checkpoint. Any other file at `path` is moved to a backup."""
    if files.has_other_content(path, _CHECKPOINT_OUTPUT):
        files.move_to_backup(path)
    with files.convert_output_errors(path):
        files.resolve_symlinks(path).unlink(missing_ok=True)
    files.remove_partial_files(path)
