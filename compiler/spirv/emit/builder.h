// Assembles the words of a SPIR-V module. It knows the file's layout and nothing about LLVM IR.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringRef.h>
#include <spirv/unified1/spirv.hpp11>

namespace ingot::compiler {

using Id = uint32_t;

// Any operand: an id, a literal or one of SPIR-V's enumerations.
struct Word {
  template <class T>
    requires std::is_integral_v<T> || std::is_enum_v<T>
  Word(T word) : value(static_cast<uint32_t>(word)) {}  // NOLINT(google-explicit-constructor)

  uint32_t value;
};

using Words = llvm::SmallVector<Word, 8>;

enum class Section : uint8_t { Imports, Entry, Modes, Names, Decorations, Globals, Prologue, Body, Count };

class SpirvBuilder {
 public:
  Id new_id() { return next_id_++; }
  void require(spv::Capability capability, const char* extension = nullptr);
  void require_version(uint32_t minor);

  // Returns the position of the first operand, for `patch`.
  size_t add(Section section, spv::Op op, llvm::ArrayRef<Word> operands);
  void patch(Section section, size_t position, uint32_t word) { words(section).at(position) = word; }

  // An instruction of the body that has a result.
  Id compute(spv::Op op, Id type, llvm::ArrayRef<Word> operands);

  // Equal requests give the same id.
  Id type(spv::Op op, llvm::ArrayRef<Word> operands = {}) { return shared(op, 0, operands); }
  Id constant(spv::Op op, Id type, llvm::ArrayRef<Word> operands = {}) { return shared(op, type, operands); }

  // A new id each time, for what will be decorated. `type` is 0 when a type is being declared.
  Id declare(spv::Op op, Id type, llvm::ArrayRef<Word> operands, Section section = Section::Globals);
  void decorate(Id target, spv::Decoration decoration, llvm::ArrayRef<Word> operands = {});

  static void append_string(Words& words, llvm::StringRef text);

  std::vector<uint32_t> finish();

 private:
  std::vector<uint32_t>& words(Section section) { return sections_.at(static_cast<size_t>(section)); }
  Id shared(spv::Op op, Id type, llvm::ArrayRef<Word> operands);

  Id next_id_ = 1;
  uint32_t minor_version_ = 5;
  std::set<spv::Capability> capabilities_;
  std::set<std::string> extensions_;
  std::map<std::vector<uint32_t>, Id> shared_;
  std::array<std::vector<uint32_t>, static_cast<size_t>(Section::Count)> sections_;
};

}  // namespace ingot::compiler
