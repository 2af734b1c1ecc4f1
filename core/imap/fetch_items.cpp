#include "core/imap/fetch_items.h"

#include <fmt/core.h>

#include "core/wire/imap_text.h"

namespace restante::imap {
namespace {

using Part = Section::Part;

constexpr std::size_t max_sections = 64;

Result<void> read_field_names(wire::ImapReader& input, Section& section) {
  TRY(input.expect(' '));
  std::string names;
  TRY(input.list([&]() -> Result<void> {
    names += " " + wire::imap_astring(section.fields.emplace_back(TRY(input.astring())));
    return {};
  }));
  if (names.empty()) return fail(Errc::invalid, "Expected a field name");
  section.label += " (" + names.substr(1) + ")";
  return {};
}

// What follows "BODY[".
Result<Section> read_section(wire::ImapReader& input) {
  const std::string part = input.peek() == ']' ? "" : TRY(input.name());
  Section section{.label = "BODY[" + part};
  if (part == "HEADER") {
    section.part = Part::header;
  } else if (part == "TEXT") {
    section.part = Part::text;
  } else if (part == "HEADER.FIELDS" || part == "HEADER.FIELDS.NOT") {
    section.part = part == "HEADER.FIELDS" ? Part::listed_fields : Part::other_fields;
    TRY(read_field_names(input, section));
  } else if (!part.empty()) {
    return fail(Errc::invalid, "Unsupported section");
  }
  TRY(input.expect(']'));
  section.label += ']';
  if (!input.take('<')) return section;

  section.range.offset = TRY(input.number());
  TRY(input.expect('.'));
  section.range.length = TRY(input.number());
  TRY(input.expect('>'));
  section.label += fmt::format("<{}>", section.range.offset);
  return section;
}

Result<void> read_item(wire::ImapReader& input, FetchItems& items) {
  if (items.sections.size() == max_sections) return fail(Errc::invalid, "Too many sections");
  const std::string name = TRY(input.name());
  if (name == "UID") {
    items.uid = true;
  } else if (name == "FLAGS") {
    items.flags = true;
  } else if (name == "RFC822.SIZE") {
    items.size = true;
  } else if (name == "INTERNALDATE") {
    items.date = true;
  } else if (name == "FAST") {
    items.flags = items.size = items.date = true;
  } else if (name == "RFC822.HEADER") {
    items.sections.push_back({name, Part::header});
  } else if (name == "RFC822" || name == "RFC822.TEXT") {
    items.sections.push_back({name, name == "RFC822" ? Part::whole : Part::text});
    items.marks_seen = true;
  } else if ((name == "BODY" || name == "BODY.PEEK") && input.take('[')) {
    items.sections.push_back(TRY(read_section(input)));
    items.marks_seen = items.marks_seen || name == "BODY";
  } else {
    return fail(Errc::invalid, "Unsupported fetch item");
  }
  return {};
}

}  // namespace

Result<FetchItems> read_fetch_items(wire::ImapReader& input) {
  FetchItems items;
  const bool is_list = input.take('(');
  TRY(input.several([&] { return read_item(input, items); }));
  if (is_list) TRY(input.expect(')'));
  return items;
}

}  // namespace restante::imap
