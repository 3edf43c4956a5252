#include <layoutfuzz/reports/files.hpp>
#include <layoutfuzz/reports/repro/print.hpp>

namespace layoutfuzz::repro {

std::string as_benchdnn(const Transcript& /*call*/, const Occasion& /*occasion*/) {
  throw BadInput("benchdnn command lines are not implemented yet");
}

}  // namespace layoutfuzz::repro
