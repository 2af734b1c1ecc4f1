#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "io/port.h"
#include "io/result.h"

namespace restante::index {

class InputFile : public Port {
 public:
  virtual std::uint64_t length() const = 0;
  // Of a range within the file. Errc::corrupt if the bytes are not there, as after the file's removal.
  virtual Result<std::string> read(std::uint64_t offset, std::uint64_t count) = 0;
};

class OutputFile : public Port {
 public:
  virtual Result<void> append(std::string_view bytes) = 0;
  // What has been appended ends in this footer, which a storage can keep where it is cheap to read.
  virtual void note_footer(std::string_view /*footer*/) {}
  // Makes the bytes durable, but not the name.
  virtual Result<void> close(Site site = Site::current()) = 0;
};

// The files of one index, which never change once they are closed. After a failed change, give the object up:
// what it shows may not be what a crash leaves. Its files must not outlive it.
class Storage : public Port {
 public:
  virtual const std::string& place() const = 0;  // Tells it from every other.

  virtual Result<std::vector<std::string>> list() = 0;
  // Of a file that list() has shown. Errc::corrupt for a missing one.
  virtual Result<std::unique_ptr<InputFile>> open(const std::string& name) = 0;

  // Both replace a file of that name.
  virtual Result<std::unique_ptr<OutputFile>> create(const std::string& name) = 0;
  virtual Result<void> rename(const std::string& from, const std::string& to) = 0;
  // Until this returns, a crash can keep any of the changes to names and lose the others.
  virtual Result<void> sync_names(Site site = Site::current()) = 0;
  // Also gives back whatever space dead writers have left.
  virtual Result<void> remove(std::span<const std::string> names) = 0;
};

}  // namespace restante::index
