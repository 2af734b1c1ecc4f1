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
  std::vector<Action> deck{Action::deliver, Action::deliver, Action::deliver, Action::watch};
  for (const auto& [action, weight] : weights) deck.insert(deck.end(), weight * random.below(3), action);
  return deck;
}

enum class Spread : std::uint8_t { inbox, hot, wide };  // Over mailboxes. `hot` is mostly INBOX.

std::string draw_mailbox(Random& random, Spread spread) {
  if (spread == Spread::inbox) return "INBOX";
  if (spread == Spread::hot) return random.one_in(6) ? any_mailbox : "INBOX";
  if (!random.one_in(16)) return any_mailbox;
  return random.one_in(2) ? random.pick(passing_mailboxes) : random.pick(lasting_mailboxes);
}

std::uint64_t draw_messages(Random& random) {
  return random.one_in(2) ? 1ULL << random.below(3) : draw_magnitude(random, 7);
}

std::uint64_t draw_habits(Random& random) {
  std::uint64_t habits = 0;
  for (const auto& [habit, odds] :
       {std::pair(by_number, 2U), {silent, 3U}, {if_unchanged, 4U}, {checks, 3U}, {leaves, 12U}}) {
    if (random.one_in(odds)) habits |= habit;
  }
  return habits;
}

Step draw_step(Action action, Random& random, Spread spread) {
  Step step{action};
  if (action >= Action::append && action <= Action::move) step.box = draw_mailbox(random, spread);
  if (action >= Action::set_flags && action <= Action::move) {
    step.pick = draw_messages(random);
    step.habits = draw_habits(random);
  }
  if (action == Action::watch) step.amount = draw_magnitude(random, 6) - 1;
  if (action == Action::set_flags || action == Action::clear_flags) step.amount = random.between(1, 7);
  if (action == Action::expunge) step.amount = random.below(2);
  if (action == Action::copy || action == Action::move) step.to = draw_mailbox(random, spread);
  if (action >= Action::create && action <= Action::remove) step.box = random.pick(passing_mailboxes);
  if (action == Action::rename)
    step.to = std::string(step.box.starts_with('T') ? "U" : "T") + (random.one_in(4) ? "/x" : "");
  if (action == Action::deliver && random.one_in(3)) step.pick = random.below(8);
  if (action == Action::deliver_many) step.pick = random.between(3, 7);
  if (action == Action::scrub && random.one_in(8)) step.pick = 1;
  if ((action == Action::scrub || action == Action::dry_scrub) && random.one_in(3)) step.amount = 3600;
  return step;
}

Step draw_fault(const Faults& faults, Random& random, const Step& next) {
  Step fault{random.pick(faults.kinds), next.action >= Action::deliver_many ? "command" : "server"};
  if (random.one_in(8)) fault.box = "restart";
  fault.pick = draw_magnitude(random, 7) - 1;
  // Right behind an answer is the worst moment for whatever has been left for later.
  if (random.one_in(4)) fault = {.action = fault.action, .box = "answer"};
  if (fault.action >= Action::pause) fault.amount = Faults::draw_milliseconds(random);
  fault.client = next.client;
  fault.server = next.server;
  return fault;
}

// The last step's command dies behind its answer, and its client moves the mail before a cleaner comes.
void outrun_cleaner(Script& script, Random& random) {
  const Step last = script.steps.back();
  script.steps.insert(
      script.steps.end() - 1,
      {.action = Action::kill, .box = "answer", .client = last.client, .server = last.server});
  Step& move = script.steps.emplace_back(last);
  move.action = Action::move;
  move.box = random.pick(lasting_mailboxes);
  move.to = random.pick(lasting_mailboxes);
  move.pick = 255;
  move.wait = 0;
}

void add_cleaner(Script& script, std::uint64_t client, std::uint64_t steps, Random& random) {
  for (std::uint64_t i = 0; i < steps; ++i)
    script.steps.push_back({.action = Action::clean,
                            .pick = random.below(8),
                            .client = client,
                            .server = random.below(script.setup.servers),
                            .wait = random.below(4000),
                            .habits = follows});
}

// Of each client.
std::vector<std::uint64_t> draw_lasting_habits(Random& random, bool is_stormy) {
  std::vector<std::uint64_t> habits(random.between(2, 6));
  for (std::uint64_t& it : habits) {
    if (!random.one_in(3)) it |= qresync;
    if (random.one_in(4)) it |= notify;
    if (!is_stormy || !random.one_in(3)) it |= roams;
  }
  return habits;
}

// A scrub costs as much as dozens of other steps.
Action draw_action(const std::vector<Action>& deck, Random& random) {
  const Action action = random.pick(deck);
  return action >= Action::scrub && action <= Action::sweep && !random.one_in(3) ? Action::clean : action;
}

void draw_place_and_time(Step& step, const Script& script, Spread spread, Random& random) {
  step.server = random.one_in(8) ? random.below(script.setup.servers) : step.client % script.setup.servers;
  step.wait = draw_magnitude(random, 12) - 1;
  if (spread == Spread::hot) return;
  if (random.one_in(8) && step.pick == 0) step.user = random.below(script.users);
  if (random.one_in(50)) step.wait = 1000 * draw_magnitude(random, 21);
}

