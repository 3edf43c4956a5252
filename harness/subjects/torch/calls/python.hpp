#pragma once

#include <layoutfuzz/harness/reproducer.hpp>

namespace layoutfuzz::pytorch {

/// A Python script that makes the calls which the occasion's PyTorch subject makes for a valid program. It
/// shows each wrong array beside the reference's values, and then exits with 1. Nothing runs, so this needs
/// no libtorch. Throws `std::runtime_error` for another subject, and for a step that the subject does not
/// offer.
std::string as_python(const Occasion& occasion);

inline Reproducer python_reproducer() { return {"python", as_python, false}; }

}  // namespace layoutfuzz::pytorch
