#pragma once

#include "core/migrate/dovecot/databases.h"
#include "core/migrate/old_site.h"
#include "io/user_databases.h"

namespace restante::migrate::dovecot {

using OpenSql = std::function<Result<std::unique_ptr<Sql>>(const SqlLogins&)>;

// No program of Dovecot's tells a hash, so this reads its passdbs. One for each name, as Dovecot spells them.
Result<std::vector<OldLogin>> read_logins(Tools& tools, const Settings& settings, const OpenSql& open_sql,
                                          std::span<const std::string> names, WallTime now);

}  // namespace restante::migrate::dovecot
