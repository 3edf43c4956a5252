#include <algorithm>
#include <cmath>

#include <layoutfuzz/harness/offer.hpp>
#include <layoutfuzz/harness/tags.hpp>

namespace layoutfuzz {
namespace {

template <class T>
bool has(const std::vector<T>& list, T item) {
  return std::find(list.begin(), list.end(), item) != list.end();
}

std::string not_offered(std::string_view what) { return "not offered: " + std::string(what); }

bool is_channel_block(std::string_view tag) {
  const std::string_view block = tag.substr(tag_rank(tag));
  return tag_rank(tag) > 1 && tag.starts_with("aB" + row_major_tag(tag_rank(tag)).substr(2)) &&
         block.substr(block.find_first_not_of("0123456789")) == "b";
}

// The copy that comes with `reuse`.
bool is_refill(const Call& call) {
  const Step& step = call.step;
  return step.op->traits.converts && !call.makes_output() && step.request == Request::write &&
         step.keys.size() == step.keys.count("spelling") && step.posts.empty() && step.attributes.empty() &&
         call.inputs[0]->shape() == call.output->shape() && call.inputs[0]->dtype == call.output->dtype;
}

bool broadcasts(const Call& call) {
  const Shape& result = call.output->shape();
  const auto differs = [&](const ArrayInfo* x) { return x->shape() != result; };
  if (std::any_of(call.post_operands.begin(), call.post_operands.end(), differs)) return true;
  const Operator::Broadcast broadcast = call.step.op->traits.broadcast;
  if (broadcast == Operator::Broadcast::none) return false;
  if (broadcast != Operator::Broadcast::batch)
    return std::any_of(call.inputs.begin(), call.inputs.end(), differs);
  const Shape &a = call.inputs[0]->shape(), &b = call.inputs[1]->shape();
  return !std::equal(a.begin(), a.end() - 2, b.begin(), b.end() - 2) ||
         (call.inputs.size() == 3 && differs(call.inputs[2]));
}

// For a result that exists already.
bool keeps_to(Overlap overlap, const Call& call, const ArrayInfo& out) {
  if (overlap == Overlap::any) return true;
  const auto is_output = [&](const ArrayInfo* x) {
    return x->storage == out.storage && x->view.same_elements(out.view);
  };
  const bool in_place =
      call.step.op->traits.elementwise &&
      (overlap == Overlap::any_input || (overlap == Overlap::first_input && is_output(call.inputs[0])));
  // The result is one of the operands too.
  const auto touched = std::ranges::count_if(call.operands(), [&](const ArrayInfo* x) {
    return !(in_place && is_output(x)) && share_elements(*x, out);
  });
  return in_place ? touched == 0 : touched <= 1 && call.step.request != Request::inplace;
}

Skip refusal_of_computation(const Offer& offer, const Call& call) {
  const Step& step = call.step;
  if (!offers(offer, *step.op) && !(offer.reuse && is_refill(call))) return not_offered(step.op->name);
  if (!std::ranges::all_of(step.results, &Destination::is_new) && !offers(offer, step.request)) {
    return not_offered(offer.requests.empty()
                           ? "out="
                           : "req=" + std::string(request_names[static_cast<std::size_t>(step.request)]));
  }
  if (!offer.post_ops && !step.posts.empty()) return not_offered("post-ops");
  if (!offer.broadcasting && broadcasts(call)) return not_offered("broadcasting");
  for (std::size_t i = 0; i < call.results.size(); ++i) {
    if (!call.makes(i) && !keeps_to(offer.overlap, call, *call.results[i]))
      return not_offered("this overlap of the output and an input");
  }
  return std::nullopt;
}

Skip refusal_of_step(const Offer& offer, const Call& call) {
  const Step& step = call.step;
  if (!offers(offer, step.op->form)) return not_offered(step.op->name);
  constexpr std::array names{"",           "scales and zero points", "modes",           "this post-op",
                             "infinities", "a choice of results",    "operands by name"};
  for (const Extension extension : extensions_of(step)) {
    if (!offers(offer, extension)) return not_offered(names[static_cast<std::size_t>(extension)]);
  }
  if (step.op->form == Form::slice && !offer.stepped_slices && step.integer("step") > 1)
    return not_offered("a slice with a step");
  const bool is_window = step.op->form == Form::unfold || step.op->form == Form::as_strided;
  if (is_window && !offer.overlapping_windows && call.output->view.may_overlap_itself())
    return not_offered("windows that overlap");
  if (step.op->form == Form::relayout) {
    if (Skip skip =
            refusal(offer, {.dtype = call.inputs[0]->dtype, .view = {relayout_dims(step, *call.inputs[0])}}))
      return skip;
  }
  if (step.has("layout") && !offers_layout(offer, step.word("layout"))) return not_offered("this layout");
  if (call.output == nullptr) return std::nullopt;
  for (const auto* arrays : {&call.results, &call.inputs, &call.post_operands, &call.attribute_operands}) {
    for (const ArrayInfo* array : *arrays) {
      if (Skip skip = refusal(offer, *array)) return skip;
      if (!offer.mixed_types && array->dtype != call.output->dtype) return not_offered("mixed types");
    }
  }
  return step.op->computes() ? refusal_of_computation(offer, call) : std::nullopt;
}

}  // namespace

Offer Offer::minimal(std::vector<std::string> operators) {
  return {.operators = std::move(operators),
          .dtypes = {DType::f32},
          .mixed_types = false,
          .empty_arrays = false,
          .broadcasting = false,
          .layouts = {},
          .views = {},
          .stepped_slices = false,
          .relayout = false,
          .reuse = false,
          .requests = {},
          .overlap = Overlap::none,
          .post_ops = false};
}

Offer Offer::everything() {
  Offer offer{
      .dtypes = {},
      .extensions = {Extension::operators, Extension::attributes, Extension::modes, Extension::post_ops,
                     Extension::infinities, Extension::results, Extension::named_operands}};
  for (std::size_t type = 0; type < reference::formats.size(); ++type)
    offer.dtypes.push_back(static_cast<DType>(type));
  offer.views.insert(offer.views.end(), {Form::unfold, Form::as_strided, Form::bitcast});
  return offer;
}

std::vector<Extension> extensions_of(const Step& step) {
  std::vector<Extension> needed;
  if (!step.attributes.empty()) needed.push_back(Extension::attributes);
  if (!step.results.empty() && step.results.back().place > 0) needed.push_back(Extension::results);
  if (step.names_inputs()) needed.push_back(Extension::named_operands);
  for (const auto& [name, value] : step.keys) {
    const auto is_infinite = [](double number) { return std::isinf(number); };
    if (std::any_of(value.numbers.begin(), value.numbers.end(), is_infinite))
      needed.push_back(Extension::infinities);
    const Key* key = step.op->computes() ? step.op->key(name) : nullptr;
    if (key != nullptr && key->is_mode && value != key->fallback) needed.push_back(Extension::modes);
  }
  for (const PostOp& post : step.posts) {
    if (post.name == "sum" ? post.parameters.size() > 1 || post.old_type
                           : post.name == "prelu" || find_operator(post.name)->traits.is_extension)
      needed.push_back(Extension::post_ops);
  }
  return needed;
}

bool offers(const Offer& offer, Extension extension) { return has(offer.extensions, extension); }

bool offers(const Offer& offer, const Operator& op) {
  const bool comes_unnamed = !op.traits.is_extension || offers(offer, Extension::operators);
  if (offer.operators.empty()) return comes_unnamed;
  return std::any_of(offer.operators.begin(), offer.operators.end(), [&](const std::string& name) {
    return name == op.name || (comes_unnamed && name == op.family && find_operator(name) == nullptr);
  });
}

bool offers(const Offer& offer, DType dtype) { return has(offer.dtypes, dtype); }

bool offers(const Offer& offer, Request request) { return has(offer.requests, request); }

bool offers(const Offer& offer, Layouts layouts) {
  return has(offer.layouts, layouts) ||
         (layouts == Layouts::channels_last && has(offer.layouts, Layouts::permuted)) ||
         (layouts == Layouts::channel_blocks && has(offer.layouts, Layouts::blocked));
}

bool offers(const Offer& offer, Form form) {
  if (form == Form::reuse) return offer.reuse && offers(offer, Request::write);
  if (form == Form::relayout) return offer.relayout;
  if (form == Form::call) return offers(offer, Extension::graphs);
  return form < Form::slice || form >= Form::reuse || has(offer.views, form);
}

bool offers_layout(const Offer& offer, std::string_view tag) {
  if (is_blocked(tag))
    return offers(offer, Layouts::blocked) ||
           (offers(offer, Layouts::channel_blocks) && is_channel_block(tag));
  return offers(offer, Layouts::permuted) || is_row_major(tag) ||
         (offers(offer, Layouts::channels_last) && tag == channels_last_tag(tag.size()));
}

Skip refusal(const Offer& offer, const ArrayInfo& array) {
  const std::size_t rank = array.shape().size();
  if (!offers(offer, array.dtype)) return not_offered(name_of(array.dtype));
  if (rank < offer.least_rank || rank > offer.most_rank) return not_offered("rank " + std::to_string(rank));
  if (!offer.empty_arrays && count(array.shape()) == 0) return not_offered("empty arrays");
  return std::nullopt;
}

Skip Admission::admit_call(const Call& call) {
  const bool is_whole = offers(*offer_, Extension::graphs);
  // For a subject that makes that one call, the steps only say what is right.
  if (is_whole && call.step.has("aten") && offer_->refuses && !offer_->refuses(call)) return std::nullopt;
  for (const Call& inner : is_whole ? call.body : call.inlined) {
    if (Skip skip = admit(inner)) return skip;
  }
  if (!is_whole) return std::nullopt;
  for (const auto* arrays : {&call.inputs, &call.results}) {
    for (const ArrayInfo* array : *arrays) {
      if (Skip skip = refusal(*offer_, *array)) return skip;
    }
  }
  return offer_->refuses ? offer_->refuses(call) : std::nullopt;
}

Skip Admission::admit(const Call& call) {
  const Step& step = call.step;
  for (const ArrayInfo* result : call.results) arrays_ = std::max(arrays_, result->id + 1);
  if (step.op->form == Form::drop) return std::nullopt;
  if (!last_writes_.empty()) {
    for (const ArrayInfo* array : call.operands()) {
      if (is_stale(*array)) return "an operand is a loose alias of an array that was written";
    }
  }
  if (step.op->is_call()) return admit_call(call);
  Skip skip = refusal_of_step(*offer_, call);
  if (!skip && offer_->refuses) skip = offer_->refuses(call);
  if (skip || offer_->aliasing != Aliasing::loose || step.request == Request::null) return skip;
  for (std::size_t i = 0; i < call.results.size(); ++i) {
    if (!call.makes(i)) last_writes_[call.results[i]->storage] = {call.results[i]->id, arrays_};
  }
  return skip;
}

bool Admission::is_stale(const ArrayInfo& array) const {
  const auto write = last_writes_.find(array.storage);
  return write != last_writes_.end() && array.id < write->second.arrays && array.id != write->second.through;
}

Skip refusal(const Offer& offer, const Program& program) {
  Checker checker({HUGE_VAL, HUGE_VAL});
  Admission admission(offer);
  for (const Step& step : program.steps) {
    if (Skip skip = admission.admit(checker.add(step))) return skip;
  }
  return std::nullopt;
}

}  // namespace layoutfuzz
