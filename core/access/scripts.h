#pragma once

#include "core/access/principal.h"
#include "core/mail/account/scripts.h"

// A principal's own Sieve scripts, with the promises and errors of mail/account/scripts.h. A name that no
// script can have is Errc::invalid.
namespace restante::access {

Result<mail::Scripts> list_scripts(Principal& principal);  // None is active if that one is lost.
Result<std::string> read_script(Principal& principal, const std::string& name);

Result<void> check_script_size(std::uint64_t bytes);  // Errc::too_large
Result<void> check_room_for_script(Principal& principal, const std::string& name, std::uint64_t bytes);
Result<void> check_script(Principal& principal, std::string_view text);  // Refusal::bad_script
Result<void> put_script(Principal& principal, const mail::StoredScript& script,
                        bool activates);  // With these checks.

Result<void> activate_script(Principal& principal, const std::string& name);
Result<void> rename_script(Principal& principal, const std::string& from, const std::string& to);
Result<void> remove_script(Principal& principal, const std::string& name);

}  // namespace restante::access
