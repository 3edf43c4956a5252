#include "harness/python/script.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <layoutfuzz/harness/lines.hpp>

#include "harness/language/edit.hpp"
#include "harness/python/connection.hpp"
#include "harness/python/describe.hpp"
#include "harness/worker/setup.hpp"

namespace layoutfuzz::python {
namespace {

// The array whose name stands in the message between those quotes, counted from 0.
const ArrayInfo* quoted_array(const Failure& failure, std::size_t pair, const Checker& checker) {
  const std::vector<std::string_view> pieces = words_of(failure.message, "'");
  const std::size_t place = 2 * pair;
  return failure.message.starts_with('\'') && place < pieces.size() ? checker.find(pieces[place]) : nullptr;
}

// What the script has to look at. Null if the failure shows without that.
Json what_is_wrong(const Failure& failure, const Checker& checker) {
  if (!failure.elements.empty()) {
    // A script has no poison, so what a kernel never wrote may well be zero there.
    const auto sure = std::ranges::find_if(
        failure.elements, [](const Element& one) { return !std::isnan(one.actual) || one.expected != 0; });
    const Element& first = sure != failure.elements.end() ? *sure : failure.elements[0];
    // An element outside its function's range is wrong however near it is.
    return {{"array", failure.array},
            {"index", first.index},
            {"expected", fmt::to_string(first.expected)},
            {"bound", fmt::to_string(failure.kind == FindingKind::range ? 0 : first.bound)}};
  }
  const ArrayInfo *array = quoted_array(failure, 0, checker), *other = quoted_array(failure, 1, checker);
  if (array == nullptr) return nullptr;
  if (other != nullptr)
    return {{"array", array->name}, {"other", other->name}, {"shares", array->storage == other->storage}};
  return {{"array", array->name}, {"shape", array->shape()}, {"dtype", name_of(array->dtype)}};
}

}  // namespace

std::string script_of(int printers, const std::string& format, const Occasion& occasion) {
  std::vector<std::string> parts;
  for (auto& [step, values] : describe(occasion.program)) parts.insert(parts.end(), {step, values});
  Json fields{{"format", format},
              {"subject", occasion.subject},
              {"comments", occasion.comments},
              {"release", occasion.platform.onednn},
              {"cpu", environment_of(occasion.platform, occasion.threads).cpu},
              {"isa", occasion.platform.isa},
              {"threads", occasion.threads}};
  if (const std::optional<Failure>& failure = occasion.failure) {
    fields["kind"] = name_of(failure->kind);
    fields["message"] = failure->message;
    fields["wrong"] = what_is_wrong(*failure, checker_after(occasion.program, occasion.program.steps.size()));
  }
  const Message reply = Connection(printers).ask(
      {"script", fields.dump(-1, ' ', false, Json::error_handler_t::replace)}, {parts.begin(), parts.end()});
  if (reply[0] != "ok") throw std::runtime_error(reply.at(1));
  return reply.at(1);
}

}  // namespace layoutfuzz::python
