// What a step must meet whatever came before it, given its operands. Each check throws InvalidProgram.
#pragma once

#include <string>
#include <vector>

#include <layoutfuzz/harness/checker.hpp>

#include "harness/oracle/parts.hpp"

namespace layoutfuzz::step_rules {

[[noreturn]] void fail(const Step& step, const std::string& cause);

Shape checked_shape(const Step& step, Shape shape, Index most = parts::most_array_elements);
DType dtype_or(const Step& step, DType otherwise);
reference::View view_of(const Step& step, const ArrayInfo& x);

void check_inputs(const Step& step);
void check_layout(const Step& step, const Shape& dims);
void check_posts(const Call& call, const Shape& shape);
// The results that exist already. `shapes` has one for each of the step's.
void check_outputs(const Call& call, const std::vector<Shape>& shapes);

}  // namespace layoutfuzz::step_rules
