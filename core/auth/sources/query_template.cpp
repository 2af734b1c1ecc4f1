#include "core/auth/sources/query_template.h"

#include <fmt/format.h>

#include "core/mail/account/domains.h"
#include "io/text.h"

namespace restante::auth {
namespace {

constexpr std::array<std::string_view, 4> placeholders = {"user", "local", "domain", "service"};
constexpr std::size_t max_template_bytes = 16UZ << 10;

std::string_view word_at(std::string_view text) {
  return {text.begin(),
          std::ranges::find_if_not(text, [](char c) { return is_letter(c) || is_digit(c) || c == '_'; })};
}

std::optional<std::size_t> placeholder_at(std::string_view text) {
  const auto* const found = std::ranges::find(placeholders, word_at(text.substr(1)));
  if (!text.starts_with(':') || found == placeholders.end()) return std::nullopt;
  return found - placeholders.begin();
}

// What begins here and is to be taken as it is: a comment, a quoted text, a cast, or one character.
Result<std::string_view> sql_token_at(std::string_view text) {
  if (text.starts_with("::")) return text.substr(0, 2);
  if (text.starts_with("--")) return text.substr(0, text.find('\n'));
  if (text.starts_with("/*")) return text.substr(0, std::min(text.find("*/"), text.size()) + 2);
  if (text.starts_with(':') && !placeholder_at(text) && text.size() > 1 && is_letter(text[1]))
    return fail(Errc::invalid, fmt::format("there is no :{}, only :user, :local, :domain and :service",
                                           word_at(text.substr(1))));
  if (!std::string_view("'\"`").contains(text.front())) return text.substr(0, 1);
  const std::size_t end = text.find(text.front(), 1);
  if (end == std::string_view::npos) return fail(Errc::invalid, "a quote is not closed");
  if (end > 1 && placeholder_at(text.substr(1)))
    return fail(Errc::invalid, fmt::format("write :{} without quotes", word_at(text.substr(2))));
  return text.substr(0, end + 1);
}

}  // namespace

Result<QueryTemplate> QueryTemplate::parse(std::string_view text, Language language) {
  if (text.size() > max_template_bytes || text.contains('\0'))
    return fail(Errc::invalid, "expected at most 16 KiB of text");
  QueryTemplate parsed;
  parsed.pieces_.emplace_back();
  while (!text.empty()) {
    if (const std::optional<std::size_t> hole = placeholder_at(text)) {
      parsed.holes_.push_back(*hole);
      parsed.pieces_.emplace_back();
      text.remove_prefix(1 + placeholders.at(*hole).size());
      continue;
    }
    const std::string_view token = language == Language::sql ? TRY(sql_token_at(text)) : text.substr(0, 1);
    parsed.pieces_.back() += token;
    text.remove_prefix(token.size());
  }
  // It would give every name the same answer.
  if (std::ranges::all_of(parsed.holes_, [](std::size_t it) { return placeholders.at(it) == "service"; }))
    return fail(Errc::invalid,
                "it has none of :user, :local and :domain, which stand for Dovecot's %u, %n and %d");
  return parsed;
}

bool QueryTemplate::tells_services_apart() const {
  return std::ranges::any_of(holes_, [](std::size_t it) { return placeholders.at(it) == "service"; });
}

Statement QueryTemplate::for_name(std::string_view name, std::string_view service) const {
  const std::array values{name, name.substr(0, name.find('@')), mail::domain_of(name), service};
  Statement statement{pieces_};
  for (const std::size_t hole : holes_) statement.values.emplace_back(values.at(hole));
  return statement;
}

}  // namespace restante::auth
