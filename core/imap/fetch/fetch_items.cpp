#include "core/imap/fetch/fetch_items.h"

#include <fmt/format.h>

#include "core/wire/imap_text.h"

namespace restante::imap {
namespace {

using Item = FetchItems::Item;
using Content = FetchItems::Content;

constexpr std::size_t max_contents = 1000;

std::vector<Item> simple_items(const std::string& name) {
  if (name == "FAST") return {Item::flags, Item::date, Item::size};
  if (name == "ALL") return {Item::flags, Item::date, Item::size, Item::envelope};
  if (name == "FULL") return {Item::flags, Item::date, Item::size, Item::envelope, Item::body};
  constexpr std::array names = {"UID",         "FLAGS",    "MODSEQ",        "INTERNALDATE",
                                "RFC822.SIZE", "SAVEDATE", "EMAILID",       "THREADID",
                                "ENVELOPE",    "BODY",     "BODYSTRUCTURE", "PREVIEW"};
  const auto* const found = std::ranges::find(names, name);
  return found == names.end() ? std::vector<Item>() : std::vector{static_cast<Item>(found - names.begin())};
}

Result<void> read_field_names(wire::ImapReader& input, Content& content) {
  TRY(input.expect(' '));
  std::string names;
  TRY(input.list([&]() -> Result<void> {
    names += " " + wire::imap_astring(content.section.fields.emplace_back(TRY(input.astring())));
    return {};
  }));
  if (names.empty()) return fail(Errc::invalid, "Expected a field name");
  content.label += " (" + names.substr(1) + ")";
  return {};
}

// What follows the "[".
Result<Content> read_content(wire::ImapReader& input, const std::string& name) {
  const std::string spec = input.peek() == ']' ? "" : TRY(input.name());
  Content content{.label = name.substr(0, name.find(".PEEK")) + '[' + spec,
                  .only_size = name == "BINARY.SIZE"};
  Section& section = content.section;
  section = TRY(Section::parse(spec));
  section.is_decoded = name.starts_with("BINARY");
  if (section.is_decoded && section.text != Section::Text::all)
    return fail(Errc::invalid, "BINARY takes only part numbers");
  if (section.takes_fields()) TRY(read_field_names(input, content));
  TRY(input.expect(']'));
  content.label += ']';
  if (content.only_size || !input.take('<')) return content;
  section.range.offset = TRY(input.number());
  TRY(input.expect('.'));
  section.range.length = TRY(input.number());
  TRY(input.expect('>'));
  content.label += fmt::format("<{}>", section.range.offset);
  return content;
}

Result<void> read_item(wire::ImapReader& input, FetchItems& items) {
  if (items.contents.size() == max_contents) return fail(Errc::too_large, "Too many sections");
  const std::string name = TRY(input.name());
  if (input.take('[')) {
    constexpr std::array names = {"BODY", "BODY.PEEK", "BINARY", "BINARY.PEEK", "BINARY.SIZE"};
    if (std::ranges::count(names, name) == 0) return fail(Errc::invalid, "Unknown fetch item");
    items.contents.push_back(TRY(read_content(input, name)));
    items.marks_seen = items.marks_seen || !name.contains('.');
  } else if (name == "RFC822" || name == "RFC822.TEXT" || name == "RFC822.HEADER") {
    Section section = TRY(Section::parse(name == "RFC822" ? "" : name.substr(name.find('.') + 1)));
    items.contents.push_back({name, std::move(section)});
    items.marks_seen = items.marks_seen || name != "RFC822.HEADER";
  } else {
    const std::vector<Item> named = simple_items(name);
    if (named.empty()) return fail(Errc::invalid, "Unknown fetch item");
    items.simple.insert(named.begin(), named.end());
    // Previews are made at delivery, so none is slow.
    if (name == "PREVIEW") input.take_text(" (LAZY)");
  }
  return {};
}

}  // namespace

bool FetchItems::contents_need_summary() const {
  return std::ranges::any_of(contents, [](const Content& it) { return it.section.needs_structure(); });
}

Result<FetchItems> read_fetch_items(wire::ImapReader& input) {
  FetchItems items;
  TRY(input.one_or_list([&] { return read_item(input, items); }));
  return items;
}

}  // namespace restante::imap
