#include "harness/language/tape.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

namespace layoutfuzz {
namespace {

std::set<std::string> overwritten_in(const Graph& graph) {
  std::map<std::string, std::string> roots;
  for (const std::string& name : graph.parameters) roots[name] = name;
  std::set<std::string> written;
  for (const Step& step : graph.steps) {
    for (const Destination& one : step.results) {
      if (one.is_new)
        roots[one.name] = step.op->is_view() && !step.inputs.empty() ? roots[step.inputs[0]] : one.name;
      if (!one.is_new) written.insert(roots[one.name]);
    }
  }
  for (const auto& [name, root] : roots) {
    if (written.contains(root)) written.insert(name);
  }
  return written;
}

[[noreturn]] void lacks_gradient(const Step& step, std::string_view what) {
  throw InvalidProgram(step.line, fmt::format("grad: {} has no gradient", what));
}

}  // namespace

Tape::Tape(const Call& call, const Emit& emit)
    : call_(&call),
      own_writer_(std::in_place, emit, call.step.graph->name),
      write_(*own_writer_),
      overwritten_(overwritten_in(*call.step.graph)) {
  const std::vector<std::string>& parameters = call.step.graph->parameters;
  for (std::size_t i = 0; i < parameters.size(); ++i) add_root(parameters[i], *call.inputs[i]);
  for (const std::size_t place : call.step.of) {
    const ArrayInfo& argument = *call.inputs[place];
    if (is_integer(argument.dtype))
      Signature{call.step}.fail(
          fmt::format("'{}' is {}, and integers have no gradient", argument.name, name_of(argument.dtype)));
    nodes_[parameters[place]].is_active = true;
  }
}

Tape::Node& Tape::add_root(const std::string& name, const ArrayInfo& array) {
  Node& node = nodes_[name];
  return node = {&array, &node};
}

Call Tape::forward(const Step& own, Step inner) {
  std::vector<const ArrayInfo*> saved(own.inputs.size(), nullptr);
  const bool is_active = own.op->computes() && std::ranges::any_of(own.inputs, [&](const std::string& name) {
                           return nodes_.at(name).root->is_active;
                         });
  for (std::size_t i = 0; is_active && i < saved.size(); ++i) {
    const ArrayInfo& x = *nodes_.at(own.inputs[i]).array;
    saved[i] = overwritten_.contains(own.inputs[i]) ? &write_.reshaped(x, x.shape()) : &x;
  }
  Call call = write_.emit(std::move(inner));
  record(own, call, std::move(saved));
  return call;
}

void Tape::record(const Step& own, const Call& call, std::vector<const ArrayInfo*> saved) {
  if (own.op->is_view()) {
    const Node& parent = nodes_.at(own.inputs[0]);
    nodes_[own.result()] = {call.output, parent.root, &parent, &call.step};
    return;
  }
  if (call.output == nullptr || own.request == Request::null) return;
  Entry entry{call, std::move(saved)};
  const GradientRule* rule = gradient_rule(own);
  const auto active = [&](const std::string& name) {
    Node& node = nodes_.at(name);
    const bool passes = node.root->is_active && node.array->dtype == node.root->array->dtype;
    const auto is_whole_numbers = [](const ArrayInfo* result) { return is_integer(result->dtype); };
    return passes && !(is_integer(call.output->dtype) && std::ranges::all_of(call.results, is_whole_numbers))
               ? &node
               : nullptr;
  };
  const bool is_flat = rule != nullptr && !rule->derive && !rule->decompose && own.posts.empty();
  for (const std::string& name : own.inputs) entry.inputs.push_back(is_flat ? nullptr : active(name));
  entry.is_active = std::ranges::any_of(entry.inputs, [](const Node* node) { return node != nullptr; });
  // A post-op may read any of the arrays that the step names.
  for (const std::string& name :
       own.posts.empty() && own.attributes.empty() ? std::vector<std::string>() : own.uses())
    entry.is_active = entry.is_active || active(name) != nullptr;
  for (std::size_t i = 0; i < own.results.size(); ++i) {
    Node& out =
        call.makes(i) ? add_root(own.results[i].name, *call.results[i]) : nodes_.at(own.results[i].name);
    out.root->is_active =
        entry.is_active || (out.root->is_active && (out.parent != nullptr || call.reads_output(i)));
    entry.results.push_back(&out);
  }
  entries_.push_back(std::move(entry));
}

void Tape::backward() {
  const Graph& graph = *call_->step.graph;
  for (std::size_t i = 0; i < graph.returned.size(); ++i) {
    const Node& node = nodes_.at(graph.returned[i]);
    const ArrayInfo& seed = *call_->inputs[graph.parameters.size() + i];
    if (seed.shape() != node.array->shape()) {
      throw InvalidProgram(call_->step.line,
                           fmt::format("grad: the seed '{}' has shape {}, but '{}' has {}", seed.name,
                                       print(seed.shape()), graph.returned[i], print(node.array->shape())),
                           Misfit{seed.name, node.array->shape()});
    }
    // Also where no gradient passes, a seed must hold something.
    const ArrayInfo& copy = write_.reshaped(seed, seed.shape());
    if (node.root->is_active && node.array->dtype == node.root->array->dtype) add(node, copy);
  }
  unwind();
  for (const Destination& one : call_->step.results) {
    Node& parameter = nodes_.at(graph.parameters[call_->step.of[one.place]]);
    const ArrayInfo* sum = total(parameter);
    const ArrayInfo& gradient =
        sum != nullptr ? *sum : write_.filled(parameter.array->shape(), 0, parameter.array->dtype);
    write_.emit(make_step("copy", {gradient.name}).bind(one.name));
  }
}

void Tape::unwind() {
  for (auto entry = entries_.rbegin(); entry != entries_.rend(); ++entry) {
    for (std::size_t i = 0; i < entry->results.size(); ++i) {
      const ArrayInfo* dy = take(*entry->results[i], entry->call.request_for(i) != Request::add);
      if (dy != nullptr && entry->is_active) reverse(*entry, *dy);
    }
  }
}

void Tape::reverse(const Entry& entry, const ArrayInfo& dy) {
  const Step& step = entry.call.step;
  if (!step.posts.empty() || !step.attributes.empty())
    lacks_gradient(step, "a step with post-ops, scales or zero points");
  const GradientRule* rule = gradient_rule(step);
  if (rule == nullptr) lacks_gradient(step, step.op->name);
  if (rule->decompose) return reverse_parts(entry, dy, *rule);
  for (std::size_t i = 0; i < entry.inputs.size(); ++i) {
    if (entry.inputs[i] == nullptr || count(entry.saved[i]->shape()) == 0) continue;
    if (const ArrayInfo* term = rule->derive({write_, step, entry.saved, dy, i}))
      add(*entry.inputs[i], *term);
  }
}

// Writes the step again as simpler ones, on a tape of their own.
void Tape::reverse_parts(const Entry& entry, const ArrayInfo& dy, const GradientRule& rule) {
  Tape parts(write_);
  // One array may be two of the inputs.
  std::vector<const ArrayInfo*> inputs;
  for (std::size_t i = 0; i < entry.saved.size(); ++i) {
    const ArrayInfo& x =
        *inputs.emplace_back(&write_.reshaped(*entry.saved[i], entry.saved[i]->shape(), wide(dy.dtype)));
    parts.add_root(x.name, x).is_active = entry.inputs[i] != nullptr;
  }
  write_.listener = [&](const Call& call) { parts.record(call.step, call, call.inputs); };
  const ArrayInfo& y = rule.decompose({write_, entry.call.step, inputs, dy, 0});
  write_.listener = nullptr;
  parts.add(parts.nodes_.at(y.name), dy);
  parts.unwind();
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (const ArrayInfo* term = parts.total(parts.nodes_.at(inputs[i]->name))) add(*entry.inputs[i], *term);
  }
}

