#pragma once

#include "core/imap/notify/notifier.h"
#include "core/mail/changes/change_log.h"

namespace restante::imap {

// Waits for a client's next line, and tells it meanwhile what changes on any server.
class IdleWaiter : Pinned {
 public:
  enum class During : std::uint8_t { idle, notify };

  explicit IdleWaiter(Session& session) : session_(session) {}

  // Without one, it has all news of the selected mailbox.
  std::optional<Notifier>& notifier() { return notifier_; }
  // Also returns once the session has a farewell. Errors are the connection's.
  Result<void> wait_for_input(During during);

 private:
  bool follow_accounts();
  void report(During during);
  Result<void> report_selected(During during);

  Session& session_;
  std::optional<Notifier> notifier_;
  Doorbell bell_;
  std::map<mail::AccountId, mail::ChangeFollower> followers_;
};

}  // namespace restante::imap
