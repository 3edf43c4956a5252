#pragma once

#include "fuzz/generate/genes.hpp"
#include "fuzz/generate/history.hpp"

namespace layoutfuzz {

inline bool is_tiny_float(DType type) { return !is_integer(type) && size_of(type) == 1; }

/// What a rule writes one step with. The rule picks the shapes and the keys; the builder gives each operand
/// a layout and a past, and picks the output, the request and the post-ops. It takes the operator's
/// usage from its row, and every chance from the profile.
///
/// A step is either conventional, as a framework would write it (one type, one layout, the post-ops that
/// can be fused), or has all of these drawn apart for each operand.
class Builder {
 public:
  using Fusions = Operator::Fusions;
  using Types = Operator::Types;

  Builder(const Offer& offer, const Profile& profile, const Genes& genes);

  /// For the rule's own draws. Like the types, the sizes and the fusions, they recur between programs more
  /// often than histories do, so that oneDNN's cache spares many of them the building of a kernel.
  Random& random() { return problem_; }

  const Profile& profile() const { return profile_; }
  const Offer& offer() const { return offer_; }

  /// A shape of a rank that the operator takes, or of one of these: often that of a live array, which then is
  /// the first operand.
  Shape shape() { return shape(step_.op->usage.least_rank, step_.op->usage.most_rank); }
  Shape shape(Index least_rank, Index most_rank);

  /// Sizes around the widths of vectors; small ones; and, now and then, one past a kernel's blocking.
  Index channels();
  Index extent();
  Index long_extent();

  /// By how much the step may be larger than usual. It is 1 but for a few, which are large in several dims at
  /// once, since only such are split into blocks and between threads.
  Index scale() const { return scale_; }

  /// Picks the type of the step's data.
  void types();

  /// Picks the types of a product, and says whether its weights are integers, or they or its result tiny
  /// floats.
  bool product_types();

  /// Picks the types of a copy, which alone takes the tiny types at will.
  void copy_types();

  /// The type that was picked, or one that the rule picks itself for the data and for the result.
  DType type() const { return dtype_; }
  DType result_type() const { return result_type_.value_or(dtype_); }
  void set_types(DType data, DType result);

  /// For an operator whose operands each have a type and a layout of their own. The step leaves out the
  /// places that get none. Only a conventional step keeps to the wish's type and layout.
  void input_at(std::size_t place, Wish wish);

  /// Scales or zero points, after the inputs.
  void attribute(Attribute attribute, const Wish& wish);

  /// Operands, in the step's order.
  void data(const Shape& shape);
  void weights(const Shape& shape);
  void parameter(const Shape& shape);
  void condition(const Shape& shape);  ///< zeros and ones
  void mask(const Shape& shape);       ///< to be added, and so with minus infinity in it

  /// Into an axis of that length. If they `differ`, none mostly comes twice until all have come.
  void indices(const Shape& shape, Index length, bool differ = false);

  /// A shape that broadcasts to `shape`; just that one if the offer has no broadcasting.
  Shape broadcast_from(const Shape& shape);

  /// A parameter that suits an operator, such as a scale.
  double factor();

  Step& step() { return step_; }

  /// Ends the step. A conventional one has the post-ops of its row, or these.
  void finish(const Shape& result);
  void finish(const Shape& result, Fusions fusions);

  /// Ends a step that asks for some of its operator's results, which have these shapes.
  void finish_some(const std::vector<Shape>& results);

  /// The same, for results that each have a type and a layout of their own, or that this step cannot have.
  void finish_some(const std::vector<std::optional<Wish>>& results);

  /// Ends a step whose result has the shape of weights.
  void finish_weights(const Shape& result);

  /// The step that was ended last.
  const Step& written() const { return written_.back().step; }

  /// Runs that step again, with another shape for one input. Its other arrays follow.
  void repeat_resized(std::size_t input, const Shape& shape);

  // For the generator itself.

  /// Runs `write`, and takes back all that it wrote if that leaves the offer. True if it stands.
  bool attempt(const std::function<void()>& write);

