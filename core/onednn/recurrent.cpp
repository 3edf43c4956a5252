// Runs the passes of a recurrent network, with the reorders that pack their weights.
#include "core/problem/recurrent.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>

#include <layoutfuzz/core/allocator.hpp>

#include "core/onednn/attributes.hpp"
#include "core/onednn/release.hpp"
#include "core/onednn/routine.hpp"
#include "core/onednn/runtime.hpp"
#include "core/onednn/status.hpp"

namespace layoutfuzz::core::onednn {
namespace {

// The buffer of each DNNL_ARG_*.
using Buffers = std::map<int, void*>;

// One primitive. Its code is generated when it first runs.
class Stage {
 public:
  // `mds` follow the problem's operands, and `hint` may be null.
  Stage(const Problem& problem, std::vector<Md> mds, const Stage* hint) {
    const Attributes attributes = attributes_of(problem, mds, {});
    dnnl_primitive_desc_t pd = nullptr;
    std::vector<std::string> passed;
    if (!attributes.handle || std::ranges::count(mds, nullptr) > 0) return;
    errno = 0;
    status = observed([&] {
      return release::creators().at(problem.recipe.kind->name)(
          {problem, mds, attributes.handle.get(), hint != nullptr ? hint->pd_.get() : nullptr, &pd, passed});
    });
    if (status == dnnl_out_of_memory && errno == ENOMEM) throw std::bad_alloc();
    if (status != dnnl_success) return;
    pd_.reset(pd, dnnl_primitive_desc_destroy);
    auto md = mds.begin();
    for (const std::vector<Operand>* operands : {&problem.inputs, &problem.outputs}) {
      for (const Operand& x : *operands) {
        const int argument = macro_of(x.argument);
        arguments[argument] = x.desc.is_open() && problem.recipe.kind->is_routine ? query(argument) : *md;
        ++md;
      }
    }
    for (const int argument : {DNNL_ARG_WORKSPACE, DNNL_ARG_SCRATCHPAD}) {
      if (Md own = query(argument)) arguments[argument] = std::move(own);
    }
  }

  std::string kernel() const { return kernel_name(pd_.get()); }

  void run(Buffers buffers) {
    errno = 0;
    if (!primitive_) {
      dnnl_primitive_t made = nullptr;
      check(observed([&] { return dnnl_primitive_create(&made, pd_.get()); }), "to create ", kernel());
      primitive_.reset(made, dnnl_primitive_destroy);
    }
    Buffer scratchpad;
    std::vector<std::shared_ptr<dnnl_memory>> memories;
    std::vector<dnnl_exec_arg_t> all;
    for (const auto& [argument, md] : arguments) {
      if (argument == DNNL_ARG_SCRATCHPAD) buffers[argument] = (scratchpad = allocate(bytes_of(md))).get();
      dnnl_memory_t memory = nullptr;
      check(dnnl_memory_create(&memory, md.get(), engine(), buffers.at(argument)), "to make a memory object");
      memories.emplace_back(memory, dnnl_memory_destroy);
      all.push_back({argument, memory});
    }
    const auto run_and_wait = [&] {
      const dnnl_status_t ran =
          dnnl_primitive_execute(primitive_.get(), stream(), static_cast<int>(all.size()), all.data());
      return ran == dnnl_success ? dnnl_stream_wait(stream()) : ran;
    };
    check(observed(run_and_wait), "to run ", kernel());
  }

  dnnl_status_t status = dnnl_invalid_arguments;
  std::map<int, Md> arguments;

 private:
  Md query(int argument) const {
    return release::md_copy(dnnl_primitive_desc_query_md(pd_.get(), dnnl_query_exec_arg_md, argument));
  }

  std::shared_ptr<dnnl_primitive_desc> pd_;
  std::shared_ptr<dnnl_primitive> primitive_;
};

struct RecurrentPass {
  Stage stage;
  std::map<int, Stage> packers = {};
  std::map<int, Place> zeroed = {};
};

void zero_floats(float* first, const Layout& layout, std::size_t axis = 0) {
  if (axis == layout.dims.size()) *first = 0;
  for (Index i = 0; axis < layout.dims.size() && i < layout.dims[axis]; ++i)
    zero_floats(first + layout.offset(axis, i), layout, axis + 1);
}

void run_passes(std::vector<RecurrentPass>& passes, Buffers shared) {
  std::vector<Buffer> temporaries;
  const auto fresh = [&](const Md& md) { return temporaries.emplace_back(allocate(bytes_of(md))).get(); };
  for (RecurrentPass& pass : passes) {
    for (const auto& [argument, md] : pass.stage.arguments) {
      if (argument != DNNL_ARG_SCRATCHPAD && !shared.contains(argument)) shared[argument] = fresh(md);
    }
    Buffers own = shared;
    for (auto& [argument, packer] : pass.packers) {
      const Md& md = pass.stage.arguments.at(argument);
      own[argument] = std::memset(fresh(md), 0, bytes_of(md));
      packer.run({{DNNL_ARG_SRC, shared[argument]}, {DNNL_ARG_DST, own[argument]}});
    }
    for (const auto& [argument, place] : pass.zeroed)
      zero_floats(static_cast<float*>(own[argument]) + place.origin, place.layout);
    pass.stage.run(std::move(own));
  }
}

}  // namespace

Routine recurrent_routine(const Problem& problem) {
  if (!problem.posts.empty()) return {"a recurrent network has no post-ops"};
  if (problem.find(Argument::weights_projection) != nullptr && size_of(problem.inputs[0].desc.dtype) == 2)
    return {"oneDNN's docs have no projection in 16 bits"};
  const auto passes = std::make_shared<std::vector<RecurrentPass>>();
  for (const Problem& one : passes_of(problem)) {
    std::vector<Md> mds;
    for (const std::vector<Operand>* operands : {&one.inputs, &one.outputs}) {
      for (const Operand& x : *operands) mds.push_back(to_md(x.desc));
    }
    RecurrentPass pass{Stage(one, mds, passes->empty() ? nullptr : &passes->back().stage)};
    if (pass.stage.status != dnnl_success)
      return {std::string("oneDNN refuses the primitive: ") + dnnl_status2str(pass.stage.status)};
    for (const Operand& x : one.inputs) {
      if (!x.desc.is_open()) continue;
      const Desc& given = problem.find(x.argument)->desc;
      Stage packer(reorder_problem(given, x.desc),
                   {to_md(given), pass.stage.arguments.at(macro_of(x.argument))}, nullptr);
      if (packer.status != dnnl_success) return {"oneDNN cannot pack the weights"};
      pass.packers.emplace(macro_of(x.argument), std::move(packer));
    }
    for (const Operand& y : one.outputs) {
      if (accumulates(one, y.argument)) pass.zeroed.emplace(macro_of(y.argument), place_of(y.desc).value());
    }
    passes->push_back(std::move(pass));
  }
  std::vector<int> arguments;
  for (const std::vector<Operand>* operands : {&problem.inputs, &problem.outputs}) {
    for (const Operand& x : *operands) arguments.push_back(macro_of(x.argument));
  }
  return {"", passes->back().stage.kernel(), [=](std::span<void* const> data) {
            Buffers given;
            for (std::size_t i = 0; i < arguments.size(); ++i) given[arguments[i]] = data[i];
            run_passes(*passes, std::move(given));
          }};
}

}  // namespace layoutfuzz::core::onednn
