#include "scenarios/fakes/source_maildir.h"

#include <fmt/core.h>

#include "scenarios/scenario.h"

namespace restante::scenarios {
namespace {

std::string path_of(std::string_view folder) {
  return folder == "INBOX" ? SourceMaildir::root : fmt::format("{}/.{}", SourceMaildir::root, folder);
}

std::string uid_list_of(std::string_view folder) { return path_of(folder) + "/dovecot-uidlist"; }

}  // namespace

Result<void> SourceMaildir::create(Disk& disk, Random& random) {
  for (const char* folder : folders) {
    DiskBatch batch;
    batch.make_directory(path_of(folder)).make_directory(path_of(folder) + "/cur");
    std::string lines;
    mail::Uid uid = 0;
    for (auto left = random.between(1, 8); left > 0; --left) {
      uid += static_cast<mail::Uid>(random.one_in(2) ? 1 : draw_magnitude(random, 13));
      lines += write_letter(batch, {folder, random.one_in(8) ? 0 : uid, random.one_in(2)});
    }
    const mail::Uid next = first_uid_next_[folder] = uid + static_cast<mail::Uid>(draw_magnitude(random, 4));
    const std::string list = fmt::format("3 V{} N{}\n{}", uid_validity, next, lines);
    TRY(disk.apply(batch.create(uid_list_of(folder), list).sync_file_system(root)));
  }
  return {};
}

Result<SourceMaildir::Letter> SourceMaildir::add(Disk& disk, const Original& original) {
  DiskBatch batch;
  const std::string line = write_letter(batch, original);
  TRY(disk.apply(batch.append(uid_list_of(original.folder), line).sync_file_system(root)));
  return originals_.rbegin()->first;
}

// Its line stays in the UID list, as it does until Dovecot rewrites that.
Result<void> SourceMaildir::remove(Disk& disk, Letter letter) {
  TRY(disk.apply(DiskBatch().remove(file_of(letter)).sync_file_system(root)));
  originals_.erase(letter);
  return {};
}

Result<void> SourceMaildir::toggle_seen(sim::FileSystem& files, Letter letter) {
  const std::string before = file_of(letter);
  Original& original = originals_.at(letter);
  original.is_seen = !original.is_seen;
  TRY(files.rename(before, file_of(letter)));
  files.sync(TRY(files.find_directory(path_of(original.folder) + "/cur")));
  return {};
}

std::string SourceMaildir::write_letter(DiskBatch& batch, const Original& original) {
  const Letter letter = letters_.write();
  originals_[letter] = original;
  ++letters_written_;
  batch.create(file_of(letter), letters_.text(letter)).set_modified(file_of(letter), arrival_of(letter));
  return original.uid == 0 ? "" : fmt::format("{} :{}.x\n", original.uid, letter);
}

std::string SourceMaildir::file_of(Letter letter) const {
  const Original& original = originals_.at(letter);
  return fmt::format("{}/cur/{}.x:2,{}", path_of(original.folder), letter, original.is_seen ? "S" : "");
}

}  // namespace restante::scenarios
