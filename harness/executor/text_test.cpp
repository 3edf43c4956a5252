// Whatever passes between the harness and an executor in another process must come through as text.
#include <gtest/gtest.h>

#include <layoutfuzz/harness/tags.hpp>

#include "fuzz/generate/generate.hpp"
#include "harness/subjects/builtin.hpp"
#include "harness/subjects/onednn/forecast.hpp"

namespace layoutfuzz::executor {
namespace {

class ThroughText : public Executor {
 public:
  const Library& library() override { return real_->library(); }

  std::optional<Place> place(const Desc& desc) override {
    std::optional<Place> found = real_->place(desc);
    expect_same(desc);
    if (found) expect_same(Desc::of(desc.dtype, found->layout));
    return found;
  }

  Prepared prepare(const Problem& problem, const std::optional<Desc>& unpacked) override {
    EXPECT_NO_THROW(EXPECT_TRUE(core::onednn::parse_problem(print(problem)) == problem)) << print(problem);
    if (unpacked) expect_same(*unpacked);
    Prepared prepared = real_->prepare(problem, unpacked);
    for (const Desc& output : prepared.outputs) expect_same(output);
    return prepared;
  }

  void run(std::span<const std::span<std::byte>> /*buffers*/, std::span<const Handle> /*handles*/) override {}
  void forget() override {}

  Index descriptors = 0;

 private:
  void expect_same(const Desc& desc) {
    ++descriptors;
    EXPECT_NO_THROW(EXPECT_TRUE(core::onednn::parse_desc(print(desc)) == desc) << print(desc)) << print(desc);
  }

  std::unique_ptr<Executor> real_ = local();
};

TEST(Text, CarriesThePlaceOfEveryReshapeOfEveryBlockedLayout) {
  ThroughText executor;
  for (std::size_t rank = 1; rank <= 4; ++rank) {
    for (const std::string& tag : common_blocked_tags(rank)) {
      // Each dim is 1, or a whole block and at least 3.
      for (unsigned whole = 0; whole < 1U << rank; ++whole) {
        Shape dims = blocks_of(tag, rank);
        for (std::size_t axis = 0; axis < rank; ++axis)
          dims[axis] = (whole >> axis & 1) != 0 ? std::max<Index>(dims[axis], 3) : 1;
        for (const Shape& shape : {Shape{count(dims)}, Shape{1, count(dims)}, Shape{count(dims), 1, 1}}) {
          executor.place({.dtype = core::DType::f32,
                          .dims = shape,
                          .layout = core::Layout::from_tag(tag, dims),
                          .derivations = {{core::onednn::Derivation::Kind::reshape, shape}}});
        }
        ASSERT_FALSE(HasFailure()) << tag;
      }
    }
  }
  EXPECT_GT(executor.descriptors, 1000);
}

TEST(Text, CarriesGeneratedProgramsAndAllTheirProblems) {
  Offer offer = builtin_subjects().at(1).offer;
  ASSERT_TRUE(offer.single_kernels);
  // These are quick to describe, and nothing in their descriptions crashes oneDNN.
  offer.operators = {"lrn", "relu", "add", "softmax", "concat"};
  ThroughText executor;
  for (std::uint64_t index = 0; index < 1500 && !HasFailure(); ++index) {
    const Program program = generate(offer, 1, index);
    EXPECT_EQ(print(parse(print(program))), print(program));
    subjects::forecast(executor, program, Patterns::unnamed);
  }
  EXPECT_GT(executor.descriptors, 1500);
}

}  // namespace
}  // namespace layoutfuzz::executor
