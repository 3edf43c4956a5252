#include <map>

#include "core/graph/passes.hpp"

namespace layoutfuzz::core::graph {
namespace {

class Printer {
 public:
  explicit Printer(const Plan& plan) : plan_(plan) {}

  std::string all() {
    std::string text;
    for (int place = 0; place < plan_.size(); ++place) {
      if (plan_.at(place) != nullptr) text += line(place) + "\n";
    }
    text += "return";
    for (const Array& x : plan_.returned) text += " " + name(x);
    return text + "  # arena of " + std::to_string(plan_.arena_bytes) + " bytes\n";
  }

 private:
  std::string name(const Array& x) {
    const Slot& slot = plan_.slot(x);
    std::string& own = names_[&slot];
    if (own.empty() && slot.sort == Slot::Sort::argument) own = "a" + std::to_string(slot.argument);
    if (own.empty())
      own = slot.contents ? "k" + std::to_string(literals_++) : "t" + std::to_string(locals_++);
    if (covers(x)) return own;
    const View& view = x.view();
    return own + "[" + to_string(view.shape) + "/" + to_string(view.strides) + "+" +
           std::to_string(view.offset) + (!is_bitcast(x) ? "" : ":" + std::string(name_of(view.dtype))) + "]";
  }

  static std::string home(const Slot& slot) {
    return slot.offset ? std::to_string(*slot.offset) : slot.is_constant ? "once" : "new";
  }

  std::string operands(const Definition& definition) {
    std::string text;
    for (const Operand& input : definition.inputs) text += " " + name(input.array);
    for (const PostOp& post : definition.posts) {
      const std::string& algorithm = post.fused.algorithm;
      text += &post == definition.posts.data() ? " post=" : ",";
      text += algorithm.substr(algorithm.find('_') + 1);
      for (const Array& x : post.operands) text += ":" + name(x);
    }
    for (const Quantization& one : definition.quantization)
      text += (one.role == Quantization::Role::zero_points ? " zero_points=" : " scales=") + name(one.values);
    return text;
  }

  std::string line(int place) {
    const Node& node = *plan_.at(place);
    std::string made, step = node.definition.name + operands(node.definition), remark;
    if (node.sort == Node::Sort::relayout) return step + " layout=" + node.layout.tag;
    for (const auto& [x, request] : node.targets) {
      const Slot& slot = plan_.slot(x);
      if (plan_.makes(place, x)) {
        made += (made.empty() ? "" : ", ") + name(x) + "@" + home(slot);
        remark += std::string(name_of(x.dtype())) + " " + to_string(slot.layout.dims) + " " +
                  slot.layout.tag + ", ";
      } else {
        step += (request == Request::add ? " add_to=" : " out=") + name(x);
        if (slot.sort == Slot::Sort::local && slot.first_use() == place) step += "@" + home(slot);
      }
    }
    return (made.empty() ? "" : made + " = ") + step + "  # " + remark +
           (node.kept.primitive ? node.kept.primitive->kernel() : "no single primitive");
  }

  const Plan& plan_;
  std::map<const Slot*, std::string> names_;
  int literals_ = 0;
  int locals_ = 0;
};

}  // namespace

std::string print(const Plan& plan) { return Printer(plan).all(); }

}  // namespace layoutfuzz::core::graph
