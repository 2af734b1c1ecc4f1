#include "core/repair/salvage/head_salvage.h"

#include <algorithm>

#include "core/coord/listing.h"
#include "core/coord/salvage.h"
#include "core/coord/whole_read.h"
#include "core/mail/mailbox/mailbox.h"
#include "core/mail/mailbox/shards.h"
#include "core/mail/removed/recovery_area.h"
#include "core/repair/object_name.h"
#include "core/repair/salvage/pack_salvage.h"

namespace restante::repair {
namespace {

namespace head_key = mail::mailbox_key;
using mail::Messages;
using mail::UidSet;

// A rebuilt head goes on this far above all UIDs and MODSEQs that are left, past those that are lost.
constexpr std::uint32_t lost_numbers = 1U << 20;
constexpr std::size_t blobs_at_once = 256;

class HeadSalvage : Pinned {
 public:
  HeadSalvage(mail::Account& account, const mail::MailboxRef& ref, mail::ModSeq registered,
              const std::set<std::uint32_t>& damaged_shards)
      : account_(account),
        context_(account.context()),
        ref_(ref),
        registered_(registered),
        damaged_shards_(damaged_shards) {}

  bool is_rebuilt() const { return is_rebuilt_; }

  Result<bool> mend(coord::Remains& head) {
    const std::optional<mail::MailboxHeader> old = head.find<mail::MailboxHeader>(head_key::header);
    is_rebuilt_ = false;
    if (!TRY(account_.is_active(ref_.id)) || (old && old->retired)) return false;
    tail_.clear();
    for (mail::Message& message : head.list<mail::Message>(head_key::messages))
      tail_[message.uid] = std::move(message);
    removed_ = {};
    for (const mail::Removal& removal : head.list<mail::Removal>(head_key::removals))
      removed_ = removed_ | removal.uids;

    const KeyValues before = head.values;
    is_rebuilt_ = !old || !can_be_trusted(*old, head);
    header_ = old.value_or(mail::MailboxHeader());
    TRY(is_rebuilt_ ? rebuild(head) : mend_in_place(head));
    head.erase_under(head_key::messages);
    for (const auto& [uid, message] : tail_) head.put(head_key::message(uid), message);
    header_.tail_messages = static_cast<std::uint32_t>(tail_.size());
    head.put(head_key::header, header_);
    if (head.is_whole() && head.values == before) return false;
    head.values.erase(head_key::tail_hint);
    return true;
  }

 private:
  struct Shard {
    Messages entries;
    mail::ModSeq applied = 0;
  };

  static UidSet named_by(const mail::MailboxHeader& header, const coord::Remains& head, std::uint32_t shard) {
    return header.uids_given_out_in(shard) -
           head.find<mail::Gaps>(head_key::numbered(head_key::gaps, shard)).value_or(mail::Gaps()).uids;
  }

  // Damage from before the conversion has been sealed, and shows only as a contradiction.
  bool can_be_trusted(const mail::MailboxHeader& header, const coord::Remains& head) const {
    if (header.modseq < registered_ || header.shard_uids == 0 || header.released > header.removals)
      return false;
    return std::ranges::all_of(header.shards, [&](const auto& it) {
      const std::string gaps = head_key::numbered(head_key::gaps, it.first);
      const std::uint64_t named = named_by(header, head, it.first).size();
      const std::uint64_t counted = it.second.counts.usage.messages;
      return named == counted ||
             (named > counted && !head.find<mail::Gaps>(gaps) && head.may_have_lost(gaps));
    });
  }

  Result<Shard> read_shard(std::uint32_t number) {
    const ObjectId object = shard_object(ref_, number);
    TRY(coord::find_damaged_keys(context_.store(), object, true));
    Result<ObjectView> view = coord::read_whole(
        context_.store(),
        {.object = object, .keys = {head_key::applied}, .scans = {{.prefix = head_key::messages}}});
    TRY(tolerate(Errc::not_found, view));
    Shard shard;
    if (!view) return shard;
    shard.applied = mail::parse_applied(view->keys[head_key::applied]).value_or(0);
    for (const auto& [key, bytes] : view->pages.front().entries) {
      const Result<mail::Message> message = codec::decode<mail::Message>(bytes);
      TRY(tolerate(Errc::corrupt, message));
      if (message && key == head_key::message(message->uid) && header_.shard_of(message->uid) == number)
        shard.entries[message->uid] = *message;
    }
    return shard;
  }

  // Puts it into the tail, as a change that clients and backups will see.
  void renew(mail::Message& message, mail::ModSeq modseq) {
    message.flags.system &= static_cast<std::uint8_t>(~std::to_underlying(mail::Flag::deleted));
    header_.modseq = header_.shards[header_.shard_of(message.uid)].modseq = message.modseq = modseq;
    tail_[message.uid] = message;
  }

