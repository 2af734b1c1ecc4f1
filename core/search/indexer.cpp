#include "core/search/indexer.h"

#include "core/coord/lease.h"
#include "core/index/commit_protocol.h"
#include "core/index/snapshot.h"
#include "core/index/writer.h"
#include "core/mail/account/registry.h"
#include "core/search/coverage.h"
#include "core/search/document.h"
#include "core/search/mail_schema.h"
#include "faults/faults.h"

namespace restante::search {
namespace {

using mail::UidSet;

constexpr Duration lease_lifetime = 15s;
constexpr int flushes_in_a_turn = 8;
constexpr std::uint32_t short_run = 16;

class Indexing : Pinned {
 public:
  Indexing(Service& service, mail::Account& account, index::Writer writer, const Progress& progress)
      : context_(service.context()),
        options_(service.options()),
        account_(account),
        writer_(std::move(writer)),
        progress_(progress) {}

  Result<bool> advance(Task& task) {
    preparation_ = TRY(preparation_of(writer_.schema()));
    coverage_ = TRY(Coverage::of(writer_.state()));
    if (task == Task::rebuild && writer_.state().generation > 0) {
      // A rebuild reads the message that each document is named after.
      for (const auto& [id, covered] : coverage_.mailboxes) TRY(recall_loans(id, covered.loans.copies()));
      TRY(writer_.begin_rebuild(mail_schema(options_.preparation, options_.text)));
      TRY(writer_.commit());
    }
    if (task != Task::purge && task != Task::compact) task = Task::update;
    if (!TRY(catch_up())) return false;
    // To the end, or new segments could come faster than old ones are rebuilt.
    while (const std::optional<index::Schema> pending = writer_.pending_schema()) {
      preparation_ = TRY(preparation_of(*pending));
      TRY(writer_.advance_rebuild(std::bind_front(&Indexing::reindex, this)));
      writer_.set_user_data(Coverage::user_data_key, coverage_.text());
      TRY(commit());
    }
    while (task == Task::compact && TRY(writer_.merge_any())) TRY(commit());
    while (task != Task::update && TRY(writer_.drop_some_deleted())) TRY(commit());
    return true;
  }

 private:
  // The log only says where to look. So a gap in it costs a look at every mailbox, and no more.
  Result<bool> catch_up() {
    const mail::Changes changes = TRY(changes_since(account_, TRY(Applied::of(writer_.state())).log));
    std::set<mail::MailboxId> changed;
    for (const mail::LogEntry& entry : changes.entries) {
      changed.insert(entry.mailbox);
      if (!writer_.state().pending) coverage_.lend(entry);
    }
    // A deleted mailbox leaves the registry before its head says so.
    std::optional<std::set<mail::MailboxId>> active;
    const auto list_active = [&]() -> Result<void> {
      active.emplace();
      for (const mail::MailboxEntry& entry : TRY(list_mailboxes(account_))) active->insert(entry.id);
      return {};
    };
    if (changes.resynchronise ||
        std::ranges::any_of(changes.entries, [](const auto& it) { return !it.uids; }))
      TRY(list_active());
    if (changes.resynchronise) {
      changed = active.value();
      for (const auto& [id, covered] : coverage_.mailboxes) changed.insert(id);
    }
    const auto follow_all = [&](const std::set<mail::MailboxId>& ids) -> Result<bool> {
      for (const mail::MailboxId& id : ids) {
        TRY(follow(id, !active || active->contains(id)));
        if (flushes_ >= flushes_in_a_turn) return false;
      }
      return true;
    };
    if (!TRY(follow_all(changed))) return false;
    TRY(limit_loans());
    const std::set<mail::MailboxId> lenders = lenders_to_count();
    if (!lenders.empty()) TRY(flush());  // Only documents that have been flushed can be erased.
    if (!lenders.empty() && !active) TRY(list_active());
    if (!TRY(follow_all(lenders))) return false;
    writer_.set_position(codec::encode(Applied{changes.position}));
    TRY(flush());
    return true;
  }

  std::set<mail::MailboxId> lenders_to_count() const {
    std::set<mail::MailboxId> ids;
    for (const auto& [id, covered] : coverage_.mailboxes) {
      if (covered.documents == Coverage::to_be_counted) ids.insert(id);
    }
    return ids;
  }

  Result<void> limit_loans() {
    if (coverage_.lent_runs() <= options_.lent_runs) return {};
    for (const auto& [id, covered] : coverage_.mailboxes)
      TRY(recall_loans(id, covered.loans.copies(short_run)));
    return {};
  }

