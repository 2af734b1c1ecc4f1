#include "core/mail/pack/packer.h"

#include <algorithm>

#include "core/coord/whole_read.h"
#include "core/mail/mailbox/mailbox_view.h"
#include "core/mail/pack/pack_writer.h"
#include "core/mail/pack/rewriting.h"
#include "core/mail/removed/recovery_area.h"

namespace restante::mail {
namespace {

constexpr std::uint32_t messages_at_once = 1024;
constexpr std::size_t most_blobs_in_pack = 2048;
constexpr int packs_in_a_turn = 8;
constexpr int most_takeovers = 16;

struct PackingMark {
  static constexpr codec::Format format{"packing mark", 1};
  static auto fields(auto& self) { return std::tie(self.uid_validity, self.next, self.modseq); }

  std::uint32_t uid_validity = 0;
  Uid next = 1;
  ModSeq modseq = 0;  // The registry's, when all of the mailbox was done.
};

// One walk through an account's mailboxes, which fills a pack for each holder page that it meets.
class Packing : Pinned {
 public:
  Packing(Account& account, Rewriting::Aim aim, Packed& done, std::function<void()> progress)
      : account_(account),
        context_(account.context()),
        aim_(aim),
        is_thorough_(aim == Rewriting::Aim::compact),
        done_(done),
        progress_(std::move(progress)) {}

  Result<bool> run(bool takes_any) {
    const Account::State state = TRY(account_.read_state());
    if (state.header.closed) return fail(Errc::no_account, "the account is gone");
    KeyValues marks = is_thorough_ ? KeyValues() : TRY(read_marks());
    Result<void> all_read;
    for (const MailboxEntry& entry : state.mailboxes) {
      const auto stored = marks.extract(entry.id.hex());
      const PackingMark mark =
          codec::decode<PackingMark>(stored ? stored.mapped() : "").value_or(PackingMark());
      if (entry.state != MailboxEntry::State::active || (!is_thorough_ && mark.modseq == entry.usage_as_of))
        continue;
      const Result<void> walked = tolerate(Errc::not_found, walk(entry, mark));
      TRY(tolerate(Errc::corrupt, walked));
      if (all_read) all_read = walked;
    }
    if (is_thorough_) TRY(walk_removed());
    if (takes_any || is_worth_finishing()) TRY(finish(marks));
    TRY(all_read);
    return !has_had_its_turn();
  }

 private:
  struct Filling {
    std::vector<BlobLabel> blobs;
    std::set<BlobId> ids;
    std::uint64_t bytes = 0;
  };

  bool has_had_its_turn() const { return !is_thorough_ && packs_ >= packs_in_a_turn; }

  Result<KeyValues> read_marks() {
    Result<ObjectView> view =
        coord::read_whole(context_.store(), {.object = packing_marks_object(account_.id()),
                                             .scans = {Scan()},
                                             .durability = Durability::deferred});
    TRY(tolerate(Errc::corrupt, tolerate(Errc::not_found, view)));
    return view ? std::move(view->pages.front().entries) : KeyValues();
  }

  Result<void> walk(const MailboxEntry& entry, PackingMark mark) {
    if (has_had_its_turn()) return {};
    MailboxView view = TRY(MailboxView::open(context_, {account_.id(), entry.id}));
    if (mark.uid_validity != view.header().uid_validity) mark = {view.header().uid_validity};
    for (const UidSet& batch : (view.uids() & UidSet::from(mark.next)).split(messages_at_once)) {
      std::vector<BlobLabel> labels;
      std::vector<Uid> uids;
      for (const auto& [uid, message] : TRY(view.read(batch))) {
        labels.push_back({message.blob, entry.id, message.received});
        uids.push_back(uid);
      }
      const std::size_t taken = TRY(offer(labels));
      if (taken == labels.size()) continue;
      mark.next = uids[taken];
      new_marks_[entry.id.hex()] = codec::encode(mark);
      return {};
    }
    new_marks_[entry.id.hex()] =
        codec::encode(PackingMark{mark.uid_validity, view.header().uid_next, entry.usage_as_of});
    return {};
  }

  Result<void> walk_removed() {
    return without_value(visit_removed(account_, [this](std::uint64_t, const RemovedMail& removed) {
      std::vector<BlobLabel> labels;
      labels.reserve(removed.messages.size());
      for (const Message& message : removed.messages)
        labels.push_back({message.blob, removed.mailbox, message.received});
      return without_value(offer(labels));
    }));
  }

  // Returns how many it has dealt with before its turn was over.
  Result<std::size_t> offer(std::span<const BlobLabel> labels) {
    TRY(sleep_for(0s));
    std::vector<Blob> blobs;
    blobs.reserve(labels.size());
    for (const BlobLabel& label : labels) blobs.push_back(label.blob);
    std::vector<Result<std::optional<PackPlace>>> places =
        look_up_places(context_.store(), account_.id(), blobs);
    looked_at_ += blobs.size();
    const Limits& limits = context_.limits();
    for (std::size_t i = 0; i < blobs.size(); ++i) {
      if (has_had_its_turn()) return i;
      const Blob& blob = blobs[i];
      if (TRY(std::move(places[i])) || blob.page == 0 || blob.size == 0 ||
          blob.size > limits.packed_blob_bytes)
        continue;
      Filling& filling = fillings_[blob.page];
      if (filling.ids.contains(blob.id)) continue;
      if (filling.bytes + blob.size > limits.pack_bytes || filling.blobs.size() == most_blobs_in_pack)
        TRY(flush(blob.page));
      filling.blobs.push_back(labels[i]);
      filling.ids.insert(blob.id);
      filling.bytes += blob.size;
    }
    return blobs.size();
  }

