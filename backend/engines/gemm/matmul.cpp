#include "backend/engines/gemm/matmul.h"

#include <ATen/MemoryOverlap.h>
#include <ATen/OpMathType.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/empty.h>

#include <cstring>

#include "backend/engines/gemm/matmul_plan.h"
#include "backend/engines/gemm/warpgroup_selection.h"
#include "backend/engines/gemm/warpgroups.h"
#include "backend/fusion/fusion.h"
#include "backend/launch/dtypes.h"
#include "backend/launch/scalar_bytes.h"
#include "backend/launch/teams.h"
#include "kernels/gemm/params.h"

namespace ingot {
namespace {

const KernelTemplate kListGroupRows("gemm/groups.metal", "list_group_rows");

constexpr int64_t kLimit = INT32_MAX;  // of a size or a stride within one matrix

// A matrix or a batch, perhaps transposed, without the cost of making a view.
struct Matrices {
  Tensor tensor;
  int64_t rows = 0, columns = 0;
  int64_t batch_stride = 0, row_stride = 0, column_stride = 0;

  Matrices() = default;
  explicit Matrices(const Tensor& source) : Matrices(source, source.size(-2), source.size(-1)) {}
  // The stride of an axis of one element is arbitrary, and 0 broadcasts it.
  Matrices(const Tensor& source, int64_t rows, int64_t columns) : tensor(source), rows(rows), columns(columns) {
    const auto stride = [&](int64_t axis) {
      return source.dim() >= -axis && source.size(axis) > 1 ? source.stride(axis) : 0;
    };
    batch_stride = stride(-3);
    row_stride = stride(-2);
    column_stride = stride(-1);
  }

  void transpose() {
    std::swap(rows, columns);
    std::swap(row_stride, column_stride);
  }
  bool is_row_major() const { return column_stride == 1 || (columns <= 1 && (row_stride != 1 || rows <= 1)); }
  bool is_column_major() const { return row_stride == 1 || rows <= 1; }
  bool has_small_strides() const { return row_stride <= kLimit && column_stride <= kLimit; }
  bool is_usable() const { return (is_row_major() || is_column_major()) && has_small_strides(); }
  MatrixStrides strides() const {
    return {static_cast<uint64_t>(batch_stride), static_cast<uint32_t>(row_stride),
            static_cast<uint32_t>(column_stride)};
  }

  bool is_whole_vectors(int64_t elements) const { return elements * tensor.element_size() % kWidestAccess == 0; }
  bool has_aligned_lines() const {
    return is_aligned(tensor, kWidestAccess) && is_whole_vectors(batch_stride) &&
           (is_row_major() ? is_whole_vectors(row_stride) && is_whole_vectors(columns)
                           : is_whole_vectors(column_stride) && is_whole_vectors(rows));
  }
};

Matrices operand(const Tensor& tensor) {
  Matrices matrices(tensor.is_conj() ? tensor.resolve_conj() : tensor);
  if (matrices.is_usable()) return matrices;
  return Matrices(matrices.tensor.contiguous());
}

struct Product {
  Matrices a, b, c, addend;
  int64_t batch;
  Precision precision = Precision::Highest;
  Activation activation = Activation::None;
  Tensor offsets = {};  // of a grouped product, with one for each of the batch
  Cuts cuts = Cuts::Nothing;

  // (a x b)' = b' x a'
  void transpose() {
    std::swap(a, b);
    for (Matrices* matrices : {&a, &b, &c, &addend}) matrices->transpose();
  }

  // Kernels write along rows, and GEMV takes its vector on the left.
  void orient() {
    if (c.columns > 1 ? c.column_stride != 1 : c.row_stride == 1) transpose();
  }

  GemmShape shape() const { return {.batch = batch, .m = c.rows, .n = c.columns, .k = a.columns}; }

