#include "core/chunks/migration.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/chunks/copy_plan.h"
#include "faults/faults.h"
#include "io/counted.h"
#include "io/task_group.h"

namespace restante::chunks {
namespace {

constexpr Duration first_retry = 1s;
constexpr Duration volume_poll = 200ms;
constexpr std::uint64_t small_files = 16UZ << 10;  // The mark and the wait times.

}  // namespace

Migration::Migration(const Ports& ports, ChunkStore& store, const std::string& root, const Options& options,
                     Witnesses* peers)
    : ports_(ports),
      store_(store),
      root_(root),
      options_(options),
      peers_(peers),
      turn_(ports, root),
      wait_times_(ports, store.files(), root) {}

void Migration::hurry(std::uint64_t bytes_per_second) {
  options_.migration.bytes_per_second = bytes_per_second;
  is_hurried_ = is_called_ = true;
  called_.wake_all();
  if (progress_.obstacle) progress_.phase = Phase::starting;
  progress_.obstacle.reset();
}

void Migration::run() {
  for (Duration backoff = first_retry; !is_cancelled();) {
    is_called_ = false;
    progress_.obstacle.reset();
    const Result<Pause> passed = pass();
    if (store_.failure() || is_cancelled()) break;

    const Pause pause = passed ? *passed : Pause{Phase::retrying, backoff, passed.error()};
    backoff = passed ? first_retry : std::min(2 * backoff, options_.migration.second_look);
    // A passing fault keeps the turn, lest a neighbour take the room that the rest of the copies need.
    if (passed ? pause.duration > 0s : failed_with(passed, Errc::unavailable)) turn_.give_back();
    turn_.give_back_if_idle();
    if (pause.phase == Phase::finished || (!is_called_ && pause.duration > 0s)) announce(pause);
    if (pause.phase == Phase::finished) break;
    (void)called_.wait_until([this] { return is_called_; }, deadline_in(pause.duration));
  }
  turn_.give_back();
}

Result<Migration::Pause> Migration::pass() {
  TRY(store_.recover());
  const Environments& found = store_.environments();
  if (!found.retired.empty()) {
    progress_.phase = Phase::deleting;
    TRY(store_.reap(progress_.bytes_returned));
    ports_.log.info("chunk_space_returned", {{"bytes", std::to_string(progress_.bytes_returned)}});
  }
  if (!found.has_live) {
    if (progress_.phase != Phase::idle) TRY(wait_times_.forget());
    return Pause{Phase::finished};
  }
  if (is_hurried_) store_.leave_lmdb();
  if (store_.is_on_lmdb()) return Pause{Phase::on_lmdb, Duration::max()};
  if (!found.strays.empty()) return blocked(Phase::needs_operator, Errc::exists, found.strays.front());
  if (!options_.migration.copies)
    return blocked(Phase::paused, Errc::invalid, "copying is paused by chunks.migration.copy");
  return pass_over_live();
}

Result<Migration::Pause> Migration::pass_over_live() {
  TRY(wait_times_.begin());
  TRY(take_turn());
  const Survey survey = TRY(take_survey(store_));
  progress_.unusable_count = survey.unusable.size();
  progress_.unusable.clear();
  for (const Unusable& record : survey.unusable) {
    if (progress_.unusable.size() < Refusals::most_named) progress_.unusable.push_back(record.describe());
  }
  if (TRY(copy_what_fits(survey))) return Pause{};
  // Two copies of everything must not keep new chunks out, for hours or for good.
  const bool is_tight = TRY(store_.files().reserve().available()) < 2 * space_to_leave(survey);
  if (!survey.uncopied.empty()) {
    if (!is_tight || peers_ != nullptr || is_hurried_ || survey.copied.empty()) return shed(survey);
    return give_room_back(survey);
  }

  const Duration left = options_.migration.retention - wait_times_.since_copying();
  if (left > 0s && !is_hurried_ && !is_tight)
    return Pause{Phase::retaining, std::min(left, options_.migration.second_look)};
  return finish(survey, 0s);
}

Result<bool> Migration::copy_what_fits(const Survey& survey) {
  const std::uint64_t available = TRY(store_.files().reserve().available());
  const std::uint64_t room = available - std::min(available, space_to_leave(survey));
  const std::vector<SizedChunk> plan = plan_copies(survey.uncopied, room, peers_);
  if (peers_ != nullptr) {
    std::uint64_t owed = 0;
    for (const SizedChunk& chunk : survey.uncopied)
      owed += peers_->nearness_to(chunk.address).is_outside_group ? 0 : space_for(chunk.bytes);
    peers_->set_room_aside(owed);
  }

  const std::uint64_t before = progress_.chunks_copied;
  const Result<void> copied = in_batches(Phase::copying, plan, [this](Batch batch) -> Result<void> {
    TRY(store_.copy(addresses_of(batch), options_.migration.headroom_bytes));
    for (const SizedChunk& chunk : batch) {
      if (!store_.files().claims(chunk.address)) continue;  // It was rotten, or has been removed.
      ++progress_.chunks_copied;
      progress_.bytes_copied += chunk.bytes;
    }
    return {};
  });
  // Others use the disk too. The next pass sees what fits then.
  TRY(progress_.chunks_copied > before ? tolerate(Errc::no_space, copied) : copied);
  if (plan.empty()) return false;
  const bool is_fruitless = progress_.chunks_copied == before;
  if (std::exchange(fruitless_, is_fruitless ? std::optional(plan.front().address) : std::nullopt) ==
          plan.front().address &&
      is_fruitless) {
    return fail(Errc::corrupt, fmt::format("{}/{} is damaged: it lists {}, and cannot find it", root_,
                                           live_environment, plan.front().address.hex()));
  }
  return true;
}

Result<Migration::Pause> Migration::give_room_back(const Survey& survey) {
  faults::probe<"chunks.give_room_back">();
  TRY(in_batches(Phase::deleting, survey.copied,
                 [this](Batch batch) { return store_.uncopy(addresses_of(batch)); }));
  return short_of_space(TRY(take_survey(store_)), "");
}

Result<Migration::Pause> Migration::shed(const Survey& survey) {
  if (peers_ == nullptr) return short_of_space(survey, "");
  if (store_.environments().is_linked) return short_of_space(survey, "a linked environment is never retired");
  const std::vector<Address> left = addresses_of(survey.uncopied);
  if (const Result<void> narrowed = peers_->narrow(left); !narrowed)
    return short_of_space(survey, narrowed.error().message);

  const MigrationOptions& times = options_.migration;
  const Duration wait = std::max(times.hold + peers_->wave() * times.wave - wait_times_.since_start(),
                                 times.retention - wait_times_.since_copying());
  if (wait > 0s) {
    const auto minutes = std::chrono::ceil<std::chrono::minutes>(wait).count();
    Pause pause =
        TRY(short_of_space(survey, fmt::format("peers are asked to take over in {} minutes", minutes)));
    pause.phase = Phase::holding;
    pause.duration = std::min(wait, std::max(pause.duration, wait / 8));
    return pause;
  }

  // This first asking spares the disk a verification that nothing would come of.
  turn_.give_back();
  progress_.phase = Phase::asking_peers;
  const Instant asked_at = ports_.clock.now();
  if (const Result<Instant> cleared = peers_->clear(left); !cleared)
    return short_of_space(survey, cleared.error().message);
  const Duration asking_time = ports_.clock.now() - asked_at;
  TRY(take_turn());
  return finish(survey, asking_time);
}

// What `survey` has as uncopied is all that may go: every check is asked about exactly that.
Result<Migration::Pause> Migration::finish(const Survey& survey, Duration asking_time) {
  if (!options_.migration.retires)
    return blocked(Phase::held_back, Errc::invalid, "retirement is held back by chunks.migration.retire");
  const bool is_linked = store_.environments().is_linked;
  const bool verifies = !is_linked || ports_.clock.now() > link_verified_until_;
  if (verifies) TRY(verify(survey));
  Instant expiry = deadline_in(options_.migration.proof_lifetime + 2 * asking_time);

  if (!survey.uncopied.empty()) {
    progress_.phase = Phase::asking_peers;
    const Result<Instant> cleared = peers_->clear(addresses_of(survey.uncopied));
    if (!cleared) return short_of_space(survey, cleared.error().message);
    expiry = std::min(expiry, *cleared);
  }
  // Also finds what another program has written to the environment meanwhile.
  const Survey now = TRY(take_survey(store_));
  const auto is_saved = [this](const Unusable& record) { return saved_.contains(record.key); };
  if (!std::ranges::includes(survey.uncopied, now.uncopied, {}, &SizedChunk::address, &SizedChunk::address) ||
      !std::ranges::all_of(now.unusable, is_saved)) {
    faults::probe<"chunks.store_outruns_proof">();
    return Pause{};
  }
  if (is_linked) {
    if (verifies) link_verified_until_ = deadline_in(24h);
    return blocked(
        Phase::needs_operator, Errc::exists,
        fmt::format("all chunks are in files, but {}/{} is behind a symbolic link, and so is never "
                    "retired: stop the server, and remove it by hand",
                    root_, live_environment));
  }
  TRY(tolerate(Errc::timed_out, retire(now, expiry)));  // The next pass makes a new proof.
  return Pause{};
}

// A name proves neither the bytes behind it nor that it would survive a power cut.
Result<void> Migration::verify(const Survey& survey) {
  for (const Unusable& record : survey.unusable) {
    if (saved_.contains(record.key)) continue;
    TRY(save_unusable(ports_.disk, store_, record, options_.reserve_bytes));
    saved_.insert(record.key);
    ports_.log.warn("chunk_record_unusable",
                    {{"record", record.describe()},
                     {"saved_as", store_.files().quarantine().path_of(record.name_in_quarantine())}});
  }
  TRY(in_batches(Phase::verifying, survey.copied, [this](Batch batch) -> Result<void> {
    store_.mend(addresses_of(batch));
    return {};
  }));
  return store_.make_durable();
}

// A file that has failed since it was verified is in doubt until it has been written again, and a read that
// is about to find one holds off this check.
Result<void> Migration::retire(const Survey& survey, Instant expiry) {
  TRY(store_.retire([&](LmdbStore& lmdb) -> Result<void> {
    if (ports_.clock.now() > expiry) return fail(Errc::timed_out, "the proof has expired");
    for (const Address& address : store_.files().doubts()) {
      const auto record = TRY(lmdb.find(address.view()));
      const bool may_go =
          !record || (record->flaw != LmdbStore::Flaw::none && saved_.contains(std::string(record->key))) ||
          std::ranges::binary_search(survey.uncopied, address, {}, &SizedChunk::address);
      if (!may_go) return fail(Errc::timed_out, "a file has failed since it was verified");
    }
    return {};
  }));
  if (!survey.uncopied.empty()) faults::probe<"chunks.shed">();
  progress_.chunks_shed = survey.uncopied.size();
  ports_.log.info("chunk_environment_retired", {{"shed", std::to_string(progress_.chunks_shed)}});
  return {};
}

Result<void> Migration::take_turn() {
  while (!turn_.try_take()) {
    progress_.phase = Phase::waiting_for_volume;
    TRY(sleep_for(volume_poll));
  }
  progress_.phase = Phase::starting;
  return {};
}

// Two at a time, so that one is read and hashed while the other waits for the disk.
Result<void> Migration::in_batches(Phase phase, std::span<const SizedChunk> chunks,
                                   const std::function<Result<void>(Batch)>& work) {
  const MigrationOptions& options = options_.migration;
  const std::uint64_t most = options.bytes_per_second > 0 ? options.bytes_per_second / 4 : UINT64_MAX;
  const std::vector<Batch> batches =
      cut_into_batches(chunks, options.batch_chunks, std::min(options.batch_bytes, most));
  progress_.done = 0;
  progress_.total = chunks.size();
  Instant due = ports_.clock.now();
  return for_each_index(batches.size(), 2, [&](std::size_t number) -> Result<void> {
    progress_.phase = phase;
    const Instant start = std::max(due, ports_.clock.now());
    const std::uint64_t rate = options.bytes_per_second;
    due = start + Duration(rate > 0 ? space_for(batches[number]) * 1'000'000 / rate : 0);
    TRY(sleep_for(start - ports_.clock.now()));
    TRY(work(batches[number]));
    progress_.done += batches[number].size();
    if (phase == Phase::copying) turn_.note_progress();
    return {};
  });
}

std::uint64_t Migration::space_to_leave(const Survey& survey) const {
  std::uint64_t space = options_.reserve_bytes + options_.migration.headroom_bytes + small_files;
  for (const Unusable& record : survey.unusable)
    space += saved_.contains(record.key) ? 0 : space_for(record.bytes);
  return space;
}

Result<std::uint64_t> Migration::space_to_add(const Survey& survey) const {
  if (survey.uncopied.empty()) return 0;
  const std::uint64_t needed = space_for(survey.uncopied) + space_to_leave(survey);
  return needed - std::min(needed, TRY(store_.files().reserve().available()));
}

Result<Migration::Pause> Migration::short_of_space(const Survey& survey, std::string_view why) {
  const std::uint64_t bytes = TRY(space_to_add(survey));
  return blocked(Phase::short_of_space, Errc::no_space,
                 fmt::format("both stores are kept, since {} not fit: add {} bytes ({} MiB) of space "
                             "to the disk of {}{}{}",
                             counted(survey.uncopied.size(), "chunk does", "chunks do"), bytes,
                             (bytes + (1 << 20) - 1) >> 20, root_, why.empty() ? "" : "; ", why));
}

Migration::Pause Migration::blocked(Phase phase, Errc code, std::string why) const {
  return {phase, options_.migration.second_look, Error{code, std::move(why)}};
}

// The log hears of each change, and of a lasting obstacle every hour.
void Migration::announce(const Pause& pause) {
  const bool is_news =
      pause.phase != announced_ && (pause.phase != Phase::finished || progress_.phase != Phase::idle);
  announced_ = progress_.phase = pause.phase;
  progress_.obstacle = pause.obstacle;
  if (pause.obstacle && (is_news || ports_.clock.now() >= warn_again_at_)) {
    warn_again_at_ = deadline_in(1h);
    ports_.log.warn("chunk_migration", {{"phase", name_of(pause.phase)}, {"cause", pause.obstacle->message}});
  } else if (is_news) {
    ports_.log.info("chunk_migration", {{"phase", name_of(pause.phase)}});
  }
}

}  // namespace restante::chunks
