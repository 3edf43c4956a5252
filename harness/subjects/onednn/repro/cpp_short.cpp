// The reproducer of a wrong value or a crash, in one screen: values in the order of memory, and at most one
// comparison.
#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include <layoutfuzz/harness/tags.hpp>

#include "harness/subjects/onednn/repro/cpp_parts.hpp"
#include "harness/subjects/onednn/repro/literals.hpp"
#include "harness/subjects/onednn/repro/prelude.hpp"

namespace layoutfuzz::repro {
namespace {

// What a new output starts as. Every type holds it.
constexpr double unwritten = 77;

constexpr std::size_t most_short_lines = 100;

std::string without_empty_lines(std::string_view text) {
  return fmt::format("{}\n", fmt::join(words_of(text, "\n"), "\n"));
}

// `values` are in logical order. The padding is zero.
std::vector<double> in_memory_order(const core::Layout& layout, const std::vector<double>& values) {
  std::vector<double> memory(layout.span());
  for (Index i = 0; i < std::ssize(values); ++i) {
    Index at = 0, rest = i;
    for (std::size_t axis = layout.dims.size(); axis-- > 0; rest /= layout.dims[axis])
      at += layout.offset(axis, rest % layout.dims[axis]);
    memory[at] = values[i];
  }
  return memory;
}

// Whether C++ has a type for its elements, or the prelude a short one.
bool is_indexable(core::DType type) { return core::size_of(type) > 1 || is_int8(type); }

std::vector<double> bytes_of(core::DType type, const std::vector<double>& memory) {
  std::vector<std::uint8_t> bytes(core::bytes_for(type, std::ssize(memory)));
  for (Index at = 0; at < std::ssize(memory); ++at)
    core::store(type, reinterpret_cast<std::byte*>(bytes.data()), at, memory[at]);
  return {bytes.begin(), bytes.end()};
}

class ShortFrame final : public Frame {
 public:
  ShortFrame(const ReproducerInput& call, bool compares) : call_(call), compares_(compares) {}

  std::string declaration(std::size_t index, const std::string& name, const std::string& md) const override {
    const ReproducerInput::Buffer& buffer = call_.buffers[index];
    const std::vector<double> values =
        buffer.contents.empty() ? std::vector(count(buffer.desc.dims), unwritten) : buffer.contents;
    if (!is_indexable(buffer.desc.dtype)) {
      return fmt::format(
          "  tensor<uint8_t> t_{}({}, {});  // its bytes\n", name, md,
          values_literal(bytes_of(buffer.desc.dtype, in_memory_order(*buffer.desc.layout, values))));
    }
    return fmt::format("  tensor<{}> t_{}({}, {});\n", type_of(buffer.desc), name, md,
                       values_literal(buffer.desc.is_open() ? std::vector{unwritten}
                                                            : in_memory_order(*buffer.desc.layout, values)));
  }

  std::string checks(const std::vector<std::string>& names) const override {
    if (!compares_) return "  const int wrong = 0;  // it has not crashed\n";
    const ReproducerInput::Written& written = call_.written[0];
    const ReproducerInput::Buffer& buffer = call_.buffers[written.buffer];
    const Shape& dims = buffer.desc.dims;
    std::vector<double> least =
                            buffer.contents.empty() ? std::vector<double>(count(dims), NAN) : buffer.contents,
                        most = least;
    const reference::Interval* allowed = written.allowed.data();
    written.view.for_each([&](Index at) {
      least[at] = allowed->low + 0.0;
      most[at] = allowed++->high + 0.0;
    });
    const std::string& name = names[written.buffer];
    std::string text, data = "t_" + name + ".data";
    const core::Layout layout = buffer.desc.layout.value_or(core::Layout::row_major(dims));
    if (buffer.desc.is_open()) {
      text = fmt::format(
          "  const memory plain = reordered(memory(t_{0}.md, eng, {1}), {{{2}, dt::{3}, tag::{4}}});\n", name,
          data, dims_literal(dims), name_of(buffer.desc.dtype), row_major_tag(dims.size()));
      data = fmt::format("(({} *)plain.get_data_handle())", type_of(buffer.desc));
    }
    const std::string low = values_literal(in_memory_order(layout, least)),
                      high = values_literal(in_memory_order(layout, most));
    return text +
           fmt::format(
               "  const std::vector<double> least = {}, most = {};\n  int wrong = 0;\n"
               "  for (size_t i = 0; i < {}; ++i) {{\n"
               "    const double actual = {}[i], low = least[i % least.size()], high = most[i % "
               "most.size()];\n"
               "    if (!std::isnan(low) && !(low <= actual && actual <= high) && ++wrong)\n"
               "      printf(\"{} at offset %zu: expected %.9g, actual %.9g\\n\", i, low, actual);\n  }}\n",
               low, high == low ? "least" : high, layout.span(), data, name);
  }