  /// Why the last attempt that failed did.
  const std::string& refused() const { return refused_; }

  void begin(const Operator& op);

  /// Runs an earlier step again with one thing changed, to catch caches.
  void repeat();

  /// Steps on one storage that compute nothing: relayout, reuse, read or drop.
  void interlude();

  /// One of the small things that planners simplify, or must not: a view of a live array, an operator that
  /// changes nothing or only rearranges, or a write to an earlier array.
  void idiom();

  /// Writes to one of these operands of an earlier step, which a compiler has to have read by then.
  void overwrite(const std::vector<std::string>& operands);

  /// Makes the program so far the call of a graph. What gives the operands their pasts stays before it.
  void outline();

  /// Calls that graph again, with one thing changed about its arguments.
  void call_again(Step call);

  Random& chance() { return chance_; }
  History& history() { return history_; }

 private:
  struct Written {
    Step step;
    std::vector<Wish> wishes;  // of its inputs, then of its attributes
    Shape result;
  };

  DType any_type(Types types);
  DType index_type();
  DType offered_or(DType type, DType otherwise) const;
  std::string offered_or_row_major(std::string tag) const;
  DType parameter_type() const { return dtype_ == DType::f64 ? dtype_ : offered_or(DType::f32, dtype_); }
  Request any_request(bool may_add);
  std::optional<std::string> step_layout(const Shape& shape);
  const ArrayInfo& operand(const Wish& wish, bool is_data);
  void input(const Wish& wish, bool is_data);
  void keep_plain(Wish& wish);
  std::vector<double> unary_parameters(const Operator& op);
  PostOp binary_post_op(const Shape& result);
  PostOp select_post_op(const Shape& result);
  PostOp sum_post_op();
  Wish condition_wish(const Shape& shape);
  void draw_blocks(Attribute& attribute, const Operator::Quantizer& row, const Shape& target);
  Wish attribute_wish(const Attribute& attribute, const Operator::Quantizer& row, const Wish& target);
  bool suits(const Operator::Quantizer& row, const Wish& target) const;
  void add_attributes(const Wish& result);
  void add_modes();
  void add_posts(const Shape& result, Fusions fusions);
  Wish output_wish(const Shape& result, Fusions fusions);
  const ArrayInfo& output(const Wish& wish);
  void write_result_into(std::size_t result, const Wish& wish);
  void describe_result(const Wish& wish);
  void change_post_op(Step& step);
  void change_blocks(Step& step);
  void write_to_earlier(const ArrayInfo& source, const std::vector<const ArrayInfo*>& arrays);
  void write(std::size_t how, const ArrayInfo& source, const ArrayInfo& out);
  void update(const ArrayInfo& x);
  void choose_constants(Graph& graph);
  void choose_returned(Graph& graph);
  void differentiate(Step& call, const std::vector<Wish>& seeds);
  void overlap_arguments(Step& call, std::size_t place);
  void append_fitted(Step step, std::optional<Misfit> misfit);

  const Offer& offer_;
  const Profile& profile_;
  Genes genes_;
  Random chance_;
  Random problem_{0};  // for the keys, and then for the fusions
  Random types_{0}, sizes_{0}, fusions_{0};
  Random past_;  // the history's
  bool recurring_;
  int mixed_types_;
  int posts_;
  int overlap_;
  History history_;
  std::vector<Written> written_;
  std::string refused_;

  // About the current step.
  Step step_;
  std::vector<Wish> wishes_;
  bool conventional_ = false;
  bool int8_product_ = false;
  Index scale_ = 1;
  bool is_tiny_ = false;
  DType dtype_ = DType::f32;
  std::optional<DType> weights_type_;  // where it differs by design, as does the next
  std::optional<DType> result_type_;
  const ArrayInfo* lead_ = nullptr;
  std::optional<std::string> layout_;
  std::optional<std::uint64_t> twin_seed_;  // every data operand gets the same past
};

}  // namespace layoutfuzz
