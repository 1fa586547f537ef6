import socket
import sys
import threading
from contextlib import ExitStack

import psutil
import pytest
from distributed import Client, LocalCluster

import firstread as fr
from firstread.pipeline.predictor import PredictorOptions
from firstread.runs import cluster as cluster_module
from firstread.schema.errors import ModelError
from tests.servers import FIRSTREAD_COMMAND, find_free_port, start_process, wait_until
from tests.support import EXAMPLE_REPORTS, create_report_rows, read_csv

DASK = [sys.executable, "-m", "dask"]


@pytest.fixture
def cluster(tmp_path):
    address = f"tcp://127.0.0.1:{find_free_port()}"
    dashboard_options = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker_command = [
        *DASK,
        "worker",
        address,
        "--host",
        "127.0.0.1",
        "--no-nanny",
        "--nthreads",
        1,
        *dashboard_options,
    ]
    with ExitStack() as stack:
        scheduler_command = [*DASK, "scheduler", "--host", address, *dashboard_options]
        stack.enter_context(start_process(scheduler_command, tmp_path / "scheduler.log"))
        workers = [
            stack.enter_context(start_process(worker_command, tmp_path / f"{n}.log"))
            for n in (1, 2)
        ]
        with Client(address) as client:
            client.wait_for_workers(2)
        yield address, workers


def test_a_real_model_on_a_real_cluster_that_loses_a_worker(run, archive, cluster, tmp_path):
    address, workers = cluster
    command = ("label", EXAMPLE_REPORTS, "--task", "ct-chest")
    assert run(*command, "-o", "local.csv").code == 0
    assert run(*command, "-o", "cluster.csv", "--scheduler", address, "--workers", 2).code == 0
    for local_row, cluster_row in zip(read_csv("local.csv"), read_csv("cluster.csv"), strict=True):
        for column in (name for name in local_row if name.endswith(".p")):
            assert float(cluster_row[column]) == pytest.approx(float(local_row[column]), abs=0.02)

    archive.write_input(create_report_rows(400))
    archive.on_request = lambda state: workers[0].kill() if "100" in state else None
    assert run(*archive.command, "--scheduler", address).code == 0
    archive.check_output()
    assert workers[0].wait() != 0
    assert len(archive.list_requested_states()) < 400 + 100

    archive.write_input([("1", "SECRET")])
    archive.on_request = lambda state: (401, "SECRET", {})
    result = run(*archive.command, "--scheduler", address, "--overwrite")
    assert (result.code, "HTTP 401" in result.err) == (1, True)
    assert not any("SECRET" in log.read_text() for log in tmp_path.glob("*.log"))


def test_local_workers_listen_on_loopback_and_exit_with_the_run(run, archive, tmp_path):
    archive.write_input(create_report_rows(200))
    may_respond = threading.Event()
    archive.on_request = lambda state: int(state[7:-1]) > 150 and may_respond.wait(60) and None
    with start_process(
        [*FIRSTREAD_COMMAND, *archive.command, "--workers", 2], tmp_path / "log"
    ) as process:
        wait_until(lambda: len(archive.list_requested_states()) > 150 or process.poll())
        processes = [parent := psutil.Process(process.pid), *parent.children(recursive=True)]
        listening_addresses = {
            c.laddr.ip for p in processes for c in p.net_connections() if c.status == "LISTEN"
        }
        process.kill()
    may_respond.set()
    assert listening_addresses == {"127.0.0.1"}
    wait_until(lambda: not any(p.is_running() and p.status() != "zombie" for p in processes))
    assert run(*archive.command).code == 0
    archive.check_output()
    assert archive.read_run_record()["counts"]["reused"] > 0


class ConnectionAttempt(BaseException):
    """Raised instead of creating a Dask client."""


@pytest.fixture
def no_network(monkeypatch):
    def create_client(*_):
        raise ConnectionAttempt

    monkeypatch.setattr(cluster_module, "Client", create_client)
    for name in ("getaddrinfo", "gethostbyname"):
        monkeypatch.setattr(socket, name, lambda *_, **__: pytest.fail("a name was looked up"))


def join_cluster(address, allow_plaintext=False):
    task = fr.load_task("cxr")
    options = cluster_module.ClusterOptions(0, address, allow_plaintext)
    with cluster_module.open_cluster(PredictorOptions(), task, options, print):
        pass


@pytest.mark.parametrize(
    "address",
    [
        "tcp://head.invalid:8786",
        "head.invalid:8786",
        "ws://head.invalid:8786",
        "tcp://192.0.2.1:8786",
        "tcp://[2001:db8::1]:8786",
        "tcp://127.0.0.1.invalid:8786",
        "tcp://localhost.invalid:8786",
        "tcp://:8786",
    ],
)
def test_a_plaintext_scheduler_needs_an_explicit_option(no_network, address):
    with pytest.raises(ModelError, match=r"unencrypted.*--allow-plaintext"):
        join_cluster(address)
    with pytest.raises(ConnectionAttempt):
        join_cluster(address, allow_plaintext=True)


@pytest.mark.parametrize(
    "address",
    ["tls://head.invalid:8786", "tcp://127.0.0.1:8786", "localhost:8786", "tcp://[::1]:8786"],
)
def test_an_encrypted_or_loopback_scheduler_is_accepted(no_network, address):
    with pytest.raises(ConnectionAttempt):
        join_cluster(address)


def test_the_command_accepts_the_plaintext_option(run, archive, no_network):
    archive.write_input(create_report_rows(3))
    command = (*archive.command, "--scheduler", "tcp://head.invalid:8786")
    result = run(*command)
    assert (result.code, "--allow-plaintext" in result.err) == (1, True)
    with pytest.raises(ConnectionAttempt):
        run(*command, "--allow-plaintext")


def test_a_plaintext_worker_behind_a_loopback_scheduler_gets_no_report(run, archive, monkeypatch):
    archive.write_input(create_report_rows(3))
    # Only the list that the client receives is replaced: the real worker is on loopback.
    monkeypatch.setattr(Client, "nthreads", lambda _: {"tcp://192.0.2.1:4000": 1})
    settings = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, processes=False, **settings) as local_cluster:
        result = run(*archive.command, "--scheduler", local_cluster.scheduler_address)
    assert (result.code, archive.list_requested_states()) == (1, [])
    assert "worker at tcp://192.0.2.1:4000" in result.err
