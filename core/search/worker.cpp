#include "core/search/worker.h"

#include "core/mail/pack/packer.h"
#include "core/search/indexer.h"

namespace restante::search {
namespace {

using Entry = coord::DueQueue::Entry;

constexpr std::uint32_t entries_at_once = 256;

Result<bool> advance_packs(mail::Account& account, Task task) {
  if (task == Task::repack || task == Task::settle) TRY(reclaim_dead_bytes(account));
  return task == Task::repack ? true : pack_new_mail(account, task == Task::settle);
}

// Packing comes first, so that the index reads a few blocks in place of each message. Neither's failure holds
// up the other. Returns whether nothing remains to do.
Result<bool> advance(Service& service, mail::Account& account, Task& task) {
  const Options& options = service.options();
  Result<bool> packed = true;
  if (options.packs) {
    packed = advance_packs(account, task);
    service.context().note_if_damaged(account.id(), packed);
  }
  if (task == Task::repack || task == Task::settle || !options.indexes || is_cancelled()) return packed;
  return TRY(advance_index(service, account, task)) ? packed : false;
}

// The entry is put off before the work, to a time that no request has. So one that is added meanwhile stays,
// and a crash or a failure leads to another try. Returns whether the account needs another turn.
Result<bool> take_turn(Service& service, const Entry& entry) {
  mail::Context& context = service.context();
  coord::DueQueue queue = service.queue();
  const WallTime now = due_at(context.now(), service.options());
  const Entry put_off{now + service.options().poll + 1ms, entry.id, entry.generation};
  Task task = Task::update;
  for (const Task other : {Task::mend, Task::purge, Task::repack, Task::settle}) {
    if (entry.generation == std::to_underlying(other)) task = other;
  }
  const FreeingSpace freeing(task == Task::repack);
  TRY(queue.move(entry, put_off));

  mail::Account account(context, mail::AccountId::from_hex(entry.id).value_or(mail::AccountId()));
  const Result<bool> done = advance(service, account, task);
  if (failed_with(done, Errc::busy)) return false;
  if (done == false) {
    TRY(queue.move(put_off, {now, entry.id, std::to_underlying(task)}));
    return true;
  }
  if (done || failed_with(done, Errc::no_account) || failed_with(done, Errc::unsupported))
    TRY(queue.remove(put_off));
  TRY(tolerate(Errc::no_account, done));
  return false;
}

// Returns whether more is due.
bool work_through_queue(Service& service) {
  const auto warn = [&](std::string_view account, const Error& error) {
    if (!is_cancelled())
      service.context().ports().log.warn("indexing_failed", {{"account", account}, {"error", error.message}});
  };
  const Result<std::vector<Entry>> due = service.queue().due(service.context().now(), entries_at_once);
  if (!due) warn("", due.error());
  bool has_more = false;
  for (const Entry& entry : due.value_or(std::vector<Entry>())) {
    if (is_cancelled()) break;
    const Result<bool> turn = take_turn(service, entry);
    if (!turn) warn(entry.id, turn.error());
    has_more = has_more || (turn && (*turn || due->size() == entries_at_once));
  }
  return has_more;
}

}  // namespace

void index_in_background(Service& service) {
  while ((service.options().indexes || service.options().packs) && !is_cancelled()) {
    if (!work_through_queue(service)) (void)service.wait_for_work(deadline_in(service.options().poll));
  }
}

}  // namespace restante::search
