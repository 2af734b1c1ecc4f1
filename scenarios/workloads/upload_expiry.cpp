// Two users put, read and remove uploads, and one of them is purged. Meanwhile rival workers expire them, a
// sweep with no grace may repair, and the nemesis strikes. In the end the workers alone leave nothing.

#include <algorithm>
#include <deque>

#include "core/jobs/uploads/expiry.h"
#include "core/jobs/uploads/uploads.h"
#include "core/server/maintenance.h"
#include "scenarios/checks/audit.h"
#include "scenarios/harness/nemesis.h"
#include "scenarios/scenario.h"
#include "scenarios/workloads/workloads.h"
#include "sim/host.h"

namespace restante::scenarios::upload_expiry_workload {
namespace {

namespace kept = jobs::uploads;

constexpr std::uint32_t rounds = 4;
constexpr Duration poll = 30min;
constexpr Duration long_lifetime = 24h * 100;  // More than all the errors of a clock add up to.

struct Upload {
  const mail::User* owner = nullptr;
  std::string bytes;
  kept::Stored stored;
  bool may_be_removed = false;
  bool is_removed = false;
};

// What was known of an upload when a request began.
struct Moment {
  WallTime time;
  bool has_ended = false;
};

// Often with short times, so that workers overtake the writers and the readers.
kept::Options draw_options(Random& random) {
  kept::Options options{.lifetime = random.one_in(2) ? long_lifetime : 1ms * draw_magnitude(random, 12),
                        .per_account = static_cast<std::uint32_t>(random.between(2, 8)),
                        .bytes_per_account = 1000 * random.between(2, 12),
                        .lease = 100ms * draw_magnitude(random, 8),
                        .poll = poll};
  if (random.one_in(2)) options.patience = 2ms * draw_magnitude(random, 8);
  return options;
}

class UploadExpiry : Pinned {
 public:
  UploadExpiry(sim::World& world, Cluster& cluster)
      : world_(world),
        random_(world.workload()),
        cluster_(cluster),
        options_(cluster.setup().uploads),
        hosts_(cluster.setup().backend == Backend::rados ? cluster.size() : 1) {}

  Result<void> set_up() {
    TRY(cluster_.wait_until_ready());
    return cluster_.run_anywhere("user-add", [this](mail::Context& context) -> Result<void> {
      stayer_ = TRY(mail::Directory(context).add("kim", "none"));
      leaver_ = TRY(mail::Directory(context).add("lee", "none"));
      return {};
    });
  }

  Result<void> run(Nemesis& nemesis) {
    // Only some runs have the sweep, which would make up for a lost entry.
    in_parallel(random_.between(5, 6), [&](std::size_t part) {
      for (std::uint32_t round = 1; round <= rounds; ++round) {
        if (!takes_step(world_, "part", part)) continue;

        if (!report_violation(world_, play(part, round))) (void)sleep_for(50ms);
      }
    });
    TRY(sleep_for(1ms * draw_magnitude(random_, 22)));
    nemesis.stop_faults();
    TRY(cluster_.reboot());
    TRY(sleep_for(3h));  // Every write that is still under way lands.
    if (!is_purged_) TRY(purge());
    for (const Upload& upload : uploads_) TRY(read(upload));
    const bool was_before_last_look = world_.elapsed() + clock_steps() < kept::last_look_delay;
    for (int round = 0; round < 3; ++round) TRY(skip(2 * long_lifetime));
    TRY(cluster_.run_anywhere("judge", std::bind_front(&UploadExpiry::check_no_record_stays, this)));
    if (was_before_last_look) TRY(cluster_.run_anywhere("judge", check_no_chunk_stays));
    // A sweep that was interrupted knows only what it had listed by then.
    for (int round = 0; round < 2; ++round) TRY(sweep());
    return cluster_.run_anywhere("audit", [this](mail::Context& context) -> Result<void> {
      TRY(audit_account(context, stayer_.account));
      return audit_account(context, leaver_.account);
    });
  }

