// Adapters of the core that each make one mistake, and are named for it, for the tests of `conform`.
#include <algorithm>
#include <csignal>
#include <stdexcept>

#include <unistd.h>

#include <layoutfuzz/harness/adapter.hpp>

#include "harness/subjects/builtin.hpp"

namespace layoutfuzz {
namespace {

using Values = std::vector<double>;

class Broken final : public Subject {
 public:
  explicit Broken(std::string flaw) : flaw_(std::move(flaw)) {}

  Skip make(const ArrayInfo& array, const std::string& layout, std::span<const double> values) override {
    if (has("makes-nothing") || (has("lacks-a-type") && array.dtype == DType::s32)) return "no such type";
    if (has("throws-on-rank-0") && array.shape().empty()) throw std::runtime_error("no scalars");
    if (has("crashes")) std::raise(SIGSEGV);
    if (has("hangs")) pause();
    if (has("keeps-arrays") && array.id < made_) return std::nullopt;
    if (has("counts-arrays") && array.id != made_) throw std::out_of_range("vector::at");
    ++made_;
    Values kept(values.begin(), values.end());
    if (has("misplaces-values") && !layout.empty()) std::reverse(kept.begin(), kept.end());
    for (double& value : kept) value = has("narrows") ? static_cast<float>(value) : value;
    return core_->make(array, has("ignores-layouts") ? "" : layout, kept);
  }

  Skip apply(const Call& call) override {
    const std::string& op = call.step.op->name;
    if (has("empty-reason")) return "";
    if (has("lacks-an-operator") && op == "relu") return "no relu";
    if (has("lacks-a-request") && call.step.request == Request::add) return "cannot add";
    if (has("moody") && op == "relu" && ++relus_ % 2 == 0) return "not now";
    if (has("copies-views") && call.step.op->is_view()) {
      core_->apply(call);
      return core_->make(*call.output, "", core_->read(*call.output).value());
    }
    if (has("has-a-bug") && op == "relu" && call.inputs[0]->parent != nullptr) std::raise(SIGSEGV);
    if (has("cannot-run-an-operator") && op == "relu") throw std::runtime_error("not implemented");
    const Skip skip = core_->apply(call);
    return has("skips-late") && !call.step.out().empty() ? "too late" : skip;
  }

  std::optional<Values> read(const ArrayInfo& array) override {
    if (has("blind")) return std::nullopt;
    return core_->read(has("reads-parents") && array.root().live ? array.root() : array);
  }

  std::optional<Raw> inspect(const ArrayInfo& array) override {
    if (has("blind") || has("copies-views")) return std::nullopt;
    Raw raw = core_->inspect(array).value();
    if (has("wrong-strides") && raw.blocks.empty()) raw.strides = reference::View::whole(raw.dims).strides;
    if (has("no-strides")) raw.strides.clear();
    if (has("inspects-views")) raw.dims = array.shape();
    return raw;
  }

  void clear() override {
    if (has("keeps-arrays")) return;
    made_ = 0;
    core_->clear();
  }

 private:
  bool has(std::string_view flaw) const { return flaw_ == flaw; }

  std::string flaw_;
  std::unique_ptr<Subject> core_ = builtin_subjects()[0].create("");
  int made_ = 0;
  int relus_ = 0;
};

Offer offer_with(const std::string& flaw) {
  Offer offer{.operators = {"copy", "relu"}, .dtypes = {DType::f32, DType::s32}};
  if (flaw == "misspells") offer.operators.emplace_back("rleu");
  if (flaw == "contradicts") offer.overlap = Overlap::none;
  if (flaw == "no-room") {
    offer.operators.emplace_back("conv");
    offer.most_rank = 2;
  }
  if (flaw == "refuses-by-turns") {
    offer.refuses = [calls = 0](const Call& call) mutable {
      return call.step.op->computes() && ++calls % 97 == 0 ? Skip("not now") : std::nullopt;
    };
  }
  return offer;
}

}  // namespace

std::vector<SubjectType> subject_types() {
  std::vector<SubjectType> types;
  for (const std::string flaw : {"has-a-bug",
                                 "misspells",
                                 "contradicts",
                                 "makes-nothing",
                                 "blind",
                                 "crashes",
                                 "hangs",
                                 "keeps-arrays",
                                 "counts-arrays",
                                 "empty-reason",
                                 "throws-on-rank-0",
                                 "misplaces-values",
                                 "narrows",
                                 "ignores-layouts",
                                 "wrong-strides",
                                 "no-strides",
                                 "inspects-views",
                                 "reads-parents",
                                 "copies-views",
                                 "skips-late",
                                 "moody",
                                 "refuses-by-turns",
                                 "lacks-a-type",
                                 "lacks-an-operator",
                                 "lacks-a-request",
                                 "cannot-run-an-operator",
                                 "no-room"}) {
    types.push_back({.name = flaw, .offer = offer_with(flaw), .create = [flaw](const std::string& /*fault*/) {
                       return std::make_unique<Broken>(flaw);
                     }});
  }
  return types;
}

}  // namespace layoutfuzz
