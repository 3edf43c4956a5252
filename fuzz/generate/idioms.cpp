// The part of the builder that writes what planners simplify, or must not.
#include <algorithm>

#include "fuzz/generate/builder.hpp"
#include "fuzz/generate/rearrange.hpp"

namespace layoutfuzz {
namespace {

// In the order of `Profile::Graphs::writes`.
enum WriteKind : std::size_t { of_copy, of_added_copy, of_both, of_function, of_number, by_indices };

}  // namespace

void Builder::idiom() {
  const Profile::Graphs& chances = profile_.graphs;
  past_ = Random(chance_.next());
  std::vector<const ArrayInfo*> arrays = history_.usable();
  if (arrays.empty()) {
    begin(*find_operator("copy"));
    const Shape dims = shape();
    arrays = {&history_.make({dims, any_type(Types::mostly_floats)})};
  }
  const ArrayInfo& x = *(chance_.percent(chances.of_latest) ? arrays.back() : chance_.pick(arrays));
  const std::size_t kind = chance_.weighted(chances.idioms);
  if (kind == 0) {
    history_.view_of(x);
  } else if (kind == 1) {
    // Each of these gives its one input back, with its default keys.
    const char* op = chance_.pick({"copy", "copy", "copy", "linear", "linear", "sum", "concat"});
    history_.append(make_step(x.shape().empty() ? "copy" : op, {x.name}));
  } else if (kind == 2) {
    // It has the type of its input, whichever that is, and so invites a fusion.
    history_.append(make_step("linear", {x.name})
                        .set("alpha", chance_.pick({0.5, 0.5, -1.0, 2.0}))
                        .set("beta", chance_.pick({0, 0, -3})));
  } else if (kind == 3) {
    write_to_earlier(x, arrays);
  } else if (kind == 4) {
    rearranged(history_, chance_, x);
  } else {
    do update(x);
    while (chance_.percent(chances.updated_again));
    if (chance_.percent(chances.update_is_used)) history_.view_of(x);
  }
}

void Builder::overwrite(const std::vector<std::string>& operands) {
  if (operands.empty()) throw NotOffered{"the step has no operand"};
  past_ = Random(chance_.next());
  const ArrayInfo* x = history_.checker().find(chance_.percent(70) ? operands[0] : chance_.pick(operands));
  const std::vector<const ArrayInfo*> arrays = history_.usable();
  if (std::ranges::count(arrays, x) == 0) throw NotOffered{"the operand has ended"};
  write_to_earlier(*arrays.back(), {x});
}

void Builder::write(std::size_t how, const ArrayInfo& source, const ArrayInfo& out) {
  Step step = how <= of_added_copy ? make_step("copy", {source.name})
              : how == of_both
                  ? make_step(chance_.pick({"add", "add", "sub", "mul"}), {out.name, source.name})
              : how == of_function ? make_step(chance_.pick({"relu", "abs", "linear"}), {out.name})
              : how == of_number   ? make_step("fill", {out.name}).set("value", chance_.pick({0, 1, 7}))
                                   : scattering(history_, chance_, out, source);
  if (step.op->name == "linear") step.set("alpha", chance_.pick({-1, 2})).set("beta", chance_.pick({0, 1}));
  step.request = how == of_added_copy                                 ? Request::add
                 : how >= of_both && offers(offer_, Request::inplace) ? Request::inplace
                                                                      : Request::write;
  history_.append(step.write_into(out.name));
}

// A compiler that does this in place has to read each element before it is overwritten.
void Builder::update(const ArrayInfo& x) {
  const Profile::Graphs& chances = profile_.graphs;
  if (x.read_only) throw NotOffered{"the array cannot be written"};
  auto [source, target] =
      chance_.percent(chances.updates_part) ? two_parts(history_, chance_, x) : std::pair(&x, &x);
  const std::size_t how = chance_.weighted(chances.writes);
  if (how != of_function && how != of_number) {
    for (std::size_t left = chance_.weighted(chances.rearrangements); left > 0 || source == target;
         left -= left > 0 ? 1 : 0)
      source = &rearranged(history_, chance_, *source);
  }
  write(how, *source, *target);
}

void Builder::write_to_earlier(const ArrayInfo& source, const std::vector<const ArrayInfo*>& arrays) {
  const Profile::Graphs& chances = profile_.graphs;
  const Wish wish{.shape = source.shape(), .dtype = source.dtype, .writable = true};
  std::vector<const ArrayInfo*> alike = arrays;
  std::erase_if(alike, [&](const ArrayInfo* x) { return x == &source || !history_.fits(*x, wish); });
  const ArrayInfo* target = alike.empty() ? nullptr : chance_.pick(alike);
  if (target == nullptr || chance_.percent(chances.to_other_view))
    target = history_.alias(target != nullptr && chance_.percent(70) ? *target : *chance_.pick(arrays), wish);
  do {
    const std::size_t how = target == nullptr ? of_function : chance_.weighted(chances.writes);
    const ArrayInfo& out = how == of_function ? *chance_.pick(arrays)
                           : how == of_number ? history_.view_of(*chance_.pick(arrays))
                                              : *target;
    if (out.read_only) return;
    write(how, source, out);
  } while (chance_.percent(chances.written_again));
}

}  // namespace layoutfuzz
