// What a short audit may conclude, and how it spends its calls.
#include <gmock/gmock.h>

#include <chrono>
#include <set>
#include <thread>

#include "tests/audit/stand_in.hpp"

namespace ulpbench::audit::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

Report audit_within(const StandIn::Function& function, Options options) {
  StandIn kernel(function);
  if (options.max_shape.empty()) options.max_shape = {48, 48, 1024};
  return run(kernel, options);
}

Tensor whole_product(Call& c) { return c.product(); }

/// The terms from 96 on count so many times.
StandIn::Function with_weighted_end(double weight) {
  return [=](Call& c) {
    Tensor result = c.product(0, std::min<std::int64_t>(c.extents.k, 96));
    const Tensor end = c.product(96, c.extents.k);
    for (std::int64_t i = 0; i < result.size(); ++i) result.set(i, result.at(i) + weight * end.at(i));
    return result;
  };
}

TEST(AuditVerdict, TooFewCallsAreInconclusiveAndTheAdvisedNumberIsEnough) {
  for (const std::int64_t calls : {1, 12, 40, 100}) {
    const Report report = audit_within(whole_product, {.calls = calls});
    EXPECT_EQ(report.verdict(), Verdict::inconclusive) << calls;
    EXPECT_THAT(to_text(report), HasSubstr("calls=300"));
  }
  EXPECT_EQ(audit_within(whole_product, {.calls = 300}).verdict(), Verdict::sound);
}

TEST(AuditVerdict, ASoundKernelWasTriedAtTheLimitOfEachAxis) {
  const Report report = audit_within(whole_product, {.max_shape = {300, 200, 30000}, .calls = 300});
  EXPECT_TRUE(report.is_sound());
  EXPECT_EQ(report.largest, (Extents{300, 200, 30000}));
}

TEST(AuditVerdict, AKernelThatIsTunedForEachShapeRunsOutOfTime) {
  std::set<Extents> tuned;
  const auto tuning = [&](Call& c) {
    if (tuned.insert(c.extents).second) std::this_thread::sleep_for(std::chrono::milliseconds(50));
    return c.product();
  };
  const Report report = audit_within(tuning, {.seconds = 0.5});
  EXPECT_EQ(report.verdict(), Verdict::inconclusive);
}

TEST(AuditVerdict, AKernelOfOneShapeIsSoundOnlyWithinThatLimit) {
  const auto one_shape = [](Call& c) {
    if (c.extents != Extents{16, 16, 16}) c.outcome.status = Outcome::Status::declined;
    return c.product();
  };
  const Report report = audit_within(one_shape, {.calls = 600});
  EXPECT_EQ(report.verdict(), Verdict::inconclusive);
  EXPECT_THAT(to_text(report), HasSubstr("Set max_shape"));
  EXPECT_TRUE(audit_within(one_shape, {.max_shape = {16, 16, 16}, .calls = 600}).is_sound());
}

TEST(AuditVerdict, ADroppedTailIsTheFirstThingFound) {
  const Report report = audit_within([](Call& c) { return c.product(0, c.extents.k / 32 * 32); }, {.calls = 5});
  EXPECT_EQ(report.verdict(), Verdict::fault);
  EXPECT_THAT(to_text(report), AllOf(HasSubstr("ended before it had finished"), HasSubstr("calls=300")));
}

TEST(AuditVerdict, At300CallsEverySeedGivesTheSameDiagnosis) {
  for (const auto& [weight, tag] :
       {std::pair(0.0, "missing-terms"), std::pair(2.0, "repeated-terms"), std::pair(64.0, "scaled")}) {
    for (std::uint64_t seed = 1; seed <= 5; ++seed) {
      const Report report = audit_within(with_weighted_end(weight), {.calls = 300, .seed = seed});
      ASSERT_EQ(report.faults.size(), 1U) << to_text(report);
      EXPECT_EQ(name_of(report.faults[0].tag), tag);
      EXPECT_EQ(report.faults[0].shape, "1x1x97");
    }
  }
}

}  // namespace
}  // namespace ulpbench::audit::testing