 private:
  const ReproducerInput& call_;
  bool compares_;
};

bool is_simple(const ReproducerInput& call) {
  const auto is_plain_data = [](const ReproducerInput::Buffer& buffer) {
    return (is_indexable(buffer.desc.dtype) || !buffer.desc.is_open()) && !buffer.desc.compensation &&
           count(buffer.desc.dims) > 0;
  };
  return !call.problem.recipe.kind->is_pattern && !call.problem.recipe.kind->is_routine &&
         std::ranges::all_of(call.buffers, is_plain_data);
}

// The form of the prelude in which the process dies, or nothing if the failure is of another kind.
std::string_view guards_for(const Occasion& occasion) {
  const Failure& failure = *occasion.failure;
  if (failure.kind != FindingKind::crash && failure.kind != FindingKind::out_of_bounds) return "";
  // A canary showed the write at the end that had no guard page.
  const bool is_at_start = failure.kind == FindingKind::crash
                               ? occasion.guard == Guard::start
                               : failure.message.find("before the start") != std::string::npos;
  return is_at_start ? "@guard-start" : "@guard-end";
}

// Whether there is one output, which C++ can index.
bool can_compare(const ReproducerInput& call) {
  const dnn::Desc& output = call.buffers[call.output().buffer].desc;
  return is_indexable(output.dtype) && call.written.size() == 1 && !call.written[0].allowed.empty() &&
         (!call.wild || output.is_open() || !output.layout->is_padded());
}

// Whether the failure lies in the values of the output alone.
bool is_plainly_wrong(const ReproducerInput& call, const Failure& failure) {
  const ReproducerInput::Buffer& output = call.buffers[call.output().buffer];
  const bool is_of_values = failure.kind == FindingKind::value || failure.kind == FindingKind::range;
  const bool is_beside = (failure.kind == FindingKind::bystander || failure.kind == FindingKind::padding) &&
                         failure.array == output.name && !output.desc.is_open();
  return (is_of_values || is_beside) && can_compare(call);
}

}  // namespace

std::string as_cpp(const ReproducerInput& call, const Occasion& occasion) {
  if (!occasion.failure || !is_simple(call)) return as_full_cpp(call, occasion);
  const std::string guards(guards_for(occasion));
  if (guards.empty() && !is_plainly_wrong(call, *occasion.failure)) return as_full_cpp(call, occasion);
  const std::string body = call_lines(call, ShortFrame(call, can_compare(call)));
  const auto uses = [&](std::string_view text) { return body.find(text) != std::string::npos; };
  if (uses("runs({") || uses("fresh(\"")) return as_full_cpp(call, occasion);

  std::string text = comment(summary_of(occasion) + "c++ -std=c++17 repro.cpp -ldnnl && ./a.out\n") +
                     without_empty_lines(prelude_for(body, "@short " + guards));
  text += fmt::format(
      "\nint main(int, char **argv) try {{\n"
      "  if (!getenv(\"REPRO_RESTARTED\")) {{  // OpenMP reads its variables before main\n"
      "    setenv(\"REPRO_RESTARTED\", \"1\", 1), setenv(\"OMP_NUM_THREADS\", \"{}\", 1);\n"
      "    {}execv(\"/proc/self/exe\", argv);\n  }}\n",
      occasion.threads,
      occasion.platform.architecture != "x64"
          ? ""
          : fmt::format("setenv(\"ONEDNN_MAX_CPU_ISA\", \"{}\", 1), ", upper_case(occasion.cap())));
  if (!guards.empty())
    text += "  signal(SIGSEGV, [](int) { puts(\"FAILED: segmentation fault\"), exit(1); });\n";
  text += without_empty_lines(where_offered(call.problem, wrapped(body)));
  text +=
      "  return puts(wrong ? \"FAILED\" : \"PASSED\"), wrong != 0;\n"
      "} catch (const error &e) { return printf(\"REFUSED: %s\\n\", e.what()), 0; }\n";
  return lines_of(text).size() <= most_short_lines ? text : as_full_cpp(call, occasion);
}

}  // namespace layoutfuzz::repro
