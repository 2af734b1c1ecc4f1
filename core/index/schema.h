#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "io/result.h"

namespace restante::index {

using FieldId = std::uint32_t;  // A field's position in its schema.

// The numbers are stored.
enum class FieldType : std::uint8_t {
  text = 1,
  keyword,
  integral,
  fractional,
  date,
  boolean,
  geo_point,
  bytes,
  vector,
  json
};
enum class IndexOptions : std::uint8_t { none, docs, freqs, positions, offsets };

struct Field {
  static constexpr std::uint8_t indexed = 1, stored = 2, column = 4, facet = 8, multi_valued = 16;
  bool operator==(const Field&) const = default;

  std::string name;
  FieldType type = FieldType::text;
  std::uint8_t flags = 0;
  float boost = 1;
  std::string analyzer;
  IndexOptions options = IndexOptions::none;
  std::uint64_t dimensions = 0;         // Of a vector.
  std::optional<FieldId> derived_from;  // The JSON field that it is a path of.
};

// For queries. They never change what is indexed.
struct TextSettings {
  struct Synonyms {
    bool operator==(const Synonyms&) const = default;
    std::vector<std::string> from;
    std::vector<std::string> to;  // Empty for a group, whose members all stand for each other.
  };
  bool operator==(const TextSettings&) const = default;

  bool typos = true;
  bool typos_on_numbers = true;
  bool prefixes = true;
  std::uint8_t one_typo_from = 5;  // Characters of a word.
  std::uint8_t two_typos_from = 9;
  std::vector<std::string> words_without_typos;
  std::vector<std::string> fields_without_typos;
  std::vector<std::string> stop_words;
  std::vector<Synonyms> synonyms;
};

struct Schema {
  bool operator==(const Schema&) const = default;

  std::vector<Field> fields;
  std::string identifier;  // A field's name, or empty.
  TextSettings text;
};

// Errc::invalid for a schema that parse_schema() would refuse.
Result<std::string> serialize(const Schema& schema);
// Errc::corrupt or Errc::unsupported, naming `file`.
Result<Schema> parse_schema(std::string_view file, std::string_view bytes);

}  // namespace restante::index
