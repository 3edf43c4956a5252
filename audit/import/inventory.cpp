// Finds oneDNN's lines among whatever else a file holds, and mends what terminals, shells and editors do to
// them.
#include "audit/import/inventory.hpp"

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cstring>
#include <utility>

#include <fmt/core.h>
#include <fnmatch.h>

#include "audit/import/batch.hpp"
#include "audit/import/decoder.hpp"
#include "audit/import/fields.hpp"
#include "harness/support/builds.hpp"
#include "harness/support/files.hpp"
#include "harness/support/isas.hpp"

namespace layoutfuzz::imports {
namespace {

using Syntax = Entry::Syntax;
constexpr std::size_t npos = std::string_view::npos;

// A concat of a thousand arrays fits in this. A longer line, such as a progress bar's, is taken in pieces.
constexpr std::size_t longest_line = 1 << 17;
constexpr std::size_t most_text_bytes = 32 << 20;
constexpr std::size_t most_headers = 1000;

constexpr std::string_view marker = "_verbose,";

// Where the next of oneDNN's lines starts in a text, and where its fields do.
std::pair<std::size_t, std::size_t> find_marker(std::string_view text, std::size_t from = 0) {
  for (std::size_t at = from; (at = text.find(marker, at)) != npos; ++at) {
    for (const std::string_view prefix : {"onednn", "dnnl", "mkldnn"}) {
      if (text.substr(from, at - from).ends_with(prefix)) return {at - prefix.size(), at + marker.size()};
    }
  }
  return {npos, npos};
}

bool needs_mending(std::string_view line) {
  return line.find("**") != npos || line.find('\x1b') != npos || line.find('\0') != npos ||
         line.find('\\') != npos || (!line.empty() && static_cast<unsigned char>(line[0]) > 127);
}

std::string_view next_field(std::string_view& fields) {
  const std::string_view field = fields.substr(0, fields.find(','));
  fields.remove_prefix(std::min(field.size() + 1, fields.size()));
  return field;
}

bool starts_with_digit(std::string_view text) { return !text.empty() && is_digit(text[0]); }

enum class Operation { header, run, creation, message, unknown };

// A message tells of no call that was made. The first row that fits counts, and a `*` stands for any end.
Operation operation_named(std::string_view word) {
  using enum Operation;
  static constexpr std::array<std::pair<std::string_view, Operation>, 18> rows{{
      {"exec", run},
      {"exec:profile", run},
      {"info", header},
      {"create", creation},
      {"create:cache_*", creation},
      {"create:kernel_cache_*", creation},
      {"create:persistent_cache_*", creation},
      {"create:from_cache_blob", creation},
      {"create:nested_primitive_cache_*", creation},
      {"create_nested*", creation},
      {"compile*", creation},
      {"create:dispatch", message},
      {"create:check", message},
      {"exec:check", message},
      {"exec:external", message},  // a kernel of the Compute Library, inside a primitive that has a line
      {"error*", message},
      {"warn*", message},
      {"debuginfo*", message},
  }};
  if (word.ends_with(":debug") || word == "compile:check") return message;
  for (const auto& [name, operation] : rows) {
    if (name.ends_with('*') ? word.starts_with(name.substr(0, name.size() - 1)) : word == name)
      return operation;
  }
  return unknown;
}

std::string isa_named(std::string_view words) {
  const std::string start(words.substr(0, 300));
  std::string name = printable(words.substr(0, 60));
  for (const InstructionSet& set : instruction_sets) {
    if (fnmatch(fmt::format("*{}*", set.logged).c_str(), start.c_str(), FNM_EXTMATCH) == 0) name = set.name;
  }
  return name;
}

// Where a line's time starts, after its comma, or npos if it has none.
std::size_t start_of_time(std::string_view fields, Syntax form, bool has_attributes) {
  if (form == Syntax::partition) {
    const std::size_t backend = fields.rfind("_backend,");
    return backend == npos ? npos : fields.find(',', backend) + 1;
  }
  std::size_t at = 0;
  for (int field = 0; field < (has_attributes ? 8 : 7); ++field, ++at) {
    if ((at = fields.find(',', at)) == npos) return npos;
  }
  return at;
}

}  // namespace

class Inventory::Reader {
 public:
  Reader(Inventory& inventory, const std::string& name, const std::string& driver)
      : inventory_(inventory), name_(name), driver_(driver) {}

