#include "tests/scenarios/real_deployment.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include <csignal>
#include <fstream>
#include <sstream>

#include "core/embedded/access.h"
#include "real/rados_store.h"
#include "scenarios/harness/play.h"

namespace restante::scenarios {

RealDeployment::RealDeployment(real::Machine& machine, Options options)
    : machine_(machine), options_(std::move(options)) {
  std::ofstream config(directory_.path() + "/config");
  config << "quota.warn_percent = []\n";  // The judge knows only mail that a client has sent.
  if (!options_.keeps_removed_mail) config << "undo.days = 0\n";
  if (options_.ceph) {
    config << fmt::format("[ceph]\nconf = {:?}\nindex_pool = {:?}\ndata_pool = {:?}\n", options_.ceph->conf,
                          options_.ceph->index_pool, options_.ceph->data_pool);
  } else {
    config << "embedded.directory = 'data'\n";
  }
  if (options_.fault.contains("sieve.")) {
    std::ofstream(directory_.path() + "/site.sieve") << R"(redirect "a@far.example"; keep;)";
    config << "[sieve]\ndefault = 'site.sieve'\n[submission]\nrelay = './no-relay'\ntls = 'none'\n";
  }
  for (std::size_t i = 0; i < options_.servers; ++i) {
    const auto socket = [&](const char* name) {
      return Endpoint{.path = fmt::format("{}/{}{}", directory_.path(), name, i)};
    };
    servers_.push_back({.endpoints = {socket("imap"), socket("lmtp")}});
  }
}

RealDeployment::~RealDeployment() {
  for (Server& server : servers_) end(server);
}

Result<void> RealDeployment::play(const Script& script, const std::string& prefix) {
  if (options_.ceph)
    rados_ = TRY(real::open_rados_store(machine_.loop(), TRY(real::RadosCluster::connect(*options_.ceph))));
  for (Server& server : servers_) start(server);
  background_.spawn([this] {
    while (sleep_for(5ms)) restart_the_dead();
  });
  Played played;
  Result<void> result = scenarios::play(script, *this, prefix, played);
  faults_.cancel_and_join();
  background_.cancel_and_join();
  return result;
}

std::string RealDeployment::log() const {
  std::ostringstream text;
  text << std::ifstream(directory_.path() + "/log").rdbuf();
  return text.str();
}

void RealDeployment::start(Server& server) {
  const std::string log = directory_.path() + "/log";
  std::vector<std::string> words{"env",
                                 "RESTANTE_FAULT=" + options_.fault,
                                 options_.program,
                                 "--config",
                                 directory_.path() + "/config",
                                 "serve",
                                 "--imap",
                                 server.endpoints.imap->path,
                                 "--lmtp",
                                 server.endpoints.lmtp->path};
  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  for (const int output : {1, 2})
    ::posix_spawn_file_actions_addopen(&actions, output, log.c_str(), O_WRONLY | O_CREAT | O_APPEND, 0600);
  INVARIANT(::posix_spawnp(&server.id, "env", &actions, nullptr, arguments.data(), environ) == 0);
  ::posix_spawn_file_actions_destroy(&actions);
}

void RealDeployment::end(Server& server) {
  if (server.id == 0) return;
  ::kill(server.id, SIGKILL);
  ::waitpid(std::exchange(server.id, 0), nullptr, 0);
}

void RealDeployment::restart_the_dead() {
  for (Server& server : servers_) {
    if (::waitpid(server.id, nullptr, WNOHANG) != server.id) continue;
    ++deaths_;
    options_.fault.clear();
    start(server);
  }
}

Result<void> RealDeployment::run_command(std::size_t, const std::string&, const Command& command) {
  const auto run_on = [&](ObjectStore& store) { return mail::Context::with(ports(), store, {}, command); };
  if (rados_) return run_on(*rados_);
  return with_store(ports(), {.directory = directory_.path() + "/data"}, embedded::Role::command, run_on);
}

Result<void> RealDeployment::wait_until_ready() {
  const Instant deadline = deadline_in(2min);
  for (const Server& server : servers_) {
    while (!ports().network.connect(*server.endpoints.lmtp, deadline)) {
      if (deadline_in(0s) > deadline) return fail(Errc::timed_out, "a server does not come up: " + log());
      TRY(sleep_for(5ms));
    }
  }
  return {};
}

// The client waits for the victim's last restart, or else it would use up its steps on a closed socket.
void RealDeployment::arm(const Step& fault) {
  (void)wait_until_ready();
  faults_.spawn([this, fault] {
    if (sleep_for(100us * static_cast<std::int64_t>(fault.pick)))
      ::kill(servers_.at(fault.server).id, SIGKILL);
  });
}

Result<void> RealDeployment::settle() {
  faults_.join();
  // Some fault points lie in background work. Whether one was reached is for the test to judge.
  const Instant deadline = deadline_in(20s);
  while (!options_.fault.empty() && !log().contains("fired " + options_.fault) && deadline_in(0s) < deadline)
    TRY(sleep_for(5ms));
  TRY(sleep_for(100ms));  // Lets the server act on the fault.
  options_.fault.clear();
  for (Server& server : servers_) {
    end(server);
    start(server);
  }
  return wait_until_ready();
}

}  // namespace restante::scenarios
