#include "core/mime/binary_encoder.h"

#include <utility>

#include "core/mime/header.h"

namespace restante::mime {
namespace {
constexpr std::size_t bytes_per_line = 57;
constexpr std::size_t max_header_bytes = 1UZ << 20;  // A part with more is left alone.
}  // namespace

std::string BinaryEncoder::encode(std::string_view bytes) {
  input_ += bytes;
  parser_.feed(bytes);
  const std::string_view settled = advance_to(
      input_.size() > max_header_bytes + bytes.size() ? input_offset_ + input_.size() : parser_.settled());
  if (!is_encoding_) output_ += settled;
  input_.erase(0, done_ - input_offset_);
  input_offset_ = done_;
  return std::exchange(output_, {});
}

std::string BinaryEncoder::finish() {
  output_ += advance_to(parser_.finish().end);
  return std::exchange(output_, {});
}

void BinaryEncoder::begin(const Part& part) {
  if (part.kind != Part::Kind::leaf || part.encoding_name() != "binary" || part.header_offset < done_) return;
  output_ += advance_to(part.header_offset);
  output_ += select_fields(advance_to(part.body_offset),
                           std::vector<std::string>{"Content-Transfer-Encoding"}, false);
  output_.insert(output_.size() - 2, "Content-Transfer-Encoding: base64\r\n");
  is_encoding_ = true;
}

void BinaryEncoder::content(std::string_view bytes) {
  if (!is_encoding_) return;
  payload_ += bytes;
  write_lines(bytes_per_line);
}

void BinaryEncoder::end(const Part& part) {
  if (!std::exchange(is_encoding_, false)) return;
  write_lines(1);
  advance_to(part.end);
}

std::string_view BinaryEncoder::advance_to(std::uint64_t offset) {
  const std::uint64_t from = std::exchange(done_, std::max(done_, offset));
  return std::string_view(input_).substr(from - input_offset_, done_ - from);
}

void BinaryEncoder::write_lines(std::size_t least_bytes) {
  std::string_view rest = payload_;
  while (rest.size() >= least_bytes) {
    output_ += to_base64(rest.substr(0, bytes_per_line)) + "\r\n";
    rest.remove_prefix(std::min(bytes_per_line, rest.size()));
  }
  payload_ = std::string(rest);
}

}  // namespace restante::mime
