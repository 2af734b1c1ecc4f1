#pragma once

#include "core/mail/object_owner.h"

namespace restante::mail {

struct Location {
  static constexpr codec::Format format{"location", 1};
  static auto fields(auto& self) { return std::tie(self.mailbox, self.uid); }
  auto operator<=>(const Location&) const = default;

  MailboxId mailbox;
  Uid uid = 0;
};

// Where the message with this id is now. A message's id is its blob's, which its copies share. The index
// behind it catches up from the change log when it is asked, so no delivery writes to it.
Result<std::vector<Location>> locate(Account& account, const BlobId& message);

class LocatorOwner final : public ObjectOwner {
 public:
  Result<std::vector<ObjectId>> objects_of(Account& account) override;
  Result<void> check(Account& account) override;
  Result<void> mend(Account& account) override;
  Result<void> tidy(Account& account) override;
};

}  // namespace restante::mail
