// The tight loop against the naive reference, and what the oracle catches in a large step.
#include "harness/oracle/tight.hpp"

#include <cstring>

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <layoutfuzz/harness/fill.hpp>
#include <layoutfuzz/harness/oracle.hpp>
#include <layoutfuzz/harness/random.hpp>
#include <layoutfuzz/harness/raw.hpp>

#include "harness/language/attributes.hpp"
#include "harness/language/palette_array.hpp"
#include "harness/oracle/both_ends.hpp"
#include "harness/subjects/builtin.hpp"

namespace layoutfuzz {
namespace {

Program program_of(std::string text) {
  std::replace(text.begin(), text.end(), ';', '\n');
  return parse(text);
}

// Small products of every kind, whose last step is valid more often than not.
class Products {
 public:
  explicit Products(std::uint64_t seed) : random_(seed) {}

  Program draw(const std::string& op) {
    text_.clear();
    const bool slides = op.find("conv") != std::string::npos;
    std::string keys = slides ? sliding(op) : flat(op);
    if (random_.percent(30) && op != "gemm")
      keys += random_.pick({" fpmath=bf16", " fpmath=f16", " accumulation=f16", " accumulation=relaxed"});
    if (random_.percent(40))
      keys += random_.pick({" post=relu", " post=tanh", " post=square,gelu", " post=sqrt"});
    Program program = program_of(text_ + "y = " + op + " a b" + keys + " dtype=f32");
    for (int target = 0; target < static_cast<int>(program.steps.back().op->traits.quantized_inputs);
         ++target) {
      for (const Attribute::Role role : {Attribute::Role::scales, Attribute::Role::zero_points}) {
        if (random_.percent(35)) quantize(program, {role, target}, shapes_[target]);
      }
    }
    return program;
  }

 private:
  Index dim() { return random_.between(1, 6); }

  // Whole, in sixteenths, finer, beyond f32's digits, and at both ends of its range.
  const char* contents() {
    if (random_.percent(35)) return random_.pick({"", "dtype=u8 range=0,255", "dtype=s4", "dtype=bf16"});
    return random_.pick({"range=-4000,4000", "exponents=-3,3", "exponents=-9,0", "values=0,2,0.5,0,4,-8,0",
                         "values=0.1,-0.7,3", "values=0,-0", "dtype=f64 values=0.1,2,0,0,4",
                         "dtype=s32 values=16777217,-1,0", "values=1,2,1e-40,3,0,1,5",
                         "values=1,3e38,0,-2,1,1,1", "values=1,inf,0,2,-inf,1,2,2,1,4,5"});
  }

  void array(const char* name, Shape shape) {
    if (name[0] != 'c') shapes_[name[0] - 'a'] = shape;
    const Index axis = random_.below(std::ssize(shape)), seed = random_.below(1000);
    const bool is_view = random_.percent(25);
    if (is_view) shape[axis] = 2 * shape[axis] + 1;
    const std::string keys = contents();
    text_ += fmt::format("{}{} = array shape={} {} {};", name, is_view ? "0" : "", print(shape), keys,
                         keys.find("values") == std::string::npos ? fmt::format("fill={}", seed) : "");
    if (is_view)
      text_ += fmt::format("{0} = slice {0}0 axis={1} begin=1 end={2} step=2;", name, axis, shape[axis]);
  }

  std::string bias(const Shape& shape) {
    if (random_.percent(50)) return "";
    array("c", shape);
    return " c";
  }

  std::string flat(const std::string& op) {
    const Index M = dim(), N = dim(), K = random_.percent(15) ? 70 : 2 * dim(), batch = random_.between(1, 2);
    const auto or_one = [&](Index length) { return random_.percent(30) ? 1 : length; };
    if (op == "matmul" || op == "gemm") {
      array("a", op == "gemm" ? Shape{M, K} : Shape{or_one(batch), M, K});
      array("b", random_.percent(30) || op == "gemm" ? Shape{K, N} : Shape{2, or_one(batch), K, N});
      return bias({or_one(M), or_one(N)});
    }
    array("a", op == "dense_grad_data" ? Shape{M, K}
               : op == "dense"         ? Shape{M, K, batch}
                                       : Shape{K, M, batch});
    array("b", op == "dense_grad_data" ? Shape{K, N, batch}
               : op == "dense"         ? Shape{N, K, batch}
                                       : Shape{K, N});
    return op == "dense" ? bias({N}) : "";
  }

