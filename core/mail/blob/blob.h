#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/codec/record.h"
#include "core/mail/ids.h"
#include "core/mail/pack/place.h"
#include "core/wire/dates.h"
#include "io/ports.h"

namespace restante::coord {
class ByteCache;
}

namespace restante::mime {
struct Summary;
}

namespace restante::mail {

// The bytes of a message, which never change. At first it is loose: the data objects "blob/ID/0", "blob/ID/1"
// and so on. The last has the message's summary in an attribute, so that needs no write and no clean-up of
// its own. Later both move into a pack; see packed_page.h.
struct Blob {
  static auto fields(auto& self) { return std::tie(self.id, self.size, self.chunk_bytes, self.page); }
  bool operator==(const Blob&) const = default;

  std::uint64_t chunk_count() const { return (size + chunk_bytes - 1) / chunk_bytes; }

  BlobId id;
  std::uint64_t size = 0;
  std::uint32_t chunk_bytes = 1;
  std::uint32_t page = 0;  // Of its holders, from 1. The account gives these out in order.
};

// What a message's last chunk says of it, so that it can be filed when nothing names it any more.
struct BlobLabel {
  static constexpr codec::Format format{"blob label", 1};
  static auto fields(auto& self) { return std::tie(self.blob, self.mailbox, self.received); }

  Blob blob;
  MailboxId mailbox;  // That it arrived in.
  wire::DateTime received;
};

// Both are deferred, safe to repeat, and know nothing of packs.
Result<void> write_chunk(ObjectStore& store, const AccountId& account, const Blob& blob, std::uint64_t chunk,
                         std::string_view bytes, std::string_view summary = {},
                         const std::optional<BlobLabel>& label = {});
Result<void> remove_blobs(ObjectStore& store, const AccountId& account, std::span<const Blob> blobs);

// Hands over some bytes, piece by piece, each time that it is called.
using ByteSink = std::function<Result<void>(std::string_view)>;
using ByteSource = std::function<Result<void>(const ByteSink&)>;
ByteSource bytes_of(ObjectStore& store, const AccountId& account,
                    const Blob& blob);  // With BlobReader's errors.
// All chunks of a blob, with one in memory. Deferred.
Result<void> write_blob(ObjectStore& store, const AccountId& account, const Blob& blob,
                        const ByteSource& bytes, const std::optional<BlobLabel>& label = {},
                        std::string_view summary = {});

ObjectId chunk_object(const AccountId& account, const Blob& blob, std::uint64_t chunk);

// For a loose blob that nothing names, of which the chunks below `chunks` exist. None unless that is all of
// it. One without a label gets neither page, mailbox nor date. `full_chunk_bytes` is what a writer puts in
// all chunks but the last.
Result<std::optional<BlobLabel>> describe_blob(ObjectStore& store, const AccountId& account, const BlobId& id,
                                               std::uint64_t chunks, std::uint32_t full_chunk_bytes);

// For a packed one, of which only the id and the page are known. Errc::corrupt if it is not there.
Result<BlobLabel> packed_label(ObjectStore& store, const AccountId& account, Blob blob,
                               coord::ByteCache* blocks);

// The summaries of some blobs. Each is unpacked only when it is asked for, since one can take megabytes.
class SummaryReader {
 public:
  SummaryReader(ObjectStore& store, const AccountId& account, std::vector<Blob> blobs,
                coord::ByteCache* blocks = nullptr);

  // The most memory that it takes for such blobs, with one summary unpacked.
  static std::uint64_t bytes_for(std::span<const Blob> blobs);

  // Reads no payload, unless the summary was too large to store. Its preview can be outdated. Errors are
  // BlobReader's.
  Result<mime::Summary> read(std::size_t index) const;
  Result<mime::Summary> read_with_preview(std::size_t index) const;
  const Result<std::string>& stored(std::size_t index) const { return stored_.at(index); }

 private:
  ObjectStore* store_;
  AccountId account_;
  std::vector<Blob> blobs_;
  std::vector<Result<std::string>> stored_;  // Empty where there is none.
};

// Gives a summary that was made by older rules today's preview, from the blob's start, and stores it again if
// the blob is loose. That is one write, which only changes an object that exists, and any two such writes are
// the same.
Result<void> renew_preview(ObjectStore& store, const AccountId& account, const Blob& blob,
                           mime::Summary& summary);

// The same for a stored summary of `bytes`, without the write. Empty if there is none that could be stored.
Result<std::string> with_current_preview(std::string_view bytes, std::string stored);

// Runs `work`, which parses that many bytes, where it holds up no other fiber for long. See Workers::run.
void run_cpu_heavy(std::size_t bytes, const std::function<void()>& work);

// Some bytes of a blob, and where they were found.
struct BlobPiece {
  std::uint64_t offset = 0;
  std::string bytes;
  std::string summary;             // If it was with them.
  std::optional<BlobLabel> label;  // Likewise, in a pack.
  std::optional<PackPlace> place;
  bool is_surely_loose = false;  // Its page has been read, and had no place for it.
};

// Reads a blob with at most 4 MiB in memory. Missing or damaged bytes are Errc::corrupt, never passed on.
class BlobReader {
 public:
  using Sink = std::function<Result<bool>(std::string_view)>;  // Returns whether to go on.

  // Fetches the start of each, all at once. Without `blocks`, every byte comes from the store.
  static std::vector<Result<BlobReader>> open(ObjectStore& store, const AccountId& account,
                                              std::span<const Blob> blobs,
                                              coord::ByteCache* blocks = nullptr);

  std::uint64_t size() const { return blob_.size; }

  // Both are of what was read last.
  const std::string& stored_summary() const { return piece_.summary; }
  bool is_surely_loose() const { return piece_.is_surely_loose; }
  // The range is cut short at the blob's end.
  Result<void> read(ByteRange range, const Sink& sink);

 private:
  BlobReader(ObjectStore& store, const AccountId& account, const Blob& blob, BlobPiece piece)
      : store_(&store), account_(account), blob_(blob), piece_(std::move(piece)) {}

  ObjectStore* store_;
  AccountId account_;
  Blob blob_;
  BlobPiece piece_;
};

}  // namespace restante::mail
