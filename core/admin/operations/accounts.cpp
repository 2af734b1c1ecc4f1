#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "core/access/acl.h"
#include "core/admin/call.h"
#include "core/auth/user_changes.h"
#include "core/mail/account/account_name.h"
#include "core/mail/account/kicks.h"
#include "core/mail/account/name_search.h"
#include "core/mail/account/registry.h"
#include "core/mail/account/settings.h"
#include "core/mail/changes/change_log.h"
#include "core/mail/mailbox/mailbox_name.h"
#include "core/mail/removed/recovery_area.h"
#include "core/mail/sharing/sharing.h"

namespace restante::admin {
namespace {

Result<Json> list_accounts(Call& call) {
  const std::uint32_t limit = TRY(call.number_within("limit", 1, 10'000, 1000));
  Json accounts = Json::array();
  Json next;
  const auto take = [&](const std::string& name, const mail::NameRecord& entry) -> Result<void> {
    if (entry.state != mail::NameRecord::State::active) return {};
    if (accounts.size() == limit) {
      next = accounts.back()["name"];
      return fail(Errc::too_large);
    }
    accounts.push_back({{"name", name}, {"id", entry.account.hex()}});
    return {};
  };
  const std::string after =
      call.text("after").empty() ? "" : TRY(mail::canonical_account_name(call.text("after")));
  const Result<void> walked = call.has("prefix")
                                  ? for_each_entry_beginning(call.context(), call.text("prefix"), after, take)
                                  : mail::Directory(call.context()).for_each_entry(take, after);
  if (next.is_null()) TRY(walked);
  return Json{{"accounts", accounts}, {"next", next}};
}

Result<std::string> hash_of_password(Call& call) {
  TRY(mail::canonical_account_name(call.text("name")));
  TRY(auth::check_password(call.text("password")));
  TRY(call.service().access.users.check_may_have_password(call.text("name")));
  return auth::hash_password(call.text("password"), call.service().hash_cost, call.context().ports().random);
}

Result<Json> add_account(Call& call) {
  const mail::User user =
      TRY(call.service().access.users.add(call.text("name"), TRY(hash_of_password(call))));
  return Json{{"name", user.name}, {"id", user.account.hex()}};
}

Result<Json> set_password(Call& call) {
  const std::string hash = TRY(hash_of_password(call));
  const std::string name = TRY(call.owner()).name;
  // That password would open every account.
  if (TRY(call.names_master_user()) && call.caller().role < Role::full)
    return fail(Errc::denied, "a master user's password needs a token of the full role");
  TRY(mail::Directory(call.context()).set_password(name, hash));
  mail::Account account = TRY(call.account());
  return done(kick_sessions(account));
}

Result<Json> purge_account(Call& call) {
  TRY(mail::canonical_account_name(call.text("name")));
  const Result<void> purged = call.service().purge(call.text("name"));
  if (failed_with(purged, Errc::not_found) && call.owner().value_or(auth::KnownUser()).account)
    return fail("a purge does not add the default domain", purged.error());
  return done(purged);
}

Json quota_of(const mail::Account::State& state) {
  const mail::Usage& used = state.header.used;
  const mail::Usage& quota = state.header.quota;
  Json exempt = Json::array();
  for (const mail::MailboxEntry& entry : state.mailboxes) {
    if (!entry.counts && entry.state == mail::MailboxEntry::State::active) exempt.push_back(entry.name);
  }
  return {{"bytes", {{"used", used.bytes}, {"limit", quota.bytes}}},
          {"messages", {{"used", used.messages}, {"limit", quota.messages}}},
          {"exempt", exempt}};
}

Result<Json> get_account(Call& call) {
  const auth::KnownUser owner = TRY(call.owner());
  mail::Account::State state;
  state.header.quota = owner.first_quota;
  if (owner.account) state = TRY(TRY(call.account()).read_state());
  Json removed{{"messages", 0U}, {"bytes", 0U}};
  if (owner.account) {
    mail::Account account = TRY(call.account());
    const Result<mail::AreaHeader> area = read_area_header(account);
    TRY(tolerate(Errc::corrupt, area));
    removed = area ? Json{{"messages", area->usage.messages}, {"bytes", area->usage.bytes}} : Json();
  }
  const bool is_public = call.text("name") == public_name;
  const std::optional<mail::AccountId> id = is_public ? mail::public_account : owner.account;
  return Json{{"name", owner.name},
              {"id", id ? Json(id->hex()) : Json()},
              {"disabled", owner.login.is_disabled},
              {"held", state.header.is_held},
              {"removed", removed},
              {"quota", quota_of(state)}};
}

Result<Json> rename_account(Call& call) {
  const auto [former_name, user] =
      TRY(rename_user(call.service().access.users, call.text("name"), call.text("to")));
  TRY(access::move_subscriptions(call.context(), former_name, user));
  return Json{{"name", user.name}, {"id", user.account.hex()}};
}

Result<Json> set_quota(Call& call) {
  TRY(call.service().access.users.check_may_have_quota(call.text("name"), call.has("bytes"),
                                                       call.has("messages")));
  mail::Account account = TRY(call.account());
  for (const bool counts : {false, true}) {
    for (const std::string& name : call.texts(counts ? "count" : "exempt")) {
      const Result<mail::MailboxRef> mailbox = find_mailbox(account, mail::with_canonical_inbox(name));
      if (!mailbox) return fail(fmt::format("{:?}", name), mailbox.error());
      TRY(set_counted(account, mailbox->id, counts));
    }
  }
  if (call.has("bytes") || call.has("messages")) {
    const mail::Usage before = TRY(account.read_header()).quota;
    TRY(mail::set_quota(account,
                        {call.number("bytes", before.bytes), call.number("messages", before.messages)}));
  }
  return quota_of(TRY(account.read_state()));
}

Result<mail::LogPosition> parse_token(std::string_view token) {
  if (token.empty()) return mail::LogPosition();
  const auto epoch = parse_number<std::uint64_t>(take_until(token, '-'), 16);
  const auto sequence = parse_number<std::uint64_t>(token);
  if (!epoch || !sequence) return fail(Errc::invalid, "since must be a token from an earlier answer");
  return mail::LogPosition{*epoch, *sequence};
}

Result<Json> list_changes(Call& call) {
  const mail::LogPosition since = TRY(parse_token(call.text("since")));
  mail::Changes changes{.resynchronise = true};
  if (!TRY(call.names_unmade_account())) {
    mail::Account account = TRY(call.account());
    changes = TRY(changes_since(account, since));
  }
  std::map<mail::MailboxId, std::optional<mail::UidSet>> changed;
  for (const mail::LogEntry& entry : changes.entries) {
    std::optional<mail::UidSet>& uids = changed.try_emplace(entry.mailbox, mail::UidSet()).first->second;
    uids = uids && entry.uids ? std::optional(*uids | *entry.uids) : std::nullopt;
  }
  Json mailboxes = Json::array();
  for (const auto& [id, uids] : changed)
    mailboxes.push_back({{"id", id.hex()}, {"uids", uids ? Json(uids->text()) : Json()}});
  return Json{{"token", fmt::format("{:x}-{}", changes.position.epoch, changes.position.sequence)},
              {"resynchronise", changes.resynchronise},
              {"mailboxes", mailboxes}};
}

Result<Json> kick(Call& call) {
  mail::Account account = TRY(call.account());
  return done(kick_sessions(account));
}

}  // namespace

std::vector<Operation> account_operations() {
  const std::string usage = R"({"used": "integer", "limit": "integer: 0 is none"})";
  const std::string quota = R"({"exempt": ["string"], "bytes": )" + usage + R"(, "messages": )" + usage + "}";
  return {
      {"list_accounts", "GET", "/v1/accounts", "List accounts by name",
       R"({"after?": "string: The answer's next, for the next page", "limit?": "integer: 1000 by default",
           "prefix?": "string: Only the names that begin so. The directory is then not checked for lost names"})",
       R"({"accounts": [{"name": "string", "id": "string"}], "next?": "string"})", list_accounts},
      {"add_account", "POST", "/v1/accounts", "Create an account",
       R"({"name": "string", "password": "string"})", R"({"name": "string", "id": "string"})", add_account},
      {"get_account", "GET", "/v1/accounts/{name}", "Show an account, with its usage and quota", "{}",
       R"({"name": "string", "id?": "string: null until the user has an account", "disabled": "boolean",
           "held": "boolean: On legal hold", "removed?": {"messages": "integer", "bytes": "integer"},
           "quota": )" +
           quota + "}",
       get_account},
      {"purge_account", "DELETE", "/v1/accounts/{name}", "Remove an account and all its mail, for good", "{}",
       "{}", purge_account},
      {"rename_account", "POST", "/v1/accounts/{name}/rename",
       "Give an account a new name, and end its sessions", R"({"to": "string"})",
       R"({"name": "string", "id": "string"})", rename_account},
      {"set_password", "PUT", "/v1/accounts/{name}/password",
       "Set a password, and end the account's sessions", R"({"password": "string"})", "{}", set_password},
      {"set_quota", "PATCH", "/v1/accounts/{name}/quota", "Change what is given of a quota",
       R"({"bytes?": "integer: 0 is no limit", "messages?": "integer: 0 is no limit",
           "exempt?": ["string: A mailbox that does not count"], "count?": ["string: One that counts again"]})",
       quota, set_quota},
      {"list_changes", "GET", "/v1/accounts/{name}/changes", "Say what may have changed since a token",
       R"({"since?": "string: The token of the last answer"})",
       R"({"token": "string", "resynchronise": "boolean: Anything may have changed",
           "mailboxes": [{"id": "string", "uids?": "string: Such as 2,4:7; null for anything in or of it"}]})",
       list_changes},
      {"kick", "POST", "/v1/accounts/{name}/kick", "End an account's IMAP sessions on all servers", "{}",
       "{}", kick},
  };
}

}  // namespace restante::admin
