// The reproducer that checks all memory around its call.
#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "harness/executor/pool_setting.hpp"
#include "harness/subjects/onednn/repro/cpp_parts.hpp"
#include "harness/subjects/onednn/repro/literals.hpp"
#include "harness/subjects/onednn/repro/prelude.hpp"

namespace layoutfuzz::repro {
namespace {

constexpr Index most_shown_in_full = 16;

class FullFrame final : public Frame {
 public:
  explicit FullFrame(const ReproducerInput& call) : call_(call) {}

  std::string declaration(std::size_t index, const std::string& name, const std::string& md) const override {
    const ReproducerInput::Buffer& buffer = call_.buffers[index];
    return fmt::format("  tensor<{0}> t_{1}(\"{1}\", {2}{3});\n", type_of(buffer.desc), name, md,
                       buffer.contents.empty() ? "" : ", " + values_literal(buffer.contents));
  }

  std::string checks(const std::vector<std::string>& names) const override {
    std::string text;
    for (const ReproducerInput::Written& written : call_.written) {
      text += expectation(written, names[written.buffer]);
      if (call_.wild)
        text += fmt::format("  t_{}.padding.clear();  // an input is not finite\n", names[written.buffer]);
    }
    const std::size_t out = call_.output().buffer;
    text += fmt::format("  wrong += t_{}.check({});\n", names[out],
                        count(call_.buffers[out].desc.dims) <= most_shown_in_full ? "true" : "");
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (i != out) text += fmt::format("  wrong += t_{}.check();\n", names[i]);
    }
    if (call_.output().desc.compensation)
      text += fmt::format("  wrong += {};\n", compensation_call(call_.output(), names[out], true));
    return text;
  }

 private:
  std::string expectation(const ReproducerInput::Written& written, const std::string& name) const {
    if (written.allowed.empty()) return "";
    std::vector<double> least, most;
    for (const reference::Interval& interval : written.allowed) {
      least.push_back(interval.low + 0.0);
      most.push_back(interval.high + 0.0);
    }
    std::string bounds = values_literal(least);
    if (const std::string upper = values_literal(most); upper != bounds) bounds += ",\n      " + upper;
    const reference::View& view = written.view;
    if (view.same_elements(reference::View::whole(call_.buffers[written.buffer].desc.dims)))
      return fmt::format("  t_{}.expect({});\n", name, bounds);
    return fmt::format("  t_{}.expect_view({}, {}, {}, {});\n", name, dims_literal(view.shape),
                       dims_literal(view.strides), view.offset, bounds);
  }

  const ReproducerInput& call_;
};

// Guard pages make a reproducer longer, so it has them only if what went wrong may lie outside its buffers.
bool needs_guards(const ReproducerInput& call, const std::optional<Failure>& failure) {
  if (call.is_sparse) return false;
  if (!failure) return true;
  if (failure->kind == FindingKind::value || failure->kind == FindingKind::error ||
      failure->kind == FindingKind::range || failure->kind == FindingKind::illegal_instruction)
    return false;
  return std::none_of(call.buffers.begin(), call.buffers.end(),
                      [&](const ReproducerInput::Buffer& buffer) { return buffer.name == failure->array; });
}

std::string pool_lines(const dnn::Problem& problem, int most_threads) {
  const executor::PoolSetting setting(problem, most_threads);
  return fmt::format(
      "  dnnl_threadpool_interop_set_max_concurrency({});\n"
      "  pool.threads = {};\n  pool.is_late = {};\n  pool.random.seed({}u);\n",
      most_threads, setting.threads, setting.runs_late, setting.seed);
}

std::string heading(const Occasion& occasion) {
  std::string text = summary_of(occasion);
  text += "\nThe last step of this layoutfuzz program, as a direct call:\n";
  for (const Step& step : occasion.program.steps) text += "  " + print(step) + '\n';
  return comment(text +
                 "\nc++ -std=c++17 repro.cpp -ldnnl && ./a.out\nExits with 0 unless the bug is there.\n");
}

}  // namespace

std::vector<Pin> pins_of(const Occasion& occasion) {
  std::vector<Pin> pins;
  if (occasion.platform.architecture == "x64" && !occasion.platform.isa.empty())
    pins.emplace_back("ONEDNN_MAX_CPU_ISA", upper_case(occasion.cap()));
  if (occasion.threads > 0) pins.emplace_back("OMP_NUM_THREADS", std::to_string(occasion.threads));
  return pins;
}

std::string summary_of(const Occasion& occasion) {
  const Platform& where = occasion.platform;
  const std::optional<Failure>& failure = occasion.failure;
  std::string text = occasion.comments;
  if (!text.empty() && !text.ends_with('\n')) text += '\n';
  const std::string threads =
      occasion.threads == 0 ? "any number of threads"
                            : fmt::format("{} thread{}", occasion.threads, occasion.threads == 1 ? "" : "s");
  text += fmt::format("On oneDNN {} with {} and {}, ", where.onednn,
                      where.isa.empty() ? "AVX2 or later" : where.isa, threads);
  text += failure ? fmt::format("in {}:\n{}.\n", failure->kernel.empty() ? "creation" : failure->kernel,
                                failure->message)
                  : "this passes.\n";
  return text;
}

std::string as_full_cpp(const ReproducerInput& call, const Occasion& occasion) {
  const bool guarded = needs_guards(call, occasion.failure);
  std::string main = "int main(int, [[maybe_unused]] char **argv) try {\n";
  for (const auto& [name, value] : pins_of(occasion))
    main += fmt::format("  pin(argv, \"{}\", \"{}\");\n", name, value);
  main +=
      "  setbuf(stdout, nullptr);\n"
      "  printf(\"oneDNN %d.%d.%d\\n\", version()->major, version()->minor, version()->patch);\n"
      "  int wrong = 0;\n";
  if (guarded) main += "  catch_faults();\n";
  if (call.has_threadpool) main += pool_lines(call.problem, std::max(occasion.threads, 1));
  if (occasion.failure && occasion.failure->kind == FindingKind::hang)
    main += fmt::format("  alarm({});\n", std::ceil(occasion.timeout));
  main += where_offered(call.problem, wrapped(call_lines(call, FullFrame(call))));
  if (guarded) main += "  wrong += check_canaries();\n";
  main +=
      "  puts(wrong ? \"FAILED\" : \"PASSED\");\n"
      "  return wrong != 0;\n"
      "} catch (const error &e) {\n"
      "  printf(\"REFUSED: %s (status %d)\\n\", e.what(), e.status);\n"
      "  return 0;\n"
      "}\n";
  if (occasion.failure && occasion.failure->kind == FindingKind::illegal_instruction)
    main.insert(0, instruction_trap(occasion.failure->message) + '\n');
  const char* form = call.is_sparse                 ? "@full @sparse"
                     : !guarded                     ? "@full"
                     : occasion.guard == Guard::end ? "@full @guard-end"
                                                    : "@full @guard-start";
  std::string prelude = prelude_for(main, form);
  constexpr std::string_view stream = "stream strm(eng);";
  if (call.has_threadpool)
    prelude.replace(prelude.find(stream), stream.size(),
                    "stream strm = threadpool_interop::make_stream(eng, &pool);");
  return heading(occasion) + '\n' + prelude + '\n' + main;
}

}  // namespace layoutfuzz::repro
