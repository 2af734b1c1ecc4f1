#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/transfer/remote/session.h"

namespace restante::transfer::remote {

// The items of one FETCH response, which come in any order.
struct Fetched {
  mail::Uid uid = 0;
  std::optional<std::uint64_t> size;
  std::optional<std::string> date;
  std::optional<mail::Flags> flags;
  bool lacks_keywords = false;  // That we cannot hold.
  bool has_body = false;
};

// Takes a piece of BODY[]. The UID is 0 if the server has yet to name it.
using BodySink = std::function<Result<void>(mail::Uid uid, std::string_view bytes)>;

// Calls `take` at the end of each FETCH response.
Handler on_fetch(std::function<Result<void>(Fetched)> take, BodySink body = {});

// Whether the server says for certain that it no longer has this message. A fetch that yields nothing does
// not tell: RFC 2180 lets a server answer for an expunged message with silence, NO, NIL or an empty text.
Result<bool> is_gone(Session& session, mail::Uid uid);

std::string message_place(const std::string& folder_place, mail::Uid uid);
std::string why_missing(const Reply& reply);

}  // namespace restante::transfer::remote
