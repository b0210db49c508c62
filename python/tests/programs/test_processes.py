"""Forks, exits and signals. A rank that waited in vain would outlast its test."""

import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

import riffle

SCENES = (sys.executable, Path(__file__).with_name("scenes.py"))
SETTINGS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMP_NUM_THREADS": "2",
    "RIFFLE_TIMEOUT": "600",
}


def play(*arguments):
    command = [riffle._spawn.mpiexec(), "-n", "2", *SCENES, *arguments]
    environment = os.environ | SETTINGS
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=60)


@pytest.mark.parametrize("scene", ["forks", "forks_in_launch"])
def test_a_forked_child_leaves_its_parents_groups_alone(scene, tmp_path):
    result = play(scene, tmp_path / "child is done")
    assert result.returncode == 0, result.stderr
    assert "a child that a rank has forked" in result.stdout
    assert result.stdout.count("total 2") == 2


@pytest.mark.parametrize(
    ("scene", "words"),
    [
        ("fails_among_tasks", "ends the job: ZeroDivisionError"),
        ("exits_with_words", "no such file"),
        ("is_interrupted_in_a_drop", "ends the job: KeyboardInterrupt"),
        ("is_interrupted_behind_a_thread", "ends the job: KeyboardInterrupt"),
        ("is_interrupted_with_a_group_to_drop", "ends the job: KeyboardInterrupt"),
        ("is_interrupted_in_its_last_line", "ends the job: KeyboardInterrupt"),
        (
            "fails_in_a_comprehension",
            "InvalidArgument: riffle.recv: output 0 has a negative stride",
        ),
    ],
)
def test_the_job_ends_with_its_own_words(scene, words):
    result = play(scene)
    assert result.returncode != 0 and words in result.stderr, result.stderr


@pytest.mark.parametrize("scene", ["exits_with_a_task", "catches_an_interruption_in_a_drop"])
def test_a_task_that_nobody_waits_for_need_not_fail_the_job(scene):
    result = play(scene)
    assert result.returncode == 0, result.stderr


def is_running(process):
    try:
        return Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def test_ranks_end_with_the_process_that_launched_them(tmp_path):
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen([*SCENES, "launches"], env=environment, stdout=subprocess.PIPE) as caller:
        ranks = [int(caller.stdout.readline()) for _ in range(2)]
        assert all(map(is_running, ranks))
        caller.terminate()
        deadline = time.monotonic() + 30
        while any(map(is_running, ranks)) and time.monotonic() < deadline:
            time.sleep(0.05)
    assert not any(map(is_running, ranks))
