#pragma once

#include <memory>
#include <set>
#include <string>

#include "core/auth/secrets/passwords.h"
#include "core/auth/sources/query_template.h"
#include "core/wire/http_client.h"

namespace restante::auth {

// SQL queries, or LDAP filters. Only the first is needed.
struct Queries {
  QueryTemplate user;
  QueryTemplate alias;
  QueryTemplate domain;
};

struct SqlSettings {
  std::shared_ptr<Sql> database;  // Null if there is none.
  Queries queries;
};

struct LdapSettings {
  std::shared_ptr<Ldap> directory;  // Null if there is none.
  Queries filters;
  Fields attributes;  // By the field that each gives. Without one for "password", users bind.
  std::string alias_attribute = "mail";
};

// Where tokens are checked: by keys, by introspection, or by both.
struct OauthSettings {
  bool is_enabled() const { return !issuer.empty(); }

  std::string issuer;
  std::string audience;
  std::string name_claim = "email";
  std::string keys_file;
  std::optional<wire::HttpUrl> keys_url;
  std::optional<wire::HttpUrl> introspection_url;
  std::string client_id;
  std::string client_secret;
  std::shared_ptr<TlsClient> tls;
};

struct FirstMailbox {
  std::string name;
  std::string use;  // Of RFC 6154, or none.
  bool is_subscribed = true;
};

struct Options {
  HashCost hash_cost;
  // The sources, in the order in which they are asked. The store comes last.
  std::string passwd_file;
  SqlSettings sql;
  LdapSettings ldap;
  std::string default_scheme = "CRYPT";
  Duration timeout = 5s;  // Of a request to a database.
  Duration cache_time = 30s;
  OauthSettings oauth;
  bool offers_scram = false;
  std::string decoy_key;                 // Secret. It makes the salts that SCRAM shows for names without one.
  std::vector<Subnet> trusted_networks;  // Of front ends, whose address stands for many users.
  std::vector<FirstMailbox> first_mailboxes;
  std::set<std::string> master_users;  // By canonical name.
  bool names_all_sources = true;       // False for a command that has not read the servers' configuration.
};

}  // namespace restante::auth
