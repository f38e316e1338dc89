// Sets of dtypes, to say which ones an op takes.
#pragma once

#include <initializer_list>
#include <string_view>

#include "backend/aten.h"

namespace ingot {

class DTypes {
 public:
  constexpr DTypes(std::initializer_list<ScalarType> dtypes) {
    for (const ScalarType dtype : dtypes) bits_ |= bit(dtype);
  }
  constexpr DTypes operator|(DTypes other) const {
    other.bits_ |= bits_;
    return other;
  }
  constexpr bool contains(ScalarType dtype) const { return (bits_ & bit(dtype)) != 0; }

 private:
  static constexpr uint64_t bit(ScalarType dtype) { return uint64_t{1} << static_cast<unsigned>(dtype); }
  uint64_t bits_ = 0;
};

inline constexpr DTypes kBools{at::kBool};
inline constexpr DTypes kIntegers{at::kByte, at::kChar,   at::kShort,  at::kInt,
                                  at::kLong, at::kUInt16, at::kUInt32, at::kUInt64};
inline constexpr DTypes kComputedInFloat{at::kHalf, at::kBFloat16, at::kFloat};
inline constexpr DTypes kFloats = kComputedInFloat | DTypes{at::kDouble};
inline constexpr DTypes kComplexes{at::kComplexHalf, at::kComplexFloat, at::kComplexDouble};
inline constexpr DTypes kInexact = kFloats | kComplexes;
inline constexpr DTypes kReals = kIntegers | kFloats;
inline constexpr DTypes kNumbers = kReals | kComplexes;
inline constexpr DTypes kAllDTypes = kNumbers | kBools;

void check_dtype(std::string_view op, ScalarType dtype, DTypes allowed);

}  // namespace ingot