  // Gives these copies documents of their own.
  Result<void> recall_loans(const mail::MailboxId& id, const UidSet& copies) {
    if (copies.empty()) return {};
    faults::probe<"search.loans_are_recalled">();
    const int flushes_before = flushes_;  // The next turn might lend again, so these must not end this one.
    TRY(flush());
    const std::string hex = id.hex();
    const UidSet unreached = UidSet::from(coverage_.mailboxes.at(id).end);
    std::vector<std::string> ids;
    for (const mail::Uid uid : (copies - unreached).list()) ids.push_back(DocumentId{hex, uid}.text());
    coverage_.end_loans(id, copies & unreached);
    for (std::span left(ids); !left.empty();) {
      TRY(reindex(left, *documents_));
      const mail::Uid last = DocumentId::parse(left[documents_->documents() - 1]).uid;
      coverage_.end_loans(id, copies & UidSet::between(1, last));
      left = left.subspan(documents_->documents());
      TRY(flush());
    }
    TRY(flush());
    flushes_ = flushes_before;
    return {};
  }

  // A damaged mailbox must not hold up the others. What it has left unindexed, a search reads or reports.
  Result<void> pass_over_damage(const Result<void>& read) const {
    if (failed_with(read, Errc::corrupt))
      context_.ports().log.warn("mailbox_not_indexed",
                                {{"account", account_.id().hex()}, {"error", read.error().message}});
    return tolerate(Errc::corrupt, tolerate(Errc::not_found, read));
  }

  Result<void> follow(const mail::MailboxId& id, bool is_active) {
    Result<mail::MailboxView> view =
        is_active ? mail::MailboxView::open(context_, {account_.id(), id}) : fail(Errc::not_found);
    if (!view && !failed_with(view, Errc::not_found)) return pass_over_damage(std::unexpected(view.error()));
    Coverage::Mailbox& covered = coverage_.mailboxes[id];
    // Its documents will be made anew, under names that the lent ones have.
    if (view && covered.uids_of(*view).empty() && view->header().uid_next > 1) {
      for (const auto& [other, it] : coverage_.mailboxes) TRY(recall_loans(other, it.loans.copies_from(id)));
    }
    const bool is_same = view && view->header().generation == covered.generation;
    coverage_.end_loans(id, covered.loans.copies() - (is_same ? view->uids() : UidSet()));
    const UidSet kept = view ? view->uids() & covered.uids_of(*view) : UidSet();
    if (std::exchange(covered.documents, kept.size()) != kept.size()) survivors_[id] = kept;
    if (view && !is_same) covered = {.generation = view->header().generation};
    if (view) return add_new_messages(*view, covered);
    coverage_.mailboxes.erase(id);
    return {};
  }

  Result<void> add_new_messages(mail::MailboxView& view, Coverage::Mailbox& covered) {
    const std::string hex = view.ref().id.hex();
    // A message of the view that has not come was taken by a later removal.
    const auto count_removals = [&] {
      covered.removals =
          view.header().removals + (covered.documents < (view.uids() & covered.uids_of(view)).size() ? 1 : 0);
    };
    const UidSet borrowing = covered.loans.copies();
    const auto pass_copies_below = [&](mail::Uid end) {
      const UidSet passed = UidSet::between(covered.end, end - 1) & borrowing;
      covered.documents += passed.size();
      if (!passed.empty()) covered.end = passed.ranges().back().second + 1;
    };
    const auto add = [&](mail::Uid uid, Result<mail::BlobReader>& blob) -> Result<void> {
      TRY(add_document(*documents_, {hex, uid}, blob));
      pass_copies_below(uid);
      covered.end = uid + 1;
      ++covered.documents;
      if (documents_->memory_bytes() < options_.flush_bytes) return {};
      count_removals();
      return flush();
    };
    Result<void> added;  // Kept apart, since no failure of the index may be passed over.
    const Result<void> read = for_each_blob(context_.store(), view, UidSet::from(covered.end) - borrowing,
                                            [&](mail::Uid uid, auto& blob) {
                                              added = add(uid, blob);
                                              return added && flushes_ < flushes_in_a_turn;
                                            });
    if (read && added && flushes_ < flushes_in_a_turn) pass_copies_below(view.header().uid_next);
    count_removals();
    return added ? pass_over_damage(read) : added;
  }

