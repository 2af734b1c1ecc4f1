#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/chunks/chunk_store.h"

namespace restante::chunks {

struct SizedChunk {
  Address address;
  std::uint32_t bytes = 0;
};

// A record of the environment that cannot become a chunk file.
struct Unusable {
  std::string describe() const;
  std::string name_in_quarantine() const;

  std::string key;
  std::uint64_t bytes = 0;
  LmdbStore::Flaw flaw = LmdbStore::Flaw::none;
};

// Every record of the environment, by what is to become of it.
struct Survey {
  std::vector<SizedChunk> copied;  // The files claim them.
  std::vector<SizedChunk> uncopied;
  std::vector<Unusable> unusable;
};

// In the order of the keys, and empty where there is no environment. Lets other work go on.
Result<Survey> take_survey(ChunkStore& store);

std::uint64_t space_for(std::span<const SizedChunk> chunks);
std::vector<Address> addresses_of(std::span<const SizedChunk> chunks);

// Copies the record into the quarantine, unless it has gone or been repaired. Not yet durable.
Result<void> save_unusable(Disk& disk, ChunkStore& store, const Unusable& record, std::uint64_t keep_free);

}  // namespace restante::chunks
