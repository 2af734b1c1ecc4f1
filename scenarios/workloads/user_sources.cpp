// Users come from a database that is slow, refuses and hangs by turns, while the nemesis strikes. Their first
// mails and logins meet on several servers. No right password is ever refused and no mail bounces, a new user
// and a new password count at once, and each user gets one account, with its first mailboxes.

#include "core/mail/account/registry.h"
#include "scenarios/checks/mail_reading.h"
#include "scenarios/clients/imap_client.h"
#include "scenarios/clients/lmtp_client.h"
#include "scenarios/fakes/simulated_users.h"
#include "scenarios/harness/nemesis.h"
#include "scenarios/workloads/workloads.h"

namespace restante::scenarios::user_sources_workload {
namespace {

using Health = SimulatedUsers::Health;

constexpr int rounds = 4;

std::string user_of(int round) { return fmt::format("user{}@example.org", round); }

class UserSources : Pinned {
 public:
  UserSources(sim::Process& director, Cluster& cluster, SimulatedUsers& database)
      : world_(director.world()),
        network_(director.ports().network),
        cluster_(cluster),
        database_(database) {}

  Result<void> run(Nemesis& nemesis) {
    const std::array parts{std::pair("mta", &UserSources::deliver), std::pair("rival", &UserSources::deliver),
                           std::pair("user", &UserSources::log_in),
                           std::pair("operator", &UserSources::meddle)};
    for (int round = 0; round < rounds; ++round) {
      in_parallel(parts.size(), [&](std::size_t own) {
        for (int step = 0; step < 3; ++step) {
          if (world_.takes_step(parts.at(own).first) &&
              sleep_for(100us * draw_magnitude(world_.workload(), 10)))
            (void)report_violation(world_, (this->*parts.at(own).second)(user_of(round)));
        }
      });
    }
    nemesis.stop_faults();
    database_.set_health(Health::well);
    TRY(cluster_.reboot());
    TRY(sleep_for(3h));  // Every write that is still under way lands, and failed logins are forgotten.
    for (const auto& [name, password] : database_.passwords()) {
      TRY(ImapClient::connect(network_, *any_server().imap, name, password));
      TRY(cluster_.run_anywhere("look", std::bind_front(&UserSources::look, this, name)));
    }
    return {};
  }

 private:
  const server::Endpoints& any_server() {
    return cluster_.endpoints(world_.workload().below(cluster_.size()));
  }

  Result<void> meddle(const std::string& name) {
    database_.set_health(world_.workload().one_in(2) ? Health::well : Health(world_.workload().below(4)));
    if (!world_.workload().one_in(4)) database_.passwords()[name] = fmt::format("password{}", ++changes_);
    return {};
  }

  Result<void> deliver(const std::string& name) {
    const bool is_known = database_.passwords().contains(name);
    const std::uint64_t letter = letters_.write();
    const auto client = TRY(LmtpClient::connect(network_, *any_server().lmtp));
    return client->send(std::array{name}, letters_.text(letter), LmtpClient::Transfer::data,
                        [&](std::size_t, unsigned code) {
                          if (code == 250) acknowledged_[name].insert(letter);
                          if (code == 250 && !database_.passwords().contains(name))
                            world_.report(fmt::format("letter {} is taken for nobody", letter));
                          if (code >= 500 && is_known)
                            world_.report(fmt::format("letter {} bounces with {}", letter, code));
                        });
  }

  Result<void> log_in(const std::string& name) {
    const bool is_right = database_.passwords().contains(name) && !world_.workload().one_in(4);
    const std::string password = is_right ? database_.passwords().at(name) : "wrong";
    const auto client = ImapClient::connect(network_, *any_server().imap, name, password);
    if (client && !is_right) return violation("{} gets in with a wrong password", name);
    if (failed_with(client, Errc::denied) && is_right && database_.passwords().at(name) == password)
      return violation("the right password of {} is called wrong", name);
    return without_value(client);
  }

  Result<void> look(const std::string& name, mail::Context& context) {
    mail::Account account(context, TRY(mail::Directory(context).find(name)).account);
    if (TRY(list_mailboxes(account)).size() != 2 || TRY(list_subscriptions(account)).size() != 1)
      return violation("{} lacks its first mailbox", name);
    std::set<std::uint64_t> missing = acknowledged_[name];
    for (const auto& [uid, held] :
         TRY(read_letters(context, mail::MailboxRef::inbox_of(account.id()), letters_)).messages)
      missing.erase(held.letter);
    return missing.empty() ? Result<void>() : violation("letter {} is lost", *missing.begin());
  }

  sim::World& world_;
  Network& network_;
  Cluster& cluster_;
  SimulatedUsers& database_;
  Letters letters_;
  int changes_ = 0;
  std::map<std::string, std::set<std::uint64_t>> acknowledged_;
};

}  // namespace

Result<void> direct(Backend backend, sim::Process& director) {
  using Language = auth::QueryTemplate::Language;
  sim::World& world = director.world();
  const auto database = std::make_shared<SimulatedUsers>(world);
  Setup setup = Setup::draw(backend, world.workload());
  setup.auth.first_mailboxes = {{"Sent", "Sent"}};
  if (world.workload().one_in(2)) {
    setup.auth.sql.database = database;
    setup.auth.sql.queries.user = TRY(auth::QueryTemplate::parse("SELECT :user", Language::sql));
  } else {
    setup.auth.ldap.directory = database;
    setup.auth.ldap.filters.user = TRY(auth::QueryTemplate::parse("(mail=:user)", Language::ldap));
  }
  Nemesis nemesis(world);
  return Cluster::with(director, setup, nemesis.attaching(), [&](Cluster& cluster) {
    return UserSources(director, cluster, *database).run(nemesis);
  });
}

}  // namespace restante::scenarios::user_sources_workload
