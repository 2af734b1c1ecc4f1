#include <nlohmann/json.hpp>

#include "core/admin/call.h"
#include "core/imap/naming.h"
#include "core/mail/mailbox.h"
#include "core/mail/mailbox_name.h"
#include "core/mail/registry.h"
#include "core/mail/sharing.h"
#include "core/wire/imap_text.h"

namespace restante::admin {
namespace {

Json json_of(const mail::MailboxEntry& entry) {
  return {{"id", entry.id.hex()},
          {"name", entry.name},
          {"uses", entry.uses},
          {"messages", entry.usage.messages},
          {"bytes", entry.usage.bytes}};
}

Result<Json> in_full(mail::Account& account, const mail::MailboxEntry& entry) {
  const mail::MailboxHeader header =
      TRY(mail::Mailbox(account.context(), {account.id(), entry.id}).read_header());
  const mail::MailboxCounts counts = header.counts();
  Json all = json_of(entry);
  all.update({{"messages", counts.usage.messages},
              {"bytes", counts.usage.bytes},
              {"unseen", counts.unseen},
              {"uid_validity", header.uid_validity},
              {"uid_next", header.uid_next},
              {"modseq", header.modseq}});
  return all;
}

// One that IMAP clients can reach.
Result<std::string> new_name(const std::string& given) {
  TRY(mail::check_mailbox_name(given));
  if (!imap::is_personal(given)) return fail(Errc::invalid, "a mailbox cannot be under #shared or #public");
  if (!wire::is_nfc(given)) return fail(Errc::invalid, "a mailbox name is in Unicode's form NFC");
  return mail::with_canonical_inbox(given);
}

Result<Json> list_mailboxes(Call& call) {
  mail::Account account = TRY(call.account());
  Json all = Json::array();
  for (const mail::MailboxEntry& entry : TRY(mail::list_mailboxes(account))) {
    // Every account has an INBOX, but it is no public folder until someone uses it.
    const bool is_idle_inbox = entry.name == "INBOX" && entry.usage.messages == 0 && entry.acl.empty();
    if (account.id() != mail::public_account || !is_idle_inbox) all.push_back(json_of(entry));
  }
  return all;
}

Result<Json> create_mailbox(Call& call) {
  const std::string name = TRY(new_name(call.text("mailbox")));
  mail::Account account = TRY(call.account());
  return in_full(account, TRY(account.read_entry(TRY(mail::create_mailbox(account, name)).id)));
}

Result<Json> get_mailbox(Call& call) {
  mail::Account account = TRY(call.account());
  return in_full(account, TRY(call.mailbox(account)));
}

Result<Json> rename_mailbox(Call& call) {
  const std::string to = TRY(new_name(call.text("to")));
  mail::Account account = TRY(call.account());
  const mail::MailboxEntry entry = TRY(call.mailbox(account));
  return done(mail::rename_mailbox(account, entry.name, to, entry.id));
}

Result<Json> delete_mailbox(Call& call) {
  mail::Account account = TRY(call.account());
  const mail::MailboxEntry entry = TRY(call.mailbox(account));
  return done(mail::delete_mailbox(account, entry.name, entry.id));
}

Result<Json> get_acl(Call& call) {
  mail::Account account = TRY(call.account());
  const mail::MailboxEntry entry = TRY(call.mailbox(account));
  Json grants = Json::array();
  for (const auto& [id, rights] : entry.acl) {
    const mail::AccountHeader grantee = id == mail::anyone
                                            ? mail::AccountHeader{.name = "anyone"}
                                            : TRY(mail::Account(call.context(), id).read_header());
    if (!grantee.closed) grants.push_back({{"grantee", grantee.name}, {"rights", rights.text()}});
  }
  return grants;
}

Result<Json> set_rights(Call& call) {
  const mail::Rights rights = TRY(mail::Rights::parse(call.text("rights")));
  mail::Account account = TRY(call.account());
  const mail::MailboxEntry entry = TRY(call.mailbox(account));
  const std::string name = call.text("grantee");
  const mail::AccountId grantee =
      equals_ignoring_case(name, "anyone") ? mail::anyone : TRY(call.service().users.find(name)).account;
  if (grantee == account.id()) return fail(Errc::invalid, "the owner keeps all rights");
  return done(mail::set_rights(account, entry.id, grantee, rights));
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
