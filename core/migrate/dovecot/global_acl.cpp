#include "core/migrate/dovecot/global_acl.h"

#include <re2/re2.h>

#include "core/mime/tokens.h"
#include "io/text.h"

namespace restante::migrate::dovecot {
namespace {

std::string take_word(std::string_view& line) {
  line = trim(line);
  return line.starts_with('"') ? mime::take_quoted(line) : std::string(take_until(line, ' '));
}

bool matches(const std::string& pattern, const std::string& name) {
  std::string expression;
  for (const char c : pattern)
    expression +=
        c == '*' || c == '?' ? std::string(c == '*' ? ".*" : ".") : RE2::QuoteMeta(std::string(1, c));
  RE2::Options options(RE2::Latin1);
  options.set_log_errors(false);
  return RE2::FullMatch(name, RE2(expression, options));
}

}  // namespace

std::vector<transfer::Grant> global_grants(std::string_view file, const std::string& name) {
  std::vector<transfer::Grant> grants;
  while (!file.empty()) {
    std::string_view line = take_until(file, '\n');
    if (line.starts_with('#') || !matches(take_word(line), name)) continue;
    const std::string identifier = take_word(line);
    std::string_view rest = identifier;
    std::string grantee = take_prefix(rest, "-") ? "-#" : "#";
    if (take_prefix(rest, "group-override=")) grantee += "!$";
    if (take_prefix(rest, "group=")) grantee += '$';
    take_prefix(rest, "user=");
    grants.push_back(
        {grantee.append(rest == "anonymous" ? "anyone" : rest), std::string(take_until(line, ':'))});
  }
  return grants;
}

}  // namespace restante::migrate::dovecot
