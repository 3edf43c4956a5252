#pragma once

#include <array>
#include <map>
#include <string_view>
#include <vector>

#include <layoutfuzz/harness/offer.hpp>
#include <layoutfuzz/harness/random.hpp>

namespace layoutfuzz {

/// How often the generator does what, for one kind of subject. The offer says what is possible; this says
/// what is likely. An `int` is a chance in percent unless it is called a weight, and an array has the weights
/// of the alternatives that its comment lists. The defaults suit a framework, which takes any mix of
/// operands.
struct Profile {
  /// Chances that each program draws anew around these, and sometimes leaves out: swarm testing.
  struct Habits {
    int view = 42;
    int reuse = 12;
    int relayout = 12;
    int odd_layout = 70;     ///< any but row-major
    int extreme_values = 5;  ///< of the programs have most arrays near the ends of their types, or infinite
    int large_values =
        0;  ///< have whole numbers in the hundreds, whose sums of products outgrow narrow types
  };

  struct Programs {
    std::array<int, 5> steps{25, 30, 25, 14, 6};  ///< one to five that compute
    int recurring = 50;                           ///< its problems are among a few hundred for each operator
    int mixed_types = 35;                         ///< a habit: an operand has a type of its own
    int posts = 28;                               ///< a habit: a step has post-ops
    int overlap = 30;                             ///< a habit: two operands share a storage
    int repeat = 32;                              ///< after a step, an earlier one runs again
    int interlude = 25;                           ///< after a step comes one that computes nothing
  };

  struct Steps {
    std::map<std::string_view, int> families;   ///< the weight of each family of operators
    std::map<std::string_view, int> epilogues;  ///< the same, for what follows a product in a graph
    int other_family = 4;                       ///< the weight of one that is not listed
    int simplest_member = 40;                   ///< a family's first operator is taken without a draw
    int conventional = 35;                      ///< one type, one layout, and the post-ops of its row
    int twin_pasts = 20;                 ///< the data operands of a conventional step have the same past
    std::array<int, 3> scales{1, 0, 0};  ///< the usual size, 6 times that, 24 times
    int tiny = 8;  ///< every dim is 1 to 4 instead, so that layouts and broadcasts coincide
    int fallback = 16;
    int read = 12;  ///< its result is read at once
  };

  struct Shapes {
    int of_live_array = 45;
    int of_latest_array = 50;  ///< among the live ones
    Index most_live_elements = 5000;
    bool of_empty_array = false;
    std::array<int, max_rank + 1> ranks{6, 16, 36, 34, 60, 36, 10, 1, 1, 1, 1, 1, 1};  ///< from 0
    int channels_on_any_axis = 20;
    std::vector<Index> budgets{60, 150, 150, 300, 300, 1200};  ///< of elements; one is picked
    int long_dim = 2;
    Index long_budget = 8000;
    int empty_dim = 2;
    int square = 0;   ///< the last two dims are equal
    int picture = 0;  ///< from rank 3: few images and channels, and room for windows. Twice that for an image
    int even_window = 0;  ///< it is the same on each axis, as in a model

    int any_channels = 12;     ///< instead of a number around a vector's width
    int middling_extent = 10;  ///< instead of a small one
    int any_long_extent = 40;  ///< instead of one around a power of two
    int large_channels = 60;   ///< in a step of a larger scale
    int any_large_channels = 50;
    int large_extent = 50;
    int long_tail = 3;  ///< channels, a factor, a slice or a part of a window lie far beyond the usual

    /// What stays in a broadcast operand: all, one number, one a channel, one a column, any axes.
    std::array<int, 5> broadcasts{22, 15, 23, 10, 30};
    int broadcast_keeps_axis = 50;
    int broadcast_drops_rank = 20;

    std::array<int, 6> refactored_ranks{2, 2, 3, 3, 4, 2};  ///< of another shape of the same count, from 0
    int factor_to_channels = 30;
  };

  struct Types {
    std::array<int, 13> weights{100, 10, 24, 14, 12, 24, 24, 3, 3, 2, 2, 2, 1};  ///< in the order of `DType`
    int mostly_floats = 85;  ///< such an operator gets a float type
    int int8_product = 35;
    int int8_bias_of_any_type = 40;
    int small_int8_weights = 75;  ///< with which no kernel may saturate
    int full_range = 25;          ///< an operand of an int8 product takes any number of its type

    // Of a matmul, unless it is int8. Convolutions have the second too.
    int decompression = 45;  ///< floats with narrower weights
    int tiny_floats = 10;
    int other_weights = 25;  ///< than s8, in an int8 matmul
    int tiny_copy = 15;      ///< a copy has a tiny type on one side
  };

  struct Layouts {
    int channels_last = 20;  ///< a weight, as are the next three
    int permuted = 12;
    int channel_blocks = 43;
    int blocked = 25;
    int common_blocks = 0;  ///< a blocked tag is one that kernels are written for

    // For the one layout of a conventional step.
    int usual = 55;  ///< channels last or in blocks
    int usual_is_channels_last = 45;
    int usual_is_channels_last_in_int8 = 85;
    int plain_matrix = 0;  ///< a matrix is kept out of blocks
    int transposed_matrix = 35;
  };

