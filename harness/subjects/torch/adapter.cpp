// Runs the terms of calls/ through PyTorch's dispatcher, as `torch.ops.aten` does in Python.
#include <algorithm>

#include <ATen/core/Tensor.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/from_blob.h>
#include <torch/version.h>

#include <layoutfuzz/harness/adapter.hpp>

#include "harness/subjects/torch/allocator.hpp"
#include "harness/subjects/torch/calls/lowering.hpp"
#include "harness/subjects/torch/calls/python.hpp"

namespace layoutfuzz {
namespace pytorch {
namespace {

// In the order of `DType`.
constexpr std::array scalar_types{at::kFloat, at::kDouble, at::kBFloat16, at::kHalf,
                                  at::kInt,   at::kChar,   at::kByte};

at::ScalarType scalar_type(DType dtype) { return scalar_types[static_cast<std::size_t>(dtype)]; }

// PyTorch turns the step down and says why.
struct Refused {
  std::string reason;
};

// The first sentence of a message, up to any list of sizes, so that equal reasons are counted together.
std::string gist(std::string_view message) {
  message = message.substr(
      0, std::min({message.find('\n'), message.find(". "), message.find(" ["), message.find(" (")}));
  return std::string(message.substr(0, 160));
}

void call_boxed(const c10::OperatorHandle& op, const std::string& name, c10::Stack& stack) {
  try {
    op.callBoxed(stack);
  } catch (const c10::Error& error) {
    const std::string message = error.what_without_backtrace();
    if (message.find("INTERNAL ASSERT FAILED") == std::string::npos) throw Refused{gist(message)};
    throw std::runtime_error(name + ": " + message.substr(0, message.find('\n')));
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    // PyTorch passes oneDNN's errors on. These say that it has no kernel for the problem.
    const std::string_view message = error.what();
    if (message.starts_with("could not create a primitive descriptor") ||
        message.starts_with("could not create a descriptor"))
      throw Refused{gist(message)};
    throw std::runtime_error(name + ": " + error.what());
  }
}

class Silence final : public c10::WarningHandler {
  void process(const c10::Warning& /*warning*/) override {}
};

class TorchSubject final : public Subject {
 public:
  explicit TorchSubject(TensorKind kind) : kind_(std::move(kind)) { use_guarded_memory(); }

  Skip make(const ArrayInfo& array, const std::string& layout, std::span<const double> values) override {
    return run(lowering_->make(array, layout, values), &array);
  }

  Skip apply(const Call& call) override {
    if (call.step.op->form != Form::drop)
      return run(lowering_->apply(call), call.makes_output() ? call.output : nullptr);
    tensors_.erase(call.inputs[0]->id);
    return std::nullopt;
  }

  std::optional<std::vector<double>> read(const ArrayInfo& array) override {
    const at::Tensor& tensor = tensors_.at(array.id);
    if (tensor.sizes() != array.shape() || tensor.scalar_type() != scalar_type(array.dtype)) {
      throw std::runtime_error(c10::str("'", array.name, "' is ", tensor.sizes(), " of ",
                                        tensor.scalar_type(), ", not ", print(array.shape()), " of ",
                                        name_of(array.dtype)));
    }
    std::vector<double> values(count(array.shape()));
    if (!values.empty()) over(values.data(), array.shape()).copy_(tensor.to_dense());
    return values;
  }

  void clear() override {
    tensors_.clear();
    lowering_ = kind_.lowering();
  }

 private:
  static at::Tensor over(double* values, const Shape& shape) {
    return at::from_blob(values, shape, at::kDouble);
  }

  Skip run(const Term& term, const ArrayInfo* result) {
    const c10::WarningUtils::WarningHandlerGuard quiet(&silence_);
    try {
      const c10::IValue value = evaluate(term);
      if (result != nullptr) tensors_[result->id] = value.toTensor();
      return std::nullopt;
    } catch (const Refused& refused) {
      return "refused: " + refused.reason;
    }
  }

  c10::IValue evaluate(const Term& term) {
    switch (term.kind) {
      case Term::Kind::none:
        return {};
      case Term::Kind::boolean:
        return term.number != 0;
      case Term::Kind::integer:
        return static_cast<Index>(term.number);
      case Term::Kind::real:
        return term.number;
      case Term::Kind::text:
        return term.text;
      case Term::Kind::dtype:
        return scalar_type(term.dtype);
      case Term::Kind::integers:
        return term.integers;
      case Term::Kind::booleans:
        return std::vector<bool>(term.integers.begin(), term.integers.end());
      case Term::Kind::array:
        return tensors_.at(static_cast<int>(term.number));
      case Term::Kind::contents:
        return over(const_cast<double*>(term.values.data()), term.integers)
            .to(scalar_type(term.dtype), false, true);
      case Term::Kind::list: {
        c10::List<at::Tensor> tensors;
        for (const Term& part : term.arguments) tensors.push_back(evaluate(part).toTensor());
        return tensors;
      }
      default:
        return call(term);
    }
  }

  c10::IValue call(const Term& term) {
    const std::size_t dot = term.text.find('.');
    const c10::OperatorHandle op = c10::Dispatcher::singleton().findSchemaOrThrow(
        ("aten::" + term.text.substr(0, dot)).c_str(), dot == std::string::npos ? "" : &term.text[dot + 1]);
    c10::Stack stack;
    for (const c10::Argument& parameter : op.schema().arguments())
      stack.push_back(parameter.default_value().value_or(c10::IValue()));
    bool non_plain = false;
    for (std::size_t position = 0; position < term.arguments.size(); ++position) {
      const Term& argument = term.arguments[position];
      c10::IValue& value = stack.at(
          argument.keyword.empty() ? position : op.schema().argumentIndexWithName(argument.keyword).value());
      value = evaluate(argument);
      non_plain = non_plain ||
                  (value.isTensor() && (value.toTensor().is_mkldnn() || !value.toTensor().is_contiguous()));
    }
    note_kernel(term.text, !term.is_main, non_plain);
    call_boxed(op, term.text, stack);
    return stack.at(std::max(term.item, 0));
  }

  TensorKind kind_;
  std::unique_ptr<Lowering> lowering_ = kind_.lowering();
  std::map<int, at::Tensor> tensors_;  // by the array's id
  Silence silence_;
};

}  // namespace
}  // namespace pytorch

std::vector<SubjectType> subject_types() {
  std::vector<SubjectType> types;
  for (const pytorch::TensorKind& kind : pytorch::tensor_kinds()) {
    types.push_back(
        {.name = kind.name,
         .summary = kind.summary,
         .offer = kind.offer,
         .create =
             [kind](const std::string& /*fault*/) { return std::make_unique<pytorch::TorchSubject>(kind); },
         .platform =
             [] {
               return Platform{"torch-" TORCH_VERSION, ""};
             },
         .reproducers = {pytorch::python_reproducer()}});
  }
  return types;
}

}  // namespace layoutfuzz
