#include "core/access/login/sign_in.h"

#include "core/auth/throttle.h"
#include "core/mail/account/kicks.h"
#include "core/mail/history/history.h"
#include "core/metrics/meters.h"

namespace restante::access {
namespace {

constexpr Duration account_check_interval = 1s;

std::unexpected<Error> wrong_password() { return refuse(Refusal::wrong_password, "Wrong name or password"); }
std::unexpected<Error> too_many_failures() {
  return refuse(Refusal::too_many_failures, "Too many failed logins, try again later");
}
std::unexpected<Error> account_locked() {
  return refuse(Refusal::account_locked, "The account is locked for now");
}

Result<mail::AccountStatus> check_account(const Service& service, const Client& client,
                                          const auth::Login& proven) {
  mail::Account account(service.mail, proven.user.account);
  const Result<mail::AccountStatus> found = read_status(account);
  service.mail.note_if_damaged(account.id(), found);
  mail::AccountStatus status = TRY(found);
  // A new password and a kick may both have come while the throttle held this login up.
  const Result<void> confirmed = status.kicks == 0 ? Result<void>() : service.users.confirm(proven);
  if (failed_with(confirmed, Errc::denied) || status.header.closed) return wrong_password();
  TRY(confirmed);
  if (status.header.lock.keeps_out(service.mail)) return account_locked();
  if (proven.is_master) {
    service.mail.ports().log.info(
        "master_login",
        {{"master", proven.proven.name}, {"user", proven.user.name}, {"from", client.address.text()}});
  }
  return status;
}

// No login waits for its history, or fails for it.
void note_in_background(const mail::Account& account, mail::HistoryEvent event) {
  event.time = account.context().now();
  account.context().in_background("history", [handle = account, event = std::move(event)]() mutable {
    return tolerate(Errc::no_account, tolerate(Errc::no_space, note_unless_repeated(handle, event)));
  });
}

// The log has every login, and the history one an hour of each client.
mail::Actor note_login(const Service& service, const Client& client, const auth::Login& proven) {
  const Ports& ports = service.mail.ports();
  mail::HistoryEvent event{mail::HistoryEvent::Kind::login,
                           {codec::sortable(ports.random.next()), client.service, proven.proven.name,
                            client.address.is_unix() ? "local" : client.address.host}};
  if (!client.program.empty()) event.details["client"] = client.program;
  if (proven.is_master) event.details["master"] = "yes";
  ports.log.info("login", {{"user", proven.user.name},
                           {"session", event.actor.session},
                           {"protocol", client.service},
                           {"by", proven.proven.name},
                           {"from", client.address.text()},
                           {"client", client.program}});
  note_in_background({service.mail, proven.user.account}, event);
  return event.actor;
}

}  // namespace

void take_program_name(Client& client, Login* login, std::string_view name) {
  constexpr std::size_t longest = 100;
  if (!client.program.empty() || name.empty()) return;
  client.program = name.substr(0, longest);
  if (login == nullptr) return;
  const Principal& principal = login->principal();
  note_in_background(principal.account,
                     principal.event(mail::HistoryEvent::Kind::client, {{"client", client.program}}));
}

void take_forwarded_address(const Service& service, Client& client, const std::string& address) {
  if (client.is_forwarded || !service.users.is_trusted(client.address) || !IpAddress::parse(address)) return;
  client.address = {address};
  client.is_forwarded = true;
}

// On this machine one address stands for many users, so it has no limit.
Admission::Admission(const Service& service, const Endpoint& address)
    : of_address_(service.counts.connections, "from " + auth::origin_of(address)),
      of_process_(service.counts.connections, "") {
  const std::uint64_t most = std::min(service.options.connections, service.memory().connections());
  if (of_process_.number() > most) excess_ = of_process_.number() - most;
  if (excess_ == 0 && !auth::origin_of(address).empty() &&
      of_address_.number() > service.options.connections_per_address)
    excess_ = 1;
}

bool Admission::may_be_told() const {
  constexpr std::uint64_t refusals_at_once = 32;
  return excess_ <= refusals_at_once;
}

Login::Login(const Service& service, mail::Account account, const auth::Login& proven, std::uint64_t kicks)
    : principal_{std::move(account), proven.is_master, service.memory(), false, service.listener},
      user_name_(proven.user.name),
      users_(service.users),
      proven_name_(proven.proven.name),
      service_(proven.service),
      version_(proven.version),
      master_version_(proven.is_master && proven.proven.name != proven.user.name
                          ? std::optional(proven.stored_version)
                          : std::nullopt),
      slot_(service.counts.connections, "of " + proven.user.account.hex()),
      kicks_(kicks),
      checked_(deadline_in(0s)) {}

Result<void> Login::check() {
  const Result<mail::AccountStatus> status = read_status(principal_.account);
  checked_ = deadline_in(0s);
  if (users_.version_of(proven_name_, service_).value_or(version_) != version_ ||
      (master_version_ &&
       users_.stored_version_of(proven_name_).value_or(*master_version_) != *master_version_))
    return refuse(Refusal::kicked, "The password has been changed or removed");
  return status ? judge(*status) : Result<void>();
}

Result<void> Login::judge(const mail::AccountStatus& status) const {
  if (status.header.closed) return refuse(Refusal::account_gone, "The account is gone");
  if (status.header.lock.keeps_out(principal_.context())) return account_locked();
  if (status.kicks != kicks_) return refuse(Refusal::kicked, "An administrator has ended the session");
  return {};
}

void Login::end_unless_allowed(const mail::AccountStatus& status) {
  const Result<void> judged = judge(status);
  if (judged) return;
  principal_.is_dismissed = true;
  if (on_end_) on_end_(judged);
}

Result<void> Login::check_if_due() {
  return deadline_in(0s) > checked_ + account_check_interval ? check() : Result<void>();
}

Result<void> check_privacy(const Service& service, const Client& client) {
  if (client.is_private || service.options.allow_remote_plaintext) return {};
  return refuse(Refusal::needs_privacy, "A password needs TLS");
}

Result<auth::Login> prove(const Service& service, const Client& client,
                          const auth::Credentials& credentials) {
  TRY(check_privacy(service, client));
  Result<auth::Login> proven =
      service.users.log_in(credentials, client.address, client.service, service.counts.failed_logins);
  service.mail.note_if_damaged(std::nullopt, proven);
  if (!failed_with(proven, Errc::denied) && !failed_with(proven, Errc::busy)) return proven;
  if (service.meters != nullptr) service.meters->note_refused_login(failed_with(proven, Errc::busy));
  // The filter for fail2ban matches these fields in this order.
  service.mail.ports().log.info(
      "login_refused", {{"user", credentials.name.empty() ? credentials.acting_for : credentials.name},
                        {"from", client.address.text()},
                        {"why", proven.error().message}});
  return failed_with(proven, Errc::denied) ? wrong_password() : too_many_failures();
}

Result<auth::ScramSalt> scram_salt_of(const Service& service, const Client& client,
                                      const auth::Credentials& credentials) {
  Result<auth::ScramSalt> salt =
      service.users.scram_salt_of(credentials, client.address, client.service, service.counts.failed_logins);
  service.mail.note_if_damaged(std::nullopt, salt);
  if (service.meters != nullptr && failed_with(salt, Errc::busy)) service.meters->note_refused_login(true);
  return failed_with(salt, Errc::busy) ? too_many_failures() : std::move(salt);
}

Result<std::unique_ptr<Login>> sign_in(const Service& service, const Client& client,
                                       const auth::Login& proven) {
  const ObjectId signal = TRY(mail::session_signal(service.mail, proven.user.name));
  const std::uint64_t rounds = service.warden != nullptr ? service.warden->rounds() : 0;
  const mail::AccountStatus status = TRY(check_account(service, client, proven));

  std::unique_ptr<Login> login(new Login(service, {service.mail, proven.user.account}, proven, status.kicks));
  if (login->slot_.number() > service.options.connections_per_user)
    return refuse(Refusal::too_many_connections, "This user has too many connections");
  const mail::Actor& actor = login->principal_.actor = note_login(service, client, proven);
  login->listed_.emplace(service.counts.sessions,
                         SessionInfo{proven.user.name, client.address.text(), service.mail.now(),
                                     client.has_tls, proven.is_master, actor.session, actor.protocol});
  if (service.warden == nullptr) return login;
  login->ward_.emplace(*service.warden, signal, *login);
  // A kick that came since the status was read may have been handled without this login.
  if (service.warden->rounds() != rounds && !login->check())
    return fail(Errc::unavailable, "the account has changed during the login");
  return login;
}

Result<std::string> vouch_for(const Service& service, const Client& client, const auth::Login& proven) {
  TRY(check_account(service, client, proven));
  note_login(service, client, proven);
  return proven.user.name;
}

}  // namespace restante::access
