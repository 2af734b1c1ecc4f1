#include <fmt/core.h>

#include <variant>

#include "core/mime/date.h"
#include "core/mime/saved_message.h"
#include "core/transfer/digest.h"
#include "core/transfer/files/folder_files.h"
#include "core/transfer/files/from_line.h"
#include "core/transfer/files/gmail_labels.h"
#include "core/transfer/files/message_scan.h"
#include "core/transfer/sorter.h"
#include "io/counted.h"
#include "io/text.h"

namespace restante::transfer {
namespace {

constexpr std::size_t piece_bytes = 256UZ << 10;
constexpr std::uint64_t max_lock_bytes = 100;

// Messages that have no names. Each is known by its bytes, and by how many like it have come before.
class ScannedFolder final : public FolderFiles {
 public:
  // The path of an mbox, or those of messages.
  using Files = std::variant<std::string, Spool<std::string>::Cursor>;

  ScannedFolder(const Scratch& scratch, Files files, Report& report, LocalZone zone)
      : disk_(*scratch.disk),
        files_(std::move(files)),
        report_(report),
        zone_(std::move(zone)),
        labels_(scratch),
        cursor_(disk_, ""),
        listing_{Spool<Listed>(scratch)} {}

  Result<FolderListing> list() override {
    TRY(is_mbox() ? list_mbox(std::get<0>(files_)) : list_messages(std::get<1>(files_)));
    const std::string& file = cursor_.path();
    const std::string place = is_mbox() ? file : file.substr(0, file.rfind('/'));
    TRY(labels_.apply_to(listing_.messages, place, report_));
    if (overfull_ > 0) report_.shortfall(place, lacking_keywords(overfull_));
    TRY(tell_twins_apart());
    hides_server_fields_ = listing_.uid_validity != 0;
    return std::move(listing_);
  }

  Result<void> read(std::span<const Listed> messages, Receiver& receiver) override {
    for (std::size_t index = 0; index < messages.size(); ++index) {
      Result<void> received;
      const Result<void> outcome = pass_on(messages[index].location, receiver, received);
      TRY(received);
      TRY(receiver.end(index, outcome));
    }
    return {};
  }

  std::string place_of(const Listed& message) const override {
    const Location& place = message.location;
    return is_mbox() ? fmt::format("{}, at byte {}", place.file, place.offset) : place.file;
  }

 private:
  bool is_mbox() const { return std::holds_alternative<std::string>(files_); }

  Result<void> list_mbox(const std::string& file) {
    const FileStatus before = TRY(disk_.status_of(file));
    const std::string lock = file + ".lock";
    // It holds at most a process id and a host. Else it is a folder of that name.
    const Result<FileStatus> lock_status = disk_.status_of(lock);
    const bool was_locked = lock_status && lock_status->size < max_lock_bytes;
    TRY(list_file(file));
    // A mail program rewrites it in place, which moves messages past the scan. It may also have stalled in
    // the middle of that.
    const FileStatus after = TRY(disk_.status_of(file));
    listing_.is_complete = after.size == before.size && after.modified == before.modified && !was_locked;
    if (was_locked) {
      report_.failure(file, "a program may be rewriting it; run it again once " + lock + " has gone");
    } else if (!listing_.is_complete) {
      report_.failure(file, changed_while_listed);
    }
    if (expunged_ > 0)
      report_.notice(file, counted(expunged_, "message that Thunderbird has deleted is",
                                   "messages that Thunderbird has deleted are") +
                               " left out");
    return {};
  }

  Result<void> list_messages(Spool<std::string>::Cursor& files) {
    while (const std::optional<std::string> file = TRY(files.take())) {
      const Result<void> listed = list_file(*file);
      TRY(listing_.messages.health());  // That is no fault of the file.
      listing_.is_complete = report_.accept(*file, listed) && listing_.is_complete;
    }
    return {};
  }

  Result<void> list_file(const std::string& file) {
    const FileStatus status = TRY(disk_.status_of(file));
    cursor_ = {disk_, file};
    const bool has_text = TRY(skip_to_message(cursor_));
    const std::string_view start = TRY(cursor_.peek());
    TRY(check_unpacked(start));
    if (has_text || !is_mbox()) TRY(mime::SavedMessage().convert(start.substr(0, FileCursor::longest_piece)));
    if (is_mbox() && has_text && !start.starts_with("From "))
      return fail(Errc::invalid, "it is no mbox, as it does not begin with \"From \"");
    while (TRY(skip_to_message(cursor_))) {
      const std::uint64_t offset = cursor_.offset();
      ScannedMessage message = TRY(scan_message(disk_, cursor_, {.is_mbox = is_mbox()}));
      if (is_mbox() && is_set_aside(message)) continue;
      TRY(add(message, {.file = file, .offset = offset, .digest = message.digest}, status.modified));
    }
    return {};
  }

