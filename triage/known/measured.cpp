#include "triage/known/measured.hpp"

#include <nlohmann/json.hpp>

namespace layoutfuzz {

void to_json(Json& json, const Measured& measured) {
  Json types = Json::object();
  for (const auto& [type, reach] : measured.types) types[type] = name_of(reach);
  json = {{"reach", name_of(measured.severity.reach)},
          {"harm", name_of(measured.severity.harm)},
          {"only_below_avx2", measured.severity.is_dated},
          {"measured_on", measured.release},
          {"processors", measured.processors},
          {"types", types},
          {"ways_around", measured.ways_around},
          {"realistic_needs", measured.needs},
          {"realistic_program", measured.program}};
}

void from_json(const Json& json, Measured& measured) {
  measured = {json.at("measured_on"),
              {reach_named(json.at("reach").get<std::string>()), json.at("only_below_avx2"),
               harm_named(json.at("harm").get<std::string>())},
              json.at("processors"),
              {},
              json.at("ways_around"),
              json.at("realistic_needs"),
              json.at("realistic_program")};
  for (const auto& [type, reach] : json.at("types").items())
    measured.types[type] = reach_named(reach.get<std::string>());
}

const Measured* measured_of(const std::string& name) {
  static const auto all = Json::parse(catalogue_text("measured")).get<std::map<std::string, Measured>>();
  const auto found = all.find(name);
  return found == all.end() ? nullptr : &found->second;
}

}  // namespace layoutfuzz
