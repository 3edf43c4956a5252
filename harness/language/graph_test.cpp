#include <algorithm>

#include <gmock/gmock.h>

#include "harness/language/edit.hpp"
#include "harness/language/graph_edit.hpp"

namespace layoutfuzz {
namespace {

Program from_lines(std::string text) {
  std::replace(text.begin(), text.end(), ';', '\n');
  return parse(text);
}

// As in "3: cause", or "valid".
std::string complaint_about(const std::string& text) {
  try {
    validate(from_lines(text));
    return "valid";
  } catch (const InvalidProgram& error) {
    return std::to_string(error.line) + ": " + error.what();
  }
}

TEST(Graphs, PrintAsTheyParse) {
  const std::string text =
      "a = array shape=2x3\n"
      "graph step s w constant=w\n  t = mul s w\n  copy t out=s\n  return t s\n"
      "b = array shape=2x3\n"
      "y,z = call step a b\n";
  const std::string canonical = print(parse(text));
  EXPECT_EQ(canonical,
            "a = array shape=2x3\nb = array shape=2x3\n"
            "graph step s w constant=w\n  t = mul s w\n  copy t out=s\n  return t s\n"
            "y,z = call step a b\n");
  EXPECT_EQ(print(parse(canonical)), canonical);
  EXPECT_EQ(
      print(parse(
          "a=array shape=2\r\n\tGRAPH f p, q\r\n\r\nRETURN q , p\r\n-,d = GRAD f a a OF=q,p SEED=a, a\r\n")),
      "a = array shape=2\ngraph f p q\n  return q p\n-,d = grad f a a of=q,p seed=a,a\n");
}

TEST(Graphs, KeywordsStayNamesOfArrays) {
  EXPECT_EQ(
      complaint_about("graph = array shape=2;return = relu graph;call = add graph return;grad = relu call"),
      "valid");
}

TEST(Graphs, OfOneNameStayApartInJoinedPrograms) {
  Program both = from_lines("a = array shape=2;graph f p;q = relu p;return q;b = call f a");
  append_renamed(both, from_lines("a = array shape=2;graph f p;q = abs p;return q;b = call f a"), "p_", true);
  const Program again = parse(print(both));
  EXPECT_EQ(again.steps[1].graph->steps[0].op->name, "relu");
  EXPECT_EQ(again.steps[3].graph->steps[0].op->name, "abs");
}

TEST(Graphs, ABadOneGetsItsLineAndCause) {
  const std::string a = "a = array shape=2;", f = a + "graph f p;q = relu p;return q;",
                    frozen = a + "b = array shape=2;graph f p w constant=w;add p w out=p;return;";
  const std::vector<std::pair<std::string, std::string>> cases{
      {a + "graph", "2: graph: needs a name"},
      {a + "graph f p;q = relu p", "2: graph 'f' has no 'return'"},
      {a + "return a", "2: 'return' closes a graph, and none is open"},
      {"graph f p;graph g p;return;return", "2: graphs do not nest"},
      {f + "graph f p;return", "5: there is already a graph 'f'"},
      {"graph f p p;return", "1: 'p' is already bound in 'f'"},
      {"graph f p constant=w;return", "1: constant: 'w' is no parameter of 'f'"},
      {"graph f p frozen=p;return", "1: graph has no key 'frozen'"},
      {a + "graph f p;q = add p a;return q", "3: no array of 'f' is named 'a'"},
      {a + "graph f p;return q", "3: no array of 'f' is named 'q'"},
      {a + "graph f p;read p;return", "3: read cannot stand in a graph"},
      {f + "graph g p;q = call f p;return q", "6: call cannot stand in a graph"},
      {a + "b = call f a;graph f p;return p", "2: no graph before this line is named 'f'"},
      {f + "b = call f a a", "5: call: 'f' takes 1 arrays, not 2"},
      {f + "b, c = call f a", "5: call: 'f' returns only 1 arrays"},
      {f + "a = call f a", "5: call: 'a' is already bound"},
      {f + "b = call f a;read q", "6: read: no array is named 'q'"},
      {a + "graph f p;q = matmul p p;return q;b = call f a",
       "3: matmul: 'a' has shape 2, but must have 2 to 12 dims, in the call on line 5"},
      {a + "e = expand a shape=2x2;graph f p;relu p out=p;return;call f e", "4: relu: 'e' is read-only"},
      {frozen + "call f a a", "6: call: 'w' is a constant of 'f', but 'a' is written"},
      {frozen + "call f a b;call f b a",
       "7: call: 'w' is a constant of 'f', but an earlier call gave it 'b'"},
      {frozen + "call f a b;relu b out=b;call f a b",
       "8: call: 'w' is a constant of 'f', but 'b' is written"},
      {frozen + "call f a b;relayout b layout=a;call f a b;relu b out=b", "valid"},
      {f + "d = grad f a seed=a", "5: grad: needs of="},
      {f + "d = grad f a of=p", "5: grad: 'f' returns 1 arrays, and seed= needs one for each"},
      {f + "d = grad f a of=q seed=a", "5: of: 'q' is no parameter of 'f'"},
      {f + "s = array shape=3;d = grad f a of=p seed=s", "6: grad: the seed 's' has shape 3, but 'q' has 2"},
      {f + "i = array shape=2 dtype=s8;d = grad f i of=p seed=a",
       "6: grad: 'i' is s8, and integers have no gradient"},
      {a + "graph f p;q = relu p post=abs;return q;d = grad f a of=p seed=a",
       "3: grad: a step with post-ops"},
      {"a = array shape=2x2;graph f p;q = lrn p;return q;d = grad f a of=p seed=a",
       "3: grad: lrn has no gradient"},
      {"a = array shape=2x2;graph f p r;q = lrn r;add p q out=q;return q;d = grad f a a of=p seed=a",
       "valid"},
      {a + "s = array shape=2;graph f p r;relu p out=p;return r;d = grad f a a of=p seed=s",
       "6: grad: the graph writes to 'a', which overlaps"}};
  for (const auto& [text, complaint] : cases)
    EXPECT_THAT(complaint_about(text), testing::StartsWith(complaint)) << text;
}

TEST(Graphs, ACallThatIsRefusedChangesNothing) {
  const Program program = from_lines(
      "a = array shape=4;r = reuse a shape=4;b = array shape=4;"
      "graph f p q;copy q out=p;y = relu p;z = matmul y y;return y;y = call f r b;y = relu b");
  Checker checker = checker_after(program, 3);
  EXPECT_THROW(checker.add(program.steps[3]), InvalidProgram);
  EXPECT_FALSE(checker.is_defined(*checker.find("r")));
  EXPECT_EQ(checker.add(program.steps[4]).output->id, 3);
}

TEST(Graphs, ResultsAliasWhatTheStepsWouldMakeThem) {
  const Program program = from_lines(
      "a = array shape=4;graph f p;v = slice p begin=1 end=3;t = relu p;u = at t index=0;return v p t t u;"
      "v, p, t, again, u = call f a");
  const Checker checker = checker_after(program, 2);
  const auto storage = [&](const char* name) { return checker.find(name)->storage; };
  EXPECT_THAT((std::array{storage("v"), storage("p"), storage("t"), storage("again"), storage("u")}),
              testing::ElementsAre(0, 0, 1, 1, 1));
  EXPECT_EQ(checker.find("v")->view.offset, 1);
}

TEST(Graphs, InlineUnderFreeNames) {
  std::vector<int> origins;
  EXPECT_EQ(
      print(inlined(
          from_lines("t = array shape=2;graph f p;t = relu p;u = abs t;return u p;y, z = call f t;call f y"),
          &origins)),
      "t = array shape=2\nt1 = relu t\ny = abs t1\nz = reshape t shape=2\nt2 = relu y\nu = abs t2\n");
  EXPECT_THAT(origins, testing::ElementsAre(0, 1, 1, 1, 2, 2));
}

TEST(Graphs, CloseAsTheyOpen) {
  const Program program = from_lines(
      "a = array shape=2;graph f p q;t = mul p q;copy t out=p;return t p;y, z = call f a a;call f y z");
  const OpenedCall opened(program, 1);
  EXPECT_EQ(print(opened.closed(opened.program).value()), print(program));
  Program edited = opened.program;
  edited.steps[opened.first].op = find_operator("sub");
  const Program closed = opened.closed(edited).value();
  EXPECT_EQ(print(closed.steps[2].graph->steps[0]), "t = sub p q");
  EXPECT_EQ(closed.steps[1].graph, closed.steps[2].graph);
}

TEST(Graphs, TooManyInlinedStepsAreRefused) {
  std::string text = "a = array shape=1;graph f p;";
  for (int i = 0; i < 400; ++i) text += "relayout p layout=a;";
  text += "return;";
  for (int i = 0; i < 400; ++i) text += "call f a;";
  EXPECT_THAT(complaint_about(text), testing::HasSubstr("more than the limit of 100000 steps"));
}

}  // namespace
}  // namespace layoutfuzz
