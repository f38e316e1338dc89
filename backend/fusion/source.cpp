#include "backend/fusion/source.h"

#define FMT_HEADER_ONLY
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "backend/fusion/buffers.h"
#include "backend/launch/argument_types.h"
#include "backend/launch/template_id.h"
#include "runtime/api/kernel_code.h"

namespace ingot::fusion {
namespace {

using fmt::join;
using Strings = std::vector<std::string>;

constexpr const char* kGroupParameters =
    "uint3 group [[threadgroup_position_in_grid]], uint tid [[thread_index_in_threadgroup]]";

// In the kernel, tensor 3 is `t3` and its elements are `x3`. Scalar 3 is `s3`, and node 3's outputs are `v3`.
class Writer {
 public:
  explicit Writer(const Chain& chain) : chain_(chain), shape_(chain.shape), nodes_(chain.nodes) {}

  KernelSource write() const {
    switch (shape_.loop) {
      case Loop::Flat: return {includes("chain") + flat(), name()};
      case Loop::Reduction: return {includes("reductions") + reduction(), name()};
      case Loop::Rows: return {includes("reductions") + rows(), name()};
      case Loop::Lists: return {includes("lists") + lists(), name()};
      case Loop::Epilogue: break;
    }
    return {fmt::format("#include <{}>\n{}{}", source_file(*chain_.host), includes("epilogue"), epilogue()),
            host_name()};
  }

 private:
  Mask all_nodes() const { return bit(static_cast<int>(nodes_.size())) - 1; }

  std::string name() const {
    std::string name = "fused";
    for (const Node& node : nodes_) {
      if (node.kind == Kind::Producer) continue;
      const std::string_view functor = node.functor;
      const bool casts = functor == "Identity" && node.terms[0].stored != node.terms[1].stored;
      name.append("_").append(casts ? "Cast" : functor.substr(0, functor.find('<')));
    }
    return name;
  }

  // In quotes, they would be looked for in the working directory first.
  std::string includes(const char* header) const {
    std::set<std::string_view> files;
    for (const Node& node : nodes_) {
      if (node.file != nullptr) files.insert(node.file);
    }
    std::string text = fmt::format("#include <kernels/fusion/{}.h>\n", header);
    for (const std::string_view file : files) text += fmt::format("#include <kernels/{}>\n", file);
    return text + "using namespace engine;\n";
  }

  std::string output(int node, int part) const {
    const bool is_pair = nodes_[node].outputs == 2 || nodes_[node].kind == Kind::Reduction;
    return fmt::format("v{}{}", node, !is_pair ? "" : (part == 0 ? ".first" : ".second"));
  }

  // The elements of a tensor input, as they would lie in memory.
  std::string stored(const Term& term) const {
    if (term.node == Term::kNone) return fmt::format("x{}", term.tensor);
    return fmt::format("reinterpret<{}>({})", metal_type(term.stored), output(term.node, term.part));
  }

  std::string input(const Term& term) const {
    if (term.source == Source::Tensor) return fmt::format("operand<{}>({})", metal_type(term.op_dtype), stored(term));
    if (term.source == Source::Coordinate) return fmt::format("coordinates<{}, N>(chunk)", term.tensor);
    if (shape_.loop == Loop::Lists || shape_.loop == Loop::Epilogue) {
      return fmt::format("Broadcast<{}>{{{{s{}}}}}", metal_type(term.stored), term.operand);
    }
    const std::string binding = term.source == Source::Position ? "nullptr" : fmt::format("s{}", term.operand);
    return fmt::format("{}::read<N>({}, chunk)", scalar_input_type(term, shape_.is_in_order), binding);
  }

  // Computes these nodes, none of which is a reduction, after loading what they need and `more`.
  std::string compute(Mask nodes, Mask more = 0) const {
    std::string text;
    for_each_bit(nodes, [&](int index) {
      const Node& node = nodes_[index];
      Strings arguments{node.functor, "N"};
      Strings inputs;
      for (const Term& term : node.all().first(node.outputs)) {
        arguments.push_back(fmt::format("Result<{}, {}>", metal_type(term.stored), metal_type(term.op_dtype)));
      }
      for (const Term& term : node.inputs()) {
        if (term.source == Source::Tensor && term.tensor != Term::kNone) more |= bit(term.tensor);
        inputs.push_back(input(term));
      }
      text += fmt::format("const auto v{} = apply<{}>({});\n", index, join(arguments, ", "), join(inputs, ", "));
    });
    std::string loads;
    for_each_bit(more, [&](int slot) { loads += fmt::format("const auto x{} = {};\n", slot, load(slot)); });
    return loads + text;
  }

  std::string load(int slot) const {
    if (shape_.loop == Loop::Lists)
      return fmt::format("chunk.template fetch<{}>({})", metal_type(chain_.slots[slot].dtype), slot);
    return fmt::format("fetch<{}, {}, N>(t{}, chunk)", pattern_name(chain_.slots[slot].pattern), slot, slot);
  }

