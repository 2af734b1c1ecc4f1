#include "core/delivery/delivery.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/mail/account/awaited_names.h"
#include "core/mail/account/registry.h"
#include "core/mail/mailbox/mailbox_name.h"

namespace restante::delivery {
namespace {

// A store that has never had an account may stand in for one that is lost, or is not mounted. A restore
// announces all its names before it makes the first account, so a lookup after that one is seen is final.
Result<mail::User> find_recipient(const Service& service, std::string_view address) {
  const bool is_final = service.has_seen_account;
  Result<mail::User> user = service.users.find_recipient(address);
  if (!failed_with(user, Errc::not_found) || is_final) return user;
  const Result<void> walked =
      mail::Directory(service.mail)
          .for_each_entry([&](const auto&, const mail::NameRecord& entry) -> Result<void> {
            if (is_awaited(entry)) return {};
            service.has_seen_account = true;
            return fail(Errc::cancelled);
          });
  if (service.has_seen_account) return service.users.find_recipient(address);
  return fail(Errc::unavailable, walked ? "the store has no accounts yet" : walked.error().message);
}

}  // namespace

Delivery::Delivery(const Service& service, std::optional<Origin> origin)
    : service_(service),
      id_(codec::sortable(service.mail.ports().random.next())),
      origin_(std::move(origin)) {}

Delivery::~Delivery() = default;

Result<void> Delivery::add_recipient(std::string address, std::string_view unquoted) {
  INVARIANT(!begun_ && filed_into_.empty());
  const Result<mail::User> user = find_recipient(service_, unquoted);
  service_.mail.note_if_damaged(std::nullopt, user);
  if (!user && !failed_with(user, Errc::not_found) && service_.log != nullptr)
    service_.log->warn("lookup_failed", {{"address", address}, {"error", user.error().message}});
  const auto inbox = mail::MailboxRef::inbox_of(TRY(user).account);
  const auto place = static_cast<std::size_t>(std::ranges::find(inboxes_, inbox) - inboxes_.begin());
  if (place == inboxes_.size()) inboxes_.push_back(inbox);
  recipients_.push_back({std::move(address), user->name, place});
  return {};
}

Result<std::vector<std::string>> Delivery::file_into(const std::vector<std::string>& names) {
  INVARIANT(!begun_ && recipients_.size() == 1);
  mail::Account account(service_.mail, inboxes_.front().account);
  std::vector<std::string> diverted;
  for (const std::string& name : names) {
    const std::string canonical = mail::with_canonical_inbox(name);
    filed_into_.push_back(TRY(find_delivery_target(account, canonical)).id);
    if (filed_into_.back() == inboxes_.front().id && canonical != mail::inbox_name) diverted.push_back(name);
  }
  return diverted;
}

void Delivery::begin() {
  if (filed_into_.empty()) {
    upload_.emplace(service_.mail, inboxes_);
  } else {
    upload_.emplace(service_.mail, mail::MailboxRef{inboxes_.front().account, filed_into_.front()},
                    filed_into_);
  }
  if (origin_) upload_->write(trace_fields(*origin_));
}

void Delivery::write(std::string_view bytes) {
  if (!std::exchange(begun_, true)) begin();
  size_ += bytes.size();
  if (is_too_large()) upload_.reset();
  if (upload_) upload_->write(bytes);
}

std::vector<Result<void>> Delivery::finish() {
  Clock& clock = service_.mail.ports().clock;
  const Instant began = clock.now();
  write("");
  std::vector<Result<void>> outcomes;
  if (upload_) {
    const std::vector<Result<mail::Upload::Receipt>> stored =
        upload_->commit({}, wire::DateTime::at(clock.wall()));
    for (const Recipient& recipient : recipients_) {
      const Result<mail::Upload::Receipt>& own = stored[recipient.inbox];
      log(recipient, own);
      service_.mail.note_if_damaged(inboxes_[recipient.inbox].account, own);
      outcomes.push_back(own ? Result<void>() : std::unexpected(own.error()));
    }
  } else {
    outcomes.assign(recipients_.size(), fail(Errc::too_large, fmt::format("a message has at most {} bytes",
                                                                          service_.max_message_bytes)));
  }

  metrics::Meters::Outcomes counted{.all = outcomes.size()};
  for (const Result<void>& outcome : outcomes) counted.failures += outcome ? 0 : 1;
  if (service_.meters != nullptr) service_.meters->note_delivery(counted, size_, clock.now() - began);
  return outcomes;
}

// All recipients get the same bytes, so one of several is not named: the others must not learn of it.
std::string Delivery::trace_fields(const Origin& origin) const {
  const bool alone = recipients_.size() == 1;
  const std::string& recipient = recipients_.front().address;
  return fmt::format("Return-Path: <{}>\r\n{}Received: from {}\r\n\tby {} with LMTP id {}{};\r\n\t{}\r\n",
                     origin.sender, alone ? "Delivered-To: " + recipient + "\r\n" : "", origin.client,
                     service_.hostname, id_, alone ? "\r\n\tfor <" + recipient + ">" : "",
                     wire::header_date_time(wire::DateTime::at(service_.mail.ports().clock.wall())));
}

void Delivery::log(const Recipient& recipient, const Result<mail::Upload::Receipt>& stored) const {
  if (service_.log == nullptr) return;
  if (stored) {
    service_.log->info("delivered", {{"id", id_},
                                     {"user", recipient.user},
                                     {"uid", std::to_string(stored->uid)},
                                     {"bytes", std::to_string(size_)}});
  } else {
    service_.log->warn("delivery_failed",
                       {{"id", id_}, {"user", recipient.user}, {"error", stored.error().message}});
  }
}

}  // namespace restante::delivery
