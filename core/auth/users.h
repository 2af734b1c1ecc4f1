#pragma once

#include <map>
#include <string>
#include <variant>
#include <vector>

#include "core/auth/credentials.h"
#include "core/auth/secrets/scram.h"
#include "core/auth/sources/sources.h"
#include "core/auth/throttle.h"
#include "core/mail/account/address_table.h"
#include "core/mail/account/directory.h"
#include "io/scheduler.h"

namespace restante::auth {

struct Login {
  mail::User user;
  bool is_master = false;  // Whoever gave the secret,
  Credentials proven;      // under their full name.
  std::string service;
  std::string version;           // See Users::version_of().
  std::string stored_version;    // See Users::stored_version_of().
  std::string server_signature;  // For SCRAM.
};

// A user, who may have no account yet.
struct KnownUser {
  std::string name;
  std::optional<mail::AccountId> account;
  mail::Usage first_quota;  // That a new account would get.
  mail::LoginSettings login;
};

// Who may log in and who gets mail. A name that another source knows is that source's, and gets an account
// when it is first used. A bare name that nobody has is one in the default domain. Errc::not_found and
// Errc::denied never stand for "could not tell", and never rest on a cached answer.
class Users : Pinned {
 public:
  Users(mail::Context& context, Options options);

  mail::Context& context() { return context_; }
  // Calls that are under way end with the old ones.
  void replace_options(Options options);
  const Options& options() const { return sources_->options(); }  // Until the caller suspends.
  std::shared_ptr<Sources> sources() { return sources_; }
  void keep_fresh();  // See Sources.

  Result<Sources::Listed> source_of(const std::string& name);  // By canonical name, as the next.
  Result<bool> has_other_source(const std::string& name);
  // Errc::invalid if what the store has would not be what counts.
  Result<void> check_may_have_password(std::string_view name);
  Result<void> check_may_have_quota(std::string_view name, bool of_bytes, bool of_messages);

  // With its first mailboxes and its domain's quota. See Directory::add() and check_domain_of().
  Result<mail::User> add(std::string_view name, const std::string& password_hash);
  Result<mail::User> find(std::string_view name);
  // For operators: an account that exists is found even while the sources cannot tell.
  Result<mail::User> find_account(std::string_view name);
  Result<KnownUser> look_up(std::string_view name);                  // The same, but it writes nothing.
  Result<std::string> with_default_domain(const std::string& name);  // By canonical name.

  // See Directory::names_for_recipient(). A bare name stands in only for the default domain, and for one that
  // is not unknown and has no accounts. A master user's stands in for none.
  Result<mail::User> find_recipient(std::string_view address);
  // That user or else, through aliases, all who get the address's mail. `outside` gets the targets in
  // other sites' domains. Errc::not_found if it is neither a user's nor an alias.
  Result<std::vector<mail::User>> expand(std::string_view address, std::vector<std::string>& outside);
  // The targets of the address itself. A catch-all counts only if the address is no user's.
  Result<std::vector<std::string>> find_alias(std::string_view address);
  Result<std::vector<std::string>> find_own_alias(std::string_view address);  // Never a catch-all.
  // The same local part, in the domains that the address's domain is an alias of.
  Result<std::vector<std::string>> find_in_aliased_domains(std::string_view address);
  Result<bool> has_domain(std::string_view domain);
  // Errc::invalid if the store has domains, and this name is in an unknown one.
  Result<void> check_domain_of(const std::string& name);
  Result<void> check_is_no_alias(const std::string& name,
                                 const std::string& unless_to = "");  // Errc::exists.

