#include "core/transfer/remote/folders.h"

#include <fmt/core.h>

#include "core/mail/mailbox/mailbox_name.h"
#include "core/wire/imap_text.h"
#include "io/text.h"

namespace restante::transfer::remote {
namespace {

constexpr std::size_t max_namespaces = 256;
constexpr std::size_t max_folders = 100'000;
constexpr std::size_t max_grants = 10'000;

struct Namespace {
  std::string prefix;
  bool is_personal = true;
};

struct Entry {
  char separator = '\0';  // None where names are flat.
  bool is_selectable = true;
  std::set<std::string> uses;
};
using Entries = std::map<std::string, Entry>;  // By the server's name.

Result<char> read_separator(Response& response) {
  if (response.take_word("NIL")) return '\0';
  return TRY(response.astring()).c_str()[0];
}

// RFC 2342: the personal ones, those of other users, and the shared ones.
Result<void> read_namespaces(Response& response, std::vector<Namespace>& spaces) {
  spaces.clear();
  for (const bool is_personal : {true, false, false}) {
    response.take(' ');
    if (response.take_word("NIL")) continue;
    TRY(response.list([&]() -> Result<void> {
      if (spaces.size() == max_namespaces) return fail(Errc::too_large, "there are too many namespaces");
      TRY(response.expect('('));
      std::string prefix = TRY(response.astring());
      spaces.push_back({std::move(prefix), is_personal});
      while (!response.take(')')) TRY(response.skip_value());
      return {};
    }));
  }
  return {};
}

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
  FolderLister(Session& session, Report& report)
      : session_(session),
        report_(report),
        is_utf8_(session.offers("IMAP4REV2") && !session.offers("IMAP4REV1")),
        tells_uses_(session.offers("SPECIAL-USE") && session.offers("LIST-EXTENDED")) {}

  Result<Catalog> run() {
    TRY(learn_namespaces());
    Catalog catalog{{.place = session_.url().text()}};
    for (const auto& [name, entry] : TRY(list("LIST", "", tells_uses_ ? " RETURN (SPECIAL-USE)" : ""))) {
      if (entry.is_selectable) add_folder(name, entry, catalog);
    }
    if (foreign_ > 0)
      report_.notice(session_.url().text(), fmt::format("shared folders are left out: {}", foreign_));

    // IMAP4rev2 has no LSUB.
    const Result<Entries> subscribed = is_utf8_ ? list("LIST", " (SUBSCRIBED)", "") : list("LSUB", "", "");
    if (!report_.accept(session_.url().text(), subscribed)) return catalog;
    for (const auto& [name, entry] : *subscribed) {
      if (const auto own = own_part(name, entry.separator))
        catalog.contents.subscriptions.push_back(with_our_separator(*own, entry.separator));
    }
    return catalog;
  }

 private:
  Result<void> learn_namespaces() {
    if (!session_.offers("NAMESPACE") && !is_utf8_) return {};
    const Handler collect = [&](const Untagged& it) {
      return it.name == "NAMESPACE" ? read_namespaces(it.rest, spaces_) : Result<void>();
    };
    const Reply reply = TRY(session_.insist({{"NAMESPACE"}}, collect));
    if (!reply.is_ok()) return fail(Errc::io, "NAMESPACE: " + reply.text);
    return {};
  }

