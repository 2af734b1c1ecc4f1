#pragma once

#include <map>

#include "core/access/catalog_changes.h"
#include "core/chunks/address.h"
#include "core/imap/notify/notify_request.h"

namespace restante::imap {

// Tells a client what has changed outside of its selected mailbox, by comparing what is there with what was.
// So a change on any server shows, and one that fails to be told is told next time. The change logs say
// where to look.
class Notifier {
 public:
  Notifier(Session& session, NotifyRequest request) : session_(session), request_(std::move(request)) {}

  const NotifyRequest& request() const { return request_; }
  std::set<mail::AccountId> owners() const;
  // The first call only learns how things stand. Errc::too_large if there is too much to watch.
  Result<void> report();

 private:
  using Digests = std::map<std::string, chunks::Address>;  // Of annotations.
  struct Seen {
    bool is_readable = true;
    mail::ModSeq modseq = 0;
    mail::Uid uid_next = 0;
    mail::MailboxCounts counts;
    std::optional<std::uint64_t> annotated;
    Digests annotations;
  };

  Result<bool> report_only(const std::set<mail::MailboxRef>& changed);
  Result<void> report_all();
  Result<void> report_subscriptions(const std::set<std::string>& now,
                                    const std::vector<access::ListedMailbox>& mailboxes);
  Result<void> report_names(const std::vector<access::ListedMailbox>& mailboxes);
  Result<void> report_creation(const std::string& name, const std::set<std::string>& existing);
  Result<void> report_mailbox(const access::ListedMailbox& mailbox, Seen& seen);
  Result<void> report_messages(const access::ListedMailbox& mailbox, Seen& seen);
  Result<void> report_annotations(const access::Mailbox* mailbox, Digests& digests, bool tells);
  NotifyRequest::Events events_for(const std::string& name) const {
    return request_.events_for(name, subscriptions_.contains(name));
  }

  Session& session_;
  NotifyRequest request_;
  bool has_begun_ = false;
  access::CatalogPosition position_;               // All before it has been told.
  std::map<mail::MailboxRef, std::string> names_;  // Of all mailboxes.
  std::map<mail::MailboxRef, Seen> watched_;
  std::set<std::string> subscriptions_;
  Digests server_annotations_;
};

}  // namespace restante::imap
