#include "core/transfer/backup/pack_pruning.h"

#include <algorithm>

#include "core/coord/interruption.h"
#include "core/transfer/backup/chunk_batch.h"

namespace restante::transfer {
namespace {

class PackPruning : Pinned {
 public:
  PackPruning(PackShelf& shelf, chunks::FileStore& files, const Marks& needed, const Marks& loose)
      : shelf_(shelf), files_(files), needed_(needed), loose_(loose) {}

  Result<std::uint64_t> run() {
    TRY(shelf_.look());
    std::vector<PackShelf::Pack> mixed = sort_out();
    TRY(replace_emptied());
    for (PackShelf::Pack& pack : mixed) {
      if (written_.contains(pack.name)) continue;
      const Result<void> read = gather(pack);
      TRY(writes_);
      read ? void(emptied_.insert(pack.name)) : keep(pack, read.error());
    }
    TRY(replace_emptied());
    TRY(left_over_);
    return removed_;
  }

 private:
  struct Census {
    std::uint64_t needed = 0;
    std::uint64_t others = 0;
    bool has_twins = false;
  };

  // Returns those that have to be rewritten.
  std::vector<PackShelf::Pack> sort_out() {
    std::map<PackShelf::Name, Census> counted;
    shelf_.for_each_chunk([&](const PackShelf::Pack& pack, AddressPrefix prefix, bool has_twin) {
      Census& census = counted[pack.name];
      ++(needed_.has_one_with(prefix) ? census.needed : census.others);
      census.has_twins = census.has_twins || has_twin;
    });
    std::vector<PackShelf::Pack> mixed;
    for (const PackShelf::Pack& pack : shelf_.packs()) {
      const Census& census = counted[pack.name];
      const bool is_known = pack.listed && pack.has_table;
      if (pack.is_gone || (is_known && census.others == 0 && !census.has_twins)) continue;
      if (!pack.listed || (!is_known && is_any_chunk_missing())) {
        keep(pack, pack.listed ? Error{Errc::corrupt, "its table is damaged"} : pack.listed.error());
        continue;
      }
      removed_ += census.others;
      doomed_.insert(pack.name);
      census.needed == 0 ? void(emptied_.insert(pack.name)) : mixed.push_back(pack);
    }
    return mixed;
  }

  bool is_any_chunk_missing() const {
    return std::ranges::any_of(needed_.runs(), [this](const Marks::Run& run) {
      return std::ranges::any_of(
          run, [this](const auto& it) { return !loose_.contains(it) && !shelf_.may_have(prefix_of(it)); });
    });
  }

  void keep(const PackShelf::Pack& pack, const Error& cause) {
    left_over_ = fail("all else is pruned, but " + shelf_.path_of(pack.name) +
                          " stays until `--full` has mended it or its snapshots are gone",
                      cause);
  }

  // Nothing is copied before all of it has been read, so a pack that stays leaves no twins.
  Result<void> gather(PackShelf::Pack& pack) {
    std::vector<std::string> found;
    for (const PackTable::Block& block : TRY(shelf_.read_table(pack)).blocks) {
      for (const AddressPrefix prefix : block.chunks) {
        if (needed_.has_one_with(prefix))
          std::ranges::move(TRY(shelf_.read_all(prefix)), std::back_inserter(found));
      }
    }
    for (std::string& bytes : found) {
      const chunks::Address address = chunks::Address::of(bytes);
      if (needed_.contains(address) && !shelf_.read(address, doomed_)) batch_.add(address, std::move(bytes));
      if (batch_.is_full()) writes_ = replace_emptied();
      TRY(writes_);
    }
    return {};
  }

  Result<void> replace_emptied() {
    if (const std::vector<chunks::Chunk> chunks = batch_.chunks(); !chunks.empty()) {
      // A pack of the same chunks has the same name, so this may have mended one that was to go.
      const PackShelf::Name name = TRY(shelf_.write(chunks, files_, 0));
      written_.insert(name);
      doomed_.erase(name);
      batch_ = {};
      TRY(coord::may_be_interrupted<"transfer.after_pack_is_rewritten">());
    }
    std::erase_if(emptied_, [this](const PackShelf::Name& it) { return written_.contains(it); });
    return shelf_.remove(std::exchange(emptied_, {}));
  }

  PackShelf& shelf_;
  chunks::FileStore& files_;
  const Marks& needed_;
  const Marks& loose_;
  std::set<PackShelf::Name> doomed_;
  std::set<PackShelf::Name> emptied_;  // All that is needed of them is in other packs, or in the batch.
  std::set<PackShelf::Name> written_;
  ChunkBatch batch_;
  std::uint64_t removed_ = 0;
  Result<void> writes_;
  Result<void> left_over_;
};

}  // namespace

Result<std::uint64_t> prune_packs(PackShelf& shelf, chunks::FileStore& files, const Marks& needed,
                                  const Marks& loose) {
  return PackPruning(shelf, files, needed, loose).run();
}

}  // namespace restante::transfer
