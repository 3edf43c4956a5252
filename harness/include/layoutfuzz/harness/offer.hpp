#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <layoutfuzz/harness/checker.hpp>

namespace layoutfuzz {

/// Why a subject does not run a step. Nothing if it does.
using Skip = std::optional<std::string>;

/// The layouts beside row-major, which every subject has.
enum class Layouts {
  channels_last,   ///< acb, acdb, acdeb and so on
  permuted,        ///< any order of the axes, channels last among them
  channel_blocks,  ///< row-major with the channels in blocks, as aBcd8b
  blocked,         ///< any blocked tag of oneDNN, channel blocks among them
};

/// Which elements the output of a step may share with its inputs. Views of one storage that share no element
/// are always allowed. The operators that work element by element are `copy`, `sum`, `prelu` and the
/// families `binary`, `eltwise` and `eltwise_grad`.
enum class Overlap {
  none,
  first_input,  ///< element by element, the output may be exactly the first input, as in `x += y`
  any_input,    ///< element by element, it may be exactly any input
  any,          ///< whatever overlaps, the result is as if all inputs were read before the output is written
};

/// What a write through one array means for the other arrays of its storage.
enum class Aliasing {
  shared,  ///< they see it: views are true aliases
  loose,   ///< a view may be a copy, so after a write the others are neither compared nor used again
};

/// Parts of the language that a subject has only if it says so, since an adapter that does not know one would
/// take the step for another.
enum class Extension {
  operators,       ///< those whose row has `is_extension`, such as `select`, where `operators` is empty
  attributes,      ///< scales and zero points as arrays: `Step::attributes`
  modes,           ///< the keys that say how to compute, such as `fpmath`
  post_ops,        ///< `prelu` and `select`, and the zero point and the type of `sum`
  infinities,      ///< arrays hold them, and steps that read one are compared
  results,         ///< a step asks for other results than the first: `Call::results`
  named_operands,  ///< it leaves out some operands and has others: `Step::input_at`
  graphs,          ///< it takes `call` and `grad` whole. Any other subject gets their steps one by one
};

/// What a subject can do. Generated, mutated and reduced programs keep to it, and the oracle counts any other
/// step as skipped without showing it to the subject. `array`, `read` and `drop` are always offered.
///
/// By default all is offered but the extensions, and the types of four bits and the floats of eight. A new
/// subject does best to begin with `Offer::minimal` and add to that.
struct Offer {
  /// The operators that compute; empty for all. `binary`, `eltwise` and `eltwise_grad` name whole families.
  std::vector<std::string> operators;
  std::vector<DType> dtypes{DType::f32, DType::f64, DType::bf16, DType::f16,
                            DType::s32, DType::s8,  DType::u8};
  bool mixed_types = true;  ///< the operands and the output of a step may differ in type, and `reuse` retypes

  std::size_t least_rank = 0;  ///< of every array, weights and biases included
  std::size_t most_rank = max_rank;
  bool empty_arrays = true;  ///< a dim may be 0
  bool broadcasting = true;  ///< in `binary`, `prelu`, `matmul` and post-ops

  std::vector<Layouts> layouts{Layouts::permuted, Layouts::blocked};
  /// `unfold`, `as_strided` and `bitcast` may be added. With the last, `make`, `read` and `relayout` must
  /// keep every bit of the elements, such as the sign of a zero.
  std::vector<Form> views{Form::slice, Form::at, Form::reshape, Form::permute, Form::expand};
  bool stepped_slices = true;  ///< `slice` takes a `step` above 1
  Aliasing aliasing = Aliasing::shared;
  bool relayout = true;

  /// Reused storage has to be filled, so this needs `Request::write`, and brings a plain `copy x out=y` with
  /// it, of one shape and type, whether or not `operators` has `copy`.
  bool reuse = true;

  /// For steps with `out=`. With none, every operator makes a new array. `inplace` needs some `overlap`.
  std::vector<Request> requests{Request::write, Request::inplace, Request::add, Request::null};
  Overlap overlap = Overlap::any;
  bool post_ops = true;

  /// Whatever the fields cannot say, such as "no dilation" or "`matmul` in f32 only": the reason, for a step
  /// that is not offered. It sees each step that passes the fields, without the keys that have their defaults
  /// unless the program spells them out. Its answer must depend on the call alone. With `Extension::graphs`
  /// it sees each step of a graph, and then the graph's call.
  std::function<Skip(const Call&)> refuses;

  /// Each step is one kernel that takes its operands as they are. Programs then keep mostly to what such a
  /// kernel accepts, and the primitives of another subject's failure are tried here.
  bool single_kernels = false;
  bool moves_through_f32 = false;  ///< `relayout` and `read` may round an s32 to the nearest f32

  /// Failures in two kernels are two bugs. Not for a subject that picks its kernels by the CPU.
  bool kernel_identifies_bug = false;

  std::vector<Extension> extensions = {};
  bool overlapping_windows = true;  ///< an `unfold` or an `as_strided` of `views` may overlap itself

  /// With `Extension::graphs`, so many in a hundred generated programs are built around a graph.
  int graph_percent = 35;

  /// The words of the key `spelling` that it tells apart. The generator draws them.
  std::vector<std::string> spellings = {};
  /// Those of a call's key `compile`, the cheapest first. The reducer tries them before anything else.
  std::vector<std::string> lesser_compilations = {};

  double cost = 1;  ///< the factor on the time that a step has, and on that for reducing a failure

  /// Every type and every view too, and every extension but `graphs`.
  static Offer everything();

  /// These operators on whole row-major f32 arrays of any rank, none empty, each result a new array.
  static Offer minimal(std::vector<std::string> operators);
};

/// Whether the offer has that operator.
bool offers(const Offer& offer, const Operator& op);

bool offers(const Offer& offer, DType dtype);
bool offers(const Offer& offer, Request request);
bool offers(const Offer& offer, Layouts layouts);
bool offers(const Offer& offer, Extension extension);

/// The extensions but `operators` that a step needs.
std::vector<Extension> extensions_of(const Step& step);

/// Whether it has that kind of step. For `Form::compute`, it has.
bool offers(const Offer& offer, Form form);

/// `tag` is canonical, or empty for row-major.
bool offers_layout(const Offer& offer, std::string_view tag);

/// What about an array's type or shape is not offered.
Skip refusal(const Offer& offer, const ArrayInfo& array);

/// Follows a program step by step, and says which steps keep to an offer.
class Admission {
 public:
  explicit Admission(const Offer& offer) : offer_(&offer) {}

  /// Takes the next step. Nothing if it keeps to the offer; else why not, and the step counts as not run.
  Skip admit(const Call& call);

  /// Whether `array` is a loose alias of one that has been written since.
  bool is_stale(const ArrayInfo& array) const;

 private:
  Skip admit_call(const Call& call);

  struct Write {
    int through = 0;  // the array
    int arrays = 0;   // how many there were
  };

  const Offer* offer_;
  std::map<int, Write> last_writes_;  // by storage
  int arrays_ = 0;
};

/// Why the first step of a valid program that does not keep to the offer does not. Nothing if all do.
Skip refusal(const Offer& offer, const Program& program);

}  // namespace layoutfuzz
