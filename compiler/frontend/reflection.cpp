#include "compiler/frontend/reflection.h"

#include <set>

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/AST/GlobalDecl.h>
#include <clang/CodeGen/ModuleBuilder.h>
#include <llvm/IR/Module.h>

#include "compiler/annotations.h"
#include "compiler/frontend/library_types.h"

namespace ingot::compiler {
namespace {

using clang::AnnotateAttr;
using clang::QualType;
using format::Scalar;

void report(const clang::Decl& where, const llvm::Twine& message) {
  clang::DiagnosticsEngine& diagnostics = where.getASTContext().getDiagnostics();
  diagnostics.Report(where.getLocation(), diagnostics.getCustomDiagID(clang::DiagnosticsEngine::Error, "%0"))
      << message.str();
}

// The last one, since an instantiation's own attributes follow its template's.
const AnnotateAttr* find_attribute(const clang::Decl& declaration, llvm::StringRef name) {
  const AnnotateAttr* found = nullptr;
  for (const auto* attribute : declaration.specific_attrs<AnnotateAttr>()) {
    if (attribute->getAnnotation() == name) found = attribute;
  }
  return found;
}

std::optional<uint32_t> integer_attribute(const clang::Decl& declaration, llvm::StringRef name) {
  const AnnotateAttr* attribute = find_attribute(declaration, name);
  if (!attribute) return std::nullopt;
  clang::Expr::EvalResult result;
  if (attribute->args_size() != 1 || !(*attribute->args_begin())->EvaluateAsInt(result, declaration.getASTContext()) ||
      result.Val.getInt().isNegative()) {
    report(declaration, "[[" + name + "]] takes one integer that is not negative");
    return 0;
  }
  return result.Val.getInt().getLimitedValue(UINT32_MAX);
}

std::string host_name(const clang::FunctionDecl& kernel) {
  if (const AnnotateAttr* attribute = find_attribute(kernel, "host_name")) {
    if (attribute->args_size() == 1) {
      const clang::Expr* argument = (*attribute->args_begin())->IgnoreParenCasts();
      if (const auto* text = llvm::dyn_cast<clang::StringLiteral>(argument)) return text->getString().str();
    }
    report(kernel, "[[host_name]] takes one string");
  }
  std::string name;
  llvm::raw_string_ostream stream(name);
  kernel.getNameForDiagnostic(stream, kernel.getASTContext().getPrintingPolicy(), /*Qualified=*/true);
  return name;
}

Scalar scalar_kind(QualType type) {
  const auto* builtin = type->getAs<clang::BuiltinType>();
  if (!builtin) return Scalar::None;
  using Kind = clang::BuiltinType::Kind;
  switch (builtin->getKind()) {
    case Kind::Bool: return Scalar::Bool;
    case Kind::Char_S:
    case Kind::SChar: return Scalar::Char;
    case Kind::UChar: return Scalar::UChar;
    case Kind::Short: return Scalar::Short;
    case Kind::UShort: return Scalar::UShort;
    case Kind::Int: return Scalar::Int;
    case Kind::UInt: return Scalar::UInt;
    case Kind::Long:
    case Kind::LongLong: return Scalar::Long;
    case Kind::ULong:
    case Kind::ULongLong: return Scalar::ULong;
    case Kind::Float16: return Scalar::Half;
    case Kind::BFloat16: return Scalar::BFloat;
    case Kind::Float: return Scalar::Float;
    case Kind::Double: return Scalar::Double;
    default: return Scalar::None;
  }
}

struct Elements {
  Scalar scalar = Scalar::None;
  uint32_t count = 0;
};

Elements elements_of(QualType type, const clang::ASTContext& context) {
  const auto repeat = [&](QualType element, uint64_t count) {
    const Scalar scalar = scalar_kind(element);
    return Elements{scalar, scalar == Scalar::None ? 0 : static_cast<uint32_t>(count)};
  };
  if (const auto* array = context.getAsConstantArrayType(type)) {
    return repeat(array->getElementType(), array->getZExtSize());
  }
  if (const auto* enumeration = type->getAsEnumDecl()) return repeat(enumeration->getIntegerType(), 1);
  for (const char* name : {"vec", "packed_vec", "array"}) {
    if (const auto* record = instance_of(name, type)) {
      const auto& arguments = record->getTemplateArgs();
      return repeat(arguments[0].getAsType(), arguments[1].getAsIntegral().getZExtValue());
    }
  }
  return repeat(type, 1);
}

const AnnotateAttr* find_input_attribute(const clang::ParmVarDecl& parameter) {
  for (const auto* attribute : parameter.specific_attrs<AnnotateAttr>()) {
    if (find_input(attribute->getAnnotation())) return attribute;
  }
  return nullptr;
}

void check_input(const clang::ParmVarDecl& parameter, llvm::StringRef name) {
  const Elements elements = elements_of(parameter.getType(), parameter.getASTContext());
  const bool is_integer = elements.scalar >= Scalar::Short && elements.scalar <= Scalar::UInt;
  const auto input = find_input(name);
  const bool allows_vector = input && has_three_axes(*input);
  if (!is_integer || elements.count > (allows_vector ? 3 : 1)) {
    report(parameter, "[[" + name + "]] must be a uint or a ushort" + (allows_vector ? ", or a vector of 2 or 3" : ""));
  }
}

std::optional<format::Space> space_of(QualType pointee) {
  if (!clang::isTargetAddressSpace(pointee.getAddressSpace())) return std::nullopt;
  switch (clang::toTargetAddressSpace(pointee.getAddressSpace())) {
    case kDeviceSpace: return format::Space::Device;
    case kConstantSpace: return format::Space::Constant;
    case kThreadgroupSpace: return format::Space::Threadgroup;
    default: return std::nullopt;
  }
}

constexpr uint32_t kNoIndex = UINT32_MAX;

std::optional<format::Parameter> describe(const clang::ParmVarDecl& declaration) {
  for (const auto* attribute : declaration.specific_attrs<AnnotateAttr>()) {
    const llvm::StringRef name = attribute->getAnnotation();
    if (name != "buffer" && name != "threadgroup" && name != "function_constant" && !find_input(name)) {
      report(declaration, "the attribute [[" + name + "]] is not supported");
      return std::nullopt;
    }
  }
  if (const AnnotateAttr* input = find_input_attribute(declaration)) {
    check_input(declaration, input->getAnnotation());
    return std::nullopt;
  }
  const QualType pointee = declaration.getType()->getPointeeType();
  const auto space = pointee.isNull() ? std::nullopt : space_of(pointee);
  if (!space) {
    report(declaration, "the kernel parameter '" + declaration.getName() +
                            "' must be a device, constant or threadgroup pointer or reference, or have an attribute "
                            "such as [[thread_position_in_grid]]");
    return std::nullopt;
  }
  const clang::ASTContext& context = declaration.getASTContext();
  const Elements elements = elements_of(pointee, context);
  const char* index_attribute = *space == format::Space::Threadgroup ? "threadgroup" : "buffer";
  return format::Parameter{
      .name = declaration.getNameAsString(),
      .space = *space,
      .index = integer_attribute(declaration, index_attribute).value_or(kNoIndex),
      .is_reference = declaration.getType()->isReferenceType(),
      .is_optional = find_attribute(declaration, "function_constant") != nullptr,
      .size =
          pointee->isIncompleteType() ? 0 : static_cast<uint32_t>(context.getTypeSizeInChars(pointee).getQuantity()),
      .scalar = elements.scalar,
      .components = elements.count,
  };
}

// A parameter without an index takes the lowest that no other has.
void assign_indices(const clang::FunctionDecl& kernel, std::vector<format::Parameter>& parameters) {
  std::set<std::pair<bool, uint32_t>> taken;
  const auto take = [&](const format::Parameter& parameter, uint32_t index) {
    return taken.emplace(parameter.space == format::Space::Threadgroup, index).second;
  };
  for (const format::Parameter& parameter : parameters) {
    if (parameter.index != kNoIndex && !take(parameter, parameter.index) && !parameter.is_optional) {
      report(kernel, "the parameter '" + parameter.name + "' has the index " + llvm::Twine(parameter.index) +
                         ", which another already has");
    }
  }
  for (format::Parameter& parameter : parameters) {
    for (uint32_t index = 0; parameter.index == kNoIndex; ++index) {
      if (take(parameter, index)) parameter.index = index;
    }
  }
}

format::Signature describe(const clang::FunctionDecl& kernel) {
  if (!kernel.getReturnType()->isVoidType()) report(kernel, "a kernel must return void");
  format::Signature signature;
  signature.name = host_name(kernel);
  signature.max_threads = integer_attribute(kernel, "max_total_threads_per_threadgroup").value_or(0);
  for (const clang::ParmVarDecl* parameter : kernel.parameters()) {
    if (auto described = describe(*parameter)) signature.parameters.push_back(std::move(*described));
  }
  assign_indices(kernel, signature.parameters);
  return signature;
}

void annotate_kernel(const clang::FunctionDecl& kernel, const std::string& name, llvm::Function& function) {
  function.addFnAttr(kKernelAttribute, name);
  for (auto [parameter, argument] : llvm::zip_equal(kernel.parameters(), function.args())) {
    const AnnotateAttr* input = find_input_attribute(*parameter);
    if (!input) continue;
    const uint32_t components = elements_of(parameter->getType(), kernel.getASTContext()).count;
    argument.addAttr(llvm::Attribute::get(function.getContext(), kInputAttribute, input->getAnnotation()));
    argument.addAttr(llvm::Attribute::get(function.getContext(), kComponentsAttribute, std::to_string(components)));
  }
}

}  // namespace

bool Reflection::HandleTopLevelDecl(clang::DeclGroupRef group) {
  for (const clang::Decl* declaration : group) collect(declaration);
  return true;
}

void Reflection::collect(const clang::Decl* declaration) {
  if (llvm::isa<clang::NamespaceDecl, clang::LinkageSpecDecl>(declaration)) {
    for (const clang::Decl* member : llvm::cast<clang::DeclContext>(declaration)->decls()) collect(member);
  } else if (const auto* function = llvm::dyn_cast<clang::FunctionDecl>(declaration)) {
    if (function->doesThisDeclarationHaveABody() && !function->isTemplated() && find_attribute(*function, "kernel")) {
      kernels_.insert(function);
    }
  } else if (const auto* variable = llvm::dyn_cast<clang::VarDecl>(declaration)) {
    if (find_attribute(*variable, "function_constant")) constants_.push_back(variable);
  }
}

void Reflection::HandleTranslationUnit(clang::ASTContext& context) {
  if (context.getDiagnostics().hasErrorOccurred()) return;
  kernels_.remove_if([](const clang::FunctionDecl* kernel) {
    return kernel->getTemplateSpecializationKind() == clang::TSK_ImplicitInstantiation;
  });
  std::set<std::string> names;
  for (const clang::FunctionDecl* kernel : kernels_) {
    const std::string& name = library_.kernels.emplace_back(describe(*kernel)).name;
    if (!names.insert(name).second) report(*kernel, "another kernel is already named '" + name + "'");
    // Asking for the address has a static or inline kernel emitted too.
    generator_.GetAddrOfGlobal(clang::GlobalDecl(kernel), /*isForDefinition=*/false);
  }
  for (const clang::VarDecl* constant : constants_) {
    const Elements elements = elements_of(constant->getType(), context);
    if (elements.scalar == Scalar::None) report(*constant, "a function constant must be a scalar or a vector");
    library_.constants.push_back({.name = constant->getQualifiedNameAsString(),
                                  .index = integer_attribute(*constant, "function_constant").value_or(0),
                                  .scalar = elements.scalar,
                                  .components = elements.count});
  }
}

void Reflection::annotate_module() const {
  llvm::Module& module = *generator_.GetModule();
  for (auto [kernel, signature] : llvm::zip_equal(kernels_, library_.kernels)) {
    annotate_kernel(*kernel, signature.name, *module.getFunction(generator_.GetMangledName(clang::GlobalDecl(kernel))));
  }
  for (auto [constant, described] : llvm::zip_equal(constants_, library_.constants)) {
    if (auto* global = module.getGlobalVariable(generator_.GetMangledName(constant), /*AllowInternal=*/true)) {
      global->addAttribute(kConstantAttribute, std::to_string(described.index));
    }
  }
}

}  // namespace ingot::compiler
