#include "core/imap/commands/status.h"

#include <fmt/format.h>

#include "core/access/status.h"
#include "core/imap/commands/commands.h"

namespace restante::imap {
namespace {

constexpr std::size_t max_items = 32;

// Of the items that the head's header answers.
std::optional<std::uint64_t> number_in(const mail::MailboxHeader& header, std::string_view item) {
  if (item == "MESSAGES") return header.counts().usage.messages;
  if (item == "UIDNEXT") return header.uid_next;
  if (item == "UIDVALIDITY") return header.uid_validity;
  if (item == "DELETED") return header.counts().deleted;
  if (item == "SIZE") return header.counts().usage.bytes;
  if (item == "HIGHESTMODSEQ") return header.modseq;
  return std::nullopt;
}

Result<std::uint64_t> number_of(const Session& session, const access::Status& status, std::string_view item) {
  if (item == "APPENDLIMIT") return session.service.access.max_message_bytes;
  if (item == "DELETED-STORAGE") return (TRY(status.deleted_bytes()) + 1023) / 1024;
  if (item == "RECENT") return status.recent();
  if (item == "UNSEEN") return status.unseen();
  return number_in(status.header(), item).value();
}

}  // namespace

Result<StatusItems> read_status_items(Session& session) {
  StatusItems items;
  TRY(session.input.expect(' '));
  TRY(session.input.list([&]() -> Result<void> {
    const std::string& item = items.emplace_back(TRY(session.input.name()));
    const bool is_known = number_in({}, item) || item == "UNSEEN" || item == "RECENT" ||
                          item == "APPENDLIMIT" || item == "DELETED-STORAGE" || item == "MAILBOXID";
    if (!is_known || items.size() > max_items) return fail(Errc::invalid, "Unknown status item, or too many");
    return item == "HIGHESTMODSEQ" ? session.enable_condstore() : Result<void>();
  }));
  if (items.empty()) return fail(Errc::invalid, "Expected a status item");
  return items;
}

Result<void> send_status(Session& session, const access::Mailbox& mailbox, const StatusItems& items) {
  const access::Status status = TRY(access::Status::read(session.principal(), mailbox));
  std::string values;
  for (const std::string& item : items) {
    const std::string value = item == "MAILBOXID" ? "(" + object_id_of(mailbox.ref, status.header()) + ")"
                                                  : std::to_string(TRY(number_of(session, status, item)));
    values += fmt::format(" {} {}", item, value);
  }
  return session.untagged(
      fmt::format("STATUS {} ({})", session.naming().show(mailbox.name), values.substr(1)));
}

Reply status(Session& session) {
  const std::string name = TRY(session.read_mailbox_name());
  const StatusItems items = TRY(read_status_items(session));
  TRY(session.input.end_command());
  TRY(send_status(session, TRY(access::find_mailbox(session.principal(), name, access::Action::read)),
                  items));
  return "OK Done";
}

}  // namespace restante::imap
