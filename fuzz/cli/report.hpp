#pragma once

#include "fuzz/cli/context.hpp"
#include "reports/comparison.hpp"
#include "reports/runs.hpp"

namespace layoutfuzz::cli {

/// Writes the page of the runs in and below `folders`, with the changes of `comparison` as its findings if
/// there is one. Throws `BadInput` as `load_runs` does, and `fs::filesystem_error` if it cannot write.
void write_page(Context& context, const std::vector<fs::path>& folders, const fs::path& html,
                const Comparison* comparison = nullptr);

/// The same for one run, without those in the folders below it.
void write_page(Context& context, Run run, const fs::path& html);

}  // namespace layoutfuzz::cli
