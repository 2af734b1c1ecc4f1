#include "core/mail/blob/blob.h"

#include <algorithm>

#include "core/mail/blob/chunks.h"
#include "core/mail/blob/fetch.h"
#include "core/mime/summary.h"
#include "io/scheduler.h"

namespace restante::mail {
namespace {

constexpr std::size_t light_work_bytes = 64UZ << 10;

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

Result<mime::Summary> decode_summary(std::string_view stored) {
  mime::Summary summary = TRY(codec::decode<mime::Summary>(stored));
  if (summary.preview_rules < mime::text_rules) summary.root.empty_encoded_messages();
  return summary;
}

std::vector<BlobFetch> fetch_each(ObjectStore& store, const AccountId& account, std::span<const Blob> blobs,
                                  ByteRange range, coord::ByteCache* blocks) {
  std::vector<BlobFetch> fetches;
  fetches.reserve(blobs.size());
  for (const Blob& blob : blobs) fetches.push_back({blob, range});
  fetch_pieces(store, account, fetches, blocks);
  return fetches;
}

}  // namespace

Result<BlobLabel> packed_label(ObjectStore& store, const AccountId& account, Blob blob,
                               coord::ByteCache* blocks) {
  blob.size = 1;  // An empty one is not looked for.
  const std::optional<BlobLabel> label =
      TRY(std::move(fetch_each(store, account, {&blob, 1}, {}, blocks).front().piece)).label;
  if (!label) return fail(Errc::corrupt, "it is in no pack");
  return *label;
}

// A summary that damage has taken is made again, if the bytes are sound.
SummaryReader::SummaryReader(ObjectStore& store, const AccountId& account, std::vector<Blob> blobs,
                             coord::ByteCache* blocks)
    : store_(&store), account_(account), blobs_(std::move(blobs)) {
  for (BlobFetch& it : fetch_each(store, account, blobs_, {}, blocks)) {
    Result<std::string>& stored = stored_.emplace_back(it.piece ? std::move(it.piece->summary) : "");
    if (!it.piece && !failed_with(it.piece, Errc::corrupt)) stored = std::unexpected(it.piece.error());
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
  return decode_summary(*stored);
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
  replace_summary(store, account, blob, codec::encode(summary));
  return {};
}

Result<std::string> with_current_preview(std::string_view bytes, std::string stored) {
  Result<mime::Summary> summary = decode_summary(stored);
  TRY(tolerate(Errc::corrupt, summary));
  if (!summary) return "";
  if (summary->preview_rules >= mime::text_rules) return stored;
  mime::Summarizer summarizer;
  run_cpu_heavy(bytes.size(), [&] { summarizer.feed(bytes); });
  summary->preview = summarizer.finish().preview;
  summary->preview_rules = mime::text_rules;
  stored = codec::encode(*summary);
  return stored.size() <= max_summary_bytes ? stored : "";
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

void run_cpu_heavy(std::size_t bytes, const std::function<void()>& work) {
  bytes > light_work_bytes ? Scheduler::current().workers().run(work) : work();
}

std::vector<Result<BlobReader>> BlobReader::open(ObjectStore& store, const AccountId& account,
                                                 std::span<const Blob> blobs, coord::ByteCache* blocks) {
  std::vector<Result<BlobReader>> readers;
  readers.reserve(blobs.size());
  for (BlobFetch& it : fetch_each(store, account, blobs, {0, 1}, blocks)) {
    it.piece ? readers.emplace_back(BlobReader(store, account, it.blob, *std::move(it.piece)))
             : readers.emplace_back(std::unexpected(it.piece.error()));
  }
  return readers;
}

Result<void> BlobReader::read(ByteRange range, const Sink& sink) {
  while (range.length > 0 && range.offset < blob_.size) {
    if (range.offset < piece_.offset || range.offset >= piece_.offset + piece_.bytes.size()) {
      BlobFetch fetch{blob_, range, piece_.place, piece_.is_surely_loose};
      piece_.bytes = std::string();
      fetch_pieces(*store_, account_, {&fetch, 1}, nullptr);
      piece_ = TRY(std::move(fetch.piece));
    }
    const auto bytes = std::string_view(piece_.bytes).substr(range.offset - piece_.offset, range.length);
    if (!TRY(sink(bytes))) break;
    range = {range.offset + bytes.size(), range.length - bytes.size()};
  }
  return {};
}

}  // namespace restante::mail
