#include "core/transfer/unpack.h"

#include <fmt/format.h>
#include <sysexits.h>

#include <filesystem>
#include <iostream>

#include "io/counted.h"
#include "tools/restante/commands/commands.h"
#include "tools/restante/store/store.h"

namespace restante::program {

int unpack(const std::string& from, const std::string& to) {
  namespace fs = std::filesystem;
  std::vector<std::string> files;
  std::error_code error;
  if (fs::is_regular_file(from, error)) {
    files = {from};
  } else {
    for (fs::recursive_directory_iterator it(from, error), end; !error && it != end; it.increment(error)) {
      if (it->is_regular_file(error)) files.push_back(it->path());
    }
  }
  if (error) return complain({.message = from + ": " + error.message()}, EX_NOINPUT);
  transfer::Report report;
  report.on_remark = [](const transfer::Report::Remark& it) {
    complain({.message = it.place + ": " + it.text}, EX_OK);
  };
  const Result<void> done =
      with_ports([&](const Ports& ports) { return transfer::unpack(ports.disk, files, to, report); });
  if (failed_with(done, Errc::not_found)) return complain(done.error(), EX_NOINPUT);
  if (done) std::cout << counted(report.counts.copied, "message") << " written\n";
  return done && report.counts.failures > 0 ? EX_DATAERR : exit_status(done);
}

}  // namespace restante::program
