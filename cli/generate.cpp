#include "fuzz/generate/generate.hpp"

#include "cli/command.hpp"

namespace layoutfuzz::cli {
namespace {

struct GenerateCommand {
  Choices choices;
  GeneratorFlags generator;
  Index programs = 1;
  std::optional<std::string> out;

  void add_flags(CLI::App& command) {
    generator.add_to(command);
    add_programs_flag(command, programs, "How many");
    command.add_option("--subject", choices.subject, "Whose programs");
    add_python_flag(command, choices);
    command.add_option("--out", out, "Write one file each into this folder instead");
  }

  int run() {
    const Offer offer = generator.offer(choices);
    const std::uint64_t seed = generator.fixed_seed();
    for (Index index = 0; index < programs; ++index) {
      const std::string text =
          fmt::format("# seed {}, program {}\n{}", seed, index, print(generate(offer, seed, index)));
      if (out) {
        write_file(fs::path(*out) / fmt::format("{}-{:06}.lf", seed, index), text);
      } else {
        fmt::print("{}{}", index > 0 ? "\n" : "", text);
      }
    }
    return 0;
  }
};

}  // namespace

void add_generate(Commands& commands) {
  commands.add<GenerateCommand>("generate", "Print the programs of a seed");
}

}  // namespace layoutfuzz::cli
