#include "core/migrate/settings.h"

#include <fmt/format.h>

#include "core/auth/secrets/schemes.h"
#include "core/auth/user_changes.h"
#include "core/mail/account/kicks.h"
#include "core/mail/account/settings.h"
#include "core/mail/mailbox/mailbox.h"
#include "core/mail/sharing/annotations.h"
#include "core/mail/sharing/seen_marks.h"
#include "core/mail/sharing/sharing.h"
#include "core/migrate/rights.h"
#include "core/mime/charset.h"
#include "core/sieve/definition.h"
#include "core/transfer/digest.h"
#include "core/wire/imap_text.h"
#include "io/text.h"

namespace restante::migrate {
namespace {

using Values = SettingGroup::Values;

constexpr const char* password_key = "the password";
constexpr const char* disabled_key = "whether logins are disabled";
constexpr const char* quota_key = "the quota";
constexpr const char* uses_key = "the special use";
constexpr const char* exempt_key = "whether the quota counts it";
constexpr const char* seen_key = "the \\Seen marks";
constexpr const char* active_key =
    "which script is active";  // After the scripts, and so removed before them.
constexpr std::string_view script_prefix = "the script ";
constexpr std::string_view annotation_prefix = "the annotation ";
constexpr std::string_view rights_prefix = "the rights of ";

// The same salt in each run, so that an unchanged password has an unchanged hash.
class SaltOf final : public Random {
 public:
  explicit SaltOf(const mail::AccountId& account) : state_(transfer::key_of(account)) {}

  std::uint64_t next() override {
    state_ = transfer::key_of(state_);
    return parse_number<std::uint64_t>(state_.hex().substr(0, 16), 16).value();
  }

