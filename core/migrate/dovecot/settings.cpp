#include "core/migrate/dovecot/settings.h"

#include "core/auth/sources/profile.h"
#include "core/mail/account/account_name.h"
#include "io/text.h"

namespace restante::migrate::dovecot {
namespace {

std::string_view unquoted(std::string_view value) {
  const bool is_quoted =
      value.size() >= 2 && value.front() == value.back() && (value.front() == '"' || value.front() == '\'');
  return is_quoted ? value.substr(1, value.size() - 2) : value;
}

// A "#" within quotes is text.
std::string_view without_comment(std::string_view line) {
  char quote = '\0';
  for (std::size_t i = 0; i < line.size(); ++i) {
    if (quote == '\0' && line[i] == '#') return line.substr(0, i);
    if (quote == '\0' ? line[i] == '"' || line[i] == '\'' : line[i] == quote)
      quote = quote == '\0' ? line[i] : '\0';
  }
  return line;
}

}  // namespace

Result<Settings> Settings::read(Tools& tools, const std::string& file, const std::string& service) {
  return parse(TRY(tools.output_of({"doveconf", "-c", file, "-f", "service=" + service, "-a", "-P", "-S"})));
}

Settings Settings::parse(std::string_view text) {
  Settings settings;
  while (!text.empty()) {
    std::string_view value = take_until(text, '\n');
    const std::string key(take_until(value, '='));
    settings.values_[key] = trim(value);
  }
  return settings;
}

Settings Settings::parse_file(std::string_view text) {
  Settings settings;
  for (std::string whole; !text.empty();) {
    std::string_view line = take_until(text, '\n');
    line = trim(without_comment(take_until(line, '\r')));
    whole += line;
    if (line.ends_with('\\')) {
      whole.back() = ' ';
      continue;
    }
    std::string_view value = whole;
    const std::string key(trim(take_until(value, '=')));
    settings.values_[key] = unquoted(trim(value));
    whole.clear();
  }
  return settings;
}

std::string Settings::get(const std::string& key, std::string_view fallback) const {
  const auto found = values_.find(key);
  return std::string(found == values_.end() || found->second.empty() ? fallback : found->second);
}

bool Settings::lists(const std::string& key, std::string_view word) const {
  return std::ranges::count(auth::split_list(get(key)), word) > 0;
}

std::vector<std::string> Settings::sections(const std::string& kind) const {
  std::vector<std::string> paths;
  const std::string names = get(kind);
  for (std::string_view rest = names; !rest.empty();)
    paths.push_back(kind + '/' + std::string(take_until(rest, ' ')) + '/');
  return paths;
}

std::vector<std::string> Settings::numbered(const std::string& key) const {
  std::vector<std::string> found;
  for (std::string value = get(key); !value.empty(); value = get(key + std::to_string(found.size() + 1)))
    found.push_back(value);
  return found;
}

std::vector<Departure> Departure::parse(std::string_view text) {
  constexpr std::size_t max_depth = 8;
  std::vector<Departure> all;
  std::vector<std::string> sections;
  while (!text.empty()) {
    std::string_view line = trim(take_until(text, '\n'));
    if (line.starts_with('#')) continue;
    if (line.contains(" =")) {
      const std::string key(trim(take_until(line, '=')));
      all.push_back({sections, key, std::string(unquoted(trim(line)))});
    } else if (line.ends_with('{') && sections.size() < max_depth) {
      sections.emplace_back(trim(line.substr(0, line.size() - 1)));
    } else if (line == "}" && !sections.empty()) {
      sections.pop_back();
    }
  }
  return all;
}

std::optional<std::string> expand(std::string_view text, const std::string& user, std::string_view service) {
  const std::string local = user.substr(0, user.find('@'));
  const std::string domain(mail::domain_of(user));
  const std::map<std::string_view, std::string> values{{"u", user},
                                                       {"{user}", user},
                                                       {"n", local},
                                                       {"{username}", local},
                                                       {"d", domain},
                                                       {"{domain}", domain},
                                                       {"s", std::string(service)},
                                                       {"{service}", std::string(service)},
                                                       {"%", "%"}};
  std::string expanded;
  while (text.contains('%')) {
    expanded += take_until(text, '%');
    const bool is_lowered = text.starts_with('L');
    text.remove_prefix(is_lowered ? 1 : 0);
    const auto value = values.find(text.substr(0, text.starts_with('{') ? text.find('}') + 1 : 1));
    if (value == values.end()) return std::nullopt;
    expanded += is_lowered ? to_lower(value->second) : value->second;
    text.remove_prefix(value->first.size());
  }
  return expanded.append(text);
}

}  // namespace restante::migrate::dovecot
