#pragma once

#include <functional>

#include "core/embedded/access.h"
#include "core/mail/context.h"
#include "real/machine.h"
#include "tools/restante/config/settings.h"

namespace restante::program {

// What becomes of root's rights. The programs that a process starts get those of its real user.
enum class Root : std::uint8_t { is_given_up, stays_for_programs };

// Under sudo, a command would otherwise leave files that the server cannot read.
Result<void> become_owner_of(const std::string& directory, Root root = Root::is_given_up);

// Runs a command's `body` in a fiber.
Result<void> on_machine(const std::function<Result<void>(real::Machine&)>& body, std::size_t workers = 2);
Result<void> with_ports(const std::function<Result<void>(const Ports&)>& body);
// The same, on the store that the settings name.
Result<void> with_mail(const Settings& settings, embedded::Role role,
                       const std::function<Result<void>(mail::Context&)>& body);
Result<void> with_mail(const Settings& settings, real::Machine& machine, embedded::Role role,
                       const std::function<Result<void>(mail::Context&)>& body);

}  // namespace restante::program
