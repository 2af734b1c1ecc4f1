#pragma once

#include <string>

#include "io/result.h"

namespace restante::imap {

// The tagged reply: a BAD for Errc::invalid, and else a NO that tells nothing of the store's insides.
std::string reply_for(const Error& error);
bool is_clients_doing(const Error& error);  // Else the operator has to learn of it.

std::string text_of_refusal(const Error& refused);  // With its response code, if it has one.

}  // namespace restante::imap
