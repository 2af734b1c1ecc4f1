// Two users sort mail into and out of Junk and expunge it at once, while the nemesis strikes. A repairing
// sweep with no grace runs beside them, an operator retries jobs, and one of the two is purged. The program
// fails now and then, and for some letters every time until it is mended.

#include <set>

#include "core/jobs/learning/queue.h"
#include "core/mail/account/directory.h"
#include "core/server/maintenance.h"
#include "io/task_group.h"
#include "scenarios/checks/audit.h"
#include "scenarios/clients/imap_client.h"
#include "scenarios/harness/nemesis.h"
#include "scenarios/harness/script_state.h"
#include "scenarios/scenario.h"
#include "scenarios/workloads/workloads.h"
#include "sim/host.h"

namespace restante::scenarios::learning_workload {
namespace {

using jobs::learning::Queue;

constexpr std::uint32_t rounds = 4;
constexpr std::uint32_t letters_per_mailbox = 2 * rounds;
constexpr const char* stays = "kim";
constexpr const char* leaves = "lee";
constexpr int refusal_status = 3;

// Each letter is in at most one request.
struct Fate {
  std::vector<std::string> command;  // That may get it. None before its move, and for one into Trash.
  bool is_owed = false;
  bool is_taught = false;
};

jobs::learning::Options draw_options(Random& random) {
  return {.spam_program = {"filter", "spam", "--user={account}"},
          .ham_program = {"filter", "ham", "--user={account}"},
          .attempts = static_cast<std::uint32_t>(random.between(1, 4)),
          .timeout = 1s,
          .first_delay = 1ms * draw_magnitude(random, 12),
          .hold = random.one_in(2) ? Duration(10min) : 1ms * draw_magnitude(random, 9),
          .poll = 10min};
}

class Learning : Pinned {
 public:
  Learning(sim::World& world, Cluster& cluster, Network& network)
      : world_(world), cluster_(cluster), network_(network) {}

  Result<void> set_up() {
    for (std::size_t server = 0; server < cluster_.size(); ++server)
      cluster_.host_of(server).programs()["filter"] = std::bind_front(&Learning::filter, this);
    TRY(cluster_.wait_until_ready());
    TRY(add_user(stays));
    return add_user(leaves);
  }

  Result<void> run(Nemesis& nemesis) {
    // A sweep makes up for lost entries, so half of the runs have none until the jobs have been judged.
    const bool sweeps = world_.workload().one_in(2);
    const std::vector<std::function<Result<void>(std::uint32_t)>> parts{
        [&](std::uint32_t round) { return sort(stays, "INBOX", round); },
        [&](std::uint32_t round) { return sort(stays, "Junk", round); },
        [&](std::uint32_t round) { return sort(leaves, "INBOX", round); },
        [&](std::uint32_t round) { return round < rounds ? sleep_for(draw_pause()) : purge(); },
        [&](std::uint32_t) { return empty_junk(); },
        [&](std::uint32_t) { return scrub(sweeps); },
        [&](std::uint32_t) { return retry_all(); }};
    in_parallel(parts.size(), [&](std::size_t own) {
      for (std::uint32_t round = 1; round <= rounds; ++round) {
        if (!takes_step(world_, "part", own)) continue;

        (void)report_violation(world_, parts[own](round));
        (void)sleep_for(draw_pause());
      }
    });
    TRY(sleep_for(1ms * draw_magnitude(world_.workload(), 14)));
    nemesis.stop_faults();
    TRY(cluster_.reboot());
    if (!is_purged_) TRY(purge());
    return judge();
  }

 private:
  Duration draw_pause() { return 1ms * draw_magnitude(world_.workload(), 8); }

  Result<void> add_user(const std::string& name) {
    TRY(cluster_.run_anywhere("user-add", [&](mail::Context& context) -> Result<void> {
      const std::string hash = TRY(hash_password(password, cheap_hash, context.ports().random));
      accounts_[name] = TRY(mail::Directory(context).add(name, hash)).account;
      return {};
    }));
    const auto client = TRY(connect(name));
    TRY(client->run("CREATE Junk"));
    TRY(client->run("CREATE Trash"));
    for (const char* mailbox : {"INBOX", "Junk"}) {
      std::string command = fmt::format("APPEND {}", mailbox);
      for (std::vector<std::uint64_t>& numbers = stock_[{name, mailbox}];
           numbers.size() < letters_per_mailbox;) {
        const std::string& text = letters_.text(numbers.emplace_back(letters_.write()));
        command += fmt::format(" {{{}+}}\r\n{}", text.size(), text);
      }
      TRY(client->run(command));
    }
    return {};
  }

