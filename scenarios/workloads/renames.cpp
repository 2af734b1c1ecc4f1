// Two accounts are renamed again and again, often to the same name, while the nemesis strikes. Meanwhile mail
// arrives through an alias, passwords change, aliases are entered, and scrubs and backups run. Each account
// always has a name, and in the end only one. No mail bounces or strays, and what was acknowledged stays.
// On RADOS, damage may then take a shard of the directory or the aliases, with a rename still unfinished.

#include "core/mail/account/address_table.h"
#include "core/mail/account/domains.h"
#include "core/mail/account/identity.h"
#include "core/mail/account/renaming.h"
#include "core/server/maintenance.h"
#include "core/transfer/backup/backup.h"
#include "core/transfer/backup/repository.h"
#include "scenarios/checks/mail_reading.h"
#include "scenarios/clients/commands.h"
#include "scenarios/clients/lmtp_client.h"
#include "scenarios/harness/nemesis.h"
#include "scenarios/workloads/workloads.h"
#include "sim/rados.h"

namespace restante::scenarios::renames_workload {
namespace {

constexpr int rounds = 4;
constexpr const char* team = "team@example.org";  // An alias of the first account.

struct Person {
  mail::AccountId account;
  // What they may be: the last that was acknowledged, and all that were tried since.
  std::set<std::string> names;
  std::set<std::string> hashes{"hash"};
};

class Renames : Pinned {
 public:
  Renames(sim::World& world, Cluster& cluster, Network& network)
      : world_(world), random_(world.workload()), cluster_(cluster), network_(network) {}

  Result<void> set_up() {
    const auto add_all = [this](mail::Context& context) -> Result<void> {
      for (std::size_t who = 0; who < people_.size(); ++who) {
        TRY(tolerate(Errc::exists, mail::Directory(context).add(own_name(who, 0), "hash")));
        people_.at(who).account = TRY(mail::Directory(context).find(own_name(who, 0))).account;
        people_.at(who).names = {own_name(who, 0)};
      }
      return mail::AddressTable(context).add_targets({team, {own_name(0, 0)}});
    };
    TRY(cluster_.wait_until_ready());
    for (int attempt = 0; attempt < 20 && !is_set_up_; ++attempt)
      is_set_up_ = cluster_.run_anywhere("user-add", add_all).has_value();
    return {};
  }

  Result<void> run(Nemesis& nemesis) {
    if (!is_set_up_) return {};
    for (int round = 0; round < rounds; ++round) {
      in_parallel(5, [&](std::size_t own) {
        if (takes_step(world_, "rival", own) && sleep_for(50us * draw_magnitude(random_, 9)))
          (void)report_violation(world_, own < people_.size() ? rename(own, round) : meddle(own, round));
      });
    }
    nemesis.stop_faults();
    TRY(cluster_.reboot());
    TRY(sleep_for(3h));  // Every write that is still under way lands.
    if (cluster_.setup().backend == Backend::rados && random_.one_in(3) && world_.takes_step("damage"))
      TRY(damage());
    TRY(scrub());
    return cluster_.run_anywhere("judge", std::bind_front(&Renames::judge, this));
  }

 private:
  static std::string own_name(std::size_t who, std::uint64_t which) {
    return fmt::format("person{}-{}@domain{}.example", who, which, which);
  }

  Result<void> meddle(std::size_t own, int round) {
    if (own == 2) return deliver();
    if (own == 3)
      return random_.one_in(2) ? change_password(random_.pick(people_), round) : enter_alias(round);
    return random_.one_in(3) ? back_up() : scrub();
  }

  static Result<mail::User> find(mail::Context& context, const Person& person) {
    Result<mail::User> user = mail::Directory(context).find_by_account(person.account);
    return failed_with(user, Errc::not_found) ? violation("an account has no name") : user;
  }

  // A name that both may want is wanted in one round only, so nobody is renamed by a name that has changed
  // hands.
  Result<void> rename(std::size_t who, int round) {
    Person& person = people_.at(who);
    const std::string to =
        random_.one_in(2) ? fmt::format("shared{}@example.org", round) : own_name(who, random_.below(3));
    person.names.insert(to);
    return cluster_.run_anywhere("user-rename", [&](mail::Context& context) -> Result<void> {
      TRY(rename_account(context, TRY(find(context, person)).name, to));
      person.names = {to};
      return TRY(mail::has_accounts(context, mail::domain_of(to)))
                 ? Result<void>()
                 : violation("the domain of {} has no accounts", to);
    });
  }

  Result<void> change_password(Person& person, int round) {
    const std::string hash = fmt::format("hash{}", round);
    person.hashes.insert(hash);
    return cluster_.run_anywhere("user-passwd", [&](mail::Context& context) -> Result<void> {
      TRY(mail::Directory(context).set_password(TRY(find(context, person)).name, hash));
      person.hashes = {hash};
      return {};
    });
  }

