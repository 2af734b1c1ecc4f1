#include "core/access/append.h"

#include <fmt/core.h>

#include "core/access/catalog.h"
#include "core/access/events.h"
#include "core/access/quota.h"
#include "core/mail/removed/handover.h"
#include "core/mail/sharing/seen_marks.h"

namespace restante::access {
namespace {
constexpr std::uint32_t max_appended_messages = 5000;
}  // namespace

Append::Append(const Service& service, Principal& principal, Mailbox target)
    : service_(service),
      principal_(principal),
      target_(std::move(target)),
      upload_(service.mail, {&target_.ref, 1}) {
  upload_.set_event(0, principal.event(mail::HistoryEvent::Kind::append));
}

Append::~Append() = default;

Result<void> Append::replace(const Mailbox& source, const mail::Message& old) {
  TRY(source.require(Action::move_out));
  mail::Account owner(service_.mail, source.ref.account);
  TRY(prepare_for_removal(owner));
  replaced_in_ = source;
  const bool frees_quota =
      source.ref.account == target_.ref.account && TRY(counts_against_quota(principal_, source));
  upload_.replace(source.ref, old.uid, frees_quota ? mail::Usage{old.blob.size, 1} : mail::Usage());
  return {};
}

Result<void> Append::begin_message(const mail::Flags& flags, const wire::DateTime& received) {
  TRY(target_.require(Action::insert));
  if (count_ == max_appended_messages) return fail(Errc::too_large, "Too many messages in one command");
  if (count_ > 0) upload_.end_message(flags_, received_);
  flags_ = target_.flag_scope().of(flags);
  received_ = received;
  size_ = 0;
  if (target_.has_private_seen && flags_.has(mail::Flag::seen)) seen_.push_back(count_);
  ++count_;
  return {};
}

Result<void> Append::check_room_for(std::uint64_t bytes) const {
  const std::uint64_t most = service_.max_message_bytes;
  if (bytes <= most - size_) return {};
  return refuse(Refusal::message_too_large, fmt::format("A message has at most {} bytes", most));
}

Result<void> Append::write(std::string_view bytes) {
  INVARIANT(count_ > 0);
  TRY(check_room_for(bytes.size()));
  size_ += bytes.size();
  // An upload holds a chunk while it stores the one before.
  if (std::exchange(all_bytes_, all_bytes_ + bytes.size()) < Reservation::small_bytes &&
      all_bytes_ >= Reservation::small_bytes)
    memory_ = TRY(principal_.reserve(2ULL * service_.mail.limits().chunk_bytes));
  upload_.write(bytes);
  return {};
}

Result<void> Append::end_message() const {
  return size_ == 0 ? refuse(Refusal::impossible, "The message is empty") : Result<void>();
}

Result<Append::Receipt> Append::commit() {
  TRY(end_message());
  // The client has decided how long ago the rights were looked up.
  TRY(refresh_rights(principal_, target_));
  TRY(target_.require(Action::insert));
  if (replaced_in_) {
    TRY(refresh_rights(principal_, *replaced_in_));
    TRY(replaced_in_->require(Action::move_out));
  }
  const mail::Upload::Receipt first = TRY(upload_.commit(flags_, received_).front());
  mail::UidSet marks;
  for (const std::uint32_t place : seen_) marks.append(first.uid + place);
  (void)mark_arrivals_seen(principal_.account, target_.ref, marks);  // The mail is stored.
  const mail::UidSet uids = mail::UidSet::between(first.uid, first.uid + count_ - 1);
  memory_ = {};
  tell_listener(principal_, {MailEvent::Cause::append, target_, uids});
  return target_.allows(Action::read) ? Receipt{first.uid_validity, uids} : Receipt();
}

}  // namespace restante::access