 private:
  mail::BlobId state_;
};

// No password is stored in the clear.
Result<std::string> storable_hash(const std::string& hash, const mail::User& user,
                                  const auth::HashCost& cost) {
  const std::optional<std::string> password = auth::clear_password_in(hash);
  SaltOf salt(user.account);
  return password ? hash_password(*password, cost, salt) : hash;
}

void add_annotations(Values& values, const mail::Annotations& annotations,
                     std::string_view only_under = "/") {
  for (const auto& [name, value] : annotations) {
    if (name.starts_with(only_under)) values[std::string(annotation_prefix) + name] = value;
  }
}

Result<void> apply_annotation(mail::Account& user, const std::optional<mail::MailboxRef>& mailbox,
                              const mail::Annotations& there, const std::string& key) {
  const std::string name = key.substr(annotation_prefix.size());
  return set_annotations(user.context(), user.id(), mailbox,
                         {{name, there.contains(name) ? std::optional(there.at(name)) : std::nullopt}});
}

void add_quota(Values& values, const mail::Usage& quota) {
  if (quota != mail::Usage()) values[quota_key] = fmt::format("{} {}", quota.bytes, quota.messages);
}

// Dovecot takes any bytes, and an editor that does not write UTF-8 mostly writes this.
std::string in_utf8(const std::string& script) {
  return wire::is_utf8(script) ? script : mime::CharsetDecoder("windows-1252").decode(script, true);
}

Values values_of(const mail::Scripts& scripts) {
  Values values;
  for (const mail::StoredScript& script : scripts.all)
    values[std::string(script_prefix) + script.name] = in_utf8(script.text);
  if (!scripts.active.empty()) values[active_key] = scripts.active;
  return values;
}

Values values_of(const std::set<std::string>& uses, bool counts,
                 const std::map<mail::AccountId, mail::Rights>& acl) {
  Values values;
  if (!uses.empty()) values[uses_key] = fmt::to_string(fmt::join(uses, " "));
  if (!counts) values[exempt_key] = "";
  for (const auto& [id, rights] : acl)
    values[std::string(rights_prefix) + (id == mail::anyone ? "anyone" : id.hex())] = rights.text();
  return values;
}

}  // namespace

std::string obstacle_of(const OldLogin& login) {
  const Result<auth::Matcher> parsed = auth::parse_hash(login.hash);
  return parsed ? login.obstacle : parsed.error().message;
}

Result<SettingGroup> login_settings(auth::Users& users, const mail::User& user, const OldLogin& login) {
  SettingGroup group{.id = login_group_id, .place = "the login"};
  if (user.password_hash != auth::no_password) group.here[password_key] = user.password_hash;
  if (user.login.is_disabled) group.here[disabled_key] = "";
  if (login.is_disabled) group.there[disabled_key] = "";
  if (login.is_unread) group.unread[""] = login.obstacle;
  if (!login.hash.empty() && obstacle_of(login).empty())
    group.there[password_key] = TRY(storable_hash(login.hash, user, users.options().hash_cost));
  group.apply = [&users, &user, there = group.there](const std::string& key) -> Result<void> {
    if (key == disabled_key) return set_disabled(users, user.name, there.contains(key));
    TRY(mail::Directory(users.context())
            .set_password(user.name, there.contains(key) ? there.at(key) : auth::no_password));
    mail::Account account(users.context(), user.account);
    return user.password_hash == auth::no_password ? Result<void>() : kick_sessions(account);
  };
  return group;
}

Result<void> check_login(auth::Users& users, const std::string& name, const OldLogin& login,
                         transfer::Report& report) {
  const std::string obstacle = obstacle_of(login);
  if (!obstacle.empty() && !TRY(users.has_other_source(name)) &&
      TRY(users.find(name)).password_hash == auth::no_password)
    report.shortfall("the login", "the user has no password here: " + obstacle);
  return {};
}

Result<SettingGroup> account_settings(mail::Account& account, const Survey& survey, bool with_quota) {
  SettingGroup group{.id = "account", .place = "the account"};
  const mail::Usage quota = TRY(account.read_header()).quota;
  add_quota(group.here, quota);
  add_quota(group.there, with_quota ? survey.quota : quota);
  add_annotations(group.here, TRY(list_annotations(account, {}))[account.id()]);
  add_annotations(group.there, survey.annotations);
  if (survey.refusal_of_annotations)
    group.unread[std::string(annotation_prefix)] = *survey.refusal_of_annotations;
  group.apply = [&account, &survey](const std::string& key) {
    return key == quota_key ? set_quota(account, survey.quota)
                            : apply_annotation(account, std::nullopt, survey.annotations, key);
  };
  return group;
}

Result<SettingGroup> script_settings(mail::Account& account, const mail::Scripts& scripts) {
  SettingGroup group{.id = "scripts", .place = "Sieve", .there = values_of(scripts)};
  group.here = values_of(TRY(list_scripts(account)));
  group.apply = [&account, &scripts, there = group.there](const std::string& key) {
    if (key == active_key) return activate_script(account, scripts.active);
    const std::string name = key.substr(script_prefix.size());
    return there.contains(key) ? put_script(account, {name, there.at(key)}, false)
                               : remove_script(account, name);
  };
  return group;
}

void check_scripts(const mail::Scripts& scripts, transfer::Report& report) {
  for (const mail::StoredScript& script : scripts.all) {
    const sieve::Compiled compiled = sieve::compile(script.name, in_utf8(script.text));
    if (compiled) continue;
    const std::string place = std::string(script_prefix) + script.name;
    const std::string text = "it does not run here: " + compiled.error().front().text();
    script.name == scripts.active ? report.shortfall(place, text) : report.notice(place, text);
  }
}

Result<SettingGroup> mailbox_settings(mail::Account& account, const mail::MailboxEntry& mailbox,
                                      const MailboxWishes& wishes) {
  std::map<mail::AccountId, mail::Rights> acl;
  for (const auto& [grantee, rights] : wishes.grantees) {
    if (!rights.empty()) acl[grantee] = rights;
  }
  const FolderSurvey& survey = wishes.survey;
  SettingGroup group{mailbox.id.hex(), mailbox.name, values_of(survey.uses, wishes.counts, acl),
                     values_of(mailbox.uses, mailbox.counts, mailbox.acl)};
  if (is_unreadable(survey.grants))
    group.unread[std::string(rights_prefix)] = "Dovecot may not read its dovecot-acl";
  // The private ones of a public folder are its readers'.
  add_annotations(group.there, survey.annotations, account.id() == mail::public_account ? "/shared/" : "/");
  const mail::MailboxRef ref{account.id(), mailbox.id};
  if (mailbox.annotated > 0)
    add_annotations(group.here, TRY(read_annotations(account.context(), account.id(), ref)));
  group.apply = [&account, &survey, ref, acl, counts = wishes.counts](const std::string& key) {
    if (key == uses_key) return set_uses(account, ref.id, survey.uses);
    if (key == exempt_key) return set_counted(account, ref.id, counts);
    if (key.starts_with(annotation_prefix)) return apply_annotation(account, ref, survey.annotations, key);
    const mail::AccountId grantee =
        mail::AccountId::from_hex(key.substr(rights_prefix.size())).value_or(mail::anyone);
    return set_rights(account, ref.id, grantee, acl.contains(grantee) ? acl.at(grantee) : mail::Rights());
  };
  return group;
}

Result<SettingGroup> reader_settings(mail::Account& reader, const mail::MailboxEntry& public_folder,
                                     const PublicMarks& marks) {
  SettingGroup group{.id = "reader of " + public_folder.id.hex(),
                     .place = "the public folder " + public_folder.name};
  const mail::MailboxRef ref{mail::public_account, public_folder.id};
  const mail::MailboxHeader header = TRY(mail::Mailbox(reader.context(), ref).read_header());
  const mail::UidSet here = TRY(read_seen_marks(reader, ref.id));
  const mail::UidSet there = header.uid_validity == marks.uid_validity
                                 ? marks.seen - mail::UidSet::from(header.uid_next)
                                 : mail::UidSet();
  if (!here.empty()) group.here[seen_key] = transfer::key_of(here).hex();
  if (!there.empty()) group.there[seen_key] = transfer::key_of(there).hex();
  add_annotations(group.there, marks.annotations);
  add_annotations(group.here, TRY(read_annotations(reader.context(), reader.id(), ref)), "/private/");
  group.apply = [&reader, &marks, ref, here, there](const std::string& key) -> Result<void> {
    if (key != seen_key) return apply_annotation(reader, ref, marks.annotations, key);
    TRY(set_seen_marks(reader, ref.id, here - there, false));
    return set_seen_marks(reader, ref.id, there - here, true);
  };
  return group;
}

}  // namespace restante::migrate
