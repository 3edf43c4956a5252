// The functions that make a problem of a description, and what they share. They throw `Unrunnable`.
#pragma once

#include "audit/import/operands.hpp"

namespace layoutfuzz::imports {

const Memory& source(const Description& d);
const Memory& result(const Description& d);
Memory gradient(const Description& d);
float real_size(const Description& d, const char* name, float otherwise);

/// The description's algorithm, which must be one of a list.
std::string algorithm_among(const Description& d, std::string_view known);

/// The dims after `leading` that start with that letter, as `i` in "ih" and "iw".
Shape spatial(const Description& d, char what, Shape leading = {}, std::optional<Index> otherwise = {});

Shape image(const Description& d);
dnn::Problem unary(Description& d, dnn::Recipe recipe, const Shape& from, const Shape& to);

/// The gradient of a function that keeps the shape, from its source or its result.
dnn::Problem same_shape_gradient(Description& d, dnn::Recipe recipe, const Memory& forward,
                                 const Memory& made);

// products.cpp
dnn::Problem convolution(Description& d);
dnn::Problem inner_product(Description& d);
dnn::Problem matmul(Description& d);
dnn::Problem gemm(Description& d);
dnn::Problem pooling(Description& d);

// normalizations.cpp
dnn::Problem batch_normalization(Description& d);
dnn::Problem layer_normalization(Description& d);
dnn::Problem group_normalization(Description& d);
dnn::Problem lrn(Description& d);

}  // namespace layoutfuzz::imports
