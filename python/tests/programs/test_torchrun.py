"""Jobs that torchrun or torch.multiprocessing starts, on an MPICH."""

import os
import re
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import riffle

pytestmark = pytest.mark.skipif(
    not riffle._core.mpi_version().startswith("MPICH"), reason="only MPICH can start in this way"
)

JOBS = Path(__file__).with_name("torch_jobs.py")
EXAMPLE = Path(__file__).parents[2] / "examples/train_transformer.py"
TORCHRUN = (sys.executable, "-m", "torch.distributed.run", "--master-addr=127.0.0.1")
# A rank that waited in vain would outlast its test.
SETTINGS = {"RIFFLE_TIMEOUT": "3000", "OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": "lo"}


def run(*command, **settings):
    environment = os.environ | SETTINGS | settings
    # On its own, `timeout` asks torchrun to end, which then ends its ranks.
    command = ["timeout", "600", *map(str, command)]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return f"--master-port={server.getsockname()[1]}"


def torchrun(ranks, *arguments, **settings):
    return run(*TORCHRUN, free_port(), f"--nproc-per-node={ranks}", *arguments, **settings)


def on_two_nodes(job, *more_options, ranks=2, **settings):
    """Each has a host name of its own, and that many ranks."""
    if subprocess.run(["unshare", "--uts", "--ipc", "true"]).returncode != 0:
        pytest.skip("it needs namespaces")
    options = (free_port(), "--nnodes=2", f"--nproc-per-node={ranks}", *more_options)

    def node(number):
        host = (
            "unshare",
            "--uts",
            "--ipc",
            "sh",
            "-c",
            'hostname "$0" && exec "$@"',
            f"127.0.0.{number + 2}",
        )
        command = (*host, *TORCHRUN, *options, f"--node-rank={number}", JOBS, job)
        return run(*command, UCX_TLS="tcp,self", **settings)

    with ThreadPoolExecutor() as pool:
        return list(pool.map(node, range(2)))


def test_two_nodes_form_one_world_and_its_sub_groups():
    for result in on_two_nodes("before_torch_distributed"):
        assert result.returncode == 0, result.stderr
        assert result.stdout.count("total 4") == 2
        assert result.stdout.count("4 ranks over shared-memory+messages") == 2


def test_an_exception_ends_both_nodes():
    segments = set(Path("/dev/shm").glob("mpich_*"))
    first, second = on_two_nodes("fails")
    assert set(Path("/dev/shm").glob("mpich_*")) <= segments
    assert first.returncode == second.returncode == 1
    assert "since rank 3 has failed: ValueError: the reactor is too warm" in first.stderr
    assert re.search("(?s)Traceback.*in fails.*too warm.*Root Cause.*rank +: 3 ", second.stderr)


def test_agents_that_count_restarts_differently_start_again(tmp_path):
    meeting = f"--rdzv-endpoint=127.0.0.1:{free_port().partition('=')[2]}"
    options = ("--rdzv-backend=c10d", meeting, "--local-addr=127.0.0.1", "--max-restarts=2")
    for result in on_two_nodes("dies_once", *options, ranks=1, MARK=str(tmp_path / "mark")):
        assert (result.returncode, result.stdout.count("total 2")) == (0, 1), result.stderr


def test_a_start_that_has_timed_out_may_be_tried_again(tmp_path):
    result = torchrun(2, JOBS, "starts_slowly", RIFFLE_TIMEOUT="1", MARK=str(tmp_path / "mark"))
    assert (result.returncode, result.stdout.count("total 2")) == (0, 2), result.stderr


def test_a_rank_that_never_starts_riffle_is_named():
    result = torchrun(2, JOBS, "lacks_a_rank", RIFFLE_TIMEOUT="3")
    assert "waiting for ranks [1] to reach Riffle's first use" in result.stderr


def test_spawned_processes_join_through_their_process_group(tmp_path):
    result = run(sys.executable, JOBS, "spawn", "sub_groups", tmp_path / "store")
    assert (result.returncode, result.stdout.count("2 ranks over shared-memory")) == (0, 2), (
        result.stderr
    )
    result = run(sys.executable, JOBS, "spawn", "fails", tmp_path / "another store")
    assert result.returncode == 1
    assert re.search("(?s)Process 1 terminated.*in fails.*too warm", result.stderr)


def test_the_transformers_losses_match_one_ranks():
    losses = []
    # The one rank is not compiled.
    for ranks, context, settings in ((1, 1, {"TORCHDYNAMO_DISABLE": "1"}), (4, 2, {})):
        result = torchrun(ranks, EXAMPLE, "--context", context, **settings)
        assert result.returncode == 0, result.stderr
        losses.append([float(loss) for loss in re.findall(r"loss (\S+)", result.stdout)])
    assert losses[0][-1] < 0.6 * losses[0][0]
    assert losses[1] == pytest.approx(losses[0], rel=1e-4)


def test_the_losses_of_the_experts_match_those_of_one_process():
    example = EXAMPLE.with_name("train_experts.py")
    results = run(sys.executable, example, TORCHDYNAMO_DISABLE="1"), torchrun(2, example)
    assert [result.returncode for result in results] == [0, 0], results
    alone, shared = ([float(x) for x in re.findall(r"loss (\S+)", r.stdout)] for r in results)
    assert alone[-1] < 0.6 * alone[0]
    assert shared == pytest.approx(alone, rel=1e-4)
