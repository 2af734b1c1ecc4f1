#include "core/repair/salvage/mailbox_salvage.h"

#include "core/coord/salvage.h"
#include "core/coord/tallied_read.h"
#include "core/mail/mailbox/mailbox.h"
#include "core/mail/mailbox/mailbox_view.h"
#include "core/mail/mailbox/shards.h"
#include "core/mail/write/intents.h"
#include "core/repair/salvage/head_salvage.h"

namespace restante::repair {
namespace {

// Those that have messages, and those that the next fold may write to.
std::vector<std::uint32_t> shards_in_use(const mail::MailboxView& view) {
  const mail::MailboxHeader& header = view.header();
  std::set<std::uint32_t> numbers{header.shard_of(header.uid_next)};
  for (const auto& [number, shard] : header.shards) numbers.insert(number);
  for (const mail::Removal& removal : view.removals()) {
    for (const mail::Uid uid : removal.uids.list()) numbers.insert(header.shard_of(uid));
  }
  return {numbers.begin(), numbers.end()};
}

Result<void> inspect_shard(mail::Context& context, mail::MailboxView& view, std::uint32_t number) {
  const ObjectId object = shard_object(view.ref(), number);
  if (!TRY(coord::find_damaged_keys(context.store(), object, false)).empty())
    return fail(Errc::corrupt, object.space + '/' + object.name + " has damaged values");
  const std::string applied = TRY(read_applied(context.store(), view.ref(), {number})).at(number);
  if (mail::parse_applied(applied) < view.header().applied_to(number) &&
      !TRY(mail::Mailbox(context, view.ref()).read_header()).is_spent(number))
    return fail(Errc::corrupt, object.space + '/' + object.name + " is missing, or older than its head");
  return view.visit(view.header().uids_given_out_in(number),
                    [](const mail::Messages&) { return Result<void>(); });
}

// Errc::corrupt, with the first reason.
Result<void> inspect_mailbox(mail::Context& context, const mail::MailboxRef& ref, mail::ModSeq registered,
                             std::set<std::uint32_t>& damaged_shards) {
  TRY(unless_lost(context, ref, coord::inspect(context.store(), head_object(ref))));
  mail::MailboxView view = TRY(unless_lost(context, ref, mail::MailboxView::open_remains(context, ref)));
  if (view.header().retired) return {};
  TRY(check_not_put_back(ref, view.header(), registered));
  Result<void> whole;
  for (const std::uint32_t number : shards_in_use(view)) {
    const Result<void> inspected = inspect_shard(context, view, number);
    TRY(tolerate(Errc::corrupt, inspected));
    if (!inspected) damaged_shards.insert(number);
    if (whole) whole = inspected;
  }
  return whole;
}

}  // namespace

//   After       Durable                                 Who cleans up
//   1 note      the account, as having orphans          the next repair, from 1
//   2 drop      and shards without their damaged keys   the same, since the head still asks for those
//   3 head      and a head that names only sound mail   the filing of the orphans, which does step 4 too
//   4 catch up  and the registry and the log            nobody
//
// A damaged head hides damaged shards, so it looks again.
Result<void> check_mailbox(mail::Account& account, const std::string& name, const mail::MailboxEntry& entry,
                           Report& report) {
  const mail::MailboxRef ref{account.id(), entry.id};
  for (int round = 0; round < 2; ++round) {
    std::set<std::uint32_t> damaged_shards;
    const Result<void> inspected = inspect_mailbox(account.context(), ref, entry.usage_as_of, damaged_shards);
    if (!failed_with(inspected, Errc::corrupt)) return tolerate(Errc::not_found, inspected);

    const std::uint64_t left_before = report.left_wrong();
    bool is_rebuilt = false;
    report.add({name, "damaged_mailbox", entry.name + ": " + inspected.error().message},
               [&]() -> Result<void> {
                 TRY(account.note_loss());
                 is_rebuilt = TRY(salvage_head(account, ref, entry.usage_as_of, damaged_shards));
                 TRY(account.note_loss());  // A rival may have filed the orphans in between.
                 return tolerate(Errc::not_found, catch_up_with(account, ref.id));
               });
    if (is_rebuilt)
      report.add({name, "new_uidvalidity", entry.name + " is rebuilt, and clients download it again", true});
    if (report.left_wrong() > left_before) break;
  }
  return {};
}

}  // namespace restante::repair
