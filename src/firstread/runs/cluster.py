"""Predict batches on Dask workers. The input, the store and the output stay in this process."""

import ipaddress
import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib import import_module
from itertools import islice
from typing import Any
from uuid import uuid4

import dask
from dask.system import CPU_COUNT
from distributed import Client, KilledWorker, LocalCluster, get_worker, wait
from distributed.client import FutureCancelledError
from distributed.comm.addressing import parse_address, parse_host_port

from firstread.engine.cpu import set_thread_count
from firstread.pipeline.predictor import PredictorOptions
from firstread.runs.prediction import LocalExecutor, RunConfiguration
from firstread.schema.errors import FirstreadError, ModelError
from firstread.schema.task import Task
from firstread.storage.staging import Prediction, QueuedText

_BATCHES_PER_WORKER = 2
_POLL_SECONDS = 2
# A batch queue may take long to grant a job, but a run must not wait indefinitely.
_WORKER_TIMEOUT_SECONDS = 3600
_ENCRYPTED_SCHEMES = ("tls", "wss")
_RESUME_ADVICE = "The answers so far are kept: run the same command again."
_LOCAL_CONFIG = {
    # Dask's status pages have no login, and run even with the dashboard off.
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
}


@dataclass(frozen=True)
class ClusterOptions:
    worker_count: int = 0
    """The processes to start or, with `scheduler`, to wait for."""
    scheduler: str | None = None
    allow_plaintext: bool = False


@dataclass(frozen=True)
class _Job:
    options: PredictorOptions
    task: Task
    gpu_count: int = 0
    """The GPUs that local workers share, by worker number."""
    token: str = field(default_factory=lambda: uuid4().hex)


@contextmanager
def open_cluster(
    options: PredictorOptions, task: Task, cluster: ClusterOptions, log: Callable[[str], None]
) -> Iterator["ClusterExecutor"]:
    """Join the scheduler or, without one, start local workers at the first batch."""
    with ExitStack() as stack:
        yield ClusterExecutor(stack, _Job(options, task), cluster, log)


