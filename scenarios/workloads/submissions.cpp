// Two users submit mail and cancel some of it, and one of them is purged. Meanwhile the servers' workers
// compete for the mail, a sweep with no grace repairs, the relay has its moods and the nemesis strikes.
// The user who stays reads the notices of mail that was not sent, and expunges some.

#include "core/jobs/submissions/submissions.h"

#include <algorithm>
#include <map>

#include "core/delivery/notices.h"
#include "core/jobs/submissions/attempt.h"
#include "core/jobs/submissions/notice.h"
#include "core/jobs/submissions/submission_list.h"
#include "core/server/maintenance.h"
#include "scenarios/checks/audit.h"
#include "scenarios/checks/notice_reader.h"
#include "scenarios/fakes/simulated_relay.h"
#include "scenarios/harness/letters.h"
#include "scenarios/harness/nemesis.h"
#include "scenarios/scenario.h"
#include "scenarios/workloads/workloads.h"
#include "sim/host.h"

namespace restante::scenarios::submissions_workload {
namespace {

namespace held = jobs::submissions;
using held::State;
using Outcome = held::Recipient::Outcome;

constexpr std::uint32_t rounds = 5;
constexpr Duration poll = 30min;
constexpr Duration long_hold = 24h * 100;  // More than all the errors of a clock add up to.
constexpr Duration long_retention = 24h * 1000;

struct Request {
  bool is_of_leaver = false;
  bool is_held_long = false;
  std::size_t recipients = 0;
  std::optional<std::string> id;  // Once it is acknowledged.
  bool is_refused = false;
  bool may_be_cancelled = false;
  bool is_cancelled = false;
  bool may_be_told_again = false;  // Its notice was expunged while it was still owed.
  std::optional<SimulatedRelay::Mail> relayed;
};

std::string sender_of(std::uint64_t letter) { return fmt::format("{}@example.org", letter); }

// Mostly with short times, so that workers overtake each other and the writers.
held::Options draw_options(Random& random, const Endpoint& relay) {
  held::Options options{.relay = {.address = relay, .security = held::Security::none},
                        .concurrency = random.between(1, 3),
                        .attempts = static_cast<std::uint32_t>(random.between(1, 6)),
                        .first_retry = 1ms * draw_magnitude(random, 12),
                        .retention = random.one_in(4) ? 1ms * draw_magnitude(random, 10) : long_retention,
                        .lease = 100ms * draw_magnitude(random, 8),
                        .poll = poll};
  if (random.one_in(2)) options.sending_timeout = 10ms * draw_magnitude(random, 10);
  if (random.one_in(2)) options.draft_grace = 5ms * draw_magnitude(random, 8);
  return options;
}

class Submissions : Pinned {
 public:
  Submissions(sim::Process& director, Cluster& cluster)
      : world_(director.world()),
        cluster_(cluster),
        options_(cluster.setup().submissions),
        relay_(director, world_.workload().one_in(3) ? 0 : 4ULL << world_.workload().below(3),
               std::bind_front(&Submissions::witness, this)) {}

  SimulatedRelay& relay() { return relay_; }

  Result<void> set_up() {
    TRY(cluster_.wait_until_ready());
    return cluster_.run_anywhere("user-add", [this](mail::Context& context) -> Result<void> {
      stayer_ = TRY(mail::Directory(context).add("kim", "none"));
      leaver_ = TRY(mail::Directory(context).add("lee", "none"));
      return {};
    });
  }

