// The input is a passwd-file, with its hashes and fields, and also a query or a filter.

#include "core/auth/sources/passwd_file.h"
#include "core/auth/sources/query_template.h"
#include "tests/fuzz/targets.h"

namespace restante::fuzz {
namespace {

Result<void> check_template(std::string_view text, auth::QueryTemplate::Language language) {
  const Result<auth::QueryTemplate> query = auth::QueryTemplate::parse(text, language);
  if (!query || query->empty()) return tolerate(Errc::invalid, query);
  const Statement statement = query->for_name("o'kim*@example.org", "imap");
  if (statement.pieces.size() != statement.values.size() + 1)
    return fail(Errc::corrupt, "the values do not fit the holes");
  if (statement.pieces != query->for_name("lee", "lmtp").pieces)
    return fail(Errc::corrupt, "a name has changed the text of a query");
  return {};
}

}  // namespace

Result<void> users(std::string_view input) {
  TRY(check_template(input, auth::QueryTemplate::Language::sql));
  TRY(check_template(input, auth::QueryTemplate::Language::ldap));
  const Result<auth::PasswdFile::Contents> file = auth::PasswdFile::Contents::parse(input, "CRYPT");
  if (!file) return tolerate(Errc::invalid, file);
  for (const auto& [name, profile] : file->users) {
    if (profile->account.empty() && profile->flaw.empty())
      return fail(Errc::corrupt, name + " has neither an account nor a flaw");
  }
  return {};
}

}  // namespace restante::fuzz
