#include "core/migrate/survey.h"

#include "core/access/catalog.h"
#include "core/transfer/digest.h"
#include "core/transfer/remote/fetched.h"
#include "core/transfer/sorter.h"
#include "io/text.h"

namespace restante::migrate {
namespace {

namespace remote = transfer::remote;

// Calls `read` behind the first argument of each response of that name.
Result<void> ask_for(remote::Session& session, const remote::Command& command, std::string_view name,
                     const std::function<Result<void>(remote::Response&)>& read) {
  const remote::Reply reply = TRY(session.insist(command, [&](const remote::Untagged& it) -> Result<void> {
    if (it.name != name) return {};
    TRY(it.rest.astring());
    TRY(it.rest.expect(' '));
    return read(it.rest);
  }));
  return reply.is_ok() ? Result<void>() : fail(Errc::io, std::string(name) + ": " + reply.text);
}

Result<std::uint64_t> next_number(remote::Response& response) {
  TRY(response.expect(' '));
  return response.number();
}

Result<FolderSurvey> survey_folder(remote::Session& session, const transfer::Folder& folder,
                                   const std::string& name, bool with_size) {
  FolderSurvey survey{.uses = folder.uses};
  remote::Command command{{"STATUS"}};
  command.add_string(name).add(" (UIDVALIDITY UIDNEXT MESSAGES UNSEEN");
  command.add(session.offers("CONDSTORE") ? " HIGHESTMODSEQ" : "")
      .add(with_size && session.offers("STATUS=SIZE") ? " SIZE)" : ")");
  TRY(ask_for(session, command, "STATUS", [&](remote::Response& response) {
    return response.list([&]() -> Result<void> {
      const std::string item = to_upper(response.word());
      survey.status[item] = TRY(next_number(response));
      return {};
    });
  }));
  survey.grants = TRY(list_grants(session, name));
  survey.annotations = TRY(list_annotations(session, name));
  return survey;
}

// Dovecot names the user's own root first. A further one is a domain's.
Result<mail::Usage> read_quota(remote::Session& session) {
  mail::Usage quota;
  if (!session.offers("QUOTA")) return quota;
  bool is_first = true;
  TRY(ask_for(session, {{"GETQUOTAROOT INBOX"}}, "QUOTA", [&](remote::Response& response) -> Result<void> {
    if (!std::exchange(is_first, false)) return {};
    return response.list([&]() -> Result<void> {
      const std::string resource = to_upper(response.word());
      TRY(next_number(response));
      const std::uint64_t limit = TRY(next_number(response));
      if (resource == "STORAGE") quota.bytes = std::min(limit, UINT64_MAX / 1024) * 1024;
      if (resource == "MESSAGE") quota.messages = limit;
      return {};
    });
  }));
  return quota;
}

Result<std::optional<PublicMarks>> read_marks(remote::Session& session, const std::string& name) {
  // The user may have rights here that they lack there. STATUS would not tell, as Dovecot can answer it from
  // an index without a look at the rights.
  const Result<remote::Examined> opened = session.examine(name);
  for (const char* refusal : {"[NOPERM]", "[NONEXISTENT]", "doesn't exist"}) {
    if (failed_with(opened, Errc::io) && opened.error().message.contains(refusal)) return std::nullopt;
  }
  const remote::Examined examined = TRY(opened);
  PublicMarks marks{.uid_validity = examined.uid_validity,
                    .annotations = TRY(list_annotations(session, name))};
  std::erase_if(marks.annotations, [](const auto& it) { return !it.first.starts_with("/private/"); });
  if (examined.messages == 0) return marks;
  mail::Uid last = 0;
  const remote::Handler collect = remote::on_fetch([&](const remote::Fetched& it) -> Result<void> {
    if (it.uid <= last || !it.flags) return {};
    last = it.uid;
    if (it.flags->has(mail::Flag::seen)) marks.seen.append(it.uid);
    session.note_progress();
    return {};
  });
  const remote::Reply reply = TRY(session.ask({{"UID FETCH 1:* (UID FLAGS)"}}, collect));
  if (!reply.is_ok()) return fail(Errc::io, "FETCH: " + reply.text);
  return marks;
}

// Dovecot 2.3 lists nothing below the server's /private, so the standard entries are asked for by name.
Result<void> add_own_annotations(remote::Session& session, Survey& survey) {
  const Result<remote::Annotations> found =
      list_annotations(session, "", "/private/comment /private/filters /private/vendor");
  if (found) survey.annotations = *found;
  if (!found) survey.refusal_of_annotations = found.error().message;
  return tolerate(Errc::denied, found);
}

void add_public_marks(remote::Session& session, const std::string& name, Survey& survey,
                      transfer::Report& report) {
  const Result<std::optional<PublicMarks>> read = read_marks(session, name);
  if (!report.accept(name, read)) return;
  if (const std::optional<PublicMarks>& marks = *read) survey.public_marks[name] = *marks;
}

void keep_grants_for_others(const OldSite& site, const OldUser& owner, Survey& survey) {
  for (const transfer::Folder& folder : survey.catalog.contents.folders) {
    if (!survey.folders.contains(folder.place)) continue;
    std::vector<transfer::Grant>& grants = survey.folders.at(folder.place).grants;
    std::erase_if(grants, [](const transfer::Grant& it) {
      return it.grantee.starts_with('#') || it.grantee.starts_with("-#");
    });
    std::ranges::move(site.global_grants(owner.name, folder.name), std::back_inserter(grants));
    if (!survey.catalog.has_sharing) grants.clear();
  }
}

void subscribe_to_foreign(remote::Catalog& catalog) {
  for (const auto& [kind, name] : catalog.foreign_subscriptions) {
    const std::string_view root =
        kind == remote::Namespace::Kind::shared ? access::public_root : access::shared_root;
    catalog.contents.subscriptions.push_back(std::string(root) + mail::hierarchy_separator + name);
  }
}

}  // namespace

Result<Survey> Survey::take(OldSite& site, const OldUser& user, remote::Session& session, const Wish& wish,
                            transfer::Report& report) {
  Survey survey;
  const std::uint64_t doubts_before = report.doubts();
  survey.catalog = TRY(list_folders(session, wish.scope, report));
  survey.is_catalog_whole = report.doubts() == doubts_before;
  transfer::Contents& contents = survey.catalog.contents;
  const bool is_public = wish.scope == remote::Scope::public_folders;
  if (!is_public && (contents.folders.empty() || contents.folders.front().name != mail::inbox_name))
    return fail(Errc::denied, "the server shows no INBOX; for a master user, Dovecot needs acl_user = %u");
  for (const transfer::Folder& folder : contents.folders) {
    Result<FolderSurvey> found =
        survey_folder(session, folder, survey.catalog.names.at(folder.place), wish.with_sizes);
    if (report.accept(folder.name, found)) survey.folders[folder.place] = *std::move(found);
  }
  if (is_public) return survey;
  keep_grants_for_others(site, user, survey);
  subscribe_to_foreign(survey.catalog);
  TRY(add_own_annotations(session, survey));
  survey.quota = TRY(read_quota(session));
  for (const std::string& name : wish.public_folders) add_public_marks(session, name, survey, report);
  Result<std::optional<mail::Scripts>> scripts = site.read_scripts(user);
  if (report.accept("the scripts", scripts)) survey.scripts = *std::move(scripts);
  return survey;
}

std::uint64_t Survey::total(const std::string& status_name) const {
  std::uint64_t sum = 0;
  for (const auto& [place, folder] : folders)
    sum += folder.status.contains(status_name) ? folder.status.at(status_name) : 0;
  return sum;
}

mail::BlobId Survey::digest() const {
  return transfer::key_of(folders, catalog.contents.subscriptions, public_marks, annotations, quota, scripts);
}

}  // namespace restante::migrate
