// Refuses the calls to a user's kernel that are sure to misread a tensor or to leave its bounds.
#pragma once

#include "backend/python/shader/arguments.h"
#include "format/kernel.h"

namespace ingot {

// Throws TypeError where a dtype is neither the parameter's type nor a deliberate view of it.
void check_dtypes(const Parameters& parameters, const format::Kernel& code, const Arguments& arguments);

// Throws ValueError where the compiler has proved an access that lies outside its tensor. `threads` is the grid's
// width.
void check_bounds(const Parameters& parameters, const format::Kernel& code, const Arguments& arguments,
                  uint64_t threads, bool is_default_grid);

}  // namespace ingot
