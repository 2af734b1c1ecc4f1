#include "core/coord/removal.h"
#include "core/mail/mailbox/mailbox.h"
#include "core/mail/mailbox/tail.h"
#include "faults/faults.h"

namespace restante::mail {
namespace {

namespace key = mailbox_key;

// The MODSEQ of the head that was last folded into a shard. Not a record, as guards compare it bytewise.
constexpr const char* applied_key = "applied";
constexpr int max_rounds = 4;

}  // namespace

//   After      Durable                         A reader sees                Who cleans up
//   1 shards   changes in tail and shard       the newer of the two copies  the next fold
//   2 trim     changes in the shard            the shard                    the next fold
//   3 release  removed messages hold no blob   the same                     the next fold
//   4 forget   and their removals are gone     the same                     nobody
//
// A shard takes only a fold of a newer head than its last, so a stalled one cannot bring old flags back.
Result<void> Mailbox::fold() {
  // A fold that was under way knows nothing of the latest removal, and no later commit need come.
  for (int round = 0; round < max_rounds; ++round) {
    const Result<void> folded = fold_tail();
    if (failed_with(folded, Errc::not_found)) return {};
    TRY(folded);
    TRY(tolerate(Errc::not_found, release_removals()));
    const Result<MailboxHeader> header = recall_header();
    if (!header || header->released == header->removals) break;
  }
  return {};
}

Result<void> Mailbox::fold_tail() {
  return context_->once_at_a_time("fold", head_->id(), [this]() -> Result<void> {
    const Backlog backlog = TRY(read_backlog());
    if (backlog.header.folded == backlog.header.modseq) return {};
    TRY(write_shards(backlog));
    if (faults::fires<"mail.fold_is_interrupted">()) return {};
    return trim_tail(backlog);
  });
}

Result<Mailbox::Backlog> Mailbox::read_backlog() {
  HeadRead head = TRY(read_head(*context_, ref_, {{.prefix = key::removals}}, Durability::deferred));
  Backlog backlog{.tail = std::move(head.tail)};
  backlog.header = TRY(unless_retired(std::move(head.header)));
  backlog.removals = TRY(codec::decode_all<Removal>(head.pages.front().entries));
  return backlog;
}

Result<void> Mailbox::write_shards(const Backlog& backlog) {
  const MailboxHeader& header = backlog.header;
  std::map<std::uint32_t, WriteOp> by_shard;
  for (const auto& [uid, message] : backlog.tail) {
    by_shard[header.shard_of(uid)].keys.emplace(key::message(uid), codec::encode(message));
  }
  for (const Removal& removal : backlog.removals) {
    if (removal.modseq <= header.folded) continue;
    for (const Uid uid : removal.uids.list())
      by_shard[header.shard_of(uid)].erase_keys.push_back(key::message(uid));
  }
  std::vector<WriteOp> ops;
  ops.reserve(by_shard.size());
  for (auto& [shard, op] : by_shard) {
    op.object = shard_object(ref_, shard);
    op.durability = Durability::deferred;
    op.keys[applied_key] = codec::sortable(header.modseq);
    op.guards = {Guard::key_below(applied_key, op.keys[applied_key])};
    ops.push_back(std::move(op));
  }
  // A conflict means that a fold of this head or a newer one got there first, with all that we bring.
  for (const Result<Version>& written : context_->store().write(ops)) TRY(tolerate(Errc::conflict, written));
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
    const Backlog backlog = TRY(read_backlog());
    const MailboxHeader& folded = backlog.header;
    std::uint64_t released = folded.released;
    std::set<ObjectId> spent_shards;
    for (const Removal& removal : backlog.removals) {
      if (removal.modseq > folded.folded) break;
      TRY(release_holders(*context_, ref_.account, removal.holdings));
      for (const Uid uid : removal.uids.list()) {
        if (folded.is_spent(folded.shard_of(uid)))
          spent_shards.insert(shard_object(ref_, folded.shard_of(uid)));
      }
      ++released;
    }
    TRY(coord::remove_objects(context_->store(), std::vector(spent_shards.begin(), spent_shards.end())));
    return head_->update([&](coord::Draft& draft) -> Result<void> {
      MailboxHeader header = TRY(unless_retired(header_in(draft)));
      if (header.released >= released) return {};
      while (header.released < released) draft.erase(key::numbered(key::removals, header.released++));
      draft.put(key::header, header);
      return {};
    });
  });
}

}  // namespace restante::mail
