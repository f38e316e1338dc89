"""Properties of the generated code that speed and the runtime's barriers rest on."""

import re
from pathlib import Path

import pytest

import ingotc


def kernel(parameters, body):
    return f"using namespace metal; kernel void f({parameters}, uint i [[thread_position_in_grid]]) {{ {body} }}"


def lowered(source, target=ingotc.RICH_TARGET):
    ingotc.spirv(source, "--target", target)
    return ingotc.lowered(source, "-k", "f", "--target", target)


def accesses(source):
    return re.findall(r"\b(load|store) (<\d x|\w+)", lowered(source))


@pytest.mark.parametrize(
    ("vector", "width"),
    [("float4", "<4 x"), ("uint2", "<2 x"), ("half4", "<2 x"), ("long2", "<4 x"), ("uchar4", "i32")],
)
def test_vector_accesses_stay_whole(vector, width):
    source = kernel(f"device {vector}* x", f"{vector} v = x[i]; if (v.x > 1) v.y += 1; x[i + 1] = v;")
    assert accesses(source) == [("load", width), ("store", width)]


@pytest.mark.parametrize(
    ("parameter", "body", "alignments"),
    [
        ("float", "out[i] = dot(*(device float4*)(x + 3 * i), float4(2));", [4, 4, 4, 4, 16]),
        ("half", "out[i] = dot(((device half4*)x)[i], half4(2));", [2, 2, 2, 2, 8]),
        ("uchar", "const uchar2 v = *(device uchar2*)(x + i); out[i] = v.x * v.y;", [1, 1, 2]),
        ("char", "const device float2& v = *(device float2*)(x + i); out[i] = v.x * v.y;", [4, 4]),
        ("char", "out[i] = *(device float*)(x + i);", [4]),
        ("float4", "out[i] = dot(*(device float4*)((device float*)x + 8 * i), float4(2));", [16]),
        ("float", "ingot::assume_aligned_vectors(); out[i] = dot(*(device float4*)(x + i), float4(2));", [16]),
    ],
)
def test_only_a_vector_that_may_be_misaligned_has_a_path_in_pieces(parameter, body, alignments):
    text = lowered(kernel(f"device float* out, device {parameter}* x", body))
    assert sorted(map(int, re.findall(r"= load .*, align (\d+)", text))) == alignments


def test_threadgroup_memory_is_read_at_two_widths_where_views_can_overlay():
    body = """threadgroup float a[256]; a[i] = i; threadgroup_barrier(mem_flags::mem_threadgroup);
              x[i] = ((threadgroup float4*)a)[i];"""
    source = kernel("device float4* x", body)
    assert lowered(source).count(" load ") == 1
    assert lowered(source, "simd=8").count(" load ") == 4


def test_an_array_indexed_by_a_loop_counter_lives_in_registers():
    body = """float sums[8][8] = {};
              for (uint k = 0; k < i; ++k)
                for (int a = 0; a < 8; ++a) for (int b = 0; b < 8; ++b) sums[a][b] += x[a + k] * x[b + k];
              for (int a = 0; a < 64; ++a) x[a] = sums[a / 8][a % 8];"""
    assert "__ingot_element" not in lowered(kernel("device float* x", body))


def test_break_and_continue_need_no_flags_and_no_copies():
    body = """float sum = 0;
              for (uint k = 0; k < i; ++k) {
                if (x[k] < 0) continue;
                sum += x[k + 1];
                if (sum > 100) break;
                x[k] = sum;
              }
              x[0] = sum;"""
    code = lowered(kernel("device float* x", body))
    assert "phi i1" not in code
    assert code.count("phi float") == 3  # at the loop's head, its increment and its end


