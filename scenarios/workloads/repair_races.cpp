// Each write that mends or converts an object races with an ordinary write to that object. In a whole server
// the two meet too seldom. Whichever comes first, the ordinary write must stand.

#include "core/coord/checked_store.h"
#include "core/coord/guarded_object.h"
#include "core/coord/salvage.h"
#include "core/coord/sorted_index.h"
#include "core/coord/tallied_read.h"
#include "core/mail/format/store_format.h"
#include "io/task_group.h"
#include "scenarios/workloads/workloads.h"
#include "sim/observed_store.h"

namespace restante::scenarios::repair_races_workload {
namespace {

constexpr int rounds = 8;

struct Note {
  static constexpr codec::Format format{"note", 1};
  static auto fields(auto& self) { return std::tie(self.text); }
  std::string text;
};

class Races : Pinned {
 public:
  explicit Races(sim::Process& director)
      : ports_(director.ports()),
        world_(director.world()),
        raw_(director.rados(), world_),
        store_(raw_, [](bool) { return false; }) {}

  Result<void> run() {
    for (int round = 0; round < rounds; ++round) {
      for (const auto race :
           {&Races::salvage, &Races::erase_damage, &Races::seal, &Races::erase_entry, &Races::mend_markers}) {
        if (!world_.takes_step("race")) continue;

        object_ = {Pool::index, "space", std::to_string(++objects_)};
        TRY((this->*race)());
      }
    }
    return {};
  }

 private:
  using Write = std::function<Result<void>()>;

  Result<void> side_by_side(const Write& repair, const Write& ordinary) {
    return for_each_index(2, 2, [&](std::size_t i) -> Result<void> {
      TRY(sleep_for(world_.workload().between(0ms, 2ms)));
      return i == 0 ? repair() : ordinary();
    });
  }

  Result<void> put_unsealed(const std::string& value) {
    return without_value(raw_.write_one({.object = object_, .keys = {{"b", value}}}));
  }

  Result<void> check_is_gone(const ObjectId& object) {
    const Result<ObjectView> view = raw_.read_one({.object = object});
    return view ? violation("{} has come back", object.name) : tolerate(Errc::not_found, view);
  }

  Result<void> salvage() {
    const auto add_note = [this](const std::string& key) {
      return coord::GuardedObject(store_, world_.workload(), object_, {})
          .update([&](coord::Draft& draft) -> Result<void> {
            draft.put(key, Note{key});
            return {};
          });
    };
    TRY(add_note("b"));
    TRY(put_unsealed("rubbish"));
    const auto mend = [](coord::Remains& remains) { return !remains.is_whole(); };
    TRY(side_by_side([&] { return coord::salvage(store_, world_.workload(), object_, mend); },
                     [&] { return add_note("a/1"); }));
    const Result<void> inspected = coord::inspect(store_, object_);
    return inspected ? inspected : violation("a salvage has not counted a rival's key");
  }

  Result<void> erase_damage() {
    TRY(put_unsealed("rubbish"));
    TRY(side_by_side(
        [this] { return without_value(coord::find_damaged_keys(store_, object_, true)); },
        [this] { return without_value(store_.write_one({.object = object_, .keys = {{"b", "new"}}})); }));
    return TRY(store_.read_one({.object = object_, .keys = {"b"}})).keys["b"] == "new"
               ? Result<void>()
               : violation("a sound value is erased");
  }

  // An empty value equals that of a missing key.
  Result<void> seal() {
    TRY(put_unsealed(world_.workload().one_in(2) ? "" : "old"));
    TRY(side_by_side(
        [this] { return coord::seal_old_values(raw_, object_); },
        [this] { return without_value(store_.write_one({.object = object_, .remove = true})); }));
    return check_is_gone(object_);
  }

  Result<void> erase_entry() {
    coord::SortedIndex index(store_, {.space = object_.space, .name = object_.name, .shards = 1});
    TRY(index.put("a", "old"));
    TRY(side_by_side(
        [&] { return index.erase("a"); },
        [&] { return without_value(store_.write_one({.object = index.shard(0), .remove = true})); }));
    return check_is_gone(index.shard(0));
  }

  Result<void> mend_markers() {
    const std::string old = codec::encode(mail::StoreFormat::Marker{.directory_shards = 1});
    TRY(store_.write_one(
        {.object = mail::marker_object(Pool::index), .xattrs = {{mail::marker_xattr, old}}}));
    // The other is missing, or an empty object.
    const ObjectId mended = mail::marker_object(Pool::data);
    TRY(tolerate(Errc::not_found, store_.write_one({.object = mended, .remove = true})));
    if (world_.workload().one_in(2)) TRY(store_.write_one({.object = mended}));
    mail::StoreFormat mending(ports_, raw_, 1);
    mail::StoreFormat converting(ports_, raw_, 1);
    TRY(side_by_side([&] { return mending.write_markers(); }, [&] { return converting.mark_converted(); }));
    for (const Pool pool : {Pool::data, Pool::index}) {
      ObjectView view = TRY(store_.read_one({.object = mail::marker_object(pool), .xattrs = true}));
      if (!TRY(codec::decode<mail::StoreFormat::Marker>(view.xattrs[mail::marker_xattr])).is_converted)
        return violation("a conversion is taken back");
    }
    return {};
  }

  Ports ports_;
  sim::World& world_;
  sim::ObservedStore raw_;
  coord::CheckedStore store_;
  ObjectId object_;
  std::uint64_t objects_ = 0;
};

}  // namespace

Result<void> direct(Backend /*backend*/, sim::Process& director) { return Races(director).run(); }

}  // namespace restante::scenarios::repair_races_workload