  std::string sliding(const std::string& op) {
    const Index groups = random_.between(1, 3), batch = random_.between(1, 2), inputs = random_.between(1, 3),
                outputs = random_.between(1, 5);
    Shape x{batch, groups * inputs}, w{groups * outputs, inputs}, y{batch, groups * outputs}, stride,
        dilation, pad, pad_end;
    for (Index rank = random_.pick({1, 1, 2, 2, 3}), axis = 0; axis < rank; ++axis) {
      for (Shape* dims : {&w, &stride, &dilation}) dims->push_back(random_.between(1, rank == 1 ? 3 : 2));
      for (Shape* dims : {&pad, &pad_end}) dims->push_back(random_.between(0, rank == 3 ? 1 : 2));
      const Index overhang = (w.back() - 1) * dilation.back() + 1 - pad.back() - pad_end.back();
      x.push_back(std::max<Index>(overhang, 1) + random_.below(rank == 1 ? 6 : 3));
      y.push_back((x.back() - overhang) / stride.back() + 1);
    }
    for (std::size_t axis = 2; op.starts_with("deconv_grad") && axis < x.size(); ++axis) {
      const std::size_t i = axis - 2;
      y[axis] = std::max<Index>(
          (x[axis] - 1) * stride[i] + (w[axis] - 1) * dilation[i] + 1 - pad[i] - pad_end[i], 1);
    }
    array("a", op.ends_with("grad_data") ? y : x);
    array("b", op.ends_with("grad_weights") ? y : w);
    const std::string first = op.find("grad") == std::string::npos
                                  ? bias({w[0]})
                                  : " shape=" + print(op.ends_with("grad_data") ? x : w);
    return fmt::format("{} groups={} stride={} dilation={} pad={} pad_end={}", first, groups, print(stride),
                       print(dilation), print(pad), print(pad_end));
  }

  void quantize(Program& program, Attribute attribute, const Shape& shape) {
    const auto rank = static_cast<int>(shape.size());
    attribute.operand = fmt::format("q{}", program.steps.size());
    attribute.mask = static_cast<int>(random_.below(1 << rank));
    if (attribute.mask >> (rank - 2) == 3) attribute.groups = {2 - shape.end()[-2] % 2, 2 - shape.back() % 2};
    const char* keys = attribute.role == Attribute::Role::scales
                           ? random_.pick({"exponents=-3,2", "range=-2,3", "values=0.1,0.25,3"})
                           : "dtype=s32 range=-3,3";
    program.steps.back().attributes.push_back(attribute);
    program.steps.insert(program.steps.begin(), parse(fmt::format("{} = array shape={} {}", attribute.operand,
                                                                  print(shape_for(attribute, shape)), keys))
                                                    .steps[0]);
  }