  struct Views {
    bool describable = false;  ///< only those that a memory descriptor can express
    int slice = 55;            ///< a weight, as are the next seven
    int at = 12;
    int permute = 12;
    int expand = 6;
    int reshape = 15;
    int unfold = 6;
    int as_strided = 6;
    int bitcast = 4;
    int live_unfold = 0;  ///< the last two weights again, for a view of an array that a graph has already
    int live_bitcast = 0;
    int reshapes_only_row_major = 0;  ///< a library of strides can view few other layouts so
    int windows_overlap = 60;         ///< where they are only read
    int gap = 40;                     ///< before each stride of an `as_strided`, and between windows
    int strides_in_order = 50;        ///< the last axis has the smallest
    int bitcast_keeps_bits = 40;      ///< it is not refilled, where those are mostly ordinary numbers
    int slice_of_first_axis = 35;
    int slice_without_step = 78;
    int via_pointer = 0;
    int via_pointer_with_gaps = 0;  ///< between the blocks of the slice, which strides cannot describe
    int at_first_axis = 50;
    int expanded_dim = 50;
    int expanded_rank = 30;
    int has_room_for_sibling = 20;  ///< the parent of a slice is twice as long
    int alias_is_sibling = 70;      ///< of a slice, moved along its axis
    int alias_keeps_order = 60;     ///< it is not transposed
    int alias_is_strided = 20;      ///< it is an `as_strided`
    int output_is_bitcast = 4;      ///< of the input that it covers
  };

  struct Storage {
    int unusual_values = 12;
    int infinities = 8;  ///< among those
    int relayout_to_other_dims = 40;
    int reuse_keeps_type = 50;
    int relayout_after_reuse = 50;
    int longer_past = 25;  ///< it was re-laid or reused once more before it is reused
  };

  struct Operands {
    int existing = 25;    ///< an input is a live array, if one fits
    bool aliases = true;  ///< operands may overlap in any way, and not only as oneDNN's docs allow
    int own_layout = 0;   ///< a later data operand leaves the layout of a conventional step
    int packed_weights = 0;
    int packed_matrix = 0;
    int plain_weights = 0;  ///< in a conventional step
    int transposed_weights = 50;
    bool plain_parameters = false;           ///< in a conventional step
    int whole_parameter = 50;                ///< a plain one is no view
    int boolean_condition = 92;              ///< else it has other numbers than 0 and 1 too
    int narrow_indices = 25;                 ///< they have any integer type, and not s32
    std::array<int, 3> indices{60, 25, 15};  ///< on the axis, also beyond its ends, whatever an array holds
    int omitted = 20;                        ///< an optional one before those that a step needs
    int drawn_parameters = 60;               ///< a number key is not left at its default
  };

  struct Products {
    int long_dim = 4;
    Index smaller_by = 8;  ///< divides the most multiply-adds
    int of_any_shape = 0;  ///< the first factor has a shape like any other operand's, and so may be live
    int empty_dim = 2;
    int empty_dim_is_rows = 0;
    int bias = 35;          ///< of `matmul`
    int flat_weights = 30;  ///< of `dense`, on an image
  };

  struct Outputs {
    int existing = 58;                          ///< `out=`
    std::array<int, 4> requests{66, 0, 29, 5};  ///< in the order of `Request`
    bool adds_unfused = true;  ///< a conventional step has `req=add` though its row has no sum
    int is_input = 65;         ///< an output that overlaps an input is exactly that
    int says_inplace = 70;
    int own_type = 2;  ///< in a conventional step that does not convert
    int own_layout = 0;
    int own_layout_of_copy = 70;
    int copy_to_other_dims = 30;
    int row_major_matrix = 0;
    int row_major_vector = 0;  ///< a matrix of one row or column
    int named_layout = 35;     ///< of a new array
    int each_result = 70;      ///< a step asks for it, where the operator has several
    int beside_result = 25;    ///< one that exists already lies in the storage of another
    int placed_weights = 100;  ///< a conventional gradient of weights is an output like any other
  };

  struct Posts {
    std::array<int, 6> counts{60, 25, 15};  ///< from one
    int sum = 35;                           ///< a weight, as are the next two
    int unary = 30;
    int binary = 40;
    int may_fuse = 50;  ///< those that only some releases fuse are among them
    int lone_sum = 70;  ///< where only sums fuse, there is one
    int unscaled_sum = 50;
    int shifted_sum = 30;  ///< on integers, it has a zero point
    int retyped_sum = 20;
    int select = 7;  ///< in the place of a binary one
    int prelu = 9;
    int simplest_member = 30;
    int usual_layout = 70;  ///< the step's for an operand of the result's shape, and else row-major
  };