  // Errc::denied for a wrong secret and for an unknown name alike. Errc::busy; see Throttle.
  Result<Login> log_in(Credentials credentials, const Endpoint& peer, const std::string& service,
                       FailedLogins& failures);
  // One that is made up, for a name that has none.
  Result<ScramSalt> scram_salt_of(Credentials credentials, const Endpoint& peer, const std::string& service,
                                  FailedLogins& failures);
  bool is_trusted(const Endpoint& peer) const;  // As a front end.
  // Errc::denied if the secret of a login has been changed, or its user disabled, since it was checked.
  Result<void> confirm(const Login& login);
  // Of what another source than the store has on a user. A session lasts only while it stays the same. It
  // waits for no database.
  Result<std::string> version_of(const std::string& name, const std::string& service);
  // The same of what the store has. It is for a master user in another's account, whom no kick reaches.
  Result<std::string> stored_version_of(const std::string& name);

 private:
  // What is known of a name. Both parts are empty for an unknown one.
  struct Identity {
    std::string hash() const;

    std::string name;  // With the default domain, if that has come into it.
    Sources::Listed listed;
    std::optional<mail::User> stored;
  };
  struct Proof {
    Identity identity;
    bool may_be_master = true;  // An app password or a token is for mail programs only.
    std::string server_signature;
  };

  using Step = std::variant<mail::User, std::vector<std::string>>;  // Where an address leads next.

  static constexpr const char* for_operators = "admin";  // As a service.

  static Result<std::string> canonical(std::string_view name);  // Empty for what cannot be a name.
  Instant oldest_cached() const { return deadline_in(0s) - options().cache_time; }

  // Asks with what is cached, and before it fails with `refusal`, once more without.
  template <class Ask>
  auto unless_outdated(Errc refusal, const Ask& ask) {
    const Instant began = deadline_in(0s);
    auto answer = ask(oldest_cached());
    return failed_with(answer, refusal) && !sources_->empty() ? ask(began) : answer;
  }

  Result<Identity> identify_exactly(const Question& question);
  Result<Identity> identify(Question question);
  Result<Identity> identify_for_operator(std::string_view name);
  Result<mail::User> account_of(const Identity& identity);
  Result<mail::User> provide_account(const std::string& name);
  Result<mail::User> make_account(const std::string& name, const std::string& password_hash);
  Result<mail::Usage> quota_of_domain(const std::string& name);
  Result<void> apply_quota(const mail::User& user, const Profile& profile);

  Result<mail::User> find_recipient(std::string_view address, Instant since);
  Result<bool> stands_in_for(const mail::User& bare, const Source* owner, const std::string& name,
                             Instant since);
  Result<std::optional<bool>> table_lets_bare_name_take(const std::string& name,
                                                        const mail::AddressTable::Header& header);
  Result<std::vector<std::string>> as_addresses(std::vector<std::string> targets, std::string_view alias);
  Result<mail::User> find_renamed(std::string_view address);
  Result<Step> follow(const std::string& address, bool is_named, Instant since);
  Result<std::vector<std::string>> find_targets(const std::string& address, Instant since);
  Result<std::vector<std::string>> targets_of(std::string_view address, bool or_catch_all, Instant since);

  Result<void> split_off_master(Credentials& credentials) const;
  Result<Throttle> throttle_for(const Credentials& credentials, const Endpoint& peer, FailedLogins& failures);
  Result<mail::User> whom_for(const Identity& own, const Login& login);
  Result<Proof> prove(const Credentials& credentials, const Endpoint& peer, const std::string& service);
  Result<Proof> verify(Identity identity, const Credentials& credentials, const std::string& origin,
                       Instant since);
  Result<void> verify_password(const Identity& identity, const Claimant& claimant,
                               const std::string& password, Instant since);
  ScramSalt made_up_salt(const std::string& name) const;

  mail::Context& context_;
  mail::Directory directory_;
  mail::AddressTable addresses_;
  PasswordChecker checker_;
  std::shared_ptr<Sources> sources_;
  WaitQueue replaced_;
  // By domain and shard, the version at which it had no accounts, and the store no AddressTable; see
  // domains.h.
  std::map<std::pair<std::string, ObjectId>, Version> without_accounts_;
};

}  // namespace restante::auth
