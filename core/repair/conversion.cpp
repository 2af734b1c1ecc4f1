#include "core/repair/conversion.h"

#include "core/coord/lease.h"
#include "core/coord/listing.h"
#include "core/mail/account/directory.h"
#include "core/mail/account/identity.h"
#include "core/mail/account/registry.h"
#include "core/mail/format/upgrade.h"
#include "core/repair/object_name.h"
#include "core/repair/salvage/directory_salvage.h"
#include "core/search/service.h"

namespace restante::repair {
namespace {

constexpr Duration conversion_lease = 15s;
constexpr std::size_t converted_at_once = 8;
constexpr const char* cursor_key = "cursor";

struct Cursor {
  static constexpr codec::Format format{"conversion cursor", 1};
  static auto fields(auto& self) { return std::tie(self.listing); }

  std::string listing;
};

ObjectId conversion_object() { return {Pool::index, "~sweep", "conversion"}; }

Result<void> add_tally(mail::Context& context, const ObjectId& object) {
  if (object.name.starts_with(mail::directory_head().name)) return {};  // The upgrade has done those.
  const ReadOp look{
      .object = object, .keys = {coord::Shape().revision_key}, .durability = Durability::deferred};
  if (TRY(context.store().read_one(look)).keys.empty()) return {};
  return coord::GuardedObject(context.store(), context.ports().random, object, {})
      .update([](coord::Draft& draft) -> Result<void> {
        if (!draft.is_new() && !draft.is_tallied()) draft.force_write();
        return {};
      });
}

Result<void> add_redundancy(mail::Context& context, const ObjectId& object) {
  const auto id = mail::AccountId::from_hex(object.space);
  if (!id) return {};
  const ObjectName parts(object.name);
  if (const auto page = parse_number<std::uint32_t>(parts.id); parts.kind == "holders" && page)
    return open_holder_page(context, *id, *page);
  if (object != account_object(*id)) return {};
  mail::Account account(context, *id);
  const mail::AccountHeader header = TRY(account.read_header());
  if (header.closed) return {};
  TRY(write_identity(context.store(), *id, header.name));
  // 0.1.0 could not tell that it had lost a shard of the directory.
  Report report(true, [&](const Finding& it) { log_finding(context.ports().log, it); });
  TRY(check_name(account, header, report));
  if (report.left_wrong() > 0 && TRY(mail::Directory(context).read_entry(header.name)).revision == 0)
    return fail(Errc::busy, "the lost name of an account could not be entered");
  TRY(complete_names(account));
  if (header.used.messages < context.limits().pack_at) return {};
  return search::Service::enqueue(context, search::Task::settle, *id);
}

// Damage is left to the scrub.
Result<void> convert_object(mail::Context& context, const ObjectId& object) {
  if (is_payload(object.name)) return {};
  for (const auto step : {add_tally, add_redundancy})
    TRY(tolerate(Errc::corrupt,
                 tolerate(Errc::no_account, tolerate(Errc::not_found, step(context, object)))));
  return tolerate(Errc::corrupt, coord::seal_old_values(context.unchecked_store(), object));
}

Result<void> convert_all(mail::Context& context) {
  ObjectStore& store = context.store();
  ObjectView saved = TRY(store.read_one({.object = conversion_object(), .keys = {cursor_key}}));
  for (Listing listing{.cursor = codec::decode<Cursor>(saved.keys[cursor_key]).value_or(Cursor()).listing};
       listing.cursor;) {
    TRY(store.write_one(
        {.object = conversion_object(), .keys = {{cursor_key, codec::encode(Cursor{*listing.cursor})}}}));
    listing = TRY(store.list({.cursor = *listing.cursor}));
    TRY(for_each_index(listing.objects.size(), converted_at_once, [&](std::size_t i) -> Result<void> {
      TRY(sleep_for(0s));
      return convert_object(context, listing.objects[i]);
    }));
  }
  // A move of the system pool can have put these behind the cursor.
  for (const char* space : mail::shared_spaces)
    TRY(coord::for_each_object(store, {.space = space},
                               [&](const ObjectId& object) { return convert_object(context, object); }));
  TRY(context.format().mark_converted());
  context.ports().log.info("store_converted", {});
  return {};
}

}  // namespace

Result<void> convert_store(mail::Context& context) {
  const std::optional<mail::StoreFormat::Marker> marker = TRY(context.format().load(false));
  if (!marker || marker->is_converted) return {};
  return coord::with_lease(
      context.store(), context.ports().random, conversion_object(), conversion_lease, [&]() -> Result<void> {
        context.format().look_again();
        return TRY(context.format().load(false)).value().is_converted ? Result<void>() : convert_all(context);
      });
}

void keep_converting(mail::Context& context) {
  do {
    const Result<void> done = convert_store(context);
    if (done && context.format().load(false).value_or(std::nullopt)) return;
    if (!done && !failed_with(done, Errc::busy) && !is_cancelled())
      context.ports().log.warn("conversion_delayed", {{"error", done.error().message}});
  } while (sleep_for(conversion_lease));
}

}  // namespace restante::repair
