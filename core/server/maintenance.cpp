#include "core/server/maintenance.h"

#include "core/access/catalog.h"
#include "core/delivery/quota_warnings.h"
#include "core/jobs/job_store.h"
#include "core/jobs/learning/object_owner.h"
#include "core/jobs/learning/queue.h"
#include "core/jobs/submissions/object_owner.h"
#include "core/jobs/submissions/submissions.h"
#include "core/jobs/uploads/object_owner.h"
#include "core/jobs/uploads/uploads.h"
#include "core/mail/changes/locator.h"
#include "core/repair/conversion.h"
#include "core/repair/purge.h"
#include "core/repair/store_checks.h"
#include "core/search/object_owner.h"
#include "core/server/server.h"
#include "core/transfer/import_journal.h"
#include "core/undo/held_mail.h"

namespace restante::server {
namespace {

struct AllObjectOwners : Pinned {
  AllObjectOwners(mail::Context& context, const search::Options& options) : index(context, options) {}

  mail::LocatorOwner locator;
  search::IndexOwner index;
  jobs::submissions::SubmissionOwner submissions;
  jobs::learning::ObjectOwner learning;
  jobs::uploads::ObjectOwner uploads;
  transfer::JournalOwner imports;
  undo::HeldMailOwner held_mail;
  // A restore asks them in this order, and the submissions would take the first one's records for newer ones
  // of their own.
  std::array<mail::ObjectOwner*, 7> list{&held_mail, &locator, &index,  &submissions,
                                         &learning,  &uploads, &imports};
};

Result<void> rebuild_jobs(mail::Context& context) {
  TRY(jobs::JobStore(context, {}).rebuild());
  return {};
}

Result<void> rebuild_learning(mail::Context& context) { return jobs::learning::Queue(context).rebuild(); }

// Each gives the records of one kind their queue entries and hints again.
constexpr std::array queue_rebuilds{rebuild_jobs, jobs::submissions::rebuild, rebuild_learning,
                                    jobs::uploads::rebuild};

Result<std::vector<mail::MailboxEntry>> list_as_clients_do(mail::Account& account) {
  // A client's list goes on despite damage, and may then give a use to the wrong mailbox.
  TRY(account.read_state());
  access::Principal owner{account};
  std::vector<mail::MailboxEntry> entries;
  for (access::ListedMailbox& it : TRY(access::list_mailboxes(owner, true)))
    entries.push_back(std::move(it.entry));
  return entries;
}

jobs::Retention retention_of(const Config& config, bool is_the_sites) {
  const delivery::QuotaWarnings warnings{config.quota_warning_levels, config.hostname};
  return {is_the_sites, config.retention, list_as_clients_do,
          [warnings](mail::Account& account) { return review_quota(account, warnings); }};
}

}  // namespace

Result<void> maintain(mail::Context& context, Maintenance options, repair::Report& report) {
  AllObjectOwners object_owners(context, options.search);
  options.scrub.object_owners = options.sweep.object_owners = object_owners.list;
  auth::Users users(context, options.auth);
  options.scrub.has_other_source = std::bind_front(&auth::Users::has_other_source, &users);
  if (options.user) {
    const auth::KnownUser user = TRY(users.look_up(*options.user));
    if (!user.account) return {};
    return scrub_user(context, TRY(mail::Directory(context).find(user.name)), options.scrub, report);
  }
  if (report.repairs()) TRY(tolerate(Errc::no_space, tolerate(Errc::busy, repair::convert_store(context))));
  std::set<std::uint8_t> flawed_parts;
  if (options.checks_store) TRY(check_store(context, options.sweeps, report, &flawed_parts));
  TRY(scrub_all(context, options.scrub, report));
  TRY(check_store_again(context, flawed_parts, report));
  if (options.sweeps) report.add_failure("", check_shared_objects(context, report));
  if (options.sweeps && report.repairs()) {
    for (const auto rebuild : queue_rebuilds) report.add_failure(jobs::admin_space, rebuild(context));
  }
  return options.sweeps ? repair::sweep(context, options.sweep, report) : Result<void>();
}

Result<void> with_object_owners(mail::Context& context, const search::Options& search,
                                const std::function<Result<void>(mail::ObjectOwners)>& body) {
  AllObjectOwners object_owners(context, search);
  return body(object_owners.list);
}

Result<void> purge(mail::Context& context, std::string_view user) {
  AllObjectOwners object_owners(context, {});
  return repair::purge_user(context, object_owners.list, user);
}

jobs::WithJobContext job_contexts(mail::Context& context, const Config& config, bool is_the_sites) {
  return [&context, &config, is_the_sites](const auto& body) {
    return mail::Context::with(
        context.ports(), context.unchecked_store(), context.limits(), [&](mail::Context& own) {
          own.history_listener() = context.history_listener();
          AllObjectOwners object_owners(own, config.search);
          search::Service service(own, config.search);
          service.listen();
          delivery::watch_quotas(own, {config.quota_warning_levels, config.hostname, true});
          auth::Users users(own, config.auth);
          return body(jobs::JobContext{own, service, object_owners.list,
                                       std::bind_front(&auth::Users::has_other_source, &users),
                                       retention_of(config, is_the_sites)});
        });
  };
}

}  // namespace restante::server
