#include <fmt/format.h>
#include <sysexits.h>

#include "core/jobs/last_runs.h"
#include "tools/restante/commands/commands.h"
#include "tools/restante/commands/json.h"
#include "tools/restante/store/store.h"

namespace restante::program {

int scrub(const Settings& settings, server::Maintenance options, bool repairs, bool as_json) {
  options.search = settings.server.search;
  options.auth = settings.server.auth;
  std::uint64_t accounts = 0;
  options.scrub.on_account = [&](const std::string& name) {
    show_progress(fmt::format("account {}: {}", ++accounts, name));
  };
  options.sweep.on_stage = [](const std::string& stage) { show_progress("sweep: " + stage); };
  nlohmann::json findings = nlohmann::json::array();
  repair::Report report(repairs, [&](const repair::Finding& it) {
    show_progress("");
    if (as_json) {
      findings.push_back(
          {{"account", it.account}, {"kind", it.kind}, {"detail", it.detail}, {"repaired", it.repaired}});
    } else {
      std::cout << fmt::format("{} {} account={:?} {:?}\n", it.repaired ? "repaired" : "wrong", it.kind,
                               it.account, it.detail)
                << std::flush;
    }
  });
  const Result<void> done =
      with_mail(settings, embedded::Role::command, [&](mail::Context& context) -> Result<void> {
        TRY(maintain(context, options, report));
        if (!options.user)
          record_run(context, jobs::Routine::scrub,
                     {.findings = report.found(), .left_wrong = report.left_wrong()});
        return {};
      });
  show_progress("");
  if (as_json) {
    print_json({{"complete", done.has_value()}, {"left_wrong", report.left_wrong()}, {"findings", findings}});
  } else if (done) {
    std::cout << fmt::format("{} found, {} left wrong\n", report.found(), report.left_wrong());
  }
  return done && report.left_wrong() > 0 ? EX_DATAERR : exit_status(done);
}

}  // namespace restante::program
