#include "core/search/mail_schema.h"

#include <fmt/core.h>

#include "core/mime/summary.h"
#include "core/search/words.h"
#include "io/text.h"

namespace restante::search {
namespace {

using index::Field;

// Raise the rules with any change to the fields, or to what becomes a term. Versions compare as text.
std::string own_version() {
  return fmt::format("restante-mail/{:02}/unicode-{}", mime::text_rules, unicode_version());
}

std::string_view analyzer_of(const index::Schema& schema) {
  const auto body = std::ranges::find(schema.fields, "body", &Field::name);
  return body == schema.fields.end() ? std::string_view() : body->analyzer;
}

std::vector<Field> fields_for(const Preparation& preparation) {
  const std::string analyzer = fmt::format("{} {} {}", own_version(), preparation.identifier_characters,
                                           preparation.skips_signatures ? "nosig" : "all");
  const auto text = [&](const char* name, float boost, std::uint8_t stored) {
    return Field{name,
                 index::FieldType::text,
                 static_cast<std::uint8_t>(Field::indexed | Field::multi_valued | stored),
                 boost,
                 analyzer,
                 index::IndexOptions::freqs};
  };
  return {{"id", index::FieldType::keyword, Field::stored},
          text("identifiers", 1, 0),
          text("header", 0.25, Field::stored),
          text("subject", 4, Field::stored),
          text("from", 3, Field::stored),
          text("sender", 1, Field::stored),
          text("reply-to", 1, Field::stored),
          text("to", 2, Field::stored),
          text("cc", 1, Field::stored),
          text("bcc", 1, Field::stored),
          text("body", 1, 0),
          {"unread", index::FieldType::keyword, Field::indexed, 1, "", index::IndexOptions::docs}};
}

}  // namespace

std::optional<index::FieldId> field::of(std::optional<mime::Field> named) {
  const auto* const found = std::ranges::find(of_envelope, named);
  return found == of_envelope.end()
             ? std::nullopt
             : std::optional(subject + static_cast<index::FieldId>(found - of_envelope.begin()));
}

index::Schema mail_schema(const Preparation& preparation, const index::TextSettings& text) {
  return {fields_for(preparation), "id", text};
}

bool is_outdated(const index::Schema& schema) {
  std::string_view analyzer = analyzer_of(schema);
  const std::string_view version = take_until(analyzer, ' ');
  return version.starts_with("restante-mail/") && version < own_version();
}

Result<Preparation> preparation_of(const index::Schema& schema) {
  if (is_outdated(schema)) return fail(Errc::corrupt, "the index was built with older rules for words");
  std::string_view analyzer = analyzer_of(schema);
  take_until(analyzer, ' ');
  const auto characters = parse_number<std::uint32_t>(take_until(analyzer, ' '));
  const Preparation preparation{analyzer == "nosig", characters.value_or(0)};
  if (schema.fields != fields_for(preparation))
    return fail(Errc::unsupported, "the index has the schema of a newer program");
  return preparation;
}

}  // namespace restante::search
