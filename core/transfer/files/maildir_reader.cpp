#include <fmt/core.h>

#include "core/mime/saved_message.h"
#include "core/transfer/batches.h"
#include "core/transfer/digest.h"
#include "core/transfer/files/control_files.h"
#include "core/transfer/files/file_cursor.h"
#include "core/transfer/files/folder_files.h"
#include "core/transfer/files/maildir_format.h"
#include "core/transfer/files/maildir_names.h"
#include "core/transfer/files/message_scan.h"
#include "core/transfer/files/names.h"
#include "core/transfer/sorter.h"
#include "io/counted.h"
#include "io/text.h"

namespace restante::transfer {
namespace {

constexpr std::uint64_t file_piece_bytes = 1U << 20;
constexpr std::uint64_t max_keywords_file = 64U << 10;
constexpr std::size_t statuses_at_once = 1024;

bool begins_with_time(std::string_view base) {
  return base.size() > 9 && std::ranges::all_of(base.substr(0, 9), is_digit);
}

// Dovecot notes the size with CRLF in the name.
std::optional<std::uint64_t> served_size(std::string_view base) {
  const std::size_t at = base.find(",W=");
  if (at == std::string_view::npos) return std::nullopt;
  base.remove_prefix(at + 3);
  return parse_number<std::uint64_t>(take_until(base, ','));
}

class Maildir final : public FolderFiles {
 public:
  Maildir(const Scratch& scratch, std::string directory, std::set<std::string> parts, Report& report)
      : scratch_(scratch),
        disk_(*scratch.disk),
        directory_(std::move(directory)),
        report_(report),
        has_cur_(parts.contains("cur")),
        names_(scratch, directory_, std::move(parts)) {}

  Result<FolderListing> list() override {
    const MaildirNames::Listing found = TRY(names_.list());
    if (!found.is_complete) report_.failure(directory_, changed_while_listed);
    FolderListing listing{.messages = Spool<Listed>(scratch_), .is_complete = found.is_complete && has_cur_};
    TRY(read_keywords());
    const Spool<NamedUid> uids = TRY(read_uids(listing));
    TRY(describe_files(found.files, uids, TRY(read_courier_keywords(scratch_, directory_)), listing));
    name_what_is_elsewhere(listing);
    return listing;
  }

  Result<void> read(std::span<const Listed> messages, Receiver& receiver) override {
    std::size_t index = 0;
    const auto bytes_of = [](const Listed& it) { return std::min(it.location.file_bytes, file_piece_bytes); };
    return in_batches(messages, bytes_of, [&](std::span<const Listed> batch) -> Result<void> {
      std::vector<FileRange> ranges;
      ranges.reserve(batch.size());
      for (const Listed& it : batch) ranges.push_back({place_of(it), 0, file_piece_bytes});
      for (Result<std::string>& start : disk_.read(ranges)) {
        const Result<void> outcome = TRY(pass_on(messages[index].location.file, std::move(start), receiver));
        TRY(names_.health());
        TRY(receiver.end(index++, outcome));
      }
      return {};
    });
  }

  std::string place_of(const Listed& message) const override { return names_.path_of(message.location.file); }

 private:
  using Ids = std::pair<mail::Uid, std::string>;  // With the UIDL.
  using NamedUid = std::pair<std::string, Ids>;   // By base name.

  // Dovecot can be told to keep its control files in another directory, and has some things only in its
  // index.
  void name_what_is_elsewhere(const FolderListing& listing) {
    if (overfull_ > 0) report_.shortfall(directory_, lacking_keywords(overfull_));
    const bool has_all_letters = std::ranges::none_of(keywords_, &std::string::empty);
    if (listing.messages.empty() || (has_uids_file_ && unnamed_ == 0 && !has_all_letters)) return;
    const bool is_dovecots =
        has_served_sizes_ || disk_.status_of(directory_ + "/dovecot.index.log").has_value();
    if (is_dovecots && !has_uids_file_) {
      report_.shortfall(
          directory_,
          "Dovecot has served it, but its UIDs, keywords and subscriptions are elsewhere, as with CONTROL=; "
          "to keep them, import over IMAP into a new account");
    } else if (unnamed_ > 0) {
      report_.shortfall(directory_,
                        counted(unnamed_, "message has", "messages have") +
                            " keywords that dovecot-keywords does not name; to get them, import over IMAP");
    }
    if (is_dovecots && has_all_letters) {
      report_.shortfall(directory_,
                        "it uses all 26 letters for keywords, and Dovecot has any further ones only in its "
                        "index; to get them, import over IMAP");
    }
  }

  Result<void> read_keywords() {
    const Result<std::string> file =
        disk_.read_one({directory_ + maildir::keywords_file, 0, max_keywords_file});
    TRY(tolerate(Errc::not_found, file));
    for (std::string_view rest = file ? std::string_view(*file) : ""; !rest.empty();) {
      std::string_view line = take_line(rest);
      const std::optional<std::size_t> number = parse_number<std::size_t>(take_until(line, ' '));
      mail::Flags flags;
      if (number && *number < keywords_.size() && add_keyword(flags, trim(line))) {
        keywords_.at(*number) = trim(line);
      } else if (!line.empty()) {
        report_.notice(directory_ + maildir::keywords_file, fmt::format("{:?} is no keyword", line));
      }
    }
    return {};
  }

