#include <algorithm>
#include <bit>
#include <map>

#include <layoutfuzz/core/operators.hpp>

#include "core/faults/faults.hpp"
#include "core/onednn/primitive.hpp"
#include "core/onednn/release.hpp"
#include "core/runtime/definition.hpp"
#include "core/runtime/locate.hpp"
#include "core/runtime/storage.hpp"

namespace layoutfuzz::core::mistake {
namespace {

bool is_active() { return injection.fault != Fault::none; }

bool reads_blocked(const Definition& definition) {
  return std::any_of(definition.inputs.begin(), definition.inputs.end(),
                     [](const Operand& x) { return is_blocked(x.array); });
}

bool is_many_sum(const Definition& definition) {
  return definition.name == "sum" && definition.inputs.size() >= 5;
}

bool same_view(const Array& a, const Array& b) {
  return a.shares_storage(b) && a.shape() == b.shape() && a.view().strides == b.view().strides &&
         a.view().offset == b.view().offset;
}

// `x` without its strides, where that stays inside the storage.
Array as_dense(const Array& x) {
  View view = x.view();
  view.strides = Layout::row_major(x.shape()).strides;
  return view.offset + x.size() <= count(x.storage_layout().dims) ? Array(std::move(view)) : x;
}

// Gives a storage another layout and moves nothing, where that stays inside the buffer.
void relabel(const Array& x, const Layout& layout) {
  Storage& storage = *x.view().storage;
  if (bytes_for(x.dtype(), layout.span()) <= storage.allocated) storage.memory.layout = layout;
}

}  // namespace

Array at_start(const Array& x) {
  View view = x.view();
  view.offset = 0;
  return Array(std::move(view));
}

Array as_plain(const Array& x) {
  View view = x.view();
  Memory memory = view.storage->memory;
  memory.layout = Layout::row_major(memory.layout.dims);
  view.storage = std::make_shared<Storage>(std::move(memory));
  view.generation = 0;
  return Array(std::move(view));
}

Array with_input(const Definition& definition, const Operand& input, const Array& x) {
  if (!is_active()) return x;
  const std::string& name = definition.name;
  if (name == "sum" && is_view_of_blocked(x) && faulty(Fault::sum_blocked_view_input)) return at_start(x);
  if (name == "add" && x.rank() == 5 && is_blocked(x) && faulty(Fault::add_5d_blocked)) return as_plain(x);
  if (is_many_sum(definition) && is_blocked(x) && faulty(Fault::sum_many_blocked)) return as_plain(x);
  if (input.role == Role::weights && !x.is_contiguous() && faulty(Fault::weights_ignore_strides))
    return as_dense(x);
  const onednn::Argument argument = definition.recipe->kind->input(&input - definition.inputs.data());
  if (argument == onednn::Argument::bias && !x.is_contiguous() && faulty(Fault::bias_ignores_strides))
    return as_dense(x);
  return x;
}

bool before_writing(const Definition& definition, const Array& out, Request& request) {
  if (!is_active() || definition.inputs.empty()) return false;
  const std::string& name = definition.name;
  const std::vector<Operand>& inputs = definition.inputs;
  const Array& first = inputs[0].array;
  const bool adds = request == Request::add;
  if (adds && name.find("_grad") != std::string::npos && faulty(Fault::gradient_ignores_request))
    request = Request::write;
  if (name == "sum" && adds && is_blocked(first) && is_whole(first) && is_whole(out) &&
      faulty(Fault::sum_relabels_accumulator)) {
    relabel(out, first.storage_layout());
  }
  const auto is_output = [&](const Operand& input) { return same_view(input.array, out); };
  if (is_many_sum(definition) && std::any_of(inputs.begin(), inputs.end(), is_output) &&
      faulty(Fault::sum_many_inplace)) {
    copy(out, 0).into(out);
  }
  if (name == "add" && is_output(inputs[1]) && !is_output(inputs[0]) && faulty(Fault::add_out_is_second)) {
    copy(first.expand(out.shape())).into(out);
  }
  if (name != "copy") return false;
  // Whoever fills reused storage takes it for plain, as reuse promises.
  if (out.view().generation > 0 && !out.storage_layout().is_row_major() &&
      faulty(Fault::reuse_keeps_layout)) {
    Operation(definition).into(as_plain(out));
    return true;
  }
  if (is_blocked(first) && is_blocked(out) && is_whole(out) && first.shape() != out.shape() && !adds &&
      faulty(Fault::copy_blocked_reshape)) {
    copy(first).into(as_plain(out));
    return true;
  }
  return first.shares_storage(out) && request == Request::write && faulty(Fault::copy_within_storage);
}

Array with_output(const Definition& definition, const Array& out) {
  const bool errs =
      is_active() && definition.name == "copy" && !is_whole(out) && faulty(Fault::copy_into_view);
  return errs ? at_start(out) : out;
}

bool with_result(const Definition& definition, const Array& out, const Layout& layout,
                 std::vector<void*>& inputs) {
  if (!is_active()) return false;
  const std::string& name = definition.name;
  if (name == "deconv" && definition.inputs.size() == 3 && !layout.is_row_major() &&
      faulty(Fault::deconv_bias_lost)) {
    thread_local std::vector<float> no_bias;
    no_bias.assign(definition.inputs[2].array.size() + 64, 0);
    inputs[2] = no_bias.data();
  }
  const bool into_view = !is_whole(out);
  const bool activation = definition.recipe->is("eltwise");
  return (into_view && name == "sum" && reads_blocked(definition) && faulty(Fault::sum_view_output)) ||
         (into_view && name != "copy" && natural_layout(out).matches(layout) &&
          faulty(Fault::view_as_output)) ||
         (activation && !out.is_contiguous() && faulty(Fault::strided_output_unwritten)) ||
         (definition.shape.empty() && faulty(Fault::scalar_reaches_primitive));
}

Array with_scales(const onednn::Primitive& primitive, const Quantization& quantization) {
  const Array& values = quantization.values;
  if (injection.fault != Fault::stale_scales || quantization.role == Quantization::Role::zero_points)
    return values;
  thread_local std::map<std::string, std::vector<double>> first;
  if (injection.caches_are_new) first.clear();
  injection.caches_are_new = false;
  const std::string key = print(primitive.problem()) + std::to_string(quantization.target);
  const std::vector<double>& kept = first.emplace(key, values.read()).first->second;
  return kept.size() == static_cast<std::size_t>(values.size()) && kept != values.read() &&
                 faulty(Fault::stale_scales)
             ? Array::from(kept, values.shape())
             : values;
}

void with_mask(const Definition& definition, Quantization& quantization) {
  int& mask = quantization.mask;
  if (!is_active() || !std::has_single_bit(static_cast<unsigned>(mask))) return;
  const Shape& shape =
      quantization.target < 0 ? definition.shape : definition.inputs[quantization.target].array.shape();
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (1 << axis == mask || shape[axis] < 2 || shape[axis] != quantization.values.size() ||
        !faulty(Fault::mask_on_wrong_axis))
      continue;
    mask = 1 << axis;
    return;
  }
}

