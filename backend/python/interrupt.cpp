// Runs Python's signal handlers during a long wait, so that Ctrl-C ends it with KeyboardInterrupt. Also the waits at
// exit, which Ctrl-C ends too.
#include "runtime/interrupt.h"

#include <torch/csrc/autograd/graph_task.h>

#include <atomic>

#include "backend/device/autograd_threads.h"
#include "backend/distributed/thread_pool.h"
#include "backend/python/backward_interrupt.h"
#include "backend/python/bindings.h"
#include "runtime/api/exit.h"

namespace ingot {
namespace {

namespace py = pybind11;

unsigned long main_thread = 0;
std::atomic<bool> is_exiting = false;

void check_signals() {
  // Python ends other threads that ask for its lock during exit.
  if (Py_IsInitialized() == 0) return;
  if (PyThread_get_thread_ident() == main_thread) {
    const py::gil_scoped_acquire locked;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
  } else if (torch::autograd::get_current_graph_task_id() >= 0 && !is_exiting) {
    check_sigint_in_backward(main_thread);
  }
}

// Makes a function for atexit.
template <class... Arguments>
auto exit_step(void (*wait)(Arguments...)) {
  return [wait](Arguments... arguments) {
    is_exiting = true;
    const py::object uncaught = py::getattr(py::module_::import("sys"), "last_value", py::none());
    if (py::isinstance(uncaught, PyExc_KeyboardInterrupt)) detail::hurry_exit();
    const py::gil_scoped_release unlocked;
    wait(arguments...);
  };
}

}  // namespace

void bind_interrupts(py::module_& module) {
  main_thread = py::module_::import("threading").attr("main_thread")().attr("ident").cast<unsigned long>();
  set_interrupt_check(&check_signals);
  module.def("finish_collectives", exit_step(&stop_background));
  module.def("settle_autograd_threads", exit_step(&settle_autograd_threads));
  module.def("prepare_exit", exit_step<>(&detail::prepare_exit));
}

}  // namespace ingot