  Result<void> enter_alias(int round) {
    const std::string address = fmt::format("list{}@example.org", round);
    return cluster_.run_anywhere("alias-add", [&](mail::Context& context) -> Result<void> {
      TRY(mail::AddressTable(context).add_targets({address, {team}}));
      aliases_.insert(address);
      return {};
    });
  }

  Result<void> deliver() {
    const std::uint64_t letter = letters_.write();
    const auto client =
        TRY(LmtpClient::connect(network_, *cluster_.endpoints(random_.below(cluster_.size())).lmtp));
    return client->send(std::array{std::string(team)}, letters_.text(letter), LmtpClient::Transfer::data,
                        [&](std::size_t, unsigned code) {
                          if (code == 250) acknowledged_.insert(letter);
                          if (code >= 500)
                            world_.report(fmt::format("letter {} bounces with {}", letter, code));
                        });
  }

  Result<void> damage() {
    is_damaged_ = true;
    Person& person = random_.pick(people_);
    const std::vector names(person.names.begin(), person.names.end());
    ObjectId lost = mail::AddressTable::object();
    const auto choose_shard = [&](mail::Context& context) -> Result<void> {
      lost = TRY(mail::Directory(context).shard_of(random_.pick(names)));
      return {};
    };
    if (!random_.one_in(4)) TRY(cluster_.run_anywhere("look", choose_shard));
    for (Person& it : people_) it.hashes.insert("");
    world_.note("director", "fault: {} is lost", lost.name);
    return without_value(world_.rados().write({.object = lost, .remove = true}));
  }

  Result<void> scrub() {
    repair::Report report(true, [this](const repair::Finding& it) {
      if (!is_left_by_crashes(it.kind) && !is_damaged_)
        world_.report(fmt::format("the scrub finds {}: {}", it.kind, it.detail));
    });
    return cluster_.run_anywhere("scrub", [&](mail::Context& context) {
      return server::maintain(context, {.sweeps = is_damaged_, .scrub = {.grace = 0s}}, report);
    });
  }

  Result<void> back_up() {
    const std::string path = fmt::format("/backup{}", ++backups_);
    return cluster_.run_anywhere("backup", [&](mail::Context& context) -> Result<void> {
      transfer::Report report;
      const std::uint64_t number = TRY(transfer::back_up(context, path, {}, report));
      const std::size_t saved =
          TRY(TRY(transfer::Repository::open(context.ports().disk, path)).read_snapshot(number))
              .accounts.size();
      if (saved == people_.size() || report.counts.failures > 0) return {};
      return violation("a snapshot has {} accounts", saved);
    });
  }

  // One that is lost must be in doubt, and not unknown.
  Result<void> judge_aliases(mail::Context& context) {
    mail::AddressTable table(context);
    aliases_.insert(team);
    for (const std::string& address : aliases_) {
      const Result<std::vector<std::string>> targets = table.find_alias(address);
      if (is_damaged_ && failed_with(targets, Errc::corrupt)) continue;
      if (TRY(targets).empty()) return violation("the alias {} is gone", address);
    }
    if (is_damaged_ || TRY(table.find_alias(team)) == std::vector{TRY(find(context, people_[0])).name})
      return {};
    return violation("the alias has not followed its target");
  }

  Result<void> judge(mail::Context& context) {
    std::size_t names = 0;
    TRY(mail::Directory(context).for_each([&](const mail::User&) { ++names; }));
    if (names != people_.size()) return violation("the accounts have {} names", names);
    for (const Person& person : people_) {
      const mail::User user = TRY(find(context, person));
      if (!person.names.contains(user.name))
        return violation("a rename has been undone, back to {}", user.name);
      if (!person.hashes.contains(user.password_hash)) return violation("{} has an old password", user.name);
      if (TRY(mail::read_identity(context.store(), user.account)) != user.name)
        return violation("the identity of {} has another name", user.name);
    }
    TRY(judge_aliases(context));
    const auto inbox = mail::MailboxRef::inbox_of(people_[0].account);
    for (const auto& [uid, held] : TRY(read_letters(context, inbox, letters_)).messages)
      acknowledged_.erase(held.letter);
    return acknowledged_.empty() ? Result<void>() : violation("letter {} is lost", *acknowledged_.begin());
  }

  sim::World& world_;
  Random& random_;
  Cluster& cluster_;
  Network& network_;
  bool is_set_up_ = false;
  bool is_damaged_ = false;
  std::array<Person, 2> people_;
  Letters letters_;
  int backups_ = 0;
  std::set<std::uint64_t> acknowledged_;
  std::set<std::string> aliases_;
};

}  // namespace

Result<void> direct(Backend backend, sim::Process& director) {
  return direct_under_nemesis<Renames>(backend, director, director.ports().network);
}

}  // namespace restante::scenarios::renames_workload