  Result<void> flush(std::uint32_t page) {
    const Filling filling = std::exchange(fillings_.at(page), {});
    if (filling.blobs.empty()) return {};
    const bool is_quick = !is_thorough_ && filling.bytes < context_.limits().pack_bytes / 2;
    const PackWriter::Outcome outcome =
        TRY(PackWriter(context_, account_.id(), page, is_thorough_).pack_loose(filling.blobs, is_quick));
    ++packs_;
    done_.messages += outcome.moved;
    done_.unreadable += outcome.unreadable;
    if (progress_) progress_();
    return {};
  }

  // Else the next walk begins where this one did, and finds more.
  bool is_worth_finishing() const {
    Usage waiting;
    for (const auto& [page, filling] : fillings_)
      waiting = waiting + Usage{filling.bytes, filling.blobs.size()};
    return packs_ > 0 || waiting.messages == 0 || looked_at_ >= messages_at_once ||
           waiting.messages >= context_.limits().pack_at || waiting.bytes >= context_.limits().pack_bytes / 4;
  }

  Result<void> finish(const KeyValues& of_lost_mailboxes) {
    for (const auto& [page, filling] : fillings_) TRY(flush(page));
    WriteOp op{.object = packing_marks_object(account_.id()),
               .keys = new_marks_,
               .durability = Durability::deferred};
    for (const auto& [key, value] : of_lost_mailboxes) {
      if (!key.contains('\0')) op.erase_keys.push_back(key);
    }
    if (looked_at_ > 0 || !op.erase_keys.empty()) TRY(context_.store().write_one(op));
    if (is_thorough_) return {};
    for (const auto& [page, filling] : fillings_) TRY(Rewriting(account_, page, aim_, done_, nullptr).run());
    return {};
  }

  Account& account_;
  Context& context_;
  Rewriting::Aim aim_;
  bool is_thorough_;
  Packed& done_;
  std::function<void()> progress_;
  std::map<std::uint32_t, Filling> fillings_;
  KeyValues new_marks_;
  std::size_t looked_at_ = 0;
  int packs_ = 0;
};

// One page's damage holds up no other.
Result<void> rewrite_pages(Account& account, Rewriting::Aim aim, Packed& done,
                           const std::function<void()>& progress = nullptr) {
  const AccountHeader header = TRY(account.read_header());
  if (header.closed) return fail(Errc::no_account, "the account is gone");
  Result<void> all_sound;
  for (const std::uint32_t page : header.holder_pages.list()) {
    const Result<void> rewritten = Rewriting(account, page, aim, done, progress).run();
    TRY(tolerate(Errc::corrupt, rewritten));
    if (all_sound) all_sound = rewritten;
  }
  return all_sound;
}

// Two who both take over would otherwise stop each other.
Result<void> despite_rivals(Account& account, const std::function<Result<void>()>& work) {
  Result<void> done = work();
  for (int tries = 1; tries < most_takeovers && failed_with(done, Errc::busy); ++tries) {
    TRY(sleep_for(account.context().ports().random.between(0ms, 100ms * tries)));
    done = work();
  }
  return done;
}

}  // namespace

Result<bool> pack_new_mail(Account& account, bool takes_any) {
  Packed done;
  return Packing(account, Rewriting::Aim::routine, done, nullptr).run(takes_any);
}

Result<void> reclaim_dead_bytes(Account& account, bool is_short) {
  Packed done;
  return rewrite_pages(account, is_short ? Rewriting::Aim::shortage : Rewriting::Aim::routine, done);
}

Result<void> purge_dead_bytes(Account& account) {
  Packed done;
  TRY(despite_rivals(account, [&] { return rewrite_pages(account, Rewriting::Aim::purge, done = {}); }));
  if (done.unreadable == 0) return {};
  return fail(Errc::corrupt,
              "erased mail shares a pack with damaged mail; run `scrub`, mend that, and erase again");
}

Result<void> compact_account(Account& account, Packed& done, const std::function<void()>& progress) {
  const std::uint64_t unreadable = done.unreadable;
  return despite_rivals(account, [&]() -> Result<void> {
    done.unreadable = unreadable;
    // Dead bytes first, since packing needs room.
    Result<void> result = rewrite_pages(account, Rewriting::Aim::shortage, done, progress);
    TRY(tolerate(Errc::corrupt, tolerate(Errc::busy, result)));
    done.unreadable = unreadable;
    result = without_value(Packing(account, Rewriting::Aim::compact, done, progress).run(true));
    TRY(tolerate(Errc::corrupt, tolerate(Errc::no_space, result)));
    TRY(rewrite_pages(account, Rewriting::Aim::compact, done, progress));
    return result;
  });
}

ObjectId packing_marks_object(const AccountId& account) { return {Pool::index, account.hex(), "packed"}; }

}  // namespace restante::mail
