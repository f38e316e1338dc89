#include "backend/fusion/grouping.h"

#include <algorithm>

namespace ingot::fusion {
namespace {

using Map = std::optional<Layout>;

constexpr int64_t kMinDenseRun = 8;

bool draws_on_position(const Node& node) {
  return std::ranges::any_of(node.inputs(),
                             [](const Term& term) { return !term.has_tensor() && term.source != Source::Immediate; });
}

// Whether it maps one tensor to another, as an epilogue can.
bool is_unary(const Node& node) {
  return node.outputs == 1 && std::ranges::all_of(node.inputs(), [](const Term& term) {
           return term.source == Source::Immediate ? c10::elementSize(term.stored) <= 8 : term.node != Term::kNone;
         });
}

class Grouper {
 public:
  Grouper(std::span<const Op> ops, const Buffers& buffers, c10::function_ref<Verdict(const Group&)> offer)
      : ops_(ops), buffers_(buffers), offer_(offer), open_(bit(static_cast<int>(ops.size())) - 1) {}

  void run() {
    for (int root = static_cast<int>(ops_.size()) - 1; root > 0; --root) {
      if (contains(open_, root) && (ops_[root].sources & open_) != 0) fuse_into(root);
      open_ &= ~bit(root);
    }
  }

 private:
  // Tries the loops from the one that saves most.
  void fuse_into(int root) {
    const Op& op = ops_[root];
    if (op.node.kind == Kind::Producer) return;
    if (op.node.kind == Kind::List) return static_cast<void>(try_loop({Loop::Lists, root, op.count}));
    if (is_unary(op.node) && op.node.kind == Kind::Pointwise && latest_ancestor(root, Kind::Producer) >= 0 &&
        try_loop({Loop::Epilogue, root, op.count})) {
      return;
    }
    if (const int reduction = latest_ancestor(root, Kind::Reduction);
        reduction >= 0 && ops_[reduction].rows &&
        try_loop({Loop::Rows, root, ops_[reduction].count, ops_[reduction].rows})) {
      return;
    }
    try_loop({op.node.kind == Kind::Reduction ? Loop::Reduction : Loop::Flat, root, op.count});
  }

  int latest_ancestor(int root, Kind kind) const {
    int latest = -1;
    for_each_bit(ops_[root].ancestors & open_, [&](int i) { latest = ops_[i].node.kind == kind ? i : latest; });
    return latest;
  }

  // The map of an op that nothing rearranges. None stands for the loop's own order.
  static Map natural_map(const Group& group, const Op& op) {
    return group.loop == Loop::Rows && op.results() == group.rows.rows ? Map(group.row_map()) : std::nullopt;
  }

  bool admits(const Group& group, const Op& op, const Map& map) const {
    const Kind kind = op.node.kind;
    if (group.loop == Loop::Lists) return kind == Kind::List;
    if (group.loop == Loop::Epilogue) {
      return !map && op.count == group.count &&
             (kind == Kind::Producer || (kind == Kind::Pointwise && is_unary(op.node)));
    }
    const bool is_per_row = map && map == natural_map(group, op);
    if (kind == Kind::Reduction) return is_per_row && op.rows == group.rows;
    if (kind != Kind::Pointwise) return false;
    if (!map) return op.count == group.count;
    if (draws_on_position(op.node)) return false;
    if (is_per_row) return true;
    // A transposition would leave all of the op's accesses uncoalesced. Repeating it pays for a constant, and for a
    // part of a `cat`.
    const Layout::Step fastest = map->steps().front();
    const bool stays_dense = op.reads == 0 || (fastest.stride == 1 && fastest.size >= kMinDenseRun);
    const bool is_cheap = op.reads == 0 || 2 * op.count == group.count;
    return stays_dense && (op.count == group.count || (is_cheap && buffers_[op.node.terms[0].tensor].is_freed()));
  }

  // The map that a reader asks of the source of one of its terms. False if there is none.
  bool find_map(const Group& group, const Map& of_reader, const Term& term, Map& found) const {
    found = of_reader;
    if (term.tensor == ops_[term.node].node.terms.at(term.part).tensor) return true;
    const Layout& read = buffers_[term.tensor].layout;
    found = of_reader ? read.after(*of_reader) : read;
    if (!found) return false;
    if (*found == Layout::dense(group.count)) found.reset();
    return true;
  }

  // Calls `visit(source, whether it has a map, that map)`. A reduction reads in the loop's own order.
  void for_each_source(const Group& group, const Op& op, const Map& own, const auto& visit) const {
    for (const Term& term : op.node.inputs()) {
      if (!contains(open_, term.node)) continue;
      Map map;
      const bool exists = find_map(group, op.node.kind == Kind::Reduction ? std::nullopt : own, term, map);
      visit(term.node, exists, map);
    }
  }

  // Takes the members' sources, and other readers of those, which would otherwise force a store. All the readers of a
  // member must agree on its map.
  void grow(Group& group) const {
    Mask wanted = 0;
    Mask disputed = 0;
    const auto asked_of = [&](int index) { return group.map_of(index) != nullptr ? Map(*group.map_of(index)) : Map(); };
    for (int i = group.root; i >= 0 && std::popcount(group.members) < Chain::kMaxNodes; --i) {
      const Op& op = ops_[i];
      const bool is_wanted = contains(wanted, i);
      const bool is_sibling = !is_wanted && group.loop != Loop::Epilogue && (op.sources & wanted) != 0;
      if (!contains(open_ & ~disputed, i) || !(i == group.root || is_wanted || is_sibling)) continue;
      const Map own = is_wanted ? asked_of(i) : natural_map(group, op);
      bool fits = (group.loop == Loop::Reduction && i == group.root) || admits(group, op, own);
      if (fits && is_sibling) {
        for_each_source(group, op, own, [&](int source, bool exists, const Map& map) {
          fits &= !contains(wanted, source) || (exists && map == asked_of(source));
        });
      }
      if (!fits) continue;
      group.members |= bit(i);
      if (op.node.kind == Kind::Producer) return;
      if (own && !is_wanted) group.maps.emplace_back(i, *own);
      for_each_source(group, op, own, [&](int source, bool exists, const Map& map) {
        if (!exists || (contains(wanted, source) && map != asked_of(source))) disputed |= bit(source);
        if (map && !contains(wanted, source)) group.maps.emplace_back(source, *map);
        wanted |= bit(source);
      });
    }
  }

