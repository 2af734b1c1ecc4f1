#include "core/transfer/remote/folders.h"

#include <fmt/core.h>

#include "core/mail/mailbox/mailbox_name.h"
#include "core/wire/imap_text.h"
#include "io/text.h"

namespace restante::transfer::remote {
namespace {

constexpr std::size_t max_folders = 100'000;
constexpr std::size_t max_grants = 10'000;

struct Entry {
  char separator = '\0';  // None where names are flat.
  bool is_selectable = true;
  std::set<std::string> uses;
};
using Entries = std::map<std::string, Entry>;  // By the server's name.

Result<void> read_entry(Response& response, Entries& entries) {
  Entry entry;
  TRY(response.list([&]() -> Result<void> {
    const std::string attribute = to_upper(response.word());
    if (attribute.empty()) return fail(Errc::invalid, "Expected an attribute");
    if (attribute == "\\NOSELECT" || attribute == "\\NONEXISTENT") entry.is_selectable = false;
    for (const char* use : {"Archive", "Drafts", "Junk", "Sent", "Trash"}) {
      if (attribute == '\\' + to_upper(use)) entry.uses.insert(use);
    }
    return {};
  }));
  TRY(response.expect(' '));
  entry.separator = TRY(read_separator(response));
  TRY(response.expect(' '));
  const std::string name = TRY(response.astring());
  if (entries.size() == max_folders) return fail(Errc::too_large, "there are too many folders");
  entries[equals_ignoring_case(name, mail::inbox_name) ? mail::inbox_name : name] = std::move(entry);
  return {};
}

class FolderLister {
 public:
  FolderLister(Session& session, Scope scope, Report& report)
      : session_(session),
        scope_(scope),
        report_(report),
        is_utf8_(session.offers("IMAP4REV2") && !session.offers("IMAP4REV1")),
        tells_uses_(session.offers("SPECIAL-USE") && session.offers("LIST-EXTENDED")) {}

  Result<Catalog> run() {
    spaces_ = TRY(list_namespaces(session_));
    Catalog catalog{{.place = session_.url().text()}};
    catalog.has_sharing = std::ranges::count(spaces_, Kind::other_users, &Namespace::kind) > 0;
    for (const auto& [name, entry] : TRY(list("LIST", "", tells_uses_ ? " RETURN (SPECIAL-USE)" : ""))) {
      if (entry.is_selectable) add_folder(name, entry, catalog);
    }
    if (scope_ == Scope::public_folders) return catalog;
    if (foreign_ > 0 && scope_ == Scope::lone_account)
      report_.notice(session_.url().text(), fmt::format("shared folders are left out: {}", foreign_));

    // IMAP4rev2 has no LSUB.
    const Result<Entries> subscribed = is_utf8_ ? list("LIST", " (SUBSCRIBED)", "") : list("LSUB", "", "");
    if (!report_.accept(session_.url().text(), subscribed)) return catalog;
    for (const auto& [name, entry] : *subscribed) add_subscription(name, entry.separator, catalog);
    return catalog;
  }

 private:
  using Kind = Namespace::Kind;

  // In UTF-8, and without the prefix of the first namespace of its kind.
  struct Located {
    Kind kind = Kind::personal;
    std::string name;
  };

  Kind wanted() const { return scope_ == Scope::public_folders ? Kind::shared : Kind::personal; }

  void add_subscription(const std::string& name, char separator, Catalog& catalog) const {
    const std::optional<Located> found = locate(name, separator);
    if (!found) return;
    const std::string ours = with_our_separator(found->name, separator);
    if (found->kind == Kind::personal) catalog.contents.subscriptions.push_back(ours);
    if (found->kind != Kind::personal) catalog.foreign_subscriptions.emplace_back(found->kind, ours);
  }

  Result<Entries> list(const std::string& verb, std::string_view selection, std::string_view returned) {
    std::set<std::string> prefixes;
    for (const Namespace& space : spaces_) {
      if (space.kind == wanted() || (verb == "LSUB" && scope_ == Scope::account_of_site))
        prefixes.insert(space.prefix);
    }
    if (!prefixes.contains("") && wanted() == Kind::personal)
      prefixes.insert(mail::inbox_name);  // It need not be in any namespace.
    Entries entries;
    const Handler collect = [&](const Untagged& it) {
      return it.name == verb ? read_entry(it.rest, entries) : Result<void>();
    };
    for (const std::string& prefix : prefixes) {
      Command command{{verb}};
      command.add(selection).add_string("").add_string(prefix + '*').add(returned);
      const Reply reply = TRY(session_.insist(command, collect));
      if (!reply.is_ok()) return fail(Errc::io, fmt::format("{}: {}", verb, reply.text));
    }
    return entries;
  }

