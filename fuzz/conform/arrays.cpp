#include <algorithm>
#include <numeric>
#include <set>

#include <fmt/format.h>

#include <layoutfuzz/harness/raw.hpp>
#include <layoutfuzz/harness/tags.hpp>

#include "fuzz/conform/checks.hpp"

namespace layoutfuzz::conformance {
namespace {

constexpr std::size_t highest_usual_rank = 6;

// Neighbouring dims differ, so that a mix-up of axes shows.
Shape shape_of_rank(std::size_t rank) {
  Shape shape(rank, 1);
  std::copy_n(Shape{2, 3, 5, 4, 2, 3}.begin(), std::min(rank, highest_usual_rank), shape.begin());
  return shape;
}

Shape usual_shape(const Offer& offer) {
  return shape_of_rank(std::clamp<std::size_t>(4, offer.least_rank, offer.most_rank));
}

std::string array_line(std::string_view name, const Shape& shape, DType dtype, const std::string& tag = "") {
  return fmt::format("{} = array shape={} dtype={}{}{}", name, print(shape), name_of(dtype),
                     tag.empty() ? "" : " layout=", tag);
}

std::set<std::string> tags_of_rank(std::size_t rank) {
  if (rank < 2) return {""};
  const std::string plain = row_major_tag(rank);
  std::set<std::string> tags{"",
                             channels_last_tag(rank),
                             {plain.rbegin(), plain.rend()},
                             channel_block_tag(rank, 8),
                             channel_block_tag(rank, 16)};
  if (!blocked_tags(rank).empty()) tags.insert(blocked_tags(rank).front());
  tags.erase(plain);
  return tags;
}

// Calls `check(tag)` on an array `x` of each type, rank and sort of layout that the subject makes.
template <class Check>
void for_each_array(Driver& driver, Check check) {
  const Offer& offer = driver.offer();
  const std::size_t most = std::clamp(highest_usual_rank, offer.least_rank, offer.most_rank);
  for (const DType dtype : offer.dtypes) {
    for (std::size_t rank = offer.least_rank; rank <= most; ++rank) {
      for (const std::string& tag : tags_of_rank(rank)) {
        driver.restart();
        if (driver.run(array_line("x", shape_of_rank(rank), dtype, tag))) check(tag);
      }
    }
  }
}

// One view `v` of each kind, of an array `x` of that shape.
std::vector<std::string> view_lines(const Shape& shape) {
  if (shape.empty()) return {};
  const std::size_t last = shape.size() - 1;
  Shape order(shape.size()), wider = shape;
  std::iota(order.rbegin(), order.rend(), 0);
  wider.insert(wider.begin(), 2);
  std::vector<std::string> lines{"v = slice x begin=1 end=2",
                                 fmt::format("v = slice x axis={} begin=0 end={} step=2", last, shape[last]),
                                 fmt::format("v = at x axis={} index={}", last, shape[last] - 1),
                                 "v = reshape x shape=" + print(Shape(shape.rbegin(), shape.rend())),
                                 fmt::format("v = permute x order={}", fmt::join(order, ","))};
  if (wider.size() <= max_rank) lines.push_back("v = expand x shape=" + print(wider));
  return lines;
}

// Calls `check()` on each such view that the subject makes.
template <class Check>
void for_each_view(Driver& driver, Check check) {
  const Shape shape = usual_shape(driver.offer());
  for (const DType dtype : driver.offer().dtypes) {
    for (const std::string& line : view_lines(shape)) {
      driver.restart();
      if (driver.run(array_line("x", shape, dtype)) && driver.run(line)) check();
    }
  }
}

// Writes into an array with the first operator that the subject runs on it.
bool write_into(Driver& driver, const std::string& name) {
  const std::string source = name + "_source";
  if (!driver.run(array_line(source, driver[name].shape(), driver[name].dtype) + " range=1,4")) return false;
  for (const Operator& op : operators()) {
    const bool is_binary = op.family == "binary";
    if (!is_binary && op.family != "eltwise" && op.name != "copy" && op.name != "sum") continue;
    for (const char* request : {"write", "add"}) {
      if (driver.run(
              fmt::format("{} {} {} out={} req={}", op.name, source, is_binary ? source : "", name, request)))
        return true;
    }
  }
  return false;
}

void expect_kept(Driver& driver, const std::string& name, const std::string& advice) {
  const std::optional<Values> values = driver.look(name);
  if (!values) return;
  driver.expect_equal("reading " + name, *values, driver.expected(name), advice);
  driver.count_case();
}

void expect_round_trip(Driver& driver) {
  const std::optional<Values> values = driver.look("x");
  if (!values)
    driver.fail("neither read() nor inspect() gives an array that make() made. Implement one of them.");
  driver.expect_equal("reading x", *values, driver.expected("x"),
                      "Whatever the layout, make() must copy row-major values, and read() give them back.");
  driver.expect_equal("reading x again", driver.look("x").value_or(Values()), *values,
                      "read() must leave the array as it is.");
  driver.count_case();
}

}  // namespace

void round_trips(Driver& driver) {
  for_each_array(driver, [&](const std::string& /*tag*/) { expect_round_trip(driver); });

  // Each needs all the digits of its type.
  constexpr std::array<const char*, reference::dtype_names.size()> digits{
      "16777215,-0.375", "16777217,-0.375", "255,-0.375", "2047,-0.375", "16777217,-16777219",
      "127,-128",        "255,0",           "7,-8",       "15,0",        "15,-0.375",
      "7,-0.375",        "6,-0.5",          "1024,0.25"};
  static_assert(digits.back() != nullptr);
  for (const DType dtype : driver.offer().dtypes) {
    driver.restart();
    const std::string values = digits[static_cast<std::size_t>(dtype)];
    if (driver.run(array_line("x", usual_shape(driver.offer()), dtype) + " values=" + values))
      expect_kept(driver, "x", "make() and read() must not convert through a narrower type.");
  }
}

void first_array(Driver& driver) {
  for (const DType dtype : driver.offer().dtypes) {
    driver.restart();
    if (driver.run(array_line("x", usual_shape(driver.offer()), dtype))) return expect_round_trip(driver);
  }
  driver.fail(
      "make() skips a row-major array of every type. It must give std::nullopt when it has made one.");
}

void clearing(Driver& driver) {
  for (const DType dtype : driver.offer().dtypes) {
    driver.restart();
    if (!driver.run(array_line("earlier", usual_shape(driver.offer()), dtype))) continue;
    driver.restart();
    const std::string advice = "clear() must release every array: each program numbers its own from 0.";
    if (!driver.run(array_line("x", usual_shape(driver.offer()), dtype)))
      driver.fail("make() skips an array that it made in the program before. " + advice);
    return expect_kept(driver, "x", advice);
  }
}

void ids(Driver& driver) {
  const Shape shape = usual_shape(driver.offer());
  const std::string advice = "Keep arrays by ArrayInfo::id, which has gaps after skipped steps.";
  for (const DType dtype : driver.offer().dtypes) {
    driver.restart();
    driver.pass_over(array_line("gap", shape, dtype));
    if (!driver.run(array_line("x", shape, dtype)) || !driver.run(array_line("y", shape, dtype))) continue;
    expect_kept(driver, "x", advice);
    expect_kept(driver, "y", advice);
    if (driver.run("drop x"))
      expect_kept(driver, "y", "`drop` must end one handle, and keep the ids of the others.");
    return;
  }
}

void inspection(Driver& driver) {
  const auto check = [&](const std::string& name, const std::string& tag) {
    const std::optional<Raw> raw = driver.inspect(name);
    if (!raw) return;
    const std::string call = "inspect(" + name + ")";
    const Contents contents = contents_of(*raw);
    driver.expect_equal(
        call, contents.values, driver.expected("x"),
        "Give the first byte of the whole storage, and strides in elements, for dims in logical order.");
    if (!contents.dirty_padding.empty())
      driver.fail(call +
                  " shows padding that is not zero. make() must zero the padding of a blocked layout.");
    if (!tag.empty() && is_row_major(*raw)) {
      driver.fail(call +
                  " shows row-major storage. make() must use the layout that it is given, or the offer leave "
                  "it out.");
    }
    const std::optional<Raw> again = driver.inspect(name);
    if (!again || again->data != raw->data || again->strides != raw->strides || again->blocks != raw->blocks)
      driver.fail(
          call +
          " differs from one call to the next. Describe the memory where it lies, and change nothing.");
    driver.count_case();
  };
  for_each_array(driver, [&](const std::string& tag) { check("x", tag); });
  for_each_view(driver, [&] { check("v", ""); });
}

void views(Driver& driver) {
  for_each_view(driver, [&] {
    expect_kept(driver, "v",
                "apply() must keep the view under call.output->id, and read() give its elements alone.");
    if (driver.run("drop x") && driver.run(array_line("y", driver["x"].shape(), driver["x"].dtype)))
      expect_kept(driver, "v", "A view must keep its storage alive after `drop` of its parent.");
  });
}

void aliasing(Driver& driver) {
  if (driver.offer().aliasing != Aliasing::shared) return;
  for_each_view(driver, [&] {
    // Few operators write a tiny type, so looking for one that does would try the library and not the
    // adapter.
    if (driver["x"].dtype >= DType::s4) return;
    for (const std::string written : {"x", "v"}) {
      if (driver[written].read_only || !write_into(driver, written)) continue;
      const std::optional<Values> whole = driver.look("x"), part = driver.look("v");
      if (!whole || !part || std::ssize(*whole) != count(driver["x"].shape())) continue;
      driver.expect_equal(
          "after the write, reading v", *part, reference::gather(*whole, driver["v"].view).values,
          "That is what x has there. Share the storage between them, or declare Aliasing::loose.");
      driver.count_case();
    }
  });
}

}  // namespace layoutfuzz::conformance
