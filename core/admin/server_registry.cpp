#include "core/admin/server_registry.h"

#include <fmt/format.h>

#include "core/coord/whole_read.h"
#include "core/jobs/records.h"
#include "faults/faults.h"

namespace restante::admin {
namespace {

constexpr const char* marks_key = "marks";
constexpr const char* server_prefix = "s/";

struct Marks {
  static constexpr codec::Format format{"cluster marks", 1};
  static auto fields(auto& self) { return std::tie(self.names); }

  std::set<std::string> names;
};

Result<void> check_marks(coord::Draft& draft, const Registration& server) {
  const Marks marks = TRY(draft.find<Marks>(marks_key)).value_or(Marks());
  for (const std::string& mark : marks.names) {
    if (server.capabilities.contains(mark)) continue;
    faults::probe<"admin.server_is_refused">();
    return fail(Errc::unsupported,
                fmt::format("the cluster has the mark {:?}, which release {} lacks", mark, server.version));
  }
  return {};
}

}  // namespace

ServerRegistry::ServerRegistry(mail::Context& context)
    : context_(context), object_(context.objects().open(object(), {marks_key})) {}

ObjectId ServerRegistry::object() { return {Pool::index, jobs::admin_space, "servers"}; }

Result<ServerRegistry::Contents> ServerRegistry::read() {
  Result<ObjectView> view = coord::read_whole(
      context_.store(), {.object = object_->id(), .keys = {marks_key}, .scans = {{.prefix = server_prefix}}});
  TRY(tolerate(Errc::not_found, view));
  Contents contents;
  if (!view) return contents;
  // One that is damaged, or of a newer format, must not hide the others.
  for (const auto& [key, bytes] : view->pages.front().entries) {
    contents.servers.push_back(codec::decode<Registration>(bytes).value_or(
        Registration{.id = key.substr(key.find('/') + 1), .version = "unreadable", .seen = context_.now()}));
  }
  if (!view->keys.empty()) contents.marks = TRY(codec::decode<Marks>(view->keys[marks_key])).names;
  return contents;
}

Result<void> ServerRegistry::enter(const Registration& server, bool is_alone) {
  const Contents before = TRY(read());
  return update([&](coord::Draft& draft) -> Result<void> {
    TRY(check_marks(draft, server));
    std::size_t others = 0;
    for (const Registration& other : before.servers) {
      // A server that is only paused still holds its addresses.
      const bool is_replaced =
          is_alone || (other.hostname == server.hostname && other.addresses == server.addresses);
      is_replaced || context_.is_older(other.seen, retention) ? draft.erase(server_prefix + other.id)
                                                              : void(++others);
    }
    if (others >= max_servers)
      return fail(Errc::too_large, fmt::format("{} servers are registered already", others));
    draft.put(server_prefix + server.id, server);
    return {};
  });
}

Result<void> ServerRegistry::renew(const Registration& server) {
  const Result<void> renewed = update([&](coord::Draft& draft) -> Result<void> {
    TRY(draft.get<Registration>(server_prefix + server.id));
    draft.put(server_prefix + server.id, server);
    return {};
  });
  return failed_with(renewed, Errc::not_found) ? enter(server, false) : renewed;
}

Result<void> ServerRegistry::forget(const std::string& id) {
  if (!parse_number<std::uint64_t>(id, 16) || id.size() > 16)
    return fail(Errc::not_found, "there is no such server");
  return update([&](coord::Draft& draft) -> Result<void> {
    const auto found = draft.find<Registration>(server_prefix + id);
    if (!jobs::is_unreadable(found) && !TRY(found)) return fail(Errc::not_found, "there is no such server");
    draft.erase(server_prefix + id);
    return {};
  });
}

Result<void> ServerRegistry::set_mark(const std::string& capability) {
  return update([&](coord::Draft& draft) -> Result<void> {
    for (const Registration& server : TRY(draft.list<Registration>(server_prefix))) {
      if (server.capabilities.contains(capability)) continue;
      faults::probe<"admin.mark_is_refused">();
      return fail(Errc::conflict, fmt::format("server {} on {:?} runs release {}, which lacks {:?}",
                                              server.id, server.hostname, server.version, capability));
    }
    Marks marks = TRY(draft.find<Marks>(marks_key)).value_or(Marks());
    marks.names.insert(capability);
    draft.put(marks_key, marks);
    return {};
  });
}

Result<void> ServerRegistry::update(const coord::GuardedObject::Change& change) {
  const FreeingSpace freeing;  // Commands find the servers of a full store here.
  TRY(object_->update(change));
  return context_.store().sync();
}

}  // namespace restante::admin
