#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace layoutfuzz {

/// Where a running program is. A supervisor shares it with its worker, to know that after a crash.
struct Progress {
  std::atomic<int> process{0};
  std::atomic<int> step{0};

  /// When the subject counts as hung, in nanoseconds of the steady clock. 0 while the harness itself runs.
  std::atomic<std::int64_t> deadline{0};
  std::array<char, 160> stray_access{};  ///< into a guard page. The process then dies of SIGSEGV.
  std::atomic<bool> guard_at_start{false};
  std::array<char, 96> kernel{};  ///< the latest to start
  /// What about the step lies outside the library's documented table, if anything.
  std::array<char, 96> undocumented{};
  /// The instruction above the cap that a generated kernel has reached. The process then dies of SIGILL.
  std::array<char, 160> illegal_instruction{};
  /// A buffer of the step is not aligned, and the library's docs do not say that it may be so.
  std::atomic<bool> unaligned{false};
  std::atomic<int> delegate{0};  ///< the process that is doing the subject's work now, if that is another
};

/// What a subject tells of the step that it is running.
struct Probe {
  Progress* progress;
  std::string kernel;      ///< the operator's own
  bool non_plain = false;  ///< it ran on an operand that is not row-major
  /// Is set while a failure is traced. A subject on oneDNN then gives it each primitive before that runs, as
  /// a program for the `onednn` subject, which is empty if the language cannot state it.
  std::function<void(const std::string& program)> trace = {};
  /// Is set while a search wants feedback. It takes a hash for each thing that the subject was seen to do.
  void (*feedback)(std::uint32_t mark) = nullptr;
};

/// The one probe of this process.
Probe& probe();

/// While it lives, the subject is at work, and counts as hung after so many seconds.
struct Deadline {
  explicit Deadline(double seconds);
  Deadline(const Deadline&) = delete;
  ~Deadline() { probe().progress->deadline = 0; }
};

/// The kernel of a step that runs through fallback.
inline constexpr std::string_view plain_kernel = "plain";

/// For a subject to call before it runs a kernel. A `helper` is not the operator's own: it is named only
/// if it crashes.
void note_kernel(std::string_view name, bool helper, bool non_plain);

/// For a subject to call before it runs a step that its library's docs do not offer.
void note_undocumented(std::string_view reason);

// Each of these is for a signal handler. A protection fault is how x86 refuses an unaligned access.
void note_illegal_instruction(const char* message);
void note_protection_fault();

/// Takes the arguments of a handler with `SA_SIGINFO`. Tells whether the signal came from a guard page.
bool note_fault(int signal, const void* info, const void* context);

}  // namespace layoutfuzz
