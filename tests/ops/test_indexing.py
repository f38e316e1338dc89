import pytest
import torch
import torch.nn.functional as F

from oracle import ALL_DTYPES, DEVICE, FLOATS, NAN, assert_matches_cpu, indices, layouts, name_of, sample


def small(*shape, dtype=torch.float32, seed=0):
    """Values whose sums are exact in any order."""
    return indices(0, 3, *shape, seed=seed).to(dtype)


@pytest.mark.parametrize(
    "dtype", [torch.bool, torch.float16, torch.float32, torch.int64, torch.complex128], ids=name_of
)
def test_index_select(dtype):
    for width in (16, 6, 5):
        for x in layouts(sample(7, width, dtype=dtype)):
            assert_matches_cpu(lambda t, i: (t.index_select(0, i), t.index_select(1, i)), x, indices(0, 5, 22)[::2])


def test_advanced_indexing():
    def read(t, i, j, mask):
        return t[i], t[:, j], t[i, j], t[i, :, j], t[j.int(), 1:, i.int(), j], t[mask], t[..., i[0, 0]], t[:, j[:0]]

    for x in layouts(sample(4, 5, 6, 8)):
        assert_matches_cpu(read, x, indices(-4, 4, 3, 1), indices(-4, 4, 7, seed=1), sample(4, 5, dtype=torch.bool))


def test_advanced_assignment():
    def write(t, values, mask):
        i, j = torch.tensor([[2], [-1], [0]], device=t.device), torch.tensor([4, 1], device=t.device)
        t[i, j] = values
        t[:, j, 2] = -5.0
        t[[1]] = values[0, 0]
        t[mask] = values[1, 1]
        return t

    for x in layouts(sample(4, 5, 8)):
        assert_matches_cpu(write, x, sample(3, 2, 8, seed=1), sample(4, 5) > 1)


def test_accumulating_assignment():
    def add(t, i, j, mask):
        for where in ((i, j), (None, j), (None, i, j), (j, None, i), (None, j[0], None, j), (mask,), (i.cpu().int(),)):
            shape = torch.ops.aten.index(t, where).shape
            torch.ops.aten.index_put_(t, where, small(*shape[1:]).to(t.device), True)
        return t

    for x in layouts(small(4, 5, 6, 4)):
        assert_matches_cpu(add, x, indices(-4, 4, 3, 1), indices(-4, 4, 7, seed=1), sample(4, 5, dtype=torch.bool))


def test_gather_and_scatter():
    order = sample(5, 6, 7).argsort(1)[:4, :3, :6]
    for x, index in zip(layouts(sample(5, 6, 7)), layouts(order), strict=True):
        assert_matches_cpu(
            lambda t, i, src: (t.gather(1, i), t.scatter(1, i, 2.5), t.scatter_(1, i, src)), x, index, sample(9, 9, 9)
        )


def test_fill_copy_take_and_put():
    def run(t, i, rows):
        return t.index_fill(1, i - 5, 7), t.index_copy(0, i, rows), t.take(i * 7 - 9), t.put(i * 7, rows[:, 0], True)

    for x in layouts(sample(6, 5)):
        assert_matches_cpu(run, x, torch.tensor([4, 0, 2]), sample(3, 5, seed=1))


@pytest.mark.parametrize("dtype", ALL_DTYPES, ids=name_of)
def test_colliding_additions_all_count(dtype):
    def add(t, i, src):
        return t.scatter_add(0, i, src), t.index_add(0, i, src), t.index_put((i,), src, accumulate=True)

    assert_matches_cpu(add, small(8, dtype=dtype)[1:], indices(0, 7, 300), small(300, dtype=dtype, seed=1))


@pytest.mark.parametrize("reduction", ["sum", "prod", "mean", "amax", "amin"])
def test_scatter_reduce(reduction):
    src = sample(30, 4)
    src[3, 1] = NAN
    for include_self in (True, False):
        assert_matches_cpu(
            lambda t, i, s, own: t.scatter_reduce(0, i, s, reduction, include_self=own),
            *(sample(9, 4, seed=1), indices(0, 8, 30, 4), src, include_self),
        )


def test_index_add_scales():
    for x in layouts(small(3, 5, 4)):
        assert_matches_cpu(lambda t, i, s: t.index_add_(1, i, s, alpha=-2), x, indices(0, 5, 9).int(), small(3, 9, 4))


def test_gradients():
    def read(t, i):
        return t[i, :, i].sum(1) + t.index_select(1, i).sum((0, 2)) + t[0].gather(1, i.expand(4, -1)).sum(0)

    assert_matches_cpu(read, sample(4, 4, 4).requires_grad_(), indices(0, 4, 50))


def test_deterministic_mode_repeats_bits():
    table, index, src = torch.zeros(3, 2), indices(0, 3, 3000, 1).expand(-1, 2), sample(3001, 3)
    torch.use_deterministic_algorithms(True)
    try:
        assert_matches_cpu(torch.scatter_add, table, 0, index, src, tolerance=1e-5)
        runs = [table.to(DEVICE).scatter_add(0, index.to(DEVICE), src.to(DEVICE)).tolist() for _ in range(3)]
        assert_matches_cpu(lambda t, i, s: t.index_put((i,), s), table, index[:, 0], src[1:, 1:])
    finally:
        torch.use_deterministic_algorithms(False)
    assert runs[0] == runs[1] == runs[2]


