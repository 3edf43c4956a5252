#include "reports/issue.hpp"

#include <algorithm>

#include <fmt/format.h>

#include <layoutfuzz/harness/lines.hpp>
#include <layoutfuzz/harness/operator.hpp>

#include "reports/markdown.hpp"
#include "reports/terminal.hpp"

namespace layoutfuzz {
namespace {

using markdown::escaped;
using markdown::fenced;

constexpr std::string_view security_notice =
    "> **Read this before you post.** This is a memory error, and may be a vulnerability. oneDNN's\n"
    "> [security policy](https://github.com/uxlfoundation/oneDNN/blob/main/SECURITY.md) asks that those be "
    "reported\n"
    "> privately, and not in an issue. Remove this note once you have decided.\n\n";

// The page of oneDNN's guide that defines the families whose names start so. The first that fits counts.
constexpr std::array<std::array<std::string_view, 2>, 25> family_pages{{
    {"conv", "convolution"},
    {"deconv", "convolution"},
    {"dense", "inner_product"},
    {"matmul", "matmul"},
    {"gemm", "matmul"},
    {"rnn", "rnn"},
    {"binary", "binary"},
    {"select", "binary"},
    {"eltwise", "eltwise"},
    {"prelu", "prelu"},
    {"pool", "pooling"},
    {"softmax", "softmax"},
    {"reduce", "reduction"},
    {"resample", "resampling"},
    {"shuffle", "shuffle"},
    {"concat", "concat"},
    {"sum", "sum"},
    {"lrn", "lrn"},
    {"batch_norm", "batch_normalization"},
    {"layer_norm", "layer_normalization"},
    {"rms_norm", "layer_normalization"},
    {"group_norm", "group_normalization"},
    {"attention", "graph_sdpa"},
    {"gated_mlp", "graph_gated_mlp"},
    {"", "reorder"},
}};

std::string guide_link(std::string_view text, std::string_view page) {
  return fmt::format("[{}](https://uxlfoundation.github.io/oneDNN/dev_guide_{}.html)", text, page);
}

bool has_feature(const Finding& finding, std::string_view part) {
  return std::ranges::any_of(
      finding.features, [&](const std::string& feature) { return feature.find(part) != std::string::npos; });
}

std::string promise_of(const Finding& finding) {
  const std::string& family = find_operator(finding.op)->family;
  const std::string_view page =
      (*std::ranges::find_if(family_pages, [&](const auto& row) { return family.starts_with(row[0]); }))[1];
  const std::string own = guide_link("The primitive's page", page),
                    formats = guide_link("Understanding Memory Formats", "understanding_memory_formats");
  switch (finding.failure.kind) {
    case FindingKind::padding:
      return formats +
             ", under \"Padded format\", has each primitive guarantee that the padding of its outputs is "
             "zero.";
    case FindingKind::illegal_instruction:
      return guide_link("CPU Dispatcher Control", "cpu_dispatcher_control") +
             " says that `ONEDNN_MAX_CPU_ISA` limits the instruction sets that oneDNN uses.";
    case FindingKind::bystander:
    case FindingKind::out_of_bounds:
    case FindingKind::sanitizer:
      return "The primitive touches only the elements that its memory descriptors describe, as " + formats +
             " lays them out. " + own + " asks for no more room than that.";
    case FindingKind::crash:
    case FindingKind::hang:
    case FindingKind::error:
      return "oneDNN either runs the problem, or refuses its primitive descriptor. " + own +
             " defines the result.";
    case FindingKind::value:
    case FindingKind::range:
    case FindingKind::argument:
    case FindingKind::aliasing:
      break;
  }
  std::string text = "The values under \"expected\" above. " + own +
                     " defines them by logical indices, whatever the layout.";
  if (has_feature(finding, "post="))
    text += " " + guide_link("Post-ops", "attributes_post_ops") + " defines what is applied to that result.";
  if (has_feature(finding, "_scales=") || has_feature(finding, "_zero_points="))
    text +=
        " " + guide_link("Quantization", "attributes_quantization") + " defines the scales and zero points.";
  return text;
}

std::string summary_section(const Finding& finding) {
  const Failure& failure = finding.failure;
  std::string text = finding.listing ? escaped(finding.listing->title) + "\n\n" : "";
  text +=
      fmt::format("`{}`{}: {}.\n", finding.op,
                  failure.kernel.empty() ? "" : fmt::format(" in the implementation `{}`", failure.kernel),
                  escaped(failure.message));
  if (!failure.undocumented.empty())
    text += "\n" + escaped(failure.undocumented) +
            ", but oneDNN accepts the problem. Refusing it would be a fix too.\n";
  if (!finding.upstream.empty()) text += "\nThis may be the same as " + escaped(finding.upstream) + ".\n";
  return text;
}

// What the catalogue adds about a known bug.
std::string known_part(const Issue& issue) {
  if (!issue.cause) return "";
  const KnownBug& bug = *std::ranges::find(issue.cause->programs, issue.finding.known_as, &KnownBug::name);
  std::string text;
  if (const Measured* measured = bug.measured; measured != nullptr && !measured->program.empty()) {
    text += fmt::format("\n## At a realistic size\nThis layoutfuzz program also fails on {}{}:\n\n{}",
                        escaped(measured->release),
                        measured->needs.empty() ? "" : ", with `" + measured->needs + "`",
                        fenced("", measured->program));
  }
  if (bug.measured != nullptr && !bug.measured->ways_around.empty()) {
    text += fmt::format("\n## Ways around\nIt passes with {}.\n",
                        escaped(fmt::to_string(fmt::join(bug.measured->ways_around, "; or with "))));
  }
  if (const std::optional<catalogue::Trace>& trace = issue.cause->trace) {
    text += fmt::format(
        "\n## The likely cause\nThis is a model's reading of [these lines]({}). {}\n\nA remedy: {}\n",
        trace->link, trace->mistake, trace->remedy);
  }
  return text;
}

// The lines that say what the library is, or else the last one that made the failing kernel.
std::string verbose_lines(const Issue& issue, bool of_library) {
  std::string lines, of_kernel;
  for (const std::string& line : issue.verbose) {
    if (line.find(",info,") != std::string::npos) {
      if (of_library && line.find("template:") == std::string::npos) lines += line + "\n";
    } else if (!of_library) {
      lines = line;
      if (line.find("," + issue.finding.failure.kernel + ",") != std::string::npos) of_kernel = line;
    }
  }
  return of_kernel.empty() ? lines : of_kernel;
}

std::string version_section(const Issue& issue) {
  const std::string banner = verbose_lines(issue, true);
  std::string text = banner.empty()
                         ? escaped(issue.finding.environment.onednn) + ", built without verbose mode.\n"
                         : fenced("", banner);
  text += "\n| release | result |\n|---|---|\n";
  for (const Trial& trial : issue.releases)
    text += fmt::format("| {} | {} |\n", escaped(trial.change), in_plain_words(trial.result));
  if (const std::optional<Listing>& listing = issue.finding.listing; listing && !listing->releases.empty()) {
    text += fmt::format("\nlayoutfuzz lists this bug as `{}`, for {}.\n", issue.finding.known_as,
                        escaped(fmt::to_string(fmt::join(listing->releases, ", "))));
  }
  return text;
}

std::string environment_section(const Issue& issue) {
  const Environment& where = issue.finding.environment;
  return fmt::format(
      "* CPU: {}{}\n{}* OS: {}\n* Compiler on this machine: {}\n* Instruction set: {}, with {}\n"
      "* oneDNN was a finished library here, so there is no CMake version or log.\n",
      escaped(where.cpu), where.emulator.empty() ? "" : ", emulating " + escaped(where.emulator),
      issue.cpu_flags.empty() ? "" : "* CPU flags: `" + issue.cpu_flags + "`\n", escaped(issue.system),
      escaped(issue.compiler), escaped(where.isa), counted(where.threads, "thread"));
}

std::string steps_section(const Issue& issue) {
  return "Save this as `repro.cpp`. It needs only oneDNN, and exits with 0 unless the bug is there.\n\n" +
         fenced("cpp", issue.cpp) + "\n" +
         (issue.benchdnn.empty()
              ? "There is no benchdnn line: " + escaped(issue.why_no_benchdnn) + ".\n"
              : "The same problem for benchdnn, which has other data and may not show the bug:\n\n" +
                    fenced("sh", issue.benchdnn));
}

std::string observed_section(const Issue& issue) {
  const Finding& finding = issue.finding;
  const std::string line = verbose_lines(issue, false), elements = describe_elements(finding.failure);
  std::string text = fmt::format("It failed in {} of {} fresh processes: {}.\n", finding.reproduced,
                                 finding.attempts, escaped(finding.failure.message));
  if (!elements.empty()) text += "\n" + fenced("", elements);
  if (!line.empty()) text += "\n" + fenced("", line);
  std::string trials;
  for (const auto& [change, result] : finding.trials) {
    if (change.starts_with("--isa "))
      trials += fmt::format("* With `ONEDNN_MAX_CPU_ISA={}`: {}\n",
                            upper_case(change.substr(change.find(' ') + 1)), in_plain_words(result));
    if (change == "--threads 1") trials += fmt::format("* With one thread: {}\n", in_plain_words(result));
  }
  return trials.empty() ? text : text + "\n" + trials;
}

}  // namespace

std::string to_markdown(const Issue& issue) {
  const Finding& finding = issue.finding;
  const FindingKind kind = finding.failure.kind;
  const bool is_of_memory =
      harm_of(kind) == Harm::memory || kind == FindingKind::bystander ||
      (kind == FindingKind::crash && finding.failure.message.find("Segm") != std::string::npos) ||
      (finding.listing && finding.listing->severity.harm == Harm::memory);
  return fmt::format(
      "{}# Summary\n{}\n# Version\n{}\n# Environment\n{}\n# Steps to reproduce\n{}\n# Observed behavior\n{}\n"
      "# Expected behavior\n{}\n",
      is_of_memory ? security_notice : "", summary_section(finding) + known_part(issue),
      version_section(issue), environment_section(issue), steps_section(issue), observed_section(issue),
      promise_of(finding));
}

}  // namespace layoutfuzz
