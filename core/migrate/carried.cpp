#include "core/migrate/carried.h"

#include <ranges>

#include "core/transfer/digest.h"
#include "core/transfer/import_journal.h"

namespace restante::migrate {
namespace {

// What the old site had at the last run.
struct Carried {
  static constexpr codec::Format format{"carried settings", 1};
  static auto fields(auto& self) { return std::tie(self.digests, self.unsettled); }
  bool operator==(const Carried&) const = default;

  std::map<std::string, mail::BlobId> digests;
  std::set<std::string> unsettled;  // A run was about to apply these, and may have.
};

const std::string notes_stem = transfer::bookmark_sign + std::string("carried");

std::string note_key(const std::string& group_id) { return notes_stem + '/' + group_id; }

auto value_in(const auto& values, const std::string& key) {
  const auto found = values.find(key);
  return found == values.end() ? std::nullopt : std::optional(found->second);
}

struct Plan {
  Carried before;
  Carried after;
  std::vector<std::string> changes;  // In the order in which they are applied.
};

std::optional<std::string> why_unread(const SettingGroup& group, const std::string& key) {
  for (const auto& [prefix, reason] : group.unread) {
    if (key.starts_with(prefix) && !group.there.contains(key)) return reason;
  }
  return std::nullopt;
}

// The next run then compares with the last one that could read it.
void keep_note(Plan& plan, const std::string& key) {
  if (const std::optional<mail::BlobId> digest = value_in(plan.before.digests, key))
    plan.after.digests[key] = *digest;
  if (plan.before.unsettled.contains(key)) plan.after.unsettled.insert(key);
}

Plan plan_for(const SettingGroup& group, Carried before, transfer::Report& report) {
  Plan plan{std::move(before)};
  std::set<std::string> keys = plan.before.unsettled;
  for (const auto& [key, value] : group.there) plan.after.digests[key] = transfer::key_of(value);
  for (const Carried* side : {&plan.before, &plan.after})
    std::ranges::copy(std::views::keys(side->digests), std::inserter(keys, keys.end()));
  std::vector<std::string> removals;
  for (const std::string& key : keys) {
    if (const std::optional<std::string> reason = why_unread(group, key)) {
      keep_note(plan, key);
      report.shortfall(group.place, key + " cannot be read, and stays as it is here: " + *reason);
      continue;
    }
    if (value_in(group.there, key) == value_in(group.here, key)) continue;
    if (plan.before.unsettled.contains(key) ||
        value_in(plan.before.digests, key) != value_in(plan.after.digests, key)) {
      (group.there.contains(key) ? plan.changes : removals).push_back(key);
    } else {
      report.notice(group.place, key + " has been changed here, and stays so");
    }
  }
  plan.changes.insert(plan.changes.end(), removals.rbegin(), removals.rend());
  return plan;
}

}  // namespace

//   After    Durable                          The next run
//   1 note   which settings are to change     makes those as they are there by then
//   2 apply  and their new values             the same
//   3 note   and what the old site has now    brings what differs from that
//
// Without step 1, a right that the old site revokes after step 2 would look as if it had been given here.
Result<void> carry(mail::Account& account, std::span<const SettingGroup> groups, transfer::Report& report) {
  mail::FrontEndIndex index(account, transfer::transfer_index);
  const KeyValues notes = TRY(index.read(notes_stem));
  std::vector<Plan> plans;
  Kv::Changes announced;
  for (const SettingGroup& group : groups) {
    const std::optional<std::string> note = value_in(notes, note_key(group.id));
    Plan& plan =
        plans.emplace_back(plan_for(group, note ? TRY(codec::decode<Carried>(*note)) : Carried(), report));
    plan.before.unsettled.insert(plan.changes.begin(), plan.changes.end());
    if (!plan.changes.empty()) announced[note_key(group.id)] = codec::encode(plan.before);
  }
  if (!announced.empty()) TRY(index.write(announced));

  Kv::Changes settled;
  for (auto next = plans.begin(); const SettingGroup& group : groups) {
    Plan& plan = *next++;
    for (const std::string& key : plan.changes) {
      if (const Result<void> applied = group.apply(key); !applied) {
        report.shortfall(group.place, key + ": " + applied.error().message);
        plan.after.unsettled.insert(key);
      }
    }
    if (plan.after != plan.before) settled[note_key(group.id)] = codec::encode(plan.after);
  }
  if (settled.empty()) return {};
  TRY(index.write(settled));
  return account.context().store().sync();
}

Result<bool> has_carried(mail::Account& account, const std::string& group_id) {
  return TRY(mail::FrontEndIndex(account, transfer::transfer_index).read(notes_stem))
      .contains(note_key(group_id));
}

}  // namespace restante::migrate
