"""Tensors whose elements are not plainly in memory, or do not stay where they are."""

import pytest
import torch
from torch.distributed._functional_collectives import AsyncCollectiveTensor
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing._internal.two_tensor import TwoTensor

import riffle

MOVES = {
    "resize_": lambda x: x.resize_(1 << 20),
    "share_memory_": lambda x: x.share_memory_(),
    "data": lambda x: setattr(x, "data", torch.zeros_like(x)),
    "set_": lambda x: x.set_(torch.zeros_like(x)),
    "freed": lambda x: x.untyped_storage().resize_(0),
}


class Labelled(torch.Tensor):
    pass


class Hollow(torch.Tensor):
    """It has no storage, and can do nothing."""

    @staticmethod
    def __new__(cls):
        return torch.Tensor._make_wrapper_subclass(cls, (4,), strides=(1,), storage_offset=8)

    @classmethod
    def __torch_dispatch__(cls, func, types, args=(), kwargs=None):
        return NotImplemented


def test_a_gradient_may_be_a_zero_tensor(world):
    x = torch.ones(2, requires_grad=True)
    torch.cat([x, riffle.all_reduce(world, x)]).sgn().sum().backward()
    assert x.grad.tolist() == [0, 0]


def test_lazy_and_wrapped_inputs_give_their_values(world):
    z = torch.tensor([1 + 2j])
    assert riffle.all_gather(world, z.conj()).tolist() == [1 - 2j] * world.size
    assert riffle.all_gather(world, z.conj().imag).tolist() == [-2] * world.size
    wrapped = AsyncCollectiveTensor(torch.arange(4.0))[2:]
    assert riffle.all_gather(world, wrapped).tolist() == [2, 3] * world.size
    labelled = riffle.all_reduce(world, torch.ones(1).as_subclass(Labelled))
    assert type(labelled) is Labelled and labelled.item() == world.size
    riffle.all_reduce(world, z.requires_grad_().conj()).imag.sum().backward()
    assert z.grad.tolist() == [-1j * world.size]


def shrunk(bytes_left, x):
    x.untyped_storage().resize_(bytes_left)
    return x


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (Hollow, "is a Hollow, which has no elements of its own"),
        (lambda: TwoTensor(torch.ones(4), torch.ones(4))[1:], "is a TwoTensor"),
        (lambda: torch._subclasses.FakeTensorMode().from_tensor(torch.ones(4)), "is a FakeTensor"),
        (lambda: shrunk(0, torch.ones(6)[2:]), "its storage has been freed or shrunk"),
        (lambda: shrunk(15, torch.ones(4)), "its storage has been freed or shrunk"),
        (lambda: shrunk(0, torch.ones(4, dtype=torch.cfloat).conj()), "has been freed or shrunk"),
        (lambda: torch.ones(4, device="meta"), "meta"),
        (lambda: torch.ones(4).to_sparse(), "is not a dense tensor"),
        (lambda: torch.ones(4).to_mkldnn(), "is not a dense tensor"),
    ],
)
def test_what_has_no_elements_in_memory_is_refused(world, make, words):
    for call in (
        lambda x: riffle.all_reduce(world, x),
        lambda x: riffle.all_reduce(world, x, async_op=True),
        lambda x: riffle.all_reduce(world, x, out=torch.ones(4)),
        lambda x: riffle.all_reduce(world, torch.ones(4), out=x),
        lambda x: riffle.broadcast(world, x, 0, async_op=True),
    ):
        with pytest.raises(riffle.InvalidArgument, match=words):
            call(make())


