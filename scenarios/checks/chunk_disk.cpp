#include "scenarios/checks/chunk_disk.h"

#include <algorithm>

namespace restante::scenarios {

using chunks::Address;
using NodeRef = sim::FileSystem::NodeRef;

std::string ChunkDisk::path_of(const Address& address) const {
  return fmt::format("{}/chunks/{:02x}/{}", root_, address.shard(), address.hex());
}

NodeRef ChunkDisk::environment() const {
  return host_.file_system().find_file(root_ + "/chunks.mdb/data.mdb").value_or(nullptr);
}

NodeRef ChunkDisk::file_of(const Address& address) const {
  return host_.file_system().find_file(path_of(address)).value_or(nullptr);
}

bool ChunkDisk::has_sound_file(const Address& address, std::string_view bytes) const {
  const NodeRef file = file_of(address);
  return file && file->bytes == bytes;
}

bool ChunkDisk::has_sound_record(const Address& address, std::string_view bytes) const {
  const NodeRef data = environment();
  if (!data || data->undo.contains(address.view())) return false;
  const auto record = data->records.find(address.view());
  return record != data->records.end() && record->second == bytes;
}

bool ChunkDisk::has_any_environment() const {
  return std::ranges::any_of(
      host_.file_system().find_directory(root_).value()->entries, [](const auto& entry) {
        return entry.first == "chunks.mdb" || entry.first.starts_with("chunks.mdb.retired");
      });
}

void ChunkDisk::plant_record(std::string key, std::string value) const {
  INVARIANT(
      host_.file_system().change_records(environment(), {{std::move(key), std::move(value)}}).has_value());
  host_.file_system().sync(environment());
}

void ChunkDisk::rot_file(const Address& address, Random& random) const {
  host_.world().note(host_.name(), "the file of {} rots", address.hex());
  if (random.one_in(4)) {
    INVARIANT(host_.file_system().remove(path_of(address)).has_value());
  } else {
    char& victim = random.pick(file_of(address)->bytes);
    victim = static_cast<char>(victim ^ 1 << random.below(8));
  }
}

}  // namespace restante::scenarios
