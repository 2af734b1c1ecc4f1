#pragma once

#include "core/transfer/report.h"
#include "io/port.h"
#include "tools/restante/commands/json.h"

namespace restante::program {

// Prints remarks as they come and a summary at the end, or all as one JSON object.
class PrintedReport : Pinned {
 public:
  explicit PrintedReport(bool as_json);

  transfer::Report& report() { return report_; }
  // Returns the exit status, which is not 0 if anything was left out.
  int finish(const Result<void>& done, std::optional<std::uint64_t> snapshot = {});

 private:
  bool as_json_;
  transfer::Report report_;
  nlohmann::json remarks_ = nlohmann::json::array();
};

}  // namespace restante::program
