#include "harness/subjects/torch/calls/python.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <sstream>
#include <tuple>

#include <fmt/format.h>

#include <layoutfuzz/harness/expect.hpp>
#include <layoutfuzz/harness/fill.hpp>
#include <layoutfuzz/harness/lines.hpp>

#include "harness/subjects/torch/calls/lowering.hpp"

namespace layoutfuzz::pytorch {
namespace {

constexpr std::size_t columns = 110;

// Of the greatest value, for a result whose inputs PyTorch may have rounded otherwise than the reference.
constexpr double inherited_error = 0.02;

// In the order of `DType`.
constexpr std::array type_names{"float32", "float64", "bfloat16", "float16", "int32", "int8", "uint8"};

constexpr std::string_view prelude = R"(import torch
aten, nan, inf, wrong = torch.ops.aten, torch.nan, torch.inf, []

def check(name, tensor, expected, tolerance=0):  # nan stands for any value
    actual = tensor.to_dense().double().flatten()
    pairs = enumerate(zip(expected, actual.tolist(), strict=True))
    bad = [(i, e, a) for i, (e, a) in pairs if e == e and e != a and not abs(e - a) <= tolerance]
    wrong.extend(bad)
    for i, e, a in bad[:8]:
        print(f"{name}[{i}]: expected {e:.9g}, actual {a:.9g}")

)";

// Python's keywords, and the names that the script uses.
constexpr std::string_view reserved =
    " False None True and as assert async await break class continue def del elif else except finally for "
    "from"
    " global if import in is lambda nonlocal not or pass raise return try while with yield __debug__"
    " torch aten nan inf wrong check enumerate zip abs print len SystemExit ";

std::string comment_lines(const std::string& text) {
  std::string lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) {
    std::replace_if(
        line.begin(), line.end(), [](char c) { return c < ' ' || c > '~'; }, ' ');
    lines += "# " + line + '\n';
  }
  return lines;
}

// Breaks after commas, which are all inside brackets.
std::string wrapped_line(std::string line) {
  std::string text;
  for (std::size_t comma = 0;
       line.size() > columns && (comma = line.rfind(", ", columns - 1)) != std::string::npos;) {
    text += line.substr(0, comma + 1) + '\n';
    line = "    " + line.substr(comma + 2);
  }
  return text + line + '\n';
}

// Exact, and short where the values repeat.
std::string list_of(const std::vector<double>& values) {
  const auto same = [](double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); };
  const auto text = [&](std::size_t length) {
    std::vector<std::string> items;
    for (std::size_t i = 0; i < length; ++i)
      items.push_back(std::isnan(values[i]) ? "nan" : fmt::to_string(values[i] + 0.0));
    return fmt::format("[{}]", fmt::join(items, ", "));
  };
  for (std::size_t period = 1; values.size() > 16 && period <= std::min<std::size_t>(values.size() / 3, 256);
       ++period) {
    if (!std::equal(values.begin() + static_cast<Index>(period), values.end(), values.begin(), same))
      continue;
    const std::size_t rest = values.size() % period;
    return fmt::format("{} * {}{}", text(period), values.size() / period, rest > 0 ? " + " + text(rest) : "");
  }
  return text(values.size());
}

class Script {
 public:
  explicit Script(const pytorch::TensorKind& kind) : kind_(kind) {}

  void add(const Step& step) {
    const Call call = checker_.add(step);
    if (const Skip skip = admission_.admit(call))
      throw std::runtime_error(fmt::format("line {} is skipped on {}: {}", step.line, kind_.name, *skip));
    if (call.makes_output()) {
      names_.push_back(unused_name(step.result()));
      storages_.resize(std::max<std::size_t>(storages_.size(), call.output->storage + 1));
    }
    const Form form = step.op->form;
    if (form == Form::drop) return line("del " + names_[call.inputs[0]->id]);
    if (form == Form::read) return check_kept(*call.inputs[0]);
    const ArrayInfo& out = *call.output;
    Expected& storage = storages_[out.storage];
    const auto size = static_cast<std::size_t>(count(out.shape()));
    if (form == Form::array) storage.values = fill(step, out.dtype, count(out.shape()));
    if (form == Form::reuse) storage = {std::vector<double>(size, NAN)};
    const Term term = form == Form::array ? lowering_->make(out, step.word("layout"), storage.values)
                                          : lowering_->apply(call);
    line((call.makes_output() ? names_[out.id] + " = " : "") + print(term));
    if (!step.op->computes()) return;
    const Expectation expected = *expect(call, storages_);
    if (call.makes_output()) storage.values.resize(size);
    adopt(call, expected.results[0]);
    checked_.clear();
    check_kept(out);
  }

  // Ends with a look at all that the last step should have left alone.
  std::string finish() {
    for (const ArrayInfo& array : checker_.arrays()) {
      const ArrayInfo& root = array.root();
      const bool shown_by_root = kind_.offer.aliasing == Aliasing::shared && &root != &array && root.live;
      if (array.live && !admission_.is_stale(array) && !shown_by_root && !checked_.contains(array.id))
        check_kept(array);
    }
    return text_ + R"(raise SystemExit(f"FAILED: {len(wrong)} wrong" if wrong else print("PASSED")))" + '\n';
  }

