#pragma once

#include <set>

#include "harness/language/gradients.hpp"

namespace layoutfuzz {

/// Differentiates in reverse mode, by writing further steps. That is what `grad` means. Each array that is no
/// view has an adjoint, and so has each parameter, whatever its argument is a view of.
class Tape {
 public:
  using Emit = StepWriter::Emit;

  /// For a `grad` whose inputs are looked up.
  Tape(const Call& call, const Emit& emit);

  /// Emits a step of the graph, which with the names of this call is `inner`. Before it come copies of those
  /// inputs that it or a later step overwrites.
  Call forward(const Step& own, Step inner);

  /// Emits the steps that give the results of the `grad`.
  void backward();

 private:
  struct Node {
    const ArrayInfo* array = nullptr;
    Node* root = nullptr;
    const Node* parent = nullptr;              // of a view
    const Step* maker = nullptr;               // likewise
    bool is_active = false;                    // of a root: by now it depends on what is differentiated by
    std::vector<const ArrayInfo*> terms = {};  // of a root's adjoint
  };

  struct Entry {
    Call call;
    std::vector<const ArrayInfo*> saved;  // its inputs as they were
    std::vector<Node*> inputs;            // null where it was not active
    std::vector<Node*> results;
    bool is_active = false;
  };

  explicit Tape(StepWriter& writer) : write_(writer) {}

  Node& add_root(const std::string& name, const ArrayInfo& array);
  void record(const Step& own, const Call& call, std::vector<const ArrayInfo*> saved);
  void unwind();
  void reverse(const Entry& entry, const ArrayInfo& dy);
  void reverse_parts(const Entry& entry, const ArrayInfo& dy, const GradientRule& rule);
  void add(const Node& node, const ArrayInfo& term);
  const ArrayInfo* total(Node& root);
  const ArrayInfo* take(const Node& node, bool is_overwritten);
  const ArrayInfo& seen_through(const Node& view, const ArrayInfo& like_root);

  const Call* call_ = nullptr;
  std::optional<StepWriter> own_writer_;
  StepWriter& write_;
  std::set<std::string> overwritten_;  // the graph's names whose storage one of its steps writes
  std::map<std::string, Node> nodes_;
  std::vector<Entry> entries_;
};

}  // namespace layoutfuzz
