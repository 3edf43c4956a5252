#include "reports/junit.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "reports/documents.hpp"
#include "reports/terminal.hpp"

namespace layoutfuzz {
namespace {

// For an attribute and for an element's text alike.
std::string escaped(const std::string& raw) {
  const std::string text = valid_utf8(raw);
  std::string safe;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    const std::string_view rest = std::string_view(text).substr(i);
    if (c == '<' || c == '>' || c == '&' || c == '"' || c == '\r') {
      safe += fmt::format("&#{};", static_cast<int>(c));
    } else if (static_cast<unsigned char>(c) < ' ' && c != '\n' && c != '\t') {
      safe += "\uFFFD";
    } else if (rest.starts_with("\xEF\xBF\xBE") || rest.starts_with("\xEF\xBF\xBF")) {
      safe += "\uFFFD";
      i += 2;
    } else {
      safe += c;
    }
  }
  return safe;
}

std::string text_of(const std::string& text) { return text; }
std::string text_of(const auto& failure) { return describe(failure); }

std::string test_case(const Verdict::Item& item) {
  using enum Verdict::Mark;
  const std::string message = escaped(item.message),
                    detail = escaped(std::visit([](const auto&one) { return text_of(one); }, item.detail));
  std::string elements;
  if (item.mark == failed) {
    elements =
        fmt::format("      <failure type=\"{}\" message=\"{}\">{}</failure>\n", item.kind, message, detail);
  } else {
    if (item.mark == accepted) elements = fmt::format("      <skipped message=\"{}\"/>\n", message);
    if (item.mark == unchecked)
      elements = fmt::format("      <error type=\"incomplete\" message=\"{}\"/>\n", message);
    if (!detail.empty()) elements += fmt::format("      <system-out>{}</system-out>\n", detail);
  }
  return fmt::format(
      "    <testcase classname=\"layoutfuzz.{}\" name=\"{}\" time=\"{:.3f}\">\n{}    </testcase>\n",
      escaped(item.group), escaped(item.name), item.seconds, elements);
}

}  // namespace

std::string to_junit(const Verdict& verdict) {
  using enum Verdict::Mark;
  std::string cases;
  double seconds = 0;
  for (const Verdict::Item& item : verdict.items) {
    cases += test_case(item);
    seconds += item.seconds;
  }
  const auto number = [&](Verdict::Mark mark) {
    return std::ranges::count(verdict.items, mark, &Verdict::Item::mark);
  };
  return fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
      "  <testsuite name=\"layoutfuzz\" tests=\"{}\" failures=\"{}\" errors=\"{}\" skipped=\"{}\" "
      "time=\"{:.3f}\">\n{}  </testsuite>\n</testsuites>\n",
      verdict.items.size(), number(failed), number(unchecked), number(accepted), seconds, cases);
}

}  // namespace layoutfuzz
