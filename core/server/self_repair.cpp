#include "core/server/self_repair.h"

#include "core/mail/account/identity.h"
#include "core/repair/salvage/directory_salvage.h"
#include "core/repair/salvage/structure.h"
#include "core/server/maintenance.h"

namespace restante::server {
namespace {

constexpr std::size_t max_places = 1024;
constexpr Duration rest_after_damage = 5s;
constexpr Duration rest_after_nothing = 10min;  // A message whose bytes are damaged is met again and again.

}  // namespace

SelfRepair::SelfRepair(mail::Context& context, const search::Options& search)
    : context_(context), search_(search) {
  context.damage_listener() = [this](const Place& place) {
    std::erase_if(resting_, [now = deadline_in(0s)](const auto& it) { return it.second <= now; });
    if (resting_.contains(place) || wanted_.size() + resting_.size() >= max_places) return;
    wanted_.insert(place);
    noted_.wake_all();
  };
}

void SelfRepair::run() {
  Log& log = context_.ports().log;
  while (noted_.wait_until([this] { return !wanted_.empty(); }) && !is_cancelled()) {
    const Place place = *wanted_.begin();
    repair::Report report(true, [&](const repair::Finding& it) { log_finding(log, it); });
    report.add_failure(place ? place->hex() : "",
                       tolerate(Errc::cancelled, tolerate(Errc::no_account, mend(place, report))));
    wanted_.erase(place);
    resting_[place] = deadline_in(report.found() > 0 ? rest_after_damage : rest_after_nothing);
  }
}

Result<void> SelfRepair::mend(const Place& place, repair::Report& report) {
  if (!place) return check_directory(context_, false, report);
  mail::Account account(context_, *place);
  const Result<mail::AccountHeader> header = account.read_header();
  TRY(tolerate(Errc::corrupt, header));
  const std::string name =
      header ? header->name : TRY(mail::read_identity(context_.store(), *place)).value_or("");
  if (name.empty()) return {};  // It has been purged.
  return with_object_owners(context_, search_, [&](mail::ObjectOwners object_owners) -> Result<void> {
    TRY(check_structure(account, name, object_owners, report));
    return context_.store().sync();
  });
}

}  // namespace restante::server
