#pragma once

namespace layoutfuzz::pytorch {

/// From now on, PyTorch and its oneDNN take their memory from the harness: poisoned, and between guard pages.
void use_guarded_memory();

}  // namespace layoutfuzz::pytorch
