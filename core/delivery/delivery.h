#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/auth/users.h"
#include "core/delivery/arrival_notes.h"
#include "core/delivery/service.h"
#include "core/mail/write/upload.h"
#include "core/metrics/meters.h"

namespace restante::delivery {

class Spool;

// Where mail came from, for its trace fields.
struct Origin {
  std::string sender;
  std::string client;  // What follows "from" in the Received field.
};

// One arriving message: first its recipients, then its bytes, then finish(). Dropped before that, it delivers
// nothing.
class Delivery : Pinned {
 public:
  // With no origin the message is stored as it is, since the MTA that pipes it has added the trace fields.
  Delivery(const Service& service, std::optional<Origin> origin);
  ~Delivery();

  const std::string& id() const { return id_; }
  std::size_t recipients() const { return recipients_.size(); }
  const std::string& address_of(std::size_t recipient) const { return recipients_[recipient].address; }

  // `address` is as it was given, and `unquoted` is looked up. Only Errc::not_found means that there is no
  // such user, and may lead to a bounce.
  Result<void> add_recipient(std::string address, std::string_view unquoted);
  // For a single recipient: into these mailboxes, all or none, and past all scripts. Mail for one that is
  // missing or locked goes to INBOX rather than back to its sender. Returns the names of those.
  Result<std::vector<std::string>> file_into(const std::vector<std::string>& names);

  void set_sender(std::string sender) { sender_ = std::move(sender); }  // For scripts, if there is no origin.

  void write(std::string_view bytes);  // May suspend. Failures are kept for finish().
  bool has_begun() const { return begun_; }
  bool is_too_large() const { return size_ > service_.max_message_bytes; }

  // One outcome for each recipient, in order. On success the message survives any crash or power cut. Trying
  // again helps unless it is too large, or the error is Errc::over_quota or Refusal::rejected.
  std::vector<Result<void>> finish();

 private:
  struct Recipient {
    std::string address;
    std::vector<std::size_t> inboxes;  // Several for an alias. An account that is named twice gets one copy.
  };

  // An account that gets the message.
  struct Inbox {
    mail::User user;
    std::string named_by;  // The first address that has led here.
    std::string trace;
    bool is_filtered = false;
    Result<mail::Uid> stored;
  };

  void begin();
  void start_upload();
  void take_back_mistaken();
  void store(const mail::HistoryEvent& event);
  mail::HistoryEvent describe() const;
  void make_trace_fields(const Origin& origin);
  void log(const Inbox& inbox, const mail::HistoryEvent& event) const;
  Result<void> outcome_of(const Recipient& recipient) const;

  const Service& service_;
  std::string id_;
  std::optional<Origin> origin_;
  std::optional<std::string> sender_;
  std::vector<Recipient> recipients_;
  std::vector<Inbox> inboxes_;
  std::vector<mail::MailboxId> filed_into_;
  ArrivalNotes notes_;
  bool begun_ = false;
  std::uint64_t size_ = 0;
  // The first chunk waits in the spool. Then the accounts without scripts share the upload, and the spool
  // goes on only if any has one.
  std::unique_ptr<Spool> spool_;
  bool is_sorted_out_ = false;
  std::optional<mail::Upload> upload_;
  std::vector<Inbox*> uploaded_;  // In the order of its mailboxes.
};

}  // namespace restante::delivery
