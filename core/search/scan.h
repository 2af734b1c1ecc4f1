#pragma once

#include "core/mime/substring.h"
#include "core/search/text.h"

namespace restante::search {

// A text that is looked for as a substring.
struct TextKey {
  enum class Scope : std::uint8_t { field, body, everywhere };

  // The field, if it is one that a message's summary holds.
  std::optional<mime::Field> summary_field() const;

  Scope scope = Scope::body;
  std::string field;
  std::string text;  // Casemapped.
};

// Looks for the texts of one search in the messages themselves. This defines what a key matches; the index
// only saves work.
class Scan : Pinned {
 public:
  explicit Scan(const Preparation& preparation) : preparation_(preparation) {}

  std::size_t add(TextKey key);  // Returns its place.
  const std::vector<TextKey>& keys() const { return keys_; }

  // The first decides the keys that have a summary_field(), the second all others in one pass.
  void look_through(const mime::Part& header);
  Result<void> look_through(mail::BlobReader& blob);
  bool has_found(std::size_t key) const { return sought_[key].is_found; }

 private:
  struct Sought {
    std::optional<mime::Field> summary_field;
    mime::SubstringFinder finder;
    bool is_found = false;
  };

  bool take(const mime::Passage& passage);

  Preparation preparation_;
  std::vector<TextKey> keys_;
  std::vector<Sought> sought_;
};

}  // namespace restante::search
