// Background work under the nemesis, built as a job runner would build it. A job is a record with a hint and
// an entry in a due queue. Runners take a lease, and each job deletes a mailbox unless mail has come since
// it was planned. Meanwhile mail does come, and a follower waits for it.

#include "core/coord/due_queue.h"
#include "core/coord/hint_index.h"
#include "core/coord/lease.h"
#include "core/mail/account/directory.h"
#include "core/mail/account/registry.h"
#include "core/mail/changes/change_log.h"
#include "core/mail/mailbox/mailbox_view.h"
#include "core/mail/write/upload.h"
#include "scenarios/harness/cluster.h"
#include "scenarios/harness/nemesis.h"
#include "scenarios/scenario.h"
#include "scenarios/workloads/workloads.h"
#include "sim/host.h"
#include "sim/rados.h"

namespace restante::scenarios::workers_workload {
namespace {

using mail::Context;

constexpr const char* space = "~jobs";
constexpr const char* state_key = "state";  // Missing, "planned", and then "ended" for good.
constexpr std::size_t job_count = 4;

ObjectId record_of(const std::string& job) { return {Pool::index, space, "job/" + job}; }

Result<std::optional<std::string>> state_of(ObjectStore& store, const std::string& job) {
  const Result<ObjectView> view = store.read_one({.object = record_of(job), .keys = {state_key}});
  TRY(tolerate(Errc::not_found, view));
  return view ? std::optional(view->keys.at(state_key)) : std::nullopt;
}

Result<void> advance(ObjectStore& store, const std::string& job, const std::string& from,
                     const std::string& to) {
  TRY(store.write_one(
      {.object = record_of(job), .guards = {Guard::key_equals(state_key, from)}, .keys = {{state_key, to}}}));
  return {};
}

coord::DueQueue queue_in(ObjectStore& store) { return {store, space, "jobs"}; }

coord::HintIndex hints_in(ObjectStore& store) {
  return {store, {.space = space, .name = "jobs", .shards = 2}, [&store](const auto& job) {
            return state_of(store, job);
          }};
}

struct Job {
  mail::MailboxRef mailbox;
  bool is_planned = false;  // These two have been acknowledged.
  bool has_mail = false;
  bool may_have_mail = false;
};

class JobRunner : Pinned {
 public:
  JobRunner(sim::World& world, Cluster& cluster) : world_(world), cluster_(cluster) {}

  Result<void> set_up() {
    TRY(cluster_.wait_until_ready());
    return cluster_.run_anywhere("set-up", [this](Context& context) -> Result<void> {
      account_ = TRY(mail::Directory(context).add("kim", "hash")).account;
      mail::Account account(context, account_);
      while (jobs_.size() < job_count) {
        const std::string name = std::to_string(jobs_.size());
        const mail::MailboxRef mailbox = TRY(create_mailbox(account, name));
        jobs_[name].mailbox = mailbox;
      }
      return {};
    });
  }

  Result<void> run(Nemesis& nemesis) {
    for (const auto& [name, job] : jobs_) {
      const std::array roles{&JobRunner::plan, &JobRunner::deliver, &JobRunner::work, &JobRunner::work};
      in_parallel(roles.size(), [&, &own = name](std::size_t role) {
        if (!takes_step(world_, "role", role)) return;

        (void)sleep_for(world_.workload().between(0ms, 30ms));
        (void)cluster_.run_anywhere("worker",
                                    [&](Context& context) { return (this->*roles.at(role))(context, own); });
      });
    }
    nemesis.stop_faults();
    TRY(cluster_.reboot());
    TRY(sleep_for(12h));  // Late writes land, and the locks of writers whose clocks ran ahead end.
    TRY(cluster_.run_anywhere("worker", [this](Context& context) { return work(context, ""); }));
    TRY(cluster_.run_anywhere("audit", std::bind_front(&JobRunner::audit, this)));
    return cluster_.run_anywhere("follow", std::bind_front(&JobRunner::follow, this));
  }

 private:
  Result<void> plan(Context& context, const std::string& job) {
    TRY(queue_in(context.store()).add({context.now(), job}));
    TRY(advance(context.store(), job, "", "planned"));
    TRY(hints_in(context.store()).refresh(job));
    jobs_.at(job).is_planned = true;
    return {};
  }