  std::string store(Mask nodes) const {
    std::string text;
    for_each_bit(nodes, [&](int index) {
      for (int part = 0; part < nodes_[index].outputs; ++part) {
        const int8_t slot = nodes_[index].terms.at(part).tensor;
        if (slot == Term::kNone) continue;
        const char* type = metal_type(chain_.slots[slot].dtype);
        const std::string values = fmt::format("reinterpret<{}>({})", type, output(index, part));
        text += shape_.loop == Loop::Lists ? fmt::format("chunk.template write<{}>({}, {});\n", type, slot, values)
                                           : fmt::format("store<{}, {}>(t{}, chunk, {});\n",
                                                         pattern_name(chain_.slots[slot].pattern), slot, slot, values);
      }
    });
    return text;
  }

  static std::string stage(const std::string& body) {
    return fmt::format("[&](auto width, thread const auto& chunk) {{\nconstexpr int N = decltype(width)::kCount;\n{}}}",
                       body);
  }

  std::string stage_at_position(const std::string& body) const {
    return fmt::format("at_position<{}, {}>(rows, outer, {})", shape_.rank, shape_.has_whole_packs, stage(body));
  }

  // The stage that gives a reduction its elements.
  std::string loader(const Node& reduction, Mask nodes, Mask storing) const {
    const Term& term = reduction.inputs().front();
    const std::string computed = compute(nodes, term.tensor == Term::kNone ? 0 : bit(term.tensor));
    return stage_at_position(fmt::format("{}{}return {};\n", computed, store(storing), stored(term)));
  }

  // Those of Lowering::bind.
  std::string parameters() const {
    const char* index = index_type(shape_.is_wide);
    Strings all{fmt::format("constant Rows<{}, {}>& rows", index, chain_.slots.size()),
                fmt::format("constant RowOffsets<{}, {}, {}>& outer", index, shape_.rank, chain_.slots.size())};
    for (size_t i = 0; i < chain_.slots.size(); ++i) {
      const Chain::Slot& slot = chain_.slots[i];
      all.push_back(fmt::format("device {}{}* t{}", slot.is_output ? "" : "const ", metal_type(slot.dtype), i));
    }
    for (const Node& node : nodes_) {
      for (const Term& term : node.inputs()) {
        if (term.has_tensor() || term.source == Source::Position) continue;
        all.push_back(fmt::format("{}::Binding s{}", scalar_input_type(term, shape_.is_in_order), term.operand));
      }
      if (node.kind == Kind::Reduction && shape_.loop == Loop::Rows) {
        all.push_back(fmt::format("constant ReduceParams& s{}", node.terms[0].operand));
      }
    }
    return fmt::format("{}", join(all, ", "));
  }

  std::string flat() const {
    return fmt::format(
        "kernel void {}({}, uint2 position [[thread_position_in_grid]]) {{\n"
        "visit_chunk<{}, {}, {}>(rows, outer, position, {});\n}}\n",
        name(), parameters(), shape_.rank, shape_.chunk, shape_.is_interleaved,
        stage(compute(all_nodes()) + store(all_nodes())));
  }

  std::string reduction() const {
    const std::string& host = chain_.host->name();
    const std::vector<std::string_view> own = template_arguments(host);
    const Mask producers = all_nodes() >> 1;
    return fmt::format(
        "using Store = {store};\n"
        "kernel void {name}({parameters}, device Store::First* first, device Store::Second* second, "
        "constant ReduceParams& params, constant Offsets<uint, {kept}, 3>& kept, "
        "constant Offsets<uint, {reduced}, 1>& reduced, {group}) {{\n"
        "run_{loop}<{reducer}, {width}>(load_chain({loader}), Store{{first, second}}, params, kept, reduced, group, "
        "tid);\n"
        "}}\n",
        fmt::arg("name", name()), fmt::arg("parameters", parameters()), fmt::arg("group", kGroupParameters),
        fmt::arg("loop", host.substr(0, host.find('<'))), fmt::arg("reducer", own.at(0)), fmt::arg("store", own.at(2)),
        fmt::arg("width", own.at(3)), fmt::arg("kept", own.at(5)), fmt::arg("reduced", own.at(6)),
        fmt::arg("loader", loader(nodes_.back(), producers, producers)));
  }

  // The nodes over single elements that these need, among which they are themselves. Each pass computes them anew.
  Mask with_sources(Mask nodes) const {
    for (int index = static_cast<int>(nodes_.size()) - 1; index >= 0; --index) {
      if (!contains(nodes, index)) continue;
      for (const Term& term : nodes_[index].inputs()) {
        if (term.node != Term::kNone && !nodes_[term.node].is_per_row) nodes |= bit(term.node);
      }
    }
    return nodes;
  }

