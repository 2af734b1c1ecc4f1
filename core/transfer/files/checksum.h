#pragma once

#include <memory>
#include <string>
#include <string_view>

struct evp_md_ctx_st;

namespace restante::transfer {

inline constexpr const char* checksums_file = "SHA256SUMS";

// The SHA-256 of a file whose bytes come piece by piece.
class Checksum {
 public:
  Checksum();

  void feed(std::string_view bytes);
  // As `sha256sum NAME` prints it.
  std::string line_for(std::string_view name) &&;

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> state_;
};

}  // namespace restante::transfer
