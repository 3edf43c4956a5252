#include "reports/junit.hpp"

#include <algorithm>
#include <sstream>

#include <fmt/format.h>
#include <pugixml.hpp>

#include "reports/documents.hpp"
#include "reports/terminal.hpp"

namespace layoutfuzz {
namespace {

// XML has no way to write most control characters, U+FFFE and U+FFFF.
std::string legal(const std::string& raw) {
  std::string text = valid_utf8(raw);
  for (std::size_t i = 0; i < text.size(); ++i) {
    const std::string_view rest = std::string_view(text).substr(i);
    if (static_cast<unsigned char>(rest[0]) < ' ' && rest.find_first_of("\t\n\r") != 0)
      text.replace(i, 1, "\uFFFD");
    else if (rest.starts_with("\uFFFE") || rest.starts_with("\uFFFF"))
      text.replace(i, 3, "\uFFFD");
  }
  return text;
}

using Attributes = std::initializer_list<std::pair<const char*, std::string>>;

pugi::xml_node add(pugi::xml_node parent, const char* name, Attributes attributes = {}) {
  pugi::xml_node element = parent.append_child(name);
  for (const auto& [key, value] : attributes) element.append_attribute(key) = legal(value).c_str();
  return element;
}

std::string text_of(const std::string& text) { return text; }
std::string text_of(const auto& failure) { return describe(failure); }

void add_case(pugi::xml_node suite, const Verdict::Item& item) {
  using enum Verdict::Mark;
  const pugi::xml_node test = add(suite, "testcase",
                                  {{"classname", "layoutfuzz." + item.group},
                                   {"name", item.name},
                                   {"time", fmt::format("{:.3f}", item.seconds)}});
  const std::string detail = legal(std::visit([](const auto& one) { return text_of(one); }, item.detail));
  if (item.mark == failed)
    add(test, "failure", {{"type", std::string(item.kind)}, {"message", item.message}}).text() =
        detail.c_str();
  if (item.mark == accepted) add(test, "skipped", {{"message", item.message}});
  if (item.mark == unchecked) add(test, "error", {{"type", "incomplete"}, {"message", item.message}});
  if (item.mark != failed && !detail.empty()) add(test, "system-out").text() = detail.c_str();
}

}  // namespace

std::string to_junit(const Verdict& verdict) {
  using enum Verdict::Mark;
  pugi::xml_document document;
  pugi::xml_node suite = add(add(document, "testsuites"), "testsuite", {{"name", "layoutfuzz"}});
  suite.append_attribute("tests") = verdict.items.size();
  for (const auto& [name, mark] :
       {std::pair{"failures", failed}, {"errors", unchecked}, {"skipped", accepted}})
    suite.append_attribute(name) = std::ranges::count(verdict.items, mark, &Verdict::Item::mark);
  double seconds = 0;
  for (const Verdict::Item& item : verdict.items) {
    add_case(suite, item);
    seconds += item.seconds;
  }
  suite.append_attribute("time") = fmt::format("{:.3f}", seconds).c_str();
  std::ostringstream text;
  document.save(text, "  ");
  return text.str();
}

}  // namespace layoutfuzz