  Random random_;
  std::string text_;
  std::array<Shape, 2> shapes_;
};

// Empty if both ways agree on the last step to the bit, and nothing if the tight loop does not take it.
std::optional<std::string> disagreement(const Program& program, bool palette) {
  Checker checker;
  std::vector<Expected> plain, compact;
  for (const Step& step : std::span(program.steps).first(program.steps.size() - 1)) {
    const ArrayInfo& array = *checker.add(step).output;
    if (step.op->form != Form::array) continue;
    compact.push_back(plain.emplace_back(Expected{fill(step, array.dtype, count(array.shape()))}));
    if (const auto codes = palette_fill(step, array.dtype, count(array.shape())); codes && palette)
      compact.back() = {.palette = codes};
  }
  const Call call = checker.add(program.steps.back());
  const Expectation naive = tight::expect(call, plain, true, tight::Bounds::all, HUGE_VAL).value(),
                    quick = tight::expect(call, compact, true, tight::Bounds::all, 0).value();
  if (naive.tight || naive.wild != quick.wild || naive.results[0].terms != quick.results[0].terms)
    return "in more than numbers";
  if (!quick.tight || quick.wild) return std::nullopt;
  for (std::size_t i = 0; i < naive.results[0].numbers.size(); ++i) {
    const reference::Number a = naive.results[0].numbers[i], b = quick.results[0].numbers[i];
    if ((a.value != b.value && (a.specified() || b.specified())) || a.bound != b.bound || a.reach != b.reach)
      return fmt::format("element {}: {} +- {} to {}, not {} +- {} to {}", i, b.value, b.bound, b.reach,
                         a.value, a.bound, a.reach);
  }
  // Without bounds it must allow nothing that the reference does not.
  const Expectation strict = tight::expect(call, compact, true, tight::Bounds::none, 0).value();
  for (std::size_t i = 0; i < naive.results[0].numbers.size(); ++i) {
    const reference::Number a = naive.results[0].numbers[i].if_finite(),
                            b = strict.results[0].numbers[i].if_finite();
    if (!a.specified()) continue;
    // Its own roundings are those of doubles.
    if (naive.results[0].numbers[i].specified() && std::fabs(a.value - b.value) > 1e-6 * a.bound)
      return fmt::format("element {}: {} is far from {}", i, b.value, a.value);
    const reference::Interval wide = storable(a, DType::f32), narrow = storable(b, DType::f32);
    if (!wide.contains(narrow.low) || !wide.contains(narrow.high))
      return fmt::format("element {}: {} +- {} is not within {} +- {}", i, b.value, b.bound, a.value,
                         a.bound);
  }
  return "";
}

TEST(Tight, GivesTheNumbersAndBoundsOfTheReference) {
  constexpr int rounds = 250;
  Products products(1);
  for (const Operator& op : operators()) {
    if (!op.traits.is_product || op.name != op.family) continue;
    int compared = 0;
    for (int round = 0; round < rounds; ++round) {
      const Program program = products.draw(op.name);
      try {
        const std::optional<std::string> found = disagreement(program, round % 2 == 0);
        ASSERT_EQ(found.value_or(""), "") << print(program);
        compared += found ? 1 : 0;
      } catch (const InvalidProgram&) {
        continue;  // a transposed window may leave no result
      }
    }
    EXPECT_GT(compared, rounds / 2) << op.name;
  }
}

TEST(Tight, AgreesWhenTheHeldRowsAreLoadedInTurns) {
  EXPECT_EQ(
      disagreement(
          program_of(
              "a = array shape=5x270000 exponents=-2,0; b = array shape=270000x5 dtype=s4; y = matmul a b"),
          true),
      "");
}

TEST(Tight, LeavesSmallStepsAndSparseCanvasesToTheReference) {
  const auto takes = [](const std::string& text) {
    const Program program = program_of(text);
    Checker checker;
    for (const Step& step : std::span(program.steps).first(2)) checker.add(step);
    const Call call = checker.add(program.steps[2]);
    return tight::takes(call, call.output->shape());
  };
  EXPECT_FALSE(takes("a = array shape=99x100; b = array shape=100x100; y = matmul a b"));
  EXPECT_TRUE(takes("a = array shape=100x100; b = array shape=100x100; y = matmul a b"));
  const std::string conv = "a = array shape=1x64x8x8; b = array shape=64x64x3x3; y = conv a b ";
  EXPECT_TRUE(takes(conv + "pad=1"));
  EXPECT_FALSE(takes(conv + "pad=100000 dilation=100000"));
}

TEST(Tight, HasTheDefaultLimitsAdmitALanguageModel) {
  for (const auto& [tokens, outputs] : {std::pair{1, 11008}, {512, 11008}, {1, 32000}}) {
    EXPECT_NO_THROW(validate(
        program_of(fmt::format("x = array shape={0}x4096; w = array shape=4096x{1} dtype=s4; s = array "
                               "shape=32x{1}; z = array shape=32x{1} dtype=s8;"
                               "y = matmul x w weights_scales=s:3:128x1 weights_zero_points=z:3:128x1",
                               tokens, outputs))));
  }
}

// The bare subject, which gets one element of an array wrong.
class Planter : public Subject, public TakesPaletteArrays {
 public:
  std::string victim;
  bool at_birth = false;     // else after each step that computes
  Index offset = 0;          // in elements
  Index bit = 0;             // of the element
  Guard guard = Guard::end;  // under the other it is right
  int palette_arrays = 0;

