#include "core/jobs/learning/queue.h"

#include "core/jobs/alarm.h"

namespace restante::jobs::learning {
namespace {

bool any_hint(const std::string& /*hint*/) { return true; }

}  // namespace

std::unexpected<Error> no_such_job() { return fail(Errc::not_found, "there is no such learning job"); }

Queue::Queue(mail::Context& context)
    : context_(context), records_(context, queue_name), entries_(context.store(), admin_space, queue_name) {}

Result<Queue::Listed> Queue::find(const JobId& id) {
  const Claims::ClaimState claimed = TRY(Claims(context_, id.account).look_up(id.copy));
  if (!claimed.claim || !claimed.is_live()) return no_such_job();
  const std::optional<Job> job = TRY(records_.find(id.text()));
  if (!job) return no_such_job();
  return Listed{id, claimed.account_name, claimed.claim->copy.size, *job};
}

Result<void> Queue::visit_if_live(const JobId& id, const Visitor& visit) {
  const Result<Listed> listed = find(id);
  if (listed) visit(*listed);
  return tolerate(Errc::not_found, listed);
}

Result<void> Queue::for_each(const Visitor& visit) {
  return records_.for_each(any_hint, [&](const std::string& text, const Job&) {
    const std::optional<JobId> id = JobId::parse(text);
    return id ? visit_if_live(*id, visit) : Result<void>();
  });
}

Result<void> Queue::for_each_of(const mail::AccountId& account, const Visitor& visit) {
  for (const Claim& claim : TRY(Claims(context_, account).list()))
    TRY(visit_if_live({account, claim.copy.id}, visit));
  return {};
}

// The entry is the request. A worker that meets it first carries it out, so none takes it for a stale one.
Result<void> Queue::retry(const JobId& id) {
  const Job before = TRY(find(id)).job;
  const Entry entry{context_.now(), id.text(), before.generation + 1};
  TRY(entries_.move(entry_of(id, before), entry));
  Alarm::ring(context_, queue_name);
  return tolerate(Errc::not_found, begin_generation(entry));  // It may be done by now.
}

Result<Job> Queue::begin_generation(const Entry& entry) {
  return records_.update(entry.id, [&](std::optional<Job>& job) -> Result<void> {
    if (!job) return no_such_job();
    if (job->generation >= entry.generation) return {};
    job->generation = entry.generation;
    job->due = entry.due;
    job->is_dead = false;
    job->attempts = 0;
    return {};
  });
}

Result<void> Queue::remove(const JobId& id) {
  if (!TRY(Claims(context_, id.account).look_up(id.copy)).claim) return no_such_job();
  return discard_with_entries(id);  // Its settled writes come after the one that ends the claim.
}

Result<bool> Queue::discard(const JobId& id, Claim::State furthest) {
  const std::optional<Claim> claim = TRY(Claims(context_, id.account).end(id.copy, furthest));
  if (claim && claim->state != Claim::State::ended) return false;
  TRY(remove_remains(id, claim));
  return true;
}

Result<void> Queue::discard_with_entries(const JobId& id, Claim::State furthest) {
  const std::optional<Claim> claim = TRY(Claims(context_, id.account).end(id.copy, furthest));
  if (claim && claim->state != Claim::State::ended) return {};
  const Result<std::optional<Job>> job = records_.find(id.text());
  TRY(tolerate(Errc::corrupt, job));
  if (const std::optional<Job> known = job.value_or(std::nullopt)) TRY(entries_.remove(entry_of(id, *known)));
  if (claim) TRY(entries_.remove(held_entry(id, *claim)));
  return remove_remains(id, claim);
}

Result<void> Queue::remove_remains(const JobId& id, const std::optional<Claim>& claim) {
  TRY(records_.remove(id.text()));
  if (!claim) return {};
  TRY(remove_blobs(context_.store(), id.account, {&claim->copy, 1}));
  return Claims(context_, id.account).erase(id.copy);
}

Result<void> Queue::rebuild() {
  Result<void> result;
  // Not Records::rebuild(), which passes over the empty object that a late first write leaves.
  for (const std::string& text : TRY(RecordObjects(context_, queue_name).list_pool())) {
    const std::optional<JobId> id = JobId::parse(text);
    if (!id) continue;
    const Result<void> restored = restore(*id);
    if (result && !restored) result = fail(text, restored.error());
    TRY(sleep_for(0s));
  }
  TRY(drop_stray_entries());
  TRY(records_.for_each(any_hint, [](const std::string&, const Job&) { return Result<void>(); }));  // Prunes.
  Alarm::ring(context_, queue_name);
  return result;
}

// Its record has been seen, so a claim that is missing now is gone for good.
Result<void> Queue::restore(const JobId& id) {
  const Claims::ClaimState claimed = TRY(Claims(context_, id.account).look_up(id.copy));
  if (!claimed.claim || claimed.claim->state == Claim::State::ended) return discard_with_entries(id);
  if (!claimed.is_live()) return {};
  TRY(records_.refresh_hint(id.text()));
  const std::optional<Job> job = TRY(records_.find(id.text()));
  if (!job || job->is_dead) return {};
  const bool may_yet_be_refused = job->generation == 0 && job->attempts == 0;
  return entries_.add(may_yet_be_refused ? held_entry(id, *claimed.claim) : entry_of(id, *job));
}

// A worker drops these too, but only when they are due, and only if there is one.
Result<void> Queue::drop_stray_entries() {
  for (bool has_more = true; has_more;) {
    const std::vector<Entry> first = TRY(entries_.due(WallTime::max(), object_limits::page_entries));
    has_more = false;
    for (const Entry& entry : first) {
      const std::optional<JobId> id = JobId::parse(entry.id);
      if (!id || TRY(Claims(context_, id->account).look_up(id->copy)).claim) continue;
      TRY(entries_.remove(entry));
      has_more = first.size() == object_limits::page_entries;
    }
  }
  return {};
}

}  // namespace restante::jobs::learning
