// Operators plan, apply and cancel jobs while mail arrives and the nemesis strikes the servers that run them.
// Every job ends, and a key names one job. A job removes what its plan named and nothing else, and one that
// has drifted or never began removes nothing. A batch counts each account once, however often it is taken
// over. In the end nothing is kept.

#include "core/jobs/job_store.h"
#include "core/mail/account/directory.h"
#include "core/mail/account/registry.h"
#include "core/mail/mailbox/mailbox_view.h"
#include "core/mail/write/upload.h"
#include "scenarios/harness/nemesis.h"
#include "scenarios/scenario.h"
#include "scenarios/workloads/workloads.h"
#include "sim/host.h"

namespace restante::scenarios::jobs_workload {
namespace {

using jobs::Job;
using jobs::JobStore;
using jobs::Kind;
using jobs::State;
using mail::Context;
using mail::UidSet;

constexpr std::size_t idle_accounts = 5;

// One job that removes mail, in an account of its own. The mailbox begins with the UIDs 1 to 3, of which an
// expunge means the first two.
struct Case {
  jobs::Request request;
  mail::MailboxRef mailbox;
  std::optional<WallTime> planned;
  bool is_applied = false;
  bool must_drift = false;
  bool must_not_begin = false;
  std::optional<mail::Uid> late;  // Acknowledged, and not in the plan.
};

Result<mail::Uid> deliver(Context& context, const mail::MailboxRef& mailbox, std::string_view subject) {
  mail::Upload upload(context, {&mailbox, 1});
  upload.write(fmt::format("Subject: {}\r\n\r\n", subject));
  return TRY(upload.commit({}, {}).front()).uid;
}

class Jobs : Pinned {
 public:
  Jobs(sim::World& world, Cluster& cluster) : world_(world), random_(world.workload()), cluster_(cluster) {}

  static jobs::Options draw_jobs(Random& random) {
    return {.scrub_interval = random.one_in(2) ? 0h : 2h,
            .retention_interval = 0h,
            .jobs_at_once = random.between(1, 3),
            .accounts_at_once = random.between(1, 3),
            .accounts_per_checkpoint = random.between(1, 3),
            .lease = 10min,
            .poll = 30min,
            .plan_lifetime = 24h,
            // Beyond what the clock faults of a run add up to: a job that has ended may go by the wall clock.
            .retention = 24h * 365};
  }

  Result<void> set_up() {
    TRY(cluster_.wait_until_ready());
    TRY(cluster_.run_anywhere("set-up", [this](Context& context) -> Result<void> {
      for (std::size_t i = 0; i < idle_accounts; ++i)
        TRY(mail::Directory(context).add(fmt::format("idle{}", i), "hash"));
      for (const Kind kind : {Kind::expunge, Kind::mailbox_delete, Kind::purge}) TRY(add_case(context, kind));
      return {};
    }));
    return reuse_a_key();
  }

  Result<void> run(Nemesis& nemesis) {
    TRY(sleep_for(1s));
    for (std::size_t server = 0; server < cluster_.size(); ++server)
      cluster_.host_of(server).power_cut();  // To be haunted.
    in_parallel(cases_.size() + 1, [this](std::size_t own) {
      if (!takes_step(world_, "operator", own)) return;

      (void)report_violation(world_, own < cases_.size() ? operate(cases_[own]) : post_batch());
    });
    TRY(sleep_for(random_.between(0min, 40min)));
    nemesis.stop_faults();
    TRY(cluster_.reboot());
    // An entry that a fast clock has written is due that much later.
    Result<void> judged = fail(Errc::busy);
    for (int hour = 0; hour < 22 && failed_with(judged, Errc::busy); ++hour) {
      TRY(sleep_for(hour == 0 ? 31min : 1h));
      judged = with_board("judge", std::bind_front(&Jobs::judge, this));
    }
    if (failed_with(judged, Errc::busy)) return violation("{}", judged.error().message);
    TRY(judged);
    return with_board("expire", expire_all);
  }

