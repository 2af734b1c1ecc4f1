#pragma once

#include "core/mail/account/scripts.h"
#include "core/migrate/dovecot/tools.h"

namespace restante::migrate::dovecot {

// `doveadm` is that program with its options.
Result<mail::Scripts> read_scripts(Tools& tools, const Arguments& doveadm, const std::string& user);

}  // namespace restante::migrate::dovecot
