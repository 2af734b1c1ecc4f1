#include "core/mail/blob/blob.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/codec/record.h"
#include "core/coord/removal.h"
#include "core/mime/summary.h"
#include "io/scheduler.h"

namespace restante::mail {
namespace {

constexpr const char* seal_xattr = "seal";
constexpr const char* summary_xattr = "summary";
constexpr const char* label_xattr = "label";
constexpr std::size_t max_summary_bytes = 64UZ << 10;
constexpr std::size_t light_work_bytes = 64UZ << 10;

struct Seal {
  static constexpr codec::Format format{"blob chunk", 1};
  static auto fields(auto& self) { return std::tie(self.crc32c, self.summary_crc32c); }

  std::uint32_t crc32c = 0;
  std::uint32_t summary_crc32c = 0;
};

// Empty unless it is there and sound.
std::string summary_in(KeyValues& xattrs) {
  const Result<Seal> seal = codec::decode<Seal>(xattrs[seal_xattr]);
  return seal && seal->summary_crc32c == codec::crc32c(xattrs[summary_xattr])
             ? std::move(xattrs[summary_xattr])
             : "";
}

Result<mime::Summary> summarize(ObjectStore& store, const AccountId& account, const Blob& blob,
                                bool only_preview = false) {
  BlobReader reader = TRY(std::move(BlobReader::open(store, account, {&blob, 1}).front()));
  mime::Summarizer summarizer;
  TRY(reader.read({0, blob.size}, [&](std::string_view bytes) {
    run_cpu_heavy(bytes.size(), [&] { summarizer.feed(bytes); });
    return !only_preview || !summarizer.has_preview();
  }));
  return summarizer.finish();
}

}  // namespace

ObjectId chunk_object(const AccountId& account, const Blob& blob, std::uint64_t chunk) {
  return {Pool::data, account.hex(), fmt::format("blob/{}/{}", blob.id.hex(), chunk)};
}

Result<void> write_chunk(ObjectStore& store, const AccountId& account, const Blob& blob, std::uint64_t chunk,
                         std::string_view bytes, std::string_view summary,
                         const std::optional<BlobLabel>& label) {
  if (summary.size() > max_summary_bytes) summary = {};
  WriteOp op{.object = chunk_object(account, blob, chunk), .durability = Durability::deferred};
  op.data = bytes;
  op.xattrs[seal_xattr] = codec::encode(Seal{codec::crc32c(bytes), codec::crc32c(summary)});
  if (!summary.empty()) op.xattrs[summary_xattr] = summary;
  if (label) op.xattrs[label_xattr] = codec::encode(*label);
  Result<Version> written = store.write_one(op);
  if (failed_with(written, Errc::outcome_unknown)) written = store.write_one(op);
  TRY(written);
  return {};
}

Result<void> remove_blobs(ObjectStore& store, const AccountId& account, std::span<const Blob> blobs) {
  std::vector<ObjectId> chunks;
  for (const Blob& blob : blobs) {
    for (std::uint64_t i = 0; i < blob.chunk_count(); ++i) chunks.push_back(chunk_object(account, blob, i));
  }
  return coord::remove_objects(store, chunks);
}

Result<std::optional<BlobLabel>> describe_blob(ObjectStore& store, const AccountId& account, const BlobId& id,
                                               std::uint64_t chunks, std::uint32_t full_chunk_bytes) {
  Blob blob{.id = id, .chunk_bytes = full_chunk_bytes};
  Result<ObjectView> last =
      store.read_one({.object = chunk_object(account, blob, chunks - 1), .xattrs = true});
  TRY(tolerate(Errc::corrupt, tolerate(Errc::not_found, last)));
  if (!last) return std::nullopt;
  const Result<BlobLabel> label = codec::decode<BlobLabel>(last->xattrs[label_xattr]);
  if (!failed_with(label, Errc::corrupt)) return TRY(label);
  if (!last->xattrs.contains(summary_xattr) && last->size >= full_chunk_bytes) return std::nullopt;
  blob.size = (chunks - 1) * full_chunk_bytes + last->size;
  return BlobLabel{blob};
}

SummaryReader::SummaryReader(ObjectStore& store, const AccountId& account, std::vector<Blob> blobs)
    : store_(&store), account_(account), blobs_(std::move(blobs)) {
  std::vector<ReadOp> ops;
  ops.reserve(blobs_.size());
  for (const Blob& blob : blobs_) {
    ops.push_back({.object = chunk_object(account, blob, std::max<std::uint64_t>(blob.chunk_count(), 1) - 1),
                   .xattrs = true});
  }
  if (ops.empty()) return;
  for (Result<ObjectView>& view : store.read(ops)) {
    Result<std::string>& stored = stored_.emplace_back(view ? summary_in(view->xattrs) : "");
    if (!view && !failed_with(view, Errc::not_found)) stored = std::unexpected(view.error());
  }
}

std::uint64_t SummaryReader::bytes_for(std::span<const Blob> blobs) {
  // An empty part has 7 bytes, and takes about 200 in memory.
  constexpr std::uint64_t growth = 32;
  constexpr std::uint64_t most_unpacked = 256 * mime::Parser::max_parts + mime::Parser::max_kept_bytes;
  std::uint64_t packed = 0;
  std::uint64_t largest = 0;
  for (const Blob& blob : blobs) {
    packed += std::min<std::uint64_t>(blob.size, max_summary_bytes);
    largest = std::max(largest, blob.size);
  }
  return packed + std::min(growth * largest, most_unpacked);
}

Result<mime::Summary> SummaryReader::read(std::size_t index) const {
  const Result<std::string>& stored = stored_.at(index);
  if (!stored) return std::unexpected(stored.error());
  if (stored->empty()) return summarize(*store_, account_, blobs_[index]);
  mime::Summary summary = TRY(codec::decode<mime::Summary>(*stored));
  if (summary.preview_rules < mime::text_rules) summary.root.empty_encoded_messages();
  return summary;
}

Result<mime::Summary> SummaryReader::read_with_preview(std::size_t index) const {
  mime::Summary summary = TRY(read(index));
  TRY(renew_preview(*store_, account_, blobs_[index], summary));
  return summary;
}

Result<void> renew_preview(ObjectStore& store, const AccountId& account, const Blob& blob,
                           mime::Summary& summary) {
  if (summary.preview_rules >= mime::text_rules) return {};
  summary.preview = TRY(summarize(store, account, blob, true)).preview;
  summary.preview_rules = mime::text_rules;

  const ObjectId last = chunk_object(account, blob, blob.chunk_count() - 1);
  Result<ObjectView> view = store.read_one({.object = last, .xattrs = true});
  Result<Seal> seal = codec::decode<Seal>(view ? view->xattrs[seal_xattr] : "");
  const std::string stored = codec::encode(summary);
  if (!seal || stored.size() > max_summary_bytes) return {};
  seal->summary_crc32c = codec::crc32c(stored);
  (void)store.write_one({.object = last,
                         .guards = {Guard::exists()},
                         .xattrs = {{seal_xattr, codec::encode(*seal)}, {summary_xattr, stored}},
                         .durability = Durability::deferred});
  return {};
}

ByteSource bytes_of(ObjectStore& store, const AccountId& account, const Blob& blob) {
  return [&store, account, blob](const ByteSink& sink) -> Result<void> {
    BlobReader reader = TRY(std::move(BlobReader::open(store, account, {&blob, 1}).front()));
    return reader.read({0, blob.size}, [&](std::string_view piece) -> Result<bool> {
      TRY(sink(piece));
      return true;
    });
  };
}

Result<void> write_blob(ObjectStore& store, const AccountId& account, const Blob& blob,
                        const ByteSource& bytes, const std::optional<BlobLabel>& label) {
  std::uint64_t chunk = 0;
  std::string buffer;
  TRY(bytes([&](std::string_view piece) -> Result<void> {
    while (!piece.empty()) {
      if (buffer.size() == blob.chunk_bytes)
        TRY(write_chunk(store, account, blob, chunk++, std::exchange(buffer, {})));
      const std::string_view part = piece.substr(0, blob.chunk_bytes - buffer.size());
      buffer += part;
      piece.remove_prefix(part.size());
    }
    return {};
  }));
  INVARIANT(chunk * blob.chunk_bytes + buffer.size() == blob.size);
  return buffer.empty() ? Result<void>() : write_chunk(store, account, blob, chunk, buffer, {}, label);
}

void run_cpu_heavy(std::size_t bytes, const std::function<void()>& work) {
  bytes > light_work_bytes ? Scheduler::current().workers().run(work) : work();
}

std::vector<Result<BlobReader>> BlobReader::open(ObjectStore& store, const AccountId& account,
                                                 std::span<const Blob> blobs) {
  std::vector<Result<BlobReader>> readers;
  std::vector<ReadOp> ops;
  for (const Blob& blob : blobs) {
    readers.emplace_back(BlobReader(store, account, blob));
    if (blob.size > 0) ops.push_back(readers.back()->request(0));
  }
  std::vector<Result<ObjectView>> views = store.read(ops);
  auto view = views.begin();
  for (Result<BlobReader>& reader : readers) {
    if (reader->size() == 0) continue;
    const Result<void> accepted = reader->accept(0, std::move(*view++));
    if (!accepted) reader = std::unexpected(accepted.error());
  }
  return readers;
}

Result<void> BlobReader::read(ByteRange range, const Sink& sink) {
  while (range.length > 0 && range.offset < blob_.size) {
    const std::uint64_t chunk = range.offset / blob_.chunk_bytes;
    if (chunk != chunk_) TRY(accept(chunk, store_->read_one(request(chunk))));
    const auto piece = std::string_view(bytes_).substr(range.offset % blob_.chunk_bytes, range.length);
    if (!TRY(sink(piece))) break;
    range = {range.offset + piece.size(), range.length - piece.size()};
  }
  return {};
}

ReadOp BlobReader::request(std::uint64_t chunk) const {
  const std::uint64_t length =
      std::min<std::uint64_t>(blob_.chunk_bytes, blob_.size - chunk * blob_.chunk_bytes);
  return {.object = chunk_object(account_, blob_, chunk), .data = {0, length}, .xattrs = true};
}

Result<void> BlobReader::accept(std::uint64_t chunk, Result<ObjectView> view) {
  const auto damaged = [&](std::string_view how) {
    const ObjectId object = chunk_object(account_, blob_, chunk);
    return fail(Errc::corrupt, fmt::format("{}/{} {}", object.space, object.name, how));
  };
  if (failed_with(view, Errc::not_found)) return damaged("is missing");
  if (!view) return std::unexpected(view.error());
  const Result<Seal> seal = codec::decode<Seal>(view->xattrs[seal_xattr]);
  TRY(tolerate(Errc::corrupt, seal));
  if (!seal || view->size != request(chunk).data.length || seal->crc32c != codec::crc32c(view->data)) {
    return damaged("fails its checksum");
  }
  chunk_ = chunk;
  summary_ = summary_in(view->xattrs);
  bytes_ = std::move(view->data);
  return {};
}

}  // namespace restante::mail
