// Servers start on the store of an earlier release and convert it, while mail arrives, commands convert and
// repair it too, and the nemesis strikes. No record of the old mail ever changes, no mail bounces or is lost,
// and the servers finish the conversion by themselves.

#include "core/mail/format/upgrade.h"

#include "core/server/maintenance.h"
#include "scenarios/checks/mail_reading.h"
#include "scenarios/clients/commands.h"
#include "scenarios/clients/lmtp_client.h"
#include "scenarios/harness/nemesis.h"
#include "scenarios/releases/planting.h"
#include "scenarios/workloads/workloads.h"
#include "sim/rados.h"

namespace restante::scenarios::upgrade_workload {
namespace {

constexpr int rounds = 4;

class Upgrade : Pinned {
 public:
  Upgrade(sim::Process& director, Cluster& cluster, const KeyValues& old_records)
      : world_(director.world()),
        network_(director.ports().network),
        cluster_(cluster),
        old_records_(old_records) {}

  Result<void> run(Nemesis& nemesis) {
    const bool has_operator = world_.workload().one_in(2);
    const std::array parts{std::pair("mta", &Upgrade::deliver), std::pair("reader", &Upgrade::look),
                           std::pair("operator", &Upgrade::mend)};
    in_parallel(has_operator ? 3 : 2, [&](std::size_t own) {
      for (int round = 0; round < rounds; ++round) {
        if (world_.takes_step(parts.at(own).first) && sleep_for(200us * draw_magnitude(world_.workload(), 8)))
          (void)report_violation(world_, (this->*parts.at(own).second)());
      }
    });
    nemesis.stop_faults();
    TRY(cluster_.reboot());
    TRY(sleep_for(3h));  // Every write that is still under way lands.
    TRY(cluster_.run_anywhere("look", [](mail::Context& context) -> Result<void> {
      return TRY(context.format().load(false)).value().is_converted
                 ? Result<void>()
                 : violation("the servers do not finish the conversion");
    }));
    TRY(look());
    TRY(scrub({.checks_store = true, .scrub = {.grace = 0s}}));
    return look();
  }

 private:
  Result<void> deliver() {
    const std::uint64_t letter = letters_.write();
    const auto client = TRY(
        LmtpClient::connect(network_, *cluster_.endpoints(world_.workload().below(cluster_.size())).lmtp));
    return client->send(std::array{std::string("kim")}, letters_.text(letter), LmtpClient::Transfer::data,
                        [&](std::size_t, unsigned code) {
                          if (code == 250) acknowledged_.insert(letter);
                          if (code >= 500)
                            world_.report(fmt::format("letter {} bounces with {}", letter, code));
                        });
  }

  Result<void> look() {
    std::set<std::uint64_t> missing = acknowledged_;
    return cluster_.run_anywhere("look", [&](mail::Context& context) -> Result<void> {
      const KeyValues records = TRY(read_records(context));
      for (const auto& [place, record] : old_records_) {
        if (!records.contains(place) || records.at(place) != record)
          return violation("{} has changed", place);
      }
      const auto inbox = mail::MailboxRef::inbox_of(TRY(mail::Directory(context).find("kim")).account);
      const auto is_new = [this](mail::Uid uid) {
        return !old_records_.contains(fmt::format("UID {} of kim's INBOX", uid));
      };
      for (const auto& [uid, held] : TRY(read_letters(context, inbox, letters_, is_new)).messages)
        missing.erase(held.letter);
      return missing.empty() ? Result<void>() : violation("letter {} is lost", *missing.begin());
    });
  }

  Result<void> mend() { return scrub({.scrub = {.grace = 0s}}); }

  Result<void> scrub(const server::Maintenance& options) {
    repair::Report report(true, [this](const repair::Finding& it) {
      if (!is_left_by_crashes(it.kind))
        world_.report(fmt::format("the scrub finds {}: {}", it.kind, it.detail));
    });
    return cluster_.run_anywhere(
        "scrub", [&](mail::Context& context) { return server::maintain(context, options, report); });
  }

  sim::World& world_;
  Network& network_;
  Cluster& cluster_;
  const KeyValues& old_records_;
  Letters letters_;
  std::set<std::uint64_t> acknowledged_;
};

}  // namespace

Result<void> direct(Backend backend, sim::Process& director) {
  sim::World& world = director.world();
  const OldStores stores = load_old_stores();
  const auto& [release, old] =
      *std::next(stores.by_release.begin(),
                 static_cast<std::ptrdiff_t>(world.workload().below(stores.by_release.size())));
  world.note("director", "starts from release {}", release);
  Setup setup = Setup::draw(backend, world.workload());
  setup.embedded.directory = OldStore::directory;
  const OldContents contents = TRY(read_contents(old, world));
  Nemesis nemesis(world);
  return Cluster::with(
      director, setup, nemesis.attaching(), [&, &store = old](Cluster& cluster) -> Result<void> {
        if (backend == Backend::embedded) TRY(plant(store, cluster.host_of(0)));
        for (const WriteOp& op : backend == Backend::rados ? contents.objects : std::span<const WriteOp>())
          TRY(world.rados().write(op));
        return Upgrade(director, cluster, contents.records).run(nemesis);
      });
}

}  // namespace restante::scenarios::upgrade_workload
