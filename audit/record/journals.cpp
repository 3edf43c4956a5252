// Reads what python/layoutfuzz/record/journal.py writes.
#include "audit/record/journals.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <set>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <layoutfuzz/harness/lines.hpp>

#include "audit/record/aten.hpp"
#include "harness/support/text.hpp"
#include "triage/store/json.hpp"

namespace layoutfuzz::record {
namespace {

using imports::Entry;
using imports::printable;

constexpr std::size_t most_journal_bytes = 256 << 20;

// No product of a tensor's dims and strides then overflows.
constexpr double most_reach = 0x1p56;

Tensor tensor_from(const Json& json) {
  Tensor tensor{json.at("shape"),
                printable(json.at("dtype").get<std::string>()),
                json.value("strides", Shape()),
                json.value("offset", Index{0}),
                json.value("storage", -1),
                printable(json.value("packing", ""))};
  const bool has_strides = !tensor.is_opaque() && !json.contains("other");
  if (tensor.strides.size() != (has_strides ? tensor.shape.size() : 0))
    throw std::invalid_argument("a tensor has not one stride for each dim");
  double elements = 1, reach = static_cast<double>(tensor.offset);
  for (std::size_t axis = 0; axis < tensor.shape.size(); ++axis) {
    const auto dim = static_cast<double>(tensor.shape[axis]);
    const auto stride = has_strides ? static_cast<double>(tensor.strides[axis]) : 0;
    elements *= dim < 0 || stride < 0 ? HUGE_VAL : std::max(dim, 1.0);
    reach += dim * stride;
  }
  if (tensor.offset < 0 || elements > most_reach || reach > most_reach)
    throw std::invalid_argument("a tensor has impossible sizes");
  return tensor;
}

// One that is not even dims and a type has an empty shape and no type.
std::vector<Tensor> tensors_from(const Json& list) {
  std::vector<Tensor> all;
  for (const Json& json : list) all.push_back(json.contains("shape") ? tensor_from(json) : Tensor());
  return all;
}

Argument argument_from(const std::string& name, const Json& json, bool is_written) {
  using Kind = Argument::Kind;
  Argument argument{.name = name, .is_written = is_written};
  const auto as = [&](Kind kind, double number, const std::string& word = "") {
    std::tie(argument.kind, argument.number, argument.word) = std::tuple(kind, number, printable(word));
    return argument;
  };
  if (json.is_null()) return argument;
  if (json.is_boolean()) return as(Kind::boolean, json.get<bool>() ? 1 : 0);
  if (json.is_number()) return as(json.is_number_float() ? Kind::real : Kind::integer, json);
  if (json.is_string()) return as(Kind::text, 0, json);
  if (json.is_array()) {
    for (const Json& part : json)
      argument.parts.push_back(
          argument_from(fmt::format("{}[{}]", name, argument.parts.size()), part, is_written));
    return as(Kind::list, 0);
  }
  if (const std::string symbol = json.value("symbol", ""); !symbol.empty()) {
    if (symbol == "nan") return as(Kind::other, 0, "a NaN");
    return symbol.ends_with("inf") ? as(Kind::real, symbol[0] == '-' ? -HUGE_VAL : HUGE_VAL)
                                   : as(Kind::symbol, 0, symbol);
  }
  if (json.contains("shape")) argument.tensor = tensor_from(json);
  return json.contains("shape") && !json.contains("other") ? as(Kind::tensor, 0)
                                                           : as(Kind::other, 0, json.at("other"));
}

AtenCall call_from(const Json& json) {
  const std::string name = printable(json.at("op").get<std::string>());
  const std::size_t dot = name.rfind('.');
  AtenCall call{name.substr(0, dot), name.substr(dot + 1)};
  for (const Json& argument : json.at("arguments")) {
    call.arguments.push_back(argument_from(printable(argument.at("name").get<std::string>()),
                                           argument.at("value"), argument.value("written", false)));
  }
  call.has_gradients = json.value("gradients", false);
  call.may_use_onednn = json.value("onednn", true);
  call.fp32 = printable(json.value("fp32", ""));
  if (json.contains("results")) call.results = tensors_from(json["results"]);
  return call;
}

Region::Trace trace_from(const Json& json, const Json& first) {
  Region::Trace trace{.arguments = tensors_from(json.at("arguments")),
                      .returned = tensors_from(json.at("returned")),
                      .first_arguments = tensors_from(first)};
  for (const Json& argument : json["arguments"]) {
    trace.are_constant.push_back(argument.at("constant"));
    trace.are_differentiated.push_back(argument.at("differentiated"));
  }
  for (const Json& call : json.at("calls")) trace.calls.push_back(call_from(call));
  return trace;
}

// As the user would name it from here.
std::string users_file(const std::string& file) {
  std::error_code error;
  const std::string near = fs::path(file).lexically_relative(fs::current_path(error));
  std::string name = near.empty() || near.starts_with("..") ? file : near;
  std::ranges::replace_if(
      name, [](unsigned char c) { return c < ' ' || c == 127; }, '?');
  return name;
}

class JournalReader {
 public:
  JournalReader(const Primitives& primitives, imports::Inventory& inventory)
      : primitives_(primitives), inventory_(inventory) {}

