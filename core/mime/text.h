#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "core/mime/charset.h"
#include "core/mime/flowed.h"
#include "core/mime/html.h"
#include "core/mime/parser.h"
#include "core/mime/signatures.h"

namespace restante::mime {

// Some of a message's text, as valid UTF-8.
struct Passage {
  enum class Origin : std::uint8_t {
    header,      // A field of the message's own header.
    label,       // A field of an attached message, or the name of a file.
    body,        // A text part that a reader is shown.
    attachment,  // Any other, or the text around the parts of a multipart.
  };

  Origin origin = Origin::body;
  std::string_view field;  // Its name, for one.
  std::string_view text;
  bool continues = false;  // The passage before it, even within a word.
};

// The one preparation of text, for searches and previews: it decodes encoded words, transfer encodings and
// charsets, joins flowed lines, and keeps of HTML what is seen.
class TextExtractor final : public Parser::Listener {
 public:
  using Sink = std::function<bool(const Passage&)>;  // Returns whether it wants more.

  // `skips_signatures` leaves out the signature and trace fields of attached messages and of quoted headers.
  TextExtractor(Sink sink, bool wants_fields, bool skips_signatures = false);
  ~TextExtractor() override;
  bool wants_more() const { return wants_more_; }

  void field(Parser::Header of, std::string_view name, std::string_view value) override;
  void begin(const Part& part) override;
  void content(std::string_view bytes) override;
  void end(const Part& part) override;

 private:
  struct Decoding {
    Passage::Origin origin;
    TransferDecoder transfer;
    CharsetDecoder charset;
    std::optional<HtmlText> html;
    std::optional<FlowedText> flowed;
    std::optional<SignatureFilter> filter;
    std::string waiting;
    bool has_begun = false;
  };

  struct EncodedMessage;

  void emit(const Passage& passage) { wants_more_ = wants_more_ && sink_(passage); }
  void decode(Decoding& decoding, bool is_last);
  void end_text();

  Sink sink_;
  bool wants_fields_;
  bool skips_signatures_;
  bool wants_more_ = true;
  bool in_leaf_ = false;
  std::optional<Decoding> decoding_;
  std::unique_ptr<EncodedMessage> encoded_;
  int encoded_depth_ = 0;  // How many of those this one is in.
};

}  // namespace restante::mime
