// Finds oneDNN's lines among whatever else a file holds, and mends what terminals, shells and editors do to
// them.
#include "fuzz/import/inventory.hpp"

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cstring>

#include <fmt/core.h>

#include "fuzz/import/batch.hpp"
#include "reports/files.hpp"

namespace layoutfuzz::imports {
namespace {

using Form = Entry::Form;
constexpr std::size_t npos = std::string_view::npos;

// A concat of a thousand arrays fits in this. A longer line, such as a progress bar's, is taken in pieces.
constexpr std::size_t longest_line = 1 << 17;
constexpr std::size_t most_text_bytes = 32 << 20;
constexpr std::size_t most_notes = 20;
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

// Without Markdown's bold and escapes, a terminal's colours, and the zero bytes of UTF-16.
std::string mended(std::string_view line) {
  std::string text;
  for (std::size_t i = 0; i < line.size(); ++i) {
    const std::string_view rest = line.substr(i);
    if (rest.starts_with("**")) {
      ++i;
    } else if (rest.starts_with("\x1b[")) {
      i += std::min(rest.find_first_not_of("0123456789;?", 2), rest.size());
    } else if (line[i] != '\0' && !rest.starts_with("\\_") && !rest.starts_with("\\*")) {
      text += line[i];
    }
  }
  return text;
}

bool needs_mending(std::string_view line) {
  return line.find("**") != npos || line.find('\x1b') != npos || line.find('\0') != npos ||
         line.find('\\') != npos;
}

std::string_view next_field(std::string_view& fields) {
  const std::string_view field = fields.substr(0, fields.find(','));
  fields.remove_prefix(std::min(field.size() + 1, fields.size()));
  return field;
}

bool starts_with_digit(std::string_view text) { return !text.empty() && text[0] >= '0' && text[0] <= '9'; }

// The first row that fits counts.
std::string isa_named(std::string_view words) {
  static constexpr std::array<std::array<std::string_view, 3>, 19> rows{{
      {"AArch64", "512", "sve_512"},
      {"AArch64", "256", "sve_256"},
      {"AArch64", "128", "sve_128"},
      {"AArch64", "SIMD", "asimd"},
      {"AVX10.2", "AMX", "avx10_2_512_amx_2"},
      {"AVX10.2", "", "avx10_2_512"},
      {"AMX with bfloat16, float16", "", "avx512_core_amx_fp16"},
      {"AMX", "", "avx512_core_amx"},
      {"10.1", "AVX", "avx512_core_fp16"},
      {"AVX-512 with float16", "", "avx512_core_fp16"},
      {"AVX-512", "bfloat16", "avx512_core_bf16"},
      {"AVX-512", "Boost", "avx512_core_vnni"},
      {"AVX512BW", "", "avx512_core"},
      {"AVX2", "bfloat16", "avx2_vnni_2"},
      {"AVX2", "Boost", "avx2_vnni"},
      {"AVX2", "", "avx2"},
      {"AVX-512", "", "avx512_common"},
      {"AVX", "", "avx"},
      {"SSE4.", "", "sse41"},
  }};
  for (const auto& [first, second, name] : rows) {
    if (words.find(first) != npos && words.find(second) != npos) return std::string(name);
  }
  return printable(words.substr(0, 60));
}

// Where a line's time starts, after its comma, or npos if it has none.
std::size_t start_of_time(std::string_view fields, Form form, bool has_attributes) {
  if (form == Form::partition) {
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
  Reader(Inventory& inventory, const std::string& name) : inventory_(inventory), name_(name) {}

  // `is_whole` if a line break follows.
  void take(std::string_view line, Index number, bool is_whole) {
    number_ = number;
    std::string own;
    if (needs_mending(line)) line = own = mended(line);
    auto [start, fields] = find_marker(line);
    if (start == npos && !is_log_) take_batch(line);
    while (start != npos) {
      const auto [next, next_fields] = find_marker(line, fields);
      const std::string_view record = line.substr(fields, next - fields);
      is_log_ = true;
      take_record(record.substr(0, record.find('\r')), line[start] == 'm',
                  record.find('\r') != npos || (is_whole && next == npos));
      start = next;
      fields = next_fields;
    }
  }

  Index problems = 0;

 private:
  void take_batch(std::string_view line) {
    if (line.ends_with('\r')) line.remove_suffix(1);
    for (const std::string& problem : batch_.take(line)) add(Form::benchdnn, problem, 1);
  }

  void take_record(std::string_view fields, bool is_mkldnn, bool is_whole) {
    // A version, a timestamp and a component may come before the operation.
    Form form = Form::primitive;
    std::string_view operation = next_field(fields);
    for (; starts_with_digit(operation) || operation.starts_with('v') || operation == "primitive" ||
           operation == "graph";
         operation = next_field(fields)) {
      if (operation == "graph") form = Form::partition;
    }
    if (operation == "info") return take_header(fields);
    const std::string_view verb = operation.substr(0, operation.find(':')),
                           manner = operation.substr(verb.size());
    const bool is_run = operation == "exec" || operation == "exec:profile";
    const bool is_creation = (verb.starts_with("create") || verb == "compile") &&
                             (manner.empty() || manner.find("cache") != npos || manner.find("blob") != npos);
    if (!is_run && !is_creation) {
      if (fields.empty()) note("the line is cut short before it names a problem");
      return;
    }
    // An operation inside a partition, whose own line follows.
    if (form == Form::partition && fields.find(",inputs:{") != npos) return;
    if (is_mkldnn && fields.find(',') != npos && !fields.starts_with("cpu") && !fields.starts_with("gpu"))
      refuse_release();
    const std::size_t time = start_of_time(fields, form, !is_mkldnn);
    if (time != npos) return add(form, fields.substr(0, time - 1), is_run ? 1 : 0);
    take_without_time(form, fields.substr(0, fields.find_last_not_of(" \t`'\"") + 1), is_run, is_whole);
  }

  // It may have lost the end of its sizes too, and would then be another problem.
  void take_without_time(Form form, std::string_view fields, bool is_run, bool is_whole) {
    const std::string text = printable(fields);
    const auto known = places().lower_bound(text);
    if (known != places().end() && known->first.starts_with(text) && known->first != text)
      return note(fmt::format("the line is cut short; what is left of it repeats line {}",
                              inventory_.entries[known->second].line));
    add(is_whole || form == Form::partition ? form : Form::refused, text, is_run ? 1 : 0,
        "the line is cut short");
  }

  void take_header(std::string_view fields) {
    const auto after = [&](std::string_view word) { return fields.substr(fields.find(word) + word.size()); };
    if (fields.find("MKL-DNN v0.") != npos) refuse_release();
    if (inventory_.places_.size() >= most_headers) return;
    if (fields.starts_with("cpu,isa:") || fields.starts_with("Detected ISA is ")) {
      conditions_.isa = isa_named(after(fields[0] == 'D' ? "ISA is " : "isa:"));
    } else if (fields.starts_with("cpu,") && fields.find("nthr:") != npos) {
      std::from_chars(after("nthr:").begin(), fields.end(), conditions_.threads);
      conditions_.threads = std::max(conditions_.threads, 0);
    } else if (fields.find(" v") != npos && fields.find("DNN") != npos) {
      conditions_.release = after(" v").substr(0, after(" v").find_first_not_of("0123456789."));
    }
    places_ = nullptr;
  }

  [[noreturn]] void refuse_release() const {
    throw BadInput(
        fmt::format("{}:{}: this is a log of MKL-DNN 0.x, whose lines do not say enough of a problem. Make "
                    "one with oneDNN 1.0 or later",
                    name_, number_));
  }

  Places& places() { return *(places_ != nullptr ? places_ : places_ = &inventory_.places_[conditions_]); }

  void add(Form form, std::string_view raw, Index runs, const char* reason = "") {
    ++problems;
    std::vector<Entry>& entries = inventory_.entries;
    auto place = places().find(raw);
    if (place == places().end()) place = places().find(printable(raw));
    if (place != places().end()) {
      entries[place->second].runs += runs;
    } else if (entries.size() < most_entries && inventory_.bytes_ < most_text_bytes) {
      inventory_.bytes_ += raw.size();
      places().emplace(printable(raw), entries.size());
      entries.push_back({form, printable(raw), name_, number_, runs, conditions_, reason});
    } else if (inventory_.overflow_) {
      entries[*inventory_.overflow_].runs += runs;
    } else {
      inventory_.overflow_ = entries.size();
      entries.push_back(
          {Form::refused, printable(raw), name_, number_, runs, conditions_,
           fmt::format("it and every new problem after it are past the limit of {} problems or {} MiB",
                       most_entries, most_text_bytes >> 20)});
    }
  }

  void note(const std::string& text) {
    ++problems;
    std::vector<std::string>& notes = inventory_.notes;
    if (notes.size() < most_notes) notes.push_back(fmt::format("{}:{}: {}", name_, number_, text));
    if (notes.size() == most_notes) notes.emplace_back("more lines may be cut short");
  }

  Inventory& inventory_;
  const std::string& name_;
  Index number_ = 0;
  Conditions conditions_;
  Places* places_ = nullptr;  // those of the conditions
  Batch batch_;
  bool is_log_ = false;
};

Index Inventory::read(std::FILE* stream, const std::string& name) {
  Reader reader(*this, name);
  std::string buffer(2 * longest_line, '\0');
  std::size_t held = 0;
  Index number = 1;
  while (std::feof(stream) == 0 && std::ferror(stream) == 0) {
    std::string_view rest(buffer.data(),
                          held + std::fread(buffer.data() + held, 1, buffer.size() - held, stream));
    for (std::size_t end = 0; (end = rest.find('\n')) != npos; rest.remove_prefix(end + 1))
      reader.take(rest.substr(0, end), number++, true);
    if (rest.size() > longest_line) {
      // The piece ends before the last of oneDNN's lines, or before what may be the start of one.
      const std::size_t last = rest.rfind(marker), prefix = std::strlen("onednn");
      const std::size_t end =
          last != npos && last > rest.size() - longest_line + prefix ? last - prefix : rest.size() - 32;
      reader.take(rest.substr(0, end), number, false);
      rest.remove_prefix(end);
    }
    std::memmove(buffer.data(), rest.data(), held = rest.size());
  }
  if (std::ferror(stream) != 0) throw BadInput(fmt::format("{}: {}", name, std::strerror(errno)));
  reader.take({buffer.data(), held}, number, false);
  return reader.problems;
}

Description description_of(const Entry& entry) {
  if (entry.form == Form::primitive) return read_primitive(entry.text);
  if (entry.form == Form::partition) return read_partition(entry.text);
  if (entry.form == Form::benchdnn) return read_benchdnn(entry.text);
  throw Unrunnable{entry.reason};
}

std::string printable(std::string_view text) {
  std::string safe(text);
  std::ranges::replace_if(
      safe, [](char c) { return c < ' ' || c > '~'; }, '?');
  return safe;
}

}  // namespace layoutfuzz::imports
