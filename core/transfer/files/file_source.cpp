#include "core/transfer/files/file_source.h"

#include <deque>

#include "core/mail/mailbox/mailbox_name.h"
#include "core/transfer/files/control_files.h"
#include "core/transfer/files/file_kinds.h"
#include "core/transfer/files/folder_files.h"
#include "core/transfer/files/from_line.h"
#include "core/transfer/files/layout.h"
#include "core/transfer/files/message_scan.h"
#include "core/transfer/files/names.h"
#include "core/transfer/sorter.h"
#include "io/text.h"

template <>
struct restante::codec::Layout<restante::DirectoryEntry> {
  static auto fields(auto& self) { return std::tie(self.name, self.kind); }
};

namespace restante::transfer {
namespace {

using Kind = DirectoryEntry::Kind;

constexpr std::uint64_t max_subscriptions_file = 16U << 20;

std::string under(const std::string& parent, std::string_view file) {
  return (parent.empty() ? "" : parent + '/') + mailbox_name_of(file, '/');
}

std::string_view file_name_of(std::string_view path) { return path.substr(path.rfind('/') + 1); }
std::string parent_of(const std::string& path) { return path.substr(0, std::max(path.rfind('/'), 1UZ)); }

std::string first_line_in(std::string_view text) { return std::string(take_line(text)); }
bool begins_mail(std::string_view line) { return line.starts_with("From ") || !field_name_in(line).empty(); }

bool is_maildir_part(const DirectoryEntry& entry) {
  return entry.kind != Kind::file && (entry.name == "cur" || entry.name == "new");
}

bool is_subfolder(const DirectoryEntry& entry) {
  return entry.kind == Kind::directory && !is_maildir_part(entry);
}

class FileSource final : public Source {
 public:
  FileSource(const Scratch& scratch, std::string path, Report& report, LocalZone zone)
      : scratch_(scratch),
        disk_(*scratch.disk),
        root_(std::move(path)),
        report_(report),
        zone_(std::move(zone)),
        message_files_(scratch) {
    while (root_.size() > 1 && root_.ends_with('/')) root_.pop_back();
  }

  Result<Contents> contents() override {
    const std::uint64_t doubts_before = report_.doubts();
    if (TRY(disk_.status_of(root_)).kind == Kind::directory) {
      TRY(visit({root_, ""}));
      for (; !unvisited_.empty(); unvisited_.pop_front())
        report_.accept(unvisited_.front().path, visit(unvisited_.front()));
      TRY(message_files_.health());
    } else {
      TRY(add_lone_file());
    }
    if (contents_.folders.empty() && report_.doubts() == doubts_before)
      return fail(Errc::invalid, root_ + " holds no Maildir, mbox or .eml file");
    contents_.place = root_;
    settle_names(disk_, signs_, contents_);
    return std::move(contents_);
  }

  Result<FolderListing> open(const Folder& folder) override {
    current_ = openers_.at(folder.place)();
    FolderListing listing = TRY(current_->list());
    listing.is_complete = listing.is_complete && !incomplete_.contains(folder.place);
    if (const auto directory = acl_directories_.find(folder.place); directory != acl_directories_.end())
      listing.grants = TRY(read_acl(disk_, directory->second));
    return listing;
  }

  Result<void> read(std::span<const Listed> messages, Receiver& receiver) override {
    return current_->read(messages, receiver);
  }

  std::string place_of(const Listed& message) const override { return current_->place_of(message); }

  // What is nearest to it must be a directory with other entries. An empty one may be a mount point.
  Result<void> check_gone(const std::string& place) override {
    for (std::string path = place; mail::is_at_or_under(path, root_); path = parent_of(path)) {
      if (links_.contains(path)) return fail(Errc::exists, path + " is a link");
      const Result<FileStatus> status = disk_.status_of(path);
      if (failed_with(status, Errc::not_found) && path != root_) continue;
      if (TRY(status).kind != Kind::directory) return fail(Errc::exists, path + " is still there");
      if (empty_directories_.contains(path)) return fail(Errc::exists, path + " is empty, as if unmounted");
      if (path == place && !std::ranges::all_of(TRY(disk_.list(path)), is_subfolder))
        return fail(Errc::exists, path + " still has files");
      break;
    }
    return {};
  }

 private:
  struct Directory {
    std::string path;
    std::string name;                // Of its folder.
    bool may_lack_messages = false;  // A file that is named like one is damaged or unreadable.
    bool is_hidden = false;          // Or inside one that is. Most hold no mail.
    bool has_indexes = false;        // Of Dovecot's, for its mboxes.
  };

  void add(std::string name, const std::string& path, std::function<std::unique_ptr<FolderFiles>()> opener) {
    contents_.folders.push_back({std::move(name), path});
    openers_.emplace(path, std::move(opener));
  }