 private:
  Result<void> with_board(const std::string& name, const std::function<Result<void>(JobStore&)>& command) {
    return cluster_.run_anywhere(name, [&](Context& context) {
      JobStore job_store(context, cluster_.setup().jobs);
      return command(job_store);
    });
  }

  Result<void> insist(const std::string& name, const std::function<Result<void>(JobStore&)>& command) {
    Result<void> done = fail(Errc::busy);
    for (int tries = 0; tries < 4 && !done; ++tries)
      done = report_violation(world_, with_board(name, command));
    return done;
  }

  Result<void> add_case(Context& context, Kind kind) {
    Case it{.request = {.kind = kind, .user = std::string(name_of(kind))}};
    if (kind != Kind::purge) it.request.mailbox = "Box";
    if (kind == Kind::expunge) it.request.text = "doomed";
    mail::Account account(context, TRY(mail::Directory(context).add(it.request.user, "hash")).account);
    it.mailbox = TRY(create_mailbox(account, "Box"));
    for (const char* subject : {"doomed", "Doomed", "kept"}) TRY(deliver(context, it.mailbox, subject));
    cases_.push_back(std::move(it));
    return {};
  }

  // Rivals expire a job and use its key again. A slow one must not take the new job for the old.
  Result<void> reuse_a_key() {
    const jobs::Request request{.user = "idle0"};
    const std::string id = JobStore::id_for("again");
    TRY(with_board("post", [&](JobStore& job_store) -> Result<void> {
      TRY(job_store.cancel(TRY(job_store.post(request, false, "again")).id));
      return {};
    }));
    world_.odds() = {.disk_stall = 4, .rados_stall = 4};
    bool is_planned = false;
    // It posts nothing itself, which would hide what it has removed.
    const auto expire_slowly = [&](Context& context) {
      return jobs::Records<Job>(context, "job").remove_if(id, [this](const Job& job) {
        return sleep_for(1ms * draw_magnitude(random_, 16)) && has_ended(job.state);
      });
    };
    in_parallel(3, [&](std::size_t rival) {
      (void)cluster_.run_anywhere("rival", [&](Context& context) -> Result<void> {
        if (rival == 0) return expire_slowly(context);
        JobStore job_store(context, {.retention = 0s});
        (void)job_store.visit({WallTime(), id});
        is_planned = TRY(job_store.post(request, false, "again")).job.state == State::planned || is_planned;
        return {};
      });
    });
    world_.odds() = {};
    return with_board("find", [&](JobStore& job_store) -> Result<void> {
      if (is_planned && failed_with(job_store.find(id), Errc::not_found))
        return violation("a new job has been expired");
      return {};
    });
  }

  Result<void> operate(Case& it) {
    const std::string id = JobStore::id_for(it.request.user);
    const auto post = [&](JobStore& job_store) -> Result<void> {
      const WallTime made = TRY(job_store.post(it.request, false, it.request.user)).job.plan.made;
      if (it.planned.value_or(made) != made) return violation("one key has made two jobs");
      it.planned = made;
      return {};
    };
    const auto deliver_late = [&](JobStore& job_store) -> Result<void> {
      it.late = TRY(deliver(job_store.context(), it.mailbox, "doomed too"));
      return {};
    };
    TRY(insist("plan", post));
    const std::uint64_t twist = random_.below(6);
    if (twist == 0) it.must_drift = with_board("deliver", deliver_late).has_value();
    TRY(insist("apply", [&](JobStore& job_store) -> Result<void> {
      TRY(job_store.apply(id));
      it.is_applied = true;
      return {};
    }));
    TRY(sleep_for(random_.between(0ms, 5ms)));
    if (twist == 1 && it.request.kind != Kind::purge) return with_board("deliver", deliver_late);
    if (twist != 2) return insist("plan", post);
    return with_board("cancel", [&](JobStore& job_store) -> Result<void> {
      it.must_not_begin = !TRY(job_store.cancel(id)).checkpoint.is_confirmed;
      return {};
    });
  }

