#include "core/chunks/survey.h"

#include <fmt/core.h>

#include "core/codec/bytes.h"
#include "faults/faults.h"

namespace restante::chunks {
namespace {

constexpr std::size_t longest_named_key = 64;

void sort_into(Survey& survey, const FileStore& files, const LmdbStore::Record& record) {
  const Address address = Address::from_bytes(record.key).value_or(Address{});
  const bool is_chunk = record.flaw == LmdbStore::Flaw::none || record.flaw == LmdbStore::Flaw::rotten;
  if (is_chunk && files.claims(address)) {
    survey.copied.push_back({address, static_cast<std::uint32_t>(record.bytes)});
  } else if (record.flaw == LmdbStore::Flaw::none) {
    survey.uncopied.push_back({address, static_cast<std::uint32_t>(record.bytes)});
  } else {
    survey.unusable.push_back({std::string(record.key), record.bytes, record.flaw});
  }
}

Result<void> write_out(Disk& disk, LmdbStore& lmdb, const LmdbStore::Record& record,
                       const std::string& path) {
  TRY(disk.apply(DiskBatch().create(path, "")));
  for (std::uint64_t offset = 0; offset < record.bytes; offset += max_chunk_bytes) {
    const std::string piece = TRY(lmdb.read_raw({record.key, offset, max_chunk_bytes}));
    TRY(disk.apply(DiskBatch().append(path, piece)));
  }
  return {};
}

}  // namespace

std::string Unusable::describe() const {
  std::string why = "rotten: it does not match its address";
  if (flaw == LmdbStore::Flaw::malformed)
    why = fmt::format("malformed: its key has {} bytes, not 32", key.size());
  if (flaw == LmdbStore::Flaw::oversized)
    why = fmt::format("oversized: it has {} bytes, more than 4 MiB", bytes);
  return fmt::format("the record {} is {}", codec::to_hex(key), why);
}

std::string Unusable::name_in_quarantine() const {
  if (flaw == LmdbStore::Flaw::rotten) return codec::to_hex(key);
  std::string name = "record-" + codec::to_hex(key.substr(0, longest_named_key));
  return key.size() > longest_named_key ? name + "-" + Address::hash(key).hex() : name;
}

Result<Survey> take_survey(ChunkStore& store) {
  TRY(store.files().load_index());
  Survey survey;
  TRY(store.for_each_record(
      [&](const LmdbStore::Record& record) { sort_into(survey, store.files(), record); }));
  return survey;
}

std::uint64_t space_for(std::span<const SizedChunk> chunks) {
  std::uint64_t space = 0;
  for (const SizedChunk& chunk : chunks) space += space_for(chunk.bytes);
  return space;
}

std::vector<Address> addresses_of(std::span<const SizedChunk> chunks) {
  std::vector<Address> addresses;
  addresses.reserve(chunks.size());
  for (const SizedChunk& chunk : chunks) addresses.push_back(chunk.address);
  return addresses;
}

Result<void> save_unusable(Disk& disk, ChunkStore& store, const Unusable& record, std::uint64_t keep_free) {
  const Address address = Address::from_bytes(record.key).value_or(Address{});
  FileStore& files = store.files();
  return store.with_lmdb({&address, 1}, [&](LmdbStore* lmdb) -> Result<void> {
    std::optional<LmdbStore::Record> found = TRY(lmdb->find(record.key));
    if (!found || found->flaw == LmdbStore::Flaw::none ||
        (found->flaw == LmdbStore::Flaw::rotten && files.claims(address)))
      return {};
    faults::probe<"chunks.save_unusable">();
    const std::string draft = files.new_draft();
    Result<void> saved = files.reserve().spend(space_for(found->bytes), keep_free, [&]() -> Result<void> {
      TRY(write_out(disk, *lmdb, *found, draft));
      return files.keep_in_quarantine(draft, record.name_in_quarantine());
    });
    if (!saved) (void)disk.apply(DiskBatch().remove(draft));
    return saved;
  });
}

}  // namespace restante::chunks
