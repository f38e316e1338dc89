#include "backend/python/backward_interrupt.h"

#include <atomic>
#include <chrono>
#include <csignal>
#include <thread>

#include "backend/python/bindings.h"

namespace ingot {
namespace {

namespace py = pybind11;

enum class Diversion : uint8_t { Off, On, Caught };

std::atomic<Diversion> diversion = Diversion::Off;
std::atomic<unsigned> check_count = 0;
std::atomic<PyOS_sighandler_t> python_handler = nullptr;

void on_sigint(int number) {
  Diversion on = Diversion::On;
  if (!diversion.compare_exchange_strong(on, Diversion::Caught)) python_handler.load()(number);
}

// Nothing announces the end of a wait but that the checks stop. A signal that came too late for them goes to Python.
void end_diversion_when_checks_stop() {
  constexpr std::chrono::milliseconds kLongestGap(300);
  for (unsigned seen = check_count - 1; seen != check_count;) {
    seen = check_count;
    std::this_thread::sleep_for(kLongestGap);
  }
  if (diversion.exchange(Diversion::Off) == Diversion::Caught) PyErr_SetInterrupt();
}

// Any handler but the default may want the pass to go on, and the pass of another thread is not Ctrl-C's to end.
bool would_raise_in_backward(unsigned long main_thread) {
  const py::module_ signal = py::module_::import("signal");
  const py::object frame = py::module_::import("sys").attr("_current_frames")().attr("get")(main_thread);
  return signal.attr("getsignal")(SIGINT).is(signal.attr("default_int_handler")) && !frame.is_none() &&
         frame.attr("f_code").attr("co_name").cast<std::string>() == "_engine_run_backward";
}

}  // namespace

void check_sigint_in_backward(unsigned long main_thread) {
  ++check_count;
  if (diversion == Diversion::On) return;
  const py::gil_scoped_acquire locked;
  if (Diversion caught = Diversion::Caught; diversion.compare_exchange_strong(caught, Diversion::On)) {
    PyErr_SetNone(PyExc_KeyboardInterrupt);
    throw py::error_already_set();
  }
  const PyOS_sighandler_t current = PyOS_getsig(SIGINT);
  if (current == SIG_DFL || current == SIG_IGN || !would_raise_in_backward(main_thread)) return;
  if (current != &on_sigint) {
    python_handler = current;
    PyOS_setsig(SIGINT, &on_sigint);
  }
  if (Diversion off = Diversion::Off; diversion.compare_exchange_strong(off, Diversion::On)) {
    std::thread(end_diversion_when_checks_stop).detach();
  }
}

}  // namespace ingot
