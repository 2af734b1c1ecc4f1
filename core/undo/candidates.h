#pragma once

#include <map>
#include <set>
#include <vector>

#include "core/mail/removed/recovery_area.h"
#include "core/undo/census.h"
#include "core/undo/homes.h"
#include "core/undo/request.h"

namespace restante::undo {

// A removed message that an undo may bring back.
struct Candidate {
  mail::Message message;
  mail::MailboxId origin;
  std::uint64_t page = 0;
  WallTime time;
  const std::set<mail::AccountId>* readers = nullptr;
  bool is_move = false;

  bool is_present = false;  // The account still has it.
  // If it is not at home, but in a mailbox to which it has been moved.
  std::optional<std::pair<mail::MailboxId, mail::Uid>> moved_to;
  std::chrono::sys_seconds moved_at;
  bool is_at_home = false;
};

// Those that a request names, and which of them the account still has.
class Candidates : Pinned {
 public:
  // Borrows all four.
  Candidates(mail::Account& account, const Request& request, Homes& homes, Outcome& outcome);

  Result<void> collect();  // Before the others.
  Census& census() { return census_; }

  // By the mailbox that they were removed from, in the order of their UIDs. A deleted one is there even if it
  // was empty.
  const std::map<mail::MailboxId, std::vector<Candidate*>>& by_origin() const { return by_origin_; }
  const mail::AreaHeader& area() const { return area_; }  // From before they were read.

 private:
  Result<void> consider(std::uint64_t page, mail::RemovedMail& removed);
  void keep_earliest();
  Result<void> meet(const mail::MailboxEntry& entry, const mail::Messages& messages);
  void note_copy(Candidate& candidate, const mail::MailboxEntry& entry, const mail::Message& copy);
  bool may_be_moved(const Candidate& candidate, const mail::Message& copy) const;
  Result<void> meet_twins(const mail::MailboxEntry& entry, const mail::Message& message);
  Result<std::string> digest_of(const mail::Blob& blob);

  using Look = std::pair<std::uint64_t, std::chrono::sys_seconds>;  // A message's size and date.

  mail::Account& account_;
  const Request& request_;
  Homes& homes_;
  Outcome& outcome_;
  Census census_;
  mail::AreaHeader area_;
  std::uint64_t unreadable_ = 0;
  WallTime earliest_ = WallTime::max();

  std::set<std::set<mail::AccountId>> readerships_;
  std::vector<Candidate> all_;  // By lasting id.
  std::map<mail::MailboxId, std::vector<Candidate*>> by_origin_;
  std::multimap<Look, Candidate*> undigested_;  // Made when the first message may be a twin.
  std::multimap<std::pair<Look, std::string>, Candidate*> digested_;
  bool has_looks_ = false;
};

}  // namespace restante::undo
