#include "core/imap/acl.h"

#include <fmt/format.h>

#include "core/imap/commands.h"
#include "core/mail/sharing.h"
#include "core/wire/imap_text.h"

namespace restante::imap {
namespace {

// RFC 4314 keeps two older rights for older clients: "c" stands for "k", and "d" for "xte".
std::string rights_text(mail::Rights rights) {
  const std::string text = rights.text() + (rights.has('k') ? "c" : "");
  return wire::imap_astring(rights.has('x') || rights.has('t') || rights.has('e') ? text + 'd' : text);
}

Result<mail::Rights> parse_rights(std::string_view text) {
  std::string letters;
  for (const char letter : text)
    letters += letter == 'd' ? "xte" : std::string(1, letter == 'c' ? 'k' : letter);
  return mail::Rights::parse(letters);
}

struct Grant {
  Box box;
  std::string identifier;
  mail::AccountId grantee;
};

Result<Grant> read_grant(Session& session) {
  const std::string name = TRY(session.read_mailbox_name());
  TRY(session.input.expect(' '));
  Grant grant;
  grant.identifier = TRY(session.input.astring());
  grant.box = TRY(find_box(session, name, "a"));
  if (equals_ignoring_case(grant.identifier, "anyone")) return grant;
  if (grant.identifier.starts_with('-')) return refuse("[CANNOT] There are no negative rights here");
  const Result<mail::User> user = session.service.users.find(grant.identifier);
  if (failed_with(user, Errc::not_found)) return refuse("[CANNOT] There is no such user");
  grant.grantee = TRY(user).account;
  return grant;
}

Reply change_rights(Session& session, const Grant& grant, std::string_view change) {
  TRY(session.input.end_command());
  const bool adds = take_prefix(change, "+");
  const bool removes = !adds && take_prefix(change, "-");
  const mail::Rights named = TRY(parse_rights(change));
  const auto edit = [&](mail::Rights before) {
    return mail::Rights{removes ? before.bits & ~named.bits : named.bits | (adds ? before.bits : 0)};
  };
  if (grant.grantee == grant.box.ref.account) {
    return edit(mail::Rights::all()) == mail::Rights::all() ? "OK Done"
                                                            : "NO [CANNOT] The owner keeps all rights";
  }
  mail::Account owner(session.context(), grant.box.ref.account);
  TRY(edit_rights(owner, grant.box.ref.id, grant.grantee, edit));
  return "OK Done";
}

// Empty for one that has been purged.
Result<std::string> identifier_of(mail::Context& context, const mail::AccountId& id) {
  if (id == mail::anyone) return "anyone";
  const mail::AccountHeader header = TRY(mail::Account(context, id).read_header());
  return header.closed ? "" : header.name;
}

}  // namespace

Result<void> send_my_rights(Session& session, const Box& box) {
  return session.untagged(
      fmt::format("MYRIGHTS {} {}", session.naming().show(box.name), rights_text(box.rights)));
}

Reply my_rights(Session& session) {
  const std::string name = TRY(session.read_mailbox_name());
  TRY(session.input.end_command());
  TRY(send_my_rights(session, TRY(find_box(session, name, ""))));
  return "OK Done";
}

Reply set_acl(Session& session) {
  const Grant grant = TRY(read_grant(session));
  TRY(session.input.expect(' '));
  return change_rights(session, grant, TRY(session.input.astring()));
}

Reply delete_acl(Session& session) { return change_rights(session, TRY(read_grant(session)), ""); }

Reply get_acl(Session& session) {
  const std::string name = TRY(session.read_mailbox_name());
  TRY(session.input.end_command());
  const Box box = TRY(find_box(session, name, "a"));
  auto acl = TRY(mail::Account(session.context(), box.ref.account).read_entry(box.ref.id)).acl;
  if (box.ref.account != mail::public_account) acl[box.ref.account] = mail::Rights::all();
  std::map<std::string, mail::Rights> by_name;  // Ids, and so their order, change with a restore.
  for (const auto& [id, rights] : acl) by_name[TRY(identifier_of(session.context(), id))] = rights;
  by_name.erase("");
  std::string line = "ACL " + session.naming().show(name);
  for (const auto& [identifier, rights] : by_name)
    line += fmt::format(" {} {}", wire::imap_astring(identifier), rights_text(rights));
  TRY(session.untagged(line));
  return "OK Done";
}

Reply list_rights(Session& session) {
  const Grant grant = TRY(read_grant(session));
  TRY(session.input.end_command());
  TRY(session.untagged(fmt::format(
      "LISTRIGHTS {} {} {}", session.naming().show(grant.box.name), wire::imap_astring(grant.identifier),
      grant.grantee == grant.box.ref.account ? rights_text(mail::Rights::all())
                                             : R"("" l r s w i p k x t e a c d)")));
  return "OK Done";
}

}  // namespace restante::imap
