#pragma once

#include "core/mail/ids.h"
#include "core/migrate/dovecot/settings.h"

namespace restante::migrate::dovecot {

// See OldSite::read_uidls(). `settings` are those of POP3, and `options` are for any of Dovecot's programs.
Result<std::map<mail::Uid, std::string>> read_uidls(Tools& tools, const Settings& settings,
                                                    const Arguments& options, const std::string& user);

}  // namespace restante::migrate::dovecot