  // A message that is damaged, or has just been expunged, is left for each search to judge.
  Result<void> add_document(index::SegmentBuilder& documents, const DocumentId& id,
                            Result<mail::BlobReader>& blob) {
    const Result<bool> is_whole =
        blob ? analyse(*blob, preparation_, options_.text_bytes, documents) : std::unexpected(blob.error());
    TRY(tolerate(Errc::corrupt, is_whole));
    if (!is_whole.value_or(false)) {
      faults::probe<"search.message_left_unread">();
      documents.add_term(field::unread, "1");
    }
    documents.end_document(id.text());
    if (progress_) progress_();
    return {};
  }

  Result<void> flush() {
    ++flushes_;
    if (!survivors_.empty()) {
      std::map<std::string, UidSet, std::less<>> needed;
      for (const auto& [id, uids] : std::exchange(survivors_, {}))
        needed[id.hex()] = uids | coverage_.lent_by(id);
      TRY(writer_.erase_if([&](std::string_view text) {
        const DocumentId id = DocumentId::parse(text);
        const auto left = needed.find(id.mailbox);
        return left != needed.end() && !left->second.contains(id.uid);
      }));
    }
    TRY(writer_.add(*std::exchange(documents_, std::make_unique<index::SegmentBuilder>())));
    writer_.set_user_data(Coverage::user_data_key, coverage_.text());
    return commit();
  }

  Result<void> commit() {
    do {
      TRY(writer_.commit());
    } while (TRY(writer_.merge_some()));
    return {};
  }

  Result<void> reindex(std::span<const std::string> ids, index::SegmentBuilder& documents) {
    std::map<std::string_view, Result<mail::MailboxView>> views;
    while (documents.documents() < ids.size() &&
           (documents.documents() == 0 || documents.memory_bytes() < options_.flush_bytes)) {
      const std::span<const std::string> left = ids.subspan(documents.documents());
      const std::string_view hex = DocumentId::parse(left.front()).mailbox;
      const mail::MailboxRef ref{account_.id(), mail::MailboxId::from_hex(hex).value_or(mail::MailboxId())};
      if (!views.contains(hex)) views.emplace(hex, mail::MailboxView::open(context_, ref));
      TRY(reindex_run(views.at(hex), rising_run(left), documents));
    }
    return {};
  }

  static std::span<const std::string> rising_run(std::span<const std::string> ids) {
    constexpr std::size_t longest = 256;
    std::size_t count = 1;
    const std::string_view mailbox = DocumentId::parse(ids.front()).mailbox;
    while (count < std::min(ids.size(), longest) && ids[count] > ids[count - 1] &&
           ids[count].starts_with(mailbox))
      ++count;
    return ids.first(count);
  }

  // The document of a message that has gone is empty, and of no use to a copy.
  void keep_from_lending(const mail::MailboxView& view) {
    const auto covered = coverage_.mailboxes.find(view.ref().id);
    if (covered != coverage_.mailboxes.end()) covered->second.removals = view.header().removals + 1;
  }

  // Those that have been expunged keep their documents until the next catch-up, so that the coverage stays
  // true.
  Result<void> reindex_run(Result<mail::MailboxView>& view, std::span<const std::string> ids,
                           index::SegmentBuilder& documents) {
    if (!view) TRY(pass_over_damage(std::unexpected(view.error())));
    UidSet uids;
    for (const std::string& id : ids) uids.append(DocumentId::parse(id).uid);
    const auto add_next = [&](Result<mail::BlobReader> blob) {
      if (view && !blob) keep_from_lending(*view);
      return add_document(documents, DocumentId::parse(std::exchange(ids, ids.subspan(1)).front()), blob);
    };
    bool has_room = true;
    const auto add = [&](mail::Uid uid, Result<mail::BlobReader>& blob) -> Result<bool> {
      while (DocumentId::parse(ids.front()).uid < uid) TRY(add_next(fail(Errc::corrupt)));
      TRY(add_next(std::move(blob)));
      has_room = documents.memory_bytes() < options_.flush_bytes;
      return has_room;
    };
    if (view) TRY(pass_over_damage(for_each_blob(context_.store(), *view, uids, add)));
    while (has_room && !ids.empty()) TRY(add_next(fail(Errc::corrupt)));
    return {};
  }

