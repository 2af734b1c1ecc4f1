#include "core/mail/sharing/annotations.h"

#include "core/mail/sharing/sharing.h"
#include "io/text.h"

namespace restante::mail {
namespace {

constexpr std::size_t max_entries = 256;

// All of one place in one key, which goes with its mailbox's entry. The server's are under the empty id:
// the private ones in the user's account, the shared ones in the public account.
struct Stored {
  static constexpr codec::Format format{"annotations", 1};
  static auto fields(auto& self) { return std::tie(self.by_user); }
  std::map<AccountId, Annotations> by_user;  // The shared ones under `anyone`.
};

using ChangesByUser = std::map<AccountId, AnnotationChanges>;

Result<ChangesByUser> sort_out(const AccountId& user, const AnnotationChanges& changes) {
  ChangesByUser sorted;
  for (const auto& [given, value] : changes) {
    const std::string name = to_lower(given);
    const bool is_private = name.starts_with("/private/");
    if ((!is_private && !name.starts_with("/shared/")) || name.contains("//") || name.ends_with('/') ||
        std::ranges::any_of(name,
                            [](char c) { return is_control(c) || !is_ascii(c) || c == '*' || c == '%'; })) {
      return fail(Errc::invalid, "An annotation is named like /shared/comment or /private/comment");
    }
    sorted[is_private ? user : anyone][name] = value;
  }
  return sorted;
}

// The limits are for each user, so that none can crowd out another.
Result<void> apply(Annotations& annotations, const AnnotationChanges& changes) {
  for (const auto& [name, value] : changes) {
    annotations.erase(name);
    if (value) annotations[name] = *value;
  }
  std::size_t bytes = 0;
  for (const auto& [name, value] : annotations) bytes += name.size() + value.size();
  if (annotations.size() > max_entries || bytes > max_annotation_bytes)
    return fail(Errc::too_large, "Too much metadata");
  return {};
}

Result<void> write(Account account, const MailboxId& place, const ChangesByUser& changes) {
  return account.update_durably([&](AccountEdit& edit) -> Result<void> {
    TRY(edit.check_open());
    edit.is_news = true;
    if (place != MailboxId()) {
      MailboxEntry entry = TRY(edit.open_mailbox(place));
      ++entry.annotated;
      edit.replace(entry, entry);
    }
    Stored stored = TRY(edit.draft.find<Stored>(account_key::annotations_of(place))).value_or(Stored());
    for (const auto& [user, own] : changes) TRY(apply(stored.by_user[user], own));
    std::erase_if(stored.by_user, [](const auto& entry) { return entry.second.empty(); });
    edit.draft.put_uncached(account_key::annotations_of(place), stored);
    return {};
  });
}

Result<Annotations> read(Account account, const MailboxId& place, const AccountId& user) {
  std::map<AccountId, Annotations> by_user = TRY(list_annotations(account, place));
  by_user[anyone].merge(by_user[user]);
  return by_user[anyone];
}

}  // namespace

Result<std::map<AccountId, Annotations>> list_annotations(Account& account, const MailboxId& place) {
  const std::string key = account_key::annotations_of(place);
  const KeyValues found = TRY(account.read({key})).keys;
  if (!found.contains(key)) return {};
  return TRY(codec::decode<Stored>(found.at(key))).by_user;
}

Result<Annotations> read_annotations(Context& context, const AccountId& user,
                                     const std::optional<MailboxRef>& mailbox) {
  if (mailbox) return read({context, mailbox->account}, mailbox->id, user);
  Result<Annotations> shared = read({context, public_account}, {}, user);
  TRY(tolerate(Errc::no_account, shared));
  Annotations all = TRY(read({context, user}, {}, user));
  if (shared) all.merge(*shared);
  return all;
}

Result<void> set_annotations(Context& context, const AccountId& user,
                             const std::optional<MailboxRef>& mailbox, const AnnotationChanges& changes) {
  const ChangesByUser sorted = TRY(sort_out(user, changes));
  if (mailbox) return write({context, mailbox->account}, mailbox->id, sorted);
  for (const auto& part : sorted) {
    const Account account = part.first == anyone ? TRY(open_public_account(context)) : Account(context, user);
    TRY(write(account, {}, {part}));
  }
  return {};
}

}  // namespace restante::mail
