#pragma once

#include <functional>
#include <set>

#include "core/index/cache.h"
#include "core/index/segment_builder.h"

namespace restante::index {

// Changes an index. Nothing shows, or lasts, before commit(). After any failure, give it up with its Storage.
class Writer {
 public:
  // Adds the documents that `ids` begins with, at least one, under the pending schema.
  using Reindex = std::function<Result<void>(std::span<const std::string> ids, SegmentBuilder&)>;

  // `schema` is for an index that has no commit. Of another, only its text settings are taken.
  static Result<Writer> open(Storage& storage, Cache& cache, const Tuning& tuning, const Schema& schema);
  // For an index that is damaged: its first commit is an empty one.
  static Result<Writer> start_anew(Storage& storage, Cache& cache, const Tuning& tuning,
                                   const Schema& schema);

  const Commit& state() const { return state_; }  // With the changes since the last commit.
  const Schema& schema() const { return schema_; }
  std::optional<Schema> pending_schema() const;

  Result<void> add(const SegmentBuilder& documents);
  Result<void> erase_if(const std::function<bool(std::string_view id)>& is_gone);
  void set_position(std::string position) { state_.position = std::move(position); }
  void set_user_data(const std::string& key, std::string value) { state_.user_data[key] = std::move(value); }

  // Returns whether any segments were due. None are during a rebuild.
  Result<bool> merge_some();
  // Makes progress towards as few segments as possible, all of them written by this Writer.
  Result<bool> merge_any();
  // The same for a segment that has any deleted document. Until then its words stay in the files.
  Result<bool> drop_some_deleted();

  // Starts a new epoch, in place of any that is pending. The old one is served, and takes documents, until
  // the swap.
  Result<void> begin_rebuild(const Schema& schema);
  // Rebuilds one segment or, if there is none left, swaps.
  Result<void> advance_rebuild(const Reindex& reindex);

  // Durable on success. Then it removes the files that neither this commit nor a Snapshot needs.
  Result<void> commit();

 private:
  Writer(Storage& storage, Cache& cache, const Tuning& tuning)
      : storage_(&storage), cache_(&cache), tuning_(&tuning) {}

  Result<void> set_schema(Schema schema);
  Result<Segment> write_segment(SegmentOutput::Files files,
                                const std::function<Result<std::uint64_t>(SegmentOutput&)>& write);
  Result<Segment> flush(const SegmentBuilder& documents);
  Result<Segment> merged(std::span<const Segment> sources);
  Result<bool> merge_picked(const std::vector<std::size_t>& picked);
  Result<std::vector<std::string>> ids_in(const Segment& segment, const Bitmap& docs);
  Result<void> erase_from(Segment& segment, const std::function<bool(std::string_view id)>& is_gone);
  Result<void> rebuild(const Segment& source, const Reindex& reindex);
  Result<void> swap();
  Result<void> clean_up();

  Storage* storage_;
  Cache* cache_;
  const Tuning* tuning_;
  Commit committed_;
  Commit state_;
  Schema schema_;
  std::set<std::string> merged_;  // The names of the segments that its merges have made.
};

}  // namespace restante::index
