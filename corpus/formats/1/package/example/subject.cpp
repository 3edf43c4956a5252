// The adapter: it runs each step of a program on the library in tensor.hpp.
#include <algorithm>
#include <map>

#include <layoutfuzz/harness/adapter.hpp>

#include "tensor.hpp"

using namespace layoutfuzz;

class Tiny : public Subject {
 public:
  Skip make(const ArrayInfo& array, const std::string& layout, std::span<const double> values) override {
    const Tensor& x = allocate(array, layout);
    for (Index i = 0; i < std::ssize(values); ++i) x[i] = static_cast<float>(values[i]);
    return std::nullopt;
  }

  Skip apply(const Call& call) override {
    const Step& step = call.step;
    const Tensor& x = tensors_.at(call.inputs[0]->id);
    if (step.op->form == Form::slice) {
      tensors_.emplace(call.output->id, x.slice(step.integer("axis"), step.integer("begin"),
                                                step.integer("end"), step.integer("step")));
    } else if (step.op->form == Form::permute) {
      tensors_.emplace(call.output->id, x.permute(step.integers("order")));
    } else if (step.op->form == Form::drop) {
      tensors_.erase(call.inputs[0]->id);
    } else {
      compute(call, x, tensors_.at(call.inputs.back()->id));
    }
    return std::nullopt;
  }

  std::optional<std::vector<double>> read(const ArrayInfo& array) override {
    const Tensor& x = tensors_.at(array.id);
    std::vector<double> values(count(x.shape));
    for (Index i = 0; i < std::ssize(values); ++i) values[i] = x[i];
    return values;
  }

  void clear() override { tensors_.clear(); }

 private:
  // A layout such as "acb" names the axes from the outermost to the innermost.
  const Tensor& allocate(const ArrayInfo& array, const std::string& layout) {
    Shape order;
    for (char axis : layout.empty() ? row_major_tag(array.shape().size()) : layout)
      order.push_back(axis - 'a');
    return tensors_.emplace(array.id, Tensor(array.shape(), order)).first->second;
  }

  void compute(const Call& call, const Tensor& a, const Tensor& b) {
    const Step& step = call.step;
    const Tensor& out =
        call.makes_output() ? allocate(*call.output, step.word("layout")) : tensors_.at(call.output->id);
    const std::string& op = step.op->name;
    for (Index i = 0; i < count(out.shape); ++i) {
      const float result = op == "add" ? a[i] + b[i] : op == "mul" ? a[i] * b[i] : std::max(a[i], 0.0F);
      out[i] = step.request == Request::add ? out[i] + result : result;
    }
  }

  std::map<int, Tensor> tensors_;  // by ArrayInfo::id
};

std::vector<SubjectType> layoutfuzz::subject_types() {
  Offer offer = Offer::minimal({"add", "mul", "relu"});
  offer.layouts = {Layouts::permuted};
  offer.views = {Form::slice, Form::permute};
  offer.stepped_slices = true;
  offer.requests = {Request::write, Request::inplace, Request::add};
  offer.overlap = Overlap::any_input;
  offer.refuses = [](const Call& call) {
    return call.step.has("alpha") ? Skip("no leaky relu") : std::nullopt;
  };
  return {subject_type<Tiny>("tiny", "strided float tensors", offer)};
}
