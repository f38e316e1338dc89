"""Positions in the grid, barriers, simd operations and atomics."""

import itertools
import math

import pytest
import torch

import shader

LANES = 32


@pytest.mark.parametrize("barrier", ["", "threadgroup_barrier(mem_flags::mem_none);"])
@pytest.mark.parametrize(("grid", "group"), [((70, 1, 1), (32, 1, 1)), ((9, 7, 3), (4, 3, 2)), ((3, 2, 1), (8, 8, 1))])
def test_groups_at_the_edge_of_the_grid_are_short(grid, group, barrier):
    out = torch.full((math.prod(grid), 7, 4), -1, dtype=torch.int32)
    shader.build(f"""
        kernel void f(device uint4* out, uint3 at [[thread_position_in_grid]], uint3 grid [[threads_per_grid]],
                      ushort3 local [[thread_position_in_threadgroup]], uint3 group [[threadgroup_position_in_grid]],
                      uint3 size [[threads_per_threadgroup]], ushort3 full [[dispatch_threads_per_threadgroup]],
                      uint3 groups [[threadgroups_per_grid]], ushort index [[thread_index_in_threadgroup]]) {{
          {barrier}
          out += ((at.z * grid.y + at.y) * grid.x + at.x) * 7;
          const uint3 inputs[] = {{at, grid, uint3(local), group, size, uint3(full), groups}};
          for (uint3 input : inputs) *out++ = uint4(input, index);
        }}""")(out, threads=grid, group_size=group)
    grid, group = torch.tensor(grid), torch.tensor(group)
    for got, reversed_at in zip(out, itertools.product(*map(range, grid.flip(0))), strict=True):
        at = torch.tensor(reversed_at[::-1])
        local, size = at % group, torch.minimum(group, grid - at // group * group)
        assert (
            got[:, :3].tolist() == torch.stack([at, grid, local, at // group, size, group, -(-grid // group)]).tolist()
        )
        assert got[0, 3] == (local[2] * size[1] + local[1]) * size[0] + local[0]


@pytest.mark.parametrize(("kind", "width"), [("packed_ushort3", 5000), ("packed_uint3", 2**24 + 5)])
def test_an_input_may_be_a_packed_vector(kind, width):
    out = torch.zeros(3, dtype=torch.int32)
    shader.build(f"""
        kernel void f(device uint* out, {kind} at [[thread_position_in_grid]], uint3 grid [[threads_per_grid]]) {{
          if (all(uint3(at) == grid - 1)) out[0] = at.x, out[1] = at.y, out[2] = at.z;
        }}""")(out, threads=(width, 2, 2))
    assert out.tolist() == [width - 1, 1, 1]


@pytest.mark.parametrize("memory", ["threadgroup", "device"])
def test_a_barrier_orders_memory_in_short_groups_too(memory):
    declaration = "threadgroup int shared[256];" if memory == "threadgroup" else "device int* shared = x + i - local;"
    x = torch.arange(5000, dtype=torch.int32)
    shader.build(f"""
        kernel void f(device int* __restrict x, uint i [[thread_position_in_grid]],
                      uint local [[thread_index_in_threadgroup]], uint size [[threads_per_threadgroup]]) {{
          {declaration}
          int value = x[i];
          for (int round = 0; round < 5; ++round) {{
            shared[local] = value;
            threadgroup_barrier(mem_flags::mem_{memory});
            value = shared[size - 1 - local] + 1;
            threadgroup_barrier(mem_flags::mem_{memory});
          }}
          x[i] = value;
        }}""")(x, group_size=256)
    assert x.tolist() == torch.cat([part.flip(0) for part in torch.arange(5, 5005).split(256)]).tolist()


def across_lanes(kind, dtype, expressions):
    """For each expression, a row of results for each of three simdgroups; also the inputs, in that shape."""
    x = torch.randint(1, 4, (3 * LANES,), generator=torch.Generator().manual_seed(0)).to(dtype)
    out = torch.zeros(len(expressions), 3, LANES, dtype=dtype)
    stores = "".join(f"out[{n * 3 * LANES} + group * {LANES} + lane] = {e};" for n, e in enumerate(expressions))
    shader.build(f"""
        kernel void f(device {kind}* x, device {kind}* out, uint i [[thread_position_in_grid]],
                      uint lane [[thread_index_in_simdgroup]], uint group [[simdgroup_index_in_threadgroup]]) {{
          const {kind} v = x[i]; {stores}
        }}""")(x, out, group_size=3 * LANES)
    return out, x.view(3, LANES)


@pytest.mark.parametrize(
    ("kind", "dtype"),
    [
        ("float", torch.float32),
        ("half", torch.float16),
        ("bfloat", torch.bfloat16),
        ("short", torch.int16),
        ("long", torch.int64),
    ],
)
def test_simd_operations(kind, dtype):
    lane = torch.arange(LANES)
    expected = {
        "simd_sum(v)": lambda x: x.sum(1, keepdim=True),
        "simd_max(-v)": lambda x: (-x).amax(1, keepdim=True),
        "simd_min(v)": lambda x: x.amin(1, keepdim=True),
        "simd_product(lane < 3 ? v : 1)": lambda x: x[:, :3].prod(1, keepdim=True),
        "simd_prefix_inclusive_sum(v)": lambda x: x.cumsum(1),
        "simd_prefix_exclusive_sum(v)": lambda x: x.cumsum(1) - x,
        "simd_broadcast(v, 3)": lambda x: x[:, 3:4],
        "simd_broadcast_first(v)": lambda x: x[:, :1],
        "simd_shuffle(v, lane / 2)": lambda x: x[:, lane // 2],
        f"simd_shuffle_xor({kind}3(0, 0, v), 1).z": lambda x: x[:, lane ^ 1],
        "simd_shuffle_down(v, 2)": lambda x: torch.cat([x[:, 2:], x[:, -2:]], 1),
        "simd_shuffle_up(v, 2)": lambda x: torch.cat([x[:, :2], x[:, :-2]], 1),
        "simd_shuffle_rotate_down(v, 3)": lambda x: x.roll(-3, 1),
        "simd_shuffle_rotate_up(v, 3)": lambda x: x.roll(3, 1),
        f"simd_shuffle_and_fill_down(v, {kind}(-v), 1)": lambda x: torch.cat([x[:, 1:], -x[:, :1]], 1),
        f"simd_shuffle_and_fill_up(v, {kind}(-v), 1)": lambda x: torch.cat([-x[:, -1:], x[:, :-1]], 1),
        "popcount(ulong(simd_ballot(v > 1)))": lambda x: (x > 1).sum(1, keepdim=True),
        "simd_any(lane == group) + 2 * simd_all(lane != 1) + 4 * simd_is_first()": lambda x: 1 + 4 * (lane == 0),
        "simd_xor(int(lane == 2) + 2)": lambda x: torch.tensor(1),
    }
    out, x = across_lanes(kind, dtype, expected)
    for got, (expression, reference) in zip(out, expected.items(), strict=True):
        assert got.tolist() == reference(x).expand(3, LANES).tolist(), expression


def test_a_short_simdgroup_has_only_its_own_threads():
    out = torch.zeros(2 * LANES + 3, dtype=torch.int32)
    source = "kernel void f(device int* out, uint i [[thread_position_in_grid]]) { out[i] = simd_sum(1); }"
    shader.build(source)(out, group_size=4 * LANES)
    assert out.tolist() == [LANES] * 2 * LANES + [3] * 3


# Lane n leaves each loop in iteration n % 4, so a quarter of the lanes leave together.
CONVERGENCE = {
    "for (uint k = 0; k < limit; ++k) { if (k == mine) { count = simd_sum(1); break; } }": 4,
    "uint k = 0; while (true) { if (k++ != mine) continue; count = simd_sum(1); break; }": 4,
    "count = [&] { for (uint k = 0; k < limit; ++k) if (k == mine) return simd_sum(1); return 0; }();": 4,
    "for (uint j = limit; j--;) for (uint k = 0; k < limit; ++k) if (k == mine) { *out = simd_sum(1); return; }": 4,
    "for (uint k = 0; k < 4; ++k) { if (k == mine) { count = simd_sum(1); break; } }": 4,
    "LOOP": 4,
    "for (uint k = 0; k < limit; ++k) { if (k == mine) break; *out += 1; } count = simd_sum(1);": 1,
    "for (uint k = 0; k < limit; ++k) { if (k == mine) { *out = 1; break; } } count = simd_sum(1);": 1,
    "if (mine == 0 || (*out = 1, mine == limit - 6)) count = simd_sum(1); else count = simd_sum(1);": 2,
}


@pytest.mark.parametrize("body", CONVERGENCE)
def test_threads_meet_where_the_source_says(body):
    out = torch.zeros(LANES, dtype=torch.int32)
    shader.build(f"""
        #define LOOP {next(iter(CONVERGENCE))}
        kernel void f(device int* out, constant uint& limit, uint lane [[thread_index_in_simdgroup]]) {{
          const uint mine = lane % 4;
          out += lane;
          int count = 0;
          {body}
          *out = count;
        }}""")(out, 9, group_size=LANES)
    assert out.tolist() == [LANES // CONVERGENCE[body]] * LANES


@pytest.mark.parametrize("space", ["device", "threadgroup"])
@pytest.mark.parametrize(("kind", "dtype"), [("int", torch.int32), ("float", torch.float32), ("long", torch.int64)])
def test_atomics(space, kind, dtype):
    count = 200
    operations = {
        "atomic_fetch_add_explicit(a, i, R)": sum(range(count)),
        "atomic_fetch_sub_explicit(a, 2, R)": -2 * count,
        "atomic_exchange_explicit(a, 7, R)": 7,
        "T old = 0; while (!atomic_compare_exchange_weak_explicit(a, &old, old + 3, R, R)) {}": 3 * count,
    }
    if kind != "float":
        operations |= {
            "atomic_fetch_min_explicit(a, 50 - int(i), R)": 51 - count,
            "atomic_fetch_max_explicit(a, int(i) - 50, R)": count - 51,
            "atomic_fetch_or_explicit(a, i, R); atomic_fetch_and_explicit(a + 1, 0, R)": 255,
        }
    out = torch.zeros(len(operations) + 1, dtype=dtype)
    memory = "threadgroup atomic<T> all[8];" if space == "threadgroup" else "auto all = (device atomic<T>*)out;"
    statements = "".join(f"{{ auto a = all + {n}; {operation}; }}" for n, operation in enumerate(operations))
    shader.build(f"""
        using T = {kind};
        constexpr constant auto R = memory_order_relaxed;
        kernel void f(device T* out, uint i [[thread_position_in_grid]]) {{
          {memory}
          if (i < {len(out)}) atomic_store_explicit(all + i, 0, R);
          threadgroup_barrier(mem_flags::mem_device | mem_flags::mem_threadgroup);
          {statements}
          threadgroup_barrier(mem_flags::mem_device | mem_flags::mem_threadgroup);
          if (i < {len(out)}) out[i] = atomic_load_explicit(all + i, R);
        }}""")(out, threads=count, group_size=count)
    assert out.tolist() == [*operations.values(), 0]


def test_a_shuffle_follows_a_distance_that_changes_in_a_loop():
    x = torch.ones(32)
    shader.build("""
        kernel void f(device float* x, uint i [[thread_position_in_grid]]) {
          float sum = x[i];
          _Pragma("nounroll") for (int step = 1; step < 32; step *= 2) sum += simd_shuffle_and_fill_up(sum, 0.0f, step);
          x[i] = sum;
        }""")(x)
    assert x.tolist() == list(range(1, 33))
