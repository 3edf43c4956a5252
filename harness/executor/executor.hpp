#pragma once

#include <functional>
#include <memory>
#include <span>

#include "core/problem/problem.hpp"

namespace layoutfuzz::executor {

using core::onednn::Desc;
using core::onednn::Place;
using core::onednn::Problem;
using core::onednn::Rows;

/// A build of oneDNN, as a process has it.
struct Library {
  std::string release;
  std::string architecture;
  std::string isa;                                     ///< the highest instruction set that it uses
  std::vector<std::pair<std::string, unsigned>> isas;  ///< every cap that it takes, with its mask
  std::vector<std::string> tags;                       ///< in order
  bool is_capped = true;        ///< else it may also use sets beside `isa`, if the processor has them
  bool has_threadpool = false;  ///< it is built for that runtime
};

struct Prepared {
  std::string refusal;  ///< empty if oneDNN takes the problem
  std::string kernel;
  std::vector<Desc> outputs;  ///< with the layout that oneDNN chose, or none if that is no layout
};

/// Where an operand's memory object points.
struct Handle {
  std::size_t buffer = 0;
  std::size_t offset = 0;  ///< in bytes
  Rows rows = {};

  bool operator==(const Handle&) const = default;
};

/// Runs problems on one build of oneDNN, each as one primitive.
class Executor {
 public:
  virtual ~Executor() = default;

  virtual const Library& library() = 0;

  /// Nothing if the descriptor is open, or oneDNN refuses it.
  virtual std::optional<Place> place(const Desc& desc) = 0;

  /// Picks a kernel. The second input lies as `unpacked` says, if that is given, and is reordered first.
  virtual Prepared prepare(const Problem& problem, const std::optional<Desc>& unpacked) = 0;

  /// Runs what was prepared last, as often as it is called. `handles` follow its inputs, then its outputs.
  virtual void run(std::span<const std::span<std::byte>> buffers, std::span<const Handle> handles) = 0;

  /// Empties oneDNN's cache of kernels.
  virtual void forget() = 0;
};

/// On the oneDNN that this program is linked to. It keeps `companion` alive.
std::unique_ptr<Executor> local(std::shared_ptr<void> companion = {});

/// An instruction of a generated kernel that is to stop the process if it is reached.
struct Trap {
  std::size_t offset = 0;
  std::string message;
};

/// Gives the traps for a kernel, whose first byte is its entry and lies at `address`.
using Inspector =
    std::function<std::vector<Trap>(std::span<const std::uint8_t> code, std::uintptr_t address)>;

}  // namespace layoutfuzz::executor
