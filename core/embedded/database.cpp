#include "core/embedded/database.h"

#include "core/chunks/drafts.h"
#include "faults/faults.h"
#include "io/scheduler.h"

namespace restante::embedded {
namespace {

constexpr const char* live_name = "/objects";
constexpr const char* copy_name = "objects.new";
constexpr const char* data_file = "/data.mdb";

Result<void> remove_copy(Disk& disk, const std::string& root) {
  const std::string path = root + '/' + copy_name;
  if (!TRY(disk.exists(path))) return {};
  TRY(chunks::make_empty_directory(disk, root, copy_name));
  return disk.apply(DiskBatch().remove(path));
}

}  // namespace

Result<std::unique_ptr<Kv>> Database::open(Disk& disk, const Options& options) {
  TRY(disk.apply(DiskBatch().sync_directory(options.directory + live_name)));
  TRY(remove_copy(disk, options.directory));
  return disk.open_kv(options.directory + live_name);
}

Result<void> Database::commit(const Kv::Changes& changes, Site site) {
  const Mutex::Lock lock(committing_);
  TRY(health_);
  TRY(stop_unless(kv_->commit(changes, site)));
  if (!copy_ || !*copy_) return {};
  faults::probe<"embedded.commit_during_compaction">();
  commit_to_copy(changes);
  return {};
}

// A failure ends only the compaction.
void Database::commit_to_copy(const Kv::Changes& changes) {
  if (const Result<void> copied = (*copy_)->commit(changes); !copied) copy_ = std::unexpected(copied.error());
}

Result<std::uint64_t> Database::space() { return disk_.space_of(options_.directory + live_name + data_file); }

Result<void> Database::stop_unless(Result<void> written) {
  if (health_) health_ = written;
  return written;
}

Result<void> Database::compact() {
  const Mutex::Lock alone(compacting_);
  const Result<void> done = [this]() -> Result<void> {
    TRY(chunks::make_empty_directory(disk_, options_.directory, copy_name));
    std::unique_ptr<Kv> copy = TRY(disk_.open_kv(options_.directory + '/' + copy_name));
    copy_ = std::move(copy);
    for (std::string last; TRY(copy_after(last));) TRY(sleep_for(0s));
    return switch_to_copy();
  }();
  {
    const Mutex::Lock lock(committing_);
    copy_ = nullptr;
  }
  TRY(health_);
  const Result<void> removed = remove_copy(disk_, options_.directory);
  return done ? removed : done;
}

// Returns whether there is more. Going on from a damaged key would skip others, so a batch ends only at a key
// that the next one vouches for, and that the tree leads to.
Result<bool> Database::copy_after(std::string& last) {
  const Mutex::Lock lock(committing_);
  TRY(health_);
  if (!copy_) return std::unexpected(copy_.error());
  if (TRY(disk_.free_bytes(options_.directory)) < 2 * options_.reserve_bytes)
    return fail(Errc::no_space, "no room for a copy of " + options_.directory + live_name);
  Kv::Changes batch;
  std::uint64_t bytes = 0;
  bool ascends = true;
  bool has_more = false;
  TRY(kv_->scan(last.empty() ? "" : last + '\0', [&](std::string_view key, std::string_view value) {
    ascends = key > last;
    has_more = bytes > options_.reserve_bytes / 8;
    if (!ascends || has_more) return false;
    batch.emplace_hint(batch.end(), last = key, value);
    bytes += key.size() + value.size();
    return true;
  }));
  if (!ascends || (has_more && !TRY(kv_->get(last))))
    return fail(Errc::corrupt, options_.directory + live_name + " is damaged: its keys are out of order");
  commit_to_copy(batch);
  return has_more;
}

// LMDB must not have one lock file open twice, so the copy serves the readers while the file is opened under
// its new name.
Result<void> Database::switch_to_copy() {
  const Mutex::Lock lock(committing_);
  TRY(health_);
  if (!copy_) return std::unexpected(copy_.error());
  const std::string live = options_.directory + live_name;
  DiskBatch batch;
  batch.rename(options_.directory + '/' + copy_name + data_file, live + data_file);
  TRY(stop_unless(disk_.apply(batch.sync_directory(live))));
  kv_ = std::move(*copy_);
  Result<std::unique_ptr<Kv>> reopened = disk_.open_kv(live);
  TRY(stop_unless(without_value(reopened)));
  kv_ = *std::move(reopened);
  return {};
}

}  // namespace restante::embedded
