// One writer numbers its writes to a few objects, with and without payloads, beside checkpoints and
// compactions. After any crash the store must be as it was after some write, which is no older than the last
// that was settled or seen. Then the log of a dead process is damaged, or meets a full disk. The store must
// then open with all that was settled, or refuse.

#include "core/embedded/access.h"
#include "core/embedded/log_entries.h"
#include "scenarios/harness/nemesis.h"
#include "scenarios/scenario.h"
#include "scenarios/workloads/workloads.h"
#include "sim/host.h"

namespace restante::scenarios::embedded_log_workload {
namespace {

constexpr std::size_t object_count = 5;

using State = std::array<std::string, object_count>;  // Each object's data.

class EmbeddedLog : Pinned {
 public:
  explicit EmbeddedLog(sim::World& world)
      : world_(world),
        random_(world.workload()),
        host_(world.add_host("mail")),
        options_(Setup::draw(Backend::embedded, random_).embedded) {}

  Result<void> run() {
    TRY(run_in_peace([](ObjectStore&) { return Result<void>(); }));
    Nemesis nemesis(world_);
    for (int life = 0; life < 30 && steps_left_ > 0; ++life) {
      sim::Process& process =
          start([this](ObjectStore& store) { return report_violation(world_, work(store)); });
      nemesis.attach(process);
      if (random_.one_in(3)) aim_at(process);
      TRY(process.wait_for_end());
      if (process.result()) (void)report_violation(world_, *process.result());
      TRY(sleep_for(random_.between(0s, 10s)));
    }
    nemesis.stop_faults();
    host_.power_cut();
    TRY(run_in_peace(std::bind_front(&EmbeddedLog::check, this)));
    if (exists(host_, log_path())) return violation("the log outlasts a clean stop");

    world_.begin_phase("damage");
    options_.tidy_delay = options_.log_lifetime = 1h;
    options_.log_bytes = 1 << 20;
    if (!world_.takes_step("harm")) return {};
    return random_.one_in(4) ? recover_on_full_disk() : recover_from_damage();
  }

 private:
  std::string log_path() const { return options_.directory + "/log"; }
  static ObjectId object(std::size_t number) { return {Pool::data, "space", std::to_string(number)}; }

  sim::Process& start(std::function<Result<void>(ObjectStore&)> body) {
    return host_.start("store", [this, body = std::move(body)](sim::Process& self) {
      latest_ = &self;
      return with_store(self.ports(), options_, embedded::Role::first_command, body);
    });
  }

  Result<void> run_in_peace(std::function<Result<void>(ObjectStore&)> body) {
    sim::Process& process = start(std::move(body));
    TRY(process.wait_for_end());
    return process.result().value_or(Result<void>());
  }

  // At the first steps of a log, or right behind a compaction's rename.
  void aim_at(sim::Process& process) {
    const auto data_file = [this] {
      return host_.file_system().find_file(options_.directory + "/objects/data.mdb").value();
    };
    const auto strike = [this, &process] {
      process.after_steps(random_.below(4), [this, &process] {
        if (world_.strikes("aimed_cut", 1)) random_.one_in(2) ? process.kill() : host_.power_cut();
      });
    };
    if (random_.one_in(2)) return as_soon_as(process, [this] { return exists(host_, log_path()); }, strike);
    as_soon_as(process, [data_file, old = data_file()] { return data_file() != old; }, strike);
  }

  Result<void> work(ObjectStore& store) {
    TRY(check(store));
    return with_tasks([&](TaskGroup& tasks) -> Result<void> {
      if (random_.one_in(2)) {
        tasks.spawn([&] {
          for (int left = 50; left > 0 && sleep_for(random_.between(0ms, 20ms)); --left)
            (void)store.compact();
        });
      }
      for (auto left = random_.between(1, 40); left > 0 && steps_left_-- > 0; --left) {
        if (!world_.takes_step("writer")) continue;
        TRY(sleep_for(random_.between(0ms, 2ms)));
        const Durability durability = random_.one_in(2) ? Durability::settled : Durability::deferred;
        TRY(write(store, durability));
        if (durability == Durability::settled && world_.strikes("power_cut", 32)) host_.power_cut();
      }
      return {};
    });
  }

  Result<void> write(ObjectStore& store, Durability durability) {
    const std::size_t number = random_.below(object_count);
    State next = states_.back();
    next.at(number) = fmt::format("{} {}", ++writes_, random_.bytes(draw_magnitude(random_, 12)));
    states_.push_back(next);
    const Result<Version> written =
        store.write_one({.object = object(number), .data = next.at(number), .durability = durability});
    if (!written && !failed_with(written, Errc::outcome_unknown)) states_.pop_back();
    TRY(written);
    if (durability == Durability::settled) states_ = {next};
    return {};
  }

