#include "core/imap/selection.h"

#include <fmt/core.h>

#include "core/imap/syntax.h"
#include "core/mail/flag_change.h"

namespace restante::imap {
namespace {

using Span = mail::MailboxView::Span;

constexpr std::uint64_t batch_bytes = 4ULL << 20;

}  // namespace

Selection::Selection(mail::Context& context, wire::Connection& connection, mail::MailboxView view,
                     bool read_only)
    : context_(context),
      connection_(connection),
      view_(std::move(view)),
      read_only_(read_only),
      told_(view_.header()) {}

Result<void> Selection::introduce() {
  TRY(send_possible_flags());
  return connection_.send(fmt::format(
      "* {} EXISTS\r\n* 0 RECENT\r\n* OK [UIDVALIDITY {}] UIDs valid\r\n* OK [UIDNEXT {}] Next UID\r\n",
      told_.usage.messages, told_.uid_validity, told_.uid_next));
}

Result<void> Selection::send_possible_flags() {
  const std::string all = flags_text({.system = 0xff, .keywords = view_.header().keywords});
  return connection_.send(fmt::format("* FLAGS ({})\r\n* OK [PERMANENTFLAGS ({})] Flags that are kept\r\n",
                                      all, read_only_ ? "" : all + " \\*"));
}

Result<void> Selection::catch_up() {
  TRY(view_.refresh());
  const mail::MailboxHeader& now = view_.header();
  if (now.keywords != told_.keywords) TRY(send_possible_flags());
  TRY(view_.visit(
      [&](const Span& span) { return span.modseq > told_.modseq && span.first_uid < told_.uid_next; },
      [&](std::uint32_t number, const mail::Message& message) -> Result<void> {
        const bool is_news = message.modseq > told_.modseq && !own_changes_.contains(message.modseq);
        return is_news && message.uid < told_.uid_next ? send_flags({number, message}, true) : Result<void>();
      }));
  if (now.uid_next != told_.uid_next)
    TRY(connection_.send(fmt::format("* {} EXISTS\r\n", now.usage.messages)));
  told_ = now;
  own_changes_.clear();
  return {};
}

Result<void> Selection::resolve_star(wire::SequenceSet& set, bool by_uid) {
  const auto last = static_cast<std::uint32_t>(view_.header().usage.messages);
  std::uint32_t star = last;
  if (by_uid && set.has_star()) {
    TRY(view_.visit([&](const Span& span) { return span.last_position == last; },
                    [&](std::uint32_t, const mail::Message& message) -> Result<void> {
                      star = message.uid;
                      return {};
                    }));
  }
  set.resolve(star);
  return {};
}

Result<void> Selection::resolve_strictly(wire::SequenceSet& set, bool by_uid) {
  TRY(resolve_star(set, by_uid));
  if (by_uid || (set.largest() > 0 && set.largest() <= view_.header().usage.messages)) return {};
  return fail(Errc::invalid, "There is no message of that number");
}

Result<void> Selection::for_each_batch(const wire::SequenceSet& set, bool by_uid,
                                       const std::function<Result<void>(Batch&)>& use) {
  Batch batch;
  std::uint64_t bytes = 0;
  const auto is_wanted = [&](const Span& span) {
    return by_uid ? set.overlaps(span.first_uid, span.last_uid)
                  : set.overlaps(span.first_position, span.last_position);
  };
  TRY(view_.visit(is_wanted, [&](std::uint32_t number, const mail::Message& message) -> Result<void> {
    if (!set.contains(by_uid ? message.uid : number)) return {};
    batch.push_back({number, message});
    bytes += message.blob.size;
    if (batch.size() < mail::max_flag_batch && bytes < batch_bytes) return {};
    TRY(use(batch));
    batch.clear();
    bytes = 0;
    return sleep_for(0s);  // Lets others run, and a shutdown end a long command.
  }));
  return batch.empty() ? Result<void>() : use(batch);
}

std::vector<Result<mail::BlobReader>> Selection::open_blobs(const Batch& batch) {
  std::vector<mail::Blob> blobs;
  for (const NumberedMessage& numbered : batch) blobs.push_back(numbered.message.blob);
  return mail::BlobReader::open(context_.store(), ref().account, blobs);
}

Result<void> Selection::edit_flags(Batch& batch, const mail::FlagEdit& edit) {
  std::vector<mail::Uid> uids;
  for (const NumberedMessage& numbered : batch) uids.push_back(numbered.message.uid);
  mail::FlagChange change = TRY(mail::change_flags(context_, ref(), uids, edit));
  own_changes_.insert(change.modseq);
  for (NumberedMessage& numbered : batch) {
    mail::Message& after = change.messages.at(numbered.message.uid);
    numbered.flags_are_news = edit.applied_to(numbered.message.flags) != after.flags;
    numbered.message = std::move(after);
  }
  return {};
}

Result<void> Selection::send_flags(const NumberedMessage& numbered, bool with_uid) {
  return connection_.send(fmt::format("* {} FETCH ({}FLAGS ({}))\r\n", numbered.number,
                                      with_uid ? fmt::format("UID {} ", numbered.message.uid) : "",
                                      flags_text(numbered.message.flags)));
}

}  // namespace restante::imap
