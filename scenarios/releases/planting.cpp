#include "scenarios/releases/planting.h"

#include "core/coord/listing.h"
#include "core/coord/whole_read.h"
#include "core/embedded/access.h"
#include "core/mail/account/directory.h"
#include "core/mail/account/registry.h"
#include "core/mail/mailbox/mailbox_view.h"
#include "sim/host.h"
#include "sim/process.h"

// NOLINTNEXTLINE(*-avoid-c-arrays): they are labels in packed.S.
extern "C" const char restante_old_stores[], restante_old_stores_end[];

namespace restante::scenarios {
namespace {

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

}  // namespace

OldStores load_old_stores() {
  return codec::decode<OldStores>(std::string_view(&restante_old_stores[0], &restante_old_stores_end[0]))
      .value();
}

Result<void> plant(const OldStore& old, sim::Host& host) {
  sim::FileSystem& files = host.file_system();
  for (const auto& [path, bytes] : old.files) {
    const sim::FileSystem::NodeRef node = TRY(files.create(path, !bytes));
    if (bytes) TRY(files.append(node, *bytes));
  }
  const sim::FileSystem::NodeRef lmdb =
      TRY(files.find_file(std::string(OldStore::directory) + "/objects/data.mdb"));
  TRY(files.change_records(lmdb, {old.records.begin(), old.records.end()}));
  files.sync_everything();
  return {};
}

Result<KeyValues> read_records(mail::Context& context) {
  KeyValues records;
  TRY(mail::Directory(context).for_each_entry([&](const std::string& name,
                                                  const mail::NameRecord& user) -> Result<void> {
    records[name] = user.password_hash;
    if (user.state != mail::NameRecord::State::active) return {};
    mail::Account account(context, user.account);
    for (const mail::MailboxEntry& entry : TRY(list_mailboxes(account))) {
      mail::MailboxView view = TRY(mail::MailboxView::open(context, TRY(find_mailbox(account, entry.name))));
      const std::string place = fmt::format("{}'s {}", name, entry.name);
      records[place] = std::to_string(view.header().uid_validity);
      for (const auto& [uid, message] : TRY(view.read(view.uids())))
        records[fmt::format("UID {} of {}", uid, place)] = codec::encode(message);
    }
    return {};
  }));
  return records;
}

Result<OldContents> read_contents(const OldStore& old, sim::World& world) {
  sim::Host& host = world.add_host("archive");
  TRY(plant(old, host));
  OldContents contents;
  sim::Process& reader = host.start("reader", [&](sim::Process& self) {
    return with_store(self.ports(), embedded::Options{.directory = OldStore::directory},
                      embedded::Role::command, [&](ObjectStore& store) -> Result<void> {
                        TRY(note_objects(store, contents.objects));
                        return mail::Context::with(self.ports(), store, {},
                                                   [&](mail::Context& context) -> Result<void> {
                                                     contents.records = TRY(read_records(context));
                                                     return {};
                                                   });
                      });
  });
  TRY(reader.wait_for_end());
  TRY(reader.result().value());
  return contents;
}

}  // namespace restante::scenarios
