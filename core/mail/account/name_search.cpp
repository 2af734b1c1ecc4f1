#include "core/mail/account/name_search.h"

#include <algorithm>
#include <optional>

#include "core/mail/account/account_name.h"

namespace restante::mail {
namespace {

Result<std::string> canonical_prefix(std::string_view prefix) {
  if (prefix.empty()) return "";
  if (!prefix.ends_with('@')) return canonical_account_name(prefix);
  return TRY(canonical_account_name(prefix.substr(0, prefix.size() - 1))) + '@';
}

// No name lies between the two, since UTF-8 has no byte 0xff.
std::string just_before(std::string name) {
  if (name.empty()) return name;
  --name.back();
  return name + '\xff';
}

}  // namespace

Result<void> for_each_entry_beginning(Context& context, std::string_view prefix, const std::string& after,
                                      const Directory::EntryVisitor& visit) {
  constexpr std::uint32_t page_entries = 256;
  const std::string start = TRY(canonical_prefix(prefix));
  const Result<std::optional<StoreFormat::Marker>> loaded = context.format().load(false);
  if (failed_with(loaded, Errc::not_found)) return fail(Errc::unavailable, loaded.error().message);
  const std::optional<StoreFormat::Marker> marker = TRY(loaded);
  if (!marker) return {};

  coord::SortedIndex index = directory_index(context.store(), marker->directory_shards);
  for (std::string last = std::max(after, just_before(start));;) {
    const Page page = TRY(index.page(last, page_entries));
    for (const auto& [name, bytes] : page.entries) {
      if (!name.starts_with(start)) return {};
      last = name;
      if (name == directory_shape.revision_key || name.starts_with('@')) continue;
      const Result<NameRecord> entry = codec::decode<NameRecord>(bytes);
      TRY(entry ? visit(name, *entry) : fail(name, entry.error()));
    }
    if (!page.more) return {};
  }
}

}  // namespace restante::mail
