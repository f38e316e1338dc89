#include "runtime/error.h"

#include <atomic>

namespace ingot {
namespace {

std::atomic<ErrorTranslator> current_translator = nullptr;

}  // namespace

void set_error_translator(ErrorTranslator translator) {
  current_translator = translator;
}

void fail(ErrorKind kind, const std::string& message) {
  if (const ErrorTranslator translator = current_translator) translator(Error(kind, message));
  throw Error(kind, message);
}

}  // namespace ingot
