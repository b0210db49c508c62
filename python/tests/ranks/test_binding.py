"""Arrays at the door, errors, tasks, threads and signals."""

import gc
import signal
import tempfile
import threading
import time
import weakref
from pathlib import Path

import numpy as np
import pytest
import torch

import riffle
from riffle import Box, Combine, Domain, Grid, Route, Sharding


class OnlyDLPack:
    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i4", "u8", "f2", "f4", "c16"])
def test_every_type_arrives_unchanged(world, dtype):
    x = np.array([0, 1, 100]).astype(dtype)
    result = riffle.all_gather(world, x)
    assert result.dtype == x.dtype
    assert result.tolist() == x.tolist() * world.size


@pytest.mark.parametrize("dtype", ["i1,f8,(2,)u2", "U3", "M8[s]", ">f4", "g"])
def test_records_and_other_types_of_numpy_are_moved_whole(world, dtype):
    x = np.arange(1, 7).astype(dtype)[::2]
    tokens = Sharding.zigzag(3, world.size, riffle.Remainder.pad)
    part = riffle.shard(tokens, world.rank, x)
    assert (part[np.array(tokens.indices(world.rank)) < 0] == np.zeros((), dtype)).all()
    whole = riffle.unshard(world, tokens, part)
    assert whole.dtype == x.dtype and (whole == x).all()


@pytest.mark.parametrize(
    "dtypes",
    [("M8[s]", "M8[ms]"), ("f4,i4", "i4,f4"), ("U1", "S4"), (">f8", ">i8"), ("V8", "f4,f4")],
)
def test_ranks_must_agree_on_a_dtype_that_moves_as_bytes(several, dtypes):
    x = np.zeros(2, dtypes[min(several.rank, 1)])
    with pytest.raises(riffle.Mismatch, match="ranks 0 and 1 disagree on the dtype of tensor 0"):
        riffle.all_gather(several.checked(), x)


def test_a_record_is_the_same_however_its_dtype_was_written(world):
    aligned = np.dtype([("x", "f8"), ("id", "i4")], align=True)
    spelled_out = {"names": ["x", "id"], "formats": ["f8", "i4"], "offsets": [0, 8], "itemsize": 16}
    x = np.full(3, world.rank, spelled_out if world.rank else aligned).view(np.recarray)
    assert riffle.broadcast(world, x[1:], world.size - 1).id.tolist() == [world.size - 1] * 2


@pytest.mark.parametrize("fields", [["x"], ["x", "id"], ["kind", "x"]])
def test_the_fields_that_a_view_hides_are_never_overwritten(world, fields):
    dtype = np.dtype([("x", "f8"), ("id", "i4"), ("kind", "i4")], align=True)
    rows = np.full(2, world.rank, dtype)
    for view in rows[fields], rows[fields].view(np.recarray)[1:]:
        with pytest.raises(riffle.InvalidArgument, match="output 0 is a view of some fields"):
            riffle.broadcast(world, view, 0)
    assert riffle.all_gather(world, rows[fields])["x"][::2].tolist() == list(range(world.size))
    riffle.broadcast(world, [rows[name] for name in fields], 0)
    for name in dtype.names:
        assert (rows[name] == (0 if name in fields else world.rank)).all()


@pytest.mark.parametrize("dtype", [torch.float8_e4m3fn, torch.float8_e5m2, torch.float8_e8m0fnu])
def test_float8_arrives_unchanged(world, device, dtype):
    x = torch.tensor([0.5, 4], device=device).to(dtype)
    result = riffle.all_gather(world, x)
    assert result.dtype == dtype and result.float().tolist() == [0.5, 4] * world.size


def test_ranks_must_agree_on_the_kind_of_float8(several):
    x = torch.ones(1).to(torch.float8_e5m2 if several.rank else torch.float8_e4m3fn)
    with pytest.raises(riffle.Mismatch, match="rank 0 has float8_e4m3fn, rank 1 has float8_e5m2"):
        riffle.all_gather(several.checked(), x)


def test_an_op_may_be_a_string(world):
    x = np.full(world.size, world.rank)
    assert riffle.all_reduce(world, x, op="max")[0] == world.size - 1
    assert riffle.reduce_scatter(world, x, "min").tolist() == [0]
    assert riffle.inclusive_scan(world, 2, "prod") == 2 ** (world.rank + 1)
    with pytest.raises(riffle.InvalidArgument, match="'mean' is no Op, which is one of sum, prod"):
        riffle.reduce(world, x, 0, "mean")


