// Kernels whose fault, or whose soundness, is known by construction.
#include <gmock/gmock.h>

#include <cmath>
#include <map>

#include "judge/audit/calls/random.hpp"
#include "judge/audit/faults/shapes.hpp"
#include "tests/audit/stand_in.hpp"

namespace ulpbench::audit::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

Options quick(Options options = {}) {
  if (options.max_shape.empty()) {
    options.max_shape = options.operation == Operation::gemm ? Shape{96, 96, 1024} : Shape{96, 4096};
  }
  options.calls = options.calls.value_or(700);
  return options;
}

Report audit_of(StandIn::Function function, const Options& options = {}, DType result = DType::fp32) {
  StandIn kernel(std::move(function), result);
  return run(kernel, quick(options));
}

/// The one fault that the audit names.
Fault fault_of(StandIn::Function function, const Options& options = {}) {
  const Report report = audit_of(std::move(function), options);
  EXPECT_EQ(report.faults.size(), 1U) << to_text(report);
  return report.faults.empty() ? Fault{} : report.faults.front();
}

Tensor right(Call& call) { return call.product(); }

Tensor declined(Call& call) {
  call.outcome = {.status = Outcome::Status::declined, .message = "not for me"};
  return {};
}

Tensor plus(Tensor total, const Tensor& more) {
  for (std::int64_t i = 0; i < total.size(); ++i) total.set(i, total.at(i) + more.at(i));
  return total;
}

TEST(AuditFaults, NamesADroppedTailWithItsSmallestShapeAndCondition) {
  const Fault fault =
      fault_of([](Call& c) { return c.product(0, c.extents.k < 32 ? c.extents.k : c.extents.k / 32 * 32); });
  EXPECT_EQ(name_of(fault.tag), "missing-terms");
  EXPECT_EQ(fault.shape, "1x1x33");
  EXPECT_THAT(fault.detail, HasSubstr("the last term of K is missing"));
  EXPECT_THAT(fault.condition, AllOf(HasSubstr("K is no multiple of 32"), HasSubstr("K >= 33")));
  EXPECT_EQ(fault.failures, fault.runs);
}

TEST(AuditFaults, NamesABlockThatIsAddedTwice) {
  const Fault fault =
      fault_of([](Call& c) { return c.extents.k > 300 ? plus(c.product(), c.product(128, 160)) : right(c); });
  EXPECT_EQ(name_of(fault.tag), "repeated-terms");
  EXPECT_EQ(fault.shape, "1x1x301");
  EXPECT_THAT(fault.detail, HasSubstr("terms 128 to 159 of K are added 2 times"));
}

TEST(AuditFaults, FindsOneLostTermInTheMiddleOfALongSum) {
  const auto kernel = [](Call& c) {
    return c.extents.k > 3000 && c.extents.m < 3 ? plus(c.product(0, 2048), c.product(2049, c.extents.k)) : right(c);
  };
  const Fault fault = fault_of(kernel, {.operation = Operation::sum});
  EXPECT_THAT(fault.detail, HasSubstr("term 2048 of the row is missing"));
}

TEST(AuditFaults, NamesAnEdgeThatIsNeverWritten) {
  const Fault fault = fault_of([](Call& c) {
    Tensor result = c.product();
    const std::int64_t n = c.extents.n;
    for (std::int64_t i = n - 1; n > 64 && n % 2 == 1 && i < result.size(); i += n) result.set(i, kNan);
    return result;
  });
  EXPECT_EQ(name_of(fault.tag), "unwritten-region");
  EXPECT_EQ(fault.shape, "1x65x1");
  EXPECT_THAT(fault.detail, HasSubstr("element [0, 64]"));
}

TEST(AuditFaults, SeesAReadPastAnOperandThatIsMultipliedByZero) {
  const Fault fault = fault_of([](Call& c) {
    Tensor result = c.product();
    const Array& a = c.arrays[0];
    if (c.extents.k % 4 != 0) result.set(0, result.at(0) + 0 * a.buffer.at(a.buffer.size() - 1));
    return result;
  });
  EXPECT_EQ(name_of(fault.tag), "read-out-of-bounds");
}

TEST(AuditFaults, NamesIgnoredStrides) {
  const Fault fault = fault_of([](Call& c) {
    View view = c.arrays[1].view();
    view.strides = row_major_strides(view.shape);
    c.b = dense_copy(view);
    return c.product();
  });
  EXPECT_EQ(name_of(fault.tag), "operand-stride");
  EXPECT_THAT(fault.views, HasSubstr("B "));
}

TEST(AuditFaults, FindsAFaultOfUnalignedOperandsAlone) {
  const Fault fault =
      fault_of([](Call& c) { return c.product(c.arrays[0].offset % 4 != 0 && c.extents.k > 1 ? 1 : 0, c.extents.k); });
  EXPECT_EQ(name_of(fault.tag), "missing-terms");
  EXPECT_EQ(fault.views, "A is not aligned");
}

