// The embedded fixture of 0.1.0 in the simulator, as it is and as objects on RADOS.

#include "core/repair/conversion.h"

#include <lmdb.h>

#include <filesystem>
#include <fstream>

#include "core/codec/seal.h"
#include "core/coord/listing.h"
#include "core/coord/whole_read.h"
#include "core/embedded/access.h"
#include "core/mail/format/upgrade.h"
#include "tests/core/repair/harms.h"
#include "tests/core/repair/scrubbing.h"
#include "tests/sim/hosts.h"

namespace restante::mail {
namespace {

const embedded::Options old_options{.directory = "/data"};

struct OldStore {
  std::map<std::string, std::optional<std::string>> files;  // A directory has no bytes.
  Kv::Changes records;
  std::vector<WriteOp> objects;
};

Kv::Changes read_lmdb(const std::string& path) {
  MDB_env* env = nullptr;
  MDB_txn* txn = nullptr;
  MDB_dbi dbi = 0;
  MDB_cursor* cursor = nullptr;
  INVARIANT(mdb_env_create(&env) == 0 && mdb_env_open(env, path.c_str(), MDB_RDONLY | MDB_NOLOCK, 0) == 0 &&
            mdb_txn_begin(env, nullptr, MDB_RDONLY, &txn) == 0 && mdb_dbi_open(txn, nullptr, 0, &dbi) == 0 &&
            mdb_cursor_open(txn, dbi, &cursor) == 0);
  const auto text = [](const MDB_val& it) { return std::string(static_cast<char*>(it.mv_data), it.mv_size); };
  Kv::Changes records;
  for (MDB_val key, value; mdb_cursor_get(cursor, &key, &value, MDB_NEXT) == 0;)
    records[text(key)] = text(value);
  mdb_cursor_close(cursor);
  mdb_txn_abort(txn);
  mdb_env_close(env);
  return records;
}

Result<void> plant_files(const OldStore& old, sim::FileSystem& files) {
  for (const auto& [path, bytes] : old.files) {
    const sim::FileSystem::NodeRef node = TRY(files.create(path, !bytes));
    if (bytes) TRY(files.append(node, *bytes));
  }
  TRY(files.change_records(TRY(files.find_file("/data/objects/data.mdb")), old.records));
  files.sync_everything();
  return {};
}

Result<void> note_objects(ObjectStore& store, std::vector<WriteOp>& objects) {
  for (const Pool pool : {Pool::index, Pool::data}) {
    TRY(coord::for_each_object(store, {.pool = pool}, [&](const ObjectId& object) -> Result<void> {
      ReadOp op{.object = object, .data = {0, 8 << 20}, .xattrs = true};
      if (pool == Pool::index) op.scans = {Scan()};
      const ObjectView view = TRY(coord::read_whole(store, op));
      WriteOp& copy = objects.emplace_back(WriteOp{.object = object, .xattrs = view.xattrs});
      pool == Pool::index ? void(copy.keys = view.pages.front().entries) : void(copy.data = view.data);
      return {};
    }));
  }
  return {};
}

OldStore load_old_store() {
  const std::string root = RESTANTE_OLD_STORE;
  OldStore old{.files = {{"/data", std::nullopt}}, .records = read_lmdb(root + "/objects")};
  for (const auto& entry : std::filesystem::recursive_directory_iterator(root)) {
    std::optional<std::string>& bytes = old.files["/data" + entry.path().string().substr(root.size())];
    if (entry.is_directory()) continue;
    bytes.emplace(entry.path().extension() == ".mdb" ? 0 : entry.file_size(), '\0');
    std::ifstream(entry.path()).read(bytes->data(), static_cast<std::streamsize>(bytes->size()));
  }
  simulate([&](sim::Process& self) -> Result<void> {
    sim::Host& host = self.world().add_host("mail");
    TRY(plant_files(old, host.file_system()));
    return run_on(host, [&](sim::Process& process) {
      return with_store(process.ports(), old_options, embedded::Role::command,
                        [&](ObjectStore& store) { return note_objects(store, old.objects); });
    });
  });
  return old;
}

// Every user's password and every message's record, which has the checksum of its bytes.
Result<KeyValues> read_records(Context& context) {
  KeyValues records;
  TRY(Directory(context).for_each_entry([&](const std::string& name, const NameRecord& user) -> Result<void> {
    records[name] = user.password_hash;
    if (user.state != NameRecord::State::active) return {};
    Account account(context, user.account);
    for (const MailboxEntry& entry : TRY(list_mailboxes(account))) {
      MailboxView view = TRY(MailboxView::open(context, TRY(find_mailbox(account, entry.name))));
      std::string& record = records[name + '/' + entry.name] = std::to_string(view.header().uid_validity);
      for (const auto& [uid, message] : TRY(view.read(view.uids()))) record += codec::encode(message);
    }
    return {};
  }));
  return records;
}

Result<void> convert(Context& context) {
  TRY(repair::convert_store(context));
  return without_value(context.store().scrub(0, true));
}

class Conversion : public testing::TestWithParam<bool> {
 protected:
  using Body = std::function<Result<void>(Context&)>;

