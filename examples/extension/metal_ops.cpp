// Three PyTorch ops with kernels in Metal, one for each way to dispatch. docs/guide/extensions.md explains them.
#include <ATen/core/Tensor.h>
#include <ingot/extension.h>
#include <torch/library.h>

#include <array>

namespace {

// This compiles nothing. Each kernel is compiled when it is first dispatched, and cached on disk.
ingot::ShaderLibrary library(R"metal(
  template <typename T>
  kernel void blend(device T* out, device const T* a, device const T* b, constant float& weight,
                    uint i [[thread_position_in_grid]]) {
    out[i] = T(metal::mix(float(a[i]), float(b[i]), weight));
  }

  kernel void diffuse(device float* next, device const float* last, uint i [[thread_position_in_grid]],
                      uint size [[threads_per_grid]]) {
    next[i] = (last[(i + size - 1) % size] + 2 * last[i] + last[(i + 1) % size]) / 4;
  }

  struct Terms {
    device const float* data[8];
    long count;
  };

  kernel void total(device float* out, constant Terms& terms, uint i [[thread_position_in_grid]]) {
    float sum = 0;
    for (long term = 0; term < terms.count; ++term) sum += terms.data[term][i];
    out[i] = sum;
  }
)metal");

// The kernel's struct, with an address for each pointer.
struct Terms {
  std::array<uint64_t, 8> data;
  int64_t count;
};

// One dispatch on the current stream.
at::Tensor blend(const at::Tensor& a, const at::Tensor& b, double weight) {
  TORCH_CHECK(a.sizes() == b.sizes() && a.dtype() == b.dtype(), "blend: the tensors must have one shape and dtype");
  TORCH_CHECK(a.dtype() == at::kFloat || a.dtype() == at::kHalf, "blend: the tensors must be float32 or float16");
  const at::Tensor dense_a = a.contiguous();
  const at::Tensor dense_b = b.contiguous();
  at::Tensor out = a.new_empty(a.sizes());

  ingot::TensorEncoder encoder(ingot::current_stream(a.device()));
  encoder.set_kernel(library.kernel(a.dtype() == at::kFloat ? "blend<float>" : "blend<half>"));
  encoder.set_arguments(out, dense_a, dense_b, static_cast<float>(weight));
  encoder.dispatch_threads(out.numel());
  return out;
}

// Several encoders on the stream's command buffer, and a commit that starts them at once.
at::Tensor diffuse(const at::Tensor& ring, int64_t steps) {
  TORCH_CHECK(ring.dim() == 1 && ring.dtype() == at::kFloat, "diffuse: expected a float32 vector");
  at::Tensor last = ring.clone(at::MemoryFormat::Contiguous);
  at::Tensor next = ring.new_empty(ring.sizes());

  ingot::CommandBuffer commands(ingot::current_stream(ring.device()));
  for (int64_t step = 0; step < steps; ++step) {
    ingot::TensorEncoder encoder(commands);
    encoder.set_kernel(library.kernel("diffuse"));
    encoder.set_tensor(0, next);
    encoder.set_tensor(1, last);
    encoder.dispatch_threads(ring.numel());
    std::swap(last, next);
  }
  commands.commit();
  return last;
}

// Tensors that the kernel reaches through a struct of pointers.
at::Tensor total(at::TensorList tensors) {
  Terms terms{};
  TORCH_CHECK(!tensors.empty() && tensors.size() <= terms.data.size(), "total: expected 1 to 8 tensors");
  at::Tensor out = tensors[0].new_empty(tensors[0].sizes());

  ingot::TensorEncoder encoder(ingot::current_stream(out.device()));
  for (const at::Tensor& tensor : tensors) {
    TORCH_CHECK(tensor.sizes() == out.sizes() && tensor.dtype() == at::kFloat && tensor.is_contiguous(),
                "total: expected contiguous float32 tensors of one shape");
    terms.data.at(terms.count++) = encoder.use(tensor, ingot::Access::Read);
  }
  encoder.set_kernel(library.kernel("total"));
  encoder.set_arguments(out, terms);
  encoder.dispatch_threads(out.numel());
  return out;
}

}  // namespace

TORCH_LIBRARY(metal_ops, m) {
  m.def("blend(Tensor a, Tensor b, float weight) -> Tensor");
  m.def("diffuse(Tensor ring, int steps) -> Tensor");
  m.def("total(Tensor[] tensors) -> Tensor");
}

// PrivateUse1 is the dispatch key of the ingot device.
TORCH_LIBRARY_IMPL(metal_ops, PrivateUse1, m) {
  m.impl("blend", &blend);
  m.impl("diffuse", &diffuse);
  m.impl("total", &total);
}