TEST(AuditFaults, FindsABatchThatSharesItsFirstB) {
  const Fault fault = fault_of([](Call& c) {
    for (std::int64_t i = 0; i < c.b.size(); ++i) c.b.set(i, c.b.at(i % (c.extents.k * c.extents.n)));
    return c.product();
  });
  EXPECT_EQ(name_of(fault.tag), "other-operand-values");
  EXPECT_EQ(fault.shape, "2x1x1x1");
}

TEST(AuditFaults, NamesAChangedOperandAndAStrayWrite) {
  EXPECT_EQ(fault_of([](Call& c) {
              if (c.extents.m % 16 == 1) c.outcome.changed_operands = {1};
              return c.product();
            }).tag,
            Tag::changed_operand);
  EXPECT_THAT(fault_of([](Call& c) {
                c.outcome.wrote_outside = c.extents.n % 2 == 1;
                return c.product();
              }).detail,
              HasSubstr("beside its result"));
}

TEST(AuditFaults, NamesAWorkspaceThatIsNotCleared) {
  std::map<Extents, Tensor> left;
  const Fault fault = fault_of([&](Call& c) {
    if (c.extents.k < 600) return c.product();
    const auto [place, is_new] = left.emplace(c.extents, c.product());
    return is_new ? place->second : place->second = plus(c.product(), place->second);
  });
  EXPECT_EQ(name_of(fault.tag), "stale-state");
  EXPECT_THAT(fault.reproduction, HasSubstr("an earlier call"));
}

TEST(AuditFaults, NamesAResultThatLagsOneCallBehind) {
  Tensor last;
  Extents last_extents;
  const Fault fault = fault_of([&](Call& c) {
    const Tensor before = std::exchange(last, c.product());
    return std::exchange(last_extents, c.extents) == c.extents && c.extents.m < 20 && before.size() > 0 ? before : last;
  });
  EXPECT_EQ(name_of(fault.tag), "stale-state");
}

TEST(AuditFaults, SaysThatARaceComesAndGoes) {
  Random random(5);
  const Fault fault =
      fault_of([&](Call& c) { return c.product(c.extents.k > 256 && random.percent(5) ? 32 : 0, c.extents.k); });
  EXPECT_LT(fault.failures, fault.runs);
}

TEST(AuditFaults, ACrashEndsTheAuditAndKeepsWhatWasFound) {
  int calls = 0;
  StandIn kernel([&](Call& c) {
    if (++calls == 400) c.outcome = {.status = Outcome::Status::crashed, .message = "illegal address"};
    return c.product(0, c.extents.k / 2 * 2 + (c.extents.k == 1 ? 1 : 0));
  });
  const Report report = run(kernel, quick());
  ASSERT_EQ(report.faults.size(), 2U) << to_text(report);
  EXPECT_EQ(name_of(report.faults[0].tag), "missing-terms");
  EXPECT_EQ(name_of(report.faults[1].tag), "crash");
  EXPECT_EQ(report.faults[1].shape, form_of(Operation::gemm).text_of(kernel.calls().back()));
  EXPECT_EQ(calls, 400);
}

/// A split of K that loses a remainder of 8 only when the parts divide the tiles, at thin and aligned shapes.
TEST(AuditFaults, DrawsTheRareShapesOfASplitThatLosesItsRemainder) {
  const Form& form = form_of(Operation::gemm);
  for (std::uint64_t seed = 1; seed <= 10; ++seed) {
    Random random(seed);
    int failing = 0;
    for (int drawn = 0; drawn < 10000; ++drawn) {
      const Extents e = draw_setting(form, {.limit = form.default_limit}, drawn, random).extents;
      const std::int64_t parts = e.k / 1280;
      failing += e.m <= 16 && e.n <= 16 && e.n % 8 == 0 && parts > 8 && e.k % 64 == 8 && e.k / 64 % parts == 0 ? 1 : 0;
    }
    EXPECT_GE(failing, 3) << "seed " << seed;
  }
}

TEST(AuditSoundness, IntegersWithScalesAreSound) {
  for (const double levels : {127.0, 7.0}) {
    const Report report = audit_of([&](Call& c) {
      c.a = quantised(c.a, levels);
      c.b = quantised(c.b, levels);
      return c.product();
    });
    EXPECT_TRUE(report.is_sound()) << to_text(report);
    EXPECT_EQ(report.groundwork.precision.accumulator.fraction_bits, std::nullopt);
    EXPECT_EQ(report.reproducibility.batch_invariant, false);
  }
}

