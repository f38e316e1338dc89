// F.unfold and F.fold. Each is the other's gradient.
#include "generated/ops/conv/im2col.h"

#include <ATen/native/im2col_shape_check.h>

#include <algorithm>

#include "backend/launch/checks.h"
#include "backend/launch/offsets.h"
#include "backend/launch/teams.h"
#include "backend/op.h"
#include "backend/tuning/profile.h"
#include "kernels/conv/im2col_params.h"

namespace ingot {
namespace {

const KernelTemplate kIm2Col("conv/im2col.metal", "im2col");
const KernelTemplate kCol2Im("conv/im2col.metal", "col2im");

void check_pair(const char* op, const char* name, IntArrayRef values) {
  TORCH_CHECK(values.size() == 2, op, ": It is expected ", name, " equals to 2, but got size ", values.size());
}

// Each member has the height's value, then the width's.
struct Windows {
  IntArrayRef taps;
  IntArrayRef dilation;
  IntArrayRef padding;
  IntArrayRef stride;

  void check(const char* op) const {
    check_pair(op, "kernel_size", taps);
    check_pair(op, "dilation", dilation);
    check_pair(op, "padding", padding);
    check_pair(op, "stride", stride);
  }

  int64_t padded(IntArrayRef image, int axis) const { return image[axis] + (2 * padding[axis]); }

  int64_t count(IntArrayRef image, int axis) const {
    return ((padded(image, axis) - (dilation[axis] * (taps[axis] - 1)) - 1) / stride[axis]) + 1;
  }

  int64_t largest_index(IntArrayRef image, const Tensor& in, const Tensor& out) const {
    const auto extent = static_cast<int64_t>(readable_span(in).size / in.itemsize());
    return std::max({padded(image, 0), padded(image, 1), stride[0], stride[1], extent, out.numel()});
  }