  Result<std::unique_ptr<ImapClient>> connect(const std::string& user) {
    return ImapClient::connect(network_, *cluster_.endpoints(world_.workload().below(cluster_.size())).imap,
                               user, password);
  }

  Programs::Exit filter(const std::vector<std::string>& command, std::string_view input) {
    const Result<std::uint64_t> number = letters_.identify(input);
    if (!number || fates_[*number].command != command) {
      world_.report(number ? fmt::format("letter {} is wrongly taught as {}", *number, command.at(1))
                           : number.error().message);
      return {};
    }
    // The jobs of the one who leaves never succeed, so that the purge finds some.
    const bool is_leavers = command.back().ends_with(leaves);
    // Each worker may have had its last look at the account before the purge.
    if (is_leavers && is_purged_ && (++runs_after_purge_ > cluster_.size() || is_at_rest_))
      world_.report(fmt::format("letter {} is handed over after its account's purge", *number));
    if (is_leavers || (!is_mended_ && (*number % 5 == 0 || world_.chance().one_in(4))))
      return {refusal_status, std::to_string(*number)};
    fates_[*number].is_taught = true;
    return {};
  }

  Result<void> sort(const std::string& user, const std::string& from, std::uint32_t round) {
    Random& random = world_.workload();
    const bool is_spam = from == "INBOX";
    const std::string way_out = random.one_in(3) ? "Trash" : "INBOX";
    const std::string to = is_spam ? "Junk" : way_out;
    const std::uint32_t last = 2 * round;
    const auto fate_of = [&](std::uint32_t uid) -> Fate& {
      return fates_[stock_.at({user, from}).at(uid - 1)];
    };
    for (const std::uint32_t uid : {last - 1, last}) {
      if (to != "Trash") fate_of(uid).command = {"filter", is_spam ? "spam" : "ham", "--user=" + user};
    }

    const auto client = TRY(connect(user));
    TRY(client->select(from));
    const auto copies = TRY(client->transfer(random.one_in(3) ? "COPY" : "MOVE", {last - 1, last}, to));
    for (const auto& [uid, copy] : copies) fate_of(uid).is_owed = user == stays && to != "Trash";
    TRY(expunge(*client, fmt::format("{}:{}", last - 1, last)));
    TRY(client->select(to));
    for (const auto& [uid, copy] : copies) TRY(expunge(*client, std::to_string(copy.uid)));
    return {};
  }

  static Result<void> expunge(ImapClient& client, const std::string& uids) {
    TRY(client.run(fmt::format("UID STORE {} +FLAGS.SILENT (\\Deleted)", uids)));
    return client.run("UID EXPUNGE " + uids);
  }

  // Takes what has arrived, also from a move that has no answer yet, and one letter that may be on its way
  // out.
  Result<void> empty_junk() {
    const auto client = TRY(connect(stays));
    TRY(client->select("Junk"));
    return expunge(*client, fmt::format("{},{}:99", world_.workload().between(1, letters_per_mailbox),
                                        letters_per_mailbox + 1));
  }

  Result<void> scrub(bool sweeps) {
    return cluster_.run_anywhere("scrub", [sweeps](mail::Context& context) {
      repair::Report report(true, [](const repair::Finding&) {});
      return server::maintain(context, {.sweeps = sweeps, .scrub = {.grace = 0s}, .sweep = {.partitions = 1}},
                              report);
    });
  }

  Result<std::vector<Queue::Listed>> jobs_of(mail::Context& context, const std::string& user) {
    std::vector<Queue::Listed> jobs;
    TRY(Queue(context).for_each_of(accounts_.at(user), [&](const Queue::Listed& it) { jobs.push_back(it); }));
    return jobs;
  }

  Result<void> retry_all() {
    return cluster_.run_anywhere("retry", [this](mail::Context& context) -> Result<void> {
      for (const Queue::Listed& it : TRY(jobs_of(context, stays)))
        TRY(tolerate(Errc::not_found, Queue(context).retry(it.id)));
      return {};
    });
  }

  // The jobs that were whole when it began are gone when it ends, without the help of a sweep.
  Result<void> purge() {
    return cluster_.run_anywhere("purge", [this](mail::Context& context) -> Result<void> {
      const std::vector<Queue::Listed> before = TRY(jobs_of(context, leaves));
      TRY(tolerate(Errc::not_found, server::purge(context, leaves)));
      is_purged_ = true;
      for (const Queue::Listed& it : before) {
        if (TRY(Queue(context).records().find(it.id.text())))
          return violation("a purge has left a job's record");
      }
      return {};
    });
  }