 private:
  void line(const std::string& code) { text_ += wrapped_line(code); }

  std::string unused_name(std::string name) const {
    while (reserved.find(" " + name + " ") != std::string_view::npos ||
           std::count(names_.begin(), names_.end(), name) > 0)
      name += '_';
    return name;
  }

  // Takes the reference's result as the output's values, and notes how far PyTorch's may be from them.
  void adopt(const Call& call, const reference::Result& result) {
    const ArrayInfo& out = *call.output;
    double tolerance = 0, greatest = 0;
    Index i = 0;
    out.view.for_each([&](Index position) {
      const reference::Number number = result.numbers[i++];
      const double value = number.specified() ? nearest(number.value, out.dtype) : NAN;
      storages_[out.storage].values[position] = value;
      if (!std::isfinite(value)) return;
      const reference::Interval allowed = storable(number, out.dtype);
      tolerance = std::max({tolerance, allowed.high - value, value - allowed.low});
      greatest = std::max(greatest, std::fabs(value));
    });
    const auto is_inexact = [&](const ArrayInfo* x) { return tolerances_[x->storage] > 0; };
    if (std::any_of(call.inputs.begin(), call.inputs.end(), is_inexact) ||
        (call.reads_output() && is_inexact(&out)))
      tolerance += inherited_error * std::max(greatest, 1.0);
    tolerances_[out.storage] = std::max(tolerances_[out.storage], tolerance);
  }

  void check_kept(const ArrayInfo& array) {
    checked_.insert(array.id);
    // Two digits, and never rounded down.
    const double tolerance = 1.06 * tolerances_[array.storage];
    line(fmt::format("check(\"{}\", {}, {}{})", array.name, names_[array.id],
                     list_of(reference::gather(storages_[array.storage].values, array.view).values),
                     tolerance > 0 ? fmt::format(", {:.2g}", tolerance) : ""));
  }

  std::string print(const std::vector<Term>& terms) const {
    std::vector<std::string> parts;
    parts.reserve(terms.size());
    for (const Term& term : terms)
      parts.push_back((term.keyword.empty() ? "" : term.keyword + "=") + print(term));
    return fmt::to_string(fmt::join(parts, ", "));
  }

  std::string print(const Term& term) const {
    std::string dtype = std::string("torch.") + type_names[static_cast<std::size_t>(term.dtype)];
    switch (term.kind) {
      case Term::Kind::none:
        return "None";
      case Term::Kind::boolean:
        return term.number != 0 ? "True" : "False";
      case Term::Kind::integer:
        return fmt::to_string(static_cast<Index>(term.number));
      case Term::Kind::real:
        return fmt::format("{:#}", term.number);
      case Term::Kind::text:
        return '"' + term.text + '"';
      case Term::Kind::dtype:
        return dtype;
      case Term::Kind::integers:
        return fmt::format("[{}]", fmt::join(term.integers, ", "));
      case Term::Kind::booleans: {
        std::vector<Term> flags;
        for (const Index flag : term.integers) flags.emplace_back(flag != 0);
        return "[" + print(flags) + "]";
      }
      case Term::Kind::array:
        return names_[static_cast<std::size_t>(term.number)];
      case Term::Kind::contents:
        return fmt::format("torch.tensor({}, dtype={}){}", list_of(term.values), dtype,
                           term.integers.size() == 1 ? "" : ".reshape(" + print(Term(term.integers)) + ")");
      case Term::Kind::list:
        return "[" + print(term.arguments) + "]";
      default:
        return fmt::format("aten.{}({}){}", term.text, print(term.arguments),
                           term.item < 0 ? "" : fmt::format("[{}]", term.item));
    }
  }

  const pytorch::TensorKind& kind_;
  std::unique_ptr<pytorch::Lowering> lowering_ = kind_.lowering();
  Checker checker_{{HUGE_VAL, HUGE_VAL}};
  Admission admission_{kind_.offer};
  std::vector<Expected> storages_;
  std::map<int, double> tolerances_;  // by storage
  std::vector<std::string> names_;    // by array
  std::set<int> checked_;             // the arrays that have been, since the last step that computes
  std::string text_;
};

}  // namespace

std::string as_python(const Occasion& occasion) {
  const auto& [subject, comments, program] = std::tie(occasion.subject, occasion.comments, occasion.program);
  for (const pytorch::TensorKind& kind : pytorch::tensor_kinds()) {
    if (kind.name != subject) continue;
    Script script(kind);
    for (const Step& step : program.steps) script.add(step);
    const bool caps =
        !occasion.platform.isa.empty() &&
        occasion.platform.isa.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string::npos;
    const std::string cap =
        caps ? "import os\nos.environ[\"ONEDNN_MAX_CPU_ISA\"] = \"" + upper_case(occasion.cap()) + "\"\n"
             : "";
    // A comment in the first two lines could set the file's encoding.
    return fmt::format(
        "#!/usr/bin/env python3\n# A program of layoutfuzz, on {}.\n{}{}{}torch.set_num_threads({})\n{}",
        subject, comment_lines(comments), cap, prelude, occasion.threads, script.finish());
  }
  throw std::runtime_error("a Python reproducer needs --subject torch-strided or --subject torch-mkldnn");
}

}  // namespace layoutfuzz::pytorch
