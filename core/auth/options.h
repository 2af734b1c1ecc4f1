#pragma once

#include <memory>
#include <set>
#include <string>

#include "core/auth/passwords.h"
#include "core/auth/query_template.h"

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

struct Options {
  HashCost hash_cost;
  // The sources, in the order in which they are asked. The store comes last.
  std::string passwd_file;
  SqlSettings sql;
  LdapSettings ldap;
  std::string default_scheme = "CRYPT";
  Duration timeout = 5s;  // Of a request to a database.
  Duration cache_time = 30s;
  std::set<std::string> master_users;  // By canonical name.
  bool names_all_sources = true;       // False for a command that has not read the servers' configuration.
};

}  // namespace restante::auth
