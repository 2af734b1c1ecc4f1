#pragma once

#include "core/migrate/old_site.h"
#include "core/transfer/report.h"
#include "core/transfer/spool.h"
#include "io/sync.h"
#include "io/task_group.h"

namespace restante::migrate {

struct Choice {
  bool takes(const std::string& canonical_name) const;

  std::optional<std::string> list;  // See parse_user_list(). Without one, the site finds its users.
  std::set<std::string> domains;    // Canonical, in ASCII. Empty for all.
  bool skips_inactive = false;      // Those that the site finds, and then says are no users.
};

// The chosen users, each once, by the names of their accounts. One who cannot have an account is a failure in
// the report.
Result<transfer::Spool<OldUser>> gather_users(OldSite& site, const Choice& choice,
                                              const transfer::Scratch& scratch, transfer::Report& report);

// Calls `body` for up to `width` of them at once. A record is an OldUser, or has one as its base.
template <class Record>
Result<void> for_each_at_once(OldSite& site, const transfer::Spool<Record>& records, std::size_t width,
                              const std::function<void(Record&)>& body) {
  constexpr std::size_t looked_ahead = 64;
  Channel<Record> waiting(width);
  const auto hand_out = [&](std::span<Record> window) -> Result<void> {
    std::vector<OldUser*> users;
    for (Record& it : window) users.push_back(&it);
    site.look_ahead(users);
    for (Record& it : window) TRY(waiting.send(std::move(it)));
    return {};
  };
  Result<void> read;
  in_parallel(width + 1, [&](std::size_t index) {
    if (index == width) {
      read = records.in_windows(looked_ahead, hand_out);
      return waiting.close();
    }
    while (Result<Record> record = waiting.receive()) body(*record);
  });
  return read;
}

}  // namespace restante::migrate
