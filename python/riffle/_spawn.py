"""Starting ranks from a program that no launcher has started."""

from __future__ import annotations

import os
import pickle
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from importlib import metadata
from multiprocessing import spawn
from pathlib import Path
from typing import Any

from . import _core
from ._core import Error, Group, InvalidArgument, Unsupported


def refuse_while_importing() -> None:
    if "RIFFLE_IS_IMPORTING" in os.environ:
        raise InvalidArgument(
            "riffle.launch: each rank imports the script, so call launch only under "
            'if __name__ == "__main__"'
        )


def run_on_ranks(fn: Callable[[Group], Any], ranks: int) -> Any:
    """The ranks import the caller's modules as those of `multiprocessing` do."""
    try:
        work = pickle.dumps(fn)
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise InvalidArgument(
            "riffle.launch: the function cannot be sent to new processes. Define it at the top "
            f"level of a module, and bind its arguments with functools.partial: {error}"
        ) from None
    launcher = _launcher()
    setting = spawn.get_preparation_data("riffle")
    del setting["authkey"]
    with tempfile.TemporaryDirectory(prefix="riffle-") as name:
        folder = Path(name)
        (folder / "work").write_bytes(pickle.dumps((setting, work)))
        script = str(Path(__file__).with_name("_rank.py"))
        code = _wait_for([*launcher, "-n", str(ranks), sys.executable, script, name], ranks)
        failures = sorted(folder.glob("failure-*"), key=lambda path: path.stat().st_mtime_ns)
        if failures:
            raise Error(f"riffle.launch: {failures[0].read_text(encoding='utf-8')}")
        if code != 0:
            raise Error(f"riffle.launch: the ranks ended with code {code}; their output says why")
        if not (folder / "result").exists():
            raise Error(
                f"riffle.launch: {shlex.join(launcher)} ended without running the function to its "
                "end. RIFFLE_MPIEXEC, if it is set, must be MPI's launcher"
            )
        return pickle.loads((folder / "result").read_bytes())


def mpiexec() -> str:
    """The launcher of the MPI that Riffle was built with."""
    if _core.has_pypi_mpi:
        return next(str(f.locate()) for f in metadata.files("mpich") or [] if f.name == "mpiexec")
    return _core.mpiexec if shutil.which(_core.mpiexec) else "mpiexec"


def _launcher() -> list[str]:
    try:
        command = shlex.split(os.environ.get("RIFFLE_MPIEXEC", ""))
    except ValueError as error:
        raise InvalidArgument(f"riffle.launch: RIFFLE_MPIEXEC is not a command: {error}") from None
    if not command:
        command = [mpiexec()]
    if not shutil.which(command[0]):
        raise Unsupported(
            f"riffle.launch: {command[0]} was not found. Set RIFFLE_MPIEXEC to MPI's launcher"
        )
    return command


def _wait_for(command: list[str], ranks: int) -> int:
    defaults = {
        # Open MPI 4 and 5 would refuse root and more ranks than cores, and give a rank one core.
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_rmaps_base_oversubscribe": "1",
        "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
        "OMPI_MCA_hwloc_base_binding_policy": "none",
        "PRTE_MCA_hwloc_default_binding_policy": "none",
        "OMP_NUM_THREADS": str(max(len(os.sched_getaffinity(0)) // ranks, 1)),
    }
    tether = str(Path(__file__).with_name("_tether.py"))
    command = [sys.executable, "-IS", tether, str(os.getpid()), *command]
    sys.stdout.flush()
    # `os.environ` lacks what an MPI in this process has set, which would confuse the launcher.
    with subprocess.Popen(command, env=defaults | os.environ, stdin=subprocess.DEVNULL) as job:
        try:
            return job.wait()
        finally:
            job.terminate()
