// One command line of benchdnn, said in the words of a log. Each driver and each option has a row.
#include "audit/import/benchdnn.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "audit/import/fields.hpp"
#include "harness/oracle/parts.hpp"

namespace layoutfuzz::imports {
namespace {

using Options = std::map<std::string, std::string, std::less<>>;

struct Driver {
  std::string_view name;
  std::string_view primitive;
  std::string_view options;  // all that it takes but the attributes, each with its default
  // Each as its name, the option of its type and that of its tag. Operands that share an option take the
  // values between its colons in turn. A `*` repeats the operand.
  std::string_view operands;
  std::string_view sizes;  // the defaults of those that have names
};

constexpr std::string_view of_product = "src:dt:stag wei:dt:wtag dst:dt:dtag",
                           of_one_type = "src:dt:tag dst:dt:", of_two_types = "src:sdt:stag dst:ddt:dtag",
                           of_norm = "src:dt:tag dst:dt:tag", of_list = "src*:sdt:stag dst:ddt:dtag";

constexpr std::array<Driver, 25> drivers{{
    {"binary", "binary", "sdt=f32 ddt=f32 stag=abx:any dtag=any strides= alg=add inplace=",
     "src:sdt:stag src:sdt:stag dst:ddt:dtag"},
    {"bnorm", "batch_normalization", "dir=fwd_d dt=f32 tag=abx strides= flags= inplace= mb=", of_one_type,
     "mb2eps0.0625"},
    {"brgemm", "brgemm"},
    {"concat", "concat", "sdt=f32 ddt=f32 stag=abx dtag=undef axis=1", of_list},
    {"conv", "convolution",
     "dir=fwd_b dt=f32 bia-dt= stag=any wtag=any dtag=any strides= alg=direct mb=", of_product, "mb2"},
    {"deconv", "deconvolution",
     "dir=fwd_b dt=f32 bia-dt= stag=any wtag=any dtag=any alg=direct mb=", of_product, "mb2"},
    {"eltwise", "eltwise", "dir=fwd_d dt=f32 tag=abx alg=relu alpha=0 beta=0 inplace= mb=", of_one_type},
    {"gnorm", "group_normalization", "dir=fwd_d dt=f32 tag=abx:any flags= inplace= mb=", of_norm,
     "mb2eps0.0625"},
    {"graph", "graph"},
    {"ip", "inner_product", "dir=fwd_b dt=f32 bia-dt= stag=any wtag=any dtag=any mb=", of_product, "mb2"},
    {"lnorm", "layer_normalization", "dir=fwd_d dt=f32 tag=abx:any stat_tag=any ss_dt=f32 flags= inplace=",
     "src:dt:tag dst:dt:tag stats::stat_tag scale:ss_dt:", "eps0.0625"},
    {"lrn", "lrn", "dir=fwd_d dt=f32 tag=abx alg=across mb=", of_one_type,
     "mb2ls5alpha0.0001220703125beta0.75k1"},
    {"matmul", "matmul",
     "dt=f32 bia-dt= bia_mask=2 stag=any wtag=any dtag=any strides= runtime_dims_masks=", of_product},
    {"pool", "pooling", "dir=fwd_d dt=f32 tag=abx alg=max mb=", of_one_type, "mb2"},
    {"prelu", "prelu", "dir=fwd_d sdt=f32 stag=abx:any", "src:sdt:stag wei:sdt:stag"},
    {"reduction", "reduction", "sdt=f32 ddt=f32 stag=abx dtag=any alg=sum p= eps=", of_two_types},
    {"reorder", "reorder",
     "sdt=f32 ddt=f32 stag=abx dtag=abx strides= oflag= runtime-dim-mask=", of_two_types},
    {"resampling", "resampling",
     "dir=fwd_d sdt=f32 ddt=f32 tag=abx alg=nearest mb=", "src:sdt:tag dst:ddt:", "mb2"},
    {"rnn", "rnn"},
    {"sdpa", "sdpa"},
    {"self", "self"},
    {"shuffle", "shuffle", "dir=fwd_d dt=f32 tag=abx group=1 axis=1", of_one_type},
    {"softmax", "softmax",
     "dir=fwd_d sdt=f32 ddt=f32 stag=abx dtag=any alg=softmax axis=1 inplace= mb=", of_two_types},
    {"sum", "sum", "sdt=f32:f32 ddt=f32 stag=abx dtag=undef scales=1 inplace=", of_list},
    {"zeropad", "zero_pad"},
}};

constexpr std::string_view without_bearing =
    "allow-enum-tags-only attr-same-pd-check buffer-prefix canonical check-alg check-ref-impl cold-cache "
    "debug-check-ws def-scales execution-mode fast-ref fast-ref-gpu fix-times-per-prb max-ms-per-prb "
    "mem-check memory-kind mode mode-modifier num-streams perf-template repeats-per-prb start stream-kind "
    "summary verbose";

// An option of which the language has only the values that change nothing.
struct Restriction {
  std::string_view name;
  std::string_view harmless;
  std::string_view reason;
  bool is_global = false;
};

constexpr std::string_view picks_a_kernel = "the language cannot pick an implementation by its name",
                           sets_threads = "the language has no contexts of threads";

// Reference kernels come last in oneDNN's lists, so to skip them picks no other kernel.
constexpr std::array<Restriction, 12> restrictions{{
    {"engine", "cpu cpu:0", "it is for a GPU", true},
    {"cross-engine", "none", "it is for a GPU"},
    {"impl", "", picks_a_kernel},
    {"skip-impl", "ref", picks_a_kernel},
    {"global-impl", "", picks_a_kernel, true},
    {"global-skip-impl", "ref", picks_a_kernel, true},
    {"cpu-isa-hints", "none no_hints", "the language has no hints about the instruction set", true},
    {"ctx-init", "auto", sets_threads},
    {"ctx-exe", "auto", sets_threads},
    {"encoding", "::", "the language has no sparse memory"},
    {"grouped", "", "the language has no grouped memory"},
    {"variable", "", "the command sets a variable of oneDNN that the reader does not know", true},
}};

template <class Rows>
const auto* row_named(const Rows& rows, std::string_view name) {
  const auto* found = std::ranges::find(rows, name, &Rows::value_type::name);
  return found == rows.end() ? nullptr : found;
}

Options defaults_of(const Driver& driver) {
  Options options;
  for (const std::string_view word : words_of(driver.options))
    options.emplace(word.substr(0, word.find('=')), word.substr(word.find('=') + 1));
  return options;
}

// `--cfg=u8s8f32` of 2.x is `--dt=u8:s8:f32`.
std::string with_colons(std::string_view types) {
  std::string parted;
  for (std::size_t i = 0; i < types.size(); ++i) {
    if (i > 0 && !is_digit(types[i]) && is_digit(types[i - 1])) parted += ':';
    parted += types[i];
  }
  return parted;
}

void take_option(std::string_view word, const Driver& driver, Options& options, Description& read) {
  const std::size_t equals = std::min(word.find('='), word.size() - 1);
  const std::string name = option_named(std::string(word.substr(2, equals - 2)));
  const std::string value(word.substr(equals + 1));
  if (const Restriction* row = row_named(restrictions, name)) {
    if (!is_among(lower_case(value), row->harmless)) throw Unrunnable{std::string(row->reason)};
  } else if (name.starts_with("attr-")) {
    read_attribute(name, value, read);
  } else if (options.contains(name)) {
    options[name] = value;
  } else if (name == "cfg" && options.contains("dt")) {
    options["dt"] = with_colons(value);
  } else if (name == "dt" && options.contains("ddt")) {  // before these drivers had two types and two tags
    options["sdt"] = options["ddt"] = value;
  } else if (name == "tag" && driver.name == "softmax") {
    options["stag"] = value;
  } else if (!has_no_bearing(name)) {
    throw Unrunnable{fmt::format("the reader knows no option --{:.60} of the driver {}", name, driver.name)};
  }
}

// It is taken away, since what is left of the options goes into the description.
std::string taken(Options& options, std::string_view name) {
  const auto found = options.find(name);
  return found == options.end() ? "" : std::move(options.extract(found).mapped());
}

// One value for each of `count` operands. A single one stands for all.
std::vector<std::string> values_for(std::size_t count, Options& options, std::string_view name) {
  const std::string list = taken(options, name);
  const std::vector<std::string_view> parts = split(list, ':');
  if (parts.size() > 1 && parts.size() != count)
    throw Unrunnable{fmt::format("--{} has {} values, where the driver takes {}", name, parts.size(), count)};
  return parts.size() == count ? std::vector<std::string>(parts.begin(), parts.end())
                               : std::vector<std::string>(count, list);
}

void add_memories(const Driver& driver, Options& options, Description& read) {
  std::vector<std::vector<std::string_view>> operands;
  for (const std::string_view word : words_of(driver.operands)) operands.push_back(split(word, ':'));
  if (operands[0][0] == "src*") {
    operands[0][0] = "src";
    const std::size_t sources = driver.name == "sum" ? split(options["sdt"], ':').size() : read.shapes.size();
    operands.insert(operands.begin(), std::max<std::size_t>(sources, 1) - 1, std::vector(operands[0]));
  }
  if (driver.name == "lnorm" && options["tag"].find(':') == std::string::npos) options["tag"] += ":any";
  std::map<std::string_view, std::vector<std::string>> lists;
  const auto next = [&](std::size_t column, std::string_view option) {
    if (!lists.contains(option)) {
      const auto count = std::ranges::count(operands, option, [&](const auto& one) { return one[column]; });
      std::ranges::reverse(lists[option] = values_for(count, options, option));
    }
    std::string value = std::move(lists[option].back());
    lists[option].pop_back();
    return value;
  };
  for (const std::vector<std::string_view>& operand : operands) {
    Memory& memory = read.memories.emplace_back(Memory{std::string(operand[0])});
    if (!operand[1].empty()) memory.dtype = type_of(next(1, operand[1]));
    if (!operand[2].empty()) memory.tag = next(2, operand[2]);
    // Without a descriptor, the result of a concat or a sum gets the type of the first source.
    if (memory.tag == "undef" && driver.operands == of_list) memory.dtype = read.memories[0].dtype;
    if (memory.tag == "undef") memory.tag = "any";
  }
  const std::string strides = taken(options, "strides");
  const std::vector<std::string_view> each = split(strides, ':');
  if (each.size() > read.memories.size())
    throw Unrunnable{"--strides has more lists than there are operands"};
  for (std::size_t i = 0; i < each.size(); ++i) read.memories[i].strides = dims_of(each[i]);
}

void add_compensation(const std::string& flags, dnn::Compensation& sums) {
  for (const std::string_view flag : split(flags, '+')) {
    const std::vector<std::string_view> parts = split(flag, ':');
    if (parts.size() != 2 || !is_among(parts[0], "s8s8_comp zp_comp"))
      throw Unrunnable{fmt::format("the reader knows no --oflag={:.60}", flag)};
    (parts[0] == "zp_comp" ? sums.for_zero_point : sums.for_signed_source) =
        static_cast<int>(integer_of(parts[1]));
  }
}

// A direction that ends in B has a bias of f32.
void add_direction_and_bias(Options& options, Description& read) {
  static const Options directions{{"", "undef"},
                                  {"fwd_i", "forward_inference"},
                                  {"fwd_d", "forward_training"},
                                  {"fwd_b", "forward_training"},
                                  {"bwd_d", "backward_data"},
                                  {"bwd_w", "backward_weights"},
                                  {"bwd_wb", "backward_weights"},
                                  {"bwd_dw", "backward"}};
  const std::string direction = lower_case(taken(options, "dir"));
  if (!directions.contains(direction)) throw Unrunnable{fmt::format("'{:.60}' is no direction", direction)};
  read.direction = directions.at(direction);
  if (!options.contains("bia-dt")) return;
  const std::string given = taken(options, "bia-dt"), mask = taken(options, "bia_mask");
  const std::string type = direction.ends_with('b') ? "f32" : given;
  if (!type.empty() && type != "undef" && direction != "bwd_d")
    read.memories.push_back({.name = "bia", .dtype = type_of(type), .mask = mask});
}

std::string algorithm_of(const Driver& driver, const std::string& word) {
  static const Options renamed{{"avg_np", "avg_exclude_padding"},
                               {"avg_p", "avg_include_padding"},
                               {"softmax", "accurate"},
                               {"logsoftmax", "log"},
                               {"across", "across_channels"},
                               {"within", "within_channel"},
                               {"wino", "winograd"}};
  const std::string prefix = std::string(driver.primitive) + '_';
  return word.starts_with(prefix) ? word : prefix + (renamed.contains(word) ? renamed.at(word) : word);
}

// A width that is left out is the height, and both are the depth. The result and the padding follow from each
// other.
void complete_window(Description& read) {
  std::map<std::string, double>& sizes = read.sizes;
  const auto has = [&](char axis) { return sizes.contains({'i', axis}); };
  if (has('d') && has('h') != has('w'))
    throw Unrunnable{"a depth needs both a height and a width, or neither"};
  for (const auto& [from, to] : {std::pair{'d', 'h'}, {'h', 'w'}}) {
    if (has(to) || !has(from)) continue;
    for (const char what : std::string_view("ioksdp")) {
      if (sizes.contains({what, from})) sizes.try_emplace({what, to}, sizes[{what, from}]);
    }
  }
  const bool is_transposed = read.primitive == "deconvolution";
  for (const char axis : std::string_view("dhw")) {
    if (!sizes.contains({'k', axis})) continue;
    const auto size = [&](char what, std::optional<Index> otherwise = {}) {
      return read.size({what, axis}, otherwise);
    };
    const Index stride = std::max<Index>(size('s', 1), 1), reach = (size('k') - 1) * (size('d', 0) + 1) + 1;
    const Index in = size('i'), pad = size('p', 0);
    const Index out =
        size('o', is_transposed ? (in - 1) * stride + reach - 2 * pad : (in + 2 * pad - reach) / stride + 1);
    if (std::abs(out) > parts::most_array_elements)
      throw Unrunnable{"the result is larger than the limit of 2^32 elements"};
    const Index padding = is_transposed ? (in - 1) * stride + reach - out : (out - 1) * stride + reach - in;
    sizes.emplace(std::string{'o', axis}, out);
    sizes.emplace(std::string{'p', axis},
                  std::clamp<Index>(padding / 2, -parts::most_array_elements, parts::most_array_elements));
  }
}

void add_sizes(const Driver& driver, std::string_view problem, Index batch, Description& read) {
  // A problem's name starts with an n. Only the old form of a matmul has a size of that letter.
  const bool has_size_n = driver.name == "matmul" && !is_digit(problem[0]);
  problem = problem.substr(0, problem.find('n', has_size_n ? problem.find('n') + 1 : 0));
  if (!driver.sizes.empty()) read_sizes(driver.sizes, read);
  read_sizes(problem.substr(0, problem.find_last_not_of('_') + 1), read);
  if (read.shapes.empty()) {
    if (batch > 0) read.sizes["mb"] = static_cast<double>(batch);
    return complete_window(read);
  }
  if (read.sizes.contains("mb")) throw Unrunnable{"the driver takes sizes with names, as mb2ic3"};
  if (batch > 0) read.shapes[0][0] = batch;
  // A later shape may end early.
  for (Shape& dims : read.shapes) {
    if (driver.name != "matmul") dims.resize(std::max(dims.size(), read.shapes[0].size()), 1);
  }
}

}  // namespace

bool is_driver(std::string_view name) { return row_named(drivers, name) != nullptr; }

std::string driver_names() {
  std::string names;
  for (const Driver& driver : drivers) names.append(names.empty() ? "" : ", ").append(driver.name);
  return names;
}

std::string option_named(std::string name) { return name == "bia_dt" ? "bia-dt" : std::move(name); }

bool describes_a_problem(std::string_view option) {
  return option.starts_with("attr-") || option == "cfg" || row_named(restrictions, option) != nullptr ||
         std::ranges::any_of(drivers, [&](const Driver& one) { return defaults_of(one).contains(option); });
}

bool has_no_bearing(std::string_view option) { return is_among(option, without_bearing); }

bool outlasts_reset(std::string_view option) {
  const Restriction* row = row_named(restrictions, option);
  return row != nullptr && row->is_global;
}

Description read_benchdnn(std::string_view words) {
  const std::vector<std::string_view> parts = words_of(words);
  const Driver* driver = parts.size() < 2 ? nullptr : row_named(drivers, parts[0].substr(2));
  if (driver == nullptr) throw Unrunnable{"the line has no driver or no problem"};
  check_primitive(driver->primitive);
  if (driver->operands.empty()) throw Unrunnable{"the reader knows no driver " + std::string(driver->name)};
  Description read{.primitive = std::string(driver->primitive), .has_least_padding = true};
  read.options["scratchpad"] = "library";
  Options options = defaults_of(*driver);
  for (const std::string_view word : std::span(parts).subspan(1, parts.size() - 2))
    take_option(word, *driver, options, read);

  const std::string batch = taken(options, "mb"), in_place = lower_case(taken(options, "inplace"));
  add_sizes(*driver, parts.back(), batch.empty() ? 0 : integer_of(batch), read);
  add_memories(*driver, options, read);
  add_compensation(taken(options, "oflag"), read.memories.back().compensation);
  add_direction_and_bias(options, read);
  read.in_place = !in_place.empty() && truth_of(in_place);
  if (options.contains("alg")) options["alg"] = algorithm_of(*driver, lower_case(options["alg"]));
  if (driver->name == "binary" && options["alg"] == "binary_select") {
    // The condition is the driver's own.
    read.memories.insert(read.memories.begin() + 2, {"src", core::DType::s8, read.memories[0].tag});
    if (read.shapes.size() == 2) read.shapes.push_back(Shape(read.shapes[0]));
  }
  for (const auto& [name, value] : options) {
    if (!value.empty()) read.options[name] = value;
  }
  return read;
}

}  // namespace layoutfuzz::imports
