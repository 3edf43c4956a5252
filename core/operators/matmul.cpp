#include "core/operators/support.hpp"
#include "core/runtime/walk.hpp"

namespace layoutfuzz::core {
namespace {

// `length` products of elements that lie `a.stride` and `b.stride` apart.
double dot(const PlainInput& left, Line a, const PlainInput& right, Line b) {
  double total = 0;
  for (Index i = 0; i < a.length; ++i) total += left[a[i]] * right[b[i]];
  return total;
}

Shape with_first(Shape shape, Index first) {
  shape[0] = first;
  return shape;
}

Array transposed_matrices(const Array& x) {
  Shape order(x.rank());
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[x.rank() - 2], order[x.rank() - 1]);
  return x.permute(order);
}

void derive_matmul(Backward& b) {
  b.give(0, matmul(b.dy(), transposed_matrices(b.in(1))));
  b.give(1, matmul(transposed_matrices(b.in(0)), b.dy()));
  if (b.inputs().size() == 3) b.give(2, copy(b.dy()));
}

void derive_dense(Backward& b) {
  b.give(0, dense_grad_data(b.dy(), b.in(1)));
  b.give(1, dense_grad_weights(b.in(0), b.dy()));
  if (b.inputs().size() == 3) b.give(2, copy(b.dy()));
}

}  // namespace

Operation matmul(const Array& a, const Array& b, const std::optional<Array>& bias) {
  check_rank("matmul", a.shape(), 2);
  check_rank("matmul", b.shape(), 2);
  const Index rows = a.shape()[a.rank() - 2], depth = a.shape().back(), columns = b.shape().back();
  if (b.shape()[b.rank() - 2] != depth)
    throw Error("matmul", to_string(a.shape()) + " cannot multiply " + to_string(b.shape()));
  const Shape left(a.shape().begin(), a.shape().end() - 2), right(b.shape().begin(), b.shape().end() - 2);
  const Shape batch = broadcast("matmul", left, right);
  Shape shape = batch;
  shape.insert(shape.end(), {rows, columns});
  std::vector<Operand> inputs{{a, Role::data, with_rank(a.shape(), shape.size())},
                              {b, Role::weights, with_rank(b.shape(), shape.size())}};
  if (bias) {
    check_equal("matmul", "the broadcast with the bias", broadcast("matmul", shape, bias->shape()), shape);
    inputs.push_back({*bias, Role::parameter, with_rank(bias->shape(), shape.size())});
  }
  const auto kernel = [=](Inputs in, const PlainOutput& out) {
    Walk of_a = Walk::broadcasting(left, batch), of_b = Walk::broadcasting(right, batch);
    Walk of_bias = Walk::broadcasting(in.size() == 3 ? in[2].shape : Shape{}, out.shape);
    for (Index next = 0, size = count(out.shape); next < size;) {
      const Index a_first = of_a.next() * rows * depth, b_first = of_b.next() * depth * columns;
      for (Index i = 0; i < rows * columns; ++i) {
        const double product = dot(in[0], {a_first + i / columns * depth, 1, depth}, in[1],
                                   {b_first + i % columns, columns, depth});
        out.put(next++, in.size() == 3 ? product + in[2][of_bias.next()] : product);
      }
    }
  };
  return differentiable({"matmul", inputs, shape, kernel, Recipe("matmul"), Layouts::chosen}, derive_matmul);
}

Operation gemm(const Array& a, const Array& b, const std::optional<Array>& offsets) {
  check_rank("gemm", a.shape(), 2, 2);
  check_rank("gemm", b.shape(), 2, 2);
  Definition definition = matmul(a, b, offsets).definition();
  definition.name = "gemm";
  definition.inputs[1].role = Role::data;
  definition.recipe = Recipe("gemm");
  definition.layouts = Layouts::own;
  return Operation(std::move(definition));
}

Operation dense(const Array& x, const Array& w, const std::optional<Array>& bias) {
  check_rank("dense", x.shape(), 2);
  check_rank("dense", w.shape(), 2);
  const Index batch = x.shape()[0], outputs = w.shape()[0], depth = count_from(x.shape(), 1);
  const Shape seen = w.rank() == 2 ? Shape{batch, depth} : x.shape();
  check_equal("dense", "w", w.shape(), with_first(seen, outputs));
  std::vector<Operand> inputs{{x, Role::data, seen}, {w, Role::weights}};
  if (bias) {
    check_equal("dense", "the bias", bias->shape(), {outputs});
    inputs.push_back({*bias, Role::parameter});
  }
  const auto kernel = [=](Inputs in, const PlainOutput& out) {
    for (Index i = 0; i < batch * outputs; ++i) {
      const double product =
          dot(in[0], {i / outputs * depth, 1, depth}, in[1], {i % outputs * depth, 1, depth});
      out.put(i, in.size() == 3 ? product + in[2][i % outputs] : product);
    }
  };
  return differentiable({"dense", inputs, {batch, outputs}, kernel, Recipe("dense"), Layouts::chosen},
                        derive_dense);
}

Operation dense_grad_data(const Array& dy, const Array& w) {
  const char* name = "dense_grad_data";
  check_rank(name, dy.shape(), 2, 2);
  check_rank(name, w.shape(), 2);
  const Index batch = dy.shape()[0], outputs = w.shape()[0], depth = count_from(w.shape(), 1);
  check_equal(name, "dy", dy.shape(), {batch, outputs});
  const auto kernel = [=](Inputs in, const PlainOutput& out) {
    for (Index i = 0; i < batch * depth; ++i)
      out.put(i, dot(in[0], {i / depth * outputs, 1, outputs}, in[1], {i % depth, depth, outputs}));
  };
  return Operation({name,
                    {{dy}, {w, Role::weights}},
                    with_first(w.shape(), batch),
                    kernel,
                    Recipe(name),
                    Layouts::chosen});
}

Operation dense_grad_weights(const Array& x, const Array& dy) {
  const char* name = "dense_grad_weights";
  check_rank(name, x.shape(), 2);
  check_rank(name, dy.shape(), 2, 2);
  const Index batch = x.shape()[0], outputs = dy.shape()[1], depth = count_from(x.shape(), 1);
  check_equal(name, "dy", dy.shape(), {batch, outputs});
  const auto kernel = [=](Inputs in, const PlainOutput& out) {
    for (Index i = 0; i < outputs * depth; ++i)
      out.put(i, dot(in[0], {i % depth, depth, batch}, in[1], {i / depth, outputs, batch}));
  };
  return Operation(
      {name, {{x}, {dy}}, with_first(x.shape(), outputs), kernel, Recipe(name), Layouts::chosen});
}

void add_matmul(Registry& registry) {
  registry["matmul"] = [](const Given& g) { return matmul(g.in[0], g.in[1], g.optional(2)); };
  registry["gemm"] = [](const Given& g) { return gemm(g.in[0], g.in[1], g.optional(2)); };
  registry["dense"] = [](const Given& g) { return dense(g.in[0], g.in[1], g.optional(2)); };
  registry["dense_grad_data"] = [](const Given& g) { return dense_grad_data(g.in[0], g.in[1]); };
  registry["dense_grad_weights"] = [](const Given& g) {
    const Operation of_weights = dense_grad_weights(g.in[0], g.in[1]);
    return g.name == "dense_grad_parameters" ? with_bias_grad(of_weights) : of_weights;
  };
}

}  // namespace layoutfuzz::core
