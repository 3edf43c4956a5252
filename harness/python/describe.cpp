#include "harness/python/describe.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <layoutfuzz/harness/fill.hpp>
#include <layoutfuzz/harness/tags.hpp>

namespace layoutfuzz::python {
namespace {

// Python reads these words, and takes a number without a point for an integer.
std::string real(double number) {
  if (std::isinf(number)) return number > 0 ? "Infinity" : "-Infinity";
  const std::string text = fmt::to_string(number);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

std::string listed(const std::vector<std::string>& items) {
  return fmt::format("[{}]", fmt::join(items, ","));
}

// A parameter counts as rounded to f32. Only in f64 would the number as it was written give another result.
std::string value_of(const Key& key, const Value& value, bool is_f64) {
  using enum Key::Type;
  if (!value.word.empty()) return Json(value.word).dump();
  std::vector<std::string> items;
  for (const double one : value.numbers) {
    items.push_back(key.type != number && key.type != numbers ? std::to_string(static_cast<Index>(one))
                                                              : real(is_f64 ? static_cast<float>(one) : one));
  }
  return key.type == integer || key.type == number ? items.at(0) : listed(items);
}

std::string keys_of(const Call& call) {
  const Step& step = call.step;
  if (step.op->form == Form::array) {
    std::vector<std::string> values;
    for (const double value : fill(step, call.output->dtype, count(call.output->shape())))
      values.push_back(real(value));
    const std::string& tag = step.word("layout");
    return fmt::format(R"("layout":"{}","values":{})", is_row_major(tag) ? "" : tag, listed(values));
  }
  const auto is_wide = [](const ArrayInfo* x) { return x->dtype == DType::f64 || x->dtype == DType::s32; };
  const bool is_f64 = std::ranges::any_of(call.results, is_wide) || std::ranges::any_of(call.inputs, is_wide);
  std::string text;
  for (const Key& key : step.op->keys) {
    const Value& value = step.value(key.name);
    if (key.is_mode || (value == Value() && !step.has(key.name))) continue;
    text += fmt::format(R"({}"{}":{})", text.empty() ? "" : ",", key.name, value_of(key, value, is_f64));
  }
  return text;
}

std::string_view overlap_with_results(const ArrayInfo& x, const Call& call) {
  std::string_view overlap;
  for (std::size_t i = 0; i < call.results.size(); ++i) {
    const ArrayInfo& out = *call.results[i];
    if (call.makes(i) || !share_elements(x, out)) continue;
    if (x.shape() != out.shape() || x.dtype != out.dtype || !x.view.same_elements(out.view)) return "part";
    overlap = "same";
  }
  return overlap;
}

std::string row_of(const std::string& name, const ArrayInfo& x, std::string_view overlap, bool is_new,
                   std::size_t place) {
  return fmt::format(R"(["{}","{}",[{}],{},"{}",{},{}])", name, name_of(x.dtype), fmt::join(x.shape(), ","),
                     x.storage, overlap, is_new, place);
}

std::string graph_of(const Call& call);

// `named` is the call's step, or the step of a graph that it stands for, which has the graph's own names.
std::string step_of(const Step& named, const Call& call) {
  const Operator& op = *named.op;
  std::vector<std::string> inputs, results;
  for (std::size_t i = 0; i < call.inputs.size(); ++i) {
    const ArrayInfo& x = *call.inputs[i];
    inputs.push_back(row_of(named.inputs[i], x, overlap_with_results(x, call), false,
                            op.is_call() ? i : named.place_of_input(i)));
  }
  for (std::size_t i = 0; i < named.results.size(); ++i)
    results.push_back(
        row_of(named.results[i].name, *call.results[i], "", call.makes(i), named.place_of_result(i)));
  return fmt::format(
      R"({{"op":"{}","family":"{}","keys":{{{}}},"inputs":{},"results":{},"request":"{}","is_view":{},)"
      R"("is_elementwise":{}{}}})",
      op.name, op.family, keys_of(call), listed(inputs), listed(results),
      request_names[static_cast<std::size_t>(named.request)], op.is_view(), op.traits.elementwise,
      op.is_call() ? graph_of(call) : "");
}

std::string graph_of(const Call& call) {
  const Graph& graph = *call.step.graph;
  std::vector<std::string> parameters, steps;
  std::vector<std::size_t> constants;
  for (std::size_t place = 0; place < graph.parameters.size(); ++place) {
    parameters.push_back(row_of(graph.parameters[place], *call.inputs[place], "", false, place));
    if (graph.is_constant(place)) constants.push_back(place);
  }
  for (std::size_t i = 0; i < graph.steps.size(); ++i) steps.push_back(step_of(graph.steps[i], call.body[i]));
  return fmt::format(R"(,"of":[{}],"graph":{{"parameters":{},"constants":[{}],"steps":{},"returned":{}}})",
                     fmt::join(call.step.of, ","), listed(parameters), fmt::join(constants, ","),
                     listed(steps), Json(graph.returned).dump());
}

[[noreturn]] void refuse_word(const char* field, const std::string& word, const std::string& others) {
  throw std::invalid_argument(fmt::format("the offer's {} has '{}', which is not {}", field, word, others));
}

template <class Enum>
Enum named(const char* field, const std::string& word, std::span<const std::string_view> names) {
  const auto found = std::ranges::find(names, word);
  if (found == names.end()) refuse_word(field, word, fmt::format("one of {}", fmt::join(names, ", ")));
  return static_cast<Enum>(found - names.begin());
}

template <class Enum>
std::vector<Enum> all_named(const Json& fields, const char* field, std::span<const std::string_view> names) {
  std::vector<Enum> all;
  for (const Json& word : fields.at(field)) all.push_back(named<Enum>(field, word, names));
  return all;
}

// A family stands for the members that an adapter can be expected to know.
std::vector<std::string> operators_named(const std::vector<std::string>& words) {
  std::vector<std::string> names;
  for (const std::string& word : words) {
    const std::size_t before = names.size();
    for (const Operator& op : operators()) {
      if (op.computes() && offers({{word}}, op) && (op.name == word || !op.traits.is_extension))
        names.push_back(op.name);
    }
    if (names.size() == before) refuse_word("operators", word, "an operator");
  }
  if (names.empty()) throw std::invalid_argument("the offer has no operators");
  return names;
}

}  // namespace

std::string describe(const Call& call) {
  return call.step.op->form == Form::array ? describe(*call.output, call.step.word("layout"))
                                           : step_of(call.step, call);
}

std::string describe(const ArrayInfo& array, const std::string& layout) {
  return fmt::format(
      R"({{"op":"array","family":"array","keys":{{"layout":"{}"}},"inputs":[],"results":[{}]}})",
      is_row_major(layout) ? "" : layout, row_of(array.name, array, "", true, 0));
}

std::vector<std::pair<std::string, std::string>> describe(const Program& program) {
  std::vector<std::pair<std::string, std::string>> steps;
  Checker checker({HUGE_VAL, HUGE_VAL});
  for (const Step& step : program.steps) {
    const Call call = checker.add(step);
    if (step.op->form == Form::read) continue;
    std::string& values = steps.emplace_back(describe(call), "").second;
    if (step.op->form == Form::array)
      values = bytes_of_numbers(fill(step, call.output->dtype, count(call.output->shape())));
  }
  return steps;
}

Offer offer_from(const Json& fields) {
  using Names = std::vector<std::string_view>;
  Offer offer = Offer::minimal(operators_named(fields.at("operators")));
  offer.dtypes = all_named<DType>(fields, "dtypes", std::span(reference::dtype_names).first(7));
  offer.layouts =
      all_named<Layouts>(fields, "layouts", Names{"channels_last", "permuted", "channel_blocks", "blocked"});
  offer.requests = all_named<Request>(fields, "requests", request_names);
  offer.aliasing = named<Aliasing>("aliasing", fields.at("aliasing"), Names{"shared", "loose"});
  offer.overlap =
      named<Overlap>("overlap", fields.at("overlap"), Names{"none", "first_input", "any_input", "any"});
  constexpr std::array extensions{Extension::infinities, Extension::results, Extension::named_operands,
                                  Extension::graphs};
  for (const std::size_t place : all_named<std::size_t>(
           fields, "extensions", Names{"infinities", "results", "named_operands", "graphs"}))
    offer.extensions.push_back(extensions[place]);
  for (const Json& word : fields.at("views")) {
    const Operator* view = find_operator(word.get_ref<const std::string&>());
    if (view == nullptr || !view->is_view()) refuse_word("views", word, "a view");
    offer.views.push_back(view->form);
  }
  Names spellings = find_operator("copy")->key("spelling")->choices;
  std::ranges::copy(find_operator("call")->key("spelling")->choices, std::back_inserter(spellings));
  all_named<int>(fields, "spellings", spellings);
  all_named<int>(fields, "lesser_compilations", find_operator("call")->key("compile")->choices);
  offer.stepped_slices = true;
  fields.at("mixed_types").get_to(offer.mixed_types);
  fields.at("least_rank").get_to(offer.least_rank);
  fields.at("most_rank").get_to(offer.most_rank);
  fields.at("empty_arrays").get_to(offer.empty_arrays);
  fields.at("broadcasting").get_to(offer.broadcasting);
  fields.at("reuse").get_to(offer.reuse);
  fields.at("graph_percent").get_to(offer.graph_percent);
  fields.at("spellings").get_to(offer.spellings);
  fields.at("lesser_compilations").get_to(offer.lesser_compilations);
  fields.at("kernel_identifies_bug").get_to(offer.kernel_identifies_bug);
  fields.at("cost").get_to(offer.cost);
  return offer;
}

}  // namespace layoutfuzz::python
