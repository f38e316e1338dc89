#include "kernels/common/types.h"
#include "kernels/device_error.h"

template <typename T>
kernel void assert_nonzero(device const T* value, device ErrorSink* errors) {
  if (!cast<bool>(load(value))) report_error(errors, ErrorCode::AssertionFailed);
}
