// The places where Metal's typing differs from C++'s and no option or token rewrite can bridge it. The linker's --wrap
// puts these functions in front of clang's own, so stock clang libraries serve. A clang that renames one fails to
// link.
#include <clang/Sema/Initialization.h>
#include <clang/Sema/Overload.h>
#include <clang/Sema/Sema.h>

// compiler/CMakeLists.txt reads these names, so each stays on one line.
// clang-format off
#define BUILTIN_UNARY "_ZN5clang4Sema20CreateBuiltinUnaryOpENS_14SourceLocationENS_17UnaryOperatorKindEPNS_4ExprEb"
#define BUILTIN_BINARY "_ZN5clang4Sema18CreateBuiltinBinOpENS_14SourceLocationENS_18BinaryOperatorKindEPNS_4ExprES4_b"
#define OVERLOADED_BINARY "_ZN5clang4Sema21CreateOverloadedBinOpENS_14SourceLocationENS_18BinaryOperatorKindERKNS_17UnresolvedSetImplEPNS_4ExprES7_bbPNS_12FunctionDeclE"
#define CONDITIONAL "_ZN5clang4Sema18ActOnConditionalOpENS_14SourceLocationES1_PNS_4ExprES3_S3_"
#define CONVERSION "_ZN5clang4Sema21TryImplicitConversionEPNS_4ExprENS_8QualTypeEbNS0_15AllowedExplicitEbbb"
// clang-format on

namespace ingot::compiler {

using clang::Expr;
using clang::QualType;
using clang::Sema;
using clang::SourceLocation;

using Conditional = clang::ExprResult(Sema*, SourceLocation, SourceLocation, Expr*, Expr*, Expr*);
using Conversion = clang::ImplicitConversionSequence(Sema*, Expr*, QualType, bool, Sema::AllowedExplicit, bool, bool,
                                                     bool);

using BuiltinUnary = clang::ExprResult(Sema*, SourceLocation, clang::UnaryOperatorKind, Expr*, bool);
using BuiltinBinary = clang::ExprResult(Sema*, SourceLocation, clang::BinaryOperatorKind, Expr*, Expr*, bool);
using OverloadedBinary = clang::ExprResult(Sema*, SourceLocation, clang::BinaryOperatorKind,
                                           const clang::UnresolvedSetImpl&, Expr*, Expr*, bool, bool,
                                           clang::FunctionDecl*);

BuiltinUnary clang_builtin_unary asm("__real_" BUILTIN_UNARY);
BuiltinUnary metal_builtin_unary asm("__wrap_" BUILTIN_UNARY);
BuiltinBinary clang_builtin_binary asm("__real_" BUILTIN_BINARY);
BuiltinBinary metal_builtin_binary asm("__wrap_" BUILTIN_BINARY);
OverloadedBinary clang_overloaded_binary asm("__real_" OVERLOADED_BINARY);
OverloadedBinary metal_overloaded_binary asm("__wrap_" OVERLOADED_BINARY);
Conditional clang_conditional asm("__real_" CONDITIONAL);
Conditional metal_conditional asm("__wrap_" CONDITIONAL);
Conversion clang_conversion asm("__real_" CONVERSION);
Conversion metal_conversion asm("__wrap_" CONVERSION);

namespace {

bool is_known(const Expr* expression) {
  return expression != nullptr && !expression->isTypeDependent();
}

bool is_swizzle(const Expr* expression) {
  return expression->hasPlaceholderType(clang::BuiltinType::PseudoObject);
}

Expr* copy_to_thread_space(Sema& sema, Expr* expression) {
  const QualType type = expression->getType();
  if (!type->isRecordType() || !type.hasAddressSpace()) return expression;
  const auto temporary = clang::InitializedEntity::InitializeTemporary(type.getUnqualifiedType());
  const clang::ExprResult copy = sema.PerformCopyInitialization(temporary, expression->getExprLoc(), expression);
  return copy.isUsable() ? copy.get() : expression;
}

}  // namespace

// When it instantiates a template, clang picks an operator without first resolving properties, which swizzles are.
// These three hooks resolve such operands as clang does outside a template.
clang::ExprResult metal_builtin_unary(Sema* sema, SourceLocation where, clang::UnaryOperatorKind op, Expr* operand,
                                      bool after_ampersand) {
  if (is_swizzle(operand)) return sema->BuildUnaryOp(nullptr, where, op, operand, after_ampersand);
  return clang_builtin_unary(sema, where, op, operand, after_ampersand);
}

clang::ExprResult metal_builtin_binary(Sema* sema, SourceLocation where, clang::BinaryOperatorKind op, Expr* left,
                                       Expr* right, bool in_fold) {
  if (is_swizzle(left) || is_swizzle(right)) return sema->BuildBinOp(nullptr, where, op, left, right, in_fold);
  return clang_builtin_binary(sema, where, op, left, right, in_fold);
}

clang::ExprResult metal_overloaded_binary(Sema* sema, SourceLocation where, clang::BinaryOperatorKind op,
                                          const clang::UnresolvedSetImpl& candidates, Expr* left, Expr* right,
                                          bool by_arguments, bool rewritten, clang::FunctionDecl* defaulted) {
  if (is_swizzle(left) && clang::BinaryOperator::isAssignmentOp(op) && !right->isTypeDependent()) {
    return sema->BuildBinOp(nullptr, where, op, left, right);
  }
  return clang_overloaded_binary(sema, where, op, candidates, left, right, by_arguments, rewritten, defaulted);
}

// In `c ? buffer[i] : float4(0)` clang finds no common type for two classes in different address spaces.
clang::ExprResult metal_conditional(Sema* sema, SourceLocation question, SourceLocation colon, Expr* condition,
                                    Expr* yes, Expr* no) {
  if (is_known(yes) && is_known(no) &&
      !(yes->isLValue() && no->isLValue() && yes->getType().getAddressSpace() == no->getType().getAddressSpace())) {
    yes = copy_to_thread_space(*sema, yes);
    no = copy_to_thread_space(*sema, no);
  }
  return clang_conditional(sema, question, colon, condition, yes, no);
}

// clang can generate a conversion between half and bfloat, but its type checker does not offer one.
clang::ImplicitConversionSequence metal_conversion(Sema* sema, Expr* from, QualType to, bool no_user_conversions,
                                                   Sema::AllowedExplicit allowed, bool in_overload_resolution,
                                                   bool c_style, bool objc_writeback) {
  const QualType type = from->getType();
  const bool between_short_floats =
      (type->isFloat16Type() && to->isBFloat16Type()) || (type->isBFloat16Type() && to->isFloat16Type());
  clang::ImplicitConversionSequence sequence =
      clang_conversion(sema, from, between_short_floats ? sema->Context.FloatTy : to, no_user_conversions, allowed,
                       in_overload_resolution, c_style, objc_writeback);
  if (between_short_floats && sequence.isStandard()) {
    sequence.Standard.Second = clang::ICK_Floating_Conversion;
    sequence.Standard.setToType(1, to);
    sequence.Standard.setToType(2, to);
  }
  return sequence;
}

}  // namespace ingot::compiler
