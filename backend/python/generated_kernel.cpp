// What the Python code that torch.compile writes calls: its kernels, and an allocator that parses little.
#include <torch/csrc/autograd/python_variable.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "backend/device/empty.h"
#include "backend/launch/offsets.h"
#include "backend/launch/teams.h"
#include "backend/python/bindings.h"
#include "runtime/shader_library.h"

namespace ingot {
namespace {

namespace py = pybind11;

// One letter for each argument. python/torch_ingot/_inductor/signature.py writes them.
enum class Kind : char {
  Read = 'r',
  Written = 'w',
  ReadInPacks = 'R',
  WrittenInPacks = 'W',
  HostScalar = 'h',
  Integer = 'i',
  Float = 'f',
  Double = 'd',
};

constexpr double kFlopsPerElement = 32;  // of a typical fused expression, with its indices

// The kernel is a template on its index type and on whether it moves packs, which needs aligned tensors. Each form is
// compiled when first needed.
class GeneratedKernel {
 public:
  GeneratedKernel(std::string source, const std::string& name, std::string kinds, bool in_struct,
                  std::string error_context)
      : library_(std::move(source), CompileOptions{.file_name = name}),
        name_(name),
        forms_{&library_.kernel(name + "<int, false>"), &library_.kernel(name + "<int, true>"),
               &library_.kernel(name + "<long, false>"), &library_.kernel(name + "<long, true>")},
        kinds_(std::move(kinds)),
        in_struct_(in_struct),
        error_context_(std::move(error_context)) {}

  void compile(int64_t index, double largest_index, bool packed) {
    form(largest_index, packed).properties(device(checked_python_index(index)));
  }

  // `elements` counts those that it computes or reduces, which with broadcasting can be far more than it loads.
  void call(int64_t groups, double elements, double largest_index, bool packed, const py::args& args) {
    TORCH_CHECK_TYPE(args.size() == kinds_.size(), name_, ": takes ", kinds_.size(), " arguments, not ", args.size());
    DeviceScope scope;
    c10::SmallVector<uint64_t, 16> words(kinds_.size());
    c10::SmallVector<Operand, 16> operands;
    std::vector<Span> read_spans;
    std::vector<Span> written_spans;
    for (size_t i = 0; i < kinds_.size(); ++i) {
      const auto kind = static_cast<Kind>(kinds_[i]);
      const py::handle value = PyTuple_GET_ITEM(args.ptr(), i);
      const bool written = kind == Kind::Written || kind == Kind::WrittenInPacks;
      if (!written && kind != Kind::Read && kind != Kind::ReadInPacks) {
        words[i] = scalar_bits(kind, value);
        operands.push_back(bytes(&words[i], sizeof(uint64_t)));
        continue;
      }
      const Tensor& tensor = as_tensor(value);
      scope.enter(tensor.device());
      const Span span = reach(tensor, written);
      if (kind == Kind::ReadInPacks || kind == Kind::WrittenInPacks) packed &= span.address % kWidestAccess == 0;
      words[i] = span.address;
      operands.emplace_back(span);
      if (in_struct_) (written ? written_spans : read_spans).push_back(span);
    }

    if (in_struct_) operands.assign({bytes(words.data(), words.size() * sizeof(uint64_t))});
    if (!error_context_.empty()) operands.push_back(error_sink(error_context_));
    if (in_struct_) operands.append({reaches(read_spans, Access::Read), reaches(written_spans, Access::ReadWrite)});
    const py::gil_scoped_release unlocked;
    dispatch(current_stream(), {form(largest_index, packed),
                                flat_grid(groups).with_flops(kFlopsPerElement * elements),
                                {operands.data(), operands.size()}});
  }

 private:
  // `largest_index` bounds every step of the kernel's index arithmetic. As a bound, it may not fit 64 bits.
  Kernel& form(double largest_index, bool packed) const {
    const bool wide = needs_wide_index(static_cast<int64_t>(std::min(largest_index, 0x1p62)));
    return *forms_.at((wide ? 2 : 0) + (packed ? 1 : 0));
  }

  const Tensor& as_tensor(py::handle value) const {
    TORCH_CHECK_TYPE(THPVariable_Check(value.ptr()), name_, ": expected a tensor, not ", Py_TYPE(value.ptr())->tp_name);
    return THPVariable_Unpack(value.ptr());
  }

  // To the end of the storage, since a fused as_strided goes past the tensor's last element.
  Span reach(const Tensor& tensor, bool written) const {
    TORCH_CHECK(tensor.device() == c10::Device(kIngot, current_device_index()), name_,
                ": Expected all tensors to be on the same ingot device, but one is on ", tensor.device());
    Span span = written ? writable_span(tensor) : readable_span(tensor);
    if (span.size > 0) span.size = tensor.storage().nbytes() - (tensor.storage_offset() * tensor.element_size());
    return span;
  }

  uint64_t scalar_bits(Kind kind, py::handle value) const {
    if (kind == Kind::Integer) return value.cast<int64_t>();
    if (kind == Kind::Float) return std::bit_cast<uint32_t>(value.cast<float>());
    if (kind == Kind::Double) return std::bit_cast<uint64_t>(value.cast<double>());
    const Tensor& tensor = as_tensor(value);
    uint64_t bits = 0;
    TORCH_CHECK(tensor.is_cpu() && tensor.numel() == 1 && tensor.itemsize() <= sizeof bits, name_,
                ": expected one real number on the CPU");
    std::memcpy(&bits, tensor.const_data_ptr(), tensor.itemsize());
    return bits;
  }

  ShaderLibrary library_;
  std::string name_;
  std::array<Kernel*, 4> forms_;
  std::string kinds_;
  bool in_struct_;             // for more arguments than there are buffer indices
  std::string error_context_;  // empty if the kernel reports no errors
};

Tensor empty_strided(const py::tuple& sizes, const py::tuple& strides, at::ScalarType dtype, c10::DeviceIndex index) {
  const auto numbers = [](const py::tuple& tuple) {
    at::DimVector result;
    for (const py::handle item : tuple) result.push_back(item.cast<int64_t>());
    return result;
  };
  return empty_tensor(numbers(sizes), numbers(strides), at::TensorOptions(dtype).device(c10::Device(kIngot, index)));
}

}  // namespace

void bind_generated_kernels(py::module_& module) {
  py::class_<GeneratedKernel>(module, "GeneratedKernel")
      .def(py::init<std::string, const std::string&, std::string, bool, std::string>())
      .def("compile", &GeneratedKernel::compile, py::call_guard<py::gil_scoped_release>())
      .def("__call__", &GeneratedKernel::call);
  module.def("empty_strided", &empty_strided);
}

}  // namespace ingot
