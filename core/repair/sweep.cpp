// A listing comes in hash order. So the names are first spilled, in runs, into partitions by namespace, and
// each account is then read once. The checkpoint and the spill have no guards: a name that is judged twice,
// late or never costs no mail.

#include "core/repair/sweep.h"

#include <fmt/core.h>

#include "core/coord/lease.h"
#include "core/coord/removal.h"
#include "core/repair/remnants.h"
#include "faults/faults.h"
#include "io/counted.h"

namespace restante::repair {
namespace {

constexpr Duration lease_lifetime = 1min;
constexpr const char* record_key = "r";

ObjectId own_object(std::string name) { return {Pool::index, "~sweep", std::move(name)}; }

struct Checkpoint {
  enum class Stage : std::uint8_t { list_index, list_data, judge };

  static constexpr codec::Format format{"sweep checkpoint", 1};
  static auto fields(auto& self) {
    return std::tie(self.repairs, self.partitions, self.stage, self.cursor, self.runs, self.judged,
                    self.left_wrong);
  }

  bool repairs = false;
  std::uint32_t partitions = 0;
  Stage stage = Stage::list_index;
  std::string cursor;
  std::uint32_t runs = 0;
  std::uint32_t judged = 0;  // Partitions.
  std::uint64_t left_wrong = 0;
};

struct Spill {
  static constexpr codec::Format format{"sweep spill", 1};
  static auto fields(auto& self) { return std::tie(self.names); }
  std::map<mail::AccountId, std::vector<std::pair<Pool, std::string>>> names;
};

class Sweep {
 public:
  Sweep(mail::Context& context, const SweepOptions& options, Report& report)
      : context_(context), store_(context.store()), options_(options), report_(report) {}

  Result<void> run() {
    TRY(resume());
    while (at_.stage != Checkpoint::Stage::judge) TRY(spill_run());
    while (at_.judged < at_.partitions) TRY(judge_partition());
    return coord::remove_objects(store_, std::vector{own_object("checkpoint")});
  }

 private:
  template <class Record>
  Result<std::optional<Record>> load(const ObjectId& object) {
    Result<ObjectView> view = store_.read_one({.object = object, .keys = {record_key}});
    const Result<Record> record =
        view ? codec::decode<Record>(view->keys[record_key]) : std::unexpected(view.error());
    TRY(tolerate(Errc::corrupt, tolerate(Errc::not_found, record)));
    return record ? std::optional(*record) : std::nullopt;
  }

  Result<void> save_checkpoint() {
    TRY(store_.write_one({.object = own_object("checkpoint"), .keys = {{record_key, codec::encode(at_)}}}));
    return sleep_for(0s);
  }

  static ObjectId spill_object(std::uint32_t partition, std::uint32_t run) {
    return own_object(fmt::format("spill/{}/{}", partition, run));
  }

  Result<void> resume() {
    at_ = {.repairs = report_.repairs(), .partitions = options_.partitions};
    const std::optional<Checkpoint> earlier = TRY(load<Checkpoint>(own_object("checkpoint")));
    if (!earlier || earlier->repairs != at_.repairs) return {};
    faults::probe<"repair.sweep_resumes">();
    at_ = *earlier;
    if (at_.left_wrong > 0) {
      report_.add({"", "unchecked",
                   fmt::format("the interrupted part of this sweep left {} wrong",
                               counted(at_.left_wrong, "thing"))});
    }
    return {};
  }

  Result<void> spill_run() {
    const bool of_index = at_.stage == Checkpoint::Stage::list_index;
    if (options_.on_stage) options_.on_stage(fmt::format("listing, run {}", at_.runs + 1));
    std::map<std::uint32_t, Spill> spills;
    Listing listing{.cursor = at_.cursor};
    for (std::size_t names = 0; listing.cursor && names < options_.names_per_run;
         names += listing.objects.size()) {
      const auto limit = static_cast<std::uint32_t>(
          std::min<std::size_t>(options_.names_per_run, object_limits::page_entries));
      listing = TRY(store_.list(
          {.pool = of_index ? Pool::index : Pool::data, .cursor = *listing.cursor, .limit = limit}));
      for (const ObjectId& object : listing.objects) {
        const auto account = mail::AccountId::from_hex(object.space);
        if (account && account != mail::AccountId())
          spills[codec::crc32c(object.space) % at_.partitions].names[*account].emplace_back(object.pool,
                                                                                            object.name);
      }
    }
    std::vector<WriteOp> ops;
    ops.reserve(spills.size());
    for (const auto& [partition, spill] : spills)
      ops.push_back(
          {.object = spill_object(partition, at_.runs), .keys = {{record_key, codec::encode(spill)}}});
    for (const Result<Version>& written : store_.write(ops)) TRY(written);
    ++at_.runs;
    at_.cursor = listing.cursor.value_or("");
    if (!listing.cursor) at_.stage = of_index ? Checkpoint::Stage::list_data : Checkpoint::Stage::judge;
    return save_checkpoint();
  }

  Result<void> judge_partition() {
    if (options_.on_stage)
      options_.on_stage(fmt::format("partition {} of {}", at_.judged + 1, at_.partitions));
    std::vector<ObjectId> spills;
    std::map<mail::AccountId, std::vector<ObjectId>> listed;
    for (std::uint32_t run = 0; run < at_.runs; ++run) {
      std::optional<Spill> spill = TRY(load<Spill>(spill_object(at_.judged, run)));
      if (!spill) continue;
      spills.push_back(spill_object(at_.judged, run));
      for (auto& [account, names] : spill->names) {
        for (auto& [pool, name] : names) listed[account].push_back({pool, account.hex(), std::move(name)});
      }
    }
    const std::uint64_t left_before = report_.left_wrong();
    for (const auto& [id, objects] : listed) {
      mail::Account account(context_, id);
      report_.add_failure(id.hex(), check_remnants(account, options_.object_owners, objects, report_));
      TRY(sleep_for(0s));
    }
    ++at_.judged;
    at_.left_wrong += report_.left_wrong() - left_before;
    if (spills.empty()) return {};
    TRY(save_checkpoint());
    return coord::remove_objects(store_, spills);
  }

  mail::Context& context_;
  ObjectStore& store_;
  const SweepOptions& options_;
  Report& report_;
  Checkpoint at_;
};

}  // namespace

Result<void> sweep(mail::Context& context, const SweepOptions& options, Report& report) {
  return coord::with_lease(context.store(), context.ports().random, own_object("lease"), lease_lifetime,
                           [&] { return Sweep(context, options, report).run(); });
}

}  // namespace restante::repair
