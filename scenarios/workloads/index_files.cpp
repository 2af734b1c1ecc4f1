// The index engine alone. Writers add, erase, merge and rebuild while the nemesis strikes, and a reader
// checks whatever commit is the newest. In a directory the writers take turns; on RADOS two run at once, with
// no lease. Each commit's position names the set of documents that it must hold.

#include <set>

#include "core/index/commit_protocol.h"
#include "core/index/directory_storage.h"
#include "core/index/object_storage.h"
#include "core/index/snapshot.h"
#include "core/index/writer.h"
#include "io/text.h"
#include "scenarios/harness/nemesis.h"
#include "scenarios/scenario.h"
#include "scenarios/workloads/workloads.h"
#include "sim/host.h"
#include "sim/observed_store.h"

namespace restante::scenarios::index_files_workload {
namespace {

using Ids = std::set<std::string>;

constexpr const char* directory = "/index";
constexpr const char* copy_directory = "/copy";
constexpr index::FieldId words = 0;
constexpr int sessions = 6;

index::Schema schema_with(const std::string& analyzer) {
  return {.fields = {{.name = "words", .flags = index::Field::indexed, .analyzer = analyzer}}};
}

// Its second term shows which schema it was made under.
void add_document(index::SegmentBuilder& documents, const std::string& id, const index::Schema& schema) {
  documents.add_term(words, "of" + id);
  documents.add_term(words, schema.fields.front().analyzer);
  documents.store(words, id + id);
  documents.end_document(id);
}

Result<Ids> read_ids(const index::Snapshot& snapshot) {
  const std::string analyzer = TRY(index::parse_schema("", snapshot.commit().schema)).fields.front().analyzer;
  Ids ids;
  for (const index::Segment& segment : snapshot.commit().segments) {
    index::SegmentReader reader = snapshot.read(segment);
    index::Bitmap docs = TRY(reader.find(words, {analyzer, true, true}));
    docs -= TRY(reader.deleted());
    for (const index::Doc doc : docs.list()) {
      const std::string id(TRY(reader.id_of(doc)));
      const bool is_whole = TRY(reader.find(words, {"of" + id, true, true})).list() == std::vector{doc} &&
                            TRY(reader.stored_of(doc)).at(0).second == id + id;
      if (!is_whole || !ids.insert(id).second)
        return violation("document {} is there twice, or has another's parts", id);
    }
  }
  return ids;
}

class IndexFiles : Pinned {
 public:
  IndexFiles(Backend backend, sim::World& world)
      : backend_(backend),
        world_(world),
        random_(world.workload()),
        options_(Setup::draw_indexing(random_)),
        hosts_{&world.add_host("index0")} {
    if (backend == Backend::rados) hosts_.push_back(&world.add_host("index1"));
  }

  Result<void> run() {
    TRY(in_process(*hosts_.front(), "mkdir", [](sim::Process& self, auto&) {
      return self.ports().disk.apply(
          DiskBatch().make_directory(directory).make_directory(copy_directory).sync_directory("/"));
    }));
    nemesis_.emplace(world_);
    in_parallel(hosts_.size() + 1, [&](std::size_t own) {
      for (int session = 0; session < sessions; ++session) {
        if (!takes_step(world_, "session", own)) continue;

        const bool writes = own < hosts_.size();
        (void)in_process(
            *hosts_[own % hosts_.size()], writes ? "writer" : "reader",
            [&](auto&, index::Storage& storage) { return writes ? write(storage) : check(storage); });
        (void)sleep_for(world_.chance().between(0ms, 10ms));
      }
    });
    nemesis_->stop_faults();
    TRY(sleep_for(3h));
    return finish();
  }

 private:
  struct Version {
    std::size_t parent = 0;
    Ids ids;
  };
  using Body = std::function<Result<void>(sim::Process&, index::Storage&)>;

  Result<void> in_process(sim::Host& host, const std::string& name, const Body& body) {
    sim::Process& process = host.start(name, [&](sim::Process& self) {
      sim::ObservedStore store(self.rados(), world_);
      index::ObjectStorage objects(store, self.ports().random, {Pool::index, "space", "index"},
                                   options_.piece_bytes);
      index::DirectoryStorage files(self.ports().disk, directory);
      return report_violation(world_, backend_ == Backend::rados ? body(self, objects) : body(self, files));
    });
    if (nemesis_) nemesis_->attach(process);
    if (!process.wait_for_end()) process.kill();
    return process.result().value_or(fail(Errc::outcome_unknown, name + " was killed"));
  }

  static std::size_t version_of(const index::Commit& commit) {
    return parse_number<std::size_t>(commit.position).value_or(0);
  }

  bool descends(std::size_t version, std::size_t ancestor) const {
    while (version > ancestor) version = versions_[version].parent;
    return version == ancestor;
  }

