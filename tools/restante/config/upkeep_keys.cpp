#include "tools/restante/config/upkeep_keys.h"

#include <algorithm>
#include <chrono>
#include <set>
#include <vector>

#include "core/mail/account/account_name.h"
#include "tools/restante/config/auth_keys.h"

namespace restante::program {
namespace {

// 0 is refused, since it means "never" to some programs and "at once" to others.
Setter days_or_never(std::optional<Duration>& target) {
  return [&target](const toml::node& node) -> Result<void> {
    if (node.value_or(std::string_view()) == "never") return {};
    const double days = node.is_number() ? node.value_or(0.0) : 0;
    if (days > 0 && days <= 100'000) {
      target = std::chrono::ceil<Duration>(days * 24h);
      return {};
    }
    return fail(Errc::invalid, R"(expected a number above 0 and up to 100000, or "never")");
  };
}

Setter domain_in_ascii(std::string& target) {
  return [&target](const toml::node& node) -> Result<void> {
    target = mail::in_ascii('@' + TRY(mail::canonical_domain(TRY(text_of(node))))).substr(1);
    return {};
  };
}

Setter one_more_retention_rule(std::vector<jobs::RetentionRule>& target) {
  return [&target](const toml::node& node) -> Result<void> {
    const toml::table* table = node.as_table();
    if (table == nullptr)
      return fail(Errc::invalid, "expected a section, with the keys use, days and domain");
    jobs::RetentionRule rule;
    TRY(apply_table(*table, "",
                    {{"use", special_use(rule.use)},
                     {"days", days_or_never(rule.age)},
                     {"domain", domain_in_ascii(rule.domain)}}));
    const auto refuse_rule = [&](std::string_view why) {
      return fail(Errc::invalid, fmt::format("the rule in line {} {}", node.source().begin.line, why));
    };
    if (!table->contains("days")) return refuse_rule("needs the key days");
    if (rule.use.empty() && (rule.age || rule.domain.empty()))
      return refuse_rule(R"(needs the key use, unless it exempts a domain with days = "never")");
    if (std::ranges::any_of(target,
                            [&](const auto& it) { return it.use == rule.use && it.domain == rule.domain; }))
      return refuse_rule("has the use and the domain of an earlier one");
    target.push_back(std::move(rule));
    return {};
  };
}

Setter warning_levels(std::set<std::uint32_t>& target) {
  return [&target](const toml::node& node) -> Result<void> {
    if (!node.is_array())
      return fail(Errc::invalid, "expected a list such as [80, 95], or [] for no warnings");
    target.clear();
    for (const toml::node& item : *node.as_array()) {
      std::uint32_t level = 0;
      TRY(number(level, 10, 100)(item));
      target.insert(level);
    }
    return {};
  };
}

}  // namespace

Keys upkeep_keys_of(server::Config& server) {
  return {{"retention", each(one_more_retention_rule(server.retention))},
          {"quota.warn_percent", warning_levels(server.quota_warning_levels)}};
}

}  // namespace restante::program