def test_jax_arrays_come_back_as_such_and_are_never_changed(world, device):
    jax = pytest.importorskip("jax")
    place = jax.devices("cpu")[0] if device.type == "cpu" else jax.devices()[world.device]
    x = jax.numpy.arange(2, dtype="bfloat16", device=place)
    whole = riffle.all_gather(world, x, async_op=True).wait()
    assert isinstance(whole, jax.Array) and whole.dtype == x.dtype and whole.device == place
    assert whole.tolist() == [0, 1] * world.size
    sums = [riffle.all_reduce(world, x[i]) for i in (1, 0)]
    assert sums == [world.size, 0] and jax.numpy.zeros((), x.dtype, device=place) == 0
    route = Route.by_destination(world, [world.rank, -1, world.rank])
    assert riffle.exchange_back(world, route, x, "min").tolist() == [0, np.inf, 1]
    with pytest.raises(riffle.InvalidArgument, match="output 0 is read-only"):
        riffle.broadcast(world, x, 0)
    with pytest.raises(riffle.InvalidArgument, match="output 0 is read-only"):
        riffle.prepare(world, lambda g: riffle.all_gather(g, x))
    with pytest.raises(riffle.InvalidArgument, match="cannot make a result like input 0"):
        jax.jit(lambda x: riffle.all_gather(world, x))(x)


def test_an_array_that_cannot_say_if_it_may_be_changed_is_not(world):
    class Unversioned(OnlyDLPack):
        def __dlpack__(self, stream=None):
            return self.array.__dlpack__()

    x = Unversioned(np.ones(1))
    assert riffle.all_reduce(world, x, out=np.zeros(1)) == world.size
    with pytest.raises(riffle.InvalidArgument, match="output 0 is read-only"):
        riffle.broadcast(world, x, 0)


def test_anything_with_dlpack_will_do(world):
    x = np.broadcast_to(np.float32(2), (3,))
    assert riffle.all_reduce(world, x).tolist() == [2 * world.size] * 3
    assert riffle.all_reduce(world, OnlyDLPack(x.copy())).tolist() == [2 * world.size] * 3


def test_one_number_gives_one_number(world):
    assert riffle.all_reduce(world, 2) == 2 * world.size
    assert riffle.all_reduce(world, 0.5, async_op=True).wait() == world.size / 2
    assert riffle.all_reduce(world, world.rank == 0, riffle.Op.max) is True
    assert riffle.exclusive_scan(world, 3) == 3 * world.rank
    assert riffle.all_gather_int32(world, world.rank) == list(range(world.size))
    assert riffle.all_to_all_int32(world, range(world.size)) == [world.rank] * world.size


@pytest.mark.parametrize(
    ("x", "out", "message"),
    [
        (np.ones(3), np.frombuffer(bytes(24)), "all_reduce: output 0 is read-only"),
        ([np.ones(3), np.ones(3)[::-1]], None, "input 1 has a negative stride on axis 0"),
        (np.array(["a"]), None, "4-byte struct"),
        (np.array([None]), None, "has dtype object"),
        (np.ones(3, ">f8"), None, "8-byte struct"),
        (np.ones(3, ">f8"), np.ones(3, ">i8"), "input 0 has dtype >f8, but output 0 has >i8"),
        (np.ones(3, "f8,f4")["f0"], None, "has a stride of 12 bytes on axis 0"),
        (torch.ones(3).to(torch.float8_e4m3fn), None, "float8_e4m3fn"),
        (np.ones((1,) * 9), None, "has 9 axes"),
        ([1, 2], None, "all_reduce: input 0 is of type int"),
        (np.ones(3), "here", "output 0 is of type str"),
        (np.ones(3), np.ones(4), "does not fit output 0"),
    ],
)
def test_what_cannot_be_moved_gets_a_clear_error(world, x, out, message):
    with pytest.raises(riffle.InvalidArgument, match=message):
        riffle.all_reduce(world, x, out=out)


def test_other_arguments_get_a_clear_error(world):
    with pytest.raises(riffle.InvalidArgument, match="ranks must be integers"):
        Route.by_destination(world, [0.5])
    with pytest.raises(riffle.InvalidArgument, match="and so no axis 2"):
        riffle.all_gather(world, np.ones(3), 2)
    with pytest.raises(riffle.InvalidArgument, match="the sharding is for 99 ranks"):
        riffle.scatter(world, Sharding.blocks(3, 99), np.ones(3), 0)
    with pytest.raises(riffle.InvalidArgument, match="recv: it needs out="):
        riffle.recv(world, 0)
    grid = Grid.blocks([world.size], [world.size])
    with pytest.raises(riffle.InvalidArgument, match="a call with a Grid takes no dim"):
        riffle.gather(world, grid, np.ones((1, 2)), 0, dim=1)
    with pytest.raises(riffle.InvalidArgument, match="a call with a Grid takes no dim"):
        riffle.reshard(world, grid, grid, np.ones((1, 2)), 1)
    with pytest.raises(riffle.InvalidArgument, match="communicator of mpi4py's"):
        riffle.Group(0)


