#include "core/delivery/arrival_notes.h"

#include "core/mail/history/history.h"
#include "core/sieve/header.h"
#include "io/text.h"

namespace restante::delivery {
namespace {

constexpr std::size_t most_header_bytes = 64UZ << 10;
constexpr std::size_t longest_detail = 255;

// The MTA that has handed the message over has written the first such field.
std::string queue_id_in(const std::string& received) {
  const std::string words = collapse_spaces(received);
  const std::size_t at = words.find(" id ", words.find("by "));
  if (at == std::string::npos) return "";
  return words.substr(at + 4, words.find_first_of(" ;", at + 4) - at - 4);
}

}  // namespace

void ArrivalNotes::feed(std::string_view bytes) {
  if (is_complete_) return;
  const std::size_t end = bytes.substr(0, most_header_bytes).find("\r\n\r\n");
  header_ += bytes.substr(
      0, std::min(end == std::string_view::npos ? end : end + 4, most_header_bytes - header_.size()));
  is_complete_ = end != std::string_view::npos || header_.size() == most_header_bytes;
}

std::map<std::string, std::string> ArrivalNotes::details() const {
  const std::size_t end = header_.starts_with("\r\n") ? 0 : header_.find("\r\n\r\n");
  const sieve::Header header(header_.substr(0, end));
  std::map<std::string, std::string> details{
      {"message_id", mail::bare_message_id(header.first("Message-ID").value())},
      {"queue_id", queue_id_in(header.first("Received").value())},
      {"sender", mail::bare_message_id(header.first("Return-Path").value())}};
  for (auto& [name, value] : details) value.resize(std::min(value.size(), longest_detail));
  std::erase_if(details, [](const auto& it) { return it.second.empty(); });
  return details;
}

}  // namespace restante::delivery
