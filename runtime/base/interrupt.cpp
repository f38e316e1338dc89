#include "runtime/interrupt.h"

#include <atomic>

namespace ingot {
namespace {

std::atomic<InterruptCheck> current_check = nullptr;

}  // namespace

void set_interrupt_check(InterruptCheck check) {
  current_check = check;
}

void detail::run_interrupt_check() {
  if (const InterruptCheck check = current_check) check();
}

}  // namespace ingot
