// usage: pack-fixtures DIRECTORY FILE
// For the build: packs each DIRECTORY/RELEASE/data into FILE, from which the simulator plants them.

#include <lmdb.h>

#include <filesystem>
#include <fstream>
#include <span>

#include "scenarios/releases/old_store.h"

namespace restante::scenarios {
namespace {

namespace fs = std::filesystem;

std::map<std::string, std::string> read_lmdb(const std::string& path) {
  MDB_env* env = nullptr;
  MDB_txn* txn = nullptr;
  MDB_dbi dbi = 0;
  MDB_cursor* cursor = nullptr;
  INVARIANT(mdb_env_create(&env) == 0 && mdb_env_open(env, path.c_str(), MDB_RDONLY | MDB_NOLOCK, 0) == 0 &&
            mdb_txn_begin(env, nullptr, MDB_RDONLY, &txn) == 0 && mdb_dbi_open(txn, nullptr, 0, &dbi) == 0 &&
            mdb_cursor_open(txn, dbi, &cursor) == 0);
  const auto text = [](const MDB_val& it) { return std::string(static_cast<char*>(it.mv_data), it.mv_size); };
  std::map<std::string, std::string> records;
  for (MDB_val key, value; mdb_cursor_get(cursor, &key, &value, MDB_NEXT) == 0;)
    records[text(key)] = text(value);
  mdb_cursor_close(cursor);
  mdb_txn_abort(txn);
  mdb_env_close(env);
  return records;
}

OldStore read_store(const fs::path& root) {
  OldStore old{.files = {{OldStore::directory, std::nullopt}}, .records = read_lmdb(root / "objects")};
  for (const auto& entry : fs::recursive_directory_iterator(root)) {
    std::optional<std::string>& bytes =
        old.files[OldStore::directory / entry.path().lexically_relative(root)];
    if (entry.is_directory()) continue;
    bytes.emplace(entry.path().extension() == ".mdb" ? 0 : entry.file_size(), '\0');
    INVARIANT(std::ifstream(entry.path()).read(bytes->data(), std::ssize(*bytes)).good());
  }
  return old;
}

bool pack(const fs::path& releases, const fs::path& file) {
  OldStores all;
  for (const auto& release : fs::directory_iterator(releases))
    all.by_release[release.path().filename()] = read_store(release.path() / "data");
  return (std::ofstream(file) << codec::encode(all) << std::flush).good();
}

}  // namespace
}  // namespace restante::scenarios

int main(int argc, char** argv) {
  const std::span arguments(argv, static_cast<std::size_t>(argc));
  return argc == 3 && restante::scenarios::pack(arguments[1], arguments[2]) ? 0 : 1;
}
