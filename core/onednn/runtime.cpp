#include "core/onednn/runtime.hpp"

#include <memory>
#include <mutex>
#include <stdexcept>
#include <vector>

#include <dlfcn.h>

#include "core/onednn/threadpool.hpp"

namespace layoutfuzz::core::onednn {

dnnl_engine_t engine() {
  // Never destroyed: oneDNN's own cache refers to it until the process ends.
  static dnnl_engine_t cpu = [] {
    dnnl_engine_t created = nullptr;
    if (dnnl_engine_create(&created, dnnl_cpu, 0) != dnnl_success)
      throw std::runtime_error("oneDNN has no CPU engine");
    return created;
  }();
  return cpu;
}

dnnl_stream_t stream() {
  thread_local const auto owned = [] {
    dnnl_stream_t created = nullptr;
    if (create_stream(&created, engine()) != dnnl_success)
      throw std::runtime_error("oneDNN has no CPU stream");
    return std::shared_ptr<dnnl_stream>(created, dnnl_stream_destroy);
  }();
  return owned.get();
}

std::string release_name() {
  const dnnl_version_t& version = *dnnl_version();
  return std::to_string(version.major) + "." + std::to_string(version.minor) + "." +
         std::to_string(version.patch);
}

Release linked_release() {
  static const Release linked(release_name());
  return linked;
}

int thread_count() {
  // Looked up, not linked, so that it comes from whichever OpenMP runtime oneDNN brought.
  static const auto query = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "omp_get_max_threads"));
  return query != nullptr ? query() : 0;
}

void on_one_thread(const std::function<void()>& work) {
  static const auto set_threads = reinterpret_cast<void (*)(int)>(dlsym(RTLD_DEFAULT, "omp_set_num_threads"));
  if (set_threads == nullptr) return;
  const int threads = thread_count();
  set_threads(1);
  work();
  set_threads(threads);
}

void generate_gemm_kernels() {
  constexpr dnnl_dim_t most = 64;
  std::vector<float> floats(most * most), results(most * most);
  std::vector<std::uint8_t> bytes(most * most);
  std::vector<std::int8_t> weights(most * most);
  std::vector<std::int32_t> sums(most * most);
  const std::int32_t offset = 0;
  for (const dnnl_dim_t n : {dnnl_dim_t{2}, most}) {
    for (const char order : {'N', 'T'}) {
      dnnl_sgemm('N', order, n, n, n, 1, floats.data(), n, floats.data(), n, 0, results.data(), n);
      dnnl_gemm_u8s8s32('N', order, 'F', n, n, n, 1, bytes.data(), n, 0, weights.data(), n, 0, 0, sums.data(),
                        n, &offset);
      dnnl_gemm_s8s8s32('N', order, 'F', n, n, n, 1, weights.data(), n, 0, weights.data(), n, 0, 0,
                        sums.data(), n, &offset);
    }
  }
}

std::string kernel_name(const_dnnl_primitive_desc_t pd) {
  const char* name = "";
  dnnl_primitive_desc_query(pd, dnnl_query_impl_info_str, 0, static_cast<void*>(&name));
  return name;
}

void flush_kernels() {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  int capacity = 0;
  dnnl_get_primitive_cache_capacity(&capacity);
  dnnl_set_primitive_cache_capacity(0);
  dnnl_set_primitive_cache_capacity(capacity);
}

}  // namespace layoutfuzz::core::onednn
