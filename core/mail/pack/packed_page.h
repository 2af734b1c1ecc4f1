#pragma once

#include <map>
#include <set>

#include "core/mail/blob/holders.h"
#include "core/mail/pack/pack_format.h"

// A blob is loose, in objects of its own, until it moves into a pack with others of its holder page. That
// page then says where it is, so no message has to. Its keys for that:
//
//   p/BLOB  PackPlace
//   k/PACK  PackRecord
//   w       PackWork
//
// A pack is in `w` before it is written, and again before it is removed. Once there for that, it is never
// named again, so a removal can land as late as it likes.
namespace restante::mail {

struct PackRecord {
  static constexpr codec::Format format{"pack", 1};
  static auto fields(auto& self) {
    return std::tie(self.id, self.since, self.bytes, self.plain_bytes, self.live_bytes, self.live_blobs,
                    self.is_quick, self.is_damaged);
  }
  std::uint64_t dead_bytes() const { return bytes - live_bytes; }
  bool is_wasteful() const { return 5 * dead_bytes() > bytes; }
  void count_in(const PlacedEntry& entry);  // As a dead one.
  void count_as_live(const PackPlace& place);

  PackId id = 0;
  WallTime since;  // Of the oldest pack that its mail has been in.
  std::uint64_t bytes = 0;
  std::uint64_t plain_bytes = 0;
  std::uint64_t live_bytes = 0;
  std::uint64_t live_blobs = 0;  // The places that name it.
  bool is_quick = false;         // Compressed in haste, since it was small and would be merged.
  bool is_damaged = false;       // A rewriting could not read all that lives in it.
};

struct PackWork {
  static constexpr codec::Format format{"pack work", 1};
  static auto fields(auto& self) {
    return std::tie(self.draft, self.since, self.joining, self.loose, self.spent);
  }
  static constexpr const char* key = "w";
  bool operator==(const PackWork&) const = default;
  void abandon_draft();

  PackId draft = 0;  // That is being written. No other can get a place.
  WallTime since;
  std::set<BlobId> joining;  // The loose blobs that it is for, less those released since.
  std::vector<Blob> loose;   // That have their places, and whose objects are to be removed.
  std::set<PackId> spent;    // To be removed.
};

ObjectId pack_object(const AccountId& account, std::uint32_t page, PackId pack);
std::string place_key(const BlobId& blob);
std::string pack_key(PackId pack);
inline constexpr const char* place_prefix = "p/";
inline constexpr const char* pack_prefix = "k/";

// One read for each page. None does not prove that there is no place.
std::vector<Result<std::optional<PackPlace>>> look_up_places(ObjectStore& store, const AccountId& account,
                                                             std::span<const Blob> blobs);

struct PackedPage {
  std::set<PackId> named() const;  // All that may exist.

  bool exists = false;
  std::map<PackId, PackRecord> packs;
  PackWork work;
  std::map<BlobId, PackId> places;
};

// Errc::corrupt if any of it may be lost, but empty for a page that is missing.
Result<PackedPage> read_packed_page(Context& context, const AccountId& account, std::uint32_t page,
                                    bool with_places);

// All its bytes, sound or not. Errc::corrupt if it is missing.
Result<std::string> read_pack(ObjectStore& store, const AccountId& account, std::uint32_t page, PackId pack);

// The keys above, in one write to their page.
class PackEdit : Pinned {
 public:
  // Deferred, with the errors of GuardedObject::update(). It fetches the places of `blobs` in one go. Returns
  // the work that is left.
  static Result<PackWork> apply(Context& context, const AccountId& account, std::uint32_t page,
                                std::span<const Blob> blobs,
                                const std::function<Result<void>(PackEdit&)>& edit);

  // A pack is spent with its last place. Returns whether it is worth rewriting now.
  Result<bool> take_place_away(const BlobId& blob, const PackPlace& place);

  coord::Draft& draft;
  PackWork work;

 private:
  PackEdit(coord::Draft& page, PackWork before) : draft(page), work(std::move(before)) {}
};

// Removes the `loose` objects and the `spent` packs, and strikes them from the page.
Result<void> clear_pack_work(Context& context, const AccountId& account, std::uint32_t page,
                             const PackWork& work);

// For dead blobs of one page, *after* their loose objects have gone. A packer announces its draft and then
// reads those objects. So it either finds them gone, or they are struck from its draft here.
Result<void> unplace(Context& context, const AccountId& account, std::span<const Blob> dead);

}  // namespace restante::mail
