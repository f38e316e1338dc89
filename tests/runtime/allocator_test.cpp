#include <map>
#include <random>

#include <set>

#include "tests/runtime/support.h"

namespace ingot::test {
namespace {

class Allocator : public ::testing::Test {
 protected:
  void SetUp() override {
    allocator.empty_cache();
    allocator.reset_peak_stats();
    allocator.reset_accumulated_stats();
  }
  void TearDown() override {
    allocator.set_limit(UINT64_MAX);
    allocator.empty_cache();
    EXPECT_EQ(allocator.stats().reserved_bytes.current, 0U);
    EXPECT_EQ(allocator.stats().allocated_bytes.current, 0U);
  }

  UniqueAllocation allocate(uint64_t bytes) { return UniqueAllocation(allocator.allocate(bytes, stream)); }

  ingot::Allocator& allocator = device(0).allocator();
  Stream& stream = default_stream();
  Stream& other = device(0).stream(1);
};

TEST_F(Allocator, GivesNothingForNoBytes) {
  EXPECT_EQ(allocate(0), nullptr);
}

TEST_F(Allocator, ReusesABlockAtOnceOnItsStreamOnly) {
  UniqueAllocation block = allocate(100000);
  const Span span = block->span;
  stream.fill(span, 1);
  block.reset();
  EXPECT_NE(UniqueAllocation(allocator.allocate(100000, other))->span.address, span.address);
  EXPECT_EQ(allocate(100000)->span.address, span.address);
}

TEST_F(Allocator, RotatesSmallBlocksSoThatTheirUsersNeedFewBarriers) {
  std::set<uint64_t> addresses;
  const uint64_t barriers = stream.counters().barriers;
  for (int i = 0; i < 1000; ++i) {
    const UniqueAllocation block = allocate(1024);
    stream.fill(block->span, 1);
    addresses.insert(block->span.address);
  }
  EXPECT_LT(stream.counters().barriers - barriers, 100U);
  EXPECT_LT(addresses.size(), 100U);
}

TEST_F(Allocator, HoldsBackABlockThatAnotherStreamUses) {
  UniqueAllocation block = allocate(1000);
  const uint64_t address = block->span.address;
  {
    const Encoder holds_back_submission = other.encoder();
    other.fill(block->span, 1);
    allocator.record_stream(*block, other);
    block.reset();
    EXPECT_NE(allocate(1000)->span.address, address);
  }
  other.synchronize();
  EXPECT_EQ(allocate(1000)->span.address, address);
}

TEST_F(Allocator, NeverOverlapsBlocks) {
  std::mt19937 random(1);
  std::map<uint64_t, UniqueAllocation> live;
  for (int step = 0; step < 20000; ++step) {
    if (live.size() > random() % 100) {
      live.erase(std::next(live.begin(), static_cast<ptrdiff_t>(random() % live.size())));
      continue;
    }
    UniqueAllocation block = allocate(1 + (random() % (uint64_t{2} << (random() % 23))));
    const Span span = block->span;
    ASSERT_EQ(span.address % ingot::Allocator::kAlignment, 0U);
    const auto next = live.lower_bound(span.address);
    ASSERT_TRUE(next == live.end() || next->first >= span.end());
    ASSERT_TRUE(next == live.begin() || std::prev(next)->second->span.end() <= span.address);
    live.emplace(span.address, std::move(block));
  }
}

TEST_F(Allocator, MergesNeighbours) {
  std::vector<UniqueAllocation> blocks(4);
  allocate(24 * kMiB);
  for (UniqueAllocation& block : blocks) block = allocate(6 * kMiB);
  for (const int i : {0, 2, 3, 1}) blocks[i].reset();
  allocate(24 * kMiB);
  EXPECT_EQ(allocator.stats().segments.added, 1U);
}

TEST_F(Allocator, CountsOnlyWhatWasAskedFor) {
  const Array<uint8_t> kept(std::vector<uint8_t>(300));
  kept.read();
  allocate(1024);
  const MemoryStats stats = allocator.stats();
  EXPECT_EQ(stats.allocations.current, 1U);
  EXPECT_EQ(stats.requested_bytes.current, 300U);
  EXPECT_EQ(stats.allocated_bytes.current, 512U);
  EXPECT_EQ(stats.allocated_bytes.peak, 1536U);
  EXPECT_EQ(stats.reserved_bytes.current, 2 * kMiB);
}

TEST_F(Allocator, EmptiesItsCacheBeforeItGivesUp) {
  allocator.set_limit(32 * kMiB);
  stream.fill(allocate(20 * kMiB)->span, 0);
  const UniqueAllocation large = allocate(30 * kMiB);
  EXPECT_EQ(allocator.stats().retries, 1U);
  EXPECT_THAT([&] { allocate(4 * kMiB); }, FailsWith(ErrorKind::OutOfMemory, "Tried to allocate 4.00 MiB"));
  EXPECT_EQ(allocator.stats().failures, 1U);
  EXPECT_THAT(Array<uint32_t>(sequence<uint32_t>(2)).read(), ElementsAre(0, 1));
}

TEST_F(Allocator, RefusesTheImpossible) {
  EXPECT_THAT([&] { allocate(UINT64_MAX); }, FailsWith(ErrorKind::OutOfMemory, "out of memory"));
  EXPECT_THAT([&] { allocator.allocate(1, device(1).default_stream()); },
              FailsWith(ErrorKind::InvalidArgument, "another device"));
}

TEST_F(Allocator, RunsOutOnTwoLockedStreamsWithoutDeadlock) {
  allocator.set_limit(4 * kMiB);
  std::atomic<int> locked = 0;
  const auto exhaust = [&](Stream& own) {
    const Encoder encoder = own.encoder();
    const Array<uint32_t> pending(1, own);
    for (++locked; locked < 2;) std::this_thread::yield();
    EXPECT_THAT([&] { allocator.allocate(8 * kMiB, own); }, FailsWith(ErrorKind::OutOfMemory, "limit"));
  };
  const std::jthread thread(exhaust, std::ref(other));
  exhaust(stream);
}

TEST_F(Allocator, FindsTheOwnerOfAByte) {
  const UniqueAllocation first = allocate(100);
  UniqueAllocation second = allocate(100);
  const Span span = second->span;
  EXPECT_EQ(allocator.find(span.address + 99), second.get());
  EXPECT_EQ(allocator.find(span.address + 100), nullptr);
  second.reset();
  EXPECT_EQ(allocator.find(span.address), nullptr);

  ingot::Allocator& pinned = device(0).pinned_allocator();
  const UniqueAllocation host(pinned.allocate(100));
  EXPECT_EQ(pinned.find_host(host->host + 50), host.get());
  EXPECT_EQ(pinned.find_host(&span), nullptr);
}

TEST(AllocatorDebugging, PoisonsAndSeparates) {
  IN_NEW_PROCESS({
    setenv("INGOT_DEBUG", "poison,separate", 1);
    ingot::Allocator& allocator = device(0).allocator();
    const UniqueAllocation first(allocator.allocate(5, default_stream()));
    UniqueAllocation second(allocator.allocate(5, default_stream()));
    EXPECT_EQ(allocator.stats().segments.current, 2U);
    std::vector<uint8_t> bytes(5);
    default_stream().download(bytes.data(), second->span);
    EXPECT_THAT(bytes, Each(0xff));
    default_stream().synchronize();  // a small download can return before its batch has been seen to end
    second.reset();
    EXPECT_EQ(allocator.stats().segments.current, 1U);
  });
}

}  // namespace
}  // namespace ingot::test
