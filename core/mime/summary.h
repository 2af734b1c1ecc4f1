#pragma once

#include "core/codec/record.h"
#include "core/mime/text.h"

namespace restante::mime {

// All that a listing of messages needs to know of one's bytes.
struct Summary {
  static constexpr codec::Format format{"message summary", 1};
  static auto fields(auto& self) { return std::tie(self.root, self.preview); }
  bool operator==(const Summary&) const = default;

  Part root;
  std::string preview;  // Up to 200 characters of the first text that a reader is shown, without quotations.
};

class Summarizer : Pinned {
 public:
  Summarizer();

  void feed(std::string_view bytes) { parser_.feed(bytes); }
  Summary finish();

 private:
  bool add_to_preview(const Passage& passage);

  TextExtractor extractor_;
  Parser parser_;
  std::string preview_;
  std::size_t characters_ = 0;
  bool at_line_start_ = true;
  bool in_quotation_ = false;
};

}  // namespace restante::mime
