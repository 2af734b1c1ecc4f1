#include "core/pop3/maildrop.h"

#include <fmt/core.h>

#include "core/access/catalog.h"

namespace restante::pop3 {
namespace {

constexpr std::size_t most_messages_ahead = 256;
constexpr std::uint64_t most_bytes_ahead = 2U << 20;

std::unexpected<Error> removed() { return fail(Errc::not_found, "Another session has removed that message"); }

}  // namespace

Result<std::unique_ptr<Maildrop>> Maildrop::open(access::Principal& principal) {
  const access::Mailbox mailbox = TRY(find_mailbox(principal, mail::inbox_name, access::Action::read));
  access::OpenMailbox inbox = TRY(access::OpenMailbox::open(principal, mailbox, false));
  std::unique_ptr<Maildrop> maildrop(new Maildrop(std::move(inbox)));
  TRY(maildrop->inbox_.visit(maildrop->inbox_.uids(), [&](mail::Messages& messages) -> Result<void> {
    for (auto& [uid, message] : messages) {
      maildrop->entries_.push_back({uid, message.blob.size});
      if (!message.uidl.empty()) maildrop->imported_uidls_.emplace(uid, std::move(message.uidl));
    }
    return {};
  }));
  return maildrop;
}

// The second form is Dovecot's default, %08Xu%08Xv.
std::string Maildrop::uidl_of(const Entry& entry) const {
  const auto imported = imported_uidls_.find(entry.uid);
  return imported != imported_uidls_.end() ? imported->second
                                           : fmt::format("{:08x}{:08x}", entry.uid, uid_validity_);
}

Result<void> Maildrop::read_ahead(std::size_t first) {
  mail::UidSet uids;
  std::uint64_t bytes = 0;
  for (const Entry& entry : std::span(entries_).subspan(first)) {
    bytes += entry.size;
    if (!uids.empty() && (uids.size() > std::min(run_, most_messages_ahead) || bytes > most_bytes_ahead))
      break;
    uids.append(entry.uid);
  }
  readers_.clear();
  batch_.clear();
  memory_ = {};
  TRY(refresh());
  access::Batch batch;
  for (auto& [uid, message] : TRY(inbox_.read(uids))) batch.push_back(std::move(message));
  memory_ = TRY(inbox_.principal().reserve(access::OpenMailbox::bytes_of_blobs(batch)));
  readers_ = inbox_.open_blobs(batch);
  batch_ = std::move(batch);
  return {};
}

Result<mail::BlobReader*> Maildrop::open_message(std::size_t index) {
  run_ = index == next_ ? run_ + 1 : 0;
  next_ = index + 1;
  const auto find = [&] { return std::ranges::find(batch_, entries_[index].uid, &mail::Message::uid); };
  if (find() == batch_.end()) TRY(read_ahead(index));
  const auto message = find();
  if (message == batch_.end()) return removed();
  Result<mail::BlobReader>& reader = readers_[static_cast<std::size_t>(message - batch_.begin())];
  if (reader) return &*reader;
  const Error error = reader.error();
  const bool is_expunged = TRY(inbox_.is_expunged(*message, error));
  batch_.clear();  // So that it can be tried again.
  return is_expunged ? removed() : std::unexpected(error);
}

// After a repair the UIDs can stand for other messages.
Result<void> Maildrop::refresh() {
  TRY(inbox_.refresh());
  if (inbox_.header().uid_validity == uid_validity_) return {};
  return fail(Errc::conflict, "the INBOX has a new UIDVALIDITY");
}

Result<void> Maildrop::commit() {
  mail::UidSet deleted;
  mail::UidSet seen;
  for (const Entry& entry : entries_) {
    if (entry.is_deleted || entry.is_retrieved) (entry.is_deleted ? deleted : seen).append(entry.uid);
  }
  if (deleted.empty() && seen.empty()) return {};
  TRY(refresh());
  if (!deleted.empty()) TRY(inbox_.expunge(deleted, mail::Expunge::all));
  mail::FlagEdit edit;
  edit.flags.add(mail::Flag::seen);
  for (const mail::UidSet& part : seen.split(inbox_.principal().context().limits().batch_edits())) {
    // POP3 knows nothing of flags, and its client would take a failure for one to delete.
    if (!inbox_.change_flags({{part, edit}})) break;
  }
  return {};
}

}  // namespace restante::pop3
