#include "core/mail/write/copy.h"

#include <algorithm>

#include "core/mail/mailbox/mailbox_view.h"
#include "core/mail/removed/handover.h"
#include "core/mail/write/expunge.h"
#include "core/mail/write/follow_up.h"
#include "core/mail/write/mailbox_change.h"
#include "core/mail/write/recovery.h"
#include "faults/faults.h"

namespace restante::mail {
namespace {

struct Plan {
  MailboxRef to;
  bool moves = false;
  Admission admission = Admission::within_quota;
  CopyCondition wanted;
  FlagsOfCopy flags_of;
  Permit permit;
  std::optional<HistoryEvent> event;
};

// One MailboxChange of the target. Its step 2 is to hold the blobs and then look at the originals again.
class CopyBatch : Pinned {
 public:
  CopyBatch(Context& context, MailboxView& source, const Plan& plan)
      : context_(context), source_(source), plan_(plan), change_(context, plan.to) {}

  Result<void> run(const UidSet& uids, Copies& copies) {
    originals_ = TRY(source_.read(uids));
    if (originals_.empty()) return {};
    describe(change_.intent());
    TRY(change_.announce(plan_.admission));
    if (plan_.moves) TRY(resolve_other_moves());
    TRY(is_within_account() ? add_holders(context_, plan_.to.account, change_.intent().holdings)
                            : rewrite_blobs());

    const ModSeq first_look = source_.header().modseq;
    TRY(source_.refresh());
    Messages present =
        source_.header().modseq == first_look ? originals_ : TRY(source_.read(UidSet::keys_of(originals_)));
    if (present.size() < originals_.size()) faults::probe<"mail.original_vanishes_during_copy">();
    TRY(ask(plan_.permit));
    return commit(present, copies);
  }

 private:
  bool is_within_account() const { return source_.ref().account == plan_.to.account; }

  void describe(Intent& intent) {
    Random& random = context_.ports().random;
    intent.event = plan_.event;
    for (const auto& [uid, message] : originals_) {
      Holding& holding =
          intent.holdings.emplace_back(Holding{message.blob, random.between(1, further_copy_bit - 1)});
      if (plan_.wanted) holding.holder |= further_copy_bit;
      if (is_within_account()) continue;
      holding = {{BlobId::draw(random), message.blob.size, message.blob.chunk_bytes}};
    }
    if (plan_.moves) intent.moves_from = {source_.ref(), UidSet::keys_of(originals_).list()};
  }

  // An earlier MOVE of these messages, or into them, may have stopped half way. Of two that run side by side,
  // at least one sees the other here. So a message ends up in one place, unless the two go to different
  // accounts.
  Result<void> resolve_other_moves() {
    std::set<std::pair<BlobId, Holder>> ours;
    for (const auto& [uid, message] : originals_) ours.insert(message.holding().key());
    for (const AccountId& id : std::set{source_.ref().account, plan_.to.account}) {
      Account account(context_, id);
      for (const Intent& other : TRY(account.list<Intent>(account_key::intents))) {
        if (!other.moves_from || other.id == change_.intent().id) continue;
        const bool takes_ours =
            other.moves_from->mailbox == source_.ref() &&
            std::ranges::any_of(other.moves_from->uids, [&](Uid uid) { return originals_.contains(uid); });
        if (takes_ours ||
            std::ranges::any_of(other.holdings, [&](const Holding& it) { return ours.contains(it.key()); })) {
          faults::probe<"mail.move_meets_move">();
          TRY(resolve_intent(account, other.id));
        }
      }
    }
    return {};
  }

  Result<void> rewrite_blobs() {
    auto holding = change_.intent().holdings.begin();
    for (const auto& [uid, message] : originals_) {
      TRY(ask(plan_.permit));
      const Result<void> rewritten = rewrite(message, (holding++)->blob);
      if (!failed_with(rewritten, Errc::corrupt) ||
          TRY(MailboxView::open(context_, source_.ref())).uids().contains(uid))
        TRY(rewritten);
    }
    return {};
  }