class ClusterExecutor:
    def __init__(
        self, stack: ExitStack, job: _Job, options: ClusterOptions, log: Callable[[str], None]
    ) -> None:
        self._stack, self._job, self._options, self._log = stack, job, options, log
        if options.scheduler:
            self._check_encryption("scheduler", options.scheduler)
            futures = {self._client.submit(_run_on_worker, job, pure=False)}
            self.configuration: RunConfiguration = next(
                self._iterate_results(futures, lambda: None)
            )
        else:
            predictor = job.options.load_predictor(job.task)
            self.configuration = LocalExecutor(predictor, job.task).configuration
            if predictor.model.device == "cuda":
                self._job = replace(job, gpu_count=import_module("torch").cuda.device_count())

    def predict_batches(self, batches: Iterable[list[QueuedText]]) -> Iterator[list[Prediction]]:
        batches, futures, key = iter(batches), set[Any](), self.configuration.key

        def submit_batches() -> None:
            # The first batch starts the cluster, which then reports how many more it can take.
            for _ in range(2):
                limit = _BATCHES_PER_WORKER * len(self._client.nthreads()) if futures else 1
                for batch in islice(batches, max(0, limit - len(futures))):
                    # A scheduler that is reached on loopback can have workers on other machines.
                    for worker_address in self._client.nthreads():
                        self._check_encryption("worker", worker_address)
                    request = _Request(key, batch)
                    futures.add(self._client.submit(_run_on_worker, self._job, request, pure=False))

        return self._iterate_results(futures, submit_batches)

    def _iterate_results(self, futures: set[Any], submit: Callable[[], None]) -> Iterator[Any]:
        """Yield results as they complete. `submit` adds to `futures` whenever there is capacity."""
        last_active_time, is_waiting = time.monotonic(), False
        try:
            submit()
            while futures:
                try:
                    done = wait(futures, _POLL_SECONDS, "FIRST_COMPLETED").done
                except TimeoutError:
                    done = set()
                futures -= done
                submit()
                for future in done:
                    if isinstance(result := future.result(), FirstreadError):
                        raise result
                    yield result
                if done or self._client.nthreads():
                    last_active_time, is_waiting = time.monotonic(), False
                elif time.monotonic() - last_active_time > _WORKER_TIMEOUT_SECONDS:
                    raise ModelError(f"The cluster has had no worker for an hour. {_RESUME_ADVICE}")
                elif not is_waiting:
                    self._log("Waiting for a worker.")
                    is_waiting = True
        except KilledWorker:
            cause = "Workers were killed repeatedly on one batch, perhaps for lack of memory."
            raise ModelError(f"{cause} {_RESUME_ADVICE}") from None
        except (OSError, FutureCancelledError):
            cause = "The connection to the scheduler was lost."
            raise ModelError(f"{cause} {_RESUME_ADVICE}") from None

    @cached_property
    def _client(self) -> Any:
        scheduler, worker_count = self._options.scheduler, self._options.worker_count
        try:
            client = Client(scheduler or self._start_workers(worker_count))
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            cause = str(error).partition("\n")[0]
            raise ModelError(f"Cannot reach the scheduler: {cause}") from None
        self._stack.enter_context(client)
        if scheduler and len(client.nthreads()) < worker_count:
            self._log(f"Waiting for {worker_count} workers.")
            try:
                client.wait_for_workers(worker_count, timeout=_WORKER_TIMEOUT_SECONDS)
            except TimeoutError:
                raise ModelError(f"{worker_count} workers did not join in an hour.") from None
        return client

    def _start_workers(self, worker_count: int) -> Any:
        self._stack.enter_context(dask.config.set(_LOCAL_CONFIG))
        cluster = LocalCluster(
            n_workers=worker_count,
            threads_per_worker=max(1, CPU_COUNT // worker_count),
            host="127.0.0.1",
            # TLS keys for this run alone. Without them, any local user could join and read reports.
            security=True,
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            # Dask would take the model for a memory leak, and spill reports to disk.
            memory_limit=0,
            silence_logs=logging.CRITICAL,
        )
        return self._stack.enter_context(cluster)

    def _check_encryption(self, role: str, address: str) -> None:
        """Raise `ModelError` if reports would reach `address` unencrypted over a network."""
        scheme, location = parse_address(address)
        is_protected = scheme in _ENCRYPTED_SCHEMES or _is_loopback(location)
        if not is_protected and not self._options.allow_plaintext:
            raise ModelError(
                f"The {role} at {address} would receive reports unencrypted. Use a tls:// cluster,"
                " or pass --allow-plaintext if the network is protected in another way."
            )


def _is_loopback(location: str) -> bool:
    """Decide from the text of `host:port` alone, without a name lookup."""
    try:
        host, _ = parse_host_port(location, default_port=0)
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


# What follows runs on a worker, which keeps one model whatever its number of threads.

_worker_lock = threading.Lock()
_worker_executors: dict[str, LocalExecutor] = {}


@dataclass(repr=False)
class _Request:
    configuration_key: str
    batch: list[QueuedText]


def _run_on_worker(
    job: _Job, request: _Request | None = None
) -> list[Prediction] | RunConfiguration | FirstreadError:
    """Return the request's predictions or, without a request, the worker's configuration.

    An error is returned and not raised, because Dask would log its message, which may hold text.
    """
    worker = get_worker()
    with _worker_lock:
        try:
            if job.token not in _worker_executors:
                _worker_executors.clear()
                options = job.options
                if job.gpu_count:
                    options = replace(options, device=f"cuda:{int(worker.name) % job.gpu_count}")
                predictor = options.load_predictor(job.task)
                _worker_executors[job.token] = LocalExecutor(predictor, job.task)
            # Dask starts its workers with one intra-op thread.
            set_thread_count(worker.state.nthreads)
            executor = _worker_executors[job.token]
            if request is None:
                return executor.configuration
            if executor.configuration.key != request.configuration_key:
                return ModelError(
                    "The workers differ in their model's files or precision. Give them the same"
                    " version and files, and name a --dtype."
                )
            return executor.predict_batch(request.batch)
        except FirstreadError as error:
            return ModelError(str(error))
        except Exception as error:
            return ModelError(f"A worker failed with {type(error).__name__}.")
