#include "core/lmtp/transaction.h"

#include <fmt/core.h>

#include <algorithm>

namespace restante::lmtp {

Transaction::Transaction(const Service& service, std::string sender, std::string origin)
    : service_(service),
      id_(codec::sortable(service.mail.ports().random.next())),
      sender_(std::move(sender)),
      origin_(std::move(origin)) {}

void Transaction::add_recipient(std::string address, const mail::User& user) {
  INVARIANT(!begun_);
  const auto inbox = mail::MailboxRef::inbox_of(user.account);
  const auto place = static_cast<std::size_t>(std::ranges::find(mailboxes_, inbox) - mailboxes_.begin());
  if (place == mailboxes_.size()) mailboxes_.push_back(inbox);
  recipients_.push_back({std::move(address), user.name, place});
}

void Transaction::write(std::string_view bytes) {
  if (!std::exchange(begun_, true)) upload_.emplace(service_.mail, mailboxes_).write(trace_fields());
  size_ += bytes.size();
  if (is_too_large()) upload_.reset();
  if (upload_) upload_->write(bytes);
}

std::vector<std::string> Transaction::finish() {
  Clock& clock = service_.mail.ports().clock;
  const Instant began = clock.now();
  write("");
  std::vector<Result<mail::Upload::Receipt>> results;
  if (upload_) results = upload_->commit({}, wire::DateTime::at(clock.wall()));
  metrics::Meters::Outcomes outcomes{.all = recipients_.size()};
  std::vector<std::string> replies;
  replies.reserve(recipients_.size());
  for (const Recipient& recipient : recipients_) {
    replies.push_back(upload_ ? reply_for(recipient, results[recipient.mailbox])
                              : fmt::format("552 5.3.4 <{}> Message is too large", recipient.address));
    if (!upload_ || !results[recipient.mailbox]) ++outcomes.failures;
  }
  if (service_.meters != nullptr) service_.meters->note_delivery(outcomes, size_, clock.now() - began);
  return replies;
}

// All recipients get the same bytes, so one of several is not named: the others must not learn of it.
std::string Transaction::trace_fields() const {
  const bool alone = recipients_.size() == 1;
  const std::string& recipient = recipients_.front().address;
  return fmt::format("Return-Path: <{}>\r\n{}Received: from {}\r\n\tby {} with LMTP id {}{};\r\n\t{}\r\n",
                     sender_, alone ? "Delivered-To: " + recipient + "\r\n" : "", origin_, service_.hostname,
                     id_, alone ? "\r\n\tfor <" + recipient + ">" : "",
                     wire::header_date_time(wire::DateTime::at(service_.mail.ports().clock.wall())));
}

std::string Transaction::reply_for(const Recipient& recipient,
                                   const Result<mail::Upload::Receipt>& result) const {
  Log& log = service_.mail.ports().log;
  if (result) {
    log.info("delivered", {{"id", id_},
                           {"user", recipient.user},
                           {"uid", std::to_string(result->uid)},
                           {"bytes", std::to_string(size_)}});
    return fmt::format("250 2.0.0 <{}> Saved as {}", recipient.address, id_);
  }
  log.warn("delivery_failed", {{"id", id_}, {"user", recipient.user}, {"error", result.error().message}});
  switch (result.error().code) {
    case Errc::over_quota:
      return fmt::format("552 5.2.2 <{}> Mailbox is full", recipient.address);
    case Errc::no_space:
      return fmt::format("452 4.3.1 <{}> Not enough storage, try again later", recipient.address);
    default:
      return fmt::format("451 4.3.0 <{}> Temporary storage failure, try again later", recipient.address);
  }
}

}  // namespace restante::lmtp
