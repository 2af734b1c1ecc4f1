#include "core/access/open_mailbox.h"

#include "core/access/catalog.h"
#include "core/access/events.h"
#include "core/mail/mailbox/mailbox.h"
#include "core/mail/sharing/seen_marks.h"

namespace restante::access {
namespace {

constexpr std::uint64_t batch_bytes = 4ULL << 20;
constexpr std::size_t batch_messages = 256;
constexpr std::uint32_t visited_at_once = 1024;

constexpr auto seen_bit = std::to_underlying(mail::Flag::seen);

std::vector<mail::Blob> blobs_of(std::span<const mail::Message> messages) {
  std::vector<mail::Blob> blobs;
  blobs.reserve(messages.size());
  for (const mail::Message& message : messages) blobs.push_back(message.blob);
  return blobs;
}

mail::Flags difference(const mail::Flags& a, const mail::Flags& b) {
  mail::Flags changed{static_cast<std::uint8_t>(a.system ^ b.system)};
  for (const auto& [one, other] : {std::pair(&a, &b), std::pair(&b, &a)})
    std::ranges::copy_if(one->keywords, std::back_inserter(changed.keywords),
                         [&](const auto& it) { return !other->has(it); });
  return changed;
}

MailEvent flag_event(const Mailbox& mailbox, const mail::Messages& before, const mail::FlagChange& change) {
  MailEvent event{MailEvent::Cause::flag, mailbox};
  for (const mail::FlagChange::Answer& answer : change.answers) {
    for (const auto& [uid, message] : answer.messages) {
      if (message.modseq == change.modseq && before.contains(uid))
        event.changed_flags[uid] = difference(before.at(uid).flags, message.flags);
    }
  }
  std::erase_if(event.changed_flags, [](const auto& it) { return it.second == mail::Flags(); });
  event.uids = mail::UidSet::keys_of(event.changed_flags);
  return event;
}

}  // namespace

Result<OpenMailbox> OpenMailbox::open(Principal& principal, const Mailbox& mailbox, bool read_only) {
  TRY(mailbox.require(Action::read));
  mail::MailboxView view = TRY(mail::MailboxView::open(principal.context(), mailbox.ref));
  OpenMailbox opened(principal, mailbox, std::move(view));
  opened.mailbox_.is_read_only = read_only || !mailbox.allows(Action::change_anything);
  TRY(opened.read_marks());
  return opened;
}

Result<void> OpenMailbox::refresh_rights() { return access::refresh_rights(*principal_, mailbox_); }

Result<void> OpenMailbox::confirm_access() {
  if (principal_->is_dismissed) return fail(Errc::cancelled);
  if (mailbox_.is_own || deadline_in(0s) < confirmed_until_) return {};
  const Instant began = deadline_in(0s);
  TRY(refresh_rights());
  if (!mailbox_.allows(Action::read)) return mail::no_such_mailbox();
  confirmed_until_ = began + confirmation_lifetime;
  return {};
}

Result<void> OpenMailbox::refresh_in_turn() {
  return principal_->context().turns().take(mailbox_.ref.account, [this] { return refresh(); });
}

Result<void> OpenMailbox::refresh(std::optional<mail::ModSeq> expected) {
  confirmed_until_ = {};
  TRY(confirm_access());
  TRY(expected ? view_.refresh_expecting(*expected) : view_.refresh());
  return header().modseq == marks_as_of_ ? Result<void>() : read_marks();
}

Result<void> OpenMailbox::read_marks() {
  if (mailbox_.has_private_seen) marks_ = TRY(read_seen_marks(principal_->account, mailbox_.ref.id));
  marks_as_of_ = header().modseq;
  return {};
}

mail::Flags OpenMailbox::flags_of(const mail::Message& stored) const {
  if (!mailbox_.has_private_seen) return stored.flags;
  mail::Flags flags = mail::FlagScope{static_cast<std::uint8_t>(~seen_bit)}.of(stored.flags);
  if (marks_.contains(stored.uid)) flags.add(mail::Flag::seen);
  return flags;
}

void OpenMailbox::apply_marks(mail::Messages& messages) const {
  if (!mailbox_.has_private_seen) return;
  for (auto& [uid, message] : messages) message.flags = flags_of(message);
}

Result<mail::Messages> OpenMailbox::read(const mail::UidSet& uids) {
  mail::Messages messages = TRY(view_.read(uids));
  apply_marks(messages);
  return messages;
}

Result<void> OpenMailbox::visit(const mail::UidSet& uids, const mail::MailboxView::Visitor& visitor) {
  mail::Context& context = principal_->context();
  for (const mail::UidSet& part :
       (uids & view_.uids()).split(std::min(visited_at_once, context.limits().batch_messages))) {
    TRY(confirm_access());
    const auto read_part = [&] { return read(part); };
    mail::Messages messages = TRY(
        part.size() > batch_messages ? context.turns().take(mailbox_.ref.account, read_part) : read_part());
    TRY(visitor(messages));
  }
  return {};
}

mail::UidSet OpenMailbox::maybe_changed_since(mail::ModSeq modseq) const {
  return view_.maybe_changed_since(modseq);
}

Result<mail::UidSet> OpenMailbox::vanished_since(mail::ModSeq modseq) { return view_.vanished_since(modseq); }

Result<std::optional<mail::Uid>> OpenMailbox::first_unseen() {
  mail::UidSet candidates = mailbox_.has_private_seen
                                ? uids() - marks_
                                : view_.in_shards([](const auto& counts) { return counts.unseen > 0; });
  while (!candidates.empty()) {
    const mail::Uid first = candidates.ranges().front().first;
    const auto last = static_cast<mail::Uid>(std::min<std::uint64_t>(first + batch_messages - 1, UINT32_MAX));
    const mail::UidSet part = candidates & mail::UidSet::between(first, last);
    candidates = candidates - part;
    for (const auto& [uid, message] : TRY(read(part))) {
      if (!message.flags.has(mail::Flag::seen)) return uid;
    }
  }
  return std::nullopt;
}

Result<void> OpenMailbox::for_each_batch(const mail::UidSet& uids,
                                         const std::function<Result<void>(Batch&)>& use) {
  Batch batch;
  std::uint64_t bytes = 0;
  TRY(visit(uids, [&](mail::Messages& messages) -> Result<void> {
    for (auto& [uid, message] : messages) {
      bytes += message.blob.size;
      batch.push_back(std::move(message));
      if (batch.size() < batch_messages && bytes < batch_bytes) continue;
      TRY(confirm_access());
      TRY(use(batch));
      batch.clear();
      bytes = 0;
      TRY(sleep_for(0s));  // Lets others run, and a shutdown end a long command.
    }
    return {};
  }));
  if (batch.empty()) return {};
  TRY(confirm_access());
  return use(batch);
}

std::vector<Result<mail::BlobReader>> OpenMailbox::open_blobs(std::span<const mail::Message> messages) {
  return mail::BlobReader::open(principal_->context().store(), mailbox_.ref.account, blobs_of(messages),
                                &principal_->context().blocks());
}

std::uint64_t OpenMailbox::bytes_of_blobs(std::span<const mail::Message> messages) {
  std::uint64_t bytes = 0;
  for (const mail::Message& it : messages)
    bytes += std::min<std::uint64_t>(it.blob.size, it.blob.chunk_bytes);
  return bytes;
}

std::uint64_t OpenMailbox::bytes_of_summaries(std::span<const mail::Message> messages) {
  return mail::SummaryReader::bytes_for(blobs_of(messages));
}

mail::SummaryReader OpenMailbox::open_summaries(std::span<const mail::Message> messages) {
  return {principal_->context().store(), mailbox_.ref.account, blobs_of(messages),
          &principal_->context().blocks()};
}

Result<bool> OpenMailbox::is_expunged(const mail::Message& message, const Error& error) {
  if (error.code != Errc::corrupt) return false;
  return !TRY(mail::MailboxView::look_up_uids(principal_->context(), mailbox_.ref, false))
              .contains(message.uid);
}

// A claim that fails leaves them recent for a later session.
mail::UidSet OpenMailbox::take_recent(const mail::UidSet& arrived) {
  mail::UidSet unclaimed = arrived & mail::UidSet::from(header().first_recent);
  if (mailbox_.is_read_only || unclaimed.empty()) return unclaimed;
  return unclaimed & mail::Mailbox(principal_->context(), mailbox_.ref)
                         .claim_recent(header().uid_next)
                         .value_or(mail::UidSet());
}

// The marks go first. Then the commit gives their messages a new MODSEQ, which is how other sessions learn of
// it.
Result<void> OpenMailbox::change_marks(mail::FlagRequest& request) {
  using Mode = mail::FlagEdit::Mode;
  mail::FlagEdit& edit = request.edit;
  const bool may_change = (edit.scope.system & seen_bit) != 0;
  edit.scope.system &= static_cast<std::uint8_t>(~seen_bit);
  const bool is_named = edit.flags.has(mail::Flag::seen);
  if (!may_change || (!is_named && edit.mode != Mode::replace)) return {};
  const bool seen = is_named && edit.mode != Mode::remove;
  for (const auto& [uid, message] : TRY(view_.read(seen ? request.uids - marks_ : request.uids & marks_))) {
    if (message.modseq <= request.unchanged_since.value_or(UINT64_MAX)) request.renewed.append(uid);
  }
  if (request.renewed.empty()) return {};
  unrenewed_ = unrenewed_ | request.renewed;
  TRY(set_seen_marks(principal_->account, mailbox_.ref.id, request.renewed, seen));
  marks_ = seen ? marks_ | request.renewed : marks_ - request.renewed;
  return {};
}

Result<mail::FlagChange> OpenMailbox::change_flags(std::vector<mail::FlagRequest> requests) {
  TRY(confirm_access());
  for (const mail::FlagRequest& request : requests) TRY(mailbox_.require_for(request.edit));
  mail::Messages before;
  for (const mail::FlagRequest& request : requests) {
    if (is_heard(*principal_, MailEvent::Cause::flag)) before.merge(TRY(read(request.uids)));
  }
  for (mail::FlagRequest& request : requests) {
    request.edit.scope = mailbox_.flag_scope();
    if (mailbox_.has_private_seen) TRY(change_marks(request));
    request.renewed = request.uids & unrenewed_;
  }
  mail::FlagChange change = TRY(mail::change_flags(principal_->context(), mailbox_.ref, requests));
  for (const mail::FlagRequest& request : requests) unrenewed_ = unrenewed_ - request.renewed;
  if (change.modseq == marks_as_of_ + 1) ++marks_as_of_;  // Nobody else has changed anything.
  for (mail::FlagChange::Answer& answer : change.answers) apply_marks(answer.messages);
  if (!before.empty()) tell_listener(*principal_, flag_event(mailbox_, before, change));
  return change;
}

Result<mail::RangeChange> OpenMailbox::change_flags_by_range(const mail::UidSet& uids, mail::FlagEdit edit) {
  mail::Context& context = principal_->context();
  const auto is_covered = [&](std::uint32_t shard) {
    return ((view_.uids() & header().uids_given_out_in(shard)) - uids).empty();
  };
  if (uids.size() < context.limits().fold_at || mailbox_.has_private_seen ||
      is_heard(*principal_, MailEvent::Cause::flag) ||
      std::ranges::none_of(shards_open_to(header(), context.limits(), edit), is_covered))
    return mail::RangeChange();
  TRY(confirm_access());
  TRY(mailbox_.require_for(edit));
  edit.scope = mailbox_.flag_scope();
  return mail::change_flags_by_range(context, mailbox_.ref, uids, edit);
}

Result<mail::UidSet> OpenMailbox::expunge(const mail::UidSet& uids, mail::Expunge which) {
  const Action action = which == mail::Expunge::if_deleted ? Action::expunge : Action::move_out;
  TRY(mailbox_.require(action));
  return mail::expunge(
      principal_->context(), mailbox_.ref, uids, which,
      [&]() -> Result<void> {
        TRY(confirm_access());
        return mailbox_.require(action);
      },
      principal_->actor);
}

}  // namespace restante::access
