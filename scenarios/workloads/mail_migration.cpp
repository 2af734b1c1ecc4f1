// A whole server that has kept its mail on LMDB is started with the shipped defaults, and nobody tells it to
// migrate. Clients deliver, read and expunge meanwhile. It ends on files, with exactly their mail.

#include "core/mail/account/directory.h"
#include "core/server/maintenance.h"
#include "scenarios/checks/chunk_disk.h"
#include "scenarios/clients/imap_client.h"
#include "scenarios/clients/lmtp_client.h"
#include "scenarios/harness/nemesis.h"
#include "scenarios/harness/script_state.h"
#include "scenarios/scenario.h"
#include "scenarios/workloads/workloads.h"

namespace restante::scenarios::mail_migration_workload {
namespace {

class MailMigration : Pinned {
 public:
  MailMigration(sim::Process& director, Cluster& cluster, std::optional<Nemesis>& nemesis)
      : world_(director.world()),
        random_(world_.workload()),
        network_(director.ports().network),
        cluster_(cluster),
        nemesis_(nemesis),
        disk_(cluster.host_of(0), cluster.setup().embedded.directory) {}

  Result<void> run() {
    TRY(fill_lmdb());
    nemesis_.emplace(world_);
    cluster_.restart_with({.directory = disk_.root()});
    // The clients are busiest while it copies, and when the retirement is due.
    const Duration due = world_.elapsed() + chunks::MigrationOptions().retention;
    work(20ms);
    work(40min);
    TRY(sleep_for(std::max<Duration>(due - world_.elapsed(), 0s)));
    work(20ms);

    nemesis_->stop_faults();
    // A clock that has stepped back can make the retention begin again.
    for (const Duration deadline = world_.elapsed() + 9h; disk_.has_any_environment();) {
      if (world_.elapsed() > deadline) return violation("the migration does not end");
      TRY(sleep_for(10min));
    }
    TRY(cluster_.reboot());
    TRY(read());
    return cluster_.run_command(disk_.host(), "scrub", [this](mail::Context& context) {
      repair::Report report(true, [this](const repair::Finding& it) {
        if (!it.repaired || it.kind.ends_with("chunk"))
          world_.report(fmt::format("the scrub finds {}", it.kind));
      });
      return server::maintain(context, {}, report);
    });
  }

 private:
  Result<void> fill_lmdb() {
    TRY(cluster_.wait_until_ready());
    TRY(cluster_.run_anywhere("user-add", [](mail::Context& context) -> Result<void> {
      TRY(mail::Directory(context).add("kim",
                                       TRY(hash_password(password, cheap_hash, context.ports().random))));
      return {};
    }));
    for (auto count = random_.between(3, 12); count > 0; --count) TRY(deliver());
    TRY(sleep_for(1min));
    if (disk_.environment() && disk_.environment()->records.size() >= kept_.size()) return {};
    return violation("the mail is not in LMDB");
  }

  void work(Duration longest_pause) {
    in_parallel(2, [&](std::size_t client) {
      for (int step = 0; step < 5; ++step) {
        if (takes_step(world_, "client", client) && sleep_for(random_.between(0s, longest_pause)))
          (void)report_violation(world_, client == 0 ? deliver() : read());
      }
    });
  }

  Result<void> deliver() {
    const std::uint64_t letter = letters_.write();
    const auto client = TRY(LmtpClient::connect(network_, *cluster_.endpoints(0).lmtp));
    return client->send(std::array{std::string("kim")}, letters_.text(letter), LmtpClient::Transfer::data,
                        [&](std::size_t, unsigned code) {
                          if (code == 250 && !doomed_.contains(letter)) kept_.insert(letter);
                        });
  }

  Result<void> read() {
    std::set<std::uint64_t> missing = kept_;
    const auto client = TRY(ImapClient::connect(network_, *cluster_.endpoints(0).imap, "kim", password));
    TRY(client->select("INBOX"));
    std::vector<std::pair<std::uint32_t, std::uint64_t>> found;
    for (const auto& [uid, fetched] : TRY(client->fetch_all())) {
      const std::uint64_t letter = found.emplace_back(uid, TRY(letters_.identify(fetched.bytes))).second;
      if (expunged_.contains(letter)) return violation("letter {} is back", letter);
      missing.erase(letter);
    }
    if (!missing.empty()) return violation("letter {} is lost", *missing.begin());
    if (found.empty() || !random_.one_in(3)) return {};

    const auto [uid, letter] = random_.pick(found);
    kept_.erase(letter);
    doomed_.insert(letter);
    TRY(client->run(fmt::format("UID STORE {} +FLAGS.SILENT (\\Deleted)", uid)));
    TRY(client->run("EXPUNGE"));
    expunged_.insert(letter);
    return {};
  }

  sim::World& world_;
  Random& random_;
  Network& network_;
  Cluster& cluster_;
  std::optional<Nemesis>& nemesis_;
  ChunkDisk disk_;
  Letters letters_;
  std::set<std::uint64_t> kept_;
  std::set<std::uint64_t> doomed_;
  std::set<std::uint64_t> expunged_;
};

}  // namespace

Result<void> direct(Backend, sim::Process& director) {
  Setup setup;
  setup.embedded.engine = chunks::Engine::lmdb;
  std::optional<Nemesis> nemesis;
  const auto attach = [&](sim::Process& started) { nemesis ? nemesis->attach(started) : void(); };
  return Cluster::with(director, setup, attach,
                       [&](Cluster& cluster) { return MailMigration(director, cluster, nemesis).run(); });
}

}  // namespace restante::scenarios::mail_migration_workload
