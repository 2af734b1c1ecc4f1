#include "core/transfer/bookmarks.h"

#include <fmt/core.h>

#include "core/mail/account/registry.h"
#include "core/transfer/digest.h"
#include "core/transfer/import_journal.h"

namespace restante::transfer {
namespace {

// Such a key is STEM/MAILBOX.
std::string stem_for(const Folder& folder) { return bookmark_sign + key_of(folder.place, folder.name).hex(); }

std::string rebuild_stem() { return fmt::format("{}rebuild", bookmark_sign); }
std::string key_for(Rebuild step) { return fmt::format("{}/{}", rebuild_stem(), std::to_underlying(step)); }

}  // namespace

std::string bookmark_key(const Folder& folder, const mail::MailboxId& mailbox) {
  return stem_for(folder) + '/' + mailbox.hex();
}

Result<NamedMailbox> find_unrecorded(mail::Account& account, const Folder& folder,
                                     const std::function<bool(const mail::MailboxId&)>& is_anothers) {
  const Result<mail::MailboxRef> by_name = find_mailbox(account, folder.name);
  TRY(tolerate(Errc::not_found, by_name));
  const KeyValues noted = TRY(mail::FrontEndIndex(account, transfer_index).read(stem_for(folder)));
  const auto is_noted = [&](const mail::MailboxId& id) {
    return noted.contains(bookmark_key(folder, id)) && !is_anothers(id);
  };
  if (!noted.empty() && !(by_name && is_noted(by_name->id))) {
    for (const mail::MailboxEntry& entry : TRY(list_mailboxes(account))) {
      if (is_noted(entry.id)) return NamedMailbox{{account.id(), entry.id}, entry.name};
    }
  }
  if (!by_name) return std::unexpected(by_name.error());
  return NamedMailbox{*by_name, folder.name};
}

Result<Rebuild> read_rebuild(mail::Account& account) {
  const KeyValues steps = TRY(mail::FrontEndIndex(account, transfer_index).read(rebuild_stem()));
  if (steps.contains(key_for(Rebuild::finished))) return Rebuild::finished;
  return steps.empty() ? Rebuild::none : Rebuild::begun;
}

Result<void> note_rebuild(mail::Account& account, Rebuild step) {
  return mail::FrontEndIndex(account, transfer_index).write({{key_for(step), ""}});
}

}  // namespace restante::transfer
