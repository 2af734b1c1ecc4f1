#include "core/access/scripts.h"

#include <fmt/core.h>

#include "core/mail/sharing/sharing.h"
#include "core/sieve/options.h"
#include "core/sieve/script.h"
#include "core/sieve/script_name.h"

namespace restante::access {
namespace {

mail::Account noting_script(const Principal& principal, Principal::Details details) {
  return principal.account.noting(principal.event(mail::HistoryEvent::Kind::script, std::move(details)));
}

}  // namespace

Result<mail::Scripts> list_scripts(Principal& principal) {
  mail::Scripts scripts = TRY(mail::list_scripts(principal.account));
  if (std::ranges::count(scripts.all, scripts.active, &mail::StoredScript::name) == 0) scripts.active.clear();
  return scripts;
}

Result<std::string> read_script(Principal& principal, const std::string& name) {
  return mail::read_script(principal.account, name);
}

Result<void> check_script_size(std::uint64_t bytes) {
  if (bytes <= sieve::max_script_bytes) return {};
  return fail(Errc::too_large, fmt::format("a script has at most {} bytes", sieve::max_script_bytes));
}

Result<void> check_room_for_script(Principal& principal, const std::string& name, std::uint64_t bytes) {
  TRY(sieve::check_script_name(name));
  TRY(check_script_size(bytes));
  return mail::check_room_for_script(TRY(list_scripts(principal)).all, name, bytes);
}

// In turns, so that a user with many connections takes one worker.
Result<void> check_script(Principal& principal, std::string_view text) {
  TRY(check_script_size(text.size()));
  return principal.context().turns().take(principal.id(), [&]() -> Result<void> {
    std::string errors;
    Scheduler::current().workers().run([&] {
      if (const sieve::Compiled compiled = sieve::compile("", text); !compiled)
        errors = sieve::text_of(compiled.error());
    });
    return errors.empty() ? Result<void>() : refuse(Refusal::bad_script, errors);
  });
}

Result<void> put_script(Principal& principal, const mail::StoredScript& script, bool activates) {
  if (principal.id() == mail::public_account)
    return fail(Errc::invalid, "the public folders have no scripts");
  TRY(sieve::check_script_name(script.name));
  TRY(check_script(principal, script.text));
  mail::Account account =
      noting_script(principal, {{"change", activates ? "put and activate" : "put"}, {"script", script.name}});
  return mail::put_script(account, script, activates);
}

Result<void> activate_script(Principal& principal, const std::string& name) {
  mail::Account account =
      noting_script(principal, {{"change", name.empty() ? "deactivate" : "activate"}, {"script", name}});
  return mail::activate_script(account, name);
}

Result<void> rename_script(Principal& principal, const std::string& from, const std::string& to) {
  TRY(sieve::check_script_name(to));
  mail::Account account = noting_script(principal, {{"change", "rename"}, {"script", from}, {"to", to}});
  return mail::rename_script(account, from, to);
}

Result<void> remove_script(Principal& principal, const std::string& name) {
  mail::Account account = noting_script(principal, {{"change", "remove"}, {"script", name}});
  return mail::remove_script(account, name);
}

}  // namespace restante::access
