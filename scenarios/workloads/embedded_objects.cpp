// Writers replace and remove objects of the embedded store, with so few different payloads that chunks are
// shared, released and put again all the time. After any crash an object shows its last settled write or a
// later one, and at rest there is one chunk file for each payload in use.

#include <set>

#include "core/chunks/address.h"
#include "core/embedded/access.h"
#include "core/embedded/records.h"
#include "scenarios/harness/nemesis.h"
#include "scenarios/scenario.h"
#include "scenarios/workloads/workloads.h"
#include "sim/host.h"

namespace restante::scenarios::embedded_objects_workload {
namespace {

constexpr const char* stamp_xattr = "stamp";

struct State {
  bool operator==(const State&) const = default;
  std::string stamp;  // Empty for a missing object.
  std::string data;
};

struct Object {
  ObjectId id;
  std::vector<State> possible{State{}};
};

class EmbeddedObjects : Pinned {
 public:
  explicit EmbeddedObjects(sim::World& world)
      : world_(world),
        random_(world.workload()),
        host_(world.add_host("mail")),
        options_(Setup::draw(Backend::embedded, random_).embedded) {
    for (auto count = random_.between(2, 12); count > 0; --count) {
      payloads_.push_back(random_.bytes(16 * draw_magnitude(random_, 8)));
      objects_.push_back({.id = {Pool::data, "space", std::to_string(count)}});
    }
  }

  Result<void> run() {
    if (random_.one_in(2)) TRY(cut_creation_short());
    if (random_.one_in(2)) TRY(cut_tidying_short());
    Nemesis nemesis(world_);
    for (int life = 0; life < 50 && steps_left_ > 0; ++life) {
      sim::Process& process = start([this](ObjectStore& store) { return work(store); });
      nemesis.attach(process);
      TRY(process.wait_for_end());
      TRY(list_intact_files());
      TRY(sleep_for(random_.between(0s, 10s)));
    }
    nemesis.stop_faults();
    // Twice, as the tidying at the end of the first has to be durable too.
    for (int life = 0; life < 2; ++life) {
      host_.power_cut();
      sim::Process& process = start([this](ObjectStore& store) -> Result<void> {
        for (Object& object : objects_) TRY(read(store, object));
        return {};
      });
      TRY(process.wait_for_end());
      TRY(process.result().value());
    }
    TRY(check_files());
    return random_.one_in(2) ? lose_an_object() : Result<void>();
  }

 private:
  // Its bytes may be the only ones of a message, so the scrub that releases them keeps a copy.
  Result<void> lose_an_object() {
    const WriteOp op{.object = {Pool::data, "space", "lost"}, .data = random_.bytes(100)};
    sim::Process& writer = start([&](ObjectStore& store) { return without_value(store.write_one(op)); });
    TRY(writer.wait_for_end());
    TRY(writer.result().value());
    sim::FileSystem& files = host_.file_system();
    files.sync_everything();
    TRY(files.find_file(options_.directory + "/objects/data.mdb"))
        ->records.erase(embedded::ObjectRecord::key_of(op.object));

    const chunks::Address address = chunks::Address::of(op.data.value());
    TRY(start([&](ObjectStore& store) -> Result<void> {
          TRY(store.scrub(address.part(), true));
          TRY(store.sync());
          host_.power_cut();
          return {};
        }).wait_for_end());
    const auto kept = files.find_file(options_.directory + "/lost+found/" + address.hex());
    return kept && (*kept)->bytes == op.data ? Result<void>()
                                             : violation("the bytes of a lost object are not kept");
  }

  sim::Process& start(std::function<Result<void>(ObjectStore&)> body) {
    return host_.start("store", [this, body = std::move(body)](sim::Process& self) {
      latest_ = &self;
      return report_violation(world_,
                              with_store(self.ports(), options_, embedded::Role::first_command, body));
    });
  }

