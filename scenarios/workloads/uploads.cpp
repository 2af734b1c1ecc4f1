// One client sends several messages in one APPEND and another replaces drafts, while the nemesis strikes and
// a scrub with no grace runs. Each request turns one set of letters into another.

#include <algorithm>
#include <deque>
#include <set>

#include "core/mail/account/directory.h"
#include "core/server/maintenance.h"
#include "io/task_group.h"
#include "scenarios/checks/audit.h"
#include "scenarios/clients/imap_client.h"
#include "scenarios/harness/nemesis.h"
#include "scenarios/harness/script_state.h"
#include "scenarios/scenario.h"
#include "scenarios/workloads/workloads.h"

namespace restante::scenarios::uploads_workload {
namespace {

constexpr std::uint32_t rounds = 5;
using Numbers = std::vector<std::uint64_t>;

struct Request {
  Numbers before;
  Numbers after;
  bool is_acknowledged = false;
};

class Uploads : Pinned {
 public:
  Uploads(sim::World& world, Cluster& cluster, Network& network)
      : world_(world), cluster_(cluster), network_(network) {}

  Result<void> set_up() {
    TRY(cluster_.wait_until_ready());
    TRY(cluster_.run_anywhere("user-add", [this](mail::Context& context) -> Result<void> {
      const std::string hash = TRY(hash_password(password, cheap_hash, context.ports().random));
      account_ = TRY(mail::Directory(context).add("kim", hash)).account;
      return {};
    }));
    const auto client = TRY(connect());
    TRY(client->run("CREATE Drafts"));
    while (drafts_.size() < rounds) drafts_.push_back(letters_.write());
    return client->run("APPEND Drafts" + literals_of(drafts_));
  }

  Result<void> run(Nemesis& nemesis) {
    const std::array<Result<void> (Uploads::*)(std::uint32_t), 3> parts{&Uploads::append, &Uploads::replace,
                                                                        &Uploads::scrub};
    in_parallel(parts.size(), [&](std::size_t own) {
      for (std::uint32_t round = 1; round <= rounds; ++round) {
        if (!takes_step(world_, "part", own)) continue;

        if (!report_violation(world_, (this->*parts.at(own))(round))) (void)sleep_for(50ms);
      }
    });
    nemesis.stop_faults();
    TRY(cluster_.reboot());
    TRY(sleep_for(3h));  // Every write that is still under way lands.
    TRY(check(false));
    // A sweep that was interrupted knows only what it had listed by then.
    for (std::uint32_t round = 1; round <= 3; ++round) TRY(scrub(round));
    TRY(cluster_.run_anywhere("audit",
                              [this](mail::Context& context) { return audit_account(context, account_); }));
    return check(true);
  }

 private:
  Result<std::unique_ptr<ImapClient>> connect() {
    return ImapClient::connect(network_, *cluster_.endpoints(world_.workload().below(cluster_.size())).imap,
                               "kim", password);
  }

  std::string literals_of(const Numbers& numbers) const {
    std::string text;
    for (const std::uint64_t number : numbers)
      text += fmt::format(" {{{}+}}\r\n{}", letters_.text(number).size(), letters_.text(number));
    return text;
  }

  Result<void> ask(ImapClient& client, const std::string& command, Request request) {
    Request& kept = requests_.emplace_back(std::move(request));
    TRY(client.run(command + literals_of(kept.after)));
    kept.is_acknowledged = true;
    return {};
  }

  Result<void> append(std::uint32_t round) {
    Request request;
    while (request.after.size() < 2 + round % 3) request.after.push_back(letters_.write());
    return ask(*TRY(connect()), "APPEND INBOX", std::move(request));
  }

  Result<void> replace(std::uint32_t round) {
    const auto client = TRY(connect());
    TRY(client->select("Drafts"));
    return ask(*client, fmt::format("UID REPLACE {} {}", round, round % 2 == 0 ? "INBOX" : "Drafts"),
               {{drafts_.at(round - 1)}, {letters_.write()}});
  }

  Result<void> scrub(std::uint32_t /*round*/) {
    return cluster_.run_anywhere("scrub", [](mail::Context& context) {
      repair::Report report(true, [](const repair::Finding&) {});
      return server::maintain(context, {.sweeps = true, .scrub = {.grace = 0s}, .sweep = {.partitions = 1}},
                              report);
    });
  }

  Result<void> check(bool is_repaired) {
    const auto client = TRY(connect());
    std::set<std::uint64_t> stored;
    for (const char* mailbox : {"INBOX", "Drafts"}) {
      TRY(client->select(mailbox));
      for (const auto& [uid, fetched] : TRY(client->fetch_all())) {
        if (!stored.insert(TRY(letters_.identify(fetched.bytes))).second)
          return violation("a letter is there twice");
      }
    }
    const auto is_stored = [&](std::uint64_t number) { return stored.contains(number); };
    for (const Request& it : requests_) {
      const bool is_done = std::ranges::all_of(it.after, is_stored);
      if (!is_done && (it.is_acknowledged || std::ranges::any_of(it.after, is_stored) ||
                       !std::ranges::all_of(it.before, is_stored)))
        return violation("the request for letter {} has lost mail", it.after.front());
      if (is_done && (is_repaired || it.is_acknowledged) && std::ranges::any_of(it.before, is_stored))
        return violation("letter {} stands beside the draft that it replaces", it.after.front());
    }
    return {};
  }

  sim::World& world_;
  Cluster& cluster_;
  Network& network_;
  mail::AccountId account_;
  Letters letters_;
  Numbers drafts_;  // In the order of their UIDs.
  std::deque<Request> requests_;
};

}  // namespace

Result<void> direct(Backend backend, sim::Process& director) {
  return direct_under_nemesis<Uploads>(backend, director, director.ports().network);
}

}  // namespace restante::scenarios::uploads_workload