// The same views, of another array. Some need what they view to be contiguous.
const ArrayInfo& Tape::seen_through(const Node& view, const ArrayInfo& like_root) {
  if (view.parent == nullptr) return like_root;
  const ArrayInfo& parent = seen_through(*view.parent, like_root);
  if (view.array->dtype != view.parent->array->dtype)
    lacks_gradient(*view.maker, "a write through a view as another type");
  Step again = *view.maker;
  again.inputs = {parent.view.contiguous() ? parent.name : write_.reshaped(parent, parent.shape()).name};
  return write_(std::move(again));
}

void Tape::add(const Node& node, const ArrayInfo& term) {
  const ArrayInfo& root = *node.root->array;
  if (count(term.shape()) == 0) return;
  const ArrayInfo* whole =
      term.dtype == root.dtype ? &term : &write_.reshaped(term, term.shape(), root.dtype);
  if (node.parent != nullptr)
    whole = &write_.sent_back(*whole, seen_through(node, write_.numbered(root.shape())), root.shape());
  node.root->terms.push_back(whole);
}

// In one step, so that its bound holds for any order of the terms.
const ArrayInfo* Tape::total(Node& root) {
  if (root.terms.size() > 1) root.terms = {&write_(step_on("sum", root.terms))};
  return root.terms.empty() ? nullptr : root.terms[0];
}

// The adjoint of an array that a step has written. What it held before has none, if the step replaced that.
const ArrayInfo* Tape::take(const Node& node, bool is_overwritten) {
  const ArrayInfo* whole = count(node.array->shape()) == 0 ? nullptr : total(*node.root);
  if (whole == nullptr) return nullptr;
  const ArrayInfo& part = seen_through(node, *whole);
  if (!is_overwritten) return &part;
  node.root->terms.clear();
  if (node.parent == nullptr) return whole;
  const Shape& shape = whole->shape();
  const ArrayInfo& written = write_.sent_back(write_.filled(part.shape(), 1, DType::f32),
                                              seen_through(node, write_.numbered(shape)), shape);
  node.root->terms = {&write_(step_on("select", {&write_.filled({}, 0, whole->dtype), whole, &written}))};
  return &part;
}

}  // namespace layoutfuzz
