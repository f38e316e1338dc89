#include "backend/fusion/grouping.h"

#include <algorithm>

namespace ingot::fusion {
namespace {

bool depends_on_position(const Node& node) {
  return std::ranges::any_of(node.inputs(), [](const Term& term) {
    return term.source != Source::Tensor && term.source != Source::Immediate;
  });
}

// Whether it maps one tensor to another, as an epilogue can.
bool is_unary(const Node& node) {
  return node.outputs == 1 && !depends_on_position(node) && std::ranges::all_of(node.inputs(), [](const Term& term) {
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
    if (const int reduction = latest_ancestor(root, Kind::Reduction); reduction >= 0) {
      const Group rows{Loop::Rows, root, ops_[reduction].count, ops_[reduction].rows};
      if (admits(rows, op) && try_loop(rows)) return;
    }
    try_loop({op.node.kind == Kind::Reduction ? Loop::Reduction : Loop::Flat, root, op.count});
  }

  int latest_ancestor(int root, Kind kind) const {
    int latest = -1;
    for_each_bit(ops_[root].ancestors & open_, [&](int i) { latest = ops_[i].node.kind == kind ? i : latest; });
    return latest;
  }

  static bool admits(const Group& group, const Op& op) {
    const Kind kind = op.node.kind;
    const bool is_pointwise = kind == Kind::Pointwise && op.count == group.count;
    switch (group.loop) {
      case Loop::Lists: return kind == Kind::List;
      case Loop::Epilogue:
        return (is_pointwise && is_unary(op.node)) || (kind == Kind::Producer && op.count == group.count);
      case Loop::Rows:
        if (kind == Kind::Reduction) return op.rows == group.rows;
        if (op.run > 1 && group.rows.length == 2) return false;  // a part of this `cat` could pass for a row's value
        return is_pointwise ||
               (kind == Kind::Pointwise && op.count == group.rows.rows && !depends_on_position(op.node));
      default: return is_pointwise;
    }
  }

  // Whether an op with fewer positions than the loop can be computed anew wherever it is read. That is so of a
  // constant, and of one of the two parts of a `cat`.
  bool can_repeat(const Group& group, int index, Mask parts) const {
    const Op& op = ops_[index];
    const bool is_part = group.loop == Loop::Flat && contains(parts, index) && 2 * op.count == group.count;
    const bool is_constant = (group.loop == Loop::Flat || group.loop == Loop::Reduction) && op.reads == 0;
    return (is_part || is_constant) && op.node.kind == Kind::Pointwise && !depends_on_position(op.node) &&
           buffers_[op.node.terms[0].tensor].is_freed();
  }

  // Takes the members' sources, and other readers of those, which would otherwise force a store.
  void grow(Group& group) const {
    Mask wanted = 0;
    Mask parts = 0;
    for (int i = group.root; i >= 0 && std::popcount(group.members) < Chain::kMaxNodes; --i) {
      const Op& op = ops_[i];
      const bool is_connected =
          contains(wanted, i) || (group.loop != Loop::Epilogue && (op.sources & wanted & open_) != 0);
      if (i != group.root && !(contains(open_, i) && is_connected)) continue;
      if (i == group.root || admits(group, op)) {
        group.members |= bit(i);
        if (op.node.kind == Kind::Producer) return;
        wanted |= op.sources;
        if (op.run > 1) parts |= op.sources;
      } else if (can_repeat(group, i, parts)) {
        group.members |= bit(i);
      }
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
    const int written = ops_[index].node.terms.at(part).tensor;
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
    Mask exclusive = 0;  // stores that not even the same position may load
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
      if (op.results() != group.count || group.loop == Loop::Epilogue) exclusive |= own.stores;
      all = {all.loads | own.loads, all.stores | own.stores};
    }
    bool races = false;
    for_each_bit(all.stores, [&](int stored) {
      const Buffer& buffer = buffers_[stored];
      races |= (buffer.overlaps & all.loads & ~(contains(exclusive, stored) ? 0 : buffer.aliases)) != 0;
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