def test_empty_and_0_dim():
    def run(t, none, number, zero):
        empty = t.index_select(0, none), t[none], t[:, :0][zero[None]], t.index_add(0, none, t[:0])
        return *empty, number.index_select(0, zero), number.gather(0, zero), number.scatter_add(0, zero, number)

    assert_matches_cpu(run, sample(3, 4), indices(0, 1, 0), torch.tensor(2.0), torch.tensor(0))


@pytest.mark.parametrize("dtype", FLOATS, ids=name_of)
def test_embedding(dtype):
    tokens = indices(0, 30, 7, 300)
    tokens[:, ::3] = 4
    assert_matches_cpu(F.embedding, tokens, sample(33, 12, dtype=dtype).requires_grad_(), wide=True)


def test_embedding_options():
    assert_matches_cpu(
        lambda i, w: F.embedding(i, w, padding_idx=2, scale_grad_by_freq=True),
        *(indices(0, 6, 5, 9, dtype=torch.int32), sample(8, 5).requires_grad_()),
    )
    assert_matches_cpu(F.embedding, indices(0, 1, 0), sample(8, 5).requires_grad_())


BAD_ACCESSES = {
    "embedding": lambda t, i: F.embedding(i, t),
    "index": lambda t, i: t[i],
    "two indices": lambda t, i: t[i, i * 0],
    "gather": lambda t, i: t.gather(0, i[:, None]),
    "take": lambda t, i: t[:, 0].take(i),
    "index_put": lambda t, i: t.index_put_((i,), t.new_ones(())),
    "index_put accumulating": lambda t, i: t.index_put_((i,), t.new_ones(()), accumulate=True),
    "scatter": lambda t, i: t.scatter_(0, i[:, None], 1.0),
    "scatter_add": lambda t, i: t.scatter_add_(0, i[:, None], t.new_ones(1, 1)),
    "index_add": lambda t, i: t.index_add_(0, i, t.new_ones(1, 4)),
    "index_copy": lambda t, i: t.index_copy_(0, i, t.new_ones(1, 4)),
    "index_fill": lambda t, i: t.index_fill_(0, i, 1.0),
}


@pytest.mark.parametrize("name", BAD_ACCESSES)
def test_bad_index_raises_and_touches_nothing(name):
    access, base = BAD_ACCESSES[name], torch.zeros(24, 4, device=DEVICE)
    for bad in (6, -7, 2**32 + 1, -(2**63)):
        with pytest.raises(IndexError, match=f"index {bad} is out of bounds.* size 6"):
            access(base[9:15], torch.tensor([bad], device=DEVICE)).cpu()
        assert not base.cpu().any()
    assert_matches_cpu(access, sample(6, 4), torch.tensor([5]))


def test_negative_index_is_bad_where_it_does_not_wrap():
    for name in ("embedding", "gather", "scatter", "index_add"):
        with pytest.raises(IndexError, match="index -1 "):
            BAD_ACCESSES[name](torch.zeros(6, 4, device=DEVICE), torch.tensor([-1], device=DEVICE)).cpu()


def test_index_into_an_empty_table_raises():
    with pytest.raises(IndexError, match="size 0"):
        torch.zeros(0, 4, device=DEVICE).index_select(0, torch.tensor([0], device=DEVICE)).cpu()


def test_out_that_overlaps_itself_is_refused():
    x = torch.ones(3, 6, device=DEVICE)
    with pytest.raises(RuntimeError, match="unsupported operation"):
        torch.index_select(x, 1, torch.tensor([0, 1], device=DEVICE), out=x.new_ones(1, 6).expand(2, 6))


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16], ids=name_of)
@pytest.mark.parametrize("rows", [2, 40_000], ids=["many updates", "large table"])
def test_16_bit_sums_round_once(dtype, rows):
    count = 4096
    ones = torch.ones(count, 3, dtype=dtype, device=DEVICE)
    index = torch.ones(count, dtype=torch.long, device=DEVICE)
    each = index[:, None].expand(-1, 3)
    table = torch.zeros(rows, 6, dtype=dtype, device=DEVICE, requires_grad=True)[:, ::2]
    want = torch.zeros(rows, 3, dtype=dtype).index_fill_(0, torch.tensor(1), count)

    whole = torch.zeros(rows, 6, dtype=dtype, device=DEVICE)
    sums = [
        whole[:, ::2].scatter_add_(0, each, ones),
        table.index_add(0, index, ones),
        table.scatter_reduce(0, each, ones, "sum"),
        table.scatter_reduce(0, each, ones, "mean", include_self=False) * count,
        table.index_reduce(0, index, ones, "mean", include_self=False) * count,
        table.put(torch.arange(3, 6, device=DEVICE).expand(count, 3), ones, accumulate=True),
        *torch.autograd.grad(table.gather(0, each), table, ones),
        *torch.autograd.grad(table.index_select(0, index), table, ones),
    ]
    for position, got in enumerate(sums):
        assert torch.equal(got.cpu(), want), position
    assert not whole[:, 1::2].any()


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16], ids=name_of)
def test_16_bit_products_round_once(dtype):
    factors = torch.full((300,), 1 + torch.finfo(dtype).eps, dtype=dtype)
    index = torch.zeros(300, dtype=torch.long, device=DEVICE)
    got = torch.ones(1, dtype=dtype, device=DEVICE).scatter_reduce(0, index, factors.to(DEVICE), "prod")
    assert got.item() == factors.double().prod().to(dtype).item()