 private:
  Result<void> play(std::size_t part, std::uint32_t round) {
    if (part < 3) return put_and_use(part == 2 ? leaver_ : stayer_);
    TRY(sleep_for(1ms * draw_magnitude(random_, 7)));
    if (part == 3) return usurp();
    if (part == 5) return sweep();
    return round >= 3 && !is_purged_ ? purge() : Result<void>();
  }

  Result<void> put_and_use(const mail::User& owner) {
    Upload& upload = *TRY(put(owner));
    const bool removes = random_.one_in(2);
    in_parallel(removes ? 2 : 1, [&](std::size_t part) {
      (void)report_violation(world_, part == 0 ? read(upload) : remove(upload));
    });
    return read(upload);
  }

  Result<Upload*> put(const mail::User& owner) {
    const std::string bytes = random_.bytes(random_.between(1, 2000));
    std::string_view rest = bytes;
    const auto source = [&]() -> Result<std::string> {
      TRY(sleep_for(100us * draw_magnitude(random_, 7)));
      const std::string_view piece = rest.substr(0, random_.between(1, 1500));
      rest.remove_prefix(piece.size());
      return std::string(piece);
    };
    Upload* made = nullptr;
    sim::Host& host = cluster_.host_of(random_.below(hosts_));
    const Result<void> ran = cluster_.run_command(host, "put", [&](mail::Context& context) -> Result<void> {
      mail::Account account(context, owner.account);
      const bool was_purged = &owner == &leaver_ && is_purged_;
      const kept::Stored stored = TRY(kept::put(account, options_, bytes.size(), source));
      if (was_purged) return violation("a purged account takes an upload");
      made = &uploads_.emplace_back(Upload{&owner, bytes, stored});
      if (world_.strikes("power_cut", 8)) world_.after(0s, [&host] { host.power_cut(); });
      return {};
    });
    if (made == nullptr) TRY(ran);
    return made;
  }

  Result<void> read(const Upload& upload) {
    return cluster_.run_anywhere("read", [&](mail::Context& context) -> Result<void> {
      mail::Account account(context, upload.owner->account);
      TRY(check_list(account, upload));
      const Moment began = moment_of(upload);
      std::string bytes;
      const Result<void> done = kept::read(account, upload.stored.id, [&](std::string_view piece) {
        bytes += piece;
        return sleep_for(100us * draw_magnitude(random_, 7));
      });
      if (done ? bytes != upload.bytes : !upload.bytes.starts_with(bytes))
        return violation("the upload {} comes back changed", upload.stored.id);
      TRY(tolerate(Errc::not_found, done));
      return check_presence(upload, done.has_value(), began);
    });
  }

  Result<void> check_list(mail::Account& account, const Upload& upload) {
    const Moment began = moment_of(upload);
    const std::vector<kept::Stored> listed = TRY(kept::list(account));
    std::uint64_t bytes = 0;
    for (const kept::Stored& it : listed) bytes += it.bytes;
    if (listed.size() > options_.per_account || bytes > options_.bytes_per_account)
      return violation("an account has {} uploads of {} bytes", listed.size(), bytes);
    return check_presence(upload, std::ranges::count(listed, upload.stored) > 0, began);
  }

  Moment moment_of(const Upload& upload) {
    return {cluster_.host_of(0).wall(), upload.is_removed || (upload.owner == &leaver_ && is_purged_)};
  }

  Result<void> check_presence(const Upload& upload, bool is_there, const Moment& began) {
    const bool must_be_gone = began.has_ended || began.time - clock_steps() >= upload.stored.expires;
    const bool may_be_gone = upload.may_be_removed || (upload.owner == &leaver_ && may_be_purged_) ||
                             cluster_.host_of(0).wall() + clock_steps() >= upload.stored.expires;
    if (is_there && must_be_gone) return violation("the upload {} outlasts its end", upload.stored.id);
    if (!is_there && !may_be_gone) return violation("the upload {} is lost", upload.stored.id);
    return {};
  }

