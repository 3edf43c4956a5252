#include "triage/known/match.hpp"

#include <algorithm>
#include <cmath>
#include <csignal>
#include <cstring>
#include <limits>

#include <fmt/format.h>
#include <fnmatch.h>

#include <layoutfuzz/harness/tags.hpp>

#include "harness/language/edit.hpp"
#include "triage/known/graph_trigger.hpp"

namespace layoutfuzz {
namespace {

bool is_comparison(const std::string& name) { return holds("[gl][et]|eq|ne", {name}); }

// One wrong address shows in any of these ways, as the bytes around it happen to lie.
bool may_be_stray_access(const Failure& failure) {
  using enum FindingKind;
  if (failure.kind == crash) return failure.message.find(strsignal(SIGSEGV)) != std::string::npos;
  return std::ranges::count(std::array{value, bystander, padding, out_of_bounds, range, sanitizer},
                            failure.kind) > 0;
}

void describe_operand(Features& words, const std::string& role, const ArrayInfo& array,
                      const Checker& checker, const Program& program) {
  const auto add = [&](bool present, const char* word) {
    if (present) words.insert(role + ":" + word);
  };
  const StorageInfo& storage = checker.storage(array);
  const Shape& shape = array.shape();
  words.insert(role + "=" + print(shape));
  add(std::ranges::any_of(shape, [](Index dim) { return dim % 2 != 0; }), "odd");
  add(bytes_for(array.dtype, count(shape)) > std::numeric_limits<std::int32_t>::max(), "vast");
  add(array.dtype == DType::s8, "signed");
  add(array.parent != nullptr || !storage.layout.empty() || storage.chosen, "layout");
  add(shape.size() > 2 && (array.parent != nullptr || storage.layout != channels_last_tag(shape.size())),
      "not-channels-last");
  for (const ArrayInfo* view = &array; view->parent != nullptr; view = view->parent)
    add(program.steps[view->step].op->form == Form::reshape, "reshaped");
}

void describe_attribute(Features& words, const Attribute& attribute, const Call& call) {
  const std::string key = key_of(attribute, *call.step.op);
  const auto rank = std::ssize(call.target_of(attribute).shape());
  for (std::ptrdiff_t axis = 0; axis < rank; ++axis) {
    if ((attribute.mask >> axis & 1) != 0) words.insert(fmt::format("{}_axis={}", key, axis - rank));
  }
  for (auto group = attribute.groups.begin(); group != attribute.groups.end(); ++group) {
    if (*group > 1) words.insert(fmt::format("{}_shared={}", key, group - attribute.groups.end()));
  }
}

void describe_posts(Features& words, const Step& step, const Checker& checker, const Program& program) {
  std::vector<std::string> names;
  for (const PostOp& post : step.posts) {
    names.push_back(post.name);
    words.merge(words_of_post(post));
    if (post.condition.empty()) continue;
    const Step& maker = program.steps[checker.find(post.condition)->root().step];
    if (!maker.has("range") || maker.integers("range")[0] < 0) words.insert("condition=signed");
  }
  if (step.request == Request::add) names.emplace_back("sum");
  if (!names.empty()) words.insert(fmt::format("posts={}", fmt::join(names, ",")));
  for (const std::string& name : names) {
    if (std::ranges::count(names, name) > 1) words.insert("twice=" + name);
  }
}

}  // namespace

Features words_of_post(const PostOp& post) {
  Features words{"post=" + post.name};
  if (post.name != "sum") words.insert("post=" + find_operator(post.name)->family);
  // One code in oneDNN applies every post-op that has an operand.
  if (!post.operand.empty()) words.insert("post=binary");
  if (is_comparison(post.name)) words.insert("post=compare");
  return words;
}

Features words_of_step(const Program& program) {
  const Step& step = program.steps.back();
  const std::size_t last = program.steps.size() - 1;
  Features words = features_of(program, static_cast<int>(last));
  words.insert({"op=" + step.op->name, "family=" + step.op->family});
  if (step.op->is_call()) words.merge(words_of_graph(program));
  if (is_comparison(step.op->name)) words.insert("op=compare");
  if (!step.op->runs_on.empty()) words.insert("family=" + step.op->runs_on);
  if (step.op->computes() && step.word("threadpool") != "prompt") words.insert("late");

  Checker checker = checker_after(program, last);
  for (std::size_t i = 0; i < step.inputs.size(); ++i)
    describe_operand(words, fmt::format("in{}", step.place_of_input(i)), *checker.find(step.inputs[i]),
                     checker, program);
  if (step.op->key("cell") != nullptr) {
    for (std::size_t place = 0; place < step.op->operands.size(); ++place)
      words.insert((step.input_at(place) ? "with=" : "without=") + step.op->operands[place].name);
  }
  const Call call = checker.add(step);
  for (const ArrayInfo* operand : call.post_operands)
    describe_operand(words, "post", *operand, checker, program);
  for (std::size_t i = 0; i < step.results.size(); ++i)
    describe_operand(words, i == 0 ? "out" : fmt::format("out{}", step.results[i].place), *call.results[i],
                     checker, program);
  for (const Attribute& attribute : step.attributes) describe_attribute(words, attribute, call);
  describe_posts(words, step, checker, program);

  for (const Step& earlier : std::span(program.steps).first(last)) {
    if (earlier.op == step.op) words.insert("repeated");
    if (!earlier.has("values")) continue;
    for (const double value : earlier.value("values").numbers) {
      if (std::abs(value) >= 0x1p31 - 64) words.insert(std::isinf(value) ? "infinite" : "huge");
    }
  }
  return words;
}

Features words_of_failure(const Failing& failing, const std::string& isa, int threads) {
  const Failure& failure = failing.failure;
  Features words = words_of_step(failing.program);
  words.insert({fmt::format("kind={}", name_of(failure.kind)), "kernel=" + failure.kernel, "isa=" + isa,
                fmt::format("threads={}", threads)});
  // It names the other family's kernel after its own.
  if (!failing.program.steps.back().op->runs_on.empty())
    words.insert("kernel=" + failure.kernel.substr(failure.kernel.find('+') + 1));
  if (may_be_stray_access(failure)) words.insert("kind=stray");
  if (!failure.undocumented.empty()) words.insert(undocumented_feature);
  return words;
}

std::vector<std::string> patterns_of(const std::string& term) {
  std::vector<std::string> patterns;
  for (std::size_t start = term.starts_with('!') ? 1 : 0, end = 0; start < term.size(); start = end + 1) {
    end = std::min(term.find('|', start), term.size());
    patterns.push_back(term.substr(start, end - start));
  }
  return patterns;
}

bool fits(const std::string& pattern, const std::string& word) {
  return fnmatch(pattern.c_str(), word.c_str(), 0) == 0;
}

bool holds(const std::string& term, const Features& words) {
  const auto fits_a_word = [&](const std::string& pattern) {
    // Only the words that start as the pattern does, since each failure meets every line of the list.
    const std::string start = pattern.substr(0, pattern.find_first_of("*?[\\"));
    for (auto word = words.lower_bound(start); word != words.end() && word->starts_with(start); ++word) {
      if (fits(pattern, *word)) return true;
    }
    return false;
  };
  return std::ranges::any_of(patterns_of(term), fits_a_word) != term.starts_with('!');
}

bool all_hold(const Terms& terms, const Features& words) {
  return std::ranges::all_of(terms, [&](const std::string& term) { return holds(term, words); });
}

bool allows(const std::string& term, const Operator& op) {
  Features words{"op=" + op.name, "family=" + op.family};
  if (is_comparison(op.name)) words.insert("op=compare");
  return holds(term, words);
}

Terms terms_about(Terms terms, const std::vector<std::string>& topics) {
  const auto is_on_topic = [&](const std::string& pattern) {
    return std::ranges::any_of(topics, [&](const std::string& topic) { return pattern.starts_with(topic); });
  };
  std::erase_if(
      terms, [&](const std::string& term) { return !std::ranges::all_of(patterns_of(term), is_on_topic); });
  return terms;
}

}  // namespace layoutfuzz
