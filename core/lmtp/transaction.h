#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/lmtp/session.h"
#include "core/mail/upload.h"

namespace restante::lmtp {

// One message, from MAIL to its replies. Dropping it before finish() delivers nothing.
class Transaction : Pinned {
 public:
  // `origin` is what follows "from" in the Received field.
  Transaction(const Service& service, std::string sender, std::string origin);

  std::size_t recipients() const { return recipients_.size(); }
  bool has_begun() const { return begun_; }

  // Only before the message has begun.
  void add_recipient(std::string address, const mail::User& user);

  void write(std::string_view bytes);
  bool is_too_large() const { return size_ > service_.max_message_bytes; }

  // One reply for each recipient, in order. A 250 means that the message is durable.
  std::vector<std::string> finish();

 private:
  struct Recipient {
    std::string address;
    std::string user;
    std::size_t mailbox = 0;  // An account that is named twice gets one copy.
  };

  std::string trace_fields() const;
  std::string reply_for(const Recipient& recipient, const Result<mail::Upload::Receipt>& result) const;

  const Service& service_;
  std::string id_;
  std::string sender_;
  std::string origin_;
  std::vector<Recipient> recipients_;
  std::vector<mail::MailboxRef> mailboxes_;
  bool begun_ = false;
  std::uint64_t size_ = 0;
  std::optional<mail::Upload> upload_;
};

}  // namespace restante::lmtp
