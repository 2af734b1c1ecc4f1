#include "core/transfer/unpack.h"

#include <fmt/core.h>

#include <set>

#include "core/chunks/address.h"
#include "core/mail/pack/pack_format.h"
#include "io/object_store.h"

namespace restante::transfer {
namespace {

class Unpacking : Pinned {
 public:
  Unpacking(Disk& disk, const std::string& directory, Report& report)
      : disk_(disk), directory_(directory), report_(report) {}

  Result<void> run(std::span<const std::string> files) {
    std::vector<std::string> packs;
    for (const std::string& path : files) {
      const Result<std::string> bytes = read(path);
      if (report_.accept(path, bytes)) (mail::find_pack_id(*bytes) ? packs : others_).push_back(path);
    }
    if (packs.empty()) return fail(Errc::not_found, "no pack is among those files");
    TRY(disk_.apply(DiskBatch().make_directory(directory_)));
    for (const std::string& path : packs) {
      TRY(unpack_one(path));
      report_.progress(path);
    }
    return disk_.apply(DiskBatch().sync_file_system(directory_));
  }

 private:
  Result<std::string> read(const std::string& path) {
    return disk_.read_one({.path = path, .length = object_limits::operation_bytes});
  }

  // A block's checksum covers its offset, so only the right file continues a pack.
  Result<void> add_further_chunks(mail::PackId id, std::string& pack) {
    for (auto other = others_.begin();
         pack.size() % chunks::max_chunk_bytes == 0 && other != others_.end();) {
      const std::size_t end = mail::sound_blocks(id, pack).end;
      const std::size_t size = pack.size();
      for (other = others_.begin(); other != others_.end(); ++other) {
        pack += TRY(read(*other));
        if (mail::sound_blocks(id, pack, end).count > 0) break;
        pack.resize(size);
      }
    }
    return {};
  }

  Result<void> unpack_one(const std::string& path) {
    std::string pack = TRY(read(path));
    const mail::PackId id = mail::find_pack_id(pack).value_or(0);
    TRY(add_further_chunks(id, pack));
    const std::vector<mail::PlacedEntry> entries = TRY(mail::parse_pack(id, pack));
    if (mail::sound_blocks(id, pack).bytes < pack.size() || entries.empty())
      report_.failure(path, "a part of this pack is damaged or missing");
    for (const auto& [entry, place] : entries) {
      const mail::BlobLabel& label = entry.label;
      const Result<mail::PackEntry> whole =
          place.own.lengths.empty() ? entry : whole_entry(pack, place, label.blob);
      if (!whole || !written_.insert(label.blob.id).second)
        continue;  // A rewriting leaves it twice for a moment.
      const std::string folder = directory_ + '/' + label.mailbox.hex();
      const std::string file = fmt::format("{}/{}.eml", folder, label.blob.id.hex());
      DiskBatch batch;
      batch.make_directory(folder).remove(file).create(file, whole->bytes);
      TRY(disk_.apply(batch.set_modified(file, label.received.utc)));
      ++report_.counts.copied;
    }
    return {};
  }

  Disk& disk_;
  const std::string& directory_;
  Report& report_;
  std::vector<std::string> others_;
  std::set<mail::BlobId> written_;
};

}  // namespace

Result<void> unpack(Disk& disk, std::span<const std::string> files, const std::string& directory,
                    Report& report) {
  return Unpacking(disk, directory, report).run(files);
}

}  // namespace restante::transfer
