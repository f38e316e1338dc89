"""scaled_dot_product_attention. Each head size, kind of mask and dtype is a kernel, so the cases share a few."""

from functools import partial

import pytest
import torch
import torch.nn.functional as F
from torch.fx.experimental.proxy_tensor import make_fx
from torch.nn.attention import SDPBackend, sdpa_kernel

from oracle import DEVICE, INF, NAN, assert_matches_cpu, layouts, name_of, sample
from paths import EITHER_PATH, draws, reaching

FLOAT_TOLERANCE = 5e-6
# On tensor cores, weights and their gradients are rounded to the dtype before they are summed.
TOLERANCES = {torch.float32: FLOAT_TOLERANCE, torch.float16: 2.5e-3, torch.bfloat16: 2e-2}
each_dtype = pytest.mark.parametrize("dtype", TOLERANCES, ids=name_of)


def spare_cpu_devices(dtype, *kept):
    if dtype not in kept and torch.ingot.get_device_properties().kind == "cpu":
        pytest.skip("a CPU device runs the same code for each dtype, and takes seconds to compile it")


def operands(queries=70, keys=83, *, heads=2, key_heads=2, width=24, value_width=None, dtype=torch.float32, grad=True):
    shapes = (2, heads, queries, width), (2, key_heads, keys, width), (2, key_heads, keys, value_width or width)
    return [sample(*shape, seed=seed).to(dtype).requires_grad_(grad) for seed, shape in enumerate(shapes)]


def on_device(tensors):
    return [tensor.detach().to(DEVICE).requires_grad_(tensor.requires_grad) for tensor in tensors]


def attend(query, *others, **options):
    """Fused on the device, and by the definition on the CPU."""
    with sdpa_kernel(SDPBackend.MATH if query.is_cpu else SDPBackend.FLASH_ATTENTION):
        return F.scaled_dot_product_attention(query, *others, **options)


def check(*tensors, **options):
    assert_matches_cpu(partial(attend, **options), *tensors, tolerance=TOLERANCES[tensors[0].dtype], wide=True)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16], ids=name_of)
def test_heads_too_wide_for_registers(dtype):
    tensors = operands(150, 290, heads=4, width=264, value_width=40, dtype=dtype)
    check(*tensors, enable_gqa=True)
    check(*tensors, enable_gqa=True, is_causal=True)
    mask = sample(2, 1, 150, 290, dtype=torch.bool)
    mask[0, 0, 77] = False
    check(*tensors, mask, enable_gqa=True)


def test_wide_heads_take_linear_memory_and_give_their_logsumexp():
    q = sample(1, 1, 1024, 512).half().to(DEVICE)
    torch.ingot.reset_peak_memory_stats()
    before = torch.ingot.memory_allocated()
    logsumexp = torch.ops.aten._scaled_dot_product_fused_attention_overrideable(q, q, q, scale=0.01)[1]
    assert torch.ingot.max_memory_allocated() - before <= 3 * q.nbytes
    torch.testing.assert_close(logsumexp, (q.float() @ q.float().mT / 100).logsumexp(-1))


@each_dtype
@pytest.mark.parametrize("causal", [False, True])
def test_lengths(dtype, causal):
    spare_cpu_devices(dtype, torch.float32, torch.float16)
    for queries, keys in [(5, 1), (64, 64), (129, 130), (150, 37), (9, 200)]:
        check(*operands(queries, keys, dtype=dtype), is_causal=causal)


def test_forward_alone():
    check(*operands(dtype=torch.float16, grad=False), is_causal=True)


@each_dtype
def test_scale_and_grouped_queries(dtype):
    spare_cpu_devices(dtype, torch.float32, torch.float16)
    check(*operands(heads=6, dtype=dtype), enable_gqa=True, is_causal=True, scale=0.1)
    check(*operands(key_heads=1, dtype=dtype), scale=-0.3)
    check(*operands(dtype=dtype), scale=0)
    check(*operands(7, 9, heads=35, key_heads=35, dtype=dtype))


