// Spoils result files and the texts of flags at random. Whatever reads them must answer, or refuse with a message for
// the user. Under AddressSanitizer this also finds reads out of bounds.
#include <gmock/gmock.h>

#include <array>

#include "bench/backend/backend.hpp"
#include "bench/request/request.hpp"
#include "bench/runner/run.hpp"
#include "io/results/fields.hpp"
#include "io/results/formats.hpp"
#include "io/results/result_file.hpp"
#include "report/compare.hpp"
#include "report/pick.hpp"
#include "report/report.hpp"
#include "report/rows/table.hpp"
#include "tests/report/special_rows.hpp"
#include "tests/support/mutator.hpp"
#include "tests/support/scratch.hpp"

namespace ulpbench::report {
namespace {

constexpr int kMutants = 300;

class Mutations : public ::testing::Test {
 protected:
  /// Any other exception fails the test. Some mutants must get an answer, or none got past the first check.
  template <class Use>
  void answer_or_refuse(const Use& use) {
    try {
      use();
      ++answered_;
    } catch (const std::invalid_argument& error) {
      EXPECT_THAT(error.what(), ::testing::HasSubstr(" "));  // std::stoi and its like give only their name.
      ++refused_;
    }
  }

  void TearDown() override {
    EXPECT_GT(answered_, 0);
    EXPECT_GT(refused_, 0);
  }

  /// As a file in which some fields hold another field's value, or an extreme one. Most such files are still read.
  std::string with_wrong_fields(io::Run run) {
    constexpr std::array kValues{"",    "0",   "-1", "1e-320",   "1e308",  "9223372036854775807",
                                 "0x0", "1x1", "x",  "function", "failed", "4611686018427387904x4x4"};
    const auto fields = io::row_fields();
    for (std::size_t edits = 1 + mutator.below(12); edits > 0; --edits) {
      const io::Row& donor = run.rows[mutator.below(run.rows.size())];
      io::Row& row = run.rows[mutator.below(run.rows.size())];
      const io::Field<io::Row>& spoilt = fields[mutator.below(fields.size())];
      const std::string value = mutator.below(2) == 0 ? spoilt.get(donor) : kValues.at(mutator.below(kValues.size()));
      try {
        io::Row changed;
        for (const io::Field<io::Row>& field : fields) field.set(changed, &field == &spoilt ? value : field.get(row));
        row = changed;
      } catch (const std::invalid_argument&) {
        continue;
      }
    }
    return io::to_json(run);
  }

  std::string with_wrong_bytes(const std::string& text) {
    constexpr std::array kPieces{",", ";", "\n", "\"", "{", "]", "null", "-", "9999999999", "e400", "x", "..", "2^"};
    return mutator.mutated(text, kPieces);
  }

  /// In turn with wrong fields, and as JSON and as CSV with wrong bytes.
  std::string spoilt_file(const io::Run& run, int turn) {
    if (turn % 4 < 2) return with_wrong_fields(run);
    return with_wrong_bytes(turn % 4 == 2 ? io::to_json(run) : io::to_csv(run));
  }

  ulpbench::testing::Mutator mutator;
  ulpbench::testing::Scratch scratch;

 private:
  int answered_ = 0;
  int refused_ = 0;
};

io::Run rows_of_every_kind() {
  using namespace ulpbench::testing;
  std::vector rows = raced_rows();
  for (const char* variant : {"bf16", "cublas-bf16"}) {
    std::ranges::copy(layer_rows(variant, 10, 1e-3, 128, 256, 16), std::back_inserter(rows));
  }
  for (const char* length : {"16", "32", "64", "128", "256"})
    rows.emplace_back(sum_row("kahan", 9, 1e-8)).shape = length;
  rows.push_back(with_split(product_row("fp16", 10, 1e-4), "2"));
  return run_of(rows);
}

TEST_F(Mutations, OfResultsAreUsedOrRefusedByEveryCommand) {
  const io::Run sample = rows_of_every_kind();
  const ProblemQuery queries[] = {{}, {.tokens = "16"}, {.function = "attention"}, {.op = "sum", .shape = "64"}};
  for (int turn = 0; turn < kMutants; ++turn) {
    const std::string mutant = spoilt_file(sample, turn);
    SCOPED_TRACE(mutant);
    Results results;
    answer_or_refuse([&] { results.runs = io::load_runs(scratch.write("rows", mutant)); });
    if (measurements_of(results.runs).empty()) continue;
    format_run(results.runs.front());
    page_data(results);
    const RunComparison comparison = compare({&sample, 1}, results.runs, {});
    format_comparison(comparison, 3);
    comparison_as_json(comparison);
    for (const ProblemQuery& query : queries) {
      answer_or_refuse([&] {
        const Pick found = pick(results, query, {.max_error = 1e-2});
        format_pick(found);
        pick_as_json(found);
      });
    }
  }
}

TEST_F(Mutations, OfAFileAreResumedWithEveryRowOrRefused) {
  const auto backend = bench::make_model_backend(Arch::hopper);
  const auto jobs = bench::plan_jobs({.variants = {"bf16"}, .layers = {"4x8"}, .tokens = {"2"}}, backend->platform());
  const io::Run sample = bench::run_jobs(jobs, *backend).run;
  for (int turn = 0; turn < kMutants; ++turn) {
    const std::string mutant = spoilt_file(sample, turn);
    SCOPED_TRACE(mutant);
    answer_or_refuse([&] {
      const bench::RunOptions options{.out = {scratch.write("rows.json", mutant)}, .resume = true};
      const io::Run resumed = bench::run_jobs(jobs, *backend, options).run;
      format_run(resumed);
      for (const io::Row& row : sample.rows) EXPECT_EQ(std::ranges::count(resumed.rows, row_key(row), io::row_key), 1);
    });
  }
}

TEST_F(Mutations, OfFlagsGiveUsableProblemsOrAreRefused) {
  using bench::Request;
  const Request of_layers{.variants = {"bf16"}, .splits = {"12"}, .layers = {"2^4x16..64"}, .tokens = {"100..400"}};
  const Request of_shapes{.variants = {"bf16"}, .shapes = {"3x2^5x16..64x20..80"}};
  const std::pair<const Request*, std::vector<std::string> Request::*> flags[] = {{&of_layers, &Request::layers},
                                                                                  {&of_layers, &Request::tokens},
                                                                                  {&of_layers, &Request::splits},
                                                                                  {&of_shapes, &Request::shapes}};
  for (int turn = 0; turn < 10 * kMutants; ++turn) {
    const auto [sample, flag] = flags[turn % std::size(flags)];
    Request request = *sample;
    std::string& text = (request.*flag).front();
    text = with_wrong_bytes(text);
    SCOPED_TRACE(text);
    answer_or_refuse([&] {
      const std::vector<bench::Job> jobs = bench::plan_jobs(request, {Arch::hopper, false});
      EXPECT_FALSE(jobs.empty());
      for (const bench::Job& job : jobs) EXPECT_THAT(job.problem.shape, ::testing::Each(::testing::Ge(0)));
    });
  }
}

}  // namespace
}  // namespace ulpbench::report
