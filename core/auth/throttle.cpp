#include "core/auth/throttle.h"

#include "io/ip_address.h"
#include "io/scheduler.h"

namespace restante::auth {
namespace {

constexpr Duration longest_gap = 15s;
constexpr Duration longest_wait = 30s;
constexpr Duration memory = 15min;

std::unexpected<Error> too_many() { return fail(Errc::busy, "too many logins have failed"); }

}  // namespace

std::string origin_of(const Endpoint& peer) {
  if (peer.is_local()) return "";
  const auto address = IpAddress::parse(peer.host);
  return address && !address->is_v4() ? address->prefix(64).text()
                                      : address.transform(&IpAddress::text).value_or(peer.host);
}

Throttle::Throttle(SharedCounts& failures, const Endpoint& peer, const std::string& name)
    : failures_(failures), keys_{{origin_of(peer) + ' ' + name, 3, true}} {
  if (!peer.is_local()) keys_.push_back({origin_of(peer), 20});
}

Result<void> Throttle::admit() {
  Instant turn;
  for (const Key& key : keys_)
    failures_.update(key.text, [&](const SharedCounts::Count& count) { turn = std::max(turn, count.mark); });
  return turn > deadline_in(longest_wait) ? too_many() : Result<void>();
}

Result<void> Throttle::take_turn(bool has_failed) {
  TRY(admit());
  const Instant now = deadline_in(0s);
  Instant turn = now;
  for (const Key& key : keys_) {
    failures_.update(key.text, [&](SharedCounts::Count& count) {
      if (count.mark + memory < now) count.value = 0;
      const bool is_slowed = count.value >= key.free_failures;
      const Duration gap =
          is_slowed
              ? std::min(Duration(1s) * (1 << std::min<std::uint64_t>(count.value - key.free_failures, 4)),
                         longest_gap)
              : 0s;
      const Instant own_turn = std::max(count.mark, now) + gap;
      turn = std::max(turn, own_turn);
      if (has_failed) count = {count.value + 1, own_turn};
      if (!has_failed && key.is_forgiven) count.value = 0;
    });
  }
  return turn > now ? sleep_for(turn - now) : Result<void>();
}

}  // namespace restante::auth
