#include "backend/engines/attention/attention.h"

#include <algorithm>

#include "backend/device/empty.h"
#include "backend/engines/attention/plan.h"
#include "backend/engines/gemm/tile_plan.h"
#include "backend/launch/random_operand.h"
#include "backend/launch/teams.h"
#include "kernels/attention/params.h"

namespace ingot {
namespace {

const KernelTemplate kForward("attention/forward.metal", "attention_forward");
const KernelTemplate kMeans("attention/backward.metal", "attention_means");
const KernelTemplate kQueryGradient("attention/backward.metal", "attention_query_gradient");
const KernelTemplate kKeyGradients("attention/backward.metal", "attention_key_gradients");
const KernelTemplate kDecode("attention/decode.metal", "attention_decode");
const KernelTemplate kJoin("attention/decode.metal", "attention_join");

constexpr int64_t kMaxDecodedQueries = 4;
constexpr int64_t kMaxStepsUnsplit = 8;  // up to here, a second launch costs the host more than it saves the device

int64_t pack_of(const Tensor& tensor) {
  return kWidestAccess / static_cast<int64_t>(tensor.itemsize());
}

// 0 along an axis that broadcasts. The axes are numbered from the last, which is -1.
int64_t stride_of(const Tensor& tensor, int64_t axis) {
  return tensor.defined() && -axis <= tensor.dim() && tensor.size(axis) > 1 ? tensor.stride(axis) : 0;
}

bool has_narrow_strides(const Tensor& tensor) {
  return std::max(stride_of(tensor, -1), stride_of(tensor, -2)) <= UINT32_MAX;
}

HeadStrides strides_of(const Tensor& tensor) {
  return {static_cast<uint64_t>(stride_of(tensor, -4)), static_cast<uint64_t>(stride_of(tensor, -3)),
          static_cast<uint32_t>(stride_of(tensor, -2)), static_cast<uint32_t>(stride_of(tensor, -1))};
}

// The tensor itself if its rows are whole packs, and otherwise a new one whose rows are.
Tensor packed_like(const Tensor& tensor) {
  if (!tensor.defined()) return tensor;
  const int64_t pack = pack_of(tensor);
  const int64_t steps = tensor.size(3) | stride_of(tensor, -2) | stride_of(tensor, -3) | stride_of(tensor, -4);
  if (tensor.stride(3) == 1 && steps % pack == 0 && is_aligned(tensor, kWidestAccess) && has_narrow_strides(tensor)) {
    return tensor;
  }
  return empty_tensor({tensor.size(0), tensor.size(1), tensor.size(2), ceil_div(tensor.size(3), pack) * pack}, {},
                      tensor.options());
}

Tensor packed_input(const Tensor& tensor) {
  Tensor packed = packed_like(tensor);
  if (packed.is_same(tensor)) return packed;
  if (packed.size(3) > tensor.size(3)) packed.zero_();
  packed.narrow(3, 0, tensor.size(3)).copy_(tensor);
  return packed;
}

void unpack(const Tensor& packed, const Tensor& target) {
  if (!packed.is_same(target)) target.copy_(packed.narrow(3, 0, target.size(3)));
}

// The inputs as kernels take them.
struct Inputs {
  Tensor query, key, value, mask;
  ScalarType dtype;
  TemplateArgument mask_type;
  int64_t head;
  bool drops;
  AttentionParams params;
  DropoutParams dropout;

