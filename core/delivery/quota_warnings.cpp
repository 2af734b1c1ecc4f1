#include "core/delivery/quota_warnings.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <memory>
#include <optional>
#include <vector>

#include "core/coord/lru.h"
#include "core/delivery/notices.h"
#include "core/delivery/quota_warning_text.h"
#include "core/mail/account/front_end_index.h"
#include "core/mail/mailbox/mailbox_view.h"
#include "core/mail/sharing/sharing.h"
#include "core/transfer/import_journal.h"
#include "faults/faults.h"
#include "io/scheduler.h"

namespace restante::delivery {
namespace {

constexpr const char* warned_key = "qw";
constexpr std::uint64_t arming_margin = 5;  // In percent of the limit.
constexpr std::uint32_t usual_nearness = 80;
constexpr int max_warning_rounds = 4;

struct OwedWarning {
  static auto fields(auto& self) { return std::tie(self.id, self.level, self.quota, self.first_uid); }

  mail::BlobId id;
  std::uint32_t level = 0;
  mail::Usage quota;
  mail::Uid first_uid = 0;  // That it can have in the INBOX. 0 until someone sets about posting it.
};

struct Warned {
  static constexpr codec::Format format{"quota warning", 1};
  static auto fields(auto& self) { return std::tie(self.level, self.used, self.owed); }

  std::uint32_t level = 0;  // Only those above it are armed.
  mail::Usage used;         // At the last warning.
  std::optional<OwedWarning> owed;
};

// Every write of the record counts as news. So a cached header tells whether this still holds.
struct WarnedAsOf {
  Warned warned;
  std::uint64_t news = 0;
};

std::uint64_t percent_of(const mail::Usage& used, const mail::Usage& quota) {
  return std::max(quota.bytes == 0 ? 0 : used.bytes * 100 / quota.bytes,
                  quota.messages == 0 ? 0 : used.messages * 100 / quota.messages);
}

// A raised quota arms a level as a fall in usage does, even if nobody has looked before usage rose again.
std::uint32_t level_still_held(const Warned& warned, const mail::AccountHeader& header,
                               const QuotaWarnings& warnings) {
  const std::uint64_t highest =
      std::min(percent_of(header.used, header.quota), percent_of(warned.used, header.quota)) + arming_margin;
  // It may be no level of ours, since servers and commands can differ in them.
  if (warned.level <= highest) return warned.level;
  const auto above = warnings.levels.upper_bound(static_cast<std::uint32_t>(highest));
  return above == warnings.levels.begin() ? 0 : *std::prev(above);
}

std::uint32_t level_reached(const mail::AccountHeader& header, const QuotaWarnings& warnings) {
  std::uint32_t reached = 0;
  for (const std::uint32_t level : warnings.levels) {
    if (!warnings.only_arms && level <= percent_of(header.used, header.quota)) reached = level;
  }
  return reached;
}

bool is_anything_due(const Warned& warned, const mail::AccountHeader& header, const QuotaWarnings& warnings) {
  return (warned.owed && !warnings.only_arms) || level_reached(header, warnings) > warned.level ||
         level_still_held(warned, header, warnings) < warned.level;
}

// A tombstone must stay bare.
Result<Warned> warned_in(mail::AccountEdit& edit) {
  if (edit.header.closed) return fail(Errc::no_account, "the account is gone");
  return TRY(edit.draft.find<Warned>(warned_key)).value_or(Warned());
}

void store_warned(mail::AccountEdit& edit, const Warned& warned) {
  edit.draft.put(warned_key, warned);
  edit.is_news = true;
}

Result<WarnedAsOf> move_level(mail::Account& account, const QuotaWarnings& warnings) {
  const auto id = mail::BlobId::draw(account.context().ports().random);
  WarnedAsOf now;
  TRY(account.update([&](mail::AccountEdit& edit) -> Result<void> {
    const mail::AccountHeader& header = edit.header;
    now = {TRY(warned_in(edit)), header.news};
    const std::uint32_t held = level_still_held(now.warned, header, warnings);
    if (const std::uint32_t reached = level_reached(header, warnings); reached > held) {
      now.warned = {reached, header.used, OwedWarning{id, reached, header.quota}};
    } else if (held < now.warned.level) {
      now.warned.level = held;
      if (held == 0) now.warned.owed.reset();
    } else {
      return {};
    }
    store_warned(edit, now.warned);
    ++now.news;
    return {};
  }));
  return now;
}

Result<void> clear_debt(mail::Account& account, const mail::BlobId& id) {
  return account.update([&](mail::AccountEdit& edit) -> Result<void> {
    Warned warned = TRY(warned_in(edit));
    if (!warned.owed || warned.owed->id != id) return {};
    warned.owed.reset();
    store_warned(edit, warned);
    return {};
  });
}

// A message that has left the INBOX since may have been the warning. It then counts as read.
Result<std::optional<mail::Uid>> first_uid_of_warning(mail::Account& account, const mail::BlobId& id,
                                                      mail::Uid offered) {
  mail::Uid first = 0;
  TRY(account.update([&](mail::AccountEdit& edit) -> Result<void> {
    first = 0;  // An earlier run of this edit may have seen an outdated debt.
    Warned warned = TRY(warned_in(edit));
    if (!warned.owed || warned.owed->id != id) return {};
    if (warned.owed->first_uid == 0) {
      warned.owed->first_uid = offered;
      store_warned(edit, warned);
    }
    first = warned.owed->first_uid;
    return {};
  }));
  if (first == 0) return std::nullopt;
  if (first != offered) faults::probe<"delivery.warning_is_taken_over">();
  const mail::MailboxView inbox =
      TRY(mail::MailboxView::open(account.context(), mail::MailboxRef::inbox_of(account.id())));
  if (!(mail::UidSet::between(first, inbox.header().uid_next - 1) - inbox.uids()).empty())
    return std::nullopt;
  return first;
}

Result<void> post_warning(mail::Account& account, const OwedWarning& owed, const mail::Usage& used,
                          const std::string& hostname) {
  mail::Context& context = account.context();
  const QuotaWarningText text{
      TRY(account.recall_header()).name, owed.level, used, owed.quota, owed.id, hostname, context.now()};
  bool is_ours = false;
  const auto write = [&](const jobs::Notice::Sink& sink) -> Result<void> {
    is_ours = true;
    sink(text.as_mail());
    return {};
  };
  TRY(post_notice(context, {account.id(), owed.id,
                            std::bind_front(first_uid_of_warning, std::ref(account), owed.id), write}));
  if (is_ours)
    context.ports().log.info("quota_warning", {{"user", text.user}, {"percent", std::to_string(owed.level)}});
  return clear_debt(account, owed.id);
}

//   After     Durable                                 The next look
//   1 owe     the new level, and a warning as owed    goes on with 2
//   2 agree   and the first UID that it can have      goes on with 3
//   3 commit  and the warning                         finds it, or a gap among those UIDs, and adds none
//   4 clear   the level and the warning, and no debt  does nothing
//
// Step 1 compares usage and level inside one guarded write, so of all rivals only one owes the warning. Any
// of them may post it; see post_notice().
Result<WarnedAsOf> settle_warnings(mail::Account& account, const QuotaWarnings& warnings) {
  const FreeingSpace freeing(false);  // Though an expunge may have led here.
  for (int round = 0; round < max_warning_rounds; ++round) {
    const WarnedAsOf now = TRY(move_level(account, warnings));
    if (!now.warned.owed || warnings.only_arms) return now;
    TRY(tolerate(Errc::busy, post_warning(account, *now.warned.owed, now.warned.used, warnings.hostname)));
  }
  return fail(Errc::busy, "a quota warning has to wait, since the INBOX is locked or keeps changing");
}

class QuotaWatcher : Pinned {
 public:
  explicit QuotaWatcher(QuotaWarnings warnings) : warnings_(std::move(warnings)) {}