def test_a_copy_cannot_stand_for_an_output_or_a_prepared_input(world):
    z = torch.ones(1, dtype=torch.cfloat)
    with pytest.raises(riffle.InvalidArgument, match="output 0 is lazily conjugated"):
        riffle.all_reduce(world, z.clone(), out=z.conj())
    with pytest.raises(riffle.InvalidArgument, match="input 0 is lazily conjugated"):
        riffle.prepare(world, lambda g: riffle.all_reduce(g, z.conj()))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_trace_that_would_lack_the_call_is_refused(world):
    def total(x):
        return riffle.all_reduce(world, x)

    traces = [make_fx(total)]
    if torch.__version__ < (2, 16):
        traces.append(lambda x: torch.jit.trace(total, x))
    for trace in traces:
        for x in (torch.ones(2), torch.ones(2, requires_grad=True)):
            with pytest.raises(riffle.InvalidArgument, match="the trace would lack the call"):
                trace(x)


@pytest.mark.parametrize("move", MOVES)
@pytest.mark.parametrize("which", ["an input", "an output"])
def test_a_prepared_run_refuses_a_tensor_that_has_moved(world, move, which):
    x, out = torch.ones(4), torch.zeros(4)
    step = riffle.prepare(world, lambda g: riffle.all_reduce(g, x, out=out))
    assert step.run().tolist() == [world.size] * 4
    MOVES[move](x if which == "an input" else out)
    for run in (step.run, step.start):
        with pytest.raises(riffle.InvalidArgument, match=f"{which} has (moved|no memory)"):
            run()


@pytest.mark.parametrize("move", MOVES)
def test_a_pending_task_keeps_its_memory(world, move):
    """Memory of this size goes back to the system once it is freed."""
    x, out = torch.ones(1 << 18), torch.zeros(1 << 18)
    task = riffle.all_reduce(world, x, out=out, async_op=True)
    if move in ("resize_", "freed"):
        with pytest.raises(RuntimeError, match="not resizable"):
            MOVES[move](out.view(-1))
        assert (task.wait() == world.size).all()
    else:
        MOVES[move](x), MOVES[move](out)
        with pytest.raises(riffle.InvalidArgument, match="output 0 has moved while"):
            task.wait()
    del task
    assert move == "share_memory_" or out.untyped_storage().resizable()


@pytest.mark.parametrize("move", MOVES)
def test_a_small_input_may_be_freed_while_its_task_is_pending(world, move):
    x = torch.ones(4)
    task = riffle.all_reduce(world, x, async_op=True)
    MOVES[move](x)
    assert task.wait().tolist() == [world.size] * 4


def test_a_small_input_that_another_task_writes_is_refused(world):
    x = torch.ones(4)
    task = riffle.all_reduce(world, x, out=x, async_op=True)
    with pytest.raises(riffle.InvalidArgument, match="pending"):
        riffle.all_reduce(world, x, async_op=True)
    task.wait()


def test_what_a_group_keeps_of_calls_follows_their_arguments_and_is_bounded(world):
    for rows in [*range(1, 50), 1, 2]:
        x = torch.ones(rows, 2, requires_grad=True)
        for dim, shape in enumerate([(rows * world.size, 2), (rows, 2 * world.size)]):
            result = riffle.all_gather(world, x, dim)
            assert result.shape == shape
            assert (torch.autograd.grad(result.sum(), x)[0] == world.size).all()
    assert len(world._calls) <= 32


def test_a_kept_call_does_not_serve_another_type_or_other_strides(world):
    rows = torch.arange(4.0).reshape(2, 2)
    for x in (rows, rows.T, rows.double(), rows.half(), rows):
        x = x.detach().requires_grad_()
        result = riffle.all_reduce(world, x)
        assert result.is_contiguous() and torch.equal(result, world.size * x)
        weights = torch.ones_like(x, requires_grad=True)
        (gradient,) = torch.autograd.grad(result, x, weights, create_graph=True)
        (second,) = torch.autograd.grad(gradient.sum(), weights)
        assert second.dtype == x.dtype and (second == world.size).all()


def test_tasks_that_share_a_storage_may_end_in_any_order(world):
    bucket = torch.ones(2, 3)
    tasks = [riffle.all_reduce(world, row, out=row, async_op=True) for row in bucket]
    tasks[0].wait()
    assert not bucket.untyped_storage().resizable()
    tasks[1].wait()
    assert (bucket.resize_(4, 3)[:2] == world.size).all()