  std::optional<Located> locate(const std::string& name, char separator) const {
    if (name == mail::inbox_name) return Located{.name = name};
    const std::string as_parent = name + separator;
    const Namespace* home = nullptr;
    for (const Namespace& space : spaces_) {
      if (as_parent.starts_with(space.prefix) &&
          (home == nullptr || space.prefix.size() > home->prefix.size()))
        home = &space;
    }
    if (home == nullptr && !name.starts_with(mail::inbox_name + std::string(1, separator)))
      return std::nullopt;
    const Kind kind = home == nullptr ? Kind::personal : home->kind;
    const bool drops_prefix = home != nullptr &&
                              home == &*std::ranges::find(spaces_, kind, &Namespace::kind) &&
                              name.size() > home->prefix.size();
    const std::string own = name.substr(drops_prefix ? home->prefix.size() : 0);
    // Some servers pass on the bytes that a client or a file system gave them.
    return Located{kind, is_utf8_ ? own : wire::from_imap_utf7(own).value_or(own)};
  }

  // Clients that are shown "." for "/" are also shown "/" for ".".
  bool keeps_slashes(char separator) const {
    return separator == mail::hierarchy_separator || (separator == '.' && scope_ != Scope::lone_account);
  }

  std::string with_our_separator(std::string name, char separator) const {
    if (name.size() > 1 && name.ends_with(separator)) name.pop_back();
    const char for_slash = keeps_slashes(separator) ? separator : '_';
    for (char& c : name) {
      if (c == separator || c == mail::hierarchy_separator)
        c = c == separator ? mail::hierarchy_separator : for_slash;
    }
    return name;
  }

  void add_folder(const std::string& name, const Entry& entry, Catalog& catalog) {
    const std::optional<Located> found = locate(name, entry.separator);
    if (!found || found->kind != wanted()) {
      ++foreign_;
      return;
    }
    const std::string& own = found->name;
    Folder folder{with_our_separator(own, entry.separator), session_.url().of_folder(name), entry.uses};
    if (!keeps_slashes(entry.separator) && own.contains(mail::hierarchy_separator))
      report_.notice(folder.place, R"(each "/" in its name becomes "_", since "/" separates levels here)");
    catalog.names[folder.place] = name;
    if (folder.name.contains(mail::hierarchy_separator)) catalog.contents.separator = entry.separator;
    const std::string under_inbox = mail::inbox_name + std::string(1, entry.separator);
    if (name.starts_with(under_inbox) && !own.starts_with(under_inbox))
      catalog.contents.has_inbox_prefix = true;
    auto& folders = catalog.contents.folders;
    folders.insert(name == mail::inbox_name ? folders.begin() : folders.end(), std::move(folder));
  }

  Session& session_;
  Scope scope_;
  Report& report_;
  bool is_utf8_;
  bool tells_uses_;
  std::vector<Namespace> spaces_;
  std::size_t foreign_ = 0;
};

// RFC 4314: the mailbox, and then each grantee with their rights.
Result<void> read_grants(Response& response, std::vector<Grant>& grants) {
  grants.clear();
  TRY(response.astring());
  for (std::size_t count = 0; response.take(' ') && response.peek() != '\0'; ++count) {
    if (count == max_grants) return fail(Errc::too_large, "an ACL is too long");
    std::string grantee = TRY(response.astring());
    TRY(response.expect(' '));
    std::string rights = TRY(response.astring());
    grants.push_back({std::move(grantee), std::move(rights)});
  }
  return {};
}

}  // namespace

Result<Catalog> list_folders(Session& session, Scope scope, Report& report) {
  return FolderLister(session, scope, report).run();
}

Result<std::vector<Grant>> list_grants(Session& session, const std::string& name) {
  std::vector<Grant> grants;
  if (!session.offers("ACL")) return grants;
  const Handler collect = [&](const Untagged& it) {
    return it.name == "ACL" ? read_grants(it.rest, grants) : Result<void>();
  };
  const Reply reply = TRY(session.insist(Command{{"GETACL"}}.add_string(name), collect));
  if (!reply.is_ok()) return fail(reply.is_broken() ? Errc::io : Errc::denied, "GETACL: " + reply.text);
  return grants;
}

}  // namespace restante::transfer::remote
