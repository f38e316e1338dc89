"""Every family of GEMM and convolution kernels takes loaders and epilogues that it has never seen."""

from pathlib import Path

import pytest

import ingotc

# Loaders that widen bytes, and an activation. Each leaves an instruction that the built-in types do not.
SLOTS = """
    struct Truncate {
      float operator()(float x) { return trunc(x); }
    };

    template <int N>
    Pack<float, N> widen(device const char* bytes) {
      Pack<float, N> values;
      for (int i = 0; i < N; ++i) values.v[i] = bytes[i];
      return values;
    }
"""
MATMUL_SLOTS = """
    template <typename Base>
    struct ByteTiles : Base {
      device const char* next;

      void load_first() { load_next(); }
      void load_next() {
        for (uint i = 0; i < Base::kPacks; ++i) this->packs[i] = as_type<typename Base::Bits>(widen<1>(next++));
      }
    };

    struct Bytes : StridedLoader<char> {
      using Element = float;
      Bytes(device const char* data, constant Params& params, uint batch) : StridedLoader(data, params, batch) {}

      float load(Position at, ulong rows, ulong columns) const { return StridedLoader::load(at, rows, columns); }
      template <int N>
      auto load_adjacent(Position at, uint offset) const { return widen<N>(at + offset); }
      template <typename Tiles, bool IsA>
      auto tile_loader(Position at, uint, uint, uint thread_index) const {
        using Base = TileLoader<float, IsA ? Tiles::kBM : Tiles::kBN, Tiles::kBK, Tiles::kThreads, 1, true>;
        return ByteTiles<Base>{{{}, thread_index}, at};
      }
    };
"""
IMAGE_SLOTS = """
    struct Bytes {
      using Element = float;
      using Storage = char;
      device const char* position;

      Bytes operator+(ulong offset) const { return {position + offset}; }
      float load(ulong offset = 0) const { return position[offset]; }
      template <int N>
      auto load_adjacent(ulong offset) const { return widen<N>(position + offset); }
    };
"""
IMPLICIT_GEMM_SLOTS = """
    struct Bytes : NhwcLoader<char, 4> {
      using Element = float;

      static Bytes of_filters(device const char* filters, uint group, constant TiledConvolutionParams& p) {
        return {NhwcLoader::of_filters(filters, group, p)};
      }
      auto load(Row row, Column column) const { return as_type<Pack<uint, 4>>(widen<4>(first + row + column)); }
    };
"""

TILES = "PlainTiles<float, 32, 32, 8, 8, 8>"
MATMUL = "float, DenseLoader<float, true, true>, Bytes, Epilogue<ScaledAddend<float>, Truncate>, false"
BIAS = "Epilogue<Bias<float>, Truncate>"


@pytest.mark.parametrize(
    ("file", "slots", "kernel"),
    [
        ("gemm/tiled", MATMUL_SLOTS, f"matmul_tiled<{TILES}, {MATMUL}>"),
        ("gemm/gemv", MATMUL_SLOTS, f"gemv_column_major<{MATMUL}, 1, 8, 256, 4, 4, 1>"),
        ("gemm/gemv", MATMUL_SLOTS, f"gemv_row_major<{MATMUL}, 1, 16, 256, 4>"),
        ("gemm/direct", MATMUL_SLOTS, f"matmul_direct<{MATMUL}, 1, 32, 32, 4>"),
        ("gemm/split_k", "", "matmul_reduce_splits<float, Epilogue<ScaledAddend<float>, Truncate>>"),
        (
            "conv/tiled",
            IMPLICIT_GEMM_SLOTS,
            f"convolve_tiled<{TILES}, float, Im2colLoader<float, 4, 2>, Bytes, {BIAS}, 2, false, 4>",
        ),
        ("conv/direct", IMAGE_SLOTS, f"convolve_direct<float, Bytes, ImageLoader<float>, {BIAS}, 2, 32>"),
        ("conv/depthwise", IMAGE_SLOTS, f"convolve_depthwise<float, Bytes, {BIAS}, uint, 2, 4, true>"),
        ("conv/split_k", "", f"convolution_reduce_splits<float, {BIAS}, uint, 2>"),
    ],
    ids=["tiled", "columns", "rows", "direct", "splits", "conv tiled", "conv direct", "depthwise", "conv splits"],
)
def test_new_slots_compile_into_the_kernel(file, slots, kernel):
    source = f'#include "kernels/{file}.metal"\n{SLOTS}{slots}'
    arguments = "-I", Path(__file__).parents[2], "-k", kernel, "--target", ingotc.RICH_TARGET
    code = ingotc.disassembled(source, *arguments)
    assert " Trunc " in code
    assert ("OpConvertSToF" in code) == bool(slots)
