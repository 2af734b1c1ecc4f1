#include <nlohmann/json.hpp>

#include "core/access/acl.h"
#include "core/access/hierarchy.h"
#include "core/access/status.h"
#include "core/admin/call.h"
#include "core/mail/mailbox/mailbox_name.h"
#include "core/mail/sharing/sharing.h"

namespace restante::admin {
namespace {

Json json_of(const mail::MailboxEntry& entry) {
  return {{"id", entry.id.hex()},
          {"name", entry.name},
          {"uses", entry.uses},
          {"messages", entry.usage.messages},
          {"bytes", entry.usage.bytes}};
}

Result<Json> in_full(access::Principal& principal, const access::ListedMailbox& mailbox) {
  const mail::MailboxHeader header = TRY(access::Status::read(principal, mailbox)).header();
  const mail::MailboxCounts counts = header.counts();
  Json all = json_of(mailbox.entry);
  all.update({{"messages", counts.usage.messages},
              {"bytes", counts.usage.bytes},
              {"unseen", counts.unseen},
              {"uid_validity", header.uid_validity},
              {"uid_next", header.uid_next},
              {"modseq", header.modseq}});
  return all;
}

// One that mail programs can reach.
Result<access::NewName> new_name(const std::string& given) {
  TRY(access::check_name({given}));
  if (!access::is_personal(given)) return fail(Errc::invalid, "a mailbox cannot be under #shared or #public");
  return access::NewName{mail::with_canonical_inbox(given)};
}

Result<Json> list_mailboxes(Call& call) {
  if (TRY(call.names_unmade_account())) return Json::array();
  access::Principal principal = TRY(call.principal());
  std::vector<access::ListedMailbox> mailboxes = TRY(list_own_mailboxes(principal));
  std::ranges::sort(mailboxes, {}, &access::Mailbox::name);
  Json all = Json::array();
  for (const access::ListedMailbox& mailbox : mailboxes) {
    const mail::MailboxEntry& entry = mailbox.entry;
    // Every account has an INBOX, but it is no public folder until someone uses it.
    const bool is_idle_inbox = entry.name == "INBOX" && entry.usage.messages == 0 && entry.acl.empty();
    if (principal.id() != mail::public_account || !is_idle_inbox) all.push_back(json_of(entry));
  }
  return all;
}

Result<Json> create_mailbox(Call& call) {
  const access::NewName name = TRY(new_name(call.text("mailbox")));
  access::Principal principal = TRY(call.principal());
  const mail::MailboxRef made = TRY(access::create_mailbox(principal, {.name = name, .inherits_acl = false}));
  return in_full(principal, TRY(access::get_mailbox(principal, made, access::Action::read)));
}

Result<Json> get_mailbox(Call& call) {
  access::Principal principal = TRY(call.principal());
  return in_full(principal, TRY(call.mailbox(principal)));
}

Result<Json> rename_mailbox(Call& call) {
  const access::NewName to = TRY(new_name(call.text("to")));
  access::Principal principal = TRY(call.principal());
  return done(access::rename_mailbox(principal, TRY(call.mailbox(principal)), to));
}

Result<Json> delete_mailbox(Call& call) {
  access::Principal principal = TRY(call.principal());
  return done(access::delete_mailbox(principal, TRY(call.mailbox(principal))));
}

Result<Json> get_acl(Call& call) {
  access::Principal principal = TRY(call.principal());
  Json grants = Json::array();
  for (const access::Grant& grant : TRY(read_acl(principal, TRY(call.mailbox(principal))))) {
    if (!grant.is_owner) grants.push_back({{"grantee", grant.name}, {"rights", grant.rights.text()}});
  }
  return grants;
}

Result<Json> set_rights(Call& call) {
  const mail::Rights rights = TRY(mail::Rights::parse(call.text("rights")));
  access::Principal principal = TRY(call.principal());
  const access::ListedMailbox mailbox = TRY(call.mailbox(principal));
  const mail::AccountId grantee = TRY(find_grantee(call.service().access, call.text("grantee")));
  if (grantee == principal.id()) return fail(Errc::invalid, "the owner keeps all rights");
  return done(change_rights(principal, mailbox, grantee, [&](mail::Rights) { return rights; }));
}

}  // namespace

std::vector<Operation> mailbox_operations() {
  const std::string brief =
      R"({"id": "string", "name": "string", "uses": ["string"], "messages": "integer", "bytes": "integer")";
  const std::string full =
      brief +
      R"(, "unseen": "integer", "uid_validity": "integer", "uid_next": "integer", "modseq": "integer"})";
  return {
      {"list_mailboxes", "GET", "/v1/accounts/{name}/mailboxes", "List an account's mailboxes by name", "{}",
       "[" + brief + "}]", list_mailboxes},
      {"create_mailbox", "POST", "/v1/accounts/{name}/mailboxes", "Create a mailbox",
       R"({"mailbox": "string: Its name, with / between the parts"})", full, create_mailbox},
      {"get_mailbox", "GET", "/v1/accounts/{name}/mailboxes/{mailbox}", "Show a mailbox, with exact counts",
       "{}", full, get_mailbox},
      {"rename_mailbox", "PATCH", "/v1/accounts/{name}/mailboxes/{mailbox}",
       "Rename a mailbox and those under it", R"({"to": "string"})", "{}", rename_mailbox},
      {"delete_mailbox", "DELETE", "/v1/accounts/{name}/mailboxes/{mailbox}", "Delete a mailbox and its mail",
       "{}", "{}", delete_mailbox},
      {"get_acl", "GET", "/v1/accounts/{name}/mailboxes/{mailbox}/acl", "List the grants on a mailbox", "{}",
       R"([{"grantee": "string", "rights": "string"}])", get_acl},
      {"set_rights", "PUT", "/v1/accounts/{name}/mailboxes/{mailbox}/acl/{grantee}",
       "Set the rights of an account, or of anyone",
       R"({"rights": "string: Letters of RFC 4314; none to revoke"})", "{}", set_rights},
  };
}

}  // namespace restante::admin
