#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "core/mail/removed/recovery_area.h"
#include "core/undo/request.h"

namespace restante::undo {

// The mailboxes that removed mail goes back to.
class Homes : Pinned {
 public:
  // Borrows all three.
  Homes(mail::Account& account, const Request& request, Outcome& outcome)
      : account_(account), request_(request), outcome_(outcome) {}

  Result<void> load();  // Before the others.
  // Of each in the recovery area, whether or not it is asked for.
  void learn_from(const mail::RemovedMail& removed);
  // By the request's mailbox, and unless an undo has moved it.
  bool is_asked_for(const mail::RemovedMail& removed) const;

  bool knows_asked_mailbox() const;  // Once it has learnt from all.
  // Whether whoever the request is about has copied, uploaded or moved any mail in that time.
  bool has_placed_mail(WallTime from, WallTime to) const;

  bool knows_settings_of(const mail::MailboxId& origin) const {
    return active_.contains(origin) || deleted_.at(origin).has_settings;
  }

  // What to pass below for mail that had those readers: `origin`, unless its home has been shared further
  // since.
  mail::MailboxId origin_for(mail::MailboxId origin, const std::set<mail::AccountId>& readers);

  struct Home {
    std::string name;
    std::optional<mail::MailboxId> id;  // None while it has to be made.
  };
  // Of what that mailbox has lost: itself, the one that an earlier undo has made for it, or one of its name.
  Home find(const mail::MailboxId& origin) const;
  Result<mail::MailboxId> provide(const mail::MailboxId& origin);  // Makes it if need be, with its settings.

  Result<void> reverse_renames();

 private:
  struct Deleted {
    std::string name;
    mail::RemovedFolder folder;
    bool has_settings = false;
  };
  void choose_renames(const std::vector<mail::HistoryEvent>& all);
  bool is_asked_for(const std::string& name) const;
  void follow_rename(const std::string& from, const std::string& to);
  void enter(mail::MailboxEntry entry);
  const mail::MailboxEntry* successor_of(const mail::MailboxId& origin) const;
  Result<void> restore_settings(const mail::MailboxRef& made, const std::string& name,
                                const Deleted& deleted);

  mail::Account& account_;
  const Request& request_;
  Outcome& outcome_;
  std::map<mail::MailboxId, mail::MailboxEntry> active_;
  std::map<std::string, mail::MailboxId> by_name_;
  std::map<mail::MailboxId, mail::MailboxId> successors_;
  std::map<mail::MailboxId, Deleted> deleted_;
  std::set<std::string> asked_;  // The request's mailbox, by each name that renames have given it.
  std::set<WallTime> placings_;
  std::set<std::string> unsubscribed_;
  std::set<std::string> undos_;              // Their sessions.
  std::vector<mail::HistoryEvent> renames_;  // That are to be reversed, the newest first.
};

}  // namespace restante::undo
