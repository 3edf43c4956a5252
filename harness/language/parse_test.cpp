#include <gtest/gtest.h>

#include <layoutfuzz/harness/operator.hpp>

namespace layoutfuzz {
namespace {

using namespace std::string_literals;

// The canonical form of a text, or "line: cause".
std::string reprinted(const std::string& text) {
  try {
    return print(parse(text));
  } catch (const InvalidProgram& error) {
    return std::to_string(error.line) + ": " + error.what();
  }
}

std::string repeated(const std::string& text, std::size_t times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

struct BadText {
  std::string text;
  std::string expected;
};

TEST(Parse, TakesAnyEditorsText) {
  for (const char* text : {
           "x = array shape=2x3 dtype=s8 range=-1,1\nread x",
           "x = array shape=2x3 dtype=s8 range=-1,1\r\nread x\r\n",
           "x = array shape=2x3 dtype=s8 range=-1,1  # made\rread x\r",
           "\xEF\xBB\xBFx = array shape=2x3 dtype=s8 range=-1,1\nread x\n",
           "\tx\t=\tarray\tshape = 2x3   dtype=s8 range=-1, 1  \n\n \nread\tx",
           "x=ARRAY Range=-1 ,+1 DTYPE=S8 Shape=2X3\nRead x",
           "# größe = 1\nformat 1\nx = array shape=2x3 dtype=s8 range=-1,1#why\nread x # drop x",
       }) {
    EXPECT_EQ(reprinted(text), "x = array shape=2x3 dtype=s8 range=-1,1\nread x\n") << text;
  }
  EXPECT_EQ(reprinted(""), "");
  EXPECT_EQ(reprinted("# nothing\n\n"), "");
}

TEST(Parse, RefusesAnOperandThatIsGivenInItsPlaceAndByName) {
  EXPECT_EQ(reprinted("y = layer_norm x s scale=t"), "1: 'scale' is given twice");
}

TEST(Parse, KeepsEachStepsLine) {
  const Program program = parse("# one\r\n\r\nread x\r\n\r\ndrop x");
  ASSERT_EQ(program.steps.size(), 2);
  EXPECT_EQ(program.steps[0].line, 3);
  EXPECT_EQ(program.steps[1].line, 5);
}

TEST(Print, GivesOneCanonicalForm) {
  const BadText cases[] = {
      {"X = array shape=2x2 layout=ab dtype=f32 multiple=1", "X = array shape=2x2"},
      {"x = array layout=nChw8c shape=1x8x0x2", "x = array shape=1x8x0x2 layout=aBcd8b"},
      {"x = array shape=SCALAR values=1e2,0.10,-2.5e-7", "x = array shape=scalar values=100,0.1,-2.5e-07"},
      {"x = array shape=134217728 fill=4294967295", "x = array shape=134217728 fill=4294967295"},
      {"format = slice x step=1 end=2 begin=-0 axis=0", "format = slice x begin=0 end=2"},
      {"y = permute x order=scalar", "y = permute x order=scalar"},
      {"a, -, - = batch_norm_grad x dy s m v out=-,-,c", "a = batch_norm_grad x dy s m v out=-,-,c"},
      {"-, b, c = batch_norm_grad variance=v mean=m x dy", "-,b,c = batch_norm_grad x dy mean=m variance=v"},
      {"y = layer_norm x shift=b scale=s", "y = layer_norm x s b"},
      {"y = layer_norm x s", "y = layer_norm x scale=s"},
      {"y = batch_norm x s mean=m variance=v", "y = batch_norm x scale=s mean=m variance=v"},
      // A result's defaults depend on its operands, so these keys say something.
      {"y = relu x layout=ab dtype=f32 alpha=0 fallback=0", "y = relu x dtype=f32 layout=ab"},
      {"y = reuse x dtype=f32 shape=4", "y = reuse x shape=4 dtype=f32"},
      {"y = softmax x axis=0", "y = softmax x axis=0"},
      {"add req=WRITE out=o a b", "add a b out=o"},
      {"y = conv x w groups=1 pad_end=1x2 pad=1x2 stride=1x1", "y = conv x w pad=1x2"},
      {"y = conv x w pad_end=2x2 pad=2", "y = conv x w pad=2"},
      {"y = conv x w pad_end=0x0 pad=1x2", "y = conv x w pad=1x2 pad_end=0x0"},
      {"y = pool x kernel=1x1 mode=max", "y = pool x kernel=1x1"},
      {"dense x w post=SUM, Relu:0,clip:1,mul:P req=add out=o",
       "dense x w out=o req=add post=sum:1,relu,clip:1:6,mul:P"},
  };
  for (const BadText& c : cases) {
    EXPECT_EQ(reprinted(c.text), c.expected + "\n");
    EXPECT_EQ(reprinted(c.expected), c.expected + "\n");
  }
}

TEST(Print, KeepsEveryKeyOfEveryOperator) {
  for (const Operator& op : operators()) {
    if (op.is_call()) continue;  // it needs a graph
    Step step = make_step(op.name, std::vector<std::string>(op.least_inputs, "x"));
    double number = 7;
    for (const Key& key : op.keys) {
      if (key.type == Key::Type::word) {
        step.set_word(key.name, key.choices.back());
      } else if (key.type == Key::Type::layout) {
        step.set_word(key.name, "AB8b8a");
      } else {
        step.set(key.name, ++number + (key.type == Key::Type::number ? 1.0 / 3 : 0));
      }
    }
    const Step again = parse(print(step)).steps.at(0);
    EXPECT_TRUE(again.op == &op && again.inputs == step.inputs && again.keys == step.keys) << print(step);
  }
}

TEST(Parse, NamesTheLineAndTheCause) {
  const BadText cases[] = {
      {"read x\n\nfrobnicate x", "3: unknown operator 'frobnicate'"},
      {"x =", "1: an operator must follow '='"},
      {"= relu x", "1: unknown operator '='"},
      {"2x = relu x", "1: '2x' is no name"},
      {"y = relu größe", "1: 'größe' is no name"},
      {"read " + repeated("x", 65), "1: '" + repeated("x", 40) + "...' is no name"},
      {"read \x1B[2J", "1: '?[2J' is no name"},
      {"y = relu x alpha=", "1: 'alpha' has no value"},
      {"y = relu x alpha= dtype=s8", "1: 'alpha' has no value"},
      {"y = relu x alpha=1 ALPHA=1", "1: 'alpha' is given twice"},
      {"y = relu x beta=1", "1: relu has no key 'beta'"},
      {"read x out=y", "1: read has no key 'out'"},
      {"y = relu x alpha=nan", "1: alpha: 'nan' is not a finite number"},
      {"y = relu x alpha=1,5", "1: alpha: '1,5' is not a finite number"},
      {"y = relu x alpha=+-1", "1: alpha: '+-1' is not a finite number"},
      {"y = relu x alpha=1e999", "1: alpha: '1e999' is not a finite number"},
      {"y = relu x alpha=1e39", "1: alpha: '1e39' is too large"},
      {"x = array shape=2x", "1: shape: '' is not a finite number"},
      {"x = array shape=2,3", "1: shape: '2,3' is not dims, which are written as in 2x3"},
      {"x = array\xC2\xA0shape=2", "1: the line has a no-break space"},
      {"x = array shape=2x-1", "1: shape: '-1' is not a whole number from 0"},
      {"x = array shape=2.5", "1: shape: '2.5' is not a whole number"},
      {"x = array shape=4294967296", "1: shape: '4294967296' is not a whole number"},
      {"x = array shape=1" + repeated("x1", 12), "1: shape: 13 dims are more than the limit of 12"},
      {"y = slice x step=0", "1: step: '0' is not a whole number from 1"},
      {"x = array dtype=int", "1: dtype: 'int' is not one of f32, f64, bf16, f16, s32, s8, u8"},
      {"x = array layout=ABCD8B", "1: layout: 'ABCD8B' is no oneDNN tag; a tag's letter case matters"},
      {"relu x req=append", "1: req: 'append' is not one of write, inplace, add, null"},
      {"relu x post=conv", "1: post: 'conv' is not sum, select, prelu, a unary or a binary operator"},
      {"relu x post=relu,", "1: post: '' is not sum"},
      {"relu x post=add", "1: post: 'add' needs one array"},
      {"relu x post=relu:1:2", "1: post: 'relu:1:2' has too many parameters"},
      {"format 2", "1: this release reads only 'format 1'"},
      {"read x\nformat 1", "2: 'format' must come before every step"},
      {"\xFF\xFEx\0 \0=\0"s, "1: the file has a NUL byte; a program is text in UTF-8"},
  };
  for (const BadText& c : cases) EXPECT_EQ(reprinted(c.text).substr(0, c.expected.size()), c.expected);
}

TEST(Parse, StopsJustPastItsLimits) {
  EXPECT_EQ(parse(repeated("read x\n", max_steps)).steps.size(), max_steps);
  EXPECT_EQ(reprinted(repeated("read x\n", max_steps + 1)),
            "10001: the program has more than the limit of 10000 steps");
  EXPECT_EQ(reprinted(std::string(max_program_bytes, '#')), "");
  EXPECT_EQ(reprinted(std::string(max_program_bytes + 1, '#')),
            "1: the program is larger than the limit of 1 MiB");
  EXPECT_EQ(parse("x = array shape=1" + repeated("x1", 11)).steps[0].integers("shape"), Shape(max_rank, 1));
}

}  // namespace
}  // namespace layoutfuzz
