#pragma once

#include <cstddef>
#include <string>

#include "core/access/naming.h"
#include "core/chunks/peers/options.h"
#include "core/embedded/options.h"
#include "core/server/server.h"
#include "real/databases/ldap.h"
#include "real/databases/sql.h"
#include "real/openssl_tls.h"
#include "real/rados_cluster.h"

namespace restante::program {

// What the configuration file and the flags say together.
struct Settings {
  bool uses_ceph() const { return !ceph.conf.empty(); }
  access::Naming naming() const {
    return {server.imap.separator, server.imap.inbox_prefix, true, server.imap.shared_prefix,
            server.imap.public_prefix};
  }

  bool has_file = false;
  std::map<std::string, std::string> fixed_values;  // Of the file's keys that count only at a server's start.
  embedded::Options embedded;
  chunks::peers::Options peers;
  real::RadosOptions ceph;
  server::Config server;
  std::vector<real::Certificate> certificates;
  std::string mta_ca_file;
  std::string oauth_ca_file;
  real::SqlOptions sql;
  real::LdapOptions ldap;
  std::string relay_ca_file;
  std::size_t threads = 0;  // 0 is one for each core.
  Duration drain{};         // From SIGTERM to the shutdown.
  // A command that has this calls that server's admin API, and opens no store.
  std::optional<Endpoint> remote;
  std::string remote_token_file;
  bool remote_has_tls = false;
  std::string remote_ca_file;
};

inline constexpr std::size_t max_threads = 256;
inline constexpr std::int64_t max_message_limit = 4'000'000'000;

// Errc::invalid, naming the file, the line and the key, for anything that it does not understand.
Result<void> read_config_file(const std::string& path, Settings& settings);

}  // namespace restante::program
