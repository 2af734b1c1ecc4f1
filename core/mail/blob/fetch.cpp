#include "core/mail/blob/fetch.h"

#include <algorithm>

#include "core/mail/blob/chunks.h"
#include "core/mail/pack/packed_page.h"
#include "faults/faults.h"

namespace restante::mail {
namespace {

constexpr int most_moves = 8;
constexpr std::size_t blocks_in_read = 2;
constexpr std::size_t reads_at_once = 8;
constexpr std::uint64_t most_piece_bytes = 4U << 20;

using Fetches = std::vector<BlobFetch*>;

// One shared block with those who want entries of it, or some blocks of one large blob.
struct BlockRead {
  const PackPlace& place() const { return fetches.front()->place.value(); }

  Fetches fetches;
  std::size_t first_own = 0;
  std::size_t own_count = 0;
  std::string cache_key;
  coord::SharedBytes plain;
};

class Fetcher : Pinned {
 public:
  Fetcher(ObjectStore& store, const AccountId& account, coord::ByteCache* blocks)
      : store_(store), account_(account), blocks_(blocks) {}

  void run(Fetches waiting) {
    Fetches unknown = waiting;
    std::erase_if(unknown, [](const BlobFetch* it) { return it->place || it->is_surely_loose; });
    look_up(unknown);  // One whose page cannot be read may still be loose.
    for (int moves = 0; !waiting.empty() && moves < most_moves; ++moves) {
      read(waiting);
      std::erase_if(waiting, [](const BlobFetch* it) { return !failed_with(it->piece, Errc::corrupt); });
      waiting = look_up(waiting);
      if (!waiting.empty()) faults::probe<"mail.reader_meets_switch">();
    }
    for (BlobFetch* fetch : waiting) fetch->piece = fail(Errc::busy, "the message keeps moving");
  }

 private:
  // Returns those that have moved.
  Fetches look_up(const Fetches& fetches) {
    std::vector<Blob> blobs;
    blobs.reserve(fetches.size());
    for (const BlobFetch* fetch : fetches) blobs.push_back(fetch->blob);
    Fetches moved;
    for (std::size_t i = 0;
         Result<std::optional<PackPlace>> & place : look_up_places(store_, account_, blobs)) {
      BlobFetch& fetch = *fetches[i++];
      if (!place) fetch.piece = std::unexpected(place.error());
      if (!place) continue;
      if (*place && (!fetch.place || (*place)->pack != fetch.place->pack)) moved.push_back(&fetch);
      fetch.place = *std::move(place);
      fetch.is_surely_loose = !fetch.place;
    }
    return moved;
  }

  void read(const Fetches& fetches) {
    Fetches loose;
    std::vector<BlockRead> reads;
    std::map<std::pair<PackId, std::uint32_t>, std::size_t> shared;
    for (BlobFetch* fetch : fetches) {
      if (!fetch->place) {
        loose.push_back(fetch);
      } else if (fetch->range.length > 0 && !fetch->place->own.lengths.empty()) {
        reads.push_back(read_of_own_blocks(*fetch, fetch->place->own));
      } else {
        const auto [entry, is_new] =
            shared.try_emplace({fetch->place->pack, fetch->place->block}, reads.size());
        if (is_new) reads.emplace_back();
        reads[entry->second].fetches.push_back(fetch);
      }
    }
    read_chunks(loose);
    std::erase_if(reads, std::bind_front(&Fetcher::serve_from_cache, this));
    // A few at a time, so that both the memory and the cores that decompress are bounded.
    (void)for_each_index((reads.size() + blocks_in_read - 1) / blocks_in_read, reads_at_once,
                         [&](std::size_t i) {
                           const std::span<BlockRead> rest = std::span(reads).subspan(i * blocks_in_read);
                           read_blocks(rest.first(std::min(blocks_in_read, rest.size())));
                           return Result<void>();
                         });
    for (BlobFetch* fetch : fetches) {
      if (!fetch->piece) continue;
      fetch->piece->place = fetch->place;
      fetch->piece->is_surely_loose = fetch->is_surely_loose;
    }
  }

