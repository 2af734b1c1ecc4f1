#pragma once

#include <span>
#include <string_view>

#include "scenarios/script.h"
#include "sim/process.h"

namespace restante::scenarios {

// A workload with its checks. Either it draws a script from the seed, which can then be shrunk and saved, or
// it directs the run itself and draws as it goes.
struct Scenario {
  std::string_view name;
  std::string_view promise;
  Backend backend = Backend::embedded;
  Script (*draw)(Backend backend, std::uint64_t seed) = nullptr;
  Result<void> (*direct)(Backend backend, sim::Process& director) = nullptr;
};

std::span<const Scenario> all_scenarios();
const Scenario* find_scenario(std::string_view name);

Result<void> accounts(Backend backend, sim::Process& director);
Result<void> administration(Backend backend, sim::Process& director);
Result<void> backup(Backend backend, sim::Process& director);
Result<void> import_and_restore(Backend backend, sim::Process& director);
Result<void> sharing(Backend backend, sim::Process& director);
Result<void> damage(Backend backend, sim::Process& director);
Result<void> uploads(Backend backend, sim::Process& director);
Result<void> upload_expiry(Backend backend, sim::Process& director);
Result<void> submissions(Backend backend, sim::Process& director);
Result<void> learning(Backend backend, sim::Process& director);
Result<void> index_files(Backend backend, sim::Process& director);
Result<void> searches(Backend backend, sim::Process& director);
Result<void> workers(Backend backend, sim::Process& director);
Result<void> embedded_objects(Backend backend, sim::Process& director);
Result<void> chunk_migration(Backend backend, sim::Process& director);
Result<void> maintenance_jobs(Backend backend, sim::Process& director);
Result<void> chunk_group(Backend backend, sim::Process& director);
Result<void> mail_migration(Backend backend, sim::Process& director);
Result<void> system_pool(Backend backend, sim::Process& director);

// The workload of chunk_migration(), with one power cut after that many steps. Errc::not_found if it has
// fewer.
Result<void> cut_chunk_migration(sim::Process& director, std::uint64_t steps);

// The error for a promise that was not kept.
template <class... Args>
std::unexpected<Error> violation(fmt::format_string<Args...> format, Args&&... args) {
  return fail(Errc::corrupt, fmt::format(format, std::forward<Args>(args)...));
}

// No fault excuses a violation or damaged data, so these end the run. Other errors pass.
Result<void> report_violation(sim::World& world, Result<void> result);

// From 1 to 2^`bits`, with every order of magnitude as likely as the next.
std::uint64_t draw_magnitude(Random& random, unsigned bits);

}  // namespace restante::scenarios
