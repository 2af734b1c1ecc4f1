#include "tools/restante/commands/transfer_report.h"

#include <fmt/format.h>
#include <sysexits.h>

#include "io/counted.h"
#include "tools/restante/commands/commands.h"
#include "tools/restante/commands/terminal.h"

namespace restante::program {

PrintedReport::PrintedReport(bool as_json) : as_json_(as_json) {
  report_.on_remark = [this](const transfer::Report::Remark& it) {
    show_progress("");
    if (as_json_) {
      remarks_.push_back({{"failure", it.is_failure}, {"place", it.place}, {"text", it.text}});
    } else {
      const std::string place = it.text.starts_with(it.place) ? "" : it.place + ": ";
      complain({.message = as_column((it.is_failure ? "" : "note: ") + place + it.text)}, EX_OK);
    }
  };
  report_.on_progress = [this](const std::string& folder) {
    show_progress(fmt::format("{}; {}", counted(report_.counts.copied + report_.counts.unchanged, "message"),
                              as_column(folder)));
  };
}

int PrintedReport::finish(const Result<void>& done, std::optional<std::uint64_t> snapshot) {
  show_progress("");
  const transfer::Report::Counts& counts = report_.counts;
  if (as_json_) {
    nlohmann::json all{
        {"complete", done.has_value()},  {"folders", counts.folders},     {"copied", counts.copied},
        {"unchanged", counts.unchanged}, {"reflagged", counts.reflagged}, {"expunged", counts.expunged},
        {"bytes", counts.bytes},         {"failures", counts.failures},   {"remarks", remarks_}};
    if (snapshot) all["snapshot"] = *snapshot;
    print_json(all);
  } else if (done) {
    if (snapshot) std::cout << fmt::format("snapshot {}: ", *snapshot);
    std::cout << fmt::format("{}, {} copied ({}), {} unchanged", counted(counts.folders, "folder"),
                             counted(counts.copied, "message"), counted(counts.bytes, "byte"),
                             counts.unchanged);
    if (counts.reflagged > 0) std::cout << fmt::format(", {} with new flags", counts.reflagged);
    if (counts.expunged > 0) std::cout << fmt::format(", {} expunged", counts.expunged);
    std::cout << fmt::format(", {}\n", counted(counts.failures, "failure"));
  }
  if (!done) return exit_status(fail(done.error().code, as_column(done.error().message)));
  return counts.failures > 0 ? EX_DATAERR : EX_OK;
}

}  // namespace restante::program