  // `is_whole` unless it is a piece of a longer line.
  void take(std::string_view line, Index number, bool is_whole = true) {
    number_ = number;
    std::string own;
    if (needs_mending(line)) line = own = mended(line);
    auto [start, fields] = find_marker(line);
    if (start == npos) take_other(line, is_whole);
    if (start != npos && !std::exchange(is_log_, true) && starts_as_benchdnn(other_lines_)) take_batch();
    while (start != npos) {
      const auto [next, next_fields] = find_marker(line, fields);
      const std::string_view record = line.substr(fields, next - fields);
      // In a container's log it is a string of JSON.
      take_record(record.substr(0, std::min({record.find('\r'), record.find('"'), record.find('\\')})),
                  line[start] == 'm');
      start = next;
      fields = next_fields;
    }
  }

  /// Gives the number of problems.
  Index finish() {
    if (!is_log_ && is_batch(other_lines_, !driver_.empty())) take_batch();
    return problems_;
  }

  Conditions conditions;
  std::optional<std::size_t> last_entry;

 private:
  // Whether the file is a batch shows only at its end, or at the first of oneDNN's lines.
  void take_other(std::string_view line, bool is_whole) {
    if (!is_log_ && other_lines_.size() <= most_batch_bytes)
      other_lines_.append(line).append(is_whole ? "\n" : "");
    if (line.find("exec,cpu,") != npos && line.find(":blocked:") != npos)
      refuse(line, "the line has lost its start");
  }

  void take_batch() {
    if (other_lines_.size() > most_batch_bytes)
      return refuse(name_, "a batch file is larger than the limit of 8 MiB");
    read_batch(other_lines_, name_, driver_, [this](const Entry& entry) {
      add(entry.form, entry.text, entry.runs, entry.reason, {entry.file, entry.line, entry.conditions});
    });
  }

  void take_record(const std::string_view record, bool is_mkldnn) {
    // A version, a timestamp and a component may come before the operation.
    std::string_view fields = record, component = "primitive", word = next_field(fields);
    if (word == "v0" || word == "v1") word = next_field(fields);
    while (starts_with_digit(word)) word = next_field(fields);
    if (word == "primitive" || word == "graph" || word == "common" || word == "ukernel" || word == "jit_perf")
      component = std::exchange(word, next_field(fields));
    const Operation operation = operation_named(word);
    if (operation == Operation::header) return take_header(fields);
    if (operation == Operation::message) return;
    const Index runs = operation == Operation::creation ? 0 : 1;
    if (fields.empty()) return refuse(record, "the line is cut short");
    if (operation == Operation::unknown || component == "common" || component == "jit_perf")
      return refuse(fmt::format("{},{}", word, without_last(fields)),
                    "the reader knows no line of this kind");
    if (component == "ukernel")
      return add(Syntax::refused, without_last(fields), runs, "the language has no calls of the ukernel API",
                 here());
    const Syntax form = component == "graph" ? Syntax::partition : Syntax::primitive;
    // An operation inside a partition, whose own line follows.
    if (form == Syntax::partition && fields.find(",inputs:{") != npos) return;
    if (is_mkldnn && fields.find(',') != npos && !fields.starts_with("cpu") && !fields.starts_with("gpu"))
      refuse_release();
    const std::size_t time = start_of_time(fields, form, !is_mkldnn);
    if (time != npos) return add(form, fields.substr(0, time - 1), runs, "", here());
    // It may have lost the end of its sizes too, and would then be another problem.
    add(Syntax::refused, fields, runs,
        "the line is cut short before its time. If its sizes are whole, add `,0`", here());
  }

  static std::string_view without_last(std::string_view fields) {
    return fields.substr(0, fields.rfind(','));
  }

  void take_header(std::string_view fields) {
    const auto after = [&](std::string_view word) { return fields.substr(fields.find(word) + word.size()); };
    if (fields.find("MKL-DNN v0.") != npos) refuse_release();
    if (inventory_.places_.size() >= most_headers) return;
    if (fields.starts_with("cpu,runtime:threadpool") && !conditions.release.empty() &&
        !conditions.release.ends_with(threadpool_suffix))
      conditions.release += threadpool_suffix;
    if (fields.starts_with("cpu,isa:") || fields.starts_with("Detected ISA is ")) {
      conditions.isa = isa_named(after(fields[0] == 'D' ? "ISA is " : "isa:"));
    } else if (fields.starts_with("cpu,") && fields.find("nthr:") != npos) {
      std::from_chars(after("nthr:").begin(), fields.end(), conditions.threads);
      conditions.threads = std::max(conditions.threads, 0);
    } else if (fields.find(" v") != npos && fields.find("DNN") != npos) {
      conditions.release = after(" v").substr(0, after(" v").find_first_not_of("0123456789."));
    }
  }

