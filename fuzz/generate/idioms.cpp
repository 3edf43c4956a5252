// The part of the builder that writes what planners simplify, or must not.
#include "fuzz/generate/builder.hpp"

namespace layoutfuzz {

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
  } else {
    write_to_earlier(x, arrays);
  }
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
    const std::size_t how = target == nullptr ? 3 : chance_.weighted(chances.writes);
    const ArrayInfo& out = how == 3 ? *chance_.pick(arrays) : *target;
    if (out.read_only) return;
    Step step = how < 2    ? make_step("copy", {source.name})
                : how == 2 ? make_step(chance_.pick({"add", "add", "sub", "mul"}), {out.name, source.name})
                           : make_step(chance_.pick({"relu", "abs", "linear"}), {out.name});
    if (step.op->name == "linear") step.set("alpha", chance_.pick({-1, 2})).set("beta", chance_.pick({0, 1}));
    step.request = how == 1                                      ? Request::add
                   : how > 1 && offers(offer_, Request::inplace) ? Request::inplace
                                                                 : Request::write;
    history_.append(step.write_into(out.name));
  } while (chance_.percent(chances.written_again));
}

}  // namespace layoutfuzz