  Skip make(const ArrayInfo& array, const std::string& layout, std::span<const double> values) override {
    return born(array, bare_->make(array, layout, values));
  }

  Skip make_from_palette(const ArrayInfo& array, const std::string& layout,
                         const PaletteArray& contents) override {
    ++palette_arrays;
    return born(array, dynamic_cast<TakesPaletteArrays&>(*bare_).make_from_palette(array, layout, contents));
  }

  Skip apply(const Call& call) override {
    Skip skip = bare_->apply(call);
    mirroring.differs = true;  // its mistakes are no kernel's, so only a second run shows them
    for (const ArrayInfo* array : {call.inputs.back(), call.output}) {
      if (!at_birth && call.step.op->computes() && array->name == victim) plant(*array);
    }
    return skip;
  }

  std::optional<std::vector<double>> read(const ArrayInfo& array) override { return bare_->read(array); }
  std::optional<Raw> inspect(const ArrayInfo& array) override { return bare_->inspect(array); }
  void clear() override { bare_->clear(); }

 private:
  Skip born(const ArrayInfo& array, Skip skip) {
    if (at_birth && array.name == victim) plant(array);
    return skip;
  }

  // Flips the bit. A zero of f32 would only become subnormal, so it becomes 2.
  void plant(const ArrayInfo& array) {
    if (current_guard() != guard) return;
    const Raw raw = inspect(array).value();
    const Index first = offset * static_cast<Index>(format_of(raw.dtype).bits);
    std::byte* element = const_cast<std::byte*>(raw.data) + first / 8;
    if (raw.dtype == DType::f32 && reference::decode::native<float>(element) == 0) {
      element[3] = std::byte{0x40};
    } else {
      element[bit / 8] ^= std::byte{1} << (first + bit) % 8;
    }
  }

