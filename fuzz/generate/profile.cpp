#include "fuzz/generate/profile.hpp"

#include <algorithm>

namespace layoutfuzz {
namespace {

// A framework's own mistakes lie in the paths that move and add arrays, so cheap operators come first.
Profile framework_profile() {
  Profile profile;
  // clang-format off
  profile.steps.families = {
      {"copy", 24}, {"flatten", 9}, {"flip", 2}, {"concat", 5}, {"shuffle", 3}, {"resample", 4},
      {"pad", 3}, {"fill", 2}, {"gather", 3}, {"scatter", 4}, {"argmax", 2},
      {"binary", 34}, {"prelu", 3}, {"eltwise", 12}, {"eltwise_grad", 5},
      {"sum", 34}, {"cumsum", 2}, {"reduce", 5},
      {"conv", 10}, {"deconv", 5}, {"conv_grad_data", 3}, {"conv_grad_weights", 3},
      {"matmul", 10}, {"dense", 5}, {"dense_grad_data", 2}, {"dense_grad_weights", 2},
      {"pool", 6}, {"pool_grad", 3}, {"adaptive_pool", 2},
      {"softmax", 5}, {"softmax_grad", 3}, {"batch_norm", 4}, {"batch_norm_grad", 3}, {"layer_norm", 3}, {"lrn", 3},
      {"attention", 3}, {"gated_mlp", 1}, {"gemm", 2}, {"rnn", 2}, {"rnn_grad", 1},
      {"conv_depthwise", 1}, {"deconv_grad_data", 1}, {"deconv_grad_weights", 1}, {"group_norm_grad", 1},
      {"lrn_grad", 1}, {"prelu_grad", 1}, {"resample_grad", 1}, {"safe_softmax", 1}};
  // clang-format on
  return profile;
}

// Each step is one kernel, so steps keep mostly to what a kernel accepts, and are large enough for its
// blocking.
Profile bare_profile() {
  Profile profile;
  // These follow the number of kernels that each family has.
  // clang-format off
  profile.steps.families = {
      {"copy", 18}, {"flatten", 1}, {"flip", 1}, {"concat", 7}, {"shuffle", 3}, {"resample", 6},
      {"binary", 30}, {"prelu", 4}, {"eltwise", 10}, {"eltwise_grad", 5},
      {"sum", 8}, {"cumsum", 1}, {"reduce", 7},
      {"conv", 26}, {"deconv", 14}, {"conv_grad_data", 9}, {"conv_grad_weights", 10},
      {"matmul", 52}, {"dense", 9}, {"dense_grad_data", 3}, {"dense_grad_weights", 3},
      {"pool", 12}, {"pool_grad", 6},
      {"softmax", 7}, {"softmax_grad", 3}, {"batch_norm", 6}, {"batch_norm_grad", 4}, {"layer_norm", 5}, {"lrn", 4},
      {"attention", 7}, {"gated_mlp", 2}, {"gemm", 6}, {"rnn", 7}, {"rnn_grad", 4},
      {"conv_depthwise", 3}, {"deconv_grad_data", 3}, {"deconv_grad_weights", 3}, {"group_norm_grad", 1},
      {"lrn_grad", 2}, {"prelu_grad", 3}, {"resample_grad", 3}};
  // clang-format on
  profile.steps.other_family = 5;
  profile.steps.conventional = 90;
  profile.steps.twin_pasts = 75;
  profile.steps.scales = {195, 4, 1};
  profile.steps.tiny = 25;
  profile.steps.fallback = 0;

  profile.habits = {.view = 22, .reuse = 2, .relayout = 3, .extreme_values = 14, .large_values = 12};
  profile.programs.recurring = 10;
  profile.programs.posts = 38;
  profile.programs.mixed_types = 45;
  profile.programs.overlap = 40;
  profile.programs.repeat = 14;
  profile.programs.interlude = 8;

  profile.shapes.of_live_array = 20;
  profile.shapes.budgets = {150, 400, 400, 1000, 3000};
  profile.shapes.long_dim = 6;
  profile.shapes.long_budget = 16000;
  profile.products = {.long_dim = 22, .smaller_by = 1, .empty_dim_is_rows = 70, .flat_weights = 0};

  // Many processors or primitives have no kernels for bf16, f16 and s32.
  profile.types.weights = {50, 5, 10, 2, 6, 14, 14};
  profile.types.small_int8_weights = 85;
  profile.types.tiny_floats = 20;

  profile.layouts.permuted = 22;
  profile.layouts.blocked = 15;
  profile.layouts.common_blocks = 70;
  profile.layouts.plain_matrix = 85;

  profile.views.describable = true;
  profile.views.expand = 0;
  profile.views.unfold = profile.views.as_strided = 3;
  profile.views.via_pointer = 45;
  profile.views.via_pointer_with_gaps = 5;
  profile.storage.relayout_to_other_dims = 0;

  profile.operands = {.existing = 8,
                      .aliases = false,
                      .own_layout = 20,
                      .packed_weights = 85,
                      .packed_matrix = 20,
                      .plain_weights = 80,
                      .plain_parameters = true};

  profile.outputs.requests = {66, 0, 29, 0};
  profile.outputs.adds_unfused = false;
  profile.outputs.is_input = 100;
  profile.outputs.own_layout = 15;
  profile.outputs.copy_to_other_dims = 3;
  // oneDNN wants the rows of a product contiguous. A single row or column may be so in any order.
  profile.outputs.row_major_matrix = 80;
  profile.outputs.row_major_vector = 30;
  // Fast kernels want weights in layouts of their own, which only a new result is sure to have.
  profile.outputs.placed_weights = 30;

  profile.posts.counts = {56, 24, 12, 4, 2, 2};
  profile.posts.usual_layout = 58;
  profile.shapes.broadcasts = {22, 12, 18, 10, 42};
  profile.repeats.keeps_layouts = true;
  profile.modes.smaller_pool = 6;
  profile.modes.span = 10;
  return profile;
}

// A fusion is a product or a pooling with what follows it, on the types and the scales of int8 models.
Profile fusion_profile() {
  Profile profile = bare_profile();
  profile.steps.families = {{"conv", 30},    {"matmul", 22}, {"dense", 5},  {"pool", 12},  {"binary", 30},
                            {"eltwise", 30}, {"copy", 8},    {"concat", 4}, {"softmax", 4}};
  profile.steps.other_family = 3;
  profile.steps.read = 0;
  profile.habits.view = 12;
  profile.programs.mixed_types = 15;
  profile.shapes.of_live_array = 88;
  profile.shapes.of_latest_array = 80;
  profile.types.weights = {60, 0, 14, 3, 0, 10, 10};
  profile.types.decompression = 10;
  profile.operands.existing = 25;
  profile.outputs.existing = 20;
  profile.attributes.of_floats = profile.attributes.output_scales = 0;
  profile.attributes.source_masks = {90, 10, 0, 0};
  profile.attributes.weight_masks = {40, 60, 0, 0};
  profile.modes = {0, 0, 0, 0};
  profile.graphs.steps = {5, 30, 30, 20, 10, 5};
  profile.graphs.idiom = 10;
  profile.graphs.idioms = {0, 30, 40, 30};
  profile.graphs.inner_array = 0;
  profile.products.of_any_shape = 40;
  return profile;
}

// The reference cannot adopt a graph's intermediates, so most of them should be exact.
Profile planner_profile() {
  Profile profile = framework_profile();
  for (auto& [family, weight] : profile.steps.families) {
    if (family.ends_with("_grad") || family.find("_grad_") != std::string_view::npos) weight = 1;
  }
  for (const auto& [family, weight] : {std::pair{"copy", 10},
                                       {"sum", 9},
                                       {"binary", 40},
                                       {"eltwise", 34},
                                       {"conv", 20},
                                       {"matmul", 14},
                                       {"dense", 9}})
    profile.steps.families[family] = weight;
  profile.steps.conventional = 70;
  profile.steps.tiny = 25;
  profile.steps.fallback = 8;
  profile.steps.read = 0;
  profile.habits = {.view = 30, .reuse = 6, .relayout = 6, .odd_layout = 50, .extreme_values = 2};
  profile.programs.mixed_types = 10;
  profile.programs.posts = 8;
  profile.shapes.of_live_array = 90;
  profile.shapes.of_latest_array = 72;
  profile.shapes.long_dim = 1;
  profile.types.weights[0] = 500;
  profile.types.int8_product = 10;
  profile.types.decompression = 6;
  profile.types.tiny_floats = 2;
  profile.types.tiny_copy = 3;
  profile.storage.unusual_values = 5;
  profile.operands.existing = 50;
  profile.outputs.existing = 22;
  profile.outputs.own_layout_of_copy = 40;
  profile.outputs.named_layout = 15;
  profile.attributes.of_narrow_types = 25;
  profile.attributes.of_floats = 2;
  profile.modes = {.fpmath = 1, .accumulation = 1, .library_scratchpad = 1, .runtime = 2};
  return profile;
}

// Only floats have gradients, and no step with post-ops or scales has.
Profile for_gradients(Profile profile) {
  profile.graphs.differentiates = 85;
  profile.graphs.operand_overwritten /= 2;
  for (auto& [family, weight] : profile.steps.families) {
    const bool has_none = family.find("_grad") != std::string_view::npos || family == "resample" ||
                          family == "lrn" || family == "attention" || family == "gated_mlp" ||
                          family == "rnn" || family == "safe_softmax" || family == "conv_depthwise";
    weight = has_none ? 1 : 8 * weight;
  }
  profile.steps.families["pool"] *= 2;
  profile.steps.other_family *= 8;
  profile.habits.extreme_values = profile.views.live_bitcast = 0;
  profile.programs.mixed_types = profile.programs.posts = 0;
  profile.types = {
      .weights = {100, 4}, .int8_product = 0, .decompression = 0, .tiny_floats = 0, .tiny_copy = 0};
  profile.outputs.own_type = 0;
  profile.attributes.of_narrow_types = profile.attributes.of_floats = 0;
  profile.modes = {0, 0, 0, 0};
  return profile;
}

void weigh(Profile& profile, std::initializer_list<std::pair<std::string_view, int>> weights) {
  for (const auto& [family, weight] : weights) profile.steps.families[family] = weight;
}

// A compilation takes the same time whatever the sizes, and so long that each graph should hang together.
Profile compiler_profile() {
  Profile profile = planner_profile();
  // clang-format off
  weigh(profile, {{"binary", 26}, {"eltwise", 18}, {"sum", 5}, {"flatten", 3}, {"conv", 10}, {"reduce", 16},
                  {"concat", 9}, {"pad", 7}, {"gather", 7}, {"scatter", 8}, {"argmax", 7}, {"cumsum", 5},
                  {"pool", 8}, {"adaptive_pool", 6}, {"resample", 5}});
  // clang-format on
  profile.steps.epilogues = {{"binary", 45}, {"eltwise", 38}, {"batch_norm", 12}, {"reduce", 5}};
  profile.steps.tiny = 6;
  profile.steps.fallback = 0;
  profile.habits.view = 20;
  profile.habits.odd_layout = 65;
  profile.programs.recurring = 0;
  profile.programs.mixed_types = 15;
  profile.programs.overlap = 45;

  profile.shapes.of_live_array = 94;
  profile.shapes.of_latest_array = 78;
  profile.shapes.most_live_elements = profile.shapes.long_budget = 70000;
  profile.shapes.of_empty_array = true;
  profile.shapes.ranks = {3, 14, 36, 30, 70, 20, 3};
  profile.shapes.budgets = {60, 200, 600, 600, 2000, 2000, 6000};
  profile.shapes.long_dim = 4;
  profile.shapes.middling_extent = 40;
  profile.shapes.square = 35;
  profile.shapes.picture = 40;
  profile.shapes.even_window = 60;
  profile.products = {.of_any_shape = 70, .empty_dim = 6, .bias = 50};
  profile.types = {.weights = {300, 20, 26, 16, 22, 10, 10},
                   .int8_product = 0,
                   .decompression = 0,
                   .tiny_floats = 0,
                   .tiny_copy = 0};
  profile.layouts.permuted = 35;
  profile.layouts.usual = 20;
  profile.views.live_unfold = 10;
  profile.views.live_bitcast = 8;
  profile.views.reshapes_only_row_major = 75;
  profile.outputs.existing = 14;
  profile.outputs.named_layout = 8;

  Profile::Graphs& graphs = profile.graphs;
  graphs.steps = {16, 28, 26, 16, 9, 5};
  graphs.idiom = 35;
  graphs.epilogue = 45;
  graphs.operand_overwritten = 8;
  graphs.twin = 8;
  graphs.idioms = {40, 8, 10, 12, 30, 10};
  graphs.writes = {36, 8, 22, 12, 10, 12};
  graphs.to_other_view = 20;
  graphs.inner_view = 85;
  graphs.inner_array = 12;
  graphs.most_inner_elements = 64;
  graphs.constant_weights = 80;
  graphs.constant_operand = 45;
  graphs.constant = 2;
  graphs.returns_unread = 98;
  graphs.called_again = 42;
  graphs.changes = {5, 34, 0, 20, 14, 12, 15};
  graphs.followed = 15;
  return profile;
}

// As in a model, where compilers fuse, fold and pack.
Profile layers_profile() {
  Profile profile = compiler_profile();
  // clang-format off
  weigh(profile, {{"conv", 34}, {"deconv", 7}, {"matmul", 22}, {"dense", 16}, {"attention", 6}, {"pool", 14},
                  {"adaptive_pool", 14}, {"batch_norm", 7}, {"layer_norm", 6}, {"binary", 12}, {"eltwise", 8},
                  {"copy", 4}, {"reduce", 10}});
  // clang-format on
  profile.outputs.existing = 4;
  profile.graphs.steps = {34, 32, 20, 10, 4};
  profile.graphs.idiom = 22;
  profile.graphs.epilogue = 58;
  profile.graphs.operand_overwritten = 18;
  profile.graphs.twin = 14;
  profile.graphs.idioms = {50, 6, 16, 12, 12, 4};
  return profile;
}

// Few operators between many writes, which compilers take out and put back.
Profile updates_profile() {
  Profile profile = compiler_profile();
  weigh(profile, {{"binary", 70}, {"eltwise", 50}, {"copy", 24}, {"scatter", 24}, {"fill", 8}});
  profile.shapes.ranks = {1, 24, 50, 26, 20, 4};
  profile.shapes.budgets = {24, 60, 200, 600};
  profile.outputs.existing = 35;
  profile.graphs.steps = {60, 30, 10};
  profile.graphs.idiom = 52;
  profile.graphs.epilogue = 20;
  profile.graphs.idioms = {20, 7, 8, 24, 8, 40};
  return profile;
}

// A library without layouts has only values, and outside a graph it compiles each step by itself.
Profile for_values(Profile profile) {
  profile.habits.view = 10;
  profile.graphs.inner_view = 100;
  profile.graphs.changes = {5, 45, 0, 15, 0, 15, 20};
  profile.graphs.followed = 3;
  return profile;
}

}  // namespace

const Profile& graph_profile(const Offer& offer, Random& random) {
  if (offer.single_kernels) return profile_for(offer);
  static const Profile planner = planner_profile(), gradient = for_gradients(planner);
  if (offer.lesser_compilations.empty()) return random.percent(22) ? gradient : planner;
  static const std::array of_views{compiler_profile(), layers_profile(), updates_profile(),
                                   for_gradients(layers_profile()), for_gradients(updates_profile())};
  static const auto of_values = [] {
    auto profiles = of_views;
    std::ranges::transform(profiles, profiles.begin(), for_values);
    return profiles;
  }();
  return (offer.layouts.empty() ? of_values : of_views)[random.weighted({20, 20, 28, 26, 6})];
}

const Profile& profile_for(const Offer& offer) {
  static const Profile framework = framework_profile(), bare = bare_profile(), fusion = fusion_profile();
  return !offer.single_kernels ? framework : offers(offer, Extension::graphs) ? fusion : bare;
}

}  // namespace layoutfuzz
