#include "core/imap/selection.h"

#include <fmt/core.h>

#include <ranges>

#include "core/imap/syntax.h"

namespace restante::imap {
namespace {

constexpr std::uint64_t batch_bytes = 4ULL << 20;
constexpr std::size_t batch_messages = 256;

}  // namespace

Selection::Selection(mail::Context& context, wire::Connection& connection, mail::MailboxView view,
                     bool read_only)
    : context_(context),
      connection_(connection),
      view_(std::move(view)),
      read_only_(read_only),
      known_(view_.uids()),
      told_uid_next_(view_.header().uid_next),
      told_modseq_(view_.header().modseq),
      told_removals_(view_.header().removals) {}

Result<void> Selection::introduce() {
  TRY(send_possible_flags());
  return connection_.send(fmt::format(
      "* {} EXISTS\r\n* 0 RECENT\r\n* OK [UIDVALIDITY {}] UIDs valid\r\n* OK [UIDNEXT {}] Next UID\r\n",
      known_.count(), view_.header().uid_validity, told_uid_next_));
}

Result<void> Selection::send_possible_flags() {
  told_keywords_ = view_.header().keywords.size();
  const std::string all = flags_text({.system = 0xff, .keywords = view_.header().keywords});
  return connection_.send(fmt::format("* FLAGS ({})\r\n* OK [PERMANENTFLAGS ({})] Flags that are kept\r\n",
                                      all, read_only_ ? "" : all + " \\*"));
}

Result<void> Selection::catch_up(Expunges expunges) {
  const Result<void> refreshed = view_.refresh();
  deleted_ = failed_with(refreshed, Errc::not_found);
  TRY(refreshed);
  const mail::MailboxHeader& now = view_.header();
  if (now.keywords.size() != told_keywords_) TRY(send_possible_flags());
  if (expunges == Expunges::tell && now.removals != told_removals_) TRY(send_expunges());
  TRY(view_.visit(view_.maybe_changed_since(told_modseq_) & known_.uids(),
                  [&](const mail::Messages& batch) -> Result<void> {
                    for (const auto& [uid, message] : batch) {
                      if (message.modseq > told_modseq_) TRY(send_flags(message, true));
                    }
                    return {};
                  }));
  told_modseq_ = now.modseq;
  const mail::UidSet arrived = view_.uids() & mail::UidSet::from(std::exchange(told_uid_next_, now.uid_next));
  known_.append(arrived);
  return arrived.empty() ? Result<void>() : connection_.send(fmt::format("* {} EXISTS\r\n", known_.count()));
}

// From the top, so that none changes the number of the next.
Result<void> Selection::send_expunges() {
  const std::vector<mail::Uid> gone = (known_.uids() - view_.uids()).list();
  for (const mail::Uid uid : gone | std::views::reverse)
    TRY(connection_.send(fmt::format("* {} EXPUNGE\r\n", known_.number_of(uid))));
  known_ = Numbering(known_.uids() & view_.uids());
  told_removals_ = view_.header().removals;
  return {};
}

Result<void> Selection::for_each_batch(const mail::UidSet& uids,
                                       const std::function<Result<void>(Batch&)>& use) {
  Batch batch;
  std::uint64_t bytes = 0;
  TRY(view_.visit(uids, [&](mail::Messages& messages) -> Result<void> {
    for (auto& [uid, message] : messages) {
      bytes += message.blob.size;
      batch.push_back({known_.number_of(uid), std::move(message)});
      if (batch.size() < batch_messages && bytes < batch_bytes) continue;
      TRY(use(batch));
      batch.clear();
      bytes = 0;
      TRY(sleep_for(0s));  // Lets others run, and a shutdown end a long command.
    }
    return {};
  }));
  return batch.empty() ? Result<void>() : use(batch);
}

std::vector<Result<mail::BlobReader>> Selection::open_blobs(const Batch& batch) {
  std::vector<mail::Blob> blobs;
  for (const NumberedMessage& numbered : batch) blobs.push_back(numbered.message.blob);
  return mail::BlobReader::open(context_.store(), ref().account, blobs);
}

Result<bool> Selection::is_excused(const mail::Message& message, const Error& error) {
  if (error.code != Errc::corrupt) return false;
  return !TRY(mail::MailboxView::open(context_, ref())).uids().contains(message.uid);
}

Result<mail::FlagChange> Selection::change_flags(std::span<const mail::FlagRequest> requests) {
  mail::FlagChange change = TRY(mail::change_flags(context_, ref(), requests));
  if (change.modseq == told_modseq_ + 1) told_modseq_ = change.modseq;
  return change;
}

Result<void> Selection::send_flags(const mail::Message& message, bool with_uid) {
  return connection_.send(fmt::format("* {} FETCH ({}FLAGS ({}))\r\n", known_.number_of(message.uid),
                                      with_uid ? fmt::format("UID {} ", message.uid) : "",
                                      flags_text(message.flags)));
}

}  // namespace restante::imap