@each_dtype
def test_narrow_heads(dtype):
    spare_cpu_devices(dtype, torch.float32, torch.float16)
    for width, value_width in [(1, 1), (13, 32), (32, 6)]:
        check(*operands(20, 40, width=width, value_width=value_width, dtype=dtype))


@pytest.mark.parametrize(
    ("dtype", "width", "value_width"),
    [(torch.bfloat16, 64, 64), (torch.float32, 64, 48), (torch.float16, 80, 128), (torch.float32, 256, 136)],
    ids=name_of,
)
def test_wide_heads(dtype, width, value_width):
    grad = dtype == torch.bfloat16 or torch.ingot.get_device_properties().kind != "cpu"
    check(*operands(200, 145, width=width, value_width=value_width, dtype=dtype, grad=grad), is_causal=True)
    check(*operands(1, 45, width=width, value_width=value_width, dtype=dtype, grad=False))


@each_dtype
@pytest.mark.parametrize("queries", [3, 70])
def test_masks(dtype, queries):
    spare_cpu_devices(dtype, torch.float32)
    inputs = operands(queries, dtype=dtype)
    allowed = sample(2, 1, queries, 83, dtype=torch.bool)
    allowed[0, 0, 2] = False
    allowed[1, 0, 1, :70] = False
    bias = sample(2, 2, queries, 83).to(dtype).masked_fill(~allowed, -INF)
    for mask in (allowed, allowed[:, :, :1], allowed[0, 0], bias, bias[0, :, :, :1], bias.mT.contiguous().mT):
        check(*inputs, mask)
    assert attend(*on_device([*inputs, allowed]))[0, :, 2].count_nonzero() == 0


def test_masks_of_the_least_float():
    mask = torch.zeros(70, 83).masked_fill(sample(70, 83, dtype=torch.bool), torch.finfo().min)
    check(*operands(), mask)
    mask[5] = torch.finfo().min
    check(*operands(), mask)


def test_a_float_mask_for_short_floats():
    check(*operands(dtype=torch.bfloat16, grad=False), sample(70, 83))


@pytest.mark.parametrize("queries", [2, 70])
def test_large_scores_and_nan(queries):
    query, key, value = operands(queries, grad=False)
    check((query * 8).round(), (key * 8).round(), value, scale=64)
    query[0, 1, 1, 3] = NAN
    key[1, 0, 50, 0] = NAN
    check(query, key, value)


@each_dtype
@pytest.mark.parametrize("queries", [3, 70])
def test_gradients_with_large_logits(dtype, queries):
    """Whole numbers make the logits exact, and some of them tie."""
    spare_cpu_devices(dtype, torch.float32, torch.float16)
    query, key, value = operands(queries, dtype=dtype)
    query, key = (x.detach().round().requires_grad_() for x in (query, key))
    for scale, causal in (2.0**8, False), (-(2.0**12), True), (2.0**30, False), (2.0**100, True):
        check(query.detach(), key.detach(), value, scale=scale, is_causal=causal)
    # A large scale would magnify the rounding of the other two gradients, so here a mask makes the logits large.
    check(query, key, value, torch.full((83,), -(2.0**15), dtype=dtype), scale=0.25)


@each_dtype
@pytest.mark.parametrize("queries", [3, 70])
def test_weights_sum_to_one_with_large_logits(dtype, queries):
    """These logits are rounded, and decoding rounds them otherwise than the backward pass does."""
    spare_cpu_devices(dtype, torch.float32, torch.float16)
    query, key, value = on_device(operands(queries, dtype=dtype))
    for scale in 1e2, 1e5, 1e8, 1e12:
        (gradient,) = torch.autograd.grad(attend(query, key, value, scale=scale).sum(), value)
        sums = gradient.float().sum(2).cpu()
        torch.testing.assert_close(sums, torch.full_like(sums, queries), rtol=TOLERANCES[dtype] / 2, atol=0)


