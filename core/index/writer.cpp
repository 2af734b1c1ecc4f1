#include "core/index/writer.h"

#include <fmt/core.h>

#include "core/index/commit_protocol.h"
#include "core/index/merge.h"
#include "core/index/snapshot.h"
#include "faults/faults.h"
#include "io/scheduler.h"

namespace restante::index {

using Files = SegmentOutput::Files;

Result<Writer> Writer::open(Storage& storage, Cache& cache, const Tuning& tuning, const Schema& schema) {
  // A writer that was killed may have renamed its commit and not synced that. The one before must last until
  // then.
  TRY(storage.sync_names());
  Writer writer(storage, cache, tuning);
  writer.state_ = writer.committed_ = TRY(open_latest(storage)).value_or(Commit());
  const Commit& found = writer.committed_;
  TRY(check_counts(found));
  Schema served =
      found.schema.empty() ? schema : TRY(parse_schema(commit_name(found.generation), found.schema));
  served.text = schema.text;
  TRY(writer.set_schema(std::move(served)));
  TRY(writer.clean_up());
  return writer;
}

Result<Writer> Writer::start_anew(Storage& storage, Cache& cache, const Tuning& tuning,
                                  const Schema& schema) {
  Writer writer(storage, cache, tuning);
  writer.state_.generation = newest_generation(TRY(storage.list()));
  TRY(writer.set_schema(schema));
  TRY(writer.commit());
  return writer;
}

Result<void> Writer::set_schema(Schema schema) {
  state_.schema = TRY(serialize(schema));
  schema_ = std::move(schema);
  return {};
}

std::optional<Schema> Writer::pending_schema() const {
  if (!state_.pending) return std::nullopt;
  return parse_schema("", state_.pending->schema).value_or(Schema());
}

Result<Segment> Writer::write_segment(Files files,
                                      const std::function<Result<std::uint64_t>(SegmentOutput&)>& write) {
  Segment segment{.name = fmt::format("s{}", state_.next_segment++), .epoch = state_.epoch};
  SegmentOutput output(*storage_, *tuning_, segment.name, files);
  segment.documents = TRY(write(output));
  segment.files = TRY(output.finish());
  return segment;
}

Result<Segment> Writer::flush(const SegmentBuilder& documents) {
  return write_segment(Files::packed, [&](SegmentOutput& output) -> Result<std::uint64_t> {
    TRY(documents.write(output));
    return documents.documents();
  });
}

Result<Segment> Writer::merged(std::span<const Segment> sources) {
  return write_segment(Files::plain,
                       [&](SegmentOutput& output) { return merge(*storage_, sources, output); });
}

Result<void> Writer::add(const SegmentBuilder& documents) {
  if (documents.documents() > 0) state_.segments.push_back(TRY(flush(documents)));
  return {};
}

Result<std::vector<std::string>> Writer::ids_in(const Segment& segment, const Bitmap& docs) {
  SegmentReader reader(*storage_, cache_, segment);
  std::vector<std::string> ids;
  for (const Doc doc : docs.list()) ids.emplace_back(TRY(reader.id_of(doc)));
  return ids;
}

Result<void> Writer::erase_from(Segment& segment, const std::function<bool(std::string_view)>& is_gone) {
  const Segment before = segment;
  SegmentReader reader(*storage_, cache_, before);
  Bitmap deleted = TRY(reader.deleted());
  for (Doc doc = 0; doc < before.documents; ++doc) {
    if (doc % 8192 == 8191) TRY(sleep_for(0s));
    if (deleted.contains(doc) || !is_gone(TRY(reader.id_of(doc)))) continue;
    deleted.add(doc);
    ++segment.deleted;
  }
  if (segment.deleted == before.deleted || segment.live() == 0) return {};

  SegmentOutput output(*storage_, *tuning_, fmt::format("{}_{}", segment.name, ++segment.delete_generation),
                       Files::plain);
  ColumnWriter column(output, deletes_codec);
  TRY(column.add(deleted.bytes()));
  TRY(column.close());
  std::erase_if(segment.files, [](const PartFile& it) { return it.part == deletes_codec.part; });
  segment.files.push_back(TRY(output.finish()).front());
  return {};
}

Result<void> Writer::erase_if(const std::function<bool(std::string_view)>& is_gone) {
  for (Segment& segment : state_.segments) {
    TRY(erase_from(segment, is_gone));
    if (segment.live() == 0 && state_.pending)
      std::erase_if(state_.pending->segments, [&](const auto& it) { return it.source == segment.name; });
  }
  std::erase_if(state_.segments, [](const Segment& it) { return it.live() == 0; });
  return {};
}

Result<bool> Writer::merge_some() { return merge_picked(pick_merge(state_.segments, *tuning_)); }

Result<bool> Writer::merge_any() {
  std::vector<std::size_t> picked = pick_merge(state_.segments, *tuning_, true);
  for (std::size_t place = 0; picked.empty() && place < state_.segments.size(); ++place) {
    if (!merged_.contains(state_.segments[place].name)) picked = {place};
  }
  return merge_picked(picked);
}

Result<bool> Writer::drop_some_deleted() {
  for (std::size_t place = 0; place < state_.segments.size(); ++place) {
    if (state_.segments[place].deleted > 0) return merge_picked({place});
  }
  return false;
}

Result<bool> Writer::merge_picked(const std::vector<std::size_t>& picked) {
  if (picked.empty() || state_.pending) return false;
  faults::probe<"index.merge">();
  std::vector<Segment> sources;
  sources.reserve(picked.size());
  for (const std::size_t place : picked) sources.push_back(state_.segments[place]);
  state_.segments[picked.front()] = TRY(merged(sources));
  merged_.insert(state_.segments[picked.front()].name);
  std::erase_if(state_.segments,
                [&](const Segment& it) { return std::ranges::count(sources, it.name, &Segment::name) > 0; });
  return true;
}

Result<void> Writer::begin_rebuild(const Schema& schema) {
  std::string serialized = TRY(serialize(schema));
  state_.pending = {std::move(serialized), {}};
  return {};
}

Result<void> Writer::advance_rebuild(const Reindex& reindex) {
  INVARIANT(state_.pending.has_value());
  for (const Segment& segment : state_.segments) {
    if (std::ranges::count(state_.pending->segments, segment.name, &Commit::Rebuilt::source) == 0)
      return rebuild(segment, reindex);
  }
  return swap();
}

// A source can be larger than memory, so it is flushed in parts, which no commit ever lists, and those are
// merged.
Result<void> Writer::rebuild(const Segment& source, const Reindex& reindex) {
  Bitmap live = Bitmap::full(source.documents);
  live -= TRY(SegmentReader(*storage_, cache_, source).deleted());
  const std::vector<std::string> ids = TRY(ids_in(source, live));
  std::vector<Segment> parts;
  for (std::span left(ids); !left.empty() || parts.empty();) {
    SegmentBuilder documents;
    if (!left.empty()) TRY(reindex(left, documents));
    INVARIANT(documents.documents() <= left.size() && (left.empty() || documents.documents() > 0));
    left = left.subspan(documents.documents());
    parts.push_back(TRY(flush(documents)));
  }
  while (parts.size() > 1) {
    const std::size_t width = std::min(parts.size(), tuning_->merge_width);
    parts.push_back(TRY(merged(std::span(parts).first(width))));
    parts.erase(parts.begin(), parts.begin() + static_cast<std::ptrdiff_t>(width));
  }
  parts.front().epoch = state_.epoch + 1;
  state_.pending->segments.push_back({std::move(parts.front()), source.name, source.deleted});
  return {};
}

Result<void> Writer::swap() {
  std::vector<Segment> served;
  for (const Commit::Rebuilt& rebuilt : state_.pending->segments) {
    const Segment& source = *std::ranges::find(state_.segments, rebuilt.source, &Segment::name);
    served.push_back(rebuilt.segment);
    if (source.deleted == rebuilt.source_deleted) continue;
    faults::probe<"index.swap_carries_deletions">();
    std::vector<std::string> gone =
        TRY(ids_in(source, TRY(SegmentReader(*storage_, cache_, source).deleted())));
    std::ranges::sort(gone);
    TRY(erase_from(served.back(), [&](std::string_view id) { return std::ranges::binary_search(gone, id); }));
  }
  std::erase_if(served, [](const Segment& it) { return it.live() == 0; });
  Schema schema = pending_schema().value();
  schema.text = schema_.text;
  state_.segments = std::move(served);
  state_.pending.reset();
  ++state_.epoch;
  return set_schema(std::move(schema));
}

Result<void> Writer::commit() {
  if (state_ == committed_) return {};
  ++state_.generation;
  TRY(publish(*storage_, state_, committed_));
  committed_ = state_;
  return clean_up();
}

Result<void> Writer::clean_up() {
  std::set<std::string> needed{commit_name(committed_.generation)};
  for (const PartFile* file : committed_.files()) needed.insert(file->name);
  std::vector<std::string> unused = TRY(storage_->list());
  std::erase_if(unused, [&](const std::string& name) {
    return needed.contains(name) || cache_->files_in_use().contains(storage_->place() + '/' + name);
  });
  return storage_->remove(unused);
}

}  // namespace restante::index
