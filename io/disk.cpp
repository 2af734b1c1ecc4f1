#include "io/disk.h"

#include <algorithm>

namespace restante {
namespace {

class MemoryScratchFile final : public ScratchFile {
 public:
  Result<void> append(std::string_view bytes) override {
    bytes_ += bytes;
    return {};
  }

  Result<std::string> read(std::uint64_t offset, std::uint64_t length) override {
    return bytes_.substr(std::min(offset, bytes_.size()), length);
  }

 private:
  std::string bytes_;
};

}  // namespace

DiskBatch& DiskBatch::make_directory(std::string path) {
  return add({.action = Action::make_directory, .path = std::move(path)});
}

DiskBatch& DiskBatch::create(std::string path, std::string_view bytes) {
  return add({.action = Action::create, .path = std::move(path), .bytes = bytes});
}

DiskBatch& DiskBatch::append(std::string path, std::string_view bytes) {
  return add({.action = Action::append, .path = std::move(path), .bytes = bytes});
}

DiskBatch& DiskBatch::rename(std::string from, std::string to) {
  return add({.action = Action::rename, .path = std::move(from), .new_path = std::move(to)});
}

DiskBatch& DiskBatch::remove(std::string path) {
  return add({.action = Action::remove, .path = std::move(path)});
}

DiskBatch& DiskBatch::set_modified(std::string path, WallTime time) {
  return add({.action = Action::set_modified, .path = std::move(path), .time = time});
}

DiskBatch& DiskBatch::sync_file(std::string path, Site site) {
  return add({.action = Action::sync_file, .path = std::move(path), .site = site});
}

DiskBatch& DiskBatch::sync_directory(std::string path, Site site) {
  return add({.action = Action::sync_directory, .path = std::move(path), .site = site});
}

DiskBatch& DiskBatch::sync_file_system(std::string path, Site site) {
  return add({.action = Action::sync_file_system, .path = std::move(path), .site = site});
}

DiskBatch& DiskBatch::add(Step step) {
  steps_.push_back(std::move(step));
  return *this;
}

Result<std::string> Disk::read_one(const FileRange& range) { return std::move(read({&range, 1}).front()); }

Result<FileStatus> Disk::status_of(const std::string& path) { return std::move(status({&path, 1}).front()); }

Result<bool> Disk::exists(const std::string& path) {
  const Result<FileStatus> found = status_of(path);
  TRY(tolerate(Errc::not_found, found));
  return found.has_value();
}

Result<void> Disk::list_in_pages(const std::string& directory, const PageVisitor& visit) {
  return visit(TRY(list(directory)));
}

Result<std::unique_ptr<LogFile>> Disk::open_log(const std::string& path, Site /*site*/) {
  return fail(Errc::unsupported, path + " cannot be written in place");
}

std::unique_ptr<ScratchFile> Disk::make_scratch_file() { return std::make_unique<MemoryScratchFile>(); }

}  // namespace restante