  Result<void> follow_change(mail::Account& account, bool has_removed_mail) {
    const Shield shield;  // A command ends as soon as its own change is made.
    // A look that was under way may have been too early for this change.
    for (int round = 0; round < max_warning_rounds; ++round) {
      if (!needs_look(account.id(), TRY(account.recall_header()), has_removed_mail)) break;
      TRY(account.context().once_at_a_time("quota warning", mail::account_object(account.id()),
                                           [&] { return look(account); }));
    }
    return {};
  }

 private:
  bool needs_look(const mail::AccountId& id, const mail::AccountHeader& header, bool has_removed_mail) {
    if (header.quota == mail::Usage()) return false;
    const WarnedAsOf* known = known_.use(id);
    if (known != nullptr && known->news == header.news)
      return is_anything_due(known->warned, header, warnings_);
    const bool was_warned = known != nullptr && known->warned.level > 0;
    return has_removed_mail || was_warned || level_reached(header, warnings_) > 0;
  }

  Result<void> look(mail::Account& account) {
    const Result<WarnedAsOf> now = settle_warnings(account, warnings_);
    account.context().note_if_damaged(account.id(), now);
    TRY(now);
    WarnedAsOf* known = known_.use(account.id());
    (known != nullptr ? *known : known_.add(account.id(), {})) = *now;
    if (known_.size() > account.context().limits().cached_objects + 1) known_.evict_oldest();
    return {};
  }

  QuotaWarnings warnings_;
  coord::Lru<mail::AccountId, WarnedAsOf> known_;
};

Result<bool> has_had_import(mail::Account& account) {
  std::vector<ReadOp> reads;
  for (const ObjectId& object : mail::FrontEndIndex(account, transfer::transfer_index).objects())
    reads.push_back({.object = object, .scans = {{.limit = 1}}});
  for (const Result<ObjectView>& view : account.context().store().read(reads)) {
    TRY(tolerate(Errc::not_found, view));
    if (view && !view->pages.front().entries.empty()) return true;
  }
  return false;
}

}  // namespace

void watch_quotas(mail::Context& context, QuotaWarnings warnings) {
  if (warnings.levels.empty()) return;
  context.listener() =
      [&context, earlier = context.listener(),
       watcher = std::make_shared<QuotaWatcher>(std::move(warnings))](const mail::LogGrowth& growth) {
        if (earlier) earlier(growth);
        if (growth.account == mail::public_account) return;
        // The handle keeps the header in the cache.
        context.in_background("quota warning", [watcher, account = mail::Account(context, growth.account),
                                                removes = growth.removes_mail]() mutable {
          return tolerate(Errc::no_account, watcher->follow_change(account, removes));
        });
      };
}

Result<bool> review_quota(mail::Account& account, QuotaWarnings warnings) {
  if (account.id() == mail::public_account) return false;
  KeyValues found = TRY(account.read({warned_key})).keys;
  const auto header = TRY(codec::decode<mail::AccountHeader>(found[mail::account_key::header]));
  const std::uint64_t percent = percent_of(header.used, header.quota);
  if (warnings.levels.empty()) return percent >= usual_nearness;
  const Warned warned = found.contains(warned_key) ? TRY(codec::decode<Warned>(found[warned_key])) : Warned();
  if (is_anything_due(warned, header, warnings)) {
    // Its move may not be over, and a warning would take a UID that the old server is about to give out.
    if (!warned.owed && TRY(has_had_import(account))) warnings.only_arms = true;
    TRY(settle_warnings(account, warnings));
  }
  return percent >= *warnings.levels.begin();
}

}  // namespace restante::delivery
