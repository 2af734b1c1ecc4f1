#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/mail/account/account_records.h"
#include "core/mail/mailbox/mailbox_records.h"
#include "io/object_store.h"

namespace restante::scenarios {

// Says what the writes to a store mean, in mailboxes, UIDs and letters. It knows only what they have shown
// it.
class Narrator {
 public:
  std::vector<std::string> narrate(const WriteOp& landed);

 private:
  struct Mailbox {
    std::string name;
    std::optional<mail::MailboxEntry::State> state;
    std::uint64_t fence = 0;
    std::map<mail::Uid, mail::BlobId> blobs;
  };
  struct Blob {
    std::string start;  // Until it has shown its letter.
    std::string letter;
  };

  void of_chunk(const WriteOp& op, std::string_view blob);
  void of_account(const WriteOp& op);
  void of_intent(const std::string& space, const mail::Intent& intent);
  void of_head(const WriteOp& op, std::string_view id);
  std::string name_of(const std::string& space, const std::string& mailbox);
  std::string name_of(const mail::BlobId& blob);

  std::map<std::string, std::string> users_;  // These four by ids in hex.
  std::map<std::pair<std::string, std::string>, Mailbox> mailboxes_;
  std::map<std::string, Blob, std::less<>> blobs_;
  std::map<std::string, std::string> intents_;
  std::vector<std::string> lines_;
};

}  // namespace restante::scenarios
