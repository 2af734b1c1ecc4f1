#include "core/mime/transfer_encoding.h"

#include <openssl/evp.h>

#include <utility>

#include "io/text.h"

namespace restante::mime {
namespace {

constexpr std::size_t max_line_bytes = 4096;

// NOLINTBEGIN(*-reinterpret-cast): OpenSSL takes unsigned bytes.
std::string convert(int (*block)(unsigned char*, const unsigned char*, int), std::string_view from,
                    std::size_t room) {
  std::string to(room, '\0');
  const int size = block(reinterpret_cast<unsigned char*>(to.data()),
                         reinterpret_cast<const unsigned char*>(from.data()), static_cast<int>(from.size()));
  to.resize(static_cast<std::size_t>(std::max(size, 0)));
  return to;
}
// NOLINTEND(*-reinterpret-cast)

// `digits` have no padding, and their last group may be short.
std::string decode_digits(std::string digits) {
  const std::size_t size = digits.size() * 3 / 4;
  digits.append((4 - digits.size() % 4) % 4, 'A');
  return convert(EVP_DecodeBlock, digits, digits.size()).substr(0, size);
}

std::string decode_line(std::string_view line) {
  const std::string_view text = line.substr(0, line.find_last_not_of(" \t\r\n") + 1);
  if (text.ends_with('=')) return unescape_hex(text.substr(0, text.size() - 1), '=');
  return unescape_hex(text, '=') + (line.ends_with('\n') ? "\r\n" : "");
}

}  // namespace

std::string TransferDecoder::decode(std::string_view bytes) {
  if (encoding_ == Encoding::base64) return decode_base64(bytes);
  if (encoding_ != Encoding::quoted_printable) return std::string(bytes);
  pending_ += bytes;
  return decode_lines();
}

std::string TransferDecoder::finish() {
  std::string rest = std::exchange(pending_, {});
  return encoding_ == Encoding::base64 ? decode_digits(std::move(rest)) : decode_line(rest);
}

// Some senders pad each line.
std::string TransferDecoder::decode_base64(std::string_view bytes) {
  std::string out;
  for (const char c : bytes) {
    if (is_letter(c) || is_digit(c) || c == '+' || c == '/') pending_ += c;
    if (c == '=' && !pending_.empty()) out += finish();
  }
  const std::size_t whole = pending_.size() / 4 * 4;
  out += decode_digits(pending_.substr(0, whole));
  pending_.erase(0, whole);
  return out;
}

std::string TransferDecoder::decode_lines() {
  std::string out;
  std::string_view rest = pending_;
  for (;;) {
    std::string_view piece = rest.substr(0, max_line_bytes);
    if (piece.contains('\n')) {
      piece = piece.substr(0, piece.find('\n') + 1);
      out += decode_line(piece);
    } else if (piece.size() == max_line_bytes) {  // Cut where no escape is.
      piece = piece.substr(0, std::min(piece.find('=', max_line_bytes - 8), max_line_bytes - 6));
      out += unescape_hex(piece, '=');
    } else {
      break;
    }
    rest.remove_prefix(piece.size());
  }
  pending_ = std::string(rest);
  return out;
}

std::string to_base64(std::string_view bytes) {
  return convert(EVP_EncodeBlock, bytes, bytes.size() / 3 * 4 + 5);
}

std::optional<std::string> from_base64(std::string_view text) {
  TransferDecoder decoder(Encoding::base64);
  std::string bytes = decoder.decode(text);
  return to_base64(bytes) == text ? std::optional(std::move(bytes)) : std::nullopt;
}

}  // namespace restante::mime
