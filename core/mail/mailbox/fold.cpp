#include "core/coord/removal.h"
#include "core/mail/mailbox/mailbox.h"
#include "core/mail/mailbox/shards.h"
#include "core/mail/mailbox/tail.h"
#include "core/mail/removed/handover.h"
#include "faults/faults.h"

namespace restante::mail {
namespace {

namespace key = mailbox_key;

constexpr int max_shard_conflicts = 16;
constexpr int max_rounds = 4;

// About what it takes in a write.
std::uint64_t stored_bytes(const Message& message) {
  std::uint64_t bytes = 128;
  for (const std::string& keyword : message.flags.keywords) bytes += keyword.size() + 2;
  return bytes;
}

}  // namespace

//   After      Durable                         A reader sees                Who cleans up
//   1 shards   changes in tail and shard       the newer of the two copies  the next fold
//   2 trim     changes in the shard            the shard                    the next fold
//   3 release  removed mail is handed over     the same                     the next fold
//   4 forget   and their removals are gone     the same                     nobody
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

Result<void> Mailbox::fold_tail() {
  return context_->once_at_a_time("fold", head_->id(), [this]() -> Result<void> {
    Backlog backlog = TRY(read_backlog());
    const FreeingSpace freeing(FreeingSpace::is_active() || !backlog.removals.empty());
    while (backlog.header.folded < backlog.header.modseq) {
      const Backlog step = take_oldest(backlog, context_->limits().fold_bytes);
      const Result<void> written = write_shards(step);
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

Result<void> Mailbox::write_shards(const Backlog& backlog) {
  const MailboxHeader& header = backlog.header;
  std::map<std::uint32_t, WriteOp> by_shard;
  for (const auto& [uid, message] : backlog.tail) {
    by_shard[header.shard_of(uid)].keys.emplace(key::message(uid), codec::encode(message));
  }
  for (const Removal& removal : backlog.removals) {
    for (const Uid uid : removal.uids.list())
      by_shard[header.shard_of(uid)].erase_keys.push_back(key::message(uid));
  }
  for (auto& [shard, op] : by_shard) {
    op.object = shard_object(ref_, shard);
    op.durability = Durability::deferred;
    op.keys[key::applied] = codec::sortable(header.modseq);
  }
  for (int conflicts = 0; !by_shard.empty(); ++conflicts) {
    if (conflicts == max_shard_conflicts) return fail(Errc::busy, "other folds keep getting there first");
    TRY(write_shards_once(header, by_shard));
  }
  return {};
}

// Leaves in `by_shard` those that a rival has changed between the look and the write.
Result<void> Mailbox::write_shards_once(const MailboxHeader& header,
                                        std::map<std::uint32_t, WriteOp>& by_shard) {
  std::vector<std::uint32_t> shards;
  shards.reserve(by_shard.size());
  for (const auto& [shard, op] : by_shard) shards.push_back(shard);
  std::vector<WriteOp> ops;
  for (const auto& [shard, value] : TRY(read_applied(context_->store(), ref_, std::exchange(shards, {})))) {
    WriteOp op = std::move(by_shard.extract(shard).mapped());
    const std::optional<ModSeq> applied = parse_applied(value);
    if (applied >= header.modseq) continue;  // A fold of this head or a newer one has brought all that we do.
    if (applied < header.applied_to(shard)) {
      // Writing would hide that it is lost or was put back.
      if (TRY(read_header()).is_spent(shard)) continue;
      return fail(Errc::corrupt, op.object.space + '/' + op.object.name + " is older than its head");
    }
    op.guards = {Guard::key_equals(key::applied, value)};
    shards.push_back(shard);
    ops.push_back(std::move(op));
  }
  const std::vector<Result<Version>> written = context_->store().write(ops);
  for (std::size_t i = 0; i < ops.size(); ++i) {
    TRY(tolerate(Errc::conflict, written[i]));
    if (!written[i]) by_shard[shards[i]] = std::move(ops[i]);
  }
  return {};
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
      if (shard != header.shards.end()) shard->second.applied = folded.header.modseq;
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

// Apart from the tail, which writers wait for: this can take thousands of operations.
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
