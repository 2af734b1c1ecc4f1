#include <fmt/core.h>
#include <sys/resource.h>
#include <sysexits.h>
#include <unistd.h>

#include <algorithm>
#include <deque>
#include <thread>

#include "core/embedded/access.h"
#include "real/machine.h"
#include "real/memory_limit.h"
#include "real/queued_store.h"
#include "real/signals.h"
#include "tools/restante/commands/certificates.h"
#include "tools/restante/commands/commands.h"
#include "tools/restante/config/sieve_keys.h"
#include "tools/restante/store/admin_socket.h"
#include "tools/restante/store/ceph_store.h"
#include "tools/restante/store/store.h"
#include "tools/restante/store/store_facts.h"

namespace restante::program {
namespace {

using OpenStore = std::function<Result<std::unique_ptr<ObjectStore>>(real::Loop&)>;

// A further server on a thread of its own, which shares only the listeners and the store with the first.
struct FurtherLoop {
  explicit FurtherLoop(real::WorkerPool& pool) : machine(pool) {}

  real::Machine machine;
  server::Reloads reloads;
  Result<void> result;
  Event serving;
  Event finished;
  std::jthread thread;
};

void print_ready_line(const server::Endpoints& bound) {
  std::string line = "ready";
  for (const auto& [name, listener] : server::listeners) {
    if (const std::optional<Endpoint>& endpoint = bound.*listener)
      line += fmt::format(" {}={}", name, port_of(*endpoint));
  }
  (void)std::puts(line.c_str());
  (void)std::fflush(stdout);
}

class Daemon {
 public:
  Daemon(Settings settings, ReadSettings read_again)
      : settings_(std::move(settings)),
        read_again_(std::move(read_again)),
        threads_(settings_.threads > 0 ? settings_.threads
                                       : std::max(std::thread::hardware_concurrency(), 1U)),
        pool_(4 + 2 * threads_),
        first_(pool_) {}

  Result<void> run() {
    TRY(tls_.load_into(settings_));
    for (const auto& [name, listener] : server::listeners) {
      if (const std::optional<Endpoint>& endpoint = settings_.server.listen.*listener)
        first_.network().open_to_group(*endpoint);
    }
    settings_.server.auth.decoy_key = first_.ports().random.bytes(32);
    if (settings_.has_file) settings_.server.reloads = &reloads_;
    settings_.server.undo.directory = settings_.embedded.directory;
    admin::Options& admin = settings_.server.admin;
    admin.socket = admin_socket_.choose(settings_, first_.ports().log);
    admin.always_registers = true;
    admin.is_only_server = !settings_.uses_ceph();
    admin.is_draining = [this] { return is_draining_; };
    Result<void> result;
    first_.loop().run([&] {
      TaskGroup signals;
      serving_.emplace().spawn(
          [&] { result = settings_.uses_ceph() ? serve_on_ceph() : serve_on_embedded(); });
      signals.spawn([&] {
        if (!wait_for_stop_signal()) return;
        is_draining_ = true;
        first_.ports().log.info("draining", {{"seconds", std::to_string(settings_.drain / 1s)}});
        signals.spawn([&] {
          if (wait_for_stop_signal()) stop();
        });
        (void)sleep_for(settings_.drain);
        stop();
      });
      serving_->join();
      signals.cancel_and_join();
    });
    return result;
  }

 private:
  Result<void> wait_for_stop_signal() {
    return real::wait_for_stop_signal(first_.loop(), [this] { reload(); });
  }

  void reload() {
    ceph_.ask_to_reconnect();
    Log& log = first_.ports().log;
    if (settings_.has_file) {
      const Result<void> applied = apply_configuration();
      applied ? log.info("configuration_loaded", {})
              : log.warn("configuration_kept", {{"error", applied.error().message}});
    }
    const Result<void> loaded = offload([this] { return tls_.reload(settings_); });
    loaded ? log.info("certificates_loaded", {{"count", std::to_string(settings_.certificates.size())}})
           : log.warn("certificates_kept", {{"error", loaded.error().message}});
  }

  Result<void> apply_configuration() {
    Settings newer = TRY(offload(read_again_));
    TRY(std::make_shared<auth::Sources>(first_.ports(), newer.server.auth)->probe_all());
    if (const Result<void> fit = check_site_scripts(*newer.server.filtering, settings_.server.learning); !fit)
      return fail("a new program needs a restart", fit.error());
    const auto needs_restart = [this](std::string_view key) {
      first_.ports().log.warn("restart_needed", {{"key", key}});
    };
    for (const auto& [key, value] : newer.fixed_values) {
      if (settings_.fixed_values[key] != value) needs_restart(key);
    }
    // The files can change, but not whether there are any.
    const auto take = [&](auto& files, const auto& new_files, std::string_view key) {
      files.empty() == new_files.empty() ? void(files = new_files) : needs_restart(key);
    };
    take(settings_.certificates, newer.certificates, "tls");
    take(settings_.mta_ca_file, newer.mta_ca_file, "lmtp.client_ca_file");

    // To close a database can block, so no loop is to be the last that holds one.
    auth::Options unused = std::exchange(former_sources_, settings_.server.auth);
    take_live_settings(settings_.server, newer.server);
    reloads_.offer(newer.server);
    for (FurtherLoop& loop : further_)
      loop.machine.loop().post([&loop, config = newer.server] { loop.reloads.offer(config); });
    return offload([&]() -> Result<void> {
      unused = {};
      return {};
    });
  }

