#include "core/jobs/submissions/blind_copies.h"

#include <array>
#include <utility>

namespace restante::jobs::submissions {
namespace {

// Ends in an empty line.
std::string without_bcc(std::string_view header) {
  return mime::select_fields(header, std::array<std::string, 2>{"Bcc", "Resent-Bcc"}, false);
}

}  // namespace

std::string BccFilter::pass(std::string_view piece) {
  if (end_.found()) return std::string(piece);
  end_.feed(piece);
  held_ += piece;
  if (!end_.found()) return {};
  const std::string begun = std::exchange(held_, {});
  return without_bcc(std::string_view(begun).substr(0, end_.header_bytes())) +
         begun.substr(end_.header_bytes());
}

std::string BccFilter::finish() {
  std::string header = without_bcc(std::exchange(held_, {}));
  header.resize(header.size() - 2);
  return header;
}

}  // namespace restante::jobs::submissions
