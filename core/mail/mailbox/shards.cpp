#include "core/mail/mailbox/shards.h"

#include <fmt/core.h>

namespace restante::mail {

Result<void> read_from_shards(ObjectStore& store, const MailboxRef& mailbox, const MailboxHeader& header,
                              const UidSet& uids, Durability durability, Messages& found) {
  std::vector<ReadOp> ops;
  std::optional<std::uint32_t> shard;
  for (const Uid uid : uids.list()) {
    if (found.contains(uid)) continue;
    if (std::exchange(shard, header.shard_of(uid)) != header.shard_of(uid)) {
      ops.push_back({.object = shard_object(mailbox, header.shard_of(uid)), .durability = durability});
    }
    ops.back().keys.push_back(mailbox_key::message(uid));
  }
  if (ops.empty()) return {};
  for (const Result<ObjectView>& view : store.read(ops)) {
    TRY(tolerate(Errc::not_found, view));
    if (view) TRY(decode_messages(view->keys, found));
  }
  return {};
}

Result<void> decode_messages(const KeyValues& records, Messages& messages) {
  for (const auto& [key, bytes] : records) {
    Message message = TRY(codec::decode<Message>(bytes));
    const Uid uid = message.uid;
    messages.emplace_hint(messages.end(), uid, std::move(message));
  }
  return {};
}

std::unexpected<Error> missing_entry(const MailboxRef& mailbox, const MailboxHeader& header,
                                     const UidSet& uids) {
  const Uid uid = uids.ranges().front().first;
  const ObjectId shard = shard_object(mailbox, header.shard_of(uid));
  return fail(Errc::corrupt, fmt::format("{}/{} has lost the entry of UID {}", shard.space, shard.name, uid));
}

}  // namespace restante::mail
