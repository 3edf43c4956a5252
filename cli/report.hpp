#pragma once

#include "cli/context.hpp"

namespace layoutfuzz::cli {

/// Writes the page of a report, with the changes of `comparison` as its findings if there is one. Throws
/// `fs::filesystem_error`.
void write_page(const Context& context, const Report& report, const Verdict& verdict, const fs::path& html,
                const Comparison* comparison = nullptr);

}  // namespace layoutfuzz::cli
