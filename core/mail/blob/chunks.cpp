#include "core/mail/blob/chunks.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/coord/removal.h"

namespace restante::mail {
namespace {

constexpr const char* seal_xattr = "seal";
constexpr const char* summary_xattr = "summary";
constexpr const char* label_xattr = "label";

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

Result<void> write_blob(ObjectStore& store, const AccountId& account, const Blob& blob,
                        const ByteSource& bytes, const std::optional<BlobLabel>& label,
                        std::string_view summary) {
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
  return buffer.empty() ? Result<void>() : write_chunk(store, account, blob, chunk, buffer, summary, label);
}

ReadOp chunk_request(const AccountId& account, const Blob& blob, ByteRange range) {
  if (range.length == 0)
    return {.object = chunk_object(account, blob, blob.chunk_count() - 1), .xattrs = true};
  const std::uint64_t chunk = range.offset / blob.chunk_bytes;
  const std::uint64_t length =
      std::min<std::uint64_t>(blob.chunk_bytes, blob.size - chunk * blob.chunk_bytes);
  return {.object = chunk_object(account, blob, chunk), .data = {0, length}, .xattrs = true};
}

Result<BlobPiece> accept_chunk(const Blob& blob, ByteRange range, const ReadOp& request,
                               Result<ObjectView> view) {
  const auto damaged = [&](std::string_view how) {
    return fail(Errc::corrupt, fmt::format("{}/{} {}", request.object.space, request.object.name, how));
  };
  if (failed_with(view, Errc::not_found)) return damaged("is missing");
  if (!view) return std::unexpected(view.error());
  if (range.length == 0) return BlobPiece{.summary = summary_in(view->xattrs)};
  const Result<Seal> seal = codec::decode<Seal>(view->xattrs[seal_xattr]);
  TRY(tolerate(Errc::corrupt, seal));
  if (!seal || view->size != request.data.length || seal->crc32c != codec::crc32c(view->data))
    return damaged("fails its checksum");
  return BlobPiece{range.offset - range.offset % blob.chunk_bytes, std::move(view->data),
                   summary_in(view->xattrs)};
}

void replace_summary(ObjectStore& store, const AccountId& account, const Blob& blob,
                     const std::string& summary) {
  const ObjectId last = chunk_object(account, blob, blob.chunk_count() - 1);
  Result<ObjectView> view = store.read_one({.object = last, .xattrs = true});
  Result<Seal> seal = codec::decode<Seal>(view ? view->xattrs[seal_xattr] : "");
  if (!seal || summary.size() > max_summary_bytes) return;
  seal->summary_crc32c = codec::crc32c(summary);
  (void)store.write_one({.object = last,
                         .guards = {Guard::exists()},
                         .xattrs = {{seal_xattr, codec::encode(*seal)}, {summary_xattr, summary}},
                         .durability = Durability::deferred});
}

}  // namespace restante::mail
