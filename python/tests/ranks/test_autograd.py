"""The backward pass where ranks differ in what they hold and use."""

import threading

import pytest
import torch

import riffle
from riffle import Route


def test_a_list_may_mix_integers_and_leave_results_unused(world, device):
    rows = 0 if world.rank == 0 and world.size > 1 else 2
    route = Route.by_destination(world, [0, world.size - 1][:rows])
    a, b = (torch.ones(rows, 3, device=device, requires_grad=True) for _ in range(2))
    new_a, ids, new_b = riffle.exchange(world, route, (a, torch.arange(rows, device=device), b))
    assert ids.dtype == torch.int64 and not ids.requires_grad
    (2 * new_a.sum() if world.rank == 0 else 3 * new_b.sum()).backward()
    alone = world.size == 1
    assert a.grad[:, 0].tolist() == [2, 2 if alone else 0][:rows]
    assert b.grad[:, 0].tolist() == [0, 0 if alone else 3][:rows]


def test_depend_reaches_a_call_that_the_loss_does_not_use(world, device):
    x = torch.ones(2, device=device, requires_grad=True)
    whole = riffle.all_gather(world, x, async_op=True).wait()
    whole.data[0] = torch.nan
    loss = whole[1:].sum() if world.rank == 0 else riffle.depend(0 * x.sum(), whole)
    assert loss.isfinite()
    loss.backward()
    assert x.grad.tolist() == [world.rank > 0, 1]


def test_gradients_of_different_calls_never_meet(several):
    group = several.checked()
    x = torch.ones(2, requires_grad=True)
    results = [riffle.all_reduce(group, x), riffle.all_reduce(group, x)]
    with pytest.raises(riffle.Mismatch, match="the backward pass: rank 0 has the gradient of call"):
        results[min(group.rank, 1)].sum().backward()


def test_slicing_suits_a_loss_that_all_ranks_share(world, device):
    for backward, factor in (("sum", world.size), ("slice", 1)):
        x = torch.ones(2, device=device, requires_grad=True)
        whole = riffle.all_gather(world, x, backward=backward)
        (whole * torch.arange(len(whole), device=device)).sum().backward()
        assert x.grad.tolist() == [factor * (2 * world.rank + i) for i in range(2)]
    with pytest.raises(riffle.InvalidArgument, match='must be "sum" or "slice"'):
        riffle.all_gather(world, x, backward="mean")


def test_a_send_gets_its_gradient_from_the_receiver(several):
    x = torch.full((2,), 5.0, requires_grad=True)
    if several.rank == 0:
        riffle.send(several, x, 1).sum().backward()
        assert x.grad.tolist() == [10, 10]
    elif several.rank == 1:
        riffle.recv(several, 0, like=x).square().sum().backward()


def test_a_parameter_gets_its_values_in_place(world, device):
    weight = torch.nn.Parameter(torch.full((2,), world.rank + 1.0, device=device))
    riffle.broadcast(world, weight, 0).sum().backward()
    assert weight.tolist() == [1, 1]
    assert weight.grad.tolist() == [world.size if world.rank == 0 else 0] * 2


def test_the_backward_pass_may_run_on_another_thread(world, device):
    x = torch.ones(2, device=device, requires_grad=True)
    thread = threading.Thread(target=riffle.all_reduce(world, x).sum().backward)
    thread.start()
    thread.join()
    assert x.grad.tolist() == [world.size] * 2


def test_what_has_no_gradient_says_so(world):
    x = torch.ones(2, requires_grad=True)
    with pytest.raises(riffle.Unsupported, match="Op.max has no gradient"):
        riffle.all_reduce(world, x, riffle.Op.max).sum().backward()
    with pytest.raises(riffle.InvalidArgument, match="input 0 requires gradients"):
        riffle.all_reduce(world, x, out=torch.empty(2))
    with pytest.raises(riffle.InvalidArgument, match="requires gradients"):
        riffle.prepare(world, lambda g: riffle.all_reduce(g, x))


def test_autograd_notices_that_a_saved_tensor_was_overwritten(world):
    x = torch.ones(2, requires_grad=True)
    factor = torch.ones(2)
    loss = (x * factor).sum()
    riffle.all_reduce(world, factor, out=factor)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
