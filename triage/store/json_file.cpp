#include "triage/store/json_file.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

namespace layoutfuzz {

namespace {

// The JSON library starts with the name and the number of its exception.
std::string_view cause_of(const std::exception& error) {
  std::string_view text = error.what();
  if (text.starts_with("[json.exception.")) text.remove_prefix(text.find(' ') + 1);
  return text;
}

}  // namespace

void read_json(const fs::path& file, std::size_t most_bytes, std::string_view what,
               const std::function<void(const Json&)>& take) {
  const auto refusal = [&](std::string_view cause) {
    return fmt::format("{}: not a {}: {:.300}", file.string(), what, cause);
  };
  const std::string text = read_file(file, most_bytes);
  if (text.empty()) throw DamagedFile(refusal("the file is empty"));
  try {
    take(parse_json(text));
  } catch (const LaterFormat& error) {
    throw BadInput(refusal(error.what()));
  } catch (const std::invalid_argument& error) {
    throw DamagedFile(refusal(cause_of(error)));
  } catch (const Json::exception& error) {
    throw DamagedFile(refusal(cause_of(error)));
  }
}

}  // namespace layoutfuzz
