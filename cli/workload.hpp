#pragma once

#include "audit/import/inventory.hpp"
#include "cli/context.hpp"

namespace layoutfuzz::cli {

/// The problems of the logs, batch files, programs and folders that the command names. Throws `BadInput`.
imports::Inventory inventory_of(const Context& context);

/// Makes bare oneDNN the subject, unless a flag names one or the program has only its own.
void choose_subject(Context& context);

}  // namespace layoutfuzz::cli
