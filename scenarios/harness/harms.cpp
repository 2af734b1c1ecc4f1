#include "scenarios/harness/harms.h"

#include "core/embedded/records.h"
#include "core/repair/salvage/pack_salvage.h"
#include "io/text.h"
#include "scenarios/scenario.h"
#include "sim/host.h"
#include "sim/rados.h"

namespace restante::scenarios {
namespace {

// A shorter one can be shared with mail that is yet to come.
constexpr std::size_t shortest_unique_chunk = 64;

// "mailbox/#/#" for any shard.
std::string kind_of_name(std::string_view name) {
  std::string kind;
  while (!name.empty()) {
    const std::string_view part = take_until(name, '/');
    kind +=
        std::string(part.find_first_not_of("0123456789abcdef") == std::string_view::npos ? "#" : part) + '/';
  }
  return kind;
}

std::vector<ObjectId> all_objects(sim::RadosCluster& rados, Pool pool) {
  std::vector<ObjectId> objects;
  for (Listing listing{.cursor = ""}; listing.cursor;) {
    listing = rados.list({.pool = pool, .cursor = *listing.cursor});
    std::ranges::copy(listing.objects, std::back_inserter(objects));
  }
  return objects;
}

std::string omap_base_in(const std::string& key, std::string stored) {
  codec::Place{key}.unseal(stored, false);
  return codec::decode<embedded::ObjectRecord>(stored).value_or(embedded::ObjectRecord()).omap_base();
}

bool holds_mail(std::string_view name) { return name.starts_with("blob/") || name.starts_with("pack/"); }

std::string name_in(const std::string& key) { return key.substr(key.find('\0') + 1); }

KeyValues names_by_omap_base(const KeyValues& records) {
  KeyValues names;
  for (const auto& [key, value] : records) {
    if (key.starts_with('O')) names[omap_base_in(key, value)] = name_in(key);
  }
  return names;
}

std::map<std::string, std::vector<std::string>> keys_by_kind(const KeyValues& records, bool only_objects) {
  KeyValues objects = names_by_omap_base(records);
  std::map<std::string, std::vector<std::string>> by_kind;
  for (const auto& [key, value] : records) {
    std::string of_key = key.substr(0, 1);
    if (key.starts_with('O')) of_key += kind_of_name(name_in(key));
    if (key.starts_with('K') && key.size() > 17)
      of_key += kind_of_name(objects[key.substr(0, 17)]) + key.substr(17, 2);
    if (!only_objects || key.starts_with('O')) by_kind[of_key].push_back(key);
  }
  return by_kind;
}

}  // namespace

void Harms::note_chunk(const ObjectId& object, std::string_view bytes, std::uint64_t letter) {
  letters_[object.name].insert(letter);
  if (bytes.size() >= shortest_unique_chunk) letters_[chunks::Address::of(bytes).hex()].insert(letter);
}

Result<void> Harms::note_pack(const ObjectId& object, std::string_view bytes) {
  const std::optional<repair::PackName> pack = repair::pack_named(object);
  if (!pack) return {};
  std::set<std::uint64_t> inside;
  for (const mail::PlacedEntry& it : TRY(mail::parse_pack(pack->id, bytes))) {
    const auto known = letters_.find(chunk_object({}, it.entry.label.blob, 0).name);
    if (known == letters_.end()) return {};
    inside.insert(known->second.begin(), known->second.end());
  }
  for (const std::uint64_t letter : inside) note_chunk(object, bytes, letter);
  return {};
}

Result<void> Harms::strike() {
  if (random_.one_in(30)) return drop_pool(random_.one_in(2) ? Pool::index : Pool::data);
  constexpr std::array kinds{Kind::flip_value, Kind::flip_value, Kind::drop_key, Kind::flip_key,
                             Kind::drop_object};
  for (int tries = 0; tries < 64; ++tries) {
    const Kind kind = random_.pick(kinds);
    const bool is_rados = cluster_.setup().backend == Backend::rados;
    if (TRY(is_rados             ? strike_rados(kind)
            : random_.one_in(20) ? strike_chunk_file(kind)
                                 : strike_records(kind)))
      break;
  }
  return {};
}

bool Harms::may_spoil(const std::string& name) {
  if (!letters_.contains(name)) return false;
  spoiled_.insert(letters_.at(name).begin(), letters_.at(name).end());
  return true;
}

void Harms::flip(std::string& bytes) {
  if (bytes.empty()) return void(bytes = "?");
  char& victim = random_.pick(bytes);
  victim = static_cast<char>(victim ^ 1 << random_.below(8));
}

void Harms::harm_one(Kind kind, KeyValues& values) {
  std::map<std::string, std::vector<std::string>> by_kind;
  for (const auto& [key, value] : values) by_kind[key.substr(0, 2)].push_back(key);
  auto entry = values.extract(pick_by_kind(by_kind));
  world_.note("harm", "fault: {} {:?}",
              std::array{"flips the value of", "drops", "flips"}.at(std::to_underlying(kind)), entry.key());
  if (kind == Kind::drop_key) return;
  flip(kind == Kind::flip_key ? entry.key() : entry.mapped());
  if (!entry.key().contains('\0')) values.insert(std::move(entry));
}

Result<bool> Harms::strike_rados(Kind kind) {
  sim::RadosCluster& rados = world_.rados();
  std::map<std::string, std::vector<ObjectId>> by_kind;
  for (const Pool pool : {Pool::index, Pool::data}) {
    for (const ObjectId& object : all_objects(rados, pool))
      by_kind[kind_of_name(object.name)].push_back(object);
  }
  // These hold most kinds of key.
  for (const char* name : {"account/", "mailbox/#/"}) {
    for (const char* again : {"1", "2", "3"}) {
      if (by_kind.contains(name)) by_kind[name + std::string(again)] = by_kind.at(name);
    }
  }
  if (by_kind.empty()) return true;
  const ObjectId object = pick_by_kind(by_kind);
  ObjectView view = TRY(rados.read(
      {.object = object, .data = {0, UINT32_MAX}, .xattrs = true, .scans = {{.limit = UINT32_MAX}}}));
  KeyValues& values = view.xattrs.empty() ? view.pages.front().entries : view.xattrs;
  const bool harms_data = !view.data.empty() && (values.empty() || random_.one_in(4));
  if (values.empty() && !harms_data && kind != Kind::drop_object) return false;
  TRY(note_pack(object, view.data));
  if (holds_mail(object.name) && !may_spoil(object.name)) return false;

  world_.note("harm", "fault: {} {}/{}", kind == Kind::drop_object ? "drops" : "strikes", object.space,
              object.name);
  rados.set_full(false);  // Else the rest of it could not be put back.
  TRY(rados.write({.object = object, .remove = true}));
  if (kind == Kind::drop_object) return true;
  harms_data ? flip(view.data) : harm_one(kind, values);
  TRY(rados.write(
      {.object = object, .data = view.data, .xattrs = view.xattrs, .keys = view.pages.front().entries}));
  return true;
}

Result<bool> Harms::strike_records(Kind kind) {
  const KeyValues& records = TRY(records_file())->records;
  const std::map<std::string, std::vector<std::string>> by_kind =
      keys_by_kind(records, kind == Kind::drop_object);
  if (by_kind.empty()) return false;
  const std::string key = pick_by_kind(by_kind);
  if (key.starts_with('P') && !may_spoil(codec::to_hex(key.substr(1)))) return false;
  if (key.starts_with('O') && holds_mail(name_in(key)) && !may_spoil(name_in(key))) return false;

  Kv::Changes changes{{key, std::nullopt}};
  if (kind == Kind::drop_object) {
    world_.note("harm", "fault: drops the object {:?}", key);
    const std::string base = omap_base_in(key, records.at(key));
    for (auto it = records.lower_bound(base); it != records.end() && it->first.starts_with(base); ++it)
      changes[it->first];
  } else {
    if (key.starts_with('K'))
      world_.note("harm", "fault: strikes {:?}", names_by_omap_base(records)[key.substr(0, 17)]);
    KeyValues one{{key, records.at(key)}};
    harm_one(kind, one);
    // A key that turns into another that exists would be two harms.
    for (auto& [new_key, value] : one) {
      if (new_key == key || !records.contains(new_key)) changes[new_key] = std::move(value);
    }
  }
  TRY(change_records(changes));
  return true;
}

Result<bool> Harms::strike_chunk_file(Kind kind) {
  if (letters_.empty()) return false;
  const std::string address =
      std::next(letters_.begin(), static_cast<std::ptrdiff_t>(random_.below(letters_.size())))->first;
  sim::FileSystem& files = cluster_.host_of(0).file_system();
  const std::string path = fmt::format("{}/chunks/{}/{}", cluster_.setup().embedded.directory,
                                       address.substr(address.size() - 2), address);
  const auto file = files.find_file(path);
  if (!file || !may_spoil(address)) return false;
  world_.note("harm", "fault: strikes {}", path);
  kind == Kind::flip_value ? flip((*file)->bytes) : void(files.remove(path));
  return true;
}

Result<void> Harms::drop_pool(Pool pool) {
  world_.note("harm", "fault: drops the {} pool", pool == Pool::index ? "index" : "data");
  has_taken_data_pool_ = has_taken_data_pool_ || pool == Pool::data;
  if (cluster_.setup().backend == Backend::rados) {
    for (const ObjectId& object : all_objects(world_.rados(), pool))
      TRY(world_.rados().write({.object = object, .remove = true}));
    return {};
  }
  Kv::Changes changes;
  for (const auto& [key, value] : TRY(records_file())->records) {
    if (key.starts_with(embedded::ObjectRecord::prefix_of(pool)) ||
        (pool == Pool::index && key.starts_with('K')))
      changes[key];
  }
  return change_records(changes);
}

Result<sim::FileSystem::NodeRef> Harms::records_file() {
  return cluster_.host_of(0).file_system().find_file(cluster_.setup().embedded.directory +
                                                     "/objects/data.mdb");
}

// Behind the file system's back too, so that it works on a full disk and survives a power cut.
Result<void> Harms::change_records(const Kv::Changes& changes) {
  const sim::FileSystem::NodeRef file = TRY(records_file());
  for (const auto& [key, value] : changes) {
    file->undo.erase(key);
    value ? void(file->records[key] = *value) : void(file->records.erase(key));
  }
  return {};
}

}  // namespace restante::scenarios
