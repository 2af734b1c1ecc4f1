// Mail takes kim's account past both levels of warning, beside rivals that review her quota, and she may
// delete the warnings as they come. A retention job empties the Trash of lee, who has been warned. The
// nemesis strikes. Each crossing brings one warning, and the job removes the old mail in the Trash and no
// other.

#include <algorithm>
#include <map>
#include <set>

#include "core/delivery/quota_warnings.h"
#include "core/jobs/last_runs.h"
#include "core/jobs/runner.h"
#include "core/mail/account/directory.h"
#include "core/mail/account/registry.h"
#include "core/mail/account/settings.h"
#include "core/mail/mailbox/mailbox_view.h"
#include "core/mail/write/copy.h"
#include "core/mail/write/expunge.h"
#include "core/mail/write/upload.h"
#include "core/server/maintenance.h"
#include "scenarios/checks/audit.h"
#include "scenarios/clients/lmtp_client.h"
#include "scenarios/harness/nemesis.h"
#include "scenarios/scenario.h"
#include "scenarios/workloads/workloads.h"
#include "sim/host.h"

namespace restante::scenarios::upkeep_workload {
namespace {

using mail::Context;
using mail::MailboxRef;
using mail::UidSet;

// One message is 5% of it. So 16 reach the first level and 19 the second, and no level is armed again just
// because a warning is deleted.
constexpr mail::Usage quota{.messages = 20};
constexpr Duration stay = 24h * 100;  // More than all the errors of a clock add up to.
constexpr std::string_view plain_mail = "Subject: mail\r\n\r\n";

using Warnings = std::map<std::uint32_t, std::set<mail::Uid>>;  // By level.

Result<void> fill(Context& context, const MailboxRef& mailbox, int count) {
  mail::Upload upload(context, {&mailbox, 1});
  for (int i = 0; i < count; ++i) {
    if (i > 0) upload.end_message({}, {});
    upload.write(plain_mail);
  }
  return without_value(upload.commit({}, {}).front());
}

Result<UidSet> uids_in(Context& context, const MailboxRef& mailbox) {
  return TRY(mail::MailboxView::open(context, mailbox)).uids();
}

Result<Warnings> warnings_in(Context& context, const mail::AccountId& account) {
  mail::MailboxView view = TRY(mail::MailboxView::open(context, MailboxRef::inbox_of(account)));
  Warnings found;
  for (const auto& [uid, message] : TRY(view.read(view.uids()))) {
    if (message.blob.size == plain_mail.size()) continue;
    mail::BlobReader reader =
        TRY(std::move(mail::BlobReader::open(context.store(), account, {&message.blob, 1}).front()));
    std::string text;
    TRY(reader.read({0, reader.size()}, [&](std::string_view piece) { return !text.append(piece).empty(); }));
    for (const std::uint32_t level : {80, 95}) {
      if (text.contains(fmt::format("has reached {}%", level))) found[level].insert(uid);
    }
  }
  return found;
}

class Upkeep : Pinned {
 public:
  Upkeep(sim::World& world, Cluster& cluster, Network& network)
      : world_(world),
        random_(world.workload()),
        cluster_(cluster),
        network_(network),
        config_{.quota_warning_levels = cluster.setup().quota_warning_levels,
                .auth = cluster.setup().auth,
                .search = cluster.setup().search,
                .retention = cluster.setup().retention} {}

  Result<void> set_up() {
    TRY(cluster_.wait_until_ready());
    TRY(cluster_.run_anywhere("set-up", std::bind_front(&Upkeep::add_accounts, this)));
    TRY(deliver("lee"));
    TRY(expect_warnings_of_lee(1));
    for (std::size_t host = 0; host < hosts(); ++host) cluster_.host_of(host).step_wall_clock(2 * stay);
    return {};
  }

