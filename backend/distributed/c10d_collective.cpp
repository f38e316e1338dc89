#include "backend/distributed/c10d_collective.h"

#include <c10/core/StreamGuard.h>

#include "backend/device/context.h"
#include "backend/distributed/call_order.h"
#include "backend/distributed/thread_pool.h"
#include "runtime/api/forwarded_memory.h"
#include "runtime/event.h"

namespace ingot {
namespace {

// Results return on a stream of their own, so that they do not queue behind what the caller has enqueued since.
c10::Stream return_stream(c10::Device device) {
  static std::mutex mutex;
  static std::array<std::optional<c10::Stream>, Device::kMaxCount> streams;
  const std::lock_guard lock(mutex);
  std::optional<c10::Stream>& stream = streams.at(device.index());
  if (!stream) stream = c10::impl::getDeviceGuardImpl(kIngot)->getNewStream(device);
  return *stream;
}

// Gloo's sends, receives and reduce-scatters have none, and say so only by failing.
c10::intrusive_ptr<c10::ivalue::Future> future_of(c10d::Work& work) {
  try {
    return work.getFuture();
  } catch (const c10::Error&) {
    return {};
  }
}

struct Collective {
  Collective(HostCall host_call, Staging staged, c10::intrusive_ptr<StagedWork> handle)
      : call(std::move(host_call)), staging(std::move(staged)), work(std::move(handle)) {
    // A receive may never be answered.
    if (!c10d::isP2POp(work->retrieveOpType())) pending.emplace();
  }

  std::optional<PendingCollective> pending;  // first, so that it ends last
  HostCall call;                             // it holds the process group
  Staging staging;
  c10::intrusive_ptr<StagedWork> work;
  Event filled;
  std::optional<ForwardedMemory> inputs;
  std::optional<Error> kernel_error;  // that has spoiled the inputs, of this rank or another
  std::optional<c10::Stream> stream;
  c10::intrusive_ptr<c10d::Work> transfer;
  std::exception_ptr error;

  // Runs a step, unless an earlier one has failed.
  void attempt(c10::function_ref<void()> step) noexcept {
    try {
      if (!error) step();
    } catch (...) {
      error = std::current_exception();
    }
  }

  void finish() {
    wait_for_peers([&] { attempt([&] { transfer->wait(); }); });
    attempt([&] {
      const c10d::OpType type = work->retrieveOpType();
      const int source =
          type == c10d::OpType::RECV || type == c10d::OpType::RECVANYSOURCE ? transfer->sourceRank() : -1;
      if (!kernel_error && staging.has_outputs()) kernel_error = call.peer_errors.check(source);
      if (kernel_error) fail(kernel_error->kind(), kernel_error->what());
      const c10::OptionalStreamGuard guard(stream);
      if (stream) {
        filled.block(runtime_stream(*stream));
        staging.write_back();
      }
      work->succeed(source);
    });
    if (error) work->fail(error);
  }
};

void start(std::shared_ptr<Collective> collective) {
  c10::intrusive_ptr<c10::ivalue::Future> arrived;
  collective->attempt([&] {
    // If the device was lost instead, this raises that error, and no garbage is sent.
    if (collective->inputs) collective->kernel_error = collective->inputs->take_error();
    collective->call.peer_errors.number_call();
    if (collective->kernel_error) collective->call.peer_errors.post(*collective->kernel_error);
    torch::jit::Stack stack = collective->call.arguments;
    collective->call.op.redispatchBoxed(collective->call.keys, &stack);
    collective->transfer = stack.back().toCustomClass<c10d::Work>();
    arrived = future_of(*collective->transfer);
  });
  // Neither on this thread nor on gloo's: the user's callbacks may start other collectives, and wait for them.
  auto finish = [collective = std::move(collective)]() mutable {
    run_in_background([owned = std::move(collective)] { owned->finish(); });
  };
  if (!arrived) return finish();
  arrived->addCallback([finish = std::move(finish)](c10::ivalue::Future&) mutable { finish(); }, /*uses_future=*/false);
}

}  // namespace

void launch_collective(const void* group, c10::Device device, HostCall call, Staging staging,
                       c10::intrusive_ptr<StagedWork> work) {
  auto collective = std::make_shared<Collective>(std::move(call), std::move(staging), std::move(work));
  Stream* source = device.is_cpu() ? nullptr : &current_stream(device.index());
  if (source != nullptr) {
    collective->stream = return_stream(device);
    collective->filled.record(*source);
    collective->inputs.emplace(*source, collective->staging.inputs());
  }
  start_in_order(group, source, [collective = std::move(collective)]() mutable { start(std::move(collective)); });
}

}  // namespace ingot
