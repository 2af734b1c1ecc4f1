#include "core/jobs/last_runs.h"

#include <array>
#include <utility>

#include "core/jobs/records.h"
#include "io/scheduler.h"

namespace restante::jobs {
namespace {

constexpr std::array routine_keys = {"backup", "scrub", "retention"};

const char* key_of(Routine routine) { return routine_keys.at(std::to_underlying(routine)); }
ObjectId last_runs_object() { return {Pool::index, admin_space, "last-runs"}; }

// It has no guard, so it also replaces a damaged record. One that lands late shows an older run until the
// next.
Result<void> write_run(mail::Context& context, Routine routine, const LastRun& run) {
  if (!TRY(context.format().load(false))) return {};  // Checking an empty pool must not make it a store.
  const FreeingSpace freeing;                         // A full store can be backed up and scrubbed.
  return without_value(context.store().write_one(
      {.object = last_runs_object(), .keys = {{key_of(routine), codec::encode(run)}}}));
}

}  // namespace

void record_run(mail::Context& context, Routine routine, LastRun run) {
  run.ended = context.now();
  if (const Result<void> written = write_run(context, routine, run); !written)
    context.ports().log.warn("run_not_recorded",
                             {{"of", key_of(routine)}, {"error", written.error().message}});
}

Result<LastRuns> read_last_runs(mail::Context& context) {
  Result<ObjectView> view = context.store().read_one(
      {.object = last_runs_object(), .keys = {routine_keys.begin(), routine_keys.end()}});
  TRY(tolerate(Errc::not_found, view));
  if (!view) return LastRuns();
  const auto run_of = [&](Routine routine) {
    return codec::decode<LastRun>(view->keys[key_of(routine)]).value_or(LastRun());
  };
  return LastRuns{run_of(Routine::backup), run_of(Routine::scrub), run_of(Routine::retention)};
}

}  // namespace restante::jobs