  void add_mbox(const Directory& directory, std::string_view file, const std::string& path) {
    // Apple Mail saves a folder as NAME.mbox/mbox.
    const bool is_apples = file == "mbox" && has_suffix(directory.path, {".mbox"});
    std::string name = under(directory.name, file);
    if (is_apples)
      name = directory.name.empty() ? under("", file_name_of(directory.path)) : directory.name + ".mbox";
    const std::string_view bare = is_apples ? file_name_of(directory.path) : file;
    for (const std::string_view ending : {".mbox", ".mbx"}) {
      if (has_suffix(bare, {ending})) signs_.endings[contents_.folders.size()] = ending.size();
    }
    if (directory.has_indexes) acl_directories_[path] = (directory.path + "/.imap/").append(file);
    add(std::move(name), path, [this, path] { return open_mbox(scratch_, path, report_, zone_); });
  }

  // Of the message files that have been found from `first` on.
  void add_messages(std::string name, const std::string& path, std::uint64_t first) {
    add(std::move(name), path, [this, files = Spool<std::string>::Cursor(message_files_, first)] {
      return open_message_files(scratch_, files, report_, zone_);
    });
  }

  Result<std::string> start_of(const std::string& path) {
    FileCursor cursor(disk_, path);
    TRY(skip_to_message(cursor));
    return std::string(TRY(cursor.peek()).substr(0, FileCursor::longest_piece));
  }

  Result<void> add_lone_file() {
    const std::string line = first_line_in(TRY(start_of(root_)));
    if (has_suffix(root_, {".eml"}) || (!line.starts_with("From ") && !field_name_in(line).empty())) {
      TRY(message_files_.push(root_));
      add_messages("", root_, 0);
    } else {
      add_mbox({parent_of(root_)}, file_name_of(root_), root_);
    }
    return {};
  }

  Result<void> visit(Directory directory) {
    Sorter<DirectoryEntry> sorter(scratch_, ordered_by([](const DirectoryEntry& it) {
                                    return std::pair(it.name.size(), std::string_view(it.name));
                                  }));
    std::set<std::string> parts;
    bool has_tmp = false;
    TRY(disk_.list_in_pages(directory.path, [&](std::span<const DirectoryEntry> page) -> Result<void> {
      for (const DirectoryEntry& entry : page) {
        if (is_maildir_part(entry)) parts.insert(entry.name);
        has_tmp = has_tmp || entry.name == "tmp";
        note_signs(directory, entry);
        TRY(sorter.push(entry));
      }
      return {};
    }));
    const Spool<DirectoryEntry> entries = TRY(std::move(sorter).finish());
    if (entries.empty()) empty_directories_.insert(directory.path);
    const std::size_t folders_before = contents_.folders.size();
    const std::uint64_t files_before = message_files_.size();
    TRY(entries.for_each([&](const DirectoryEntry& entry) {
      if (entry.kind != Kind::directory && !is_maildir_part(entry))
        look_at_file(directory, entry, !parts.empty());
      return message_files_.health();
    }));
    const bool has_messages = message_files_.size() > files_before;
    // A lone "cur" or "new" beside other mail is just a folder of that name.
    const bool has_mail = has_messages || contents_.folders.size() > folders_before;
    const bool is_maildir = parts.size() > 1 || (parts.size() == 1 && (has_tmp || !has_mail));
    if (is_maildir) {
      add(directory.name, directory.path,
          [this, parts, path = directory.path] { return open_maildir(scratch_, path, parts, report_); });
      acl_directories_[directory.path] = directory.path;
    }
    if (has_messages) {
      add_messages(directory.name, directory.path + (is_maildir ? "/" : ""), files_before);
      if (directory.may_lack_messages) incomplete_.insert(contents_.folders.back().place);
    }
    return entries.for_each([&](const DirectoryEntry& entry) -> Result<void> {
      if (is_maildir && (is_maildir_part(entry) || entry.name == "tmp")) return {};
      if (entry.kind == Kind::directory) enter(directory, entry.name);
      if (entry.kind == Kind::other && is_maildir_part(entry)) look_at_file(directory, entry, false);
      return {};
    });
  }

  void note_signs(Directory& directory, const DirectoryEntry& entry) {
    const std::string& name = entry.name;
    signs_.is_dovecots =
        signs_.is_dovecots || name.starts_with("dovecot-uid") || name.starts_with("dovecot.index");
    signs_.is_couriers = signs_.is_couriers || name.starts_with("courierimap");
    directory.has_indexes = directory.has_indexes || (name == ".imap" && entry.kind == Kind::directory);
    if (entry.kind == Kind::other) links_.insert(directory.path + '/' + name);
  }

  void look_at_file(Directory& directory, const DirectoryEntry& entry, bool expects_no_mail) {
    const std::string path = directory.path + '/' + entry.name;
    if (entry.name == "subscriptions" || entry.name == ".subscriptions" ||
        entry.name == "courierimapsubscribed") {
      report_.accept(path, read_subscriptions(directory, entry.name));
    } else if (entry.kind == Kind::other &&
               disk_.status_of(path).value_or(FileStatus()).kind == Kind::directory) {
      // It may be a second name of a folder, or lead in a circle.
      report_.shortfall(
          path,
          "a link to a directory is not followed; if it leads to other mail, import that by its own path");
    } else if (!entry.name.starts_with("._")) {  // macOS keeps a file's attributes under that.
      const Result<bool> is_mail = sort_out(directory, entry.name);
      if (expects_no_mail || directory.is_hidden || is_bookkeeping(entry.name)) {
        if (!is_mail) name_if_it_may_be_mail(path, entry.name, is_mail.error());
      } else if (report_.accept(path, is_mail) && !*is_mail) {
        report_.notice(path, "it is passed over, as it holds no mail");
      }
    }
  }

