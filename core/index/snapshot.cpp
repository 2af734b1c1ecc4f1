#include "core/index/snapshot.h"

#include "core/index/commit_protocol.h"
#include "faults/faults.h"

namespace restante::index {
namespace {

constexpr int max_tries = 8;
constexpr std::uint64_t max_documents = 1ULL << 26;

}  // namespace

Snapshot::Snapshot(Storage& storage, Cache& cache, Commit commit)
    : storage_(storage), cache_(cache), commit_(std::move(commit)) {
  for (const PartFile* file : commit_.files())
    uses_.push_back(cache.files_in_use().insert(storage.place() + '/' + file->name));
}

Snapshot::~Snapshot() {
  for (const auto& use : uses_) cache_.files_in_use().erase(use);
}

Result<void> check_counts(const Commit& commit) {
  const auto is_huge = [](const Segment& it) { return it.documents > max_documents; };
  if (std::ranges::any_of(commit.segments, is_huge) ||
      (commit.pending && std::ranges::any_of(commit.pending->segments, is_huge, &Commit::Rebuilt::segment)))
    return corrupt(commit_name(commit.generation), "a segment has too many documents");
  return {};
}

Result<bool> read_newest(Storage& storage, Cache& cache,
                         const std::function<Result<void>(const Snapshot&)>& body) {
  const auto attempt = [&]() -> Result<bool> {
    std::optional<Commit> commit = TRY(open_latest(storage));
    if (!commit) return false;
    TRY(check_counts(*commit));
    TRY(body(Snapshot(storage, cache, *std::move(commit))));
    return true;
  };
  // Files go only after a newer commit. So a failure between two looks that show the same newest one is
  // damage.
  std::optional<std::uint64_t> newest_before;
  for (int tries = 0; tries < max_tries; ++tries) {
    Result<bool> done = attempt();
    if (!failed_with(done, Errc::corrupt)) return done;
    const std::uint64_t newest = newest_generation(TRY(storage.list()));
    if (std::exchange(newest_before, newest) == newest) return done;
    faults::probe<"index.reader_starts_again">();
  }
  return fail(Errc::busy, "the index keeps changing");
}

}  // namespace restante::index