  // Version 3 begins "3 V<validity> N<next>", version 1 "1 <validity> <next>".
  static void read_uids_header(std::string_view line, FolderListing& listing) {
    const std::string_view version = take_until(line, ' ');
    for (bool is_first = true; (version == "1" || version == "3") && !line.empty(); is_first = false) {
      std::string_view word = take_until(line, ' ');
      if (version == "1" ? is_first : take_prefix(word, "V")) {
        listing.uid_validity = parse_number<std::uint32_t>(word).value_or(0);
      } else if (version == "1" || take_prefix(word, "N")) {
        listing.uid_next = std::max(listing.uid_next, parse_number<mail::Uid>(word).value_or(1));
      }
    }
  }

  // Each further line is "UID [FIELD...] :NAME", or "UID NAME". It may name a file that has gone.
  Result<Spool<NamedUid>> read_uids(FolderListing& listing) {
    FileCursor cursor(disk_, directory_ + maildir::uids_file);
    if (failed_with(cursor.peek(), Errc::not_found)) cursor = {disk_, directory_ + "/courierimapuiddb"};
    if (failed_with(cursor.peek(), Errc::not_found)) return Spool<NamedUid>(scratch_);
    has_uids_file_ = true;
    std::string_view piece = TRY(cursor.piece());
    const std::string_view header = trim(take_line(piece));
    if (!header.contains('\r')) read_uids_header(header, listing);
    if (listing.uid_validity == 0) {
      listing.uid_next = 1;
      const char* cause = header.contains('\r') ? "its lines end with CR alone" : "it has no UIDVALIDITY";
      if (!header.empty() || !TRY(cursor.piece()).empty())
        report_.shortfall(cursor.path(), fmt::format("{}, so the folder gets new UIDs", cause));
      return Spool<NamedUid>(scratch_);
    }
    Sorter<NamedUid> uids(scratch_);
    for (mail::Uid last = 0; !(piece = TRY(cursor.piece())).empty();) {
      std::string_view line = trim(take_line(piece));
      const mail::Uid uid = parse_number<mail::Uid>(take_until(line, ' ')).value_or(0);
      if (uid <= last || uid == UINT32_MAX) continue;
      last = uid;
      listing.uid_next = std::max(listing.uid_next, uid + 1);
      Ids ids{uid, ""};
      if (const std::size_t name = (' ' + std::string(line)).find(" :"); name != std::string::npos) {
        ids.second = uidl_among(line.substr(0, name));
        line.remove_prefix(name + 1);
      }
      TRY(uids.push({std::string(line.substr(0, MaildirNames::info_in(line))), std::move(ids)}));
    }
    return std::move(uids).finish();
  }

  // Each of a line's fields begins with a letter for its kind.
  static std::string_view uidl_among(std::string_view fields) {
    constexpr std::size_t longest = 255;
    while (!fields.empty()) {
      const std::string_view field = take_until(fields, ' ');
      if (field.starts_with('P') && field.size() <= longest && std::ranges::none_of(field, is_control))
        return field.substr(1);
    }
    return "";
  }

  // The last that the list gives it, or 0.
  static Result<Ids> take_ids(std::string_view file, Spool<NamedUid>::Cursor& uids) {
    const std::string_view base = MaildirNames::base_of(file);
    TRY(uids.skip_while([&](const NamedUid& it) { return it.first < base; }));
    Ids ids;
    while (const auto line = TRY(uids.take_if([&](const NamedUid& it) { return it.first == base; })))
      ids = line->second;
    return ids;
  }

  Result<void> take_keywords(std::string_view file, Spool<NamedKeywords>::Cursor& keywords,
                             mail::Flags& flags) {
    const std::string_view base = MaildirNames::base_of(file);
    TRY(keywords.skip_while([&](const NamedKeywords& it) { return it.first < base; }));
    std::vector<std::string> newest;
    while (auto named = TRY(keywords.take_if([&](const NamedKeywords& it) { return it.first == base; })))
      newest = std::move(named->second);
    bool has_all = true;
    for (const std::string& keyword : newest) has_all = add_keyword(flags, keyword) && has_all;
    if (!has_all) ++overfull_;
    return {};
  }

  // Thunderbird has no flags in the names in "cur". Anywhere else, its fields would be the sender's.
  Result<void> add_own_flags(const std::string& file, mail::Flags& flags) {
    if (has_uids_file_ || !file.starts_with("cur/") || MaildirNames::info_in(file) < file.size()) return {};
    FileCursor cursor(disk_, names_.path_of(file));
    TRY(skip_to_message(cursor));
    const ScannedMessage header =
        TRY(scan_message(disk_, cursor, {.is_mbox = false, .ends_with_header = true}));
    if (!add_mozilla_flags(header.fields, flags)) ++overfull_;
    return {};
  }

