// MTAs and mail clients use several servers at once while the nemesis strikes and, in some seeds, a cleaner
// with no patience at all revokes their intents. A Ledger for each user judges every listing.

#include <deque>

#include "core/mail/account.h"
#include "core/mail/recovery.h"
#include "scenarios/audit.h"
#include "scenarios/cluster.h"
#include "scenarios/ledger.h"
#include "scenarios/lmtp_client.h"
#include "scenarios/scenario.h"

namespace restante::scenarios {
namespace {

constexpr const char* password = "secret";
constexpr int steps_per_client = 12;

struct User {
  std::string name;
  std::uint64_t max_messages = 0;  // 0 is no limit.
  mail::AccountId account;
  Ledger ledger;
};

class Delivery : Pinned {
 public:
  Delivery(sim::Process& director, Cluster& cluster, Nemesis& nemesis)
      : world_(director.world()),
        random_(world_.workload()),
        network_(director.ports().network),
        cluster_(cluster),
        nemesis_(nemesis),
        has_eager_cleaner_(random_.one_in(3)) {}

  Result<void> run() {
    for (auto count = random_.between(1, 3); count > 0; --count) TRY(add_user());
    TaskGroup clients;
    TaskGroup cleaner;
    for (auto count = random_.between(2, 4); count > 0; --count) clients.spawn([this] { act_as_mta(); });
    for (auto count = random_.between(1, 3); count > 0; --count) clients.spawn([this] { act_as_reader(); });
    if (has_eager_cleaner_) cleaner.spawn([this] { clean_eagerly(); });
    clients.join();
    cleaner.cancel_and_join();
    return check_at_rest();
  }

 private:
  Result<void> add_user() {
    User& user = users_.emplace_back(User{.name = fmt::format("user{}", users_.size())});
    user.max_messages = random_.one_in(4) ? random_.between(1, 20) : 0;
    const auto set_quota = [&](mail::Context& context) -> Result<void> {
      user.account = TRY(mail::Directory(context).find(user.name)).account;
      TRY(mail::Account(context, user.account).set_quota({.messages = user.max_messages}));
      return context.store().sync();
    };
    while (!tolerate(Errc::exists, cluster_.add_user(user.name, password)) ||
           !cluster_.run_command("user-quota", set_quota)) {
      TRY(sleep_for(draw_backoff()));
    }
    return {};
  }

  Duration draw_backoff() { return 10ms * static_cast<std::int64_t>(draw_magnitude(random_, 16)); }
  const server::Endpoints& any_server() { return cluster_.endpoints(random_.below(cluster_.size())); }

  // Repeats `step`, on a new connection after each failure.
  template <class Client>
  void keep_trying(const std::function<Result<std::unique_ptr<Client>>()>& connect,
                   const std::function<Result<void>(Client&)>& step) {
    std::unique_ptr<Client> client;
    const auto connect_and_step = [&]() -> Result<void> {
      if (!client) client = TRY(connect());
      return step(*client);
    };
    for (int done = 0; done < steps_per_client; ++done) {
      const Result<void> result = report_violation(world_, connect_and_step());
      if (failed_with(result, Errc::denied)) world_.report("the right password was refused");
      if (!result || random_.one_in(8)) client.reset();
      (void)sleep_for(result ? random_.between(0ms, 3ms) : draw_backoff() / 16);
    }
  }

  void act_as_mta() {
    keep_trying<LmtpClient>([this] { return LmtpClient::connect(network_, *any_server().lmtp); },
                            [this](LmtpClient& client) {
                              std::vector<User*> recipients;
                              recipients.reserve(users_.size());
                              for (User& user : users_) recipients.push_back(&user);
                              random_.shuffle(recipients);
                              if (!random_.one_in(3)) recipients.resize(1);
                              return send_letter(client, recipients, false);
                            });
  }

  Result<void> send_letter(LmtpClient& client, const std::vector<User*>& recipients, bool must_succeed) {
    const std::string letter = Ledger::write_letter(++letters_, random_);
    std::vector<std::string> addresses;
    for (User* user : recipients) {
      user->ledger.sending(letter);
      addresses.push_back(user->name + "@example.org");
    }
    const auto transfer = random_.one_in(2) ? LmtpClient::Transfer::data : LmtpClient::Transfer::chunks;
    return client.send(addresses, letter, transfer, [&](std::size_t place, unsigned code) {
      world_.note("mta", "{} for {:?} to {}", code, letter.substr(0, letter.find('\r')), addresses[place]);
      if (code == 250) {
        recipients[place]->ledger.acknowledged(letter);
      } else if (code == 552) {
        recipients[place]->ledger.bounced(letter);
      } else if (code / 100 != 4 || must_succeed) {
        world_.report(fmt::format("a delivery to {} got {}", addresses[place], code));
      }
    });
  }

