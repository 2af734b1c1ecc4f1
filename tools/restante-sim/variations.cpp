#include "tools/restante-sim/variations.h"

#include "scenarios/scenario.h"

namespace restante::simulator {
namespace {

using scenarios::draw_magnitude;
using scenarios::Script;
using scenarios::Step;
using Action = Step::Action;

// The cause mostly lies just before the end, and needs little of what came earlier. Returns the time of the
// first that goes.
std::uint64_t drop_some(std::vector<Step>& steps, Random& random) {
  std::vector<Step> candidates;
  std::ranges::copy_if(steps, std::back_inserter(candidates), &Step::is_work);
  const Step victim = random.pick(candidates);
  const std::uint64_t odds = 2ULL << random.below(3);
  const std::uint64_t work = candidates.size();
  const std::uint64_t early = work - std::min(work, random.between(2, 16));
  const std::uint64_t way = work > 24 && random.one_in(2) ? 0 : random.below(4);
  std::uint64_t place = 0;
  std::uint64_t first = victim.at;
  std::erase_if(steps, [&](const Step& it) {
    if (!it.is_work()) return false;
    const bool goes =
        it == victim || std::array{place++ < early && !random.one_in(4 * odds), random.one_in(odds),
                                   it.action == victim.action && it.box == victim.box, false}
                            .at(way);
    if (goes) first = std::min(first, it.at);
    return goes;
  });
  return first;
}

// All but those with the letter, and some that begin near them.
std::uint64_t drop_strangers(std::vector<Step>& steps, std::uint64_t letter, Random& random) {
  std::set<std::uint64_t> times;
  for (const Step& it : steps) {
    if (it.letters.contains(letter)) times.insert(it.at);
  }
  const std::uint64_t reach = 1000 * draw_magnitude(random, 10);
  const std::uint64_t odds = 1ULL << random.below(4);
  std::uint64_t first = UINT64_MAX;
  std::erase_if(steps, [&](const Step& it) {
    const auto next = times.lower_bound(it.at - std::min(it.at, reach));
    const bool is_near = next != times.end() && *next <= it.at + reach;
    const bool goes =
        it.is_work() && !it.letters.contains(letter) && !(is_near && (it.is_fault() || random.one_in(odds)));
    if (goes) first = std::min(first, it.at);
    return goes;
  });
  return first;
}

// With fewer steps before it, an operation takes another course, and a fault at its old time would miss it.
void aim_faults_anew(Script& script, Random& random) {
  std::map<std::uint64_t, std::uint64_t> last_begun;  // By server.
  for (Step& it : script.steps) {
    if (it.is_work() && !it.is_fault()) last_begun[it.server] = it.at;
    if (!it.is_fault() || !last_begun.contains(it.server)) continue;
    it.at = last_begun.at(it.server);
    it.pick = draw_magnitude(random, 6) - 1;
  }
  for (std::uint64_t* odds : {&script.odds.rados_timeout, &script.odds.disk_error, &script.odds.fault_point})
    *odds = std::min(*odds, 16UL << random.below(3));
  std::ranges::stable_sort(script.steps, {}, &Step::at);
}

// Steps that have met because one was stalled can also meet by beginning together.
void move_together(std::vector<Step>& steps, Random& random) {
  const std::uint64_t longest_gap = 500 * draw_magnitude(random, 5);
  std::uint64_t before = 0;
  std::uint64_t saved = 0;
  for (Step& it : steps) {
    if (!it.is_work()) continue;
    const std::uint64_t gap = before == 0 ? 0 : it.at - before;
    saved += gap - std::min(gap, random.below(longest_gap));
    before = std::exchange(it.at, it.at - saved);
  }
}

}  // namespace

void reschedule(Script& script, std::uint64_t time, std::uint64_t schedule) {
  std::erase_if(script.steps, [time](const Step& it) {
    return (it.action == Action::fault || it.action == Action::reseed) && it.at >= time;
  });
  script.steps.push_back({.action = Action::reseed, .amount = schedule, .at = time});
  script.complete_until = std::min(script.complete_until, std::max(time, 1UL));
}

Script draw_variation(const Script& script, std::uint64_t letter, Random& random) {
  Script varied = script;
  std::uint64_t from = letter != 0 && script.scenario.empty() && random.one_in(2)
                           ? drop_strangers(varied.steps, letter, random)
                           : UINT64_MAX;
  if (from == UINT64_MAX) from = drop_some(varied.steps, random);
  if (script.complete_until > 0 && random.one_in(2)) {
    aim_faults_anew(varied, random);
    from = 0;
  }
  if (script.complete_until > 0 && random.one_in(2)) {
    move_together(varied.steps, random);
    varied.odds.disk_stall = varied.odds.network_stall = varied.odds.rados_stall = 0;
    varied.odds.demotion = random.between(1, 3);
    from = 0;
  }
  reschedule(varied, from, random.between(1, UINT32_MAX));
  if (random.one_in(4)) varied.complete_until = script.complete_until;  // No fresh faults.
  return varied;
}

}  // namespace restante::simulator