  std::string row_reduction(int index) const {
    const Node& node = nodes_[index];
    const std::string reducer = fmt::format("{}<{}, {}>", node.functor, metal_type(node.inputs().front().stored),
                                            metal_type(node.terms[0].op_dtype));
    return fmt::format(
        "threadgroup TeamScratch<{0}::Accumulator> scratch{1};\n"
        "const auto v{1} = row.reduce<{0}, {2}>(s{3}, scratch{1}, {4});\n",
        reducer, index, node.width, node.terms[0].operand, loader(node, with_sources(bit(index)) & ~bit(index), 0));
  }

  std::string rows() const {
    const auto first = std::ranges::find(nodes_, Kind::Reduction, &Node::kind);
    std::string body = fmt::format(
        "const RowTeam row(s{}, group, tid);\nconstexpr int N = 1;\nconst auto chunk = chunk_at<{}>(rows, outer, "
        "row.first);\n",
        first->terms[0].operand, shape_.rank);
    Mask per_row = 0;
    Mask storing = 0;
    for (int index = 0; index < std::ssize(nodes_); ++index) {
      const Node& node = nodes_[index];
      if (!node.is_per_row) {
        storing |= store(bit(index)).empty() ? 0 : bit(index);
      } else if (node.kind == Kind::Reduction) {
        body += row_reduction(index);
      } else {
        body += fmt::format("const auto v{0} = [&] {{\n{1}return v{0};\n}}();\n", index, compute(bit(index)));
      }
      per_row |= node.is_per_row ? bit(index) : 0;
    }
    if (storing != 0) {
      body +=
          fmt::format("row.for_each<{}>({});\n", shape_.chunk,
                      stage_at_position(compute(with_sources(storing)) + store(storing) + "return Pack<bool, N>();\n"));
    }
    return fmt::format("kernel void {}({}, {}) {{\n{}if (row.leads()) {{\n{}}}\n}}\n", name(), parameters(),
                       kGroupParameters, body, store(per_row));
  }

  // Calls `use(term)` for each scalar of a list op or an epilogue, in order.
  void for_each_immediate(const auto& use) const {
    for (const Node& node : nodes_) {
      for (const Term& term : node.inputs()) {
        if (term.source == Source::Immediate) use(term);
      }
    }
  }

  std::string lists() const {
    Strings scalars;
    for_each_immediate([&](const Term& term) {
      scalars.push_back(
          fmt::format("const auto s{0} = entry.value<{1}>({0});\n", term.operand, metal_type(term.stored)));
    });
    const Chain::Slot widest =
        std::ranges::max(chain_.slots, {}, [](Chain::Slot slot) { return c10::elementSize(slot.dtype); });
    return fmt::format(
        "kernel void {}(device const ChainEntry<{}, {}>* table, constant TensorTableSize& size, {}) {{\n"
        "const auto entry = find_chunk(table, size, flat_group<uint>(group));\n{}"
        "for_each_place<{}>(entry, tid, [&](auto chunk) {{\nconstexpr int N = decltype(chunk)::kCount;\n{}{}}});\n}}\n",
        name(), std::max<size_t>(scalars.size(), 1), chain_.slots.size(), kGroupParameters, join(scalars, ""),
        metal_type(widest.dtype), compute(all_nodes()), store(all_nodes()));
  }

  std::string epilogue() const {
    std::string members;
    for_each_immediate([&](const Term& term) {
      members += fmt::format("alignas(8) {} s{};\n", metal_type(term.stored), term.operand);
    });
    return fmt::format(
        "struct alignas(8) {} {{\n{}template <typename Own, int N>\nauto operator()(Pack<Own, N> v0) const "
        "{{\n{}return v{};\n}}\n}};\n",
        name(), members, compute(all_nodes() & ~bit(0)), nodes_.size() - 1);
  }

  // The producer's kernel, with the chain after its epilogue. Its first dtype is that of its result.
  std::string host_name() const {
    const std::string& host = chain_.host->name();
    const std::string_view own = metal_type(nodes_[0].terms[0].stored);
    Strings arguments;
    bool has_result = false;
    for (const std::string_view argument : template_arguments(host)) {
      if (argument == own && !std::exchange(has_result, true)) {
        arguments.emplace_back(metal_type(chain_.slots[0].dtype));
      } else if (argument.starts_with("Epilogue<")) {
        arguments.push_back(fmt::format("ChainEpilogue<{}, {}, {}>", argument, own, name()));
      } else {
        arguments.emplace_back(argument);
      }
    }
    return fmt::format("{}<{}>", host.substr(0, host.find('<')), join(arguments, ", "));
  }

  const Chain& chain_;
  const Chain::Shape& shape_;
  std::span<const Node> nodes_;
};

}  // namespace

KernelSource write_source(const Chain& chain) {
  return Writer(chain).write();
}

}  // namespace ingot::fusion
