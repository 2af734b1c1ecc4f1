#include "core/mime/text.h"

#include "core/mime/words.h"

namespace restante::mime {
namespace {

using Origin = Passage::Origin;

constexpr std::size_t piece_bytes = 2048;

}  // namespace

void TextExtractor::field(Parser::Header of, std::string_view name, std::string_view value) {
  end_text();
  if (!wants_fields_ || !wants_more_ || of == Parser::Header::of_part) return;
  if (skips_signatures_ && of != Parser::Header::own && is_signature_field(name)) return;
  emit({of == Parser::Header::own ? Origin::header : Origin::label, name, decode_words(value)});
}

void TextExtractor::begin(const Part& part) {
  end_text();
  in_leaf_ = part.kind == Part::Kind::leaf;
  if (!wants_more_) return;
  const TypedValue type = part.content_type();
  const TypedValue disposition = TypedValue::parse(part.value(Field::content_disposition));
  if (wants_fields_) {
    emit({Origin::label, "", disposition.decoded("filename")});
    emit({Origin::label, "", type.decoded("name")});
  }
  if (!in_leaf_ || (type.type != "text" && type.type != "message" && type.type != "multipart")) return;
  const bool is_shown = type.type == "text" && (type.subtype == "plain" || type.subtype == "html") &&
                        disposition.type != "attachment";
  decoding_ = {is_shown ? Origin::body : Origin::attachment, TransferDecoder(part.encoding()),
               CharsetDecoder(type.parameter("charset"))};
  if (type.subtype == "html") decoding_->html.emplace();
  if (type.subtype == "rfc822-headers" && skips_signatures_) decoding_->filter.emplace();
}

void TextExtractor::content(std::string_view bytes) {
  if (!in_leaf_ && !decoding_ && wants_more_)
    decoding_ = {Origin::attachment, TransferDecoder(Encoding::none), CharsetDecoder("")};
  while (decoding_ && wants_more_ && !bytes.empty()) {
    const std::string_view piece = bytes.substr(0, piece_bytes - decoding_->waiting.size());
    bytes.remove_prefix(piece.size());
    if (decoding_->waiting.append(piece).size() == piece_bytes) decode(*decoding_, false);
  }
}

void TextExtractor::end(const Part& /*part*/) {
  end_text();
  in_leaf_ = false;
}

void TextExtractor::end_text() {
  if (decoding_ && wants_more_) decode(*decoding_, true);
  decoding_.reset();
}

void TextExtractor::decode(Decoding& decoding, bool is_last) {
  std::string text = decoding.transfer.decode(decoding.waiting);
  decoding.waiting.clear();
  if (is_last) text += decoding.transfer.finish();
  text = decoding.charset.decode(text);
  if (decoding.html) text = decoding.html->extract(text);
  if (decoding.html && is_last) text += decoding.html->finish();
  if (decoding.filter) text = decoding.filter->pass(text, is_last);
  emit({decoding.origin, "", text, std::exchange(decoding.has_begun, true)});
}

}  // namespace restante::mime
