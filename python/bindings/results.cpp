// The rows of a run, as text, as files and as the report page.
#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>

#include "io/file_lock.hpp"
#include "io/results/backup.hpp"
#include "io/results/formats.hpp"
#include "io/results/result_file.hpp"
#include "io/whole_file.hpp"
#include "python/bindings/scopes.hpp"
#include "report/report.hpp"
#include "report/rows/table.hpp"

namespace nb = nanobind;

namespace ulpbench::python {
namespace {

/// Returns a note for the user, or nothing.
std::string save(const io::Run& run, const std::filesystem::path& file) {
  io::check_savable(file);
  const io::FileLock lock(file);
  io::BackedUpFile saved(file);
  saved.save(run);
  return saved.note();
}

void write_report(const io::Run& run, const std::filesystem::path& file) {
  report::check_page_name(file);
  io::write_atomically(file, report::report_page({{run}}));
}

}  // namespace

void bind_results(nb::module_& module) {
  const nb::call_guard<InLibrary> in_library;
  nb::class_<io::Run>(module, "Run")
      .def("to_text", report::format_run, in_library)
      .def("to_json", io::to_json, in_library)
      .def("save", save, in_library)
      .def("report", write_report, in_library);
}

}  // namespace ulpbench::python
