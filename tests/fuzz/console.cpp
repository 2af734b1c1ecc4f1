// The input is a Cookie field, a moment and a form's body, each on a line.

#include <algorithm>

#include "core/admin/console/fields.h"
#include "core/admin/console/login.h"
#include "core/admin/moment.h"
#include "io/text.h"
#include "tests/fuzz/targets.h"

namespace restante::fuzz {
namespace {

Result<void> check_cookies(std::string_view field) {
  using admin::console::Login;
  constexpr std::string_view token = "0123456789abcdef";
  const WallTime now(1000s);
  const std::string real = Login(token, 7, now + 1s).cookie();
  if (!Login::from_cookie(real, token, now)) return fail(Errc::corrupt, "a cookie is refused");
  if (Login::from_cookie(real, token, now + 1s)) return fail(Errc::corrupt, "a cookie outlasts its end");
  if (field != token && Login::from_cookie(real, field, now))
    return fail(Errc::corrupt, "a cookie fits another token");
  for (const std::string_view cookie : admin::console::cookies_named("restante_console", field)) {
    // Also laid over the start of the real one, so that its signature stays.
    const std::string changed = std::string(cookie) + real.substr(std::min(cookie.size(), real.size()));
    if ((cookie != real && Login::from_cookie(cookie, token, now)) ||
        (changed != real && Login::from_cookie(changed, token, now)))
      return fail(Errc::corrupt, "a forged cookie is taken");
  }
  return {};
}

Result<void> check_moment(std::string_view text) {
  const WallTime now(1'800'000'000'123'456us);
  const Result<WallTime> moment = admin::parse_moment("since", text, now);
  if (moment &&
      admin::parse_moment("since", admin::exact_time(*moment), now + 1h).value_or(WallTime::max()) != *moment)
    return fail(Errc::corrupt, "a fixed time moves");
  return {};
}

Result<void> check_form(std::string_view body) {
  admin::console::Fields fields = admin::console::parse_fields(body);
  const std::string address = admin::console::address_of("page", fields);
  if (!is_ascii(address) || std::ranges::any_of(address, is_control) ||
      address.find_first_of(" \"'<>#") != std::string::npos)
    return fail(Errc::corrupt, "an address would break its field");
  std::erase_if(fields, [](const auto& it) { return it.second.empty(); });
  std::string_view query = address;
  take_until(query, '?');
  if (admin::console::parse_fields(query) != fields)
    return fail(Errc::corrupt, "an address changes its fields");
  return {};
}

}  // namespace

Result<void> console(std::string_view input) {
  TRY(check_cookies(take_until(input, '\n')));
  TRY(check_moment(take_until(input, '\n')));
  return check_form(input);
}

}  // namespace restante::fuzz
