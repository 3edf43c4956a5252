// The core against bare primitives, on single operators.
#include <unordered_map>
#include <vector>

#include <benchmark/benchmark.h>

#include <layoutfuzz/core/interop.hpp>
#include <layoutfuzz/core/operators.hpp>

#include "core/onednn/release.hpp"
#include "core/runtime/definition.hpp"
#include "core/runtime/storage.hpp"
#include "tools/benchmarks/report.hpp"

namespace layoutfuzz::core {
namespace {

Array filled(const Shape& shape, std::string_view layout = {}) {
  std::vector<double> values(count(shape));
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<double>(i % 7) - 3;
  return Array::from(values, shape, DType::f32, layout);
}

// An operation's primitive on the very same buffers, with all made in advance and its weights packed.
class Bare {
 public:
  Bare(const Operation& operation, const Array& out) {
    const Definition& definition = operation.definition();
    const onednn::Kind& kind = *definition.recipe->kind;
    onednn::Problem problem{*definition.recipe};
    std::vector<onednn::Md> descriptors;
    const auto bind = [&](onednn::Argument argument, const Array& x, bool open) {
      const Memory memory = read_access(x);
      const int source =
          argument == onednn::Argument::multiple_src ? static_cast<int>(descriptors.size()) : 0;
      arguments_[onednn::macro_of(argument) + source] = to_dnnl(memory);
      const onednn::Desc desc{x.dtype(), x.shape(), open ? std::nullopt : std::optional(memory.layout)};
      descriptors.push_back(onednn::to_md(desc));
      return onednn::Operand{argument, desc};
    };
    for (const Operand& input : definition.inputs)
      problem.inputs.push_back(
          bind(kind.input(problem.inputs.size()), input.array, input.role == Role::weights));
    problem.outputs.push_back(bind(onednn::Argument::dst, out, false));

    dnnl_primitive_desc_t made = nullptr;
    std::vector<std::string> passed;
    dnnl::error::wrap_c_api(
        onednn::release::creators().at(kind.name)({problem, descriptors, nullptr, nullptr, &made, passed}),
        "oneDNN refuses the bare primitive");
    dnnl::primitive_desc pd;
    pd.reset(made);
    primitive_ = dnnl::primitive(pd);
    if (const auto weights = arguments_.find(DNNL_ARG_WEIGHTS); weights != arguments_.end()) {
      dnnl::memory packed(pd.weights_desc(), dnnl_engine());
      dnnl::reorder(weights->second, packed).execute(stream_, weights->second, packed);
      weights->second = packed;
    }
  }

  void operator()() {
    primitive_.execute(stream_, arguments_);
    stream_.wait();
  }

 private:
  dnnl::stream stream_{dnnl_engine()};
  dnnl::primitive primitive_;
  std::unordered_map<int, dnnl::memory> arguments_;
};

// `make` gives the operation, for each call of the core's side.
template <class Make>
void against_bare(benchmark::State& state, int calls, const Array& out, Make make) {
  Bare bare(make(), out);
  bare();
  if (make().result().read() != out.read())
    return state.SkipWithError("the two sides differ in their result");
  const auto ours = [&] { make().into(out); };
  report_race(state, calls, ours, bare);
}

const Shape& large() {
  static const Shape shape{16, 64, 56, 56};
  return shape;
}

void large_copy(benchmark::State& state) {
  const Array x = filled(large());
  against_bare(state, 1, Array(large(), DType::f32, "aBcd16b"), [&] { return copy(x); });
}

void large_sum(benchmark::State& state) {
  const std::vector terms{filled(large()), filled(large()), filled(large())};
  against_bare(state, 1, Array(large()), [&] { return sum(terms); });
}

void large_add(benchmark::State& state) {
  const Array a = filled(large()), b = filled(large());
  against_bare(state, 1, Array(large()), [&] { return add(a, b); });
}

void large_convolution(benchmark::State& state) {
  const Shape image{4, 64, 56, 56};
  const Array x = filled(image, "acdb"), w = filled({64, 64, 3, 3}), bias = filled({64});
  against_bare(state, 1, Array(image, DType::f32, "acdb"), [&] { return conv(x, w, bias, {.pad = {1, 1}}); });
}

void large_dense(benchmark::State& state) {
  const Array x = filled({128, 1024}), w = filled({1024, 1024}), bias = filled({1024});
  against_bare(state, 1, Array({128, 1024}), [&] { return dense(x, w, bias); });
}

void tiny_add(benchmark::State& state) {
  const Array a = filled({4, 4}), b = filled({4, 4});
  against_bare(state, 500, Array({4, 4}), [&] { return add(a, b); });
}

void tiny_add_again(benchmark::State& state) {
  const Operation operation = add(filled({4, 4}), filled({4, 4}));
  against_bare(state, 500, Array({4, 4}), [&]() -> const Operation& { return operation; });
}

// Both sides work on the same addresses, or the caches' sets would tell them apart.
void batch_row(benchmark::State& state) {
  const Shape row{1, 64, 28, 28};
  const Array batch = filled({64, 64, 28, 28}, "aBcd16b"), out(row, DType::f32, "aBcd16b");
  const Array alone = array_over(read_access(batch.slice(0, 37, 38)), row);
  const auto of_batch = [&] { relu(batch.slice(0, 37, 38)).into(out); };
  const auto of_row = [&] { relu(alone).into(out); };
  report_race(state, 20, of_batch, of_row);
}

BENCHMARK(large_copy)->Iterations(300);
BENCHMARK(large_sum)->Iterations(300);
BENCHMARK(large_add)->Iterations(300);
BENCHMARK(large_convolution)->Iterations(60);
BENCHMARK(large_dense)->Iterations(100);
BENCHMARK(tiny_add)->Iterations(300);
BENCHMARK(tiny_add_again)->Iterations(300);
BENCHMARK(batch_row)->Iterations(500);

}  // namespace
}  // namespace layoutfuzz::core