  Result<void> run(Nemesis& nemesis) {
    in_parallel(world_.workload().between(5, 6), [&](std::size_t part) {
      for (std::uint32_t round = 1; round <= rounds; ++round) {
        if (!takes_step(world_, "part", part)) continue;

        if (!report_violation(world_, play(part, round))) (void)sleep_for(50ms);
      }
    });
    TRY(sleep_for(1ms * draw_magnitude(world_.workload(), 22)));
    (void)report_violation(world_, read_notices());
    nemesis.stop_faults();
    relay_.calm_down();
    TRY(cluster_.reboot());
    TRY(sleep_for(3h));  // Every write that is still under way lands.
    if (!purged_) TRY(purge());
    // No repair runs before the verdict, so the workers alone must bring every submission to its end.
    is_long_hold_over_ = true;
    TRY(skip(long_hold));
    for (std::uint32_t round = 0; round < options_.attempts + 2; ++round) TRY(skip(24h * 20));
    TRY(cluster_.run_anywhere("judge", std::bind_front(&Submissions::judge, this)));
    TRY(skip(long_retention));
    // A sweep that was interrupted knows only what it had listed by then.
    for (int round = 0; round < 2; ++round) TRY(sweep());
    TRY(skip(24h));
    return cluster_.run_anywhere("audit", std::bind_front(&Submissions::audit, this));
  }

 private:
  Result<void> play(std::size_t part, std::uint32_t round) {
    if (part < 2) return submit_and_perhaps_cancel(part == 1);
    TRY(sleep_for(1ms * draw_magnitude(world_.workload(), 8)));
    if (part == 2) return sweep();
    if (part == 4) return read_notices();
    if (part == 5) return usurp();
    return round >= 3 && !purged_ ? purge() : Result<void>();
  }

  Result<void> submit_and_perhaps_cancel(bool is_of_leaver) {
    Random& random = world_.workload();
    const std::uint64_t letter = letters_.write();
    Request& request = requests_[letter] = {.is_of_leaver = is_of_leaver, .is_held_long = random.one_in(5)};
    const Duration short_hold = 1ms * (draw_magnitude(random, 8) - 1);
    held::Envelope envelope{sender_of(letter), {"a@example.net", "b@example.net", "c@example.net"}};
    request.recipients = random.between(1, 3);
    envelope.recipients.resize(request.recipients);
    const std::string message =
        (random.one_in(2) ? "Bcc: b@example.net,\r\n c@example.net\r\n" : "") + letters_.text(letter);
    TRY(cluster_.run_anywhere("submit", [&](mail::Context& context) -> Result<void> {
      const auto made = submit(context, options_, is_of_leaver ? leaver_ : stayer_, envelope, message,
                               context.now() + (request.is_held_long ? long_hold : short_hold));
      request.is_refused = !made && !failed_with(made, Errc::outcome_unknown);
      request.id = TRY(made).id();
      return check_at_most_one_wins(letter);
    }));
    if (random.one_in(2)) return {};
    TRY(sleep_for(random.between(Duration(0ms), short_hold)));
    request.may_be_cancelled = true;
    return cluster_.run_anywhere("cancel", [&](mail::Context& context) -> Result<void> {
      TRY(cancel(context, options_, request.id.value()));
      request.is_cancelled = true;
      return check_at_most_one_wins(letter);
    });
  }

  // A worker at its worst: it heeds no lease, and takes every attempt that it sees for dead.
  Result<void> usurp() {
    held::Options options = options_;
    options.first_retry = 0s;
    return cluster_.run_anywhere("usurper", [&](mail::Context& context) -> Result<void> {
      held::SubmissionStore submission_store(context);
      const jobs::PostNotice post = std::bind_front(delivery::post_notice, std::ref(context));
      for (int look = 0; look < 10; ++look) {
        std::vector<held::Submission> seen;
        TRY(held::list(context, stayer_.account, [&](const held::Submission& it) { seen.push_back(it); }));
        for (const held::Submission& it : seen) {
          if (it.state == State::sending) TRY(give_up_on_attempt(submission_store, options, it));
          if (!it.has_ended()) TRY(attempt(submission_store, options, it));
          if (it.owes_notice) TRY(tell_user(submission_store, options, post, it));
        }
        TRY(sleep_for(1ms));
      }
      return {};
    });
  }

