#pragma once

#include <map>

#include "core/imap/catalog.h"
#include "core/imap/numbering.h"
#include "core/imap/syntax.h"
#include "core/mail/flag_change.h"
#include "core/mail/mailbox_view.h"

namespace restante::imap {

struct NumberedMessage {
  std::uint32_t number = 0;
  mail::Message message;        // With the flags that this user sees.
  bool flags_are_news = false;  // The command has changed them unasked.
};
using Batch = std::vector<NumberedMessage>;

// The selected mailbox, and how much of it the client has been told.
class Selection : Pinned {
 public:
  // What is held back is told later. RFC 3501 forbids EXPUNGE responses during FETCH, STORE and SEARCH.
  struct Telling {
    bool expunges = true;
    bool flags = true;
  };
  static constexpr Telling all_news{true, true};
  static constexpr Telling same_numbers{false, true};

  Selection(Session& session, Box box, mail::MailboxView view, bool read_only);

  const Box& box() const { return box_; }
  bool is_read_only() const { return read_only_; }
  mail::MailboxView& view() { return view_; }
  const Numbering& numbering() const { return known_; }
  bool is_recent(mail::Uid uid) const { return recent_.contains(uid); }
  mail::UidSet& saved() { return saved_; }                  // The result of a search, which "$" names.
  bool has_arrivals() const { return !arrivals_.empty(); }  // That have been told during a vigil.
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
  Result<mail::UidSet> catch_up_and_select(MessageSet set, bool by_uid);
  // Hands out those of `uids` that still exist, in order, so few at a time that their first chunks fit in
  // memory.
  Result<void> for_each_batch(const mail::UidSet& uids, const std::function<Result<void>(Batch&)>& use);
  std::vector<Result<mail::BlobReader>> open_blobs(const Batch& batch);
  std::vector<Result<mime::Summary>> read_summaries(const Batch& batch);
  // Whether `error` only means that the message has been expunged since the last catch_up().
  Result<bool> is_excused(const mail::Message& message, const Error& error);

  mail::Flags flags_of(const mail::Message& message) const;  // As this user sees them.
  // Durable, and within the user's rights. catch_up() need not repeat the change.
  Result<mail::FlagChange> change_flags(std::vector<mail::FlagRequest> requests);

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
  Result<void> refresh();
  Result<void> read_marks();
  Result<void> change_marks(mail::FlagRequest& request);
  bool learn_keywords(const std::vector<std::string>& keywords);
  Result<void> send_possible_flags();
  Result<void> send_first_unseen();
  Result<void> send_expunges();
  Result<void> send_arrivals(const mail::UidSet& arrived);

  Session& session_;
  Box box_;
  mail::MailboxView view_;
  bool read_only_;
  Numbering known_;
  mail::UidSet recent_;
  mail::UidSet marks_;      // Where \Seen is private.
  mail::UidSet unrenewed_;  // Whose marks may have changed, without the commit that tells of it.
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