def test_the_packages_own_errors_name_their_call_and_rank(world):
    x, grid = np.ones(1), Grid.blocks([world.size], [world.size])
    leaf = torch.ones(1, requires_grad=True)
    mistakes = {
        "shift": lambda: riffle.shift(world, np.ones(3)[::-1]),
        "recv": lambda: riffle.recv(world, 0),
        "reduce": lambda: riffle.reduce(world, x, 0, "mean"),
        "all_gather": lambda: riffle.all_gather(world, x, backward="mean"),
        "gather": lambda: riffle.gather(world, grid, x, 0, dim=1),
        "reshard": lambda: riffle.reshard(world, [grid] * 2, grid, x),
        "fill_halo": lambda: riffle.fill_halo(world, grid, leaf),
        "Route.by_destination": lambda: Route.by_destination(world, x),
        "Group": lambda: riffle.Group(0),
    }
    for call, mistake in mistakes.items():
        with pytest.raises(riffle.InvalidArgument) as caught:
            mistake()
        assert str(caught.value).startswith(f"riffle.{call}: ")
        assert str(caught.value).endswith(f" (on rank {world.rank} of MPI_COMM_WORLD)")


def test_ranks_that_disagree_are_told_how(several):
    with pytest.raises(riffle.Mismatch, match="rank 0 has 1, rank 1 has 2") as caught:
        riffle.all_reduce(several.checked(), np.ones(several.rank + 1))
    assert isinstance(caught.value, riffle.Error)


def test_a_task_keeps_its_arrays_alive(world):
    x = np.full(100_000, 1.0)
    alive = weakref.ref(x)
    task = riffle.all_reduce(world, x, async_op=True)
    del x
    gc.collect()
    assert alive() is not None
    while not task.test():
        pass
    assert (task.wait() == world.size).all()
    assert alive() is None


def test_other_threads_run_while_a_call_waits(several):
    """Rank 1 makes its call only once rank 0's other thread has told it to, by a file."""
    path = np.zeros(256, np.uint8)
    if several.rank == 0:
        folder = tempfile.TemporaryDirectory()
        path[: len(folder.name)] = list(folder.name.encode())
    sign = Path(riffle.broadcast(several, path, 0).tobytes().rstrip(b"\0").decode()) / "go"
    if several.rank == 0:
        threading.Timer(0.2, sign.touch).start()
    deadline = time.monotonic() + 20
    while several.rank == 1 and not sign.exists():
        assert time.monotonic() < deadline
        time.sleep(0.01)
    assert riffle.all_reduce(several, 1) == several.size


def test_ctrl_c_ends_a_wait(several):
    group = several.split(0)
    if group.rank == 0:
        threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
        with pytest.raises(KeyboardInterrupt):
            riffle.barrier(group)
    riffle.barrier(several)
    with pytest.raises(riffle.TransportError, match="interrupted|gave up"):
        riffle.barrier(group)


def test_groups_split_and_meet_mpi4py(world):
    assert world.split(-1) is None
    assert world.split(0, -world.rank).rank == world.size - 1 - world.rank
    mpi = pytest.importorskip("mpi4py.MPI")
    assert world.comm().allreduce(1) == world.size
    group = riffle.Group(mpi.COMM_WORLD, transport=riffle.Transport.messages, timeout=30)
    assert group.backend() == "messages"
    assert riffle.all_reduce(group, 1) == world.size


def test_it_works_beside_torch_distributed(world):
    riffle.init_torch_distributed(world, "gloo")
    x = torch.ones(2)
    pending = torch.distributed.all_reduce(x, async_op=True)
    assert riffle.all_reduce(world, 1) == world.size
    pending.wait()
    assert x.tolist() == [world.size] * 2
    last = torch.distributed.new_group([world.size - 1])
    assert (riffle.Group.from_torch(last) is None) == (world.rank < world.size - 1)
    assert riffle.Group.from_torch() is riffle.world()
    riffle.barrier(world)
    torch.distributed.destroy_process_group()


