#include "audit/import/batch.hpp"

#include <algorithm>

#include <fmt/core.h>
#include <regex.h>

#include <layoutfuzz/harness/lines.hpp>

#include "audit/import/benchdnn.hpp"
#include "audit/import/decoder.hpp"
#include "audit/import/fields.hpp"
#include "harness/support/files.hpp"

namespace layoutfuzz::imports {
namespace {

// Files that include each other twice over would otherwise take forever.
constexpr Index most_expansions = 1'000'000;
constexpr std::size_t most_included_bytes = 256 << 20;
constexpr std::size_t most_options = 100;

struct Word {
  std::string text;
  Index line = 0;
};
using Words = std::vector<Word>;

// The words of each line, with those of the lines that continue it. benchdnn joins the words on both sides of
// any backslash. A shell does not if it stands alone, so there only the parts of a list are joined.
std::vector<Words> logical_lines(std::string_view text) {
  const auto is_in_list = [](char c) { return c == ',' || c == '+' || c == ':' || c == '='; };
  std::vector<Words> all;
  bool is_continued = false, is_attached = false;
  Index number = 0;
  for (const std::string_view line : lines_of(text)) {
    ++number;
    Words* words = is_continued ? &all.back() : nullptr;
    for (std::string_view word : words_of(line, " \t\f\v")) {
      if (word.starts_with('#')) break;
      if (words == nullptr) words = &all.emplace_back();
      const bool continues = word.ends_with('\\');
      word.remove_suffix(continues ? 1 : 0);
      if (is_continued && !word.empty() && !words->empty() && !word.starts_with("--") &&
          (is_attached || is_in_list(word[0]) || is_in_list(words->back().text.back()))) {
        words->back().text += word;
      } else if (!word.empty()) {
        words->push_back({std::string(word), number});
      }
      is_continued = continues;
      is_attached = continues && !word.empty();
    }
  }
  std::erase_if(all, [](const Words& words) { return words.empty(); });
  return all;
}

bool names_a_driver(std::string_view word) { return word.starts_with("--") && is_driver(word.substr(2)); }

// The word that runs benchdnn, if the line is a shell's command.
Words::const_iterator find_program(const Words& words) {
  return std::ranges::adjacent_find(words, [](const Word& word, const Word& next) {
    return !word.text.starts_with('-') && next.text.starts_with('-') &&
           (word.text.ends_with("benchdnn") || word.text.ends_with("benchdnn.exe"));
  });
}

bool names_benchdnn(const Words& words) {
  return (words[0].text.starts_with('-') && std::ranges::any_of(words, names_a_driver, &Word::text)) ||
         find_program(words) != words.end();
}

// As "17", "2x3" or "mb2ic3" do.
bool starts_as_sizes(std::string_view word) {
  const std::size_t digit = word.find_first_not_of("abcdefghijklmnopqrstuvwxyz");
  return digit <= 3 && is_digit(word[digit]);
}

// benchdnn's `--match` is a basic regular expression of POSIX. Without a backslash it has no groups, which
// could take any time.
class Pattern {
 public:
  explicit Pattern(const std::string& text)
      : is_valid_(text.find('\\') == std::string::npos && regcomp(&compiled_, text.c_str(), REG_NOSUB) == 0) {
  }
  Pattern(const Pattern&) = delete;
  ~Pattern() {
    if (is_valid_) regfree(&compiled_);
  }

  bool is_valid() const { return is_valid_; }
  bool matches(const std::string& line) const {
    return regexec(&compiled_, line.c_str(), 0, nullptr, 0) == 0;
  }

 private:
  regex_t compiled_{};
  bool is_valid_;
};

class BatchReader {
 public:
  BatchReader(std::string driver, const std::function<void(const Entry&)>& take)
      : given_driver_(driver), driver_(std::move(driver)), take_(take) {}

  void read(std::string_view text, const fs::path& file) {
    open_.push_back(file);
    if (std::ranges::count(folders_, file.parent_path()) == 0) folders_.push_back(file.parent_path());
    for (const Words& words : logical_lines(text)) take_line(words);
    open_.pop_back();
  }

 private:
  void give(const Word& word, std::string text, std::string reason = "") {
    take_({reason.empty() ? Entry::Syntax::benchdnn : Entry::Syntax::refused, std::move(text),
           open_.back().string(), word.line, 1, conditions_, std::move(reason)});
  }

  void take_line(const Words& words) {
    auto word = find_program(words);
    if (word != words.end()) {
      start_command({words.begin(), word++});
    } else if (word = words.begin(); !word->text.starts_with('-') && !starts_as_sizes(word->text)) {
      return give(*word, word->text, "the line has neither benchdnn's options nor a problem");
    }
    for (; word != words.end(); ++word) take_word(*word);
  }

  // Each command is a process of its own, with the variables before it.
  void start_command(std::span<const Word> before) {
    driver_ = given_driver_;
    options_.clear();
    conditions_ = {};
    pattern_.reset();
    for (const Word& word : before) {
      const std::size_t equals = word.text.find('=');
      if (equals == std::string::npos) continue;
      const std::string name = word.text.substr(0, equals), value = lower_case(word.text.substr(equals + 1));
      if (name.ends_with("DNN_MAX_CPU_ISA") || name == "DNNL_MAX_CPU_ISA") {
        conditions_.isa = value == "all" || value == "default" ? "" : printable(value.substr(0, 60));
      } else if (name == "OMP_NUM_THREADS") {
        conditions_.threads = std::max(std::atoi(value.substr(0, 6).c_str()), 0);
      } else if (name.find("DNN") != std::string::npos && !name.ends_with("VERBOSE")) {
        options_["variable"] = word.text;
      }
    }
  }

