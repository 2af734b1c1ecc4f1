#include "core/transfer/folders.h"

#include "core/mail/mailbox/mailbox_name.h"
#include "core/wire/imap_text.h"
#include "io/text.h"

namespace restante::transfer {

std::string usable_name(const std::string& name) {
  const bool is_utf8 = wire::is_utf8(name);
  std::string usable;
  for (const char c : name + mail::hierarchy_separator) {
    const bool is_level_empty = usable.empty() || usable.back() == mail::hierarchy_separator;
    if (c == mail::hierarchy_separator && is_level_empty) usable += '_';
    usable += is_control(c) || (!is_utf8 && !is_ascii(c)) ? '_' : c;
  }
  usable.pop_back();
  return mail::with_canonical_inbox(std::move(usable));
}

Folder with_usable_name(const Folder& folder) {
  return {usable_name(folder.name), folder.place, folder.uses, folder.name};
}

Result<void> for_each_folder(Source& source, const Contents& contents, Report& report,
                             const FolderVisitor& visit) {
  for (const Folder& folder : contents.folders) {
    const Folder usable = with_usable_name(folder);
    if (!report.accept(folder.place, mail::check_mailbox_name(usable.name))) continue;
    if (usable.name != mail::with_canonical_inbox(folder.name))
      report.notice(folder.place, "its name here is " + usable.name);
    report.progress(usable.name);
    Result<FolderListing> listing = source.open(folder);
    if (!report.accept(folder.place, listing)) continue;
    if (const Result<void> done = visit(usable, *listing); !done) return fail(usable.name, done.error());
    ++report.counts.folders;
  }
  return {};
}

}  // namespace restante::transfer