@each_dtype
@pytest.mark.parametrize("queries", [3, 9, 70])
def test_an_infinite_last_row_is_taken_once(dtype, queries):
    """Blocks are padded past the last row and column, where zero times infinity would be NaN."""
    spare_cpu_devices(dtype, torch.float32, torch.float16)
    query, key, value = operands(queries, dtype=dtype, grad=False)
    infinite = value.clone()
    infinite[0, 0, -1, 0], infinite[1, 1, -1, -1] = INF, -INF
    check(query / 4, key, infinite)

    # A key whose score is minus infinity gets no weight and no gradient.
    positive, unseen = query.abs() + 0.125, key.clone()
    unseen[:, :, -1, -1] = -INF
    check(positive / 4, unseen, value.requires_grad_())

    inputs = on_device([query / 4, key, value])
    grad = torch.ones(2, 2, queries, 24, dtype=dtype)
    grad[:, :, -1, 0] = INF
    (gradient,) = torch.autograd.grad(attend(*inputs), inputs[2], grad.to(DEVICE))
    assert gradient[..., 0].isposinf().all()
    assert gradient[..., 1:].isfinite().all()


@each_dtype
def test_decoding(dtype):
    spare_cpu_devices(dtype, torch.float32, torch.float16)
    for queries, keys, heads in [(1, 1, 2), (1, 300, 2), (1, 1700, 6), (3, 2500, 4)]:
        check(*operands(queries, keys, heads=heads, dtype=dtype, grad=keys == 300), enable_gqa=True)
    check(*operands(4, 1700, dtype=dtype, grad=False), is_causal=True)
    check(
        *operands(1, 1700, dtype=dtype, grad=False), torch.arange(1700) >= torch.tensor([1200, 1700]).view(2, 1, 1, 1)
    )


def test_decoding_fits_small_threadgroups(run_forked):
    script = """
        import torch, torch_ingot, torch.nn.functional as F

        query, key = torch.zeros(1, 4, 1, 256, device="ingot"), torch.ones(1, 1, 9, 256, device="ingot")
        print(F.scaled_dot_product_attention(query, key, key, enable_gqa=True).mean().item())
    """
    assert run_forked(script, INGOT_DEBUG="gpu-matmul,no-large-groups") == "1.0"


def test_layouts():
    for tensors in zip(*(layouts(x) for x in operands(20, 30, grad=False)), strict=True):
        check(*(tensor.requires_grad_() for tensor in tensors))
    query, key, value = operands(20, 30, grad=False)
    check(query, key[:1].expand_as(key), value[:, :, :1].expand_as(value))
    assert_matches_cpu(lambda *qkv: attend(*qkv).sum(), *operands(20, 30), tolerance=FLOAT_TOLERANCE, wide=True)


def test_a_fused_projection_is_read_in_place_and_nothing_is_quadratic():
    def split(qkv):
        return [part.unflatten(2, (2, 16)).transpose(1, 2) for part in qkv.chunk(3, 2)]

    qkv = sample(1, 300, 96).requires_grad_()
    assert_matches_cpu(lambda x: attend(*split(x), is_causal=True), qkv, tolerance=FLOAT_TOLERANCE, wide=True)

    inputs = split(*on_device([qkv]))
    slope = torch.ones(1, 300, 2, 16, device=DEVICE).transpose(1, 2)
    torch.ingot.reset_peak_memory_stats()
    before = torch.ingot.memory_allocated()
    out = attend(*inputs)
    gradients = torch.autograd.grad(out, inputs, slope)
    assert torch.ingot.max_memory_allocated() - before < 4.5 * out.nbytes
    assert all(result.transpose(1, 2).is_contiguous() for result in (out, *gradients))


