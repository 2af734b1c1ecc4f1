#include "core/mime/signatures.h"

#include <array>
#include <utility>

#include "io/text.h"

namespace restante::mime {
namespace {

constexpr std::size_t max_name_bytes = 1000;
constexpr std::array names = {
    "dkim-signature",         "arc-seal", "arc-message-signature", "arc-authentication-results",
    "authentication-results", "received", "received-spf"};

}  // namespace

bool is_signature_field(std::string_view name) {
  const std::string lower = to_lower(trim(name));
  return std::ranges::count(names, lower) > 0 || (lower.starts_with("x-") && lower.ends_with("-signature"));
}

std::string SignatureFilter::pass(std::string_view text, bool is_last) {
  std::string out;
  for (const char c : text) {
    if (!is_decided_) {
      const bool continues = name_.empty() && (c == ' ' || c == '\t');
      is_decided_ = continues || c == ':' || c == '\n' || name_.size() == max_name_bytes;
      if (is_decided_ && !continues) skips_ = c == ':' && is_signature_field(name_);
    }
    name_ += c;
    if (!is_decided_) continue;
    if (!skips_) out += name_;
    name_.clear();
    is_decided_ = c != '\n';
  }
  return is_last ? out + std::exchange(name_, {}) : out;
}

}  // namespace restante::mime
