#pragma once

#include <deque>
#include <optional>

#include "core/access/login/session_list.h"
#include "core/admin/options.h"
#include "core/admin/queues.h"
#include "core/admin/server_registry.h"
#include "core/jobs/last_runs.h"
#include "core/metrics/meters.h"

namespace restante::admin {

// Watches one server process and keeps it registered. What it has seen is at hand without asking the store,
// so health and metrics answer at once during an outage.
class Monitor : Pinned {
 public:
  // What was done in one interval.
  struct Sample {
    WallTime ended;
    Duration length{};
    metrics::Meters::Totals done;
  };
  static constexpr std::size_t kept_samples = 240;
  static constexpr int intervals_per_report = 4;  // To the registry.

  Monitor(mail::Context& context, const Options& options, metrics::Meters& meters,
          access::SessionList& sessions, std::string hostname, std::string addresses);

  // Runs `serve` while it watches. If the cluster has a mark that this release lacks, `serve` is cancelled or
  // never called, and the result is Errc::unsupported. A store that does not answer stops nothing.
  Result<void> watch(const std::function<Result<void>()>& serve);

  // Before watch(), on a server that has other sources of users than its store.
  void probe_users_by(std::function<Result<void>()> probe) { probe_users_ = std::move(probe); }

  Result<void> readiness() const;  // Else why the server should get no new clients.
  Result<void> store_health() const;
  std::string prometheus_text();

  const Registration& self();  // As of now.
  access::SessionList& sessions() { return sessions_; }
  const std::deque<Sample>& samples() const { return samples_; }
  const Result<StoreFacts>& store_facts() const { return store_facts_; }

 private:
  void keep_sampling();
  void keep_probing();
  void keep_probing_users();
  void keep_surveying();
  Result<void> keep_registered();
  Result<void> report(bool is_first);

  mail::Context& context_;
  const Options& options_;
  metrics::Meters& meters_;
  access::SessionList& sessions_;
  ServerRegistry registry_;
  Registration self_;

  std::deque<Sample> samples_;
  Result<void> probed_;
  std::function<Result<void>()> probe_users_;
  Result<void> users_probed_;
  Instant asked_ = never;  // When the probe that is under way began.
  std::vector<QueueDepth> queues_;
  Result<StoreFacts> store_facts_;
  std::optional<jobs::LastRuns> last_runs_;
};

}  // namespace restante::admin
