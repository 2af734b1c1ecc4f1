#include "io/result.h"

#include <fmt/core.h>

#include <cstdio>
#include <cstdlib>

namespace restante {

std::string_view name_of(Errc code) {
  switch (code) {
    case Errc::not_found:
      return "not found";
    case Errc::exists:
      return "exists already";
    case Errc::conflict:
      return "changed meanwhile";
    case Errc::invalid:
      return "invalid";
    case Errc::too_large:
      return "too large";
    case Errc::no_space:
      return "no space left";
    case Errc::over_quota:
      return "over quota";
    case Errc::corrupt:
      return "corrupt";
    case Errc::unsupported:
      return "unsupported";
    case Errc::busy:
      return "busy";
    case Errc::denied:
      return "denied";
    case Errc::closed:
      return "connection closed";
    case Errc::timed_out:
      return "timed out";
    case Errc::cancelled:
      return "cancelled";
    case Errc::io:
      return "input/output error";
    case Errc::unavailable:
      return "unavailable";
    case Errc::outcome_unknown:
      return "outcome unknown";
    case Errc::no_account:
      return "no such account";
    case Errc::refused:
      return "refused";
  }
  return "unknown error";
}

std::unexpected<Error> fail(Errc code, std::string message) {
  if (message.empty()) message = name_of(code);
  return std::unexpected(Error{code, std::move(message)});
}

std::unexpected<Error> fail(std::string_view context, const Error& cause) {
  return std::unexpected(Error{cause.code, fmt::format("{}: {}", context, cause.message), cause.refusal});
}

void broken_invariant(const char* condition, std::source_location where) {
  fmt::print(stderr, "{}:{}: broken invariant: {}\n", where.file_name(), where.line(), condition);
  std::abort();
}

}  // namespace restante
