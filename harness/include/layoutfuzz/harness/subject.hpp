#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <layoutfuzz/harness/offer.hpp>

namespace layoutfuzz {

/// A storage as it lies in memory. An element's offset is the sum, over its axes, of the stride times the
/// number of its block, plus its place inside the blocks.
struct Raw {
  struct Block {
    Index axis = 0;
    Index size = 1;

    bool operator==(const Block&) const = default;
  };

  const std::byte* data = nullptr;
  DType dtype = DType::f32;
  Shape dims;  ///< any whose row-major order is the storage's logical order
  Shape strides;
  std::vector<Block> blocks;  ///< the outermost first
};

/// The reason to skip an operator of the offer that the library has only in other releases. `conform` accepts
/// it.
inline constexpr const char* not_in_this_release = "this release has no such operator";

/// The library under test. It runs one program at a time. An exception from any of these is a finding.
class Subject {
 public:
  virtual ~Subject() = default;

  /// Makes storage that holds `values`, which are row-major. `layout` is a canonical tag or empty.
  virtual Skip make(const ArrayInfo& array, const std::string& layout, std::span<const double> values) = 0;

  /// Runs any step of the offer but `array` and `read`. A step that is skipped must change nothing.
  virtual Skip apply(const Call& call) = 0;

  /// The elements in row-major order, through the subject's own way out. Nothing if it has none for them.
  virtual std::optional<std::vector<double>> read(const ArrayInfo& array) = 0;

  /// The whole storage of an array, without any change of state. Where it gives nothing, the oracle reads
  /// each live array instead, and cannot see padding. With loose aliasing, it is asked of whole arrays only.
  virtual std::optional<Raw> inspect(const ArrayInfo& /*array*/) { return std::nullopt; }

  /// A number that two live arrays share just if they lie in one storage. With it the oracle checks what the
  /// results of a graph alias.
  virtual std::optional<std::uintptr_t> storage_of(const ArrayInfo& array) {
    const std::optional<Raw> raw = inspect(array);
    return raw ? std::optional(reinterpret_cast<std::uintptr_t>(raw->data)) : std::nullopt;
  }

  /// Releases every array: the program is over.
  virtual void clear() = 0;

  /// Forgets what it keeps between programs, as far as it can.
  virtual void forget() {}

  /// Whether the injected fault has acted since this was last asked.
  virtual bool take_trigger() { return false; }
};

/// A mistake that a subject can be told to make.
struct InjectableFault {
  std::string name;
  std::string source;
  std::string mistake;
};

/// A cap on the instruction set, as a library knows it.
struct Isa {
  std::string name;
  unsigned mask = 0;  ///< has all bits of the sets that it includes; two names of one set have the same
};

/// What a process has to run a subject on.
struct Platform {
  std::string onednn;             ///< the release
  std::string isa;                ///< the highest instruction set that oneDNN uses
  std::vector<Isa> isas = {};     ///< every cap of that release; none for the usual ones of x86
  std::string architecture = {};  ///< "x64" or "aarch64"; none for this machine's
  bool has_threadpool = false;    ///< oneDNN is built for that runtime
};

struct Occasion;

/// A way to print a failure so that it needs only the library under test.
struct Reproducer {
  std::string format;  ///< for `repro --as`
  /// Throws `std::runtime_error`, with the reason, if there is none. See reproducer.hpp for its argument.
  std::function<std::string(const Occasion&)> print;
  /// It is given the program up to the step that fails on this subject, in a worker, where it may run that.
  /// Otherwise it is given the whole program, and nothing runs.
  bool runs = true;
};

/// A subject by name, before one is made.
struct SubjectType {
  std::string name;
  std::string summary;
  Offer offer;
  std::vector<InjectableFault> faults;

  /// `fault` is the name of one of `faults`, or empty.
  std::function<std::unique_ptr<Subject>(const std::string& fault)> create;
  std::function<Platform()> platform;
  std::vector<Reproducer> reproducers = {};
  /// Does what the library does once in each process, and slowly. A search may call it in the process that
  /// the others are forks of, so it must start no thread.
  std::function<void()> warm_up = {};
  std::vector<std::string> builds_on = {};  ///< the subjects whose known bugs it has too
  /// Without them a wrong result may come with a spoilt heap, so the next program gets a new process.
  bool has_guard_pages = true;
};

}  // namespace layoutfuzz
