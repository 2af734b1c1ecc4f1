#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/embedded/payloads.h"
#include "core/embedded/records.h"
#include "io/object_signals.h"
#include "io/object_store.h"
#include "io/ports.h"

namespace restante::embedded {

// An ObjectStore for one machine: versions, xattrs and omap in the Kv at ROOT/objects, data in the chunk
// store, and the newest changes of both in the log. See records.h and payloads.h for its keys.
//
// An object whose own record is damaged reads as Errc::corrupt. To a write it is missing.
class EmbeddedStore final : public ObjectStore {
 public:
  // Creates the store if the directory holds none. Errc::busy if someone has it open.
  static Result<std::unique_ptr<EmbeddedStore>> open(const Ports& ports, const Options& options);

  // Moves and removes chunks, commits deferred writes and makes checkpoints, until the fiber is cancelled.
  // Then it finishes what it can of that, so cancel it after the last write.
  void keep_tidy();

  // Migrates the chunks off LMDB and answers `restante chunks`, until the fiber is cancelled.
  void keep_chunks();

  // Seals the records of 0.1.0, until that is done or the fiber is cancelled.
  void keep_converting();

  // A failed commit or sync stops the store for good: the page cache can no longer be believed.
  const std::optional<Error>& failure() const { return kv_.failure(); }
  Result<void> wait_for_failure() { return kv_.wait_for_failure(); }

  std::vector<Result<Version>> write(std::span<const WriteOp> ops) override;
  std::vector<Result<ObjectView>> read(std::span<const ReadOp> ops) override;
  Result<void> sync(Site site) override;
  Result<Listing> list(const ListOp& op) override;
  Result<void> lock(const LockOp& op) override;
  Result<std::unique_ptr<Watch>> watch(const ObjectId& object) override;
  Result<void> notify(const ObjectId& object) override;
  Result<std::vector<StoreFlaw>> scrub(std::uint8_t part, bool repair) override;
  Result<void> compact() override;
  bool is_exclusive() const override { return true; }

  EmbeddedStore(const Ports& ports, Options options, std::unique_ptr<chunks::ChunkStore> chunks,
                std::unique_ptr<Kv> kv);

 private:
  struct Payload {
    std::vector<Chunk> chunks;
    bool is_inline = false;
  };

  // How many objects have each chunk of one part. Writes keep it true for the objects that it has passed.
  struct Recount {
    void note(const std::vector<Address>& addresses, bool added);

    std::uint8_t part = 0;
    std::string passed;  // The last key.
    Payloads::Uses uses;
  };

  // These are in upkeep.cpp.
  Result<bool> tidy();
  void start_logging();
  template <class T>
  Result<T> watch_log(Result<T> result);
  Result<void> convert();
  Result<void> check_records(bool repair, std::vector<StoreFlaw>& flaws);
  Result<void> recount_chunks(std::uint8_t part, bool repair, std::vector<StoreFlaw>& flaws);

  Result<void> check_running() const;
  Result<std::optional<ObjectRecord>> find(const ObjectId& object);
  Result<Payload> prepare(const WriteOp& op, std::size_t& inline_bytes);
  Result<Version> apply(const WriteOp& op, const Payload& payload);
  Result<void> stage(const WriteOp& op, const Payload& payload, ObjectRecord record);
  Result<void> erase_keys(const std::string& begin, const std::string& end);
  Result<ObjectView> look(const ReadOp& op, std::vector<Payloads::Wanted>& data);
  Result<Page> scan_page(const std::string& base, const Scan& scan);

  Ports ports_;
  Options options_;
  std::unique_ptr<chunks::ChunkStore> chunks_;
  LoggedKv log_;
  StagedKv kv_;
  Records records_;
  Payloads payloads_;
  ObjectSignals signals_;
  Mutex scrubbing_;
  std::optional<Recount> recount_;
  bool untidy_ = true;
  WaitQueue written_;
};

}  // namespace restante::embedded
