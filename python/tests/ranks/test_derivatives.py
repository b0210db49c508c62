"""Every call's derivatives, against those of the same computation on one rank."""

import pytest
import torch
from meanings import all_meanings, inputs_of
from torch.autograd import gradcheck, gradgradcheck
from torch.autograd.functional import hessian, jacobian
from torch.func import jacfwd, jacrev, vmap
from torch.testing import assert_close

import riffle

MEANINGS = all_meanings(riffle.world().with_timeout(30))


class Computation:
    """Each rank has the same function, from all ranks' inputs to all ranks' results."""

    def __init__(self, world, meaning, device):
        self.world, self.meaning = world, meaning
        self.inputs = inputs_of(meaning, world.size, device)
        self.point = (self.flat(self.inputs) / 10).requires_grad_()
        sizes = [0 if r is None else r.numel() for r in meaning.reference(self.inputs)]
        self.results = riffle.Sharding.from_sizes(sizes)

    @staticmethod
    def flat(tensors):
        return torch.cat([x.reshape(-1) for x in tensors if x is not None])

    def unpacked(self, everything):
        pieces = everything.split([x.numel() for x in self.inputs])
        return [piece.reshape(x.shape) for piece, x in zip(pieces, self.inputs, strict=True)]

    def on_all_ranks(self, everything):
        # It leaves what all ranks share as it is, and sums their gradients.
        shared = riffle.all_reduce(self.world, everything, "avg")
        shared = Scaled.apply(shared, self.world.size)
        mine = self.meaning.call(self.unpacked(shared)[self.world.rank].sin())
        mine = everything[:0] if mine is None else mine.reshape(-1)
        return riffle.unshard(self.world, self.results, mine.square(), backward="slice")

    def on_one_rank(self, everything):
        return self.flat(self.meaning.reference(self.unpacked(everything.sin()))).square()


class Scaled(torch.autograd.Function):
    """The identity, whose gradient is multiplied, and whose second gradient is not."""

    generate_vmap_rule = True

    @staticmethod
    def forward(x, factor):
        return x.clone()

    @staticmethod
    def setup_context(ctx, inputs, output):
        ctx.factor = inputs[1]

    @staticmethod
    def backward(ctx, gradient):
        return Unscaled.apply(gradient, ctx.factor), None

    @staticmethod
    def jvp(ctx, tangent, _):
        return tangent.clone()


class Unscaled(Scaled):
    @staticmethod
    def forward(x, factor):
        return x * factor

    @staticmethod
    def backward(ctx, gradient):
        return Scaled.apply(gradient, ctx.factor), None

    @staticmethod
    def jvp(ctx, tangent, _):
        return tangent * ctx.factor


@pytest.fixture(params=MEANINGS)
def computation(world, device, request):
    return Computation(world, MEANINGS[request.param], device)


def test_gradient_and_tangent(computation):
    f, point = computation.on_all_ranks, computation.point
    assert_close(jacobian(f, point), jacobian(computation.on_one_rank, point))
    assert gradcheck(f, point, check_forward_ad=True, check_undefined_grad=False)


def test_second_derivative(computation):
    f, point = computation.on_all_ranks, computation.point
    expected = hessian(lambda x: computation.on_one_rank(x).sum(), point)
    assert_close(hessian(lambda x: f(x).sum(), point), expected)
    torch.manual_seed(0)
    assert gradgradcheck(
        f, point, check_fwd_over_rev=True, check_undefined_grad=False, fast_mode=True
    )


@pytest.mark.parametrize(
    "transform",
    [jacrev, jacfwd, torch.func.hessian, lambda f: jacrev(jacrev(f))],
    ids=["jacrev", "jacfwd", "hessian", "jacrev_twice"],
)
def test_torch_func(computation, transform):
    point = computation.point.detach()
    result = transform(lambda x: computation.on_all_ranks(x).sum())(point)
    assert_close(result, transform(lambda x: computation.on_one_rank(x).sum())(point))


def test_vmap(computation):
    points = torch.stack([computation.point, 2 * computation.point], 1).detach()
    expected = torch.stack([computation.on_one_rank(x) for x in points.unbind(1)])
    assert_close(vmap(computation.on_all_ranks, 1)(points), expected)