  Inputs(const Attention& attention, const Tensor& packed_out)
      : query(packed_input(attention.query)),
        key(packed_input(attention.key)),
        value(packed_input(attention.value)),
        mask(has_narrow_strides(attention.mask) ? attention.mask : attention.mask.contiguous()),
        dtype(query.scalar_type()),
        mask_type(mask.defined() ? TemplateArgument(mask.scalar_type()) : TemplateArgument("NoMask")),
        head(padded_head(std::max(key.size(3), value.size(3)))),
        drops(attention.dropout > 0),
        params{.query = strides_of(query),
               .key = strides_of(key),
               .value = strides_of(value),
               .mask = strides_of(mask),
               .out = strides_of(packed_out),
               .batch = static_cast<uint32_t>(query.size(0)),
               .heads = static_cast<uint32_t>(query.size(1)),
               .key_heads = static_cast<uint32_t>(key.size(1)),
               .queries = static_cast<uint32_t>(query.size(2)),
               .keys = static_cast<uint32_t>(key.size(2)),
               .key_width = static_cast<uint32_t>(key.size(3)),
               .value_width = static_cast<uint32_t>(value.size(3)),
               .causal = attention.causal,
               .scale = static_cast<float>(attention.scale)},
        dropout{static_cast<uint32_t>(std::lround(attention.dropout * 65536)),
                attention.dropout < 1 ? static_cast<float>(1 / (1 - attention.dropout)) : 0} {}
};

// The blocks of a band of heads run together, so that they find each other's operands in the cache. A wide band
// lets more of the longest blocks start first.
Grid block_grid(const Blocks& blocks, const Tensor& held) {
  constexpr int64_t kBand = 96;
  const int64_t heads = held.size(0) * held.size(1);
  const int64_t bands = ceil_div(heads, kBand);
  return threadgroups(Size3(ceil_div(heads, bands), ceil_div(held.size(2), blocks.rows), bands), blocks.threads);
}

void decode(const Inputs& in, const Tensor& out, const Tensor& logsumexp) {
  const AttentionParams& p = in.params;
  const int64_t sharing_keys = int64_t{p.heads / p.key_heads} * p.queries;
  const bool is_cpu = prefers_direct_products();
  const int64_t rows = sharing_keys == 1 || is_cpu ? 1 : 4;
  const int64_t packs = in.head / pack_of(out);
  const int64_t across = std::min(packs, simd_width());
  const int64_t in_flight = is_cpu ? 1 : std::max<int64_t>(4 * across / packs, 1);
  const int64_t threads_wanted =
      std::min<int64_t>(rows == 1 ? 256 : 128, current_properties().max_threads_per_threadgroup);
  const int64_t simdgroups = is_cpu ? 1 : std::clamp<int64_t>(threads_wanted / simd_width(), 1, rows == 1 ? 8 : 4);

  const int64_t row_groups = ceil_div(sharing_keys, rows);
  const int64_t key_heads = int64_t{p.batch} * p.key_heads;
  const int64_t keys = p.causal ? std::min(p.queries, p.keys) : p.keys;
  const int64_t step = is_cpu ? 128 : in_flight * simdgroups * simd_width() / across;
  const Split split =
      keys <= kMaxStepsUnsplit * step ? Split{1, keys} : split_to_fill(row_groups * key_heads, keys, 2 * step);
  Tensor parts;
  if (split.count > 1)
    parts = empty_tensor({logsumexp.numel(), split.count, p.value_width + 2}, {}, logsumexp.options());
  launch(kDecode(in.dtype, in.mask_type, in.head, rows, across, in_flight, simdgroups, simd_width()),
         threadgroups(Size3(row_groups, split.count, key_heads), simdgroups * simd_width()), writes(out),
         writes(logsumexp), writes(parts), reads(in.query), reads(in.key), reads(in.value), reads(in.mask), p,
         static_cast<uint32_t>(split.terms));
  if (split.count == 1) return;
  launch(kJoin(in.dtype, in.mask_type), threads(Size3(p.value_width, p.queries, p.batch * p.heads)), writes(out),
         writes(logsumexp), reads(parts), p, static_cast<uint32_t>(split.count));
}

}  // namespace

void attend(const Attention& attention, const Tensor& out, const Tensor& logsumexp) {
  const Tensor packed = packed_like(out);
  const Inputs in(attention, packed);
  if (in.params.queries <= kMaxDecodedQueries && !in.drops) {
    decode(in, packed, logsumexp);
  } else {
    const Blocks& blocks = plan_attention(in.dtype, in.head).forward;
    launch(kForward(blocks.type.c_str(), in.dtype, in.mask_type, in.drops), block_grid(blocks, in.query),
           writes(packed), writes(logsumexp), reads(in.query), reads(in.key), reads(in.value), reads(in.mask),
           in.params, in.dropout, random_operand(attention.random));
  }
  unpack(packed, out);
}

void attend_backward(const Attention& attention, const Tensor& out, const Tensor& logsumexp, const Tensor& grad_out,
                     const AttentionGradients& gradients) {
  const Tensor result = packed_input(out);
  const Tensor slope = packed_input(grad_out);
  const Inputs in(attention, result);
  const AttentionGradients packed{packed_like(gradients.query), packed_like(gradients.key),
                                  packed_like(gradients.value)};
  const GradientStrides strides{strides_of(slope), strides_of(packed.query), strides_of(packed.key),
                                strides_of(packed.value)};
  const AttentionPlan& plan = plan_attention(in.dtype, in.head);

  const Tensor means = empty_tensor(logsumexp.sizes(), {}, logsumexp.options());
  const int64_t team = std::min<int64_t>(simd_width(), 4);
  launch(kMeans(in.dtype), team_grid(means.numel(), team), writes(means), reads(result), reads(slope), in.params,
         strides, static_cast<uint32_t>(team));

  const auto run = [&](Kernel& kernel, const Grid& grid, const auto&... targets) {
    launch(kernel, grid, writes(targets)..., reads(slope), reads(in.query), reads(in.key), reads(in.value),
           reads(in.mask), reads(logsumexp), reads(means), in.params, strides, in.dropout,
           random_operand(attention.random));
  };
  const auto run_over_queries = [&](const Tensor& of_keys, const Tensor& of_values) {
    const Blocks& blocks = plan.key_gradients;
    run(kKeyGradients(blocks.type.c_str(), in.dtype, in.mask_type, in.drops, of_keys.defined(), of_values.defined()),
        block_grid(blocks, in.key), of_keys, of_values);
  };
  if (packed.key.defined() && plan.has_room_for_both) {
    run_over_queries(packed.key, packed.value);
  } else if (packed.key.defined()) {
    run_over_queries(packed.key, {});
    run_over_queries({}, packed.value);
  }
  if (packed.query.defined()) {
    const Blocks& blocks = plan.query_gradient;
    run(kQueryGradient(blocks.type.c_str(), in.dtype, in.mask_type, in.drops), block_grid(blocks, in.query),
        packed.query);
  }
  unpack(packed.query, gradients.query);
  unpack(packed.key, gradients.key);
  unpack(packed.value, gradients.value);
}

}  // namespace ingot
