#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/wire/connection.h"
#include "io/object_store.h"

// How a command reaches the ObjectStore of a running server. The server greets with its incarnation; then
// each Request gets one Reply. After the reply to a watch, each byte from the server is a wake-up.
namespace restante::embedded {

inline constexpr Duration socket_patience = 60s;

struct Request {
  enum class Call : std::uint8_t { write, read, sync, list, lock, watch, notify, scrub, compact };

  Call call = Call::sync;
  std::vector<WriteOp> writes;
  std::vector<ReadOp> reads;
  ListOp list;
  LockOp lock;
  ObjectId object;
  std::uint8_t part = 0;
  bool repair = false;
};

struct Answer {
  std::optional<Error> error;
  ObjectView view;  // A write fills in only the version.
  Listing listing;
  std::vector<StoreFlaw> flaws;
};

struct Reply {
  std::uint64_t incarnation = 0;  // Drawn anew each time the store is opened.
  std::vector<Answer> answers;    // One for each write or read, else one.
};

// For Request and Reply.
template <class Message>
Result<void> send(wire::Connection& connection, const Message& message);
template <class Message>
Result<Message> receive(wire::Connection& connection);

}  // namespace restante::embedded
