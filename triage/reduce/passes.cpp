#include "triage/reduce/passes.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include <layoutfuzz/harness/tags.hpp>

#include "harness/language/edit.hpp"
#include "triage/reduce/graph_passes.hpp"
#include "triage/reduce/simplicity.hpp"

namespace layoutfuzz {
namespace {

constexpr Limits unlimited{HUGE_VAL, HUGE_VAL};

template <class Change>
bool attempt_changed(Program program, std::size_t place, const Attempt& attempt, Change change) {
  change(program.steps[place]);
  return attempt(std::move(program));
}

Program without_steps(Program program, std::size_t first, std::size_t end) {
  program.steps.erase(program.steps.begin() + static_cast<Index>(first),
                      program.steps.begin() + static_cast<Index>(end));
  return program;
}

// For an edit that may leave earlier steps without a use. They may matter all the same, through a cache.
bool attempt_swept(const Program& candidate, const Attempt& attempt) {
  const std::optional<Program> valid = repaired(candidate, unlimited);
  return valid && (attempt(without_unrelated(*valid)) || attempt(*valid));
}

// Numbers below `number`, the boldest first.
Shape lesser(Index number, Index least) {
  Shape all;
  const auto add = [&](Index candidate) {
    if (candidate >= least && candidate < number && std::find(all.begin(), all.end(), candidate) == all.end())
      all.push_back(candidate);
  };
  for (const Index small : {least, least + 1, Index{8}, Index{16}}) add(small);
  for (Index cut = number / 2; cut > 0; cut /= 2) add(number - cut);
  return all;
}

// The layouts that are worth a try for an array in the place of `x`.
std::vector<std::string> layouts_for(const ArrayInfo& x, const Checker& checker) {
  const StorageInfo& storage = checker.storage(x);
  std::vector<std::string> tags{"", storage.layout};
  if (storage.chosen || !storage.layout.empty() || !x.view.contiguous())
    std::ranges::copy(usual_layouts(x.shape().size()), std::back_inserter(tags));
  return tags;
}

// A step that makes a new array of the name, the shape and the type of `x`.
Step array_like(const Program& program, const ArrayInfo& x, const std::string& tag) {
  Step array = make_step("array").bind(x.name);
  array.set("shape", x.shape()).set_word("dtype", name_of(x.dtype));
  if (!tag.empty()) array.set_word("layout", tag);
  // Numbers that had to be positive or even stay so.
  for (const char* key : {"range", "exponents", "multiple", "divisor"}) {
    const Step& first = program.steps[x.root().step];
    if (first.has(key) && !x.is_bitcast()) array.keys[key] = first.value(key);
  }
  return array;
}

bool drop_unrelated(const Program& program, std::size_t place, const Attempt& attempt) {
  return place + 1 == program.steps.size() && attempt(without_unrelated(program));
}

// Drops runs of steps, with all that depends on them. Long runs start at few places.
bool drop_steps(const Program& program, std::size_t place, const Attempt& attempt) {
  for (std::size_t length = std::bit_floor(program.steps.size()); length > 0; length /= 2) {
    if (place % length != 0 || place + length >= program.steps.size()) continue;
    const Program rest = without_invalid(without_steps(program, place, place + length), unlimited);
    if (!rest.steps.empty() && print(rest.steps.back()) == print(program.steps.back()) && attempt(rest))
      return true;
  }
  return false;
}

// Puts a new array in the place of a view or a result.
bool materialize(const Program& program, std::size_t place, const Attempt& attempt) {
  const Step& step = program.steps[place];
  if (step.result().empty() || step.op->form == Form::array || place + 1 == program.steps.size())
    return false;
  const Checker checker = checker_after(program, place + 1);
  const ArrayInfo& x = *checker.find(step.result());
  const std::vector<std::string> tags = layouts_for(x, checker);
  return std::any_of(tags.begin(), tags.end(), [&](const std::string& tag) {
    Program candidate = program;
    candidate.steps[place] = array_like(program, x, tag);
    for (const Destination& later : std::span(step.results).subspan(1)) {
      if (later.is_new)
        candidate.steps.insert(candidate.steps.begin() + static_cast<Index>(place),
                               array_like(program, *checker.find(later.name), ""));
    }
    return attempt_swept(candidate, attempt);
  });
}

// Puts one slice of a new array in the place of any view, or of a chain of views.
bool simplify_view(const Program& program, std::size_t place, const Attempt& attempt) {
  if (!program.steps[place].op->is_view() || place + 1 == program.steps.size()) return false;
  const auto keep_axis = [](Step& s) {
    s.op = find_operator("slice");
    const Index index = s.integer("index");
    s.set("begin", Shape{index}).set("end", Shape{index + 1}).keys.erase("index");
  };
  if (program.steps[place].op->form == Form::at && attempt_changed(program, place, attempt, keep_axis))
    return true;
  const Checker checker = checker_after(program, place + 1);
  const ArrayInfo& x = *checker.find(program.steps[place].result());
  const std::vector<std::string> tags = layouts_for(x, checker);
  const Shape shape = x.shape().empty() ? Shape{1} : x.shape();
  for (Index axis = 0; axis < std::ssize(shape); ++axis) {
    Shape larger = shape;
    ++larger[axis];
    for (const std::string& tag : tags) {
      Program candidate = program;
      Step& slice = candidate.steps[place] = make_step("slice", {"whole" + std::to_string(place)});
      slice.bind(x.name);
      slice.set("axis", Shape{axis}).set("begin", Shape{1}).set("end", Shape{larger[axis]});
      Step whole = array_like(program, x, tag).set("shape", larger).bind(slice.inputs[0]);
      candidate.steps.insert(candidate.steps.begin() + static_cast<Index>(place), std::move(whole));
      if (attempt_swept(candidate, attempt)) return true;
    }
  }
  return false;
}

// Uses a step's input in the place of its result, resized if need be.
bool bypass(const Program& program, std::size_t place, const Attempt& attempt) {
  const Step& step = program.steps[place];
  if (step.result().empty() || step.inputs.empty() || place + 1 == program.steps.size()) return false;
  Program candidate = without_steps(program, place, place + 1);
  redirect(candidate, step.result(), step.inputs[0]);
  if (attempt_swept(candidate, attempt)) return true;
  return resize(candidate, step.inputs[0], checker_after(program, place + 1).find(step.result())->shape()) &&
         attempt_swept(candidate, attempt);
}

// Makes an array in the layout that a relayout gave it.
bool fold_relayout(const Program& program, std::size_t place, const Attempt& attempt) {
  const Step& step = program.steps[place];
  if (step.op->form != Form::relayout || place + 1 == program.steps.size()) return false;
  const Checker checker = checker_after(program, place);
  const int maker = checker.find(step.inputs[0])->root().step;
  if (program.steps[maker].op->key("layout") == nullptr) return false;
  return attempt_changed(without_steps(program, place, place + 1), maker, attempt,
                         [&](Step& made) { made.keys["layout"] = step.value("layout"); });
}

bool simplify_output(const Program& program, std::size_t place, const Attempt& attempt) {
  const Step& step = program.steps[place];
  if (step.request != Request::write &&
      attempt_changed(program, place, attempt, [](Step& s) { s.request = Request::write; }))
    return true;
  if (place + 1 != program.steps.size()) return false;
  for (std::size_t i = 1; i < step.results.size(); ++i) {
    Program candidate = program;
    candidate.steps.back().results[i] = {"result" + std::to_string(place + i), true, step.results[i].place};
    if (!step.results[i].is_new && attempt_swept(candidate, attempt)) return true;
  }
  if (step.out().empty()) return false;
  const Checker checker = checker_after(program, place);
  const ArrayInfo& out = *checker.find(step.out());
  Program candidate = program;
  Step& last = candidate.steps.back().bind("result" + std::to_string(place));
  last.request = Request::write;
  if (step.op->key("shape") != nullptr) last.set("shape", out.shape());
  if (out.dtype != step.op->result_type(checker.find(step.inputs[0])->dtype))
    last.set_word("dtype", name_of(out.dtype));
  const std::string& tag = checker.storage(out).layout;
  if (!out.shape().empty())
    last.set_word("layout", tag_rank(tag) == out.shape().size() ? tag : row_major_tag(out.shape().size()));
  return attempt_swept(candidate, attempt);
}

// Drops results, post-ops, attributes and inputs, and uses one array where two were.
bool drop_operands(const Program& program, std::size_t place, const Attempt& attempt) {
  const Step& step = program.steps[place];
  const auto swept = [&](auto change) {
    return attempt_changed(
        program, place, [&](const Program& p) { return attempt_swept(p, attempt); }, change);
  };
  for (Index i = 0; step.results.size() > 1 && i < std::ssize(step.results); ++i) {
    const auto drop = [&](Step& s) {
      s.results.erase(s.results.begin() + i);
      if (i > 0) return;
      // The next result keeps its type.
      s.keys.erase("layout");
      s.keys.erase("dtype");
      if (s.results[0].is_new) s.set_word("dtype", "f32");
    };
    if (swept(drop)) return true;
  }
  for (Index i = 0; i < std::ssize(step.posts); ++i) {
    if (swept([&](Step& s) { s.posts.erase(s.posts.begin() + i); })) return true;
  }
  for (Index i = 0; i < std::ssize(step.attributes); ++i) {
    if (swept([&](Step& s) { s.attributes.erase(s.attributes.begin() + i); })) return true;
  }
  for (Index i = std::ssize(step.inputs) - 1; i >= 0; --i) {
    const auto drop = [&](Step& s) {
      s.drop_input(i);
      if (s.has("scales")) s.keys["scales"].numbers.erase(s.keys["scales"].numbers.begin() + i);
    };
    const bool has_more = step.inputs.size() > step.op->least_inputs;
    if ((has_more || !step.op->operands.empty()) && swept(drop)) return true;
    if (has_more && swept([&](Step& s) { s.inputs.resize(std::max<std::size_t>(i, s.op->least_inputs)); }))
      return true;
  }
  // Only where the operands are many, since distinct ones show better what went wrong.
  for (std::size_t i = 0; step.inputs.size() > 2 && i < step.inputs.size(); ++i) {
    for (const std::string& other : {step.inputs.front(), step.inputs.back()}) {
      if (other != step.inputs[i] && swept([&](Step& s) { s.inputs[i] = other; })) return true;
    }
  }
  return false;
}

// Other numbers in a condition would be another question to a kernel, and not a simpler one.
bool is_boolean(const Step& step) { return step.has("range") && step.integers("range") == Shape{0, 1}; }

// Whether the last step takes that array as indices or as zero points.
bool needs_integers(const Program& program, const std::string& name) {
  const int index = program.steps.back().op->traits.index_input;
  if (index >= 0 && program.steps.back().inputs[index] == name) return true;
  const std::vector<Attribute>& attributes = program.steps.back().attributes;
  return std::any_of(attributes.begin(), attributes.end(), [&](const Attribute& one) {
    return one.role == Attribute::Role::zero_points && one.operand == name;
  });
}

// Operands often have to agree, so a key goes from every step at once before it goes from one.
bool drop_keys(const Program& program, std::size_t place, const Attempt& attempt) {
  const Step& step = program.steps[place];
  for (const auto& [key, value] : step.keys) {
    if (step.op->key(key)->required || (key == "range" && is_boolean(step))) continue;
    Program everywhere = program;
    for (Step& other : everywhere.steps) {
      const bool content = key == "range" && other.op->form == Form::array && other.value(key) == value;
      if (key == "dtype" && (other.op->form == Form::bitcast || needs_integers(program, other.result())))
        continue;
      if (key == "dtype" || key == "layout" || key == "spelling" || content) other.keys.erase(key);
      if (key == "dtype" && !is_boolean(other)) other.keys.erase("range");
    }
    if (attempt(everywhere) ||
        attempt_changed(program, place, attempt, [&, &name = key](Step& s) { s.keys.erase(name); }))
      return true;
  }
  return false;
}

// Replaces a layout or a type by a more usual one, in every step that has it.
bool simplify_words(const Program& program, std::size_t place, const Attempt& attempt) {
  const Step& step = program.steps[place];
  for (const char* key : {"layout", "dtype"}) {
    if (!step.has(key)) continue;
    const std::string& word = step.word(key);
    for (const std::string& other :
         key[0] == 'l' ? usual_layouts(tag_rank(word)) : std::vector<std::string>{"f32", "s8", "s32"}) {
      Program candidate = program;
      for (Step& each : candidate.steps) {
        if (each.has(key) && each.word(key) == word) each.set_word(key, other);
      }
      if (attempt(candidate)) return true;
    }
  }
  return false;
}

bool simplify_operators(const Program& program, std::size_t place, const Attempt& attempt) {
  const auto simplest = [](const Operator& op) {
    return &*std::find_if(operators().begin(), operators().end(),
                          [&](const Operator& other) { return other.family == op.family; });
  };
  const Step& step = program.steps[place];
  for (std::size_t i = 0; i < step.posts.size(); ++i) {
    const PostOp& post = step.posts[i];
    const std::string name = post.name == "sum" ? post.name : simplest(*find_operator(post.name))->name;
    if (attempt_changed(program, place, attempt, [&](Step& s) {
          s.posts[i] = {name, default_parameters(name), post.operand, post.condition};
        }))
      return true;
    const std::array<PostOp, 2> plainer{
        {{post.operand.empty() ? post.name : "add", post.parameters, post.operand},
         {post.name, {post.name == "sum" ? 1.0 : post.parameter(0)}, "", "", post.old_type}}};
    for (const PostOp& other : std::span(plainer).first(post.name == "sum" ? 2 : 1)) {
      if (other != post && attempt_changed(
                               program, place, [&](const Program& p) { return attempt_swept(p, attempt); },
                               [&](Step& s) { s.posts[i] = other; }))
        return true;
    }
  }
  return attempt_changed(program, place, attempt, [&](Step& s) {
    s.op = simplest(*s.op);
    std::erase_if(s.keys, [&](const auto& key) { return s.op->key(key.first) == nullptr; });
  });
}

// Gives scales and zero points fewer axes, no groups, or smaller ones.
bool simplify_attributes(const Program& program, std::size_t place, const Attempt& attempt) {
  const std::vector<Attribute>& attributes = program.steps[place].attributes;
  for (std::size_t i = 0; i < attributes.size(); ++i) {
    const auto& [role, target, operand, mask, groups] = attributes[i];
    std::vector<std::pair<int, Shape>> simpler{{0, {}}};
    for (int bit = 1; bit <= mask; bit *= 2)
      simpler.insert(simpler.end(), {{mask & bit, {}}, {mask & ~bit, groups}});
    for (std::size_t axis = 0; axis < groups.size(); ++axis) {
      for (const Index less : lesser(groups[axis], 1)) simpler.emplace_back(mask, groups).second[axis] = less;
    }
    for (const auto& blocks : simpler) {
      const auto change = [&](Step& s) { std::tie(s.attributes[i].mask, s.attributes[i].groups) = blocks; };
      if (attempt_changed(program, place, attempt, change)) return true;
    }
  }
  return false;
}

bool drop_axes(const Program& program, std::size_t place, const Attempt& attempt) {
  const Step& step = program.steps[place];
  const std::size_t rank = step.has("shape") ? step.integers("shape").size() : 0;
  for (auto axis = static_cast<Index>(rank); axis-- > 0;) {
    if (attempt(without_axis(program, rank, axis))) return true;
  }
  return false;
}

bool shrink_dims(const Program& program, std::size_t place, const Attempt& attempt) {
  const std::string& name = program.steps[place].result();
  if (name.empty()) return false;
  const Checker checker = checker_after(program, program.steps.size());
  const Shape& shape = checker.find(name)->shape();
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    for (const Index dim : lesser(shape[axis], 1)) {
      Shape smaller = shape;
      smaller[axis] = dim;
      Program alone = program;
      if (!resize(alone, name, smaller)) return false;
      // Operands that are alike in this dim follow, where a broadcast or a repair would not make them.
      Program together = alone;
      for (const std::string& other : program.steps.back().uses()) {
        Shape theirs = checker.find(other)->shape();
        if (theirs.size() != shape.size() || theirs[axis] != shape[axis]) continue;
        theirs[axis] = dim;
        resize(together, other, theirs);
      }
      if (attempt(std::move(together)) || attempt(std::move(alone))) return true;
    }
  }
  return false;
}

// Shrinks one number wherever it or a multiple of it is a dim, as groups and their channels have to.
bool shrink_together(const Program& program, std::size_t place, const Attempt& attempt) {
  for (const char* source : {"groups", "shape"}) {
    if (!program.steps[place].has(source)) continue;
    for (const Index factor : program.steps[place].integers(source)) {
      for (const Index less : lesser(factor, 1)) {
        Program candidate = program;
        for (Step& step : candidate.steps) {
          for (const char* key : {"groups", "shape", "begin", "end", "reductions"}) {
            if (!step.has(key)) continue;
            Shape numbers = step.integers(key);
            for (Index& number : numbers) number = number % factor == 0 ? number / factor * less : number;
            step.set(key, numbers);
          }
          for (Attribute& attribute : step.attributes)
            std::replace(attribute.groups.begin(), attribute.groups.end(), factor, less);
        }
        if (attempt(std::move(candidate))) return true;
      }
    }
  }
  return false;
}

bool shrink_integers(const Program& program, std::size_t place, const Attempt& attempt) {
  const Step& step = program.steps[place];
  for (const auto& [key, value] : step.keys) {
    const Key& declared = *step.op->key(key);
    if ((declared.type != Key::Type::integer && declared.type != Key::Type::dims) || key == "shape" ||
        key == "fill")
      continue;
    for (std::size_t i = 0; i < value.numbers.size(); ++i) {
      const auto number = static_cast<Index>(value.numbers[i]);
      for (const Index less : lesser(number, std::max<Index>(static_cast<Index>(declared.least), 0))) {
        const auto change = [&, &name = key](Step& s) {
          s.keys[name].numbers[i] = static_cast<double>(less);
          // A slice keeps its length.
          if (name == "begin") s.set("end", Shape{s.integer("end") - number + less});
          if (name == "step" && s.has("end"))
            s.set("end", Shape{s.integer("begin") +
                               (s.integer("end") - s.integer("begin") - 1) / number * less + 1});
        };
        if (attempt_changed(program, place, attempt, change)) return true;
      }
    }
  }
  return false;
}

// Names the arrays a, b, c and so on. That changes their contents too, so other first letters get a turn.
bool rename(const Program& program, std::size_t place, const Attempt& attempt) {
  if (place + 1 != program.steps.size()) return false;
  for (char first = 'a'; first <= 'f' && first + program.steps.size() <= 'z' + 1; ++first) {
    const auto letter = [&](std::size_t index) {
      return first + index <= 'z' ? std::string(1, static_cast<char>(first + index))
                                  : "x" + std::to_string(index);
    };
    if (attempt(renamed(program, letter))) return true;
  }
  return false;
}

// Shapes and types have to change on both sides of a call at once.
bool shrink_through_call(const Program& program, std::size_t place, const Attempt& attempt) {
  static constexpr std::array all{drop_keys, drop_axes, shrink_dims, shrink_together};
  return on_opened_call(program, place, all, true, attempt);
}

bool simplify_in_graph(const Program& program, std::size_t place, const Attempt& attempt) {
  static constexpr std::array all{drop_steps,          bypass,          drop_operands,
                                  simplify_output,     drop_keys,       simplify_operators,
                                  simplify_attributes, shrink_integers, simplify_words};
  return on_opened_call(program, place, all, false, attempt);
}

}  // namespace