  // Lists those that are messages.
  Result<void> describe_files(const Spool<std::string>& files, const Spool<NamedUid>& uids,
                              const Spool<NamedKeywords>& keywords, FolderListing& listing) {
    Sorter<Listed> messages(scratch_, ordered_by([](const Listed& it) {
                              return std::tuple(it.uid == 0, it.uid, it.received.utc);
                            }));
    Spool<NamedUid>::Cursor next_uid(uids);
    Spool<NamedKeywords>::Cursor next_keywords(keywords);
    std::optional<mail::BlobId> last_key;
    TRY(files.in_windows(statuses_at_once, [&](std::span<std::string> window) -> Result<void> {
      std::vector<std::string> paths;
      paths.reserve(window.size());
      for (const std::string& file : window) paths.push_back(names_.path_of(file));
      for (auto next = window.begin(); Result<FileStatus> & first : disk_.status(paths)) {
        std::string& file = *next++;
        const Ids ids = TRY(take_ids(file, next_uid));
        const Result<FileStatus> status = names_.following_renames(
            file, std::move(first), [&] { return disk_.status_of(names_.path_of(file)); });
        TRY(names_.health());
        listing.is_complete = listing.is_complete && status;
        if (failed_with(status, Errc::not_found) || !report_.accept(names_.path_of(file), status)) continue;
        Listed listed = describe(file, ids.first, *status);
        listed.uidl = ids.second;
        TRY(take_keywords(file, next_keywords, listed.flags));
        if (!report_.accept(names_.path_of(file), add_own_flags(file, listed.flags))) {
          listing.is_complete = false;
          continue;
        }
        // A crash between link and unlink leaves a message under two names.
        if (std::exchange(last_key, listed.key) != listed.key) TRY(messages.push(listed));
      }
      return {};
    }));
    listing.messages = TRY(std::move(messages).finish());
    return {};
  }

  Listed describe(std::string_view name, mail::Uid uid, const FileStatus& status) {
    Listed listed{.uid = uid, .location = {.file = std::string(name), .file_bytes = status.size}};
    const std::string base(MaildirNames::base_of(name));
    listed.size = served_size(base).value_or(status.size);
    has_served_sizes_ = has_served_sizes_ || served_size(base);
    listed.received = date_of(status.modified);
    // A plain copy of the Maildir has other times, so they count only where the name may recur.
    listed.key =
        begins_with_time(base) ? key_of(base, status.size) : key_of(base, status.size, listed.received.utc);
    std::string_view info = name.substr(std::min(MaildirNames::info_in(name) + 1, name.size()));
    if (take_prefix(info, "2,")) listed.flags = flags_of(take_until(info, ','));
    return listed;
  }

  mail::Flags flags_of(std::string_view letters) {
    mail::Flags flags;
    bool has_all = true;
    for (const char letter : letters) {
      for (const auto& [known, flag] : maildir::flag_letters) {
        if (letter == known) flags.add(flag);
      }
      if (letter == 'P') add_keyword(flags, forwarded_keyword);
      if (letter >= 'a' && letter <= 'z')
        has_all = add_keyword(flags, keywords_.at(static_cast<std::size_t>(letter - 'a'))) && has_all;
    }
    if (!has_all) ++unnamed_;
    return flags;
  }

  // The outer error is the receiver's, the inner one the file's.
  Result<Result<void>> pass_on(std::string file, Result<std::string> piece, Receiver& receiver) {
    const auto void_by = [](const Error& error) {
      return Result<Result<void>>(std::in_place, std::unexpect, error);
    };
    mime::SavedMessage message;
    for (std::uint64_t offset = 0;; offset += file_piece_bytes) {
      const auto read = [&] { return disk_.read_one({names_.path_of(file), offset, file_piece_bytes}); };
      piece = names_.following_renames(file, offset == 0 ? std::move(piece) : read(), read);
      if (!piece) return void_by(piece.error());
      if (const Result<void> plain = offset == 0 ? check_unpacked(*piece) : Result<void>(); !plain)
        return void_by(plain.error());
      const Result<std::string> converted = message.convert(*piece);
      if (!converted) return void_by(converted.error());
      TRY(receiver.write(*converted));
      if (piece->size() < file_piece_bytes) return Result<Result<void>>(std::in_place);
    }
  }

  Scratch scratch_;
  Disk& disk_;
  std::string directory_;
  Report& report_;
  bool has_cur_;  // Without it, nobody can tell what it held.
  MaildirNames names_;
  std::array<std::string, maildir::max_keywords> keywords_;
  bool has_uids_file_ = false;
  bool has_served_sizes_ = false;  // Which only Dovecot puts in a name.
  std::uint64_t unnamed_ = 0;      // Messages with a letter that stands for no keyword,
  std::uint64_t overfull_ = 0;     // and those with a keyword that we cannot hold.
};

}  // namespace

std::unique_ptr<FolderFiles> open_maildir(const Scratch& scratch, std::string directory,
                                          std::set<std::string> parts, Report& report) {
  return std::make_unique<Maildir>(scratch, std::move(directory), std::move(parts), report);
}

}  // namespace restante::transfer
