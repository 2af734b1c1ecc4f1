#include "core/index/commit_protocol.h"

#include <algorithm>
#include <functional>
#include <set>

#include "io/scheduler.h"

namespace restante::index {
namespace {

constexpr std::uint64_t slice_bytes = 1ULL << 20;
constexpr std::uint64_t max_commit_bytes = 1ULL << 30;

Result<void> read_slices(InputFile& file, std::uint64_t offset, std::uint64_t length,
                         const std::function<Result<void>(std::string_view)>& sink) {
  for (std::uint64_t done = 0; done < length; done += slice_bytes) {
    TRY(sink(TRY(file.read(offset + done, std::min(slice_bytes, length - done)))));
    TRY(sleep_for(0s));
  }
  return {};
}

Result<FrameCheck> read_frame(InputFile& file, std::uint64_t offset, std::uint64_t length) {
  FrameCheck check;
  TRY(read_slices(file, offset, length, [&](std::string_view bytes) -> Result<void> {
    check.feed(bytes);
    return {};
  }));
  return check;
}

Result<void> check_identity(InputFile& file, const PartFile& part) {
  const std::uint64_t length = file.length();
  if (part.offset == 0 && length != part.length)
    return corrupt(part.name, "its length is not the recorded one");
  if (part.offset > length || part.length > length - part.offset)
    return corrupt(part.name, "it ends before its part " + part.part + " does");
  if (part.length < header_bytes + footer_bytes) return corrupt(part.name, "it is too short for a frame");
  if (checksum_in(TRY(file.read(part.offset + part.length - footer_bytes, footer_bytes))) != part.checksum)
    return corrupt(part.name, "its checksum is not the recorded one");
  return {};
}

Result<void> check_identities(Storage& storage, const Commit& commit, const Commit& earlier) {
  std::set<std::string_view> checked;
  for (const PartFile* part : earlier.files()) checked.insert(part->name);
  for (const PartFile* part : commit.files()) {
    if (!checked.contains(part->name)) TRY(check_identity(*TRY(storage.open(part->name)), *part));
  }
  return {};
}

std::map<std::string, std::vector<const PartFile*>> parts_by_file(const Commit& commit) {
  std::map<std::string, std::vector<const PartFile*>> parts;
  for (const PartFile* part : commit.files()) parts[part->name].push_back(part);
  return parts;
}

}  // namespace

//   After     Durable                  A reader sees  Who cleans up
//   1 names   the files, by name       the old commit  the next writer
//   2 write   and a temporary commit   the same        the same
//   3 rename  either commit            the new commit  the same
//   4 sync    the new commit           the same        the same, for what only older commits list
Result<void> publish(Storage& storage, const Commit& commit, const Commit& earlier) {
  const std::string bytes = TRY(serialize(commit));
  const std::string name = commit_name(commit.generation);
  if (commit.generation <= newest_generation(TRY(storage.list())))
    return fail(Errc::conflict, name + " would not be the newest commit");
  TRY(check_identities(storage, commit, earlier));
  TRY(storage.sync_names());

  const std::string temporary = name.substr(0, name.rfind('.')) + ".tmp";
  const std::unique_ptr<OutputFile> file = TRY(storage.create(temporary));
  TRY(file->append(bytes));
  TRY(file->close());
  TRY(storage.rename(temporary, name));
  return storage.sync_names();
}

std::uint64_t newest_generation(std::span<const std::string> names) {
  std::uint64_t newest = 0;
  for (const std::string& name : names) newest = std::max(newest, generation_of(name).value_or(0));
  return newest;
}

Result<Commit> read_commit(Storage& storage, const std::string& name) {
  const std::unique_ptr<InputFile> file = TRY(storage.open(name));
  if (file->length() > max_commit_bytes) return corrupt(name, "it is too long for a commit");
  return parse_commit(name, TRY(file->read(0, file->length())));
}

Result<std::optional<Commit>> open_latest(Storage& storage) {
  const std::uint64_t generation = newest_generation(TRY(storage.list()));
  if (generation == 0) return std::nullopt;
  Commit commit = TRY(read_commit(storage, commit_name(generation)));
  TRY(check_identities(storage, commit, {}));
  return commit;
}

Result<void> verify_files(Storage& storage, const Commit& commit) {
  for (const auto& [name, parts] : parts_by_file(commit)) {
    const std::unique_ptr<InputFile> file = TRY(storage.open(name));
    if (parts.front()->offset > 0) TRY(TRY(read_frame(*file, 0, file->length())).finish(name, pack_type));
    for (const PartFile* part : parts) {
      TRY(check_identity(*file, *part));
      const FrameCheck check = TRY(read_frame(*file, part->offset, part->length));
      TRY(check.finish(name, find_codec(part->codec)->type));
      if (check.checksum() != part->checksum) return corrupt(name, "its checksum is not the recorded one");
    }
  }
  return {};
}

Result<FileType> verify_alone(Storage& storage, const std::string& name) {
  const std::unique_ptr<InputFile> file = TRY(storage.open(name));
  const std::string header = TRY(file->read(0, std::min(file->length(), header_bytes)));
  const auto codec =
      std::ranges::find_if(all_codecs(), [&](const Codec& it) { return header.starts_with(it.type.magic); });
  const FileType type = codec == all_codecs().end() ? pack_type : codec->type;
  if (header.size() == header_bytes && !header.starts_with(type.magic))
    return corrupt(name, "its magic is that of no index file");
  const std::uint32_t version = TRY(TRY(read_frame(*file, 0, file->length())).finish(name, type));
  return FileType{type.magic, version};
}

Result<void> copy_commit(Storage& from, const Commit& commit, Storage& to) {
  for (const auto& [name, parts] : parts_by_file(commit)) {
    const std::unique_ptr<InputFile> original = TRY(from.open(name));
    const std::unique_ptr<OutputFile> copy = TRY(to.create(name));
    TRY(read_slices(*original, 0, original->length(), std::bind_front(&OutputFile::append, copy.get())));
    TRY(copy->close());
  }
  TRY(verify_files(to, commit));
  return publish(to, commit);
}

}  // namespace restante::index
