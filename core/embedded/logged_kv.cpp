#include "core/embedded/logged_kv.h"

#include <fmt/core.h>

#include "core/codec/seal.h"
#include "core/embedded/layers.h"
#include "faults/faults.h"
#include "io/scheduler.h"

namespace restante::embedded {
namespace {

std::string sealed(const LogAnchor& anchor) {
  return codec::Place{LogAnchor::key}.seal(codec::encode(anchor));
}

std::uint64_t bytes_of(const Kv::Changes::value_type& change) {
  return change.first.size() + (change.second ? change.second->size() : 0);
}

}  // namespace

// A dead process can have left its last entry in the page cache alone, so the file is made durable first.
Result<void> LoggedKv::recover() {
  std::optional<std::string> stored = TRY(database_.kv().get(LogAnchor::key));
  TRY(tolerate(Errc::unsupported, tolerate(Errc::not_found, ports_.disk.open_log(path_))));
  Result<std::string> read = ports_.disk.read_one({.path = path_, .length = UINT64_MAX});
  if (failed_with(read, Errc::io) && options_.skips_damaged_log) read = read_what_is_left();
  TRY(tolerate(Errc::not_found, read));
  const std::optional<std::string> file = read ? std::optional(*std::move(read)) : std::nullopt;
  if (stored) codec::Place{LogAnchor::key}.unseal(*stored, false);
  const Result<std::optional<LogAnchor>> anchor = codec::decode_if_present<LogAnchor>(stored);
  TRY(tolerate(Errc::corrupt, anchor));

  Replay replay = replay_log(file, anchor.value_or(std::nullopt));
  if (!file && replay.damage.empty()) return {};
  if (!replay.damage.empty()) TRY(keep_damaged_log(file.value_or(""), replay.damage));
  if (!replay.torn.empty()) {
    ports_.log.warn("log_end_torn", {{"kept_in", options_.directory + "/lost+found"}});
    TRY(tolerate(Errc::no_space, keep_in_lost_and_found(replay.torn)));
  }
  salt_ = replay.salt;
  if (!replay.changes.empty()) faults::probe<"embedded.log_replayed">();
  take(replay.changes);
  has_file_ = true;
  end_of_log_ = ports_.clock.now();
  return {};
}

// With zeros for the blocks that the disk cannot read.
Result<std::string> LoggedKv::read_what_is_left() {
  const std::uint64_t size = TRY(ports_.disk.size_of(path_));
  std::string bytes;
  while (bytes.size() < size) {
    const std::uint64_t length = std::min<std::uint64_t>(options_.log_block_bytes, size - bytes.size());
    const Result<std::string> block = ports_.disk.read_one({path_, bytes.size(), length});
    TRY(tolerate(Errc::io, block));
    const std::size_t end = bytes.size() + length;
    bytes.append(block.value_or("")).resize(end);
  }
  return bytes;
}

Result<void> LoggedKv::keep_damaged_log(std::string_view bytes, const std::string& damage) {
  if (!options_.skips_damaged_log) {
    return fail(Errc::corrupt,
                fmt::format("{} is damaged: {}. It holds acknowledged mail, so put it back if you can. Else "
                            "`scrub --repair --skip-damaged-log` gives that up",
                            path_, damage));
  }
  ports_.log.warn("log_damaged", {{"why", damage}});
  skipped_damage_ = damage;
  return bytes.empty() ? Result<void>() : keep_in_lost_and_found(bytes);
}

Result<void> LoggedKv::keep_in_lost_and_found(std::string_view bytes) {
  const std::string directory = options_.directory + "/lost+found";
  const std::string copy = fmt::format("{}/log.{:08x}", directory, codec::crc32c(bytes));
  DiskBatch batch;
  batch.make_directory(directory).remove(copy).create(copy, bytes).sync_file_system(directory);
  return ports_.disk.apply(batch);
}

Result<std::optional<std::string>> LoggedKv::get(std::string_view key) {
  for (const Kv::Changes* changes : {&logged_, &frozen_}) {
    if (const auto change = changes->find(key); change != changes->end()) return change->second;
  }
  return database_.kv().get(key);
}

Result<void> LoggedKv::scan(std::string_view first, const Kv::Visitor& visit) {
  return scan_through(logged_, first, visit, [&](const Kv::Visitor& below_logged) {
    return scan_through(frozen_, first, below_logged, [&](const Kv::Visitor& below_frozen) {
      return database_.kv().scan(first, below_frozen);
    });
  });
}

Result<void> LoggedKv::commit(Kv::Changes& changes) {
  const Mutex::Lock lock(appending_);
  TRY(health());
  if (!has_file_ && unload_ && has_room_for_log()) TRY(open_log());
  std::string entry = ring_ ? ring_->entry_for(changes) : "";
  if (!ring_ || !ring_->could_take(entry)) {
    TRY(close_log());
    TRY(database_.commit(changes));
    changes.clear();
    return {};
  }
  if (ring_->must_grow_for(entry)) {
    TRY(database_.stop_unless(ring_->grow_for(entry)));
    entry = ring_->entry_for(changes);
  }
  if (!ring_->has_room_for(entry)) {
    faults::probe<"embedded.log_full">();
    const Mutex::Lock turn(checkpointing_);
    if (!ring_->has_room_for(entry)) TRY(checkpoint(false));
  }
  TRY(database_.stop_unless(ring_->append(entry)));
  take(changes);
  return {};
}

// Intents and tails come and go between two checkpoints. Their tombstones would slow every scan down.
void LoggedKv::take(Kv::Changes& changes) {
  for (auto at = logged_.begin(); !changes.empty();) {
    auto change = changes.extract(changes.begin());
    if (at == logged_.end() || at->first < change.key()) at = logged_.lower_bound(change.key());
    if (at != logged_.end() && at->first == change.key()) {
      logged_bytes_ -= bytes_of(*at);
      at = logged_.erase(at);
      if (!change.mapped() && is_absent_below(change.key())) continue;
    }
    logged_bytes_ += bytes_of(*logged_.insert(at, std::move(change)));
  }
}

bool LoggedKv::is_absent_below(const std::string& key) {
  if (frozen_.contains(key)) return false;
  const Result<std::optional<std::string>> stored = database_.kv().get(key);
  return stored && !*stored;
}

Result<bool> LoggedKv::tidy() {
  const bool has_work = !logged_.empty();
  if (has_work && !is_stuck()) {
    const Mutex::Lock turn(checkpointing_);
    TRY(check_room_for_checkpoint());
    if (ring_) TRY(checkpoint(false));
  }
  // After the checkpoint, so that writers wait only for what has come since.
  if (has_file_ && (ports_.clock.now() >= end_of_log_ || !has_room_for_log())) TRY(close());
  return has_work;
}

Result<void> LoggedKv::close() {
  const Mutex::Lock lock(appending_);
  if (has_file_) TRY(check_room_for_checkpoint());
  return close_log();
}

bool LoggedKv::has_room_for_log() {
  return ports_.disk.free_bytes(options_.directory).value_or(0) >= options_.room_for_log();
}

Result<void> LoggedKv::check_room_for_checkpoint() {
  // LMDB copies the page of each key that changes.
  constexpr std::uint64_t page_bytes = 4096;
  const std::uint64_t all_pages = TRY(database_.space());
  const std::uint64_t pages = std::min(logged_.size() * page_bytes, all_pages);
  if (TRY(ports_.disk.free_bytes(options_.directory)) + TRY(spare_bytes()) / 2 >= owed_bytes() + pages)
    return {};
  return fail(Errc::no_space, "no room for a checkpoint in " + options_.directory);
}

// If the file cannot be made, the commit goes to the Kv.
Result<void> LoggedKv::open_log() {
  Result<std::unique_ptr<LogRing>> ring =
      LogRing::create(ports_.disk, path_, salt_ = ports_.random.next(), options_);
  if (failed_with(ring, Errc::outcome_unknown)) return database_.stop_unless(without_value(ring));
  if (!ring) return {};
  TRY(database_.commit({{LogAnchor::key, sealed((*ring)->end().anchor)}}));
  ring_ = *std::move(ring);
  has_file_ = true;
  end_of_log_ = deadline_in(options_.log_lifetime);
  return {};
}

Result<void> LoggedKv::close_log() {
  if (!has_file_) return {};
  const Mutex::Lock turn(checkpointing_);
  TRY(checkpoint(true));
  ring_.reset();
  has_file_ = false;
  (void)ports_.disk.apply(DiskBatch().remove(path_));  // Else the next log or the next open does.
  return {};
}

Result<void> LoggedKv::checkpoint(bool is_last) {
  TRY(health());
  frozen_ = std::exchange(logged_, {});
  frozen_bytes_ = std::exchange(logged_bytes_, 0);
  const LogRing::Position end = is_last ? LogRing::Position{{.salt = salt_}} : ring_->end();
  if (unload_) TRY(database_.stop_unless(unload_(frozen_)));
  frozen_[LogAnchor::key] = sealed(end.anchor);
  TRY(database_.commit(frozen_));
  if (!is_last) ring_->release_until(end);
  // Freeing so many nodes would hold the loop up.
  Kv::Changes done = std::exchange(frozen_, {});
  frozen_bytes_ = 0;
  if (done.size() > 1024) Scheduler::current().workers().run([&done] { done.clear(); });
  return {};
}

}  // namespace restante::embedded
