// The reproducer that fits one screen: values in the order of memory, and a check of only what went wrong.
#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/format.h>

#include <layoutfuzz/harness/tags.hpp>

#include "harness/subjects/onednn/repro/cpp_parts.hpp"
#include "harness/subjects/onednn/repro/literals.hpp"
#include "harness/subjects/onednn/repro/prelude.hpp"

namespace layoutfuzz::repro {
namespace {

constexpr std::size_t most_short_lines = 80;
constexpr Index narrow_check = 12;  // elements

std::string without_empty_lines(std::string_view text) {
  return fmt::format("{}\n", fmt::join(words_of(text, "\n"), "\n"));
}

Index memory_offset(const core::Layout& layout, Index position) {
  Index at = 0;
  for (std::size_t axis = layout.dims.size(); axis-- > 0; position /= layout.dims[axis])
    at += layout.offset(axis, position % layout.dims[axis]);
  return at;
}

// `values` are in logical order.
std::vector<double> in_memory_order(const core::Layout& layout, const std::vector<double>& values,
                                    double padding = 0) {
  std::vector<double> memory(layout.span(), padding);
  for (Index i = 0; i < std::ssize(values); ++i) memory[memory_offset(layout, i)] = values[i];
  return memory;
}

// Whether C++ has a type for its elements, or the prelude a short one. The others are kept as bytes.
bool is_indexable(core::DType type) { return core::size_of(type) > 1 || is_int8(type); }

std::vector<double> bytes_of(core::DType type, const std::vector<double>& memory) {
  std::vector<std::uint8_t> bytes(core::bytes_for(type, std::ssize(memory)));
  for (Index at = 0; at < std::ssize(memory); ++at)
    core::store(type, reinterpret_cast<std::byte*>(bytes.data()), at, memory[at]);
  return {bytes.begin(), bytes.end()};
}

// The element `i` of `data`.
std::string element_expression(const dnn::Desc& desc, const std::string& data) {
  if (is_indexable(desc.dtype)) return data + "[i]";
  return fmt::format("{}_of({}{})", name_of(desc.dtype), data,
                     has_four_bits(desc.dtype) ? "[i / 2] >> i % 2 * 4 & 15" : "[i]");
}

// A stray access that misses the guard pages may still give wrong values, so a crash has them checked too.
bool is_checked(FindingKind kind) {
  return kind != FindingKind::error && kind != FindingKind::hang && kind != FindingKind::illegal_instruction;
}

// The buffer that the failure names, or else all that the call writes.
std::vector<std::size_t> wrong_buffers(const ReproducerInput& call, const Failure& failure) {
  const auto named = std::ranges::find(call.buffers, failure.array, &ReproducerInput::Buffer::name);
  const bool is_of_result = failure.kind == FindingKind::value || failure.kind == FindingKind::range;
  std::vector<std::size_t> written;
  for (const ReproducerInput::Written& one : call.written) written.push_back(one.buffer);
  const auto index = static_cast<std::size_t>(named - call.buffers.begin());
  // A `read` is named after its source, and is wrong in its copy.
  const bool is_it = named != call.buffers.end() && (!is_of_result || std::ranges::count(written, index) > 0);
  return is_it ? std::vector{index} : written;
}

class ShortFrame final : public Frame {
 public:
  // A `narrow` check has only a few elements, from the first that was wrong, if any was.
  ShortFrame(const ReproducerInput& call, const Failure& failure, bool narrow)
      : call_(call), failure_(failure), narrow_(narrow) {}

  std::string declaration(std::size_t index, const std::string& name, const std::string& md) const override {
    const auto& [own_name, desc, contents] = call_.buffers[index];
    // What a new output starts as. Even a product with zero keeps a NaN.
    const double unwritten = is_indexable(desc.dtype) && !is_integer(desc.dtype) ? NAN : 77;
    std::vector<double> values{unwritten};
    if (!desc.is_open()) {
      values = in_memory_order(*desc.layout,
                               contents.empty() ? std::vector(count(desc.dims), unwritten) : contents);
      if (!is_indexable(desc.dtype)) values = bytes_of(desc.dtype, values);
    }
    return fmt::format("  tensor<{}> t_{}({}, {});{}\n", storage_type(desc), name, md, values_literal(values),
                       is_indexable(desc.dtype) ? "" : "  // its bytes");
  }

