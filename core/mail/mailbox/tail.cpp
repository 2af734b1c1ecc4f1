#include "core/mail/mailbox/tail.h"

#include "core/coord/whole_read.h"
#include "core/mail/mailbox/mailbox.h"
#include "core/mail/mailbox/shards.h"
#include "faults/faults.h"

namespace restante::mail {
namespace {

namespace key = mailbox_key;

constexpr int max_guesses = 3;
constexpr Uid expected_arrivals = 8;

struct TailHint {
  static constexpr codec::Format format{"tail hint", 1};
  static auto fields(auto& self) { return std::tie(self.uids); }
  UidSet uids;
};

bool is_large(const Context& context, const MailboxHeader& header) {
  return header.uid_next > context.limits().scanned_uids;
}

// With those that may be delivered before the next read.
UidSet remember(Context& context, const MailboxRef& ref, const MailboxHeader& header, const UidSet& tail) {
  std::map<MailboxRef, UidSet>& known = context.large_tails();
  if (known.size() >= context.limits().cached_objects && !known.contains(ref)) known.erase(known.begin());
  const Uid next = std::min(header.uid_next, UINT32_MAX - expected_arrivals);
  return known[ref] = tail | UidSet::between(next, next + expected_arrivals - 1);
}

// Nothing if the hint does not name all of the tail, as after a write of a release that keeps none.
Result<std::optional<HeadRead>> read_by_keys(Context& context, const MailboxRef& ref, ReadOp op,
                                             UidSet guess) {
  for (int guesses = 0; guesses < max_guesses; ++guesses) {
    op.keys = {key::header, key::tail_hint};
    for (const Uid uid : guess.list()) op.keys.push_back(key::message(uid));
    ObjectView view = TRY(coord::read_whole(context.store(), op));
    HeadRead head{TRY(header_in(view)), {}, std::move(view.pages)};
    view.keys.erase(key::header);
    const auto stored = view.keys.extract(key::tail_hint);
    if (view.keys.size() == head.header.tail_messages) {
      faults::probe<"mail.tail_is_read_by_keys">();
      TRY(decode_messages(view.keys, head.tail));
      return head;
    }
    const UidSet hint = codec::decode<TailHint>(stored ? stored.mapped() : "").value_or(TailHint()).uids;
    if ((hint - guess).empty()) break;
    guess = remember(context, ref, head.header, hint);
  }
  faults::probe<"mail.tail_hint_falls_short">();
  return std::nullopt;
}

Result<HeadRead> read_by_scan(Context& context, ReadOp op) {
  op.keys = {key::header};
  op.scans.push_back({.prefix = key::messages});
  ObjectView view = TRY(coord::read_whole(context.store(), op));
  HeadRead head{TRY(header_in(view)), {}, std::move(view.pages)};
  TRY(decode_messages(head.pages.back().entries, head.tail));
  head.pages.pop_back();
  return head;
}

}  // namespace

Result<HeadRead> read_head(Context& context, const MailboxRef& ref, std::vector<Scan> scans,
                           Durability durability) {
  const ReadOp op{.object = head_object(ref), .scans = std::move(scans), .durability = durability};
  std::optional<HeadRead> head;
  if (const auto known = context.large_tails().find(ref); known != context.large_tails().end())
    head = TRY(read_by_keys(context, ref, op, known->second));
  if (!head) head = TRY(read_by_scan(context, op));
  if (head->tail.size() != head->header.tail_messages)
    return damaged_head(ref, "has lost the entry of a message");
  if (is_large(context, head->header)) remember(context, ref, head->header, UidSet::keys_of(head->tail));
  return *std::move(head);
}

Result<void> suggest_tail(const Context& context, coord::Draft& head, const MailboxHeader& header) {
  if (!is_large(context, header)) return {};
  const Result<std::optional<TailHint>> hint = head.find<TailHint>(key::tail_hint);
  TRY(tolerate(Errc::corrupt, tolerate(Errc::unsupported, hint)));
  std::vector<std::string> keys;
  for (const Uid uid : hint.value_or(std::nullopt).value_or(TailHint()).uids.list())
    keys.push_back(key::message(uid));
  head.suggest_keys(keys);
  return {};
}

Result<void> update_tail_hint(Context& context, const MailboxRef& ref, coord::Draft& head,
                              const MailboxHeader& header, const UidSet& entered, const UidSet& left) {
  if (!is_large(context, header)) return {};
  const Result<std::optional<TailHint>> stored = head.find<TailHint>(key::tail_hint);
  if (failed_with(stored, Errc::unsupported)) return {};
  TRY(tolerate(Errc::corrupt, stored));
  const UidSet before = stored && *stored ? (*stored)->uids : UidSet();
  UidSet after = (before | entered) - left;
  // The folds of a release that keeps no hint leave their UIDs in it.
  if (header.tail_messages == 0 || after.size() > header.tail_messages + context.limits().max_tail)
    after = entered;
  if (after != before) head.put(key::tail_hint, TailHint{after});
  remember(context, ref, header, after);
  return {};
}

}  // namespace restante::mail
