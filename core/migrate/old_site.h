#pragma once

#include <map>
#include <optional>
#include <set>

#include "core/mail/account/scripts.h"
#include "core/transfer/listing.h"
#include "core/transfer/remote/session.h"

namespace restante::migrate {

struct OldLogin {
  static auto fields(auto& self) {
    return std::tie(self.hash, self.is_disabled, self.obstacle, self.is_unread);
  }

  std::string hash;  // Empty if no password is right.
  bool is_disabled = false;
  std::string obstacle;    // Why the store cannot take it over.
  bool is_unread = false;  // The obstacle hides the password, and may hide that logins are disabled.
};

struct OldUser {
  static auto fields(auto& self) { return std::tie(self.name, self.login, self.plugins); }

  std::string name;  // As the site spells it.
  OldLogin login;
  std::optional<std::string> plugins;  // If they are not the site's.
  bool has_no_scripts = false;         // As look_ahead() has just found. It is not kept.
};

// The server that a site is leaving. It is only read. Calls may suspend, and several can be under way.
class OldSite : public Port {
 public:
  using NameVisitor = std::function<Result<void>(std::string name)>;

  // In any order, some twice, and some that may turn out to be nobody's.
  virtual Result<void> list_names(const NameVisitor& visit) = 0;
  // One for each name; none where there is no such user.
  virtual Result<std::vector<std::optional<OldUser>>> describe(std::span<const std::string> names) = 0;
  virtual Result<bool> has_user(const std::string& name) = 0;  // Of exactly that spelling.
  virtual Result<std::set<std::string>> members_of(const std::string& group) = 0;
  virtual Result<std::set<std::string>> connected_users() = 0;

  // For the users who come next. It learns what costs less for many at once than for each.
  virtual void look_ahead(std::span<OldUser* const> /*users*/) {}
  virtual Result<std::unique_ptr<transfer::remote::Session>> open(const OldUser& user) = 0;  // Started.
  // One that shows as many public folders as can be had. Errc::invalid if they differ from user to user.
  virtual Result<std::unique_ptr<transfer::remote::Session>> open_public_folders(const OldUser& reader) {
    return open(reader);
  }
  virtual Result<std::optional<mail::Scripts>> read_scripts(
      const OldUser& user) = 0;  // None if not to be read.
  // Those of the INBOX that may not follow from their UIDs.
  virtual Result<std::map<mail::Uid, std::string>> read_uidls(const OldUser& user) = 0;

  // The global entries of an ACL, for the users whom its folder is shared with. Its owner is shown others.
  virtual std::vector<transfer::Grant> global_grants(const std::string& /*owner*/,
                                                     const std::string& /*folder*/) const {
    return {};
  }
  virtual bool shows_shared_inbox_as_its_owner() const { return false; }
  virtual bool lists_only_users_with_mail() const { return false; }
  virtual std::set<std::string> mailboxes_outside_quota() const { return {}; }
  // Why clients would see other names under any configuration, as far as a session does not show it.
  virtual std::vector<std::string> naming_obstacles() const { return {}; }
};

// The group by which a session of OldSite may read public folders and ACLs that its user cannot.
inline constexpr std::string_view reading_group = "restante-migration";

}  // namespace restante::migrate
