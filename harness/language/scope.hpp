#pragma once

#include <set>

#include <layoutfuzz/harness/program.hpp>

namespace layoutfuzz {

/// The graphs of a text that is being parsed, and the names in the one that is open. It checks all that needs
/// no shapes, and so holds for a graph that is never called too. Each member throws `InvalidProgram`.
class Scope {
 public:
  void open(Graph header, int line);
  bool is_open() const { return open_.has_value(); }

  /// Adds a step to the open graph.
  void add(Step step);
  void close(std::vector<std::string> returned, int line);

  /// The text has ended.
  void finish() const;

  std::shared_ptr<const Graph> graph_named(const std::string& name, int line) const;

 private:
  void bind(const std::string& name, int line);
  void look_up(const std::string& name, int line) const;

  std::map<std::string, std::shared_ptr<const Graph>> graphs_;
  std::optional<Graph> open_;
  int opened_at_ = 0;
  std::set<std::string> names_;
};

}  // namespace layoutfuzz
