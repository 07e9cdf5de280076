#include "bench/runner/resume.hpp"

#include <fmt/format.h>

#include <map>
#include <set>

#include "bench/request/filter.hpp"
#include "io/results/result_file.hpp"

namespace ulpbench::bench {
namespace {

/// The device, build and cuBLAS settings, as text. A file has one context, so all its rows must share these.
std::string setting_of(const Context& context) {
  std::string text = fmt::format("{} with ulpbench {} {}", context.device.empty() ? "the replay" : context.device,
                                 context.version, context.commit);
  if (!context.cublas_version.empty()) text += ", cuBLAS " + context.cublas_version;
  if (!context.nvidia_tf32_override.empty()) text += ", NVIDIA_TF32_OVERRIDE=" + context.nvidia_tf32_override;
  if (!context.cublas_emulation.empty()) text += ", " + context.cublas_emulation;
  return text;
}

/// Removes the rows that must be measured again.
void forget_unusable_rows(const std::vector<Job>& jobs, std::vector<Row>& finished, const Platform& platform) {
  std::set<std::string> contended;
  std::map<std::string, io::Count> generator_of;
  for (const Row& row : finished) {
    generator_of[row_key(row)] = row.generator;
    if (row.contended == true) contended.insert(problem_key(row));
  }
  std::set<std::string> again;
  for (const auto& [problem, contenders] : jobs) {
    for (const Contender& contender : contenders) {
      const Row row = planned_row(problem, contender, platform);
      const std::string key = row_key(row);
      if (contended.contains(problem_key(row)) || generator_of[key] != row.generator) again.insert(key);
    }
  }
  std::erase_if(finished, [&](const Row& row) { return again.contains(row_key(row)); });
}

}  // namespace

std::string adopt_saved_rows(Run& run, const std::vector<std::filesystem::path>& files) {
  const Context now = run.context;
  std::set<std::string> keys;
  for (const std::filesystem::path& file : files) {
    if (!std::filesystem::exists(file)) continue;
    for (const Run& saved : io::load_runs(file)) {
      if (saved == Run{}) continue;  // A CSV file without rows has no context either.
      if (setting_of(saved.context) != setting_of(now)) {
        throw std::invalid_argument(
            fmt::format("--resume: {} comes from {}, and this run from {}; choose another --out", file.string(),
                        setting_of(saved.context), setting_of(now)));
      }
      run.context = saved.context;
      for (const Row& row : saved.rows) {
        if (keys.insert(row_key(row)).second) run.rows.push_back(row);
      }
    }
  }
  if (run.context.command.find(now.command) == std::string::npos) run.context.command += " && " + now.command;
  if (run.context.driver_version == now.driver_version) return {};
  return fmt::format("the file will keep naming driver {}, though this run has {}", run.context.driver_version,
                     now.driver_version);
}

void drop_finished_rows(std::vector<Job>& jobs, std::vector<Row>& finished, const Platform& platform) {
  forget_unusable_rows(jobs, finished, platform);
  std::map<std::string, std::string> mode_of;
  for (const Row& row : finished) mode_of[row_key(row)] = row.cublas_mode;
  drop_rows_if(jobs, [&](const Problem& problem, const Contender& contender) {
    const auto found = mode_of.find(row_key(planned_row(problem, contender, platform)));
    if (found == mode_of.end()) return false;
    if (found->second.empty() || found->second == platform.cublas_mode) return true;
    throw std::invalid_argument(fmt::format("--resume: {} was measured with --cublas {}; choose another --out",
                                            benchmark_name(problem, contender), found->second));
  });
}

}  // namespace ulpbench::bench
