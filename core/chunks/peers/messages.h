#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/chunks/peers/commitment.h"
#include "core/codec/record.h"

// What nodes say to each other. The caller asks, and each Request gets one Reply.
namespace restante::chunks::peers {

inline constexpr std::size_t max_asked = 64;  // Addresses in one request.

struct Introduction {
  static constexpr codec::Format format{"a peer's introduction", 1};
  static auto fields(auto& self) { return std::tie(self.name, self.key, self.terms); }

  std::string name;
  PublicKey key{};
  Address terms;
};

struct Request {
  static constexpr codec::Format format{"a peer's request", 1};
  static auto fields(auto& self) {
    return std::tie(self.call, self.commitment, self.after, self.shard, self.nonce, self.addresses);
  }
  enum class Call : std::uint8_t {
    exchange,    // "Here is my `commitment`; what is yours?" That one holds for the rest of the connection.
    open_shard,  // "Which addresses does it name for `shard`?"
    offer,       // "Which chunks `after` this one do you hold that I should?"
    challenge,   // "Prove that you hold these `addresses`, over this `nonce`."
    fetch,       // "Send these `addresses`." The reply may end early, at 4 MiB.
  };

  Call call = Call::exchange;
  Commitment commitment;
  std::optional<Address> after;
  std::uint8_t shard = 0;
  Address nonce;
  std::vector<Address> addresses;
};

struct Answer {
  static auto fields(auto& self) { return std::tie(self.kind, self.proof, self.bytes); }
  enum class Kind : std::uint8_t { held, not_held, read_failed };

  Kind kind = Kind::not_held;
  Address proof;
  std::string bytes;
};

struct Reply {
  static constexpr codec::Format format{"a peer's reply", 1};
  static auto fields(auto& self) {
    return std::tie(self.refusal, self.commitment, self.received, self.stamp, self.loss_stamp, self.addresses,
                    self.next, self.answers);
  }

  std::optional<std::string> refusal;
  Commitment commitment;
  Address received;              // The root of the caller's commitment.
  std::uint64_t stamp = 0;       // While it stays the same, so do the offers.
  std::uint64_t loss_stamp = 0;  // While it stays the same, so does all that has been proved.
  std::vector<Address> addresses;
  std::optional<Address> next;
  std::vector<Answer> answers;
};

// It names who proves, so that another node's answer is of no use. Suspends for a large chunk.
Address proof_of(const Address& nonce, std::string_view prover, std::string_view bytes);

}  // namespace restante::chunks::peers
