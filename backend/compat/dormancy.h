// Ingot is dormant from when `import torch` loads it unasked until the script uses a device or imports it by name.
#pragma once

namespace ingot {

void set_dormant(bool value) noexcept;
bool is_dormant() noexcept;

// Autograd counts the devices once, at the first backward pass, and starts a thread for each. A dormant Ingot reports
// none, as a process with those threads cannot run a backward pass in a forked child. This starts them afterwards.
void start_missing_autograd_threads();

}  // namespace ingot
