#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "core/codec/bytes.h"
#include "io/result.h"

// A record is its format number followed by its fields, with no names or padding. A record type says
//
//   static constexpr codec::Format format{"mailbox header", 1};
//   static auto fields(auto& self) { return std::tie(self.a, self.b); }
//
// Numbers are LEB128 varints, signed ones zigzagged. Strings and containers begin with their length, an
// optional with 0 or 1. A nested struct has fields but no format of its own.
//
// A later format adds its fields with since(), also in a nested struct:
//
//   return std::tuple_cat(std::tie(self.a, self.b), codec::since<2>(self.c));
//
// They keep their defaults when an older record is read. Only the newest format is written.
namespace restante::codec {

struct Format {
  std::string_view name;
  std::uint64_t version = 0;
};

template <class T>
struct Since {
  std::uint64_t version;
  T& field;
};

template <std::uint64_t Version, class... T>
auto since(T&... fields) {
  return std::tuple(Since<T>{Version, fields}...);
}

// Specialize this for a struct that cannot name its own fields.
template <class T>
struct Layout {
  static auto fields(auto& self) { return T::fields(self); }
};

class Writer {
 public:
  std::string finish() && { return std::move(out_); }

  template <class T>
  void put(const T& value) {
    if constexpr (std::is_enum_v<T>) {
      varint(std::to_underlying(value));
    } else if constexpr (std::unsigned_integral<T>) {
      varint(value);
    } else if constexpr (std::signed_integral<T>) {
      varint(static_cast<std::uint64_t>(value) << 1 ^ (value < 0 ? ~0ULL : 0));
    } else if constexpr (requires { value.begin(); }) {
      varint(value.size());
      for (const auto& item : value) put(item);
    } else {
      std::apply([this](const auto&... field) { (put(field), ...); }, Layout<T>::fields(value));
    }
  }
  void put(const std::string& text) { put_counted(out_, text); }

  template <class T>
  void put(const Since<T>& later) {
    put(later.field);
  }

  template <std::size_t Size>
  void put(const std::array<char, Size>& bytes) {
    out_.append(bytes.data(), Size);
  }
  template <class T>
  void put(const std::optional<T>& value) {
    put(value.has_value());
    if (value) put(*value);
  }
  template <class Rep, class Period>
  void put(const std::chrono::duration<Rep, Period>& duration) {
    put(duration.count());
  }
  template <class Clock, class Unit>
  void put(const std::chrono::time_point<Clock, Unit>& time) {
    put(time.time_since_epoch());
  }

 private:
  void varint(std::uint64_t number) { put_varint(out_, number); }

  std::string out_;
};

// After the first fault it yields zeros, so callers check once, at the end.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  Result<void> expect(const Format& format);
  Result<void> finish(const Format& format) const;
  bool is_intact() const { return intact_; }
  bool has_more() const { return intact_ && !rest_.empty(); }

  std::uint64_t varint();
  std::string_view take(std::uint64_t count);
  std::string_view counted() { return take(varint()); }
  template <std::unsigned_integral T>
  T fixed() {
    std::uint64_t number = 0;
    for (int shift = 0; const char byte : take(sizeof(T)))
      number |= std::uint64_t{static_cast<unsigned char>(byte)} << std::exchange(shift, shift + 8);
    return static_cast<T>(number);
  }

  template <class T>
  void get(T& value) {
    if constexpr (std::is_enum_v<T>) {
      value = T(next<std::underlying_type_t<T>>());
    } else if constexpr (std::integral<T>) {
      value = number<T>();
    } else if constexpr (requires { typename T::mapped_type; }) {
      for (auto left = varint(); left > 0 && intact_; --left) {
        get(value[next<typename T::key_type>()]);
      }
    } else if constexpr (requires { value.begin(); }) {
      for (auto left = varint(); left > 0 && intact_; --left) {
        value.insert(value.end(), next<typename T::value_type>());
      }
    } else {
      auto fields = Layout<T>::fields(value);
      std::apply([this](auto&... field) { (get(field), ...); }, fields);
    }
  }
  void get(std::string& text) { text = counted(); }

  template <class T>
  void get(Since<T>& later) {
    if (version_ >= later.version) get(later.field);
  }

  template <std::size_t Size>
  void get(std::array<char, Size>& bytes) {
    std::ranges::copy(take(Size), bytes.begin());
  }
  template <class T>
  void get(std::optional<T>& value) {
    if (next<bool>()) get(value.emplace());
  }
  template <class Rep, class Period>
  void get(std::chrono::duration<Rep, Period>& duration) {
    duration = std::chrono::duration<Rep, Period>(next<Rep>());
  }
  template <class Clock, class Unit>
  void get(std::chrono::time_point<Clock, Unit>& time) {
    time = std::chrono::time_point<Clock, Unit>(next<Unit>());
  }

 private:
  template <class T>
  T next() {
    T value{};
    get(value);
    return value;
  }

  template <std::integral T>
  T number() {
    std::uint64_t bits = varint();
    if constexpr (std::signed_integral<T>) bits = bits >> 1 ^ (0 - (bits & 1));
    intact_ = intact_ && static_cast<std::uint64_t>(static_cast<T>(bits)) == bits;
    return static_cast<T>(bits);
  }

  std::string_view rest_;
  std::uint64_t version_ = UINT64_MAX;  // Of the record. Without one, every field is there.
  bool intact_ = true;
};

template <class Key, class Value>
struct Layout<std::pair<Key, Value>> {
  static auto fields(auto& self) { return std::tie(self.first, self.second); }
};

template <>
struct Layout<Error> {
  static auto fields(auto& self) { return std::tie(self.code, self.message); }
};

template <class Record>
std::string encode(const Record& record) {
  Writer writer;
  writer.put(Record::format.version);
  writer.put(record);
  return std::move(writer).finish();
}

// Errc::unsupported for a newer format and Errc::corrupt for anything else, each naming the record.
template <class Record>
Result<Record> decode(std::string_view bytes) {
  Reader reader(bytes);
  TRY(reader.expect(Record::format));
  Record record;
  reader.get(record);
  TRY(reader.finish(Record::format));
  return record;
}

// The values of a map, in its order.
template <class Record>
Result<std::vector<Record>> decode_all(const auto& entries) {
  std::vector<Record> records;
  records.reserve(entries.size());
  for (const auto& [key, bytes] : entries) records.push_back(TRY(decode<Record>(bytes)));
  return records;
}

template <class Record>
Result<std::optional<Record>> decode_if_present(const std::optional<std::string>& bytes) {
  if (!bytes) return std::nullopt;
  return TRY(decode<Record>(*bytes));
}

}  // namespace restante::codec