  void stop() {
    if (std::exchange(is_stopping_, true)) return;
    is_draining_ = true;
    ::alarm(shutdown_seconds);
    serving_->cancel();
  }

  Result<void> serve_on_ceph() {
    settings_.server.admin.describe_store = [this] { return ceph_.describe(); };
    return ceph_.run(settings_.ceph, first_, [this] { stop(); }, std::bind_front(&Daemon::serve_on, this));
  }

  Result<void> serve_on_embedded() {
    settings_.server.admin.describe_store = [this] {
      return describe_embedded(first_.ports(), settings_.embedded.directory);
    };
    return embedded::with_store(first_.ports(), settings_.embedded, embedded::Role::server,
                                [&](ObjectStore& store) {
                                  TaskGroup calls;
                                  Result<void> result = serve_on(store, [&](real::Loop& loop) {
                                    return std::make_unique<real::QueuedStore>(
                                        loop, real::QueuedStore::Owner{first_.loop(), calls, store});
                                  });
                                  calls.cancel_and_join();
                                  return result;
                                });
  }

  Result<void> serve_on(ObjectStore& store, const OpenStore& open) {
    return server::serve(
        settings_.server, first_.ports(), store, [&](const server::Endpoints& bound) -> Result<void> {
          while (further_.size() + 1 < threads_) {
            TRY(further_.emplace_back(pool_).machine.network().share_listeners_of(first_.network()));
          }
          server::Config config = settings_.server;
          config.listen = bound;
          config.listen.admin.reset();
          config.admin = {};
          for (FurtherLoop& loop : further_)
            loop.thread = std::jthread([&] { run_further(loop, config, open); });

          // Each checks its settings again, and a file that changed after "ready" must not end the server.
          if (std::ranges::all_of(further_,
                                  [](FurtherLoop& loop) { return loop.serving.wait().has_value(); })) {
            first_.ports().log.info(
                "started", {{"version", settings_.server.admin.version},
                            {"admin_socket", settings_.server.admin.socket.value_or(Endpoint()).path}});
            print_ready_line(bound);
          }
          TRY(server::until_cancelled(bound));

          for (FurtherLoop& loop : further_) loop.machine.loop().stop();
          for (FurtherLoop& loop : further_) loop.finished.wait_shielded();
          for (const FurtherLoop& loop : further_) TRY(loop.result);
          return {};
        });
  }

  void run_further(FurtherLoop& loop, server::Config config, const OpenStore& open) {
    if (config.reloads != nullptr) config.reloads = &loop.reloads;
    const auto while_serving = [&](const server::Endpoints& bound) {
      first_.loop().post([&loop] { loop.serving.set(); });
      return server::until_cancelled(bound);
    };
    loop.machine.loop().run([&] {
      const auto store = open(loop.machine.loop());
      loop.result = store ? server::serve(config, loop.machine.ports(), **store, while_serving)
                          : std::unexpected(store.error());
    });
    first_.loop().post([&] {
      loop.finished.set();
      if (!loop.result) stop();
    });
  }

  Settings settings_;
  ReadSettings read_again_;
  server::Reloads reloads_;
  auth::Options former_sources_;
  Certificates tls_;
  AdminSocket admin_socket_;
  bool is_draining_ = false;
  bool is_stopping_ = false;
  std::size_t threads_;
  real::WorkerPool pool_;
  real::Machine first_;
  CephService ceph_;
  std::optional<TaskGroup> serving_;
  std::deque<FurtherLoop> further_;
};

// The descriptors that IMAP leaves are for the store, for deliveries and for refusals.
void fit_to_machine(access::Options& options) {
  rlimit files{};
  INVARIANT(::getrlimit(RLIMIT_NOFILE, &files) == 0);
  const rlimit most{files.rlim_max, files.rlim_max};
  if (::setrlimit(RLIMIT_NOFILE, &most) == 0) files = most;
  options.connections = files.rlim_cur - std::min(files.rlim_cur / 2, 256 + files.rlim_cur / 64);
  if (options.memory_bytes == UINT64_MAX) options.memory_bytes = real::memory_limit() / 2;
}

}  // namespace

int check_config(Settings settings) {
  Certificates tls;
  Result<void> checked = tls.load_into(settings);
  std::vector<std::string> flaws;
  const auto check = [&](const Ports& ports) -> Result<void> {
    flaws = TRY(check_config(settings.server, ports));
    return {};
  };
  if (checked) checked = with_ports(check);
  if (!checked) return complain(checked.error(), EX_CONFIG);
  for (const std::string& flaw : flaws) complain({.message = flaw}, EX_CONFIG);
  if (!flaws.empty()) return EX_CONFIG;
  (void)std::puts("ok");
  return EX_OK;
}

int serve(const Settings& settings, const ReadSettings& read_again) {
  real::block_stop_signals();
  Settings fitted = settings;
  fit_to_machine(fitted.server.access);
  return exit_status(Daemon(std::move(fitted), read_again).run());
}

}  // namespace restante::program
