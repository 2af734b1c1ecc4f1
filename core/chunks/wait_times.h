#pragma once

#include <optional>
#include <string>

#include "core/chunks/file_store.h"
#include "io/ports.h"

namespace restante::chunks {

// When a migration's waits began, kept in ROOT/chunks.migration so that restarts do not prolong them. It is
// never synced: losing it only makes them begin again.
class WaitTimes {
 public:
  WaitTimes(const Ports& ports, FileStore& files, const std::string& root)
      : ports_(ports), files_(files), path_(root + "/chunks.migration") {}

  // Notes the start, the first time.
  Result<void> begin();
  // Each needs begin(). The second notes that copying has ended, the first time.
  Duration since_start();
  Duration since_copying();
  Result<void> forget();

 private:
  Duration since(WallTime& time);
  void save();

  Ports ports_;
  FileStore& files_;
  std::string path_;
  std::optional<WallTime> began_;
  std::optional<WallTime> copied_;
};

}  // namespace restante::chunks
