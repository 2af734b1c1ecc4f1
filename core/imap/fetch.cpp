#include <fmt/core.h>

#include <algorithm>

#include "core/imap/fetch_items.h"
#include "core/imap/session.h"
#include "core/imap/syntax.h"
#include "core/mime/header.h"

namespace restante::imap {
namespace {

using Part = Section::Part;

constexpr std::uint64_t max_header_for_fields = 4ULL << 20;

ByteRange within(ByteRange whole, ByteRange wanted) {
  const std::uint64_t skipped = std::min(wanted.offset, whole.length);
  return {whole.offset + skipped, std::min(wanted.length, whole.length - skipped)};
}

// A literal cannot hold NUL. Dovecot sends the same byte in its place, which keeps the sizes true.
Result<void> send_literal_bytes(wire::Connection& connection, std::string_view bytes) {
  if (!bytes.contains('\0')) return connection.send(bytes);
  std::string safe(bytes);
  std::ranges::replace(safe, '\0', '\x80');
  return connection.send(safe);
}

Result<std::uint64_t> measure_header(mail::BlobReader& blob) {
  mime::HeaderEnd end;
  TRY(blob.read({0, blob.size()}, [&](std::string_view bytes) {
    end.feed(bytes);
    return !end.found();
  }));
  return end.header_bytes();
}

Result<void> send_fields(wire::Connection& connection, mail::BlobReader& blob, const Section& section) {
  std::string header;
  const std::uint64_t length = std::min(TRY(measure_header(blob)), max_header_for_fields);
  TRY(blob.read({0, length}, [&](std::string_view bytes) { return !header.append(bytes).empty(); }));
  const std::string fields = mime::select_fields(header, section.fields, section.part == Part::listed_fields);
  const ByteRange range = within({0, fields.size()}, section.range);
  TRY(connection.send(fmt::format("{} {{{}}}\r\n", section.label, range.length)));
  return send_literal_bytes(connection, std::string_view(fields).substr(range.offset, range.length));
}

Result<void> send_section(wire::Connection& connection, mail::BlobReader& blob, const Section& section) {
  if (!section.fields.empty()) return send_fields(connection, blob, section);
  ByteRange part{0, blob.size()};
  if (section.part == Part::header) part.length = TRY(measure_header(blob));
  if (section.part == Part::text) part = within(part, ByteRange(TRY(measure_header(blob)), UINT64_MAX));
  const ByteRange range = within(part, section.range);
  TRY(connection.send(fmt::format("{} {{{}}}\r\n", section.label, range.length)));
  return blob.read(range, [&](std::string_view bytes) -> Result<bool> {
    TRY(send_literal_bytes(connection, bytes));
    return true;
  });
}

Result<void> send_response(wire::Connection& connection, const FetchItems& items,
                           const NumberedMessage& numbered, mail::BlobReader* blob) {
  const mail::Message& message = numbered.message;
  std::string known;
  if (items.uid) known += fmt::format(" UID {}", message.uid);
  if (items.flags || numbered.flags_are_news) known += fmt::format(" FLAGS ({})", flags_text(message.flags));
  if (items.date) known += fmt::format(" INTERNALDATE \"{}\"", wire::imap_date_time(message.received));
  if (items.size) known += fmt::format(" RFC822.SIZE {}", message.blob.size);
  TRY(connection.send(fmt::format("* {} FETCH ({}", numbered.number, known.erase(0, 1))));
  bool is_first = known.empty();
  for (const Section& section : items.sections) {
    if (!std::exchange(is_first, false)) TRY(connection.send(" "));
    TRY(send_section(connection, *blob, section));
  }
  return connection.send(")\r\n");
}

class Fetch {
 public:
  Fetch(Session& session, FetchItems items) : session_(session), items_(std::move(items)) {}

  Result<void> send(Batch& batch) {
    std::vector<Result<mail::BlobReader>> blobs;
    if (!items_.sections.empty()) blobs = session_.selection->open_blobs(batch);
    if (items_.marks_seen && !session_.selection->is_read_only()) mark_seen(batch, blobs);

    for (std::size_t i = 0; i < batch.size(); ++i) {
      if (!blobs.empty() && !blobs[i]) {
        if (!TRY(session_.selection->is_excused(batch[i].message, blobs[i].error())))
          unread_ = std::unexpected(blobs[i].error());
        continue;
      }
      Result<void> sent =
          send_response(session_.connection, items_, batch[i], blobs.empty() ? nullptr : &*blobs[i]);
      if (!sent) session_.connection.break_off(sent.error());
      TRY(sent);
      ++sent_;
    }
    return {};
  }

  // A message that cannot be read fails the command, but does not keep the others from the client.
  const Result<void>& unread() const { return unread_; }
  std::uint64_t sent() const { return sent_; }

 private:
  // Mail stays readable where nothing can be written, as on a full disk.
  void mark_seen(Batch& batch, const std::vector<Result<mail::BlobReader>>& blobs) {
    mail::FlagRequest request;
    request.edit.flags.add(mail::Flag::seen);
    for (std::size_t i = 0; i < batch.size(); ++i) {
      if (blobs[i] && !batch[i].message.flags.has(mail::Flag::seen))
        request.uids.append(batch[i].message.uid);
    }
    if (request.uids.empty()) return;
    const Result<mail::FlagChange> change = session_.selection->change_flags({&request, 1});
    if (!change) return;
    const mail::Messages& marked = change->answers.front().messages;
    for (NumberedMessage& it : batch) {
      if (marked.contains(it.message.uid)) it = {it.number, marked.at(it.message.uid), true};
    }
  }

  Session& session_;
  FetchItems items_;
  Result<void> unread_;
  std::uint64_t sent_ = 0;
};

}  // namespace

Reply fetch(Session& session) {
  wire::ImapReader& input = session.input;
  TRY(input.expect(' '));
  const wire::SequenceSet set = TRY(input.sequence_set());
  TRY(input.expect(' '));
  FetchItems items = TRY(read_fetch_items(input));
  TRY(input.end_command());
  items.uid = items.uid || session.by_uid;

  Selection& selection = *session.selection;
  TRY(selection.catch_up(session.by_uid ? Selection::Expunges::tell : Selection::Expunges::hold_back));
  const mail::UidSet uids = TRY(selection.numbering().select(set, session.by_uid));
  Fetch fetching(session, std::move(items));
  TRY(selection.for_each_batch(uids, [&](Batch& batch) { return fetching.send(batch); }));
  TRY(fetching.unread());
  return fetching.sent() < uids.size() ? "OK [EXPUNGEISSUED] Some messages are gone" : "OK Done";
}

}  // namespace restante::imap