void with_packed(const onednn::MemoryForm& form, std::byte* data) {
  if (!is_active()) return;
  const std::optional<Layout> layout = onednn::release::layout_of(form.md);
  const std::size_t all = onednn::bytes_of(form.md),
                    elements = layout ? bytes_for(form.dtype, layout->span()) : all;
  if (elements < all && faulty(Fault::compensation_lost))
    std::fill(data + elements, data + all, std::byte{0});
}

void with_new_result(const Definition& definition, const Array& result) {
  if (!is_active() || definition.inputs.empty()) return;
  const std::string& name = definition.name;
  const Array& x = definition.inputs[0].array;
  if (name == "flatten" && is_blocked(x) && is_whole(x) && faulty(Fault::flatten_keeps_layout))
    relabel(result, x.storage_layout());
  if (name == "conv" && x.shape()[1] == 1 && !result.storage_layout().is_row_major() &&
      faulty(Fault::unit_dim_layout)) {
    relabel(result, Layout::row_major(result.shape()));
  }
  const bool alike = name == "copy" && is_whole(x) && x.dtype() == result.dtype() &&
                     x.storage_layout().matches(result.storage_layout());
  if (alike && definition.posts.empty() && definition.recipe == onednn::Recipe("reorder") &&
      faulty(Fault::clone_shares_buffer)) {
    result.view().storage->adopt(x.view().storage->memory);
  }
}

void say_in_place(Definition& definition) {
  definition.kernel = [kernel = definition.kernel](std::span<const PlainInput> inputs, PlainOutput out) {
    out.in_place = true;
    kernel(inputs, out);
  };
}

const onednn::Recipe& with_key(const onednn::Recipe& recipe) {
  if (!is_active()) return recipe;
  thread_local onednn::Recipe key = recipe;
  key = recipe;
  if (recipe.has("scales") && faulty(Fault::cache_key_scales)) key.set("scales", std::vector<float>());
  if (recipe.has("scale") && recipe.real("scale") != 1 && faulty(Fault::cache_key_scales))
    key.set("scale", 0.F);
  return key;
}

const onednn::Problem& with_key(const onednn::Problem& problem) {
  if (!is_active()) return problem;
  thread_local onednn::Problem key = problem;
  key = problem;
  key.recipe = with_key(problem.recipe);
  if (!key.posts.empty() && faulty(Fault::cache_key_post_ops)) key.posts.clear();
  for (std::vector<onednn::Operand>* operands : {&key.inputs, &key.outputs}) {
    for (onednn::Operand& operand : *operands) {
      std::optional<Layout>& layout = operand.desc.layout;
      if (layout && !layout->is_row_major() && faulty(Fault::cache_key_layout)) layout = Layout();
    }
  }
  return key;
}

}  // namespace layoutfuzz::core::mistake
