#include "core/repair/store_checks.h"

#include "core/coord/listing.h"
#include "core/coord/salvage.h"
#include "core/coord/tallied_read.h"
#include "core/mail/account/address_table.h"
#include "core/mail/format/upgrade.h"
#include "core/repair/salvage/directory_salvage.h"

namespace restante::repair {
namespace {

Result<void> check_shared_object(mail::Context& context, const ObjectId& object, Report& report) {
  if (object.name.starts_with(mail::directory_head().name) || object == mail::AddressTable::object())
    return {};
  ObjectStore& store = context.store();
  const bool is_guarded = object.name == "servers" || object.name.starts_with("kv.");
  if (!is_guarded) {
    if (TRY(coord::find_damaged_keys(store, object, false)).empty()) return {};
    report.add({"", "damaged_record", object.space + '/' + object.name + " has damaged values"},
               [&]() -> Result<void> {
                 TRY(coord::find_damaged_keys(store, object, true));
                 return {};
               });
    return {};
  }
  const Result<void> inspected = tolerate(Errc::not_found, coord::inspect(store, object));
  if (!failed_with(inspected, Errc::corrupt)) return inspected;
  report.add({"", "damaged_record", inspected.error().message}, [&] {
    return coord::salvage(store, context.ports().random, object,
                          [](coord::Remains& remains) { return !remains.is_whole(); });
  });
  return {};
}

}  // namespace

Result<void> check_store(mail::Context& context, bool from_nothing, Report& report,
                         std::set<std::uint8_t>* flawed_parts) {
  for (std::uint8_t part = 0; part < ObjectStore::scrub_parts; ++part) {
    for (const StoreFlaw& flaw : TRY(context.store().scrub(part, report.repairs()))) {
      if (flawed_parts != nullptr && report.repairs() && !flaw.repaired) {
        flawed_parts->insert(part);
      } else {
        report.add({"", flaw.kind, flaw.detail, flaw.repaired});
      }
    }
  }
  const Result<void> marked = context.format().check_markers();
  TRY(tolerate(Errc::corrupt, marked));
  if (!marked)
    report.add({"", "damaged_record", marked.error().message},
               [&] { return context.format().write_markers(); });
  return check_directory(context, from_nothing, report);
}

Result<void> check_store_again(mail::Context& context, const std::set<std::uint8_t>& parts, Report& report) {
  for (const std::uint8_t part : parts) {
    for (const StoreFlaw& flaw : TRY(context.store().scrub(part, true)))
      report.add({"", flaw.kind, flaw.detail, flaw.repaired});
  }
  return {};
}

Result<void> check_shared_objects(mail::Context& context, Report& report) {
  for (const char* space : mail::shared_spaces) {
    TRY(coord::for_each_object(context.store(), {.space = space}, [&](const ObjectId& object) {
      return check_shared_object(context, object, report);
    }));
  }
  return {};
}

}  // namespace restante::repair
