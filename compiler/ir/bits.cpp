#include "compiler/ir/bits.h"

#include <deque>

#include <llvm/Analysis/VectorUtils.h>

namespace ingot::compiler {
namespace {

using namespace llvm;

unsigned element_count(const Type* type) {
  const auto* vector = dyn_cast<FixedVectorType>(type);
  return vector ? vector->getNumElements() : 1;
}

unsigned element_bits(const Type* type) {
  return type->isPtrOrPtrVectorTy() ? 64 : type->getScalarSizeInBits();
}

Value* element(IRBuilderBase& builder, Value* value, unsigned index) {
  if (!value->getType()->isVectorTy()) return value;
  Value* known = findScalarElement(value, index);
  return known ? known : builder.CreateExtractElement(value, index);
}

}  // namespace

BitCaster::Field BitCaster::origin(Value* scalar, unsigned width) const {
  const auto found = origins_.find(scalar);
  if (found == origins_.end() || !found->second.first.pointsToAliveValue()) return {scalar, 0, width};
  return {found->second.first, found->second.second, width};
}

Value* BitCaster::join(IRBuilderBase& builder, ArrayRef<Field> fields, Type* type) {
  if (fields.size() == 1 && fields[0].source->getType() == type) return fields[0].source;
  IntegerType* integer = builder.getIntNTy(element_bits(type));
  if (fields.size() == 2 && fields[0].width == 32 && fields[1].width == 32) {
    // A bitcast of two words is free in the driver, where a shift and an OR are 64-bit arithmetic.
    Value* pair = PoisonValue::get(FixedVectorType::get(builder.getInt32Ty(), 2));
    for (const auto [i, half] : enumerate(fields))
      pair = builder.CreateInsertElement(pair, join(builder, half, builder.getInt32Ty()), i);
    return builder.CreateBitOrPointerCast(builder.CreateBitCast(pair, integer), type);
  }
  Value* result = nullptr;
  unsigned position = 0;
  for (const Field& field : fields) {
    // An undefined field would make the fields beside it poison.
    Value* source = isa<UndefValue>(field.source) ? Constant::getNullValue(field.source->getType()) : field.source;
    Value* bits = builder.CreateBitOrPointerCast(source, builder.getIntNTy(element_bits(source->getType())));
    if (field.offset != 0) bits = builder.CreateLShr(bits, field.offset);
    bits = builder.CreateZExt(builder.CreateTrunc(bits, builder.getIntNTy(field.width)), integer);
    result = result ? builder.CreateOr(result, builder.CreateShl(bits, position)) : bits;
    position += field.width;
  }
  result = builder.CreateBitOrPointerCast(result, type);
  if (fields.size() == 1 && isa<Instruction>(result) && result != fields[0].source) {
    origins_[result] = {fields[0].source, fields[0].offset};
  }
  return result;
}

SmallVector<Value*> BitCaster::repack(IRBuilderBase& builder, ArrayRef<Value*> values, ArrayRef<Type*> types) {
  std::deque<Field> bits;
  for (Value* value : values) {
    for (unsigned i = 0; i < element_count(value->getType()); ++i) {
      const Field field = origin(element(builder, value, i), element_bits(value->getType()));
      if (!bits.empty() && bits.back().source == field.source &&
          bits.back().offset + bits.back().width == field.offset) {
        bits.back().width += field.width;
      } else {
        bits.push_back(field);
      }
    }
  }
  const auto take = [&](Type* scalar) {
    SmallVector<Field> fields;
    for (unsigned wanted = element_bits(scalar); wanted > 0;) {
      Field& next = bits.front();
      const unsigned width = std::min(wanted, next.width);
      fields.push_back({next.source, next.offset, width});
      wanted -= width;
      next = {next.source, next.offset + width, next.width - width};
      if (next.width == 0) bits.pop_front();
    }
    return join(builder, fields, scalar);
  };

  SmallVector<Value*> results;
  for (Type* type : types) {
    Value* result = type->isVectorTy() ? PoisonValue::get(type) : take(type);
    for (unsigned i = 0; type->isVectorTy() && i < element_count(type); ++i) {
      result = builder.CreateInsertElement(result, take(type->getScalarType()), i);
    }
    results.push_back(result);
  }
  return results;
}

SmallVector<Instruction*> BitCaster::split_access(Instruction& access, ArrayRef<Type*> types) {
  const DataLayout& layout = access.getDataLayout();
  Type* type = getLoadStoreType(&access);
  Type* padded = type->isIntegerTy() ? Type::getIntNTy(access.getContext(), layout.getTypeStoreSizeInBits(type)) : type;
  IRBuilder<> builder(&access);
  SmallVector<Value*> values;
  if (auto* store = dyn_cast<StoreInst>(&access)) {
    values = repack(builder, {builder.CreateZExtOrBitCast(store->getValueOperand(), padded)}, types);
  }

  SmallVector<Instruction*> pieces;
  uint64_t offset = 0;
  for (const auto [index, piece] : enumerate(types)) {
    Value* address = getLoadStorePointerOperand(&access);
    if (offset != 0) address = builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), address, offset);
    const Align align = commonAlignment(getLoadStoreAlignment(&access), offset);
    if (isa<StoreInst>(access)) {
      pieces.push_back(builder.CreateAlignedStore(values[index], address, align, access.isVolatile()));
    } else {
      pieces.push_back(builder.CreateAlignedLoad(piece, address, align, access.isVolatile()));
      values.push_back(pieces.back());
    }
    offset += layout.getTypeStoreSize(piece);
  }

  if (isa<LoadInst>(access)) {
    Value* whole = builder.CreateTruncOrBitCast(repack(builder, values, {padded}).front(), type);
    for (User* user : make_early_inc_range(access.users())) {
      auto* extract = dyn_cast<ExtractElementInst>(user);
      const auto* index = extract ? dyn_cast<ConstantInt>(extract->getIndexOperand()) : nullptr;
      if (index) extract->replaceAllUsesWith(element(builder, whole, index->getZExtValue()));
    }
    access.replaceAllUsesWith(whole);
  }
  access.eraseFromParent();
  return pieces;
}

}  // namespace ingot::compiler