  Result<void> rewrite(const Message& original, const Blob& to) {
    ObjectStore& store = context_.store();
    const AccountId& owner = source_.ref().account;
    const std::string summary = TRY(SummaryReader(store, owner, {original.blob}).stored(0));
    return write_blob(store, plan_.to.account, to, bytes_of(store, owner, original.blob),
                      BlobLabel{to, plan_.to.id, original.received}, summary);
  }

  Result<void> commit(const Messages& present, Copies& copies) {
    std::map<Uid, Uid> made;
    TRY(change_.commit([&](MailboxEdit& edit) -> Result<void> {
      made.clear();
      copies.uid_validity = edit.header().uid_validity;
      if (plan_.wanted && !TRY(plan_.wanted(edit))) return {};
      auto next_holding = change_.intent().holdings.begin();
      for (const auto& [uid, first_seen] : originals_) {
        const Holding& holding = *next_holding++;
        if (!present.contains(uid)) continue;
        Message copy = present.at(uid);
        if (plan_.flags_of) copy.flags = plan_.flags_of(copy);
        if (!is_within_account()) copy.origin = copy.lasting_id();
        copy.uidl.clear();
        copy.blob = holding.blob;
        copy.holder = holding.holder;
        made[uid] = TRY(edit.add(std::move(copy)));
      }
      if (is_within_account())
        change_.note_originals({source_.ref().id, UidSet::keys_of(made), source_.header().removals,
                                source_.header().generation, edit.header().generation});
      return {};
    }));
    copies.uids.merge(made);
    return {};
  }

  Context& context_;
  MailboxView& source_;
  const Plan& plan_;
  MailboxChange change_;
  Messages originals_;
};

Result<void> copy_batches(Context& context, const MailboxRef& from, const UidSet& uids, const Plan& plan,
                          Copies& copies) {
  MailboxView source = TRY(MailboxView::open(context, from));
  for (const UidSet& batch : (uids & source.uids()).split(context.limits().batch_messages)) {
    TRY(CopyBatch(context, source, plan).run(batch, copies));
  }
  return {};
}

// A full account can still sort its mail.
Result<Admission> admission_of_move(Context& context, const MailboxRef& from, const MailboxRef& to) {
  if (from.account != to.account) return Admission::within_quota;
  return TRY(Account(context, from.account).read_entry(from.id)).counts ? Admission::already_paid
                                                                        : Admission::within_quota;
}

}  // namespace

Result<Copies> copy_messages(Context& context, const MailboxRef& from, const UidSet& uids,
                             const MailboxRef& to, const FlagsOfCopy& flags_of, const Permit& permit,
                             HistoryEvent event) {
  event.kind = HistoryEvent::Kind::copy;
  Copies copies;
  const Result<void> copied =
      copy_batches(context, from, uids,
                   {.to = to, .flags_of = flags_of, .permit = permit, .event = std::move(event)}, copies);
  if (!copied) {
    UidSet made;
    for (const auto& [original, copy] : copies.uids) made.append(copy);
    if (!made.empty()) (void)expunge(context, to, made, Expunge::for_good);
    return std::unexpected(copied.error());
  }
  TRY(context.store().sync());
  return copies;
}

Result<Copies> move_messages(Context& context, const MailboxRef& from, const UidSet& uids,
                             const MailboxRef& to, const FlagsOfCopy& flags_of, const Permit& permit,
                             HistoryEvent event) {
  event.kind = HistoryEvent::Kind::move;
  if (Account owner(context, from.account); from.account != to.account) TRY(prepare_for_removal(owner));
  const Admission admission = TRY(admission_of_move(context, from, to));
  Copies copies;
  TRY(copy_batches(context, from, uids,
                   {.to = to,
                    .moves = true,
                    .admission = admission,
                    .flags_of = flags_of,
                    .permit = permit,
                    .event = std::move(event)},
                   copies));
  TRY(context.store().sync());
  return copies;
}

Result<Copies> copy_if(Context& context, const MailboxRef& from, Uid uid, const MailboxRef& to,
                       const CopyCondition& wanted, const FlagsOfCopy& flags_of) {
  Copies copies;
  TRY(copy_batches(context, from, {uid},
                   {.to = to, .admission = Admission::follow_up, .wanted = wanted, .flags_of = flags_of},
                   copies));
  return copies;
}

}  // namespace restante::mail
