#include "backend/fusion/lowering.h"

#include <algorithm>
#include <cstring>

#include "backend/fusion/fusion.h"
#include "backend/launch/dtypes.h"
#include "backend/launch/teams.h"
#include "kernels/common/multi_tensor.h"

namespace ingot::fusion {
namespace {

bool takes_scalar(const Term& term) {
  return term.source == Source::Immediate || term.source == Source::Random || term.source == Source::Sequence;
}

}  // namespace

Lowering::Lowering(std::span<const Op> ops, const Buffers& buffers, const Group& group, int device_index)
    : ops_(ops),
      buffers_(buffers),
      group_(group),
      chain_{.shape = {.loop = group.loop, .device = static_cast<int8_t>(device_index)}} {
  if (!add_nodes()) return;
  if (group.loop == Loop::Lists) grid_ = first_op().plain.get().grid;
  succeeded_ = group.loop == Loop::Lists || (group.loop == Loop::Epilogue ? plan_epilogue() : plan_chunks());
}

int8_t Lowering::slot_for(int index, const Term& term, bool is_output) {
  const Layout* map = is_output || ops_[index].node.kind != Kind::Reduction ? group_.map_of(index) : nullptr;
  for (size_t i = 0; i < accesses_.size() && !is_output; ++i) {
    const Access& known = accesses_[i];
    const bool maps_agree = known.map != nullptr && map != nullptr ? *known.map == *map : known.map == map;
    if (known.buffer == term.tensor && maps_agree && !chain_.slots[i].is_output &&
        chain_.slots[i].dtype == term.stored) {
      return static_cast<int8_t>(i);
    }
  }
  accesses_.push_back({term.tensor, map});
  chain_.slots.push_back({.dtype = term.stored, .pattern = AccessPattern::Vector, .is_output = is_output});
  return static_cast<int8_t>(accesses_.size() - 1);
}

// Renumbers the ops' terms. Outputs take the first slots.
bool Lowering::add_nodes() {
  bool stores_twice = false;
  for_each_bit(group_.members, [&](int index) {
    const Op& op = ops_[index];
    Node& node = chain_.nodes.emplace_back(op.node);
    const Layout* map = group_.map_of(index);
    node.is_per_row = group_.loop == Loop::Rows && map != nullptr && *map == group_.row_map();
    const bool stores = contains(group_.storing[0] | group_.storing[1], index);
    stores_twice |= stores && map != nullptr && !node.is_per_row && op.count != group_.count;
    const bool stores_itself = group_.loop == Loop::Reduction && index == group_.root;
    for (int part = 0; part < node.outputs; ++part) {
      Term& term = node.terms.at(part);
      term.tensor =
          contains(group_.storing.at(part), index) && !stores_itself ? slot_for(index, term, true) : Term::kNone;
      term.operand = 0;
    }
  });
  Node* node = chain_.nodes.data();
  for_each_bit(group_.members, [&](int index) {
    const Op& op = ops_[index];
    for (Term& term : node->all().subspan(op.node.outputs)) {
      const size_t operand = std::exchange(term.operand, 0);
      if (contains(group_.members, term.node)) {
        term.tensor = Term::kNone;
        term.node = static_cast<int8_t>(std::popcount(group_.members & (bit(term.node) - 1)));
        continue;
      }
      term.node = Term::kNone;
      term.part = 0;
      if (term.has_tensor()) term.tensor = slot_for(index, term, false);
      if (!takes_scalar(term)) continue;
      term.operand = static_cast<uint8_t>(scalars_.size());
      scalars_.push_back({&op, operand});
    }
    if (op.node.kind == Kind::Reduction && group_.loop == Loop::Rows) {
      node->terms[0].operand = static_cast<uint8_t>(scalars_.size());
      scalars_.push_back({&op, kReduceParamsOperand});
    }
    ++node;
  });
  return !stores_twice && !accesses_.empty() && accesses_.size() <= ChunkPlan::kMaxTensors &&
         scalars_.size() <= Chain::kMaxScalars;
}

bool Lowering::plan_chunks() {
  c10::SmallVector<Layout, 8> layouts;
  c10::SmallVector<StridedTensor, 8> tensors;
  for (const Access& access : accesses_) {
    const Buffer& buffer = buffers_[access.buffer];
    std::optional<Layout> layout = access.map != nullptr ? buffer.layout.after(*access.map) : buffer.layout;
    if (!layout) return false;
    layouts.push_back(std::move(*layout));
    tensors.push_back({.address = buffer.piece.span.address,
                       .element_size = buffer.element_size,
                       .is_output = chain_.slots[tensors.size()].is_output});
  }
  const std::optional<at::DimVector> shape = common_shape(layouts, tensors);
  if (!shape) return false;

  if (group_.loop == Loop::Flat) {
    grid_ = plan_.emplace(*shape, tensors).grid();
  } else {
    int64_t width = group_.loop == Loop::Rows ? ChunkPlan::widest_chunk(tensors) : 1;
    for_each_bit(group_.members, [&](int index) {
      const Op& op = ops_[index];
      if (op.node.kind != Kind::Reduction) return;
      width = std::max<int64_t>(width, op.node.width);
      grid_ = op.plain.get().grid;
      if (group_.loop == Loop::Reduction) chain_.host = &op.plain.get().kernel;
    });
    if (plan_.emplace(*shape, tensors, width).is_wide()) return false;
  }
  for (size_t i = 0; i < tensors.size(); ++i) chain_.slots[i].pattern = tensors[i].pattern;
  chain_.shape.rank = static_cast<uint8_t>(plan_->rank());
  chain_.shape.chunk = static_cast<uint8_t>(plan_->chunk());
  chain_.shape.is_interleaved = plan_->is_interleaved();
  chain_.shape.is_wide = plan_->is_wide();
  chain_.shape.is_in_order = plan_->is_in_order();
  chain_.shape.has_whole_packs = group_.loop != Loop::Flat && plan_->has_whole_packs();
  return true;
}

// The producer writes the chain's one result as it would have written its own.
bool Lowering::plan_epilogue() {
  const Op& producer = first_op();
  if (accesses_.size() != 1 || group_.storing[0] != bit(group_.root)) return false;
  const Buffer& own = buffers_[producer.node.terms[0].tensor];
  const Buffer& result = buffers_[accesses_[0].buffer];
  const ScalarType dtype = chain_.slots[0].dtype;
  const bool fits = dtype == producer.node.terms[0].stored ||
                    (producer.may_widen && kComputedInFloat.contains(dtype) && result.element_size >= own.element_size);
  chain_.host = &producer.plain.get().kernel;
  grid_ = producer.plain.get().grid;
  return fits && result.layout == own.layout && result.piece.span.address % kWidestAccess == 0;
}

uint64_t Lowering::bytes_saved() const {
  uint64_t plain = 0;
  uint64_t fused = 0;
  for_each_bit(group_.members,
               [&](int index) { plain += ops_[index].node.kind == Kind::Producer ? 0 : ops_[index].bytes; });
  for (const Access& access : accesses_) fused += buffers_[access.buffer].bytes;
  return group_.loop == Loop::Epilogue ? plain : plain - std::min(plain, fused);
}

void Lowering::bind(Kernel& kernel, StoredLaunch& launch) const {
  if (group_.loop == Loop::Lists) return bind_lists(kernel, launch);
  if (group_.loop == Loop::Epilogue) return bind_epilogue(kernel, launch);
  c10::SmallVector<Operand, 24> operands{plan_->rows(), plan_->outer()};  // NOLINT(bugprone-unchecked-optional-access)
  for (const Access& access : accesses_) operands.emplace_back(buffers_[access.buffer].piece.span);
  for (const Scalar& scalar : scalars_) operands.push_back(scalar.owner->plain.operand(scalar.operand));
  if (group_.loop == Loop::Reduction) {
    const std::span<const Operand> own = ops_[group_.root].plain.get().operands.subspan(kReduceResultsOperand);
    operands.append(own.begin(), own.end());
  }
  launch.assign({kernel, grid_, operands});
}

// The table is of ChainEntry (kernels/fusion/lists.h).
void Lowering::bind_lists(Kernel& kernel, StoredLaunch& launch) const {
  const auto entries_of = [](const Op& op) {
    return reinterpret_cast<const TensorEntry*>(op.plain.operand(kTableOperand).host_bytes().data());
  };
  const size_t values = std::max<size_t>(scalars_.size(), 1);
  const size_t words = 2 + (2 * values) + accesses_.size() + (accesses_.size() % 2);
  std::vector<uint64_t> table(words * group_.count);
  std::array<std::vector<Span>, 2> spans;  // that are read, and written
  for (int64_t i = 0; i < group_.count; ++i) {
    uint64_t* entry = &table[i * words];
    uint64_t address_bits = 0;
    for (size_t list = 0; list < accesses_.size(); ++list) {
      const Span span = buffers_[accesses_[list].buffer].list[i].span;
      address_bits |= entry[2 + (2 * values) + list] = span.address;
      spans.at(chain_.slots[list].is_output ? 1 : 0).push_back(span);
    }
    EntryHeader header = entries_of(first_op())[i].header;
    header.aligned = address_bits % kWidestAccess == 0 ? 1 : 0;
    std::memcpy(entry, &header, sizeof header);
    for (size_t v = 0; v < scalars_.size(); ++v) {
      std::memcpy(entry + 2 + (2 * v), entries_of(*scalars_[v].owner)[i].values, sizeof(EntryValue));
    }
  }
  const std::array operands{bytes(table.data(), table.size() * sizeof(uint64_t)),
                            first_op().plain.operand(kTableOperand + 1), reaches(spans[0], ingot::Access::Read),
                            reaches(spans[1], ingot::Access::ReadWrite)};
  launch.assign({kernel, grid_, operands});
}

// The parameters are those of ChainEpilogue (kernels/fusion/epilogue.h), where each scalar takes 8 bytes.
void Lowering::bind_epilogue(Kernel& kernel, StoredLaunch& launch) const {
  const Op& producer = first_op();
  const std::span<const Operand> own = producer.plain.get().operands;
  c10::SmallVector<Operand, 12> operands(own.begin(), own.end());
  Operand& params = operands[producer.epilogue_operand];
  c10::SmallVector<uint64_t, 16> words;
  const auto append = [&](const Operand& operand) {
    const size_t start = words.size();
    words.resize(start + ceil_div(std::ssize(operand.host_bytes()), sizeof(uint64_t)));
    std::memcpy(&words[start], operand.host_bytes().data(), operand.host_bytes().size());
  };
  append(params);
  for (const Scalar& scalar : scalars_) append(scalar.owner->plain.operand(scalar.operand));
  if (scalars_.empty()) words.push_back(0);
  params = bytes(words.data(), words.size_in_bytes());
  operands[producer.node.terms[0].operand] = buffers_[accesses_[0].buffer].piece.span;
  launch.assign({kernel, grid_, operands});
}

}  // namespace ingot::fusion
