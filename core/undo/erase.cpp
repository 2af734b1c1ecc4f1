#include "core/undo/erase.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/mail/account/registry.h"
#include "core/mail/history/history.h"
#include "core/mail/pack/packer.h"
#include "core/mail/removed/expiry.h"
#include "core/mail/removed/handover.h"
#include "core/mail/removed/legal_hold.h"
#include "core/mail/write/expunge.h"
#include "core/mail/write/recovery.h"
#include "core/search/indexer.h"
#include "core/search/service.h"
#include "core/undo/census.h"

namespace restante::undo {
namespace {

constexpr int max_erase_rounds = 16;

//   After      Durable                                   The next erase finds the messages
//   1 expunge  their copies in the recovery area         there
//   2 history  and no event that names them              there
//   3 drop     no entry in the area, and then no bytes   nowhere, and goes on with 4
//   4 packs    and no pack with dead bytes               the same
//   5 index    and no word of them in the index          nowhere
//
// A COPY or an undo that is under way could bring one back. So each round ends those first, and the last
// finds nothing.
class Erase : Pinned {
 public:
  Erase(mail::Account& account, const Erasure& erasure) : account_(account), erasure_(erasure) {}

  Result<Erased> run(const search::Options& search) {
    TRY(check_not_held(account_));
    TRY(finish_removals(account_));
    TRY(choose());
    erased_.messages = ids_.size();
    if (erasure_.is_dry_run) {
      TRY(check_mailbox());
      TRY(find_copies());
      return erased_;
    }

    const FreeingSpace freeing;
    for (int round = 0; TRY(erase_once()); ++round) {
      if (round == max_erase_rounds) return fail(Errc::busy, "the messages keep being copied");
    }
    TRY(tidy_area(account_));
    const Result<void> purged = purge_dead_bytes(account_);
    TRY(purge_index(search));
    TRY(purged);
    // Only now, since an erase that has failed may have taken their last traces.
    TRY(check_mailbox());
    const bool may_have_orphans = TRY(account_.read_header()).may_have_orphans();
    const bool names_one = erasure_.uid || !erasure_.filter.message_id.empty();
    if (names_one && ids_.empty() && !has_met_event_ && erased_.unreadable == 0 && !may_have_orphans)
      return fail(Errc::not_found, "the account knows of no such mail");
    TRY(note_event(account_,
                   {.kind = mail::HistoryEvent::Kind::erase, .actor = erasure_.actor, .count = ids_.size()}));
    TRY(account_.context().store().sync());
    if (may_have_orphans)
      return fail(Errc::corrupt,
                  "damage has left mail that no record names; run `scrub --repair`, and erase again");
    return erased_;
  }

 private:
  using Copies = std::map<mail::MailboxId, mail::UidSet>;

  bool is_doomed(const mail::Message& message) const { return ids_.contains(message.lasting_id()); }

  Result<void> consider(const std::string& mailbox, std::vector<mail::Message> messages) {
    if (!erasure_.mailbox.empty() && mailbox != erasure_.mailbox) return {};
    has_met_mailbox_ = true;
    std::erase_if(messages, [&](const mail::Message& it) {
      return erasure_.uid.value_or(it.uid) != it.uid || is_doomed(it);
    });
    const std::vector<MessageFilter::Verdict> verdicts = TRY(erasure_.filter.judge(account_, messages));
    for (std::size_t i = 0; i < messages.size(); ++i) {
      if (verdicts[i] == MessageFilter::Verdict::unreadable) ++erased_.unreadable;
      if (verdicts[i] != MessageFilter::Verdict::yes) continue;
      ids_.insert(messages[i].lasting_id());
      blobs_.insert(messages[i].blob.id);
    }
    return {};
  }

  // In the order in which mail travels.
  Result<void> choose() {
    std::set<mail::BlobId> present;
    TRY(Census(account_,
               [&](const mail::MailboxEntry& entry, const mail::Messages& messages) -> Result<void> {
                 for (const auto& [uid, message] : messages) present.insert(message.lasting_id());
                 return erasure_.only_removed ? Result<void>() : consider(entry.name, in_order(messages));
               })
            .catch_up());
    TRY(finish_removals(account_));
    const Result<mail::MailboxRef> named = find_mailbox(account_, erasure_.mailbox);
    TRY(tolerate(Errc::not_found, named));
    TRY(visit_removed(account_, [&](std::uint64_t, mail::RemovedMail& removed) -> Result<void> {
      // A UID means one message only in the mailbox that has the name now, and a discarded one has had none.
      if (erasure_.uid &&
          (!named || named->id != removed.mailbox || removed.keeping.cause == mail::Keeping::Cause::discard))
        return {};
      // What has been moved out of a mailbox is no longer its mail, wherever it has ended up.
      if (removed.keeping.cause == mail::Keeping::Cause::move && !erasure_.mailbox.empty() && !erasure_.uid)
        return {};
      std::erase_if(removed.messages,
                    [&](const mail::Message& it) { return present.contains(it.lasting_id()); });
      return consider(named && named->id == removed.mailbox ? erasure_.mailbox : removed.name,
                      std::move(removed.messages));
    }));
    has_met_mailbox_ = has_met_mailbox_ || named;
    return {};
  }

