"""Read the energy counters of a GPU or CPU. This module imports torch only for a GPU."""

import math
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

_POWERCAP_DIRECTORY = Path("/sys/class/powercap")


class _Counter(NamedTuple):
    read_joules: Callable[[], float]
    max_joules: float
    """The value at which the counter wraps to zero."""


class EnergyMeter:
    """Measures joules through NVML for a CUDA device, or through RAPL for the CPU packages.

    Both count all the work of the device, including that of other programs.
    """

    def __init__(self, device: str, powercap: Path = _POWERCAP_DIRECTORY) -> None:
        self._counters: list[_Counter] = []
        try:
            if device.startswith("cuda"):
                self._counters = [_open_nvml_counter(device)]
            elif device == "cpu":
                self._counters = _open_rapl_counters(powercap)
            self._last_joules = [counter.read_joules() for counter in self._counters]
        # NVML's errors share no base class with the others, and each means "not measured".
        except Exception:
            self._counters = []

    def measure_joules(self) -> float | None:
        """Return the joules used since the previous call, or None if no counter is readable."""
        if not self._counters:
            return None
        previous = self._last_joules
        self._last_joules = [counter.read_joules() for counter in self._counters]
        samples = zip(previous, self._last_joules, self._counters, strict=True)
        return sum((new - old) % counter.max_joules for old, new, counter in samples)


def _open_nvml_counter(device: str) -> _Counter:
    nvml = import_module("pynvml")
    nvml.nvmlInit()
    # CUDA and NVML number the devices differently.
    uuid = import_module("torch").cuda.get_device_properties(device).uuid
    handle = nvml.nvmlDeviceGetHandleByUUID(f"GPU-{uuid}")
    return _Counter(lambda: nvml.nvmlDeviceGetTotalEnergyConsumption(handle) / 1e3, math.inf)


def _open_rapl_counters(powercap: Path) -> list[_Counter]:
    def read_joules(path: Path) -> float:
        return int(path.read_text()) / 1e6

    # The other zones are parts of a package, or the whole platform, and would count energy twice.
    return [
        _Counter(
            partial(read_joules, zone / "energy_uj"), read_joules(zone / "max_energy_range_uj")
        )
        for zone in sorted(powercap.glob("intel-rapl:*"))
        if (zone / "name").read_text().startswith("package")
    ]
