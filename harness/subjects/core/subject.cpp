#include "harness/subjects/core/subject.hpp"

#include <map>
#include <utility>

#include <layoutfuzz/harness/fill.hpp>

#include "core/faults/faults.hpp"
#include "core/operators/registry.hpp"
#include "core/runtime/cache.hpp"
#include "core/runtime/storage.hpp"
#include "harness/lowering/types.hpp"
#include "harness/subjects/hooks.hpp"

namespace layoutfuzz::subjects {
namespace {

using lowering::core_type;

core::Request core_request(Request request) {
  static const std::map<Request, core::Request> requests{{Request::write, core::Request::write},
                                                         {Request::inplace, core::Request::inplace},
                                                         {Request::add, core::Request::add},
                                                         {Request::null, core::Request::null}};
  return requests.at(request);
}

core::Quantization::Role core_role(Attribute::Role role) {
  using From = Attribute::Role;
  using To = core::Quantization::Role;
  static const std::map<From, To> roles{{From::scales, To::scales},
                                        {From::zero_points, To::zero_points},
                                        {From::output_scales, To::output_scales},
                                        {From::mx_scales, To::mx_scales}};
  return roles.at(role);
}

class CoreSubject final : public Subject {
 public:
  explicit CoreSubject(const std::string& fault) {
    for (const core::FaultInfo& info : core::faults()) {
      if (info.name == fault) core::injection = {info.fault};
    }
    core::onednn::forget_primitives();
  }

  ~CoreSubject() override {
    core::injection = {};
    core::onednn::forget_primitives();
  }

  Skip make(const ArrayInfo& array, const std::string& layout, std::span<const double> values) override {
    keep(array, core::Array::from(values, array.shape(), core_type(array.dtype), layout));
    return std::nullopt;
  }

  Skip apply(const Call& call) override {
    if (call.step.op->is_call()) {
      for (const Call& inner : call.inlined) {
        if (inner.step.op->form != Form::array) apply(inner);
        if (inner.step.op->form == Form::array)
          make(*inner.output, inner.step.word("layout"),
               fill(inner.step, inner.output->dtype, count(inner.output->shape())));
      }
    } else if (call.step.op->computes()) {
      compute(call);
    } else {
      arrange(call);
    }
    return std::nullopt;
  }

  std::optional<std::vector<double>> read(const ArrayInfo& array) override { return own(array).read(); }

  std::optional<Raw> inspect(const ArrayInfo& array) override {
    const core::Memory& memory = own(array).view().storage->memory;
    return lowering::raw_of(memory.data, memory.dtype, memory.layout);
  }

  void clear() override { arrays_.clear(); }
  void forget() override { core::onednn::forget_primitives(); }
  bool take_trigger() override { return std::exchange(core::injection.triggered, false); }

 private:
  const core::Array& own(const ArrayInfo& array) const { return *arrays_[array.id]; }

  void keep(const ArrayInfo& array, const core::Array& value) {
    if (std::ssize(arrays_) <= array.id) arrays_.resize(array.id + 1);
    arrays_[array.id] = value;
  }

  // A view, `reuse`, `relayout` or `drop`.
  void arrange(const Call& call) {
    const Step& step = call.step;
    const core::Array x = own(*call.inputs[0]);
    switch (step.op->form) {
      case Form::slice:
        return keep(*call.output, x.slice(step.integer("axis"), step.integer("begin"), step.integer("end"),
                                          step.integer("step")));
      case Form::at:
        return keep(*call.output, x.at(step.integer("axis"), step.integer("index")));
      case Form::reshape:
        return keep(*call.output, x.reshape(step.integers("shape")));
      case Form::permute:
        return keep(*call.output, x.permute(step.integers("order")));
      case Form::expand:
        return keep(*call.output, x.expand(step.integers("shape")));
      case Form::unfold:
        return keep(*call.output, x.unfold(step.integer("axis"), step.integer("size"), step.integer("step")));
      case Form::as_strided:
        return keep(*call.output,
                    x.as_strided(step.integers("shape"), step.integers("strides"), step.integer("offset")));
      case Form::bitcast:
        return keep(*call.output, x.bitcast(core_type(call.output->dtype)));
      case Form::reuse:
        return keep(*call.output, x.reuse(step.integers("shape"), core_type(call.output->dtype)));
      case Form::relayout:
        return x.relayout(step.word("layout"), relayout_dims(step, *call.inputs[0]));
      default:
        arrays_[call.inputs[0]->id].reset();
    }
  }

  void compute(const Call& call) {
    const Step& step = call.step;
    std::vector<core::Destination> destinations;
    for (std::size_t i = 0; i < step.results.size(); ++i) {
      core::Destination& one = destinations.emplace_back(core::Destination{step.place_of_result(i)});
      if (!call.makes(i)) one.array = own(*call.results[i]);
      one.request = core_request(call.request_for(i));
      if (i > 0 || step.has("dtype")) one.dtype = core_type(call.results[i]->dtype);
    }
    destinations[0].layout = step.word("layout");
    const std::vector<core::Array> results = operation_of(call).results(destinations);
    for (std::size_t i = 0; i < results.size(); ++i) keep(*call.results[i], results[i]);
  }

  core::Operation operation_of(const Call& call) const {
    const Step& step = call.step;
    core::Given given{
        step.op->name,
        {},
        call.output->shape(),
        step.place_of_result(0),
        [&](std::string_view key) -> std::string_view { return step.word(key); },
        [&](std::string_view key) -> const std::vector<double>& { return step.value(key).numbers; },
        [&](std::size_t place) { return step.input_at(place); }};
    given.in.reserve(call.inputs.size());
    for (const ArrayInfo* input : call.inputs) given.in.push_back(own(*input));
    core::Operation operation = core::registry().at(step.op->family)(given);
    auto operand = call.post_operands.begin();
    for (const PostOp& post : step.posts) {
      if (post.name == "sum") {
        operation.then_add_output(post.parameter(0), static_cast<std::int32_t>(post.parameter(1)),
                                  post.old_type ? std::optional(core_type(*post.old_type)) : std::nullopt);
      } else if (post.name == "prelu") {
        operation.then_prelu(own(**operand++));
      } else if (post.name == "select") {
        operation.then_select(own(*operand[0]), own(*operand[1]));
        operand += 2;
      } else if (post.operand.empty()) {
        operation.then({core::unary_named(post.name), post.parameter(0), post.parameter(1)});
      } else {
        operation.then(core::binary_named(post.name), own(**operand++));
      }
    }
    for (std::size_t i = 0; i < step.attributes.size(); ++i) {
      const auto& [role, target, name, mask, groups] = step.attributes[i];
      operation.with({core_role(role), target, own(*call.attribute_operands[i]), mask, groups});
    }
    for (const core::onednn::Mode& mode : core::onednn::modes()) {
      if (step.has(mode.name)) operation.in_mode(mode.name, step.word(mode.name));
    }
    if (step.integer("fallback") != 0) operation.through_fallback();
    return operation;
  }

  Hooks hooks_{true};
  std::vector<std::optional<core::Array>> arrays_;
};

}  // namespace

SubjectType core_subject() {
  SubjectType type{.name = "core",
                   .summary = "this project's array library",
                   .offer = Offer::everything(),
                   .create = [](const std::string& fault) { return std::make_unique<CoreSubject>(fault); }};
  type.offer.extensions.push_back(Extension::graphs);
  for (const core::FaultInfo& fault : core::faults())
    type.faults.push_back({std::string(fault.name), std::string(fault.source), std::string(fault.mistake)});
  return type;
}

}  // namespace layoutfuzz::subjects
