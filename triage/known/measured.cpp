#include "triage/known/measured.hpp"

#include <nlohmann/json.hpp>

namespace layoutfuzz {

void fields(Fields& field, Measured& measured) {
  fields(field, measured.severity);
  field("measured_on", measured.release);
  field("processors", measured.processors);
  field("types", measured.types);
  field("ways_around", measured.ways_around);
  field("realistic_needs", measured.needs);
  field("realistic_program", measured.program);
}

const Measured* measured_of(const std::string& name) {
  static const auto all = Json::parse(catalogue_text("measured")).get<std::map<std::string, Measured>>();
  const auto found = all.find(name);
  return found == all.end() ? nullptr : &found->second;
}

}  // namespace layoutfuzz
