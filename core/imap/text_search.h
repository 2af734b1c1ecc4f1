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
  std::size_t size() const { return sought_.size(); }
  Result<void> look_through(mail::BlobReader& blob);

 private:
  bool take(const mime::Passage& passage);

  std::deque<Sought> sought_;
};

}  // namespace restante::imap