  // Its last steps come behind 256 that make the shards and 256 that list them, where the nemesis seldom
  // lands. What a kill leaves there in the page cache must not cost the next process its first write.
  Result<void> cut_creation_short() {
    sim::Process& first = start([](ObjectStore&) { return Result<void>(); });
    constexpr std::array signs = {"/chunks/ff", "/objects.new", "/objects"};
    const std::string sign = options_.directory + random_.pick(signs);
    as_soon_as(
        first, [&] { return exists(host_, sign); },
        [&] {
          first.after_steps(draw_magnitude(random_, 4) - 1,
                            [&] { random_.one_in(2) ? first.kill() : host_.power_cut(); });
        });
    TRY(first.wait_for_end());
    const std::uint64_t usual_odds = std::exchange(power_cut_odds_, 1);
    TRY(start([this](ObjectStore& store) { return work(store); }).wait_for_end());
    power_cut_odds_ = usual_odds;
    return {};
  }

  // Many small payloads move to their files in one batch, which has syncs of its own.
  Result<void> cut_tidying_short() {
    sim::Process& process = start([this](ObjectStore& store) -> Result<void> {
      for (Object& object : objects_) TRY(write(store, object));
      latest_->after_steps(random_.below(3 * objects_.size()), [this] { host_.power_cut(); });
      return {};
    });
    TRY(process.wait_for_end());
    TRY(list_intact_files());
    return {};
  }

  Result<void> work(ObjectStore& store) {
    in_parallel(objects_.size(), [&](std::size_t own) {
      for (; steps_left_ > 0; --steps_left_) {
        if (!takes_step(world_, "client", own)) continue;
        if (!sleep_for(random_.between(0ms, 4ms))) return;
        Object& object = objects_[own];
        if (!report_violation(world_, random_.one_in(3) ? read(store, object) : write(store, object))) return;
      }
    });
    return {};
  }

  Result<void> write(ObjectStore& store, Object& object) {
    WriteOp op{.object = object.id, .remove = random_.one_in(3)};
    op.durability = random_.one_in(2) ? Durability::settled : Durability::deferred;
    State next;
    if (!op.remove) {
      next = {std::to_string(++writes_), random_.pick(payloads_)};
      op.data = next.data;
      op.xattrs[stamp_xattr] = next.stamp;
    }
    object.possible.push_back(next);
    const Result<void> written = tolerate(Errc::not_found, store.write_one(op));
    if (!written && !failed_with(written, Errc::outcome_unknown)) object.possible.pop_back();
    TRY(written);
    if (op.durability == Durability::deferred) {
      if (!random_.one_in(4)) return {};
      TRY(store.sync());
    }
    object.possible = {next};
    if (world_.strikes("power_cut", power_cut_odds_)) host_.power_cut();
    return {};
  }

  static Result<void> read(ObjectStore& store, Object& object) {
    Result<ObjectView> view = store.read_one({.object = object.id, .data = {0, 1 << 20}, .xattrs = true});
    TRY(tolerate(Errc::not_found, view));
    const State found = view ? State{view->xattrs[stamp_xattr], view->data} : State{};
    if (std::ranges::count(object.possible, found) == 0) {
      return violation("object {} shows write {:?}, which is not its last", object.id.name, found.stamp);
    }
    object.possible = {found};
    return {};
  }

  Result<std::set<std::string>> list_intact_files() {
    std::set<std::string> names;
    const auto chunks = host_.file_system().find_directory(options_.directory + "/chunks");
    if (!chunks) return names;
    for (const auto& [number, shard] : (*chunks)->entries) {
      for (const auto& [name, file] : shard->entries) {
        if (chunks::Address::of(file->bytes).hex() != name) return violation("chunk {} is torn", name);
        names.insert(name);
      }
    }
    return names;
  }

  Result<void> check_files() {
    std::set<std::string> wanted;
    for (const Object& object : objects_) {
      const std::string& data = object.possible.front().data;
      if (!data.empty()) wanted.insert(chunks::Address::of(data).hex());
    }
    const std::set<std::string> found = TRY(list_intact_files());
    if (found == wanted) return {};
    return violation("{} chunk files are left for {} payloads", found.size(), wanted.size());
  }

  sim::World& world_;
  Random& random_;
  sim::Host& host_;
  sim::Process* latest_ = nullptr;
  embedded::Options options_;
  std::vector<std::string> payloads_;
  std::vector<Object> objects_;
  int steps_left_ = 300;
  int writes_ = 0;
  std::uint64_t power_cut_odds_ = 64;  // Right behind an answer.
};

}  // namespace

Result<void> direct(Backend, sim::Process& director) { return EmbeddedObjects(director.world()).run(); }

}  // namespace restante::scenarios::embedded_objects_workload