std::span<const Pass> passes() {
  static constexpr std::array all{
      drop_unrelated,  narrow_call,         cut_graph,           materialize,     bypass,
      drop_steps,      simplify_in_graph,   drop_operands,       simplify_output, fold_relayout,
      drop_keys,       simplify_operators,  simplify_attributes, drop_axes,       shrink_dims,
      shrink_together, shrink_through_call, shrink_integers,     simplify_view,   simplify_words,
      rename};
  return all;
}

std::span<const Pass> bold_passes() {
  static constexpr std::array all{drop_unrelated, drop_spellings, drop_steps, halve_graph};
  return all;
}

std::span<const Pass> shrinking_passes() {
  static constexpr std::array all{drop_unrelated, shrink_dims, shrink_together};
  return all;
}

bool replace_operator(const Program& program, std::size_t place, const Attempt& attempt) {
  const Step& last = program.steps.back();
  if (place + 1 != program.steps.size() || !last.op->computes()) return false;
  const Checker checker = checker_after(program, program.steps.size());
  const auto with_last = [&](std::vector<Step> steps) {
    Program candidate = without_steps(program, place, place + 1);
    candidate.steps.insert(candidate.steps.end(), steps.begin(), steps.end());
    return attempt_swept(candidate, attempt);
  };
  Step copy = make_step("copy");
  for (const char* key : {"fallback", "dtype"}) {
    if (last.has(key)) copy.keys[key] = last.value(key);
  }
  copy.bind("copied" + std::to_string(place));
  for (const std::string& name : last.uses()) {
    copy.inputs = {name};
    if (with_last({make_step("read", {name})}) || with_last({copy}) ||
        with_last({Step(copy).set("fallback", Shape{1})}))
      return true;
  }
  if (last.out().empty()) return false;

  // The same output under the same request, from an input or from a new array like it.
  copy.write_into(last.out());
  copy.request = last.request;
  const ArrayInfo& out = *checker.find(last.out());
  Step source = make_step("array").bind("source" + std::to_string(place)).set("shape", out.shape());
  for (const std::string& name : last.inputs) {
    copy.inputs = {name};
    if (with_last({copy})) return true;
  }
  copy.inputs = {source.result()};
  if (with_last({source, copy})) return true;
  // The operator may have worked in a layout of its own choice.
  const std::vector<std::string> tags = usual_layouts(out.shape().size());
  return std::any_of(tags.begin(), tags.end(), [&](const std::string& tag) {
    return with_last({source.set_word("layout", tag), copy});
  });
}

}  // namespace layoutfuzz
