#include "audit/neighbours.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "audit/record/edits.hpp"
#include "audit/record/programs.hpp"
#include "harness/language/edit.hpp"
#include "harness/support/text.hpp"

namespace layoutfuzz::audit {
namespace {

using imports::Description;
using imports::Memory;

// A size that differs from one call of a model to the next.
struct Extent {
  std::string name;  // a format for its new value
  Index value = 1;
  std::function<void(Neighbour&, Index)> set;
  bool is_batch = false;
};
using Extents = std::vector<Extent>;

// A shape's number, and an axis of it.
using Places = std::vector<std::pair<std::size_t, std::size_t>>;

constexpr const char* batch_size = "a batch of {}";

// Operands that broadcast along it go on doing so, unless `masks_grow`.
Extent extent_at(const Description& d, std::string name, const Places& places, bool masks_grow = false) {
  const auto [first, axis] = places[0];
  const auto set = [=, bit = 1 << axis](Neighbour& made, Index value) {
    for (const auto& [shape, at] : places) made.description->shapes[shape][at] = value;
    for (imports::Fused& fused : made.description->posts) {
      std::string& mask = fused.operand.mask;
      if (masks_grow && std::atoi(mask.c_str()) > 0) mask = std::to_string(std::atoi(mask.c_str()) | bit);
    }
  };
  return {std::move(name), d.shapes[first][axis], set, axis == 0};
}

// The shapes that have the first one's size along that axis.
Places sharing(const Description& d, std::size_t axis) {
  Places places;
  for (std::size_t i = 0; i < d.shapes.size(); ++i) {
    if (axis < d.shapes[i].size() && d.shapes[i][axis] == d.shapes[0][axis]) places.emplace_back(i, axis);
  }
  return places;
}

// Weights have their sizes for good. The two sides of a batched product are both activations.
Extents of_matmul(const Description& d) {
  const std::size_t rank = d.shapes[0].size();
  Extents all;
  if (rank > 2) {
    all.push_back(extent_at(d, batch_size, sharing(d, 0)));
    if (d.shapes[0][0] == 1 && !d.posts.empty())
      all.push_back(extent_at(d, "a batch of {}, in its post-ops too", sharing(d, 0), true));
    if (d.shapes[0][0] == 1) all.push_back(extent_at(d, "a batch of {} on the same weights", {{0, 0}}));
  }
  all.push_back(extent_at(d, "M = {}", {{0, rank - 2}}));
  if (rank > 2) {
    all.push_back(extent_at(d, "N = {}", {{1, rank - 1}}));
    all.push_back(extent_at(d, "K = {}", {{0, rank - 1}, {1, rank - 2}}));
  }
  return all;
}

Extents of_attention(const Description& d) {
  const std::size_t result = d.shapes.size() - 1;
  Places queries{{0, 2}, {result, 2}}, keys{{1, 2}, {2, 2}};
  if (result == 4 && d.shapes[3][2] > 1) queries.emplace_back(3, 2);
  if (result == 4 && d.shapes[3][3] > 1) keys.emplace_back(3, 3);
  return {extent_at(d, batch_size, sharing(d, 0)), extent_at(d, "{} keys", keys),
          extent_at(d, "{} queries", queries)};
}

// Any axis but that of the channels, which is the second of an image and the last of a sequence.
Extents of_shapes(const Description& d) {
  const std::size_t rank = d.shapes[0].size();
  const bool is_mlp = d.primitive == "gated_mlp";
  Extents all;
  for (std::size_t axis = 0; axis < rank; ++axis) {
    if (axis > 0 && axis == (rank > 3 ? 1 : rank - 1) && d.primitive != "softmax") continue;
    all.push_back(
        extent_at(d, axis == 0 ? "a first dim of {}" : fmt::format("a size of {{}} along axis {}", axis),
                  is_mlp ? Places{{0, axis}, {4, axis}} : sharing(d, axis)));
  }
  return all;
}

// The result keeps its relation to the image. A window over the whole image goes on being that.
void resize_image(Description& d, char axis, Index length) {
  const auto size = [&](char what, Index otherwise) { return d.size({what, axis}, otherwise); };
  const Index old = size('i', 1), stride = std::max<Index>(size('s', 1), 1), pad = size('p', 0);
  const Index reach = (size('k', 1) - 1) * (size('d', 0) + 1) + 1;
  const auto set = [&](char what, Index value) { d.sizes[{what, axis}] = static_cast<double>(value); };
  set('i', length);
  if (!d.sizes.contains({'o', axis})) return;
  if (d.primitive == "resampling")
    return set('o', std::max<Index>(size('o', 1) * length / std::max<Index>(old, 1), 1));
  if (d.primitive == "deconvolution") return set('o', size('o', 1) + (length - old) * stride);
  if (d.primitive == "pooling" && reach == old && pad == 0) return set('k', length);
  const Index pad_end = std::max((size('o', 1) - 1) * stride + reach - old - pad, pad);
  set('o', (length + pad + pad_end - reach) / stride + 1);
}

Extents of_sizes(const Description& d) {
  Extents all;
  for (const auto& [key, name] : {std::pair{"mb", batch_size}, {"b", batch_size}, {"m", "M = {}"}}) {
    const auto set = [size = std::string(key)](Neighbour& made, Index value) {
      made.description->sizes[size] = static_cast<double>(value);
    };
    if (d.sizes.contains(key)) all.push_back({name, d.size(key), set, name == batch_size});
  }
  if (!d.sizes.contains("iw") || d.primitive == "inner_product") return all;
  const auto resize = [](const std::string& axes) {
    return [=](Neighbour& made, Index length) {
      for (const char axis : axes) resize_image(*made.description, axis, length);
    };
  };
  if (d.size("ih", 0) == d.size("iw")) all.push_back({"an image of {0}x{0}", d.size("iw"), resize("hw")});
  all.push_back({"a width of {}", d.size("iw"), resize("w")});
  if (d.sizes.contains("id")) all.push_back({"a depth of {}", d.size("id"), resize("d")});
  return all;
}

// The first dim of its first array, and of whatever must follow that.
Extents of_program(const Program& program) {
  const Step& first = program.steps[0];
  // The sizes in a key `aten` would not follow.
  if (first.op->form != Form::array || program.steps.back().has("aten")) return {};
  const Shape shape = first.integers("shape");
  if (shape.empty()) return {};
  const auto set = [&program, &first, shape](Neighbour& made, Index value) {
    Shape resized = shape;
    resized[0] = value;
    Program changed = program;
    made.program =
        (resize(changed, first.result(), resized) ? repaired(changed, {}) : std::nullopt).value_or(program);
  };
  return {{"a first dim of {} in " + first.result(), shape[0], set, true}};
}

Extents of_call(const record::AtenCall& call) {
  Extents all;
  for (const record::Size& size : record::sizes_of(call)) {
    const auto set = [resized = size.set](Neighbour& made, Index value) { made.call = resized(value); };
    all.push_back({size.name, size.value, set, size.is_first});
  }
  return all;
}

Extents extents_of(const Description& d) {
  if (d.shapes.empty()) return of_sizes(d);
  if (d.primitive == "matmul") return of_matmul(d);
  if (d.primitive == "attention") return of_attention(d);
  // Such a reorder packs weights.
  const auto is_packed = [](const Memory& x) {
    return x.compensation || x.tag.find('A') != std::string::npos;
  };
  return std::ranges::any_of(d.memories, is_packed) ? Extents() : of_shapes(d);
}

// Each makes its neighbour only when asked, since most are never reached.
class Candidates {
 public:
  Candidates(const Given& given, const Program& program)
      : description_(given.description),
        extents_(given.description != nullptr ? extents_of(*given.description)
                 : given.call != nullptr      ? of_call(*given.call)
                                              : of_program(program)) {}