  mail::Context& context_;
  const Options& options_;
  mail::Account& account_;
  index::Writer writer_;
  const Progress& progress_;
  Preparation preparation_;
  Coverage coverage_;  // With what the next flush brings.
  std::unique_ptr<index::SegmentBuilder> documents_ = std::make_unique<index::SegmentBuilder>();
  std::map<mail::MailboxId, UidSet> survivors_;  // Of the mailboxes that have lost messages.
  int flushes_ = 0;
};

Result<void> check_files(Service& service, const mail::AccountId& account, bool may_be_outdated) {
  index::ObjectStorage storage = service.storage_of(account);
  TRY(read_newest(storage, service.cache(), [&](const index::Snapshot& snapshot) -> Result<void> {
    const index::Commit& commit = snapshot.commit();
    const auto check_schema = [&](const std::string& bytes) -> Result<void> {
      const index::Schema schema = TRY(index::parse_schema(index::commit_name(commit.generation), bytes));
      return may_be_outdated && is_outdated(schema) ? Result<void>() : without_value(preparation_of(schema));
    };
    TRY(check_schema(commit.schema));
    if (commit.pending) TRY(check_schema(commit.pending->schema));
    TRY(Coverage::of(commit));
    TRY(Applied::of(commit));
    return verify_files(storage, commit);
  }));
  return {};
}

Result<bool> advance_alone(Service& service, mail::Account& account, Task& task, const Progress& progress) {
  const Options& options = service.options();
  const index::Schema schema = mail_schema(options.preparation, options.text);
  if (task != Task::mend) {
    index::ObjectStorage storage = service.storage_of(account.id());
    Result<index::Writer> writer = index::Writer::open(storage, service.cache(), options.tuning, schema);
    Result<bool> done = writer ? Indexing(service, account, *std::move(writer), progress).advance(task)
                               : std::unexpected(writer.error());
    // The damage can be the mail's too.
    if (!failed_with(done, Errc::corrupt) || check_files(service, account.id(), false)) return done;
  }
  const Result<void> checked = check_files(service, account.id(), false);
  TRY(tolerate(Errc::corrupt, checked));
  if (!checked) {
    faults::probe<"search.index_starts_anew">();
    service.context().ports().log.warn("index_started_anew",
                                       {{"account", account.id().hex()}, {"error", checked.error().message}});
    index::ObjectStorage storage = service.storage_of(account.id());
    TRY(index::Writer::start_anew(storage, service.cache(), options.tuning, schema));
  }
  if (!checked || task == Task::mend) task = Task::update;
  return false;
}

}  // namespace

Result<bool> advance_index(Service& service, mail::Account& account, Task& task, const Progress& progress) {
  mail::Context& context = service.context();
  if (TRY(account.read_header()).closed) return fail(Errc::no_account, "the account is gone");
  bool is_done = false;
  TRY(coord::with_lease(context.store(), context.ports().random, Service::directory_of(account.id()),
                        lease_lifetime, [&]() -> Result<void> {
                          is_done = TRY(advance_alone(service, account, task, progress));
                          return {};
                        }));
  return is_done;
}

Result<void> complete_index(Service& service, mail::Account& account, Task task, const Progress& progress) {
  for (Result<bool> done = false; !done.value_or(false);) {
    done = advance_index(service, account, task, progress);
    TRY(tolerate(Errc::busy, done));
    TRY(sleep_for(done ? 0ms : 250ms));
  }
  return {};
}

Result<void> check_index(Service& service, const mail::AccountId& account) {
  return check_files(service, account, true);
}

Result<void> empty_index(Service& service, const mail::AccountId& account) {
  mail::Context& context = service.context();
  return coord::with_lease(
      context.store(), context.ports().random, Service::directory_of(account), lease_lifetime,
      [&]() -> Result<void> {
        index::ObjectStorage storage = service.storage_of(account);
        const Options& options = service.options();
        const index::Schema schema = mail_schema(options.preparation, options.text);
        if (TRY(index::open_latest(storage)).value_or(index::Commit()).segments.empty()) return {};
        return without_value(index::Writer::start_anew(storage, service.cache(), options.tuning, schema));
      });
}

Result<void> export_index(Service& service, const mail::AccountId& account, index::Storage& to) {
  if (!TRY(to.list()).empty()) return fail(Errc::exists, to.place() + " is not empty");
  index::ObjectStorage storage = service.storage_of(account);
  const bool is_there =
      TRY(read_newest(storage, service.cache(), [&](const index::Snapshot& snapshot) -> Result<void> {
        TRY(to.remove(TRY(to.list())));
        return copy_commit(storage, snapshot.commit(), to);
      }));
  return is_there ? Result<void>() : fail(Errc::not_found, "the account has no index yet");
}

}  // namespace restante::search
