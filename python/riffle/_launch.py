"""The group of all ranks, from the start of MPI to its end."""

from __future__ import annotations

import atexit
import os
import sys
import traceback
from collections.abc import Callable
from types import TracebackType
from typing import NoReturn, TypeVar

from . import _core, _spawn
from ._core import Group, InvalidArgument, Unsupported
from ._tracing import is_compiling, outside_the_graph

Result = TypeVar("Result")

_job: _core.Job | None = None
_world: Group | None = None
_has_started = False


def running_world() -> Group | None:
    return _world


def world() -> Group:
    """The group of all ranks. The first call is collective, and starts MPI and picks the GPU."""
    return _begin_job() if _world is None else _world


def _begin_job() -> Group:
    global _job, _world, _has_started
    if is_compiling():
        group: Group = outside_the_graph(_begin_job)
        return group
    # A GPU that PyTorch has begun to use stays the rank's own.
    torch = sys.modules.get("torch")
    picks_device = torch is None or not torch.cuda.is_initialized()
    if picks_device and _is_torchrun() and _core.gpu_count() > 0:
        _core.use_gpu(int(os.environ["LOCAL_RANK"]) % _core.gpu_count())
        picks_device = False
    if not _has_started:
        atexit.register(_shut_down, _start_mpi(picks_device))
        _has_started = True
    _job = _core.Job(picks_device)
    _world = _job.world()
    if _world.size > 1 and not isinstance(sys.excepthook, _EndJob):
        sys.excepthook = _EndJob(sys.excepthook)
    return _world


def _is_torchrun() -> bool:
    return "TORCHELASTIC_RUN_ID" in os.environ


def _torch_ranks() -> int:
    """The ranks of the PyTorch job that this process is in, or 1."""
    dist = sys.modules.get("torch.distributed")
    if dist is not None and dist.is_available() and dist.is_initialized():
        return int(dist.get_world_size())
    return int(os.environ["WORLD_SIZE"]) if _is_torchrun() else 1


def _start_mpi(picks_device: bool) -> bool:
    """Says whether it was Riffle that started MPI."""
    ranks, tasks = _torch_ranks(), _core.launcher_tasks()
    # The mpich package knows none but its own launcher, and another MPI knows its own best.
    has_own_launcher = not _is_torchrun() and (
        tasks > ranks if _core.has_pypi_mpi else tasks >= ranks
    )
    if ranks == 1 or has_own_launcher or _core.world_size() >= ranks:
        return _core.start_mpi(picks_device)
    if _core.world_size() > 0:
        raise Unsupported(
            f"riffle.world: PyTorch has {ranks} ranks, but MPI has already started without them. "
            "Call riffle.world() before you import mpi4py.MPI"
        )
    from ._torch import store

    if _core.mpi_version().startswith(("MPICH Version", "Intel(R) MPI")):
        with store.as_launcher():
            _core.start_mpi(picks_device)
    if _core.world_size() != ranks:
        raise Unsupported(
            f"riffle.world: PyTorch has started {ranks} ranks, and the MPI that Riffle was built "
            f"with cannot join them: {_core.mpi_version().splitlines()[0].partition(',')[0]}. "
            "Start them with mpiexec or srun, or build Riffle with "
            "RIFFLE_MPI=pypi pip install '.[mpich]'"
        )
    _core.listen_for_failures()
    store.unlink_shared_memory()
    return True


def launch(fn: Callable[[Group], Result], ranks: int | None = None) -> Result:
    """Calls `fn(world)` on every rank, and returns its result: this rank's, or rank 0's.

    Under `torchrun`, `mpiexec` or `srun`, or once `torch.distributed` is initialised, it uses those
    ranks. Otherwise it starts `ranks` of its own, else `RIFFLE_RANKS`, else one for each GPU, else
    one. More than one are new processes, so `fn` must then be one that `pickle` can find. An
    exception on any rank ends all, and fails the caller.
    """
    _spawn.refuse_while_importing()
    if _core.launcher_tasks() == 0 and _torch_ranks() == 1:
        count = _rank_count(ranks)
        if count > 1:
            result: Result = _spawn.run_on_ranks(fn, count)
            return result
    return run_here(fn, lambda: None)


def run_here(fn: Callable[[Group], Result], on_error: Callable[[], None]) -> Result:
    global _job, _world
    owns_job = _job is None
    group = world()
    try:
        result = fn(group)
        if owns_job and not _core.was_forked():
            _finish()
        return result
    except BaseException as error:
        if group.size > 1 and not _core.was_forked():
            traceback.print_exc()
            on_error()
            _end_job(error)
        if owns_job:
            _job = _world = None
        raise


def _rank_count(ranks: int | None) -> int:
    setting = os.environ.get("RIFFLE_RANKS", "")
    if ranks is None and not setting:
        return max(_core.gpu_count(), 1)
    name, value = ("RIFFLE_RANKS", setting) if ranks is None else ("ranks", str(ranks))
    if not value.isdecimal() or int(value) < 1:
        raise InvalidArgument(f"riffle.launch: {name} is {value}, and must be a positive integer")
    return int(value)


def _finish() -> None:
    global _job, _world
    job, _job, _world = _job, None, None
    if job is not None:
        job.finish()


def _end_job(error: BaseException) -> NoReturn:
    sys.stdout.flush()
    sys.stderr.flush()
    words = traceback.format_exception_only(error)[-1].strip()
    _core.end_job(words.encode(errors="backslashreplace"))
    raise AssertionError("the job has not ended")


def _shut_down(owns_mpi: bool) -> None:
    if _core.was_forked():
        return
    if owns_mpi and _job is not None and _job.world().size > 1:
        _job.finish_at_exit()
        return
    try:
        _finish()
    except BaseException as error:
        _end_job(error)
    if owns_mpi:
        _core.stop_mpi()


class _EndJob:
    """An exception that nothing catches must end the other ranks too, who would wait for ever."""

    def __init__(self, show: Callable[..., object]) -> None:
        self._show = show

    def __call__(
        self, kind: type[BaseException], error: BaseException, trace: TracebackType | None
    ) -> None:
        self._show(kind, error, trace)
        if not _core.was_forked():
            _end_job(error)
