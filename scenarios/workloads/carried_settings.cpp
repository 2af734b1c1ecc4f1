// An old site keeps changing a mailbox's rights and a user's scripts, often back to what they were, and runs
// of a move are cut short. Once a run has succeeded, the account has just what the old site has. What its
// user then changes here outlasts the later runs. At times damage takes the notes of the earlier ones.

#include <fmt/ranges.h>

#include "core/mail/account/directory.h"
#include "core/mail/account/registry.h"
#include "core/mail/sharing/sharing.h"
#include "core/migrate/settings.h"
#include "core/transfer/import_journal.h"
#include "scenarios/harness/nemesis.h"
#include "scenarios/workloads/workloads.h"

namespace restante::scenarios::carried_settings_workload {
namespace {

constexpr int rounds = 6;
const mail::StoredScript own_script{"spare", "# The user's own."};

class CarriedSettings : Pinned {
 public:
  CarriedSettings(sim::World& world, Cluster& cluster)
      : world_(world), random_(world.workload()), cluster_(cluster) {}

  Result<void> set_up() {
    TRY(cluster_.wait_until_ready());
    return cluster_.run_anywhere("user-add", [this](mail::Context& context) -> Result<void> {
      account_ = TRY(mail::Directory(context).add("kim", "hash")).account;
      for (const char* name : {"lee", "max"})
        grantees_.push_back({TRY(mail::Directory(context).add(name, "hash")).account});
      grantees_.push_back({mail::anyone});
      return {};
    });
  }

  Result<void> run(Nemesis& nemesis) {
    for (int round = 0; round < rounds; ++round) {
      if (!world_.takes_step("move")) continue;
      change_old_site();
      (void)report_violation(world_, in_account("move", &CarriedSettings::move));
      TRY(sleep_for(3h));  // Every write that is still under way lands.
    }
    nemesis.stop_faults();
    change_old_site();
    TRY(move_and_judge());
    if (random_.one_in(4)) {
      TRY(in_account("damage", &CarriedSettings::lose_notes));
      TRY(move_and_judge());
    }
    TRY(in_account("user", &CarriedSettings::edit_here));
    return move_and_judge();
  }

 private:
  Result<void> in_account(const std::string& name, Result<void> (CarriedSettings::*step)(mail::Account&)) {
    return cluster_.run_anywhere(name, [&](mail::Context& context) {
      mail::Account account(context, account_);
      return (this->*step)(account);
    });
  }

  void change_old_site() {
    for (migrate::MailboxWishes::Grantee& it : grantees_)
      it.rights.bits = static_cast<std::uint32_t>(random_.below(3));
    scripts_ = {.all = {{own_script.name, "# As at first."}}};
    if (random_.one_in(2))
      scripts_.all.insert(scripts_.all.begin(), {"main", fmt::format("# {}", random_.below(2))});
    if (random_.one_in(2)) scripts_.active = scripts_.all.front().name;
  }

  Result<std::vector<migrate::SettingGroup>> groups_of(mail::Account& account) const {
    std::vector<migrate::SettingGroup> groups;
    const mail::MailboxEntry inbox = TRY(account.read_entry(mail::MailboxRef::inbox_of(account_).id));
    groups.push_back(TRY(migrate::mailbox_settings(account, inbox, {folder_, grantees_})));
    groups.push_back(TRY(migrate::script_settings(account, scripts_)));
    return groups;
  }

  Result<void> move(mail::Account& account) {
    transfer::Report report;
    TRY(carry(account, TRY(groups_of(account)), report));
    return report.counts.failures == 0 ? Result<void>() : fail(Errc::io, "a setting has not come");
  }

  Result<void> move_and_judge() {
    TRY(cluster_.reboot());
    TRY(in_account("move", &CarriedSettings::move));
    TRY(cluster_.reboot());
    return in_account("judge", &CarriedSettings::judge);
  }

  Result<void> lose_notes(mail::Account& account) {
    mail::FrontEndIndex index(account, transfer::transfer_index);
    Kv::Changes losses;
    TRY(index.for_each_page([&](const KeyValues& page) -> Result<void> {
      for (const auto& [key, value] : page) losses[key] = std::nullopt;
      return {};
    }));
    has_lost_notes_ = true;
    return index.write(losses);
  }

  Result<void> edit_here(mail::Account& account) {
    is_edited_here_ = true;
    return put_script(account, own_script, false);
  }

  Result<void> judge(mail::Account& account) {
    for (migrate::SettingGroup& group : TRY(groups_of(account))) {
      for (auto& [key, value] : group.there) {
        if (is_edited_here_ && key.ends_with(own_script.name)) value = own_script.text;
      }
      if (group.here != group.there)
        return violation("{} has {} here and should have {}{}", group.place, group.here, group.there,
                         has_lost_notes_ ? ", after damage" : "");
    }
    return {};
  }

  sim::World& world_;
  Random& random_;
  Cluster& cluster_;
  mail::AccountId account_;
  migrate::FolderSurvey folder_;
  std::vector<migrate::MailboxWishes::Grantee> grantees_;
  mail::Scripts scripts_;
  bool has_lost_notes_ = false;
  bool is_edited_here_ = false;
};

}  // namespace

Result<void> direct(Backend backend, sim::Process& director) {
  return direct_under_nemesis<CarriedSettings>(backend, director);
}

}  // namespace restante::scenarios::carried_settings_workload
