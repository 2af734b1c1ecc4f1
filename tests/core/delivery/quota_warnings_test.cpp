#include "core/delivery/quota_warnings.h"

#include "core/metrics/metered_store.h"
#include "tests/core/mail/inbox.h"

namespace restante::delivery {
namespace {

using mail::Inbox;

// It delivers through a context that watches quotas, as a server's does.
struct Watched {
  static void with(const std::function<Result<void>(Watched&)>& body) {
    Inbox::with({}, [&](Inbox& inbox) -> Result<void> {
      TRY(set_quota(inbox.account, {.bytes = 1'000'000}));
      watch_quotas(inbox.context, {{80, 95}, "mx"});
      Watched watched{inbox};
      return body(watched);
    });
  }

  Result<mail::Uid> add(std::size_t percent) const {
    return inbox.deliver("Subject: x\r\n\r\n" + std::string(percent * 10'000, 'x'));
  }
  Result<void> remove(mail::Uid uid) const {
    TRY(expunge(inbox.context, inbox.ref, {uid}, mail::Expunge::all));
    return sleep_for(1s);
  }
  // Their levels.
  Result<std::string> warnings() const {
    std::string all;
    for (const mail::Message& message : TRY(inbox.messages())) {
      const std::string text = TRY(inbox.read(message.blob, {0, 200}));
      if (text.contains("reached ")) all += text.substr(text.find("reached ") + 8, 3);
    }
    return all;
  }

  Inbox& inbox;
};

TEST(QuotaWarnings, ComeOnceForEachCrossingAndNotForAWobble) {
  Watched::with([](Watched& it) -> Result<void> {
    TRY(it.add(70));
    const mail::Uid clear = TRY(it.add(6));
    EXPECT_EQ(TRY(it.warnings()), "");
    TRY(it.remove(TRY(it.add(5))));
    const mail::Uid wobble = TRY(it.add(5));
    EXPECT_EQ(TRY(it.warnings()), "80%");
    TRY(it.remove(TRY(it.add(15))));
    TRY(it.remove(TRY(it.add(15))));
    EXPECT_EQ(TRY(it.warnings()), "80%95%95%");
    TRY(it.remove(wobble));
    TRY(it.remove(clear));
    TRY(it.add(11));
    EXPECT_EQ(TRY(it.warnings()), "80%95%95%80%");
    return {};
  });
}

TEST(QuotaWarnings, ComeOnceForAJumpAndAgainUnderARaisedQuota) {
  Watched::with([](Watched& it) -> Result<void> {
    TRY(it.add(96));
    TRY(set_quota(it.inbox.account, {.bytes = 2'000'000}));
    TRY(it.add(66));
    EXPECT_EQ(TRY(it.warnings()), "95%80%");
    return {};
  });
}

TEST(QuotaWarnings, CostAnOrdinaryDeliveryNoOperation) {
  const auto operations_at = [](std::size_t percent, const std::set<std::uint32_t>& levels) {
    std::uint64_t count = 0;
    Inbox::with({}, [&](Inbox& it) -> Result<void> {
      TRY(set_quota(it.account, {.bytes = 1'000'000}));
      metrics::Meters meters;
      metrics::MeteredStore store(it.context.unchecked_store(), it.context.ports().clock, meters);
      return mail::Context::with(it.context.ports(), store, {}, [&](mail::Context& context) -> Result<void> {
        watch_quotas(context, {levels, "mx"});
        Inbox metered{it.world, context, it.ref, {context, it.ref.account}};
        TRY(Watched{metered}.add(percent));
        const std::uint64_t before = meters.totals().object_operations;
        for (int i = 0; i < 3; ++i) TRY(Watched{metered}.add(1));
        count = meters.totals().object_operations - before;
        return {};
      });
    });
    return count;
  };
  EXPECT_GT(operations_at(10, {}), 0);
  EXPECT_EQ(operations_at(10, {80, 95}), operations_at(10, {}));
  EXPECT_EQ(operations_at(85, {80, 95}), operations_at(85, {}));
}

}  // namespace
}  // namespace restante::delivery
