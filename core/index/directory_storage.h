#pragma once

#include "core/index/storage.h"
#include "io/disk.h"

namespace restante::index {

// An index in a directory that exists. It has one writer at a time.
class DirectoryStorage final : public Storage {
 public:
  DirectoryStorage(Disk& disk, std::string directory) : disk_(disk), directory_(std::move(directory)) {}

  const std::string& place() const override { return directory_; }
  Result<std::vector<std::string>> list() override;
  Result<std::unique_ptr<InputFile>> open(const std::string& name) override;
  Result<std::unique_ptr<OutputFile>> create(const std::string& name) override;
  Result<void> rename(const std::string& from, const std::string& to) override;
  Result<void> sync_names(Site site) override;
  Result<void> remove(std::span<const std::string> names) override;

 private:
  std::string path_of(const std::string& name) const { return directory_ + '/' + name; }

  Disk& disk_;
  std::string directory_;
};

}  // namespace restante::index
