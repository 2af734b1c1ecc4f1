#include <fmt/core.h>

#include <numeric>

#include "core/mime/saved_message.h"
#include "core/transfer/batches.h"
#include "core/transfer/digest.h"
#include "core/transfer/files/file_cursor.h"
#include "core/transfer/files/folder_files.h"
#include "core/transfer/files/maildir_format.h"
#include "core/transfer/files/names.h"
#include "core/transfer/files/packed_names.h"
#include "io/text.h"

namespace restante::transfer {
namespace {

constexpr std::uint64_t piece_bytes = 1U << 20;
constexpr std::uint64_t max_keywords_file = 64U << 10;
constexpr std::size_t statuses_at_once = 1024;
constexpr int max_listings = 3;

// Both take "cur/NAME" or "new/NAME". A copy through Windows has ";" or "!" for the colon.
std::size_t info_in(std::string_view file) {
  return std::min({file.find(':'), file.rfind(";2,"), file.rfind("!2,"), file.size()});
}
std::string_view base_of(std::string_view file) { return file.substr(0, info_in(file)).substr(4); }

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
  Maildir(Disk& disk, std::string directory, Report& report)
      : disk_(disk), directory_(std::move(directory)), report_(report) {}

  Result<FolderListing> list() override {
    FolderListing listing;
    files_ = TRY(list_files());
    // A file that is renamed during a listing can be missed.
    listing.is_complete = false;
    for (int round = 1; round < max_listings && !listing.is_complete; ++round) {
      PackedNames again = TRY(list_files());
      listing.is_complete = again == files_;
      files_ = std::move(again);
    }
    TRY(read_keywords());
    TRY(describe_files(TRY(read_uids(listing)), listing));
    std::vector<std::uint32_t> order(listed_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](std::uint32_t index) {
      const ListedMessages::Row& it = listing.messages[index];
      return std::tuple(it.uid == 0, it.uid, it.received, index);
    });
    listing.messages.reorder(order);
    std::vector<ListedFile> sorted;
    sorted.reserve(order.size());
    for (const std::uint32_t index : order) sorted.push_back(listed_[index]);
    listed_ = std::move(sorted);
    return listing;
  }

  Result<void> read(std::span<const std::size_t> indexes, Receiver& receiver) override {
    const auto bytes_of = [this](std::size_t index) { return listed_[index].first_read; };
    return in_batches(indexes, bytes_of, [&](std::span<const std::size_t> batch) -> Result<void> {
      std::vector<FileRange> ranges;
      ranges.reserve(batch.size());
      for (const std::size_t index : batch) ranges.push_back({place_of(index), 0, piece_bytes});
      for (auto index = batch.begin(); Result<std::string> & start : disk_.read(ranges)) {
        const Result<void> outcome = TRY(pass_on(listed_[*index].file, std::move(start), receiver));
        TRY(receiver.end(*index++, outcome));
      }
      return {};
    });
  }

  std::string place_of(std::size_t index) const override { return path_of(listed_[index].file); }

 private:
  struct ListedFile {
    std::uint32_t file = 0;
    std::uint32_t first_read = 0;  // In bytes.
  };

  std::string path_of(std::size_t file) const { return (directory_ + '/').append(files_[file]); }

  // By base name. "new" comes first, since files move from there to "cur".
  Result<PackedNames> list_files() {
    PackedNames files;
    for (const std::string part : {"new/", "cur/"}) {
      Result<std::vector<DirectoryEntry>> entries = disk_.list(directory_ + '/' + part);
      TRY(tolerate(Errc::not_found, entries));
      for (const DirectoryEntry& entry : std::move(entries).value_or(std::vector<DirectoryEntry>())) {
        if (!entry.name.starts_with('.')) files.push_back(part + entry.name);
      }
    }
    files.sort_by([](std::string_view file) { return std::pair(base_of(file), file); });
    return files;
  }

  static std::optional<std::size_t> find(const PackedNames& files, std::string_view base) {
    const std::size_t found = files.partition_point([&](std::string_view it) { return base_of(it) < base; });
    return found < files.size() && base_of(files[found]) == base ? std::optional(found) : std::nullopt;
  }

  // A mail program renames a file to change its flags. Errc::not_found if it has been expunged.
  Result<void> follow_rename(std::size_t file) {
    const std::string base(base_of(files_[file]));
    std::optional<std::size_t> found = find(renamed_, base);
    // One listing can miss it. What two have missed is gone, so a mass expunge costs no listing for each.
    const auto is_settled = [&] {
      return found ? renamed_[*found] != files_[file] : later_listings_ > 1 && !find(renamed_before_, base);
    };
    for (int round = 1; round < max_listings && !is_settled(); ++round) {
      renamed_before_ = std::exchange(renamed_, TRY(list_files()));
      ++later_listings_;
      found = find(renamed_, base);
    }
    if (!found) return fail(Errc::not_found, "it has been removed");
    if (renamed_[*found] == files_[file]) return fail(Errc::invalid, "it is a link that leads nowhere");
    files_.replace(file, renamed_[*found]);
    return {};
  }

