#include "core/mail/write/departures.h"

namespace restante::mail {
namespace {

constexpr const char* departure_prefix = "o/";

struct Departure {
  static constexpr codec::Format format{"departure", 1};
  static auto fields(auto& self) { return std::tie(self.target, self.token); }

  AccountId target;
  std::uint64_t token = 0;
};

}  // namespace

Result<void> note_departure(Account& source, const AccountId& target) {
  const Departure departure{target, source.context().ports().random.next()};
  return source.update([&](AccountEdit& edit) -> Result<void> {
    if (!edit.header.closed) edit.draft.put(departure_prefix + target.hex(), departure);
    return {};
  });
}

Result<Departures> read_departures(Account& source) {
  Departures departures;
  for (const Departure& it : TRY(source.list<Departure>(departure_prefix))) departures[it.target] = it.token;
  return departures;
}

}  // namespace restante::mail
