// benchdnn's command lines, said in the words of a log.
#include "fuzz/import/batch.hpp"

#include <algorithm>
#include <set>

#include "fuzz/import/fields.hpp"

namespace layoutfuzz::imports {
namespace {

using Options = std::map<std::string, std::string>;

constexpr std::size_t most_combinations = 1000;

struct Driver {
  std::string_view name;
  std::string_view primitive;
  std::string_view algorithm;  // the default, after the prefix that a log gives it
  bool has_weights = false;
};

constexpr std::array<Driver, 23> drivers{{
    {"binary", "binary", "binary_add"},
    {"bnorm", "batch_normalization"},
    {"brgemm", "brgemm"},
    {"concat", "concat"},
    {"conv", "convolution", "convolution_direct", true},
    {"deconv", "deconvolution", "deconvolution_direct", true},
    {"eltwise", "eltwise", "eltwise_relu"},
    {"gnorm", "group_normalization"},
    {"graph", "graph"},
    {"ip", "inner_product", "", true},
    {"lnorm", "layer_normalization"},
    {"lrn", "lrn", "lrn_across"},
    {"matmul", "matmul", "", true},
    {"pool", "pooling", "pooling_max"},
    {"prelu", "prelu"},
    {"reduction", "reduction", "reduction_sum"},
    {"reorder", "reorder"},
    {"resampling", "resampling", "resampling_nearest"},
    {"rnn", "rnn"},
    {"shuffle", "shuffle"},
    {"softmax", "softmax", "softmax_accurate"},
    {"sum", "sum"},
    {"zeropad", "zero_pad"},
}};

const Driver* driver_named(std::string_view name) {
  const auto* found = std::ranges::find(drivers, name, &Driver::name);
  return found == drivers.end() ? nullptr : found;
}

// The others say how benchdnn runs, and not what.
bool describes_a_problem(const std::string& option) {
  static const std::set<std::string> names{
      "alg", "alpha",  "axis",  "beta",   "bia-dt", "bia_dt", "bia_mask", "cfg",      "ddt",
      "dir", "dt",     "dtag",  "engine", "flags",  "group",  "inplace",  "mb",       "oflag",
      "sdt", "scales", "ss_dt", "stag",   "tag",    "wtag",   "strides",  "encoding", "runtime_dims_masks"};
  return names.contains(option) || option.starts_with("attr-");
}

bool looks_like_sizes(std::string_view word) {
  const auto has = [&](const char* part) { return word.find(part) != word.npos; };
  const bool is_named =
      (word.starts_with("mb") || word.starts_with('g') || word.starts_with("ic")) && has("ic");
  return is_named ? word.find_first_of("0123456789") < 3 : word[0] >= '0' && word[0] <= '9' && has("x");
}

// benchdnn takes the driver from its command line, so a file may name none.
std::string_view likely_driver(std::string_view problem, const Options& options) {
  const auto has = [&](const char* part) { return problem.find(part) != problem.npos; };
  if (has("ic")) return !has("k") ? (has("oc") ? "ip" : "bnorm") : has("oc") ? "conv" : "pool";
  if (options.contains("sdt") || options.contains("ddt")) return has(":") ? "binary" : "reorder";
  return has(":") ? "matmul" : "eltwise";
}

// The value of an option for one operand. A single one stands for all.
std::string nth(const std::string& list, std::size_t i, const char* otherwise) {
  const std::vector<std::string_view> parts = split(list, ':');
  const std::string_view part = parts.empty() ? "" : parts[std::min(i, parts.size() - 1)];
  return part.empty() || part == "undef" ? otherwise : std::string(part);
}

// `--cfg=u8s8f32` of 2.x is `--dt=u8:s8:f32`.
std::string with_colons(std::string_view types) {
  std::string parted;
  for (std::size_t i = 0; i < types.size(); ++i) {
    if (i > 0 && types[i] > '9' && types[i - 1] <= '9') parted += ':';
    parted += types[i];
  }
  return parted;
}

void add_product_memories(Description& read) {
  const std::string types = read.option("dt", with_colons(read.option("cfg")));
  const bool is_matmul = read.primitive == "matmul";
  for (const char* name : {"src", "wei", "dst"}) {
    const std::size_t i = read.memories.size();
    read.memories.push_back(
        {name, type_of(nth(types, i, "f32")), nth(read.option(name[0] + std::string("tag")), 0, "any")});
  }
  const std::string direction =
      read.option("dir", is_matmul || read.options.contains("bia-dt") ? "" : "FWD_B");
  const std::string bias =
      nth(read.option("bia-dt", read.option("bia_dt")), 0, direction.ends_with('B') ? "f32" : "");
  if (!bias.empty())
    read.memories.push_back({.name = "bia", .dtype = type_of(bias), .mask = read.option("bia_mask", "2")});
}

void add_other_memories(Description& read) {
  const std::string types = read.option("sdt", read.option("dt", with_colons(read.option("cfg"))));
  const std::string tags = read.option("stag", read.option("tag"));
  const std::string& primitive = read.primitive;
  const std::size_t sources = primitive == "sum" ? std::max<std::size_t>(split(types, ':').size(), 2)
                              : primitive == "binary" || primitive == "concat" || primitive == "prelu"
                                  ? read.shapes.size()
                                  : 1;
  for (std::size_t i = 0; i < sources; ++i) {
    const bool is_condition = primitive == "binary" && i == 2;
    read.memories.push_back({primitive == "prelu" && i == 1 ? "wei" : "src",
                             is_condition ? core::DType::s8 : type_of(nth(types, i, "f32")),
                             nth(tags, i, "abx")});
  }
  const bool is_paired = !read.options.contains("sdt") && !read.options.contains("stag");
  read.memories.push_back(
      {"dst", type_of(nth(read.option("ddt", is_paired ? types : ""), 1, "f32")),
       nth(read.option("dtag", is_paired ? tags : ""), 1, primitive == "reorder" ? "abx" : "any")});
  for (const std::string flags = read.option("oflag"); const std::string_view flag : split(flags, '+')) {
    dnn::Compensation& sums = read.memories.back().compensation;
    const auto mask = static_cast<int>(integer_of(flag.substr(flag.find(':') + 1)));
    (flag.starts_with("zp") ? sums.for_zero_point : sums.for_signed_source) = mask;
  }
  if (read.options.contains("ss_dt")) read.memories.push_back({"scale", type_of(read.option("ss_dt"))});
}

std::string algorithm_of(const Driver& driver, const std::string& given) {
  static const Options renamed{{"avg_np", "avg_exclude_padding"},
                               {"avg_p", "avg_include_padding"},
                               {"softmax", "accurate"},
                               {"logsoftmax", "log"},
                               {"wino", "winograd"}};
  const std::string prefix(driver.algorithm.substr(0, driver.algorithm.find('_') + 1)),
      word = lower_case(given);
  if (word.empty()) return std::string(driver.algorithm);
  return word.starts_with(prefix) ? word : prefix + (renamed.contains(word) ? renamed.at(word) : word);
}

// A size that is left out is the next one's, and the result's follows from the others.
void complete_sizes(Description& read) {
  std::map<std::string, double>& sizes = read.sizes;
  const Index batch = integer_of(read.option("mb", "0"));
  if (batch > 0 && read.shapes.empty()) sizes["mb"] = static_cast<double>(batch);
  if (batch > 0 && !read.shapes.empty()) read.shapes[0][0] = batch;
  if (!read.shapes.empty() || sizes.contains("m")) return;
  sizes.emplace("mb", 2);
  const bool is_cube = sizes.contains("id") && !sizes.contains("ih") && !sizes.contains("iw");
  for (const auto& [from, to] : {std::pair{'d', 'h'}, {'h', 'w'}}) {
    if (sizes.contains({'i', to}) || (from == 'd' && !is_cube)) continue;
    for (const char what : std::string_view("ioksdp")) {
      if (sizes.contains({what, from})) sizes[{what, to}] = sizes[{what, from}];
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
    if (std::abs(out) > max_elements)
      throw Unrunnable{"the result is larger than the limit of 2^27 elements"};
    const Index padding = is_transposed ? (in - 1) * stride + reach - out : (out - 1) * stride + reach - in;
    sizes.emplace(std::string{'o', axis}, out);
    sizes.emplace(std::string{'p', axis}, std::clamp<Index>(padding / 2, 0, max_elements));
  }
}

}  // namespace

std::vector<std::string> Batch::take(std::string_view line) {
  // A quick way out for the lines of a program's own output.
  const std::size_t start = line.find_first_not_of(" \t");
  if (start == line.npos || (driver_.empty() && options_.empty() && line.find("--") == line.npos &&
                             line.find("ic") == line.npos && line.find('x') == line.npos))
    return {};
  std::vector<std::string_view> words = words_of(line.substr(0, line.find('#')), " \t\\");
  const auto program =
      std::ranges::find_if(words, [](std::string_view word) { return word.ends_with("benchdnn"); });
  if (program != words.end()) words.erase(words.begin(), program + 1);
  const auto name_of = [](std::string_view word) { return std::string(word.substr(2, word.find('=') - 2)); };
  const auto is_ours = [&](std::string_view word) {
    if (!word.starts_with("--")) return false;
    return word == "--reset" || driver_named(word.substr(2)) != nullptr || describes_a_problem(name_of(word));
  };
  if (words.empty() || (!words[0].starts_with("--") && (words.size() > 1 || !looks_like_sizes(words[0]))))
    return {};
  if (words[0].starts_with("--") && driver_.empty() && options_.empty() &&
      std::ranges::none_of(words, is_ours))
    return {};

  std::vector<std::string> problems;
  for (const std::string_view word : words) {
    if (!word.starts_with("--") || word.starts_with("--batch=") || word.starts_with("--case=")) {
      if (!word.starts_with('-') || word.starts_with("--")) expand(word, problems);
    } else if (word == "--reset" || driver_named(word.substr(2)) != nullptr) {
      if (word != "--reset") driver_ = word.substr(2);
      options_.clear();
    } else if (is_ours(word) && word.find('=') != word.npos && options_.size() < 100) {
      std::string& value = options_[name_of(word)] = word.substr(word.find('=') + 1);
      std::erase(value, '"');
      if (value.empty()) options_.erase(name_of(word));
    }
  }
  return problems;
}

// An option may list several values, and the problem runs with each combination.
void Batch::expand(std::string_view problem, std::vector<std::string>& all) const {
  std::vector<std::string> lines{"--" +
                                 std::string(driver_.empty() ? likely_driver(problem, options_) : driver_)};
  for (const auto& [name, list] : options_) {
    std::vector<std::string_view> values = split(list, ',');
    if (all.size() + lines.size() * values.size() > most_combinations) values = {list};
    std::vector<std::string> longer;
    for (const std::string& line : lines) {
      for (const std::string_view value : values)
        longer.push_back(
            value.empty() ? line : std::string(line).append(" --").append(name).append("=").append(value));
    }
    lines = std::move(longer);
  }
  for (std::string& line : lines) all.push_back(std::move(line.append(" ").append(problem)));
}

Description read_benchdnn(std::string_view words) {
  const std::vector<std::string_view> parts = words_of(words);
  const Driver* driver = parts.size() < 2 ? nullptr : driver_named(parts[0].substr(2));
  if (driver == nullptr) throw Unrunnable{"the line has no driver or no problem"};
  if (parts.back().starts_with("--"))
    throw Unrunnable{"it names another file, which is read only if it is given too"};
  if (driver->name == "rnn") throw Unrunnable{"the language has no recurrent networks"};
  Description read{.primitive = std::string(driver->primitive), .options = {{"scratchpad", "library"}}};
  for (const std::string_view word : std::span(parts).subspan(1, parts.size() - 2)) {
    const std::string_view name = word.substr(2, word.find('=') - 2), value = word.substr(word.find('=') + 1);
    if (value.find(',') != value.npos)
      throw Unrunnable{"its options have more than the limit of 1000 combinations"};
    if (name.starts_with("attr-")) {
      read_attribute(name, value, read);
    } else {
      read.options[std::string(name)] = value;
    }
  }
  if (read.option("engine").starts_with("gpu")) throw Unrunnable{"it is for a GPU"};
  if (read.options.contains("encoding")) throw Unrunnable{"the language has no sparse memory"};
  read_sizes(parts.back(), read);
  complete_sizes(read);
  (driver->has_weights ? add_product_memories : add_other_memories)(read);
  // The last strides are the result's.
  const std::string strides = read.option("strides");
  const std::vector<std::string_view> lists = split(strides, ':');
  for (std::size_t i = 0; i < std::min(lists.size(), read.memories.size()); ++i)
    read.memories[i].strides = dims_of(lists[i]);

  const std::string direction = read.option("dir");
  read.direction = !direction.starts_with("BWD") ? "forward"
                   : direction == "BWD_D"        ? "backward_data"
                   : direction == "BWD_DW"       ? "backward"
                                                 : "backward_weights";
  read.options["alg"] = algorithm_of(*driver, read.option("alg"));
  read.in_place = read.option("inplace") == "true" || read.option("inplace") == "1";
  return read;
}

}  // namespace layoutfuzz::imports
