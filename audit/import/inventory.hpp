#pragma once

#include <cstdio>
#include <memory>

#include "audit/import/description.hpp"

namespace layoutfuzz::record {
struct Recorded;
}

namespace layoutfuzz::imports {

/// What a log's header says of its run.
struct Conditions {
  std::string isa;  ///< a name for `--isa`, or the header's own words if they name none; empty if it has none
  int threads = 0;  ///< 0 if it does not say
  std::string release = {};  ///< as "3.12.1"; empty if it does not say

  auto operator<=>(const Conditions&) const = default;
};

/// One distinct problem, where it first comes.
struct Entry {
  enum class Syntax {
    primitive,  ///< the fields of a log's line from the engine on, without the time
    partition,  ///< the same for the Graph API
    benchdnn,   ///< a command line
    refused,    ///< whatever there is, and a `reason`
    program,    ///< its file's text
    recorded,   ///< a call of PyTorch's or a compiled region, in words
  };
  Syntax form = Syntax::primitive;
  std::string text;  ///< of all but a program, it is printable ASCII
  std::string file;
  Index line = 0;
  Index runs = 0;  ///< 0 if it was only created
  Conditions conditions;
  std::string reason;
  std::string
      imported_from;  ///< of a program: the release of its log, which need not be the one to run it on
  std::shared_ptr<const record::Recorded> recorded = {};
};

/// Starts the line of an imported program that names that release.
inline constexpr std::string_view release_comment = "# The log is of oneDNN ";

/// For any form but a program and what was recorded. Throws `Unrunnable`.
Description description_of(const Entry& entry);

/// A log is streamed, but a batch file is read whole.
inline constexpr std::size_t most_batch_bytes = 8 << 20;

/// The distinct problems of logs and benchdnn batch files. Its memory does not grow with their length.
class Inventory {
 public:
  /// Further problems are only counted, in one entry that is refused.
  static constexpr std::size_t most_entries = 50'000;

  /// Gives the number of its lines that tell of a problem. `driver` is benchdnn's, for a batch file that
  /// names none. Throws `BadInput` if the stream cannot be read, or is a log of 0.x.
  Index read(std::FILE* stream, const std::string& name, const std::string& driver = "");

  /// Takes one line of a log that is still being written, whose header so far says `conditions`. Gives the
  /// place of its entry, if it tells of a problem.
  std::optional<std::size_t> take(std::string_view line, const std::string& name, Index number,
                                  Conditions& conditions);

  /// Each is kept once.
  void add_doubt(const std::string& doubt);

  std::vector<Entry> entries;
  bool is_recorded = false;         ///< from a command
  std::vector<std::string> doubts;  ///< why a command may have problems that are no entries
  std::vector<std::string> notes;   ///< about what was read, and is no entry

 private:
  class Reader;

  using Places = std::map<std::string, std::size_t, std::less<>>;
  std::map<Conditions, Places> places_;  // of the entries, by their text
  std::size_t bytes_ = 0;                // of those texts
  std::optional<std::size_t> overflow_;  // the entry that counts the others
};

/// With a question mark for each byte that is not printable ASCII.
std::string printable(std::string_view text);

}  // namespace layoutfuzz::imports
