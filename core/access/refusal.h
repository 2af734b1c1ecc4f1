#pragma once

#include <cstdint>
#include <string>

#include "io/result.h"

namespace restante {

// Why a user's request is turned down although storage works. Each front end maps these to its own codes.
enum class Refusal : std::uint8_t {
  // At a login, and for a session that must end.
  needs_privacy,
  unknown_mechanism,
  wrong_password,  // Or an unknown name.
  too_many_failures,
  too_many_connections,
  account_locked,
  account_gone,
  kicked,
  // Of mailboxes.
  no_right,
  read_only,
  bad_name,
  bad_use,
  no_target,  // The mailbox that mail is to go to does not exist.
  no_such_user,
  // Of messages and annotations.
  message_too_large,
  annotation_too_large,
  too_many_annotations,
  no_such_part,  // The error's message is the URL that named it.
  unknown_charset,
  unknown_encoding,
  // Of notifications.
  unknown_event,
  too_many_watches,
  // Of Sieve.
  bad_script,  // The error's message has a line for each fault.
  rejected,    // A script turns the mail away, and the error's message is its reason.
  // Where no front end needs a finer reason.
  no_such_thing,
  impossible,
};

// `text` is for the user, and tells nothing of the store's insides.
inline std::unexpected<Error> refuse(Refusal why, std::string text) {
  return std::unexpected(Error{Errc::refused, std::move(text), why});
}

template <class T>
bool refused_as(const Result<T>& result, Refusal why) {
  return failed_with(result, Errc::refused) && result.error().refusal == why;
}

}  // namespace restante
