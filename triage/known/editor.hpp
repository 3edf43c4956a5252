#pragma once

#include <functional>
#include <map>

#include "triage/reduce/reduce.hpp"

namespace layoutfuzz {

/// Edits the last step of a program and its operands. Throws `InvalidProgram` if that leaves no valid one.
class Editor {
 public:
  Editor(const Failing& failing, bool broadly);

  Step& last() { return program.steps.back(); }

  /// Resizes operands until the program is valid again.
  void repair();

  /// The operands and results whose role, such as "in1", "post" or "out", fits the pattern.
  std::vector<std::string> names_of(const std::string& role);

  /// Edits each of those. What follows is for use inside `edit`.
  void for_each(const std::string& role, const std::function<void(const ArrayInfo&)>& edit);

  /// Gives the step a copy in the place of `array`, and the same views of the copy in the place of its views.
  /// What is not given stays as it is.
  void substitute(const ArrayInfo& array, std::optional<std::string> tag, std::optional<DType> type = {},
                  Step maker = make_step("copy"));

  /// Its storage's, or row-major if that does not fit it.
  std::string tag_of(const ArrayInfo& array) const;

  const Checker& checker() const { return checker_; }

  std::string new_name() const;

  /// Puts a step before the last, and gives the name of its result.
  std::string insert(Step step);

  Program program;
  bool is_broad;  ///< an edit may also change what stands in its way

 private:
  std::string same_view(const ArrayInfo& array, std::map<std::string, std::string>& copies);

  std::vector<OperandLayout> seen_;
  Checker checker_;
};

}  // namespace layoutfuzz