  // Whether the members still make a loop of that kind.
  bool is_whole(const Group& group) const {
    if (std::popcount(group.members) < 2) return false;
    if (group.loop == Loop::Epilogue) return ops_[std::countr_zero(group.members)].node.kind == Kind::Producer;
    bool has_reduction = false;
    for_each_bit(group.members & ~bit(group.root),
                 [&](int i) { has_reduction |= ops_[i].node.kind == Kind::Reduction; });
    return has_reduction || group.loop != Loop::Rows;
  }

  bool try_loop(Group group) {
    for (grow(group); is_whole(group); group.members &= group.members - 1) {
      find_stores(group);
      if (!is_safe(group)) continue;
      const Verdict verdict = offer_(group);
      if (verdict == Verdict::Impossible) continue;
      open_ &= ~group.members;
      if (verdict == Verdict::Fused) sunk_ |= group.members;
      return true;
    }
    return false;
  }

  // An output that nothing reads is stored too, so that an op which is being timed does its work.
  bool needs_store(Mask members, int index, int part) const {
    const int8_t written = ops_[index].node.terms.at(part).tensor;
    const Mask shared = buffers_[written].shares;
    bool is_consumed = false;
    for (int i = index + 1; i < std::ssize(ops_); ++i) {
      const Op& later = ops_[i];
      if ((later.reads & shared) != 0) {
        const auto reads_memory = [&](const Term& term) {
          return term.source == Source::Tensor && contains(shared, term.tensor) &&
                 (term.node != index || term.part != part);
        };
        if (!contains(members, i) || later.node.kind == Kind::Producer ||
            std::ranges::any_of(later.node.inputs(), reads_memory)) {
          return true;
        }
        is_consumed = true;
      }
      if (contains(later.writes, written) && buffers_[written].form != Buffer::Form::Opaque) return !is_consumed;
    }
    return !is_consumed || !buffers_[written].is_freed();
  }

  void find_stores(Group& group) const {
    group.storing = {};
    for_each_bit(group.members, [&](int i) {
      for (int part = 0; part < ops_[i].node.outputs; ++part) {
        if (needs_store(group.members, i, part)) group.storing.at(part) |= bit(i);
      }
    });
  }

  struct Accesses {
    Mask loads = 0, stores = 0;
  };

  Accesses accesses_of(const Group& group, int index) const {
    const Op& op = ops_[index];
    Accesses found{.loads = op.node.kind == Kind::Producer ? op.reads : 0, .stores = op.writes};
    for (int part = 0; part < op.node.outputs; ++part) {
      if (!contains(group.storing.at(part), index)) found.stores &= ~bit(op.node.terms.at(part).tensor);
    }
    for (const Term& term : op.node.inputs()) {
      if (term.source == Source::Tensor && !contains(group.members, term.node)) found.loads |= bit(term.tensor);
    }
    return found;
  }

  // A thread loads before it stores, and threads run in no order. So a store may overlap only loads of the same thread.
  // Ops that are not members must not notice those that sink past them.
  bool is_safe(const Group& group) const {
    Accesses all;
    Mask produced = 0;
    Mask exclusive = 0;  // buffers that other threads access than those of the same position
    for (int i = std::countr_zero(group.members); i <= group.root; ++i) {
      const Op& op = ops_[i];
      if (!contains(group.members, i)) {
        if (contains(sunk_, i)) continue;
        const Mask written = buffers_.overlapping(op.writes);
        if ((written & (all.loads | all.stores)) != 0 || (buffers_.overlapping(op.reads) & all.stores) != 0)
          return false;
        continue;
      }
      const Accesses own = accesses_of(group, i);
      if ((own.loads & produced) != 0 || (buffers_.overlapping(own.stores) & all.stores) != 0) return false;
      for_each_bit(op.writes, [&](int buffer) { produced |= buffers_[buffer].shares; });
      const bool is_mapped = group.map_of(i) != nullptr;
      if (is_mapped || op.results() != group.count || group.loop == Loop::Epilogue) exclusive |= own.stores;
      if (is_mapped && op.node.kind != Kind::Reduction) exclusive |= own.loads;
      all = {all.loads | own.loads, all.stores | own.stores};
    }
    bool races = false;
    for_each_bit(all.stores, [&](int stored) {
      const Buffer& buffer = buffers_[stored];
      races |= (buffer.overlaps & all.loads & ~(contains(exclusive, stored) ? 0 : buffer.aliases & ~exclusive)) != 0;
    });
    return !races;
  }

  std::span<const Op> ops_;
  const Buffers& buffers_;
  c10::function_ref<Verdict(const Group&)> offer_;
  Mask open_;      // the ops that may still join a group
  Mask sunk_ = 0;  // those that run in a group after every open one
};

}  // namespace

void form_groups(std::span<const Op> ops, const Buffers& buffers, c10::function_ref<Verdict(const Group&)> offer) {
  Grouper(ops, buffers, offer).run();
}

}  // namespace ingot::fusion
