#include "core/mail/mailbox/mailbox.h"
#include "core/mail/write/flag_change.h"
#include "tests/core/mail/inbox.h"

namespace restante::mail {
namespace {

FlagEdit draw_edit(Random& random) {
  FlagEdit edit{.mode = static_cast<FlagEdit::Mode>(random.below(3)),
                .flags = {.system = static_cast<std::uint8_t>(random.below(16) & random.below(16))}};
  if (random.one_in(3)) edit.flags.keywords = {fmt::format("k{}", random.below(2))};
  return edit;
}

// The model changes each message by itself.
Result<void> edit_and_follow(Inbox& inbox, const UidSet& uids, const FlagEdit& edit, Messages& model) {
  const RangeChange by_range = TRY(change_flags_by_range(inbox.context, inbox.ref, uids, edit));
  const FlagRequest rest{uids - by_range.done, edit};
  const ModSeq one_by_one = TRY(change_flags(inbox.context, inbox.ref, {&rest, 1})).modseq;
  for (auto& [uid, message] : model) {
    const Flags flags = TRY(edit.applied_to(message.flags));
    if (!uids.contains(uid) || flags == message.flags) continue;
    message.flags = flags;
    message.modseq = by_range.done.contains(uid) ? by_range.modseq : one_by_one;
  }
  return {};
}

Result<void> expect_as_model(Inbox& inbox, const Messages& model, ModSeq since) {
  MailboxView view = TRY(MailboxView::open(inbox.context, inbox.ref));
  EXPECT_EQ(TRY(view.read(view.uids())), model);
  MailboxCounts counts;
  for (const auto& [uid, message] : model) {
    counts.add(message);
    EXPECT_TRUE(message.modseq <= since || view.maybe_changed_since(since).contains(uid));
  }
  EXPECT_EQ(view.header().counts(), counts);
  return {};
}

Result<void> compare_with_model(Inbox& inbox) {
  Random& random = inbox.world.workload();
  Messages model;
  for (int step = 0; step < 60; ++step) {
    const auto some = static_cast<Uid>(random.between(1, 16));
    if (random.one_in(4)) {
      const Uid uid = TRY(inbox.deliver("mail"));
      model[uid] = TRY(inbox.messages()).back();
    } else if (random.one_in(10)) {
      TRY(expunge(inbox.context, inbox.ref, {some}, Expunge::all));
      model.erase(some);
    } else {
      TRY(edit_and_follow(inbox, random.one_in(3) ? UidSet{some} : UidSet::between(1, some),
                          draw_edit(random), model));
    }
    TRY(expect_as_model(inbox, model, random.below(static_cast<std::uint64_t>(step) + 2)));
  }
  TRY(sleep_for(1min));
  EXPECT_FALSE(TRY(Mailbox(inbox.context, inbox.ref).read_header()).has_range_edits());
  return expect_as_model(inbox, model, 0);
}

TEST(RangeEdits, GiveTheFlagsAndModSeqsOfSingleChanges) {
  for (std::uint32_t seed = 1; seed <= 60 && !HasFailure(); ++seed) {
    Inbox::with({.shard_uids = 4,
                 .fold_at = 1 + seed % 3,
                 .fold_bytes = 128ULL * (1 + seed % 5),
                 .linger = 1ms * seed},
                compare_with_model, seed);
  }
}

TEST(RangeEdits, TouchNoMessageUntilTheFold) {
  Inbox::with({.shard_uids = 4, .fold_at = 2, .linger = 100ms}, [](Inbox& inbox) -> Result<void> {
    for (int count = 0; count < 10; ++count) TRY(inbox.deliver("mail"));
    const FlagEdit seen{.flags = {std::to_underlying(Flag::seen)}};
    EXPECT_EQ(TRY(change_flags_by_range(inbox.context, inbox.ref, UidSet::from(2), seen)).done,
              UidSet::between(5, 10));
    const MailboxHeader header = TRY(Mailbox(inbox.context, inbox.ref).read_header());
    EXPECT_EQ(std::pair(header.tail_messages, header.counts().unseen), std::pair(0U, 4U));
    EXPECT_EQ(TRY(change_flags_by_range(inbox.context, inbox.ref, UidSet::from(2), seen)).modseq, 0U);
    return {};
  });
}

TEST(RangeEdits, AreNotUsedWhereAMessageMayGetTooManyKeywords) {
  Inbox::with({.fold_at = 1}, [](Inbox& inbox) -> Result<void> {
    FlagRequest all{{TRY(inbox.deliver("mail"))}};
    for (std::size_t i = 0; i < Flags::max_keywords; ++i) TRY(all.edit.flags.add(fmt::format("k{}", i)));
    TRY(change_flags(inbox.context, inbox.ref, {&all, 1}));
    EXPECT_TRUE(TRY(change_flags_by_range(inbox.context, inbox.ref, all.uids, {.flags = {0, {"more"}}}))
                    .done.empty());
    return {};
  });
}

}  // namespace
}  // namespace restante::mail
