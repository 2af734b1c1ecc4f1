#include "scenarios/checks/linearizability.h"
#include "scenarios/harness/script.h"
#include "scenarios/scenario.h"

namespace restante::scenarios {
namespace {

using Request = History::NameRequest;

struct Registry {
  auto operator<=>(const Registry&) const = default;

  bool rename(const std::string& from, const std::string& to) {
    std::map<std::string, std::uint32_t> moved;
    std::map<std::string, std::uint32_t> rest;
    for (const auto& [name, validity] : names) {
      (name + '/').starts_with(from + '/') ? moved[to + name.substr(from.size())] = validity
                                           : rest[name] = validity;
    }
    if (moved.empty() || names.contains(to)) return false;
    rest.merge(moved);
    if (moved.empty()) names = std::move(rest);
    return moved.empty();
  }

  bool look_up(const std::string& name, std::uint32_t validity) {
    if (!names.contains(name)) return false;
    if (names[name] == 0 && used.insert(validity).second) names[name] = validity;
    return names[name] == validity;
  }

  bool explains(const Request& request) {
    switch (request.kind) {
      case Request::Kind::create:
        return names.try_emplace(request.name).second != request.refused;
      case Request::Kind::rename:
        return rename(request.name, request.to) != request.refused;
      case Request::Kind::remove:
        return (names.erase(request.name) > 0) != request.refused;
      case Request::Kind::look_up:
        return request.refused ? !names.contains(request.name) : look_up(request.name, request.uid_validity);
      default:
        return std::ranges::equal(names, request.names, {}, [](const auto& entry) { return entry.first; });
    }
  }

  std::map<std::string, std::uint32_t> names;  // To the UIDVALIDITY, or 0 until someone has seen it.
  std::set<std::uint32_t> used;
};

}  // namespace

Result<void> judge_names(const History& history) {
  Linearizer<Registry> order;
  for (const Request& request : history.name_requests) {
    if (!request.span.is_answered() && request.kind >= Request::Kind::look_up) continue;
    order.add(
        request.span, [&request](Registry& registry) { return registry.explains(request); }, history.settled);
  }
  Registry start;
  for (const char* name : lasting_mailboxes) start.names[name];
  if (!order.explains_from(start))
    return violation("no order of CREATE, RENAME and DELETE explains the mailboxes");
  return {};
}

}  // namespace restante::scenarios
