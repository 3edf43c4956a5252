#include <utility>

#include "core/faults/faults.hpp"
#include "core/runtime/cache.hpp"
#include "harness/subjects/arrays.hpp"

namespace layoutfuzz::subjects {
namespace {

class CoreSubject final : public ArraySubject {
 public:
  explicit CoreSubject(const std::string& fault) : ArraySubject(true) {
    for (const core::FaultInfo& info : core::faults()) {
      if (info.name == fault) core::injection = {info.fault};
    }
    core::onednn::forget_primitives();
  }

  ~CoreSubject() override {
    core::injection = {};
    core::onednn::forget_primitives();
  }

  Skip apply(const Call& call) override {
    const Step& step = call.step;
    if (!step.op->computes()) {
      arrange(call);
    } else if (call.makes_output()) {
      const auto dtype = step.has("dtype") ? std::optional(core_type(call.output->dtype)) : std::nullopt;
      keep(*call.output, operation_of(call).result(dtype, step.word("layout")));
    } else {
      operation_of(call).into((*this)[*call.output], static_cast<core::Request>(step.request));
    }
    return std::nullopt;
  }

  std::optional<std::vector<double>> read(const ArrayInfo& array) override { return (*this)[array].read(); }

  void forget() override { core::onednn::forget_primitives(); }

  bool take_trigger() override { return std::exchange(core::injection.triggered, false); }
};

}  // namespace

std::unique_ptr<Subject> make_core(const std::string& fault) { return std::make_unique<CoreSubject>(fault); }

}  // namespace layoutfuzz::subjects