  void read(const fs::path& file) {
    const std::string text = read_file(file, most_journal_bytes),
                      counts = read_file(fs::path(file).replace_extension(".counts"), most_journal_bytes);
    // A process may have died in the middle of its last line, before the call.
    const std::vector<std::string_view> lines =
        lines_of(std::string_view(text).substr(0, text.rfind('\n') + 1));
    records_.clear();
    entries_.clear();
    for (const std::string_view line : lines) records_.push_back(parse_json(line));
    if (counts.size() < sizeof(Index) * lines.size()) throw std::invalid_argument("it lacks counts");
    runs_.resize(lines.size());
    if (!lines.empty()) std::memcpy(runs_.data(), counts.data(), sizeof(Index) * lines.size());
    name_ = file.filename();
    for (std::size_t line = 0; line < records_.size(); ++line) take(line);
  }

  void finish() {
    for (auto& [place, recorded] : recorded_)
      inventory_.entries[place].recorded = std::make_shared<const Recorded>(std::move(recorded));
  }

 private:
  void take(std::size_t line) {
    const Json& json = records_[line];
    if (line == 0 && runs_[0] > 0) {
      inventory_.add_doubt(
          fmt::format("a process made more distinct calls than the recorder takes, and {} after those",
                      counted(runs_[0], "call")));
    }
    const char* own = std::getenv("ATEN_CPU_CAPABILITY");  // NOLINT(concurrency-mt-unsafe)
    if (line == 0 && json.value("capability", "") != (own != nullptr ? own : ""))
      inventory_.add_doubt(
          "the command sets ATEN_CPU_CAPABILITY, so other kernels were checked. Set it for the audit too");
    if (json.contains("gap")) inventory_.add_doubt(printable(json["gap"].get<std::string>()));
    // One that has only raised has no result to be wrong.
    if (json.contains("op") && runs_[line] > 0) entry_of(line);
    if (json.contains("region")) add_region(line);
  }

  std::size_t entry_of(std::size_t line) {
    if (const auto known = entries_.find(line); known != entries_.end()) return known->second;
    const AtenCall call = call_from(records_.at(line));
    return entries_[line] = add(line, print(call), {.call = call});
  }

