#pragma once

#include <set>

#include "core/mail/account/scripts.h"
#include "core/migrate/dovecot/tools.h"

namespace restante::migrate::dovecot {

// `doveadm` is that program with its options.
Result<mail::Scripts> read_scripts(Tools& tools, const Arguments& doveadm, const std::string& user);
// Those of `users` who certainly have none, by one run of it.
std::set<std::string> users_without_scripts(Tools& tools, const Arguments& doveadm,
                                            std::set<std::string> users);

}  // namespace restante::migrate::dovecot
