#include "core/mail/mailbox/shards.h"

#include <fmt/core.h>

#include "io/text.h"

namespace restante::mail {

Result<void> read_from_shards(ObjectStore& store, const MailboxRef& mailbox, const MailboxHeader& header,
                              const UidSet& uids, Durability durability, Messages& found) {
  std::vector<ReadOp> ops;
  std::vector<std::uint32_t> shards;
  for (const Uid uid : uids.list()) {
    if (found.contains(uid)) continue;
    if (shards.empty() || shards.back() != header.shard_of(uid)) {
      shards.push_back(header.shard_of(uid));
      ops.push_back({.object = shard_object(mailbox, shards.back()),
                     .keys = {mailbox_key::applied},
                     .durability = durability});
    }
    ops.back().keys.push_back(mailbox_key::message(uid));
  }
  if (ops.empty()) return {};
  for (auto shard = shards.begin(); Result<ObjectView> & view : store.read(ops)) {
    const ModSeq expected = header.applied_to(*shard++);
    TRY(tolerate(Errc::not_found, view));
    if (!view) continue;
    const auto applied = view->keys.extract(mailbox_key::applied);
    if (parse_applied(applied ? applied.mapped() : "") >= expected) TRY(decode_messages(view->keys, found));
  }
  return {};
}

Result<std::map<std::uint32_t, std::string>> read_applied(ObjectStore& store, const MailboxRef& mailbox,
                                                          const std::vector<std::uint32_t>& shards) {
  std::vector<ReadOp> ops;
  ops.reserve(shards.size());
  for (const std::uint32_t shard : shards)
    ops.push_back({.object = shard_object(mailbox, shard),
                   .keys = {mailbox_key::applied},
                   .durability = Durability::deferred});
  std::map<std::uint32_t, std::string> values;
  for (auto shard = shards.begin(); Result<ObjectView> & view : store.read(ops)) {
    TRY(tolerate(Errc::not_found, view));
    values[*shard++] = view ? view->keys[mailbox_key::applied] : "";
  }
  return values;
}

std::optional<ModSeq> parse_applied(std::string_view value) {
  return value.empty() ? 0 : parse_number<ModSeq>(value, 16);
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
