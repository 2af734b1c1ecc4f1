#pragma once

#include <memory>

#include "core/mail/account/account_records.h"

namespace restante::mail {

// One write to the account object, in the making. Calls may suspend to read; pass any error on.
struct AccountEdit {
  // For what a user asks for. Errc::no_account while the account is being purged, Errc::busy while it is
  // locked.
  Result<void> check_open() const;
  // Also Errc::not_found unless the mailbox is active, and Errc::busy while it is locked.
  Result<MailboxEntry> open_mailbox(const MailboxId& id);
  // Keeps `used` in step.
  void replace(const MailboxEntry& before, const MailboxEntry& after);
  void log(const LogEntry& entry);
  void log_change_of(const MailboxId& mailbox) { log({.mailbox = mailbox, .added_from = UINT32_MAX}); }

  void note(HistoryEvent event);

  // Adds or removes a key of one of the account's lists. Errc::too_large if they are full.
  template <class Record>
  Result<void> set_listed(const std::string& key, const Record& record, bool listed) {
    if (TRY(draft.find<Record>(key)).has_value() == listed) return {};
    listed ? draft.put_uncached(key, record) : draft.erase(key);
    return count_listed(listed);
  }
  Result<void> count_listed(bool added);

  Context& context;
  coord::Draft& draft;
  AccountHeader header;
  bool is_news = false;  // For followers, though it logs nothing.
  LogGrowth logged;
  std::vector<HistoryEvent> noted;
};

// A handle, cheap to make and to copy. Reads are settled. Writes are deferred, with the errors of
// GuardedObject::update(). Errc::no_account means that there is no such account; one that is lost is
// Errc::corrupt. Values that are damaged or may be lost fail to decode; see read_tallied().
class Account {
 public:
  using Edit = std::function<Result<void>(AccountEdit&)>;

  // All as of one moment.
  struct State {
    AccountHeader header;
    std::vector<MailboxEntry> mailboxes;  // In every state.
    std::vector<Intent> intents;
  };

  Account(Context& context, const AccountId& id);

  Context& context() const { return *context_; }
  const AccountId& id() const { return id_; }

  // A handle whose update_durably() also notes that event, if it changes anything and notes none itself.
  Account noting(HistoryEvent event) const;
  const Actor& actor() const {
    return event_ && event_->actor != Actor() ? event_->actor : context_->actor();
  }

  // With INBOX. Its UIDVALIDITYs all pass `last_uid_validity`. Fine if it exists.
  Result<void> create(const std::string& name, std::uint32_t last_uid_validity);
  // Followers are notified in the background if it logs anything.
  Result<void> update(const Edit& edit, Duration linger = {});
  Result<void> update_durably(const Edit& edit);

  Result<ObjectView> read(std::vector<std::string> keys, std::vector<Scan> scans = {});
  template <class Record>
  Result<std::vector<Record>> list(const std::string& prefix) {
    return codec::decode_all<Record>(TRY(read({}, {{.prefix = prefix}})).pages.front().entries);
  }
  Result<AccountHeader> read_header();
  Result<AccountHeader> recall_header();  // As it was at some earlier time. Usually costs nothing.
  Result<State> read_state();

  // For showing and saving mailboxes, so that damage to one hides no other. One whose entry is damaged has
  // only its name, and a damaged intent counts for every mailbox.
  Result<State> read_state_despite_damage();
  Result<MailboxEntry> read_entry(const MailboxId& mailbox);  // Errc::not_found unless it is active.
  // By the registry. If so, a head that was found missing before this call has been lost, not deleted.
  Result<bool> is_active(const MailboxId& mailbox);

  // For whoever finds no header in its object.
  std::unexpected<Error> explain_absence();

  // Comes before any record is dropped that may have named mail. Deferred.
  Result<void> note_loss();

 private:
  Context* context_;
  AccountId id_;
  std::shared_ptr<coord::GuardedObject> object_;
  std::shared_ptr<const HistoryEvent> event_;
};

// The next of an account, which is the time unless that would not be higher.
std::uint32_t next_uid_validity(const Context& context, std::uint32_t last);

}  // namespace restante::mail
