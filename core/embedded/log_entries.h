#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "core/codec/record.h"
#include "io/kv.h"

// The bytes of the write-ahead log. An entry is
//
//   salt (8)   CRC-32C of the rest (4)   length of the rest (4)   sequence   the file's size   changes
//
// The salt is drawn for each file, so no mail can pass for an entry. Entry 0, at the file's start, has no
// changes and is never overwritten.
namespace restante::embedded {

// In the Kv, so that a log that is lost or cut short is not taken for an empty one.
struct LogAnchor {
  static constexpr codec::Format format{"log anchor", 1};
  static auto fields(auto& self) { return std::tie(self.salt, self.next, self.file_bytes); }
  static constexpr const char* key = "log";

  bool is_closed() const { return file_bytes == 0; }  // The Kv has all, and the file may be gone.

  std::uint64_t salt = 0;
  std::uint64_t next = 1;        // The first entry that the Kv lacks.
  std::uint64_t file_bytes = 0;  // That are durable.
};

// The entry `at.next`.
std::string encode_entry(const LogAnchor& at, const Kv::Changes& changes);

struct Replay {
  std::uint64_t salt = 0;
  Kv::Changes changes;  // Of all sound entries that the Kv may lack.
  std::string damage;   // Why they are not all that were acknowledged.
  std::string torn;     // What is there of the entry behind them.
};

// Only one write is ever under way, so a torn entry has none behind it. If damage has taken the anchor, it
// takes the newest entries that have no gap: applying one twice changes nothing if all later ones follow.
Replay replay_log(const std::optional<std::string>& file, const std::optional<LogAnchor>& anchor);

}  // namespace restante::embedded
