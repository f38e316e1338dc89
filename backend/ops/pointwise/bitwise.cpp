#include "generated/ops/pointwise/bitwise.h"

#include <ATen/native/BinaryOps.h>
#include <ATen/native/UnaryOps.h>

#include "backend/launch/elementwise.h"

namespace ingot {

constexpr const char* kFile = "pointwise/bitwise.metal";

INGOT_POINTWISE("bitwise_not", bitwise_not_stub, "BitwiseNot", kIntegers | kBools);
INGOT_POINTWISE("bitwise_and", bitwise_and_stub, "BitwiseAnd", kIntegers | kBools);
INGOT_POINTWISE("bitwise_or", bitwise_or_stub, "BitwiseOr", kIntegers | kBools);
INGOT_POINTWISE("bitwise_xor", bitwise_xor_stub, "BitwiseXor", kIntegers | kBools);
INGOT_POINTWISE("bitwise_left_shift", lshift_stub, "ShiftLeft", kIntegers);
INGOT_POINTWISE("bitwise_right_shift", rshift_stub, "ShiftRight", kIntegers);
INGOT_REUSE("lshift rshift");

}  // namespace ingot
