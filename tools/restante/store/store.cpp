#include "tools/restante/store/store.h"

#include <grp.h>
#include <malloc.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <vector>

#include "tools/restante/store/ceph_store.h"

namespace restante::program {
namespace {

Result<void> with_store(const Settings& settings, real::Machine& machine, embedded::Role role,
                        const std::function<Result<void>(ObjectStore&)>& body) {
  if (!settings.uses_ceph()) {
    TRY(become_owner_of(settings.embedded.directory));
    return embedded::with_store(machine.ports(), settings.embedded, role, body);
  }
  return with_ceph_store(settings.ceph, machine, body);
}

// For the history. It is the caller's own word, like all that someone with access to the store writes there.
std::string name_of_operator() {
  const char* behind_sudo = std::getenv("SUDO_USER");  // NOLINT(concurrency-mt-unsafe): nothing sets any.
  if (behind_sudo != nullptr) return behind_sudo;
  std::vector<char> texts(64UZ << 10);
  passwd entry{};
  passwd* found = nullptr;
  (void)::getpwuid_r(::getuid(), &entry, texts.data(), texts.size(), &found);
  return found != nullptr ? found->pw_name : std::to_string(::getuid());
}

// As a login would set them. An owner without a name gets the directory's group, unless that is root's.
bool take_groups_of_owner(const struct stat& directory) {
  constexpr gid_t no_group = 65534;
  std::vector<char> texts(64UZ << 10);
  passwd entry{};
  passwd* owner = nullptr;
  (void)::getpwuid_r(directory.st_uid, &entry, texts.data(), texts.size(), &owner);
  if (owner != nullptr)
    return ::initgroups(owner->pw_name, owner->pw_gid) == 0 && ::setgid(owner->pw_gid) == 0;
  return ::setgroups(0, nullptr) == 0 && ::setgid(directory.st_gid == 0 ? no_group : directory.st_gid) == 0;
}

}  // namespace

Result<void> on_machine(const std::function<Result<void>(real::Machine&)>& body, std::size_t workers) {
  // The workers take turns at the same work, and with an arena each would each keep its peak.
  ::mallopt(M_ARENA_MAX, 1);  // NOLINT(concurrency-mt-unsafe): there is no other thread yet.
  real::WorkerPool pool(workers);
  real::Machine machine(pool);
  Result<void> result;
  machine.loop().run([&] { result = body(machine); });
  return result;
}

Result<void> become_owner_of(const std::string& directory, Root root) {
  struct stat status{};
  if (::geteuid() != 0 || ::stat(directory.c_str(), &status) != 0 || status.st_uid == 0) return {};
  if (take_groups_of_owner(status) &&
      (root == Root::stays_for_programs ? ::seteuid : ::setuid)(status.st_uid) == 0)
    return {};
  return real::system_failure("cannot become the owner of " + directory);
}

Result<void> with_ports(const std::function<Result<void>(const Ports&)>& body) {
  return on_machine([&](real::Machine& machine) { return body(machine.ports()); });
}

Result<void> with_mail(const Settings& settings, embedded::Role role,
                       const std::function<Result<void>(mail::Context&)>& body) {
  return on_machine([&](real::Machine& machine) { return with_mail(settings, machine, role, body); });
}

Result<void> with_mail(const Settings& settings, real::Machine& machine, embedded::Role role,
                       const std::function<Result<void>(mail::Context&)>& body) {
  const std::string user = name_of_operator();
  return with_store(settings, machine, role, [&](ObjectStore& store) {
    return mail::Context::with(machine.ports(), store, settings.server.limits, [&](mail::Context& context) {
      context.actor() = {codec::sortable(machine.ports().random.next()), "command", user};
      return body(context);
    });
  });
}

}  // namespace restante::program
