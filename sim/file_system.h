#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/disk.h"
#include "io/random.h"

namespace restante::sim {

// A host's disk behind its page cache. What it may do to your data:
//  - Bytes and names become durable separately, and only by a sync.
//  - A power cut keeps any subset of the unsynced creations, renames and removals, in any combination.
//  - It cuts the unsynced end of a file anywhere, and leaves zeros or garbage in any sector of the rest.
//  - It leaves the old bytes, the new ones or garbage in each sector that was overwritten and not synced.
//  - Bytes that a failed sync covered still read back, later syncs succeed, and a power cut garbles them.
//  - A Kv loses its unsynced commits as a whole, and never gives space back.
class FileSystem : Pinned {
 public:
  enum class Loss : std::uint8_t { everything, nothing, at_random };

  struct Node;
  using NodeRef = std::shared_ptr<Node>;
  using Entries = std::map<std::string, NodeRef, std::less<>>;

  struct Overwrite {
    std::size_t offset = 0;
    std::string before;
    bool is_spoiled = false;
  };

  struct Node {
    bool is_directory = false;
    Entries entries;
    Entries durable_entries;

    std::string bytes;
    std::size_t synced = 0;
    std::optional<std::size_t> spoiled_from;
    std::vector<Overwrite> overwrites;  // That are not durable.
    std::uint64_t allocated = 0;
    bool locked = false;
    WallTime modified;  // Only as it was set: writes and power cuts leave it.

    std::map<std::string, std::string, std::less<>> records;  // Of a Kv.
    Kv::Changes undo;                                         // Leads back to the durable records.
    std::uint64_t record_bytes = 0;
  };

  static constexpr std::uint64_t roomy = 1ULL << 40;

  explicit FileSystem(Random& chance);

  void set_capacity(std::uint64_t bytes) { capacity_ = bytes; }
  std::uint64_t used_bytes() const { return used_; }
  std::uint64_t free_bytes() const { return capacity_ - std::min(capacity_, used_); }

  Result<NodeRef> find(std::string_view path) const;
  Result<NodeRef> find_file(std::string_view path) const;
  Result<NodeRef> find_directory(std::string_view path) const;

  Result<NodeRef> create(std::string_view path, bool is_directory);
  Result<void> append(const NodeRef& file, std::string_view bytes);
  Result<void> overwrite(const NodeRef& file, std::size_t offset,
                         std::string_view bytes);  // It may grow too.
  static std::uint64_t bytes_for(const Node& file, const Kv::Changes& changes);
  Result<void> change_records(const NodeRef& file, const Kv::Changes& changes);
  Result<void> rename(std::string_view from, std::string_view to);
  Result<void> remove(std::string_view path);

  void sync(const NodeRef& node);
  void sync_and_drop_cache(const NodeRef& file);  // What a failed sync has spoilt then shows.
  void sync_everything();
  static void fail_sync(Node& node);
  void fail_sync_of_everything();

  void power_cut(Loss loss);

 private:
  struct Place {
    NodeRef directory;
    std::string name;
  };
  struct Link {
    Place place;
    NodeRef target;  // None unlinks.
  };
  using NameChange = std::vector<Link>;  // Survives a power cut whole or not at all.

  Result<Place> place_of(std::string_view path) const;
  Result<void> allocate(const NodeRef& file, std::uint64_t bytes);
  void change_names(NameChange change);
  bool survives(Loss loss);
  void damage(Node& file, Loss loss);
  void tear(Node& file, const Overwrite& overwrite, Loss loss);

  Random& chance_;
  NodeRef root_;
  std::uint64_t capacity_ = roomy;
  std::uint64_t used_ = 0;
  std::vector<NameChange> unsynced_names_;
  std::vector<NodeRef> unsynced_files_;
};

}  // namespace restante::sim