  MatmulProblem problem() const {
    MatmulProblem made{
        .dtype = a.tensor.scalar_type(),
        .result = c.tensor.scalar_type(),
        .precision = precision,
        .activation = activation,
        .shape = shape(),
        .a = {.row_major = a.is_row_major(), .aligned = a.has_aligned_lines()},
        .b = {.row_major = b.is_row_major(), .aligned = b.has_aligned_lines()},
        .has_plain_rows = c.is_row_major() && c.has_aligned_lines() && addend.row_stride == 0 && cuts == Cuts::Nothing,
        .cuts = cuts};
    if (cuts == Cuts::Rows) made.shape.m = ceil_div(c.rows, batch);
    if (cuts == Cuts::K) {
      made.shape.k = ceil_div(a.columns, batch);
      // A line along k may start anywhere.
      made.a.aligned &= !made.a.row_major;
      made.b.aligned &= made.b.row_major;
    }
    return made;
  }
};

// An AddendParams, for a dtype that is known only at run time.
class AddendBytes {
 public:
  AddendBytes(MatrixStrides strides, const Scalar& alpha, const Scalar& beta, ScalarType sum_dtype) {
    const size_t scalar_size = c10::elementSize(sum_dtype);
    append(&strides, sizeof strides);
    append(ScalarBytes(alpha, sum_dtype).data(), scalar_size);
    append(ScalarBytes(beta, sum_dtype).data(), scalar_size);
  }

  Operand operand() const {
    constexpr int64_t kAlignment = alignof(MatrixStrides);
    return bytes(bytes_.data(), ceil_div(size_, kAlignment) * kAlignment);
  }

 private:
  void append(const void* data, size_t size) {
    std::memcpy(bytes_.data() + size_, data, size);
    size_ += static_cast<int64_t>(size);
  }

