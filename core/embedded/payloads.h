#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "core/chunks/chunk_store.h"
#include "core/embedded/options.h"
#include "core/embedded/records.h"
#include "core/embedded/staged_kv.h"
#include "io/disk.h"
#include "io/object_store.h"
#include "io/sync.h"

namespace restante::embedded {

using chunks::Address;
using chunks::Chunk;

// The data of objects, as counted references to chunks. "File" stands for either engine of the chunk
// store. Three kinds of key follow an address:
//
//   R  How many references it has. A count that damage has taken stays unknown until a scrub, and the chunk
//      is kept.
//   P  Its bytes, until they have moved to their file. From the log a checkpoint moves them, and from the Kv
//      tidy() does.
//   G  It has no reference, and may have a file, which tidy() removes.
//
// In every durable state, an address with R has P or a durable file, and a file has R or G:
//
//   A small chunk   R and P in one commit; then the file; then P goes.
//   A large chunk   G; then the file; then R replaces G.
//   The last release   G replaces R and P; once that is durable the file goes; then G goes.
class Payloads : Pinned {
 public:
  // Keeps the files of its addresses from being removed.
  class Pin : Pinned {
   public:
    Pin(Payloads& payloads, std::vector<Address> addresses);
    ~Pin();

   private:
    Payloads& payloads_;
    std::vector<Address> addresses_;
  };

  Payloads(StagedKv& kv, Records& records, chunks::ChunkStore& chunks, Disk& disk, const Options& options)
      : kv_(kv), records_(records), chunks_(chunks), disk_(disk), options_(options) {}

  Result<void> load_backlog();

  static bool could_be_own(std::string_view key);

  struct Demand {
    std::uint64_t payload_bytes = 0;
    std::uint64_t metadata_bytes = 0;
    bool frees_space = false;
  };

  // Errc::no_space unless the disk has room and inodes for such a write. Does not suspend.
  Result<void> check_room(const Demand& demand);
  bool fits_inline(std::size_t bytes) const;

  // Gives large chunks their files. The caller pins them from before this call until it has held them.
  Result<void> publish(std::span<const Chunk> chunks, bool frees_space);

  // These only stage changes, and do not suspend.
  Result<void> hold_published(const Address& address);
  Result<void> hold_inline(const Chunk& chunk);
  Result<void> release(const Address& address);

  struct Wanted {
    chunks::Part part;
    bool is_checked_by_reader = false;
  };
  // The addresses must be held when the call begins. A missing file is Errc::corrupt.
  std::vector<Result<std::string>> read(std::span<const Wanted> wanted);

  // See LoggedKv::Unload. What cannot get its file stays in the checkpoint.
  Result<void> unload(Kv::Changes& checkpoint);

  // Does one batch of moving and one of removing, and says whether there was any. One caller at a time.
  Result<bool> tidy();
  bool backlog_is_long() const { return backlog_bytes_ > options_.backlog_bytes / 2; }

  // Compares the chunks whose address ends in the hex digit `part` with their `uses`, which the caller keeps
  // true meanwhile. With `repair` it corrects the counts, and has stray files removed.
  using Uses = std::map<Address, std::int64_t>;
  Result<void> reconcile(std::uint8_t part, Uses& uses, bool repair, std::vector<StoreFlaw>& flaws);

 private:
  // None if it is unknown.
  Result<std::optional<std::uint64_t>> count_references(const Address& address);
  void set_references(const Address& address, std::optional<std::uint64_t> count);
  Result<void> reconcile_one(const Address& address, const std::int64_t& uses, bool repair,
                             std::vector<StoreFlaw>& flaws);
  Result<void> keep_in_lost_and_found(const Address& address);
  Result<std::string> read_whole(const Address& address);
  Result<bool> move_backlog();
  Result<bool> remove_garbage();
  void leave_backlog(const Address& address);
  Result<void> stop_if_sync_failed(Result<void> result);

  StagedKv& kv_;
  Records& records_;
  chunks::ChunkStore& chunks_;
  Disk& disk_;
  const Options& options_;

  std::map<Address, std::size_t> backlog_;  // The sizes of all P.
  std::uint64_t backlog_bytes_ = 0;
  std::uint64_t publishing_bytes_ = 0;
  std::multiset<Address> pins_;
  std::vector<Address> being_removed_;
  WaitQueue removed_;
  Mutex tidying_;
};

}  // namespace restante::embedded
