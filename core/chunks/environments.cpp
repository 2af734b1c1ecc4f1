#include "core/chunks/environments.h"

#include <fmt/core.h>

#include <algorithm>

#include "faults/faults.h"
#include "io/text.h"

namespace restante::chunks {
namespace {

using Kind = DirectoryEntry::Kind;

constexpr std::string_view aside_prefix = "chunks.mdb.retired.";
constexpr const char* mark_name = "RETIRED";
constexpr std::string_view mark_text =
    "restante retired 1: its chunks are elsewhere, and it is being deleted\n";

struct Inside {
  enum class State : std::uint8_t { empty, intact, linked, marked };
  State state = State::empty;
  std::vector<DirectoryEntry> entries;
};
using State = Inside::State;

const DirectoryEntry* find_entry(const std::vector<DirectoryEntry>& entries, std::string_view name) {
  const auto found = std::ranges::find(entries, name, &DirectoryEntry::name);
  return found == entries.end() ? nullptr : &*found;
}

// The one probe of the mark. Each of its failures is "cannot tell".
Result<Inside> look_into(Disk& disk, const std::string& root, const DirectoryEntry& directory) {
  const std::string path = root + "/" + directory.name;
  if (directory.kind == Kind::file) return fail(Errc::unavailable, path + " is a file, not a directory");
  Inside inside{.entries = TRY(disk.list(path))};
  const bool is_link = directory.kind == Kind::other;
  if (!is_link && inside.entries.empty()) return inside;

  if (!is_link && find_entry(inside.entries, mark_name) != nullptr) {
    const std::string mark = path + "/" + mark_name;
    if (TRY(disk.read_one({.path = mark, .length = 200, .follows_link = false})) != mark_text)
      return fail(Errc::unavailable, mark + " is not a mark that this program knows");
    inside.state = State::marked;
    return inside;
  }
  const DirectoryEntry* data = find_entry(inside.entries, "data.mdb");
  if (data == nullptr) return fail(Errc::unavailable, path + " holds no data.mdb");
  inside.state = is_link || data->kind != Kind::file ? State::linked : State::intact;
  return inside;
}

Result<Inside> look_up(Disk& disk, const std::string& root, const std::string& name) {
  const std::vector<DirectoryEntry> entries = TRY(disk.list(root));
  const DirectoryEntry* entry = find_entry(entries, name);
  if (entry == nullptr) return fail(Errc::not_found, fmt::format("{}/{} is gone", root, name));
  return look_into(disk, root, *entry);
}

bool is_aside(std::string_view name) {
  return name.starts_with(aside_prefix) && parse_number<unsigned>(name.substr(aside_prefix.size()));
}

// Returns the new name.
Result<std::string> move_aside(Disk& disk, const std::string& root) {
  const std::vector<DirectoryEntry> entries = TRY(disk.list(root));
  std::string name;
  for (int number = 1; name.empty() || find_entry(entries, name) != nullptr; ++number)
    name = fmt::format("{}{}", aside_prefix, number);
  TRY(disk.apply(DiskBatch().rename(root + "/" + live_environment, root + "/" + name).sync_directory(root)));
  return name;
}

class Sorter {
 public:
  Sorter(Disk& disk, const std::string& root) : disk_(disk), root_(root) {}

  Result<Environments> run() && {
    std::vector<DirectoryEntry> entries = TRY(disk_.list(root_));
    std::ranges::sort(entries, {}, &DirectoryEntry::name);  // The live one first.
    for (const DirectoryEntry& entry : entries) {
      if (entry.name == live_environment) TRY(sort_live(entry));
      if (is_aside(entry.name)) TRY(sort_aside(entry));
    }
    return std::move(found_);
  }

 private:
  Result<void> sort_live(const DirectoryEntry& entry) {
    const State state = TRY(look_into(disk_, root_, entry)).state;
    if (state == State::marked) return accept_mark(entry.name);
    if (state == State::empty) {
      return fail(Errc::unavailable,
                  fmt::format("{}/{} is empty: mount what belongs there, or remove it", root_, entry.name));
    }
    found_.has_live = true;
    found_.is_linked = state == State::linked;
    return {};
  }

  Result<void> sort_aside(const DirectoryEntry& entry) {
    const std::string path = root_ + "/" + entry.name;
    const Result<Inside> inside = look_into(disk_, root_, entry);
    if (!inside && found_.has_live) {
      found_.strays.push_back(fmt::format("cannot tell what {} is: {}", path, inside.error().message));
      return {};
    }
    const State state = TRY(inside).state;
    if (state == State::marked || state == State::empty) return accept_mark(entry.name);
    if (found_.has_live) {
      found_.strays.push_back(fmt::format("{} was never retired, but {} is in use; move one of them away",
                                          path, live_environment));
      return {};
    }
    faults::probe<"chunks.restore_unmarked">();
    TRY(disk_.apply(DiskBatch().rename(path, root_ + "/" + live_environment)));
    found_.has_live = true;
    found_.is_linked = state == State::linked;
    return {};
  }

  // From here on a removal passes the environment by, so a power cut must not bring that back.
  Result<void> accept_mark(const std::string& name) {
    found_.retired.push_back(name);
    return disk_.apply(DiskBatch().sync_directory(root_ + "/" + name));
  }

  Disk& disk_;
  const std::string& root_;
  Environments found_;
};

}  // namespace

Result<Environments> sort_out_environments(Disk& disk, const std::string& root) {
  return Sorter(disk, root).run();
}

Result<void> retire_environment(Disk& disk, const std::string& root, const std::string& draft) {
  if (TRY(look_up(disk, root, live_environment)).state != State::intact)
    return fail(Errc::conflict, fmt::format("{}/{} has changed", root, live_environment));
  // First, so that a full disk stops this before anything has moved.
  TRY(disk.apply(DiskBatch().create(draft, mark_text).sync_file(draft)));
  const std::string name = TRY(move_aside(disk, root));
  return disk.apply(DiskBatch().rename(draft, fmt::format("{}/{}/{}", root, name, mark_name)));
}

Result<void> reap_environment(Disk& disk, const std::string& root, std::string name, std::uint64_t& space) {
  const Inside inside = TRY(look_up(disk, root, name));
  if (inside.state != State::marked && inside.state != State::empty)
    return fail(Errc::conflict, fmt::format("{}/{} has lost its mark", root, name));
  // Under the live name, an empty directory would pass for an environment that is not mounted.
  if (name == live_environment) name = TRY(move_aside(disk, root));

  const std::string path = root + "/" + name;
  std::string foreign;
  for (const DirectoryEntry& entry : inside.entries) {
    if (entry.name == "data.mdb" || entry.name == "lock.mdb") {
      const std::uint64_t taken = TRY(disk.space_of(path + "/" + entry.name));
      TRY(disk.apply(DiskBatch().remove(path + "/" + entry.name)));
      space += taken;
    } else if (entry.name != mark_name) {
      foreign = entry.name;
    }
  }
  if (!foreign.empty())
    return fail(Errc::exists, fmt::format("LMDB's files are deleted, but {} also holds {:?}: move that away",
                                          path, foreign));
  return disk.apply(DiskBatch().sync_directory(path).remove(path + "/" + mark_name).remove(path));
}

}  // namespace restante::chunks