  Result<void> read_notices() {
    return cluster_.run_anywhere("reader", [this](mail::Context& context) {
      return reader_.read(context, stayer_.account, [&](std::uint64_t letter) -> Result<bool> {
        Request& request = requests_.at(letter);
        if (!request.id || world_.workload().one_in(4)) return false;
        const Result<held::Submission> shown = held::show(context, *request.id);
        TRY(tolerate(Errc::not_found, shown));
        if (!shown || !shown->owes_notice) return true;
        request.may_be_told_again = request.may_be_told_again || world_.workload().one_in(4);
        return request.may_be_told_again;
      });
    });
  }

  Result<void> purge() {
    return cluster_.run_anywhere("purge", [this](mail::Context& context) -> Result<void> {
      TRY(tolerate(Errc::not_found, server::purge(context, leaver_.name)));
      purged_ = world_.elapsed();
      return {};
    });
  }

  Result<void> sweep() {
    return cluster_.run_anywhere("scrub", [](mail::Context& context) {
      repair::Report report(true, [](const repair::Finding&) {});
      return server::maintain(context, {.sweeps = true, .scrub = {.grace = 0s}, .sweep = {.partitions = 1}},
                              report);
    });
  }

  // Sets all clocks ahead, and lets the workers notice.
  Result<void> skip(Duration time) {
    const std::size_t hosts = cluster_.setup().backend == Backend::rados ? cluster_.size() : 1;
    for (std::size_t host = 0; host < hosts; ++host) cluster_.host_of(host).step_wall_clock(time);
    return sleep_for(poll + 1min);
  }

  Result<void> witness(const SimulatedRelay::Mail& mail) {
    const std::uint64_t letter = TRY(letters_.identify(mail.message));
    Request& request = requests_.at(letter);
    if (mail.message != letters_.text(letter) || mail.sender != sender_of(letter))
      return violation("letter {} reaches the relay changed", letter);
    if (request.relayed && !request.relayed->is_put_off)
      return violation("letter {} reaches the relay twice", letter);
    if (request.is_held_long && !is_long_hold_over_) return violation("letter {} is sent early", letter);
    // One that the relay already had in part can be a single line from its end, and beyond recall.
    if (request.is_of_leaver && purged_ && mail.invited > *purged_)
      return violation("letter {} is sent after the purge of its account", letter);
    request.relayed = mail;
    return check_at_most_one_wins(letter);
  }

  Result<void> check_at_most_one_wins(std::uint64_t letter) const {
    const Request& request = requests_.at(letter);
    if (request.relayed && !request.relayed->is_put_off && request.is_cancelled)
      return violation("letter {} is both cancelled and sent", letter);
    return {};
  }

  Result<void> judge(mail::Context& context) {
    TRY(reader_.read(context, stayer_.account, [](std::uint64_t) { return false; }));
    for (const auto& [letter, request] : requests_) {
      if (request.is_refused && request.relayed)
        return violation("letter {} is both refused and sent", letter);
      if (!request.id) continue;
      const Result<held::Submission> shown = held::show(context, *request.id);
      TRY(tolerate(Errc::not_found, shown));
      if (shown && request.is_of_leaver) return violation("letter {} outlasts the purge", letter);
      if (!shown && !request.is_of_leaver && options_.retention == long_retention)
        return violation("letter {} is lost", letter);
      if (!request.is_of_leaver) TRY(judge_notices(letter, request, shown));
      if (shown) TRY(judge_outcome(letter, request, *shown));
      if (shown) TRY(check_copy_is_gone(context, *shown));
    }
    return {};
  }

  // Of one that has expired, only the relay knows what became of it.
  Result<void> judge_notices(std::uint64_t letter, const Request& request,
                             const Result<held::Submission>& shown) const {
    const bool has_reached_all = request.relayed && request.relayed->is_accepted &&
                                 request.relayed->recipients.size() == request.recipients;
    const bool is_owed =
        shown ? shown->state != State::cancelled && (shown->state != State::sent || !has_reached_all)
              : !has_reached_all && !request.may_be_cancelled;
    const std::size_t count = reader_.count(letter);
    if (is_owed && count == 0) return violation("the user is never told of letter {}", letter);
    if (count > 0 && (request.is_cancelled || (shown && !is_owed)))
      return violation("the user is told of letter {} for no reason", letter);
    if (count > 1 && !request.may_be_told_again)
      return violation("the user is told of letter {} twice", letter);
    return {};
  }

