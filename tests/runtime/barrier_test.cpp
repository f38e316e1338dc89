#include <bitset>
#include <random>

#include "runtime/base/interval_set.h"
#include "runtime/command/hazards.h"
#include "tests/runtime/support.h"

namespace ingot::test {
namespace {

// The barriers that `record` causes in a batch of its own.
uint64_t barriers_in(const auto& record) {
  Stream& stream = default_stream();
  const Encoder holds_back_submission = stream.encoder();
  for (;;) {
    stream.commit();
    const StreamCounters before = stream.counters();
    record();
    const StreamCounters after = stream.counters();
    if (after.submissions == before.submissions) return after.barriers - before.barriers;
  }
}

void copy_indirectly(Span to, Span from, bool declare) {
  Encoder encoder = default_stream().encoder();
  encoder.set_kernel(kernel("copy_indirectly"));
  encoder.set_value(0, std::array{to.address, from.address});
  if (declare) encoder.use(to, Access::Write);
  if (declare) encoder.use(from, Access::Read);
  encoder.dispatch_threads(to.size / sizeof(uint32_t));
}

TEST(ByteSet, AgreesWithABitmap) {
  std::mt19937 random(2);
  for (int round = 0; round < 200; ++round) {
    detail::ByteSet set;
    std::bitset<256> model;
    for (int step = 0; step < 30; ++step) {
      const Span span{random() % 230, random() % 20};
      const auto bits = std::bitset<256>((1ULL << span.size) - 1) << span.address;
      ASSERT_EQ(set.overlaps(span), (model & bits).any());
      set.add(span);
      model |= bits;
    }
  }
}

TEST(IntervalSet, AgreesWithABitmap) {
  std::mt19937 random(4);
  detail::IntervalSet set;
  std::bitset<256> model;
  for (int step = 0; step < 5000; ++step) {
    const Span span{random() % 230, random() % 20};
    const auto bits = std::bitset<256>((1ULL << span.size) - 1) << span.address;
    ASSERT_EQ(set.overlaps(span), (model & bits).any());
    const bool adds = random() % 3 == 0;
    adds ? set.add(span) : set.remove(span);
    model = adds ? model | bits : model & ~bits;
    ASSERT_EQ(set.empty(), model.none());
  }
}

TEST(ByteSet, ForgetsNothingWhenFull) {
  detail::ByteSet set;
  for (uint64_t i = 0; i < 2000; ++i) set.add({i * 7919 % 2000 * 4, 1});
  for (uint64_t i = 0; i < 2000; ++i) ASSERT_TRUE(set.overlaps({i * 4, 1}));
}

TEST(Barriers, FallOnlyBetweenConflicts) {
  const Array<uint32_t> array(16);
  const auto part = [&](size_t i) { return array.span(4 * i, 4); };
  const auto after_a_copy = [&](Span to, Span from) {
    return barriers_in([&] {
      add(default_stream(), part(1), part(0), 0);
      add(default_stream(), to, from, 0);
    });
  };
  EXPECT_EQ(after_a_copy(part(3), part(2)), 0U);
  EXPECT_EQ(after_a_copy(part(2), part(0)), 0U) << "two reads";
  EXPECT_EQ(after_a_copy(part(2), part(1)), 1U) << "read after write";
  EXPECT_EQ(after_a_copy(part(0), part(2)), 1U) << "write after read";
  EXPECT_EQ(after_a_copy(part(1), part(2)), 1U) << "write after write";
  EXPECT_EQ(after_a_copy(part(3), array.span(7, 4)), 1U) << "one element in common";
}

TEST(Barriers, SurroundUndeclaredPointers) {
  const Array<uint32_t> array(sequence<uint32_t>(4));
  const auto around = [&](bool declare) {
    return barriers_in([&] {
      add(default_stream(), array.span(0, 1), array.span(0, 1), 0);
      copy_indirectly(array.span(1, 1), array.span(2, 1), declare);
      add(default_stream(), array.span(3, 1), array.span(3, 1), 0);
    });
  };
  EXPECT_EQ(around(true), 0U);
  EXPECT_EQ(around(false), 2U);
  EXPECT_THAT(array.read(), ElementsAre(0, 2, 2, 3));
}

TEST(Barriers, CanFallEverywhere) {
  IN_NEW_PROCESS({
    setenv("INGOT_DEBUG", "barriers", 1);
    const Array<uint32_t> array(3);
    const auto fill_each = [&] {
      for (size_t i = 0; i < 3; ++i) default_stream().fill(array.span(i, 1), 0);
    };
    EXPECT_EQ(barriers_in(fill_each), 3U);
  });
}

// Only a device that overlaps commands can fail this for want of a barrier.
TEST(Barriers, KeepARandomProgramInOrder) {
  constexpr size_t kSize = 1 << 14;
  std::mt19937 random(3);
  Stream& stream = default_stream();
  std::vector<uint32_t> model = sequence<uint32_t>(kSize);
  const Array<uint32_t> array(model);
  for (uint32_t step = 0; step < 2000; ++step) {
    const size_t count = 1 + (random() % 2000);
    const size_t to = random() % (kSize - count);
    const size_t from = random() % (kSize - count);
    if (to < from + count && from < to + count) continue;
    const Span target = array.span(to, count);
    const Span source = array.span(from, count);
    uint32_t amount = 0;
    switch (random() % 6) {
      case 0: stream.copy(target, source); break;
      case 1: stream.upload(target, &model[from]); break;
      case 2: copy_indirectly(target, source, step % 2 == 0); break;
      default: add(stream, target, source, amount = step);
    }
    for (size_t i = 0; i < count; ++i) model[to + i] = model[from + i] + amount;
  }
  EXPECT_TRUE(array.read() == model);
}

}  // namespace
}  // namespace ingot::test
