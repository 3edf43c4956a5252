#pragma once

#include <string>
#include <string_view>

#include <layoutfuzz/harness/program.hpp>

namespace layoutfuzz {

/// "1 step", "12,000 steps".
std::string counted(Index number, std::string_view noun);

/// `word` as one word of a POSIX shell command.
std::string shell_quoted(const std::string& word);

/// The command line's name, for messages and replay commands.
const std::string& program_name();

/// Sets that, before any thread starts, from the `argv[0]` of a program named as the command line plus
/// `suffix`, and whatever follows that.
void name_program(const char* path, std::string_view suffix = "");

/// Prints a line on standard error, over a campaign's live status if that is there. For any thread.
void print_note(const std::string& text);

}  // namespace layoutfuzz
