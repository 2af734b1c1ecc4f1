#include "core/transfer/files/file_source.h"

#include <deque>

#include "core/mail/mailbox/mailbox_name.h"
#include "core/transfer/files/folder_files.h"
#include "core/transfer/files/from_line.h"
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

// Levels that an archive or a profile puts around all its folders, from the outermost.
constexpr std::array<std::string_view, 4> wrappers{"Takeout", "Mail", "Local Folders", "Maildir"};

bool take_suffix(std::string_view& name, std::string_view suffix) {
  const bool has_it =
      name.size() > suffix.size() && equals_ignoring_case(name.substr(name.size() - suffix.size()), suffix);
  if (has_it) name.remove_suffix(suffix.size());
  return has_it;
}

bool has_suffix(std::string_view name, std::initializer_list<std::string_view> suffixes) {
  return std::ranges::any_of(suffixes, [&](std::string_view suffix) { return take_suffix(name, suffix); });
}

std::string under(const std::string& parent, std::string_view file) {
  (void)(take_suffix(file, ".sbd") || take_suffix(file, ".mbox") || take_suffix(file, ".mbx"));
  return (parent.empty() ? "" : parent + '/') + mailbox_name_of(file, '/');
}

// What mail programs keep beside their mail. A folder can have such a name too.
bool is_bookkeeping(std::string_view name) {
  return name.starts_with('.') || name.starts_with("dovecot") || name.starts_with("courier") ||
         name.starts_with("maildir") || name == "table_of_contents" ||
         has_suffix(name, {".msf", ".dat", ".lock", ".json", ".html", ".plist"});
}

// As MH names a message.
bool is_numbered(std::string_view name) { return parse_number<std::uint64_t>(name).has_value(); }

bool begins_mail(std::string_view line) { return line.starts_with("From ") || !field_name_in(line).empty(); }

bool is_maildir_part(const DirectoryEntry& entry) {
  return entry.kind != Kind::file && (entry.name == "cur" || entry.name == "new");
}

class FileSource final : public Source {
 public:
  FileSource(const Scratch& scratch, std::string path, Report& report)
      : scratch_(scratch),
        disk_(*scratch.disk),
        root_(std::move(path)),
        report_(report),
        message_files_(scratch) {
    while (root_.size() > 1 && root_.ends_with('/')) root_.pop_back();
  }

  Result<Contents> contents() override {
    if (TRY(disk_.status_of(root_)).kind == Kind::directory) {
      TRY(visit({root_, ""}));
      for (; !unvisited_.empty(); unvisited_.pop_front())
        report_.accept(unvisited_.front().path, visit(unvisited_.front()));
      TRY(message_files_.health());
      unwrap();
    } else {
      TRY(add_lone_file());
    }
    if (contents_.folders.empty()) return fail(Errc::invalid, root_ + " holds no Maildir, mbox or .eml file");
    for (Folder& folder : contents_.folders) {
      if (folder.name.empty()) folder.name = mail::inbox_name;
    }
    trim_subscriptions();
    return std::move(contents_);
  }

  Result<FolderListing> open(const Folder& folder) override {
    current_ = openers_.at(folder.place)();
    FolderListing listing = TRY(current_->list());
    listing.is_complete = listing.is_complete && !incomplete_.contains(folder.place);
    return listing;
  }

  Result<void> read(std::span<const Listed> messages, Receiver& receiver) override {
    return current_->read(messages, receiver);
  }

  std::string place_of(const Listed& message) const override { return current_->place_of(message); }

 private:
  struct Directory {
    std::string path;
    std::string name;                // Of its folder.
    bool may_lack_messages = false;  // A file that is named like one is damaged or unreadable.
  };

  void add(std::string name, const std::string& path, std::function<std::unique_ptr<FolderFiles>()> opener) {
    contents_.folders.push_back({std::move(name), path});
    openers_.emplace(path, std::move(opener));
  }

  void add_mbox(std::string name, const std::string& path) {
    add(std::move(name), path, [this, path] { return open_mbox(scratch_, path, report_); });
  }

  // Of the message files that have been found from `first` on.
  void add_messages(std::string name, const std::string& path, std::uint64_t first) {
    add(std::move(name), path, [this, files = Spool<std::string>::Cursor(message_files_, first)] {
      return open_message_files(scratch_, files, report_);
    });
  }

  Result<std::string> first_line_of(const std::string& path) {
    FileCursor cursor(disk_, path);
    TRY(skip_to_message(cursor));
    return std::string(TRY(cursor.piece()));
  }

