#include "harness/support/text.hpp"

#include <algorithm>
#include <filesystem>

#include <fmt/format.h>
#include <unistd.h>

namespace layoutfuzz {
namespace {

std::string& stored_program_name() {
  static std::string text = "layoutfuzz";
  return text;
}

}  // namespace

std::string counted(Index number, std::string_view noun) {
  std::string text = std::to_string(number);
  for (std::ptrdiff_t at = std::ssize(text) - 3; at > 0; at -= 3) text.insert(at, ",");
  return fmt::format("{} {}{}", text, noun, number == 1 ? "" : "s");
}

std::string shell_quoted(const std::string& word) {
  const auto is_safe = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
           std::string_view("_-./=:+,").find(c) != std::string_view::npos;
  };
  if (!word.empty() && std::all_of(word.begin(), word.end(), is_safe)) return word;
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

const std::string& program_name() { return stored_program_name(); }

void name_program(const char* path, std::string_view suffix) {
  stored_program_name() = std::filesystem::path(path).filename();
  if (const std::size_t at = stored_program_name().rfind(suffix); at != std::string::npos)
    stored_program_name().resize(at);
}

void print_note(const std::string& text) {
  std::fprintf(stderr, "%snote: %s\n", isatty(STDERR_FILENO) != 0 ? "\r\x1b[K" : "", text.c_str());
}

}  // namespace layoutfuzz
