#include "core/mail/pack/packed_page.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/coord/interruption.h"
#include "core/coord/removal.h"
#include "core/coord/tallied_read.h"

namespace restante::mail {

void PackRecord::count_in(const PlacedEntry& entry) {
  bytes += entry.place.weight;
  plain_bytes += entry.entry.label.blob.size;
}

void PackRecord::count_as_live(const PackPlace& place) {
  live_bytes += place.weight;
  ++live_blobs;
}

void PackWork::abandon_draft() {
  if (draft != 0) spent.insert(std::exchange(draft, 0));
  since = {};
  joining.clear();
}

ObjectId pack_object(const AccountId& account, std::uint32_t page, PackId pack) {
  return {Pool::data, account.hex(), fmt::format("pack/{}/{}", codec::sortable(pack), page)};
}

std::string place_key(const BlobId& blob) { return place_prefix + blob.hex(); }

std::string pack_key(PackId pack) { return pack_prefix + codec::sortable(pack); }

// Deferred, since the bytes are the same wherever they are.
std::vector<Result<std::optional<PackPlace>>> look_up_places(ObjectStore& store, const AccountId& account,
                                                             std::span<const Blob> blobs) {
  std::vector<ReadOp> ops;
  std::map<std::uint32_t, std::size_t> op_of_page;
  for (const Blob& blob : blobs) {
    if (blob.page == 0) continue;  // It is no message.
    const auto [entry, is_new] = op_of_page.try_emplace(blob.page, ops.size());
    if (is_new)
      ops.push_back({.object = holder_page(account, blob.page), .durability = Durability::deferred});
    ops[entry->second].keys.push_back(place_key(blob.id));
  }
  std::vector<Result<std::optional<PackPlace>>> places(blobs.size());
  if (ops.empty()) return places;
  const std::vector<Result<ObjectView>> views = store.read(ops);
  for (std::size_t i = 0; i < blobs.size(); ++i) {
    if (blobs[i].page == 0) continue;
    const Result<ObjectView>& view = views[op_of_page.at(blobs[i].page)];
    if (!view && !failed_with(view, Errc::not_found)) places[i] = std::unexpected(view.error());
    if (!view || view->keys.empty()) continue;
    const auto found = view->keys.find(place_key(blobs[i].id));
    if (found != view->keys.end()) places[i] = codec::decode<PackPlace>(found->second);
  }
  return places;
}

std::set<PackId> PackedPage::named() const {
  std::set<PackId> ids = work.spent;
  if (work.draft != 0) ids.insert(work.draft);
  for (const auto& [id, record] : packs) ids.insert(id);
  return ids;
}

Result<PackedPage> read_packed_page(Context& context, const AccountId& account, std::uint32_t page,
                                    bool with_places) {
  ReadOp op{
      .object = holder_page(account, page), .keys = {PackWork::key}, .scans = {{.prefix = pack_prefix}}};
  if (with_places) op.scans.push_back({.prefix = place_prefix});
  const Result<ObjectView> view = coord::read_tallied(context.store(), op);
  TRY(tolerate(Errc::not_found, view));
  PackedPage found{view.has_value()};
  if (!view) return found;
  for (const auto& [key, bytes] : view->keys) found.work = TRY(codec::decode<PackWork>(bytes));
  for (const PackRecord& record : TRY(codec::decode_all<PackRecord>(view->pages.front().entries)))
    found.packs.emplace(record.id, record);
  if (!with_places) return found;
  for (const auto& [key, bytes] : view->pages.back().entries) {
    const PackId pack = TRY(codec::decode<PackPlace>(bytes)).pack;
    found.places.emplace(BlobId::from_hex(key.substr(key.find('/') + 1)).value_or(BlobId()), pack);
  }
  return found;
}

Result<std::string> read_pack(ObjectStore& store, const AccountId& account, std::uint32_t page, PackId pack) {
  const ObjectId object = pack_object(account, page, pack);
  const Result<ObjectView> head = store.read_one({.object = object});
  Result<ObjectView> view =
      head ? store.read_one({.object = object, .data = {0, head->size}, .is_checked_by_reader = true}) : head;
  if (failed_with(view, Errc::not_found))
    return fail(Errc::corrupt, object.space + '/' + object.name + " is missing");
  return std::move(TRY(std::move(view)).data);
}

Result<PackWork> PackEdit::apply(Context& context, const AccountId& account, std::uint32_t page,
                                 std::span<const Blob> blobs,
                                 const std::function<Result<void>(PackEdit&)>& edit) {
  std::vector<std::string> keys{PackWork::key};
  for (const Blob& blob : blobs) keys.push_back(place_key(blob.id));
  PackWork left;
  TRY(edit_holder_page(context, account, page, keys, [&](coord::Draft& draft) -> Result<void> {
    const PackWork before = TRY(draft.find<PackWork>(PackWork::key)).value_or(PackWork());
    PackEdit making(draft, before);
    TRY(edit(making));
    left = std::move(making.work);
    if (left == before) return {};
    if (draft.is_new()) return fail(Errc::no_account, "the account is gone");
    draft.put(PackWork::key, left);
    return {};
  }));
  return left;
}

Result<bool> PackEdit::take_place_away(const BlobId& blob, const PackPlace& place) {
  draft.erase(place_key(blob));
  std::optional<PackRecord> pack = TRY(draft.find<PackRecord>(pack_key(place.pack)));
  if (!pack) return false;
  if (--pack->live_blobs == 0) {
    draft.erase(pack_key(pack->id));
    work.spent.insert(pack->id);
    return false;
  }
  pack->live_bytes -= std::min<std::uint64_t>(pack->live_bytes, place.weight);
  draft.put(pack_key(pack->id), *pack);
  return pack->is_wasteful();
}

Result<void> clear_pack_work(Context& context, const AccountId& account, std::uint32_t page,
                             const PackWork& work) {
  if (work.loose.empty() && work.spent.empty()) return {};
  const FreeingSpace freeing;
  TRY(remove_blobs(context.store(), account, work.loose));
  std::vector<ObjectId> packs;
  packs.reserve(work.spent.size());
  for (const PackId id : work.spent) packs.push_back(pack_object(account, page, id));
  TRY(coord::remove_objects(context.store(), packs));
  TRY(coord::may_be_interrupted<"pack.after_removal">());
  std::set<BlobId> removed;
  for (const Blob& blob : work.loose) removed.insert(blob.id);
  return without_value(PackEdit::apply(context, account, page, {}, [&](PackEdit& edit) -> Result<void> {
    std::erase_if(edit.work.loose, [&](const Blob& it) { return removed.contains(it.id); });
    std::erase_if(edit.work.spent, [&](PackId id) { return work.spent.contains(id); });
    return {};
  }));
}

Result<void> unplace(Context& context, const AccountId& account, std::span<const Blob> dead) {
  if (dead.empty()) return {};
  const std::uint32_t page = dead.front().page;
  bool wants_rewriting = false;
  const PackWork left =
      TRY(PackEdit::apply(context, account, page, dead, [&](PackEdit& edit) -> Result<void> {
        for (const Blob& blob : dead) {
          if (edit.work.joining.erase(blob.id) > 0) faults::probe<"mail.release_meets_draft">();
          if (const std::optional<PackPlace> place = TRY(edit.draft.find<PackPlace>(place_key(blob.id))))
            wants_rewriting = TRY(edit.take_place_away(blob.id, *place)) || wants_rewriting;
        }
        return {};
      }));
  if (wants_rewriting && context.dead_bytes_listener()) context.dead_bytes_listener()(account);
  return clear_pack_work(context, account, page, {.spent = left.spent});
}

}  // namespace restante::mail
