#include "core/chunks/drafts.h"

namespace restante::chunks {

Result<void> make_empty_directory(Disk& disk, const std::string& root, const std::string& name) {
  const std::string path = root + "/" + name;
  for (const DirectoryEntry& entry : TRY(disk.list(root))) {
    if (entry.name == name && entry.kind != DirectoryEntry::Kind::directory)
      return fail(Errc::exists, path + " must be a directory of the store's own, and no link; remove it");
  }
  TRY(disk.apply(DiskBatch().make_directory(path)));
  DiskBatch leftovers;
  for (const DirectoryEntry& entry : TRY(disk.list(path))) leftovers.remove(path + "/" + entry.name);
  return disk.apply(leftovers);
}

Result<void> create_kv(Disk& disk, const std::string& root, const std::string& name,
                       const Kv::Changes& records) {
  const std::string path = root + "/" + name;
  const std::string draft = path + ".new";
  TRY(make_empty_directory(disk, root, name + ".new"));
  TRY(TRY(disk.open_kv(draft))->commit(records));
  DiskBatch publish;
  publish.sync_directory(draft).rename(draft, path);
  publish.sync_directory(root);
  return disk.apply(publish);
}

}  // namespace restante::chunks
