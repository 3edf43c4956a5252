#include "harness/language/scope.hpp"

#include <utility>

#include <fmt/core.h>

#include <layoutfuzz/harness/operator.hpp>

namespace layoutfuzz {

void Scope::open(Graph header, int line) {
  if (open_)
    throw InvalidProgram(line, fmt::format("graphs do not nest, and '{}' has had no 'return'", open_->name));
  if (graphs_.contains(header.name))
    throw InvalidProgram(line, fmt::format("there is already a graph '{}'", header.name));
  open_ = std::move(header);
  opened_at_ = line;
  names_.clear();
  for (const std::string& name : open_->parameters) bind(name, line);
  for (const std::string& name : open_->constants) {
    if (!names_.contains(name))
      throw InvalidProgram(line, fmt::format("constant: '{}' is no parameter of '{}'", name, open_->name));
  }
}

void Scope::add(Step step) {
  if (!step.op->may_stand_in_graph()) {
    throw InvalidProgram(step.line, fmt::format("{} cannot stand in a graph, and '{}' has had no 'return'",
                                                step.op->name, open_->name));
  }
  for (const std::string& name : std::as_const(step).uses()) look_up(name, step.line);
  for (const Destination& one : step.results) {
    if (one.is_new) bind(one.name, step.line);
  }
  open_->steps.push_back(std::move(step));
}

void Scope::close(std::vector<std::string> returned, int line) {
  if (!open_) throw InvalidProgram(line, "'return' closes a graph, and none is open");
  for (const std::string& name : returned) look_up(name, line);
  open_->returned = std::move(returned);
  graphs_[open_->name] = std::make_shared<const Graph>(*open_);
  open_.reset();
}

void Scope::finish() const {
  if (open_) throw InvalidProgram(opened_at_, fmt::format("graph '{}' has no 'return'", open_->name));
}

std::shared_ptr<const Graph> Scope::graph_named(const std::string& name, int line) const {
  const auto found = graphs_.find(name);
  if (found != graphs_.end()) return found->second;
  throw InvalidProgram(
      line, open_ ? fmt::format("a call cannot stand in a graph, and '{}' has had no 'return'", open_->name)
                  : fmt::format("no graph before this line is named '{}'", name));
}

void Scope::bind(const std::string& name, int line) {
  if (!names_.insert(name).second)
    throw InvalidProgram(
        line, fmt::format("'{}' is already bound in '{}', and a name is bound once", name, open_->name));
}

void Scope::look_up(const std::string& name, int line) const {
  if (names_.contains(name)) return;
  throw InvalidProgram(
      line, fmt::format("no array of '{}' is named '{}'; a graph sees only its parameters and its own",
                        open_->name, name));
}

}  // namespace layoutfuzz
