#include "core/jobs/records.h"

#include "core/coord/tallied_read.h"

namespace restante::jobs {

ObjectId RecordObjects::object_of(const std::string& id) const {
  return {Pool::index, admin_space, "kv." + kind_ + "/" + id};
}

Result<std::optional<std::string>> RecordObjects::read(const std::string& id) {
  Result<ObjectView> view = coord::read_tallied(context_.store(), {.object = object_of(id), .keys = {key}});
  TRY(tolerate(Errc::not_found, view));
  if (!view || view->keys.empty()) return std::nullopt;
  return std::move(view->keys.begin()->second);
}

Result<void> RecordObjects::update(const std::string& id, const coord::GuardedObject::Change& change) {
  TRY(coord::GuardedObject(context_.store(), context_.ports().random, object_of(id), {key}).update(change));
  return context_.store().sync();
}

Result<void> RecordObjects::remove(const std::string& id) {
  return tolerate(Errc::not_found, context_.store().write_one({.object = object_of(id), .remove = true}));
}

Result<void> RecordObjects::remove_if(const std::string& id,
                                      const std::function<Result<bool>(std::string_view)>& is_spent) {
  Result<ObjectView> view = context_.store().read_one({.object = object_of(id), .keys = {key}});
  if (failed_with(view, Errc::not_found)) return {};
  if (!TRY(is_spent(TRY(view).keys[key]))) return fail(Errc::conflict, "the record is in use again");
  WriteOp op{.object = object_of(id), .remove = true};
  op.guards = {Guard::at_version(view->version)};
  return tolerate(Errc::not_found, context_.store().write_one(op));
}

Result<std::vector<std::string>> RecordObjects::list_pool() {
  const std::string prefix = object_of("").name;
  std::vector<std::string> ids;
  for (Listing listing{.cursor = ""}; listing.cursor;) {
    listing = TRY(context_.store().list({.space = admin_space, .cursor = *listing.cursor}));
    for (const ObjectId& object : listing.objects) {
      if (object.name.starts_with(prefix)) ids.push_back(object.name.substr(prefix.size()));
    }
  }
  return ids;
}

}  // namespace restante::jobs
