// The part of the builder that writes the steps which compute nothing.
#include "fuzz/generate/builder.hpp"

namespace layoutfuzz {

void Builder::interlude() {
  const std::vector<const ArrayInfo*> arrays = history_.usable();
  if (arrays.empty()) return;
  const ArrayInfo* x = chance_.pick(arrays);
  const Profile::Interludes& weights = profile_.interludes;
  do {
    switch (chance_.weighted({offer_.relayout ? weights.relayout : 0, weights.read,
                              offers(offer_, Form::reuse) ? weights.reuse : 0, weights.drop})) {
      case 0:
        history_.relayout(*x);
        break;
      case 1:
        history_.append(make_step("read", {x->name}));
        break;
      case 2:
        x = &history_.reuse(*x, {history_.refactored(x->root().shape()), x->dtype});
        break;
      default:
        history_.append(make_step("drop", {x->name}));
        return;
    }
  } while (chance_.percent(weights.goes_on) && !history_.is_stale(*x));
}

}  // namespace layoutfuzz
