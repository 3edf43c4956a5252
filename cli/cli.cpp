#include "cli/cli.hpp"

#include "cli/command.hpp"
#include "cli/manual.hpp"
#include "fuzz/entry/entry.hpp"

namespace layoutfuzz {
namespace {

int dispatch(int argc, char** argv, const std::vector<SubjectType>& subjects) {
  CLI::App app(fmt::format("Finds wrong results where layouts meet views, reuse and in-place writes.\n"
                           "The default subject is {}: {}.",
                           subjects[0].name, subjects[0].summary),
               program_name());
  app.set_version_flag("--version", "layoutfuzz " LAYOUTFUZZ_VERSION);
  app.footer(fmt::format(
      "Without a command, it fuzzes {}{} for 30 seconds in all.\n"
      "Exit status: 0 all was checked and nothing new was found, 1 a new finding, 2 bad usage or input,\n"
      "3 the harness itself failed, 4 nothing wrong was found, but not all that you asked for was checked.",
      subjects[0].name, subjects.size() > 1 ? " and " + subjects[1].name : ""));
  app.require_subcommand(0, 1);
  cli::Commands commands{app, subjects, [&] { return cli::tour(subjects); }};
  for (const auto add : {cli::add_check, cli::add_fuzz, cli::add_replay, cli::add_audit, cli::add_import,
                         cli::add_reduce, cli::add_generate, cli::add_score, cli::add_conform, cli::add_repro,
                         cli::add_bisect, cli::add_report, cli::add_compare, cli::add_list, cli::add_explain})
    add(commands);
  std::string form;
  CLI::App& manual = *app.add_subcommand("manual", "Print the man page, or the completion for bash");
  manual.add_option("form", form)->required()->check(CLI::IsMember({"man", "bash"}));

  const auto runner = commands.users_commands.find(argc > 1 ? argv[1] : "");
  char** const end = argv + argc;
  char** const dashes = std::find(argv, end, std::string_view("--"));
  if (runner != commands.users_commands.end() && dashes != end) {
    runner->second->assign(dashes + 1, end);
    argc = static_cast<int>(dashes - argv);
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  if (!manual.parsed()) return commands.chosen();
  fmt::print("{}", form == "man" ? cli::man_page(app) : cli::bash_completion(app));
  return 0;
}

}  // namespace

int run_command_line(int argc, char** argv, const std::vector<SubjectType>& subjects) {
  name_program(argv[0]);
  return run_main(argc, argv, subjects,
                  [&](const std::vector<SubjectType>& checked) { return dispatch(argc, argv, checked); });
}

}  // namespace layoutfuzz
