#include <fmt/core.h>

#include "core/mail/mailbox/mailbox_name.h"
#include "core/transfer/files/folder_writer.h"
#include "core/transfer/files/maildir_format.h"
#include "core/transfer/files/names.h"
#include "core/transfer/stored_messages.h"

namespace restante::transfer {
namespace {

// Files have the bytes as they are stored, with CRLF, so their sizes are the same for every server.
class MaildirWriter final : public FolderWriter {
 public:
  MaildirWriter(FolderTarget target, std::string path) : target_(std::move(target)), path_(std::move(path)) {}

  Result<void> create() {
    make_maildir(target_.files, path_);
    if (path_ != target_.directory) TRY(target_.files.create(path_ + "/maildirfolder", ""));
    return target_.files.open(
        path_ + maildir::uids_file,
        fmt::format("3 V{} N{}\n", target_.header.uid_validity, target_.header.uid_next));
  }

  Result<void> begin(const mail::Message& message) override {
    received_ = message.received.utc;
    const std::string base =
        fmt::format("{}.R{}Q{}.restante,S={}", std::max(received_.time_since_epoch(), 0s).count(),
                    message.blob.id.hex(), message.uid, message.blob.size);
    uids_ += fmt::format("{}{}{} :{}\n", message.uid, message.uidl.empty() ? "" : " P", message.uidl, base);
    file_ = fmt::format("{}/cur/{}:2,{}", path_, base, letters_of(message));
    is_created_ = false;
    return {};
  }

  Result<void> write(std::string_view bytes) override {
    return std::exchange(is_created_, true) ? target_.files.append(file_, std::string(bytes))
                                            : target_.files.open(file_, std::string(bytes));
  }

  Result<void> end() override {
    if (!is_created_) TRY(write(""));
    target_.files.close(file_);
    target_.files.batch().set_modified(file_, received_);
    return uids_.size() < (64UZ << 10) ? Result<void>() : write_uids();
  }

  Result<void> finish() override {
    std::string file;
    for (std::size_t i = 0; i < keywords_.size(); ++i) file += fmt::format("{} {}\n", i, keywords_[i]);
    if (!file.empty()) TRY(target_.files.create(path_ + maildir::keywords_file, std::move(file)));
    TRY(write_uids());
    target_.files.close(path_ + maildir::uids_file);
    return {};
  }

 private:
  Result<void> write_uids() {
    return target_.files.append(path_ + maildir::uids_file, std::exchange(uids_, {}));
  }

  std::string letters_of(const mail::Message& message) {
    std::string letters;
    for (const auto& [letter, flag] : maildir::flag_letters) {
      if (message.flags.has(flag)) letters += letter;
    }
    for (const std::string& keyword : message.flags.keywords) {
      const auto number = static_cast<std::size_t>(
          std::ranges::find_if(keywords_,
                               [&](const std::string& it) { return equals_ignoring_case(it, keyword); }) -
          keywords_.begin());
      if (number == maildir::max_keywords) {
        target_.report.failure(
            place_of_message(target_.mailbox, message.uid),
            "it lacks the keyword " + keyword + ", as a Maildir holds only 26; mbox holds all");
        continue;
      }
      if (number == keywords_.size()) keywords_.push_back(keyword);
      letters += static_cast<char>('a' + number);
    }
    std::ranges::sort(letters);
    return letters;
  }

  FolderTarget target_;
  std::string path_;
  std::vector<std::string> keywords_;
  std::string uids_;  // Lines that wait to be written.
  std::string file_;
  bool is_created_ = false;
  std::chrono::sys_seconds received_;
};

}  // namespace

void make_maildir(FileWrites& files, const std::string& path) {
  for (const char* part : {"", "/cur", "/new", "/tmp"}) files.batch().make_directory(path + part);
}

std::string maildir_path_of(const std::string& directory, const std::string& mailbox) {
  return mailbox == mail::inbox_name ? directory : directory + "/." + maildir_name_of(mailbox, '.');
}

Result<std::unique_ptr<FolderWriter>> write_maildir(const FolderTarget& target) {
  TRY(check_file_name('.' + maildir_name_of(target.mailbox, '.')));
  auto writer = std::make_unique<MaildirWriter>(target, maildir_path_of(target.directory, target.mailbox));
  TRY(writer->create());
  return writer;
}

}  // namespace restante::transfer