def test_routes_take_lists_of_any_kind(world, device):
    me, ranks = world.rank, world.size
    ids = torch.tensor([10 * me, 10 * me + 1], device=device)
    route = Route.by_ids(world, ids, np.array([1, 0], np.uint8))
    assert riffle.exchange(world, route, ids).tolist() == [1, 0]
    values = route.ragged(world, [1, 2])
    assert riffle.exchange(world, values, torch.arange(3, device=device)).tolist() == [1, 2, 0]
    least = riffle.exchange_back(world, route, ids + 5, Combine.min)
    assert least.tolist() == ([6, 5] if me == 0 else [2**63 - 1] * 2)
    assert Route.balanced(world, [1.0] * ranks if me == 0 else []).rows_out() == 1
    assert Route.by_pairs(world, 1, [0, 0], [me, -1], neighbours=[]).recv_counts()[me] == 1
    assert (
        Route.by_splits(world, [1] * ranks, torch.ones(ranks, dtype=torch.int)).rows_in() == ranks
    )


def test_particles_find_their_owners_and_ghosts(world, device):
    me, ranks = world.rank, world.size
    grid = Grid.gathered(world, [ranks], Box([me], [me + 1])).periodic([True])
    domain = Domain(grid, [0], [ranks])
    x = domain.wrap(torch.tensor([[me - 0.75]], device=device))
    riffle.migrate(world, Route.to_owners(world, domain, x), x)
    assert x.tolist() == [[domain.low(me)[0] + 0.25]]
    route = Route.to_ghosts(world, domain, x.requires_grad_(), 0.5)
    ghosts = riffle.add_images(route, riffle.exchange(world, route, x))
    assert ghosts.tolist() == [[me + 1.25]]
    ghosts.sum().backward()
    assert x.grad.tolist() == [[1]]


def test_ghosts_land_behind_the_rows_of_boxes_that_ranks_choose(world, device):
    me = world.rank
    domain = Domain.gathered(world, [me**2], [(me + 1) ** 2]).periodic([True])
    x = torch.tensor([[me**2 + 0.25], [-1]], device=device)
    ids = torch.tensor([me, -1], device=device)
    assert not riffle.any_outside(world, domain, x[:1])
    assert riffle.any_outside(world, domain, x, margin=0.5)
    route = Route.to_ghosts(world, domain, x[:1], 0.5)
    riffle.fill_ghosts(world, route, x, ids)
    assert (x[1].item(), ids[1].item()) == ((me + 1) ** 2 + 0.25, (me + 1) % world.size)


def test_layouts_answer_questions():
    sharding = Sharding.nested(Sharding.from_segments(4, [[(2, 2)], [(0, 2)]]), 2)
    assert [sharding.segments(r) for r in range(4)] == [[(2, 1)], [(3, 1)], [(0, 1)], [(1, 1)]]
    documents = Sharding.zigzag_documents(torch.tensor([0, 4, 12]), 2)
    assert documents.local_cu_seqlens(1) == [0, 2, 6]
    positions = np.empty(6, np.int32)
    riffle.fill_indices(documents, 0, positions)
    assert positions.tolist() == [0, 3, 4, 5, 10, 11]
    grid = Grid.compact((8, 4), 2).with_halo((1, 0))
    assert (grid.box(1), grid.owner([3, 0]), grid.neighbours(0)) == (Box([4, 0], [8, 4]), 0, [1])


def test_arguments_that_would_be_misread_are_refused(world):
    route = Route.by_destination(world, [0, 0])
    with pytest.raises(TypeError):
        riffle.exchange_back(world, route, np.ones(route.rows_out()), 1)
    with pytest.raises(TypeError):
        Sharding.zigzag(8, 2, 1)
    with pytest.raises(riffle.InvalidArgument, match="positions must be integers, and not bool"):
        Route.by_request(world, Sharding.blocks(2, world.size), [False, True])
    with pytest.raises(riffle.InvalidArgument, match="sizes yields more than 100000000"):
        Sharding.from_sizes(range(10**12))
    with pytest.raises(riffle.InvalidArgument, match="input 0 is a masked array"):
        riffle.all_reduce(world, np.ma.array([1.0, 2.0], mask=[False, True]))


def test_python_integers_do_not_wrap_round(several):
    with pytest.raises(riffle.InvalidArgument, match="does not fit in int64"):
        riffle.all_reduce(several, 2**62)
    with pytest.raises(riffle.InvalidArgument, match="does not fit in int64"):
        riffle.all_reduce(several, 2**32, riffle.Op.prod, async_op=True).wait()
    assert riffle.all_reduce(several, 2**63 - 1 if several.rank == 0 else np.int64(0)) == 2**63 - 1


def test_a_closed_generator_waits_for_its_task(world):
    out = np.zeros(1)

    def prefetch():
        task = riffle.all_reduce(world, np.ones(1), out=out, async_op=True)
        yield
        task.wait()

    time.sleep(0.05 * world.rank)
    next(prefetch())
    assert riffle.all_reduce(world, out)[0] == world.size**2