  Result<void> add(ScannedMessage& message, Location location, WallTime modified) {
    MboxFields& fields = message.fields;
    // An export of 0.1.0 has UTC, and does not say so.
    const bool is_utc = message.is_exported && message.from_line.starts_with("From MAILER-DAEMON ") &&
                        !message.from_line.starts_with("From MAILER-DAEMON  ");
    std::optional<wire::DateTime> arrived =
        date_in_from_line(message.from_line, is_utc ? LocalZone() : zone_);
    if (!arrived) arrived = mime::parse_date(fields["date"]);
    Listed listed{message.digest,     take_uid(fields), message.size, arrived.value_or(date_of(modified)), {},
                  std::move(location)};
    const bool is_a_servers = listing_.uid_validity != 0;
    if (!add_flags_in(fields, is_a_servers, listed.flags)) ++overfull_;
    if (!is_a_servers && fields.contains("x-gmail-labels"))
      TRY(labels_.note(listing_.messages.size(), fields["x-gmail-labels"],
                       !fields.contains("x-mozilla-status")));
    return listing_.messages.push(std::move(listed));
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

  using Twin = std::pair<std::uint64_t, std::uint64_t>;  // Its position, and how many like it come before.

  Result<Spool<Twin>> find_twins() const {
    using Keyed = std::pair<mail::BlobId, std::uint64_t>;
    Sorter<Keyed> keys(listing_.messages.scratch());
    std::uint64_t position = 0;
    TRY(listing_.messages.for_each([&](const Listed& it) { return keys.push({it.key, position++}); }));
    Sorter<Twin> twins(listing_.messages.scratch());
    std::optional<mail::BlobId> last;
    std::uint64_t earlier = 0;
    TRY(TRY(std::move(keys).finish()).for_each([&](const Keyed& it) {
      earlier = std::exchange(last, it.first) == it.first ? earlier + 1 : 0;
      return earlier == 0 ? Result<void>() : twins.push({it.second, earlier});
    }));
    return std::move(twins).finish();
  }

  Result<void> tell_twins_apart() {
    const Spool<Twin> twins = TRY(find_twins());
    if (twins.empty()) return {};
    Spool<Twin>::Cursor cursor(twins);
    Spool<Listed> apart(twins.scratch());
    TRY(listing_.messages.for_each([&](Listed& listed) -> Result<void> {
      if (const auto twin = TRY(cursor.take_if([&](const Twin& it) { return it.first == apart.size(); })))
        listed.key = key_of(listed.key, twin->second);
      return apart.push(std::move(listed));
    }));
    listing_.messages = std::move(apart);
    return {};
  }

  Result<void> pass_on(const Location& place, Receiver& receiver, Result<void>& received) {
    if (cursor_.path() != place.file) cursor_ = {disk_, place.file};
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
        scan_message(disk_, cursor_, {is_mbox(), hides_server_fields_, sink});
    if (!scanned) return fail(Errc::io, scanned.error().message);
    if (scanned->digest != place.digest)
      return fail(Errc::busy, "the file has changed meanwhile; run it again");
    flush();
    return sound;
  }

  Disk& disk_;
  Files files_;
  Report& report_;
  LocalZone zone_;
  GmailLabels labels_;
  FileCursor cursor_;
  FolderListing listing_;
  bool has_begun_ = false;
  bool hides_server_fields_ = false;
  mail::Uid last_uid_ = 0;
  std::uint64_t expunged_ = 0;
  std::uint64_t overfull_ = 0;  // Messages that cannot have all their keywords.
};

}  // namespace

std::unique_ptr<FolderFiles> open_mbox(const Scratch& scratch, std::string file, Report& report,
                                       LocalZone zone) {
  return std::make_unique<ScannedFolder>(scratch, std::move(file), report, std::move(zone));
}

std::unique_ptr<FolderFiles> open_message_files(const Scratch& scratch, Spool<std::string>::Cursor files,
                                                Report& report, LocalZone zone) {
  return std::make_unique<ScannedFolder>(scratch, std::move(files), report, std::move(zone));
}

}  // namespace restante::transfer
