#include <string>
#include <unordered_map>

#include <layoutfuzz/core/faults.hpp>
#include <layoutfuzz/core/onednn/cache.hpp>
#include <layoutfuzz/core/onednn/runtime.hpp>

namespace layoutfuzz::core::onednn {
namespace {

// The default size of oneDNN's own cache, which may still serve what is dropped here.
constexpr std::size_t capacity = 1024;

auto& cache() {
  thread_local std::unordered_map<std::string, std::shared_ptr<Primitive>> primitives;
  return primitives;
}

class Key {
 public:
  template <class... Scalars>
  void add(Scalars... scalars) {
    (bytes.append(reinterpret_cast<const char*>(&scalars), sizeof scalars), ...);
  }

  template <class Scalar>
  void add_list(const std::vector<Scalar>& list) {
    add(static_cast<int>(list.size()));
    for (const Scalar scalar : list) add(scalar);
  }

  void add_desc(const Desc& desc) {
    add(desc.dtype, desc.layout.has_value());
    add_list(desc.dims);
    if (!desc.layout || (!desc.layout->is_row_major() && faulty(Fault::cache_key_layout))) return;
    if (!desc.layout->is_row_major()) add_list(desc.layout->strides);
    for (const Block& block : desc.layout->blocks) add(block.axis, block.size);
    add(-1);
  }

  std::string bytes;
};

std::string key_of(const Problem& problem) {
  const Recipe& recipe = problem.recipe;
  Key key;
  key.add(thread_count(), recipe.kind, recipe.algorithm, recipe.output_argument, recipe.axis, recipe.size,
          recipe.alpha, recipe.beta, recipe.k, recipe.flags, recipe.training);
  if (recipe.scales.empty() || !faulty(Fault::cache_key_scales)) key.add_list(recipe.scales);
  const Sliding& window = recipe.window;
  for (const Shape* dims : {&window.kernel, &window.stride, &window.dilation, &window.pad, &window.pad_end})
    key.add_list(*dims);
  key.add(problem.inputs.size());
  for (const Input& input : problem.inputs) {
    key.add(input.argument);
    key.add_desc(input.desc);
  }
  key.add_desc(problem.output);
  for (const Fused& post : problem.posts) {
    if (!faulty(Fault::cache_key_post_ops)) key.add(post.kind, post.algorithm, post.alpha, post.beta);
  }
  return std::move(key.bytes);
}

}  // namespace

std::shared_ptr<Primitive> cached_primitive(const Problem& problem) {
  std::string key = key_of(problem);
  if (const auto found = cache().find(key); found != cache().end()) return found->second;
  if (cache().size() == capacity) forget_primitives();
  return cache().emplace(std::move(key), Primitive::create(problem).primitive).first->second;
}

void forget_primitives() { cache().clear(); }

}  // namespace layoutfuzz::core::onednn
