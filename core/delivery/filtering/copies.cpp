#include "core/delivery/filtering/copies.h"

#include "core/mail/history/history.h"
#include "core/mail/removed/handover.h"

namespace restante::delivery {

mail::Flags flags_named(std::span<const std::string> names) {
  mail::Flags flags;
  for (std::string_view name : names) {
    if (!take_prefix(name, "\\")) {
      (void)flags.add(name);  // Scripts have the same limits.
      continue;
    }
    for (const auto& [spelt, flag] : mail::system_flags) {
      if (equals_ignoring_case(name, spelt)) flags.add(flag);
    }
  }
  return flags;
}

std::vector<std::vector<Copy>> in_groups(std::span<const Copy> copies, const mail::AccountId& own) {
  std::vector<Copy> distinct;
  for (const Copy& copy : copies) {
    const auto same = std::ranges::find(distinct, copy.mailbox, &Copy::mailbox);
    same == distinct.end() ? distinct.push_back(copy) : void(same->flags = copy.flags);
  }
  std::ranges::stable_partition(distinct, [&](const Copy& it) { return it.mailbox.account == own; });
  std::vector<std::vector<Copy>> groups;
  for (const Copy& copy : distinct) {
    const auto group = std::ranges::find_if(groups, [&](const std::vector<Copy>& it) {
      return it.front().mailbox.account == copy.mailbox.account && it.front().header == copy.header;
    });
    (group == groups.end() ? groups.emplace_back() : *group).push_back(copy);
  }
  return groups;
}

Result<mail::Upload::Receipt> store_group(const Service& service, std::span<const Copy> group,
                                          std::string_view fields, sieve::Message& message,
                                          mail::HistoryEvent event, const mail::Premise& premise,
                                          bool waives_quota) {
  std::vector<mail::MailboxId> others;
  std::map<mail::MailboxId, mail::Flags> flags;
  for (const Copy& copy : group.subspan(1)) {
    others.push_back(copy.mailbox.id);
    flags[copy.mailbox.id] = copy.flags;
  }
  mail::Upload upload(service.mail, group.front().mailbox, std::move(others));
  for (const Copy& copy : group) {
    if (copy.rule.empty()) continue;
    std::string& rules = event.details["rule"];
    rules += (rules.empty() ? "" : ", ") + copy.rule;
  }
  if (group.size() > 1) event.details["copies"] = std::to_string(group.size());
  upload.set_event(0, std::move(event));
  upload.set_flags_in(std::move(flags));
  upload.allow_grace(service.quota_grace_percent);
  if (waives_quota) upload.waive_quota();
  upload.assume(premise);
  upload.write(fields);
  TRY(message.write_with(*group.front().header, [&](std::string_view piece) {
    upload.write(piece);
    return Result<void>();
  }));
  Result<mail::Upload::Receipt> stored =
      upload.commit(group.front().flags, wire::DateTime::at(service.mail.now())).front();
  service.mail.note_if_damaged(group.front().mailbox.account, stored);
  return stored;
}

// A full store defers it like any other mail, since the script may be mistaken.
Result<void> store_discarded(const Service& service, const mail::AccountId& account, sieve::Message& message,
                             const sieve::HeaderBytes& header, mail::HistoryEvent event) {
  mail::Account owner(service.mail, account);
  if (!TRY(owner.read_header()).is_held && service.mail.limits().undo_time == 0s) {
    event.details[mail::not_kept] = "yes";
    event.count = 1;
    return note_event(owner, event);
  }

  const auto inbox = mail::MailboxRef::inbox_of(account);
  mail::Upload upload(service.mail, {&inbox, 1});
  upload.waive_quota();
  TRY(message.write_with(*header, [&](std::string_view piece) {
    upload.write(piece);
    return Result<void>();
  }));
  Result<void> kept = upload.discard({}, wire::DateTime::at(service.mail.now()), event);
  service.mail.note_if_damaged(account, kept);
  return kept;
}

}  // namespace restante::delivery