  // Makes `messages` all that the shard has.
  void settle_shard(coord::Remains& head, std::uint32_t number, const Messages& messages) {
    const std::string gaps_key = head_key::numbered(head_key::gaps, number);
    const UidSet gaps = header_.uids_given_out_in(number) - UidSet::keys_of(messages);
    head.values.erase(gaps_key);
    if (messages.empty()) return void(header_.shards.erase(number));
    if (!gaps.empty()) head.put(gaps_key, mail::Gaps{gaps});
    mail::MailboxHeader::Shard& shard = header_.shards[number];
    shard.counts = {};
    for (const auto& [uid, message] : messages) {
      shard.counts.add(message);
      shard.modseq = std::max(shard.modseq, message.modseq);
    }
  }

  Messages newest_of(const UidSet& uids, const Shard& shard) const {
    Messages messages;
    for (const mail::Uid uid : uids.list()) {
      const Messages& source = tail_.contains(uid) ? tail_ : shard.entries;
      if (source.contains(uid)) header_.apply_range_edits(messages[uid] = source.at(uid));
    }
    return messages;
  }

  // Reading one drops its damaged keys.
  Result<void> tidy_empty_shards() {
    for (const std::uint32_t number : damaged_shards_) {
      if (!header_.shards.contains(number)) TRY(read_shard(number));
    }
    return {};
  }

  Result<void> mend_in_place(coord::Remains& head) {
    const mail::MailboxHeader old = header_;
    const bool has_lost_tail = tail_.size() != old.tail_messages;
    TRY(tidy_empty_shards());
    UidSet lost;
    for (const auto& [number, known] : old.shards) {
      const UidSet named = named_by(old, head, number);
      const bool has_gaps = named.size() == known.counts.usage.messages;
      const bool may_lack_newest = has_lost_tail && known.modseq > old.folded;
      if (has_gaps && !may_lack_newest && !damaged_shards_.contains(number)) continue;

      const Shard shard = TRY(read_shard(number));
      Messages messages = newest_of(named - removed_, shard);
      const bool is_exact = messages.size() == known.counts.usage.messages;
      const bool is_stale = shard.applied < known.applied || (!has_gaps && !is_exact);
      for (auto& [uid, message] : messages) {
        const bool is_doubted = is_stale || (may_lack_newest && head.may_have_lost(head_key::message(uid)));
        if (is_doubted && !tail_.contains(uid)) renew(message, old.modseq + 1);
      }
      if (is_stale) header_.shards[number].applied = 0;
      if (!is_exact) lost = lost | (named - UidSet::keys_of(messages));
      settle_shard(head, number, messages);
    }
    mend_removals(head);
    if (!lost.empty()) remove(head, lost, old.modseq + 1);
    return {};
  }

  // A lost removal leaves its blobs as orphans. Without the log, a client is told of every UID that is gone.
  void mend_removals(coord::Remains& head) {
    for (std::uint64_t number = header_.released; number < header_.removals; ++number) {
      const std::string key = head_key::numbered(head_key::removals, number);
      if (!head.find<mail::Removal>(key)) head.put(key, mail::Removal());
    }
    if (head.list<mail::Vanished>(head_key::vanished).size() == header_.removals - header_.forgotten) return;
    head.erase_under(head_key::vanished);
    header_.forgotten = header_.removals;
  }

  void remove(coord::Remains& head, const UidSet& uids, mail::ModSeq modseq) {
    header_.modseq = header_.gaps_changed = modseq;
    header_.doubted_below = header_.uid_next;
    head.put(head_key::numbered(head_key::vanished, header_.removals), mail::Vanished{modseq, uids});
    head.put(head_key::numbered(head_key::removals, header_.removals++),
             mail::Removal{modseq, context_.now(), uids});
  }

