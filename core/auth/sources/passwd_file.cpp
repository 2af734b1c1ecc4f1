#include "core/auth/sources/passwd_file.h"

#include <fmt/format.h>

#include "core/auth/secrets/schemes.h"
#include "core/mail/account/account_name.h"
#include "core/mail/account/domains.h"
#include "io/scheduler.h"
#include "io/text.h"

namespace restante::auth {
namespace {

constexpr std::uint64_t max_file_bytes = 64ULL << 20;

// Of a line, behind its name.
Fields fields_in(std::string_view rest) {
  Fields fields{{"password", std::string(trim(take_until(rest, ':')))}};
  for (int skipped = 0; skipped < 5; ++skipped) take_until(rest, ':');
  // A colon too many must not hide a restriction.
  while (take_prefix(rest, ":")) {
  }
  while (!rest.empty()) {
    std::string_view value = take_until(rest, ' ');
    const std::string_view key = take_until(value, '=');
    fields.try_emplace(std::string(key), value);
  }
  return fields;
}

void take_line(std::string_view line, int number, std::string_view default_scheme,
               PasswdFile::Contents& contents) {
  const std::string_view given = trim(take_until(line, ':'));
  // Whoever has typed a space for the colon must not pass for unknown.
  const std::string_view word = given.substr(0, given.find_first_of(" \t"));
  const Result<std::string> name = mail::canonical_account_name(word);
  if (!name) return contents.nameless.push_back(fmt::format("line {}: {}", number, name.error().message));
  Profile profile = Profile::of(*name, fields_in(line), default_scheme);
  if (word != given) profile = {.account = *name, .flaw = "there is no ':' behind the name"};
  if (!profile.flaw.empty()) profile.flaw = fmt::format("line {}: {}", number, profile.flaw);
  contents.domains.emplace(mail::domain_of(*name));
  if (!contents.users.try_emplace(*name, std::make_shared<const Profile>(std::move(profile))).second)
    contents.nameless.push_back(
        fmt::format("line {}: an earlier line has {} too, and only that one counts", number, *name));
}

}  // namespace

Result<PasswdFile::Contents> PasswdFile::Contents::parse(std::string_view text,
                                                         std::string_view default_scheme) {
  // An editor or a script that rewrites it in place leaves it so for a moment.
  if (text.empty()) return fail(Errc::invalid, "it is empty; a comment would say that this is meant");
  if (text.size() > max_file_bytes) return fail(Errc::invalid, "it has more than 64 MiB");
  if (text.contains('\0')) return fail(Errc::invalid, "it holds NUL bytes, as UTF-16 does; save it as UTF-8");
  take_prefix(text, "\xef\xbb\xbf");
  Contents contents;
  for (int number = 1; !text.empty(); ++number) {
    std::string_view line = take_until(text, '\n');
    if (line.ends_with('\r')) line.remove_suffix(1);
    if (line.contains('\r')) return fail(Errc::invalid, "its lines end in CR alone; save it with LF or CRLF");
    line = trim(line);
    if (!line.empty() && !line.starts_with('#')) take_line(line, number, default_scheme, contents);
  }
  return contents;
}

Result<Source::Found> PasswdFile::find_user(const Question& question) {
  TRY(refresh());
  const auto found = contents_.users.find(question.name);
  return found == contents_.users.end() ? nullptr : found->second;
}

Result<bool> PasswdFile::has_domain(const Question& question) {
  TRY(refresh());
  return contents_.domains.contains(question.name);
}

Result<std::vector<std::string>> PasswdFile::list_flaws() {
  TRY(refresh());
  std::vector<std::string> flaws = contents_.nameless;
  for (const auto& [user, profile] : contents_.users) {
    const Result<void> usable =
        profile->flaw.empty() ? without_value(parse_hash(profile->hash)) : fail(Errc::invalid, profile->flaw);
    if (!usable) flaws.push_back(fmt::format("{} cannot log in: {}", user, usable.error().message));
  }
  return flaws;
}

Result<void> PasswdFile::refresh() {
  const Mutex::Lock lock(reading_);
  if (ports_.clock.now() < fresh_until_) return {};
  const std::string text = TRY(ports_.disk.read_one({.path = path_, .length = max_file_bytes + 1}));
  if (const auto address = chunks::Address::of(text); address != address_) {
    contents_ = TRY(offload([&] { return Contents::parse(text, default_scheme_); }));
    address_ = address;
    if (!contents_.nameless.empty())
      ports_.log.warn("passwd_file_lines_ignored", {{"file", path_},
                                                    {"count", std::to_string(contents_.nameless.size())},
                                                    {"first", contents_.nameless.front()}});
  }
  fresh_until_ = ports_.clock.now() + 1s;
  return {};
}

}  // namespace restante::auth
