#include "compiler/spirv/emit/builder.h"

#include <cstring>

namespace ingot::compiler {
namespace {

void append(std::vector<uint32_t>& words, spv::Op op, llvm::ArrayRef<Word> operands) {
  words.push_back(static_cast<uint32_t>(operands.size() + 1) << spv::WordCountShift | static_cast<uint32_t>(op));
  for (const Word operand : operands) words.push_back(operand.value);
}

}  // namespace

void SpirvBuilder::require(spv::Capability capability, const char* extension) {
  capabilities_.insert(capability);
  if (extension) extensions_.insert(extension);
}

void SpirvBuilder::require_version(uint32_t minor) {
  minor_version_ = std::max(minor_version_, minor);
}

size_t SpirvBuilder::add(Section section, spv::Op op, llvm::ArrayRef<Word> operands) {
  append(words(section), op, operands);
  return words(section).size() - operands.size();
}

Id SpirvBuilder::compute(spv::Op op, Id type, llvm::ArrayRef<Word> operands) {
  return declare(op, type, operands, Section::Body);
}

Id SpirvBuilder::declare(spv::Op op, Id type, llvm::ArrayRef<Word> operands, Section section) {
  const Id id = new_id();
  Words all;
  if (type != 0) all.emplace_back(type);
  all.emplace_back(id);
  all.append(operands.begin(), operands.end());
  add(section, op, all);
  return id;
}

Id SpirvBuilder::shared(spv::Op op, Id type, llvm::ArrayRef<Word> operands) {
  std::vector<uint32_t> key{type};
  append(key, op, operands);
  const auto [entry, is_new] = shared_.try_emplace(std::move(key));
  if (is_new) entry->second = declare(op, type, operands);
  return entry->second;
}

void SpirvBuilder::decorate(Id target, spv::Decoration decoration, llvm::ArrayRef<Word> operands) {
  Words all{target, decoration};
  all.append(operands.begin(), operands.end());
  add(Section::Decorations, spv::Op::OpDecorate, all);
}

void SpirvBuilder::append_string(Words& words, llvm::StringRef text) {
  for (size_t start = 0; start <= text.size(); start += 4) {
    const llvm::StringRef part = text.substr(start, 4);
    uint32_t word = 0;
    std::memcpy(&word, part.data(), part.size());
    words.emplace_back(word);
  }
}

std::vector<uint32_t> SpirvBuilder::finish() {
  std::vector<uint32_t> module{spv::MagicNumber, 1U << 16 | minor_version_ << 8, 0, next_id_, 0};
  for (const spv::Capability capability : capabilities_) append(module, spv::Op::OpCapability, {capability});
  for (const std::string& extension : extensions_) {
    Words name;
    append_string(name, extension);
    append(module, spv::Op::OpExtension, name);
  }
  for (const auto& section : sections_) module.insert(module.end(), section.begin(), section.end());
  return module;
}

}  // namespace ingot::compiler