  void add_region(std::size_t line) {
    const Json& json = records_[line];
    Region region{tensors_from(json["region"]), printable(json.at("backend").get<std::string>()),
                  json.at("frozen")};
    if (const Json& source = json.at("source"); !source.is_null()) {
      const Index first = source.at(1), last = source.at(2);
      region.source = fmt::format("{}:{}{}", users_file(source.at(0)), first,
                                  last > first ? fmt::format("-{}", last) : "");
    }
    const auto is_its_outcome = [&](const Json& later) { return later.value("of", std::size_t{0}) == line; };
    const auto outcome =
        std::find_if(records_.begin() + static_cast<Index>(line), records_.end(), is_its_outcome);
    AtenCall shown{"torch.compile", region.backend + (region.is_frozen ? ".frozen" : "")};
    for (const Tensor& tensor : region.arguments)
      shown.arguments.push_back(Argument::of(std::to_string(shown.arguments.size() + 1), tensor));
    if (outcome != records_.end()) take_outcome(*outcome, region);
    // Lines move as the user edits, and a baseline should outlast that.
    const std::string text = fmt::format("{} of {}", print(shown), json.value("code", ""));
    add(line, printable(text), {.region = region}, region.unchecked + region.wrong);
  }

  void take_outcome(const Json& outcome, Region& region) {
    region.unchecked = printable(outcome.value("unchecked", ""));
    region.wrong = printable(outcome.value("wrong", ""));
    region.how = printable(outcome.value("how", ""));
    region.is_aliasing = outcome.value("aliasing", false);
    if (outcome.contains("trace") && !outcome["trace"].empty())
      region.trace = trace_from(outcome["trace"], outcome.at("first"));
    for (const Json& call : outcome.at("calls")) {
      if (records_.at(call.at(0)).contains("op")) region.calls.emplace_back(entry_of(call.at(0)), call.at(1));
    }
  }

  // Records of several processes are one entry if they have one text and one `outcome`.
  std::size_t add(std::size_t line, const std::string& text, Recorded recorded,
                  const std::string& outcome = "") {
    const Json &header = records_[0], &json = records_[line];
    recorded.python = header.at("python");
    recorded.release = printable(header.at("release").get<std::string>());
    const std::string isa = printable(header.value("isa", ""));
    Entry entry{
        .form = Entry::Syntax::recorded,
        .text = text,
        .file = users_file(json.at("file")),
        .line = json.at("line"),
        .conditions = {isa == "all" || isa == "default" ? "" : isa, std::max(json.value("threads", 1), 1)}};
    const auto [known, is_new] =
        places_.try_emplace({recorded.python, entry.conditions, text + outcome}, inventory_.entries.size());
    const std::size_t place = known->second;
    if (is_new) {
      inventory_.entries.push_back(entry);
      recorded_.emplace(place, std::move(recorded));
    }
    inventory_.entries[place].runs += std::clamp<Index>(runs_[line], 0, Index{1} << 48);
    const auto logged = primitives_.find(fmt::format("{}:{}", name_, line));
    if (logged == primitives_.end()) return place;
    for (const std::size_t primitive : logged->second) {
      std::vector<std::size_t>& own = recorded_.at(place).primitives;
      if (std::ranges::count(own, primitive) == 0) own.push_back(primitive);
      Entry& of_log = inventory_.entries[primitive];
      if (placed_.insert(primitive).second)
        std::tie(of_log.file, of_log.line) = std::tie(entry.file, entry.line);
    }
    return place;
  }

  const Primitives& primitives_;
  imports::Inventory& inventory_;
  std::map<std::tuple<std::string, imports::Conditions, std::string>, std::size_t> places_;
  std::map<std::size_t, Recorded> recorded_;  // by the place of its entry
  std::set<std::size_t> placed_;              // the primitives that have the user's line

  // These are of the journal at hand.
  std::string name_;
  std::vector<Json> records_;
  std::vector<Index> runs_;
  std::map<std::size_t, std::size_t> entries_;  // by line
};

}  // namespace

void read_journals(const fs::path& folder, const Primitives& primitives, imports::Inventory& inventory) {
  JournalReader reader(primitives, inventory);
  for (const fs::path& file : entries_of(folder)) {
    try {
      if (file.extension() == ".jsonl") reader.read(file);
    } catch (const std::bad_alloc&) {
      throw;
    } catch (const std::exception& error) {
      inventory.add_doubt("the recording of a process is damaged: " + printable(error.what()));
    }
  }
  reader.finish();
}

}  // namespace layoutfuzz::record
