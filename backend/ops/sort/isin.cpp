#include "generated/ops/sort/isin.h"

#include <ATen/ops/result_type.h>

#include "backend/launch/offsets.h"
#include "backend/op.h"
#include "backend/tuning/profile.h"

namespace ingot {
namespace {

const KernelTemplate kIsIn("sort/isin.metal", "isin");

}  // namespace

INGOT_IMPL(isin, Tensor_Tensor_out)
(const Tensor& elements, const Tensor& test_elements, bool /*assume_unique*/, bool invert, const Tensor& out) {
  const ScalarType dtype = at::result_type(elements, test_elements);
  check_dtype("isin", elements.scalar_type(), kReals);
  check_dtype("isin", dtype, kReals);
  at::assert_no_internal_overlap(out);
  const bool sorted = test_elements.numel() > current_profile().sort.max_unsorted_isin;
  Tensor candidates = test_elements.to(dtype);
  if (sorted) candidates = std::get<0>(candidates.flatten().sort());
  with_index_type(std::max(elements.numel(), candidates.numel()), [&]<class Index>(Index) {
    const bool wide = sizeof(Index) == 8;
    launch(kIsIn(elements.scalar_type(), dtype, index_type(wide), sorted), flat_threads(elements.numel(), wide),
           writes_dense(out), reads_dense(elements), reads_dense(candidates), static_cast<Index>(elements.numel()),
           static_cast<Index>(candidates.numel()), static_cast<uint32_t>(invert));
  });
}

INGOT_REUSE("isin.Tensor_Scalar_out isin.Scalar_Tensor_out");

}  // namespace ingot