  template <class Index>
  Sliding<Index> along(IntArrayRef image, int axis) const {
    return {static_cast<Index>(image[axis]),    static_cast<Index>(taps[axis]),
            static_cast<Index>(dilation[axis]), static_cast<Index>(padding[axis]),
            make_divider<Index>(stride[axis]),  make_divider<Index>(count(image, axis))};
  }
};

// `sizes` starts with the batch, which an unbatched result lacks.
void prepare_output(const char* op, Tensor& out, const Tensor& self, IntArrayRef sizes, bool batched) {
  check_dtype(op, self.scalar_type(), kAllDTypes);
  prepare_result(op, out, sizes.slice(batched ? 0 : 1), self.scalar_type());
  at::assert_no_overlap(out, self);
}

void unfold(const Tensor& self, const Windows& windows, Tensor& out) {
  windows.check("im2col");
  const auto& [taps, dilation, padding, stride] = windows;
  at::native::im2col_shape_check(self, Tensor(), taps[0], taps[1], dilation[0], dilation[1], padding[0], padding[1],
                                 stride[0], stride[1]);
  const bool batched = self.dim() == 4;
  const IntArrayRef image = self.sizes().slice(self.dim() - 2);
  const int64_t batch = batched ? self.size(0) : 1;
  const int64_t channels = self.size(-3);
  const int64_t length = windows.count(image, 0) * windows.count(image, 1);
  prepare_output("im2col", out, self, {batch, channels * taps[0] * taps[1], length}, batched);
  if (out.numel() == 0) return;

  const Dense columns = writes_dense(out);
  const int64_t pack = std::min(current_profile().convolution.max_im2col_vector, kWidestAccess / self.element_size());
  const int64_t phase = reinterpret_cast<intptr_t>(columns.tensor().const_data_ptr()) / self.element_size() % pack;
  const bool aligned = phase == 0 && length % pack == 0;
  const int64_t packs = ceil_div(aligned ? length : length + pack - 1, pack);
  const int64_t bands = batch * channels * packs < threads_to_fill() ? taps[0] : 1;
  const int64_t count = batch * channels * bands * packs;

  with_index_type(std::max(windows.largest_index(image, self, out), count), [&]<class Index>(Index) {
    const bool wide = sizeof(Index) == 8;
    const Im2ColParams<Index> params{
        .y = windows.along<Index>(image, 0),
        .x = windows.along<Index>(image, 1),
        .threads = static_cast<Index>(count),
        .packs = make_divider<Index>(packs),
        .bands = make_divider<Index>(bands),
        .channels = make_divider<Index>(channels),
        .band_height = static_cast<Index>(windows.taps[0] / bands),
        .phase = static_cast<Index>(phase),
        .batch_stride = static_cast<Index>(batched ? self.stride(0) : 0),
        .channel_stride = static_cast<Index>(self.stride(-3)),
        .y_stride = static_cast<Index>(self.stride(-2)),
        .x_stride = static_cast<Index>(self.stride(-1)),
    };
    launch(kIm2Col(bits_dtype(self.scalar_type()), index_type(wide), pack, aligned), flat_threads(count, wide), columns,
           reads(self), params);
  });
}

void fold(const Tensor& self, IntArrayRef image, const Windows& windows, Tensor& out) {
  check_pair("col2im", "output_size", image);
  windows.check("col2im");
  const auto& [taps, dilation, padding, stride] = windows;
  at::native::col2im_shape_check(self, Tensor(), image[0], image[1], taps[0], taps[1], dilation[0], dilation[1],
                                 padding[0], padding[1], stride[0], stride[1]);
  const bool batched = self.dim() == 3;
  const int64_t batch = batched ? self.size(0) : 1;
  const int64_t channels = self.size(-2) / (taps[0] * taps[1]);
  prepare_output("col2im", out, self, {batch, channels, image[0], image[1]}, batched);

  const int64_t groups = ceil_div(channels, kCol2ImChannels);
  const int64_t count = batch * groups * image[0] * image[1];
  with_index_type(windows.largest_index(image, self, out), [&]<class Index>(Index) {
    const bool wide = sizeof(Index) == 8;
    const Col2ImParams<Index> params{
        .y = windows.along<Index>(image, 0),
        .x = windows.along<Index>(image, 1),
        .threads = static_cast<Index>(count),
        .width = make_divider<Index>(image[1]),
        .height = make_divider<Index>(image[0]),
        .channel_groups = make_divider<Index>(groups),
        .channels = static_cast<Index>(channels),
        .batch_stride = static_cast<Index>(batched ? self.stride(0) : 0),
        .row_stride = static_cast<Index>(self.stride(-2)),
        .column_stride = static_cast<Index>(self.stride(-1)),
    };
    launch(kCol2Im(self.scalar_type(), index_type(wide)), flat_threads(count, wide), writes_dense(out), reads(self),
           params);
  });
}

}  // namespace

INGOT_IMPL(im2col, out)
(const Tensor& self, IntArrayRef kernel_size, IntArrayRef dilation, IntArrayRef padding, IntArrayRef stride,
 Tensor& out) {
  unfold(self, {kernel_size, dilation, padding, stride}, out);
  return out;
}

INGOT_IMPL(im2col)
(const Tensor& self, IntArrayRef kernel_size, IntArrayRef dilation, IntArrayRef padding, IntArrayRef stride) {
  Tensor out = at::empty({0}, self.options());
  unfold(self, {kernel_size, dilation, padding, stride}, out);
  return out;
}

INGOT_IMPL(col2im, out)
(const Tensor& self, IntArrayRef output_size, IntArrayRef kernel_size, IntArrayRef dilation, IntArrayRef padding,
 IntArrayRef stride, Tensor& out) {
  fold(self, output_size, {kernel_size, dilation, padding, stride}, out);
  return out;
}

INGOT_IMPL(col2im)
(const Tensor& self, IntArrayRef output_size, IntArrayRef kernel_size, IntArrayRef dilation, IntArrayRef padding,
 IntArrayRef stride) {
  Tensor out = at::empty({0}, self.options());
  fold(self, output_size, {kernel_size, dilation, padding, stride}, out);
  return out;
}

}  // namespace ingot
