#include "backend/device/graph_random.h"

#include <array>
#include <atomic>

#include "backend/device/context.h"
#include "backend/device/generator.h"

namespace ingot {
namespace {

constexpr uint64_t kPageLength = 256;

struct Captures {
  std::mutex mutex;
  std::map<const Graph*, std::shared_ptr<GraphRandom>> open;
};

Captures& captures() {
  static auto& instance = *new Captures;
  return instance;
}

}  // namespace

std::shared_ptr<GraphRandom> GraphRandom::capturing(c10::DeviceIndex index) {
  if (is_forked_child() || !is_device_open(index)) return nullptr;
  const Graph* graph = capturing_graph(current_stream(index));
  if (graph == nullptr) return nullptr;
  const std::lock_guard lock(captures().mutex);
  const auto found = captures().open.find(graph);
  TORCH_CHECK(found != captures().open.end(), "PyTorch's random numbers can be captured only by a torch.ingot.Graph");
  return found->second;
}

std::shared_ptr<GraphRandom> GraphRandom::begin(const Graph& graph, Device& device) {
  const std::lock_guard lock(captures().mutex);
  return captures().open[&graph] = std::make_shared<GraphRandom>(device);
}

void GraphRandom::end(const Graph& graph) {
  if (is_forked_child()) return;
  const std::lock_guard lock(captures().mutex);
  captures().open.erase(&graph);
}

GraphRandom::Track& GraphRandom::track_of(const c10::GeneratorImpl& generator) {
  static std::atomic<uint64_t> last_id = 0;
  Track& track = tracks_[&generator];
  if (track.id == 0) track.id = ++last_id;
  return track;
}

Span GraphRandom::take(const at::Generator& generator) {
  const std::lock_guard lock(mutex_);
  Track& track = track_of(*generator.unsafeGetGeneratorImpl());
  track.generator = generator;
  // Not from the graph's pool: this is written before the replay, whose temporaries would overwrite it there.
  if (track.position == track.pages.size() * kPageLength) {
    track.pages.emplace_back(device_.allocator().allocate(kPageLength * sizeof(RandomSequence)));
  }
  const uint64_t number = track.position++;
  track.length = std::max(track.length, track.position);
  const Span page = track.pages[number / kPageLength]->span;
  return page.subspan(number % kPageLength * sizeof(RandomSequence), sizeof(RandomSequence));
}

GraphRandom::Mark GraphRandom::mark(const c10::GeneratorImpl& generator) {
  const std::lock_guard lock(mutex_);
  const Track& track = track_of(generator);
  return {track.id, track.position};
}

bool GraphRandom::rewind(const c10::GeneratorImpl& generator, Mark mark) {
  const std::lock_guard lock(mutex_);
  Track& track = track_of(generator);
  if (mark.track != track.id || mark.position > track.length) return false;
  track.position = mark.position;
  return true;
}

void GraphRandom::prepare_replay(Stream& stream) {
  for (const auto& [key, track] : tracks_) {
    if (track.length == 0) continue;
    RandomSequence next = advance(track.generator, track.position);
    uint64_t left = track.length;
    for (const UniqueAllocation& page : track.pages) {
      std::array<RandomSequence, kPageLength> sequences;
      const uint64_t count = std::min(left, kPageLength);
      for (uint64_t i = 0; i < count; ++i, next.offset += kOffsetStep) sequences.at(i) = next;
      device_.allocator().record_stream(*page, stream);
      stream.upload(page->span.subspan(0, count * sizeof(RandomSequence)), sequences.data());
      left -= count;
    }
  }
}

}  // namespace ingot
