#include "core/mail/mailbox.h"
#include "faults/faults.h"

namespace restante::mail {
namespace {

// The MODSEQ of the head that was last folded into a shard. Not a record, as guards compare it bytewise.
constexpr const char* applied_key = "applied";

}  // namespace

//   After     Durable                      A reader sees                  Who cleans up
//   1 read    nothing                      the tail                       nobody
//   2 shards  messages in tail and shard   the newer of the two copies    the next fold
//   3 trim    messages in the shard        the shard                      nobody
//
// A shard takes only a fold of a newer head than its last, so a stalled one cannot bring old flags back.
Result<void> Mailbox::fold() {
  return context_->once_at_a_time(head_->id(), [this]() -> Result<void> {
    const MailboxHead head = TRY(read_head(Durability::deferred));
    TRY(write_shards(head));
    if (faults::fires<"mail.fold_is_interrupted">()) return {};
    return trim_tail(head);
  });
}

Result<void> Mailbox::write_shards(const MailboxHead& head) {
  const std::string applied = codec::sortable(head.header.modseq);
  std::vector<WriteOp> ops;
  for (const auto& [uid, message] : head.tail) {
    const ObjectId shard = shard_object(head.header.shard_of(uid));
    if (ops.empty() || ops.back().object != shard) {
      ops.push_back({.object = shard, .keys = {{applied_key, applied}}, .durability = Durability::deferred});
      ops.back().guards = {Guard::key_below(applied_key, applied)};
    }
    ops.back().keys.emplace(message_key(uid), codec::encode(message));
  }
  // A conflict means that a fold of this head or a newer one got there first, with all that we bring.
  for (const Result<Version>& written : context_->store().write(ops)) TRY(tolerate(Errc::conflict, written));
  return {};
}

Result<void> Mailbox::trim_tail(const MailboxHead& folded) {
  std::vector<std::string> keys;
  for (const auto& [uid, message] : folded.tail) keys.push_back(message_key(uid));
  return head_->update([&](coord::Draft& draft) -> Result<void> {
    TRY(draft.prefetch(keys));
    MailboxHeader header = TRY(draft.get<MailboxHeader>(header_key));
    if (header.folded >= folded.header.modseq) return {};
    for (const std::string& key : keys) {
      const std::optional<Message> message = TRY(draft.find<Message>(key));
      if (!message || message->modseq > folded.header.modseq) continue;
      draft.erase(key);
      --header.tail_messages;
    }
    header.folded = folded.header.modseq;
    draft.put(header_key, header);
    return {};
  });
}

}  // namespace restante::mail
