#include "scenarios/harness/script_drawing.h"

#include "scenarios/harness/fault_injector.h"
#include "scenarios/scenario.h"
#include "sim/seeded_random.h"

namespace restante::scenarios {
namespace {

using Action = Step::Action;
using Weights = std::vector<std::pair<Step::Action, std::uint64_t>>;

constexpr std::array passing_mailboxes = {"T", "T/x", "U", "U/x"};

// Each seed leaves out some kinds of operation, so that the others meet more often.
std::vector<Action> draw_deck(const Weights& weights, Random& random) {
  std::vector<Action> deck{Action::deliver, Action::fetch};
  for (const auto& [action, weight] : weights) deck.insert(deck.end(), weight * random.below(3), action);
  return deck;
}

std::string draw_mailbox(Random& random, bool only_inbox) {
  if (only_inbox || random.one_in(3)) return "INBOX";
  return random.one_in(3) ? random.pick(passing_mailboxes) : random.pick(lasting_mailboxes);
}

std::uint64_t draw_messages(Random& random) {
  return random.one_in(2) ? 1ULL << random.below(8) : random.between(1, 255);
}

Step draw_step(Action action, Random& random, bool only_inbox) {
  Step step{action};
  if (action >= Action::append && action <= Action::move) step.box = draw_mailbox(random, only_inbox);
  if (action >= Action::set_flags && action <= Action::move) step.pick = draw_messages(random);
  if (action == Action::watch) step = {action, step.box, "", random.below(4), draw_magnitude(random, 8) - 1};
  if (action == Action::set_flags || action == Action::clear_flags) step.amount = random.between(1, 7);
  if (action == Action::copy || action == Action::move) step.to = draw_mailbox(random, false);
  if (action >= Action::create && action <= Action::remove) step.box = random.pick(passing_mailboxes);
  if (action == Action::rename)
    step.to = std::string(step.box.starts_with('T') ? "U" : "T") + (random.one_in(4) ? "/x" : "");
  if (action == Action::deliver && random.one_in(3)) step.pick = random.below(8);
  if (action == Action::deliver_many) step.pick = random.between(3, 7);
  if (action == Action::scrub && random.one_in(8)) step.pick = 1;
  if ((action == Action::scrub || action == Action::dry_scrub) && random.one_in(3)) step.amount = 3600;
  return step;
}

Step draw_fault(const Faults& faults, Random& random) {
  Step fault{random.pick(faults.kinds), random.one_in(3) ? "command" : "server"};
  if (random.one_in(8)) fault.box = "restart";
  fault.pick = draw_magnitude(random, 7) - 1;
  if (fault.action >= Action::pause) fault.amount = Faults::draw_milliseconds(random);
  return fault;
}

Script draw_script(Backend backend, std::uint64_t seed, const Weights& weights, int operations,
                   bool only_inbox) {
  sim::SeededRandom random(sim::SeededRandom::mix(seed));
  const Faults faults = Faults::draw(random);
  Script script{.setup = Setup::draw(backend, random),
                .odds = faults.odds,
                .users = random.between(1, 3),
                .seed = seed};
  script.quota = random.one_in(4) ? random.between(1, 20) : 0;
  const std::vector<Action> deck = draw_deck(weights, random);
  const std::uint64_t clients = random.between(2, 6);
  const std::uint64_t fault_odds = faults.kinds.empty() ? 0 : 4 << random.below(3);
  for (int i = 0; i < operations; ++i) {
    Step step = draw_step(random.pick(deck), random, only_inbox);
    if (!only_inbox && i > operations / 2 && random.one_in(500)) step = {Action::purge};
    step.client = random.below(clients);
    step.server = random.one_in(4) ? random.below(script.setup.servers) : step.client % script.setup.servers;
    step.user = random.one_in(4) ? random.below(script.users) : 0;
    step.wait = random.one_in(50) ? 1000 * draw_magnitude(random, 21) : draw_magnitude(random, 12) - 1;
    if (random.one_in(fault_odds)) {
      Step& fault = script.steps.emplace_back(draw_fault(faults, random));
      fault.client = step.client;
      fault.server = step.server;
    }
    script.steps.push_back(std::move(step));
  }
  return script;
}

}  // namespace

Script draw_deliveries(Backend backend, std::uint64_t seed) {
  return draw_script(backend, seed,
                     {{Action::deliver, 12},
                      {Action::append, 2},
                      {Action::fetch, 3},
                      {Action::set_flags, 3},
                      {Action::clear_flags, 3},
                      {Action::watch, 2},
                      {Action::scrub, 1}},
                     60, true);
}

Script draw_everything(Backend backend, std::uint64_t seed) {
  const Weights weights{{Action::deliver, 6},      {Action::append, 4},      {Action::fetch, 4},
                        {Action::set_flags, 6},    {Action::clear_flags, 3}, {Action::expunge, 5},
                        {Action::copy, 3},         {Action::move, 6},        {Action::create, 3},
                        {Action::rename, 1},       {Action::remove, 1},      {Action::list, 1},
                        {Action::deliver_many, 2}, {Action::follow_log, 2},  {Action::scrub, 1},
                        {Action::dry_scrub, 1},    {Action::sweep, 1},       {Action::watch, 4}};
  Script script = draw_script(backend, seed, weights, 200, false);
  script.setup.servers = 3;
  return script;
}

std::vector<std::vector<Step>> short_workloads() {
  const Step look{Action::fetch, "INBOX"};
  const Step doom{Action::set_flags, "INBOX", "", 255, 1};
  const Step make{Action::create, "T"};
  const Step share{Action::copy, "INBOX", "T", 255};
  return {
      {{Action::deliver}},
      {{Action::append, "A"}},
      {{.action = Action::deliver_many, .pick = 7}},
      {{Action::deliver}, look, doom},
      {{Action::deliver}, {Action::deliver}, look, make, share},
      {{Action::deliver}, {Action::deliver}, look, {Action::move, "INBOX", "A", 255}},
      {{Action::deliver}, {Action::deliver}, look, make, share, doom, {Action::expunge, "INBOX", "", 255}},
      {make},
      {make, {Action::create, "T/x"}, {Action::append, "T/x"}, {Action::rename, "T", "U"}},
      {{Action::deliver}, look, make, share, {Action::append, "T"}, {Action::remove, "T"}},
      {{Action::deliver}, look, make, share, {Action::purge}}};
}

Script crashing(Backend backend, const std::vector<Step>& workload, const Crash& crash) {
  Script script{.setup = {.backend = backend}, .steps = workload};
  script.setup.limits = {.chunk_bytes = 300, .shard_uids = 2, .directory_shards = 1, .fold_at = 2};
  script.setup.embedded.inline_bytes = 299;
  const bool is_command = workload.back().action >= Action::deliver_many;
  // All that an operation leaves to the background is done by then.
  constexpr std::uint64_t quiet = 5'000'000;
  script.steps.insert(
      script.steps.end() - 1,
      {.action = crash.action, .box = is_command ? "command" : "server", .pick = crash.step, .wait = quiet});
  const Step second{.action = crash.action, .box = crash.recovery, .pick = crash.recovery_step};
  if (crash.recovery == "restart") script.steps.insert(script.steps.begin(), second);
  if (crash.recovery == "command") script.steps.push_back(second);
  script.steps.push_back({.action = Action::scrub, .wait = quiet});
  return script;
}

std::vector<Step> rival_operations() {
  return {{Action::deliver},
          {Action::clear_flags, "INBOX", "", 255, 1},
          {Action::expunge, "INBOX", "", 255},
          {Action::copy, "INBOX", "T", 255},
          {Action::move, "INBOX", "T", 255},
          {Action::move, "INBOX", "A", 255},
          {Action::fetch, "INBOX"},
          {Action::watch, "INBOX", "", 1},
          {Action::rename, "T", "U"},
          {Action::remove, "T"},
          {.action = Action::deliver_many, .pick = 3},
          {Action::sweep},
          {Action::purge}};
}

Script racing(const Step& first, std::uint64_t step, const Step& second) {
  constexpr std::uint64_t second_of_quiet = 1'000'000;
  Script script{.setup = {.backend = Backend::rados, .servers = 2}};
  script.setup.limits = {.shard_uids = 2, .directory_shards = 1, .fold_at = 2};
  script.steps = {{Action::deliver},
                  {Action::deliver},
                  {Action::create, "T"},
                  {Action::fetch, "INBOX"},
                  {Action::set_flags, "INBOX", "", 255, 1},
                  {.action = Action::pause,
                   .box = first.action >= Action::deliver_many ? "command" : "server",
                   .pick = step,
                   .amount = 4000,
                   .wait = second_of_quiet},
                  first};
  Step& rival = script.steps.emplace_back(second);
  rival.client = rival.server = 1;
  rival.wait = 3 * second_of_quiet;
  script.steps.push_back({.action = Action::list, .client = 1, .server = 1, .wait = 5 * second_of_quiet});
  return script;
}

Script draw_short(Backend backend, std::uint64_t seed) {
  sim::SeededRandom random(sim::SeededRandom::mix(seed));
  const auto workloads = short_workloads();
  const Crash crash{random.one_in(2) ? Action::kill : Action::power_cut, random.below(80),
                    random.one_in(3) ? "restart" : "command", draw_magnitude(random, 7)};
  Script script = crashing(backend, random.pick(workloads), crash);
  script.seed = seed;
  return script;
}

}  // namespace restante::scenarios
