#include "core/coord/removal.h"
#include "core/mail/mailbox/mailbox.h"
#include "core/mail/mailbox/shard_writes.h"
#include "core/mail/mailbox/tail.h"
#include "core/mail/removed/handover.h"
#include "faults/faults.h"

namespace restante::mail {
namespace {

namespace key = mailbox_key;

constexpr int max_rounds = 4;

// About what it takes in a write.
std::uint64_t stored_bytes(const Message& message) {
  std::uint64_t bytes = 128;
  for (const std::string& keyword : message.flags.keywords) bytes += keyword.size() + 2;
  return bytes;
}

ShardChanges changes_of(const MailboxHeader& header, const Messages& tail,
                        const std::vector<Removal>& removals) {
  ShardChanges changes;
  for (const auto& [uid, message] : tail) changes[header.shard_of(uid)].written.push_back(message);
  for (const Removal& removal : removals) {
    for (const Uid uid : removal.uids.list()) changes[header.shard_of(uid)].erased.push_back(uid);
  }
  return changes;
}

// Its object has had all changes up to `modseq`.
void note_fold(MailboxHeader::Shard& shard, ModSeq modseq) {
  shard.applied = std::max(shard.applied, modseq);
  std::erase_if(shard.edits, [modseq](const RangeEdit& it) { return it.modseq <= modseq; });
}

}  // namespace

//   After      Durable                         A reader sees                Who cleans up
//   1 shards   changes in tail and shard       the newer of the two copies  the next fold
//   2 trim     changes in the shard            the shard                    the next fold
//   3 release  removed mail is handed over     the same                     the next fold
//   4 forget   and their removals are gone     the same                     the next fold
//   5 edit     range edits in head and shard   the same                     the next fold
//   6 strike   range edits in the shard        the same                     nobody
//
// A shard takes only a fold of a newer head than its last, so a stalled one cannot bring old flags back.
Result<void> Mailbox::fold() {
  // A fold that was under way knows nothing of the latest removal, and no later commit need come.
  for (int round = 0; round < max_rounds; ++round) {
    const Result<void> folded = fold_tail();
    if (failed_with(folded, Errc::not_found)) return {};
    context_->note_if_damaged(ref_.account, folded);
    TRY(folded);
    TRY(tolerate(Errc::not_found, release_removals()));
    const Result<MailboxHeader> header = recall_header();
    if (!header || header->released == header->removals) break;
  }
  return {};
}

// Whoever waits for a fold has no need of steps 5 and 6. The rounds are for the same reason as above.
Result<void> Mailbox::fold_in_background() {
  for (int round = 0; round < max_rounds; ++round) {
    TRY(fold());
    const Result<void> edited = tolerate(Errc::not_found, fold_range_edits());
    context_->note_if_damaged(ref_.account, edited);
    TRY(edited);
    const Result<MailboxHeader> header = recall_header();
    if (!header || !header->has_range_edits()) break;
  }
  return {};
}

Result<void> Mailbox::fold_tail() {
  return context_->once_at_a_time("fold", head_->id(), [this]() -> Result<void> {
    Backlog backlog = TRY(read_backlog());
    const FreeingSpace freeing(FreeingSpace::is_active() || !backlog.removals.empty());
    while (backlog.header.folded < backlog.header.modseq) {
      const Backlog step = take_oldest(backlog, context_->limits().fold_bytes);
      const Result<void> written =
          write_shards(*context_, ref_, step.header, changes_of(step.header, step.tail, step.removals));
      // A full Ceph pool takes no new shard, and that must not keep an expunge from making room.
      if (failed_with(written, Errc::no_space)) {
        for (const Removal& removal : backlog.removals) TRY(carry_out(*context_, ref_, removal));
      }
      TRY(written);
      if (faults::fires<"mail.fold_is_interrupted">()) break;
      TRY(trim_tail(step));
    }
    return {};
  });
}

Result<Mailbox::Backlog> Mailbox::read_backlog() {
  HeadRead head = TRY(read_head(*context_, ref_, {{.prefix = key::removals}}, Durability::deferred));
  Backlog backlog{.tail = std::move(head.tail)};
  backlog.header = TRY(unless_retired(std::move(head.header)));
  backlog.removals = TRY(removals_in(ref_, backlog.header, head.pages.front()));
  return backlog;
}

// A tail can outgrow one operation, but a commit cannot. So a step takes whole commits, and passes for the
// fold of the head as it was after the last of them. What has changed again since is left to a later step.
Mailbox::Backlog Mailbox::take_oldest(Backlog& backlog, std::uint64_t bytes) {
  std::map<ModSeq, std::uint64_t> commits;
  for (const auto& [uid, message] : backlog.tail) commits[message.modseq] += stored_bytes(message);
  Backlog step{backlog.header};
  for (std::uint64_t taken = 0; const auto& [modseq, size] : commits) {
    if (taken > 0 && taken + size > bytes) {
      faults::probe<"mail.fold_takes_steps">();
      step.header.modseq = modseq - 1;
      break;
    }
    taken += size;
  }
  for (auto next = backlog.tail.begin(); next != backlog.tail.end();) {
    const auto it = next++;
    if (it->second.modseq <= step.header.modseq) step.tail.insert(step.tail.end(), backlog.tail.extract(it));
  }
  for (const Removal& removal : backlog.removals) {
    if (removal.modseq > backlog.header.folded && removal.modseq <= step.header.modseq)
      step.removals.push_back(removal);
  }
  backlog.header.folded = step.header.modseq;
  return step;
}

Result<void> Mailbox::trim_tail(const Backlog& folded) {
  std::vector<std::string> keys;
  keys.reserve(folded.tail.size());
  for (const auto& [uid, message] : folded.tail) keys.push_back(key::message(uid));
  return head_->update([&](coord::Draft& draft) -> Result<void> {
    TRY(draft.prefetch(keys));
    MailboxHeader header = TRY(unless_retired(header_in(draft)));
    if (header.folded >= folded.header.modseq) return {};
    const auto note_applied = [&](Uid uid) {
      const auto shard = header.shards.find(header.shard_of(uid));
      if (shard != header.shards.end()) note_fold(shard->second, folded.header.modseq);
    };
    for (const auto& [uid, message] : folded.tail) note_applied(uid);
    for (const Removal& removal : folded.removals) std::ranges::for_each(removal.uids.list(), note_applied);
    UidSet trimmed;
    for (const std::string& name : keys) {
      const std::optional<Message> message = TRY(draft.find<Message>(name));
      if (!message || message->modseq > folded.header.modseq) continue;
      draft.erase(name);
      trimmed.append(message->uid);
      --header.tail_messages;
    }
    header.folded = folded.header.modseq;
    draft.put(key::header, header);
    return update_tail_hint(*context_, ref_, draft, header, {}, trimmed);
  });
}

// Apart from the tail, which writers wait for: this rewrites whole shards. The tail's last fold has left them
// with all else up to its MODSEQ, so each passes for a part of that fold.
Result<void> Mailbox::fold_range_edits() {
  if (!TRY(recall_header()).has_range_edits()) return {};
  return context_->once_at_a_time("range edits", head_->id(), [this]() -> Result<void> {
    MailboxHeader folded = TRY(read_header());
    folded.modseq = folded.folded;
    for (const auto& [number, shard] : folded.shards) {
      if (shard.edits.empty() || shard.edits.front().modseq > folded.modseq) continue;
      TRY(write_shards(*context_, ref_, folded, {{number, {}}}));
      if (faults::fires<"mail.range_edit_stays_in_head">()) break;
      TRY(amend_header([&](MailboxHeader& header) -> Result<void> {
        const auto now = header.shards.find(number);
        if (now != header.shards.end() && header.generation == folded.generation)
          note_fold(now->second, folded.modseq);
        return {};
      }));
    }
    return {};
  });
}

// Apart from the tail too: this can take thousands of operations.
Result<void> Mailbox::release_removals() {
  if (const MailboxHeader cached = TRY(recall_header()); cached.released == cached.removals) return {};
  return context_->once_at_a_time("release", head_->id(), [this]() -> Result<void> {
    const FreeingSpace freeing;
    const Backlog backlog = TRY(read_backlog());
    const MailboxHeader& folded = backlog.header;
    std::uint64_t released = folded.released;
    std::set<ObjectId> spent_shards;
    for (const Removal& removal : backlog.removals) {
      if (removal.modseq > folded.folded) break;
      TRY(carry_out(*context_, ref_, removal));
      for (const Uid uid : removal.uids.list()) {
        if (folded.is_spent(folded.shard_of(uid)))
          spent_shards.insert(shard_object(ref_, folded.shard_of(uid)));
      }
      ++released;
    }
    TRY(coord::remove_objects(context_->store(), std::vector(spent_shards.begin(), spent_shards.end())));
    return head_->update([&](coord::Draft& draft) -> Result<void> {
      MailboxHeader header = TRY(unless_retired(header_in(draft)));
      if (header.released >= released || header.generation != folded.generation) return {};
      while (header.released < released) {
        draft.assume(key::numbered(key::removals, header.released), true);
        draft.erase(key::numbered(key::removals, header.released++));
      }
      draft.put(key::header, header);
      return {};
    });
  });
}

}  // namespace restante::mail