  std::string checks(const std::vector<std::string>& names) const override {
    std::string text;
    if (!is_checked(failure_.kind)) return text;
    for (const std::size_t index : wrong_buffers(call_, failure_)) text += check(index, names[index]);
    return text;
  }

 private:
  static std::string storage_type(const dnn::Desc& desc) {
    return is_indexable(desc.dtype) ? type_of(desc) : "uint8_t";
  }

  // The least and the most that each element may be, in logical order.
  std::array<std::vector<double>, 2> bounds_of(std::size_t index) const {
    const ReproducerInput::Buffer& buffer = call_.buffers[index];
    std::vector<double> least = buffer.contents;
    least.resize(count(buffer.desc.dims), NAN);
    std::vector<double> most = least;
    for (const ReproducerInput::Written& written : call_.written) {
      if (written.buffer != index) continue;
      std::size_t i = 0;
      written.view.for_each([&](Index at) {
        least[at] = written.allowed.empty() ? NAN : written.allowed[i].low + 0.0;
        most[at] = written.allowed.empty() ? NAN : written.allowed[i++].high + 0.0;
      });
    }
    return {least, most};
  }

  // The offsets to check, as the first and the end.
  std::pair<Index, Index> range_of(std::size_t index, const core::Layout& layout) const {
    const auto written = std::ranges::find(call_.written, index, &ReproducerInput::Written::buffer);
    if (!narrow_ || failure_.kind == FindingKind::bystander || failure_.kind == FindingKind::padding)
      return {0, layout.span()};
    if (failure_.elements.empty()) return {0, std::min(narrow_check, layout.span())};
    if (written == call_.written.end() || written->view.shape != failure_.shape) return {0, layout.span()};
    const Shape& wrong = failure_.elements[0].index;
    const Index first = memory_offset(
        layout,
        std::inner_product(wrong.begin(), wrong.end(), written->view.strides.begin(), written->view.offset));
    return {first, std::min(first + narrow_check, layout.span())};
  }

  std::string check(std::size_t index, const std::string& name) const {
    const dnn::Desc& desc = call_.buffers[index].desc;
    if (count(desc.dims) == 0) return "";
    const bool is_of_padding = failure_.kind == FindingKind::padding;
    std::string text, data = "t_" + name + ".data";
    if (desc.is_open()) {
      text = fmt::format(
          "  const memory plain_{0} = reordered(memory(t_{0}.md, eng, {1}), {{{2}, dt::{3}, tag::{4}}});\n",
          name, data, dims_literal(desc.dims), name_of(desc.dtype), row_major_tag(desc.dims.size()));
      if (is_of_padding) {
        return text + fmt::format(
                          "  if (memcmp({1}, reordered(plain_{0}, t_{0}.md).get_data_handle(), "
                          "t_{0}.md.get_size()) && "
                          "++wrong)\n    puts(\"the padding of {0} is not zero\");\n",
                          name, data);
      }
      data = fmt::format("(({} *)plain_{}.get_data_handle())", storage_type(desc), name);
    }
    const core::Layout layout = desc.layout.value_or(core::Layout::row_major(desc.dims));
    const auto range = range_of(index, layout);
    const auto literal = [&](const std::vector<double>& bounds) {
      const std::vector<double> memory =
          in_memory_order(layout, bounds, call_.wild && !is_of_padding ? NAN : 0);
      return values_literal(std::span(memory).subspan(range.first, range.second - range.first));
    };
    const auto [least, most] = bounds_of(index);
    const std::string low = literal(least), high = literal(most);
    return text + fmt::format("  wrong += check(\"{}\", {}, {}, [&](size_t i) {{ return {}; }}, {}{});\n",
                              name, range.first, range.second, element_expression(desc, data), low,
                              high == low ? "" : ", " + high);
  }

