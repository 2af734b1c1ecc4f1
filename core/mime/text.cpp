#include "core/mime/text.h"

#include "core/mime/words.h"
#include "io/text.h"

namespace restante::mime {
namespace {

using Origin = Passage::Origin;

constexpr std::size_t piece_bytes = 2048;
constexpr int max_encoded_depth = 4;  // Deeper than that, an encoded message is read as plain text.

}  // namespace

struct TextExtractor::EncodedMessage {
  EncodedMessage(TextExtractor& outer, Encoding encoding)
      : transfer(encoding),
        extractor(
            [&outer](const Passage& passage) {
              outer.emit(passage);
              return outer.wants_more_;
            },
            outer.wants_fields_, outer.skips_signatures_),
        parser(extractor, Parser::Header::of_attached_message) {
    extractor.encoded_depth_ = outer.encoded_depth_ + 1;
  }

  TransferDecoder transfer;
  TextExtractor extractor;
  Parser parser;
};

TextExtractor::TextExtractor(Sink sink, bool wants_fields, bool skips_signatures)
    : sink_(std::move(sink)), wants_fields_(wants_fields), skips_signatures_(skips_signatures) {}

TextExtractor::~TextExtractor() = default;

void TextExtractor::field(Parser::Header of, std::string_view name, std::string_view value) {
  end_text();
  if (!wants_fields_ || !wants_more_ || of == Parser::Header::of_part) return;
  if (skips_signatures_ && of != Parser::Header::own && is_signature_field(name)) return;
  emit({of == Parser::Header::own ? Origin::header : Origin::label, name, decode_words(value)});
}

void TextExtractor::begin(const Part& part) {
  end_text();
  in_leaf_ = part.kind == Part::Kind::leaf || part.is_encoded_message();
  if (!wants_more_) return;
  const TypedValue type = part.content_type();
  const TypedValue disposition = TypedValue::parse(part.value(Field::content_disposition));
  if (wants_fields_) {
    emit({Origin::label, "", disposition.decoded("filename")});
    emit({Origin::label, "", type.decoded("name")});
  }
  if (part.is_encoded_message() && encoded_depth_ < max_encoded_depth) {
    encoded_ = std::make_unique<EncodedMessage>(*this, part.encoding());
    return;
  }
  if (!in_leaf_ || (type.type != "text" && type.type != "message" && type.type != "multipart")) return;
  const bool is_shown = type.type == "text" && (type.subtype == "plain" || type.subtype == "html") &&
                        disposition.type != "attachment";
  decoding_ = {is_shown ? Origin::body : Origin::attachment, TransferDecoder(part.encoding()),
               CharsetDecoder(type.parameter("charset"))};
  if (type.subtype == "html") decoding_->html.emplace();
  if (type.subtype == "plain" && equals_ignoring_case(type.parameter("format"), "flowed"))
    decoding_->flowed.emplace(equals_ignoring_case(type.parameter("delsp"), "yes"));
  if (type.subtype == "rfc822-headers" && skips_signatures_) decoding_->filter.emplace();
}

void TextExtractor::content(std::string_view bytes) {
  if (encoded_ && wants_more_) return encoded_->parser.feed(encoded_->transfer.decode(bytes));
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
  if (encoded_ && wants_more_) {
    encoded_->parser.feed(encoded_->transfer.finish());
    encoded_->parser.finish();
  }
  encoded_.reset();
}

void TextExtractor::decode(Decoding& decoding, bool is_last) {
  std::string text = decoding.transfer.decode(decoding.waiting);
  decoding.waiting.clear();
  if (is_last) text += decoding.transfer.finish();
  text = decoding.charset.decode(text, is_last);
  if (decoding.flowed) text = decoding.flowed->join(text, is_last);
  if (decoding.html) text = decoding.html->extract(text);
  if (decoding.html && is_last) text += decoding.html->finish();
  if (decoding.filter) text = decoding.filter->pass(text, is_last);
  emit({decoding.origin, "", text, std::exchange(decoding.has_begun, true)});
}

}  // namespace restante::mime
