#include "core/mail/account/address_table.h"

#include <fmt/format.h>

#include "core/coord/salvage.h"
#include "core/coord/tallied_read.h"
#include "core/mail/account/domains.h"
#include "core/mail/mailbox/mailbox_name.h"

namespace restante::mail {
namespace {

// The names are hashed, so that the proof of an absence scans a 256th of them.
constexpr const char* table_header_key = "h";
constexpr const char* domain_prefix = "d";
constexpr const char* alias_prefix = "a";

constexpr std::uint32_t max_domains = 10'000;
constexpr std::uint32_t max_aliases = 100'000;
constexpr std::size_t max_targets = 1000;

std::string key_of_domain(std::string_view name) {
  return hashed_key(domain_prefix, in_ascii('@' + std::string(name)));
}
std::string key_of_alias(const std::string& address) { return hashed_key(alias_prefix, in_ascii(address)); }

ObjectId witness_object() { return {Pool::data, marker_object(Pool::data).space, "addresses"}; }

std::unexpected<Error> table_is_lost() { return fail(Errc::corrupt, "the domains and aliases are missing"); }

auto is_spelling_of(const std::string& name) {
  return [ascii = in_ascii(name)](const std::string& other) { return in_ascii(other) == ascii; };
}

Result<void> count_one_more(std::uint32_t& count, std::uint32_t most, std::string_view things) {
  if (++count <= most) return {};
  return fail(Errc::too_large, fmt::format("a store has at most {} {}", most, things));
}

// Returns how many targets it has then.
Result<std::size_t> merge_alias(coord::Draft& draft, AddressTable::Header& header, const Alias& alias) {
  const std::optional<Alias> before = TRY(draft.find<Alias>(key_of_alias(alias.address)));
  if (!before) TRY(count_one_more(header.aliases, max_aliases, "aliases"));
  Alias after = before.value_or(Alias{alias.address});
  std::set<std::string> present;
  for (const std::string& target : after.targets) present.insert(in_ascii(target));
  for (const std::string& target : alias.targets) {
    if (present.insert(in_ascii(target)).second) after.targets.push_back(target);
  }
  draft.put(key_of_alias(alias.address), after);
  return after.targets.size();
}

}  // namespace

Alias Alias::after(const std::map<std::string, std::string>& renames) const {
  const auto follow = [&](const std::string& given) {
    const auto [name, detail] = split_detail(given);
    const auto renamed = renames.find(in_ascii(name));
    return renamed == renames.end() ? given : with_detail(renamed->second, detail);
  };
  Alias moved{follow(address)};
  if (targets == std::vector{moved.address}) return *this;  // It forwards the old name to the new one.
  for (const std::string& target : targets) {
    if (std::ranges::count(moved.targets, follow(target)) == 0) moved.targets.push_back(follow(target));
  }
  return moved;
}

ObjectId AddressTable::object() { return {Pool::index, "~accounts", "addresses"}; }

Result<bool> AddressTable::has_witness() {
  const Result<ObjectView> witness = context_.store().read_one({.object = witness_object()});
  TRY(tolerate(Errc::corrupt, tolerate(Errc::not_found, witness)));
  return !failed_with(witness, Errc::not_found);
}

// It may have been made meanwhile, so it is lost only if it is missing after its witness was seen.
Result<std::optional<ObjectView>> AddressTable::read(std::vector<std::string> keys, std::vector<Scan> scans) {
  keys.emplace_back(table_header_key);
  const ReadOp op{.object = object(), .keys = std::move(keys), .scans = std::move(scans)};
  Result<ObjectView> view = coord::read_tallied(context_.store(), op);
  if (failed_with(view, Errc::not_found)) {
    if (!TRY(has_witness())) return std::nullopt;
    view = coord::read_tallied(context_.store(), op);
  }
  if (failed_with(view, Errc::not_found)) return table_is_lost();
  return TRY(std::move(view));
}

Result<std::optional<AddressTable::Header>> AddressTable::read_header() {
  std::optional<ObjectView> view = TRY(read({}));
  if (!view) return std::nullopt;
  return TRY(codec::decode<Header>(view->keys[table_header_key]));
}

template <class Record>
Result<std::optional<Record>> AddressTable::find(const std::string& key) {
  std::optional<ObjectView> view = TRY(read({key}));
  if (!view) return std::nullopt;
  if (view->keys.contains(key)) return TRY(codec::decode<Record>(view->keys.at(key)));
  if (TRY(codec::decode<Header>(view->keys[table_header_key])).has_losses)
    return fail(Errc::corrupt, "domains or aliases have been lost, and await a restore");
  return std::nullopt;
}

Result<std::optional<Domain>> AddressTable::find_domain(std::string_view domain) {
  return find<Domain>(key_of_domain(domain));
}

Result<std::vector<std::string>> AddressTable::find_alias(const std::string& address) {
  return TRY(find<Alias>(key_of_alias(address))).value_or(Alias()).targets;
}

Result<Addresses> AddressTable::read_all() {
  std::optional<ObjectView> view = TRY(read({}, {{.prefix = domain_prefix}, {.prefix = alias_prefix}}));
  Addresses all;
  if (!view) return all;
  const Header header = TRY(codec::decode<Header>(view->keys[table_header_key]));
  all.table_id = header.table_id;
  all.default_domain = header.default_domain;
  all.domains = TRY(codec::decode_all<Domain>(view->pages[0].entries));
  all.aliases = TRY(codec::decode_all<Alias>(view->pages[1].entries));
  std::ranges::sort(all.domains, {}, &Domain::name);
  std::ranges::sort(all.aliases, {}, &Alias::address);
  return all;
}

Result<void> AddressTable::update(const Change& change) {
  TRY(context_.format().load(true));
  const bool was_witnessed = TRY(has_witness());
  coord::GuardedObject table(context_.store(), context_.ports().random, object(), {table_header_key});
  TRY(table.update([&](coord::Draft& draft) -> Result<void> {
    Header header = TRY(draft.find<Header>(table_header_key)).value_or(Header());
    if (draft.is_new() && was_witnessed) return table_is_lost();
    if (header.table_id == 0) header.table_id = context_.ports().random.next();
    TRY(change(draft, header));
    draft.put(table_header_key, header);
    return {};
  }));
  if (!was_witnessed) TRY(provide_witness());
  return context_.store().sync();
}

Result<void> AddressTable::provide_witness() {
  if (TRY(has_witness()) || !TRY(read({}))) return {};
  TRY(change_shard_versions(context_));
  return without_value(context_.store().write_one({.object = witness_object()}));
}

Result<void> AddressTable::enter_domain(const std::string& name, const DomainChange& change) {
  return update([&](coord::Draft& draft, Header& header) -> Result<void> {
    const std::optional<Domain> before = TRY(draft.find<Domain>(key_of_domain(name)));
    if (!before) TRY(count_one_more(header.domains, max_domains, "domains"));
    Domain domain = before.value_or(Domain{name});
    domain.quota = {change.quota_bytes.value_or(domain.quota.bytes),
                    change.quota_messages.value_or(domain.quota.messages)};
    if (change.is_default == true) header.default_domain = domain.name;
    if (change.is_default == false && header.default_domain == domain.name) header.default_domain.clear();
    draft.put(key_of_domain(name), domain);
    return {};
  });
}

Result<void> AddressTable::remove_domain(const std::string& name) {
  return update([&](coord::Draft& draft, Header& header) -> Result<void> {
    const std::optional<Domain> domain = TRY(draft.find<Domain>(key_of_domain(name)));
    if (!domain) return fail(Errc::not_found, "there is no such domain");
    const std::string ending = in_ascii('@' + name);
    for (const Alias& alias : TRY(draft.list<Alias>(alias_prefix))) {
      if (in_ascii(alias.address).ends_with(ending))
        return fail(Errc::invalid, fmt::format("{} still has the alias {}", name, alias.address));
    }
    if (header.default_domain == domain->name) header.default_domain.clear();
    --header.domains;
    draft.erase(key_of_domain(name));
    return {};
  });
}

Result<void> AddressTable::add_targets(const Alias& alias) {
  const auto too_many = fail(Errc::too_large, "an alias has at most 1000 targets");
  if (alias.targets.size() > max_targets) return too_many;
  return update([&](coord::Draft& draft, Header& header) -> Result<void> {
    return TRY(merge_alias(draft, header, alias)) > max_targets ? too_many : Result<void>();
  });
}

Result<void> AddressTable::remove_targets(const Alias& alias) {
  return update([&](coord::Draft& draft, Header& header) -> Result<void> {
    const std::string key = key_of_alias(alias.address);
    std::optional<Alias> left = TRY(draft.find<Alias>(key));
    if (!left) return fail(Errc::not_found, "there is no such alias");
    for (const std::string& target : alias.targets) {
      if (std::erase_if(left->targets, is_spelling_of(target)) == 0)
        return fail(Errc::not_found, fmt::format("{} does not lead to {}", alias.address, target));
    }
    if (alias.targets.empty() || left->targets.empty()) {
      --header.aliases;
      draft.erase(key);
    } else {
      draft.put(key, *left);
    }
    return {};
  });
}

Result<void> AddressTable::retarget(const std::string& from, const std::string& to,
                                    const std::function<Result<void>()>& check) {
  if (!TRY(read_header())) return {};
  const std::map<std::string, std::string> renames{{in_ascii(from), to}};
  return update([&](coord::Draft& draft, Header& header) -> Result<void> {
    TRY(check());
    std::optional<Alias> own;
    for (const Alias& before : TRY(draft.list<Alias>(alias_prefix))) {
      const Alias moved = before.after(renames);
      if (moved.address != before.address) {
        own = moved;
        draft.erase(key_of_alias(before.address));
        --header.aliases;
      } else if (moved != before) {
        draft.put(key_of_alias(moved.address), moved);
      }
    }
    return own ? without_value(merge_alias(draft, header, *own)) : Result<void>();
  });
}

Result<void> AddressTable::check() {
  return TRY(read_header()) ? coord::inspect(context_.store(), object()) : Result<void>();
}

Result<void> AddressTable::mend() {
  return coord::salvage(context_.store(), context_.ports().random, object(), [](coord::Remains& remains) {
    const std::optional<Header> old = remains.find<Header>(table_header_key);
    Header header = old.value_or(Header{.has_losses = true});
    const auto domains = static_cast<std::uint32_t>(remains.list<Domain>(domain_prefix).size());
    const auto aliases = static_cast<std::uint32_t>(remains.list<Alias>(alias_prefix).size());
    header.has_losses = header.has_losses || domains < header.domains || aliases < header.aliases;
    header.domains = domains;
    header.aliases = aliases;
    remains.put(table_header_key, header);
    return !old || !remains.is_whole();
  });
}

Result<void> AddressTable::restore(const Addresses& saved) {
  const auto has_all = [&](const Header& it) { return it.table_id == saved.table_id && !it.has_losses; };
  if (const std::optional<Header> found = TRY(read_header()); found && has_all(*found))
    return provide_witness();
  return update([&](coord::Draft& draft, Header& header) -> Result<void> {
    if (has_all(header)) return {};
    header.table_id = saved.table_id;
    std::set<std::string> present;
    for (const Domain& it : TRY(draft.list<Domain>(domain_prefix))) present.insert(key_of_domain(it.name));
    for (const Alias& it : TRY(draft.list<Alias>(alias_prefix))) present.insert(key_of_alias(it.address));
    const auto add = [&](const std::string& key, const auto& record, std::uint32_t& count) {
      if (!present.insert(key).second) return;
      draft.assume(key, false);
      draft.put_uncached(key, record);
      ++count;
    };
    for (const Domain& it : saved.domains) add(key_of_domain(it.name), it, header.domains);
    for (const Alias& it : saved.aliases) add(key_of_alias(it.address), it, header.aliases);
    if (header.default_domain.empty()) header.default_domain = saved.default_domain;
    header.has_losses = false;
    return {};
  });
}

Result<void> AddressTable::give_up_losses() {
  return update([](coord::Draft&, Header& header) -> Result<void> {
    header.has_losses = false;
    return {};
  });
}

}  // namespace restante::mail
