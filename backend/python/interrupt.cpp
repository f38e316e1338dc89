// Runs Python's signal handlers during a long wait, so that Ctrl-C ends it with KeyboardInterrupt. Also the waits at
// exit, which Ctrl-C ends too.
#include "runtime/interrupt.h"

#include <torch/csrc/autograd/graph_task.h>

#include <atomic>
#include <csignal>

#include "backend/device/autograd_threads.h"
#include "backend/distributed/background.h"
#include "backend/python/bindings.h"
#include "runtime/api/exit.h"

namespace ingot {
namespace {

namespace py = pybind11;

unsigned long main_thread = 0;
std::atomic<bool> is_exiting = false;
std::atomic<PyOS_sighandler_t> python_sigint_handler = nullptr;
std::atomic<unsigned> sigint_count = 0;

void count_sigint(int number) {
  ++sigint_count;
  python_sigint_handler.load()(number);
}

bool is_main_thread_in_backward() {
  const py::object frame = py::module_::import("sys").attr("_current_frames")().attr("get")(main_thread);
  return !frame.is_none() && frame.attr("f_code").attr("co_name").cast<std::string>() == "_engine_run_backward";
}

// The main thread sleeps through a backward pass, and no other may run Python's handlers. So autograd's thread watches
// for the signal itself, and fails the pass. The main thread then wakes, and raises KeyboardInterrupt.
void check_sigint_in_backward(int pass) {
  thread_local int watched_pass = -1;
  thread_local unsigned count_before = 0;
  const bool is_new = std::exchange(watched_pass, pass) != pass;
  if (is_new) count_before = sigint_count;
  if (!is_new && sigint_count == count_before) return;

  const py::gil_scoped_acquire locked;
  // Any other handler may want the pass to go on.
  const py::module_ signal = py::module_::import("signal");
  const bool raises = signal.attr("getsignal")(SIGINT).is(signal.attr("default_int_handler"));
  if (is_new) {
    const PyOS_sighandler_t current = PyOS_getsig(SIGINT);
    if (!raises || current == &count_sigint || current == SIG_DFL || current == SIG_IGN) return;
    python_sigint_handler = current;
    PyOS_setsig(SIGINT, &count_sigint);
    return;
  }
  count_before = sigint_count;
  TORCH_CHECK(!raises || !is_main_thread_in_backward(), "backward: interrupted while it waited for the device");
}

void check_signals() {
  // Python ends other threads that ask for its lock during exit.
  if (Py_IsInitialized() == 0) return;
  if (PyThread_get_thread_ident() == main_thread) {
    const py::gil_scoped_acquire locked;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
  } else if (const int pass = torch::autograd::get_current_graph_task_id(); pass >= 0 && !is_exiting) {
    check_sigint_in_backward(pass);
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
