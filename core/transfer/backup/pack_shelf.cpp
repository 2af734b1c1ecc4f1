#include "core/transfer/backup/pack_shelf.h"

#include <algorithm>

#include "core/mail/blob/blob.h"

namespace restante::transfer {
namespace {

constexpr std::size_t most_opened_bytes = 4UZ << 20;
constexpr std::uint64_t most_pack_file_bytes = 64U << 20;

std::size_t size_of_all(const std::vector<std::string>& chunks) {
  std::size_t bytes = 0;
  for (const std::string& chunk : chunks) bytes += chunk.size();
  return bytes;
}

}  // namespace

Result<bool> PackShelf::look() {
  const Result<std::vector<DirectoryEntry>> listed = disk_.list(directory_);
  TRY(tolerate(Errc::not_found, listed));
  has_directory_ = listed.has_value();
  std::set<Name> names;
  for (const DirectoryEntry& entry : listed.value_or(std::vector<DirectoryEntry>())) {
    if (const std::optional<Name> name = Name::from_hex(entry.name)) names.insert(*name);
  }
  bool is_news = std::erase_if(present_, [&](const auto& it) {
                   return packs_[it.second].is_gone = !names.contains(it.first);
                 }) > 0;
  for (const Name& name : names) {
    const bool is_new = !present_.contains(name);
    if (is_new || !packs_[present_.at(name)].listed) enter(name);
    is_news = is_news || is_new;
  }
  has_looked_ = true;
  return is_news;
}

Result<PackTable> PackShelf::read_table(Pack& pack) {
  const std::string path = path_of(pack.name);
  const std::uint64_t size = TRY(disk_.size_of(path));
  const Result<std::string> end =
      disk_.read_one({path, size - std::min(size, pack_end_bytes), pack_end_bytes});
  Result<PackTable> table = read_pack_table(pack.name, size, end.value_or(""));
  if (!failed_with(table, Errc::corrupt)) return table;
  pack.has_table = false;
  const std::string bytes = TRY(disk_.read_one({path, 0, most_pack_file_bytes}));
  mail::run_cpu_heavy(bytes.size(), [&] { table = scan_pack_file(pack.name, bytes); });
  return table;
}

void PackShelf::enter(const Name& name) {
  if (const auto old = present_.extract(name)) packs_[old.mapped()].is_gone = true;
  const auto number = static_cast<std::uint32_t>(packs_.size());
  Pack& pack = packs_.emplace_back(Pack{name});
  present_[name] = number;
  const Result<PackTable> table = read_table(pack);
  if (!table) {
    pack.listed = fail(path_of(name), table.error());
    if (!failed_with(table, Errc::not_found)) unlisted_.insert(number);
    return;
  }
  std::vector<Entry>& run = runs_.emplace_back();
  for (const PackTable::Block& block : table->blocks) {
    for (std::uint32_t place = 0; const AddressPrefix prefix : block.chunks)
      run.push_back({prefix, static_cast<std::uint32_t>(blocks_.size()), place++});
    blocks_.push_back({number, block.offset, block.length});
  }
  std::ranges::sort(run);
  while (runs_.size() > 1 && 2 * runs_.back().size() > runs_[runs_.size() - 2].size()) merge_last_runs();
}

void PackShelf::merge_last_runs() {
  std::vector<Entry>& first = runs_[runs_.size() - 2];
  first.reserve(first.size() + runs_.back().size());
  std::ranges::inplace_merge(first, first.insert(first.end(), runs_.back().begin(), runs_.back().end()));
  runs_.pop_back();
}

std::vector<PackShelf::Entry> PackShelf::find(AddressPrefix prefix) const {
  std::vector<Entry> found;
  for (const std::vector<Entry>& run : runs_) {
    std::ranges::copy_if(std::ranges::equal_range(run, prefix, {}, &Entry::prefix), std::back_inserter(found),
                         [this](const Entry& it) { return !packs_[blocks_[it.block].pack].is_gone; });
  }
  return found;
}

void PackShelf::for_each_chunk(const std::function<void(const Pack&, AddressPrefix, bool)>& visit) {
  while (runs_.size() > 1) merge_last_runs();
  if (runs_.empty()) return;
  std::vector<Entry>& all = runs_.front();
  std::erase_if(all, [this](const Entry& it) { return packs_[blocks_[it.block].pack].is_gone; });
  for (std::size_t i = 0; i < all.size(); ++i) {
    const AddressPrefix prefix = all[i].prefix;
    visit(packs_[blocks_[all[i].block].pack], prefix,
          (i > 0 && all[i - 1].prefix == prefix) || (i + 1 < all.size() && all[i + 1].prefix == prefix));
  }
}

Result<std::string> PackShelf::read_entry(const Entry& entry) {
  const Block block = blocks_[entry.block];
  const Name name = packs_[block.pack].name;
  const std::vector<std::string>* chunks = opened_.use(entry.block);
  if (chunks == nullptr) {
    const std::string stored = TRY(disk_.read_one({path_of(name), block.offset, block.length}));
    Result<std::vector<std::string>> found = chunks_in_block(name, block.offset, stored);
    if (!found) return fail(path_of(name), found.error());
    for (; opened_bytes_ > most_opened_bytes; opened_.evict_oldest())
      opened_bytes_ -= size_of_all(opened_.oldest().second);
    opened_bytes_ += size_of_all(*found);
    chunks = &opened_.add(entry.block, *std::move(found));
  }
  if (entry.place < chunks->size()) return (*chunks)[entry.place];
  return fail(Errc::corrupt, path_of(name) + " does not match its table");
}

PackShelf::Copies PackShelf::read_all(AddressPrefix prefix, const std::set<Name>& except) {
  Copies copies;
  for (const Entry& entry : find(prefix)) {
    if (except.contains(packs_[blocks_[entry.block].pack].name)) continue;
    Result<std::string> bytes = read_entry(entry);
    if (bytes) {
      copies.sound.push_back(*std::move(bytes));
    } else if (copies.others || failed_with(copies.others, Errc::corrupt)) {
      copies.others = without_value(bytes);
    }
  }
  return copies;
}

chunks::Content PackShelf::read(const chunks::Address& address, const std::set<Name>& except) {
  Copies copies = read_all(prefix_of(address), except);
  for (std::string& bytes : copies.sound) {
    if (chunks::Address::of(bytes) == address) return std::move(bytes);
  }
  TRY(copies.others);
  for (const std::size_t number : unlisted_) {
    if (!packs_[number].is_gone) TRY(packs_[number].listed);
  }
  return fail(Errc::not_found);
}

Result<PackShelf::Name> PackShelf::write(std::span<const chunks::Chunk> chunks, chunks::FileStore& files,
                                         std::uint64_t keep_free) {
  const Name name = name_of_pack(chunks);
  std::size_t size = 0;
  for (const chunks::Chunk& chunk : chunks) size += chunk.bytes.size();
  std::string pack;
  mail::run_cpu_heavy(size, [&] { pack = build_pack_file(name, chunks); });
  // Not sooner, so that a repository without it can be pruned on a full disk.
  if (!has_directory_) TRY(disk_.apply(DiskBatch().make_directory(directory_)));
  has_directory_ = true;
  const std::string draft = files.new_draft();
  const Result<void> written = files.reserve().spend(chunks::space_for(pack.size()), keep_free, [&] {
    return disk_.apply(DiskBatch().create(draft, pack).sync_file(draft).rename(draft, path_of(name)));
  });
  if (!written) (void)disk_.apply(DiskBatch().remove(draft));  // A full disk needs the room now.
  TRY(written);
  enter(name);
  return name;
}

Result<void> PackShelf::make_durable() {
  if (!has_directory_) return {};
  DiskBatch batch;
  for (const std::string& directory : {directory_, root_}) batch.sync_directory(directory);
  return disk_.apply(batch);
}

Result<void> PackShelf::remove(const std::set<Name>& names) {
  if (names.empty()) return {};
  TRY(make_durable());
  DiskBatch batch;
  for (const Name& name : names) {
    batch.remove(path_of(name));
    if (const auto old = present_.extract(name)) packs_[old.mapped()].is_gone = true;
  }
  TRY(disk_.apply(batch));
  return make_durable();
}

}  // namespace restante::transfer
