"""Generated kernels give the eager kernels' values. A compilation is slow, so each takes many ops."""

import pytest
import sympy
import torch
import torch.nn.functional as F
from torch._inductor.utils import run_and_get_code

from compiled import assert_matches_eager
from oracle import DEVICE, FLOATS, INF, INTEGERS, NAN, THOROUGH, indices, layouts, name_of, sample

EDGES = [0.0, -0.0, 1.0, -1.0, 0.5, 2.5, -3.5, 30.0, INF, -INF, NAN]


def all_pairs(values, dtype):
    return torch.cartesian_prod(*[torch.tensor(values, dtype=dtype)] * 2).T.contiguous().unbind()


@THOROUGH
@pytest.mark.parametrize("dtype", FLOATS, ids=name_of)
def test_floats_at_their_edges(dtype):
    def function(a, b):
        unary = ("abs", "neg", "sign", "signbit", "round", "trunc", "sqrt", "exp", "log1p", "tanh", "sigmoid", "relu")
        binary = ("maximum", "minimum", "remainder", "fmod", "pow", "atan2", "copysign", "div", "le")
        others = [a.bool(), a.isnan(), a.digamma(), a.clamp(-1, 2)]
        return [getattr(a, name)() for name in unary], [getattr(a, name)(b) for name in binary], others

    assert_matches_eager(function, all_pairs(EDGES, dtype))


