#pragma once

#include <map>

#include "core/access/catalog.h"
#include "core/access/open_mailbox.h"
#include "core/imap/session/numbering.h"
#include "core/imap/session/syntax.h"

namespace restante::imap {

struct Session;

// The selected mailbox, and how much of it the client has been told.
class Selection : Pinned {
 public:
  // What is held back is told later. RFC 3501 forbids EXPUNGE responses during FETCH, STORE and SEARCH.
  struct Telling {
    bool expunges = true;
    bool flags = true;
    bool in_turn = false;   // Many sessions may have been woken for the same news.
    bool will_read = true;  // The command goes on to read messages.
  };
  static constexpr Telling all_news{true, true, false, true};
  static constexpr Telling same_numbers{false, true, false, true};
  static constexpr Telling before_store{false, true, false, false};

  Selection(Session& session, access::OpenMailbox opened);

  access::OpenMailbox& opened() { return opened_; }
  const access::Mailbox& mailbox() const { return opened_.mailbox(); }
  const Numbering& numbering() const { return known_; }
  const mail::UidSet& recent() const { return recent_; }
  mail::UidSet& saved() { return saved_; }                  // The result of a search, which "$" names.
  bool has_arrivals() const { return !arrivals_.empty(); }  // That have been told during IDLE or NOTIFY.
  mail::UidSet take_arrivals() { return std::exchange(arrivals_, {}); }
  mail::ModSeq complete_modseq() const { return complete_modseq_; }

  // The untagged responses of SELECT.
  Result<void> introduce();
  // Reads the head again, and tells the client what has changed. Ends the session if the mailbox is gone.
  Result<void> catch_up(Telling telling);
  // The same after a change that is done, whether or not the client can be shown it now.
  void show_change() { (void)catch_up(all_news); }
  // Before a tagged reply.
  Result<void> conclude();

  Result<mail::UidSet> select(const MessageSet& set, bool by_uid) const;
  // For a change: catches up, but "*" stays the last message that the client knew of.
  Result<mail::UidSet> catch_up_and_select(MessageSet set, bool by_uid, Telling telling = same_numbers);

  // Durable, and within the user's rights. catch_up() need not repeat the change.
  Result<mail::FlagChange> change_flags(std::vector<mail::FlagRequest> requests);
  // Likewise for whole shards. Returns the UIDs that it has seen to.
  Result<mail::UidSet> change_flags_by_range(const mail::UidSet& uids, const mail::FlagEdit& edit);

  // Before a response that has these flags.
  Result<void> introduce_keywords(const std::vector<std::string>& keywords);
  // Parts of a FETCH response.
  std::string flags_item(const mail::Message& message) const;
  std::string modseq_item(const mail::Message& message);
  enum class Items : std::uint8_t { flags, uid_and_flags, modseq };  // And MODSEQ, once it is enabled.
  Result<void> send_flags(const mail::Message& message, Items items);
  Result<void> send_changes_since(mail::ModSeq modseq, const mail::UidSet& uids);
  Result<void> send_vanished_since(mail::ModSeq modseq, wire::SequenceSet uids);
  Result<void> send_highest_modseq();

 private:
  bool learn_keywords(const std::vector<std::string>& keywords);
  void note_own_change(mail::ModSeq modseq);
  Result<void> send_possible_flags();
  Result<void> send_first_unseen();
  Result<void> send_expunges();
  Result<void> send_arrivals(const mail::UidSet& arrived);

  Session& session_;
  access::OpenMailbox opened_;
  Numbering known_;
  mail::UidSet recent_;
  mail::UidSet saved_;
  mail::UidSet arrivals_;
  mail::Uid told_uid_next_;
  mail::ModSeq told_modseq_;      // Of flags.
  mail::ModSeq complete_modseq_;  // The client has been told everything up to here, expunges too.
  std::uint64_t told_removals_;
  std::map<std::string, std::string> told_keywords_;  // By their upper case.
  mail::ModSeq highest_shown_ = 0;                    // During this command.
  bool owes_highest_modseq_ = false;
};

}  // namespace restante::imap
