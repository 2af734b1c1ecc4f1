#include "core/embedded/embedded_store.h"

#include <algorithm>

#include "core/chunks/drafts.h"
#include "core/chunks/store_owner.h"
#include "core/codec/bytes.h"
#include "core/codec/record.h"
#include "faults/faults.h"
#include "io/scheduler.h"

namespace restante::embedded {

namespace {

using chunks::max_chunk_bytes;

constexpr std::size_t max_staged_bytes = 32UZ << 20;

std::string key_of(const ObjectId& object) { return ObjectRecord::key_of(object); }

std::uint64_t metadata_bytes(const WriteOp& op) {
  std::uint64_t bytes = 0;
  for (const KeyValues* values : {&op.keys, &op.xattrs}) {
    for (const auto& [key, value] : *values) bytes += key.size() + value.size();
  }
  return bytes;
}

}  // namespace

EmbeddedStore::EmbeddedStore(const Ports& ports, Options options, std::unique_ptr<chunks::ChunkStore> chunks,
                             std::unique_ptr<Kv> kv)
    : ports_(ports),
      options_(std::move(options)),
      chunks_(std::move(chunks)),
      log_(ports, options_, std::move(kv)),
      kv_(log_),
      records_(kv_),
      payloads_(kv_, records_, *chunks_, ports.disk, options_) {}

Result<std::unique_ptr<EmbeddedStore>> EmbeddedStore::open(const Ports& ports, const Options& options) {
  auto payload = TRY(chunks::ChunkStore::open(ports.disk, options.directory, options.of_chunks()));
  const std::string objects = options.directory + "/objects";
  const auto listed = ports.disk.list(objects);
  TRY(tolerate(Errc::not_found, listed));
  if (!listed && TRY(payload->is_empty())) {
    TRY(chunks::create_kv(ports.disk, options.directory, "objects",
                          {{Meta::key, Records::encode(Meta::key, Meta{.is_converted = true})}}));
  } else if (!listed || listed->empty()) {
    // An empty store in its place would pass for "no such user", and mail would bounce.
    return fail(Errc::corrupt, objects + " is missing or empty, but the store is not new");
  }

  auto kv = TRY(Database::open(ports.disk, options));

  auto store = std::make_unique<EmbeddedStore>(ports, options, std::move(payload), std::move(kv));
  TRY(store->log_.recover());
  TRY(store->records_.load_meta());
  TRY(store->payloads_.load_backlog());
  if (store->records_.meta().is_converted) store->start_logging();
  // On a full disk, mail can be read until there is room for that.
  TRY(tolerate(Errc::no_space, store->log_.close()));
  TRY(store->log_.health());
  if (store->log_.is_stuck()) faults::probe<"embedded.log_stuck">();
  return store;
}

std::vector<Result<Version>> EmbeddedStore::write(std::span<const WriteOp> ops) {
  std::vector<Result<Payload>> payloads;
  std::vector<Chunk> large;
  std::vector<Address> addresses;
  std::size_t inline_bytes = 0;
  for (const WriteOp& op : ops) {
    const Result<Payload>& payload = payloads.emplace_back(prepare(op, inline_bytes));
    if (!payload || payload->is_inline) continue;
    for (const Chunk& chunk : payload->chunks) addresses.push_back(large.emplace_back(chunk).address);
  }
  const Payloads::Pin pin(payloads_, std::move(addresses));
  Result<void> published = large.empty()
                               ? Result<void>()
                               : payloads_.publish(large, std::ranges::all_of(ops, &WriteOp::frees_space));
  if (failed_with(published, Errc::outcome_unknown)) published = check_running();  // No write has begun.

  std::vector<Result<Version>> results;
  StagedKv::Group to_settle = 0;
  for (std::size_t i = 0; i < ops.size(); ++i) {
    if (payloads[i] && !payloads[i]->is_inline && !published) payloads[i] = fail("chunks", published.error());
    results.push_back(payloads[i] ? apply(ops[i], *payloads[i]) : std::unexpected(payloads[i].error()));
    if (ops[i].durability == Durability::settled || kv_.staged_bytes() > max_staged_bytes) {
      to_settle = std::max(to_settle, kv_.group_of(key_of(ops[i].object)));
    }
  }
  untidy_ = true;
  written_.wake_all();

  if (const Result<void> settled = kv_.settle(to_settle); !settled) {
    for (Result<Version>& result : results) {
      result = fail(result ? Errc::outcome_unknown : Errc::unavailable, settled.error().message);
    }
  }
  return results;
}

Result<EmbeddedStore::Payload> EmbeddedStore::prepare(const WriteOp& op, std::size_t& inline_bytes) {
  TRY(validate(op));
  TRY(check_running());
  const std::string_view data = op.data ? *op.data : std::string_view();
  TRY(payloads_.check_room({data.size(), metadata_bytes(op), op.frees_space || op.remove}));
  Payload payload{.is_inline = data.empty() || payloads_.fits_inline(inline_bytes + data.size())};
  if (payload.is_inline) inline_bytes += data.size();
  for (std::size_t offset = 0; offset < data.size(); offset += max_chunk_bytes) {
    const std::string_view bytes = data.substr(offset, max_chunk_bytes);
    payload.chunks.push_back({Address::of(bytes), bytes});
  }
  return payload;
}

// Does not suspend, which is what makes the write atomic.
Result<Version> EmbeddedStore::apply(const WriteOp& op, const Payload& payload) {
  Result<std::optional<ObjectRecord>> found = find(op.object);
  if (failed_with(found, Errc::corrupt)) found = std::nullopt;
  ObjectRecord record =
      TRY(std::move(found)).value_or(ObjectRecord{.number = records_.meta().last_version + 1});
  TRY(check_guards(op, record.version, [&](const std::string& key) -> Result<std::string> {
    return TRY(kv_.get(record.omap_base() + key)).value_or("");
  }));
  if (const Result<void> staged = stage(op, payload, std::move(record)); !staged) {
    kv_.give_up(staged.error());  // Half a write must never be committed.
    return fail(Errc::unavailable, staged.error().message);
  }
  return records_.meta().last_version;
}

Result<void> EmbeddedStore::stage(const WriteOp& op, const Payload& payload, ObjectRecord record) {
  record.version = ++records_.meta().last_version;
  records_.put(Meta::key, records_.meta());

  if (op.data || op.remove) {
    const std::vector<Address> replaced = std::exchange(record.chunks, {});
    for (const Chunk& chunk : payload.chunks) {
      TRY(payload.is_inline ? payloads_.hold_inline(chunk) : payloads_.hold_published(chunk.address));
      record.chunks.push_back(chunk.address);
    }
    for (const Address& address : replaced) TRY(payloads_.release(address));
    record.size = op.data ? op.data->size() : 0;
    if (recount_ && key_of(op.object) <= recount_->passed) {
      recount_->note(record.chunks, true);
      recount_->note(replaced, false);
    }
  }
  const std::string base = record.omap_base();
  if (op.remove) {
    kv_.erase(key_of(op.object));
    signals_.object_removed(op.object);
    return erase_keys(base, ObjectRecord{.number = record.number + 1}.omap_base());
  }
  for (const auto& [name, value] : op.xattrs) record.xattrs[name] = value;
  for (const KeyRange& range : op.erase_ranges) TRY(erase_keys(base + range.begin, base + range.end));
  for (const std::string& key : op.erase_keys) kv_.erase(base + key);
  for (const auto& [key, value] : op.keys) kv_.put(base + key, value);
  records_.put(key_of(op.object), record);
  return {};
}

Result<void> EmbeddedStore::erase_keys(const std::string& begin, const std::string& end) {
  std::vector<std::string> keys;
  TRY(kv_.scan(begin, [&](std::string_view key, std::string_view) {
    if (key < end) keys.emplace_back(key);
    return key < end;
  }));
  for (std::string& key : keys) kv_.erase(std::move(key));
  return {};
}

std::vector<Result<ObjectView>> EmbeddedStore::read(std::span<const ReadOp> ops) {
  std::vector<Result<ObjectView>> views;
  std::vector<Payloads::Wanted> parts;
  std::vector<std::size_t> owners;  // For each part, the operation that wants it.
  StagedKv::Group to_settle = 0;
  for (const ReadOp& op : ops) {
    views.push_back(look(op, parts));
    owners.resize(parts.size(), views.size() - 1);
    if (op.durability == Durability::settled)
      to_settle = std::max(to_settle, kv_.group_of(key_of(op.object)));
  }

  std::vector<Result<std::string>> contents = payloads_.read(parts);
  for (std::size_t i = 0; i < contents.size(); ++i) {
    Result<ObjectView>& view = views[owners[i]];
    if (!view) continue;
    if (!contents[i]) {
      view = std::unexpected(contents[i].error());
    } else if (view->data.empty()) {
      view->data = *std::move(contents[i]);
    } else {
      view->data += *contents[i];
    }
  }

  if (const Result<void> settled = kv_.settle(to_settle); !settled) {
    std::ranges::fill(views, fail(Errc::unavailable, settled.error().message));
  }
  return views;
}

// Everything but the data, whose parts it adds to `data`. Does not suspend.
Result<ObjectView> EmbeddedStore::look(const ReadOp& op, std::vector<Payloads::Wanted>& data) {
  TRY(validate(op));
  std::optional<ObjectRecord> record = TRY(find(op.object));
  if (!record) return fail(Errc::not_found);
  ObjectView view{.version = record->version, .size = record->size};
  if (op.xattrs) view.xattrs = std::move(record->xattrs);
  const std::string base = record->omap_base();
  std::string full_key;
  for (const std::string& key : op.keys) {
    auto value = TRY(kv_.get(full_key.assign(base).append(key)));
    if (value) view.keys.emplace_hint(view.keys.end(), key, std::move(*value));
  }
  for (const Scan& scan : op.scans) view.pages.push_back(TRY(scan_page(base, scan)));
  if (op.data.offset < view.size && op.data.length > 0) {
    const std::uint64_t end = op.data.offset + std::min(op.data.length, view.size - op.data.offset);
    for (std::uint64_t at = op.data.offset; at < end; at += data.back().part.length) {
      const std::uint64_t offset = at % max_chunk_bytes;
      data.push_back(
          {{record->chunks.at(at / max_chunk_bytes), offset, std::min(max_chunk_bytes - offset, end - at)},
           op.is_checked_by_reader});
    }
  }
  return view;
}

Result<Page> EmbeddedStore::scan_page(const std::string& base, const Scan& scan) {
  const std::string prefix = base + scan.prefix;
  Page page;
  TRY(kv_.scan(std::max(prefix, base + scan.after + '\0'), [&](std::string_view key, std::string_view value) {
    if (!key.starts_with(prefix)) return false;
    page.more = page.entries.size() == scan.limit;
    if (!page.more) page.entries.emplace_hint(page.entries.end(), key.substr(base.size()), value);
    return !page.more;
  }));
  return page;
}

Result<void> EmbeddedStore::sync(Site) { return kv_.settle(kv_.newest_group()); }

Result<Listing> EmbeddedStore::list(const ListOp& op) {
  TRY(validate(op));
  TRY(check_running());
  const std::string pool = ObjectRecord::prefix_of(op.pool);
  const std::string prefix = op.space ? pool + *op.space + '\0' : pool;
  Listing listing;
  TRY(kv_.scan(std::max(prefix, pool + op.cursor), [&](std::string_view key, std::string_view) {
    if (!key.starts_with(prefix)) return false;
    key.remove_prefix(pool.size());
    if (listing.objects.size() == op.limit) {
      listing.cursor = key;
      return false;
    }
    const std::size_t split = key.find('\0');
    ObjectId object{op.pool, std::string(key.substr(0, split)), std::string(key.substr(split + 1))};
    if (split != std::string_view::npos && validate(object))
      listing.objects.push_back(std::move(object));  // Else the key is damaged.
    return true;
  }));
  if (!sync(Site::current())) TRY(check_running());
  return listing;
}

Result<void> EmbeddedStore::lock(const LockOp& op) {
  TRY(validate(op));
  TRY(check_running());
  TRY(payloads_.check_room({.frees_space = op.frees_space}));
  TRY(signals_.lock(op, ports_.clock.now()));
  TRY(write_one({.object = op.object, .frees_space = op.frees_space}));
  return {};
}

Result<std::unique_ptr<Watch>> EmbeddedStore::watch(const ObjectId& object) {
  std::unique_ptr<Watch> watch = signals_.watch(object);  // First, so that a removal meanwhile breaks it.
  TRY(read_one({.object = object}));
  return watch;
}

Result<void> EmbeddedStore::notify(const ObjectId& object) {
  TRY(read_one({.object = object}));
  signals_.notify(object);
  return {};
}

void EmbeddedStore::keep_chunks() {
  const Result<void> kept =
      chunks::StoreOwner(ports_, *chunks_, options_.directory, options_.of_chunks()).serve([] {
        return tolerate(Errc::cancelled, WaitQueue().wait());
      });
  if (!kept) kv_.give_up(kept.error());
}

Result<void> EmbeddedStore::check_running() const {
  if (failure()) return fail(Errc::unavailable, failure()->message);
  return {};
}

Result<std::optional<ObjectRecord>> EmbeddedStore::find(const ObjectId& object) {
  TRY(check_running());
  Result<std::optional<ObjectRecord>> found = records_.find<ObjectRecord>(key_of(object));
  return found ? std::move(found) : fail(object.space + '/' + object.name, found.error());
}

}  // namespace restante::embedded
