"""Starting ranks. These tests run with no launcher."""

import os
import subprocess
import sys
from functools import partial

import pytest

import riffle

SCRIPT = """
import sys
import riffle

def main(world):
    if world.rank == 1 and "fail" in sys.argv:
        raise ValueError("the reactor is too warm")
    print(f"total {riffle.all_reduce(world, 1)}", flush=True)

if __name__ == "__main__" or "unguarded" in sys.argv:
    main(riffle.world()) if "plainly" in sys.argv else riffle.launch(main)
"""


@pytest.fixture
def script(tmp_path):
    path = tmp_path / "script.py"
    path.write_text(SCRIPT)

    def run(*arguments, before=(sys.executable,), **settings):
        command = [*before, path, *arguments]
        environment = os.environ | settings
        return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)

    return run


def total(term, world):
    return riffle.all_reduce(world, term)


def fail_on_the_last_rank(world):
    if world.rank == world.size - 1:
        raise ValueError("the reactor is too warm")
    riffle.barrier(world)


def leave_early(world):
    if world.rank == 0:
        riffle.barrier(world)


def fail_on_a_latin_1_name(world):
    raise ValueError("no scene in " + os.fsdecode(b"caf\xe9.ply"))


def use_gsplat(local_rank, world_rank, world_size, folder):
    import torch.distributed as dist

    from riffle.compat.gsplat import all_gather_int32

    assert (dist.get_rank(), local_rank) == (world_rank, world_rank)
    (folder / str(world_rank)).write_text(str(all_gather_int32(world_size, world_rank)))


def test_it_starts_ranks_again_and_again():
    assert [riffle.launch(partial(total, 2), ranks) for ranks in (1, 3, 1)] == [2, 6, 2]


def test_an_exception_on_a_rank_fails_the_caller():
    with pytest.raises(riffle.Error, match="(?s)rank 1 failed.*fail_on_the_last_rank.*too warm"):
        riffle.launch(fail_on_the_last_rank, ranks=2)
    with pytest.raises(ValueError, match="too warm"):
        riffle.launch(fail_on_the_last_rank, ranks=1)
    with pytest.raises(riffle.Error, match="disagree on the"):
        riffle.launch(leave_early, ranks=2)
    with pytest.raises(riffle.Error, match=r"no scene in caf\\udce9.ply"):
        riffle.launch(fail_on_a_latin_1_name, ranks=2)


def test_it_refuses_what_it_cannot_start(monkeypatch):
    with pytest.raises(riffle.InvalidArgument, match="top level of a module"):
        riffle.launch(lambda world: None, ranks=2)
    monkeypatch.setenv("RIFFLE_MPIEXEC", "no-such-launcher --flag")
    with pytest.raises(riffle.Unsupported, match="no-such-launcher was not found"):
        riffle.launch(leave_early, ranks=2)
    monkeypatch.setenv("RIFFLE_MPIEXEC", "mpiexec 'unclosed")
    with pytest.raises(riffle.InvalidArgument, match="RIFFLE_MPIEXEC is not a command"):
        riffle.launch(leave_early, ranks=2)
    monkeypatch.setenv("RIFFLE_MPIEXEC", "true")
    with pytest.raises(riffle.Error, match="true ended without running the function"):
        riffle.launch(leave_early, ranks=2)
    monkeypatch.setenv("RIFFLE_RANKS", "two")
    with pytest.raises(riffle.InvalidArgument, match="RIFFLE_RANKS is two"):
        riffle.launch(leave_early)


def test_cli_starts_torch_distributed_too(monkeypatch, tmp_path):
    from riffle.compat.gsplat import cli

    monkeypatch.setenv("RIFFLE_RANKS", "2")
    assert cli(use_gsplat, tmp_path) is True
    assert [(tmp_path / name).read_text() for name in "01"] == ["[0, 1]"] * 2


def test_a_script_starts_its_own_ranks(script):
    assert script().stdout.split() == ["total", "1"]
    assert script(RIFFLE_RANKS="2").stdout.count("total 2") == 2
    assert "only under if __name__" in script("unguarded", RIFFLE_RANKS="2").stderr


@pytest.mark.parametrize("how", ["launch", "plainly"])
def test_a_script_uses_the_launchers_ranks(script, how):
    under = (riffle._spawn.mpiexec(), "-n", "2", sys.executable)
    settings = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    result = script(how, before=under, RIFFLE_RANKS="3", **settings)
    assert (result.returncode, result.stdout.count("total 2")) == (0, 2)
    result = script(how, "fail", before=under, **settings)
    assert result.returncode != 0
    assert "Traceback" in result.stderr and "rank 1 of 2 ends the job: ValueError" in result.stderr


@pytest.mark.skipif(riffle._core.mpi_version().startswith("MPICH"), reason="MPICH can")
def test_an_mpi_that_torchrun_cannot_start_says_which_can(script):
    torchrun = (sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2")
    result = script(before=(*torchrun, "--master-addr=127.0.0.1"))
    assert result.returncode != 0 and "total" not in result.stdout
    assert "RIFFLE_MPI=pypi pip install '.[mpich]'" in result.stderr


def test_tasks_that_mpi_does_not_join_are_refused(script):
    assert "Pass --mpi=pmix to srun" in script(SLURM_STEP_NUM_TASKS="2").stderr
    for variable in ("PALS_LOCAL_SIZE", "PMIX_RANK"):
        settings = {"PALS_RANKID": "0"} if "PALS" in variable else {}
        result = script(RIFFLE_RANKS="3", **settings, **{variable: "2"})
        assert result.returncode != 0 and "total" not in result.stdout, variable


def test_the_shell_of_an_interactive_srun_is_pointed_out(script):
    assert "srun --pty" in script(SLURM_PTY_PORT="4000").stderr


def test_numpy_is_all_that_it_needs(script):
    check = "import sys, riffle; assert not {'torch', 'mpi4py'} & set(sys.modules)"
    assert script(before=(sys.executable, "-c", check)).returncode == 0