  Result<void> judge() {
    TRY(wait_for_empty_queue());
    is_at_rest_ = true;
    TRY(cluster_.run_anywhere("check", [this](mail::Context& context) { return check_dead_jobs(context); }));
    is_mended_ = true;
    TRY(retry_all());
    TRY(wait_for_empty_queue());
    for (const auto& [number, fate] : fates_) {
      if (fate.is_owed && !fate.is_taught) return violation("letter {} is not taught after a retry", number);
    }
    // Past the hold of every claim, whichever clock has set it.
    for (std::size_t server = 0; server < cluster_.size(); ++server)
      cluster_.host_of(server).step_wall_clock(1000h);
    // A sweep that was interrupted knows only what it had listed by then.
    for (int round = 0; round < 3; ++round) TRY(scrub(true));
    return cluster_.run_anywhere("audit", [this](mail::Context& context) { return audit(context); });
  }

  // Each step lets every write land that is still under way. Clocks that were wrong can ask for many.
  Result<void> wait_for_empty_queue() {
    for (int step = 0; step < 100; ++step) {
      TRY(sleep_for(3h));
      bool is_empty = false;
      TRY(cluster_.run_anywhere("look", [&](mail::Context& context) -> Result<void> {
        is_empty = TRY(Queue(context).entries().due(WallTime::max(), 1)).empty();
        return {};
      }));
      if (is_empty) return {};
    }
    return violation("the learning queue never empties");
  }

  Result<void> check_dead_jobs(mail::Context& context) {
    std::set<std::string> listed;
    TRY(Queue(context).for_each([&](const Queue::Listed& it) { listed.insert(it.id.text()); }));
    std::set<std::string> refused;
    for (const Queue::Listed& it : TRY(jobs_of(context, stays))) {
      if (!it.job.is_dead || !it.job.failure) return violation("a live job has no entry");
      if (!listed.contains(it.id.text())) return violation("a dead job is not listed");
      if (it.job.failure->status) refused.insert(it.job.failure->output);
    }
    for (const auto& [number, fate] : fates_) {
      // The last attempt of a job may have timed out, which leaves no output to know it by.
      const bool may_be_dead = refused.contains(std::to_string(number)) || refused.size() < listed.size();
      if (fate.is_owed && !fate.is_taught && !may_be_dead)
        return violation("the job of letter {} is lost", number);
    }
    return {};
  }

  Result<void> audit(mail::Context& context) {
    for (const auto& [name, account] : accounts_) {
      if (!TRY(jobs::learning::Claims(context, account).list()).empty())
        return violation("{} is left with a claim", name);
      TRY(audit_account(context, account));
    }
    if (!TRY(jobs::RecordObjects(context, jobs::learning::queue_name).list_pool()).empty())
      return violation("a job's record is left");
    coord::SortedIndex hints(context.store(),
                             {.space = jobs::admin_space, .name = jobs::learning::queue_name, .shards = 16});
    if (!TRY(hints.page("", 1)).entries.empty()) return violation("a job's hint is left");
    return {};
  }

  sim::World& world_;
  Cluster& cluster_;
  Network& network_;
  Letters letters_;
  std::map<std::string, mail::AccountId> accounts_;
  // By user and mailbox, in the order of their UIDs.
  std::map<std::pair<std::string, std::string>, std::vector<std::uint64_t>> stock_;
  std::map<std::uint64_t, Fate> fates_;
  bool is_mended_ = false;
  bool is_purged_ = false;
  bool is_at_rest_ = false;
  std::size_t runs_after_purge_ = 0;
};

}  // namespace

Result<void> direct(Backend backend, sim::Process& director) {
  sim::World& world = director.world();
  std::optional<Nemesis> nemesis;
  const auto attach = [&](sim::Process& started) { nemesis ? nemesis->attach(started) : void(); };
  Setup setup = Setup::draw(backend, world.workload());
  setup.learning = draw_options(world.workload());
  setup.limits.poll = setup.learning.poll;  // Else the idle hours at the end take most of a run's time.
  return Cluster::with(director, setup, attach, [&](Cluster& cluster) -> Result<void> {
    Learning play(world, cluster, director.ports().network);
    TRY(play.set_up());
    return play.run(nemesis.emplace(world));
  });
}

}  // namespace restante::scenarios::learning_workload
