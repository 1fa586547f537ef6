"""The optimizer that all training uses, and the training loop of the specialists."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import islice
from typing import Any, TypeVar

import torch
from torch import Tensor

from firstread.engine import hardware
from firstread.models.specialist import QuestionHeads

ProgressCallback = Callable[[int, int], None]
"""Receives the completed count and the total count."""

_WARMUP_FRACTION = 0.06
_Batch = TypeVar("_Batch")


def train_network(
    network: QuestionHeads,
    batches: Iterable[_Batch],
    compute_loss: Callable[[_Batch], Tensor],
    step_count: int,
    encoder_learning_rate: float,
    on_progress: ProgressCallback,
) -> None:
    """Train `network` in place. Dropout is off, because on a CPU it takes a third of a step."""
    device = network.head.bias.device
    hardware.reuse_freed_memory()
    network.eval().requires_grad_(True)
    optimizer = Optimizer(network.get_parameter_groups(encoder_learning_rate), step_count)
    for batch in islice(batches, step_count):
        with torch.autocast(device.type, torch.bfloat16, enabled=hardware.has_bfloat16(device)):
            loss = compute_loss(batch)
        loss.backward()
        optimizer.apply_gradients()
        on_progress(optimizer.completed_steps, step_count)


class Optimizer:
    """AdamW with gradient clipping, a short linear warm-up and a linear decay to zero."""

    def __init__(self, groups: Sequence[dict[str, Any]], step_count: int) -> None:
        self._adam = torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0, fused=True)
        self._peak_rates = [group["lr"] for group in self._adam.param_groups]
        self._parameters = [p for group in self._adam.param_groups for p in group["params"]]
        self.step_count, self.completed_steps = step_count, 0

    def apply_gradients(self) -> Tensor:
        """Take one step and clear the gradients. Return their norm before clipping."""
        step, step_count = self.completed_steps, self.step_count
        scale = min((step + 1) / (_WARMUP_FRACTION * step_count), 1 - step / step_count)
        for group, peak_rate in zip(self._adam.param_groups, self._peak_rates, strict=True):
            group["lr"] = peak_rate * scale
        foreach = self._parameters[0].device.type != "mps"
        norm = torch.nn.utils.clip_grad_norm_(self._parameters, 1.0, foreach=foreach)
        self._adam.step()
        self._adam.zero_grad()
        self.completed_steps += 1
        return norm

    def get_moments(self) -> dict[str, Tensor]:
        state = self._adam.state_dict()["state"]
        return {f"{i}.{name}": tensor.cpu() for i in state for name, tensor in state[i].items()}

    def restore_state(self, completed_steps: int, moments: Mapping[str, Tensor]) -> None:
        state: dict[int, dict[str, Tensor]] = {}
        for key, tensor in moments.items():
            index, _, name = key.partition(".")
            state.setdefault(int(index), {})[name] = tensor
        self._adam.load_state_dict(self._adam.state_dict() | {"state": state})
        self.completed_steps = completed_steps
