#pragma once

#include "core/access/open_mailbox.h"

namespace restante::pop3 {

// A user's INBOX as it was at the login. Others may change it meanwhile, and this changes it only in
// commit().
class Maildrop : Pinned {
 public:
  struct Entry {
    mail::Uid uid = 0;
    std::uint64_t size = 0;
    bool is_deleted = false;
    bool is_retrieved = false;
  };

  // It reads no message. It borrows `principal`.
  static Result<std::unique_ptr<Maildrop>> open(access::Principal& principal);

  std::vector<Entry>& entries() { return entries_; }
  std::string uidl_of(const Entry& entry) const;

  // Valid until the next call. Errc::not_found if someone has removed the message.
  Result<mail::BlobReader*> open_message(std::size_t index);

  // Removes the deleted ones, and marks the retrieved ones \Seen. Durable on success.
  Result<void> commit();

 private:
  explicit Maildrop(access::OpenMailbox inbox)
      : inbox_(std::move(inbox)), uid_validity_(inbox_.header().uid_validity) {}

  Result<void> read_ahead(std::size_t first);
  Result<void> refresh();

  access::OpenMailbox inbox_;
  std::uint32_t uid_validity_;
  std::vector<Entry> entries_;
  std::map<mail::Uid, std::string> imported_uidls_;

  // The more a client has asked for in order, the more is read ahead.
  std::size_t next_ = 0;
  std::size_t run_ = 0;
  access::Reservation memory_;
  access::Batch batch_;
  std::vector<Result<mail::BlobReader>> readers_;
};

}  // namespace restante::pop3
