#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

// A stored value proves itself: it is "~", its bytes, and a CRC-32C of its place and those bytes. So a value
// fails if it has changed, and also if it turns up under another key or in another object.
//
// Release 0.1.0 sealed nothing, and takes "~" for the number of a newer format.
namespace restante::codec {

// Where a value belongs, such as a namespace, an object and a key.
class Place {
 public:
  Place() = default;
  explicit Place(std::initializer_list<std::string_view> names);
  Place operator/(std::string_view name) const;

  std::string seal(std::string_view value) const;

  // Turns what is stored into its value. One that fails becomes a damaged value, which no record decodes
  // from. With `accepts_unsealed`, a value of 0.1.0 stays as it is.
  void unseal(std::string& stored, bool accepts_unsealed) const;

 private:
  bool ends_in_checksum(std::string_view stored) const;

  std::uint32_t crc_ = 0;
};

bool is_sealed(std::string_view stored);  // By its looks alone.

// A damaged value is a NUL and then the bytes that were stored, so that a guard can name them.
inline std::string as_damaged(std::string_view stored) { return '\0' + std::string(stored); }
inline bool is_damaged(std::string_view value) { return value.starts_with('\0'); }

}  // namespace restante::codec
