// What each call costs in object operations, with all that it leaves to the background.

#include "core/mail/changes/change_log.h"
#include "core/mail/write/flag_change.h"
#include "sim/observed_store.h"
#include "tests/core/mail/inbox.h"
#include "tests/scenarios/large_mailbox.h"

namespace restante::mail {
namespace {

using Costs = std::map<std::string, std::uint64_t>;

// By copying, which is quick. The first messages get a copy in any case, so that their blobs have holders.
Result<void> fill(Inbox& inbox, Uid messages) {
  const Uid delivered = messages / 200 + 50;
  for (Uid count = 0; count < delivered; ++count) TRY(inbox.deliver("mail"));
  for (Uid count = delivered; count < messages; count *= 2) {
    TRY(copy_messages(inbox.context, inbox.ref, UidSet::between(1, std::min(count, messages - count)),
                      inbox.ref));
  }
  TRY(expunge(inbox.context, inbox.ref, {3, 5, messages - 1}, Expunge::all));
  return sleep_for(1min);
}

Result<void> measure(Inbox& inbox, Context& context, Costs& costs) {
  Account account(context, inbox.ref.account);
  const auto count = [&](const char* call, const auto& action) -> Result<void> {
    const std::uint64_t before = inbox.world.tally().object_operations;
    TRY(action());
    TRY(sleep_for(1s));
    costs[call] = inbox.world.tally().object_operations - before;
    return {};
  };
  const auto deliver = [&] {
    Upload upload(context, {&inbox.ref, 1});
    upload.write("mail");
    return upload.commit({}, {}).front();
  };
  const FlagRequest doom{{7}, {.flags = {.system = std::to_underlying(Flag::deleted)}}};
  Result<MailboxView> view = fail(Errc::not_found);
  Result<MailboxRef> other = fail(Errc::not_found);
  TRY(count("first upload", deliver));
  TRY(count("upload", deliver));
  TRY(Mailbox(context, inbox.ref)
          .fold());  // Or else a later fold would touch one shard more in a large mailbox.
  TRY(count("open", [&]() -> Result<void> {
    return tolerate(Errc::invalid, view = MailboxView::open(context, inbox.ref));
  }));
  TRY(count("refresh", [&] { return view->refresh(); }));
  TRY(count("read 50", [&] { return view->read(UidSet::between(1, 50)); }));
  TRY(count("change flags", [&] { return change_flags(context, inbox.ref, {&doom, 1}); }));
  TRY(count("create", [&] { return other = create_mailbox(account, "Other"); }));
  TRY(count("copy 30", [&] { return copy_messages(context, inbox.ref, UidSet::between(10, 39), *other); }));
  TRY(count("move 5", [&] { return move_messages(context, inbox.ref, UidSet::between(40, 44), *other); }));
  TRY(count("expunge 1",
            [&] { return expunge(context, inbox.ref, UidSet::between(1, 99), Expunge::if_deleted); }));
  TRY(count("changes", [&] { return changes_since(account, {}); }));
  TRY(count("rename", [&] { return rename_mailbox(account, "Other", "Past"); }));
  return count("delete", [&] { return delete_mailbox(account, "Past"); });
}

Result<std::size_t> most_keys(sim::RadosCluster& rados) {
  std::size_t most = 0;
  for (const ObjectId& object : rados.list({.limit = UINT32_MAX}).objects) {
    most = std::max(
        most,
        TRY(rados.read({.object = object, .scans = {{.limit = UINT32_MAX}}})).pages.front().entries.size());
  }
  return most;
}

Costs costs_at(Uid messages) {
  Costs costs;
  Inbox::with({}, [&](Inbox& inbox) -> Result<void> {
    TRY(fill(inbox, messages));
    TRY(Mailbox(inbox.context, inbox.ref).fold());
    EXPECT_LE(TRY(most_keys(inbox.world.rados())), Limits().shard_uids + 1);
    sim::ObservedStore store(inbox.context.unchecked_store(), inbox.world);
    return Context::with(inbox.context.ports(), store, {},
                         [&](Context& context) { return measure(inbox, context, costs); });
  });
  return costs;
}

TEST(Cost, OfEachCallIsTheSameAt100AndAt200000Messages) {
  const Costs small = costs_at(100);
  EXPECT_EQ(small, (Costs{{"first upload", 7},
                          {"upload", 4},
                          {"open", 1},
                          {"refresh", 1},
                          {"read 50", 1},
                          {"change flags", 5},
                          {"create", 9},
                          {"copy 30", 9},
                          {"move 5", 28},
                          {"expunge 1", 15},
                          {"changes", 2},
                          {"rename", 6},
                          {"delete", 21}}));
  EXPECT_EQ(costs_at(large_mailbox), small);
}

}  // namespace
}  // namespace restante::mail
