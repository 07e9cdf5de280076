#include "bench/gpu/checks.hpp"

#include <fmt/format.h>

#include "bench/runner/diagnosis.hpp"
#include "bench/runner/plans.hpp"

namespace ulpbench::bench {

DeviceProduct Checker::product() const {
  const Problem& problem = device_.problem;
  return {.extents = gemm_extents(problem),
          .a = device_.operands[0].data(),
          .b = device_.operands[1].data(),
          .result = device_.result.array().data,
          .operand_type = problem.stored,
          .result_type = problem.result,
          .layout = problem.layout};
}

std::string Checker::describe_outliers(const Outliers& outliers, std::string_view fault) const {
  const Shape shape = result_shape(device_.problem);
  std::string place;
  auto rest = static_cast<std::int64_t>(outliers.first);
  for (auto extent = shape.rbegin(); extent != shape.rend(); rest /= *extent++) {
    place = fmt::format("[{}]{}", rest % *extent, place);
  }
  const DeviceArray& result = device_.result.array();
  return fmt::format("{} of {} elements {}; the first, result{}, is {:.9g}", outliers.count, result.size, fault, place,
                     download_element(result, outliers.first));
}

Verdict Checker::compare_with(const DeviceArray& replay) const {
  const Outliers outliers = inspector_.compare(device_.result.array(), replay.data);
  if (outliers.count == 0) return {.matches_replay = true};
  return {fmt::format("{} and should be {:.9g}", describe_outliers(outliers, "differ from the replay"),
                      download_element(replay, outliers.first)),
          false};
}

Verdict Checker::compare_with_gemm_replay(const Contender& contender) const {
  const DeviceArray& result = device_.result.array();
  const DeviceBuffer replay(result.size * size_of(result.type));
  DeviceProduct replayed = product();
  replayed.result = replay.data();
  replay_on_device(contender.variant->gemm(), gemm_options(device_.problem, contender, arch_, {}).order, replayed);
  return compare_with({replay.data(), result.type, result.size});
}

Verdict Checker::screen_gemm(const Contender& contender) const {
  const Problem& problem = device_.problem;
  DeviceProduct screened = product();
  std::vector<DeviceBuffer> converted;
  if (contender.variant && (contender.variant->gemm().scaled || contender.variant->gemm().split)) {
    for (const Operand which : {Operand::a, Operand::b}) {
      const Tensor& stored = host_.stored[converted.size()];
      converted.emplace_back(converted_operand(contender.variant->gemm(), which, stored, problem.layout).bytes());
    }
    screened.a = converted[0].data();
    screened.b = converted[1].data();
    screened.operand_type = DType::fp64;
  }
  std::optional<Outliers> fewest;
  for (const Screen& screen : screens_for(contender.variant, problem.stored, problem.result)) {
    const Outliers outliers = inspector_.screen(screened, screen);
    if (outliers.count == 0) return {};
    if (!fewest || outliers.count < fewest->count) fewest = outliers;
  }
  const std::string_view arithmetic = contender.variant ? contender.variant->name : "fp32, tf32, fp16 or bf16";
  return {describe_outliers(*fewest, fmt::format("are further off than {} can be in any order", arithmetic))};
}

Verdict Checker::check_gemm(const Contender& contender) const {
  if (contender.origin() == Origin::ours) return compare_with_gemm_replay(contender);
  Verdict verdict = screen_gemm(contender);
  if (verdict.failure || !contender.variant || contender.variant->peer) return verdict;
  try {
    // Equal bits are worth knowing, but another order is no fault.
    if (!compare_with_gemm_replay(contender).failure) verdict.matches_replay = true;
  } catch (const std::invalid_argument&) {  // This GPU has no replay of the intended arithmetic.
    return {};
  }
  return verdict;
}

Verdict Checker::check_reduction(const Contender& contender, const Truth& truth) const {
  const Problem& problem = device_.problem;
  const bool ours = contender.origin() == Origin::ours;
  // Integers have one right sum in any order.
  if (problem.op == Operation::sum && is_float(problem.stored) &&
      !(ours && is_deterministic(contender.variant->sum(), problem.stored))) {
    return {truth.screen_sum(download(device_.result.array(), result_shape(problem)), contender)};
  }
  const Tensor replay = replay_reduction(problem, contender, host_);
  const DeviceBuffer uploaded(replay.bytes());
  return compare_with({uploaded.data(), replay.dtype(), replay.size()});
}

Verdict Checker::check_result(const Contender& contender, const Truth& truth) const {
  const Problem& problem = device_.problem;
  Verdict verdict = problem.op == Operation::gemm ? check_gemm(contender) : check_reduction(contender, truth);
  if (verdict.failure && contender.user) {
    const Tensor result = download(device_.result.array(), result_shape(problem));
    *verdict.failure += ". Diagnosis: " + diagnose(problem, host_, result, arch_);
  }
  return verdict;
}

bool Checker::check_and_restore_operands() const {
  bool intact = true;
  for (std::size_t i = 0; i < host_.stored.size(); ++i) {
    const Tensor& operand = host_.stored[i];
    const DeviceArray array{device_.operands[i].data(), operand.dtype(), operand.size()};
    const Hash found = inspector_.hash(array);
    upload(array.data, operand.bytes());
    intact &= inspector_.hash(array) == found;
  }
  return intact;
}

}  // namespace ulpbench::bench
