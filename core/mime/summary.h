#pragma once

#include "core/codec/record.h"
#include "core/mime/text.h"

namespace restante::mime {

// Raise it with any change to the text that is taken from a message. Stored previews and indexes then renew.
inline constexpr std::uint32_t text_rules = 2;

// All that a listing of messages needs to know of one's bytes.
struct Summary {
  static constexpr codec::Format format{"message summary", 2};
  static auto fields(auto& self) {
    return std::tuple_cat(std::tie(self.root, self.preview), codec::since<2>(self.preview_rules));
  }
  bool operator==(const Summary&) const = default;

  Part root;
  std::string preview;  // Up to 200 characters of the first text that a reader is shown, without quotations.
  std::uint32_t preview_rules = 1;  // That it was made by.
};

class Summarizer : Pinned {
 public:
  Summarizer();

  void feed(std::string_view bytes) { parser_.feed(bytes); }
  bool has_preview() const { return !extractor_.wants_more(); }  // No further byte would change it.
  Summary finish();

 private:
  bool add_to_preview(const Passage& passage);
  bool show(const Character& character);

  TextExtractor extractor_;
  Parser parser_;
  std::string preview_;
  std::string invisible_;  // Since the last character that shows.
  std::size_t characters_ = 0;
  bool at_line_start_ = true;
  bool in_quotation_ = false;
};

}  // namespace restante::mime
