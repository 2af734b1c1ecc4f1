#pragma once

#include <deque>

#include "core/mail/blob.h"
#include "core/mime/substring.h"
#include "core/mime/text.h"

namespace restante::imap {

// The texts that one search looks for in the bytes of messages, all in one pass over each.
class TextSearch : Pinned {
 public:
  enum class Scope : std::uint8_t { field, body, everywhere };
  struct Sought {
    Scope scope = Scope::body;
    std::string field;
    mime::SubstringFinder finder;
    bool is_found = false;
  };

  // `text` is casemapped. The result lasts as long as this object.
  const Sought& add(Scope scope, std::string field, std::string_view text);
  const Sought& add(mime::Field field, std::string_view text);  // For one that a summary holds.
  std::size_t size() const { return sought_.size() + sought_in_summary_.size(); }
  Result<void> look_through(mail::BlobReader& blob);
  void look_through(const mime::Part& header);

 private:
  bool take(const mime::Passage& passage);

  std::deque<Sought> sought_;
  std::deque<std::pair<mime::Field, Sought>> sought_in_summary_;
};

}  // namespace restante::imap
