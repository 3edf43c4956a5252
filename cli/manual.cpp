#include "cli/manual.hpp"

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include "triage/finding.hpp"

namespace layoutfuzz::cli {
namespace {

std::string as_roff(const std::string& text) {
  std::string safe = "\\&";
  for (const char c : text)
    safe += c == '\\' ? "\\e" : c == '-' ? "\\-" : c == '\n' ? "\n.br\n\\&" : std::string(1, c);
  return safe;
}

std::vector<const CLI::App*> commands_of(const CLI::App& app) { return app.get_subcommands({}); }

// The words of a check that lists them, as in "TEXT:{cpp,python}".
std::string choices_of(const CLI::Option& option) {
  const std::string type = option.get_type_name();
  const std::size_t open = type.find('{');
  std::string words = open == std::string::npos ? "" : type.substr(open + 1, type.find('}') - open - 1);
  std::ranges::replace(words, ',', ' ');
  return words;
}

}  // namespace

std::string man_page(const CLI::App& app) {
  const std::string name = as_roff(app.get_name());
  std::string text = fmt::format(
      ".TH {0} 1\n.SH NAME\n{0} \\- find wrong results in oneDNN and in the libraries on it\n.SH SYNOPSIS\n"
      ".B {0}\n[\\fICOMMAND\\fR [\\fIARGUMENT\\fR...]]\n.SH DESCRIPTION\n{1}\n.PP\n{2}\n.SH COMMANDS\n",
      name, as_roff(app.get_description()), as_roff(app.get_footer()));
  for (const CLI::App* command : commands_of(app)) {
    text += fmt::format(".SS {}\n{}\n", as_roff(command->get_name()), as_roff(command->get_description()));
    for (const CLI::Option* option : command->get_options()) {
      if (option == command->get_help_ptr()) continue;
      const std::string choices = choices_of(*option), fallback = option->get_default_str();
      text +=
          fmt::format(".TP\n\\fB{}\\fR{}\n{}\n", as_roff(option->get_name()),
                      option->nonpositional() && option->get_expected_min() > 0 ? " \\fIVALUE\\fR" : "",
                      as_roff(option->get_description() + (fallback.empty() ? "" : " [" + fallback + "]") +
                              (choices.empty() ? "" : " (one of: " + choices + ")")));
    }
  }
  return text +
         ".SH SEE ALSO\nThe manual is in \\fIshare/doc/layoutfuzz\\fR under the same prefix. Start at "
         "README.md.\n";
}

std::string bash_completion(const CLI::App& app) {
  std::string names, cases;
  for (const CLI::App* command : commands_of(app)) {
    const std::string& name = command->get_name();
    names += " " + name;
    std::string flags, words;
    for (const CLI::Option* option : command->get_options()) {
      const std::string choices = choices_of(*option);
      if (!option->nonpositional()) {
        words += choices;
        continue;
      }
      flags += " " + option->get_name();
      if (option->get_expected_min() > 0)
        cases += fmt::format("    '{} {} '*) words='{}' ;;\n", name, option->get_name(), choices);
    }
    cases +=
        fmt::format("    '{0} '*' -'*) words='{1}' ;;\n    '{0} '*) words='{2}' ;;\n", name, flags, words);
  }
  return fmt::format(R"(_layoutfuzz() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} words=
  case "${{COMP_WORDS[1]}} ${{COMP_WORDS[COMP_CWORD - 1]}} $word" in
    'explain explain '*) words=$("${{COMP_WORDS[0]}}" list known 2>/dev/null | cut -d' ' -f1) ;;
{}  esac
  if ((COMP_CWORD == 1)); then words='--help --version{}'; fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}}
complete -o default -F _layoutfuzz {}
)",
                     cases, names, shell_quoted(app.get_name()));
}

}  // namespace layoutfuzz::cli
