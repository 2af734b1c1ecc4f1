#pragma once

#include "core/migrate/dovecot/installation.h"
#include "core/migrate/dovecot/passdbs.h"
#include "io/ports.h"

namespace restante::migrate::dovecot {

// Through Dovecot's own programs, so whatever it can read, we can. It borrows the first two.
std::unique_ptr<OldSite> open_local_site(const Ports& ports, Installation& dovecot, OpenSql open_sql);

}  // namespace restante::migrate::dovecot