  struct Attributes {
    int of_narrow_types = 70;  ///< a step with integers or tiny floats has some
    int of_floats = 10;
    int each = 42;                                   ///< of those that its row lists
    std::array<int, 3> in_product{45, 68, 24};       ///< the same, on a product's source, weights and result
    int defining = 84;                               ///< the same, for output scales and MX scales
    int output_scales = 15;                          ///< instead, where the source can have scales
    std::array<int, 4> source_masks{62, 17, 15, 6};  ///< one for all, one axis, groups, any axes
    std::array<int, 4> weight_masks{16, 36, 42, 6};
    std::array<int, 4> result_masks{75, 20, 0, 5};
    int usual_axis = 80;    ///< the rows of a matmul's source, or the columns of the others
    int whole_groups = 70;  ///< the depth of a quantized matmul is a multiple of 16 or more
    /// Than f32 or s32, where any mask will do: on the source, the weights and the result.
    std::array<int, 3> other_type{22, 35, 9};
    int narrow_zero_points = 75;  ///< instead, for the weights' zero points, which are stored as weights are
    int powers_of_two = 88;
    int small_zero_points = 70;
    int reductions = 35;  ///< of a matmul whose weights have zero points
  };

  /// A step has a mode other than the default.
  struct Modes {
    int fpmath = 7;
    int accumulation = 4;
    int library_scratchpad = 3;
    int runtime = 10;
    int other_sizes = 70;  ///< one with run-time dims runs again on them
    int smaller_pool = 0;
    int span = 0;  ///< of a step that has an operand with gaps
  };

  struct Repeats {
    /// An input is another, is refilled, is re-laid, or is another view of its storage; a key, a post-op, the
    /// blocks of an attribute, the request or the operator differs.
    std::array<int, 9> changes{14, 12, 8, 14, 22, 16, 20, 5, 6};
    int of_latest = 50;
    int adds_post = 15;          ///< where there are some already
    bool keeps_layouts = false;  ///< of the inputs that are made anew
  };

  struct Interludes {
    int goes_on = 45;   ///< with the same storage
    int relayout = 35;  ///< a weight, as are the rest
    int read = 40;
    int reuse = 15;
    int drop = 10;
  };

  /// For a program that is built around a graph.
  struct Graphs {
    std::array<int, 7> steps{14, 24, 24, 17, 11, 6, 4};  ///< one to seven operators, beside the idioms
    int idiom = 42;               ///< before each, and after the last; then as likely another
    int epilogue = 0;             ///< after a product; then as likely another
    int operand_overwritten = 0;  ///< after an operator and its epilogue
    int twin = 0;                 ///< after an operator, an earlier one runs again
    /// A view of a live array, an operator that changes nothing, a scaling, a write to an earlier array, a
    /// rearrangement, an update of an array from itself.
    std::array<int, 6> idioms{34, 26, 22, 40, 0, 0};
    int of_latest = 65;  ///< an idiom takes the latest array
    /// What is written: a copy, a copy that is added, a sum with what was there, a function of that, a
    /// number, a part by its indices.
    std::array<int, 6> writes{45, 10, 20, 25, 0, 0};
    int to_other_view = 60;  ///< a write goes to a new view of an earlier array's storage
    int written_again = 12;  ///< at once, so that the first write may be dead

    int updates_part = 50;                          ///< from another part
    std::array<int, 3> rearrangements{35, 50, 15};  ///< none to two lie between what it reads and writes
    int updated_again = 30;
    int update_is_used = 55;  ///< a view of the array becomes the latest

    int inner_view = 45;  ///< a view of an outer array is taken in the graph
    int inner_array = 4;
    Index most_inner_elements = Index{1} << 32;
    int constant_weights = 55;  ///< an unwritten parameter that is a later operand of a product
    int constant_operand = 8;   ///< one that is no operator's first operand
    int constant = 8;           ///< any other that is unwritten
    int returns_unread = 88;    ///< an array whose storage no later step reads
    int returns_read = 15;
    int returns_parameter = 5;
    int returns_twice = 3;
    int differentiates = 0;
    int by_parameter = 65;

    int called_again = 55;  ///< and then as likely once more
    /// Before that: nothing changes, an argument is refilled, is re-laid, is another array, overlaps another,
    /// is an earlier result; a dim is another.
    std::array<int, 7> changes{10, 18, 7, 17, 25, 8, 15};
    int followed = 35;  ///< by an idiom, an interlude or an operator
  };

  Habits habits;
  Programs programs;
  Steps steps;
  Shapes shapes;
  Types types;
  Layouts layouts;
  Views views;
  Storage storage;
  Operands operands;
  Products products;
  Outputs outputs;
  Posts posts;
  Repeats repeats;
  Interludes interludes;
  Attributes attributes;
  Modes modes;
  Graphs graphs;
};

/// The bare profile for an offer of single kernels, that of fusions if it has graphs too, and else the
/// framework-like one.
const Profile& profile_for(const Offer& offer);

/// Draws one for a program around a graph, whose steps mostly go on with each other's results.
const Profile& graph_profile(const Offer& offer, Random& random);

/// Takes no number for a chance of 0, so that what one profile gains leaves the others' programs as they are.
inline bool happens(Random& random, int chance) { return chance > 0 && random.percent(chance); }

}  // namespace layoutfuzz
