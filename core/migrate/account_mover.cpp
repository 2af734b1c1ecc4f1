#include "core/migrate/account_mover.h"

#include <fmt/format.h>

#include "core/access/catalog.h"
#include "core/auth/secrets/schemes.h"
#include "core/mail/mailbox/mailbox.h"
#include "core/mail/sharing/sharing.h"
#include "core/migrate/rights.h"
#include "core/migrate/site_source.h"
#include "core/transfer/folders.h"
#include "core/transfer/import.h"
#include "core/transfer/imported_folders.h"

namespace restante::migrate {
namespace {

using transfer::Report;

// An account has the folders that its user's clients know, and no others.
auth::Options without_first_mailboxes(auth::Options options) {
  options.first_mailboxes.clear();
  return options;
}

Result<std::optional<mail::MailboxEntry>> mailbox_of(mail::Account& account,
                                                     const transfer::ImportedFolders& records,
                                                     const Survey& survey, const transfer::Folder& folder) {
  const auto found = TRY(records.find(survey.catalog.contents.place, with_usable_name(folder)));
  if (!found || !found->is_recorded || !survey.folders.contains(folder.place)) return std::nullopt;
  return account.read_entry(found->record.mailbox);
}

}  // namespace

AccountMover::AccountMover(mail::Context& context, auth::Options users, OldSite& site,
                           const MoveOptions& options)
    : context_(context),
      users_(context, without_first_mailboxes(std::move(users))),
      site_(site),
      options_(options),
      limit_(options.bytes_per_second) {}

// Nobody can log in to it until its own move has brought the password.
Result<mail::User> AccountMover::provide_account(const std::string& name) {
  const Result<mail::User> user = users_.find(name);
  if (!failed_with(user, Errc::not_found)) return user;
  const Result<mail::User> added = users_.add(name, auth::no_password);
  if (!failed_with(added, Errc::exists) && !failed_with(added, Errc::busy)) return added;
  TRY(sleep_for(1s));  // The move of another account is making it, for a grant.
  const Result<mail::User> found = users_.find(name);
  return found ? found : added;
}

Result<std::unique_ptr<AccountMover::Session>> AccountMover::open_public_folders(const OldUser& reader) {
  std::unique_ptr<Session> session = TRY(site_.open_public_folders(reader));
  session->name_places_after(std::string(access::public_root));  // Another run may have another reader.
  return session;
}

Survey::Wish AccountMover::wish_for(const mail::AccountId& reader) const {
  Survey::Wish wish;
  for (const auto& [name, mailbox] : public_folders_) {
    if (rights_on(mail::public_account, mailbox, reader).has('r')) wish.public_folders.push_back(name);
  }
  return wish;
}

Result<void> AccountMover::move_mail(mail::Account& account, const OldUser* owner, Session& session,
                                     const Survey& survey, Report& report) {
  if (!options_.accepts_new_names)
    check_names(survey.catalog, options_.naming,
                owner == nullptr ? std::string(access::public_root) + '/' : "", report);
  SiteSource source(session, survey, {&context_.ports().disk}, limit_, report);
  if (owner != nullptr) {
    source.set_read_uidls(
        [&](const transfer::FolderListing& inbox) -> Result<std::map<mail::Uid, std::string>> {
          const mail::MailboxHeader here =
              TRY(mail::Mailbox(context_, mail::MailboxRef::inbox_of(account.id())).read_header());
          const bool has_all = here.uid_validity == inbox.uid_validity && here.uid_next == inbox.uid_next &&
                               !options_.brings_back;
          return has_all ? std::map<mail::Uid, std::string>() : site_.read_uidls(*owner);
        });
  }
  const transfer::Contents& contents = survey.catalog.contents;
  TRY(import_mail(account, source,
                  {.expunges = options_.is_final,
                   .brings_back = options_.brings_back,
                   .max_message_bytes = options_.max_message_bytes,
                   .separator = contents.separator,
                   .has_inbox_prefix = contents.has_inbox_prefix,
                   .ignores_quota = true,
                   .expunge_flag = "--final"},
                  report));
  if (!options_.is_final && !options_.compares_bytes) return {};
  SiteSource again(session, survey, {&context_.ports().disk}, limit_, report);
  return verify_import(account, again, report,
                       options_.compares_bytes ? transfer::Bytes::all : transfer::Bytes::where_sizes_differ);
}

Result<std::vector<MailboxWishes::Grantee>> AccountMover::grantees_of(const FolderSurvey& folder,
                                                                      const std::string& owner,
                                                                      const std::string& place,
                                                                      Report& report) {
  const FlatAcl acl = TRY(flatten(folder.grants, owner, std::bind_front(&OldSite::members_of, &site_)));
  if (!acl.restricted.empty()) {
    report.shortfall(
        place,
        fmt::format(
            "no user can have fewer rights than anyone here, so for the sake of {}, anyone has only {:?}",
            fmt::join(acl.restricted, ", "), acl.anyone.text()));
  }
  std::vector<MailboxWishes::Grantee> grantees{{mail::anyone, acl.anyone}};
  for (const auto& [name, rights] : acl.users) {
    if (!TRY(site_.has_user(name))) {
      report.notice(place, fmt::format("its ACL names {:?}, who is no user", name));
    } else if (const Result<mail::User> user = provide_account(name); user) {
      grantees.push_back({user->account, rights});
    } else {
      return fail("the grantee " + name, user.error());
    }
  }
  return grantees;
}

Result<AccountMover::Mailboxes> AccountMover::add_mailbox_settings(mail::Account& account,
                                                                   const std::string& owner,
                                                                   const Survey& survey,
                                                                   std::vector<SettingGroup>& groups,
                                                                   Report& report) {
  const transfer::ImportedFolders records = TRY(transfer::ImportedFolders::read(account));
  const std::set<std::string> exempt = site_.mailboxes_outside_quota();
  Mailboxes mailboxes;
  for (const transfer::Folder& folder : survey.catalog.contents.folders) {
    const std::optional<mail::MailboxEntry> mailbox = TRY(mailbox_of(account, records, survey, folder));
    if (!mailbox) continue;
    const std::string& name = survey.catalog.names.at(folder.place);
    const FolderSurvey& found = survey.folders.at(folder.place);
    const auto grantees = grantees_of(found, owner, mailbox->name, report);
    if (!report.accept(mailbox->name, grantees)) continue;
    const bool is_shared =
        std::ranges::any_of(*grantees, [](const MailboxWishes::Grantee& it) { return !it.rights.empty(); });
    if (is_shared && name == mail::inbox_name && site_.shows_shared_inbox_as_its_owner() &&
        !options_.accepts_new_names)
      report.shortfall(
          name,
          "those whom it is shared with will find it one level down, as INBOX; give --accept-new-names");
    groups.push_back(TRY(mailbox_settings(
        account, *mailbox, {found, *grantees, !exempt.contains(options_.naming.shown(mailbox->name))})));
    mailboxes[name] = *mailbox;
  }
  return mailboxes;
}

Result<std::vector<SettingGroup>> AccountMover::own_settings(mail::Account& account, const mail::User& user,
                                                             const OldUser& old, const Survey& survey) {
  std::vector<SettingGroup> groups;
  const auth::Sources::Listed listed = TRY(users_.source_of(user.name));
  if (!listed.source) groups.push_back(TRY(login_settings(users_, user, old.login)));
  const bool has_own_quota =
      listed.profile && (listed.profile->quota_bytes || listed.profile->quota_messages);
  groups.push_back(TRY(account_settings(account, survey, !has_own_quota)));
  if (survey.scripts) groups.push_back(TRY(script_settings(account, *survey.scripts)));
  for (const auto& [name, marks] : survey.public_marks)
    groups.push_back(TRY(reader_settings(account, public_folders_.at(name), marks)));
  return groups;
}

Result<mail::BlobId> AccountMover::move(const OldUser& user, Report& report) {
  const std::unique_ptr<Session> session = TRY(site_.open(user));
  const mail::User own = TRY(provide_account(user.name));
  mail::Account account(context_, own.account);
  const Survey survey = TRY(Survey::take(site_, user, *session, wish_for(own.account), report));
  TRY(move_mail(account, &user, *session, survey, report));
  std::vector<SettingGroup> groups = TRY(own_settings(account, own, user, survey));
  TRY(add_mailbox_settings(account, user.name, survey, groups, report));
  TRY(carry(account, groups, report));
  TRY(check_login(users_, own.name, user.login, report));
  check_scripts(TRY(list_scripts(account)), report);
  return survey.digest();
}

Result<mail::BlobId> AccountMover::move_public_folders(const OldUser& reader, Report& report) {
  const std::unique_ptr<Session> session = TRY(open_public_folders(reader));
  const Survey survey =
      TRY(Survey::take(site_, reader, *session, {transfer::remote::Scope::public_folders}, report));
  mail::Account account = TRY(open_public_account(context_));
  TRY(move_mail(account, nullptr, *session, survey, report));
  std::vector<SettingGroup> groups;
  Mailboxes mailboxes = TRY(add_mailbox_settings(account, "", survey, groups, report));
  TRY(carry(account, groups, report));
  for (auto& [name, mailbox] : mailboxes) {
    mailbox = TRY(account.read_entry(mailbox.id));
    // Then file permissions or the namespace's own ACL have decided, which no session shows.
    if (mailbox.acl.empty())
      report.shortfall(mailbox.name,
                       "it has no ACL, so nobody sees it here; give rights with `api set_rights`");
  }
  public_folders_ = std::move(mailboxes);
  return survey.digest();
}

Result<mail::BlobId> AccountMover::look(const OldUser& user, Session& session, const Survey::Wish& wish) {
  Report unheard;  // What it leaves out changes the digest.
  return TRY(Survey::take(site_, user, session, wish, unheard)).digest();
}

Result<mail::BlobId> AccountMover::look_at_public_folders(const OldUser& reader) {
  return look(reader, *TRY(open_public_folders(reader)), {transfer::remote::Scope::public_folders});
}

Result<mail::BlobId> AccountMover::look_at(const OldUser& user) {
  const Survey::Wish wish = wish_for(TRY(users_.find(user.name)).account);
  return look(user, *TRY(site_.open(user)), wish);
}

}  // namespace restante::migrate
