#pragma once

#include <deque>
#include <unordered_map>

#include <layoutfuzz/harness/operator.hpp>

namespace layoutfuzz {

/// Caps on what one program may cost, which are checked before it runs.
struct Limits {
  double memory = 0x1p32;  ///< bytes at the peak, for the subject and the reference together
  double work = 1e10;      ///< elements visited and multiply-adds, over all steps
};

/// The steps from one look at all that is live to the next, when so many arrays are. The oracle looks after
/// every step unless there are hundreds, and then so that a step's share stays the same.
constexpr std::size_t steps_per_sweep(std::size_t live_arrays) {
  return live_arrays <= 256 ? 1 : live_arrays / 32;
}

/// What a program says about a storage.
struct StorageInfo {
  DType dtype = DType::f32;
  Shape dims;           ///< of its layout
  std::string layout;   ///< a canonical tag, or empty for row-major
  bool chosen = false;  ///< the layout is the subject's choice, so the program does not know it
  bool reused = false;
  bool retyped = false;
  Index capacity = 0;         ///< the bytes of its elements as first made
  std::vector<bool> defined;  ///< for each element, or empty if all are
  int handles = 0;
  double memory = 0;  ///< what it adds to the program's
};

/// What a program says about an array.
struct ArrayInfo {
  std::string name;
  int id = 0;       ///< arrays are numbered from 0, in the order in which they are made
  int storage = 0;  ///< and so are storages
  DType dtype = DType::f32;
  reference::View view;
  const ArrayInfo* parent = nullptr;  ///< of a view
  int step = 0;                       ///< the one that made it
  bool read_only = false;
  bool live = true;

  const Shape& shape() const { return view.shape; }

  /// The array that is no view, and that this one is or was made from.
  const ArrayInfo& root() const;

  /// Whether it is all of its storage, in order.
  bool is_whole() const;

  /// Whether it sees its storage's elements as another type.
  bool is_bitcast() const { return dtype != root().dtype; }
};

bool share_elements(const ArrayInfo& a, const ArrayInfo& b);

/// The dims that the tag of a `relayout` of `x` applies to.
Shape relayout_dims(const Step& step, const ArrayInfo& x);

/// A valid step with its names looked up.
struct Call {
  const Step& step;
  std::vector<const ArrayInfo*> inputs;
  std::vector<const ArrayInfo*>
      post_operands;                  ///< of the post-ops, in their order; a condition after its operand
  const ArrayInfo* output = nullptr;  ///< the first of `results`, if there are any
  std::vector<const ArrayInfo*> attribute_operands = {};  ///< one for each of the step's attributes
  /// What it makes or writes: an array for each of the step's results, then any scales that it computes.
  std::vector<const ArrayInfo*> results = {};

  /// Of a graph's call: each of the graph's steps, on the arrays of this call. Those that it makes and does
  /// not return have ended.
  std::vector<Call> body = {};
  /// What the call means: those steps, and between and after them the ones that give its results.
  std::vector<Call> inlined = {};

  /// The array that an attribute applies to.
  const ArrayInfo& target_of(const Attribute& attribute) const {
    return attribute.target == Attribute::of_result ? *output : *inputs[attribute.target];
  }

  /// The result that holds the scales which it computes, or null.
  const ArrayInfo* written_scales() const {
    return results.size() > step.results.size() ? results.back() : nullptr;
  }

  bool makes(std::size_t result) const { return result < step.results.size() && step.results[result].is_new; }
  bool makes_output() const { return makes(0); }

  /// The step's request for a result that `out=` names, and else `write`.
  Request request_for(std::size_t result) const {
    return result < step.results.size() && !makes(result) ? step.request : Request::write;
  }

  /// Whether the old contents of that result have a part in its new ones.
  bool reads_output(std::size_t result = 0) const;

  /// The inputs, the operands of post-ops and of attributes, then the step's results that are not new.
  std::vector<const ArrayInfo*> operands() const;
};

/// Follows a program step by step, and knows its arrays at each point.
class Checker {
 public:
  explicit Checker(Limits limits = {}) : limits_(limits) {}
  Checker(const Checker&) = delete;
  Checker(Checker&&) = default;
  Checker& operator=(Checker&&) = default;

  /// Takes the next step, or throws `InvalidProgram` and changes nothing. The call refers to `step`.
  Call add(const Step& step);

  /// Null if the name was never bound.
  const ArrayInfo* find(std::string_view name) const;
  const std::deque<ArrayInfo>& arrays() const { return arrays_; }
  const StorageInfo& storage(const ArrayInfo& array) const { return storages_[array.storage]; }
  std::size_t storages() const { return storages_.size(); }
  bool is_defined(const ArrayInfo& array) const;

  /// The work of the steps so far.
  double work() const { return work_ + spared_; }

 private:
  // The array that a graph's constant parameter was given first.
  struct Constant {
    std::shared_ptr<const Graph> graph;
    std::size_t place = 0;
    const ArrayInfo* array = nullptr;
    bool is_written = false;
  };

  Call resolve(const Step& step);
  void add_call(Call& call);
  void check_constants(const Call& call);
  const ArrayInfo& look_up(const Step& step, const std::string& name) const;
  void check_form(const Step& step) const;
  void charge(const Step& step, double work, double lasting, double passing);
  const ArrayInfo* bind(const std::string& name, ArrayInfo array);
  const ArrayInfo* add_storage(const std::string& name, StorageInfo storage);
  const ArrayInfo* add_reuse(const Step& step, const ArrayInfo& x);
  void add_relayout(const Step& step, const ArrayInfo& x);
  void add_computation(Call& call);
  void check_defined(const Call& call) const;
  void define(const ArrayInfo& array);
  void end(ArrayInfo& array);

  Limits limits_;
  std::deque<ArrayInfo> arrays_;
  std::vector<StorageInfo> storages_;
  std::unordered_map<std::string_view, int> names_;  // the keys lie in `arrays_`
  std::deque<Step> inlined_;
  std::vector<Constant> constants_;
  int steps_ = 0;
  double memory_ = 0;
  double work_ = 0;
  std::size_t live_arrays_ = 0;
  double spared_ = 0;  // the work that the tight loop makes light of, and no limit counts
};

/// Throws `InvalidProgram` at the first step that is not valid. Gives the program's work.
double validate(const Program& program, Limits limits = {});

}  // namespace layoutfuzz
