#include "harness/worker/json.hpp"

#include <algorithm>
#include <cmath>

#include <nlohmann/json.hpp>

namespace layoutfuzz {
namespace {

Json number_to_json(double value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "Infinity" : "-Infinity";
  return value;
}

double number_from_json(const Json& json) {
  if (json == "NaN") return std::nan("");
  if (json == "Infinity") return HUGE_VAL;
  return json == "-Infinity" ? -HUGE_VAL : json.get<double>();
}

}  // namespace

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

std::string text_from(const Json& json) { return json.is_null() ? "" : json.get<std::string>(); }

void add_failure(Json& json, const Failure& failure) {
  json["kind"] = name_of(failure.kind);
  json["kernel"] = failure.kernel;
  json["step"] = failure.step + 1;
  json["message"] = failure.message;
  json["array"] = failure.array;
  json["shape"] = failure.shape;
  json["bad_elements"] = failure.bad_elements;
  Json elements = Json::array(), operands = Json::array();
  for (const Element& element : failure.elements) {
    elements.push_back({{"index", element.index},
                        {"expected", number_to_json(element.expected)},
                        {"actual", number_to_json(element.actual)},
                        {"bound", number_to_json(element.bound)}});
  }
  for (const OperandLayout& x : failure.operands) {
    operands.push_back({{"name", x.name},
                        {"dtype", x.dtype},
                        {"shape", x.shape},
                        {"strides", x.strides},
                        {"offset", x.offset},
                        {"storage_dims", x.storage_dims},
                        {"layout", x.layout}});
  }
  json["elements"] = std::move(elements);
  json["map"] = failure.map;
  json["operands"] = std::move(operands);
  json["undocumented"] = text_or_null(failure.undocumented);
}

Failure failure_from_json(const Json& json) {
  const std::string kind = json.at("kind");
  const auto* const named = std::find(finding_kind_names.begin(), finding_kind_names.end(), kind);
  if (named == finding_kind_names.end()) throw LaterFormat("'" + kind + "' is no kind of finding");
  const int step = json.at("step");
  if (step < 1) throw std::invalid_argument("its step is below 1");
  Failure failure{static_cast<FindingKind>(named - finding_kind_names.begin()),
                  step - 1,
                  json.at("kernel"),
                  json.at("message"),
                  json.at("array"),
                  json.at("shape")};
  failure.bad_elements = json.at("bad_elements");
  failure.map = json.at("map");
  failure.undocumented = text_from(json.value("undocumented", Json()));
  for (const Json& element : json.at("elements")) {
    failure.elements.push_back({element.at("index"), number_from_json(element.at("expected")),
                                number_from_json(element.at("actual")),
                                number_from_json(element.at("bound"))});
  }
  for (const Json& x : json.at("operands")) {
    failure.operands.push_back({x.at("name"), x.at("dtype"), x.at("shape"), x.at("strides"), x.at("offset"),
                                x.at("storage_dims"), x.at("layout")});
  }
  return failure;
}

void to_json(Json& json, const Outcome& outcome) {
  Json records = Json::array();
  for (const StepRecord& r : outcome.records)
    records.push_back(Json::array({r.step, r.kernel, r.skipped, r.non_plain, r.unchecked, r.kinds, r.tight}));
  Json failure;
  if (outcome.failure) add_failure(failure, *outcome.failure);
  json = Json::array({outcome.steps, outcome.compared, outcome.triggered, std::move(records),
                      std::move(failure), outcome.left_out});
}

void from_json(const Json& json, Outcome& outcome) {
  outcome = {.steps = json.at(0), .compared = json.at(1), .triggered = json.at(2), .left_out = json.at(5)};
  for (const Json& r : json.at(3))
    outcome.records.push_back({r.at(0), r.at(1), r.at(2), r.at(3), r.at(4), r.at(5), r.at(6)});
  if (!json.at(4).is_null()) outcome.failure = failure_from_json(json.at(4));
}

}  // namespace layoutfuzz
