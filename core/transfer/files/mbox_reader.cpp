#include <fmt/core.h>

#include "core/mime/saved_message.h"
#include "core/mime/words.h"
#include "core/transfer/digest.h"
#include "core/transfer/files/folder_files.h"
#include "core/transfer/files/from_line.h"
#include "core/transfer/files/message_scan.h"
#include "io/text.h"

namespace restante::transfer {
namespace {

constexpr std::size_t piece_bytes = 256UZ << 10;

// Messages that have no names. Each is known by its bytes, and by how many like it have come before.
class ScannedFolder final : public FolderFiles {
 public:
  ScannedFolder(Disk& disk, std::vector<std::string> files, bool is_mbox, Report& report)
      : disk_(disk), files_(std::move(files)), is_mbox_(is_mbox), report_(report), cursor_(disk, "") {}

  Result<FolderListing> list() override {
    for (std::uint32_t file = 0; file < files_.size(); ++file) {
      const Result<void> listed = list_file(file);
      if (is_mbox_) TRY(listed);
      listing_.is_complete = report_.accept(files_[file], listed) && listing_.is_complete;
    }
    if (expunged_ > 0)
      report_.notice(files_.front(),
                     fmt::format("{} messages that Thunderbird has deleted are left out", expunged_));
    tell_twins_apart();
    return std::move(listing_);
  }

  Result<void> read(std::span<const std::size_t> indexes, Receiver& receiver) override {
    for (const std::size_t index : indexes) {
      Result<void> received;
      const Result<void> outcome = pass_on(places_[index], receiver, received);
      TRY(received);
      TRY(receiver.end(index, outcome));
    }
    return {};
  }

  std::string place_of(std::size_t index) const override {
    const Place& place = places_[index];
    return is_mbox_ ? fmt::format("{}, at byte {}", files_[place.file], place.offset) : files_[place.file];
  }

 private:
  struct Place {
    std::uint32_t file = 0;
    std::uint64_t offset = 0;
    mail::BlobId digest;
  };

  Result<void> list_file(std::uint32_t file) {
    const FileStatus status = TRY(disk_.status_of(files_[file]));
    cursor_ = {disk_, files_[file]};
    const bool has_text = TRY(skip_to_message(cursor_));
    const std::string_view start = TRY(cursor_.peek());
    TRY(check_unpacked(start));
    if (has_text || !is_mbox_) TRY(mime::SavedMessage().convert(start.substr(0, FileCursor::longest_piece)));
    if (is_mbox_ && has_text && !start.starts_with("From "))
      return fail(Errc::invalid, "it is no mbox, as it does not begin with \"From \"");
    while (TRY(skip_to_message(cursor_))) {
      const std::uint64_t offset = cursor_.offset();
      ScannedMessage message = TRY(scan_message(disk_, cursor_, {.is_mbox = is_mbox_}));
      if (is_mbox_ && is_set_aside(message)) continue;
      places_.push_back({file, offset, message.digest});
      const std::optional<wire::DateTime> arrived = date_in_from_line(message.from_line);
      listing_.messages.push_back(
          {.key = message.digest,
           .uid = take_uid(message.fields),
           .size = message.size,
           .received = arrived ? *arrived
                               : mime::parse_date(message.fields["date"]).value_or(date_of(status.modified)),
           .flags = flags_in(message.fields, listing_.uid_validity != 0)});
    }
    return {};
  }

  // An IMAP server notes "UIDVALIDITY LAST-UID" in the first message, or in a false one before it.
  bool is_set_aside(ScannedMessage& message) {
    if (!std::exchange(has_begun_, true)) {
      const bool is_false = message.fields.contains("x-imap");
      std::string_view base = trim(message.fields[is_false ? "x-imap" : "x-imapbase"]);
      listing_.uid_validity = parse_number<std::uint32_t>(take_until(base, ' ')).value_or(0);
      const mail::Uid last = parse_number<mail::Uid>(take_until(base, ' ')).value_or(0);
      if (listing_.uid_validity != 0) listing_.uid_next = std::min(last, UINT32_MAX - 1) + 1;
      if (is_false && listing_.uid_validity != 0) return true;
    }
    // Anyone can send that field, so it counts only in a file of Thunderbird's.
    const std::string from = collapse_spaces(message.from_line);
    const bool is_expunged =
        (from == "From" || from.starts_with("From -")) && is_marked_expunged(message.fields);
    expunged_ += is_expunged ? 1 : 0;
    return is_expunged;
  }

  // From the first that does not rise, they are those of mail that came after the server had last looked.
  mail::Uid take_uid(MboxFields& fields) {
    const mail::Uid uid = parse_number<mail::Uid>(trim(fields["x-uid"])).value_or(0);
    last_uid_ = uid > last_uid_ && uid < listing_.uid_next ? uid : UINT32_MAX;
    return last_uid_ == UINT32_MAX ? 0 : uid;
  }

  void tell_twins_apart() {
    std::vector<std::pair<mail::BlobId, std::size_t>> sorted;
    sorted.reserve(places_.size());
    for (const Place& place : places_) sorted.emplace_back(place.digest, sorted.size());
    std::ranges::sort(sorted);
    for (std::size_t i = 1, earlier = 0; i < sorted.size(); ++i) {
      earlier = sorted[i].first == sorted[i - 1].first ? earlier + 1 : 0;
      if (earlier > 0) listing_.messages.set_key(sorted[i].second, key_of(sorted[i].first, earlier));
    }
    hides_server_fields_ = listing_.uid_validity != 0;
  }

  Result<void> pass_on(const Place& place, Receiver& receiver, Result<void>& received) {
    if (cursor_.path() != files_[place.file]) cursor_ = {disk_, files_[place.file]};
    cursor_.seek(place.offset);
    mime::SavedMessage message;
    std::string waiting;
    Result<void> sound;
    const auto flush = [&] {
      const Result<std::string> converted = message.convert(std::exchange(waiting, {}));
      if (!converted) sound = std::unexpected(converted.error());
      if (sound && received) received = receiver.write(*converted);
    };
    const auto sink = [&](std::string_view piece) {
      waiting += piece;
      if (waiting.size() >= piece_bytes) flush();
    };
    const Result<ScannedMessage> scanned =
        scan_message(disk_, cursor_, {is_mbox_, hides_server_fields_, sink});
    if (!scanned) return fail(Errc::io, scanned.error().message);
    if (scanned->digest != place.digest)
      return fail(Errc::busy, "the file has changed meanwhile; run it again");
    flush();
    return sound;
  }

  Disk& disk_;
  std::vector<std::string> files_;
  bool is_mbox_;
  Report& report_;
  FileCursor cursor_;
  FolderListing listing_;
  std::vector<Place> places_;
  bool has_begun_ = false;
  bool hides_server_fields_ = false;
  mail::Uid last_uid_ = 0;
  std::uint64_t expunged_ = 0;
};

}  // namespace

std::unique_ptr<FolderFiles> open_mbox(Disk& disk, std::string file, Report& report) {
  return std::make_unique<ScannedFolder>(disk, std::vector{std::move(file)}, true, report);
}

std::unique_ptr<FolderFiles> open_message_files(Disk& disk, std::vector<std::string> files, Report& report) {
  return std::make_unique<ScannedFolder>(disk, std::move(files), false, report);
}

}  // namespace restante::transfer