  template <class T>
  Result<T> following_renames(std::size_t file, Result<T> result, const auto& retry) {
    for (int round = 0; round < max_listings && failed_with(result, Errc::not_found); ++round) {
      TRY(follow_rename(file));
      result = retry();
    }
    return failed_with(result, Errc::not_found) ? fail(Errc::busy, "it keeps being renamed")
                                                : std::move(result);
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

  // Each further line is "UID [FIELD...] :NAME", or "UID NAME". It may name a file that has gone. Returns
  // the UID of each file, or 0.
  Result<std::vector<mail::Uid>> read_uids(FolderListing& listing) {
    std::vector<mail::Uid> uids(files_.size());
    FileCursor cursor(disk_, directory_ + maildir::uids_file);
    if (failed_with(cursor.peek(), Errc::not_found)) cursor = {disk_, directory_ + "/courierimapuiddb"};
    if (failed_with(cursor.peek(), Errc::not_found)) return uids;
    std::string_view piece = TRY(cursor.piece());
    const std::string_view header = trim(take_line(piece));
    if (!header.contains('\r')) read_uids_header(header, listing);
    if (listing.uid_validity == 0) {
      listing.uid_next = 1;
      const char* cause = header.contains('\r') ? "its lines end with CR alone" : "it has no UIDVALIDITY";
      report_.notice(cursor.path(), fmt::format("{}, so the folder gets new UIDs", cause));
      return uids;
    }
    for (mail::Uid last = 0; !(piece = TRY(cursor.piece())).empty();) {
      std::string_view line = trim(take_line(piece));
      const mail::Uid uid = parse_number<mail::Uid>(take_until(line, ' ')).value_or(0);
      if (uid <= last || uid == UINT32_MAX) continue;
      last = uid;
      listing.uid_next = std::max(listing.uid_next, uid + 1);
      if (const std::size_t name = (' ' + std::string(line)).find(" :"); name != std::string::npos)
        line.remove_prefix(name + 1);
      if (const auto file = find(files_, line.substr(0, info_in(line)))) uids[*file] = uid;
    }
    return uids;
  }

  // Lists those that are messages.
  Result<void> describe_files(const std::vector<mail::Uid>& uids, FolderListing& listing) {
    for (std::uint32_t file = 0; file < files_.size();) {
      std::vector<std::string> paths(std::min(statuses_at_once, files_.size() - file));
      for (std::size_t i = 0; i < paths.size(); ++i) paths[i] = path_of(file + i);
      for (Result<FileStatus>& first : disk_.status(paths)) {
        const Result<FileStatus> status =
            following_renames(file, std::move(first), [&] { return disk_.status_of(path_of(file)); });
        listing.is_complete = listing.is_complete && status;
        if (!failed_with(status, Errc::not_found) && report_.accept(path_of(file), status)) {
          const Listed listed = describe(files_[file], uids[file], *status);
          // A crash between link and unlink leaves a message under two names.
          if (listed_.empty() || listing.messages[listed_.size() - 1].key != listed.key) {
            listing.messages.push_back(listed);
            listed_.push_back({file, static_cast<std::uint32_t>(std::min(status->size, piece_bytes))});
          }
        }
        ++file;
      }
    }
    return {};
  }

  Listed describe(std::string_view name, mail::Uid uid, const FileStatus& status) const {
    Listed listed{.uid = uid};
    listed.size = served_size(base_of(name)).value_or(status.size);
    listed.received = date_of(status.modified);
    // A plain copy of the Maildir has other times, so they count only where the name may recur.
    const std::string base(base_of(name));
    listed.key =
        begins_with_time(base) ? key_of(base, status.size) : key_of(base, status.size, listed.received.utc);
    std::string_view info = name.substr(std::min(info_in(name) + 1, name.size()));
    if (!take_prefix(info, "2,")) return listed;
    for (const char letter : take_until(info, ',')) {
      for (const auto& [known, flag] : maildir::flag_letters) {
        if (letter == known) listed.flags.add(flag);
      }
      if (letter >= 'a' && letter <= 'z')
        add_keyword(listed.flags, keywords_.at(static_cast<std::size_t>(letter - 'a')));
    }
    return listed;
  }

  // The outer error is the receiver's, the inner one the file's.
  Result<Result<void>> pass_on(std::size_t file, Result<std::string> piece, Receiver& receiver) {
    const auto void_by = [](const Error& error) {
      return Result<Result<void>>(std::in_place, std::unexpect, error);
    };
    mime::SavedMessage message;
    for (std::uint64_t offset = 0;; offset += piece_bytes) {
      const auto read = [&] { return disk_.read_one({path_of(file), offset, piece_bytes}); };
      piece = following_renames(file, offset == 0 ? std::move(piece) : read(), read);
      if (!piece) return void_by(piece.error());
      if (const Result<void> plain = offset == 0 ? check_unpacked(*piece) : Result<void>(); !plain)
        return void_by(plain.error());
      const Result<std::string> converted = message.convert(*piece);
      if (!converted) return void_by(converted.error());
      TRY(receiver.write(*converted));
      if (piece->size() < piece_bytes) return Result<Result<void>>(std::in_place);
    }
  }

  Disk& disk_;
  std::string directory_;
  Report& report_;
  PackedNames files_;    // By base name.
  PackedNames renamed_;  // The last two later listings.
  PackedNames renamed_before_;
  std::uint64_t later_listings_ = 0;
  std::vector<ListedFile> listed_;  // For each message of the listing.
  std::array<std::string, maildir::max_keywords> keywords_;
};

}  // namespace

std::unique_ptr<FolderFiles> open_maildir(Disk& disk, std::string directory, Report& report) {
  return std::make_unique<Maildir>(disk, std::move(directory), report);
}

}  // namespace restante::transfer