@THOROUGH
@pytest.mark.parametrize("dtype", INTEGERS, ids=name_of)
def test_integers_at_their_edges(dtype):
    def function(a, b):
        divisor = torch.where(b == 0, 3, b)
        divisions = [a // divisor, a % divisor, a.fmod(divisor), a.div(divisor, rounding_mode="trunc")]
        return [a + b, a * b, a - b, -a, a.abs(), ~a, a << b, a >> b, a.maximum(b), (a + 1) > a, *divisions]

    limits = torch.iinfo(dtype)
    values = [value for value in (limits.min, -7, -1, 0, 1, 2, 7, 64, limits.max) if value >= limits.min]
    assert_matches_eager(function, all_pairs(values, dtype))


@THOROUGH
@pytest.mark.parametrize("dim", [0, 1])
@pytest.mark.parametrize("shape", [(37, 300), (300, 12), (9, 5001), (1100, 1100)], ids=str)
@pytest.mark.usefixtures("as_on_a_gpu")
def test_reductions(shape, dim):
    def function(x):
        rounded = x.round()
        return x.softmax(dim), torch.var_mean(x, dim), x.amin(dim), rounded.argmax(dim), (x > 2).any(dim)

    x = sample(*shape)
    x[3, 5] = x[7, 5] = x[3, 9] = NAN
    assert_matches_eager(function, (x,), tolerance=1e-5)


def test_any_and_all_of_bytes_give_bytes():
    def function(x):
        return x.any(), x.any(1) + 255, x.any((0, 1)), x[0, 1].any(), x.all(0)

    assert_matches_eager(function, (torch.tensor([[0, 7, 200], [0, 0, 0]], dtype=torch.uint8),))


def test_one_graph_serves_adaptive_pools_of_all_sizes():
    def function(x, size):
        return F.adaptive_avg_pool2d(x, size), F.adaptive_avg_pool2d(x, (None, 3)), F.adaptive_max_pool2d(x, 3)

    assert_matches_eager(function, (sample(2, 3, 8, 10), (5, 7)), (sample(2, 3, 11, 13), (4, 6)), dynamic=True)


@THOROUGH
def test_long_reductions_are_split():
    def function(x):
        return x.sum(), x.var(), x.amax(), x.argmax(), (x > 0).sum(), x.view(-1, 3).mean(0)

    assert_matches_eager(function, (sample(300_003) + 1,), tolerance=1e-5)


@pytest.mark.usefixtures("as_on_a_gpu")
def test_one_graph_serves_all_sizes_and_alignments():
    def function(x, bias):
        return F.layer_norm(x + bias, x.shape[1:]), torch.cat([x, -x], 1) / x.shape[0]

    calls = [(sample(rows, length), sample(length)) for rows, length in [(6, 64), (3, 7), (70, 260)]]
    misaligned = sample(6 * 64 + 1)[1:].view(6, 64), sample(64)
    assert_matches_eager(function, *calls, misaligned, dynamic=True, tolerance=1e-5)


@THOROUGH
@pytest.mark.usefixtures("as_on_a_gpu")
def test_transposition_padding_and_mutation():
    def function(x, y):
        x[:, 1::2] *= 2
        return x.T + y, F.pad(y.half(), (4, 3), value=1)

    assert_matches_eager(function, (sample(70, 36), sample(36, 70)))


@THOROUGH
@pytest.mark.usefixtures("as_on_a_gpu")
def test_layouts():
    for x in layouts(sample(6, 20, 32)):
        assert_matches_eager(lambda x: (x.mul_(2).sum(1), x.log_softmax(2), x.flip(0) > 0), (x,), tolerance=1e-5)


@pytest.mark.usefixtures("as_on_a_gpu")
def test_rows_in_registers_and_columns():
    assert_matches_eager(lambda x: (x.softmax(1), x.sum(0)), (sample(37, 300),), tolerance=1e-5)


def test_scalars_from_the_host():
    def function(x, scale, number, count):
        return scale * x * number + count

    compiled, x = torch.compile(function, dynamic=True), sample(5).to(DEVICE)
    for arguments in (torch.tensor(2.0), 0.5, 3), (torch.tensor(-1.5), 1.25, 2**40):
        torch.testing.assert_close(compiled(x, *arguments), function(x, *arguments))


@THOROUGH
def test_a_float_kept_for_the_backward_pass_needs_no_cpp_compiler():
    function = torch.compile(lambda x, scale: (x * scale).sin().sum(), dynamic=True)
    x = sample(5).to(DEVICE).requires_grad_()
    _, codes = run_and_get_code(lambda: function(x, 0.5).backward())
    torch.testing.assert_close(x.grad, 0.5 * (0.5 * x).cos())
    assert len(codes) == 2
    assert "cpp_pybinding" not in "".join(codes)


@THOROUGH
@pytest.mark.filterwarnings("ignore:Dynamo does not know how to trace")
def test_restoring_the_generator_inside_a_compiled_function():
    @torch.compile
    def function(x):
        state = torch.ingot.get_rng_state()
        first = torch.rand_like(x)
        torch.ingot.set_rng_state(state)
        return first, torch.rand_like(x)

    assert torch.equal(*function(torch.ones(9, device=DEVICE)))


@THOROUGH
def test_capture_in_a_graph():
    function, x = torch.compile(lambda x: F.dropout(x + 1)), torch.zeros(500, device=DEVICE)
    function(x)
    with torch.ingot.graph(graph := torch.ingot.Graph()):
        captured = function(x)
    for seed in range(2):
        x += 1
        torch.manual_seed(seed)
        graph.replay()
        torch.manual_seed(seed)
        assert torch.equal(captured, function(x))


@THOROUGH
def test_empty_tensors_and_sizes_that_depend_on_data():
    def function(x, empty):
        return x[x > 0].exp().sum(), empty + 1, empty.sum(0)

    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True):
        assert_matches_eager(function, (sample(50), sample(0, 3)), (-sample(50).abs(), sample(0, 3)))


@THOROUGH
@pytest.mark.usefixtures("as_on_a_gpu")
def test_indices_of_64_bits(monkeypatch):
    def function(x, index):
        return x.softmax(1), x.sum(0), x.argmax(1), x[index], F.pad(x, (3, 1)), x.T.contiguous() + 1

    monkeypatch.setattr("torch_ingot._inductor.index_range.IndexRange.largest", lambda _: sympy.Integer(2**31))
    with torch._inductor.config.patch(fx_graph_cache=False), torch._functorch.config.patch(enable_autograd_cache=False):
        assert_matches_eager(function, (sample(40, 36), indices(-40, 40, 7)), tolerance=1e-5)


def test_views_of_float8():
    def function(weight, bits):
        made = (bits & 119).view(torch.float8_e5m2)
        return weight.view(torch.uint8) & 127, made.T.contiguous().view(torch.uint8), made[1:], made

    weight, bits = sample(4, 6).to(torch.float8_e4m3fn), sample(4, 6, dtype=torch.uint8)
    got = torch.compile(function)(weight.to(DEVICE), bits.to(DEVICE))
    assert [x.cpu().float().tolist() for x in got] == [x.float().tolist() for x in function(weight, bits)]


