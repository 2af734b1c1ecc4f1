#include "core/mime/words.h"

#include <optional>

#include "core/mime/charset.h"
#include "core/mime/transfer_encoding.h"
#include "io/text.h"

namespace restante::mime {
namespace {

constexpr std::size_t max_label_bytes = 64;

struct EncodedWord {
  std::string_view label;
  std::string bytes;
};

// From the "=?" that `text` begins with. Some "?=" follows.
std::optional<EncodedWord> take_encoded_word(std::string_view& text) {
  const std::size_t label_end = text.substr(0, max_label_bytes).find_first_of("? \t", 2);
  if (label_end == std::string_view::npos) return std::nullopt;
  std::string_view rest = text.substr(label_end);
  const bool is_base64 = take_prefix(rest, "?B?");
  const std::size_t end = is_base64 || take_prefix(rest, "?Q?") ? rest.find("?=") : std::string_view::npos;
  if (end == std::string_view::npos) return std::nullopt;

  std::string_view label = text.substr(2, label_end - 2);
  EncodedWord word{take_until(label, '*'), std::string(rest.substr(0, end))};  // A language may follow.
  if (is_base64) {
    TransferDecoder decoder(Encoding::base64);
    word.bytes = decoder.decode(word.bytes);
    word.bytes += decoder.finish();
  } else {
    std::ranges::replace(word.bytes, '_', ' ');
    word.bytes = unescape_hex(word.bytes, '=');
  }
  text = rest.substr(end + 2);
  return word;
}

// Each word is a text of its own, unless its sender has cut a character in two.
class WordJoiner {
 public:
  void add(const EncodedWord& word) {
    if (decoder_ && (!equals_ignoring_case(word.label, label_) || !decoder_->is_within_character()))
      out_ += decoder_->decode("", true);
    if (!decoder_ || !equals_ignoring_case(word.label, label_)) decoder_.emplace(label_ = word.label);
    out_ += decoder_->decode(word.bytes);
  }

  void add_plain(std::string_view text) {
    if (decoder_) out_ += decoder_->decode("", true);
    out_ += is_ascii(text) ? std::string(text) : CharsetDecoder("utf-8").decode(text, true);
  }

  std::string finish() && { return std::move(out_); }

 private:
  std::string out_;
  std::string_view label_;
  std::optional<CharsetDecoder> decoder_;
};

}  // namespace

std::string decode_words(std::string_view value) {
  const std::size_t last_end = value.rfind("?=");
  WordJoiner text;
  std::size_t done = 0;
  for (std::size_t at = value.find("=?"); last_end != std::string_view::npos && at < last_end;) {
    std::string_view rest = value.substr(at);
    const std::optional<EncodedWord> word = take_encoded_word(rest);
    if (word) {
      const std::string_view between = value.substr(done, at - done);
      if (done == 0 || !std::ranges::all_of(between, is_space)) text.add_plain(between);
      text.add(*word);
      done = value.size() - rest.size();
    }
    at = value.find("=?", word ? done : at + 2);
  }
  text.add_plain(value.substr(done));
  return std::move(text).finish();
}

}  // namespace restante::mime
