#pragma once

#include <nlohmann/json_fwd.hpp>

#include "harness/worker/json.hpp"
#include "triage/summary.hpp"

namespace layoutfuzz {
// The JSON forms, as schema.json describes them. Reading throws `nlohmann::json::exception` for a missing
// or mistyped field, and `std::invalid_argument` for a value that makes no sense.

/// Parses a file that anybody may have written, in time and memory that go with its size. Throws either of
/// those, also for more than 16 levels or 8 million values.
Json parse_json(std::string_view text);

/// A length of time that a run can have had, in the field "seconds".
void seconds_field(Fields& field, double& seconds);

/// The version of a file's format. Reading throws `std::invalid_argument` unless it is this one.
void version_field(Fields& field, const char* key, int version);

void to_json(Json& json, Reach reach);
void from_json(const Json& json, Reach& reach);
void fields(Fields& field, Severity& severity);
void fields(Fields& field, Trial& trial);
void fields(Fields& field, Finding& finding);
void fields(Fields& field, Audited& problem);
void fields(Fields& field, Workload& workload);
void fields(Fields& field, Summary& summary);

/// With any bytes that are not UTF-8 replaced. It is indented and ends its last line, unless `indent` is -1.
std::string dumped(const Json& json, int indent = 2);
std::string to_text(const Finding& finding);
std::string to_text(const Summary& summary);

}  // namespace layoutfuzz
