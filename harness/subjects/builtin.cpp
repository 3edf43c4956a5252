#include "harness/subjects/builtin.hpp"

#include <cstdlib>

#include "core/onednn/runtime.hpp"
#include "harness/executor/instructions.hpp"
#include "harness/executor/remote.hpp"
#include "harness/lowering/bridge.hpp"
#include "harness/lowering/fusion.hpp"
#include "harness/subjects/core/subject.hpp"
#include "harness/subjects/hooks.hpp"
#include "harness/subjects/onednn/mirror.hpp"
#include "harness/subjects/onednn/repro/print.hpp"
#include "harness/subjects/onednn/subject.hpp"

namespace layoutfuzz {
namespace {

using executor::Executor;

// `--library`, `--cpu` and `--launcher` set this variable in a worker.
std::optional<int> fork_server() {
  const char* number = std::getenv("LAYOUTFUZZ_FORK_SERVER");  // NOLINT(concurrency-mt-unsafe)
  return number != nullptr && *number != '\0' ? std::optional(std::atoi(number)) : std::nullopt;
}

std::unique_ptr<Executor> chosen_executor() {
  if (fork_server()) return executor::remote(*fork_server(), executor::instruction_check);
  return executor::local(std::make_shared<subjects::Hooks>(false));
}

void warm_up_linked() {
  if (fork_server()) return;
  const subjects::Hooks inspecting(false);
  core::onednn::on_one_thread(core::onednn::generate_gemm_kernels);
}

Platform platform_of(const executor::Library& library) {
  Platform platform{library.release, library.isa, {}, library.architecture, library.has_threadpool};
  for (const auto& [name, mask] : library.isas) platform.isas.push_back({name, mask});
  return platform;
}

Reproducer reproducer(subjects::Api api, const char* format,
                      std::string (*print)(const lowering::ReproducerInput&, const Occasion&)) {
  return {format, [=](const Occasion& occasion) {
            return print(subjects::last_context(chosen_executor(), occasion.program, occasion.guard, api),
                         occasion);
          }};
}

SubjectType subject_on(subjects::Api api, const char* name, const char* summary, Offer offer) {
  return {
      .name = name,
      .summary = summary,
      .offer = std::move(offer),
      .create =
          [api](const std::string& /*fault*/) {
            return subjects::make_bare(subjects::with_mirror(chosen_executor()), api);
          },
      .platform = [] { return platform_of(chosen_executor()->library()); },
      .reproducers = {reproducer(api, "cpp", repro::as_cpp), reproducer(api, "cpp-full", repro::as_full_cpp),
                      reproducer(api, "benchdnn", repro::as_benchdnn)},
      .warm_up = warm_up_linked};
}

SubjectType graph_api_subject() {
  SubjectType type =
      subject_on(subjects::Api::graph, "onednn-graph",
                 "oneDNN's Graph API, which fuses a step or a whole graph", lowering::fusion_offer());
  type.builds_on = {"onednn"};
  return type;
}

SubjectType bare_subject() {
  SubjectType type =
      subject_on(subjects::Api::primitives, "onednn",
                 "bare oneDNN primitives, on exactly the layouts that a program names", Offer::everything());
  type.offer.single_kernels = true;
  type.offer.moves_through_f32 = true;
  type.offer.kernel_identifies_bug = true;
  std::erase(type.offer.dtypes, DType::f64);
  // oneDNN's docs have no strides that overlap, and a reorder need not keep every bit.
  type.offer.overlapping_windows = false;
  std::erase(type.offer.views, Form::bitcast);
  for (const Operator& op : operators()) {
    if (!op.computes() || lowering::bridge_of(op) != nullptr) type.offer.operators.push_back(op.name);
  }
  return type;
}

}  // namespace

std::vector<SubjectType> builtin_subjects() {
  SubjectType library = subjects::core_subject();
  library.platform = [] { return platform_of(executor::local()->library()); };
  return {library, bare_subject(), graph_api_subject()};
}

}  // namespace layoutfuzz
