#pragma once

#include <functional>
#include <memory>

#include "core/access/login/connection_slot.h"
#include "core/access/login/warden.h"
#include "core/access/principal.h"
#include "core/access/service.h"
#include "core/mail/account/kicks.h"

namespace restante::access {

// The other end of a connection.
struct Client {
  Endpoint address;
  bool has_tls = false;
  bool is_private = false;       // Nobody on the way can read what it sends.
  std::string service = "imap";  // As a source of users names it.
  bool is_forwarded = false;     // A front end has given the address.
  std::string program;           // As it names itself.
};

// Takes the address of a trusted front end's own client, once. From any other client it is ignored.
void take_forwarded_address(const Service& service, Client& client, const std::string& address);

// Counts a connection against its address and the process for as long as it exists.
class Admission : Pinned {
 public:
  Admission(const Service& service, const Endpoint& address);
  bool is_granted() const { return excess_ == 0; }
  // A refusal takes a descriptor too, and over TLS it can take long.
  bool may_be_told() const;

 private:
  ConnectionSlot of_address_;
  ConnectionSlot of_process_;
  std::uint64_t excess_ = 0;
};

// A principal who is logged in. For as long as it exists, it counts against the user's connections, and
// operators see it.
class Login : Pinned {
 public:
  Principal& principal() { return principal_; }
  const std::string& user_name() const { return user_name_; }

  // A refusal if the session must end, as the account is gone, locked or kicked, or its password in
  // another source has changed. A failure to look is none.
  Result<void> check();
  Result<void> check_if_due();  // Before each request: it looks at most once a second.

  // Hears of such a refusal without having asked, from the Warden. It must not suspend.
  std::function<void(const Result<void>&)>& on_end() { return on_end_; }
  void end_unless_allowed(const mail::AccountStatus& status);

 private:
  friend Result<std::unique_ptr<Login>> sign_in(const Service&, const Client&, const auth::Login&);

  Login(const Service& service, mail::Account account, const auth::Login& proven, std::uint64_t kicks);

  Result<void> judge(const mail::AccountStatus& status) const;

  Principal principal_;
  std::string user_name_;
  auth::Users& users_;
  std::string proven_name_;
  std::string service_;
  std::string version_;                        // Of that name, at the login.
  std::optional<std::string> master_version_;  // Likewise, if it is not the account's name.
  ConnectionSlot slot_;
  std::optional<SessionList::Entry> listed_;
  std::uint64_t kicks_;  // At the login.
  Instant checked_;
  std::function<void(const Result<void>&)> on_end_;
  std::optional<Warden::Ward> ward_;
};

// For a client that says what it is, before its login or, with `login`, after it.
void take_program_name(Client& client, Login* login, std::string_view name);

// Refusal::needs_privacy. A front end asks before it invites a password.
Result<void> check_privacy(const Service& service, const Client& client);

Result<auth::ScramSalt> scram_salt_of(const Service& service, const Client& client,
                                      const auth::Credentials& credentials);

// The first half of a login. It suspends while failures from that client are throttled. From these three,
// anything but a refusal means "could not tell".
Result<auth::Login> prove(const Service& service, const Client& client, const auth::Credentials& credentials);
// The second half. The other is for a program that keeps the session itself, and returns the account's name.
Result<std::unique_ptr<Login>> sign_in(const Service& service, const Client& client,
                                       const auth::Login& proven);
Result<std::string> vouch_for(const Service& service, const Client& client, const auth::Login& proven);

}  // namespace restante::access
