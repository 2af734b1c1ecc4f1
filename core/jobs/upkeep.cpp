#include "core/jobs/upkeep.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/jobs/last_runs.h"
#include "core/jobs/retention.h"
#include "core/mail/sharing/sharing.h"
#include "core/repair/grants.h"
#include "core/repair/names.h"
#include "core/repair/recount.h"
#include "core/repair/scrub.h"
#include "core/repair/store_checks.h"
#include "core/search/indexer.h"

namespace restante::jobs {
namespace {

using NameState = mail::NameRecord::State;
using Named = std::pair<std::string, mail::NameRecord>;

class Upkeep : Pinned {
 public:
  Upkeep(const JobContext& job_context, const Plan& plan, Checkpoint& checkpoint)
      : job_context_(job_context),
        request_(plan.request),
        planned_(plan.made),
        checkpoint_(checkpoint),
        report_(
            request_.repairs || request_.kind == Kind::quota_recount || request_.kind == Kind::acl_reconcile,
            std::bind_front(&Upkeep::note, this)),
        scrub_{.grace = job_context.context.limits().grace,
               .skip_idle = request_.skips_idle,
               .object_owners = job_context.object_owners,
               .has_other_source = job_context.has_other_source,
               .on_idle = [&checkpoint] { ++checkpoint.skipped; }} {}

  Result<void> on_entry(const std::string& name, const mail::NameRecord& entry) {
    TRY(sleep_for(0s));
    const bool is_active = entry.state == NameState::active;
    checkpoint_.accounts += is_active ? 1 : 0;
    if (request_.kind == Kind::scrub) {
      scrub_entry(job_context_.context, name, entry, scrub_, report_, postponed_);
      return {};
    }
    mail::Account account(job_context_.context, entry.account);
    return is_active ? tolerate(Errc::no_account, on_account(account, name)) : Result<void>();
  }

  // The directory is walked in the order of its names, so the last one that is done says where to go on.
  Result<void> on_all(const Options& options, const Save& save) {
    if (request_.kind == Kind::scrub && checkpoint_.after.empty()) {
      report_.add_failure("", check_store(job_context_.context, false, report_));
      report_.add_failure("", check_lost_addresses(job_context_.context, false, report_));
      TRY(sleep_for(0s));
    }
    std::vector<Named> page;
    const auto do_page = [&]() -> Result<void> {
      TRY(for_each_index(page.size(), options.accounts_at_once,
                         [&](std::size_t i) { return on_one_of_many(page[i]); }));
      TRY(finish_postponed());
      if (!page.empty()) checkpoint_.after = page.back().first;
      page.clear();
      return save(checkpoint_);
    };
    const auto take = [&](const std::string& name, const mail::NameRecord& entry) {
      if (entry.state != NameState::purged) page.emplace_back(name, entry);
      return page.size() < options.accounts_per_checkpoint ? Result<void>() : do_page();
    };
    const Result<void> walked = mail::Directory(job_context_.context).for_each_entry(take, checkpoint_.after);
    TRY(tolerate(Errc::corrupt, walked));
    report_.add_failure("", walked);
    if (!page.empty()) TRY(do_page());
    TRY(on_one_of_many({"~public", {.account = mail::public_account, .state = NameState::active}}));
    --checkpoint_.accounts;  // The public folders are none.
    TRY(finish_postponed());
    record_batch();
    return {};
  }

  Result<void> finish_postponed() {
    return scrub_postponed(job_context_.context, std::exchange(postponed_, {}), scrub_, report_);
  }

 private:
  void record_batch() const {
    if (request_.kind != Kind::scrub && request_.kind != Kind::retention) return;
    record_run(job_context_.context, request_.kind == Kind::scrub ? Routine::scrub : Routine::retention,
               {.findings = checkpoint_.findings,
                .left_wrong = checkpoint_.left_wrong,
                .near_quota = checkpoint_.near_quota});
  }

  // One account's trouble does not stop the others.
  Result<void> on_one_of_many(const Named& named) {
    const Result<void> done = on_entry(named.first, named.second);
    if (is_cancelled()) return fail(Errc::cancelled);
    report_.add_failure(named.first, done);
    return {};
  }

  Result<void> on_account(mail::Account& account, const std::string& name) {
    switch (request_.kind) {
      case Kind::index_check: {
        Result<void> checked = check_index(job_context_.search, account.id());
        if (!failed_with(checked, Errc::corrupt)) return checked;
        report_.add({name, "damaged_index", checked.error().message},
                    [&] { return complete_index(job_context_.search, account, search::Task::mend); });
        return {};
      }
      case Kind::index_rebuild:
        return complete_index(job_context_.search, account, search::Task::rebuild);
      case Kind::quota_recount:
        return recount(account, name, report_);
      case Kind::acl_reconcile:
        return reconcile_grants(account, name, report_);
      case Kind::retention:
        // One clock that runs ahead then removes no mail early, unless it both posts and runs the job.
        return apply_retention(job_context_.retention, account, name,
                               std::min(planned_, job_context_.context.now()), checkpoint_);
      default:
        return fail(Errc::unsupported, "this program does not know the kind of the job");
    }
  }

  void note(const repair::Finding& it) {
    ++checkpoint_.findings;
    checkpoint_.left_wrong += it.repaired ? 0 : 1;
    checkpoint_.note(fmt::format("{} {} account={:?} {:?}", it.repaired ? "repaired" : "wrong", it.kind,
                                 it.account, it.detail));
  }

  const JobContext& job_context_;
  const Request& request_;
  WallTime planned_;
  Checkpoint& checkpoint_;
  repair::Report report_;
  repair::ScrubOptions scrub_;
  std::vector<mail::User> postponed_;
};

}  // namespace

Result<void> keep_up(const JobContext& job_context, const Options& options, const Plan& plan,
                     Checkpoint& checkpoint, const Save& save) {
  if (plan.request.kind == Kind::retention && !job_context.retention.is_the_sites)
    return fail(Errc::invalid, "the site's retention rules are not known here");
  Upkeep upkeep(job_context, plan, checkpoint);
  if (plan.request.is_batch()) return upkeep.on_all(options, save);
  const mail::NameRecord entry = TRY(mail::Directory(job_context.context).read_entry(plan.request.user));
  if (entry.state != NameState::active || entry.account != plan.account)
    return fail(Errc::conflict, "the account has been purged or renamed");
  TRY(upkeep.on_entry(plan.request.user, entry));
  TRY(upkeep.finish_postponed());
  return sleep_for(0s);  // What a cancelled scrub has found says nothing of the account.
}

}  // namespace restante::jobs