  void take_word(const Word& word) {
    const std::string& text = word.text;
    if (text.starts_with("-v") && std::ranges::all_of(text.substr(2), is_digit)) return;
    if (!text.starts_with("--") || text.starts_with("--case=")) return expand(word);
    const std::size_t equals = text.find('=');
    const std::string name = option_named(text.substr(2, equals - 2));
    std::string value = equals == std::string::npos ? "?" : text.substr(equals + 1);
    std::erase(value, '"');
    if (text == "--reset" || names_a_driver(text)) {
      if (text != "--reset") driver_ = text.substr(2);
      std::erase_if(options_, [](const auto& option) { return !outlasts_reset(option.first); });
      pattern_.reset();
    } else if (name == "batch") {
      include(word, value);
    } else if (name == "match") {
      pattern_.emplace(value);
    } else if (value.empty() || has_no_bearing(name)) {
      options_.erase(name);
    } else if (options_.size() < most_options || options_.contains(name)) {
      options_[name] = value;
    }
  }

  // It lies beside the file that names it or an earlier one, in the working folder, or among benchdnn's own.
  void include(const Word& word, const std::string& name) try {
    std::vector<fs::path> folders{open_.back().parent_path()};
    folders.insert(folders.end(), folders_.begin(), folders_.end());
    folders.insert(folders.end(), {fs::path(), fs::path("inputs") / driver_});
    std::error_code absent;
    const auto folder = std::ranges::find_if(
        folders, [&](const fs::path& one) { return fs::is_regular_file(one / name, absent); });
    if (folder == folders.end()) return give(word, word.text, "the file that --batch names was not found");
    const fs::path file = (*folder / name).lexically_normal();
    if (std::ranges::any_of(open_, [&](const fs::path& one) { return fs::equivalent(one, file, absent); }))
      return give(word, word.text, "the file that --batch names includes itself");
    if (included_bytes_ > most_included_bytes)
      return give(word, word.text, "the included files are past the limit of 256 MiB");
    const std::string text = read_file(file, most_batch_bytes);
    included_bytes_ += text.size() + 4096;
    read(mended(Decoder().decode(text)), file);
  } catch (const BadInput& error) {
    give(word, word.text, printable(error.what()));
  }

  // An option may list several values, and the problem runs with each combination.
  void expand(const Word& problem) {
    if (driver_.empty())
      return give(problem, problem.text,
                  "the file names no driver of benchdnn; give one with --driver, as in `--driver conv`");
    if (pattern_ && !pattern_->is_valid())
      return give(problem, problem.text, "the pattern of --match is wrong, or has a backslash");
    std::vector<std::pair<std::string_view, std::vector<std::string_view>>> lists;
    Index combinations = 1;
    for (const auto& [name, list] : options_) {
      lists.emplace_back(name,
                         name.ends_with("impl") ? std::vector<std::string_view>{list} : split(list, ','));
      combinations = std::min(combinations * std::ssize(lists.back().second), most_expansions + 1);
    }
    if (expansions_ + combinations > most_expansions)
      return give(problem, problem.text, "its options multiply to more than the limit of a million problems");
    expansions_ += combinations;
    for (Index number = 0; number < combinations; ++number) {
      std::string line = "--" + driver_;
      Index rest = number;
      for (const auto& [name, values] : lists) {
        const std::string_view value = values[rest % std::ssize(values)];
        rest /= std::ssize(values);
        if (!value.empty()) line += fmt::format(" --{}={}", name, value);
      }
      line.append(" ").append(problem.text);
      if (!pattern_ || pattern_->matches(line)) give(problem, std::move(line));
    }
  }

  const std::string given_driver_;
  std::string driver_;
  const std::function<void(const Entry&)>& take_;
  std::map<std::string, std::string> options_;
  std::optional<Pattern> pattern_;
  Conditions conditions_;
  std::vector<fs::path> open_;     // the file that is being read, after those that include it
  std::vector<fs::path> folders_;  // of all that were read
  Index expansions_ = 0;
  std::size_t included_bytes_ = 0;
};

}  // namespace

bool starts_as_benchdnn(std::string_view text) {
  const std::vector<Words> lines = logical_lines(text);
  return !lines.empty() && names_benchdnn(lines[0]);
}

bool is_batch(std::string_view text, bool has_driver) {
  const auto is_sizes = [&](const Word& word) {
    const std::string& own = word.text;
    return starts_as_sizes(own) &&
           (has_driver || own.find(is_digit(own[0]) ? "x" : "ic") != std::string::npos);
  };
  const auto is_benchdnns = [](const Words& words) {
    const std::string& first = words[0].text;
    const std::size_t equals = first.find('=');
    return names_benchdnn(words) || first == "--reset" || first.starts_with("--batch=") ||
           (first.starts_with("--") && equals != std::string::npos &&
            describes_a_problem(option_named(first.substr(2, equals - 2))));
  };
  const std::vector<Words> lines = logical_lines(text);
  return std::ranges::any_of(lines, is_benchdnns) ||
         (!lines.empty() && std::ranges::all_of(lines[0], is_sizes));
}

void read_batch(std::string_view text, const std::string& file, const std::string& driver,
                const std::function<void(const Entry&)>& take) {
  BatchReader(driver, take).read(text, file);
}

}  // namespace layoutfuzz::imports
