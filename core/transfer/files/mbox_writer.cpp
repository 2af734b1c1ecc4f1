#include <fmt/core.h>

#include "core/transfer/files/file_cursor.h"
#include "core/transfer/files/folder_writer.h"
#include "core/transfer/files/from_line.h"
#include "core/transfer/files/mbox_fields.h"
#include "core/transfer/files/names.h"

namespace restante::transfer {
namespace {

constexpr std::size_t output_piece_bytes = 256UZ << 10;

// With LF and mboxrd's quoting, and with UIDs and flags in the fields where IMAP servers keep them.
class MboxWriter final : public FolderWriter {
 public:
  MboxWriter(FolderTarget target, std::string path) : target_(std::move(target)), path_(std::move(path)) {}

  Result<void> begin(const mail::Message& message) override {
    output_ += from_line(message.received);
    if (!std::exchange(has_message_, true)) output_ += "X-IMAPbase: " + base();
    output_ += fmt::format("X-UID: {}\n{}", message.uid, fields_for(message.flags));
    is_in_header_ = true;
    return {};
  }

  Result<void> write(std::string_view bytes) override {
    while (!bytes.empty()) {
      const std::string_view piece = bytes.substr(0, std::min(bytes.find('\n'), bytes.size() - 1) + 1);
      bytes.remove_prefix(piece.size());
      line_ += piece;
      if (line_.ends_with('\n') || (line_.size() > output_piece_bytes && !line_.ends_with('\r'))) pass_line();
    }
    return output_.size() < output_piece_bytes ? Result<void>() : flush();
  }

  Result<void> end() override {
    if (!line_.empty() || !is_at_line_start_) TRY(write("\n"));
    output_ += '\n';
    return {};
  }

  // With no message to note its UIDs in, a mailbox gets the false one that IMAP servers know and hide.
  Result<void> finish() override {
    if (!has_message_) {
      output_ += fmt::format(
          "{}Subject: DON'T DELETE THIS MESSAGE -- FOLDER INTERNAL DATA\nX-IMAP: {}Status: RO\n\n"
          "This is no mail. It holds the UIDs of an empty folder.\n\n",
          from_line({}), base());
    }
    TRY(flush());
    target_.files.close(path_);
    return {};
  }

 private:
  // Dovecot ignores a message's keywords unless they are listed here.
  std::string base() const {
    std::string value = fmt::format("{} {:010}", target_.header.uid_validity, target_.header.uid_next - 1);
    for (const std::string& keyword : target_.header.keywords) value += ' ' + keyword;
    return value + '\n';
  }

  void pass_line() {
    if (is_at_line_start_ && needs_quoting(std::string_view(line_).substr(0, FileCursor::longest_piece - 1)))
      output_ += '>';
    if (is_at_line_start_ && (line_ == "\n" || line_ == "\r\n")) is_in_header_ = false;
    if (is_at_line_start_ && is_in_header_ && needs_field_quote(line_)) output_ += field_quote;
    is_at_line_start_ = line_.ends_with('\n');
    // A reader would take the CR before it for the line's end.
    if (line_.ends_with("\r\n") && !line_.ends_with("\r\r\n")) line_.erase(line_.size() - 2, 1);
    output_ += line_;
    line_.clear();
  }

  Result<void> flush() { return target_.files.append(path_, std::exchange(output_, {})); }

  FolderTarget target_;
  std::string path_;
  std::string output_;
  std::string line_;
  bool is_at_line_start_ = true;  // At the start of `line_`.
  bool is_in_header_ = true;
  bool has_message_ = false;
};

}  // namespace

Result<std::unique_ptr<FolderWriter>> write_mbox(const FolderTarget& target) {
  const std::string name = mbox_name_of(target.mailbox) + ".mbox";
  for (std::string_view rest = name; !rest.empty();) TRY(check_file_name(take_until(rest, '/')));
  for (std::size_t end = name.find('/'); end != std::string::npos; end = name.find('/', end + 1))
    target.files.batch().make_directory(target.directory + '/' + name.substr(0, end));
  TRY(target.files.open(target.directory + '/' + name));
  return std::make_unique<MboxWriter>(target, target.directory + '/' + name);
}

}  // namespace restante::transfer
