#include "core/mail/mailbox.h"

#include <fmt/core.h>

#include "core/coord/whole_read.h"
#include "faults/faults.h"
#include "io/text.h"

namespace restante::mail {
namespace {

constexpr std::size_t max_offered_keywords = 128;
constexpr int max_waits_for_fold = 16;

Result<void> decode_into(Messages& messages, const KeyValues& records) {
  for (const auto& [key, bytes] : records) {
    Message message = TRY(codec::decode<Message>(bytes));
    const Uid uid = message.uid;
    messages.emplace_hint(messages.end(), uid, std::move(message));
  }
  return {};
}

}  // namespace

Result<Messages> MailboxEdit::find(const std::vector<Uid>& uids) {
  std::vector<std::string> keys;
  keys.reserve(uids.size());
  for (const Uid uid : uids) keys.push_back(Mailbox::message_key(uid));
  TRY(draft_.prefetch(keys));

  Messages found;
  std::map<std::uint32_t, std::vector<std::string>> keys_by_shard;
  for (std::size_t i = 0; i < uids.size(); ++i) {
    if (std::optional<Message> in_tail = TRY(draft_.find<Message>(keys[i]))) {
      found.emplace(uids[i], *std::move(in_tail));
    } else if (uids[i] < header_.uid_next) {
      keys_by_shard[header_.shard_of(uids[i])].push_back(keys[i]);
    }
  }

  // What is not in the tail was folded before the head got this far. Should a shard show anything newer,
  // the head has moved on, and this commit fails its guard.
  std::vector<ReadOp> ops;
  ops.reserve(keys_by_shard.size());
  for (auto& [shard, wanted] : keys_by_shard) {
    ops.push_back({.object = mailbox_.shard_object(shard),
                   .keys = std::move(wanted),
                   .durability = Durability::deferred});
  }
  for (const Result<ObjectView>& view : mailbox_.context_->store().read(ops)) {
    TRY(tolerate(Errc::not_found, view));
    if (view) TRY(decode_into(found, view->keys));
  }
  return found;
}

Result<Uid> MailboxEdit::add(Message message) {
  if (header_.uid_next == UINT32_MAX) return fail(Errc::no_space, "the mailbox has run out of UIDs");
  message.uid = header_.uid_next++;
  header_.usage = header_.usage + Usage{message.blob.size, 1};
  if (!message.flags.has(Flag::seen)) ++header_.unseen;
  ++header_.shards[header_.shard_of(message.uid)].messages;
  ++header_.tail_messages;
  write_to_tail(message);
  return message.uid;
}

Result<void> MailboxEdit::set_flags(Message& message, Flags flags) {
  if (flags == message.flags) return {};
  if (!TRY(draft_.find<Message>(Mailbox::message_key(message.uid)))) ++header_.tail_messages;
  if (message.flags.has(Flag::seen)) ++header_.unseen;
  if (flags.has(Flag::seen)) --header_.unseen;
  message.flags = std::move(flags);
  write_to_tail(message);
  return {};
}

void MailboxEdit::write_to_tail(Message& message) {
  if (touched_.empty()) ++header_.modseq;
  touched_.push_back(message.uid);
  message.modseq = header_.shards[header_.shard_of(message.uid)].modseq = header_.modseq;
  for (const std::string& keyword : message.flags.keywords) {
    const auto is_it = [&](const std::string& offered) { return equals_ignoring_case(offered, keyword); };
    if (header_.keywords.size() < max_offered_keywords && std::ranges::none_of(header_.keywords, is_it)) {
      header_.keywords.push_back(keyword);
    }
  }
  draft_.put_uncached(Mailbox::message_key(message.uid), message);
}

Mailbox::Mailbox(Context& context, const MailboxRef& ref)
    : context_(&context),
      ref_(ref),
      head_(context.objects().open({Pool::index, ref.account.hex(), "mailbox/" + ref.id.hex()},
                                   {header_key})) {}

Result<void> Mailbox::create() {
  const auto seconds = context_->ports().clock.wall().time_since_epoch() / 1s;
  const MailboxHeader empty{.uid_validity = std::max(static_cast<std::uint32_t>(seconds), 1U),
                            .shard_uids = context_->limits().shard_uids};
  return head_->update([&](coord::Draft& draft) -> Result<void> {
    if (!TRY(draft.find<MailboxHeader>(header_key))) draft.put(header_key, empty);
    return {};
  });
}

Result<MailboxHead> Mailbox::read_head() { return read_head(Durability::settled); }

Result<MailboxHead> Mailbox::read_head(Durability durability) {
  const ReadOp op{.object = head_->id(),
                  .keys = {header_key},
                  .scans = {{.prefix = message_prefix}},
                  .durability = durability};
  ObjectView view = TRY(coord::read_whole(context_->store(), op));
  MailboxHead head;
  head.header = TRY(codec::decode<MailboxHeader>(view.keys[header_key]));
  TRY(decode_into(head.tail, view.pages.front().entries));
  return head;
}

Result<Messages> Mailbox::read_shard(const MailboxHead& head, std::uint32_t shard) {
  const MailboxHeader& header = head.header;
  // The pages need not be of one version: whatever a fold changes meanwhile is in our tail, or is newer.
  Messages messages;
  ReadOp op{.object = shard_object(shard), .scans = {{.prefix = message_prefix}}};
  for (bool more = true; more;) {
    const Result<ObjectView> view = context_->store().read_one(op);
    TRY(tolerate(Errc::not_found, view));
    more = view && view->pages.front().more;
    if (view) TRY(decode_into(messages, view->pages.front().entries));
    if (more) op.scans.front().after = view->pages.front().entries.rbegin()->first;
  }

  messages.erase(messages.lower_bound(header.uid_next), messages.end());
  for (const auto& [uid, message] : head.tail) {
    if (header.shard_of(uid) == shard && messages[uid].modseq < message.modseq) messages[uid] = message;
  }
  if (messages.size() != header.shards.at(shard).messages) {
    return fail(Errc::corrupt,
                fmt::format("{}/{} has {} messages instead of {}", op.object.space, op.object.name,
                            messages.size(), header.shards.at(shard).messages));
  }
  return messages;
}

Result<MailboxHeader> Mailbox::recall_header() { return head_->recall<MailboxHeader>(header_key); }

Result<void> Mailbox::commit(std::uint64_t fence, const Edit& edit) {
  const Limits& limits = context_->limits();
  for (int waits = 0; waits < max_waits_for_fold; ++waits) {
    bool tail_is_full = false;
    std::uint32_t tail_messages = 0;
    TRY(head_->update([&](coord::Draft& draft) -> Result<void> {
      MailboxEdit making(*this, draft, TRY(draft.get<MailboxHeader>(header_key)));
      if (making.header().fence != fence) return fail(Errc::conflict, "the mailbox's fence has been raised");
      tail_is_full = making.header().tail_messages >= limits.max_tail;
      if (!tail_is_full) TRY(edit(making));
      if (!making.touched().empty()) draft.put(header_key, making.header());
      tail_messages = making.header().tail_messages;
      return {};
    }));
    if (!tail_is_full) {
      if (tail_messages >= limits.fold_at) {
        context_->in_background("fold", [mailbox = *this]() mutable { return mailbox.fold(); });
      }
      return {};
    }
    faults::probe<"mail.tail_is_full">();
    TRY(fold());
  }
  return fail(Errc::busy, "the mailbox's tail stays full");
}

Result<void> Mailbox::raise_fence() {
  return head_->update([](coord::Draft& draft) -> Result<void> {
    MailboxHeader header = TRY(draft.get<MailboxHeader>(header_key));
    ++header.fence;
    draft.put(header_key, header);
    return {};
  });
}

ObjectId Mailbox::shard_object(std::uint32_t shard) const {
  return {Pool::index, head_->id().space, fmt::format("{}/{}", head_->id().name, shard)};
}

}  // namespace restante::mail
