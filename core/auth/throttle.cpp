#include "core/auth/throttle.h"

#include "core/chunks/address.h"
#include "io/ip_address.h"
#include "io/scheduler.h"

namespace restante::auth {
namespace {

constexpr Duration longest_wait = 30s;

// A digest, since users type their passwords into the field for the name, and the store is to see none.
FailedLogins::Key counter_for(const std::string& text, std::uint64_t free_failures) {
  return {std::string(chunks::Address::hash(text).view().substr(0, 8)), free_failures};
}

}  // namespace

std::string origin_of(const Endpoint& peer) {
  if (peer.is_local()) return "";
  const auto address = IpAddress::parse(peer.host);
  return address && !address->is_v4() ? address->prefix(64).text()
                                      : address.transform(&IpAddress::text).value_or(peer.host);
}

Throttle::Throttle(mail::Context& context, FailedLogins& failures, const std::string& origin, bool is_shared,
                   const std::string& name)
    : context_(context), failures_(failures), keys_{counter_for(origin + ' ' + name, 3)} {
  if (!is_shared) keys_.push_back(counter_for(origin, 20));
}

Result<void> Throttle::admit() {
  failures_.hear_from_others(context_);
  return check_wait();
}

Result<void> Throttle::check_wait() {
  for (const FailedLogins::Key& key : keys_) {
    if (failures_.last_turn(key) > deadline_in(longest_wait))
      return fail(Errc::busy, "too many logins have failed");
  }
  return {};
}

Result<void> Throttle::take_turn(bool has_failed) {
  TRY(check_wait());
  Instant turn;
  for (const FailedLogins::Key& key : keys_)
    turn = std::max(turn, has_failed ? failures_.count_failure(context_, key) : failures_.next_turn(key));
  if (!has_failed) failures_.forgive(context_, keys_.front());
  const Instant now = deadline_in(0s);
  return turn > now ? sleep_for(turn - now) : Result<void>();
}

}  // namespace restante::auth
