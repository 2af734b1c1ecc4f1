#pragma once

#include <map>
#include <set>

#include "core/codec/record.h"
#include "core/index/storage.h"
#include "io/object_store.h"
#include "io/random.h"

namespace restante::index {

// An index on the object store. A file is a list of pieces: data objects "NAME/ID" that are written once. The
// omap object NAME is the directory:
//
//   f/FILE  The file's length, pieces and footers.
//   loose   Pieces that may exist and belong to no file.
//   fence   A random value, which every write replaces and is guarded by.
//
//   After      Durable                    A reader sees  Who cleans up
//   1 reserve  ids under "loose"          nothing        the next writer, once it has replaced the fence
//   2 write    and their pieces           nothing        the same; a sweep, for a piece that lands later
//   3 name     the file, and no loose id  the file       nobody
//   4 unname   its ids under "loose"      no such file   the next writer
//   5 remove   the pieces gone; the ids   the same       nobody
//
// So the writes to the directory form one chain. Of two writers that have read the same state, one fails with
// Errc::busy before it has removed anything, and no write can land twice or after another's.
class ObjectStorage final : public Storage {
 public:
  // Until its first change, list() reads the directory anew.
  ObjectStorage(ObjectStore& store, Random& random, ObjectId directory, std::uint32_t piece_bytes = 4U << 20);

  const std::string& place() const override { return place_; }
  Result<std::vector<std::string>> list() override;
  Result<std::unique_ptr<InputFile>> open(const std::string& name) override;
  Result<std::unique_ptr<OutputFile>> create(const std::string& name) override;
  Result<void> rename(const std::string& from, const std::string& to) override;
  Result<void> sync_names(Site site) override;
  Result<void> remove(std::span<const std::string> names) override;

  // All that may exist, now or after a write that is under way; the directory comes last.
  Result<std::vector<ObjectId>> objects();
  bool could_be_piece(const ObjectId& object) const;

 private:
  class Input;
  class Output;
  using PieceId = std::uint64_t;

  struct File {
    static constexpr codec::Format format{"index file entry", 1};
    static auto fields(auto& self) {
      return std::tie(self.length, self.piece_bytes, self.pieces, self.footers);
    }

    std::uint64_t length = 0;
    std::uint32_t piece_bytes = 1;
    std::vector<PieceId> pieces;
    std::map<std::uint64_t, std::string> footers;  // By where they end.
  };

  Result<void> load();
  Result<void> begin_change();
  Result<void> write_directory();
  Result<PieceId> write_piece(std::string bytes);
  void name(const std::string& name, File file);
  void unname(const std::string& name);
  ObjectId piece_object(PieceId id) const;

  ObjectStore& store_;
  Random& random_;
  ObjectId directory_;
  std::string place_;
  std::uint32_t piece_bytes_;

  bool is_loaded_ = false;
  bool is_writer_ = false;
  std::string fence_;
  std::map<std::string, File> files_;
  std::set<std::string> changed_;  // Names, since the last write.
  // The loose pieces.
  std::vector<PieceId> reserved_;
  std::set<PieceId> written_;
  std::vector<PieceId> garbage_;
};

}  // namespace restante::index