  Result<void> run(Nemesis& nemesis) {
    for (std::size_t host = 0; host < hosts(); ++host) cluster_.host_of(host).power_cut();  // To be haunted.
    deletes_warnings_ = random_.one_in(2);
    in_parallel(6, [this](std::size_t part) {
      for (int round = 0; round < (part < 2 ? 2 : 4); ++round) {
        if (!takes_step(world_, "part", part)) continue;

        (void)sleep_for(1ms * draw_magnitude(random_, 8));
        (void)report_violation(world_, play(part, round));
      }
    });
    TRY(sleep_for(1ms * draw_magnitude(random_, 20)));
    nemesis.stop_faults();
    TRY(cluster_.reboot());
    TRY(sleep_for(3h));  // Every write that is still under way lands.
    TRY(cluster_.run_anywhere("judge", std::bind_front(&Upkeep::judge_first_job, this)));
    TRY(scrub());
    TRY(cluster_.run_anywhere("retention", std::bind_front(&Upkeep::run_last_job, this)));
    TRY(cluster_.run_anywhere("judge", std::bind_front(&Upkeep::judge_warnings_of_kim, this)));
    TRY(cross_again());
    TRY(scrub());
    return cluster_.run_anywhere("audit", [this](Context& context) -> Result<void> {
      TRY(audit_account(context, kim_));
      return audit_account(context, lee_);
    });
  }

 private:
  std::size_t hosts() const { return cluster_.setup().backend == Backend::rados ? cluster_.size() : 1; }

  // Each has 15 messages. One of lee's is in a mailbox that only has the name of a use.
  Result<void> add_accounts(Context& context) {
    mail::Account kim(context, TRY(mail::Directory(context).add("kim", "none")).account);
    mail::Account lee(context, TRY(mail::Directory(context).add("lee", "none")).account);
    kim_ = kim.id();
    lee_ = lee.id();
    trash_ = TRY(create_mailbox(lee, "Bin", {.uses = {"Trash"}}));
    namesake_ = TRY(create_mailbox(lee, "Trash"));
    TRY(set_uses(lee, MailboxRef::inbox_of(lee_).id, {"Trash"}));
    TRY(fill(context, MailboxRef::inbox_of(kim_), 15));
    TRY(fill(context, MailboxRef::inbox_of(lee_), 9));
    TRY(fill(context, trash_, 5));
    TRY(fill(context, namesake_, 1));
    TRY(set_quota(kim, quota));
    return set_quota(lee, quota);
  }

  Result<void> play(std::size_t part, int round) {
    if (part < 2) return deliver("kim");
    return cluster_.run_anywhere("command", [&](Context& context) -> Result<void> {
      if (part == 4) return read_as_kim(context, deletes_warnings_);
      if (part == 5 && round % 2 == 0) return move_into_trash(context, static_cast<mail::Uid>(round + 1));
      if (part == 5) return without_value(post_job(context, "first"));
      mail::Account kim(context, kim_);
      return without_value(delivery::review_quota(kim, {config_.quota_warning_levels, "rival"}));
    });
  }

  Result<void> deliver(const std::string& user) {
    const Endpoint server = cluster_.endpoints(random_.below(cluster_.size())).lmtp.value_or(Endpoint());
    unsigned code = 0;
    TRY(TRY(LmtpClient::connect(network_, server))
            ->send({&user, 1}, plain_mail, LmtpClient::Transfer::data,
                   [&](std::size_t, unsigned answer) { code = answer; }));
    return code == 250 ? Result<void>() : fail(Errc::unavailable, fmt::format("a delivery gets {}", code));
  }

  Result<void> read_as_kim(Context& context, bool deletes) {
    for (const auto& [level, uids] : TRY(warnings_in(context, kim_))) {
      seen_[level].insert(uids.begin(), uids.end());
      if (seen_[level].size() > 1) return violation("kim is warned twice of {}%", level);
      if (!deletes) continue;
      if (level == 80) may_have_left_gap_ = true;
      TRY(expunge(context, MailboxRef::inbox_of(kim_), {*uids.begin()}, mail::Expunge::all));
    }
    return {};
  }

  Result<void> move_into_trash(Context& context, mail::Uid uid) const {
    return without_value(move_messages(context, MailboxRef::inbox_of(lee_), {uid}, trash_));
  }

  Result<std::string> post_job(Context& context, const std::string& key) const {
    jobs::JobStore job_store(context, cluster_.setup().jobs);
    return TRY(job_store.post({.kind = jobs::Kind::retention}, true, key)).id;
  }

  Result<void> scrub() {
    return cluster_.run_anywhere("scrub", [](Context& context) {
      repair::Report report(true, [](const repair::Finding&) {});
      return server::maintain(context, {.sweeps = true, .scrub = {.grace = 0s}, .sweep = {.partitions = 1}},
                              report);
    });
  }