  Result<void> post_batch() {
    const jobs::Request request{.kind = random_.pick(batch_kinds)};
    return insist("batch", [&](JobStore& job_store) -> Result<void> {
      TRY(job_store.post(request, true, "batch"));
      is_batch_posted_ = true;
      return {};
    });
  }

  // Errc::busy while it has not ended.
  static Result<std::optional<Job>> outcome_of(JobStore& job_store, const std::string& key, bool must_exist) {
    const Result<Job> job = job_store.find(JobStore::id_for(key));
    if (failed_with(job, Errc::not_found) && must_exist) return violation("the job {} is lost", key);
    TRY(tolerate(Errc::not_found, job));
    if (!job) return std::nullopt;
    if (job->state != State::planned && !has_ended(job->state))
      return fail(Errc::busy, "the job " + key + " does not end");
    if (job->state == State::failed) return violation("the job {} has failed: {}", key, job->error);
    return *job;
  }

  Result<void> judge(JobStore& job_store) {
    for (const Case& it : cases_) {
      const std::optional<Job> job = TRY(outcome_of(job_store, it.request.user, it.planned.has_value()));
      if (it.is_applied && job.value().state == State::planned)
        return violation("an applied job is only planned");
      TRY(judge_mail(job_store.context(), it, job.value_or(Job{})));
    }
    const std::optional<Job> batch = TRY(outcome_of(job_store, "batch", is_batch_posted_));
    // The purge may come before or after.
    const std::size_t all = idle_accounts + cases_.size();
    if (batch && batch->checkpoint.accounts != all && batch->checkpoint.accounts != all - 1)
      return violation("a batch has counted {} of {} accounts", batch->checkpoint.accounts, all);
    return {};
  }

  static Result<void> judge_mail(Context& context, const Case& it, const Job& job) {
    const std::string_view kind = name_of(it.request.kind);
    mail::Account account(context, it.mailbox.account);
    const bool exists = TRY(account.is_active(it.mailbox.id));
    const UidSet left = exists ? TRY(mail::MailboxView::open(context, it.mailbox)).uids() : UidSet();
    const bool may_have_begun = job.checkpoint.is_confirmed && job.state != State::drifted;
    if (may_have_begun && (it.must_drift || it.must_not_begin))
      return violation("the {} has begun all the same", kind);
    if (it.late && !left.contains(*it.late)) return violation("the {} has taken mail that came later", kind);

    const UidSet meant = it.request.kind == Kind::expunge ? UidSet{1, 2} : UidSet{1, 2, 3};
    const UidSet gone = UidSet{1, 2, 3} - left;
    if (!(gone - (may_have_begun ? meant : UidSet())).empty())
      return violation("the {} is {}, and has taken mail that it must not", kind, name_of(job.state));
    if (job.state == State::done && gone != meant)
      return violation("the {} is done, and has left mail", kind);
    return {};
  }

  // A runner's visits, with no retention and no wait for them.
  static Result<void> expire_all(JobStore& usual) {
    Context& context = usual.context();
    JobStore job_store(context, {.plan_lifetime = 0s, .retention = 0s});
    coord::DueQueue queue(context.store(), jobs::admin_space, JobStore::queue_name);
    for (int round = 0; round < 4; ++round) {
      for (const auto& entry : TRY(queue.due(WallTime::max(), 1000))) (void)job_store.visit(entry);
    }
    for (const std::string key : {"again", "batch", "expunge", "mailbox-delete", "purge"}) {
      if (job_store.find(JobStore::id_for(key))) return violation("the job {} is kept for good", key);
    }
    return {};
  }

  static constexpr std::array batch_kinds = {Kind::scrub, Kind::index_check, Kind::quota_recount,
                                             Kind::acl_reconcile};

  sim::World& world_;
  Random& random_;
  Cluster& cluster_;
  std::vector<Case> cases_;
  bool is_batch_posted_ = false;
};

}  // namespace

Result<void> direct(Backend backend, sim::Process& director) {
  return direct_under_nemesis<Jobs>(backend, director);
}

}  // namespace restante::scenarios::jobs_workload
