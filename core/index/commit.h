#pragma once

#include <map>
#include <optional>
#include <vector>

#include "core/index/parts.h"

namespace restante::index {

struct PartFile {
  bool operator==(const PartFile&) const = default;

  std::string part;
  std::string name;
  std::string codec;
  std::uint64_t codec_version = 0;
  std::uint64_t length = 0;
  std::uint32_t checksum = 0;
  std::uint64_t offset = 0;  // In a pack; 0 for a file of its own.
};

struct Segment {
  bool operator==(const Segment&) const = default;
  std::uint64_t live() const { return documents - deleted; }
  std::uint64_t bytes() const;
  const PartFile* find(const Codec& codec) const;

  std::string name;
  std::uint64_t documents = 0;
  std::uint64_t deleted = 0;
  std::uint64_t delete_generation = 0;
  std::vector<PartFile> files;
  std::uint64_t epoch = 0;
};

// One state of an index.
struct Commit {
  struct Rebuilt {
    bool operator==(const Rebuilt&) const = default;
    Segment segment;
    std::string source;
    std::uint64_t source_deleted = 0;
  };
  struct Rebuild {
    bool operator==(const Rebuild&) const = default;
    std::string schema;
    std::vector<Rebuilt> segments;
  };

  bool operator==(const Commit&) const = default;
  std::vector<const PartFile*> files() const;  // Of rebuilt segments too.
  std::uint32_t version() const;               // The oldest that can hold it, which is the only one allowed.

  std::uint64_t generation = 0;
  std::uint64_t next_segment = 0;
  std::string position;  // How far the application has applied its changes.
  std::string schema;    // Serialized, so that sections of a newer program pass through.
  std::map<std::string, std::string> user_data;
  std::uint64_t epoch = 0;
  std::vector<Segment> segments;
  std::optional<Rebuild> pending;
};

std::string commit_name(std::uint64_t generation);
std::optional<std::uint64_t> generation_of(std::string_view name);  // Nothing unless it is a commit's.

// Errc::invalid for a commit that parse_commit() would refuse.
Result<std::string> serialize(const Commit& commit);
// Errc::corrupt or Errc::unsupported, naming `file`. Whatever it accepts is serialized to the same bytes.
Result<Commit> parse_commit(std::string_view file, std::string_view bytes);

}  // namespace restante::index
