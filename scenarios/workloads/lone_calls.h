#pragma once

#include <span>

#include "core/mail/account/account.h"
#include "sim/world.h"

// The tables of the scenario `lone-calls`: what can be wrong with an account, and what can be asked of it.
namespace restante::scenarios::lone_calls_workload {

// What a call does to the mailbox Work. They make a mask.
enum Reach : std::uint8_t { looks_up = 1, commits = 2, cleans = 4, scrubs = 8, any_reach = 15 };

struct Subject {
  sim::World& world;
  mail::Account& account;
  mail::MailboxRef work;  // For a situation. A call looks it up.
};

struct Situation {
  std::string_view name;
  Result<void> (*bring_about)(Subject&);
  // A call that reaches so far must tell of damage, or finish what a dead writer has left.
  unsigned met_by = 0;
  bool is_damage = false;
};

struct Call {
  std::string_view name;
  Result<void> (*make)(Subject&);
  unsigned reach = 0;
  std::string_view
      events;  // That it adds to the history of a sound account: kind, count and details, sorted.
};

// With mail in INBOX and Work, and a mailbox Twin that has the UIDVALIDITY of Work, as imports can leave it.
Result<mail::MailboxRef> furnish(mail::Account& account);
inline constexpr std::uint64_t furnished_messages = 4;  // They have 1, 2, 3 and 4 bytes.

Result<void> scrub(Subject& it);

std::span<const Situation> all_situations();
std::span<const Call> all_calls();

}  // namespace restante::scenarios::lone_calls_workload
