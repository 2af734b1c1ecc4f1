#pragma once

#include "core/auth/users.h"

// What an operator changes of a user. Each is durable on success.
namespace restante::auth {

// A disabled user gets mail, but cannot log in, and loses all sessions.
Result<void> set_disabled(Users& users, std::string_view name, bool is_disabled);

// Returns the password, which nobody can see again. Errc::exists for a label that is in use.
Result<std::string> add_app_password(Users& users, std::string_view name, const std::string& label);
Result<void> revoke_app_password(Users& users, std::string_view name,
                                 const std::string& label);  // Ends the sessions.

// See mail::rename_account(). Returns the old name, and the user.
Result<std::pair<std::string, mail::User>> rename_user(Users& users, std::string_view from,
                                                       std::string_view to);

}  // namespace restante::auth
