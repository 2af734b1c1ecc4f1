#pragma once

#include <string>
#include <string_view>

namespace restante::mime {

// DKIM, ARC, Received and the like: new in every message, and nothing that people search for.
bool is_signature_field(std::string_view name);

// Takes those fields out of a header that comes piece by piece, as text.
class SignatureFilter {
 public:
  std::string pass(std::string_view text, bool is_last);

 private:
  std::string name_;  // What has come of a line whose fate is still open.
  bool is_decided_ = false;
  bool skips_ = false;
};

}  // namespace restante::mime
