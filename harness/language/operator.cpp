#include <algorithm>
#include <array>
#include <unordered_map>

#include <fmt/core.h>

#include "harness/language/operators/families.hpp"

namespace layoutfuzz {

Key Key::integer(std::string name, std::optional<double> fallback, double least) {
  return {std::move(name), Type::integer, fallback ? Value{{*fallback}} : Value{}, false, least};
}

Key Key::number(std::string name, double fallback) { return {std::move(name), Type::number, {{fallback}}}; }

Key Key::dims(std::string name, std::optional<double> each, double least) {
  Key key = integer(std::move(name), each, least);
  key.type = Type::dims;
  return key;
}

Key Key::word(std::string name, std::vector<std::string_view> choices) {
  return {std::move(name), Type::word, {{}, std::string(choices[0])}, false, 0, choices};
}

Key Key::needed() && {
  required = true;
  return std::move(*this);
}

Key Key::usually(std::vector<double> numbers) && {
  usual = std::move(numbers);
  return std::move(*this);
}

Key Key::mode() && {
  is_mode = true;
  return std::move(*this);
}

Key Key::never_drawn() && {
  is_drawn = false;
  return std::move(*this);
}

Key Key::per_axis() && {
  is_per_axis = true;
  return std::move(*this);
}

void Signature::fail(const std::string& cause) const {
  throw InvalidProgram(step.line, step.op->name + ": " + cause);
}

void Signature::expect(std::size_t input, const Shape& wanted) const {
  if (shapes[input] == wanted) return;
  const std::string& name = step.inputs[input];
  throw InvalidProgram(step.line,
                       fmt::format("{}: '{}' has shape {}, but must have {}", step.op->name, name,
                                   print(shapes[input]), print(wanted)),
                       Misfit{name, wanted});
}

void Signature::expect_rank(std::size_t input, Index least, Index most) const {
  if (rank(input) >= least && rank(input) <= most) return;
  fail(fmt::format("'{}' has shape {}, but must have {} dims", step.inputs[input], print(shapes[input]),
                   least == most ? std::to_string(least) : fmt::format("{} to {}", least, most)));
}

void Signature::expect_broadcasts(std::size_t input, const Shape& to) const {
  const Shape fitted = fitted_to_broadcast(shapes[input], to);
  if (fitted == shapes[input]) return;
  const std::string& name = step.inputs[input];
  throw InvalidProgram(step.line,
                       fmt::format("{}: '{}' has shape {}, which does not broadcast to {}", step.op->name,
                                   name, print(shapes[input]), print(to)),
                       Misfit{name, fitted});
}

const Shape& Signature::given_shape() const {
  if (!target) fail("needs shape= or out=");
  return *target;
}

Index Signature::axis() const {
  const Index axis = step.value("axis").numbers.empty() ? rank(0) - 1 : step.integer("axis");
  if (axis < 0 || axis >= rank(0))
    fail(fmt::format("'{}' has shape {}, and no axis {}", step.inputs[0], print(shapes[0]),
                     std::max<Index>(axis, 0)));
  return axis;
}

Shape fitted_to_broadcast(const Shape& shape, const Shape& to) {
  Shape fitted(shape.end() - std::min(std::ssize(shape), std::ssize(to)), shape.end());
  std::transform(fitted.rbegin(), fitted.rend(), to.rbegin(), fitted.rbegin(),
                 [](Index dim, Index full) { return dim == 1 ? 1 : full; });
  return fitted;
}

Shape broadcast_shape(const Shape& a, const Shape& b) {
  Shape shape = a;
  if (b.size() > a.size()) shape.insert(shape.begin(), b.size() - a.size(), 1);
  std::transform(b.rbegin(), b.rend(), shape.rbegin(), shape.rbegin(),
                 [](Index other, Index dim) { return dim == 1 ? other : dim; });
  return shape;
}

const Key* Operator::key(std::string_view key_name) const {
  const auto found =
      std::find_if(keys.begin(), keys.end(), [&](const Key& key) { return key.name == key_name; });
  return found == keys.end() ? nullptr : &*found;
}

std::optional<Operator::Domain> Operator::domain(std::size_t place) const {
  const auto found = usage.domains.find(place);
  return found == usage.domains.end() ? std::nullopt : std::optional(found->second);
}

std::span<const Operator> operators() {
  static const Table table = [] {
    Table rows;
    for (const auto add : {add_arrays, add_movement, add_indexing, add_binary, add_eltwise, add_reduction,
                           add_convolution, add_matmul, add_pooling, add_normalization, add_transformer,
                           add_recurrent, add_depthwise, add_training}) {
      add(rows);
    }
    const Key dtype{.name = "dtype",
                    .type = Key::Type::word,
                    .choices = {reference::dtype_names.begin(), reference::dtype_names.end()}};
    const Key implementation = Key::word("implementation", {"first", "second", "third", "fourth", "fifth",
                                                            "sixth", "seventh", "eighth"})
                                   .mode();
    constexpr std::array trained_families{
        "conv",    "deconv",  "conv_depthwise", "dense",      "eltwise",  "prelu",      "pool", "resample",
        "shuffle", "softmax", "batch_norm",     "layer_norm", "rms_norm", "group_norm", "lrn"};
    for (Operator& row : rows) {
      if (row.family.empty()) row.family = row.name;
      if (std::ranges::count(trained_families, row.family) > 0 && row.results == 1)
        row.keys.push_back(Key::word("propagation", {"inference", "training"}).mode());
      if (!row.usage.quantizers.empty()) row.keys.push_back(Key::word("scalars", {"memory", "host"}).mode());
      if (row.computes())
        row.keys.insert(row.keys.end(),
                        {dtype,
                         {"layout", Key::Type::layout},
                         Key::integer("fallback", 0),
                         Key::word("scratchpad", {"user", "library"}).mode(),
                         Key::word("threadpool", {"late", "prompt", "half", "one"}).mode().never_drawn(),
                         Key::integer("span", 0).mode().never_drawn(),
                         implementation});
      if (row.computes() || row.is_view())
        row.keys.push_back(
            Key::word("spelling", {"usual", "method", "operator", "foreach", "composed"}).never_drawn());
    }
    return rows;
  }();
  return table;
}

const Operator* find_operator(std::string_view name) {
  static const auto index = [] {
    std::unordered_map<std::string_view, const Operator*> by_name;
    for (const Operator& op : operators()) by_name[op.name] = &op;
    return by_name;
  }();
  const auto found = index.find(name);
  return found == index.end() ? nullptr : found->second;
}

std::vector<double> default_parameters(std::string_view post_op) {
  if (post_op == "sum") return {1};
  std::vector<double> parameters;
  for (const Key& key : find_operator(post_op)->keys) {
    if (key.type == Key::Type::number) parameters.push_back(key.fallback.numbers[0]);
  }
  return parameters;
}

Step make_step(std::string_view op, std::vector<std::string> inputs) {
  return {.op = find_operator(op), .inputs = std::move(inputs)};
}

}  // namespace layoutfuzz
