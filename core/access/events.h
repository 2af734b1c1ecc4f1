#pragma once

#include "core/access/mailbox.h"
#include "core/mail/uid_set.h"

namespace restante::access {

// Something that a user has done to messages, for which scripts can run (RFC 6785).
struct MailEvent {
  enum class Cause : std::uint8_t { append, copy, flag };

  Cause cause = Cause::append;
  Mailbox mailbox;  // Where they are now.
  mail::UidSet uids;
  std::string copied_from;                         // A mailbox's name.
  std::map<mail::Uid, mail::Flags> changed_flags;  // Set or cleared.
};

class EventListener : public Port {
 public:
  virtual bool may_care_about(MailEvent::Cause cause) const = 0;  // Does not suspend.
  // After the change is durable, and before the user is told. Whatever goes wrong here, the change stands.
  virtual void handle(const Principal& principal, const MailEvent& event) = 0;
};

inline bool is_heard(const Principal& principal, MailEvent::Cause cause) {
  return principal.listener != nullptr && principal.listener->may_care_about(cause);
}

inline void tell_listener(const Principal& principal, const MailEvent& event) {
  if (!event.uids.empty() && is_heard(principal, event.cause)) principal.listener->handle(principal, event);
}

}  // namespace restante::access
