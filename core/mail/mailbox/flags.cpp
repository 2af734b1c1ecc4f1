#include "core/mail/mailbox/flags.h"

#include "io/text.h"

namespace restante::mail {

bool Flags::has(std::string_view keyword) const {
  return std::ranges::any_of(keywords, [&](const auto& own) { return equals_ignoring_case(own, keyword); });
}

Result<void> Flags::add(std::string_view keyword) {
  if (has(keyword)) return {};
  if (keyword.size() > max_keyword_bytes || keywords.size() == max_keywords) {
    return fail(Errc::too_large, "Too many keywords, or too long a keyword");
  }
  keywords.emplace_back(keyword);
  return {};
}

std::string Flags::text() const {
  std::string text;
  for (const auto& [name, flag] : system_flags) {
    if (has(flag)) text.append(" \\").append(name);
  }
  for (const std::string& keyword : keywords) text.append(" ").append(keyword);
  return text.erase(0, 1);
}

Result<Flags> FlagEdit::applied_to(const Flags& before) const {
  Flags after = before;
  const std::uint8_t cleared = mode == Mode::replace ? scope.system : flags.system & scope.system;
  after.system &= static_cast<std::uint8_t>(~cleared);
  if (mode != Mode::remove) after.system |= flags.system & scope.system;
  if (!scope.keywords) return after;
  if (mode != Mode::add) {
    std::erase_if(after.keywords, [this](const std::string& keyword) {
      return flags.has(keyword) == (mode == Mode::remove);
    });
  }
  if (mode == Mode::remove) return after;
  for (const std::string& keyword : flags.keywords) TRY(after.add(keyword));
  return after;
}

}  // namespace restante::mail
