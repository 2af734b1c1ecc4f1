#include "core/transfer/stored_messages.h"

#include <fmt/core.h>

#include "core/transfer/batches.h"

namespace restante::transfer {
namespace {

// A blob is missing both when it is lost and when its message has just been expunged.
Result<bool> still_exists(mail::Context& context, const mail::MailboxRef& mailbox, mail::Uid uid) {
  const Result<mail::UidSet> uids = mail::MailboxView::look_up_uids(context, mailbox, false);
  TRY(tolerate(Errc::not_found, uids));
  return uids && uids->contains(uid);
}

// The outer error is the receiver's or the store's, the inner one the message's.
Result<Result<void>> pass_on(Result<mail::BlobReader>& reader, Receiver& receiver) {
  Result<void> received;
  const auto sink = [&](std::string_view bytes) { return (received = receiver.write(bytes)).has_value(); };
  const Result<void> read =
      reader ? reader->read({0, reader->size()}, sink) : std::unexpected(reader.error());
  TRY(received);
  TRY(tolerate(Errc::corrupt, read));
  return Result<Result<void>>(std::in_place, read);
}

}  // namespace

Result<void> read_stored(mail::Context& context, const mail::MailboxRef& mailbox,
                         std::span<const mail::Message> messages, Receiver& receiver) {
  std::size_t index = 0;
  const auto bytes_of = [](const mail::Message& message) { return message.blob.size; };
  return in_batches(messages, bytes_of, [&](std::span<const mail::Message> batch) -> Result<void> {
    std::vector<mail::Blob> blobs;
    blobs.reserve(batch.size());
    for (const mail::Message& message : batch) blobs.push_back(message.blob);
    for (Result<mail::BlobReader>& reader : mail::BlobReader::open(context.store(), mailbox.account, blobs)) {
      Result<void> outcome = TRY(pass_on(reader, receiver));
      if (!outcome && !TRY(still_exists(context, mailbox, messages[index].uid)))
        outcome = fail(Errc::not_found, "it has been expunged");
      TRY(receiver.end(index++, outcome));
    }
    return {};
  });
}

Result<Entries> read_entries(mail::MailboxView& view, const mail::UidSet& uids) {
  Entries entries;
  for (std::vector<mail::UidSet> left{uids}; !left.empty();) {
    const mail::UidSet part = std::move(left.back());
    left.pop_back();
    Result<mail::Messages> read = view.read(part);
    TRY(tolerate(Errc::corrupt, read));
    if (read) {
      for (auto& [uid, message] : *read) entries.messages.push_back(std::move(message));
    } else if (part.size() == 1) {
      entries.damaged.emplace_back(part.ranges().front().first, read.error());
    } else {
      const std::vector<mail::UidSet> halves = part.split(static_cast<std::uint32_t>((part.size() + 1) / 2));
      left.insert(left.end(), halves.rbegin(), halves.rend());
    }
  }
  return entries;
}

std::string place_of_message(std::string_view mailbox, mail::Uid uid) {
  return fmt::format("{} UID {}", mailbox, uid);
}

}  // namespace restante::transfer