  static sim::Process& start(sim::Host& host, const Body& body) {
    return host.start("command", [body, is_embedded = GetParam()](sim::Process& self) {
      const auto on = [&](ObjectStore& store) { return Context::with(self.ports(), store, {}, body); };
      return is_embedded ? with_store(self.ports(), old_options, embedded::Role::command, on)
                         : on(self.rados());
    });
  }

  static Result<void> run(sim::Host& host, const Body& body) {
    sim::Process& process = start(host, body);
    TRY(process.wait_for_end());
    return process.result().value();
  }

  void with_old_store(std::uint64_t seed, const std::function<Result<void>(sim::Host&)>& body) {
    simulate(
        [&](sim::Process& self) -> Result<void> {
          sim::Host& host = self.world().add_host("mail");
          if (GetParam()) TRY(plant_files(old_, host.file_system()));
          for (const WriteOp& op : GetParam() ? std::span<WriteOp>() : old_.objects)
            TRY(self.world().rados().write(op));
          return body(host);
        },
        seed);
  }

  OldStore old_ = load_old_store();
};

TEST_P(Conversion, CutAtAnyStepLosesNothingAndGoesOn) {
  KeyValues expected;
  with_old_store(1, [&](sim::Host& host) {
    return run(host, [&](Context& context) -> Result<void> {
      expected = TRY(read_records(context));
      return {};
    });
  });
  ASSERT_GT(expected["kim/INBOX"].size(), 300U);

  std::uint64_t steps = 0;
  for (bool has_ended = false; !has_ended && !HasFailure(); ++steps) {
    SCOPED_TRACE(steps);
    with_old_store(steps + 1, [&](sim::Host& host) -> Result<void> {
      sim::Process& victim = start(host, convert);
      victim.after_steps(steps, [&] { victim.kill(); });
      TRY(victim.wait_for_end());
      has_ended = victim.result().has_value();
      TRY(victim.result().value_or(Result<void>()));
      host.file_system().power_cut(sim::FileSystem::Loss::at_random);
      TRY(sleep_for(1min));
      return run(host, [&](Context& context) -> Result<void> {
        EXPECT_TRUE(TRY(read_records(context)) == expected);
        TRY(convert(context));
        EXPECT_TRUE(TRY(context.format().load(false)).value().is_converted);
        EXPECT_TRUE(TRY(read_records(context)) == expected);
        // Now a value without its seal would be a finding.
        EXPECT_THAT(TRY(scrub(context, false, {.checks_store = has_ended})), testing::IsEmpty());
        return {};
      });
    });
  }
  EXPECT_GT(steps, 20U);
}

TEST(OldStore, ThatHasLostItsDirectoryOrAShardOfItGetsItsUsersBack) {
  const OldStore old = load_old_store();
  for (const char* lost : {"ix.accounts", "ix.accounts/"}) {
    simulate([&](sim::Process& self) -> Result<void> {
      for (const WriteOp& op : old.objects) {
        if (!op.object.name.starts_with(lost)) TRY(self.world().rados().write(op));
      }
      return Context::with(self.ports(), self.rados(), {}, [&](Context& context) -> Result<void> {
        const bool has_lost_all = !self.world().rados().contains(directory_head());
        EXPECT_EQ(failed_with(Directory(context).find("kim"), Errc::corrupt), has_lost_all);
        TRY(has_lost_all ? without_value(scrub(context, true)) : convert(context));
        return without_value(Directory(context).find("kim"));
      });
    });
  }
}

TEST(OldStore, InAFullPoolIsLeftAsItIs) {
  const OldStore old = load_old_store();
  simulate([&](sim::Process& self) -> Result<void> {
    sim::RadosCluster& rados = self.world().rados();
    for (const WriteOp& op : old.objects) TRY(rados.write(op));
    const KeyValues head = TRY(harm::stored_in(rados, directory_head()));
    TRY(rados.write({.object = {Pool::index, "~admin", "servers"}}));
    rados.set_full(true);
    EXPECT_FAILS(Errc::no_space, Context::with(self.ports(), self.rados(), {}, convert));
    EXPECT_EQ(harm::stored_in(rados, directory_head()), head);
    return {};
  });
}

INSTANTIATE_TEST_SUITE_P(Stores, Conversion, testing::Bool(),
                         [](const auto& it) { return it.param ? "embedded" : "rados"; });

}  // namespace
}  // namespace restante::mail