  Result<void> change(index::Writer& writer, Ids& ids) {
    index::SegmentBuilder documents;
    for (auto left = random_.below(4); left > 0; --left)
      add_document(documents, *ids.insert(std::to_string(++documents_)).first, writer.schema());
    TRY(writer.add(documents));
    Ids gone;
    for (const std::string& id : ids) {
      if (random_.one_in(6)) gone.insert(id);
    }
    std::erase_if(ids, [&](const std::string& id) { return gone.contains(id); });
    TRY(writer.erase_if([&](std::string_view id) { return gone.contains(std::string(id)); }));
    if (random_.one_in(2)) TRY(writer.merge_some());
    if (random_.one_in(6)) TRY(writer.begin_rebuild(schema_with(fmt::format("schema{}", versions_.size()))));
    for (auto left = random_.below(4); left > 0 && writer.state().pending; --left) {
      TRY(writer.advance_rebuild(
          [&](std::span<const std::string> due, index::SegmentBuilder& anew) -> Result<void> {
            for (const std::string& id : due.first(random_.between(1, due.size())))
              add_document(anew, id, writer.pending_schema().value());
            return {};
          }));
    }
    return {};
  }

  Result<void> write(index::Storage& storage) {
    index::Cache cache(options_.cache_bytes);
    index::Writer writer = TRY(index::Writer::open(storage, cache, options_.tuning, schema_with("schema")));
    for (auto commits = random_.below(4); commits > 0; --commits) {
      Version next{version_of(writer.state()), versions_.at(version_of(writer.state())).ids};
      TRY(change(writer, next.ids));
      const std::size_t version = versions_.size();
      versions_.push_back(std::move(next));
      writer.set_position(std::to_string(version));
      TRY(writer.commit());
      if (!descends(std::max(version, acknowledged_), std::min(version, acknowledged_)))
        return violation("commits {} and {} were both acknowledged, and are rivals", acknowledged_, version);
      acknowledged_ = std::max(acknowledged_, version);
    }
    return {};
  }

  Result<void> check(index::Storage& storage) {
    const std::size_t acknowledged = acknowledged_;
    index::Cache cache(options_.cache_bytes);
    std::size_t version = 0;
    Ids ids;
    TRY(read_newest(storage, cache, [&](const index::Snapshot& snapshot) -> Result<void> {
      version = version_of(snapshot.commit());
      TRY(verify_files(storage, snapshot.commit()));
      ids = TRY(read_ids(snapshot));
      return {};
    }));
    if (!descends(version, acknowledged))
      return violation("commit {} was acknowledged, and the index is at {}", acknowledged, version);
    if (ids != versions_.at(version).ids) return violation("commit {} has the wrong documents", version);
    return {};
  }

  // Each step is followed by a power cut, the first at once after a writer has been killed in the middle of
  // its work.
  Result<void> finish() {
    sim::Host& host = *hosts_.front();
    TRY(tolerate(Errc::outcome_unknown,
                 in_process(host, "doomed", [&](sim::Process& self, index::Storage& storage) {
                   self.after_steps(world_.chance().below(60), [&self] { self.kill(); });
                   return write(storage);
                 })));
    TRY(sleep_for(1min));
    TRY(in_process(host, "cleaner", [&](auto&, index::Storage& storage) -> Result<void> {
      index::Cache cache(0);
      const index::Commit newest =
          TRY(index::Writer::open(storage, cache, options_.tuning, schema_with("schema"))).state();
      std::set<std::string> needed;
      for (const index::PartFile* file : newest.files()) needed.insert(file->name);
      if (TRY(storage.list()).size() != needed.size() + (newest.generation > 0 ? 1 : 0))
        return violation("files are left that no commit lists");
      return {};
    }));
    host.power_cut();
    TRY(in_process(host, "export", [&](sim::Process& self, index::Storage& storage) -> Result<void> {
      TRY(check(storage));
      index::DirectoryStorage copy(self.ports().disk, copy_directory);
      const std::optional<index::Commit> newest = TRY(open_latest(storage));
      return newest ? copy_commit(storage, *newest, copy) : Result<void>();
    }));
    host.power_cut();
    return in_process(host, "import", [&](sim::Process& self, auto&) {
      index::DirectoryStorage copy(self.ports().disk, copy_directory);
      return check(copy);
    });
  }

  Backend backend_;
  sim::World& world_;
  Random& random_;
  search::Options options_;
  std::vector<sim::Host*> hosts_;
  std::optional<Nemesis> nemesis_;
  std::vector<Version> versions_{1};
  std::size_t acknowledged_ = 0;
  std::uint64_t documents_ = 0;
};

}  // namespace

Result<void> direct(Backend backend, sim::Process& director) {
  return IndexFiles(backend, director.world()).run();
}

}  // namespace restante::scenarios::index_files_workload
