// Two operators run the `system` commands in any order, cut them short and overtake each other. Meanwhile
// servers of both configurations take and relay mail, and writers that never repeat the check sleep through
// whole moves. Whatever anyone is told must fit one store: a second live place would show as a missing
// record, a bounce, or a mail that is relayed twice.

#include <map>
#include <set>

#include "core/codec/seal.h"
#include "core/jobs/submissions/submissions.h"
#include "core/mail/account/directory.h"
#include "core/placement/check.h"
#include "core/placement/cleanup.h"
#include "core/placement/contents.h"
#include "core/placement/mark.h"
#include "core/placement/move.h"
#include "core/placement/placed_store.h"
#include "faults/faults.h"
#include "scenarios/clients/lmtp_client.h"
#include "scenarios/fakes/simulated_relay.h"
#include "scenarios/harness/nemesis.h"
#include "scenarios/harness/simulated_pools.h"
#include "scenarios/scenario.h"
#include "scenarios/workloads/workloads.h"
#include "sim/host.h"
#include "sim/rados.h"

namespace restante::scenarios::system_pool_workload {
namespace {

namespace held = jobs::submissions;
using mail::Context;
using placement::Extent;
using placement::Fence;
using placement::Mark;
using placement::Tool;

constexpr int commands_per_operator = 10;
constexpr int rounds_per_writer = 40;
constexpr const char* letter = "Subject: x\r\n\r\n";

ObjectId journal() { return {Pool::index, "~admin", "journal"}; }
ObjectId note_object(const std::string& name) { return {Pool::index, "~notes", name}; }

// What has been acknowledged.
struct Told {
  std::set<std::string> entries;  // Of the journal.
  std::set<std::string> notes;    // Each is an object.
  std::set<std::string> removed_notes;
  std::vector<mail::User> users;
  std::vector<std::string> submissions;
};

template <class Record>
std::optional<Record> peek(sim::World& world, const ObjectId& object) {
  const Result<ObjectView> view = world.rados().read({.object = object, .keys = {Record::key}});
  if (!view || view->keys.empty()) return std::nullopt;
  std::string stored = view->keys.begin()->second;
  codec::Place{Record::object().space, Record::object().name, Record::key}.unseal(stored, false);
  return codec::decode<Record>(stored).value();
}

class SystemPool : Pinned {
 public:
  SystemPool(sim::Process& director, const Endpoint& relay)
      : director_(director),
        world_(director.world()),
        random_(world_.workload()),
        late_write_odds_(random_.one_in(4) ? 0 : 64ULL << random_.below(4)),
        relay_(director, 0, std::bind_front(&SystemPool::witness, this)),
        config_{.mta_networks = {Subnet{.bits = 0}},
                .limits = {.directory_shards = 2},
                .search = {.indexes = false, .packs = false},
                .jobs = {.runs = false},
                .submissions = {.relay = {.address = relay, .security = held::Security::none},
                                .first_retry = 10ms,
                                .lease = 1s}} {}

  SimulatedRelay& relay() { return relay_; }

  Result<void> run() {
    sim::Host& desk = world_.add_host("desk");
    if (random_.one_in(4)) TRY(run_tool(desk, "init", placement::init));
    TRY(run_command(desk, std::bind_front(&SystemPool::add_user, this)));
    nemesis_.emplace(world_);
    is_calm_ = false;
    with_tasks([&](TaskGroup& others) {
      for (int i = 0; i < 2; ++i) {
        sim::Host& server = world_.add_host(fmt::format("mail{}", i));
        others.spawn([this, &server] { supervise(server); });
        others.spawn([this, &server] { send_mail(server); });
        others.spawn([this, i] { keep_writing(world_.add_host(fmt::format("writer{}", i))); });
      }
      in_parallel(2, [&](std::size_t i) { operate(world_.add_host(fmt::format("operator{}", i))); });
      return true;
    });
    nemesis_->stop_faults();
    is_calm_ = true;
    TRY(sleep_for(3h));  // Every write that is still under way lands.
    return finish(desk);
  }

