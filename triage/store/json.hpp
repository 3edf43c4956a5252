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

/// A length of time that a run can have had.
double seconds_from_json(const Json& json);

Result result_from_json(const Json& json);

void to_json(Json& json, const Trial& trial);
void from_json(const Json& json, Trial& trial);
void to_json(Json& json, const Finding& finding);
void from_json(const Json& json, Finding& finding);
void to_json(Json& json, const Summary& summary);
void from_json(const Json& json, Summary& summary);
void to_json(Json& json, const Audited& audited);
void from_json(const Json& json, Audited& audited);
void to_json(Json& json, const Workload& workload);
void from_json(const Json& json, Workload& workload);

/// Indented, with any bytes that are not UTF-8 replaced.
std::string to_text(const Finding& finding);
std::string to_text(const Summary& summary);

}  // namespace layoutfuzz