  void add_memory_format(const record::AtenCall* call) {
    if (const auto edit = call != nullptr ? record::with_other_memory_format(*call) : std::nullopt)
      makers_.emplace_back([edit] { return Neighbour{.change = edit->change, .call = edit->call}; });
  }

  void add_sizes(Index (*batch)(Index), Index (*length)(Index)) {
    for (const Extent& extent : extents_) add_size(extent, (extent.is_batch ? batch : length)(extent.value));
  }

  void add_drawn_size(Random& random) {
    if (extents_.empty()) return;
    const Extent& extent = extents_[random.below(std::ssize(extents_))];
    add_size(extent, random.between(1, 2 * std::max<Index>(extent.value, 0) + (random.percent(50) ? 8 : 70)));
  }

  void add_threads(int threads, int now) {
    if (threads != now)
      makers_.emplace_back(
          [=] { return Neighbour{.change = counted(threads, "thread"), .threads = threads}; });
  }

  void add_isa(const std::string& isa) {
    makers_.emplace_back([=] { return Neighbour{.change = "--isa " + isa, .isa = isa}; });
  }

  void add_in_place() {
    if (description_ == nullptr) return;
    makers_.emplace_back([this] {
      Neighbour made{description_->in_place ? "a result of its own" : "its result in place", *description_};
      made.description->in_place = !description_->in_place;
      return made;
    });
  }