  Result<void> check_mailbox() const {
    if (erasure_.mailbox.empty() || has_met_mailbox_) return {};
    return fail(Errc::not_found, fmt::format("there is no mailbox {:?}", erasure_.mailbox));
  }

  Result<Copies> find_copies() {
    Copies copies;
    TRY(Census(account_,
               [&](const mail::MailboxEntry& entry, const mail::Messages& messages) -> Result<void> {
                 for (const auto& [uid, message] : messages) {
                   if (!is_doomed(message)) continue;
                   blobs_.insert(message.blob.id);
                   copies[entry.id].append(uid);
                   ++erased_.copies;
                   erased_.mailboxes.insert(entry.name);
                 }
                 return {};
               })
            .catch_up());
    return copies;
  }

  Result<void> end_intents() {
    for (const mail::Intent& intent : TRY(account_.list<mail::Intent>(mail::account_key::intents))) {
      if (std::ranges::any_of(intent.holdings,
                              [this](const mail::Holding& it) { return blobs_.contains(it.blob.id); }))
        TRY(resolve_intent(account_, intent.id));
    }
    return {};
  }

  // Returns whether it has found anything.
  Result<bool> erase_once() {
    if (!check_mailbox()) return false;
    TRY(check_not_held(account_));  // A search can take long. Only the drop is guarded.
    TRY(end_intents());
    // What an undo has brought back meanwhile is no longer removed mail.
    const Copies copies = erasure_.only_removed ? Copies() : TRY(find_copies());
    // With undo turned off, nothing says after the expunge which events are theirs.
    if (!copies.empty()) TRY(rewrite_history(account_, std::bind_front(&Erase::stays, this)));
    for (const auto& [mailbox, uids] : copies)
      TRY(tolerate(Errc::not_found, expunge(account_.context(), {account_.id(), mailbox}, uids,
                                            mail::Expunge::all, nullptr, erasure_.actor)));
    TRY(finish_removals(account_));

    const mail::Doomed takes = [this](const mail::RemovedMail& removed, const mail::Message* message) {
      if (message != nullptr) return is_doomed(*message);
      return erasure_.filter.is_empty() && !erasure_.uid &&
             (erasure_.mailbox.empty() || removed.name == erasure_.mailbox);
    };
    std::set<std::uint64_t> pages;
    TRY(visit_removed(account_, [&](std::uint64_t page, const mail::RemovedMail& removed) -> Result<void> {
      const auto is_taken = [&](const mail::Message& it) { return takes(removed, &it); };
      if (std::ranges::any_of(removed.messages, is_taken) || (removed.folder && takes(removed, nullptr)))
        pages.insert(page);
      return {};
    }));
    TRY(rewrite_history(account_, std::bind_front(&Erase::stays, this)));
    for (const std::uint64_t page : pages) TRY(erase_removed(account_, page, takes));
    return !copies.empty() || !pages.empty();
  }

  bool stays(mail::HistoryEvent& event) {
    const bool by_id_alone =
        erasure_.filter.text.empty() && erasure_.mailbox.empty() && !erasure_.only_removed;
    const std::string message_id = mail::bare_message_id(erasure_.filter.message_id);
    if (by_id_alone && !message_id.empty() && event.detail("message_id") == message_id) {
      has_met_event_ = true;
      return false;
    }
    const std::size_t taken =
        std::erase_if(event.messages, [this](const mail::BlobId& id) { return ids_.contains(id); });
    event.count -= taken;
    return taken == 0 || event.count > 0;
  }

  Result<void> purge_index(const search::Options& options) {
    search::Service index(account_.context(), options);
    if (TRY(index.storage_of(account_.id()).objects()).size() == 1) return {};
    return options.indexes ? complete_index(index, account_, search::Task::purge)
                           : empty_index(index, account_.id());
  }

  mail::Account& account_;
  const Erasure& erasure_;
  Erased erased_;
  std::set<mail::BlobId> ids_;  // Lasting ones.
  std::set<mail::BlobId> blobs_;
  bool has_met_mailbox_ = false;
  bool has_met_event_ = false;
};

}  // namespace

Result<Erased> erase(mail::Account& account, const Erasure& erasure, const search::Options& search) {
  TRY(erasure.filter.check());
  if (erasure.uid && erasure.mailbox.empty()) return fail(Errc::invalid, "a UID needs its mailbox");
  if (erasure.filter.is_empty() && erasure.mailbox.empty() && !erasure.only_removed)
    return fail(Errc::invalid,
                "say what is to be erased: by Message-ID, search or mailbox, or all that is removed");
  return Erase(account, erasure).run(search);
}

}  // namespace restante::undo