 private:
  Fence fence() const { return peek<Fence>(world_, Fence::object()).value_or(Fence()); }
  std::string fresh_name() { return fmt::format("n{}", ++names_); }
  Result<void> idle(unsigned bits) { return sleep_for(1ms * draw_magnitude(random_, bits)); }

  // Mostly the right configuration.
  PoolSetup draw_setup() {
    const bool errs = !is_calm_ && random_.one_in(5);
    return {fence().live.system_pool.has_value() != errs, is_calm_ ? 0 : late_write_odds_};
  }

  Result<void> run_process(sim::Host& host, const std::string& name, const sim::World::Main& main) {
    sim::Process& process = host.start(name, [this, main](sim::Process& self) {
      Result<void> result = main(self);
      if (failed_with(result, Errc::corrupt)) world_.report(result.error().message);
      return result;
    });
    if (!is_calm_) nemesis_->attach(process);
    if (!process.wait_for_end()) process.kill();
    return process.result().value_or(fail(Errc::outcome_unknown, name + " was killed"));
  }

  Result<void> run_command(sim::Host& host, const std::function<Result<void>(Context&)>& body) {
    return run_process(host, "command", [&](sim::Process& self) -> Result<void> {
      placement::PlacedStore store(open_pools(self, draw_setup()), std::make_shared<placement::Status>());
      TRY(store.check());
      return Context::with(self.ports(), store, config_.limits, body);
    });
  }

  Result<void> run_tool(sim::Host& host, const std::string& name,
                        const std::function<Result<void>(const Tool&)>& body) {
    return run_process(host, name, [&](sim::Process& self) {
      if (!is_calm_ && random_.one_in(3)) cut_short(self);
      const placement::Pools pools = open_pools(self, {true, is_calm_ ? 0 : late_write_odds_});
      return body({.pools = pools,
                   .random = self.ports().random,
                   .clock = self.ports().clock,
                   .name = name,
                   .waits = is_calm_ || !random_.one_in(8),
                   .stale_after = 4ms * draw_magnitude(random_, 8)});
    });
  }

  void cut_short(sim::Process& tool) {
    const Duration pause = random_.one_in(2) ? 4ms * draw_magnitude(random_, 10) : Duration();
    tool.after_steps(random_.below(160), [this, &tool, pause] {
      if (world_.admits(pause > 0s ? "pause" : "kill")) pause > 0s ? tool.pause(pause) : tool.kill();
    });
  }

  void operate(sim::Host& host) {
    for (int i = 0; i < commands_per_operator; ++i) {
      if (!world_.takes_step(host.name()) || !idle(10)) continue;
      const Fence seen = fence();
      const Extent extent = random_.one_in(5) ? Extent::copy_only : Extent::whole;
      const bool goes_back = seen.live.system_pool.has_value() != random_.one_in(8);
      if (random_.one_in(seen.move ? 3 : 12)) {
        (void)run_tool(host, "abort", placement::abort_move);
      } else if (random_.one_in(6)) {
        (void)run_tool(host, "cleanup", clean_up);
      } else {
        const auto move = goes_back ? placement::revert : placement::migrate;
        (void)run_tool(host, goes_back ? "revert" : "migrate",
                       [&](const Tool& tool) { return move(tool, extent); });
      }
      (void)report_violation(world_, check_mark());
    }
  }

  static Result<void> clean_up(const Tool& tool) {
    TRY(placement::clean_up(tool, 0s));
    return {};
  }

  Result<void> check_mark() const {
    const placement::Place live = fence().live;
    const std::optional<Mark> mark = peek<Mark>(world_, in_system_pool(Mark::object()));
    if (!live.system_pool || (mark && mark->generation == live.generation)) return {};
    return violation("{} is live and has no mark", live.text());
  }

  void supervise(sim::Host& host) {
    const auto main = [this](sim::Process& self) {
      placement::PlacedStore store(open_pools(self, draw_setup()), std::make_shared<placement::Status>());
      server::Config config = config_;
      config.listen.lmtp = {self.host().name(), 24};
      return store.while_placed(
          self.ports().log, [&] { self.terminate(); },
          [&] { return server::serve(config, self.ports(), store, server::until_cancelled); });
    };
    for (int starts = 0; starts < 24 && idle(10); ++starts) (void)run_process(host, "server", main);
  }