  std::unique_ptr<Subject> bare_ = builtin_subjects()[1].create("");
};

// As in "value in y at 2x3", or "passes".
std::string judged(const Outcome& outcome) {
  if (!outcome.failure) return "passes";
  const Failure& failure = *outcome.failure;
  if (failure.bad_elements != 1) return failure.message;
  return fmt::format("{} in {} at {}", name_of(failure.kind), failure.array,
                     print(failure.elements[0].index));
}

TEST(Tight, CatchesOneElementThatIsOneBitOff) {
  const std::string images = "x = array shape=2x14x19x17;", filters = "w = array shape=27x14x3x3;",
                    gradient = "dy = array shape=2x27x19x17;";
  const std::vector<std::pair<std::string, Shape>> cases{
      {"a = array shape=67x129; b = array shape=129x131; y = matmul a b layout=ab", {67, 131}},
      {"a = array shape=67x129 dtype=u8; b = array shape=131x129 dtype=s8; y = dense a b dtype=s32 layout=ab",
       {67, 131}},
      {images + filters + "y = conv x w pad=1 layout=abcd", {2, 27, 19, 17}},
      {gradient + filters + "y = conv_grad_data dy w pad=1 shape=2x14x19x17 layout=abcd", {2, 14, 19, 17}},
      {images + gradient + "y = conv_grad_weights x dy pad=1 shape=27x14x3x3 layout=abcd", {27, 14, 3, 3}}};
  Planter subject;
  Random random(1);
  for (const auto& [text, shape] : cases) {
    const Program program = program_of(text);
    subject.victim = "";
    const Outcome clean = run(program, subject);
    ASSERT_EQ(judged(clean), "passes") << text;
    EXPECT_TRUE(clean.records.at(0).tight) << text;
    EXPECT_EQ(clean.left_out, 0);
    subject.victim = "y";
    for (const Index position : {Index{0}, count(shape) - 1, random.below(count(shape))}) {
      subject.offset = position;
      EXPECT_EQ(judged(run(program, subject)),
                "value in y at " + print(reference::coordinates(position, shape)))
          << text;
    }
  }
}

TEST(Tight, FallsBackOnItsBoundsWhereSumsRound) {
  const Program program = program_of("a = array shape=100x100 values=0.1,0.7,-0.3; y = matmul a a layout=ab");
  Planter subject;
  subject.victim = "y";
  subject.offset = 205;
  EXPECT_EQ(judged(run(program, subject)), "passes");
  subject.bit = 14;  // a thousandth or so
  EXPECT_EQ(judged(run(program, subject)), "value in y at 2x5");
}

TEST(Tight, ChecksASecondRunByTheResultThatItKept) {
  const Program program =
      program_of("a = array shape=100x100; y = matmul a a layout=ab; z = relu y layout=ab");
  Planter subject;
  subject.guard = Guard::start;
  subject.offset = 101;
  for (const std::string victim : {"y", "z"}) {
    subject.victim = victim;
    EXPECT_EQ(judged(run_at_both_ends(program, subject, {}, 1e8)), "value in " + victim + " at 1x1");
    EXPECT_EQ(judged(run_at_both_ends(program, subject, {}, 1e6)), "passes");
  }
  set_guard(Guard::end);
}

TEST(PaletteArray, HasTheValuesOfTheFill) {
  for (const char* keys : {"", "dtype=u8 range=0,255", "dtype=f8_e5m2", "exponents=-4,4",
                           "range=-90,90 multiple=4", "dtype=bf16 values=0.1,inf,3"}) {
    const Step step = parse(fmt::format("x = array shape=1000 {}", keys)).steps[0];
    const auto dtype = static_cast<DType>(step.choice("dtype"));
    EXPECT_EQ(palette_fill(step, dtype, 1000)->values(), fill(step, dtype, 1000)) << keys;
  }
  EXPECT_FALSE(palette_fill(parse("x = array shape=9 range=0,256").steps[0], DType::f32, 9));
}

TEST(PaletteArray, CatchesOneWrongElementOfAnOperand) {
  Planter subject;
  const auto planted = [&](const std::string& text, bool at_birth, Index offset) {
    subject.victim = "";
    subject.palette_arrays = 0;
    EXPECT_EQ(judged(run(program_of(text), subject)), "passes") << text;
    EXPECT_EQ(subject.palette_arrays, 1);
    subject.victim = "w";
    subject.at_birth = at_birth;
    subject.offset = offset;
    return judged(run(program_of(text), subject));
  };
  EXPECT_EQ(planted("w = array shape=257x259 dtype=s4 layout=ba", true, 257 * 259 - 2),
            "value in w at 255x258");
  EXPECT_EQ(planted("w = array shape=1x9x90x90 layout=aBcd8b", true, 90 * 90 * 8 + 1),
            "padding in w at 0x9x0x0");
  EXPECT_EQ(planted("x = array shape=1x257; w = array shape=257x259; y = matmul x w", false, 260),
            "bystander in w at 1x1");
}

TEST(PaletteArray, ArraysCanBeRelaidSlicedWrittenAndRead) {
  const Program program = program_of(
      "x = array shape=3x17x36x36 layout=aBcd8b; relayout x layout=acdb; v = slice x axis=0 begin=1 end=2; y "
      "= relu v;"
      "add y y out=v; read x; z = array shape=70000; read z");
  for (const SubjectType& type : builtin_subjects()) {
    const Outcome outcome = run(program, *type.create(""));
    EXPECT_EQ(judged(outcome), "passes") << type.name;
    EXPECT_EQ(outcome.records.size(), 2) << type.name;
  }
}

}  // namespace
}  // namespace layoutfuzz