  Result<void> check_trash_has_no_old_mail(Context& context) const {
    if ((TRY(uids_in(context, trash_)) & UidSet::between(1, 5)).empty()) return {};
    return violation("a retention job is done, and has left old mail in the Trash");
  }

  Result<void> judge_first_job(Context& context) const {
    const Result<jobs::Job> job =
        jobs::JobStore(context, cluster_.setup().jobs).find(jobs::JobStore::id_for("first"));
    if (!job || job->state != jobs::State::done || job->checkpoint.findings > 0)
      return tolerate(Errc::not_found, job);
    return check_trash_has_no_old_mail(context);
  }

  Result<void> run_last_job(Context& context) const {
    jobs::JobStore job_store(context, cluster_.setup().jobs);
    const jobs::Job job = TRY(see_through(job_store, server::job_contexts(context, config_, true),
                                          TRY(post_job(context, "last")), [](const jobs::Job&) {}));
    if (job.state != jobs::State::done || job.checkpoint.findings > 0)
      return violation("a retention job fails in peace: {}", job.error);
    if (TRY(jobs::read_last_runs(context)).retention.ended == WallTime())
      return violation("a retention job is not recorded");
    TRY(check_trash_has_no_old_mail(context));
    // Ten mails and a warning, wherever the moves have left them.
    const std::uint64_t kept =
        TRY(uids_in(context, MailboxRef::inbox_of(lee_))).size() + TRY(uids_in(context, trash_)).size();
    if (kept != 11 || TRY(uids_in(context, namesake_)).empty())
      return violation("a retention job has removed mail that no rule names");
    return {};
  }

  // A warning gives way to a higher one. And one that is owed counts as read once newer mail is expunged.
  Result<void> judge_warnings_of_kim(Context& context) {
    TRY(read_as_kim(context, false));
    const std::uint64_t used = TRY(mail::Account(context, kim_).read_header()).used.messages;
    if (used >= 16 && seen_.empty()) return violation("kim has {} of 20 messages, and no warning", used);
    if (used >= 19 && !seen_.contains(95) && !may_have_left_gap_)
      return violation("kim has {} of 20 messages, and no warning of that", used);
    if (used < 18 && seen_.contains(95))
      return violation("kim is warned of a level that she has not reached");
    return {};
  }

  // The Trash has taken lee down to 12 messages.
  Result<void> cross_again() {
    for (int mail = 0; mail < 3; ++mail) TRY(deliver("lee"));
    TRY(expect_warnings_of_lee(1));
    TRY(deliver("lee"));
    return expect_warnings_of_lee(2);
  }

  Result<void> expect_warnings_of_lee(std::size_t count) {
    TRY(sleep_for(10s));
    return cluster_.run_anywhere("judge", [&](Context& context) -> Result<void> {
      Warnings found = TRY(warnings_in(context, lee_));
      if (found[80].size() == count && found[95].empty()) return {};
      return violation("lee has {} warnings for {} crossings", found[80].size() + found[95].size(), count);
    });
  }

  sim::World& world_;
  Random& random_;
  Cluster& cluster_;
  Network& network_;
  server::Config config_;
  mail::AccountId kim_;
  mail::AccountId lee_;
  MailboxRef trash_;
  MailboxRef namesake_;
  Warnings seen_;  // By kim, at any time.
  bool deletes_warnings_ = false;
  bool may_have_left_gap_ = false;
};

}  // namespace

Result<void> direct(Backend backend, sim::Process& director) {
  sim::World& world = director.world();
  Setup setup = Setup::draw(backend, world.workload());
  setup.quota_warning_levels = {80, 95};
  setup.retention = {{.use = "Trash", .age = stay}};
  setup.jobs = {.scrub_interval = 0h,
                .retention_interval = world.workload().one_in(2) ? 0h : 2h,
                .accounts_per_checkpoint = world.workload().between(1, 3),
                .lease = 10min,
                .poll = 30min,
                .retention = 10 * stay};
  setup.limits.poll = 30min;  // Idle hours cost little then.
  std::optional<Nemesis> nemesis;
  const auto attach = [&](sim::Process& started) { nemesis ? nemesis->attach(started) : void(); };
  return Cluster::with(director, setup, attach, [&](Cluster& cluster) -> Result<void> {
    Upkeep scenario(world, cluster, director.ports().network);
    TRY(scenario.set_up());
    return scenario.run(nemesis.emplace(world));
  });
}

}  // namespace restante::scenarios::upkeep_workload