  Result<void> check(ObjectStore& store) {
    State found;
    for (std::size_t i = 0; i < object_count; ++i) {
      const Result<ObjectView> view = store.read_one({.object = object(i), .data = {0, 1 << 20}});
      TRY(tolerate(Errc::not_found, view));
      if (view) found.at(i) = view->data;
    }
    if (std::ranges::count(states_, found) == 0)
      return violation("the store is not as any of the last {} writes left it", states_.size());
    states_ = {found};
    return {};
  }

  Result<void> leave_log(const std::function<Result<void>(ObjectStore&)>& last_words) {
    options_.inline_bytes = options_.backlog_bytes = 1 << 20;
    return run_in_peace([&](ObjectStore& store) -> Result<void> {
      for (auto count = random_.between(2, 6); count > 0; --count) {
        end_of_earlier_ = last_entry_end();
        TRY(write(store, Durability::settled));
      }
      return last_words(store);
    });
  }

  std::size_t last_entry_end() {
    const auto file = host_.file_system().find_file(log_path());
    return file ? (*file)->bytes.find_last_not_of('\0') + 1 : 0;
  }

  // The last entry is spared, since its damage looks like a torn write.
  Result<void> recover_from_damage() {
    TRY(leave_log([this](ObjectStore&) {
      host_.power_cut();
      return Result<void>();
    }));
    sim::FileSystem& files = host_.file_system();
    std::string& log = TRY(files.find_file(log_path()))->bytes;
    auto& records = TRY(files.find_file(options_.directory + "/objects/data.mdb"))->records;
    const auto flip = [this](char& byte) { byte = static_cast<char>(byte ^ 1 << random_.below(8)); };
    const std::uint64_t kind = random_.below(6);
    world_.note("harm", "fault: {}",
                std::array{"flips the log", "flips the log", "cuts the log", "removes the log",
                           "flips the anchor", "drops the anchor"}
                    .at(kind));
    if (kind <= 1) flip(log.at(random_.below(end_of_earlier_)));
    if (kind == 2) log.resize(random_.below(log.size()));
    const std::string damaged = kind == 3 ? "" : log;
    if (kind == 3) TRY(files.remove(log_path()));
    if (kind == 4) flip(random_.pick(records.at(embedded::LogAnchor::key)));
    if (kind == 5) records.erase(embedded::LogAnchor::key);
    files.sync_everything();

    bool has_opened = false;
    const Result<void> opened = run_in_peace([&](ObjectStore& store) {
      has_opened = true;
      return check(store);
    });
    if (has_opened || kind >= 4 || !failed_with(opened, Errc::corrupt)) return opened;
    return skip_damage(damaged);
  }

  Result<void> skip_damage(const std::string& damaged) {
    options_.skips_damaged_log = true;
    TRY(run_in_peace([this](ObjectStore&) {
      host_.power_cut();
      return Result<void>();
    }));
    const auto kept = host_.file_system().find_file(
        fmt::format("{}/lost+found/log.{:08x}", options_.directory, codec::crc32c(damaged)));
    if (!damaged.empty() && (!kept || (*kept)->bytes != damaged))
      return violation("the damaged log is not kept");
    options_.skips_damaged_log = false;
    return run_in_peace([this](ObjectStore& store) { return write(store, Durability::settled); });
  }

  // What it shows from the page cache must outlast a power cut.
  Result<void> recover_on_full_disk() {
    sim::FileSystem& files = host_.file_system();
    TRY(leave_log([&](ObjectStore& store) {
      as_soon_as(
          *latest_, [this, end = last_entry_end()] { return last_entry_end() != end; },
          [this] { latest_->kill(); });
      return write(store, Durability::settled);
    }));
    files.set_capacity(files.used_bytes());
    TRY(run_in_peace([&](ObjectStore& store) -> Result<void> {
      TRY(check(store));
      if (store.compact()) return violation("a full disk has room for a copy");
      if (!failed_with(write(store, Durability::settled), Errc::no_space))
        return violation("a full disk takes a write");
      if (random_.one_in(2)) host_.power_cut();
      return {};
    }));
    files.set_capacity(sim::FileSystem::roomy);
    return run_in_peace(std::bind_front(&EmbeddedLog::check, this));
  }

  sim::World& world_;
  Random& random_;
  sim::Host& host_;
  sim::Process* latest_ = nullptr;
  embedded::Options options_;
  std::vector<State> states_{State()};  // That a recovery may end in.
  int steps_left_ = 150;
  int writes_ = 0;
  std::size_t end_of_earlier_ = 0;  // Of the log's entries but the last.
};

}  // namespace

Result<void> direct(Backend, sim::Process& director) { return EmbeddedLog(director.world()).run(); }

}  // namespace restante::scenarios::embedded_log_workload
