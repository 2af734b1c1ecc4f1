#pragma once

#include "core/delivery/filtering/filter_cache.h"
#include "core/delivery/service.h"

namespace restante::delivery {

// A mailbox that a script may file into.
struct Target {
  mail::MailboxRef ref;
  mail::FlagScope scope;
};

// One user's scripts and mailboxes, as of a header of the account. It reads only what the cache lacks.
class ScriptHost final : public sieve::Host {
 public:
  ScriptHost(const Service& service, mail::User user, const mail::AccountHeader& header);
  ~ScriptHost() override { service_.filters->recount(user_.account); }

  const Service& service() const { return service_; }
  const FilterOptions& options() const { return *options_; }
  const mail::User& user() const { return user_; }
  mail::Account& account() { return principal_.account; }
  bool is_for(const mail::AccountHeader& header) const { return filters_->is_for(header); }

  // All that every run has in common. `recipient` is an address of the user's.
  sieve::Situation situation_for(const std::string& recipient, const std::string& id) const;

  Result<sieve::Link> own_script(const std::string& name);  // Null if there is none.
  // The site's and the user's, or with `instead` that one for the user's.
  Result<std::vector<sieve::Link>> scripts_for_delivery(const std::optional<sieve::Link>& instead = {});

  // Errc::not_found or Errc::refused if mail cannot go there.
  Result<Target> find_target(const sieve::Filing& filing);
  Result<Target> create_target(const sieve::Filing& filing);
  Result<Target> find_own(const std::string& name);  // By its name in the store.

  Result<std::shared_ptr<const sieve::Script>> find_script(const std::string& name, bool is_global) override;
  Result<bool> has_mailbox(const sieve::Filing& wanted) override;
  Result<bool> has_seen(const std::string& key) override;
  Result<bool> may_send_as(const std::string& address) override;
  Result<void> pause() override;
  void offload(const std::function<void()>& step) override;

 private:
  using Mailboxes = std::map<std::string, AccountFilters::Mailbox>;

  Result<const Mailboxes*> mailboxes();
  Result<Target> find_by_name(const std::string& shown);
  Result<Target> find_by_use(const std::string& use, const std::string& name = "");
  Result<Target> find_by_id(const std::string& id);
  Result<void> read_origins();

  const Service& service_;
  std::shared_ptr<const FilterOptions> options_;
  mail::User user_;
  access::Principal principal_;
  std::shared_ptr<AccountFilters> filters_;
};

bool is_no_target(const auto& result) {
  return failed_with(result, Errc::not_found) || failed_with(result, Errc::refused);
}

}  // namespace restante::delivery
