#include "core/embedded/log_entries.h"

#include <fmt/core.h>

namespace restante::embedded {
namespace {

constexpr std::size_t salt_bytes = 8;
constexpr std::size_t checked_from = salt_bytes + 4;
constexpr std::size_t frame_bytes = checked_from + 4;

struct LogEntry {
  std::uint64_t sequence = 0;
  std::uint64_t file_bytes = 0;
  std::string_view changes;
  std::size_t size = 0;
};

std::optional<LogEntry> entry_at(std::string_view bytes) {
  codec::Reader frame(bytes);
  const std::string_view salt = frame.take(salt_bytes);
  const auto crc = frame.fixed<std::uint32_t>();
  const std::string_view body = frame.take(frame.fixed<std::uint32_t>());
  const std::size_t size = frame_bytes + body.size();
  if (!frame.is_intact() ||
      crc != codec::crc32c(bytes.substr(checked_from, size - checked_from), codec::crc32c(salt)))
    return std::nullopt;
  codec::Reader reader(body);
  const auto sequence = reader.fixed<std::uint64_t>();
  const auto file_bytes = reader.fixed<std::uint64_t>();
  if (!reader.is_intact()) return std::nullopt;
  return LogEntry{sequence, file_bytes, body.substr(sizeof sequence + sizeof file_bytes), size};
}

// By searching, so that a damaged length hides no later entry.
std::map<std::uint64_t, LogEntry> find_entries(std::string_view file, std::string_view salt) {
  std::map<std::uint64_t, LogEntry> entries;
  for (std::size_t at = file.find(salt); at != std::string_view::npos;) {
    const std::optional<LogEntry> entry = entry_at(file.substr(at));
    if (entry) entries.emplace(entry->sequence, *entry);
    at = file.find(salt, at + (entry ? entry->size : 1));
  }
  return entries;
}

std::string remains_of(std::string_view file, std::string_view salt, std::uint64_t sequence) {
  for (std::size_t at = file.find(salt); at != std::string_view::npos; at = file.find(salt, at + 1)) {
    codec::Reader frame(file.substr(std::min(at + checked_from, file.size())));
    const auto length = frame.fixed<std::uint32_t>();
    if (frame.fixed<std::uint64_t>() == sequence) return std::string(file.substr(at, frame_bytes + length));
  }
  return {};
}

std::uint64_t start_of_newest_run(const std::map<std::uint64_t, LogEntry>& entries) {
  std::uint64_t first = entries.rbegin()->first;
  while (first > 0 && entries.contains(first - 1)) --first;
  return first;
}

}  // namespace

std::string encode_entry(const LogAnchor& at, const Kv::Changes& changes) {
  std::size_t most = 2 * frame_bytes + 10;
  for (const auto& [key, value] : changes) most += key.size() + (value ? value->size() : 0) + 8;
  std::string entry;
  entry.reserve(most);
  codec::put_fixed(entry, at.salt);
  entry.resize(frame_bytes);
  codec::put_fixed(entry, at.next);
  codec::put_fixed(entry, at.file_bytes);
  codec::put_varint(entry, changes.size());
  for (const auto& [key, value] : changes) {
    codec::put_counted(entry, key);
    codec::put_varint(entry, value ? 1 : 0);
    if (value) codec::put_counted(entry, *value);
  }
  const auto fill_in = [&entry](std::size_t offset, std::uint32_t number) {
    std::string bytes;
    codec::put_fixed(bytes, number);
    entry.replace(offset, bytes.size(), bytes);
  };
  const std::string_view whole = entry;
  fill_in(checked_from, static_cast<std::uint32_t>(entry.size() - frame_bytes));
  fill_in(salt_bytes, codec::crc32c(whole.substr(checked_from), codec::crc32c(whole.substr(0, salt_bytes))));
  return entry;
}

Replay replay_log(const std::optional<std::string>& file, const std::optional<LogAnchor>& anchor) {
  const bool is_expected = anchor && !anchor->is_closed();
  if (!file) return {.damage = is_expected ? "it is missing" : ""};
  Replay replay{.salt = is_expected ? anchor->salt : codec::Reader(*file).fixed<std::uint64_t>()};
  if (anchor && anchor->is_closed() && anchor->salt == replay.salt) return replay;
  std::string salt;
  codec::put_fixed(salt, replay.salt);
  const std::map<std::uint64_t, LogEntry> entries = find_entries(*file, salt);
  if (entries.empty()) return {.damage = is_expected ? "it has no entry of this store" : ""};
  // A log gets its anchor before its first commit.
  if (anchor && anchor->is_closed() && entries.rbegin()->first > 0)
    replay.damage = "it is newer than the database";

  std::uint64_t next = is_expected ? anchor->next : start_of_newest_run(entries);
  std::uint64_t file_bytes = is_expected ? anchor->file_bytes : 0;
  for (auto it = entries.lower_bound(next); it != entries.end(); next = it++->first + 1) {
    const LogEntry& entry = it->second;
    codec::Reader reader(entry.changes);
    Kv::Changes changes;
    reader.get(changes);
    if (replay.damage.empty() && (entry.sequence != next || !reader.is_intact()))
      replay.damage = fmt::format("entry {} cannot be read, though it was acknowledged", next);
    if (!reader.is_intact()) continue;
    for (auto& [key, value] : changes) replay.changes.insert_or_assign(key, std::move(value));
    file_bytes = std::max(file_bytes, entry.file_bytes);
  }
  replay.torn = remains_of(*file, salt, next);
  if (file->size() < file_bytes)
    replay.damage = fmt::format("it has {} of {} bytes", file->size(), file_bytes);
  return replay;
}

}  // namespace restante::embedded
