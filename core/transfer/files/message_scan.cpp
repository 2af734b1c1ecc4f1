#include "core/transfer/files/message_scan.h"

#include "core/transfer/digest.h"
#include "core/transfer/files/from_line.h"
#include "core/transfer/files/names.h"
#include "io/text.h"

namespace restante::transfer {
namespace {

constexpr std::size_t max_field_bytes = 32UZ << 10;

bool is_blank(std::string_view line) { return line == "\n" || line == "\r\n"; }

class MessageScan : Pinned {
 public:
  MessageScan(Disk& disk, FileCursor& cursor, const ScanOptions& options)
      : disk_(disk), cursor_(cursor), options_(options), opens_file_(cursor.offset() == 0) {}

  Result<ScannedMessage> run() {
    if (options_.is_mbox) message_.from_line = TRY(cursor_.piece());
    while ((is_in_header_ || !options_.ends_with_header) && !TRY(is_at_end())) {
      std::string_view piece = TRY(cursor_.piece());
      const bool begins_line = std::exchange(is_at_line_start_, piece.ends_with('\n'));
      // In an mbox the last empty line is not the message's, so each waits for what follows.
      if (!waiting_blank_.empty()) emit(std::exchange(waiting_blank_, {}));
      if (begins_line && is_blank(piece)) {
        if (std::exchange(is_in_header_, false)) end_header();
        waiting_blank_ = piece;
        continue;
      }
      if (options_.is_mbox && begins_line && piece.starts_with('>') && needs_quoting(piece)) {
        piece.remove_prefix(1);
        if (!is_exported_ && !is_in_header_) keep_quote();
      }
      if (is_in_header_ && begins_line && !is_space(piece.front())) begin_field(piece);
      emit(piece);
    }
    if (!options_.is_mbox) emit(waiting_blank_);
    message_.digest = digest_.finish();
    message_.is_exported = is_exported_;
    return std::move(message_);
  }

 private:
  Result<bool> is_at_end() {
    const std::string_view next = TRY(cursor_.peek());
    if (next.empty()) return true;
    const bool may_begin = next.starts_with("From ") || next.starts_with(
                                                            "\xef\xbb\xbf"
                                                            "From ");
    if (!options_.is_mbox || !is_at_line_start_ || !may_begin) return false;
    if (!begins_message(next.substr(0, FileCursor::longest_piece), !waiting_blank_.empty())) return false;
    return cursor_.offset() >= body_end_ || !TRY(is_length_right());
  }

  // A writer that gives Content-Length need not quote. But senders give it too, so it has to fit.
  Result<bool> is_length_right() {
    const std::string around = TRY(disk_.read_one({cursor_.path(), body_end_ - 1, 8}));
    std::string_view after = std::string_view(around).substr(std::min(around.size(), 1UZ));
    const bool has_blank = take_prefix(after, "\n") || take_prefix(after, "\r\n");
    const bool is_right = !around.empty() && (after.empty() || (has_blank && after.starts_with("From ")));
    if (!is_right) body_end_ = 0;
    return is_right;
  }

  void begin_field(std::string_view& line) {
    const bool is_quoted = is_exported_ && needs_field_quote(line) && take_prefix(line, field_quote);
    const std::string name = to_lower(field_name_in(line));
    is_state_ = is_state_field(name);
    const bool is_first = !is_quoted && (is_state_ || name == "date") && !message_.fields.contains(name);
    value_ = is_first ? &message_.fields[name] : nullptr;
    name_bytes_ = name.size() + 1;
    if (!std::exchange(has_field_, true)) is_exported_ = name == "x-imapbase" || name == "x-uid";
    is_servers_ = is_first && (name == "content-length"
                                   ? !is_exported_
                                   : is_server_field(name) && (opens_file_ || !name.starts_with("x-imap")));
  }

  // An IMAP server has served the line as it stands, and the message is to keep its UID.
  void keep_quote() {
    ++message_.size;
    if (options_.sink && options_.hides_server_fields) options_.sink(">");
  }

  void end_header() {
    value_ = nullptr;
    is_state_ = is_servers_ = false;
    const auto length = message_.fields.find("content-length");
    if (length != message_.fields.end())
      body_end_ = cursor_.offset() + parse_number<std::uint32_t>(trim(length->second)).value_or(0);
  }

  void emit(std::string_view piece) {
    const bool ends_line = piece.ends_with('\n');
    std::string_view text = piece.substr(0, piece.size() - (ends_line ? 1 : 0));
    if (text.ends_with('\r')) text.remove_suffix(1);
    if (value_ != nullptr && value_->size() < max_field_bytes)
      *value_ += text.substr(std::exchange(name_bytes_, 0));
    if (!is_state_) {
      digest_.feed(text);
      digest_.feed(ends_line ? "\n" : "");
    }
    if (!is_servers_) message_.size += text.size() + (ends_line ? 2 : 0);
    if (options_.sink && !(is_servers_ && options_.hides_server_fields)) options_.sink(piece);
  }

  Disk& disk_;
  FileCursor& cursor_;
  const ScanOptions& options_;
  bool opens_file_;
  ScannedMessage message_;
  Digest digest_;
  bool is_at_line_start_ = true;
  bool is_in_header_ = true;
  bool has_field_ = false;
  bool is_exported_ = false;  // By us, who put the server's fields first and quote so that it can be undone.
  std::string waiting_blank_;
  std::uint64_t body_end_ = 0;  // By Content-Length.
  // Of the field that is being read.
  std::string* value_ = nullptr;
  std::size_t name_bytes_ = 0;
  bool is_state_ = false;
  bool is_servers_ = false;
};

}  // namespace

Result<ScannedMessage> scan_message(Disk& disk, FileCursor& cursor, const ScanOptions& options) {
  return MessageScan(disk, cursor, options).run();
}

Result<bool> skip_to_message(FileCursor& cursor) {
  for (;;) {
    std::string_view next = TRY(cursor.peek());
    const std::size_t size = next.size();
    while (take_prefix(next, "\xef\xbb\xbf") || take_prefix(next, "\n") || take_prefix(next, "\r\n")) {
    }
    if (next.size() == size) return size > 0;
    cursor.seek(cursor.offset() + size - next.size());
  }
}

}  // namespace restante::transfer
