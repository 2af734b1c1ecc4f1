#include <nlohmann/json.hpp>

#include "core/admin/call.h"
#include "core/auth/address_changes.h"

namespace restante::admin {
namespace {

Result<Json> list_domains(Call& call) {
  const mail::Addresses all = TRY(list_addresses(call.service().access.users));
  Json domains = Json::array();
  for (const mail::Domain& it : all.domains) {
    domains.push_back({{"domain", it.name},
                       {"quota_bytes", it.quota.bytes},
                       {"quota_messages", it.quota.messages},
                       {"default", it.name == all.default_domain}});
  }
  return domains;
}

Result<Json> add_domain(Call& call) {
  mail::AddressTable::DomainChange change;
  if (call.has("quota_bytes")) change.quota_bytes = call.number("quota_bytes", 0);
  if (call.has("quota_messages")) change.quota_messages = call.number("quota_messages", 0);
  if (call.has("default")) change.is_default = call.truth("default");
  return done(enter_domain(call.service().access.users, call.text("domain"), change));
}

Result<Json> remove_domain(Call& call) {
  return done(auth::remove_domain(call.service().access.users, call.text("domain")));
}

Result<Json> list_aliases(Call& call) {
  Json aliases = Json::array();
  for (const mail::Alias& it : TRY(list_addresses(call.service().access.users)).aliases)
    aliases.push_back({{"address", it.address}, {"targets", it.targets}});
  return aliases;
}

Result<Json> add_alias(Call& call) {
  return done(auth::add_alias(call.service().access.users, {call.text("address"), call.texts("targets")}));
}

Result<Json> remove_alias(Call& call) {
  return done(auth::remove_alias(call.service().access.users, {call.text("address"), call.texts("targets")}));
}

}  // namespace

std::vector<Operation> address_operations() {
  return {
      {"list_domains", "GET", "/v1/domains", "List the domains that have been entered", "{}",
       R"([{"domain": "string", "quota_bytes": "integer", "quota_messages": "integer", "default": "boolean"}])",
       list_domains},
      {"add_domain", "PUT", "/v1/domains/{domain}", "Enter a domain, or change what is given of it",
       R"({"quota_bytes?": "integer: Of its new accounts; 0 is no limit", "quota_messages?": "integer: Likewise",
           "default?": "boolean: Bare names are in this domain"})",
       "{}", add_domain},
      {"remove_domain", "DELETE", "/v1/domains/{domain}", "Remove a domain that has no accounts or aliases",
       "{}", "{}", remove_domain},
      {"list_aliases", "GET", "/v1/aliases", "List the aliases that have been entered", "{}",
       R"([{"address": "string", "targets": ["string"]}])", list_aliases},
      {"add_alias", "POST", "/v1/aliases/{address}", "Add targets to an alias. @DOMAIN is a catch-all",
       R"({"targets": ["string"]})", "{}", add_alias},
      {"remove_alias", "DELETE", "/v1/aliases/{address}", "Remove an alias, or some of its targets",
       R"({"targets?": ["string"]})", "{}", remove_alias},
  };
}

}  // namespace restante::admin