  void act_as_reader() {
    User& user = random_.pick(users_);
    keep_trying<ImapClient>(
        [&] { return ImapClient::connect(network_, *any_server().imap, user.name, password); },
        [&](ImapClient& client) -> Result<void> {
          if (random_.one_in(6)) return append(client, user.ledger);
          const auto change = random_.one_in(3) ? std::nullopt : user.ledger.begin_keyword_change(random_);
          if (!change) {
            TRY(check_listing(client, user.ledger));
            return {};
          }
          TRY(client.store(change->uid, change->keyword, change->present));
          user.ledger.acknowledged(*change);
          return {};
        });
  }

  Result<void> append(ImapClient& client, Ledger& ledger) {
    const std::string letter = Ledger::write_letter(++letters_, random_);
    ledger.sending(letter);
    const Result<std::uint32_t> uid = client.append(letter);
    if (failed_with(uid, Errc::over_quota)) ledger.bounced(letter);
    ledger.acknowledged(letter, TRY(uid));
    return {};
  }

  static Result<std::size_t> check_listing(ImapClient& client, Ledger& ledger) {
    const Ledger::Moment began = ledger.now();
    const std::vector<FetchedMessage> listing = TRY(client.fetch_all());
    TRY(ledger.check(began, client.uid_validity(), listing));
    return listing.size();
  }

  Result<void> resolve_all_intents(const User& user) {
    return cluster_.run_command("cleaner", [&](mail::Context& context) -> Result<void> {
      TRY(mail::resolve_old_intents(context, user.account, 0s));
      return context.store().sync();
    });
  }

  void clean_eagerly() {
    for (int round = 0; round < 40 && sleep_for(draw_backoff() / 1024); ++round) {
      (void)resolve_all_intents(random_.pick(users_));
    }
  }

  Result<void> check_at_rest() {
    nemesis_.relent();
    TRY(cluster_.reboot());
    TRY(sleep_for(3h));  // Every write that is still under way lands.
    const bool debris_allowed = has_eager_cleaner_ || nemesis_.may_delay_writes();
    for (User& user : users_) {
      TRY(resolve_all_intents(user));
      TRY(cluster_.run_command("audit", [&](mail::Context& context) {
        return audit_account(context, user.account, debris_allowed);
      }));
      TRY(check_service(user));
    }
    return {};
  }

  Result<void> check_service(User& user) {
    for (std::size_t server = 0; server < cluster_.size(); ++server) {
      TRY(send_letter(*TRY(LmtpClient::connect(network_, *cluster_.endpoints(server).lmtp)), {&user}, true));
      TRY(sleep_for(1s));
    }
    const auto client = TRY(ImapClient::connect(network_, *any_server().imap, user.name, password));
    const std::size_t messages = TRY(check_listing(*client, user.ledger));
    const bool has_quota = user.max_messages > 0;
    if (has_quota && messages > user.max_messages) return violation("{} has passed its quota", user.name);
    if (user.ledger.has_bounces() && (!has_quota || messages < user.max_messages)) {
      return violation("mail for {} bounced while there was room", user.name);
    }
    return {};
  }

  sim::World& world_;
  Random& random_;
  Network& network_;
  Cluster& cluster_;
  Nemesis& nemesis_;
  bool has_eager_cleaner_;
  std::deque<User> users_;
  std::uint64_t letters_ = 0;
};

Result<void> deliver_on(Backend backend, sim::Process& director) {
  Nemesis nemesis(director.world());
  return Cluster::with(director, Setup::draw(backend, director.world().workload()), &nemesis,
                       [&](Cluster& cluster) { return Delivery(director, cluster, nemesis).run(); });
}

}  // namespace

Result<void> delivery_on_embedded(sim::Process& director) { return deliver_on(Backend::embedded, director); }
Result<void> delivery_on_rados(sim::Process& director) { return deliver_on(Backend::rados, director); }

}  // namespace restante::scenarios
