#include "core/imap/commands/acl.h"

#include <fmt/format.h>

#include "core/access/acl.h"
#include "core/imap/commands/commands.h"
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
  access::Mailbox mailbox;
  std::string identifier;
  mail::AccountId grantee;
};

Result<Grant> read_grant(Session& session) {
  const std::string name = TRY(session.read_mailbox_name());
  TRY(session.input.expect(' '));
  Grant grant;
  grant.identifier = TRY(session.input.astring());
  grant.mailbox = TRY(access::find_mailbox(session.principal(), name, access::Action::administer));
  if (grant.identifier.starts_with('-'))
    return refuse(Refusal::impossible, "There are no negative rights here");
  grant.grantee = TRY(access::find_grantee(session.service.access, grant.identifier));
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
  TRY(access::change_rights(session.principal(), grant.mailbox, grant.grantee, edit));
  return "OK Done";
}

}  // namespace

Result<void> send_my_rights(Session& session, const access::Mailbox& mailbox) {
  return session.untagged(
      fmt::format("MYRIGHTS {} {}", session.naming().show(mailbox.name), rights_text(mailbox.rights)));
}

Reply my_rights(Session& session) {
  const std::string name = TRY(session.read_mailbox_name());
  TRY(session.input.end_command());
  TRY(send_my_rights(session, TRY(access::find_mailbox(session.principal(), name, access::Action::know_of))));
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
  const access::Mailbox mailbox =
      TRY(access::find_mailbox(session.principal(), name, access::Action::administer));
  std::map<std::string, mail::Rights> by_name;  // Ids, and so their order, change with a restore.
  for (const access::Grant& grant : TRY(access::read_acl(session.principal(), mailbox)))
    by_name[grant.name] = grant.rights;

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
      "LISTRIGHTS {} {} {}", session.naming().show(grant.mailbox.name), wire::imap_astring(grant.identifier),
      grant.grantee == grant.mailbox.ref.account ? rights_text(mail::Rights::all())
                                                 : R"("" l r s w i p k x t e a c d)")));
  return "OK Done";
}

}  // namespace restante::imap
