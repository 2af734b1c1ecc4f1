#include "core/server/server.h"

#include <fmt/core.h>

#include "core/access/login/warden.h"
#include "core/admin/monitor.h"
#include "core/admin/session.h"
#include "core/admin/tokens.h"
#include "core/delivery/filtering/imap_scripts.h"
#include "core/delivery/notices.h"
#include "core/delivery/quota_warnings.h"
#include "core/imap/service.h"
#include "core/jobs/learning/worker.h"
#include "core/jobs/runner.h"
#include "core/jobs/submissions/relay.h"
#include "core/jobs/submissions/worker.h"
#include "core/jobs/uploads/uploads.h"
#include "core/lmtp/session.h"
#include "core/managesieve/session.h"
#include "core/metrics/metered_store.h"
#include "core/mta/sessions.h"
#include "core/pop3/session.h"
#include "core/repair/conversion.h"
#include "core/search/worker.h"
#include "core/server/history_log.h"
#include "core/server/maintenance.h"
#include "core/server/self_repair.h"
#include "core/server/services.h"
#include "core/wire/acceptor.h"

namespace restante::server {
namespace {

constexpr Duration handshake_patience = 10s;

using WhileServing = std::function<Result<void>(const Endpoints&)>;

Result<void> check_settings(const Config& config, const Ports& ports) {
  TRY(check_relay(ports, config.submissions.relay));
  TRY(check_token_files(ports.disk, config.admin));
  if (config.listen.imaps && config.tls == nullptr)
    return fail(Errc::invalid, "IMAP over TLS needs a certificate");
  if (config.listen.pop3s && config.tls == nullptr)
    return fail(Errc::invalid, "POP3 over TLS needs a certificate");
  if (config.admin.uses_tls && config.tls == nullptr)
    return fail(Errc::invalid, "admin.tls needs a certificate");
  return {};
}

class Server : Pinned {
 public:
  Server(const Config& config, mail::Context& context)
      : config_(config),
        context_(context),
        users_(context, config.auth),
        search_(context, config.search),
        bound_(config.listen) {}

  Result<void> run(const WhileServing& while_serving) {
    TRY(users_.sources()->check_file());
    TRY(check_settings(config_, context_.ports()));
    search_.listen();
    context_.history_listener() = std::bind_front(log_event, std::ref(context_.ports().log));
    delivery::watch_quotas(context_, {config_.quota_warning_levels, config_.hostname});
    imap_ = TRY(listen(bound_.imap));
    imaps_ = TRY(listen(bound_.imaps));
    pop3_ = TRY(listen(bound_.pop3));
    pop3s_ = TRY(listen(bound_.pop3s));
    sieve_ = TRY(listen(bound_.sieve));
    lmtp_ = TRY(listen(bound_.lmtp));
    mta_auth_ = TRY(listen(bound_.mta_auth));
    mta_policy_ = TRY(listen(bound_.mta_policy));
    mta_lookup_ = TRY(listen(bound_.mta_lookup));
    std::optional<Endpoint> socket = config_.admin.socket;
    std::unique_ptr<Listener> with_tokens = TRY(listen(bound_.admin));
    std::unique_ptr<Listener> without_tokens = TRY(listen(socket));
    if (!with_tokens && !without_tokens && !config_.admin.always_registers) return serve_mail(while_serving);

    admin::Monitor monitor(context_, config_.admin, *config_.meters, config_.counts->sessions,
                           config_.hostname, addresses());
    if (may_have_sources()) monitor.probe_users_by([this] { return users_.sources()->probe(); });
    admin::Service admin = administration(config_, context_, users_);
    admin.monitor = &monitor;
    // The admin listeners are the last to close, so a drain can be watched.
    return monitor.watch([&] {
      return with_tasks([&](TaskGroup& tasks) {
        accept(tasks, with_tokens, config_.max_connections,
               std::bind_front(&Server::serve_with_tokens, this, std::ref(admin)));
        accept(tasks, without_tokens, config_.max_connections,
               std::bind_front(admin::serve, std::ref(admin), false));
        return serve_mail(while_serving);
      });
    });
  }

 private:
  // Null for no endpoint. Else that is set to the one that it got.
  Result<std::unique_ptr<Listener>> listen(std::optional<Endpoint>& endpoint) {
    if (!endpoint) return nullptr;
    std::unique_ptr<Listener> listener = TRY(context_.ports().network.listen(*endpoint));
    endpoint = listener->endpoint();
    return listener;
  }

