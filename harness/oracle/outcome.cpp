#include <layoutfuzz/harness/outcome.hpp>
#include <layoutfuzz/harness/tags.hpp>

namespace layoutfuzz {

std::vector<OperandLayout> declared_operands(const Checker& checker, const Call& call) {
  std::vector<const ArrayInfo*> arrays = call.operands();
  for (std::size_t i = 0; i < call.results.size(); ++i) {
    if (call.makes(i)) arrays.push_back(call.results[i]);
  }
  std::vector<OperandLayout> operands;
  for (const ArrayInfo* array : arrays) {
    const StorageInfo& storage = checker.storage(*array);
    const std::string tag =
        storage.layout.empty() && !storage.chosen ? row_major_tag(storage.dims.size()) : storage.layout;
    operands.push_back({array->name, std::string(name_of(array->dtype)), array->shape(), array->view.strides,
                        array->view.offset, storage.dims, tag});
  }
  return operands;
}

}  // namespace layoutfuzz
