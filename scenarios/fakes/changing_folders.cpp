#include "scenarios/fakes/changing_folders.h"

#include <fmt/ranges.h>

#include "core/mail/account/registry.h"
#include "core/mail/write/upload.h"
#include "core/transfer/files/file_source.h"
#include "core/transfer/import.h"
#include "scenarios/checks/mail_reading.h"
#include "scenarios/scenario.h"

namespace restante::scenarios {
namespace {

constexpr const char* changing_root = "/changing";

std::string dotted(std::string name) {
  std::ranges::replace(name, '/', '.');
  return name;
}

std::string directory_for(const std::string& name) {
  return fmt::format("{}/.{}", changing_root, dotted(name));
}

Result<void> subscribe_only(Disk& disk, const std::string& lines) {
  const std::string file = fmt::format("{}/subscriptions", changing_root);
  return disk.apply(DiskBatch().remove(file).create(file, lines).sync_file_system(changing_root));
}

}  // namespace

ChangingFolders::ChangingFolders(Letters& letters, Random& random)
    : letters_(letters), random_(random), new_name_(random.one_in(2) ? "Done" : "Plans/Done") {}

Result<void> ChangingFolders::create(Disk& disk) {
  TRY(disk.apply(DiskBatch().make_directory(changing_root)));
  TRY(add_folder(disk, "Plans", 2'000'000));
  TRY(add_folder(disk, "Spent", 2'000'000));
  return subscribe_only(disk, "Plans\nSpent\n");
}

Result<void> ChangingFolders::add_folder(Disk& disk, const std::string& name, std::uint32_t uid_validity) {
  const std::string directory = directory_for(name);
  DiskBatch batch;
  batch.make_directory(directory).make_directory(directory + "/cur");
  std::string uids = fmt::format("3 V{}\n", uid_validity);
  for (auto left = random_.between(1, 4); left > 0; --left) {
    const Letter letter = *expected_[name].insert(letters_.write()).first;
    batch.create(fmt::format("{}/cur/{}.x:2,", directory, letter), letters_.text(letter));
    uids += fmt::format("{0} :{0}.x\n", letter);
  }
  return disk.apply(batch.create(directory + "/dovecot-uidlist", uids).sync_file_system(changing_root));
}

Result<void> ChangingFolders::import(mail::Account& account) {
  transfer::Report report;
  const auto source = open_file_source(transfer::Scratch::of(account.context()), changing_root, report);
  TRY(import_mail(account, *source, {.expunges = true}, report));
  return report.doubts() == 0 ? Result<void>() : fail(Errc::io);
}

Result<void> ChangingFolders::deliver(mail::Account& account, const std::string& name) {
  const mail::MailboxRef mailbox = TRY(find_mailbox(account, name));
  const Letter letter = *expected_[name].insert(letters_.write()).first;
  mail::Upload upload(account.context(), {&mailbox, 1});
  upload.write(letters_.text(letter));
  TRY(upload.commit({}, {}).front());
  return {};
}

Result<void> ChangingFolders::change_both_sides(mail::Account& account) {
  Disk& disk = account.context().ports().disk;
  plans_ = TRY(find_mailbox(account, "Plans")).id;
  const std::string spent = directory_for("Spent");
  DiskBatch batch;
  for (const Letter letter : expected_["Spent"]) batch.remove(fmt::format("{}/cur/{}.x:2,", spent, letter));
  batch.remove(spent + "/cur").remove(spent + "/dovecot-uidlist").remove(spent);
  TRY(disk.apply(batch.rename(directory_for("Plans"), directory_for(new_name_))));
  expected_.erase("Spent");
  for (const char* name : {"Plans", "Spent"}) {
    if (random_.one_in(2)) TRY(deliver(account, name));
  }
  expected_[new_name_] = std::move(expected_.extract("Plans").mapped());
  if (random_.one_in(3)) TRY(add_folder(disk, "Plans", 3'000'000));
  return subscribe_only(disk, dotted(new_name_) + '\n');
}

Result<void> ChangingFolders::judge(mail::Account& account) const {
  std::map<std::string, std::set<Letter>> found;
  for (const mail::MailboxEntry& entry : TRY(list_mailboxes(account))) {
    if (entry.name == "INBOX" || entry.name == "Work") continue;
    if ((entry.id == plans_) != (entry.name == new_name_))
      return violation("{} is another mailbox", entry.name);
    std::set<Letter>& letters = found[entry.name];
    for (const auto& [uid, held] :
         TRY(read_letters(account.context(), {account.id(), entry.id}, letters_)).messages) {
      if (!letters.insert(held.letter).second) return violation("letter {} is there twice", held.letter);
    }
  }
  if (found != expected_)
    return violation("the mailboxes have the letters {}, and their folders {}", found, expected_);
  if (TRY(list_subscriptions(account)) != std::vector{new_name_})
    return violation("the subscriptions have not followed the source's");
  return {};
}

}  // namespace restante::scenarios
