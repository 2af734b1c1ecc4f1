#include "core/mail/mailbox_view.h"

#include <algorithm>

namespace restante::mail {

Result<MailboxView> MailboxView::open(Mailbox mailbox) {
  MailboxView view(std::move(mailbox));
  TRY(view.refresh());
  return view;
}

Result<void> MailboxView::refresh() {
  head_ = TRY(mailbox_.read_head());
  return {};
}

Result<void> MailboxView::visit(const Filter& wanted, const Visitor& visitor) {
  const MailboxHeader& header = head_.header;
  std::uint32_t before = 0;
  for (const auto& [number, shard] : header.shards) {
    const Uid first_uid = number * header.shard_uids + 1;
    const Uid last_uid = first_uid + std::min(header.shard_uids, header.uid_next - first_uid) - 1;
    std::uint32_t position = std::exchange(before, before + shard.messages);
    if (!wanted({first_uid, last_uid, position + 1, before, shard.modseq})) continue;
    TRY(load(number));
    for (const auto& [uid, message] : cached_->messages) TRY(visitor(++position, message));
  }
  return {};
}

Result<void> MailboxView::load(std::uint32_t shard) {
  const MailboxHeader& header = head_.header;
  const bool tail_has_the_rest = cached_ && cached_->number == shard &&
                                 cached_->as_of >= std::min(header.folded, header.shards.at(shard).modseq);
  if (!tail_has_the_rest) {
    Messages messages = TRY(mailbox_.read_shard(head_, shard));
    cached_ = {shard, header.modseq, std::move(messages)};
    return {};
  }
  for (const auto& [uid, message] : head_.tail) {
    if (header.shard_of(uid) == shard && cached_->messages[uid].modseq < message.modseq) {
      cached_->messages[uid] = message;
    }
  }
  cached_->as_of = header.modseq;
  return {};
}

}  // namespace restante::mail
