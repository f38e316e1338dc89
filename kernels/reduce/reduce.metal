// The reduction kernels (passes.h). backend/engines/reduce/pass.cpp picks the one that reads along the densest axis in
// memory.
#include "kernels/functors/binary.h"
#include "kernels/reduce/passes.h"

template <typename Op, typename Loader, typename Epilogue, int Width, typename Index, int KeptRank, int ReducedRank>
kernel void reduce_inner(device const typename Loader::Stored* a, device const typename Loader::Stored* b,
                         device typename Epilogue::First* first, device typename Epilogue::Second* second,
                         constant ReduceParams& params, constant Offsets<Index, KeptRank, Loader::kInputs + 2>& kept,
                         constant Offsets<Index, ReducedRank, Loader::kInputs>& reduced,
                         uint3 group [[threadgroup_position_in_grid]], uint tid [[thread_index_in_threadgroup]]) {
  run_reduce_inner<Op, Width>(Loader{a, b}, Epilogue{first, second}, params, kept, reduced, group, tid);
}

template <typename Op, typename Loader, typename Epilogue, int Width, typename Index, int KeptRank, int ReducedRank>
kernel void reduce_outer(device const typename Loader::Stored* a, device const typename Loader::Stored* b,
                         device typename Epilogue::First* first, device typename Epilogue::Second* second,
                         constant ReduceParams& params, constant Offsets<Index, KeptRank, Loader::kInputs + 2>& kept,
                         constant Offsets<Index, ReducedRank, Loader::kInputs>& reduced,
                         uint3 group [[threadgroup_position_in_grid]], uint tid [[thread_index_in_threadgroup]]) {
  run_reduce_outer<Op, Width>(Loader{a, b}, Epilogue{first, second}, params, kept, reduced, group, tid);
}
