#include "core/placement/placed_store.h"

#include <algorithm>

#include "core/placement/check.h"
#include "faults/faults.h"
#include "io/task_group.h"

namespace restante::placement {
namespace {

using State = Status::State;

constexpr Duration check_interval = 1min;
constexpr Duration status_interval = 500ms;  // Any loop of the process may be the first to learn of a move.
constexpr std::size_t max_confirmed = 16'384;
// Begins the cursors of a listing that has gone on from the index pool to the system pool.
constexpr std::string_view in_system_pool = "system:";

bool is_system(const ObjectId& object) { return is_system_space(object.pool, object.space); }

// Callers give other codes a meaning, such as "no such user".
Result<void> as_unavailable(const Result<void>& checked) {
  return checked ? checked : fail(Errc::unavailable, checked.error().message);
}

}  // namespace

Result<void> PlacedStore::check() { return judge(check_placement(pools_)); }

Result<void> PlacedStore::while_placed(Log& log, const std::function<void()>& stop,
                                       const std::function<Result<void>()>& serve) {
  TRY(check_unless_unreadable(log));
  Result<void> kept;
  const Result<void> served = with_tasks([&](TaskGroup& tasks) {
    tasks.spawn([&] {
      kept = keep_checking(log);
      if (!kept) stop();
    });
    return serve();
  });
  return kept ? served : kept;
}

Result<void> PlacedStore::check_unless_unreadable(Log& log) {
  const Result<void> checked = check();
  if (checked || loss_) return checked;
  faults::probe<"placement.unknown">();
  status_->note(State::unknown);
  log.warn("system_placement_unknown", {{"error", checked.error().message}});
  return {};
}

Result<void> PlacedStore::keep_checking(Log& log) {
  for (Instant due = deadline_in(check_interval); sleep_for(status_interval);) {
    if (status_->state() != State::lost && deadline_in(0s) < due) continue;
    due = deadline_in(check_interval);
    if (const Result<void> checked = check_unless_unreadable(log); !checked) {
      log.warn("system_placement_lost", {{"error", checked.error().message}});
      return checked;
    }
  }
  return {};
}

Result<void> PlacedStore::judge(const Result<Place>& live) {
  if (!live && is_contradiction(live.error())) loss_ = loss_.value_or(live.error());
  if (live && !place_) place_ = *live;
  if (!loss_ && live && *live != *place_)
    loss_ = Error{Errc::busy, "the store-wide state has moved to " + live->text()};
  if (!loss_ && status_->state() == State::lost)
    loss_ = Error{Errc::busy, "another thread has seen the store-wide state move"};
  if (loss_) {
    status_->note(State::lost);
    return std::unexpected(*loss_);
  }
  status_->note(TRY(live).system_pool ? State::system_pool : State::index_pool);
  return {};
}

Result<void> PlacedStore::find_place() {
  if (loss_) return fail(Errc::unavailable, loss_->message);
  return place_ ? Result<void>() : as_unavailable(check());
}

// With the mark, since a pool that has been deleted or emptied answers that nothing exists.
Result<void> PlacedStore::confirm() { return as_unavailable(judge(recheck_placement(pools_))); }

Result<PlacedStore::Route> PlacedStore::route(const ObjectId& object) {
  if (!is_system(object)) return Route{pools_.main.get(), object};
  TRY(find_place());
  return Route{&home(), {Pool::index, place_->stored_space(object.space), object.name}};
}

template <class Op, class Answer>
std::vector<Result<Answer>> PlacedStore::perform(
    std::span<const Op> ops, std::vector<Result<Answer>> (ObjectStore::*call)(std::span<const Op>)) {
  if (std::ranges::none_of(ops, is_system, &Op::object)) return (*pools_.main.*call)(ops);

  std::vector<Op> system_ops;
  std::vector<Op> other_ops;
  for (const Op& op : ops) (is_system(op.object) ? system_ops : other_ops).push_back(op);
  std::vector<Result<Answer>> others;
  if (!other_ops.empty()) others = (*pools_.main.*call)(other_ops);

  std::vector<Result<Answer>> own;
  if (const Result<void> found = find_place()) {
    for (Op& op : system_ops) op.object.space = place_->stored_space(op.object.space);
    own = (home().*call)(system_ops);
    confirm_answers(system_ops, own);
  } else {
    own.assign(system_ops.size(), std::unexpected(found.error()));
  }

  std::vector<Result<Answer>> answers;
  answers.reserve(ops.size());
  auto next_own = own.begin();
  auto next_other = others.begin();
  for (const Op& op : ops) answers.push_back(std::move(is_system(op.object) ? *next_own++ : *next_other++));
  return answers;
}

// A refusal tells of the object too, so it needs confirming as much as a success.
void PlacedStore::confirm_answers(std::span<const WriteOp> /*ops*/, std::vector<Result<Version>>& answers) {
  const auto is_unknown = [](const Result<Version>& it) { return failed_with(it, Errc::outcome_unknown); };
  if (std::ranges::all_of(answers, is_unknown)) return;
  const Result<void> confirmed = confirm();
  if (confirmed) return;
  if (loss_) faults::probe<"placement.write_at_abandoned_place">();
  for (Result<Version>& answer : answers) {
    if (is_unknown(answer)) continue;
    answer = fail(answer ? Errc::outcome_unknown : Errc::unavailable, confirmed.error().message);
  }
}

void PlacedStore::confirm_answers(std::span<const ReadOp> ops, std::vector<Result<ObjectView>>& answers) {
  std::vector<std::size_t> news;
  for (std::size_t i = 0; i < ops.size(); ++i) {
    if (failed_with(answers[i], Errc::unavailable)) continue;
    const auto known = confirmed_.find(ops[i].object);
    if (!answers[i] || known == confirmed_.end() || known->second != answers[i]->version) news.push_back(i);
  }
  if (news.empty()) return;
  const Result<void> confirmed = confirm();
  if (loss_) faults::probe<"placement.read_at_abandoned_place">();
  if (confirmed_.size() > max_confirmed) confirmed_.clear();
  for (const std::size_t i : news) {
    if (!confirmed) answers[i] = std::unexpected(confirmed.error());
    if (answers[i]) confirmed_[ops[i].object] = answers[i]->version;
  }
}

std::vector<Result<Version>> PlacedStore::write(std::span<const WriteOp> ops) {
  return perform(ops, &ObjectStore::write);
}

std::vector<Result<ObjectView>> PlacedStore::read(std::span<const ReadOp> ops) {
  return perform(ops, &ObjectStore::read);
}

// Only RADOS has a system pool, and there every answer is settled.
Result<void> PlacedStore::sync(Site site) { return pools_.main->sync(site); }

Result<Listing> PlacedStore::list(const ListOp& op) {
  if (op.pool == Pool::data || (op.space && !is_system_space(op.pool, *op.space)))
    return pools_.main->list(op);
  TRY(find_place());
  ListOp stored = op;
  if (op.space) stored.space = place_->stored_space(*op.space);
  Listing listing = TRY(op.space ? home().list(stored) : list_all_spaces(stored));
  TRY(confirm());

  std::erase_if(listing.objects, [this](const ObjectId& object) {
    const std::optional<StoredSpace> space = StoredSpace::parse(object.space);
    return object.space == own_space || (space && space->generation != place_->generation);
  });
  for (ObjectId& object : listing.objects) {
    if (const auto space = StoredSpace::parse(object.space)) object.space = space->space;
  }
  return listing;
}

Result<Listing> PlacedStore::list_all_spaces(ListOp op) {
  if (!op.cursor.starts_with(in_system_pool)) {
    Listing listing = TRY(pools_.main->list(op));
    if (!listing.cursor && place_->system_pool) listing.cursor = in_system_pool;
    return listing;
  }
  if (!place_->system_pool) return Listing();  // The cursor was saved before a revert.
  op.cursor.erase(0, in_system_pool.size());
  Listing listing = TRY(pools_.system->list(op));
  std::erase_if(listing.objects, [](const ObjectId& object) { return !is_system(object); });
  if (listing.cursor) listing.cursor->insert(0, in_system_pool);
  return listing;
}

Result<void> PlacedStore::lock(const LockOp& op) {
  const Route to = TRY(route(op.object));
  LockOp routed = op;
  routed.object = to.object;
  return to.store->lock(routed);
}

Result<std::unique_ptr<Watch>> PlacedStore::watch(const ObjectId& object) {
  const Route to = TRY(route(object));
  return to.store->watch(to.object);
}

Result<void> PlacedStore::notify(const ObjectId& object) {
  const Route to = TRY(route(object));
  return to.store->notify(to.object);
}

}  // namespace restante::placement
