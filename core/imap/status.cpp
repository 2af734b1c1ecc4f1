#include "core/imap/status.h"

#include <fmt/format.h>

#include "core/imap/commands.h"
#include "core/mail/mailbox.h"
#include "core/mail/seen_marks.h"

namespace restante::imap {
namespace {

constexpr std::size_t max_items = 32;

// Of the items that the head's header answers.
std::optional<std::uint64_t> number_in(const mail::MailboxHeader& header, std::string_view item) {
  if (item == "MESSAGES") return header.counts().usage.messages;
  if (item == "UIDNEXT") return header.uid_next;
  if (item == "UIDVALIDITY") return header.uid_validity;
  if (item == "UNSEEN") return header.counts().unseen;
  if (item == "DELETED") return header.counts().deleted;
  if (item == "SIZE") return header.counts().usage.bytes;
  if (item == "HIGHESTMODSEQ") return header.modseq;
  return std::nullopt;
}

Result<std::uint64_t> deleted_kib(mail::Context& context, const Box& box) {
  mail::MailboxView view = TRY(mail::MailboxView::open(context, box.ref));
  std::uint64_t bytes = 0;
  TRY(view.visit(view.in_shards([](const auto& counts) { return counts.deleted > 0; }),
                 [&](const mail::Messages& batch) -> Result<void> {
                   for (const auto& [uid, message] : batch)
                     bytes += message.flags.has(mail::Flag::deleted) ? message.blob.size : 0;
                   return {};
                 }));
  return (bytes + 1023) / 1024;
}

Result<std::uint64_t> number_of(Session& session, const Box& box, const mail::MailboxHeader& header,
                                std::string_view item) {
  const auto uids = [&] { return mail::MailboxView::look_up_uids(session.context(), box.ref, false); };
  if (item == "APPENDLIMIT") return session.service.max_message_bytes;
  if (item == "DELETED-STORAGE") return deleted_kib(session.context(), box);
  if (item == "RECENT")
    return header.first_recent == header.uid_next
               ? 0
               : (TRY(uids()) & mail::UidSet::from(header.first_recent)).size();
  if (item != "UNSEEN" || !box.has_private_seen()) return number_in(header, item).value();
  const mail::UidSet marks = TRY(read_seen_marks(*session.account, box.ref.id));
  return (TRY(uids()) - marks).size();
}

}  // namespace

Result<StatusItems> read_status_items(Session& session) {
  StatusItems items;
  TRY(session.input.expect(' '));
  TRY(session.input.list([&]() -> Result<void> {
    const std::string& item = items.emplace_back(TRY(session.input.name()));
    const bool is_known = number_in({}, item) || item == "RECENT" || item == "APPENDLIMIT" ||
                          item == "DELETED-STORAGE" || item == "MAILBOXID";
    if (!is_known || items.size() > max_items) return fail(Errc::invalid, "Unknown status item, or too many");
    return item == "HIGHESTMODSEQ" ? session.enable_condstore() : Result<void>();
  }));
  if (items.empty()) return fail(Errc::invalid, "Expected a status item");
  return items;
}

Result<void> send_status(Session& session, const Box& box, const StatusItems& items) {
  const mail::MailboxHeader header = TRY(mail::Mailbox(session.context(), box.ref).read_header());
  std::string values;
  for (const std::string& item : items) {
    const std::string value = item == "MAILBOXID"
                                  ? "(" + box.object_id() + ")"
                                  : std::to_string(TRY(number_of(session, box, header, item)));
    values += fmt::format(" {} {}", item, value);
  }
  return session.untagged(fmt::format("STATUS {} ({})", session.naming().show(box.name), values.substr(1)));
}

Reply status(Session& session) {
  const std::string name = TRY(session.read_mailbox_name());
  const StatusItems items = TRY(read_status_items(session));
  TRY(session.input.end_command());
  TRY(send_status(session, TRY(find_box(session, name, "r")), items));
  return "OK Done";
}

}  // namespace restante::imap