@pytest.mark.parametrize("dtype", [torch.float16, pytest.param(torch.bfloat16, marks=THOROUGH)], ids=name_of)
def test_scatter_sums_of_16_bit_floats_do_not_stall(dtype):
    def lookups(tables, index):
        gathered, selected, indexed, embedded = tables
        rows = gathered.gather(0, index[:, None]), selected.index_select(0, index), indexed[index]
        return torch.stack([*rows, F.embedding(index, embedded)])

    def sums(base, index, ones):
        added = base.index_add(0, index, ones), base.scatter_add(0, index[:, None], ones)
        return *added, base.index_put_((index,), ones, accumulate=True)

    index, ones = torch.zeros(3000, dtype=torch.long, device=DEVICE), torch.ones(3000, 1, dtype=dtype, device=DEVICE)
    tables = [ones[:2].clone().requires_grad_() for _ in range(4)]
    gradients = torch.autograd.grad(torch.compile(lookups)(tables, index), tables, ones.expand(4, -1, -1))
    for total in *gradients, *torch.compile(sums)(ones[:2] * 0, index, ones):
        assert torch.equal(total.cpu(), torch.tensor([[3000], [0]], dtype=dtype))


@pytest.mark.parametrize("shape", [(5, 40), pytest.param((3, 100_003), marks=THOROUGH)], ids=str)
def test_deviations_and_norms_at_extreme_scales(shape):
    def function(x):
        return *torch.std_mean(x, 1), x.std(), x.norm(), x.norm(dim=0), x.norm(3, 1)

    compiled, x = torch.compile(lambda x: (function(x), F.layer_norm(x, x.shape[1:], eps=0), x.var(1))), sample(*shape)
    for scale in 2.0**100, 2.0**-100, 2.0**62:
        scaled, normalized, variance = compiled((x * scale).to(DEVICE))
        want = [result.float() for result in (*function(x.double()), F.layer_norm(x, x.shape[1:], eps=0))]
        torch.testing.assert_close([*(result.cpu() / scale for result in scaled), normalized.cpu()], want)
        torch.testing.assert_close(variance.cpu(), (x.double().var(1) * scale**2).float())


@THOROUGH
def test_normalizing_a_variance_that_overflows():
    x = sample(5, 40)
    got = torch.compile(F.layer_norm)((x * 2.0**100).to(DEVICE), (40,))
    torch.testing.assert_close(got.cpu(), F.layer_norm(x, (40,), eps=0))


@THOROUGH
def test_a_product_stays_zero_after_a_zero():
    x = torch.tensor([0.0] + [10.0] * 99_999, device=DEVICE)
    assert not any(result.any() for result in torch.compile(lambda x: (x.prod(), x.cumprod(0)))(x))


@THOROUGH
def test_more_tensors_than_a_kernel_has_buffers():
    with torch._inductor.config.patch(max_fusion_size=200, realize_acc_reads_threshold=200):
        assert_matches_eager(lambda *parts: torch.stack([sum(parts)]), tuple(sample(70, 9).unbind()), tolerance=1e-5)


@THOROUGH
def test_gathers_and_scatters():
    def function(table, index):
        return table[index - 5], table.index_add(0, index, table[:9]), F.embedding(index, table).sum(0)

    assert_matches_eager(function, (sample(10, 8), indices(0, 10, 9)))


@THOROUGH
@pytest.mark.usefixtures("as_on_a_gpu")
def test_random_numbers():
    @torch.compile
    def function(x):
        return F.dropout(x, 0.25), torch.randn_like(x), torch.randint_like(x, 3, 7)

    x = torch.ones(20_000, device=DEVICE)
    torch.manual_seed(0)
    first, second = function(x), function(x)
    torch.manual_seed(0)
    torch.testing.assert_close(function(x), first, rtol=0, atol=0)
    assert not any(map(torch.equal, first, second))
    dropped, normal, integers = (result.cpu() for result in first)
    assert dropped.unique().tolist() == pytest.approx([0, 4 / 3])
    assert [dropped.mean(), normal.mean(), normal.std()] == pytest.approx([1, 0, 1], abs=0.03)
    assert torch.corrcoef(torch.stack([normal[1:], normal[:-1]]))[0, 1].abs() < 0.03
    assert integers.unique().tolist() == [3, 4, 5, 6]
