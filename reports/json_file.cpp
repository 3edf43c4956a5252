#include "reports/json_file.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

namespace layoutfuzz {

void read_json(const fs::path& file, std::size_t most_bytes, std::string_view what,
               const std::function<void(const Json&)>& take) try {
  take(parse_json(read_file(file, most_bytes)));
} catch (const BadInput&) {
  throw;
} catch (const std::exception& error) {
  throw BadInput(fmt::format("{}: not a {}: {:.300}", file.string(), what, error.what()));
}

void check_version(const Json& json, const char* field, int version) {
  if (const int own = json.at(field); own != version)
    throw std::invalid_argument(fmt::format("its {} is {}, and this release reads {}", field, own, version));
}

}  // namespace layoutfuzz
