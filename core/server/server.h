#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/access/service.h"
#include "core/admin/options.h"
#include "core/auth/users.h"
#include "core/delivery/filtering/options.h"
#include "core/imap/options.h"
#include "core/jobs/learning/options.h"
#include "core/jobs/options.h"
#include "core/jobs/retention_rule.h"
#include "core/jobs/submissions/options.h"
#include "core/jobs/uploads/options.h"
#include "core/mail/context.h"
#include "core/metrics/meters.h"
#include "core/search/options.h"
#include "core/undo/expiry_worker.h"
#include "io/object_store.h"
#include "io/ports.h"
#include "io/tls.h"

namespace restante::server {

struct Endpoints {
  std::optional<Endpoint> imap;
  std::optional<Endpoint> lmtp;
  std::optional<Endpoint> admin;
  std::optional<Endpoint> imaps;  // TLS from the first byte.
  std::optional<Endpoint> mta_auth;
  std::optional<Endpoint> mta_policy;
  std::optional<Endpoint> mta_lookup;
  std::optional<Endpoint> pop3;
  std::optional<Endpoint> pop3s;
  std::optional<Endpoint> sieve;
};

// As the ready line names them, in its order.
inline constexpr std::array listeners = {std::pair("imap", &Endpoints::imap),
                                         std::pair("lmtp", &Endpoints::lmtp),
                                         std::pair("admin", &Endpoints::admin),
                                         std::pair("imaps", &Endpoints::imaps),
                                         std::pair("pop3", &Endpoints::pop3),
                                         std::pair("pop3s", &Endpoints::pop3s),
                                         std::pair("sieve", &Endpoints::sieve),
                                         std::pair("mta_auth", &Endpoints::mta_auth),
                                         std::pair("mta_policy", &Endpoints::mta_policy),
                                         std::pair("mta_lookup", &Endpoints::mta_lookup)};

struct Reloads;

struct Config {
  Endpoints listen;
  std::string hostname = "localhost";
  std::uint64_t max_message_bytes = 256ULL << 20;
  std::size_t max_connections = 1'000'000;  // For each listener and loop.
  std::vector<Subnet> mta_networks;         // That may use LMTP and the MTA's listeners, beside this machine.
  std::uint32_t quota_grace_percent = 0;
  std::set<std::uint32_t> quota_warning_levels{80, 95};  // In percent.
  access::Options access;
  imap::Options imap;
  std::vector<Subnet> pop3_proxy_networks;  // As IMAP's.
  std::vector<Subnet> sieve_proxy_networks;
  std::shared_ptr<const delivery::FilterOptions> filtering = std::make_shared<delivery::FilterOptions>();
  auth::Options auth;
  mail::Limits limits;
  search::Options search;
  Tls* tls = nullptr;
  Tls* tls_for_mta = nullptr;  // If there is one, LMTP demands it. It demands a certificate.
  Reloads* reloads = nullptr;
  // Copies of a Config share them, and so do the loops that they start.
  std::shared_ptr<access::ProcessCounts> counts = std::make_shared<access::ProcessCounts>();
  std::vector<jobs::RetentionRule> retention;
  jobs::Options jobs;
  jobs::submissions::Options submissions;
  jobs::learning::Options learning;
  jobs::uploads::Options uploads;
  undo::Options undo;
  // With `admin.socket` or `listen.admin`, the server also watches and registers its process. So give them to
  // only one of its loops.
  admin::Options admin;
  std::shared_ptr<metrics::Meters> meters = std::make_shared<metrics::Meters>();  // Shared like the counts.
};

// Copies what can change while a server runs.
void take_live_settings(Config& config, const Config& newer);

// Brings those to a server. Only its own loop may call.
struct Reloads {
  void offer(Config config) {
    newest = std::move(config);
    offered.wake_all();
  }

  std::optional<Config> newest;
  WaitQueue offered;
};

// All that serve() checks of its settings and their files before it listens, and whether the sources of users
// answer. It needs no store. Returns what is wrong with single users.
Result<std::vector<std::string>> check_config(const Config& config, const Ports& ports);

// One whole server on one loop, in production and in the simulator alike. Once it listens, it calls
// `while_serving` with the ports that it got, and it serves until that returns. Then the sessions say goodbye
// and the writes under way are seen through.
Result<void> serve(const Config& config, const Ports& ports, ObjectStore& store,
                   const std::function<Result<void>(const Endpoints&)>& while_serving);

// A `while_serving` for a server that runs until its fiber is cancelled.
Result<void> until_cancelled(const Endpoints& endpoints);

}  // namespace restante::server
