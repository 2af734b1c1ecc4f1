#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/auth/sources.h"
#include "core/mail/account/directory.h"
#include "io/scheduler.h"
#include "io/shared_counts.h"

namespace restante::auth {

struct Credentials {
  std::string name;
  std::string password;
  std::string acting_for;  // Only a master user may name another.
};

struct Login {
  mail::User user;
  bool is_master = false;   // Whoever gave the password,
  std::string proven_name;  // and their name.
  std::string service;
  std::string version;  // See Users::version_of().
};

// A user, who may have no account yet.
struct KnownUser {
  std::string name;
  std::optional<mail::AccountId> account;
  mail::Usage first_quota;  // That a new account would get.
};

// Who may log in and who gets mail. A name that another source knows is that source's, and gets an account
// when it is first used. Errc::not_found and Errc::denied never stand for "could not tell", and never rest on
// a cached answer.
class Users : Pinned {
 public:
  Users(mail::Context& context, Options options);

  Sources& sources() { return sources_; }
  Result<bool> has_other_source(const std::string& name);  // Than the store. By canonical name.
  // Errc::invalid if what the store has would not be what counts.
  Result<void> check_may_have_password(std::string_view name);
  Result<void> check_may_have_quota(std::string_view name, bool of_bytes, bool of_messages);

  Result<mail::User> find(std::string_view name);
  // For operators: an account that exists is found even while the sources cannot tell.
  Result<mail::User> find_account(std::string_view name);
  Result<KnownUser> look_up(std::string_view name);  // The same, but it writes nothing.

  // See Directory::names_for_recipient(). A bare name stands in only for a domain that has no accounts, and a
  // master user's for none.
  Result<mail::User> find_recipient(std::string_view address);
  // That user or else, through aliases, all who get the address's mail. `outside` gets the targets in
  // other sites' domains. Errc::not_found if it is neither a user's nor an alias.
  Result<std::vector<mail::User>> expand(std::string_view address, std::vector<std::string>& outside);
  // The targets of the address itself. A catch-all counts only if the address is no user's.
  Result<std::vector<std::string>> find_alias(std::string_view address);
  Result<std::vector<std::string>> find_own_alias(std::string_view address);  // Never a catch-all.
  Result<bool> has_domain(std::string_view domain);

  // Errc::denied for a wrong password and for an unknown name alike. Errc::busy; see Throttle.
  Result<Login> log_in(Credentials credentials, const Endpoint& peer, const std::string& service,
                       SharedCounts& failures);
  // Errc::denied if the password of a login has been changed since it was checked.
  Result<void> confirm(const Login& login, std::string_view password);
  // Of what another source than the store has on a user. A session lasts only while it stays the same. It
  // waits for no database.
  Result<std::string> version_of(const std::string& name, const std::string& service);

 private:
  static Result<std::string> canonical(std::string_view name);  // Empty for what cannot be a name.
  Instant oldest_cached() const { return deadline_in(0s) - options_.cache_time; }

  // Asks with what is cached, and before it fails with `refusal`, once more without.
  template <class Ask>
  auto unless_outdated(Errc refusal, const Ask& ask) {
    const Instant began = deadline_in(0s);
    auto answer = ask(oldest_cached());
    return failed_with(answer, refusal) && !sources_.empty() ? ask(began) : answer;
  }

  Result<mail::User> account_of(const Sources::Listed& listed, const std::string& name);
  Result<mail::User> provide_account(const Profile& profile);
  Result<void> apply_quota(const mail::User& user, const Profile& profile);
  Result<mail::User> find_recipient(std::string_view address, Instant since);
  Result<bool> stands_in_for(const mail::User& bare, const Source* owner, const std::string& domain,
                             Instant since);
  Result<std::vector<std::string>> targets_of(std::string_view address, bool or_catch_all, Instant since);
  Result<void> verify(const Claimant& claimant, const Sources::Listed& listed, std::string_view password,
                      Instant since);
  Result<void> verify_in_store(const Claimant& claimant, std::string_view password);

  mail::Context& context_;
  Options options_;
  mail::Directory directory_;
  PasswordChecker checker_;
  Sources sources_;
  // By domain and shard, the version at which it had no accounts; see domains.h.
  std::map<std::pair<std::string, ObjectId>, Version> without_accounts_;
};

}  // namespace restante::auth
