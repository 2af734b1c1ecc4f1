// Operators set marks and kick an account through the HTTP API of whole servers, while servers of an older
// release come and go, and the nemesis strikes. A mark and a server that lacks it never both get in, and
// whatever was acknowledged stays.

#include <nlohmann/json.hpp>

#include "core/admin/client.h"
#include "core/admin/server_registry.h"
#include "core/mail/account/kicks.h"
#include "scenarios/harness/nemesis.h"
#include "scenarios/scenario.h"
#include "scenarios/workloads/workloads.h"

namespace restante::scenarios::administration_workload {
namespace {

using admin::ServerRegistry;

class Administration : Pinned {
 public:
  Administration(sim::World& world, Cluster& cluster) : world_(world), cluster_(cluster) {}
  static constexpr bool has_admin = true;

  Result<void> set_up() {
    TRY(cluster_.wait_until_ready());
    for (int attempt = 0; attempt < 20 && !account_; ++attempt) {
      (void)cluster_.run_anywhere("user-add", [this](mail::Context& context) -> Result<void> {
        TRY(tolerate(Errc::exists, mail::Directory(context).add("kim", "hash")));
        account_ = TRY(mail::Directory(context).find("kim")).account;
        return {};
      });
    }
    return {};
  }

  Result<void> run(Nemesis& nemesis) {
    if (!account_) return {};
    in_parallel(3, [this](std::size_t own) {
      for (int step = 0; step < 6; ++step) {
        if (!takes_step(world_, "rival", own)) continue;

        const std::uint64_t choice = world_.workload().between(0, 3);
        // The rivals move through the capabilities together, so they meet.
        const std::string capability = capabilities_.at(static_cast<std::size_t>(step / 2));
        if (choice == 0) (void)report_violation(world_, run_old_server(capability));
        if (choice == 1) (void)set_mark(capability);
        if (choice == 2) (void)kick();
        if (choice == 3) (void)report_violation(world_, look());
      }
    });
    nemesis.stop_faults();
    TRY(cluster_.reboot());
    TRY(look());

    const std::uint64_t events = TRY(count_events());
    TRY(kick());
    TRY(cluster_.reboot());
    return TRY(count_events()) > events ? Result<void>()
                                        : violation("an answered call is not in the history");
  }

 private:
  Result<void> call(std::string_view operation, const admin::Json& arguments) {
    return cluster_.run_anywhere("operator", [&](mail::Context& context) -> Result<void> {
      TRY(admin::Client(context.ports().network, Cluster::admin_socket(), "").call(operation, arguments));
      return {};
    });
  }

  Result<void> set_mark(const std::string& capability) {
    TRY(call("set_mark", {{"mark", capability}}));
    marks_.insert(capability);
    return {};
  }

  Result<void> kick() {
    TRY(call("kick", {{"name", "kim"}}));
    ++kicks_;
    return {};
  }

  Result<std::uint64_t> count_events() {
    std::uint64_t events = 0;
    TRY(cluster_.run_anywhere("look", [&](mail::Context& context) -> Result<void> {
      events = TRY(mail::Account(context, account_.value()).read_header()).events;
      return {};
    }));
    return events;
  }

  Result<void> run_old_server(const std::string& lacking) {
    const std::string id = codec::sortable(++started_);
    return cluster_.run_anywhere("old-server", [&](mail::Context& context) -> Result<void> {
      admin::Registration self{.id = id,
                               .hostname = "old" + id,
                               .capabilities = admin::Options().capabilities,
                               .seen = context.now()};
      self.capabilities.erase(lacking);
      ServerRegistry servers(context);
      const Result<void> entered = servers.enter(self, false);
      if (!entered) return tolerate(Errc::unsupported, entered);
      if (marks_.contains(lacking)) return violation("a server has got in without the mark {}", lacking);
      registered_.insert(id);
      TRY(sleep_for(world_.workload().between(0ms, 30ms)));
      if (world_.workload().one_in(4)) return {};  // As after a crash.
      registered_.erase(id);
      return servers.forget(id);
    });
  }

  Result<void> look() {
    const std::set<std::string> marks = marks_;
    std::set<std::string> registered = registered_;
    const std::uint64_t kicks = kicks_;
    return cluster_.run_anywhere("look", [&](mail::Context& context) -> Result<void> {
      const ServerRegistry::Contents contents = TRY(ServerRegistry(context).read());
      if (!std::ranges::includes(contents.marks, marks)) return violation("an acknowledged mark is gone");
      for (const admin::Registration& server : contents.servers) {
        if (!std::ranges::includes(server.capabilities, contents.marks))
          return violation("server {} is registered and lacks a mark", server.id);
        registered.erase(server.id);
      }
      for (const std::string& id : registered) {
        if (registered_.contains(id)) return violation("the registration of server {} is gone", id);
      }
      mail::Account account(context, account_.value());
      if (TRY(read_status(account)).kicks < kicks) return violation("an acknowledged kick is gone");
      return {};
    });
  }

  sim::World& world_;
  Cluster& cluster_;
  std::array<std::string, 3> capabilities_{"kicks", "system-pool", "uploads"};
  std::optional<mail::AccountId> account_;
  std::uint64_t started_ = 0;
  // What has been acknowledged.
  std::set<std::string> marks_;
  std::set<std::string> registered_;
  std::uint64_t kicks_ = 0;
};

}  // namespace

Result<void> direct(Backend backend, sim::Process& director) {
  return direct_under_nemesis<Administration>(backend, director);
}

}  // namespace restante::scenarios::administration_workload
