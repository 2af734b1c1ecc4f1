#include "core/mail/mailbox/mailbox_records.h"

#include <fmt/core.h>

#include <algorithm>

namespace restante::mail {

void MailboxCounts::add(const Message& message) {
  usage = usage + Usage{message.blob.size, 1};
  if (!message.flags.has(Flag::seen)) ++unseen;
  if (message.flags.has(Flag::deleted)) ++deleted;
}

void MailboxCounts::subtract(const Message& message) {
  usage = usage - Usage{message.blob.size, 1};
  if (!message.flags.has(Flag::seen)) --unseen;
  if (message.flags.has(Flag::deleted)) --deleted;
}

MailboxCounts MailboxHeader::counts() const {
  MailboxCounts sum;
  for (const auto& [number, shard] : shards) {
    sum = {sum.usage + shard.counts.usage, sum.unseen + shard.counts.unseen,
           sum.deleted + shard.counts.deleted};
  }
  return sum;
}

bool MailboxHeader::apply_range_edits(Message& message, ModSeq as_of) const {
  const auto shard = shards.find(shard_of(message.uid));
  if (shard == shards.end()) return false;
  const ModSeq stored = message.modseq;
  for (const RangeEdit& it : shard->second.edits) {
    if (it.modseq <= stored || it.modseq > as_of) continue;
    Result<Flags> flags = it.edit.applied_to(message.flags);
    if (!flags || *flags == message.flags) continue;
    message.flags = *std::move(flags);
    message.modseq = it.modseq;
  }
  return message.modseq != stored;
}

bool MailboxHeader::has_range_edits() const {
  return std::ranges::any_of(shards, [](const auto& it) { return !it.second.edits.empty(); });
}

UidSet MailboxHeader::uids_given_out_in(std::uint32_t shard) const {
  const std::uint64_t last = std::min<std::uint64_t>((shard + 1ULL) * shard_uids, uid_next - 1);
  return UidSet::between(shard * shard_uids + 1, static_cast<Uid>(last));
}

ObjectId head_object(const MailboxRef& mailbox) {
  return {Pool::index, mailbox.account.hex(), "mailbox/" + mailbox.id.hex()};
}

ObjectId shard_object(const MailboxRef& mailbox, std::uint32_t shard) {
  return {Pool::index, mailbox.account.hex(), fmt::format("mailbox/{}/{}", mailbox.id.hex(), shard)};
}

}  // namespace restante::mail
