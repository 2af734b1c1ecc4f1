#include "core/delivery/delivery.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/delivery/lookups.h"
#include "core/mail/account/awaited_names.h"
#include "core/mail/account/registry.h"
#include "core/mail/mailbox/mailbox_name.h"

namespace restante::delivery {

namespace {

// While trying again can still help one of an alias's users, a full mailbox must not end the attempts.
Result<void> outcome_of(const std::vector<std::size_t>& inboxes,
                        const std::vector<Result<mail::Upload::Receipt>>& stored) {
  Result<void> outcome;
  for (const std::size_t inbox : inboxes) {
    if (!stored[inbox] && (outcome || failed_with(outcome, Errc::over_quota)))
      outcome = without_value(stored[inbox]);
  }
  return outcome;
}

}  // namespace

Delivery::Delivery(const Service& service, std::optional<Origin> origin)
    : service_(service),
      id_(codec::sortable(service.mail.ports().random.next())),
      origin_(std::move(origin)) {}

Delivery::~Delivery() = default;

Result<void> Delivery::add_recipient(std::string address, std::string_view unquoted) {
  INVARIANT(!begun_ && filed_into_.empty());
  Recipient recipient{std::move(address)};
  for (const mail::User& user : TRY(find_recipients(service_, unquoted))) {
    const auto inbox = mail::MailboxRef::inbox_of(user.account);
    recipient.inboxes.push_back(
        static_cast<std::size_t>(std::ranges::find(inboxes_, inbox) - inboxes_.begin()));
    if (recipient.inboxes.back() < inboxes_.size()) continue;
    inboxes_.push_back(inbox);
    users_.push_back(user.name);
    named_by_.push_back(recipient.address);
  }
  recipients_.push_back(std::move(recipient));
  return {};
}

Result<std::vector<std::string>> Delivery::file_into(const std::vector<std::string>& names) {
  INVARIANT(!begun_ && recipients_.size() == 1);
  if (names.empty()) return {};
  if (inboxes_.size() > 1)
    return fail(Errc::invalid, "mail for an alias of several users goes only into their INBOXes");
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
  upload_->allow_grace(service_.quota_grace_percent);
  if (origin_) upload_->write_heads(trace_fields(*origin_));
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
    for (std::size_t i = 0; i < stored.size(); ++i) {
      log(users_[i], stored[i]);
      service_.mail.note_if_damaged(inboxes_[i].account, stored[i]);
    }
    for (const Recipient& recipient : recipients_) outcomes.push_back(outcome_of(recipient.inboxes, stored));
  } else {
    outcomes.assign(recipients_.size(), fail(Errc::too_large, fmt::format("a message has at most {} bytes",
                                                                          service_.max_message_bytes)));
  }

  metrics::Meters::Outcomes counted{.all = outcomes.size()};
  for (const Result<void>& outcome : outcomes) counted.failures += outcome ? 0 : 1;
  if (service_.meters != nullptr) service_.meters->note_delivery(counted, size_, clock.now() - began);
  return outcomes;
}

// Each copy names its own recipient, and no other. The copies must be equally long, so spaces fill up the
// Received field. They go to a round length, which tells nothing of the others' addresses.
std::vector<std::string> Delivery::trace_fields(const Origin& origin) const {
  constexpr std::size_t round_length = 64;
  const std::size_t longest = std::ranges::max(named_by_, {}, &std::string::size).size();
  const std::string date = wire::header_date_time(wire::DateTime::at(service_.mail.ports().clock.wall()));
  std::vector<std::string> fields;
  for (const std::string& address : named_by_) {
    const std::string end =
        recipients_.size() == 1
            ? "\r\n\tfor <" + address + ">;"
            : ';' + std::string((longest / round_length + 1) * round_length - address.size(), ' ');
    fields.push_back(fmt::format(
        "Return-Path: <{}>\r\nDelivered-To: {}\r\nReceived: from {}\r\n\tby {} with LMTP id {}{}\r\n\t{}\r\n",
        origin.sender, address, origin.client, service_.hostname, id_, end, date));
  }
  return fields;
}

void Delivery::log(const std::string& user, const Result<mail::Upload::Receipt>& stored) const {
  if (service_.log == nullptr) return;
  if (stored) {
    service_.log->info("delivered", {{"id", id_},
                                     {"user", user},
                                     {"uid", std::to_string(stored->uid)},
                                     {"bytes", std::to_string(size_)}});
  } else {
    service_.log->warn("delivery_failed", {{"id", id_}, {"user", user}, {"error", stored.error().message}});
  }
}

}  // namespace restante::delivery
