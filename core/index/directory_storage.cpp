#include "core/index/directory_storage.h"

#include <algorithm>

#include "core/index/frame.h"

namespace restante::index {
namespace {

class DiskInput final : public InputFile {
 public:
  DiskInput(Disk& disk, std::string path, std::uint64_t length)
      : disk_(disk), path_(std::move(path)), length_(length) {}

  std::uint64_t length() const override { return length_; }
  Result<std::string> read(std::uint64_t offset, std::uint64_t count) override {
    Result<std::string> bytes = disk_.read_one({path_, offset, count});
    if (bytes ? bytes->size() != count : failed_with(bytes, Errc::not_found))
      return corrupt(path_, "it has lost its bytes");
    return bytes;
  }

 private:
  Disk& disk_;
  std::string path_;
  std::uint64_t length_;
};

// The last bytes wait for close(), so that a small file is synced through the descriptor that wrote it.
class DiskOutput final : public OutputFile {
 public:
  DiskOutput(Disk& disk, std::string path) : disk_(disk), path_(std::move(path)) {}

  Result<void> append(std::string_view bytes) override {
    if (!last_.empty()) TRY(disk_.apply(DiskBatch().append(path_, last_)));
    last_ = bytes;
    return {};
  }
  Result<void> close(Site site) override {
    return disk_.apply(DiskBatch().append(path_, last_).sync_file(path_, site));
  }

 private:
  Disk& disk_;
  std::string path_;
  std::string last_;
};

}  // namespace

Result<std::vector<std::string>> DirectoryStorage::list() {
  std::vector<std::string> names;
  for (DirectoryEntry& entry : TRY(disk_.list(directory_))) names.push_back(std::move(entry.name));
  std::ranges::sort(names);
  return names;
}

Result<std::unique_ptr<InputFile>> DirectoryStorage::open(const std::string& name) {
  const Result<std::uint64_t> length = disk_.size_of(path_of(name));
  if (failed_with(length, Errc::not_found) || failed_with(length, Errc::invalid))
    return corrupt(name, "it is missing");
  return std::make_unique<DiskInput>(disk_, path_of(name), TRY(length));
}

Result<std::unique_ptr<OutputFile>> DirectoryStorage::create(const std::string& name) {
  TRY(disk_.apply(DiskBatch().remove(path_of(name)).create(path_of(name), "")));
  return std::make_unique<DiskOutput>(disk_, path_of(name));
}

Result<void> DirectoryStorage::rename(const std::string& from, const std::string& to) {
  return disk_.apply(DiskBatch().rename(path_of(from), path_of(to)));
}

Result<void> DirectoryStorage::sync_names(Site site) {
  return disk_.apply(DiskBatch().sync_directory(directory_, site));
}

Result<void> DirectoryStorage::remove(std::span<const std::string> names) {
  DiskBatch batch;
  for (const std::string& name : names) batch.remove(path_of(name));
  return disk_.apply(batch);
}

}  // namespace restante::index
