#include "core/jobs/job.h"

#include <algorithm>
#include <array>

namespace restante::jobs {
namespace {

constexpr std::size_t longest_note = 1000;

constexpr std::array<std::string_view, 9> kinds = {"scrub",          "index-check",   "index-rebuild",
                                                   "quota-recount",  "acl-reconcile", "expunge",
                                                   "mailbox-delete", "purge",         "retention"};
constexpr std::array<std::string_view, 7> states = {"planned", "queued", "running",  "done",
                                                    "drifted", "failed", "cancelled"};

std::string_view name_in(const auto& names, auto value) {
  return std::to_underlying(value) < names.size() ? names.at(std::to_underlying(value)) : "unknown";
}

template <class Value>
std::optional<Value> value_in(const auto& names, std::string_view name) {
  const auto* const found = std::ranges::find(names, name);
  return found == names.end() ? std::nullopt : std::optional(static_cast<Value>(found - names.begin()));
}

}  // namespace

std::string_view name_of(Kind kind) { return name_in(kinds, kind); }
std::string_view name_of(State state) { return name_in(states, state); }
std::vector<std::string> kind_names() { return {kinds.begin(), kinds.end()}; }
std::vector<std::string> state_names() { return {states.begin(), states.end()}; }
std::optional<Kind> kind_named(std::string_view name) { return value_in<Kind>(kinds, name); }
std::optional<State> state_named(std::string_view name) { return value_in<State>(states, name); }

void Checkpoint::note(std::string_view text) {
  if (notes.size() < most_notes) notes.emplace_back(text.substr(0, longest_note));
}

}  // namespace restante::jobs
