#include "core/transfer/files/control_files.h"

#include "core/transfer/files/file_cursor.h"
#include "core/transfer/files/names.h"
#include "core/transfer/sorter.h"
#include "io/text.h"

namespace restante::transfer {
namespace {

constexpr std::uint64_t max_control_file = 1U << 20;

// A line is "[-]IDENTIFIER RIGHTS", and an identifier with spaces has quotes.
std::optional<Grant> parse_grant(std::string_view line) {
  if (line.empty() || line.starts_with('#')) return std::nullopt;
  std::string grantee = take_prefix(line, "-") ? "-" : "";
  std::string_view name = take_prefix(line, "\"") ? take_until(line, '"') : take_until(line, ' ');
  if (take_prefix(name, "-")) grantee = "-";
  if (name == "owner" || name == "administrators" || name == "group=administrators") return std::nullopt;
  if (take_prefix(name, "group=") || take_prefix(name, "group-override=")) grantee += '$';
  take_prefix(name, "user=");
  grantee += name == "anonymous" ? "anyone" : name;
  return Grant{std::move(grantee), std::string(trim(take_until(line, ':')))};
}

using Revision = std::pair<std::uint64_t, NamedKeywords>;  // With its age: the higher, the newer.

// It has the keywords, an empty line, and then lines "NAME:NUMBER...".
Result<void> read_keyword_list(FileCursor cursor, Sorter<Revision>& revisions) {
  if (failed_with(cursor.peek(), Errc::not_found)) return {};
  std::vector<std::string> keywords;
  bool has_all_keywords = false;
  for (std::string_view piece; !(piece = TRY(cursor.piece())).empty();) {
    std::string_view line = trim(take_line(piece));
    has_all_keywords = has_all_keywords || line.empty();
    if (!has_all_keywords) keywords.emplace_back(line);
    if (!has_all_keywords || line.empty()) continue;
    NamedKeywords named;
    named.first = take_until(line, ':');
    while (!line.empty()) {
      const std::optional<std::size_t> number = parse_number<std::size_t>(take_until(line, ' '));
      if (number && *number < keywords.size()) named.second.push_back(keywords[*number]);
    }
    TRY(revisions.push({0, std::move(named)}));
  }
  return {};
}

// A change that the list lacks is a file ".NUMBER.NAME" or, newer still, "NAME", with a keyword on each line.
Result<void> read_keyword_change(Disk& disk, const std::string& directory, std::string_view name,
                                 Sorter<Revision>& revisions) {
  const Result<std::string> file = disk.read_one({(directory + '/').append(name), 0, max_control_file});
  if (!file) return tolerate(Errc::not_found, file);
  const std::uint64_t age = take_prefix(name, ".")
                                ? 1ULL + parse_number<std::uint32_t>(take_until(name, '.')).value_or(0)
                                : UINT64_MAX;
  NamedKeywords named{std::string(name), {}};
  for (std::string_view rest = *file; !rest.empty();) {
    if (const std::string_view line = trim(take_line(rest)); !line.empty()) named.second.emplace_back(line);
  }
  return revisions.push({age, std::move(named)});
}

}  // namespace

Result<std::vector<Grant>> read_acl(Disk& disk, const std::string& directory) {
  std::vector<Grant> grants;
  for (const char* name : {"/dovecot-acl", "/courierimapacl"}) {
    const Result<std::string> file = disk.read_one({directory + name, 0, max_control_file});
    TRY(tolerate(Errc::not_found, file));
    for (std::string_view rest = file ? std::string_view(*file) : ""; !rest.empty();) {
      if (std::optional<Grant> grant = parse_grant(collapse_spaces(take_line(rest))))
        grants.push_back(*std::move(grant));
    }
  }
  return grants;
}

Result<Spool<NamedKeywords>> read_courier_keywords(const Scratch& scratch, const std::string& maildir) {
  const std::string directory = maildir + "/courierimapkeywords";
  Sorter<Revision> revisions(scratch, ordered_by([](const Revision& it) {
                               return std::pair(std::string_view(it.second.first), it.first);
                             }));
  Spool<std::string> changes(scratch);
  const Result<void> listed =
      scratch.disk->list_in_pages(directory, [&](std::span<const DirectoryEntry> page) -> Result<void> {
        for (const DirectoryEntry& it : page) {
          if (it.name != ":list") TRY(changes.push(it.name));
        }
        return {};
      });
  TRY(tolerate(Errc::invalid, tolerate(Errc::not_found, listed)));
  // The list comes last, since Courier moves the changes into it.
  TRY(changes.for_each([&](const std::string& name) {
    return read_keyword_change(*scratch.disk, directory, name, revisions);
  }));
  if (listed) TRY(read_keyword_list({*scratch.disk, directory + "/:list"}, revisions));
  Spool<NamedKeywords> keywords(scratch);
  TRY(TRY(std::move(revisions).finish()).for_each([&](Revision& it) {
    return keywords.push(std::move(it.second));
  }));
  return keywords;
}

}  // namespace restante::transfer