  void send_mail(sim::Host& server) {
    for (int letters = 0; letters < 24; ++letters) {
      if (world_.takes_step("mta-" + server.name()) && idle(10)) (void)deliver(server);
    }
  }

  // To the newest user, whom a stale place is the likeliest to lack.
  Result<unsigned> deliver(sim::Host& server) {
    const std::string name = told_.users.back().name;
    const auto client = TRY(LmtpClient::connect(director_.ports().network, {server.name(), 24}));
    unsigned reply = 0;
    TRY(client->send({&name, 1}, letter, LmtpClient::Transfer::data, [&](std::size_t, unsigned code) {
      reply = code;
      if (code >= 500) world_.report(fmt::format("mail for {} is bounced with {}", name, code));
    }));
    return reply;
  }

  void keep_writing(sim::Host& host) {
    int rounds = 0;
    const auto write = [&](Context& context) -> Result<void> {
      const std::array steps{&SystemPool::add_entry, &SystemPool::read_journal, &SystemPool::read_journal,
                             &SystemPool::add_note,  &SystemPool::remove_note,  &SystemPool::add_user,
                             &SystemPool::find_user, &SystemPool::submit};
      while (++rounds < rounds_per_writer) {
        if (!world_.takes_step(host.name())) continue;

        TRY((this->*random_.pick(steps))(context));
        TRY(idle(random_.one_in(4) ? 11 : 4));
      }
      return {};
    };
    for (int starts = 0; starts < rounds_per_writer && rounds < rounds_per_writer && idle(9); ++starts)
      (void)run_command(host, write);
  }

  Result<void> add_entry(Context& context) {
    const std::string entry = fresh_name();
    TRY(context.store().write_one({.object = journal(), .keys = {{entry, "written"}}}));
    told_.entries.insert(entry);
    return read_journal(context);
  }

  // What a reader has seen counts as acknowledged too.
  Result<void> read_journal(Context& context) {
    const std::set<std::string> due = told_.entries;
    const Result<ObjectView> view = context.store().read_one({.object = journal(), .scans = {Scan()}});
    TRY(tolerate(Errc::not_found, view));
    const KeyValues found = view ? view->pages.front().entries : KeyValues();
    for (const std::string& entry : due) {
      if (!found.contains(entry)) return violation("the journal lacks the acknowledged entry {}", entry);
    }
    for (const auto& [entry, value] : found) told_.entries.insert(entry);
    return {};
  }

  Result<void> add_note(Context& context) {
    const std::string name = fresh_name();
    TRY(context.store().write_one({.object = note_object(name), .data = name, .xattrs = {{"name", name}}}));
    told_.notes.insert(name);
    return {};
  }

  Result<void> remove_note(Context& context) {
    if (told_.notes.empty()) return {};
    const std::string name = told_.notes.extract(told_.notes.begin()).value();
    const Result<Version> removed = context.store().write_one({.object = note_object(name), .remove = true});
    if (failed_with(removed, Errc::not_found)) return violation("the acknowledged note {} is missing", name);
    TRY(removed);
    told_.removed_notes.insert(name);
    return {};
  }

  Result<void> add_user(Context& context) {
    mail::User user = TRY(mail::Directory(context).add(fresh_name(), "none"));
    told_.users.push_back(std::move(user));
    return find_user(context);
  }

  Result<void> find_user(Context& context) { return expect_user(context, mail::User(told_.users.back())); }

  static Result<void> expect_user(Context& context, const mail::User& user) {
    const Result<mail::User> found = mail::Directory(context).find(user.name);
    if (failed_with(found, Errc::not_found) || TRY(found).account != user.account)
      return violation("the acknowledged user {} is missing", user.name);
    return {};
  }

