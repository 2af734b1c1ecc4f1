#pragma once

#include "core/index/commit.h"
#include "core/index/storage.h"

// Damage is Errc::corrupt, and names the file.
namespace restante::index {

// Makes `commit`, whose files have been closed, the newest. Durable on success; after a failure or a crash,
// the newest is this one or the one before. The files of `earlier` have been checked, and are not opened
// again.
Result<void> publish(Storage& storage, const Commit& commit, const Commit& earlier = {});

std::uint64_t newest_generation(std::span<const std::string> names);  // 0 if there is no commit.

Result<Commit> read_commit(Storage& storage, const std::string& name);

// The newest commit, if there is any, once each of its files has shown the recorded length and footer. It
// never falls back to an older one, which would drop acknowledged data without a word.
Result<std::optional<Commit>> open_latest(Storage& storage);

// Both read every byte.
Result<void> verify_files(Storage& storage, const Commit& commit);
// Of a file that is no commit, which is of the type that its magic says. Returns that type, with the file's
// version.
Result<FileType> verify_alone(Storage& storage, const std::string& name);

// Publishes `commit` with its files in another storage.
Result<void> copy_commit(Storage& from, const Commit& commit, Storage& to);

}  // namespace restante::index
