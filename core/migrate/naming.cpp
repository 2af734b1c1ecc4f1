#include "core/migrate/naming.h"

#include <fmt/core.h>

#include "core/transfer/folders.h"
#include "core/wire/imap_text.h"
#include "io/text.h"

namespace restante::migrate {
namespace {

std::string decoded(const std::string& name) { return wire::from_imap_utf7(name).value_or(name); }

}  // namespace

Result<OldNaming> OldNaming::of(const OldSite& site, transfer::remote::Session& session) {
  using Kind = transfer::remote::Namespace::Kind;
  OldNaming naming{.obstacles = site.naming_obstacles()};
  std::set<Kind> seen;
  for (const auto& [prefix, kind, separator] : TRY(list_namespaces(session))) {
    const bool is_first = seen.insert(kind).second;
    naming.has_public_folders |= kind == Kind::shared;
    const std::string level = decoded(prefix.substr(0, prefix.find_last_not_of(separator) + 1));
    if (kind == Kind::personal && is_first) {
      naming.has_inbox_prefix = equals_ignoring_case(level, "INBOX");
      if (separator == '.' || separator == '/') naming.separator = separator;
      if (separator != naming.separator)
        naming.obstacles.push_back(fmt::format("the separator is {:?}", separator));
      if (level.empty() || naming.has_inbox_prefix) continue;
    } else if (kind == Kind::personal) {
      if (!naming.has_inbox_prefix) continue;  // Its folders keep their prefix as a parent.
    } else if (is_first && !level.empty() && level.find_first_of("./") == std::string::npos) {
      (kind == Kind::shared ? naming.public_prefix : naming.shared_prefix) = level;
      continue;
    }
    naming.obstacles.push_back(fmt::format("a namespace has the prefix {:?}", decoded(prefix)));
  }
  return naming;
}

std::vector<std::string> OldNaming::differences_from(const access::Naming& naming) const {
  std::vector<std::string> differences;
  if (naming.separator != separator)
    differences.push_back(fmt::format("set imap.separator = \"{}\"", separator));
  if (naming.inbox_prefix != has_inbox_prefix)
    differences.push_back(fmt::format("set imap.inbox_prefix = {}", has_inbox_prefix));
  if (!shared_prefix.empty() && naming.shared_prefix != shared_prefix)
    differences.push_back(fmt::format("set imap.shared_prefix = {:?}", shared_prefix));
  if (!public_prefix.empty() && naming.public_prefix != public_prefix)
    differences.push_back(fmt::format("set imap.public_prefix = {:?}", public_prefix));
  for (const std::string& obstacle : obstacles)
    differences.push_back(obstacle + ", which no setting matches");
  return differences;
}

void check_names(const transfer::remote::Catalog& catalog, const access::Naming& naming,
                 const std::string& root, transfer::Report& report) {
  for (const transfer::Folder& folder : catalog.contents.folders) {
    const std::string known = decoded(catalog.names.at(folder.place));
    const std::string shown = naming.shown(root + transfer::usable_name(folder.name));
    if (shown != known)
      report.shortfall(known, "clients will find it as " + shown + "; rename it, or give --accept-new-names");
  }
}

}  // namespace restante::migrate