  Result<void> add_lone_file() {
    const std::string line = TRY(first_line_of(root_));
    if (has_suffix(root_, {".eml"}) || (!line.starts_with("From ") && !field_name_in(line).empty())) {
      TRY(message_files_.push(root_));
      add_messages("", root_, 0);
    } else {
      add_mbox(under("", root_.substr(root_.rfind('/') + 1)), root_);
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
        TRY(sorter.push(entry));
      }
      return {};
    }));
    const Spool<DirectoryEntry> entries = TRY(std::move(sorter).finish());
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
    if (is_maildir)
      add(directory.name, directory.path,
          [this, parts, path = directory.path] { return open_maildir(scratch_, path, parts, report_); });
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

  void look_at_file(Directory& directory, const DirectoryEntry& entry, bool expects_no_mail) {
    const std::string path = directory.path + '/' + entry.name;
    if (entry.name == "subscriptions" || entry.name == ".subscriptions") {
      report_.accept(path, read_subscriptions(directory, entry.name));
    } else if (entry.kind == Kind::other &&
               disk_.status_of(path).value_or(FileStatus()).kind == Kind::directory) {
      // It may be a second name of a folder, or lead in a circle.
      report_.notice(path, "a link to a directory is not followed");
    } else if (!entry.name.starts_with("._")) {  // macOS keeps a file's attributes under that.
      const Result<bool> is_mail = sort_out(directory, entry.name);
      if (expects_no_mail || is_bookkeeping(entry.name)) {
        if (!is_mail) name_if_it_may_be_mail(path, entry.name, is_mail.error());
      } else if (report_.accept(path, is_mail) && !*is_mail) {
        report_.notice(path, "it is passed over, as it is no mbox and no .eml file");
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
    const std::string path = parent.path + '/' + name;
    const auto has = [&](const char* part) {
      return !failed_with(disk_.status_of(path + part), Errc::not_found);
    };
    if (name.starts_with('.') && !name.starts_with("..") && (has("/cur") || has("/new"))) {
      const std::string own = mailbox_name_of(name.substr(1), '.');
      unvisited_.push_back({path, parent.name.empty() ? own : parent.name + '/' + own});
    } else if (name == ".imap" || name.ends_with(".mozmsgs")) {
      return;  // Indexes.
    } else if (name.starts_with('.')) {
      report_.notice(path, "it is passed over, as it is hidden and no Maildir");
    } else {
      unvisited_.push_back({path, under(parent.name, name)});
    }
  }

  // Returns whether it is mail.
  Result<bool> sort_out(Directory& directory, const std::string& name) {
    const std::string path = directory.path + '/' + name;
    if (has_suffix(name, {".eml"})) {
      TRY(message_files_.push(path));
      return true;
    }
    const Result<std::string> first_line = first_line_of(path);
    if (is_numbered(name) && !begins_mail(first_line.value_or(""))) directory.may_lack_messages = true;
    const std::string line = TRY(first_line);
    if (line.starts_with("From ") || has_suffix(name, {".mbox", ".mbx"}) ||
        (line.empty() && !name.contains('.') && !is_bookkeeping(name))) {
      // Apple Mail saves a folder as NAME.mbox/mbox.
      const bool is_apples = name == "mbox" && directory.path.ends_with(".mbox") && !directory.name.empty();
      add_mbox(is_apples ? directory.name : under(directory.name, name), path);
      return true;
    }
    TRY(check_unpacked(line));
    const bool is_as_mh_has_it = is_numbered(name) && !field_name_in(line).empty();
    if (is_as_mh_has_it) TRY(message_files_.push(path));
    return is_as_mh_has_it;
  }

  Result<void> read_subscriptions(const Directory& directory, const std::string& name) {
    const std::string path = directory.path + '/' + name;
    if (TRY(first_line_of(path)).starts_with("From ")) {
      add_mbox(under(directory.name, name), path);
      return {};
    }
    const std::string file = TRY(disk_.read_one({path, 0, max_subscriptions_file}));
    for (const std::string& subscribed : parse_subscriptions(file, name.starts_with('.') ? '/' : '.'))
      contents_.subscriptions.push_back(directory.name.empty() ? subscribed
                                                               : directory.name + '/' + subscribed);
    return {};
  }

  // A folder's name can end with a space, but so can any line that someone has edited.
  void trim_subscriptions() {
    std::set<std::string_view> folders;
    for (const Folder& folder : contents_.folders) folders.insert(folder.name);
    for (std::string& name : contents_.subscriptions) {
      if (!folders.contains(name) && folders.contains(trim(name))) name = std::string(trim(name));
    }
  }

  void unwrap() {
    for (const std::string_view wrapper : wrappers) {
      const auto is_wrapped = [&](const Folder& it) {
        return mail::is_at_or_under(it.name, wrapper) && (it.name != wrapper || wrapper == "Maildir");
      };
      if (!std::ranges::all_of(contents_.folders, is_wrapped)) continue;
      for (Folder& folder : contents_.folders) folder.name.erase(0, wrapper.size() + 1);
      for (std::string& name : contents_.subscriptions) {
        if (mail::is_at_or_under(name, wrapper)) name.erase(0, wrapper.size() + 1);
      }
    }
  }

  Scratch scratch_;
  Disk& disk_;
  std::string root_;
  Report& report_;
  Contents contents_;
  Spool<std::string> message_files_;  // Of all folders, since each spool keeps a file open.
  std::deque<Directory> unvisited_;
  std::map<std::string, std::function<std::unique_ptr<FolderFiles>()>> openers_;  // By place.
  std::set<std::string> incomplete_;                                              // Places.
  std::unique_ptr<FolderFiles> current_;
};

}  // namespace

std::unique_ptr<Source> open_file_source(const Scratch& scratch, std::string path, Report& report) {
  return std::make_unique<FileSource>(scratch, std::move(path), report);
}

}  // namespace restante::transfer