  Result<void> judge_outcome(std::uint64_t letter, const Request& request, const held::Submission& it) const {
    const bool is_accepted = request.relayed && request.relayed->is_accepted;
    const bool is_answered_for_good = request.relayed && !request.relayed->is_put_off;
    const bool has_cause_to_fail = (is_answered_for_good || it.attempts >= options_.attempts ||
                                    relay_.has_refused_for_good(it.sender)) &&
                                   !it.detail.starts_with("damage");
    const bool fits = (it.state == State::sent && is_accepted) || it.state == State::unknown ||
                      (it.state == State::failed && !is_accepted && has_cause_to_fail) ||
                      (it.state == State::cancelled && request.may_be_cancelled && !is_answered_for_good);
    if (!fits || (request.is_cancelled && it.state != State::cancelled) || it.attempts > options_.attempts)
      return violation("letter {} is left {} ({})", letter, name_of(it.state), it.detail);
    for (const held::Recipient& to : it.recipients) {
      const bool has_it = request.relayed && is_accepted && request.relayed->recipients.contains(to.address);
      const bool may_be_open = it.state == State::unknown && to.outcome == Outcome::unknown;
      if (has_it != (to.outcome == Outcome::accepted) && !may_be_open)
        return violation("letter {} is called {} for {}", letter, name_of(to.outcome), to.address);
    }
    return {};
  }

  // Only the mark shows that it was dropped: a write that timed out can bring a chunk back until the expiry.
  Result<void> check_copy_is_gone(mail::Context& context, const held::Submission& it) const {
    const auto chunk = context.store().read_one({.object = chunk_object(it.account, it.copy, 0)});
    if (it.has_copy || (chunk && cluster_.setup().backend == Backend::embedded))
      return violation("a copy outlasts the end of its submission");
    return {};
  }

  Result<void> audit(mail::Context& context) const {
    held::SubmissionStore submission_store(context);
    TRY(submission_store.records().rebuild(
        [](const std::string&, const held::Submission& it) -> Result<void> {
          return violation("a record stays for good, {}", name_of(it.state));
        }));
    for (std::uint32_t partition = 0; partition < held::partitions; ++partition) {
      if (!TRY(submission_store.queue(partition).due(WallTime::max(), 1)).empty())
        return violation("a queue entry stays for good");
    }
    for (const mail::User& user : {stayer_, leaver_}) {
      mail::Account account(context, user.account);
      if (!TRY(held::read_submission_list(account)).empty())
        return violation("{} keeps a submission list", user.name);
      TRY(audit_account(context, user.account));
    }
    return {};
  }

  sim::World& world_;
  Cluster& cluster_;
  held::Options options_;
  SimulatedRelay relay_;
  mail::User stayer_;
  mail::User leaver_;
  std::optional<Duration> purged_;
  bool is_long_hold_over_ = false;
  Letters letters_;
  NoticeReader reader_{letters_};
  std::map<std::uint64_t, Request> requests_;  // By letter.
};

}  // namespace

Result<void> direct(Backend backend, sim::Process& director) {
  sim::World& world = director.world();
  const auto listener = TRY(director.ports().network.listen({director.host().name(), 25}));
  Setup setup = Setup::draw(backend, world.workload());
  setup.submissions = draw_options(world.workload(), listener->endpoint());
  setup.limits.poll = poll;  // Idle hours cost little then.
  std::optional<Nemesis> nemesis;
  const auto attach = [&](sim::Process& started) { nemesis ? nemesis->attach(started) : void(); };
  return Cluster::with(director, setup, attach, [&](Cluster& cluster) {
    Submissions scenario(director, cluster);
    return with_tasks([&](TaskGroup& tasks) -> Result<void> {
      tasks.spawn([&] { scenario.relay().serve(*listener); });
      TRY(scenario.set_up());
      return scenario.run(nemesis.emplace(world));
    });
  });
}

}  // namespace restante::scenarios::submissions_workload