  void add_offset(bool of_result, bool moves_pointers) {
    if (description_ == nullptr) return;
    makers_.emplace_back([=, this] {
      Neighbour made{fmt::format("its {} at an offset, by {}", of_result ? "result" : "sources",
                                 moves_pointers ? "a moved pointer" : "a sub-memory"),
                     *description_};
      made.moves_pointers = moves_pointers;
      for (Memory& memory : made.description->memories)
        memory.has_offset |=
            !memory.compensation &&
            (of_result ? memory.name == "dst" : memory.name == "src" || memory.name == "data");
      return made;
    });
  }

  std::size_t size() const { return makers_.size(); }
  Neighbour operator[](std::size_t number) const { return makers_[number](); }

 private:
  void add_size(const Extent& extent, Index value) {
    if (value == extent.value || value < 1) return;
    makers_.emplace_back([&extent, value, this] {
      Neighbour made{fmt::format(fmt::runtime(extent.name), value)};
      if (description_ != nullptr) made.description.emplace(*description_).is_resized = true;
      extent.set(made, value);
      return made;
    });
  }

  const Description* description_;
  Extents extents_;
  std::vector<std::function<Neighbour()>> makers_;
};

}  // namespace

Given Neighbour::source(const Given& given) const {
  // The remedies for a moved pointer are those of a program.
  return {moves_pointers ? nullptr
          : description  ? &*description
                         : given.description,
          call ? &*call : given.call};
}

Program program_of(const Neighbour& neighbour, const Given& given, const Program& own,
                   const imports::ImportTarget& target) {
  Program program = neighbour.program.value_or(own);
  if (given.description != nullptr)
    program = import_problem(neighbour.description.value_or(*given.description), target).program;
  if (neighbour.call) {
    record::Stated stated = record::state(*neighbour.call, target.limits);
    if (!stated.refusal.empty()) throw imports::Unrunnable{stated.refusal};
    program = std::move(stated.program);
  }
  for (Step& step : program.steps) {
    if (neighbour.moves_pointers && step.op->form == Form::slice) step.set_word("via", "pointer");
  }
  validate(program, target.limits);
  return program;
}

Neighbour neighbour_of(const Given& given, const Program& program, const Surroundings& around,
                       std::size_t number, Random& random) {
  Candidates all(given, program);
  all.add_sizes([](Index n) { return n + 1; }, [](Index n) { return n + 1; });
  all.add_memory_format(given.call);
  all.add_threads(4, around.threads);
  all.add_threads(1, around.threads);
  all.add_in_place();
  all.add_offset(false, true);
  for (const std::string& isa : around.other_isas) all.add_isa(isa);
  all.add_sizes([](Index n) { return n == 1 ? Index{4} : 1; }, [](Index n) { return n == 1 ? 17 : n - 1; });
  all.add_offset(true, true);
  all.add_threads(3, around.threads);
  if (around.has_submemories) {
    all.add_offset(false, false);
    all.add_offset(true, false);
  }
  all.add_sizes([](Index n) { return 2 * n + 1; }, [](Index n) { return n == 1 ? Index{64} : 1; });
  all.add_threads(2, around.threads);
  all.add_threads(16, around.threads);
  if (number < all.size()) return all[number];

  Candidates drawn(given, program);
  if (random.percent(90)) drawn.add_drawn_size(random);
  if (drawn.size() == 0) drawn.add_threads(static_cast<int>(random.between(2, 32)), 0);
  return drawn[0];
}

std::vector<Sized> other_sizes(const Given& given, const Program& program, imports::ImportTarget target) {
  constexpr double most_growth = 8, work_of_any_size = 4e8;
  target.limits.work = std::min(
      target.limits.work, std::max(most_growth * validate(program, {HUGE_VAL, HUGE_VAL}), work_of_any_size));
  Candidates all(given, program);
  // A batch above any thread count that is tried gives each thread several images.
  all.add_sizes([](Index n) { return std::max<Index>(4 * n, 32); }, [](Index n) { return n; });
  all.add_sizes([](Index n) { return n + 1; }, [](Index n) { return n + 1; });
  all.add_sizes([](Index n) { return n == 1 ? Index{4} : 1; }, [](Index n) { return n; });
  std::vector<Sized> programs;
  for (std::size_t i = 0; i < all.size(); ++i) {
    try {
      const Neighbour made = all[i];
      Program resized = program_of(made, given, program, target);
      if (print(resized) != print(program)) programs.push_back({std::move(resized), made.call});
    } catch (const imports::Unrunnable&) {  // there is no such problem, or it is too large
    } catch (const InvalidProgram&) {
    }
  }
  return programs;
}

}  // namespace layoutfuzz::audit
