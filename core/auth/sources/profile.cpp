#include "core/auth/sources/profile.h"

#include <fmt/format.h>

#include "core/chunks/address.h"
#include "core/mail/account/account_name.h"
#include "io/text.h"

namespace restante::auth {
namespace {

constexpr std::size_t max_field_bytes = 4096;

// A field of a passwd-file has no value. A column may say no in the words of its database.
bool is_set(std::string_view value) {
  return std::ranges::none_of(std::array{"0", "f", "false", "n", "no"},
                              [&](const char* it) { return equals_ignoring_case(value, it); });
}

// "*:storage=5G:messages=100000". A rule for a single mailbox limits nothing.
Result<void> take_quota_rule(std::string_view rule, Profile& profile) {
  if (take_until(rule, ':') != "*") return {};
  while (!rule.empty()) {
    std::string_view amount = take_until(rule, ':');
    const std::string_view kind = take_until(amount, '=');
    if (kind != "storage" && kind != "bytes" && kind != "messages")
      return fail(Errc::invalid, "expected a rule such as *:storage=5G");
    (kind == "messages" ? profile.quota_messages : profile.quota_bytes) =
        TRY(parse_amount(amount, kind == "storage" ? 1024 : 1));
  }
  return {};
}

Result<void> take_networks(std::string_view list, Profile& profile) {
  Profile::Networks& networks = profile.networks.emplace_back();
  for (const std::string& word : split_list(list)) {
    if (word == "local") networks.has_local = true;
    if (word != "local") networks.subnets.push_back(TRY(Subnet::parse(word)));
  }
  return {};
}

Result<void> take_field(std::string_view key, std::string_view value, Profile& profile) {
  if (value.size() > max_field_bytes) return fail(Errc::invalid, "it has more than 4096 bytes");
  if (key == "nologin" || key == "fail") profile.may_log_in = profile.may_log_in && !is_set(value);
  if (key == "nomail") profile.takes_mail = !is_set(value);
  // Schemas have an empty text where they mean no limit.
  if (value.empty()) return {};
  if (key == "allow_nets" || key == "allow_real_nets") return take_networks(value, profile);
  if (key.starts_with("quota_rule")) return take_quota_rule(value, profile);
  if (key == "quota_bytes") profile.quota_bytes = TRY(parse_amount(value));
  if (key == "quota_messages") profile.quota_messages = TRY(parse_amount(value));
  if (key == "services")
    std::ranges::move(split_list(to_lower(value)), std::inserter(profile.services, profile.services.end()));
  return {};
}

// A query may give the name in parts.
std::string account_in(const std::string& name, const Fields& fields) {
  const auto field = [&](const char* key) { return fields.contains(key) ? fields.at(key) : ""; };
  const std::string user = field("user").empty() ? name : field("user");
  return user.contains('@') || field("user").empty() || field("domain").empty()
             ? user
             : user + '@' + field("domain");
}

}  // namespace

// As in Dovecot, only the first letter of a unit counts.
Result<std::uint64_t> parse_amount(std::string_view text, std::uint64_t unit) {
  constexpr std::string_view units = "BKMGT";
  const std::size_t end = std::min(text.find_first_not_of("0123456789"), text.size());
  const std::optional<std::uint64_t> number = parse_number<std::uint64_t>(text.substr(0, end));
  const std::string_view rest = trim(text.substr(end));
  const std::size_t power = rest.empty() ? 0 : units.find(to_upper(rest.front()));
  if (!rest.empty() && power != std::string_view::npos) unit = 1ULL << (10 * power);
  if (!number || power == std::string_view::npos || *number > UINT64_MAX / unit)
    return fail(Errc::invalid, "expected an amount such as 5G");
  return *number * unit;
}

std::vector<std::string> split_list(std::string_view text) {
  std::vector<std::string> words;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find_first_of(", \t\r\n"), text.size());
    if (end > 0) words.emplace_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return words;
}

bool Profile::Networks::contains(const Endpoint& peer) const {
  if (peer.host.empty()) return has_local;
  return std::ranges::any_of(subnets, [&](const Subnet& it) { return it.contains(peer.host); });
}

Profile Profile::of(const std::string& name, const Fields& fields, std::string_view default_scheme) {
  Profile profile;
  std::string terms;
  for (const auto& [given, value] : fields) {
    std::string_view key = given;
    take_prefix(key, "userdb_");
    if (const Result<void> taken = take_field(key, value, profile); !taken)
      profile.flaw = fmt::format("{}: {}", given, taken.error().message);
    if (key.starts_with("allow_") || key == "services") terms += value + '\n';
  }
  const Result<std::string> account = mail::canonical_account_name(account_in(name, fields));
  if (!account) profile.flaw = "user: " + account.error().message;
  profile.account = account.value_or("");
  if (const auto hash = fields.find("password"); hash != fields.end() && !hash->second.empty()) {
    const bool has_scheme = hash->second.starts_with('{') && hash->second.contains('}');
    profile.hash = has_scheme ? hash->second : fmt::format("{{{}}}{}", default_scheme, hash->second);
  }
  profile.version = chunks::Address::hash(fmt::format("{}\n{}\n{}\n{}", profile.account, profile.hash,
                                                      profile.may_log_in, terms))
                        .view()
                        .substr(0, 8);
  return profile;
}

Result<void> Profile::admit(const Endpoint& peer, std::string_view service) const {
  if (!may_log_in) return fail(Errc::denied, "the user may not log in");
  if (!services.empty() && !services.contains(service))
    return fail(Errc::denied, fmt::format("the user may not use {}", service));
  if (!std::ranges::all_of(networks, [&](const Networks& it) { return it.contains(peer); }))
    return fail(Errc::denied, "the user may not log in from there");
  return {};
}

}  // namespace restante::auth