  void read_chunks(const Fetches& fetches) {
    if (fetches.empty()) return;
    std::vector<ReadOp> ops;
    ops.reserve(fetches.size());
    for (const BlobFetch* fetch : fetches) ops.push_back(chunk_request(account_, fetch->blob, fetch->range));
    std::vector<Result<ObjectView>> views = store_.read(ops);
    for (std::size_t i = 0; i < fetches.size(); ++i)
      fetches[i]->piece = accept_chunk(fetches[i]->blob, fetches[i]->range, ops[i], std::move(views[i]));
  }

  static BlockRead read_of_own_blocks(BlobFetch& fetch, const OwnBlocks& own) {
    const std::uint64_t plain_bytes = std::max(own.plain_bytes, 1U);
    const std::uint64_t length =
        std::min({fetch.range.length, fetch.blob.size - fetch.range.offset, most_piece_bytes});
    const std::size_t first = fetch.range.offset / plain_bytes;
    return {{&fetch}, first, (fetch.range.offset + length - 1) / plain_bytes - first + 1};
  }

  bool serve_from_cache(BlockRead& read) {
    if (blocks_ == nullptr || read.own_count > 0) return false;
    read.cache_key =
        account_.hex() + codec::sortable(read.place().pack) + codec::sortable(read.place().block, 8);
    const coord::SharedBytes plain = blocks_->find(read.cache_key);
    if (plain) take_entries(read, *plain);
    return plain != nullptr;
  }

  void read_blocks(std::span<BlockRead> reads) {
    std::vector<ReadOp> ops;
    std::uint64_t bytes = 0;
    for (const BlockRead& read : reads) {
      const PackPlace& place = read.place();
      ops.push_back({.object = pack_object(account_, read.fetches.front()->blob.page, place.pack),
                     .data = read.own_count > 0
                                 ? range_of_own_blocks(place.own, read.first_own, read.own_count)
                                 : ByteRange{place.block, place.block_length},
                     .durability = Durability::deferred,
                     .is_checked_by_reader = true});
      bytes += ops.back().data.length;
    }
    const std::vector<Result<ObjectView>> views = store_.read(ops);
    run_cpu_heavy(2 * bytes, [&] {
      for (std::size_t i = 0; i < reads.size(); ++i) {
        const Result<void> opened = open(reads[i], views[i]);
        if (opened) continue;
        for (BlobFetch* fetch : reads[i].fetches)
          fetch->piece = fail(ops[i].object.space + '/' + ops[i].object.name, opened.error());
      }
    });
    for (BlockRead& read : reads) {
      if (read.plain && !read.cache_key.empty()) blocks_->keep(read.cache_key, read.plain);
      read.plain.reset();
    }
  }

  static Result<void> open(BlockRead& read, const Result<ObjectView>& view) {
    if (failed_with(view, Errc::not_found)) return fail(Errc::corrupt, "it is missing");
    if (!view) return std::unexpected(view.error());
    const PackPlace& place = read.place();
    if (read.own_count == 0) {
      read.plain = std::make_shared<const std::string>(TRY(open_block(place.pack, place.block, view->data)));
      take_entries(read, *read.plain);
      return {};
    }
    BlobFetch& fetch = *read.fetches.front();
    std::string bytes =
        TRY(open_own_blocks(place, fetch.blob.size, read.first_own, read.own_count, view->data));
    if (bytes.empty()) return fail(Errc::corrupt, "another blob is in its place");
    fetch.piece = BlobPiece{read.first_own * place.own.plain_bytes, std::move(bytes)};
    return {};
  }

  static void take_entries(const BlockRead& read, std::string_view plain) {
    for (BlobFetch* fetch : read.fetches) {
      Result<PackEntry> entry = entry_in(plain, fetch->place.value(), fetch->blob, fetch->range.length > 0);
      fetch->piece =
          entry ? Result<BlobPiece>({0, std::move(entry->bytes), std::move(entry->summary), entry->label})
                : std::unexpected(entry.error());
    }
  }

  ObjectStore& store_;
  const AccountId& account_;
  coord::ByteCache* blocks_;
};

}  // namespace

void fetch_pieces(ObjectStore& store, const AccountId& account, std::span<BlobFetch> fetches,
                  coord::ByteCache* blocks) {
  Fetches waiting;
  for (BlobFetch& fetch : fetches) {
    if (fetch.blob.size > 0) waiting.push_back(&fetch);
  }
  Fetcher(store, account, blocks).run(std::move(waiting));
}

}  // namespace restante::mail