  Result<void> rebuild(coord::Remains& head) {
    const mail::MailboxHeader old = header_;
    const bool knows_shards = old.uid_validity != 0 && old.shard_uids != 0;
    Random& random = context_.ports().random;
    header_ = {.fence = random.between(1ULL << 32, 1ULL << 40),
               .shard_uids = knows_shards ? old.shard_uids : context_.limits().shard_uids,
               .origin = old.origin,
               .generation = random.next()};
    header_.uid_validity = TRY(draw_uid_validity());
    mail::Account account(context_, ref_.account);
    TRY(visit_removed(account, [this](std::uint64_t, const mail::RemovedMail& removed) -> Result<void> {
      for (const mail::Message& message : removed.messages) kept_.insert(message.holding().key());
      return {};
    }));
    for (const mail::Gaps& gaps : head.list<mail::Gaps>(head_key::gaps)) removed_ = removed_ | gaps.uids;

    std::map<std::uint32_t, Shard> shards;
    for (const std::uint32_t number : TRY(list_shards())) shards[number] = TRY(read_shard(number));
    std::set<mail::Uid> only_in_tail;
    for (auto& [uid, message] : std::exchange(tail_, {})) {
      Shard& shard = shards[header_.shard_of(uid)];
      // A head that was put back can have messages that later folds have removed.
      if (shard.applied >= message.modseq) continue;
      mail::Message& entry = shard.entries[uid];
      if (entry.modseq >= message.modseq) continue;
      entry = std::move(message);
      only_in_tail.insert(uid);
    }
    take_numbers_past(old, shards);

    const std::vector<mail::Removal> removals = head.list<mail::Removal>(head_key::removals);
    head.values.clear();
    // As in MailboxEdit::continue_from(), what is gone counts as a removal that the log has forgotten.
    header_.removals = header_.released = 1;
    for (const mail::Removal& removal : removals)
      head.put(head_key::numbered(head_key::removals, header_.removals++),
               mail::Removal{.holdings = removal.holdings});
    header_.forgotten = header_.removals;
    for (auto& [number, shard] : shards) {
      TRY(keep_only_whole(shard.entries));
      for (auto& [uid, message] : shard.entries) {
        const bool is_edited = knows_shards && old.apply_range_edits(message);
        if (is_edited || only_in_tail.contains(uid) || message.flags.has(mail::Flag::deleted))
          renew(message, header_.modseq);
      }
      header_.shards[number].applied = shard.applied;
      settle_shard(head, number, shard.entries);
    }
    return {};
  }

  void take_numbers_past(const mail::MailboxHeader& old, const std::map<std::uint32_t, Shard>& shards) {
    mail::ModSeq modseq = std::max(registered_, old.modseq);
    mail::Uid uid_next = 1;
    for (const auto& [number, shard] : shards) {
      modseq = std::max(modseq, shard.applied);
      for (const auto& [uid, message] : shard.entries) {
        modseq = std::max(modseq, message.modseq);
        uid_next = uid + 1;
      }
    }
    header_.folded = modseq + lost_numbers;
    header_.modseq = header_.gaps_changed = header_.folded + 1;
    const mail::Uid seen = std::max(uid_next, old.uid_next);
    header_.uid_next = header_.first_recent = header_.doubted_below =
        seen < INT32_MAX - 2 * lost_numbers ? seen + lost_numbers : uid_next;
  }

  // An entry whose blob is gone, or whose holder is in the recovery area, is that of a message that was
  // expunged.
  Result<void> keep_only_whole(Messages& messages) {
    std::erase_if(messages, [this](const auto& it) {
      return removed_.contains(it.first) || kept_.contains(it.second.holding().key());
    });
    for (const UidSet& batch : UidSet::keys_of(messages).split(blobs_at_once)) {
      const std::vector<mail::Uid> uids = batch.list();
      std::vector<mail::Blob> blobs;
      blobs.reserve(uids.size());
      for (const mail::Uid uid : uids) blobs.push_back(messages.at(uid).blob);
      const std::vector<bool> gone = TRY(are_gone(account_, blobs));
      for (std::size_t i = 0; i < uids.size(); ++i) {
        if (gone[i]) messages.erase(uids[i]);
      }
    }
    return {};
  }

  Result<std::uint32_t> draw_uid_validity() {
    std::uint32_t drawn = 0;
    TRY(account_.update([&](mail::AccountEdit& edit) -> Result<void> {
      if (edit.header.closed) return fail(Errc::no_account, "the account is gone");
      drawn = edit.header.uid_validity = next_uid_validity(context_, edit.header.uid_validity);
      return {};
    }));
    return drawn;
  }

  Result<std::set<std::uint32_t>> list_shards() {
    std::set<std::uint32_t> numbers;
    TRY(coord::for_each_object(context_.store(), {.space = ref_.account.hex()},
                               [&](const ObjectId& object) -> Result<void> {
                                 const std::optional<std::uint32_t> number = ObjectName(object.name).number;
                                 if (number && object == shard_object(ref_, *number)) numbers.insert(*number);
                                 return {};
                               }));
    return numbers;
  }

  mail::Account& account_;
  mail::Context& context_;
  const mail::MailboxRef& ref_;
  mail::ModSeq registered_;
  const std::set<std::uint32_t>& damaged_shards_;
  bool is_rebuilt_ = false;
  mail::MailboxHeader header_;
  Messages tail_;
  std::set<std::pair<mail::BlobId, mail::Holder>> kept_;
  UidSet removed_;
};

}  // namespace

Result<bool> salvage_head(mail::Account& account, const mail::MailboxRef& ref, mail::ModSeq registered,
                          const std::set<std::uint32_t>& damaged_shards) {
  mail::Context& context = account.context();
  HeadSalvage salvage(account, ref, registered, damaged_shards);
  TRY(coord::salvage(context.store(), context.ports().random, head_object(ref),
                     std::bind_front(&HeadSalvage::mend, &salvage)));
  return salvage.is_rebuilt();
}

}  // namespace restante::repair
