#include "core/delivery/delivery.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/delivery/filtering/filtered_delivery.h"
#include "core/delivery/filtering/spool.h"
#include "core/delivery/lookups.h"
#include "core/mail/account/awaited_names.h"
#include "core/mail/account/registry.h"
#include "core/mail/mailbox/mailbox_name.h"

namespace restante::delivery {

namespace {

constexpr std::size_t accounts_at_once = 16;
constexpr std::uint64_t bytes_at_once = 8U << 20;

}  // namespace

Delivery::Delivery(const Service& service, std::optional<Origin> origin)
    : service_(service),
      id_(codec::sortable(service.mail.ports().random.next())),
      origin_(std::move(origin)) {
  if (origin_) sender_ = origin_->sender;
}

Delivery::~Delivery() = default;

Result<void> Delivery::add_recipient(std::string address, std::string_view unquoted) {
  INVARIANT(!begun_ && filed_into_.empty());
  Recipient recipient{std::move(address)};
  for (const mail::User& user : TRY(find_recipients(service_, unquoted))) {
    const auto known =
        std::ranges::find_if(inboxes_, [&](const Inbox& it) { return it.user.account == user.account; });
    recipient.inboxes.push_back(static_cast<std::size_t>(known - inboxes_.begin()));
    if (known == inboxes_.end()) inboxes_.push_back({user, recipient.address});
  }
  recipients_.push_back(std::move(recipient));
  return {};
}

Result<std::vector<std::string>> Delivery::file_into(const std::vector<std::string>& names) {
  INVARIANT(!begun_ && recipients_.size() == 1);
  if (names.empty()) return {};
  if (inboxes_.size() > 1)
    return fail(Errc::invalid, "mail for an alias of several users goes only into their INBOXes");
  mail::Account account(service_.mail, inboxes_.front().user.account);
  std::vector<std::string> diverted;
  for (const std::string& name : names) {
    const std::string canonical = mail::with_canonical_inbox(name);
    filed_into_.push_back(TRY(find_delivery_target(account, canonical)).id);
    if (filed_into_.back() == mail::MailboxRef::inbox_of(account.id()).id && canonical != mail::inbox_name)
      diverted.push_back(name);
  }
  return diverted;
}

void Delivery::begin() {
  if (origin_) make_trace_fields(*origin_);
  spool_ = std::make_unique<Spool>(service_.mail.ports().disk, service_.mail.limits().chunk_bytes);
}

// It goes by cached headers, at no cost. The upload finds out if an account has got a script since.
void Delivery::start_upload() {
  is_sorted_out_ = true;
  (void)for_each_index(filed_into_.empty() ? inboxes_.size() : 0, accounts_at_once, [this](std::size_t i) {
    const auto header = mail::Account(service_.mail, inboxes_[i].user.account).recall_header();
    inboxes_[i].is_filtered =
        is_filtered(*service_.filtering, inboxes_[i].named_by, header.value_or(mail::AccountHeader()));
    return Result<void>();
  });
  std::vector<mail::MailboxRef> mailboxes;
  std::vector<std::string> heads;
  for (Inbox& inbox : inboxes_) {
    if (inbox.is_filtered) continue;
    uploaded_.push_back(&inbox);
    mailboxes.push_back(mail::MailboxRef::inbox_of(inbox.user.account));
    heads.push_back(inbox.trace);
  }
  if (mailboxes.empty()) return;
  if (filed_into_.empty()) {
    upload_.emplace(service_.mail, mailboxes);
    upload_->assume([](const mail::AccountHeader& header) { return header.active_script.empty(); });
  } else {
    upload_.emplace(service_.mail, mail::MailboxRef{mailboxes.front().account, filed_into_.front()},
                    filed_into_);
  }
  upload_->allow_grace(service_.quota_grace_percent);
  upload_->write_heads(std::move(heads));
  upload_->write(spool_->last_block());
}

void Delivery::take_back_mistaken() {
  for (std::size_t i = 0; i < uploaded_.size(); ++i) {
    if (upload_->was_mistaken(i) && filed_into_.empty()) uploaded_[i]->is_filtered = true;
  }
}

void Delivery::write(std::string_view bytes) {
  if (!std::exchange(begun_, true)) begin();
  size_ += bytes.size();
  notes_.feed(bytes);
  if (is_too_large()) {
    upload_.reset();
    spool_.reset();
    return;
  }
  const bool overflows = !is_sorted_out_ && !spool_->has_room_in_memory_for(bytes.size());
  if (overflows) start_upload();
  if (upload_) upload_->write(bytes);
  if (overflows) take_back_mistaken();
  if (overflows && std::ranges::none_of(inboxes_, &Inbox::is_filtered)) spool_.reset();
  if (spool_) spool_->append(bytes);
}

mail::HistoryEvent Delivery::describe() const {
  mail::HistoryEvent event{mail::HistoryEvent::Kind::delivery, service_.mail.actor(), notes_.details()};
  if (origin_) event.actor = {.protocol = "lmtp"};
  event.actor.session = id_;
  if (sender_) event.details["sender"] = *sender_;
  return event;
}

void Delivery::store(const mail::HistoryEvent& event) {
  if (!is_sorted_out_) start_upload();
  if (upload_) {
    for (std::size_t i = 0; i < uploaded_.size(); ++i) upload_->set_event(i, event);
    const auto receipts = upload_->commit({}, wire::DateTime::at(service_.mail.now()));
    for (std::size_t i = 0; i < receipts.size(); ++i)
      uploaded_[i]->stored =
          receipts[i] ? Result<mail::Uid>(receipts[i]->uid) : std::unexpected(receipts[i].error());
    if (spool_) take_back_mistaken();
  }
  std::vector<Inbox*> filtered;
  for (Inbox& inbox : inboxes_) {
    if (inbox.is_filtered) filtered.push_back(&inbox);
  }
  // Each holds up to two chunks.
  const std::size_t width = std::clamp<std::uint64_t>(bytes_at_once / (size_ + 1), 1, accounts_at_once);
  (void)for_each_index(filtered.size(), width, [&](std::size_t i) {
    Inbox& inbox = *filtered[i];
    inbox.stored =
        deliver_filtered(service_, {inbox.user, sender_, inbox.named_by, id_, inbox.trace, event}, *spool_);
    return Result<void>();
  });
}

// While trying again can still help one of an alias's users, no other's refusal may end the attempts.
Result<void> Delivery::outcome_of(const Recipient& recipient) const {
  Result<void> outcome;
  for (const std::size_t inbox : recipient.inboxes) {
    const Result<mail::Uid>& stored = inboxes_[inbox].stored;
    if (!stored &&
        (outcome || failed_with(outcome, Errc::over_quota) || refused_as(outcome, Refusal::rejected)))
      outcome = without_value(stored);
  }
  return outcome;
}

std::vector<Result<void>> Delivery::finish() {
  Clock& clock = service_.mail.ports().clock;
  const Instant began = clock.now();
  write("");
  std::vector<Result<void>> outcomes;
  if (is_too_large()) {
    outcomes.assign(recipients_.size(), fail(Errc::too_large, fmt::format("a message has at most {} bytes",
                                                                          service_.max_message_bytes)));
  } else {
    const mail::HistoryEvent event = describe();
    store(event);
    for (const Inbox& inbox : inboxes_) {
      log(inbox, event);
      service_.mail.note_if_damaged(inbox.user.account, inbox.stored);
    }
    for (const Recipient& recipient : recipients_) outcomes.push_back(outcome_of(recipient));
  }

  metrics::Meters::Outcomes counted{.all = outcomes.size()};
  for (const Result<void>& outcome : outcomes) {
    if (outcome || refused_as(outcome, Refusal::rejected)) continue;
    ++(failed_with(outcome, Errc::over_quota) ? counted.over_quota : counted.failures);
  }
  if (service_.meters != nullptr) service_.meters->note_delivery(counted, size_, clock.now() - began);
  return outcomes;
}

// Each copy names its own recipient, and no other. The copies must be equally long, so spaces fill up the
// Received field. They go to a round length, which tells nothing of the others' addresses.
void Delivery::make_trace_fields(const Origin& origin) {
  constexpr std::size_t round_length = 64;
  std::size_t longest = 0;
  for (const Inbox& inbox : inboxes_) longest = std::max(longest, inbox.named_by.size());
  const std::string date = wire::header_date_time(wire::DateTime::at(service_.mail.ports().clock.wall()));
  for (Inbox& inbox : inboxes_) {
    const std::string& address = inbox.named_by;
    const std::string end =
        recipients_.size() == 1
            ? "\r\n\tfor <" + address + ">;"
            : ';' + std::string((longest / round_length + 1) * round_length - address.size(), ' ');
    inbox.trace = fmt::format(
        "Return-Path: <{}>\r\nDelivered-To: {}\r\nReceived: from {}\r\n\tby {} with LMTP id {}{}\r\n\t{}\r\n",
        origin.sender, address, origin.client, service_.hostname, id_, end, date);
  }
}

void Delivery::log(const Inbox& inbox, const mail::HistoryEvent& event) const {
  if (service_.log == nullptr) return;
  const std::string& user = inbox.user.name;
  if (inbox.stored) {
    service_.log->info("delivered", {{"id", id_},
                                     {"user", user},
                                     {"uid", *inbox.stored == 0 ? "none" : std::to_string(*inbox.stored)},
                                     {"bytes", std::to_string(size_)},
                                     {"sender", event.detail("sender")},
                                     {"message_id", event.detail("message_id")},
                                     {"queue_id", event.detail("queue_id")}});
  } else if (refused_as(inbox.stored, Refusal::rejected)) {
    service_.log->info("rejected", {{"id", id_}, {"user", user}});
  } else {
    service_.log->warn("delivery_failed",
                       {{"id", id_}, {"user", user}, {"error", inbox.stored.error().message}});
  }
}

}  // namespace restante::delivery
