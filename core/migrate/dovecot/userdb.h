#pragma once

#include "core/migrate/dovecot/settings.h"
#include "core/migrate/old_site.h"
#include "io/sync.h"

namespace restante::migrate::dovecot {

// Who Dovecot's users are.
class Userdb {
 public:
  using Fields = std::map<std::string, std::string, std::less<>>;  // "user" is the name as Dovecot spells it.

  // `doveadm` is that program with its options. It borrows the first two.
  Userdb(Tools& tools, const Settings& settings, Arguments doveadm)
      : tools_(tools), settings_(settings), doveadm_(std::move(doveadm)) {}

  Result<void> list_names(const OldSite::NameVisitor& visit);
  Result<std::vector<std::optional<Fields>>> look_up(std::span<const std::string> names);
  Result<std::set<std::string>> members_of(const std::string& group);

 private:
  Result<void> list_in_passdbs(const OldSite::NameVisitor& visit);
  Result<void> list_in_file(const std::string& path, const std::string& domain,
                            const OldSite::NameVisitor& visit);
  Result<void> list_homes(const OldSite::NameVisitor& visit, bool only_addresses);
  Result<void> learn_groups();

  Tools& tools_;
  const Settings& settings_;
  Arguments doveadm_;
  Mutex learning_;
  std::optional<std::map<std::string, std::set<std::string>>> groups_;
};

// The arguments of a passwd-file: "[scheme=…] [username_format=…] PATH".
struct PasswdFileArguments {
  static PasswdFileArguments parse(std::string_view text);

  std::string scheme = "CRYPT";
  std::string name_format = "%u";
  std::string path;
};

}  // namespace restante::migrate::dovecot
