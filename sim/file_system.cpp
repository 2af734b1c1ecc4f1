#include "sim/file_system.h"

#include <fmt/core.h>

#include <algorithm>

namespace restante::sim {
namespace {

using Node = FileSystem::Node;
using NodeRef = FileSystem::NodeRef;

constexpr std::size_t sector_bytes = 512;
constexpr std::uint64_t block_bytes = 4096;

std::unexpected<Error> refuse(Errc code, std::string_view path) {
  return fail(code, fmt::format("{}: {}", path, name_of(code)));
}

NodeRef entry(const Node& directory, std::string_view name) {
  const auto found = directory.entries.find(name);
  return found == directory.entries.end() ? nullptr : found->second;
}

void assign(FileSystem::Entries& entries, const std::string& name, const NodeRef& target) {
  if (target) {
    entries[name] = target;
  } else {
    entries.erase(name);
  }
}

// Returns the value that the key had.
std::optional<std::string> assign_record(Node& file, const std::string& key,
                                         const std::optional<std::string>& value) {
  std::optional<std::string> old;
  if (auto record = file.records.extract(key)) {
    file.record_bytes -= key.size() + record.mapped().size();
    old = std::move(record.mapped());
  }
  if (value) {
    file.record_bytes += key.size() + value->size();
    file.records.emplace(key, *value);
  }
  return old;
}

// `top` and everything below it.
std::vector<const Node*> tree_of(const Node& top) {
  std::vector<const Node*> nodes{&top};
  for (std::size_t next = 0; next < nodes.size(); ++next) {
    for (const auto& [name, child] : nodes[next]->entries) nodes.push_back(child.get());
  }
  return nodes;
}

}  // namespace

FileSystem::FileSystem(Random& chance) : chance_(chance), root_(std::make_shared<Node>()) {
  root_->is_directory = true;
}

Result<NodeRef> FileSystem::find(std::string_view path) const {
  NodeRef node = root_;
  for (std::string_view rest = path; !rest.empty();) {
    const std::string_view name = rest.substr(0, rest.find('/'));
    rest.remove_prefix(std::min(rest.size(), name.size() + 1));
    if (name.empty() || name == ".") continue;
    if (!node->is_directory) return refuse(Errc::invalid, path);
    node = entry(*node, name);
    if (!node) return refuse(Errc::not_found, path);
  }
  return node;
}

Result<NodeRef> FileSystem::find_file(std::string_view path) const {
  NodeRef node = TRY(find(path));
  if (node->is_directory) return refuse(Errc::invalid, path);
  return node;
}

Result<NodeRef> FileSystem::find_directory(std::string_view path) const {
  NodeRef node = TRY(find(path));
  if (!node->is_directory) return refuse(Errc::invalid, path);
  return node;
}

Result<FileSystem::Place> FileSystem::place_of(std::string_view path) const {
  while (path.ends_with('/')) path.remove_suffix(1);
  if (path.empty()) return refuse(Errc::invalid, "/");
  const std::size_t name = path.rfind('/') + 1;
  NodeRef directory = TRY(find_directory(path.substr(0, name)));
  return Place{std::move(directory), std::string(path.substr(name))};
}

Result<NodeRef> FileSystem::create(std::string_view path, bool is_directory) {
  const Place place = TRY(place_of(path));
  if (entry(*place.directory, place.name)) return refuse(Errc::exists, path);
  auto node = std::make_shared<Node>();
  node->is_directory = is_directory;
  change_names({{place, node}});
  return node;
}

Result<void> FileSystem::allocate(const NodeRef& file, std::uint64_t bytes) {
  const std::uint64_t wanted =
      std::max(file->allocated, (bytes + block_bytes - 1) / block_bytes * block_bytes);
  if (wanted - file->allocated > free_bytes()) return fail(Errc::no_space);
  used_ += wanted - std::exchange(file->allocated, wanted);
  if (std::ranges::find(unsynced_files_, file) == unsynced_files_.end()) unsynced_files_.push_back(file);
  return {};
}

Result<void> FileSystem::append(const NodeRef& file, std::string_view bytes) {
  TRY(allocate(file, file->bytes.size() + bytes.size()));
  file->bytes += bytes;
  return {};
}

Result<void> FileSystem::overwrite(const NodeRef& file, std::size_t offset, std::string_view bytes) {
  if (offset > file->bytes.size()) return fail(Errc::invalid, "a write begins past the end of its file");
  TRY(allocate(file, offset + bytes.size()));
  file->overwrites.push_back({offset, file->bytes.substr(offset, bytes.size())});
  file->bytes.replace(offset, bytes.size(), bytes);
  return {};
}

std::uint64_t FileSystem::bytes_for(const Node& file, const Kv::Changes& changes) {
  std::uint64_t needed = file.record_bytes;
  for (const auto& [key, value] : changes) needed += value ? key.size() + value->size() : 0;
  return needed;
}

Result<void> FileSystem::change_records(const NodeRef& file, const Kv::Changes& changes) {
  TRY(allocate(file, bytes_for(*file, changes)));
  for (const auto& [key, value] : changes) file->undo.try_emplace(key, assign_record(*file, key, value));
  return {};
}

Result<void> FileSystem::rename(std::string_view from, std::string_view to) {
  const NodeRef moved = TRY(find(from));
  const Place source = TRY(place_of(from));
  const Place target = TRY(place_of(to));
  if (std::ranges::count(tree_of(*moved), target.directory.get()) > 0) return refuse(Errc::invalid, to);
  if (const NodeRef replaced = entry(*target.directory, target.name)) {
    if (replaced == moved) return {};
    if (replaced->is_directory != moved->is_directory) return refuse(Errc::invalid, to);
    if (!replaced->entries.empty()) return refuse(Errc::exists, to);
    used_ -= replaced->allocated;
  }
  change_names({{source, nullptr}, {target, moved}});
  return {};
}

Result<void> FileSystem::remove(std::string_view path) {
  const NodeRef node = TRY(find(path));
  if (!node->entries.empty()) return refuse(Errc::exists, path);
  used_ -= node->allocated;
  const Place place = TRY(place_of(path));
  change_names({{place, nullptr}});
  return {};
}

void FileSystem::change_names(NameChange change) {
  for (const auto& [place, target] : change) assign(place.directory->entries, place.name, target);
  unsynced_names_.push_back(std::move(change));
}

void FileSystem::sync(const NodeRef& node) {
  node->synced = node->bytes.size();
  node->undo.clear();
  std::erase_if(node->overwrites, [](const Overwrite& it) { return !it.is_spoiled; });
  if (!node->spoiled_from && node->overwrites.empty()) std::erase(unsynced_files_, node);
  if (!node->is_directory) return;

  node->durable_entries = node->entries;
  for (NameChange& change : unsynced_names_) {
    std::erase_if(change, [&](const Link& link) { return link.place.directory == node; });
  }
  std::erase_if(unsynced_names_, [](const NameChange& change) { return change.empty(); });
}

void FileSystem::sync_and_drop_cache(const NodeRef& file) {
  sync(file);
  damage(*file, Loss::at_random);
  sync(file);
}

void FileSystem::sync_everything() {
  for (const NameChange& change : std::exchange(unsynced_names_, {})) {
    for (const auto& [place, target] : change) assign(place.directory->durable_entries, place.name, target);
  }
  for (const NodeRef& file : std::vector(unsynced_files_)) sync(file);
}

void FileSystem::fail_sync(Node& node) {
  if (!node.spoiled_from && node.synced < node.bytes.size()) node.spoiled_from = node.synced;
  for (Overwrite& overwrite : node.overwrites) overwrite.is_spoiled = true;
}

void FileSystem::fail_sync_of_everything() {
  for (const NodeRef& file : unsynced_files_) fail_sync(*file);
}

bool FileSystem::survives(Loss loss) {
  return loss == Loss::nothing || (loss == Loss::at_random && chance_.one_in(2));
}

void FileSystem::tear(Node& file, const Overwrite& overwrite, Loss loss) {
  const std::size_t end = std::min(file.bytes.size(), overwrite.offset + overwrite.before.size());
  for (std::size_t at = overwrite.offset; at < end;) {
    const std::size_t length = std::min(sector_bytes - (at % sector_bytes), end - at);
    if (overwrite.is_spoiled || !survives(loss)) {
      const bool is_garbled = loss == Loss::at_random && chance_.one_in(2);
      file.bytes.replace(
          at, length,
          is_garbled ? chance_.bytes(length) : overwrite.before.substr(at - overwrite.offset, length));
    }
    at += length;
  }
}

void FileSystem::damage(Node& file, Loss loss) {
  for (; !file.overwrites.empty(); file.overwrites.pop_back()) tear(file, file.overwrites.back(), loss);
  if (!survives(loss)) {
    for (const auto& [key, value] : file.undo) assign_record(file, key, value);
  }
  if (!survives(loss)) {
    file.bytes.resize(loss == Loss::everything ? file.synced
                                               : chance_.between(file.synced, file.bytes.size()));
  }
  for (std::size_t at = file.spoiled_from.value_or(file.synced); at < file.bytes.size();) {
    const std::size_t length = std::min(sector_bytes - (at % sector_bytes), file.bytes.size() - at);
    if (file.spoiled_from || !survives(loss)) {
      file.bytes.replace(at, length, chance_.one_in(2) ? std::string(length, '\0') : chance_.bytes(length));
    }
    at += length;
  }
  file.spoiled_from.reset();
}

void FileSystem::power_cut(Loss loss) {
  const std::vector<NameChange> changes = std::exchange(unsynced_names_, {});
  for (const NameChange& change : changes) {
    if (!survives(loss)) continue;
    for (const auto& [place, target] : change) assign(place.directory->durable_entries, place.name, target);
  }
  for (const NameChange& change : changes) {
    for (const auto& [place, target] : change) {
      const auto durable = place.directory->durable_entries.find(place.name);
      assign(place.directory->entries, place.name,
             durable == place.directory->durable_entries.end() ? nullptr : durable->second);
    }
  }
  for (const NodeRef& file : unsynced_files_) damage(*file, loss);
  sync_everything();
  used_ = 0;
  for (const Node* node : tree_of(*root_)) used_ += node->allocated;
}

}  // namespace restante::sim
