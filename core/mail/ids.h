#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <tuple>

#include "core/codec/bytes.h"
#include "io/object_store.h"
#include "io/random.h"
#include "io/text.h"

namespace restante::mail {

// 128 bits that are never used again.
template <class Of>
struct Id {
  static auto fields(auto& self) { return std::tie(self.bytes); }

  static Id draw(Random& random) {
    Id id;
    random.bytes(id.bytes.size()).copy(id.bytes.data(), id.bytes.size());
    return id;
  }

  static std::optional<Id> from_hex(std::string_view hex) {
    Id id;
    return codec::from_hex(hex, id.bytes) ? std::optional(id) : std::nullopt;
  }

  std::string hex() const { return codec::to_hex(codec::view_of(bytes)); }
  auto operator<=>(const Id&) const = default;

  std::array<char, 16> bytes{};
};

using AccountId = Id<struct OfAccount>;  // In hex, the namespace of all the account's objects.
using MailboxId = Id<struct OfMailbox>;
using BlobId = Id<struct OfBlob>;
using IntentId = Id<struct OfIntent>;

using Uid = std::uint32_t;
using ModSeq = std::uint64_t;

struct MailboxRef {
  // INBOX shares its account's id, so a delivery needs no lookup.
  static MailboxRef inbox_of(const AccountId& account) { return {account, {account.bytes}}; }
  static auto fields(auto& self) { return std::tie(self.account, self.id); }
  auto operator<=>(const MailboxRef&) const = default;

  AccountId account;
  MailboxId id;
};

struct Usage {
  static auto fields(auto& self) { return std::tie(self.bytes, self.messages); }
  bool operator==(const Usage&) const = default;

  Usage operator+(const Usage& other) const { return {bytes + other.bytes, messages + other.messages}; }
  Usage operator-(const Usage& other) const { return {bytes - other.bytes, messages - other.messages}; }

  std::uint64_t bytes = 0;
  std::uint64_t messages = 0;
};

}  // namespace restante::mail
