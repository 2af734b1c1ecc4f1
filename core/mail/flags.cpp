#include "core/mail/flags.h"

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

Result<Flags> FlagEdit::applied_to(const Flags& before) const {
  Flags after = before;
  if (mode == Mode::remove) {
    after.system &= static_cast<std::uint8_t>(~flags.system);
    std::erase_if(after.keywords, [this](const std::string& keyword) { return flags.has(keyword); });
    return after;
  }
  if (mode == Mode::replace) {
    after.system = 0;
    std::erase_if(after.keywords, [this](const std::string& keyword) { return !flags.has(keyword); });
  }
  after.system |= flags.system;
  for (const std::string& keyword : flags.keywords) TRY(after.add(keyword));
  return after;
}

}  // namespace restante::mail
