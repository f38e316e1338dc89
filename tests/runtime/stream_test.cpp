#include <future>

#include "runtime/device/device_profile.h"
#include "runtime/graph.h"
#include "tests/runtime/support.h"

namespace ingot::test {
namespace {

TEST(Stream, SubmitsWithoutAFurtherCall) {
  Stream& stream = default_stream();
  const Array<uint32_t> array(1);
  // The second time, the thread that submits has gone to sleep.
  for (const int pause : {0, 400}) {
    stream.synchronize();
    std::this_thread::sleep_for(std::chrono::milliseconds(pause));
    const uint64_t before = stream.counters().submissions;
    stream.fill(array.span(), 1);
    EXPECT_TRUE(eventually([&] { return stream.counters().submissions > before; }));
  }
}

TEST(Stream, BoundsTheWorkInASubmission) {
  Stream& stream = default_stream();
  const Array<uint32_t> array(1);
  const Encoder holds_back_submission = stream.encoder();
  const uint64_t before = stream.counters().submissions;
  // On a device that lags, a batch grows to its limit of 256 commands.
  for (int i = 0; i < 2560; ++i) stream.fill(array.span(), 1);
  EXPECT_GE(stream.counters().submissions - before, 10U);
}

// Visits each thread of `groups` threadgroups, claiming the arithmetic of so many batches.
void visit_claiming(const Array<uint32_t>& visits, int64_t groups, double batches) {
  const DeviceProfile& profile = device_profile(0);
  Encoder encoder = default_stream().encoder();
  encoder.set_kernel(kernel("visit"));
  encoder.set_buffer(0, visits.span());
  encoder.set_arithmetic({.flops = batches * profile.runtime.max_batch_seconds * profile.flops()});
  encoder.dispatch_threadgroups({groups / 2, 2}, 4);
}

TEST(Stream, BoundsTheArithmeticInASubmission) {
  Stream& stream = default_stream();
  const int64_t groups = 8 * device_profile(0).cores;
  const Array<uint32_t> visits(4 * groups);
  const auto submissions = [&](const auto& work) {
    stream.synchronize();
    const uint64_t before = stream.counters().submissions;
    work();
    stream.synchronize();
    const uint64_t eager = stream.counters().submissions - before;
    Graph graph;
    graph.begin_capture(stream);
    work();
    graph.end_capture();
    graph.replay(stream);
    EXPECT_EQ(graph.counters().submissions, eager);
    return eager;
  };
  EXPECT_EQ(submissions([&] { visit_claiming(visits, groups, 0.9); }), 1U);
  EXPECT_EQ(submissions([&] { visit_claiming(visits, groups, 3.9); }), 4U);
  EXPECT_EQ(submissions([&] { visit_claiming(visits, groups, 1000); }), 8U) << "a piece keeps every core busy";
  const auto thrice = [&] {
    for (int i = 0; i < 3; ++i) visit_claiming(visits, groups, 0.6);
  };
  EXPECT_EQ(submissions(thrice), 3U);
  EXPECT_THAT(visits.read(), Each(12));
}

TEST(Stream, RunsCallbacksInOrderAfterTheirWork) {
  Stream& stream = default_stream();
  const UniqueAllocation byte(device(0).pinned_allocator().allocate(2));
  std::vector<int> seen;
  std::promise<void> done;
  for (const int i : {0, 1}) {
    stream.fill(byte->span.subspan(i, 1), 10 + i);
    stream.on_completion([&, i] { seen.push_back(static_cast<int>(byte->host[i])); });
  }
  stream.on_completion([&] { done.set_value(); });
  done.get_future().wait();
  EXPECT_THAT(seen, ElementsAre(10, 11));
  EXPECT_TRUE(stream.query());
}

TEST(Stream, ServesManyThreads) {
  std::vector<std::jthread> threads(6);
  for (uint32_t id = 0; id < threads.size(); ++id) {
    threads[id] = std::jthread([id] {
      Stream& stream = device(0).stream(static_cast<int>(id % 2));
      for (uint32_t round = 0; round < 30; ++round) {
        const Array<uint32_t> values(std::vector<uint32_t>(50, id), stream);
        for (int i = 0; i < 5; ++i) add(stream, values.span(), values.span(), round);
        if (round % 10 == id) device(0).allocator().empty_cache();
        ASSERT_THAT(values.read(), Each(id + (5 * round)));
      }
    });
  }
}

TEST(Stream, IsUnlockedByAnException) {
  EXPECT_THAT([] { default_stream().encoder().dispatch_threads(1); },
              FailsWith(ErrorKind::InvalidArgument, "no kernel"));
  EXPECT_THAT(std::async(std::launch::async, [] { return Array<uint32_t>(1).read(); }).get(), ElementsAre(0));
}

TEST(Event, CountsAsReachedUntilRecorded) {
  const Event event;
  event.synchronize();
  event.block(default_stream());
  EXPECT_TRUE(event.query());
}

TEST(Event, OrdersStreams) {
  Stream& first = default_stream();
  Stream& second = device(0).next_stream();
  const Array<uint32_t> values(100000);
  Event event;
  for (int round = 0; round < 10; ++round) {
    for (const auto& [from, to] : {std::pair(&first, &second), std::pair(&second, &first)}) {
      add(*from, values.span(), values.span(), 1);
      event.record(*from);
      event.block(*to);
    }
  }
  EXPECT_TRUE(values.read() == std::vector<uint32_t>(100000, 20));
  EXPECT_TRUE(event.query());
}

TEST(Event, OrdersDevices) {
  const Array<uint8_t> array(8 * kMiB);
  Event event;
  event.record(default_stream());
  event.block(device(1).default_stream());
  EXPECT_TRUE(event.query());
}

TEST(Event, MeasuresTime) {
  Event start(true);
  Event end(true);
  EXPECT_THAT([&] { start.milliseconds_until(end); }, FailsWith(ErrorKind::InvalidArgument, "must be recorded"));
  EXPECT_THAT([&] { start.milliseconds_until(Event()); }, FailsWith(ErrorKind::InvalidArgument, "timing"));
  // More than one pool of timers.
  for (int i = 0; i < 300; ++i) start.record(default_stream());
  const Array<uint8_t> array(8 * kMiB);
  end.record(default_stream());
  EXPECT_GT(start.milliseconds_until(end), 0);
  EXPECT_EQ(end.milliseconds_until(start), -start.milliseconds_until(end));
}

}  // namespace
}  // namespace ingot::test
