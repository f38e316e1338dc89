#include <sys/stat.h>

#include <fstream>
#include <future>

#include "format/archive.h"
#include "runtime/base/lru_cache.h"
#include "tests/runtime/answer.h"

namespace ingot::test {
namespace {

TEST(ShaderLibrary, ListsItsContents) {
  ShaderLibrary library = answering(1);
  ASSERT_EQ(library.contents().kernels.size(), 1U);
  EXPECT_EQ(library.contents().kernels[0].name, "answer");
  EXPECT_EQ(&library.kernel("answer"), &library.kernel("answer"));
  EXPECT_EQ(answer_of(std::move(library)), 1U);
}

TEST(ShaderLibrary, PassesOnTheCompilersText) {
  ShaderLibrary broken("\nkernel void f(device int* y) { *y = nowhere; }", {.file_name = "mine.metal"});
  EXPECT_THAT([&] { broken.contents(); }, FailsWith(ErrorKind::Compile, "mine.metal:2:"));
  EXPECT_THAT([&] { broken.kernel("f").properties(device(0)); }, FailsWith(ErrorKind::Compile, "nowhere"));
  EXPECT_THAT([] { kernel("absent").properties(device(0)); }, FailsWith(ErrorKind::Compile, "absent"));
  EXPECT_THAT([] { ShaderLibrary::builtin("absent.metal").contents(); },
              FailsWith(ErrorKind::InvalidArgument, "absent.metal"));
}

TEST(ShaderLibrary, SpecializesOnFunctionConstants) {
  ShaderLibrary library = ShaderLibrary::from_file(TEST_KERNELS);
  const Array<uint32_t> values(sequence<uint32_t>(3));
  Encoder encoder = default_stream().encoder();
  encoder.set_buffer(0, values.span());
  for (const uint32_t scale : {2, 300, 2}) {
    encoder.set_kernel(library.kernel("scale", FunctionConstants().set(0, scale)));
    encoder.dispatch_threads(3);
  }
  EXPECT_THAT(values.read(), ElementsAre(0, 1200, 2400));
  EXPECT_EQ(library.function_constant("kScale").index, 0U);
  EXPECT_THAT([&] { library.function_constant("kShift"); }, FailsWith(ErrorKind::InvalidArgument, "it has: kScale"));
}

TEST(ShaderLibrary, LoadsWhatWasCompiledAheadOfTime) {
  std::string bytes = format::serialize(answering(2).contents());
  EXPECT_EQ(answer_of(ShaderLibrary::from_file(write("good.ingotlib", bytes))), 2U);
  bytes.back() ^= 1;
  EXPECT_THAT([&] { ShaderLibrary::from_file(write("bad.ingotlib", bytes)).contents(); },
              FailsWith(ErrorKind::Compile, "bad.ingotlib: the file is damaged"));
}

TEST(ShaderLibrary, MayEndBeforeItsWork) {
  const Array<uint32_t> result(1);
  Encoder encoder = default_stream().encoder();
  {
    ShaderLibrary library = answering(3);
    encoder.set_kernel(library.kernel("answer"));
    encoder.set_buffer(0, result.span());
    encoder.dispatch_threads(1);
  }
  EXPECT_THAT(result.read(), ElementsAre(3));
}

TEST(CompileQueue, PreparesAKernelWithoutWaiting) {
  ShaderLibrary library = answering(41);
  EXPECT_TRUE(eventually([&] { return library.kernel("answer").prepare(device(0)); }));
  EXPECT_EQ(answer_of(std::move(library)), 41U);
  ShaderLibrary("kernel void dropped() {}").kernel("dropped").prepare(device(0));

  ShaderLibrary broken("kernel void broken() { nonsense; }");
  EXPECT_TRUE(eventually([&] { return broken.kernel("broken").prepare(device(0)); }));
  EXPECT_THAT([&] { broken.kernel("broken").properties(device(0)); }, FailsWith(ErrorKind::Compile, "nonsense"));
}

TEST(CompileQueue, LeavesTheStreamToOtherThreads) {
  // The compile stands still for as long as the pipe that it reads its source from is open.
  const auto source = scratch_directory() / "pipe.metal";
  ASSERT_EQ(mkfifo(source.c_str(), 0600), 0);
  ShaderLibrary library = ShaderLibrary::from_file(source);
  auto dispatch = std::async(std::launch::async, [&] {
    Encoder encoder = default_stream().encoder();
    encoder.set_kernel(library.kernel("absent"));
    encoder.dispatch_threads(1);
  });
  {
    const std::ofstream pipe(source);
    const Array<uint32_t> array(2);
    add(default_stream(), array.span(), array.span(), 5);
    EXPECT_THAT(array.read(), Each(5));
    std::filesystem::remove(source);
  }
  EXPECT_THROW(dispatch.get(), Error);
}

TEST(LruCache, ForgetsWhatWasUsedLongestAgo) {
  detail::LruCache<int, int, 2> cache;
  std::vector<int> made;
  for (const int key : {1, 2, 1, 3, 1, 2}) {
    EXPECT_EQ(*cache.get(key, [&] { return std::make_shared<int>(made.emplace_back(key)); }), key);
  }
  EXPECT_THAT(made, ElementsAre(1, 2, 3, 2));
}

}  // namespace
}  // namespace ingot::test
