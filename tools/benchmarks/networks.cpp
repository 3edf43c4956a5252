// network_benchmark [--layers] PATH...
// The core against bare primitives on whole networks. A path is one network: a program, or a folder of them.
// Each step that computes is a layer.
#include <filesystem>

#include <fmt/core.h>

#include <layoutfuzz/harness/checker.hpp>
#include <layoutfuzz/harness/fill.hpp>

#include "core/onednn/architecture.hpp"
#include "core/onednn/observer.hpp"
#include "core/onednn/primitive.hpp"
#include "core/onednn/runtime.hpp"
#include "harness/subjects/core/subject.hpp"
#include "harness/subjects/onednn/subject.hpp"
#include "tools/benchmarks/race.hpp"
#include "triage/store/files.hpp"

namespace layoutfuzz {
namespace {

namespace dnn = core::onednn;

// Keeps the primitive that it ran last, with its packed weights and its arguments, to run it again.
class Repeater final : public executor::Executor {
 public:
  const executor::Library& library() override { return linked_->library(); }
  std::optional<dnn::Place> place(const dnn::Desc& desc) override { return linked_->place(desc); }
  void forget() override {}

  executor::Prepared prepare(const dnn::Problem& problem, const std::optional<dnn::Desc>& unpacked) override {
    executor::Prepared prepared = linked_->prepare(problem, unpacked);
    if (!prepared.refusal.empty()) return prepared;
    primitive_ = dnn::Primitive::create(problem).primitive;
    if (!primitive_) return {"it is no primitive"};
    packer_ = unpacked ? dnn::Primitive::packer(*unpacked, primitive_->input(1)).primitive : nullptr;
    return prepared;
  }

  void run(std::span<const std::span<std::byte>> buffers,
           std::span<const executor::Handle> handles) override {
    data_.clear();
    for (const executor::Handle& one : handles) data_.push_back(buffers[one.buffer].data() + one.offset);
    if (packer_) data_[1] = (packed_ = packer_->pack(data_[1])).get();
    again();
  }

  void again() { primitive_->execute(data_); }
  const std::string& kernel() const { return primitive_->kernel(); }

 private:
  std::unique_ptr<executor::Executor> linked_ = executor::local();
  std::shared_ptr<dnn::Primitive> primitive_;
  std::shared_ptr<dnn::Primitive> packer_;
  core::Buffer packed_;
  std::vector<void*> data_;
};

struct Layer {
  std::string name;
  std::string kernels;  // the core's, or why it takes the plain one
  bool is_plain = false;
  std::string bare;  // its kernel, or why it is skipped
  std::optional<Times> times;
};

// Enough calls for a millisecond, and enough rounds for a fifth of a second.
template <class Ours, class Theirs>
Times timed(Ours ours, Theirs theirs) {
  const Times once = race(1, 1, ours, theirs);
  const int calls = static_cast<int>(1e-3 / once.ours) + 1;
  return race(std::clamp(static_cast<int>(0.2 / (calls * (once.ours + once.theirs))), 3, 21), calls, ours,
              theirs);
}

class Bench {
 public:
  Bench() {
    auto repeater = std::make_unique<Repeater>();
    repeater_ = repeater.get();
    bare_ = subjects::make_bare(std::move(repeater));
    // The subject's guard pages would be most of a small layer's time.
    core::Allocator usual = core::set_allocator({});
    core::set_allocator(usual);
    core_ = subjects::core_subject().create("");
    core::set_allocator(std::move(usual));
  }

  void add_layers(const fs::path& file, std::vector<Layer>& layers) {
    const Program program = load_program(file, {HUGE_VAL, HUGE_VAL});
    Checker checker({HUGE_VAL, HUGE_VAL});
    for (const Step& step : program.steps) {
      const Call call = checker.add(step);
      if (step.op->computes()) {
        layers.push_back(measure(call));
        layers.back().name =
            fmt::format("{}:{}", file.stem().string(), step.result().empty() ? step.op->name : step.result());
      } else if (step.op->form == Form::array) {
        const std::vector<double> values = fill(step, call.output->dtype, count(call.output->shape()));
        for (Subject* subject : {core_.get(), bare_.get()})
          subject->make(*call.output, step.word("layout"), values);
      } else if (step.op->form != Form::read) {
        for (Subject* subject : {core_.get(), bare_.get()}) subject->apply(call);
      }
    }
    core_->clear();
    bare_->clear();
  }

 private:
  Layer measure(const Call& call) {
    Layer layer;
    core::observer = nullptr;
    core_->apply(call);
    // As on the bare side, the output is there by now, and the weights are packed.
    Step step = call.step;
    for (Destination& one : step.results) one.is_new = false;
    const Call again{step,        call.inputs, call.post_operands, call.output, call.attribute_operands,
                     call.results};
    core::observer = [&](const core::Launch& launch) {
      layer.is_plain |= launch.primitive == nullptr;
      layer.kernels += fmt::format(" {}{}", launch.staging ? "+" : "",
                                   launch.primitive != nullptr ? launch.kernel : launch.reason);
    };
    core_->apply(again);
    core::observer = nullptr;
    const bool compensates = step.has("dst_compensation") || step.has("src_compensation");
    const Skip skip = compensates ? "the core keeps no compensation in an array" : bare_->apply(call);
    layer.bare = skip ? *skip : repeater_->kernel();
    if (!skip) layer.times = timed([&] { core_->apply(again); }, [&] { repeater_->again(); });
    return layer;
  }

  Repeater* repeater_;
  std::unique_ptr<Subject> bare_;
  std::unique_ptr<Subject> core_;
};

void print_layer(const Layer& layer) {
  const Times times = layer.times.value_or(Times{NAN, NAN});
  fmt::print(stderr, "{:6.2f} {:9.3f} ms  {}  core:{}  bare: {}\n", times.ratio(), times.ours * 1e3,
             layer.name, layer.kernels, layer.bare);
}

void print_network(const std::string& name, const std::vector<Layer>& layers) {
  Times total;
  const Layer* worst = nullptr;
  for (const Layer& layer : layers) {
    if (!layer.times) continue;
    total = {total.ours + layer.times->ours, total.theirs + layer.times->theirs};
    if (worst == nullptr || layer.times->ratio() > worst->times->ratio()) worst = &layer;
  }
  fmt::print("| {} | {} | {} | {} | {} |\n", name, layers.size(),
             std::ranges::count(layers, true, &Layer::is_plain),
             std::ranges::count_if(layers, [](const Layer& layer) { return !layer.times; }),
             worst == nullptr ? "| " : fmt::format("{:.2f} | {:.2f}", worst->times->ratio(), total.ratio()));
}

}  // namespace
}  // namespace layoutfuzz

int main(int argc, char** argv) {
  using namespace layoutfuzz;
  std::vector<std::string> paths(argv + 1, argv + argc);
  const bool shows_layers = std::erase(paths, "--layers") > 0;
  fmt::print("oneDNN {}, {}\n\n", dnn::release_name(), dnn::effective_isa());
  fmt::print(
      "| network | layers | on the plain kernel | not timed | worst layer | total "
      "|\n|---|---|---|---|---|---|\n");
  Bench bench;
  for (const fs::path path : paths) {
    std::vector<Layer> layers;
    for (const fs::path& file : inputs_under(path)) bench.add_layers(file, layers);
    if (shows_layers) std::ranges::for_each(layers, print_layer);
    print_network(path.stem(), layers);
  }
}
