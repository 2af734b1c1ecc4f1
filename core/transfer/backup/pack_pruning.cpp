#include "core/transfer/backup/pack_pruning.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/coord/interruption.h"
#include "core/transfer/backup/chunk_batch.h"

namespace restante::transfer {
namespace {

class PackPruning : Pinned {
 public:
  PackPruning(PackShelf& shelf, chunks::FileStore& files, const Marks& needed)
      : shelf_(shelf), files_(files), needed_(needed) {}

  Result<std::uint64_t> run() {
    TRY(shelf_.look());
    std::vector<PackShelf::Pack> mixed = sort_out();
    TRY(replace_emptied());
    for (PackShelf::Pack& pack : mixed) {
      if (written_.contains(pack.name)) continue;
      const Result<std::vector<std::string>> found = read_needed(pack);
      if (!found) keep(pack, found.error().message);
      if (found) TRY(copy(*found));
      if (found) emptied_.insert(pack.name);
    }
    TRY(replace_emptied());
    if (kept_.empty()) return removed_;
    return fail(Errc::corrupt,
                "all else is pruned, but damaged packs stay until `--full` has mended them or their "
                "snapshots, which `--verify` names, are gone" +
                    kept_);
  }

 private:
  struct Census {
    std::uint64_t needed = 0;
    std::uint64_t others = 0;
    bool has_twins = false;
  };

  // Returns those that have to be rewritten.
  std::vector<PackShelf::Pack> sort_out() {
    shelf_.for_each_chunk([&](const PackShelf::Pack& pack, AddressPrefix prefix, bool has_twin) {
      Census& census = counted_[pack.name];
      ++(needed_.with_prefix(prefix).empty() ? census.others : census.needed);
      census.has_twins = census.has_twins || has_twin;
    });
    std::vector<PackShelf::Pack> mixed;
    std::optional<bool> is_all_readable;
    for (const PackShelf::Pack& pack : shelf_.packs()) {
      const Census& census = counted_[pack.name];
      const bool is_known = pack.listed && pack.has_table;
      if (pack.is_gone || (is_known && census.others == 0 && !census.has_twins)) continue;
      if (!is_known && !is_all_readable) is_all_readable = can_read_all();
      if (!is_known && is_all_readable == false) {
        keep(pack, pack.listed ? "its table is damaged" : pack.listed.error().message);
        continue;
      }
      removed_ += census.others;
      doomed_.insert(pack.name);
      census.needed == 0 ? void(emptied_.insert(pack.name)) : mixed.push_back(pack);
    }
    return mixed;
  }

  bool is_loose(const chunks::Address& address) { return files_.get({&address, 1}).front().has_value(); }

  // Only that shows that nothing is lost with a pack of which nobody knows what it has.
  bool can_read_all() {
    Marks sound;
    for (PackShelf::Pack pack : shelf_.packs()) {
      if (pack.is_gone) continue;
      for (const AddressPrefix prefix : needed_in(pack).value_or(std::vector<AddressPrefix>())) {
        for (const std::string& bytes : shelf_.read_all(prefix).sound)
          sound.add({chunks::Address::of(bytes)});
      }
    }
    return std::ranges::all_of(needed_.runs(), [&](const Marks::Run& run) {
      return std::ranges::all_of(run, [&](const auto& it) { return sound.contains(it) || is_loose(it); });
    });
  }

  void keep(const PackShelf::Pack& pack, std::string_view why) {
    const std::string path = shelf_.path_of(pack.name) + ": ";
    kept_ += fmt::format("; {}{}", why.starts_with(path) ? "" : path, why);
  }

  // In the order of its blocks.
  Result<std::vector<AddressPrefix>> needed_in(PackShelf::Pack& pack) {
    std::vector<AddressPrefix> prefixes;
    for (const PackTable::Block& block : TRY(shelf_.read_table(pack)).blocks) {
      std::ranges::copy_if(block.chunks, std::back_inserter(prefixes),
                           [this](AddressPrefix it) { return !needed_.with_prefix(it).empty(); });
    }
    if (prefixes.size() < counted_[pack.name].needed)
      return fail(Errc::corrupt, "it no longer reads as it did");
    return prefixes;
  }

  // All or nothing, so that a pack that stays leaves no twins.
  Result<std::vector<std::string>> read_needed(PackShelf::Pack& pack) {
    std::vector<std::string> found;
    for (const AddressPrefix prefix : TRY(needed_in(pack))) {
      for (const chunks::Address& address : needed_.with_prefix(prefix)) {
        if (shelf_.read(address, doomed_)) continue;
        chunks::Content bytes = shelf_.read(address);
        if (bytes || !is_loose(address)) found.push_back(TRY(std::move(bytes)));
      }
    }
    return found;
  }

  Result<void> copy(const std::vector<std::string>& found) {
    for (const std::string& bytes : found) {
      batch_.add(chunks::Address::of(bytes), bytes);
      if (batch_.is_full()) TRY(replace_emptied());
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
  std::map<PackShelf::Name, Census> counted_;
  std::set<PackShelf::Name> doomed_;
  std::set<PackShelf::Name> emptied_;  // All that is needed of them is in other packs, or in the batch.
  std::set<PackShelf::Name> written_;
  ChunkBatch batch_;
  std::uint64_t removed_ = 0;
  std::string kept_;
};

}  // namespace

Result<std::uint64_t> prune_packs(PackShelf& shelf, chunks::FileStore& files, const Marks& needed) {
  return PackPruning(shelf, files, needed).run();
}

}  // namespace restante::transfer
