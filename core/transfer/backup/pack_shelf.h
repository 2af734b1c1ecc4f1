#pragma once

#include <memory>
#include <set>

#include "core/chunks/file_store.h"
#include "core/coord/lru.h"
#include "core/transfer/backup/pack_file.h"

namespace restante::transfer {

// The packs in ROOT/packs, and which chunks they have. Snapshots name chunks and never packs, so a pack can
// be rewritten or replaced under them. It takes 16 bytes of memory for each chunk.
class PackShelf : Pinned {
 public:
  using Name = chunks::Address;

  struct Pack {
    Name name;
    bool is_gone = false;
    bool has_table = true;
    Result<void> listed;  // Else nobody knows what it has.
  };

  PackShelf(Disk& disk, const std::string& root) : disk_(disk), root_(root), directory_(root + "/packs") {}

  std::string path_of(const Name& name) const { return directory_ + '/' + name.hex(); }

  // Learns which packs there are now, and returns whether that is news.
  Result<bool> look();
  bool has_looked() const { return has_looked_; }

  // Any sound copy, but none from the packs `except`. Errc::not_found if no other pack can have it.
  chunks::Content read(const chunks::Address& address, const std::set<Name>& except = {});

  // The caller of these holds the repository's lock, through `files`.
  // It counts only after make_durable().
  Result<Name> write(std::span<const chunks::Chunk> chunks, chunks::FileStore& files,
                     std::uint64_t keep_free);
  Result<void> make_durable();  // Also the names that a killed process has left, after a look.
  // Durable on success. First it makes the packs durable that may stand in for these.
  Result<void> remove(const std::set<Name>& names);

  // For a prune.
  const std::vector<Pack>& packs() const { return packs_; }
  // Visits each chunk of each pack, with whether some pack has another of that prefix.
  void for_each_chunk(const std::function<void(const Pack&, AddressPrefix, bool has_twin)>& visit);
  bool may_have(AddressPrefix prefix) const { return !find(prefix).empty(); }
  Result<PackTable> read_table(Pack& pack);

  struct Copies {
    std::vector<std::string> sound;
    Result<void> others;  // The failure that is most likely to pass.
  };
  Copies read_all(AddressPrefix prefix, const std::set<Name>& except = {});

 private:
  struct Block {
    std::uint32_t pack = 0;
    std::uint32_t offset = 0;
    std::uint32_t length = 0;
  };
  struct Entry {
    auto operator<=>(const Entry&) const = default;

    AddressPrefix prefix = 0;
    std::uint32_t block = 0;
    std::uint32_t place = 0;
  };

  void enter(const Name& name);
  void merge_last_runs();
  std::vector<Entry> find(AddressPrefix prefix) const;
  Result<std::string> read_entry(const Entry& entry);

  Disk& disk_;
  std::string root_;
  std::string directory_;
  bool has_looked_ = false;
  std::vector<Pack> packs_;
  std::map<Name, std::size_t> present_;
  std::set<std::size_t> unlisted_;
  bool has_directory_ = false;
  std::vector<Block> blocks_;
  std::vector<std::vector<Entry>> runs_;  // Each sorted, and at most half as long as the one before.
  coord::Lru<std::uint32_t, std::vector<std::string>> opened_;
  std::size_t opened_bytes_ = 0;
};

}  // namespace restante::transfer