  void accept(TaskGroup& tasks, std::unique_ptr<Listener>& listener, std::size_t limit,
              std::function<void(std::unique_ptr<Stream>)> session) {
    if (!listener) return;
    tasks.spawn([this, limit, session = std::move(session), listener = std::move(listener)] {
      wire::accept_connections(*listener, limit, context_.ports().log, session);
    });
  }

  bool may_have_sources() { return !users_.sources()->empty() || config_.reloads != nullptr; }

  void take_reloads(Reloads& reloads, delivery::Service& deliveries) {
    while (reloads.offered.wait_until([&] { return reloads.newest.has_value(); })) {
      take_live_settings(config_, std::exchange(reloads.newest, std::nullopt).value_or(config_));
      users_.replace_options(config_.auth);
      deliveries.quota_grace_percent = config_.quota_grace_percent;
      deliveries.filtering = config_.filtering;
    }
  }

  void serve_with_tokens(admin::Service& admin, std::unique_ptr<Stream> plain) const {
    Result<std::unique_ptr<Stream>> stream = std::move(plain);
    if (config_.admin.uses_tls)
      stream = config_.tls->accept(*std::move(stream), deadline_in(handshake_patience));
    if (stream) admin::serve(admin, true, *std::move(stream));
  }

  // Those past the limit are turned away in their protocol, so that they learn why.
  void accept_users(TaskGroup& tasks, std::unique_ptr<Listener>& listener, access::Entrance& entrance,
                    access::Start start, std::function<void(access::Conversation&)> speak) {
    constexpr std::size_t refusals = 64;
    accept(tasks, listener, config_.max_connections + refusals,
           [&entrance, start, speak = std::move(speak)](std::unique_ptr<Stream> stream) {
             access::Conversation::hold(entrance, start, std::move(stream), speak);
           });
  }

  access::Entrance entrance_for(const access::Service& access, std::string_view protocol,
                                const std::vector<Subnet>& proxies) const {
    return {access,
            protocol,
            proxies,
            config_.imap.login_time,
            config_.imap.idle_time,
            config_.tls,
            config_.max_connections};
  }

  // A stranger gets `refusal`.
  void accept_mta(TaskGroup& tasks, std::unique_ptr<Listener>& listener,
                  std::function<void(std::unique_ptr<Stream>)> session, std::string_view refusal = "") {
    accept(tasks, listener, config_.max_connections,
           [this, refusal, session = std::move(session)](std::unique_ptr<Stream> stream) {
             const Endpoint& peer = stream->peer();
             if (peer.is_local() || std::ranges::any_of(config_.mta_networks, [&](const Subnet& it) {
                   return it.contains(peer.host);
                 }))
               return session(std::move(stream));
             context_.ports().log.warn("mta_refused",
                                       {{"from", peer.text()}, {"why", "it is not in mta.networks"}});
             if (!refusal.empty()) (void)stream->write(refusal, deadline_in(handshake_patience));
           });
  }

  std::string addresses() const {
    std::string all;
    for (const auto& [name, listener] : listeners) {
      const std::optional<Endpoint>& endpoint = bound_.*listener;
      if (endpoint && listener != &Endpoints::admin)
        all += fmt::format("{}{}={}", all.empty() ? "" : " ", name, endpoint->text());
    }
    return all;
  }

