#pragma once

#include "core/migrate/roster.h"
#include "tools/restante/migrate/advice.h"
#include "tools/restante/migrate/progress.h"

namespace restante::program {

struct DryRun {
  // Prints each account's size, how long their move will take, and the advice.
  Result<void> print(const transfer::Spool<migrate::OldUser>& users, const Advice& advice);

  migrate::OldSite& site;
  PrintedMove& printed;
  std::optional<migrate::OldUser> reader_of_public_folders;
  std::size_t jobs = 1;
  std::uint64_t bytes_per_second = 0;
};

}  // namespace restante::program