  Result<void> deliver(Context& context, const std::string& name) {
    Job& job = jobs_.at(name);
    if (world_.workload().one_in(3)) return {};
    job.may_have_mail = true;
    mail::Upload upload(context, {&job.mailbox, 1});
    upload.write("mail");
    TRY(upload.commit({}, {}).front());
    job.has_mail = true;
    return {};
  }

  Result<void> work(Context& context, const std::string&) {
    ObjectStore& store = context.store();
    return coord::with_lease(
        store, context.ports().random, {Pool::index, space, "lease"}, 30s, [&]() -> Result<void> {
          for (const coord::DueQueue::Entry& entry : TRY(queue_in(store).due(WallTime::max(), 100))) {
            const std::string state = TRY(state_of(store, entry.id)).value_or("");
            mail::Account account(context, account_);
            if (state == "planned") {
              const Result<void> deleted =
                  delete_mailbox_if_unchanged(account, jobs_.at(entry.id).mailbox.id, 1);
              if (!failed_with(deleted, Errc::conflict)) TRY(tolerate(Errc::not_found, deleted));
            }
            // Also with no record: that makes a slow planner fail, whose entry is about to go.
            TRY(advance(store, entry.id, state, "ended"));
            TRY(queue_in(store).remove(entry));
          }
          return {};
        });
  }

  Result<void> audit(Context& context) {
    ObjectStore& store = context.store();
    if (!TRY(queue_in(store).due(WallTime::max(), 100)).empty())
      return violation("work is left in the queue");
    std::set<std::string> hinted;
    TRY(hints_in(store).for_each([](const std::string&) { return true; },
                                 [&](const std::string& job, const std::string& state) -> Result<void> {
                                   if (state == "ended") hinted.insert(job);
                                   return {};
                                 }));
    for (const auto& [name, job] : jobs_) {
      if (job.is_planned && !hinted.contains(name))
        return violation("job {} has not ended, or has no hint", name);
      const bool is_active = TRY(mail::Account(context, account_).is_active(job.mailbox.id));
      if (job.has_mail && (!is_active || TRY(mail::MailboxView::open(context, job.mailbox)).uids().empty())) {
        return violation("job {} has deleted mail that came after its plan", name);
      }
      if (job.is_planned && !job.may_have_mail && is_active)
        return violation("job {} has done nothing", name);
    }
    return {};
  }

  // Watches break and notifies get lost, so only the poll behind them is a promise.
  Result<void> follow(Context& context) {
    // Writers notify only if their clock says that someone has asked of late.
    for (std::size_t server = 0; server < cluster_.size(); ++server) {
      cluster_.host_of(server).step_wall_clock(context.now() - cluster_.host_of(server).wall());
    }
    mail::Account account(context, account_);
    mail::ChangeFollower follower(account);
    mail::LogPosition position = TRY(changes_since(account, {})).position;
    for (int round = 0; round < 4; ++round) {
      TRY(follower.wait());
      const bool is_lossy = world_.workload().one_in(2);
      while (!is_lossy && follower.wait(deadline_in(1s))) {
      }
      if (is_lossy) world_.rados().signals().break_watches(mail::account_object(account_));
      TRY(cluster_.run_anywhere("write", [&](Context& other) -> Result<void> {
        mail::Account own(other, account_);
        TRY(create_mailbox(own, fmt::format("news {}", round)));
        return {};
      }));
      if (!follower.wait(deadline_in(is_lossy ? context.limits().poll + 1s : 1s)))
        return violation("a follower sleeps on");
      const mail::Changes changes = TRY(changes_since(account, position));
      if (std::exchange(position, changes.position) == changes.position)
        return violation("the log has no news");
    }
    return {};
  }

  sim::World& world_;
  Cluster& cluster_;
  mail::AccountId account_;
  std::map<std::string, Job> jobs_;
};

}  // namespace

Result<void> direct(Backend backend, sim::Process& director) {
  return direct_under_nemesis<JobRunner>(backend, director);
}

}  // namespace restante::scenarios::workers_workload
