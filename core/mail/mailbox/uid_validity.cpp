#include "core/mail/mailbox/uid_validity.h"

#include "core/mail/mailbox/mailbox.h"

namespace restante::mail {
namespace {

// Names share a fixed number of keys. Where two collide, a client downloads its mail once more.
constexpr std::uint32_t buckets = 4096;
// Leaves room for the mailboxes that the account has yet to create.
constexpr std::uint32_t highest_claim = UINT32_MAX - 1'000'000;
// Past that, the highest UIDVALIDITY is forgotten. Those that the account gives out itself are unique, and
// higher than all that it has taken over.
constexpr std::size_t max_bearers = 32;

// A mailbox that has had a name.
struct NameBearer {
  static auto fields(auto& self) { return std::tie(self.name_checksum, self.uid_validity, self.mailbox); }
  bool operator==(const NameBearer&) const = default;

  std::uint32_t name_checksum = 0;
  std::uint32_t uid_validity = 0;
  MailboxId mailbox;
};

struct Retired {
  static constexpr codec::Format format{"retired UIDVALIDITY", 2};
  static auto fields(auto& self) {
    return std::tuple_cat(std::tie(self.at_most), codec::since<2>(self.bearers));
  }
  std::uint32_t at_most = 0;
  std::vector<NameBearer> bearers;
};

// Damage to them keeps no mailbox from being renamed or deleted.
Result<std::vector<NameBearer>> read_bearers(AccountEdit& edit, std::string_view name) {
  const Result<std::optional<Retired>> retired = edit.draft.find<Retired>(retired_name_key(name));
  TRY(tolerate(Errc::corrupt, retired));
  return retired.value_or(std::nullopt).value_or(Retired()).bearers;
}

}  // namespace

Result<UidValidities> read_uid_validities(Account& account, std::span<const MailboxId> mailboxes) {
  UidValidities known;
  for (const MailboxId& id : mailboxes) {
    const Result<MailboxHeader> header = Mailbox(account.context(), {account.id(), id}).read_header();
    TRY(tolerate(Errc::corrupt, tolerate(Errc::not_found, header)));
    if (header) known[id] = header->uid_validity;
  }
  return known;
}

std::string retired_name_key(std::string_view name) {
  return "r/" + codec::sortable(codec::crc32c(name) % buckets, 3);
}

Result<void> retire_name(AccountEdit& edit, const MailboxEntry& entry, const UidValidities& known) {
  std::vector<NameBearer> bearers = TRY(read_bearers(edit, entry.name));
  if (known.contains(entry.id)) {
    const NameBearer bearer{codec::crc32c(entry.name), known.at(entry.id), entry.id};
    if (std::ranges::count(bearers, bearer) == 0) bearers.push_back(bearer);
  }
  if (bearers.size() > max_bearers)
    bearers.erase(std::ranges::max_element(bearers, {}, &NameBearer::uid_validity));
  edit.draft.put_uncached(retired_name_key(entry.name),
                          Retired{edit.header.uid_validity, std::move(bearers)});
  return {};
}

Result<bool> needs_new_uid_validity(AccountEdit& edit, const MailboxEntry& renamed,
                                    const UidValidities& known) {
  if (!known.contains(renamed.id)) return false;
  const std::vector<NameBearer> bearers = TRY(read_bearers(edit, renamed.name));
  return std::ranges::any_of(bearers, [&](const NameBearer& it) {
    return it.mailbox != renamed.id && it.uid_validity == known.at(renamed.id) &&
           it.name_checksum == codec::crc32c(renamed.name);
  });
}

// The account's counter is durable first, so no other mailbox gets the same.
Result<void> renew_uid_validity(Account& account, const MailboxId& mailbox) {
  Context& context = account.context();
  std::uint32_t drawn = 0;
  TRY(account.update_durably([&](AccountEdit& edit) -> Result<void> {
    TRY(edit.open_mailbox(mailbox));
    drawn = edit.header.uid_validity = next_uid_validity(context, edit.header.uid_validity);
    return {};
  }));
  TRY(Mailbox(context, {account.id(), mailbox}).amend_header([&](MailboxHeader& header) -> Result<void> {
    if (header.uid_validity >= drawn) return {};
    header.uid_validity = drawn;
    header.generation = context.ports().random.next();
    return {};
  }));
  return context.store().sync();
}

Result<bool> claim_uid_validity(Account& account, std::string_view name, std::uint32_t uid_validity) {
  bool is_free = false;
  TRY(account.update([&](AccountEdit& edit) -> Result<void> {
    const Retired retired = TRY(edit.draft.find<Retired>(retired_name_key(name))).value_or(Retired());
    is_free = uid_validity > retired.at_most && uid_validity <= highest_claim;
    if (is_free) edit.header.uid_validity = std::max(edit.header.uid_validity, uid_validity);
    return {};
  }));
  return is_free;
}

}  // namespace restante::mail
