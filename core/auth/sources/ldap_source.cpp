#include <fmt/ranges.h>

#include "core/auth/sources/database_source.h"
#include "io/text.h"

namespace restante::auth {
namespace {

constexpr std::size_t max_remembered_binds = 32'768;

class LdapSource final : public DatabaseSource {
 public:
  LdapSource(const Options& given, Random& random)
      : DatabaseSource(given, given.ldap.filters), pepper_(random.bytes(32)) {}

  std::string name() const override { return "the LDAP directory"; }

  Result<void> verify(const Profile& profile, std::string_view secret, Instant since) override {
    const auto pair = chunks::Address::of(
        fmt::format("{}{}:{}{}", pepper_, profile.bind_name.size(), profile.bind_name, secret));
    if (const auto known = bound_.find(pair); known != bound_.end() && known->second >= since) return {};
    const Instant asked = deadline_in(0s);
    TRY(options().ldap.directory->bind(profile.bind_name, std::string(secret), deadline()));
    if (bound_.size() == max_remembered_binds) bound_.erase(bound_.begin());
    bound_[pair] = asked;
    return {};
  }

 private:
  Result<std::vector<Ldap::Entry>> search(const Statement& filter,
                                          const std::vector<std::string>& attributes) {
    return options().ldap.directory->search(filter, attributes, deadline());
  }

  Result<std::vector<Profile>> fetch_users(const Statement& filter, const std::string& user) override {
    const Fields& attributes = options().ldap.attributes;
    std::vector<std::string> wanted;
    for (const auto& [field, attribute] : attributes) wanted.push_back(attribute);
    std::vector<Profile> profiles;
    for (const Ldap::Entry& entry : TRY(search(filter, wanted))) profiles.push_back(profile_of(entry, user));
    return profiles;
  }

  Profile profile_of(const Ldap::Entry& entry, const std::string& user) const {
    const Fields& attributes = options().ldap.attributes;
    Fields fields;
    for (const auto& [field, attribute] : attributes) {
      const auto found = entry.attributes.find(to_lower(attribute));
      if (found == entry.attributes.end()) continue;
      // The values of an attribute have no order, so none can be preferred.
      if (found->second.size() > 1 && (field == "user" || field == "password"))
        return {.flaw = fmt::format("{} has several values of {}", entry.dn, attribute)};
      fields[field] = fmt::to_string(fmt::join(found->second, ","));
    }
    Profile profile = Profile::of(user, fields, options().default_scheme);
    if (!attributes.contains("password")) profile.bind_name = entry.dn;
    // Most often the account that searches may not read it, and then no password is known to be wrong.
    if (attributes.contains("password") && profile.hash.empty())
      profile.flaw = fmt::format("{} shows no {}", entry.dn, attributes.at("password"));
    return profile;
  }

  Result<std::vector<std::string>> fetch_targets(const Statement& filter) override {
    std::vector<std::string> lists;
    for (const Ldap::Entry& entry : TRY(search(filter, {options().ldap.alias_attribute}))) {
      for (const auto& [attribute, values] : entry.attributes)
        std::ranges::copy(values, std::back_inserter(lists));
    }
    return lists;
  }

  Result<bool> fetch_any(const Statement& filter) override { return !TRY(search(filter, {})).empty(); }

  std::string pepper_;
  std::map<chunks::Address, Instant> bound_;  // When each name and password were last right.
};

}  // namespace

std::unique_ptr<Source> make_ldap_source(const Options& options, Random& random) {
  return std::make_unique<LdapSource>(options, random);
}

}  // namespace restante::auth
