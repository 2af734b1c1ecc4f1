#include "core/metrics/metered_store.h"

namespace restante::metrics {
namespace {

template <class T>
void tally(const Result<T>& answer, Meters::Outcomes& outcomes) {
  ++outcomes.all;
  // A missing object or a lock that is taken is an answer like any other.
  if (answer || failed_with(answer, Errc::not_found) || failed_with(answer, Errc::busy)) return;
  const bool is_conflict = failed_with(answer, Errc::conflict) || failed_with(answer, Errc::exists);
  ++(is_conflict ? outcomes.conflicts : outcomes.failures);
}

template <class T>
void tally(const std::vector<Result<T>>& answers, Meters::Outcomes& outcomes) {
  for (const Result<T>& answer : answers) tally(answer, outcomes);
}

}  // namespace

template <class Call>
std::invoke_result_t<Call> MeteredStore::metered(StoreCall kind, const Call& call) {
  const Instant began = clock_.now();
  auto answer = call();
  Meters::Outcomes outcomes;
  tally(answer, outcomes);
  meters_.note_store_call(kind, outcomes, clock_.now() - began);
  return answer;
}

std::vector<Result<Version>> MeteredStore::write(std::span<const WriteOp> ops) {
  return metered(StoreCall::write, [&] { return store_.write(ops); });
}

std::vector<Result<ObjectView>> MeteredStore::read(std::span<const ReadOp> ops) {
  return metered(StoreCall::read, [&] { return store_.read(ops); });
}

Result<void> MeteredStore::sync(Site site) {
  return metered(StoreCall::sync, [&] { return store_.sync(site); });
}

Result<Listing> MeteredStore::list(const ListOp& op) {
  return metered(StoreCall::list, [&] { return store_.list(op); });
}

Result<void> MeteredStore::lock(const LockOp& op) {
  return metered(StoreCall::lock, [&] { return store_.lock(op); });
}

Result<std::unique_ptr<Watch>> MeteredStore::watch(const ObjectId& object) {
  return metered(StoreCall::watch, [&] { return store_.watch(object); });
}

Result<void> MeteredStore::notify(const ObjectId& object) {
  return metered(StoreCall::notify, [&] { return store_.notify(object); });
}

}  // namespace restante::metrics
