#include "backend/fusion/fusion.h"

#include <atomic>

#include "backend/fusion/track_record.h"
#include "backend/fusion/window.h"
#include "backend/launch/dtypes.h"
#include "backend/launch/teams.h"
#include "runtime/api/kernel_code.h"
#include "runtime/os/settings.h"

namespace ingot::fusion {
namespace {

// So that the fused table fits among a launch's arguments.
constexpr size_t kMaxListEntries = 1536;
// The host's time does not matter beside that of such a launch.
constexpr uint64_t kMinAlwaysDeferredBytes = 32 << 20;

std::atomic<Mode>& current_mode() {
  static std::atomic<Mode> chosen = !detail::fuses_eager_ops()             ? Mode::Off
                                    : detail::debug_options().force_fusion ? Mode::Forced
                                                                           : Mode::WhenHot;
  return chosen;
}

// A kernel's first launch is never deferred, so that it compiles, and fails, within its own op.
bool is_deferrable(const Launch& plain, Stream& stream, uint64_t bytes) {
  const Mode chosen = mode();
  if (chosen == Mode::Off || plain.grid.size.volume() == 0) return false;
  if (chosen == Mode::Forced) {
    plain.kernel.properties(stream.device());
    return true;
  }
  return (bytes >= kMinAlwaysDeferredBytes || TrackRecord::deserves_waiting(plain.kernel) || is_capturing(stream)) &&
         is_compiled(plain.kernel, stream.device());
}

// `describe(window, op)` adds at most so many buffers, and may decline by returning false.
void defer_or_launch(const Launch& plain, size_t buffers, const auto& describe) {
  Stream& stream = current_stream();
  const uint64_t bytes = device_bytes(plain.operands);
  if (is_deferrable(plain, stream, bytes)) {
    Deferral deferral(stream, bytes);
    if (deferral.is_possible()) {
      Window& window = Window::of(stream);
      if (window.add(deferral, plain, {bytes, buffers}, [&](Op& op) { return describe(window, op); })) return;
    }
  }
  dispatch(stream, plain);
}

Term tensor_term(ScalarType dtype, int buffer) {
  return {.stored = dtype, .op_dtype = dtype, .tensor = static_cast<int8_t>(buffer)};
}

int add_tensor(Window& window, const Tensor& tensor, const Layout& layout) {
  return window.buffers().add_strided({readable_span(tensor), Lifetime(tensor)}, tensor.element_size(), layout);
}

bool is_dense_and_aligned(const Tensor& tensor) {
  return tensor.is_non_overlapping_and_dense() && is_aligned(tensor, kWidestAccess);
}

}  // namespace

Mode mode() {
  return current_mode().load(std::memory_order_relaxed);
}

void set_mode(Mode mode) {
  current_mode() = mode;
}

void launch_pointwise(const Launch& plain, const Node& node, IntArrayRef shape, std::span<const StridedTensor> strided,
                      std::span<const TensorBase* const> tensors) {
  // Whoever reports an error must run when it is issued.
  if (std::ranges::count(node.inputs(), Source::Errors, &Term::source) != 0) return dispatch(current_stream(), plain);
  defer_or_launch(plain, tensors.size(), [&](Window& window, Op& op) {
    op.node = node;
    op.count = c10::multiply_integers(shape);
    for (Term& term : op.node.all()) {
      if (term.source != Source::Tensor) continue;
      const StridedTensor& tensor = strided[term.tensor];
      const Piece piece{plain.operands[term.operand].span(), Lifetime(*tensors[term.tensor])};
      term.tensor =
          static_cast<int8_t>(window.buffers().add_strided(piece, tensor.element_size, {shape, tensor.strides}));
    }
    return true;
  });
}

// As a pointwise op that reads both parts at every position, and takes one.
void launch_cat(const Launch& plain, const Tensor& out, const Tensor& first, const Tensor& second, int64_t dim) {
  defer_or_launch(plain, 4, [&](Window& window, Op& op) {
    const ScalarType dtype = bits_dtype(out.scalar_type());
    op.count = out.numel();
    int64_t run = 1;
    for (int64_t axis = dim; axis < out.dim(); ++axis) run *= first.size(axis);
    op.node = {.functor = "Cat", .count = 4};
    op.node.terms[0] = tensor_term(dtype, add_tensor(window, out, Layout::dense(op.count)));
    for (int part = 0; part < 2; ++part) {
      const Tensor& tensor = part == 0 ? first : second;
      Layout layout;
      for (int64_t axis = out.dim() - 1; axis >= 0; --axis) {
        layout.append({tensor.size(axis), tensor.stride(axis)});
        if (axis == dim) layout.append({2, 0});
      }
      op.node.terms.at(1 + part) = tensor_term(dtype, add_tensor(window, tensor, layout));
    }
    const Layout parts({run, 2, op.count / run / 2}, {0, 1, 0});
    op.node.terms[3] = tensor_term(at::kByte, window.buffers().add_strided({}, 1, parts));
    op.node.terms[3].source = Source::Coordinate;
    return true;
  });
}

void launch_reduction(const Launch& plain, const Reduction& reduction) {
  const Tensor& input = reduction.input;
  if (!is_dense_and_aligned(input) || input.numel() == 0 || needs_wide_index(input.numel())) {
    return dispatch(current_stream(), plain);
  }
  defer_or_launch(plain, 3, [&](Window& window, Op& op) {
    if (!reduction.rows && !window.writes(readable_span(input))) return false;
    op.count = input.numel();
    op.rows = reduction.rows;
    op.node = {.functor = reduction.functor,
               .kind = Kind::Reduction,
               .outputs = 0,
               .width = static_cast<uint8_t>(reduction.width)};
    for (const Tensor* output : reduction.outputs) {
      if (output == nullptr) break;
      const int buffer = op.rows ? add_tensor(window, *output, reduction.row_layouts.at(op.node.outputs))
                                 : window.buffers().add_opaque(readable_span(*output));
      op.node.terms.at(op.node.outputs++) = tensor_term(output->scalar_type(), buffer);
    }
    op.node.terms[0].op_dtype = reduction.result;
    op.node.terms.at(op.node.outputs) =
        tensor_term(input.scalar_type(), add_tensor(window, input, Layout::dense(op.count)));
    op.node.count = op.node.outputs + 1;
    return true;
  });
}

void launch_lists(const Launch& plain, const Node& node, std::span<const at::TensorList> lists) {
  if (lists.front().size() > kMaxListEntries) return dispatch(current_stream(), plain);
  defer_or_launch(plain, lists.size(), [&](Window& window, Op& op) {
    op.node = node;
    op.count = std::ssize(lists.front());
    c10::SmallVector<int8_t, 5> buffers;
    for (const at::TensorList list : lists) buffers.push_back(static_cast<int8_t>(window.buffers().add_list(list)));
    for (Term& term : op.node.all()) {
      if (term.source == Source::Tensor) term.tensor = buffers[term.tensor];
    }
    return true;
  });
}

void launch_producer(const Launch& plain, const Producer& producer) {
  const Tensor& out = producer.out;
  const ScalarType dtype = out.scalar_type();
  const bool has_fixed_group =
      plain.grid.unit != Grid::Unit::ThreadsInAnyGroup || plain.grid.size.y * plain.grid.size.z == 1;
  if (!kComputedInFloat.contains(dtype) || !is_dense_and_aligned(out) || !has_fixed_group) {
    return dispatch(current_stream(), plain);
  }
  defer_or_launch(plain, plain.operands.size(), [&](Window& window, Op& op) {
    op.count = out.numel();
    op.may_widen = producer.may_widen;
    op.epilogue_operand = producer.epilogue_operand;
    op.node = {.kind = Kind::Producer, .count = 1};
    op.node.terms[0] = tensor_term(dtype, add_tensor(window, out, Layout::dense(op.count)));
    op.node.terms[0].operand = static_cast<uint8_t>(producer.out_operand);
    for (size_t i = 0; i < plain.operands.size(); ++i) {
      const Operand& operand = plain.operands[i];
      if (i == producer.out_operand || device_bytes({&operand, 1}) == 0) continue;
      (operand.access() == Access::Read ? op.reads : op.writes) |= bit(window.buffers().add_opaque(operand.span()));
    }
    return true;
  });
}

}  // namespace ingot::fusion
