#include "core/server/maintenance.h"

#include "core/jobs/board.h"
#include "core/jobs/learning/queue.h"
#include "core/jobs/learning/tenant.h"
#include "core/jobs/submissions/submissions.h"
#include "core/jobs/submissions/tenant.h"
#include "core/jobs/uploads/tenant.h"
#include "core/jobs/uploads/uploads.h"
#include "core/mail/locator.h"
#include "core/repair/chunk_files.h"
#include "core/repair/purge.h"
#include "core/search/tenant.h"
#include "core/transfer/ledger.h"

namespace restante::server {
namespace {

struct AllTenants : Pinned {
  AllTenants(mail::Context& context, const search::Options& options) : index(context, options) {}

  mail::LocatorTenant locator;
  search::IndexTenant index;
  jobs::submissions::SubmissionTenant submissions;
  jobs::learning::Tenant learning;
  jobs::uploads::Tenant uploads;
  transfer::LedgerTenant imports;
  std::array<mail::Tenant*, 6> list{&locator, &index, &submissions, &learning, &uploads, &imports};
};

Result<void> rebuild_jobs(mail::Context& context) {
  TRY(jobs::Board(context, {}).rebuild());
  return {};
}

Result<void> rebuild_learning(mail::Context& context) { return jobs::learning::Queue(context).rebuild(); }

// Each gives the records of one kind their queue entries and hints again.
constexpr std::array queue_rebuilds{rebuild_jobs, jobs::submissions::rebuild, rebuild_learning,
                                    jobs::uploads::rebuild};

}  // namespace

Result<void> maintain(mail::Context& context, embedded::Store* chunks, Maintenance options,
                      repair::Report& report) {
  AllTenants tenants(context, options.search);
  options.scrub.tenants = options.sweep.tenants = tenants.list;
  if (options.user)
    return scrub_user(context, TRY(mail::Directory(context).find(*options.user)), options.scrub, report);
  // First, since a release that meets a wrong count can stop the store.
  if (chunks != nullptr) TRY(check_chunk_files(*chunks, report));
  TRY(scrub_all(context, options.scrub, report));
  if (options.sweeps && report.repairs()) {
    for (const auto rebuild : queue_rebuilds) report.add_failure(jobs::admin_space, rebuild(context));
  }
  return options.sweeps ? repair::sweep(context, options.sweep, report) : Result<void>();
}

Result<void> purge(mail::Context& context, std::string_view user) {
  AllTenants tenants(context, {});
  return repair::purge_user(context, tenants.list, user);
}

jobs::WithWorkshop workshops(mail::Context& context, const search::Options& search) {
  return [&](const auto& body) {
    return mail::Context::with(context.ports(), context.store(), context.limits(), [&](mail::Context& own) {
      AllTenants tenants(own, search);
      search::Service service(own, search);
      service.listen();
      return body(jobs::Workshop{own, service, tenants.list});
    });
  };
}

}  // namespace restante::server
