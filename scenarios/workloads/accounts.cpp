// Rival commands add the same few names, each with a password of its own, while the nemesis strikes. At most
// one is told that it succeeded, and once anyone has been told that a name exists, it stays as it is.
// Another domain gains and loses its only account again and again, while readers ask whether it has any.

#include <map>

#include "core/mail/account/domains.h"
#include "core/repair/purge.h"
#include "scenarios/checks/audit.h"
#include "scenarios/harness/cluster.h"
#include "scenarios/harness/nemesis.h"
#include "scenarios/scenario.h"
#include "scenarios/workloads/workloads.h"

namespace restante::scenarios::accounts_workload {
namespace {

constexpr const char* rare_domain = "rare.example";
constexpr int visitors = 3;

std::string visitor(int round) { return fmt::format("visitor{}@{}", round, rare_domain); }

struct Name {
  bool exists = false;
  std::optional<std::string> password;
  std::optional<mail::AccountId> account;
};

class Accounts : Pinned {
 public:
  Accounts(sim::World& world, Cluster& cluster) : world_(world), cluster_(cluster) {}

  Result<void> run(Nemesis& nemesis) {
    in_parallel(4, [this](std::size_t own) {
      for (int step = 0; step < 8; ++step) {
        if (!takes_step(world_, "rival", own)) continue;

        // The rivals move through the names together, so they meet.
        const std::string name = fmt::format("user{}@example.org", step / 2);
        (void)report_violation(world_, world_.workload().one_in(4) ? look_up(name) : add(name));
      }
    });
    for (int round = 0; round < visitors; ++round) {
      if (world_.takes_step("visit")) (void)report_violation(world_, visit(round));
    }
    nemesis.stop_faults();
    TRY(cluster_.reboot());
    for (auto& [name, known] : names_) {
      if (!known.exists) TRY(add(name));  // Whatever a dead command has left does not block the name.
      TRY(look_up(name));
    }
    TRY(sleep_for(3h));  // Every write that is still under way lands.
    for (auto& [name, known] : names_) {
      TRY(look_up(name));
      TRY(cluster_.run_anywhere("audit", [&, id = known.account](mail::Context& context) {
        return audit_account(context, id.value());
      }));
    }
    return cluster_.run_anywhere("purge", [&](mail::Context& context) -> Result<void> {
      for (int round = 0; round < visitors; ++round) {
        const mail::NameRecord entry = TRY(mail::Directory(context).read_entry(visitor(round)));
        if (entry.state != mail::NameRecord::State::purged)
          TRY(repair::purge_entry(context, {}, visitor(round), entry));
      }
      return TRY(mail::has_accounts(context, rare_domain)) ? violation("an empty domain has accounts")
                                                           : Result<void>();
    });
  }

 private:
  Result<void> visit(int round) {
    bool is_added = false;
    const auto ask = [&](mail::Context& context) -> Result<void> {
      const bool must_have = is_added;
      return TRY(mail::has_accounts(context, rare_domain)) || !must_have
                 ? Result<void>()
                 : violation("the domain of {} has no accounts", visitor(round));
    };
    in_parallel(4, [&](std::size_t i) {
      (void)sleep_for(world_.workload().between(0us, Duration(10ms)));
      if (i > 0) return void(report_violation(world_, cluster_.run_anywhere("look-up", ask)));
      (void)cluster_.run_anywhere("user-add", [&](mail::Context& context) -> Result<void> {
        TRY(mail::Directory(context).add(visitor(round), "hash"));
        is_added = true;
        return {};
      });
    });
    TRY(cluster_.run_anywhere("look-up", ask));
    return cluster_.run_anywhere(
        "purge", [&](mail::Context& context) { return repair::purge_user(context, {}, visitor(round)); });
  }

  Result<void> add(const std::string& name) {
    Name& known = names_[name];
    const std::string password = fmt::format("password {}", ++passwords_);
    return cluster_.run_anywhere("user-add", [&](mail::Context& context) -> Result<void> {
      // Rivals that are set up differently have to agree on the directory's shards.
      const mail::Limits limits{.directory_shards =
                                    static_cast<std::uint32_t>(world_.workload().between(1, 8))};
      return mail::Context::with(context.ports(), context.unchecked_store(), limits,
                                 [&](mail::Context& own) -> Result<void> {
                                   const Result<mail::User> user = mail::Directory(own).add(name, password);
                                   TRY(tolerate(Errc::exists, user));
                                   known.exists = true;
                                   return user ? remember(*user) : Result<void>();
                                 });
    });
  }

  Result<void> look_up(const std::string& name) {
    const bool must_exist = names_[name].exists;
    return cluster_.run_anywhere("look-up", [&](mail::Context& context) -> Result<void> {
      const Result<mail::User> user = mail::Directory(context).find(name);
      if (must_exist && failed_with(user, Errc::not_found)) return violation("{} is gone", name);
      return remember(TRY(user));
    });
  }

  Result<void> remember(const mail::User& user) {
    Name& known = names_.at(user.name);
    if (known.password.value_or(user.password_hash) != user.password_hash ||
        known.account.value_or(user.account) != user.account) {
      return violation("{} has been added twice", user.name);
    }
    known = {true, user.password_hash, user.account};
    return {};
  }

  sim::World& world_;
  Cluster& cluster_;
  std::map<std::string, Name> names_;
  int passwords_ = 0;
};

}  // namespace

Result<void> direct(Backend backend, sim::Process& director) {
  sim::World& world = director.world();
  Nemesis nemesis(world);
  return Cluster::with(director, Setup::draw(backend, world.workload()), nemesis.attaching(),
                       [&](Cluster& cluster) { return Accounts(world, cluster).run(nemesis); });
}

}  // namespace restante::scenarios::accounts_workload