  const ReproducerInput& call_;
  const Failure& failure_;
  bool narrow_;
};

// The word for the prelude's allocator, which only a stray access needs.
std::string guards_for(const Occasion& occasion) {
  const Failure& failure = *occasion.failure;
  if (failure.kind != FindingKind::crash && failure.kind != FindingKind::out_of_bounds) return "";
  if (failure.kind == FindingKind::crash)
    return occasion.guard == Guard::start ? "@guard-start" : "@guard-end";
  const auto says = [&](std::string_view words) { return failure.message.find(words) != std::string::npos; };
  if (says("before the start")) return "@guard-start";
  // oneDNN aligns the parts of a scratchpad inside it, so an overrun may stay inside one that has moved.
  return occasion.guard == Guard::start && says("scratchpad") ? "@canary" : "@guard-end";
}

std::string pin_lines(const Occasion& occasion) {
  const std::vector<Pin> pins = pins_of(occasion);
  if (pins.empty()) return "";
  std::string settings;
  for (const auto& [name, value] : pins) settings += fmt::format("setenv(\"{}\", \"{}\", 1), ", name, value);
  return "  if (!getenv(\"RESTARTED\") && !setenv(\"RESTARTED\", \"1\", 1))  // the libraries read these "
         "before main\n"
         "    " +
         settings + "execv(\"/proc/self/exe\", argv);\n";
}

std::string short_source(const ReproducerInput& call, const Occasion& occasion, bool narrow) {
  const Failure& failure = *occasion.failure;
  const std::string guards = guards_for(occasion), pins = pin_lines(occasion);
  std::string main = fmt::format("int main(int, char **{}) try {{\n{}", pins.empty() ? "" : "argv", pins);
  if (guards.starts_with("@guard"))
    main += "  signal(SIGSEGV, [](int) { puts(\"FAILED: segmentation fault\"), exit(1); });\n";
  if (failure.kind == FindingKind::hang) main += fmt::format("  alarm({});\n", std::ceil(occasion.timeout));
  const bool counts = is_checked(failure.kind);
  if (counts) main += "  int wrong = 0;\n";
  main += without_empty_lines(
      where_offered(call.problem, wrapped(call_lines(call, ShortFrame(call, failure, narrow)))));
  if (guards == "@canary") main += "  wrong += overruns();\n";
  main += counts ? "  return puts(wrong ? \"FAILED\" : \"PASSED\"), wrong != 0;\n"
                 : "  return puts(\"PASSED\"), 0;\n";
  main += "} catch (const error &e) { return printf(\"REFUSED: %s\\n\", e.what()), 0; }\n";
  const std::string trap =
      failure.kind == FindingKind::illegal_instruction ? instruction_trap(failure.message) : "";
  return without_empty_lines(prelude_for(trap + main, "@short " + guards) + trap) + '\n' + main;
}

}  // namespace

std::string as_cpp(const ReproducerInput& call, const Occasion& occasion) {
  const auto has_compensation = [](const ReproducerInput::Buffer& buffer) {
    return bool(buffer.desc.compensation);
  };
  if (!occasion.failure || call.is_sparse || call.has_threadpool ||
      std::ranges::any_of(call.buffers, has_compensation))
    return as_full_cpp(call, occasion);
  const std::string heading = summary_of(occasion) + "c++ -std=c++17 repro.cpp -ldnnl && ./a.out";
  std::string text;
  for (const bool narrow : {false, true}) {
    const std::string source = short_source(call, occasion, narrow);
    text = comment(heading) + source;
    if (lines_of(text).size() <= most_short_lines) break;
    const std::string own = for_release(source, Release(occasion.platform.onednn));
    if (own != source)
      text = comment(heading + "  # for this release; `--as cpp-full` builds on any").append(own);
    if (lines_of(text).size() <= most_short_lines) break;
  }
  return text;
}

}  // namespace layoutfuzz::repro