  Result<void> remove(Upload& upload) {
    upload.may_be_removed = true;
    return cluster_.run_anywhere("remove", [&](mail::Context& context) -> Result<void> {
      mail::Account account(context, upload.owner->account);
      TRY(kept::remove(account, upload.stored.id));
      upload.is_removed = true;
      return {};
    });
  }

  // A worker at its worst: it heeds no lease, and waits for no entry to be due but a last look.
  Result<void> usurp() {
    return cluster_.run_anywhere("usurper", [](mail::Context& context) -> Result<void> {
      kept::Expiry expiry(context);
      for (int look = 0; look < 5; ++look) {
        for (const kept::Expiry::Entry& entry : TRY(expiry.queue().due(WallTime::max(), 64))) {
          if (entry.generation == 0) TRY(expiry.visit(entry));
        }
        TRY(sleep_for(1ms));
      }
      return {};
    });
  }

  Result<void> purge() {
    may_be_purged_ = true;
    return cluster_.run_anywhere("purge", [this](mail::Context& context) -> Result<void> {
      TRY(tolerate(Errc::not_found, server::purge(context, leaver_.name)));
      is_purged_ = true;
      return {};
    });
  }

  Result<void> sweep() {
    return cluster_.run_anywhere("scrub", [](mail::Context& context) {
      repair::Report report(true, [](const repair::Finding&) {});
      return server::maintain(context, {.sweeps = true, .scrub = {.grace = 0s}, .sweep = {.partitions = 1}},
                              report);
    });
  }

  // No two readings of any clocks so far differ by more than this and the time between them.
  Duration clock_steps() {
    Duration steps{};
    for (std::size_t host = 0; host < hosts_; ++host) steps += cluster_.host_of(host).wall_steps();
    return steps;
  }

  // Sets all clocks ahead, and lets the workers notice.
  Result<void> skip(Duration time) {
    for (std::size_t host = 0; host < hosts_; ++host) cluster_.host_of(host).step_wall_clock(time);
    return sleep_for(poll + 1min);
  }

  Result<void> check_no_record_stays(mail::Context& context) const {
    if (!TRY(kept::Expiry(context).queue().due(WallTime::max(), 1)).empty())
      return violation("a queue entry stays for good");
    for (const mail::User& user : {stayer_, leaver_}) {
      if (!TRY(kept::UploadRecords(mail::Account(context, user.account)).list()).empty())
        return violation("{} keeps the record of an upload", user.name);
    }
    return {};
  }

  static Result<void> check_no_chunk_stays(mail::Context& context) {
    for (Listing listing{.cursor = ""}; listing.cursor;) {
      listing = TRY(context.store().list({.pool = Pool::data, .cursor = *listing.cursor}));
      const auto chunk = std::ranges::find_if(
          listing.objects, [](const ObjectId& it) { return it.name.starts_with("blob/"); });
      if (chunk != listing.objects.end()) return violation("only a sweep would remove {}", chunk->name);
    }
    return {};
  }

  sim::World& world_;
  Random& random_;
  Cluster& cluster_;
  kept::Options options_;
  std::size_t hosts_;
  mail::User stayer_;
  mail::User leaver_;
  bool may_be_purged_ = false;
  bool is_purged_ = false;
  std::deque<Upload> uploads_;  // Those that have been acknowledged.
};

}  // namespace

Result<void> direct(Backend backend, sim::Process& director) {
  sim::World& world = director.world();
  Setup setup = Setup::draw(backend, world.workload());
  setup.uploads = draw_options(world.workload());
  setup.limits.poll = poll;  // Idle hours cost little then.
  std::optional<Nemesis> nemesis;
  const auto attach = [&](sim::Process& started) { nemesis ? nemesis->attach(started) : void(); };
  return Cluster::with(director, setup, attach, [&](Cluster& cluster) -> Result<void> {
    UploadExpiry scenario(world, cluster);
    TRY(scenario.set_up());
    return scenario.run(nemesis.emplace(world));
  });
}

}  // namespace restante::scenarios::upload_expiry_workload
