#include "compiler/debug/lower_prints.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/debug/debug_log.h"
#include "compiler/error.h"
#include "compiler/ir/intrinsics.h"
#include "format/print.h"

namespace ingot::compiler {
namespace {

using namespace llvm;
using format::Log;
using Kind = format::PrintType::Kind;

// The operands of Op::Print.
constexpr unsigned kFirstType = 2;
constexpr unsigned kOperandsPerArgument = 5;

bool converts(char conversion, Kind kind) {
  if (conversion == 's') return kind == Kind::String;
  if (conversion == 'p') return kind == Kind::Pointer || kind == Kind::String;
  if (StringRef("diuoxXc").contains(conversion)) return kind == Kind::Signed || kind == Kind::Unsigned;
  return kind == Kind::Float || kind == Kind::Double;
}

void check_format(const CallInst& call, const format::Print& print) {
  constexpr std::array kKinds = {"an integer", "an integer", "a float", "a double", "a pointer", "a string"};
  std::vector<format::FormatPiece> pieces;
  try {
    pieces = format::parse_format(print.format);
  } catch (const std::invalid_argument& error) {
    refuse(call, error.what());
  }
  if (pieces.size() - 1 != print.types.size()) {
    refuse(call, "printf's format takes " + Twine(pieces.size() - 1) + " value(s), and is given " +
                     Twine(print.types.size()));
  }
  for (const auto [piece, code] : zip(pieces, print.types)) {
    const format::PrintType type(code);
    if (!converts(piece.conversion, type.kind)) {
      refuse(call, "printf's '" + piece.spelling + "' is given " + kKinds.at(static_cast<size_t>(type.kind)));
    }
    if (piece.components.value_or(type.components) != type.components) {
      refuse(call, "printf's '" + piece.spelling + "' is given " + Twine(type.components) + " component(s)");
    }
  }
}

format::Print describe(const CallInst& call) {
  StringRef text;
  if (!getConstantStringInfo(call.getArgOperand(0), text)) refuse(call, "printf's format must be a string literal");
  format::Print print{text.str() + (constant_operand(call, 1) != 0 ? "\n" : ""), {}};
  for (unsigned i = 0; i < (call.arg_size() - kFirstType) / kOperandsPerArgument; ++i) {
    print.types.push_back(constant_operand(call, kFirstType + i));
  }
  check_format(call, print);
  return print;
}

void lower(CallInst& call, format::DebugInfo& debug) {
  const format::Print print = describe(call);
  IRBuilder<> builder(&call);
  const uint64_t number = intern(debug.prints, print);
  SmallVector<Value*> words = {
      builder.CreateOr(builder.CreateZExt(kernel_tag(builder), builder.getInt64Ty()), number << 32)};
  for (const auto [argument, code] : enumerate(print.types)) {
    for (unsigned component = 0; component < format::PrintType(code).components; ++component) {
      words.push_back(call.getArgOperand(kFirstType + ((component + 1) * print.types.size()) + argument));
    }
  }

  Value* first = update_log(builder, offsetof(Log, words_asked), spv::Op::OpAtomicIAdd, words.size());
  Instruction* fits = nullptr;
  Instruction* full = nullptr;
  SplitBlockAndInsertIfThenElse(builder.CreateICmpULE(first, builder.getInt32(Log::kWords - words.size())),
                                call.getIterator(), &fits, &full);

  builder.SetInsertPoint(fits);
  Type* word = builder.getInt64Ty();
  Value* message = builder.CreateGEP(word, in_log(builder, sizeof(Log)), builder.CreateZExt(first, word));
  for (const auto [i, value] : enumerate(words))
    builder.CreateStore(value, builder.CreateConstGEP1_64(word, message, i));

  // Clamps the count, which enough threads would otherwise overflow.
  builder.SetInsertPoint(full);
  update_log(builder, offsetof(Log, words_asked), spv::Op::OpAtomicUMin, Log::kWords);
  update_log(builder, offsetof(Log, dropped), spv::Op::OpAtomicIAdd, 1);
  call.eraseFromParent();
}

}  // namespace

void lower_prints(Function& entry, format::DebugInfo& debug) {
  for (CallInst* call : calls_of(entry, Op::Print)) lower(*call, debug);
}

}  // namespace ingot::compiler