  std::array<std::byte, sizeof(AddendParams<c10::complex<double>>)> bytes_{};
  int64_t size_ = 0;
};

// Has a kernel list the rows of a grouped product's tiles, of which there are at most so many as the result has.
Tensor list_group_rows(const Product& product, int64_t tile_rows) {
  const int64_t m = product.c.rows;
  const int64_t count = product.cuts == Cuts::K ? product.batch * ceil_div(m, tile_rows)
                                                : std::min(m, (m / tile_rows) + product.batch + 1);
  Tensor list = at::empty({count, sizeof(GroupRows)}, product.offsets.options().dtype(at::kByte));
  const GroupParams params{.groups = static_cast<uint32_t>(product.batch),
                           .m = static_cast<uint32_t>(m),
                           .k = static_cast<uint32_t>(product.a.columns),
                           .tile_rows = static_cast<uint32_t>(tile_rows),
                           .cuts_k = product.cuts == Cuts::K ? 1U : 0U};
  launch(kListGroupRows(), threads(count), writes(list), reads_dense(product.offsets), params,
         error_sink("grouped_mm's offsets"));
  return list;
}

void run_plan(const Product& product, const MatmulProblem& problem, const MatmulPlan& plan, const Scalar& alpha,
              const Scalar& beta) {
  const GemmShape shape = product.shape();
  const ScalarType sum_dtype = at::toOpMathType(problem.result);
  const AddendBytes epilogue(product.addend.strides(), shape.k > 0 ? alpha : 0, beta, sum_dtype);
  const MatmulParams params{.c = product.c.strides(),
                            .m = static_cast<uint32_t>(shape.m),
                            .n = static_cast<uint32_t>(shape.n),
                            .k = static_cast<uint32_t>(shape.k),
                            .splits = static_cast<uint32_t>(plan.split.count),
                            .k_per_split = static_cast<uint32_t>(plan.split.k_per_split)};
  const bool is_grouped = product.cuts != Cuts::Nothing;
  const Tensor group_rows = is_grouped ? list_group_rows(product, plan.bm) : Tensor();
  const int64_t tile_rows = is_grouped ? group_rows.size(0) : ceil_div(shape.m, plan.bm);
  const TileGrid grid({tile_rows * ceil_div(shape.n, plan.bn), is_grouped ? 1 : shape.batch * plan.split.count},
                      plan.threads, plan.on_warpgroups);
  const auto multiply = [&](const Tensor& c, const MatmulParams& c_params, const Operand& addend,
                            const AddendBytes& addend_params) {
    fusion::launch_producer({.out = c, .out_operand = 0, .epilogue_operand = 7, .may_widen = true}, *plan.kernel,
                            with_gemm_flops(grid.grid, problem.dtype, problem.shape, plan.tensor_core_products),
                            writes(c), reads(product.a.tensor), reads(product.b.tensor), addend, c_params,
                            product.a.strides(), product.b.strides(), addend_params.operand(), reads(group_rows),
                            writes(grid.descriptors), static_cast<uint32_t>(shape.batch),
                            static_cast<uint32_t>(tile_rows));
  };
  if (plan.split.count == 1) return multiply(product.c.tensor, params, reads(product.addend.tensor), epilogue);

  const int64_t size = shape.m * shape.n;
  const Tensor partials =
      at::empty({shape.batch * plan.split.count * size}, product.c.tensor.options().dtype(sum_dtype));
  MatmulParams partial_params = params;
  partial_params.c = {.batch = static_cast<uint64_t>(size), .row = params.n, .column = 1};
  multiply(partials, partial_params, Span{}, AddendBytes({}, 1, 0, sum_dtype));
  launch(split_k_reduction(problem), threads({shape.n, shape.m, shape.batch}), writes(product.c.tensor),
         reads(partials), reads(product.addend.tensor), params, epilogue.operand());
}

// A copy of the matrices, whose rows start on multiples of 16 bytes. Their length must be such a multiple.
Matrices with_packed_rows(const Matrices& source, int64_t batch) {
  const int64_t distinct = source.batch_stride == 0 ? 1 : batch;
  const Tensor view = source.tensor.as_strided({distinct, source.rows, source.columns},
                                               {source.batch_stride, source.row_stride, source.column_stride});
  return Matrices(view.clone(at::MemoryFormat::Contiguous));
}

// Transposes the operands that warpgroups take only along k, if they are reused enough to repay that.
void prepare_for_warpgroups(Product& product) {
  const ScalarType dtype = product.a.tensor.scalar_type();
  const GemmShape shape = product.shape();
  if (!needs_k_major(dtype) || product.cuts != Cuts::Nothing || !product.a.is_whole_vectors(shape.k)) return;
  const bool copies_a = !product.a.is_row_major() || !product.a.has_aligned_lines();
  const bool copies_b = product.b.is_row_major() || !product.b.has_aligned_lines();
  if (!repays_transposing(dtype, product.precision, shape, copies_a, copies_b)) return;
  if (copies_a) product.a = with_packed_rows(product.a, product.batch);
  if (!copies_b) return;
  product.b.transpose();
  product.b = with_packed_rows(product.b, product.batch);
  product.b.transpose();
}

void run(Product& product, const Scalar& alpha, const Scalar& beta) {
  prepare_for_warpgroups(product);
  const MatmulProblem problem = product.problem();
  // A trial leaves the result alone where that is also the addend.
  Tensor scratch;
  const MatmulPlan plan = plan_matmul(problem, [&](const MatmulPlan& tried) {
    const Matrices& c = product.c;
    const Tensor& addend = product.addend.tensor;
    if (!addend.defined() || !c.tensor.is_alias_of(addend)) return run_plan(product, problem, tried, alpha, beta);
    if (!scratch.defined()) scratch = at::empty({product.batch, c.rows, c.columns}, c.tensor.options());
    Product trial = product;
    trial.c = Matrices(scratch);
    run_plan(trial, problem, tried, alpha, beta);
  });
  run_plan(product, problem, plan, alpha, beta);
}

bool overlaps(const Tensor& out, const Tensor& input) {
  return out.is_alias_of(input) && at::get_overlap_status(out, input) != at::MemOverlapStatus::No;
}

void check_inputs(const char* op, ScalarType dtype, const Tensor& a, const Tensor& b, const Tensor& addend = {}) {
  for (const Tensor* input : {&a, &b, &addend}) {
    TORCH_CHECK(!input->defined() || input->scalar_type() == dtype, op,
                ": expected all tensors to have the same dtype, but got ", input->scalar_type(), " and ", dtype);
  }
  check_dtype(op, dtype, kNumbers);
  TORCH_CHECK(std::max({a.size(-2), b.size(-1), a.size(-1)}) <= kLimit, op,
              ": a side of a matrix must have fewer than 2^31 elements");
}

void multiply(const Tensor& out, const Tensor& a, const Tensor& b, const Tensor& addend, const Scalar& alpha,
              const Scalar& beta, Precision precision = Precision::Highest, Activation activation = Activation::None) {
  at::assert_no_internal_overlap(out);
  if (out.numel() == 0) return;
  const int64_t m = out.size(-2);
  const int64_t n = out.size(-1);

  Product product{operand(a), operand(b), Matrices(out), {}, out.dim() == 3 ? out.size(0) : 1, precision, activation};
  bool in_place = product.c.is_usable() && !out.is_conj() && !overlaps(out, a) && !overlaps(out, b);
  if (addend.defined() && !beta.equal(0)) {
    product.addend = Matrices(addend.is_conj() ? addend.resolve_conj() : addend, m, n);
    if (!product.addend.has_small_strides()) product.addend = Matrices(product.addend.tensor.contiguous(), m, n);
    in_place = in_place && (out.is_same(addend) || !overlaps(out, addend));
  }
  if (!in_place) product.c = Matrices(at::empty(out.sizes(), out.options()));
  product.orient();
  run(product, alpha, beta);
  if (!in_place) out.copy_(product.c.tensor);
}

// Kernels take only aligned lines of bytes. Any other operand is copied, with its rows padded with zeros along k.
Tensor aligned_bytes(const Tensor& rows) {
  const int64_t k = rows.size(-1);
  const int64_t padding = (std::max<int64_t>(ceil_div(k, kWidestAccess), 1) * kWidestAccess) - k;
  const Matrices matrices(rows);
  if (padding == 0 && matrices.is_usable() && matrices.has_aligned_lines()) return rows;
  return padding == 0 ? rows.clone(at::MemoryFormat::Contiguous) : at::constant_pad_nd(rows, {0, padding}).contiguous();
}

}  // namespace

void matmul(const char* op, const Tensor& out, const Tensor& a, const Tensor& b, const Tensor& addend,
            const Scalar& alpha, const Scalar& beta, Precision precision, Activation activation) {
  check_inputs(op, out.scalar_type(), a, b, addend);
  if (out.scalar_type() != at::kChar) return multiply(out, a, b, addend, alpha, beta, precision, activation);
  const Tensor sums = at::empty(out.sizes(), out.options().dtype(at::kInt));
  int8_matmul(op, sums, a, b, addend.defined() ? addend.to(at::kInt) : addend, alpha.toChar(), beta.toChar());
  out.copy_(sums);
  if (activation == Activation::Relu) out.relu_();
}

void int8_matmul(const char* op, const Tensor& out, const Tensor& a, const Tensor& b, const Tensor& addend,
                 const Scalar& alpha, const Scalar& beta) {
  check_inputs(op, at::kChar, a, b);
  multiply(out, aligned_bytes(a), aligned_bytes(b.mT()).mT(), addend, alpha, beta);
}

void grouped_matmul(const char* op, const Tensor& out, const Tensor& a, const Tensor& b, const Tensor& offsets) {
  check_inputs(op, out.scalar_type(), a, b);
  if (out.numel() == 0 || offsets.numel() == 0 || a.numel() == 0) return static_cast<void>(out.zero_());
  const Cuts cuts = b.dim() == 3 ? Cuts::Rows : Cuts::K;
  // A group's first row keeps the alignment only of rows.
  const Matrices left = cuts == Cuts::Rows && a.stride(1) != 1 ? Matrices(a.contiguous()) : operand(a);
  Product product{
      left,    operand(b), Matrices(out), {}, offsets.numel(), matmul_precision(a.scalar_type()), Activation::None,
      offsets, cuts};
  run(product, 1, 0);
}

Tensor unrounded_product(const char* op, const Tensor& a, const Tensor& b, const Scalar& alpha) {
  check_inputs(op, a.scalar_type(), a, b);
  at::DimVector sizes(a.sizes());
  sizes.back() = b.size(-1);
  Tensor out = at::empty(sizes, a.options().dtype(at::toOpMathType(a.scalar_type())));
  if (out.numel() == 0) return out;
  Product product{operand(a), operand(b), Matrices(out), {}, out.dim() == 3 ? out.size(0) : 1};
  product.orient();
  run(product, alpha, 0);
  return out;
}

void subtract_product(const Tensor& c, const Tensor& a, const Tensor& b) {
  if (c.numel() == 0) return;
  const Matrices target(c);
  if (!target.is_usable()) return matmul("addmm", c, a, b, c, -1, 1);
  Product product{operand(a), operand(b), target, target, c.dim() == 3 ? c.size(0) : 1};
  product.orient();
  run(product, -1, 1);
}

}  // namespace ingot