def test_gradients_are_repeatable():
    inputs = on_device(operands(300, 300, heads=4, dtype=torch.float16))
    first, second = (torch.autograd.grad(attend(*inputs, enable_gqa=True), inputs, inputs[0]) for _ in range(2))
    assert all(map(torch.equal, first, second))


def test_only_some_gradients():
    for wanted in range(3):
        check(*(x.requires_grad_(i == wanted) for i, x in enumerate(operands(20, 30, grad=False))))


def with_seeded_dropout(*tensors):
    torch.ingot.manual_seed(3)
    return attend(*tensors, dropout_p=0.25, enable_gqa=True)


def kept_weights(query, key, width):
    """Values that are `width` columns of the identity reveal the weights."""
    keys = key.size(2)
    columns = F.pad(torch.eye(keys, dtype=key.dtype), (0, -keys % width)).expand(*key.shape[:3], -1).split(width, -1)
    return (
        torch.cat([with_seeded_dropout(*on_device([query * 0, key, part])).cpu() for part in columns], -1)[..., :keys]
        != 0
    )


def check_dropout(kept, query, key, value):
    def dropped(q, k, v):
        if not q.is_cpu:
            return with_seeded_dropout(q, k, v)
        k, v = (x.repeat_interleave(q.size(1) // x.size(1), 1) for x in (k, v))
        return ((q @ k.mT / q.size(3) ** 0.5).softmax(-1) * kept / 0.75) @ v

    assert abs(kept.float().mean() - 0.75) < 0.01
    assert_matches_cpu(dropped, query, key, value, tolerance=TOLERANCES[query.dtype], wide=True)


@each_dtype
def test_dropout(dtype):
    spare_cpu_devices(dtype, torch.float32)
    query, key, value = operands(70, 83, heads=4, dtype=dtype)
    kept = kept_weights(query, key, 32)
    for axis in range(4):
        agreement = (kept == kept.roll(1, axis)).float().mean()
        assert abs(agreement - (0.75**2 + 0.25**2)) < 0.015

    check_dropout(kept, query, key, value)
    if dtype == torch.float32:  # one large log-sum-exp has the backward pass repeat its block's softmax
        with torch.no_grad():
            query[:, :, 0] = 16 * key[:, :, 0].repeat_interleave(2, 1)
        check_dropout(kept, query, key, value)
    inputs = on_device([query, key, value])
    assert not torch.equal(with_seeded_dropout(*inputs), attend(*inputs, dropout_p=0.25, enable_gqa=True))
    assert attend(*inputs, dropout_p=1, enable_gqa=True).count_nonzero() == 0


@EITHER_PATH
@pytest.mark.parametrize(
    ("dtype", "width", "value_width", "form"),
    [
        (torch.bfloat16, 64, 64, "many_blocks"),
        (torch.float16, 128, 128, "many_blocks"),
        (torch.float16, 40, 40, "grouped"),
        (torch.bfloat16, 96, 72, "grouped"),
        (torch.bfloat16, 256, 256, "plain"),
        (torch.float16, 64, 64, "boolean_mask"),
        (torch.float16, 136, 192, "boolean_mask"),
        (torch.bfloat16, 128, 128, "bias"),
        (torch.float16, 64, 64, "dropout"),
        (torch.bfloat16, 128, 128, "dropout"),
        (torch.float16, 80, 48, "dropout"),
    ],
    ids=name_of,
)
def test_random_lengths_by_either_path(dtype, width, value_width, form, request):
    rng = draws(request)
    # With many blocks, each persistent threadgroup takes several.
    heads, key_heads = {"many_blocks": (40, 40), "grouped": (6, 2), "dropout": (4, 2)}.get(form, (3, 3))
    kernels = [f"attention_{name}_warpgroups" for name in ("forward", "query_gradient", "key_gradients")]
    for is_second in False, True:
        queries, keys = (rng.randint(400 if form == "many_blocks" else 130, 600) for _ in range(2))
        sizes = {"heads": heads, "key_heads": key_heads, "width": width, "value_width": value_width}
        inputs = operands(queries, keys, **sizes, dtype=dtype)
        if is_second:  # as a projection leaves them
            inputs = [x.detach().transpose(1, 2).contiguous().transpose(1, 2).requires_grad_() for x in inputs]
        allowed = sample(2, 1, queries, keys, dtype=torch.bool)
        allowed[0, 0, 2] = allowed[1, 0, 1, :129] = False
        with reaching(*kernels):
            if form == "dropout":
                check_dropout(kept_weights(*inputs[:2], width), *inputs)
            elif form == "boolean_mask":
                check(*inputs, allowed[:, :, :1] if is_second else allowed)
            elif form == "bias":
                check(*inputs, sample(2, heads, queries, keys).to(dtype).masked_fill(~allowed, -INF))
            else:
                check(*inputs, is_causal=is_second, enable_gqa=True)


def test_the_choice_of_backend():
    def is_fused(*tensors):
        return "Overrideable" in F.scaled_dot_product_attention(*tensors).grad_fn.name()

    inputs = on_device(operands(5, 6))
    assert is_fused(*inputs)
    for backend in (SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.OVERRIDEABLE):
        with sdpa_kernel(backend):
            assert is_fused(*inputs)
    with sdpa_kernel(SDPBackend.MATH):
        assert not is_fused(*inputs)
    with sdpa_kernel([SDPBackend.MATH, SDPBackend.FLASH_ATTENTION], set_priority=True):
        assert not is_fused(*inputs)


@pytest.mark.filterwarnings("ignore:There is a performance drop")
def test_the_composite_takes_the_rest():
    query, key, value = operands(5, 6)
    for tensors in [
        operands(5, 6, dtype=torch.float64),
        operands(5, 6, width=260),
        operands(0, 6),
        (query, key, value, sample(5, 6).requires_grad_()),
        (query, key[:1], value[:1]),
        (query[0], key[0], value[0]),
    ]:
        tolerance = 1e-14 if tensors[0].dtype == torch.float64 else FLOAT_TOLERANCE
        assert_matches_cpu(F.scaled_dot_product_attention, *tensors, tolerance=tolerance, wide=True)
    batched = torch.vmap(F.scaled_dot_product_attention)
    assert_matches_cpu(batched, query[None], key[None], value[None], tolerance=FLOAT_TOLERANCE, wide=True)


@pytest.mark.parametrize("value_width", [24, 8])
def test_tracing_with_symbolic_sizes_gives_the_same_layouts(value_width):
    inputs = on_device(
        x.transpose(1, 2).contiguous().transpose(1, 2) for x in operands(20, 30, value_width=value_width)
    )

    def step(*qkv):
        out = attend(*qkv, is_causal=True)
        return out, *torch.autograd.grad(out, qkv, out)

    graph = make_fx(step, tracing_mode="symbolic")(*inputs)
    traced = [node.meta["val"] for node in graph.graph.output_node().args[0]]
    for promised, replayed, real in zip(traced, graph(*inputs), step(*inputs), strict=True):
        assert tuple(map(int, promised.stride())) == real.stride()
        assert torch.equal(replayed, real)


def test_mistakes():
    query, key, value = on_device(operands(5, 6))
    with pytest.raises(RuntimeError, match=r"scaled_dot_product_attention: No available kernel.* dtype must be"):
        attend(query.double(), key.double(), value.double())
    with pytest.raises(RuntimeError, match="mask must broadcast"):
        attend(query, key, value, torch.ones(5, 7, device=DEVICE))
    with pytest.raises(RuntimeError, match="must agree in heads and length"):
        attend(query, key, value[:, :, :5])
    with pytest.raises(RuntimeError, match="between 0 and 1"):
        attend(query, key, value, dropout_p=1.5)
