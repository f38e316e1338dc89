// Ops that number the elements of a mask: nonzero, masked_select and masked_scatter.
#include "generated/ops/indexing/nonzero.h"
#include "backend/engines/reduce/scan.h"
#include "backend/launch/offsets.h"
#include "backend/launch/teams.h"
#include "backend/op.h"
#include "kernels/common/divider.h"
#include "kernels/indexing/nonzero_params.h"

namespace ingot {
namespace {

const KernelTemplate kNonzero("indexing/nonzero.metal", "nonzero");
const KernelTemplate kMaskedSelect("indexing/nonzero.metal", "masked_select");
const KernelTemplate kMaskedScatter("indexing/nonzero.metal", "masked_scatter");

// The non-zero elements of a mask, counted. Making one waits for the device, unless there is a `limit`, which
// then stands for their number.
class Numbering {
 public:
  explicit Numbering(const Tensor& mask, std::optional<int64_t> limit = std::nullopt) : mask_(mask.contiguous()) {
    const int64_t count = mask_.numel();
    if (count == 0) return;
    const int64_t before_last = (count - 1) / kNonzeroChunk;
    const Tensor flat = mask_.view(-1);
    totals_ = at::empty({before_last + 1}, mask_.options().dtype(at::kLong));
    const Tensor last = totals_.select(0, before_last);
    reduce(kCountNonzero, flat.slice(0, before_last * kNonzeroChunk), DimSet().set(0), last);
    if (before_last > 0) {
      reduce(kCountNonzero, flat.as_strided({before_last, kNonzeroChunk}, {kNonzeroChunk, 1}), DimSet().set(1),
             totals_.slice(0, 0, before_last));
      scan(kSum, totals_, 0, totals_);
    }
    found_ = limit ? *limit : last.item<int64_t>();
  }

  int64_t found() const { return found_; }
  bool is_wide() const { return needs_wide_index(mask_.numel()); }

  template <class... Operands>
  void visit(Kernel& kernel, const Operands&... operands) const {
    if (found_ == 0) return;
    launch(kernel, team_grid(totals_.numel(), simd_width()), reads(mask_), reads(totals_),
           NonzeroParams{static_cast<uint64_t>(mask_.numel()), static_cast<uint64_t>(found_)}, operands...);
  }

 private:
  Tensor mask_;
  Tensor totals_;
  int64_t found_ = 0;
};

template <class Index>
void write_coordinates(const Numbering& numbering, const Tensor& self, const Tensor& coordinates) {
  c10::SmallVector<Divider<Index>, 6> sizes;
  for (const int64_t size : self.sizes()) sizes.push_back(make_divider<Index>(size));
  numbering.visit(kNonzero(self.scalar_type(), index_type(numbering.is_wide()), self.dim()), writes(coordinates),
                  bytes(sizes.data(), sizes.size_in_bytes()));
}

Tensor nonzero(const Tensor& self) {
  check_dtype("nonzero", self.scalar_type(), kAllDTypes);
  const Numbering numbering(self);
  Tensor coordinates = at::empty({numbering.found(), self.dim()}, self.options().dtype(at::kLong));
  if (coordinates.numel() == 0) return coordinates;
  // As on other devices, each coordinate is contiguous, since indexing takes them apart.
  coordinates.as_strided_(coordinates.sizes().vec(), {1, numbering.found()});
  (numbering.is_wide() ? write_coordinates<uint64_t> : write_coordinates<uint32_t>)(numbering, self, coordinates);
  return coordinates;
}

Tensor nonzero_static(const Tensor& self, int64_t size, int64_t fill_value) {
  check_dtype("nonzero_static", self.scalar_type(), kAllDTypes);
  TORCH_CHECK(size >= 0, "nonzero_static: 'size' must be an non-negative integer");
  const Tensor coordinates = at::empty({self.dim(), size}, self.options().dtype(at::kLong)).fill_(fill_value);
  if (coordinates.numel() > 0) {
    const Numbering numbering(self, size);
    (numbering.is_wide() ? write_coordinates<uint64_t> : write_coordinates<uint32_t>)(numbering, self, coordinates);
  }
  return coordinates.t();
}

Tensor masked_select(const Tensor& self, const Tensor& mask) {
  TORCH_CHECK(mask.scalar_type() == at::kBool, "masked_select: expected BoolTensor for mask, but got ",
              mask.scalar_type());
  const at::DimVector shape = at::infer_size_dimvector(self.sizes(), mask.sizes());
  const Numbering numbering(mask.expand(shape));
  Tensor selected = at::empty({numbering.found()}, self.options());
  numbering.visit(kMaskedSelect(bits_dtype(self.scalar_type()), index_type(numbering.is_wide())),
                  reads_dense(self.expand(shape)), writes(selected));
  return selected;
}

Tensor& copy_out(const char* op, const Tensor& result, Tensor& out) {
  TORCH_CHECK(out.scalar_type() == result.scalar_type(), op, ": expected out to have scalar type ",
              result.scalar_type(), " but got ", out.scalar_type());
  at::assert_no_internal_overlap(out);
  at::native::resize_output(out, result.sizes());
  return out.copy_(result);
}

}  // namespace

INGOT_IMPL(nonzero)(const Tensor& self) {
  return ingot::nonzero(self);
}

INGOT_IMPL(nonzero, out)(const Tensor& self, Tensor& out) {
  return copy_out("nonzero", ingot::nonzero(self), out);
}

INGOT_IMPL(nonzero_static)(const Tensor& self, int64_t size, int64_t fill_value) {
  return ingot::nonzero_static(self, size, fill_value).contiguous();
}

INGOT_IMPL(nonzero_static, out)(const Tensor& self, int64_t size, int64_t fill_value, Tensor& out) {
  return copy_out("nonzero_static", ingot::nonzero_static(self, size, fill_value), out);
}

INGOT_IMPL(masked_select)(const Tensor& self, const Tensor& mask) {
  return ingot::masked_select(self, mask);
}

INGOT_IMPL(masked_select, out)(const Tensor& self, const Tensor& mask, Tensor& out) {
  at::assert_no_overlap(out, self);
  at::assert_no_overlap(out, mask);
  return copy_out("masked_select", ingot::masked_select(self, mask), out);
}

INGOT_IMPL(masked_scatter_)(Tensor& self, const Tensor& mask, const Tensor& source) {
  TORCH_CHECK(mask.scalar_type() == at::kBool, "masked_scatter_ only supports boolean masks, but got ",
              mask.scalar_type());
  at::assert_no_internal_overlap(self);
  TORCH_CHECK(source.scalar_type() == self.scalar_type(), "masked_scatter: expected self and source to have same ",
              "dtypes but got ", self.scalar_type(), " and ", source.scalar_type());
  // The kernel reads the mask and the source while it writes.
  const auto apart = [&self](const Tensor& tensor) { return tensor.is_alias_of(self) ? tensor.clone() : tensor; };
  const Numbering numbering(apart(mask).expand(self.sizes()));
  TORCH_CHECK(numbering.found() <= source.numel(), "masked_scatter: the mask selects ", numbering.found(),
              " elements, but the source has ", source.numel());
  numbering.visit(kMaskedScatter(bits_dtype(self.scalar_type()), index_type(numbering.is_wide())),
                  reads_dense(apart(source)), updates_dense(self));
  return self;
}

}  // namespace ingot
