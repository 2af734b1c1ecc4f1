#include "core/access/mailbox.h"

#include <algorithm>

#include "core/mail/sharing/sharing.h"

namespace restante::access {
namespace {

// In the letters of RFC 4314.
struct NeededRights {
  std::string_view all_of;
  std::string_view any_of;  // Unless it is empty.
};

NeededRights rights_for(Action action) {
  switch (action) {
    case Action::know_of:
      return {.any_of = "lrikxa"};
    case Action::list:
      return {"l"};
    case Action::read:
      return {"r"};
    case Action::insert:
      return {"i"};
    case Action::post:
      return {.any_of = "ip"};
    case Action::create_under:
      return {"k"};
    case Action::remove:
      return {"x"};
    case Action::administer:
      return {"a"};
    case Action::annotate:
      return {"l", "rswip"};
    case Action::annotate_for_all:
      return {"lw"};
    case Action::change_anything:
      return {.any_of = "ieswt"};
    case Action::mark_seen:
      return {"s"};
    case Action::expunge:
      return {"e"};
    case Action::move_out:
      return {"te"};
  }
  broken_invariant("every action needs some right");
}

bool changes_messages(Action action) { return action >= Action::change_anything; }

}  // namespace

bool Mailbox::allows(Action action) const {
  const NeededRights needed = rights_for(action);
  const auto is_held = [this](char right) { return rights.has(right); };
  return !(is_read_only && changes_messages(action)) && std::ranges::all_of(needed.all_of, is_held) &&
         (needed.any_of.empty() || std::ranges::any_of(needed.any_of, is_held));
}

Result<void> Mailbox::require(Action action) const {
  if (changes_messages(action)) TRY(require_writable());
  return allows(action) ? Result<void>() : no_permission();
}

Result<void> Mailbox::require_writable() const {
  return is_read_only ? refuse(Refusal::read_only, "The mailbox was opened read-only") : Result<void>();
}

Result<void> Mailbox::require_for(const mail::FlagEdit& edit) const {
  TRY(require_writable());
  const mail::Flags named = edit.mode == mail::FlagEdit::Mode::replace ? mail::Flags{0xff} : edit.flags;
  return named != mail::Flags() && flag_scope().of(named) == mail::Flags() ? no_permission() : Result<void>();
}

mail::FlagScope Mailbox::flag_scope() const {
  if (is_read_only) return {0, false};
  constexpr auto seen = std::to_underlying(mail::Flag::seen);
  constexpr auto deleted = std::to_underlying(mail::Flag::deleted);
  const int system = (rights.has('s') ? seen : 0) | (rights.has('t') ? deleted : 0) |
                     (rights.has('w') ? ~(seen | deleted) : 0);
  return {static_cast<std::uint8_t>(system), rights.has('w')};
}

mail::Rights rights_of(const Principal& principal, const mail::AccountId& owner,
                       const mail::MailboxEntry& entry) {
  if (owner == mail::public_account && principal.is_master) return mail::Rights::all();
  return rights_on(owner, entry, principal.id());
}

}  // namespace restante::access
