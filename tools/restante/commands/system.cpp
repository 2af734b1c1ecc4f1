#include "tools/restante/commands/system.h"

#include <fmt/format.h>
#include <unistd.h>

#include "core/placement/check.h"
#include "core/placement/cleanup.h"
#include "core/placement/move.h"
#include "core/placement/recovery.h"
#include "core/placement/verify.h"
#include "core/wire/dates.h"
#include "io/counted.h"
#include "tools/restante/commands/commands.h"
#include "tools/restante/commands/json.h"
#include "tools/restante/store/ceph_store.h"

namespace restante::program {
namespace {

using nlohmann::json;
using placement::Digest;
using placement::Fence;
using placement::Place;
using placement::Pools;

// What a command says, in both forms.
struct Output {
  void add(const std::string& name, json value, const std::string& line) {
    fields[name] = std::move(value);
    text += name + ": " + line + "\n";
  }

  json fields = json::object();
  std::string text;
};

json to_json(const Place& place) {
  return {{"system_pool", place.system_pool ? json(place.system_pool->name) : json()},
          {"generation", place.generation}};
}

json to_json(const Digest& digest) {
  return {{"objects", digest.objects}, {"bytes", digest.bytes}, {"hash", digest.hash.hex()}};
}

std::string text_of(const Digest& digest) {
  return fmt::format("{}, {}, {}", counted(digest.objects, "object"), counted(digest.bytes, "byte"),
                     digest.hash.hex());
}

Result<void> describe(const Pools& pools, Output& output) {
  const Fence fence = TRY(Fence::read(pools));
  output.add("live", to_json(fence.live), fence.live.text());
  if (fence.arrived) output.add("arrived", to_json(*fence.arrived), text_of(*fence.arrived));
  if (const auto& move = fence.move) {
    output.add("moving_to", to_json(move->target), move->target.text());
    if (move->copied) output.add("copied", to_json(*move->copied), text_of(*move->copied));
  }
  if (const auto& quarantine = fence.quarantine) {
    const std::string since = wire::imap_date_time(wire::DateTime::at(quarantine->since));
    output.add("quarantine", to_json(quarantine->place), quarantine->place.text());
    output.add("quarantine_since", since, since);
  }
  if (fence.lease) output.add("lease", fence.lease->holder, fence.lease->holder);
  return {};
}

Result<void> show_status(const Pools& pools, Output& output) {
  TRY(describe(pools, output));
  const Result<Place> checked = check_placement(pools);
  output.add("usable", checked.has_value(), checked ? "yes" : "not with this configuration");
  TRY(checked);
  return {};
}

Result<void> verify_move(const Pools& pools, bool source_only, Output& output) {
  const placement::Verification result = TRY(verify(pools, source_only, show_progress));
  output.add("expected", to_json(result.expected), text_of(result.expected));
  for (const auto& [name, side] : {std::pair("copy", result.copy), {"source", result.source}}) {
    if (!side) continue;
    const bool matches = side->found == result.expected;
    output.add(name, {{"place", to_json(side->place)}, {"found", to_json(side->found)}, {"matches", matches}},
               side->place.text() + (matches ? ", matches" : ", differs: " + text_of(side->found)));
  }
  if (!result.differences.empty())
    output.add("differences", result.differences, fmt::to_string(fmt::join(result.differences, " ")));
  if (result.is_sound()) return {};
  return fail(Errc::corrupt, "the digests differ; once servers have used the copy, use --source-only");
}

Result<void> run_tool(const placement::Tool& tool, const SystemArguments& arguments, Output& output) {
  const auto extent = arguments.copies_only ? placement::Extent::copy_only : placement::Extent::whole;
  if (arguments.command == "init") TRY(init(tool));
  if (arguments.command == "migrate") TRY(placement::migrate(tool, extent));
  if (arguments.command == "revert") TRY(revert(tool, extent));
  if (arguments.command == "recover") TRY(recover(tool));
  if (arguments.command == "abort") TRY(abort_move(tool));
  if (arguments.command == "cleanup") {
    const std::uint64_t removed = TRY(clean_up(tool, std::chrono::seconds(arguments.grace_seconds)));
    output.add("removed", removed, counted(removed, "object"));
  }
  return describe(tool.pools, output);
}

}  // namespace

int run_system_command(const Settings& settings, const SystemArguments& arguments) {
  real::WorkerPool workers(2);
  real::Machine machine(workers);
  Output output;
  Result<void> result;
  machine.loop().run([&] {
    result = with_ceph_pools(settings.ceph, machine, [&](const Pools& pools) {
      if (arguments.command == "status") return show_status(pools, output);
      if (arguments.command == "verify") return verify_move(pools, arguments.is_source_only, output);
      const placement::Tool tool{.pools = pools,
                                 .random = machine.ports().random,
                                 .clock = machine.ports().clock,
                                 .name = fmt::format("`system {}` on {}, process {}", arguments.command,
                                                     settings.server.hostname, ::getpid()),
                                 .waits = arguments.waits,
                                 .stale_after = std::chrono::seconds(arguments.stale_seconds),
                                 .on_progress = show_progress};
      return run_tool(tool, arguments, output);
    });
  });
  show_progress("");
  if (!arguments.as_json) std::cout << output.text;
  if (arguments.as_json && !output.fields.empty()) print_json(output.fields);
  return exit_status(result);
}

}  // namespace restante::program
