#include "scenarios/harness/script.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "io/text.h"

namespace restante::scenarios {
namespace {

using Action = Step::Action;

constexpr std::array action_names = {
    "deliver",    "append",    "fetch",  "watch",       "set_flags",  "clear_flags",  "expunge",
    "copy",       "move",      "create", "rename",      "remove",     "list",         "deliver_many",
    "follow_log", "clean",     "scrub",  "dry_scrub",   "sweep",      "purge",        "kill",
    "power_cut",  "terminate", "pause",  "clock_ahead", "clock_back", "fill_storage", "mute",
    "deafen",     "step",      "fault",  "phase",       "reseed"};
constexpr std::array habit_names = {"qresync", "notify", "by_number", "silent", "if_unchanged",
                                    "checks",  "leaves", "roams",     "follows"};
constexpr std::array fault_targets = {"server", "restart", "answer", "command", "deliver",
                                      "follow", "clean",   "scrub",  "purge"};
constexpr std::uint64_t end_of_time = INT64_MAX;

// Calls `visit(name, field, least, most)` for each number of the script.
void for_each_setting(auto& script, const auto& visit) {
  constexpr std::uint64_t any = UINT32_MAX;
  auto& limits = script.setup.limits;
  auto& embedded = script.setup.embedded;
  visit("servers", script.setup.servers, 1, 16);
  visit("users", script.users, 1, 16);
  visit("quota", script.quota, 0, any);
  visit("calm", script.calm, 0, 1);
  visit("seed", script.seed, 0, UINT64_MAX);
  visit("complete_until", script.complete_until, 0, end_of_time);
  visit("chunk_bytes", limits.chunk_bytes, 1, 4 << 20);
  visit("shard_uids", limits.shard_uids, 1, any);
  visit("directory_shards", limits.directory_shards, 1, 4096);
  visit("fold_at", limits.fold_at, 1, any);
  visit("max_tail", limits.max_tail, 1, any);
  visit("fold_bytes", limits.fold_bytes, 1, any);
  visit("log_entries", limits.log_entries, 1, any);
  visit("vanished_entries", limits.vanished_entries, 1, any);
  visit("scanned_uids", limits.scanned_uids, 1, any);
  visit("batch_messages", limits.batch_messages, 1, any);
  visit("page_blobs", limits.page_blobs, 1, any);
  visit("cached_objects", limits.cached_objects, 1, any);
  visit("linger", limits.linger, 0, any);
  visit("undo_time", limits.undo_time, 0, INT64_MAX);
  visit("removed_page_bytes", limits.removed_page_bytes, 1, any);
  visit("removed_record_bytes", limits.removed_record_bytes, 1, any);
  visit("history_page_events", limits.history_page_events, 1, any);
  visit("history_bytes", limits.history_bytes, 1, any);
  visit("packs", script.setup.search.packs, 0, 1);
  visit("batch_changes", script.setup.search.batch_changes, 1, any);
  visit("batch_delay", script.setup.search.delay, 0, any);
  visit("pack_bytes", limits.pack_bytes, 1, 4 << 20);
  visit("block_bytes", limits.block_bytes, 1, 4 << 20);
  visit("packed_blob_bytes", limits.packed_blob_bytes, 0, 32 << 20);
  visit("pack_at", limits.pack_at, 1, any);
  visit("merge_at", limits.merge_at, 2, any);
  visit("cached_block_bytes", limits.cached_block_bytes, 0, any);
  visit("reserve_bytes", embedded.reserve_bytes, 0, any);
  visit("inline_bytes", embedded.inline_bytes, 0, any);
  visit("backlog_bytes", embedded.backlog_bytes, 0, any);
  visit("tidy_delay", embedded.tidy_delay, 0, any);
  visit("log_bytes", embedded.log_bytes, 4096, any);
  visit("log_block_bytes", embedded.log_block_bytes, 64, 4096);
  visit("log_lifetime", embedded.log_lifetime, 0, INT64_MAX);
  visit("disk_error", script.odds.disk_error, 0, any);
  visit("disk_stall", script.odds.disk_stall, 0, any);
  visit("connection_reset", script.odds.connection_reset, 0, any);
  visit("network_stall", script.odds.network_stall, 0, any);
  visit("rados_timeout", script.odds.rados_timeout, 0, any);
  visit("rados_stall", script.odds.rados_stall, 0, any);
  visit("fault_point", script.odds.fault_point, 0, any);
  visit("demotion", script.odds.demotion, 0, any);
}

auto numbers_of(auto& step) {
  return std::array{std::pair("pick", &step.pick),           std::pair("amount", &step.amount),
                    std::pair("client", &step.client),       std::pair("server", &step.server),
                    std::pair("user", &step.user),           std::pair("wait", &step.wait),
                    std::pair("in_writes", &step.in_writes), std::pair("at", &step.at)};
}

std::uint64_t number_of(std::uint64_t number) { return number; }
std::uint64_t number_of(Duration duration) { return static_cast<std::uint64_t>(duration.count()); }

std::string_view take_word(std::string_view& text) {
  const std::string_view word = text.substr(0, text.find_first_of(" \t"));
  text = trim(text.substr(word.size()));
  return word;
}

bool parse_item(std::string_view list, std::string_view item, Step& step) {
  if (const auto* const habit = std::ranges::find(habit_names, item);
      list == "habits" && habit != habit_names.end()) {
    step.habits |= 1U << (habit - habit_names.begin());
    return true;
  }
  const auto letter = parse_number<std::uint32_t>(item);
  return list == "letters" && letter > 0U && step.letters.insert(*letter).second;
}

Result<void> parse_field(std::string_view word, Step& step) {
  const std::string_view name = word.substr(0, word.find('='));
  const std::string_view value = word.substr(std::min(name.size() + 1, word.size()));
  if (name == "box" || name == "to") {
    (name == "box" ? step.box : step.to) = value;
    return {};
  }
  if (name == word && step.action >= Step::Action::step) {
    step.box = name;
    return {};
  }
  for (const auto& [known, field] : numbers_of(step)) {
    if (name != known) continue;
    const auto number = parse_number<std::uint64_t>(value);
    const std::uint64_t most = name == "at" ? end_of_time : UINT32_MAX;
    if (!number || *number > most)
      return fail(Errc::invalid, fmt::format("{} takes a number from 0 to {}", name, most));
    *field = *number;
    return {};
  }
  if (!value.empty() && std::ranges::all_of(std::views::split(value, ','), [&](const auto& item) {
        return parse_item(name, {item.begin(), item.end()}, step);
      }))
    return {};
  if (name == "habits")
    return fail(Errc::invalid, fmt::format("habits takes some of {}", fmt::join(habit_names, ",")));
  if (name == "letters") return fail(Errc::invalid, "letters takes different numbers from 1 on, such as 1,3");
  return fail(Errc::invalid, fmt::format("{:?} is no field of a step", word));
}

Result<void> check_step(const Step& step) {
  if (step.is_fault() && std::ranges::count(fault_targets, step.box) == 0)
    return fail(Errc::invalid, fmt::format("{} needs a process in box=, one of {}", step.verb(),
                                           fmt::join(fault_targets, ", ")));
  if (step.action >= Action::append && step.action <= Action::remove && step.box.empty())
    return fail(Errc::invalid, fmt::format("{} needs a mailbox in box=", step.verb()));
  if ((step.action == Action::copy || step.action == Action::move || step.action == Action::rename) &&
      step.to.empty())
    return fail(Errc::invalid, fmt::format("{} needs a mailbox in to=", step.verb()));
  return {};
}

Result<void> parse_line(std::string_view line, Script& script) {
  const std::string_view word = take_word(line);
  if (const auto* const action = std::ranges::find(action_names, word); action != action_names.end()) {
    Step& step =
        script.steps.emplace_back(Step{.action = static_cast<Step::Action>(action - action_names.begin())});
    while (!line.empty()) TRY(parse_field(take_word(line), step));
    return check_step(step);
  }
  if (word == "scenario") {
    script.scenario = line;
    return {};
  }
  if (word == "store") {
    if (line != "rados" && line != "embedded") return fail(Errc::invalid, "store takes rados or embedded");
    script.setup.backend = line == "rados" ? Backend::rados : Backend::embedded;
    return {};
  }
  Result<void> parsed = fail(Errc::invalid, fmt::format("{:?} is neither a step nor a setting", word));
  for_each_setting(
      script, [&]<class T>(std::string_view name, T& field, std::uint64_t least, std::uint64_t most) {
        if (name != word) return;
        const auto number = parse_number<std::uint64_t>(line);
        parsed = fail(Errc::invalid, fmt::format("{} takes a number from {} to {}", name, least, most));
        if (!number || *number < least || *number > most) return;
        field = static_cast<T>(*number);
        parsed = {};
      });
  return parsed;
}

}  // namespace

std::string_view Step::verb() const { return action_names.at(std::to_underlying(action)); }

std::string Step::text() const {
  std::string line(verb());
  if (!box.empty()) line += (action >= Action::step ? " " : " box=") + box;
  if (!to.empty()) line += " to=" + to;
  if (!letters.empty()) line += fmt::format(" letters={}", fmt::join(letters, ","));
  std::vector<std::string_view> names;
  for (std::size_t i = 0; i < habit_names.size(); ++i) {
    if ((habits >> i & 1) != 0) names.emplace_back(habit_names.at(i));
  }
  if (!names.empty()) line += fmt::format(" habits={}", fmt::join(names, ","));
  for (const auto& [name, field] : numbers_of(*this)) {
    if (*field != 0) line += fmt::format(" {}={}", name, *field);
  }
  return line;
}

std::size_t Script::length() const {
  return static_cast<std::size_t>(std::ranges::count_if(steps, &Step::can_go));
}

sim::Itinerary Script::itinerary() const {
  sim::Itinerary planned{.complete_until = Duration(complete_until)};
  for (const Step& it : steps) {
    const Duration time(it.at);
    if (it.action == Step::Action::step) planned.steps[it.box] = time;
    if (it.action == Step::Action::fault) planned.faults.emplace(time, it.box);
    if (it.action == Step::Action::phase) planned.phases[it.box] = time;
    if (it.action == Step::Action::reseed) planned.reseeds[time] = it.amount;
  }
  return planned;
}

void Script::add(const sim::Itinerary& travelled) {
  for (const auto& [name, time] : travelled.phases)
    steps.push_back({.action = Action::phase, .box = name, .at = number_of(time)});
  for (const auto& [name, time] : travelled.steps)
    steps.push_back({.action = Action::step, .box = name, .at = number_of(time)});
  for (const auto& [time, kind] : travelled.faults)
    steps.push_back({.action = Action::fault, .box = kind, .at = number_of(time)});
  for (const auto& [time, course] : travelled.reseeds)
    steps.push_back({.action = Action::reseed, .amount = course, .at = number_of(time)});
  std::ranges::stable_sort(steps, {}, &Step::at);
  complete_until = end_of_time;
}

Result<Script> Script::parse(std::string_view text) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  Script script;
  for (int number = 1; !text.empty(); ++number) {
    const std::string_view raw = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(raw.size() + 1, text.size()));
    if (raw.find('\r') < raw.size() - 1)
      return fail(Errc::invalid, "its lines end in CR alone, or it is UTF-16");
    const std::string_view line = trim(raw.substr(0, raw.find_first_of("#\r")));
    if (line.empty()) continue;
    if (const Result<void> parsed = parse_line(line, script); !parsed)
      return fail(fmt::format("line {}", number), parsed.error());
  }
  if (script.steps.empty() && script.scenario.empty()) return fail(Errc::invalid, "it has no steps");
  if (!script.scenario.empty() &&
      std::ranges::any_of(script.steps, [](const Step& it) { return it.action < Step::Action::step; }))
    return fail(Errc::invalid,
                "a script that names a scenario can only have the lines step, fault, phase and reseed");
  return script;
}

std::string Script::text() const {
  std::map<std::string_view, std::uint64_t> defaults;
  const Script plain;
  for_each_setting(plain, [&](std::string_view name, const auto& field, auto, auto) {
    defaults[name] = number_of(field);
  });
  std::string text = setup.backend == Backend::rados ? "store rados\n" : "store embedded\n";
  if (!scenario.empty()) text = fmt::format("scenario {}\n", scenario);
  for_each_setting(*this, [&](std::string_view name, const auto& field, auto, auto) {
    if (number_of(field) != defaults[name] &&
        (scenario.empty() || name == "seed" || name == "complete_until"))
      text += fmt::format("{} {}\n", name, number_of(field));
  });
  text += '\n';
  for (const Step& step : steps) text += step.text() + '\n';
  return text;
}

}  // namespace restante::scenarios
