#include <algorithm>

#include <gtest/gtest.h>

#include <layoutfuzz/harness/checker.hpp>
#include <layoutfuzz/harness/features.hpp>

namespace layoutfuzz {
namespace {

// The arrays that every case may use. A case separates its own steps with semicolons.
Program with_arrays(std::string steps) {
  std::replace(steps.begin(), steps.end(), ';', '\n');
  return parse(
      "x = array shape=2x3\n"
      "v = array shape=3 dtype=s8\n"
      "b = array shape=2x4x5 layout=aBc8b\n"
      "w = array shape=6x4x3\n" +
      steps);
}

// The shape and type of `y`, or why the last step is not valid.
std::string checked(const std::string& steps, Limits limits = {}) {
  const Program program = with_arrays(steps);
  Checker checker(limits);
  try {
    for (const Step& step : program.steps) checker.add(step);
  } catch (const InvalidProgram& error) {
    EXPECT_EQ(error.line, program.steps.back().line) << steps << ": " << error.what();
    return error.what();
  }
  const ArrayInfo* y = checker.find("y");
  return y == nullptr ? "valid" : print(y->shape()) + " " + std::string(name_of(y->dtype));
}

struct Case {
  const char* steps;
  const char* expected;
};

TEST(Checker, GivesEachResultItsShapeAndType) {
  const Case cases[] = {
      {"y = slice b axis=2 begin=0 end=5 step=2", "2x4x3 f32"},
      {"y = slice v begin=3 end=3", "0 s8"},
      {"y = at v index=2", "scalar s8"},
      {"y = permute b order=2,0,1", "5x2x4 f32"},
      {"r = at b index=1; y = reshape r shape=10x2", "10x2 f32"},
      {"y = expand v shape=4x1x3", "4x1x3 s8"},
      {"y = unfold b axis=2 size=2 step=3", "2x4x2x2 f32"},
      {"y = unfold v size=0", "4x0 s8"},
      {"y = as_strided b shape=3x7 strides=1x5 offset=7", "3x7 f32"},
      {"y = as_strided v shape=scalar strides=scalar offset=2", "scalar s8"},
      {"r = as_strided x shape=2x2 strides=3x2; fill r out=r", "valid"},
      {"r = unfold x axis=1 size=3; fill r out=r", "valid"},
      {"y = bitcast v dtype=e8m0", "3 e8m0"},
      {"y = gather v v", "3 s8"},
      {"i = reshape v shape=3x1; y = gather x i", "3x3 f32"},
      {"i = reshape v shape=1x3; y = scatter x i x axis=1", "2x3 f32"},
      {"y = argmax b", "2x4x1 s32"},
      {"y = argmax b axis=0 dtype=f32", "1x4x5 f32"},
      {"y = pad x before=1x0 after=1x2 mode=reflect", "4x5 f32"},
      {"y = adaptive_pool b shape=2x4x3", "2x4x3 f32"},
      {"r = reuse x shape=3; fill r out=r req=inplace; y = relu r", "3 f32"},
      {"y = reuse x shape=3 dtype=f64", "3 f64"},
      {"s = reuse x shape=1; y = reuse s shape=24 dtype=u8", "24 u8"},
      {"y = copy x shape=6 dtype=bf16", "6 bf16"},
      {"y = flatten b", "2x20 f32"},
      {"y = add v x", "2x3 s8"},
      {"y = concat x x x axis=1", "2x9 f32"},
      {"y = reduce b axes=0,2", "1x4x1 f32"},
      {"y = resample b shape=2x4x9", "2x4x9 f32"},
      {"y = conv b w stride=2 pad=1 pad_end=3", "2x6x4 f32"},
      {"y = deconv b w stride=2 dilation=2 pad=1", "2x6x11 f32"},
      {"d = conv b w; y = conv_grad_data d w shape=2x4x5", "2x4x5 f32"},
      {"d = conv b w; y = conv_grad_weights b d shape=6x2x3 groups=2", "6x2x3 f32"},
      {"y = pool b kernel=2 stride=2", "2x4x2 f32"},
      {"y = pool b kernel=2 pad=2 mode=avg_padded", "2x4x8 f32"},
      {"t = permute x order=1,0; y = matmul w t", "6x4x2 f32"},
      {"q = array shape=1x4x2x3; k = array shape=1x2x5x3; u = array shape=1x2x5x7; y = attention q k u",
       "1x4x2x7 f32"},
      {"y = copy x dtype=u4 dst_zero_points=v:2", "2x3 u4"},
      {"y = dense b b", "2x2 f32"},
      {"y = batch_norm_grad_scale x x v v v", "3 f32"},
      {"d, -, y = batch_norm_grad x x mean=v variance=v dtype=bf16", "3 f32"},
      {"-, y = batch_norm_grad x x v v v dtype=bf16", "3 bf16"},
      {"r = reuse w shape=3; d = batch_norm_grad x x v v v out=-,r; y = copy r", "3 f32"},
      {"relayout x layout=aBcd8b shape=1x3x2x1", "valid"},
      {"r = at x index=0; relayout r layout=ba", "valid"},
      {"r = reshape x shape=6; copy x out=r req=inplace", "valid"},
      {"r = at x index=0; drop x; read r", "valid"},
      {"r = reuse x shape=2x3; read r; h = at r index=1; copy v out=h; y = relu h", "3 f32"},
  };
  for (const Case& c : cases) EXPECT_EQ(checked(c.steps), c.expected) << c.steps;
}

TEST(Checker, SaysWhyAStepIsNotValid) {
  const Case cases[] = {
      {"read X", "read: no array is named 'X'"},
      {"x = relu v", "'x' is already bound"},
      {"drop x; x = relu v", "'x' is already bound"},
      {"drop x; read x", "'x' has ended"},
      {"r = at x index=0; s = reuse x shape=1; read r", "'r' has ended"},
      {"y = add x", "add: takes 2 arrays, not 1"},
      {"y = conv b", "takes 2 to 3 arrays, not 1"},
      {"y = array", "needs shape="},
      {"relu x", "needs a name for its result, or out="},
      {"at x index=0", "needs a name for its result"},
      {"y = relu x out=x", "has both a name for its result and out="},
      {"y = read x", "has no result to name"},
      {"y = relu x req=add", "req= needs out="},
      {"y = relu x fallback=2", "fallback must be 0 or 1"},
      {"y = array shape=2x2 layout=abc", "layout abc has 3 dims, but shape 2x2 has 2"},
      {"y = array shape=1 dtype=u8 values=-1", "values: -1 does not fit u8"},
      {"y = array shape=1 dtype=s8 values=0.5", "values: 0.5 does not fit s8"},
      {"y = array shape=1 values=1 fill=2", "values= cannot go with fill="},
      {"y = array shape=1 range=3", "range needs two numbers"},
      {"y = array shape=1 range=1,3 multiple=4", "the range holds no multiple of 4"},
      {"y = slice x begin=1 end=3", "'x' has shape 2x3, so axis 0 has no range 1 to 3"},
      {"y = slice x begin=2 end=1", "no range 2 to 1"},
      {"y = slice x begin=0 end=2 step=2 via=submemory", "via=submemory needs step=1"},
      {"y = copy x src_scales=x:4", "mask 4 has a bit for an axis that shape 2x3 lacks"},
      {"y = copy x src_scales=x:1", "'x' has 6 elements, but mask 1 needs 2"},
      {"y = copy x src_scales=x:1:1x1", "groups need a mask with the last two axes"},
      {"y = copy x src_scales=x:3:1x2", "groups of 1x2 do not divide"},
      {"y = copy x src_scales=v:2", "'v' is s8, but they must be"},
      {"y = copy x src_zero_points=x:3", "'x' is f32, but they must be"},
      {"copy x out=x req=add dst_scales=x:3", "cannot go with req=add"},
      {"y = array shape=1 dtype=u4 values=16", "values: 16 does not fit u4"},
      {"y = array shape=1 dtype=f8_e4m3 values=inf", "does not fit f8_e4m3"},
      {"y = at x index=2", "axis 0 has no index 2"},
      {"y = at x index=0 axis=2", "no axis 2"},
      {"y = permute x order=1,1", "order must name each axis once"},
      {"y = reshape x shape=7", "has not the count of 7"},
      {"t = permute x order=1,0; y = reshape t shape=6", "'t' is not contiguous"},
      {"y = expand x shape=3", "does not broadcast to 3"},
      {"y = reuse b shape=41", "41 of f32 needs 164 bytes, but the storage of 'b' has 160"},
      {"relayout x layout=a shape=7", "has not the count of the storage, 2x3"},
      {"r = reuse x shape=3; y = relu r", "'r' has elements that were not written"},
      {"r = reuse x shape=3; copy v out=r req=add", "'r' has elements that were not written"},
      {"r = reuse x shape=3; copy v out=r post=sum", "'r' has elements that were not written"},
      {"r = reuse x shape=3; copy v out=r req=null; y = relu r", "'r' has elements that were not written"},
      {"r = reuse x shape=2x3; h = at r index=1; copy v out=h; y = relu r", "'r' has elements that were not"},
      {"relu x out=v", "the result has shape 2x3, but 'v' has 3"},
      {"relu x out=x dtype=s8", "dtype= is for a new array"},
      {"e = expand v shape=2x3; r = at e index=0; relu v out=r", "'r' is read-only"},
      {"r = unfold v size=2; fill r out=r", "'r' is read-only"},
      {"r = as_strided b shape=3x2 strides=2x3; fill r out=r", "'r' is read-only"},
      {"y = unfold x size=3", "axis 0 has no window of 3"},
      {"r = expand v shape=1x1x1x1x1x1x1x1x1x1x1x3; y = unfold r size=1", "must have 1 to 11 dims"},
      {"r = expand v shape=100000x3; y = unfold r size=50000", "larger than the limit"},
      {"y = as_strided x shape=2 strides=1x1", "strides needs a number for each axis of 2"},
      {"r = at x index=0; y = as_strided r shape=2 strides=2 offset=1", "needs 4 elements, but 'r' has 3"},
      {"r = at x axis=1 index=0; y = as_strided r shape=1 strides=1", "'r' is not contiguous"},
      {"y = bitcast x dtype=f16", "'x' is f32, which has not the width of f16"},
      {"y = gather x x", "'x' has type f32, but indices are integers"},
      {"y = gather x v", "'v' has shape 3, but must have 2 dims"},
      {"i = reshape v shape=3x1; y = gather x i axis=1", "does not broadcast to 2x1"},
      {"e = slice v begin=0 end=0; y = gather e v", "axis 0 of 0 is empty"},
      {"i = reshape v shape=3x1; y = scatter x i x", "'x' has shape 2x3, but must have 3x3"},
      {"e = slice v begin=0 end=0; y = argmax e", "axis 0 of 0 is empty"},
      {"y = pad x before=1 after=0x0", "before needs a number for each axis of 2x3"},
      {"y = pad x before=0x0 after=2x0 mode=reflect", "axis 0 of 2x3 is too short to pad it by 2"},
      {"y = pad x before=0x4 after=0x0 mode=wrap", "axis 1 of 2x3 is too short"},
      {"y = adaptive_pool b shape=2x4", "2x4x5 cannot become 2x4"},
      {"r = reuse x shape=3; fill r out=r req=add", "'r' has elements that were not written"},
      {"r = at x index=0; s = at x index=1; relu r out=s req=inplace", "'s' does not cover exactly"},
      {"y = relu x post=sum", "post=sum needs out="},
      {"y = relu v post=add:x", "'x' has shape 2x3, which does not broadcast to 3"},
      {"y = relu x post=clip:7", "clip's alpha is above its beta"},
      {"y = clip x alpha=7", "alpha is above beta"},
      {"y = copy x shape=7", "has not the count of 7"},
      {"y = add x b", "'b' has shape 2x4x5, which does not broadcast"},
      {"y = sum x v", "'v' has shape 3, but must have 2x3"},
      {"y = sum x x scales=1", "2 inputs have 1 scales"},
      {"y = concat b w", "'w' has shape 6x4x3, but must have 6x4x5"},
      {"y = shuffle x groups=2", "2 groups do not divide axis 1 of 2x3"},
      {"y = resample b", "needs shape= or out="},
      {"y = resample b shape=2x5x5", "the result has shape 2x4x5, not 2x5x5"},
      {"e = slice v begin=0 end=0; y = reduce e axes=0 mode=min", "is empty, so it has no min"},
      {"y = conv x w", "must both have 3, 4 or 5 dims"},
      {"y = conv b w groups=4", "4 groups do not divide 4 input and 6 output channels"},
      {"y = conv b w v", "'v' has shape 3, but must have 6"},
      {"y = conv b w stride=1x1", "stride=1x1 needs 1 dims"},
      {"y = conv b w dilation=3", "gives no result on 2x4x5"},
      {"y = pool b kernel=2 pad=2", "a window lies wholly in the padding"},
      {"y = matmul x x", "'x' has shape 2x3, but must have 3x3"},
      {"y = dense b x", "must have 2x20"},
      {"y = batch_norm x v v v", "a mean comes with a variance"},
      {"y = layer_norm scale=v", "needs x="},
      {"y = batch_norm_grad x x mean=v", "needs variance="},
      {"y = batch_norm_grad x x v v", "takes 5 arrays, not 4"},
      {"y, z = relu x", "has only one result"},
      {"y, z = slice x begin=0 end=1", "has only one result"},
      {"y, z = batch_norm_grad_scale x x v v v", "has only one result"},
      {"-,-,-,y = batch_norm_grad x x v v v", "has only 3 results"},
      {"- = batch_norm_grad x x v v v", "needs a name for its result"},
      {"y, y = batch_norm_grad x x v v v", "'y' is already bound"},
      {"y, z = batch_norm_grad x x v v v out=-,v", "has both a name for its result and out="},
      {"y = batch_norm_grad x x v v v out=-,x", "the result has shape 3, but 'x' has 2x3"},
      {"y = batch_norm_grad x x v v v out=-,v req=null", "req=null needs out= for every result"},
      {"r = at x index=1; batch_norm_grad x x v v v out=x,r", "the results 'x' and 'r' share elements"},
      {"r = reuse w shape=3; y = batch_norm_grad x x v v v out=-,r req=add",
       "'r' has elements that were not written"},
      {"y = layer_norm x epsilon=-1", "epsilon is negative"},
      {"y = lrn x mode=within", "must have 3 to 5 dims"},
      {"y = array shape=65536x65537 dtype=s8", "larger than the limit of 2^32 elements"},
      {"y = array shape=0x4294967295x4294967295x4294967295", "larger than the limit of 2^32 elements"},
      {"y = expand v shape=134217728x3", "larger than the limit of 2^27 elements"},
      {"y = conv b w pad=1048577", "above the limit of 2^20"},
  };
  for (const Case& c : cases) {
    const std::string cause = checked(c.steps);
    EXPECT_NE(cause.find(c.expected), std::string::npos) << c.steps << "\n" << cause;
  }
}

TEST(Checker, CapsMemoryAndWorkAndNamesTheFlagThatRaisesEach) {
  const Limits small{.memory = 0x1p25};
  EXPECT_EQ(checked("a = array shape=1000x1000; drop a; y = array shape=1000x1000", small), "1000x1000 f32");
  for (const char* steps : {"a = array shape=1000x1000; y = array shape=1000x1000",
                            "a = array shape=1000x1000; r = at a index=0; drop a; y = array shape=1000x1000",
                            "y = array shape=1x1x100000 layout=ABc16a16b"}) {
    EXPECT_NE(checked(steps, small).find("32 MiB of memory; --max-memory"), std::string::npos) << steps;
  }
  const char* product = "a = array shape=6000x6000; y = matmul a a; read y";
  EXPECT_NE(checked(product).find("--max-work"), std::string::npos);
  EXPECT_EQ(checked("a = array shape=6000x6000; p = matmul a a; y = relu p", {.work = 1e11}),
            "6000x6000 f32");
}

TEST(Checker, ARefusedStepChangesNothingAndSaysWhatWouldFit) {
  const Program program = with_arrays("y = sum x v; y = sum x x");
  Checker checker;
  for (std::size_t i = 0; i < 4; ++i) checker.add(program.steps[i]);
  const double work = checker.work();
  try {
    checker.add(program.steps[4]);
    FAIL() << "the step was taken";
  } catch (const InvalidProgram& error) {
    EXPECT_EQ(error.misfit.value().name, "v");
    EXPECT_EQ(error.misfit.value().wanted, (Shape{2, 3}));
  }
  EXPECT_EQ(checker.work(), work);
  EXPECT_EQ(checker.add(program.steps[5]).output->id, 4);
}

TEST(Features, TellEveryKindOfArrayApart) {
  const Case cases[] = {
      {"y = array shape=2x2", "plain"},
      {"y = array shape=2x2 layout=ba", "permuted"},
      {"y = array shape=8x16 layout=AB8b8a", "blocked"},
      {"y = array shape=8x17 layout=AB8b8a", "padded"},
      {"y = array shape=64; relayout y layout=AB8b8a shape=8x8", "other-dims"},
      {"y = array shape=1x8x1x1x1 layout=aBcde8b", "blocked-5d"},
      {"y = at x index=1", "view-of-plain"},
      {"y = at b index=1", "view-of-blocked"},
      {"r = at b index=1; y = at r index=1", "view-of-view"},
      {"y = expand v shape=2x3", "expanded"},
      {"y = unfold v size=2", "overlapping"},
      {"y = bitcast v dtype=u8", "bitcast"},
      {"y = reuse b shape=2", "reused"},
      {"y = reuse b shape=2 dtype=s8", "retyped"},
      {"r = reuse x shape=2; y = at r index=1", "view-of-reused"},
      {"y = reuse x shape=2x2; relayout y layout=AB8b8a", "reused-blocked"},
  };
  ASSERT_EQ(std::size(cases), array_kind_names.size());
  for (const Case& c : cases) {
    const Program program = with_arrays(c.steps);
    Checker checker;
    for (const Step& step : program.steps) checker.add(step);
    const ArrayInfo& y = *checker.find("y");
    EXPECT_EQ(array_kind_names[static_cast<std::size_t>(kind_of(y, checker.storage(y), nullptr))],
              c.expected);
  }
}

TEST(Features, NameWhatIsSpecialAboutAStepAndNoSize) {
  const Case cases[] = {
      {"y = relu x alpha=0", ""},
      {"y = relu b layout=acb", "in0:blocked in0:padded out:permuted"},
      {"y = add x v", "broadcast in1:s8"},
      {"p = array shape=2x1; q = array shape=1x2; y = add p q", "broadcast"},
      {"add x x out=x req=add", "overlap post=sum"},
      {"y = sum x x x", "more-inputs"},
      {"r = slice x begin=1 end=2; y = relu r", "in0:offset in0:view"},
      {"r = slice x begin=1 end=2 via=pointer; y = relu r", "in0:moved in0:view"},
      {"t = permute x order=1,0; y = relu t", "in0:strided in0:view"},
      {"y = pool w kernel=2 stride=2 mode=avg", "key:mode=avg key:stride"},
      {"y = relu x post=tanh,mul:v", "post:s8 post=binary post=eltwise"},
      {"r = relu x; y = relu r", "in0:chosen"},
      {"r = as_strided x shape=2x2 strides=1x1 offset=1; y = relu r",
       "in0:moved in0:overlapping in0:strided in0:view"},
      {"r = bitcast x dtype=s32; y = relu r dtype=f32", "in0:bitcast in0:s32 in0:view"},
  };
  for (const Case& c : cases) {
    const Program program = with_arrays(c.steps);
    std::string words;
    for (const std::string& word : features_of(program, static_cast<int>(program.steps.size()) - 1))
      words += (words.empty() ? "" : " ") + word;
    EXPECT_EQ(words, c.expected) << c.steps;
  }
}

}  // namespace
}  // namespace layoutfuzz
