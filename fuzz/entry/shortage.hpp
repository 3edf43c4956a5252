#pragma once

namespace layoutfuzz {

/// Under a limit on memory, a library may end the process before `main` or where nothing can catch it, with
/// the status of a finding or with a signal. After this call, such an end has the status 3 and names the
/// limit. It is for `.preinit_array`, and so allocates nothing. A worker is left alone: its supervisor reads
/// its end.
void guard_against_shortage(int argc, char** argv, char** variables);

/// Says that the process now ends of its own accord.
void expect_exit();

}  // namespace layoutfuzz
