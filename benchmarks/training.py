"""Compare training speed with plain transformers and peft."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice
from statistics import median
from typing import Any

import torch
from torch.nn.utils.rnn import pad_sequence

from benchmarks.workload import ResultTable, Workload, measure_interleaved
from firstread.engine import hardware
from firstread.engine.branches import BranchGroup
from firstread.engine.forward import EngineOutput
from firstread.engine.training import create_training_engine
from firstread.formats.labels import read_examples
from firstread.models.checkpoint import ModelDesign, find_checkpoint
from firstread.models.llm import ScoringEngine
from firstread.schema.cases import Example
from firstread.schema.options import Precision
from firstread.training.loop import Optimizer
from firstread.training.trainer import InitialModel, LoraModel

_BATCH_SIZE = 8
_EXAMPLE_COUNT = 16
_LEARNING_RATE = 5e-5


class PaddedEngine:
    """The baseline: one padded row for each branch, through peft's own layers under autocast.

    Like firstread's engine, it runs the language-model head only on the output positions.
    """

    # This counts shared tokens. Unshared, they are several times as many, and must fit in memory.
    pass_tokens = 512

    def __init__(self, model: Any, precision: Precision) -> None:
        self._model, self._is_bfloat16 = model.eval(), precision == "bfloat16"

    def compute_outputs(
        self, groups: Sequence[BranchGroup], token_ids: Sequence[int]
    ) -> EngineOutput:
        branches, device = [branch for group in groups for branch in group], self._model.device
        tokens = [torch.from_numpy(branch.tokens).long() for branch in branches]
        padded = pad_sequence(tokens, batch_first=True, padding_value=-1).to(device)
        rows = [
            index * padded.shape[1] + position
            for index, branch in enumerate(branches)
            for position in branch.output_positions
        ]
        with torch.autocast(device.type, torch.bfloat16, enabled=self._is_bfloat16):
            output = self._model.get_decoder()(padded.clamp(min=0), padded >= 0, use_cache=False)
            hidden = output.last_hidden_state.flatten(0, 1)[rows]
            logits = self._model.get_output_embeddings()(hidden)
        return EngineOutput(hidden.float(), logits.float().log_softmax(dim=-1)[:, list(token_ids)])


def measure_training(workload: Workload) -> ResultTable:
    """Train the same pointer model on the same batches with each engine, in alternation."""
    examples, options = _read_examples(workload), workload.model_options
    base, device = str(options.model), hardware.choose_device(options.device)
    initial = InitialModel(find_checkpoint(base), base, ModelDesign())
    batches = [examples[i : i + _BATCH_SIZE] for i in range(0, len(examples), _BATCH_SIZE)]
    engines: dict[str, Callable[[Any, Precision], ScoringEngine]] = {
        "transformers and peft, padded rows": PaddedEngine,
        "firstread": create_training_engine,
    }
    trainers, first_losses = {}, {}
    for name, create_engine in engines.items():
        model = LoraModel(initial, options.dtype, device, 0, create_engine)
        model.check_lengths(examples, model.context_length)
        groups = [{"params": list(model.parameters.values()), "lr": _LEARNING_RATE}]
        optimizer = Optimizer(groups, 1 + workload.repeats * len(batches))
        trainers[name] = partial(_train_batches, model, optimizer)
        first_losses[name] = trainers[name]([batches[0][:2]])
    durations = measure_interleaved(trainers, [batches] * workload.repeats)
    rates = {name: [len(examples) / s for s in seconds] for name, seconds in durations.items()}
    baseline = median(next(iter(rates.values())))
    table: ResultTable = [("Trainer", "Examples a second", "Range", "Speed-up", "First loss")]
    for name, samples in rates.items():
        rate, span = median(samples), f"{min(samples):.2f} to {max(samples):.2f}"
        speedup = f"{rate / baseline:.1f}x"
        table.append((name, f"{rate:.2f}", span, speedup, f"{first_losses[name]:.3f}"))
    return table


def _read_examples(workload: Workload) -> list[Example]:
    """Read a file of examples, or label the task's records uniformly, which costs the same time."""
    if workload.task_name is None:
        examples = read_examples(workload.input_path, workload.input_options.encoding)
        return list(islice(examples, workload.record_count or _EXAMPLE_COUNT))
    questions, texts = workload.task.questions, workload.read_texts(_EXAMPLE_COUNT)
    labels = {name: (1 / len(q.options),) * len(q.options) for name, q in questions.items()}
    return [Example(str(n), text, questions, labels) for n, text in enumerate(texts, start=1)]


def _train_batches(
    model: LoraModel, optimizer: Optimizer, batches: Sequence[Sequence[Example]]
) -> float:
    """Take one step for each batch, and return the last loss."""
    for batch in batches:
        weight = 1 / sum(len(example.questions) for example in batch)
        loss = model.accumulate_gradients(batch, "log-loss", weight).item()
        optimizer.apply_gradients()
    return loss