  [[noreturn]] void refuse_release() const {
    throw BadInput(
        fmt::format("{}:{}: this is a log of MKL-DNN 0.x, whose lines do not say enough of a problem. Make "
                    "one with oneDNN 1.0 or later",
                    name_, number_));
  }

  struct Source {
    const std::string& file;
    Index line;
    const Conditions& conditions;
  };

  Source here() const { return {name_, number_, conditions}; }

  void refuse(std::string_view text, std::string_view reason) {
    add(Syntax::refused, text, 1, reason, here());
  }

  void add(Syntax form, std::string_view raw, Index runs, std::string_view reason, const Source& source) {
    ++problems_;
    std::vector<Entry>& entries = inventory_.entries;
    Places& places = inventory_.places_[source.conditions];
    auto place = places.find(raw);
    if (place == places.end()) place = places.find(printable(raw));
    if (place != places.end() && entries[place->second].form == form) {
      entries[*(last_entry = place->second)].runs += runs;
    } else if (entries.size() < most_entries && inventory_.bytes_ < most_text_bytes) {
      inventory_.bytes_ += raw.size();
      places.insert_or_assign(printable(raw), *(last_entry = entries.size()));
      entries.push_back(
          {form, printable(raw), source.file, source.line, runs, source.conditions, std::string(reason)});
    } else if (inventory_.overflow_) {
      entries[*inventory_.overflow_].runs += runs;
    } else {
      inventory_.overflow_ = entries.size();
      entries.push_back(
          {Syntax::refused, printable(raw), source.file, source.line, runs, source.conditions,
           fmt::format("it and every new problem after it are past the limit of {} problems or {} MiB",
                       most_entries, most_text_bytes >> 20)});
    }
  }

  Inventory& inventory_;
  const std::string& name_;
  const std::string& driver_;
  Index number_ = 0;
  Index problems_ = 0;
  std::string other_lines_;  // until the first of oneDNN's
  bool is_log_ = false;
};

Index Inventory::read(std::FILE* stream, const std::string& name, const std::string& driver) {
  Reader reader(*this, name, driver);
  Decoder decoder;
  std::string piece(2 * longest_line, '\0'), held;
  Index number = 1;
  while (std::feof(stream) == 0 && std::ferror(stream) == 0) {
    held += decoder.decode({piece.data(), std::fread(piece.data(), 1, piece.size() - held.size(), stream)});
    std::string_view rest = held;
    for (std::size_t end = 0; (end = rest.find('\n')) != npos; rest.remove_prefix(end + 1))
      reader.take(rest.substr(0, end), number++);
    if (rest.size() > longest_line) {
      // The piece ends before the last of oneDNN's lines, or before what may be the start of one.
      const std::size_t last = rest.rfind(marker), prefix = std::strlen("onednn");
      const std::size_t end =
          last != npos && last > rest.size() - longest_line + prefix ? last - prefix : rest.size() - 32;
      reader.take(rest.substr(0, end), number, false);
      rest.remove_prefix(end);
    }
    held.erase(0, held.size() - rest.size());
  }
  if (std::ferror(stream) != 0) throw BadInput(fmt::format("{}: {}", name, std::strerror(errno)));
  reader.take(held, number);
  return reader.finish();
}

std::optional<std::size_t> Inventory::take(std::string_view line, const std::string& name, Index number,
                                           Conditions& conditions) {
  const std::string no_driver;
  Reader reader(*this, name, no_driver);
  reader.conditions = std::move(conditions);
  reader.take(line, number);
  conditions = std::move(reader.conditions);
  return reader.last_entry;
}

void Inventory::add_doubt(const std::string& doubt) {
  if (std::ranges::count(doubts, doubt) == 0) doubts.push_back(doubt);
}

Description description_of(const Entry& entry) {
  if (entry.form == Syntax::primitive) return read_primitive(entry.text);
  if (entry.form == Syntax::partition) return read_partition(entry.text);
  if (entry.form == Syntax::benchdnn) return read_benchdnn(entry.text);
  throw Unrunnable{entry.reason};
}

std::string printable(std::string_view text) {
  std::string safe(text);
  std::ranges::replace_if(
      safe, [](char c) { return c < ' ' || c > '~'; }, '?');
  return safe;
}

}  // namespace layoutfuzz::imports
