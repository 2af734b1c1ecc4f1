#include "core/transfer/files/layout.h"

#include "core/mail/mailbox/mailbox_name.h"
#include "io/text.h"

namespace restante::transfer {
namespace {

// Levels that an archive or a profile puts around all its folders, from the outermost.
constexpr std::array<std::string_view, 4> wrappers{"Takeout", "Mail", "Local Folders", "Maildir"};

std::set<std::string> names_in(const Contents& contents) {
  std::set<std::string> names;
  for (const Folder& it : contents.folders)
    names.insert(mail::with_canonical_inbox(it.name.empty() ? mail::inbox_name : it.name));
  return names;
}

// An export adds the ending to a folder's name. To Dovecot and Thunderbird it is part of that.
void drop_endings(Disk& disk, const TreeSigns& signs, Contents& contents) {
  const std::set<std::string> names = names_in(contents);
  std::set<std::string> taken = names;
  for (const auto& [index, length] : signs.endings) taken.erase(contents.folders[index].name);
  const std::set<std::string> subscribed(contents.subscriptions.begin(), contents.subscriptions.end());
  for (const auto& [index, length] : signs.endings) {
    Folder& folder = contents.folders[index];
    const std::size_t slash = folder.place.rfind('/');
    const bool is_known_so =
        (subscribed.contains(folder.name) && !names.contains(folder.name + ".mbox")) ||
        disk.status_of(folder.place + ".msf") ||
        disk.status_of(folder.place.substr(0, slash) + "/.imap" + folder.place.substr(slash));
    std::string bare = folder.name.substr(0, folder.name.size() - length);
    if (!is_known_so && !taken.contains(mail::with_canonical_inbox(bare))) folder.name = std::move(bare);
    taken.insert(mail::with_canonical_inbox(folder.name));
  }
}

void unwrap(Contents& contents) {
  for (const std::string_view wrapper : wrappers) {
    const auto is_wrapped = [&](const Folder& it) {
      return mail::is_at_or_under(it.name, wrapper) && (it.name != wrapper || wrapper == "Maildir");
    };
    if (!std::ranges::all_of(contents.folders, is_wrapped)) continue;
    for (Folder& folder : contents.folders) folder.name.erase(0, wrapper.size() + 1);
    for (std::string& name : contents.subscriptions) {
      if (mail::is_at_or_under(name, wrapper)) name.erase(0, wrapper.size() + 1);
    }
  }
}

// With DIRNAME=, Dovecot keeps each folder's mail one level down, under a name that is the same for all.
// INBOX has such a directory too, if only for its index.
void drop_dirname(Disk& disk, const TreeSigns& signs, Contents& contents) {
  const std::set<std::string> names = names_in(contents);
  std::set<std::string> dirnames;
  for (const std::string& name : names) {
    if (name == mail::inbox_name) continue;
    const std::size_t slash = name.rfind(mail::hierarchy_separator);
    if (slash == std::string::npos || names.contains(name.substr(0, slash))) return;
    dirnames.insert(name.substr(slash));
  }
  if (dirnames.size() != 1 || signs.has_dotted_levels || (names.size() == 1 && !signs.is_dovecots)) return;
  const std::string& dirname = *dirnames.begin();
  if (!names.contains(mail::inbox_name + dirname) && !disk.status_of(contents.place + "/INBOX" + dirname))
    return;
  for (Folder& it : contents.folders) {
    if (it.name.ends_with(dirname)) it.name.resize(it.name.size() - dirname.size());
  }
}

// A folder's name can end with a space, but so can any line that someone has edited.
void trim_subscriptions(Contents& contents) {
  std::set<std::string_view> folders;
  for (const Folder& folder : contents.folders) folders.insert(folder.name);
  for (std::string& name : contents.subscriptions) {
    if (!folders.contains(name) && folders.contains(trim(name))) name = std::string(trim(name));
  }
}

}  // namespace

void settle_names(Disk& disk, const TreeSigns& signs, Contents& contents) {
  drop_endings(disk, signs, contents);
  unwrap(contents);
  drop_dirname(disk, signs, contents);
  for (Folder& folder : contents.folders) {
    if (folder.name.empty()) folder.name = mail::inbox_name;
  }
  trim_subscriptions(contents);
  if (signs.is_dovecots || signs.is_couriers) contents.separator = signs.has_dotted_levels ? '.' : '/';
  contents.has_inbox_prefix = signs.is_couriers && !signs.is_dovecots;
}

}  // namespace restante::transfer