  // Such a file may come and go, or be of any kind. But only reading it shows that it is no mbox.
  void name_if_it_may_be_mail(const std::string& path, std::string_view name, const Error& cause) {
    if (cause.code == Errc::not_found || cause.code == Errc::invalid) return;
    if (is_bookkeeping(name)) {
      report_.notice(path, cause.message);
    } else {
      report_.failure(path, cause.message);
    }
  }

  void enter(const Directory& parent, const std::string& name) {
    if (name == ".imap" || name.ends_with(".mozmsgs") || name.starts_with("courierimap")) return;  // Indexes.
    const std::string path = parent.path + '/' + name;
    const auto exists = [&](const std::string& it) {
      return !failed_with(disk_.status_of(it), Errc::not_found);
    };
    const auto is_maildir = [&] { return exists(path + "/cur") || exists(path + "/new"); };
    std::string_view level = name;
    if (!name.starts_with("..") && take_prefix(level, ".")) {
      // KMail keeps the folders under NAME in .NAME.directory.
      std::string_view kmails = level;
      if (take_suffix(kmails, ".directory") &&
          (exists((parent.path + '/').append(kmails)) || !is_maildir())) {
        unvisited_.push_back({path, under(parent.name, kmails), false, parent.is_hidden});
      } else if (is_maildir()) {
        signs_.has_dotted_levels = true;
        unvisited_.push_back(
            {path, (parent.name.empty() ? "" : parent.name + '/') + mailbox_name_of(level, '.')});
      } else {
        unvisited_.push_back({path, under(parent.name, level), false, true});
      }
      return;
    }
    if (has_suffix(name, {".sbd", ".mbox", ".mbx"}) && !is_maildir())
      level = level.substr(0, level.rfind('.'));
    unvisited_.push_back({path, under(parent.name, level), false, parent.is_hidden});
  }

  // Returns whether it is mail.
  Result<bool> sort_out(Directory& directory, const std::string& name) {
    const std::string path = directory.path + '/' + name;
    if (has_suffix(name, {".eml"})) {
      TRY(message_files_.push(path));
      return true;
    }
    const Result<std::string> read = start_of(path);
    if (is_numbered(name) && !begins_mail(first_line_in(read.value_or(""))))
      directory.may_lack_messages = true;
    const std::string start = TRY(read);
    if (start.starts_with("From ") || has_suffix(name, {".mbox", ".mbx"}) ||
        (start.empty() && !name.contains('.') && !is_bookkeeping(name) && !directory.is_hidden)) {
      add_mbox(directory, name, path);
      return true;
    }
    TRY(check_unpacked(start));
    const bool has_mail = !is_bookkeeping(name) && holds_mail(start);
    const bool is_message = (has_mail || is_numbered(name)) && !field_name_in(first_line_in(start)).empty();
    if (is_message) TRY(message_files_.push(path));
    if (is_message || !has_mail) return is_message;
    return fail(Errc::io,
                "it seems to hold mail in another format; save that as mbox or .eml, or import over IMAP");
  }

  Result<void> read_subscriptions(const Directory& directory, const std::string& name) {
    const std::string path = directory.path + '/' + name;
    if (TRY(start_of(path)).starts_with("From ")) {
      add_mbox(directory, name, path);
      return {};
    }
    const std::string file = TRY(disk_.read_one({path, 0, max_subscriptions_file}));
    for (const std::string& line : parse_subscriptions(file, name.starts_with('.') ? '/' : '.')) {
      std::string_view subscribed = line;
      // Courier has the user's own folders under INBOX.
      if (name.starts_with("courier") && subscribed != mail::inbox_name && !take_prefix(subscribed, "INBOX/"))
        continue;
      contents_.subscriptions.push_back(
          (directory.name.empty() ? "" : directory.name + '/').append(subscribed));
    }
    return {};
  }

  Scratch scratch_;
  Disk& disk_;
  std::string root_;
  Report& report_;
  LocalZone zone_;
  Contents contents_;
  TreeSigns signs_;
  Spool<std::string> message_files_;  // Of all folders, since each spool keeps a file open.
  std::deque<Directory> unvisited_;
  std::map<std::string, std::function<std::unique_ptr<FolderFiles>()>> openers_;  // By place.
  std::set<std::string> incomplete_;                                              // Places.
  std::map<std::string, std::string> acl_directories_;                            // By place.
  std::set<std::string> links_;
  std::set<std::string> empty_directories_;
  std::unique_ptr<FolderFiles> current_;
};

}  // namespace

std::unique_ptr<Source> open_file_source(const Scratch& scratch, std::string path, Report& report,
                                         LocalZone zone) {
  return std::make_unique<FileSource>(scratch, std::move(path), report, std::move(zone));
}

}  // namespace restante::transfer
