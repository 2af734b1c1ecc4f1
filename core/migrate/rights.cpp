#include "core/migrate/rights.h"

#include "io/text.h"

namespace restante::migrate {
namespace {

struct Entry {
  enum class Kind : std::uint8_t { anyone, authenticated, group, user, overriding_group };

  bool applies_to(const std::string& user) const {
    return kind <= Kind::authenticated || users.contains(user);
  }
  auto rank() const { return std::pair(is_global, kind); }

  bool is_negative = false;
  bool is_global = false;
  Kind kind = Kind::user;
  std::set<std::string> users;
  std::uint32_t rights = 0;
};

Result<Entry> entry_of(const transfer::Grant& grant, const MembersOf& members_of) {
  using enum Entry::Kind;
  std::string_view name = grant.grantee;
  Entry entry{.is_negative = take_prefix(name, "-"), .is_global = take_prefix(name, "#")};
  if (name == "anyone" || name == "authenticated") {
    entry.kind = name == "anyone" ? anyone : authenticated;
  } else if (name.starts_with('$') || name.starts_with("!$")) {
    entry.kind = take_prefix(name, "!") ? overriding_group : group;
    if (name.substr(1) != reading_group) entry.users = TRY(members_of(std::string(name.substr(1))));
  } else if (name != "owner") {
    entry.users.emplace(name);
  }
  for (std::size_t bit = 0; bit < mail::Rights::letters.size(); ++bit)
    entry.rights |= grant.rights.contains(mail::Rights::letters[bit]) ? 1U << bit : 0;
  return entry;
}

// Entries of a higher rank replace those of a lower, and those of the same add up. Negative rights count
// apart, and the first global entry ends the local ones.
mail::Rights rights_of(const std::string& user, std::span<const Entry> ranked) {
  std::array<std::uint32_t, 2> sums{};
  std::array<const Entry*, 2> last{};
  bool is_global = false;
  for (const Entry& entry : ranked) {
    if (!entry.applies_to(user)) continue;
    if (std::exchange(is_global, entry.is_global) != entry.is_global) sums.back() = 0;
    const std::size_t side = entry.is_negative ? 1 : 0;
    if (last.at(side) == nullptr || last.at(side)->rank() != entry.rank()) sums.at(side) = 0;
    sums.at(side) |= entry.rights;
    last.at(side) = &entry;
  }
  return {sums.front() & ~sums.back()};
}

}  // namespace

bool is_unreadable(std::span<const transfer::Grant> grants) {
  std::map<std::string, std::string> local;
  for (const transfer::Grant& it : grants) {
    if (!it.grantee.starts_with('#') && !it.grantee.starts_with("-#")) local[it.grantee] = it.rights;
  }
  return local == std::map<std::string, std::string>{{"anyone", ""}, {"owner", ""}};
}

Result<FlatAcl> flatten(std::span<const transfer::Grant> grants, const std::string& owner,
                        const MembersOf& members_of) {
  std::vector<Entry> entries;
  std::set<std::string> named;
  for (const transfer::Grant& grant : grants) {
    const Entry& entry = entries.emplace_back(TRY(entry_of(grant, members_of)));
    named.insert(entry.users.begin(), entry.users.end());
  }
  named.erase(owner);
  std::ranges::stable_sort(entries, {}, &Entry::rank);
  const mail::Rights of_strangers = rights_of("", entries);
  FlatAcl acl{of_strangers};
  for (const std::string& user : named) {
    const mail::Rights rights = rights_of(user, entries);
    if (!rights.empty()) acl.users[user] = rights;
    if ((of_strangers.bits & ~rights.bits) != 0) acl.restricted.push_back(user);
    acl.anyone.bits &= rights.bits;
  }
  return acl;
}

}  // namespace restante::migrate
