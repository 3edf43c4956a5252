#pragma once

#include <stdexcept>

#include <nlohmann/json_fwd.hpp>

#include <layoutfuzz/harness/outcome.hpp>

namespace layoutfuzz {

using Json = nlohmann::ordered_json;

/// What is wrong with a document may be right in a later release.
class LaterFormat : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

/// An empty text is null.
Json text_or_null(const std::string& text);
std::string text_from(const Json& json);

/// The fields of a failure, as a finding has them.
void add_failure(Json& json, const Failure& failure);
Failure failure_from_json(const Json& json);

/// Only for the way from a worker to its supervisor.
void to_json(Json& json, const Outcome& outcome);
void from_json(const Json& json, Outcome& outcome);

}  // namespace layoutfuzz
