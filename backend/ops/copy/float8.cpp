#include "backend/ops/copy/float8.h"

#include <ATen/ops/empty_like.h>

#include <algorithm>
#include <limits>

#include "backend/launch/elementwise.h"

namespace ingot {
namespace {

struct Format {
  ScalarType dtype;
  Functor decode, encode;
  uint8_t overflow;  // what a value too large becomes, which differs between releases of PyTorch
};

template <class T>
Format format(const char* decode, const char* encode) {
  constexpr const char* kFile = "copy/float8.metal";
  return {c10::CppTypeToScalarType<T>::value,
          {"copy_", kFile, decode, kAllDTypes},
          {"copy_", kFile, encode, kAllDTypes},
          T(std::numeric_limits<float>::max()).x};
}

const Format& format_of(ScalarType dtype) {
  static const std::array formats{
      format<c10::Float8_e4m3fn>("Decode<E4M3>", "Encode<E4M3>"),
      format<c10::Float8_e5m2>("Decode<E5M2>", "Encode<E5M2>"),
      format<c10::Float8_e4m3fnuz>("Decode<E4M3UnsignedZero>", "Encode<E4M3UnsignedZero>"),
      format<c10::Float8_e5m2fnuz>("Decode<E5M2UnsignedZero>", "Encode<E5M2UnsignedZero>"),
      format<c10::Float8_e8m0fnu>("Decode<E8M0>", "Encode<E8M0>"),
  };
  const auto* found = std::ranges::find(formats, dtype, &Format::dtype);
  TORCH_CHECK_NOT_IMPLEMENTED(found != formats.end(), "copy_: not implemented for '", dtype, "'");
  return *found;
}

TensorIterator iterate(const Tensor& destination, const Tensor& source) {
  return at::TensorIteratorConfig()
      .add_owned_output(destination)
      .add_owned_const_input(source)
      .resize_outputs(false)
      .check_all_same_dtype(false)
      .build();
}

}  // namespace

void cast_float8(const Tensor& destination, const Tensor& source) {
  const auto is_plain = [](const Tensor& tensor) {
    return kComputedInFloat.contains(tensor.scalar_type()) && !tensor.is_neg();
  };
  if (is_plain(destination)) {
    const TensorIterator iter = iterate(destination, source.view(at::kByte));
    Elementwise(iter, at::kFloat).keep_dtype(0).run(format_of(source.scalar_type()).decode);
  } else if (is_plain(source)) {
    const Format& to = format_of(destination.scalar_type());
    const TensorIterator iter = iterate(destination.view(at::kByte), source);
    Elementwise(iter, at::kFloat).scalar(to.overflow, at::kUInt32).run(to.encode);
  } else {
    destination.copy_(at::empty_like(source, at::kFloat).copy_(source));
  }
}

}  // namespace ingot
