#include "core/repair/chunk_files.h"

namespace restante::repair {

Result<void> check_chunk_files(embedded::Store& store, Report& report) {
  for (std::uint8_t part = 0; part < embedded::Store::parts; ++part) {
    const embedded::Reconciliation found = TRY(store.reconcile_chunks(part, report.repairs()));
    for (const std::string& address : found.stray) report.add({"", "stray_chunk", address, report.repairs()});
    for (const std::string& address : found.miscounted)
      report.add({"", "miscounted_chunk", address, report.repairs()});
    for (const std::string& address : found.missing) report.add({"", "missing_chunk", address});
  }
  return {};
}

}  // namespace restante::repair
