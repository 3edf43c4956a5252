#include "audit/record/programs.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "audit/record/arrays.hpp"
#include "harness/language/edit.hpp"
#include "harness/language/graph_edit.hpp"

namespace layoutfuzz::record {
namespace {

using Kind = Argument::Kind;

const Table& table() {
  static const Table all = [] {
    Table made;
    for (const auto add : {add_pointwise, add_movement, add_products, add_statistics}) add(made);
    return made;
  }();
  return all;
}

// As the table has it, or empty for an operator of another library.
std::string_view row_name(const AtenCall& call) {
  std::string_view name = call.op;
  if (!name.starts_with("aten.")) return "";
  name.remove_prefix(std::string_view("aten.").size());
  return name.substr(0, name.size() - (name.ends_with('_') && !name.ends_with("__") ? 1 : 0));
}

// The language's parameters are f32.
void round_numbers(std::vector<Argument>& arguments) {
  for (Argument& argument : arguments) {
    round_numbers(argument.parts);
    if (argument.kind == Kind::real) argument.number = reference::nearest(argument.number, DType::f32);
  }
}

// Gives the results that the call makes, and writes the others where it asks.
Results write_call(Writer& w, const AtenCall& call) {
  const auto row = table().rows.find(row_name(call));
  if (row == table().rows.end()) throw Unrunnable{"the table of PyTorch's operators lacks it"};
  // These are other operators, such as `max` of two tensors.
  if (call.overload == "other" || call.overload == "dtype") throw Unrunnable{"the table lacks this overload"};
  w.begin(call);
  Results results = row->second(w);
  std::size_t place = 0;
  for (const Argument& argument : call.arguments) {
    if (!argument.is_written || argument.name.starts_with("running_")) continue;
    if (place >= results.size() || !results[place])
      throw Unrunnable{"the language leaves out a result that it writes"};
    const Array out = w.operand(argument);
    w.write(*results[place], out);
    results[place++].reset();
  }
  return results;
}

// The text of an argument in the key `aten`. python/layoutfuzz/pytorch/pinned.py reads it.
std::string pinned(const Writer& w, const Argument& argument) {
  switch (argument.kind) {
    case Kind::none:
      return "None";
    case Kind::boolean:
      return argument.number != 0 ? "True" : "False";
    case Kind::integer:
      return fmt::to_string(argument.integers()[0]);
    case Kind::real:
      return std::isfinite(argument.number) ? fmt::format("{:#}", argument.number)
                                            : fmt::to_string(argument.number);
    case Kind::text:
      return "'" + argument.word + "'";
    case Kind::tensor: {
      const Tensor& tensor = argument.tensor;
      const auto place =
          std::ranges::find(w.parameters, tensor, &Writer::Parameter::tensor) - w.parameters.begin();
      const std::string form = tensor.packing == "blocked"                         ? "blocked"
                               : tensor.is_opaque()                                ? "opaque"
                               : tensor.dtype == "int64" || tensor.dtype == "bool" ? tensor.dtype
                                                                                   : "";
      return fmt::format("${}{}{}", place, form.empty() ? "" : ".", form);
    }
    case Kind::list: {
      std::vector<std::string> parts;
      parts.reserve(argument.parts.size());
      for (const Argument& part : argument.parts) parts.push_back(pinned(w, part));
      return fmt::format("[{}]", fmt::join(parts, ","));
    }
    default:
      return "torch." + argument.word;
  }
}

std::string pinned(const Writer& w, const AtenCall& call, const Shape& returned) {
  std::vector<std::string> arguments;
  for (const Argument& argument : call.arguments) {
    static const std::set<std::string> options{"layout", "device", "pin_memory", "memory_format"};
    if (argument.kind != Kind::none || !options.contains(argument.name))
      arguments.push_back(argument.name + ":" + pinned(w, argument));
  }
  return fmt::format("{}.{}({})[{}]{}{}{}", call.op.substr(call.op.find('.') + 1), call.overload,
                     fmt::join(arguments, ","), fmt::join(returned, ","),
                     call.has_gradients ? "+gradients" : "", call.may_use_onednn ? "" : "+native",
                     call.fp32.empty() ? "" : "+" + call.fp32);
}

std::string graph_text(const Writer& w, const std::string& name, const std::vector<std::string>& returned,
                       const std::vector<std::string>& constants = {}) {
  std::string text = "graph " + name;
  for (const Writer::Parameter& parameter : w.parameters) text += " " + parameter.array.name;
  if (!constants.empty()) text += fmt::format(" constant={}", fmt::join(constants, ","));
  for (const Step& step : w.written) text += "\n" + print(step);
  return fmt::format("{}\nreturn {}\n", text, fmt::join(returned, " "));
}

// "y0,y1 = call graph a b", or the same with `grad` if there are `seeds`.
std::string call_line(const std::string& graph, const std::vector<Writer::Parameter>& arguments,
                      std::size_t results, const std::string& prefix, const std::vector<std::string>& of = {},
                      const std::vector<std::string>& seeds = {}) {
  std::string line;
  for (std::size_t i = 0; i < (of.empty() ? results : of.size()); ++i)
    line += fmt::format("{}{}{}", i > 0 ? "," : "", prefix, i);
  line += fmt::format("{}{} {}", line.empty() ? "" : " = ", of.empty() ? "call" : "grad", graph);
  for (const Writer::Parameter& argument : arguments) line += " " + argument.array.name;
  if (!of.empty()) line += fmt::format(" of={} seed={}", fmt::join(of, ","), fmt::join(seeds, ","));
  return line + "\n";
}

void state_call(const AtenCall& recorded, const Limits& limits, Writer& w, Stated& stated) {
  const auto backward = table().backward_rows.find(row_name(recorded));
  const std::optional<Forward> forward =
      backward == table().backward_rows.end() ? std::nullopt : backward->second(recorded);
  if (forward && recorded.overload != "default") throw Unrunnable{"the table lacks this overload"};
  AtenCall call = forward ? forward->call : recorded;
  round_numbers(call.arguments);
  for (const Argument* tensor : std::as_const(call).tensors()) w.declare(tensor->name, tensor->tensor);
  const Results results = write_call(w, call);
  if (forward) {
    w.multiply_adds *= 2;
    w.require_wide();
  }
  if (!w.refusal.empty()) throw Unrunnable{w.refusal};

  std::vector<Writer::Parameter> arrays = w.parameters;
  std::vector<std::string> returned, seeds, of;
  Shape places;
  for (std::size_t place = 0; place < results.size(); ++place) {
    const std::optional<Tensor> seed =
        forward && place < forward->seeds.size() ? forward->seeds[place] : std::nullopt;
    if (!results[place] || (forward && !seed)) continue;
    returned.push_back(results[place]->name);
    places.push_back(static_cast<Index>(place));
    if (seed)
      arrays.push_back(
          {{seeds.emplace_back(fmt::format("seed{}", place)), seed->shape, type_named(seed->dtype)}, *seed});
  }
  for (const std::string& name : forward ? forward->of : std::vector<std::string>()) {
    of.push_back(w.array_of(call[name].tensor).name);
    if (std::ranges::count(of, of.back()) > 1) throw Unrunnable{"it differentiates by one tensor twice"};
  }
  const std::string name =
      "aten_" + std::string(row_name(call).substr(row_name(call).starts_with('_') ? 1 : 0));
  Program program =
      parse(arrays_for(arrays, stated.notes) + graph_text(w, name, returned) +
            call_line(name, w.parameters, returned.size(), forward ? "gradient" : "result", of, seeds));
  validate(program, limits);
  program.steps.back().set_word("aten", pinned(w, call, places));
  stated.program = std::move(program);
  for (const Writer::Parameter& one : w.parameters) {
    if (one.tensor.packing == "packed" || one.tensor.packing == "aliased")
      stated.stand_in = fmt::format(
          "its {} opaque tensor cannot be made again, and it passes with a plain one", one.tensor.packing);
  }
}

// The step of a view in a region. Nothing if the call is no view.
std::optional<Array> view_in_region(Writer& w, const AtenCall& call) {
  const std::string_view name = row_name(call);
  const auto is_one_of = [&](const std::set<std::string_view>& names) {
    return !call.op.ends_with('_') && names.contains(name);
  };
  w.begin(call);
  if (is_one_of({"unfold"})) {
    return w("unfold", {w["self"]},
             fmt::format("axis={} size={} step={}", w.axis("dimension", w["self"].rank()), w.integer("size"),
                         w.integer("step")));
  }
  if (call.op == "aten.view" && call.overload == "dtype")
    return w("bitcast", {w["self"]}, fmt::format("dtype={}", name_of(type_named(w.word("dtype")))));
  if (is_one_of({"slice", "select"})) return view_of(w, w["self"]);
  if (is_one_of({"t"})) return w["self"].rank() < 2 ? w["self"] : w.transposed(w["self"], 0, 1);
  if (is_one_of({"transpose"}))
    return w.transposed(w["self"], w.axis("dim0", w["self"].rank()), w.axis("dim1", w["self"].rank()));
  if (is_one_of({"view", "_unsafe_view", "unsqueeze", "squeeze", "expand"}))
    return w(name == "expand" ? "expand" : "reshape", {w["self"]},
             "shape=" + print(call.results.at(0).shape));
  if (!is_one_of({"permute"})) return std::nullopt;
  Shape order = w.integers("dims");
  for (Index& axis : order) axis += axis < 0 ? std::ssize(order) : 0;
  return w("permute", {w["self"]}, fmt::format("order={}", fmt::join(order, ",")));
}

Program state_region(const Region& region, bool with_first_call) {
  const Region::Trace& trace = region.trace.value();
  Writer w;
  std::vector<std::string> constants, of, returned, seeds, notes;
  std::vector<Writer::Parameter> first;
  for (std::size_t i = 0; i < trace.arguments.size(); ++i) {
    // The calls of the trace could not tell two equal arguments apart.
    const std::string name = w.declare(fmt::format("x{}", i), trace.arguments[i]).name;
    if (w.parameters.size() != i + 1) throw Unrunnable{"it has one argument twice"};
    if (region.is_frozen && trace.are_constant[i]) constants.push_back(name);
    if (trace.are_differentiated[i]) of.push_back(name);
  }
  for (AtenCall call : trace.calls) {
    round_numbers(call.arguments);
    const std::optional<Array> view = view_in_region(w, call);
    const Results results = view ? Results(*view) : write_call(w, call);
    for (std::size_t i = 0; i < std::min(results.size(), call.results.size()); ++i) {
      if (results[i]) w.identify(call.results[i], *results[i]);
    }
  }
  if (!w.refusal.empty()) throw Unrunnable{w.refusal};
  if (!region.wrong.starts_with("the gradient")) of.clear();
  std::vector<Writer::Parameter> arrays = w.parameters, earlier_arrays;
  for (const Tensor& tensor : trace.returned) {
    const Array& result = w.array_of(tensor);
    if (!of.empty() && is_integer(result.dtype)) continue;
    returned.push_back(result.name);
    if (of.empty()) continue;
    const Tensor seed{tensor.shape, tensor.dtype, row_major_strides(tensor.shape), 0,
                      -1 - static_cast<int>(seeds.size())};
    arrays.push_back(
        {{seeds.emplace_back(fmt::format("seed{}", seeds.size())), result.shape, result.dtype}, seed});
  }
  for (std::size_t i = 0; with_first_call && i < w.parameters.size(); ++i) {
    Writer::Parameter& one = first.emplace_back(w.parameters[i]);
    if (i >= trace.first_arguments.size() || std::ranges::count(constants, one.array.name) > 0) continue;
    one.array.name = "first_" + one.array.name;
    one.tensor = trace.first_arguments[i];
    earlier_arrays.push_back(one);
  }
  return parse(
      arrays_for(earlier_arrays, notes) + arrays_for(arrays, notes) +
      graph_text(w, "region", returned, constants) +
      (with_first_call ? call_line("region", first, returned.size(), "first_result") : "") +
      call_line("region", w.parameters, returned.size(), of.empty() ? "result" : "gradient", of, seeds));
}

// Why `work` finds that the language cannot state something, or nothing. A row need not look whether a call
// has the dims that PyTorch requires.
std::string refusal_of(const std::function<void()>& work) try {
  work();
  return "";
} catch (const Unrunnable& refusal) {
  return refusal.reason;
} catch (const InvalidProgram& invalid) {
  return std::string("the language cannot state it: ") + invalid.what();
} catch (const std::out_of_range&) {
  return "the language cannot state it at these sizes";
}

}  // namespace

Role role_of(const AtenCall& call) {
  static const std::set<std::string_view> idle{"empty",
                                               "empty_like",
                                               "empty_strided",
                                               "empty_permuted",
                                               "new_empty",
                                               "new_empty_strided",
                                               "_unsafe_view",
                                               "unsafe_split",
                                               "unsafe_split_with_sizes",
                                               "_local_scalar_dense",
                                               "set",
                                               "resize",
                                               "is_same_size",
                                               "is_pinned",
                                               "record_stream",
                                               "_assert_async",
                                               "_assert_scalar",
                                               "_assert_tensor_metadata",
                                               "_has_same_storage_numel",
                                               "sym_constrain_range_for_size",
                                               "_fused_sdp_choice"};
  static const std::set<std::string_view> random{
      "rand",        "rand_like", "randn",      "randn_like", "randint",   "randint_like",
      "randperm",    "random",    "uniform",    "normal",     "bernoulli", "multinomial",
      "exponential", "geometric", "log_normal", "cauchy",     "poisson"};
  const std::string_view name = row_name(call);
  return idle.contains(name) ? Role::computes_nothing : random.contains(name) ? Role::draws : Role::computes;
}

Stated state(const AtenCall& call, const Limits& limits) {
  Stated stated;
  Writer w;
  stated.refusal = refusal_of([&] { state_call(call, limits, w, stated); });
  const auto is_named = [&](const char* word) { return call.op.find(word) != std::string::npos; };
  const bool is_product =
      std::ranges::any_of(std::array{"conv", "linear", "mm", "matmul", "attention", "rnn", "lstm", "gru"},
                          is_named) &&
      !is_named("gamma") && !is_named("bilinear") && !is_named("cumm");
  if (is_product && w.multiply_adds == 0 && !stated.refusal.empty()) return stated;
  stated.multiply_adds = std::max(w.multiply_adds, 1.0);
  for (const Argument& argument : call.arguments) {
    double elements = static_cast<double>(count(argument.tensor.shape));
    for (const Argument& part : argument.parts)
      elements += part.is_number() ? 0 : static_cast<double>(count(part.tensor.shape));
    stated.multiply_adds = std::max(stated.multiply_adds, elements);
  }
  return stated;
}

Program unpinned(Program program) {
  program.steps.back().keys.erase("aten");
  return program.steps.back().of.empty() ? inlined(program) : program;
}

std::optional<Program> state(const Region& region, const Limits& limits) {
  for (const bool with_first_call : {true, false}) {
    if (!region.trace || (with_first_call && region.trace->first_arguments == region.arguments)) continue;
    Program program;
    if (refusal_of([&] { validate(program = state_region(region, with_first_call), limits); }).empty())
      return program;
  }
  return std::nullopt;
}

}  // namespace layoutfuzz::record