void make_calm(Script& script) {
  script.calm = 1;
  script.odds = {};
  std::erase_if(script.steps, [](const Step& it) { return it.action >= Action::clean; });
}

Script draw_script(Backend backend, std::uint64_t seed, const Weights& weights, int operations,
                   bool only_inbox) {
  sim::SeededRandom random(sim::SeededRandom::mix(seed));
  // A step that fails shows little, so only a few seeds let many fail.
  const bool is_stormy = random.one_in(12);
  const Faults faults = Faults::draw(random, is_stormy ? 1 : 12);
  Script script{.setup = Setup::draw(backend, random),
                .odds = faults.odds,
                .users = random.one_in(3) ? random.between(2, 3) : 1,
                .seed = seed};
  if (!only_inbox) script.setup.servers = 3;
  if (random.one_in(3)) script.setup.draw_packing(random);
  script.quota = random.one_in(6) ? random.between(1, 40) : 0;
  Spread spread = random.one_in(3) ? Spread::hot : Spread::wide;
  if (only_inbox) spread = Spread::inbox;
  const std::vector<Action> deck = draw_deck(weights, random);
  const std::vector<std::uint64_t> habits = draw_lasting_habits(random, is_stormy);
  const std::uint64_t fault_odds = (is_stormy ? 4UL : 16UL) << random.below(3);
  for (int i = 0; i < operations; ++i) {
    const bool is_first = std::cmp_less(i, habits.size());
    Step step = draw_step(is_first ? Action::deliver : draw_action(deck, random), random, spread);
    if (!only_inbox && i > operations * 9 / 10 && random.one_in(200)) step = {Action::purge};
    step.client = is_first ? static_cast<std::uint64_t>(i) : random.below(habits.size());
    step.habits |= habits[step.client];
    draw_place_and_time(step, script, spread, random);
    if (!faults.kinds.empty() && random.one_in(fault_odds))
      script.steps.push_back(draw_fault(faults, random, step));
    script.steps.push_back(std::move(step));
    if (script.steps.back().action == Action::deliver_many && random.one_in(3))
      outrun_cleaner(script, random);
  }
  if (spread == Spread::hot && !random.one_in(3)) add_cleaner(script, habits.size(), 40, random);
  if (random.one_in(10)) make_calm(script);
  return script;
}

}  // namespace

Script draw_deliveries(Backend backend, std::uint64_t seed) {
  return draw_script(backend, seed,
                     {{Action::deliver, 12},
                      {Action::append, 2},
                      {Action::fetch, 2},
                      {Action::set_flags, 3},
                      {Action::clear_flags, 3},
                      {Action::watch, 2},
                      {Action::scrub, 1}},
                     60, true);
}

// It has few faults, since they only keep the writers from meeting.
Script draw_contention(Backend backend, std::uint64_t seed) {
  sim::SeededRandom random(sim::SeededRandom::mix(seed));
  const Faults faults = Faults::draw(random, 40);
  Script script{.setup = Setup::draw(backend, random),
                .odds = {.rados_timeout = faults.odds.rados_timeout, .demotion = random.between(1, 3)},
                .seed = seed};
  script.setup.servers = 2;
  const std::vector<Action> deck = draw_deck({{Action::append, 3},
                                              {Action::set_flags, 2},
                                              {Action::expunge, 2},
                                              {Action::copy, 1},
                                              {Action::move, 3},
                                              {Action::deliver_many, 1}},
                                             random);
  const std::uint64_t clients = random.between(3, 6);
  for (int i = 0; i < 60; ++i) {
    Step& step = script.steps.emplace_back(draw_step(random.pick(deck), random, Spread::hot));
    step.client = random.below(clients);
    step.server = step.client % 2;
    step.habits = (step.habits & ~std::uint64_t{leaves}) | qresync;
  }
  for (std::uint64_t cleaner = random.between(1, 3); cleaner > 0; --cleaner)
    add_cleaner(script, clients + cleaner, 40, random);
  return script;
}

Script draw_everything(Backend backend, std::uint64_t seed) {
  const Weights weights{{Action::deliver, 6},      {Action::append, 3},      {Action::fetch, 1},
                        {Action::set_flags, 6},    {Action::clear_flags, 3}, {Action::expunge, 5},
                        {Action::copy, 3},         {Action::move, 6},        {Action::create, 3},
                        {Action::rename, 1},       {Action::remove, 1},      {Action::list, 1},
                        {Action::deliver_many, 2}, {Action::follow_log, 2},  {Action::scrub, 1},
                        {Action::dry_scrub, 1},    {Action::sweep, 1},       {Action::watch, 4}};
  return draw_script(backend, seed, weights, 200, false);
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
  script.steps.insert(script.steps.end() - 1, {.action = crash.action,
                                               .box = is_command ? "command" : "server",
                                               .pick = crash.step,
                                               .wait = quiet,
                                               .in_writes = crash.in_writes ? 1U : 0U});
  const Step second{.action = crash.action,
                    .box = crash.recovery,
                    .pick = crash.recovery_step,
                    .in_writes = crash.in_writes ? 1U : 0U};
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
          {.action = Action::watch, .box = "INBOX", .habits = qresync},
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
                  {Action::copy, "INBOX", "B", 1},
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
