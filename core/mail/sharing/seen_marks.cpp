#include "core/mail/sharing/seen_marks.h"

#include "core/coord/removal.h"
#include "core/coord/tallied_read.h"
#include "core/mail/write/flag_change.h"

namespace restante::mail {
namespace {

constexpr const char* marks_prefix = "s/";
constexpr std::uint64_t uids_per_key = 65'536;

struct Marks {
  static constexpr codec::Format format{"seen marks", 1};
  static auto fields(auto& self) { return std::tie(self.uids); }
  UidSet uids;
};

Result<bool> has_written(Account& reader, const MailboxId& folder) {
  const KeyValues found = TRY(reader.read({MarkedFolder::key_of(folder)})).keys;
  const auto stored = found.find(MarkedFolder::key_of(folder));
  return stored != found.end() && TRY(codec::decode<MarkedFolder>(stored->second)).is_written;
}

std::unexpected<Error> lost_marks(const MailboxId& folder) {
  return fail(Errc::corrupt, "seen/" + folder.hex() + " is missing");
}

}  // namespace

Result<UidSet> read_seen_marks(Account& reader, const MailboxId& folder) {
  const ReadOp op{.object = seen_marks_object(reader.id(), folder), .scans = {{.prefix = marks_prefix}}};
  Result<ObjectView> view = coord::read_tallied(reader.context().store(), op);
  UidSet seen;
  if (failed_with(view, Errc::not_found)) {
    if (!TRY(has_written(reader, folder))) return seen;
    view = coord::read_tallied(reader.context().store(), op);
    if (failed_with(view, Errc::not_found)) return lost_marks(folder);
  }
  for (const Marks& marks : TRY(codec::decode_all<Marks>(TRY(view).pages.front().entries)))
    seen = seen | marks.uids;
  return seen;
}

// The account names the object before it exists, so that a scrub and a purge find it.
Result<void> set_seen_marks(Account& reader, const MailboxId& folder, const UidSet& uids, bool seen) {
  const std::string name = MarkedFolder::key_of(folder);
  bool is_written = false;
  TRY(reader.update([&](AccountEdit& edit) -> Result<void> {
    TRY(edit.check_open());
    is_written = TRY(edit.draft.find<MarkedFolder>(name)).value_or(MarkedFolder()).is_written;
    return edit.set_listed(name, MarkedFolder{folder}, true);
  }));
  std::map<std::string, UidSet> by_key;
  for (const Uid uid : uids.list()) by_key[marks_prefix + codec::sortable(uid / uids_per_key)].append(uid);
  const auto object = reader.context().objects().open(seen_marks_object(reader.id(), folder), {});
  TRY(object->update([&](coord::Draft& draft) -> Result<void> {
    if (is_written && draft.is_new()) return lost_marks(folder);
    draft.force_write();
    for (const auto& [key, changed] : by_key) {
      const UidSet before = TRY(draft.find<Marks>(key)).value_or(Marks()).uids;
      draft.put(key, Marks{seen ? before | changed : before - changed});
    }
    return {};
  }));
  if (is_written) return reader.context().store().sync();
  return reader.update_durably([&](AccountEdit& edit) -> Result<void> {
    if (TRY(edit.draft.find<MarkedFolder>(name))) edit.draft.put(name, MarkedFolder{folder, true});
    return {};
  });
}

Result<void> mark_arrivals_seen(Account& reader, const MailboxRef& folder, const UidSet& uids) {
  for (const UidSet& part : uids.split(reader.context().limits().batch_messages)) {
    TRY(set_seen_marks(reader, folder.id, part, true));
    const FlagRequest request{.uids = part, .edit = {.mode = FlagEdit::Mode::add}, .renewed = part};
    TRY(change_flags(reader.context(), folder, {&request, 1}));
  }
  return {};
}

Result<std::vector<MailboxId>> list_marked_folders(Account& reader) {
  std::vector<MailboxId> folders;
  for (const MarkedFolder& folder : TRY(reader.list<MarkedFolder>(account_key::marked_folders)))
    folders.push_back(folder.id);
  return folders;
}

Result<void> drop_seen_marks(Account& reader, const MailboxId& folder) {
  TRY(reader.update([&](AccountEdit& edit) -> Result<void> {
    if (TRY(edit.draft.find<MarkedFolder>(MarkedFolder::key_of(folder))))
      edit.draft.put(MarkedFolder::key_of(folder), MarkedFolder{folder});
    return {};
  }));
  TRY(coord::remove_objects(reader.context().store(), std::vector{seen_marks_object(reader.id(), folder)}));
  return reader.update([&](AccountEdit& edit) {
    return edit.set_listed(MarkedFolder::key_of(folder), MarkedFolder{folder}, false);
  });
}

ObjectId seen_marks_object(const AccountId& reader, const MailboxId& folder) {
  return {Pool::index, reader.hex(), "seen/" + folder.hex()};
}

}  // namespace restante::mail
