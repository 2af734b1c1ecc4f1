#include "core/mail/mailbox/shard_writes.h"

#include "core/coord/whole_read.h"
#include "core/mail/mailbox/mailbox.h"
#include "core/mail/mailbox/shards.h"
#include "faults/faults.h"

namespace restante::mail {
namespace {

namespace key = mailbox_key;

constexpr int max_shard_conflicts = 16;
constexpr std::size_t edited_shards_at_once = 4;

bool lacks_range_edits(const MailboxHeader& header, std::uint32_t number) {
  const auto shard = header.shards.find(number);
  return shard != header.shards.end() && !shard->second.edits.empty() &&
         shard->second.edits.front().modseq <= header.modseq;
}

// It is read after `applied`, and every write changes that. So the write's guard covers this read too.
Result<void> add_edited_entries(ObjectStore& store, const MailboxHeader& header, WriteOp& op) {
  faults::probe<"mail.fold_applies_range_edit">();
  const Result<ObjectView> view = coord::read_whole(
      store, {.object = op.object, .scans = {{.prefix = key::messages}}, .durability = Durability::deferred});
  if (!view) return tolerate(Errc::not_found, view);
  for (const auto& [name, bytes] : view->pages.front().entries) {
    Message message = TRY(codec::decode<Message>(bytes));
    if (header.apply_range_edits(message, header.modseq)) op.keys[name] = codec::encode(message);
  }
  return {};
}

Result<WriteOp> write_of(ObjectStore& store, const MailboxRef& ref, const MailboxHeader& header,
                         std::uint32_t shard, const ShardChange& change) {
  WriteOp op{.object = shard_object(ref, shard), .durability = Durability::deferred};
  if (lacks_range_edits(header, shard)) TRY(add_edited_entries(store, header, op));
  for (Message message : change.written) {
    header.apply_range_edits(message, header.modseq);
    op.keys[key::message(message.uid)] = codec::encode(message);
  }
  for (const Uid uid : change.erased) op.keys.erase(op.erase_keys.emplace_back(key::message(uid)));
  op.keys[key::applied] = codec::sortable(header.modseq);
  return op;
}

// Takes from `changes` those of `shards` that no rival has changed between the look and the write.
Result<void> write_once(Context& context, const MailboxRef& ref, const MailboxHeader& header,
                        const std::vector<std::uint32_t>& shards, ShardChanges& changes) {
  std::vector<WriteOp> ops;
  std::vector<ShardChanges::node_type> tried;
  for (const auto& [shard, value] : TRY(read_applied(context.store(), ref, shards))) {
    ShardChanges::node_type change = changes.extract(shard);
    const std::optional<ModSeq> applied = parse_applied(value);
    if (applied >= header.modseq) continue;  // A fold of this head or a newer one has brought all that we do.
    if (applied < header.applied_to(shard)) {
      // Writing would hide that it is lost or was put back.
      if (TRY(Mailbox(context, ref).read_header()).is_spent(shard)) continue;
      const ObjectId object = shard_object(ref, shard);
      return fail(Errc::corrupt, object.space + '/' + object.name + " is older than its head");
    }
    ops.push_back(TRY(write_of(context.store(), ref, header, shard, change.mapped())));
    ops.back().guards = {Guard::key_equals(key::applied, value)};
    tried.push_back(std::move(change));
  }
  const std::vector<Result<Version>> written = context.store().write(ops);
  for (std::size_t i = 0; i < ops.size(); ++i) {
    TRY(tolerate(Errc::conflict, written[i]));
    if (!written[i]) changes.insert(std::move(tried[i]));
  }
  return {};
}

// So many as fit into memory together.
std::vector<std::uint32_t> next_shards(const MailboxHeader& header, const ShardChanges& changes) {
  std::vector<std::uint32_t> shards;
  std::size_t edited = 0;
  for (auto it = changes.begin(); it != changes.end() && edited < edited_shards_at_once; ++it) {
    shards.push_back(it->first);
    if (lacks_range_edits(header, it->first)) ++edited;
  }
  return shards;
}

}  // namespace

Result<void> write_shards(Context& context, const MailboxRef& ref, const MailboxHeader& header,
                          ShardChanges changes) {
  for (int conflicts = 0; !changes.empty();) {
    const std::vector<std::uint32_t> shards = next_shards(header, changes);
    const std::size_t later = changes.size() - shards.size();
    TRY(write_once(context, ref, header, shards, changes));
    if (changes.size() > later && ++conflicts == max_shard_conflicts)
      return fail(Errc::busy, "other folds keep getting there first");
  }
  return {};
}

}  // namespace restante::mail
