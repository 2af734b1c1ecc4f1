#pragma once

#include <memory>
#include <set>

#include "core/auth/passwords.h"
#include "core/auth/source.h"
#include "core/mail/account/directory.h"
#include "io/shared_counts.h"

namespace restante::auth {

struct Options {
  HashCost hash_cost;
  std::string passwd_file;
  std::set<std::string> master_users;  // By canonical name.
  bool names_all_sources = true;       // False for a command that has not read the servers' configuration.
};

struct Credentials {
  std::string name;
  std::string password;
  std::string acting_for;  // Only a master user may name another.
};

struct Login {
  mail::User user;
  bool is_master = false;   // Whoever gave the password,
  std::string proven_name;  // and their name.
  std::string version;      // See Users::version_of().
};

// Who may log in and who gets mail. A name that another source knows is that source's, and gets an account
// when it is first used. Errc::not_found and Errc::denied never stand for "could not tell".
class Users : Pinned {
 public:
  Users(mail::Context& context, Options options);

  Result<void> check_sources();
  Result<bool> has_other_source(const std::string& name);  // Than the store. By canonical name.
  Result<mail::User> find(std::string_view name);
  // See Directory::names_for_recipient(). A bare name stands in only for a domain that has no accounts, and a
  // master user's for none.
  Result<mail::User> find_recipient(std::string_view address);
  // Errc::invalid if a password in the store would not be the one that counts.
  Result<void> check_may_have_password(std::string_view name);
  // Errc::denied for a wrong password and for an unknown name alike. Errc::busy; see Throttle.
  Result<Login> log_in(Credentials credentials, const Endpoint& peer, SharedCounts& failures);
  // Errc::denied if the password of a login has been changed since it was checked.
  Result<void> confirm(const Login& login, std::string_view password) {
    return verify({login.proven_name, ""}, password);
  }

  // Of what another source than the store has on a user. A session lasts only while it stays the same.
  Result<std::string> version_of(const std::string& name);

 private:
  Result<Source*> source_of(const std::string& name);
  Result<mail::User> provide_account(const std::string& name);
  Result<bool> has_accounts(const std::string& domain, const mail::User& just_read);
  Result<void> verify(const Claimant& claimant, std::string_view password);
  Result<Login> authorize(const std::string& name, const Credentials& credentials);

  mail::Context& context_;
  Options options_;
  mail::Directory directory_;
  PasswordChecker checker_;
  // By domain and shard, the version at which it had none; see domains.h.
  std::map<std::pair<std::string, ObjectId>, Version> without_accounts_;
  std::vector<std::unique_ptr<Source>> sources_;
};

}  // namespace restante::auth