  Result<void> serve_mail(const WhileServing& while_serving) {
    coord::ByteCache descriptions(config_.imap.cache_bytes);
    access::Warden warden(context_);
    delivery::Service deliveries = server::deliveries(config_, context_, users_);
    deliveries.log = &context_.ports().log;
    deliveries.meters = config_.meters.get();
    deliveries.quota_grace_percent = config_.quota_grace_percent;
    delivery::ImapScripts imap_scripts(deliveries);
    access::Service access = access_service(config_, context_, users_);
    access.warden = &warden;
    access.listener = &imap_scripts;
    imap::Service imap{
        access, search_, config_.imap, descriptions, config_.meters.get(), config_.filtering->url};
    access::Entrance for_imap = entrance_for(access, "imap", config_.imap.proxy_networks);
    access::Entrance for_pop3 = entrance_for(access, "pop3", config_.pop3_proxy_networks);
    access::Entrance for_sieve = entrance_for(access, "sieve", config_.sieve_proxy_networks);
    const bool demands_tls = config_.tls_for_mta != nullptr;
    const lmtp::Options lmtp{demands_tls ? config_.tls_for_mta : config_.tls, demands_tls};
    SelfRepair self_repair(context_, config_.search);
    undo::ExpiryWorker expiry(context_, config_.undo);
    return with_tasks([&](TaskGroup& tasks) {
      using enum access::Start;
      accept_users(tasks, imap_, for_imap, plain, std::bind_front(imap::speak, std::ref(imap)));
      accept_users(tasks, imaps_, for_imap, tls, std::bind_front(imap::speak, std::ref(imap)));
      accept_users(tasks, pop3_, for_pop3, plain, pop3::speak);
      accept_users(tasks, pop3s_, for_pop3, tls, pop3::speak);
      accept_users(tasks, sieve_, for_sieve, plain, [this](access::Conversation& conversation) {
        managesieve::speak(config_.filtering->language.redirects_per_mail, conversation);
      });
      accept_mta(tasks, lmtp_, std::bind_front(lmtp::serve, std::cref(deliveries), lmtp),
                 "421 4.7.0 Your address is not in mta.networks\r\n");
      accept_mta(tasks, mta_auth_, std::bind_front(mta::serve_auth, std::cref(access)));
      accept_mta(tasks, mta_policy_, std::bind_front(mta::serve_policy, std::cref(deliveries)));
      accept_mta(tasks, mta_lookup_, std::bind_front(mta::serve_lookup, std::cref(deliveries)));
      if (may_have_sources()) tasks.spawn([this] { users_.keep_fresh(); });
      if (config_.reloads != nullptr) tasks.spawn([&] { take_reloads(*config_.reloads, deliveries); });
      tasks.spawn([&] { warden.run(); });
      tasks.spawn([&] { self_repair.run(); });
      tasks.spawn([&] { expiry.run(); });
      tasks.spawn([this] { repair::keep_converting(context_); });
      tasks.spawn([this] { index_in_background(search_); });
      tasks.spawn([this] { jobs::run_jobs(context_, config_.jobs, job_contexts(context_, config_, true)); });
      tasks.spawn([this] {
        work(context_, config_.submissions, std::bind_front(delivery::post_notice, std::ref(context_)));
      });
      tasks.spawn([this] { work(context_, config_.uploads); });
      if (config_.learning.is_enabled()) tasks.spawn([this] { work(context_, config_.learning); });
      return while_serving(bound_);
    });
  }

  Config config_;
  mail::Context& context_;
  auth::Users users_;
  search::Service search_;
  Endpoints bound_;
  std::unique_ptr<Listener> imap_;
  std::unique_ptr<Listener> imaps_;
  std::unique_ptr<Listener> pop3_;
  std::unique_ptr<Listener> pop3s_;
  std::unique_ptr<Listener> sieve_;
  std::unique_ptr<Listener> lmtp_;
  std::unique_ptr<Listener> mta_auth_;
  std::unique_ptr<Listener> mta_policy_;
  std::unique_ptr<Listener> mta_lookup_;
};

}  // namespace

Result<std::vector<std::string>> check_config(const Config& config, const Ports& ports) {
  TRY(check_settings(config, ports));
  const auto sources = std::make_shared<auth::Sources>(ports, config.auth);
  TRY(sources->probe_all());
  return sources->list_flaws();
}

void take_live_settings(Config& config, const Config& newer) {
  const std::string decoy_key = config.auth.decoy_key;
  config.auth = newer.auth;
  config.auth.decoy_key = decoy_key;
  config.mta_networks = newer.mta_networks;
  config.filtering = newer.filtering;
  config.retention = newer.retention;
  config.pop3_proxy_networks = newer.pop3_proxy_networks;
  config.sieve_proxy_networks = newer.sieve_proxy_networks;
  config.quota_grace_percent = newer.quota_grace_percent;
  config.access.allow_remote_plaintext = newer.access.allow_remote_plaintext;
  config.access.connections_per_user = newer.access.connections_per_user;
  config.access.connections_per_address = newer.access.connections_per_address;
  config.imap.proxy_networks = newer.imap.proxy_networks;
  config.imap.keepalive_time = newer.imap.keepalive_time;
  config.imap.login_time = newer.imap.login_time;
  config.imap.idle_time = newer.imap.idle_time;
}

Result<void> serve(const Config& config, const Ports& ports, ObjectStore& store,
                   const WhileServing& while_serving) {
  metrics::MeteredStore metered(store, ports.clock, *config.meters);
  return mail::Context::with(ports, metered, config.limits, [&](mail::Context& context) {
    return Server(config, context).run(while_serving);
  });
}

Result<void> until_cancelled(const Endpoints&) { return tolerate(Errc::cancelled, WaitQueue().wait()); }

}  // namespace restante::server
