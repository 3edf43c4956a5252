#include "harness/worker/json.hpp"

#include <algorithm>
#include <cmath>

#include <nlohmann/json.hpp>

namespace layoutfuzz {
namespace {

// JSON has no number that is not finite.
void any_number(Fields& field, const char* key, double& value) {
  if (const Json* text = field.find(key); text != nullptr && text->is_string()) {
    if (*text != "NaN" && *text != "Infinity" && *text != "-Infinity") return field(key, value);
    value = std::stod(text->get<std::string>());
  } else if (field.reads() || std::isfinite(value)) {
    field(key, value);
  } else {
    field.shown(key, std::isnan(value) ? "NaN" : value > 0 ? "Infinity" : "-Infinity");
  }
}

}  // namespace

Fields Fields::operator[](const char* key) {
  return reads() ? Fields(nullptr, &read_->at(key)) : Fields(&(*written_)[key], nullptr);
}

const Json* Fields::find(const char* key) const {
  return reads() && read_->contains(key) ? &read_->at(key) : nullptr;
}

bool Fields::is_null(const char* key) const { return read_->at(key).is_null(); }

void fields(Fields& field, Element& element) {
  field("index", element.index);
  any_number(field, "expected", element.expected);
  any_number(field, "actual", element.actual);
  any_number(field, "bound", element.bound);
}

void fields(Fields& field, OperandLayout& operand) {
  field("name", operand.name);
  field("dtype", operand.dtype);
  field("shape", operand.shape);
  field("strides", operand.strides);
  field("offset", operand.offset);
  field("storage_dims", operand.storage_dims);
  field("layout", operand.layout);
}

void fields(Fields& field, Failure& failure) {
  std::string kind(name_of(failure.kind));
  int step = failure.step + 1;
  field("kind", kind);
  field("kernel", failure.kernel);
  field("step", step);
  if (field.reads()) {
    const auto* const named = std::ranges::find(finding_kind_names, kind);
    if (named == finding_kind_names.end()) throw LaterFormat("'" + kind + "' is no kind of finding");
    if (step < 1) throw std::invalid_argument("its step is below 1");
    failure.kind = static_cast<FindingKind>(named - finding_kind_names.begin());
    failure.step = step - 1;
  }
  field("message", failure.message);
  field("array", failure.array);
  field("shape", failure.shape);
  field("bad_elements", failure.bad_elements);
  field("elements", failure.elements);
  field("map", failure.map);
  field("operands", failure.operands);
  if (!field.reads() || field.find("undocumented") != nullptr)
    field.nullable("undocumented", failure.undocumented);
}

// A record goes as an array, since a program has many.
void to_json(Json& json, const StepRecord& r) {
  json = std::tie(r.step, r.kernel, r.skipped, r.non_plain, r.unchecked, r.kinds, r.tight);
}

void from_json(const Json& r, StepRecord& record) {
  record = {r.at(0), r.at(1), r.at(2), r.at(3), r.at(4), r.at(5), r.at(6)};
}

void fields(Fields& field, Outcome& outcome) {
  field.optional("failure", outcome.failure);
  field("steps", outcome.steps);
  field("compared", outcome.compared);
  field("triggered", outcome.triggered);
  field("left_out", outcome.left_out);
  // Last, since an ordered object copies all that it has whenever it grows.
  field("records", outcome.records);
}

void fields(Fields& field, Isa& isa) {
  field("name", isa.name);
  field("mask", isa.mask);
}

void fields(Fields& field, Platform& platform) {
  field("onednn", platform.onednn);
  field("isa", platform.isa);
  field("isas", platform.isas);
  field("architecture", platform.architecture);
  field("threadpool", platform.has_threadpool);
}

void fields(Fields& field, Occasion& occasion) {
  std::string program = print(occasion.program);
  field("program", program);
  if (field.reads()) occasion.program = parse(program);
  field("comments", occasion.comments);
  field.optional("failure", occasion.failure);
  field("guard", occasion.guard);
  field("platform", occasion.platform);
  field("threads", occasion.threads);
  field("timeout", occasion.timeout);
}

}  // namespace layoutfuzz
