#pragma once

#include <new>

#include <oneapi/dnnl/dnnl_debug.h>

#include "core/onednn/observer.hpp"

namespace layoutfuzz::core::onednn {

/// Makes a call that creates, runs or destroys a primitive.
template <class Call>
dnnl_status_t observed(Call call) {
  if (onednn_observer != nullptr) onednn_observer(true);
  const dnnl_status_t status = call();
  if (onednn_observer != nullptr) onednn_observer(false);
  return status;
}

/// Throws unless a call succeeded.
void check(dnnl_status_t status, std::string_view what, std::string_view kernel = {});

}  // namespace layoutfuzz::core::onednn
