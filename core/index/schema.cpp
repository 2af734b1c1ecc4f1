#include "core/index/schema.h"

#include <fmt/core.h>

#include <bit>
#include <cmath>
#include <set>

#include "core/index/decoder.h"

namespace restante::index {
namespace {

using codec::put_counted;
using codec::put_varint;
using Strings = std::vector<std::string>;

constexpr std::string_view magic = "OIXS";
constexpr std::uint32_t newest_version = 2;
constexpr std::uint64_t max_fields = 4096;
constexpr std::uint64_t derived_section = 1;
constexpr std::uint64_t text_section = 2;
constexpr unsigned no_typos = 1, no_typos_on_numbers = 2, no_prefixes = 4;

void put_strings(std::string& out, const Strings& strings) {
  put_varint(out, strings.size());
  for (const std::string& it : strings) put_counted(out, it);
}

void put_field(std::string& out, const Field& field) {
  put_counted(out, field.name);
  codec::put_fixed(out, std::to_underlying(field.type));
  codec::put_fixed(out, field.flags);
  codec::put_fixed(out, std::bit_cast<std::uint32_t>(field.boost));
  put_counted(out, field.analyzer);
  codec::put_fixed(out, std::to_underlying(field.options));
  if (field.type == FieldType::vector) put_varint(out, field.dimensions);
}

std::string derived_section_of(const Schema& schema) {
  std::string pairs;
  std::uint64_t count = 0;
  for (std::size_t id = 0; id < schema.fields.size(); ++id) {
    if (!schema.fields[id].derived_from) continue;
    ++count;
    put_varint(pairs, id);
    put_varint(pairs, *schema.fields[id].derived_from);
  }
  std::string out;
  if (count > 0) put_varint(out, count);
  return out + pairs;
}

std::string text_section_of(const TextSettings& text) {
  if (text == TextSettings()) return "";
  std::string out(
      1, static_cast<char>((text.typos ? 0 : no_typos) | (text.typos_on_numbers ? 0 : no_typos_on_numbers) |
                           (text.prefixes ? 0 : no_prefixes)));
  put_varint(out, text.one_typo_from);
  put_varint(out, text.two_typos_from);
  for (const Strings* list : {&text.words_without_typos, &text.fields_without_typos, &text.stop_words})
    put_strings(out, *list);
  put_varint(out, text.synonyms.size());
  for (const TextSettings::Synonyms& rule : text.synonyms) {
    put_strings(out, rule.from);
    put_strings(out, rule.to);
  }
  return out;
}

Strings read_strings(Decoder& in) {
  return in.list([&] { return in.text(); });
}

Field read_field(Decoder& in) {
  Field field;
  field.name = in.text();
  field.type = FieldType{in.fixed<std::uint8_t>()};
  field.flags = in.fixed<std::uint8_t>();
  field.boost = std::bit_cast<float>(in.fixed<std::uint32_t>());
  field.analyzer = in.text();
  field.options = IndexOptions{in.fixed<std::uint8_t>()};
  if (field.type == FieldType::vector) field.dimensions = in.varint();

  const bool has_words =
      field.type == FieldType::text || field.type == FieldType::keyword || field.type == FieldType::json;
  in.require(!field.name.empty(), "a field has no name");
  in.require(field.type >= FieldType::text && field.type <= FieldType::json, "a field's type is unknown");
  in.require(field.flags < 2 * Field::multi_valued, "a field's flags are unknown");
  in.require(std::isfinite(field.boost) && field.boost >= 0, "a field's boost is negative or no number");
  in.require(field.options <= IndexOptions::offsets, "a field's index options are unknown");
  in.require(field.options == IndexOptions::none || (field.flags & Field::indexed) != 0,
             "a field that is not indexed has index options");
  in.require(has_words || (field.analyzer.empty() && field.options < IndexOptions::positions),
             "a field without words has an analyzer or positions");
  in.require(field.type != FieldType::vector || field.dimensions > 0, "a vector has no dimensions");
  return field;
}

void read_derived(Decoder& in, std::vector<Field>& fields) {
  std::uint64_t last = 0;
  const auto read_pair = [&] {
    const std::uint64_t id = in.varint();
    const std::uint64_t source = in.varint();
    const bool fits = std::exchange(last, id) < id && id < fields.size() && source < id &&
                      fields[source].type == FieldType::json;
    in.require(fits, "a derived field is out of order, or not of an earlier JSON field");
    if (fits) fields[id].derived_from = source;
    return id;
  };
  in.require(!in.list(read_pair).empty(), "the list of derived fields is empty");
}

void read_text_settings(Decoder& in, TextSettings& text) {
  const unsigned flags = in.fixed<std::uint8_t>();
  in.require(flags < 2 * no_prefixes, "the flags of the text settings are unknown");
  text.typos = (flags & no_typos) == 0;
  text.typos_on_numbers = (flags & no_typos_on_numbers) == 0;
  text.prefixes = (flags & no_prefixes) == 0;
  const std::uint64_t one = in.varint();
  const std::uint64_t two = in.varint();
  in.require(one <= two && two <= UINT8_MAX, "the word sizes for typos are out of order or range");
  text.one_typo_from = static_cast<std::uint8_t>(one);
  text.two_typos_from = static_cast<std::uint8_t>(two);
  for (Strings* list : {&text.words_without_typos, &text.fields_without_typos, &text.stop_words})
    *list = read_strings(in);
  text.synonyms = in.list([&] {
    TextSettings::Synonyms rule{read_strings(in), read_strings(in)};
    in.require(!rule.from.empty(), "a synonym rule is for no word");
    return rule;
  });
}

void check_names(Decoder& in, const Schema& schema) {
  std::set<std::string_view> names;
  for (const Field& field : schema.fields)
    in.require(names.insert(field.name).second, "two fields have one name");
  const auto field = std::ranges::find(schema.fields, schema.identifier, &Field::name);
  in.require(
      schema.identifier.empty() || (field != schema.fields.end() && field->type == FieldType::keyword &&
                                    (field->flags & (Field::stored | Field::multi_valued)) == Field::stored),
      "the identifier is no stored keyword with one value");
}

}  // namespace

Result<std::string> serialize(const Schema& schema) {
  std::vector<std::pair<std::uint64_t, std::string>> sections{{derived_section, derived_section_of(schema)},
                                                              {text_section, text_section_of(schema.text)}};
  std::erase_if(sections, [](const auto& it) { return it.second.empty(); });
  std::string out = header_of({magic, sections.empty() ? 1U : 2U});
  put_varint(out, schema.fields.size());
  for (const Field& field : schema.fields) put_field(out, field);
  put_counted(out, schema.identifier);
  if (!sections.empty()) put_varint(out, sections.size());
  for (const auto& [id, body] : sections) {
    put_varint(out, id);
    put_counted(out, body);
  }
  if (const Result<Schema> read = parse_schema("the new schema", out); !read)
    return fail(Errc::invalid, read.error().message);
  return out;
}

Result<Schema> parse_schema(std::string_view file, std::string_view bytes) {
  Decoder in(bytes);
  const bool has_magic = in.take(magic.size()) == magic;
  const auto version = in.fixed<std::uint32_t>();
  if (!has_magic || version == 0) return corrupt(file, "its schema has no header");
  if (version > newest_version)
    return unsupported(
        file, fmt::format("schema version {} is newer than this program's {}", version, newest_version));

  Schema schema;
  schema.fields = in.list([&] { return read_field(in); }, max_fields, "the schema has too many fields");
  schema.identifier = in.text();
  check_names(in, schema);
  std::vector<std::pair<std::uint64_t, std::string_view>> sections;
  if (version >= 2) sections = in.list([&] { return std::pair{in.varint(), in.counted()}; });
  in.require(std::ranges::adjacent_find(
                 sections, [](const auto& a, const auto& b) { return a.first >= b.first; }) == sections.end(),
             "the schema's sections are out of order");
  TRY(in.finish(file));
  for (const auto& [id, body] : sections) {
    if (id != derived_section && id != text_section) continue;
    Decoder section(body);
    id == derived_section ? read_derived(section, schema.fields) : read_text_settings(section, schema.text);
    TRY(section.finish(file));
  }
  return schema;
}

}  // namespace restante::index