  Result<Entries> list(const std::string& verb, std::string_view selection, std::string_view returned) {
    std::set<std::string> prefixes;
    for (const Namespace& space : spaces_) {
      if (space.is_personal) prefixes.insert(space.prefix);
    }
    if (!prefixes.contains("")) prefixes.insert(mail::inbox_name);  // It need not be in any namespace.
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

  // In UTF-8, and without the prefix of the first personal namespace. Nothing if it is not the user's own.
  std::optional<std::string> own_part(const std::string& name, char separator) const {
    if (name == mail::inbox_name) return name;
    const std::string as_parent = name + separator;
    const Namespace* home = nullptr;
    for (const Namespace& space : spaces_) {
      if (as_parent.starts_with(space.prefix) &&
          (home == nullptr || space.prefix.size() > home->prefix.size()))
        home = &space;
    }
    if (home != nullptr ? !home->is_personal
                        : !name.starts_with(mail::inbox_name + std::string(1, separator)))
      return std::nullopt;
    const bool drops_prefix = home == spaces_.data() && home != nullptr && name.size() > home->prefix.size();
    const std::string own = name.substr(drops_prefix ? home->prefix.size() : 0);
    // Some servers pass on the bytes that a client or a file system gave them.
    return is_utf8_ ? own : wire::from_imap_utf7(own).value_or(own);
  }

  static std::string with_our_separator(std::string name, char separator) {
    if (name.size() > 1 && name.ends_with(separator)) name.pop_back();
    if (separator == mail::hierarchy_separator) return name;
    std::ranges::replace(name, mail::hierarchy_separator, '_');
    std::ranges::replace(name, separator, mail::hierarchy_separator);
    return name;
  }

  void add_folder(const std::string& name, const Entry& entry, Catalog& catalog) {
    const std::optional<std::string> own = own_part(name, entry.separator);
    if (!own) {
      ++foreign_;
      return;
    }
    Folder folder{with_our_separator(*own, entry.separator), session_.url().of_folder(name), entry.uses};
    if (entry.separator != mail::hierarchy_separator && own->contains(mail::hierarchy_separator))
      report_.notice(folder.place, R"(each "/" in its name becomes "_", since "/" separates levels here)");
    catalog.names[folder.place] = name;
    if (folder.name.contains(mail::hierarchy_separator)) catalog.contents.separator = entry.separator;
    const std::string under_inbox = mail::inbox_name + std::string(1, entry.separator);
    if (name.starts_with(under_inbox) && !own->starts_with(under_inbox))
      catalog.contents.has_inbox_prefix = true;
    auto& folders = catalog.contents.folders;
    folders.insert(name == mail::inbox_name ? folders.begin() : folders.end(), std::move(folder));
  }

  Session& session_;
  Report& report_;
  bool is_utf8_;
  bool tells_uses_;
  std::vector<Namespace> spaces_{Namespace{}};
  std::size_t foreign_ = 0;
};

// A server may add its domain to a name, or take that away.
bool is_same_user(std::string_view one, std::string_view other) {
  if (one.contains('@') == other.contains('@')) return equals_ignoring_case(one, other);
  return equals_ignoring_case(take_until(one, '@'), take_until(other, '@'));
}

// RFC 4314: the mailbox, and then each grantee with their rights.
Result<void> read_grants(Response& response, std::string_view user, std::vector<Grant>& grants) {
  grants.clear();
  TRY(response.astring());
  for (std::size_t count = 0; response.take(' ') && response.peek() != '\0'; ++count) {
    if (count == max_grants) return fail(Errc::too_large, "an ACL is too long");
    std::string grantee = TRY(response.astring());
    TRY(response.expect(' '));
    std::string rights = TRY(response.astring());
    if (grantee != "owner" && grantee != "administrators" && !is_same_user(grantee, user))
      grants.push_back({std::move(grantee), std::move(rights)});
  }
  return {};
}

}  // namespace

Result<Catalog> list_folders(Session& session, Report& report) { return FolderLister(session, report).run(); }

Result<std::vector<Grant>> list_grants(Session& session, const std::string& name) {
  std::vector<Grant> grants;
  if (!session.offers("ACL")) return grants;
  const Handler collect = [&](const Untagged& it) {
    return it.name == "ACL" ? read_grants(it.rest, session.url().user, grants) : Result<void>();
  };
  const Reply reply = TRY(session.insist(Command{{"GETACL"}}.add_string(name), collect));
  if (reply.is_broken()) return fail(Errc::io, "GETACL: " + reply.text);
  return grants;
}

}  // namespace restante::transfer::remote