def test_buffers_are_known_to_be_read_or_written():
    source = kernel(
        "device float* in, device float* out, device atomic_int* both, device float* idle, device const int* sly",
        "out[i] = in[i]; atomic_fetch_add_explicit(both, 1, memory_order_relaxed); *(device int*)sly = 1;",
    )
    uses = re.findall(r"(\w+): (?:address at \d+, )?(.*)", ingotc.info(source, "-k", "f"))[:5]
    assert uses == [
        ("in", "read"),
        ("out", "written"),
        ("both", "read, written"),
        ("idle", "unused"),
        ("sly", "written"),
    ]


def test_an_address_that_passes_through_an_integer_may_be_written():
    info = ingotc.info(kernel("device float* x", "*(device float*)(ulong(x + i) & ~15ul) = 1;"), "-k", "f")
    assert "x: address at 0, read, written" in info
    assert "follows stored pointers: yes" in info


def test_references_travel_by_value_where_they_can():
    source = "struct Big { int v[80]; }; struct Small { int v[4]; };" + kernel(
        "device int* x, constant int& a, constant Small& fixed, constant Small& indexed,"
        " constant Big& big, constant int& b",
        "x[i] = a + fixed.v[3] + indexed.v[i] + big.v[1] + b;",
    )
    passing = dict(re.findall(r"(\w+): (value|address)", ingotc.info(source, "-k", "f", "--by-address", "5")))
    assert [name for name, how in passing.items() if how == "value"] == ["a", "fixed"]


@pytest.mark.parametrize(
    ("extra", "body", "expected"),
    [
        ("uint n [[threads_per_grid]]", "x[i] = n;", ["no", "no", "no"]),
        ("uint n [[threads_per_threadgroup]]", "x[i] = n;", ["no", "no", "yes"]),
        ("uint n [[thread_index_in_simdgroup]]", "x[i] = n;", ["no", "yes", "yes"]),
        ("constant int& n", "x[i] = simd_sum(n);", ["no", "yes", "yes"]),
        ("constant int& n", "threadgroup_barrier(mem_flags::mem_none);", ["yes", "no", "yes"]),
    ],
)
def test_how_threads_depend_on_each_other_is_reported(extra, body, expected):
    info = ingotc.info(kernel(f"device int* x, {extra}", body), "-k", "f")
    assert re.findall(r"(?:barriers|simd operations|threadgroup size): (\w+)", info) == expected


@pytest.mark.parametrize(("pragma", "control"), [("", "None"), ("#pragma nounroll", "DontUnroll")])
@pytest.mark.parametrize("body", ["x[k] += i;", "if (k > 3) x[k] = i;"])
def test_the_driver_is_told_which_loops_to_keep_rolled(pragma, control, body):
    source = kernel("device uint* x", f"\n{pragma}\nfor (uint k = x[0]; k > 0; --k) {body}")
    assert re.findall(r"OpLoopMerge \S+ \S+ (\w+)", ingotc.disassembled(source)) == [control]


def test_a_product_of_tiles_stays_rolled():
    tiles = "SimdgroupTiles<half, 128, 128, 64, 2, 2, 32, 16, 16, 16>", "PlainTiles<half, 128, 128, 8, 16, 16>"
    loader = "DenseLoader<half, true, true>"
    for name in (
        f"matmul_tiled<{each}, half, {loader}, {loader}, Epilogue<ScaledAddend<half>>, false>" for each in tiles
    ):
        arguments = ["-I", Path(__file__).parents[2], "-k", name, "--target", ingotc.RICH_TARGET]
        code = ingotc.disassembled('#include "kernels/gemm/tiled.metal"', *arguments)
        assert set(re.findall(r"OpLoopMerge \S+ \S+ (\w+)", code)) == {"DontUnroll"}


def test_bits_never_pass_through_the_devices_abs():
    body = "x[i] = widened(as_type<uint>(y[i] + 1));"
    source = "ulong widened(uint bits) { return ulong(bits & 0x7fffffff) << 29; }" + kernel(
        "device ulong* x, device float* y", body
    )
    assert "fabs" not in lowered(source)
