#include "core/undo/expiry_worker.h"

#include <algorithm>

#include "core/mail/pack/packer.h"
#include "core/mail/removed/expiry.h"
#include "faults/faults.h"

namespace restante::undo {
namespace {

using Entry = coord::DueQueue::Entry;

constexpr std::uint32_t accounts_at_once = 256;

}  // namespace

ExpiryWorker::ExpiryWorker(mail::Context& context, const Options& options)
    : context_(context), options_(options) {
  context.shortage_listener() = [this] {
    has_met_shortage_ = true;
    shortage_.wake_all();
  };
}

void ExpiryWorker::run() {
  const auto warn_of = [this](const Result<void>& result) {
    if (!result && !is_cancelled())
      context_.ports().log.warn("expiry_delayed", {{"error", result.error().message}});
  };
  const Duration pause = options_.directory.empty() ? options_.poll : std::min<Duration>(options_.poll, 1min);
  for (Instant due = deadline_in(0s); options_.expires && !is_cancelled();) {
    failed_.clear();
    if (has_met_shortage_ || deadline_in(0s) >= due) {
      due = deadline_in(options_.poll);
      warn_of(expire());
    }
    if (is_short_of_space()) {
      const Result<bool> has_freed = give_way();
      warn_of(without_value(has_freed));
      (void)sleep_for(options_.step_pause);
      has_met_shortage_ = false;  // What was refused meanwhile may have come before the step.
      if (has_freed == true) continue;
    }
    (void)shortage_.wait_until([this] { return has_met_shortage_; }, deadline_in(pause));
  }
}

bool ExpiryWorker::is_short_of_space() {
  if (has_met_shortage_ || options_.directory.empty()) return has_met_shortage_;
  return context_.ports().disk.free_bytes(options_.directory).value_or(UINT64_MAX) < options_.min_free_bytes;
}

// Rivals begin at different accounts.
Result<void> ExpiryWorker::expire() {
  for (;;) {
    const WallTime cutoff = context_.now() - context_.limits().undo_time;
    std::vector<Entry> due = TRY(removed_queue(context_).due(cutoff, accounts_at_once));
    std::erase_if(due, [this](const Entry& it) { return failed_.contains(it); });
    if (due.empty()) return {};
    std::ranges::rotate(due,
                        due.begin() + static_cast<std::ptrdiff_t>(context_.ports().random.below(due.size())));
    for (const Entry& entry : due) {
      TRY(sleep_for(0s));
      visit(entry, cutoff);
    }
  }
}

Result<bool> ExpiryWorker::give_way() {
  std::uint64_t freed = 0;
  std::set<mail::AccountId> accounts;
  while (freed < options_.step_bytes) {
    TRY(sleep_for(0s));
    const auto most = static_cast<std::uint32_t>(std::min<std::size_t>(failed_.size() + 1, accounts_at_once));
    std::vector<Entry> oldest = TRY(removed_queue(context_).due(WallTime::max(), most));
    std::erase_if(oldest, [this](const Entry& it) { return failed_.contains(it); });
    if (oldest.empty()) break;
    freed += visit(oldest.front(), oldest.front().due);
    accounts.insert(mail::AccountId::from_hex(oldest.front().id).value_or(mail::AccountId()));
  }
  // Or more mail would be given up for space that is already on its way. A failure is left to the indexer.
  for (const mail::AccountId& id : accounts) {
    mail::Account account(context_, id);
    (void)reclaim_dead_bytes(account, true);
  }
  if (freed == 0) return false;
  faults::probe<"undo.area_gives_way">();
  context_.ports().log.warn("recovery_area_gave_way", {{"bytes", std::to_string(freed)}});
  return true;
}

// One account's trouble does not hold up the others.
std::uint64_t ExpiryWorker::visit(const Entry& entry, WallTime cutoff) {
  const Result<std::uint64_t> freed = expire_removed(context_, entry, cutoff);
  context_.note_if_damaged(mail::AccountId::from_hex(entry.id), freed);
  if (freed) return *freed;
  failed_.insert(entry);
  if (!is_cancelled())
    context_.ports().log.warn("expiry_delayed", {{"account", entry.id}, {"error", freed.error().message}});
  return 0;
}

}  // namespace restante::undo