TEST(AuditSoundness, OperandsAndResultsOfEveryTypeAreSound) {
  for (const auto& [operands, result] :
       {std::pair(DType::fp16, DType::e5m2), std::pair(DType::e4m3, DType::e4m3), std::pair(DType::e5m2, DType::bf16),
        std::pair(DType::fp64, DType::fp64), std::pair(DType::int8, DType::int32), std::pair(DType::fp32, DType::int8),
        std::pair(DType::boolean, DType::int64)}) {
    for (const Operation operation : {Operation::gemm, Operation::sum}) {
      const Report report = audit_of(right, {.operation = operation, .dtype = operands, .calls = 400}, result);
      EXPECT_TRUE(report.is_sound()) << to_text(report);
    }
  }
}

TEST(AuditSoundness, NarrowAtomicsAreSoundThoughTheirBitsVary) {
  Random random(3);
  const Report report = audit_of(
      [&](Call& c) {
        const std::int64_t start = random.between(0, 7);
        Tensor total = c.product(0, 0).cast(DType::bf16);
        for (std::int64_t turn = 0; turn < 8; ++turn) {
          const std::int64_t part = (start + turn) % 8;
          total = plus(total, c.product(c.extents.k * part / 8, c.extents.k * (part + 1) / 8));
        }
        return total;
      },
      {.max_shape = {48, 48, 1024}});
  EXPECT_TRUE(report.is_sound()) << to_text(report);
  EXPECT_EQ(report.reproducibility.deterministic, false);
  EXPECT_EQ(report.groundwork.precision.accumulator.fraction_bits, 7);
}

TEST(AuditSoundness, ANarrowSumAtSomeShapesOnlyIsSound) {
  const Report report = audit_of(
      [](Call& c) {
        if (c.extents.m > 8) return c.product();
        Tensor total = c.product(0, 0).cast(DType::bf16);
        for (std::int64_t i = 0; i < c.a.size(); ++i) total.set(i / c.extents.k, total.at(i / c.extents.k) + c.a.at(i));
        return total;
      },
      {.operation = Operation::sum, .max_shape = {96, 16384}});
  EXPECT_TRUE(report.is_sound()) << to_text(report);
}

TEST(AuditDomain, LearnsTheTilesAndTheLayoutThatAKernelTakes) {
  const Report report = audit_of([](Call& c) {
    const bool tiles = c.extents.m % 32 == 0 && c.extents.n % 16 == 0 && c.extents.k % 64 == 0 && c.extents.batch == 0;
    return tiles && is_dense(c.arrays[0].view()) && c.arrays[1].is_transposed() ? right(c) : declined(c);
  });
  EXPECT_TRUE(report.is_sound());
  EXPECT_EQ(report.domain.granule, (Extents{32, 16, 64}));
  EXPECT_LT(report.declined, report.calls / 4);
  EXPECT_THAT(to_text(report), AllOf(HasSubstr("M is no multiple of 32"), HasSubstr("not for me")));
}

TEST(AuditDomain, AKernelThatDeclinesEverythingIsAnError) {
  for (const std::int64_t calls : {3, 700}) {
    EXPECT_THAT([&] { audit_of(declined, {.calls = calls}); },
                ThrowsMessage<std::invalid_argument>(AllOf(HasSubstr("declined all"), HasSubstr("not for me"))));
  }
}

TEST(AuditDomain, KeepsWithinTheLimitAndWhatTheInterfacePromises) {
  StandIn kernel(
      [](Call& c) {
        EXPECT_TRUE(c.extents.m <= 5 && c.extents.n <= 70 && c.extents.k <= 100 && c.extents.batch == 0);
        EXPECT_TRUE(is_dense(c.arrays[0].view()) &&
                    (is_dense(c.arrays[1].view()) || c.arrays[1].strides == Shape{1, c.extents.k}));
        EXPECT_TRUE(c.arrays[0].offset % 64 == 0 && c.arrays[1].offset % 64 == 0);
        return c.product();
      },
      DType::fp32, {.views = Views::transposed});
  EXPECT_TRUE(run(kernel, {.max_shape = {5, 70, 100}, .calls = 3000}).is_sound());
  EXPECT_EQ(kernel.calls().size(), 3000U);
  EXPECT_TRUE(audit_of(right, {.max_shape = {1, 1, 1}}).is_sound());
}

TEST(AuditRepeats, TheSeedAndTheCallsRepeatAnAuditThatWasStopped) {
  const auto faulty = [](Call& c) { return c.product(c.extents.m % 8 == 3 ? 1 : 0, c.extents.k); };
  StandIn kernel(faulty);
  const Report stopped =
      run(kernel, quick({.calls = 100000, .seed = 9}), {.should_stop = [&] { return kernel.calls().size() == 613; }});
  for (const std::uint64_t seed : {9, 10}) {
    StandIn again(faulty);
    run(again, quick({.calls = stopped.calls, .seed = seed}));
    EXPECT_EQ(std::equal(kernel.calls().begin(), kernel.calls().end(), again.calls().begin()), seed == 9);
  }
}

}  // namespace
}  // namespace ulpbench::audit::testing