  Result<void> submit(Context& context) {
    const mail::User user = told_.users.front();
    const held::Envelope envelope{fresh_name() + "@example.org", {"a@example.net"}};
    const WallTime due = context.now() + 1ms * draw_magnitude(random_, 10);
    std::string id = TRY(held::submit(context, config_.submissions, user, envelope, letter, due)).id();
    told_.submissions.push_back(std::move(id));
    return {};
  }

  Result<void> witness(const SimulatedRelay::Mail& mail) {
    if (fence().live.generation > 0) faults::probe<"placement.relayed_after_a_move">();
    if (relayed_.insert(mail.sender).second) return {};
    return violation("the mail of {} reaches the relay twice", mail.sender);
  }

  // With no more faults, one command ends any move, and one more leaves nothing but the live place.
  Result<void> finish(sim::Host& desk) {
    TRY(check_mark());
    if (const std::optional<Fence::Move> move = fence().move) {
      const auto resume = move->target.system_pool ? placement::migrate : placement::revert;
      TRY(run_tool(desk, "finish", [&](const Tool& tool) {
        return random_.one_in(2) ? abort_move(tool) : resume(tool, Extent::whole);
      }));
    }
    TRY(run_tool(desk, "cleanup", [this](const Tool& tool) -> Result<void> {
      TRY(clean_up(tool));
      const auto is_dead = [live = fence().live](std::uint64_t generation) {
        return generation != live.generation;
      };
      for (ObjectStore* pool : {tool.pools.main.get(), tool.pools.system.get()}) {
        if (!TRY(placement::list_generations(*pool, is_dead)).empty())
          return violation("the cleanup leaves objects");
      }
      return {};
    }));
    TRY(run_command(desk, std::bind_front(&SystemPool::audit, this)));
    return with_tasks([&](TaskGroup& tasks) -> Result<void> {
      tasks.spawn([&] { supervise(desk); });
      TRY(sleep_for(5s));
      if (TRY(deliver(desk)) != 250) return violation("a server does not take mail again");
      return {};
    });
  }

  Result<void> audit(Context& context) {
    TRY(read_journal(context));
    for (const mail::User& user : told_.users) TRY(expect_user(context, user));
    for (const std::string& id : told_.submissions) {
      const Result<held::Submission> shown = held::show(context, id);
      if (failed_with(shown, Errc::not_found)) return violation("the submission {} is lost", id);
      TRY(shown);
    }
    std::set<ObjectId> listed;
    for (Listing page{.cursor = ""}; page.cursor;) {
      page = TRY(context.store().list({.cursor = *page.cursor, .limit = 16}));
      listed.insert(page.objects.begin(), page.objects.end());
    }
    for (const std::string& name : told_.notes) {
      if (TRY(read_note(context, name)) != name + name || !listed.contains(note_object(name)))
        return violation("the note {} is lost, changed or not listed", name);
    }
    for (const std::string& name : told_.removed_notes) {
      if (!TRY(read_note(context, name)).empty()) return violation("the removed note {} is back", name);
    }
    return {};
  }

  static Result<std::string> read_note(Context& context, const std::string& name) {
    Result<ObjectView> view =
        context.store().read_one({.object = note_object(name), .data = {0, 64}, .xattrs = true});
    TRY(tolerate(Errc::not_found, view));
    return view ? view->data + view->xattrs["name"] : "";
  }

  sim::Process& director_;
  sim::World& world_;
  Random& random_;
  std::uint64_t late_write_odds_;
  SimulatedRelay relay_;
  server::Config config_;
  std::optional<Nemesis> nemesis_;
  bool is_calm_ = true;
  Told told_;
  std::set<std::string> relayed_;
  std::uint64_t names_ = 0;
};

}  // namespace

Result<void> direct(Backend /*backend*/, sim::Process& director) {
  const auto listener = TRY(director.ports().network.listen({director.host().name(), 25}));
  SystemPool scenario(director, listener->endpoint());
  return with_tasks([&](TaskGroup& tasks) {
    tasks.spawn([&] { scenario.relay().serve(*listener); });
    return scenario.run();
  });
}

}  // namespace restante::scenarios::system_pool_workload
