// The tests that look beyond the message: environment (RFC 5183) and duplicate (RFC 7352).

#include "core/sieve/language/language.h"

namespace restante::sieve {
namespace {

constexpr std::uint64_t usual_seconds = 12 * 3600;
constexpr std::uint64_t most_seconds = 7 * 24 * 3600;

Result<bool> test_environment(Run& run, const Node& node) {
  const Situation& situation = run.situation;
  std::map<std::string, std::string> items = situation.environment;
  items.insert({{"name", "Restante"},
                {"host", situation.hostname},
                {"domain", situation.hostname.substr(situation.hostname.find('.') + 1)},
                {"location", situation.is_imap_event ? "MS" : "MDA"},
                {"phase", situation.is_imap_event ? "post" : "during"}});
  TRY(run.work.spend(Work::step * items.size()));
  const auto item = items.find(TRY(run.text(node.arguments.front())));
  if (item == items.end()) return false;
  return run.match(node, [&](Matcher& matcher) {
    return item->second.empty() && matcher.is_counting() ? Result<void>() : matcher.offer(item->second);
  });
}

Result<bool> test_duplicate(Run& run, const Node& node) {
  if (run.situation.is_imap_event) return fail(Errc::invalid, "duplicate is only for arriving mail");
  TRY(run.work.spend(run.header->bytes().size()));
  const std::string of_field = run.header->first(TRY(run.tag_text(node, "header", "Message-ID"))).text();
  const std::string id = TRY(run.tag_text(node, "uniqueid", of_field));
  const std::uint64_t seconds = node.has("seconds") ? node.tag("seconds")->number : usual_seconds;
  if (id.empty() || seconds == 0) return false;

  Mark mark{.period = std::chrono::seconds(std::min(seconds, most_seconds))};
  mark.key = TRY(run.tag_text(node, "handle")) + '\0' + id;
  const bool is_duplicate = TRY(run.host.has_seen(mark.key));
  if ((!is_duplicate || node.has("last")) && std::ranges::count(run.seen, mark.key, &Mark::key) == 0)
    run.seen.push_back(std::move(mark));
  if (++run.duplicate_tests > max_actions)
    return fail(Errc::too_large, "a message gets at most 32 duplicate tests");
  return is_duplicate;
}

}  // namespace

Definitions situation_definitions() {
  return {
      {.name = "environment",
       .capability = "environment",
       .tags = comparison_tags(),
       .parameters = {a_string, a_list},
       .test = test_environment},
      {.name = "duplicate",
       .capability = "duplicate",
       .tags = {{"handle", a_string},
                {"header", a_string, "", "id"},
                {"uniqueid", a_string, "", "id"},
                {"seconds", a_number},
                {"last"}},
       .test = test_duplicate},
  };
}

}  // namespace restante::sieve
