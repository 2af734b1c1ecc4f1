#include "core/auth/passwd_file.h"

#include <fmt/format.h>

#include "core/mail/account/account_name.h"
#include "core/mail/account/domains.h"
#include "io/scheduler.h"
#include "io/text.h"

namespace restante::auth {
namespace {

constexpr std::uint64_t max_file_bytes = 64ULL << 20;

PasswdFile::Entry parse_entry(std::string_view fields) {
  PasswdFile::Entry entry{std::string(trim(take_until(fields, ':')))};
  for (int skipped = 0; skipped < 5; ++skipped) take_until(fields, ':');
  while (!fields.empty()) {
    std::string_view extra = take_until(fields, ' ');
    const std::string_view key = take_until(extra, '=');
    if (key == "nologin" || key == "fail" || key == "allow_nets" || key == "allow_real_nets")
      entry.restriction = key;
  }
  return entry;
}

// A line that cannot be read may be a user's, who must not pass for unknown.
Result<PasswdFile::Entries> parse(std::string_view text) {
  if (text.size() > max_file_bytes) return fail(Errc::invalid, "it has more than 64 MiB");
  if (text.contains('\0')) return fail(Errc::invalid, "it holds NUL bytes, as UTF-16 does; save it as UTF-8");
  take_prefix(text, "\xef\xbb\xbf");
  PasswdFile::Entries entries;
  for (int number = 1; !text.empty(); ++number) {
    std::string_view line = take_until(text, '\n');
    if (line.ends_with('\r')) line.remove_suffix(1);
    if (line.contains('\r')) return fail(Errc::invalid, "its lines end in CR alone; save it with LF or CRLF");
    line = trim(line);
    if (line.empty() || line.starts_with('#')) continue;
    if (!line.contains(':'))
      return fail(Errc::invalid, fmt::format("line {} has no ':' behind the name", number));
    const Result<std::string> name = mail::canonical_account_name(trim(take_until(line, ':')));
    if (!name) return fail(fmt::format("line {}", number), name.error());
    entries.try_emplace(*name, parse_entry(line));
  }
  return entries;
}

}  // namespace

Result<bool> PasswdFile::knows(const std::string& name) {
  if (const Result<void> read = refresh(); !read)
    return fail(Errc::unavailable, path_ + ": " + read.error().message);
  return entries_.contains(name);
}

Result<bool> PasswdFile::has_names_in(std::string_view domain) {
  TRY(knows(""));
  return domains_.contains(domain);
}

Result<std::string> PasswdFile::version_of(const std::string& name) {
  if (!TRY(knows(name))) return "";
  const Entry& entry = entries_.at(name);
  return std::string(chunks::Address::hash(entry.hash + ':' + entry.restriction).view().substr(0, 8));
}

Result<void> PasswdFile::verify(const Claimant& claimant, std::string_view secret) {
  const std::string& name = claimant.name;
  if (!entries_.contains(name)) return fail(Errc::denied, "the user has just been removed");
  const Entry entry = entries_.at(name);
  TRY(checker_.check(claimant, secret, entry.hash));
  if (!entry.restriction.empty())
    return fail(Errc::denied, fmt::format("{} has the field {}", path_, entry.restriction));
  return {};
}

Result<void> PasswdFile::refresh() {
  const Mutex::Lock lock(reading_);
  if (ports_.clock.now() < fresh_until_) return {};
  const std::string text = TRY(ports_.disk.read_one({.path = path_, .length = max_file_bytes + 1}));
  // An editor or a script that rewrites it in place leaves it so for a moment.
  if (text.empty()) return fail(Errc::invalid, "it is empty; a comment would say that this is meant");
  if (const auto content = chunks::Address::of(text); content != content_) {
    entries_ = TRY(offload([&] { return parse(text); }));
    content_ = content;
    domains_.clear();
    for (const auto& [name, entry] : entries_) domains_.emplace(mail::domain_of(name));
  }
  fresh_until_ = ports_.clock.now() + 1s;
  return {};
}

}  // namespace restante::auth
