#pragma once

#include <cstdint>
#include <expected>
#include <source_location>
#include <string>
#include <string_view>
#include <utility>

namespace restante {

// The values cross the embedded store's socket, so new ones go at the end.
enum class Errc : std::uint8_t {
  not_found,
  exists,
  conflict,         // A guard did not hold.
  invalid,          // The request is malformed; repeating it cannot help.
  too_large,        // The request passes a stated limit.
  no_space,         // The disk or the cluster is full.
  over_quota,       // The account is full.
  corrupt,          // Stored bytes fail their checks.
  unsupported,      // Stored bytes are of a newer format.
  busy,             // Someone else holds it.
  denied,           // Wrong password, or no permission.
  closed,           // The peer is gone, or nobody listens.
  timed_out,        // A wait passed its deadline.
  cancelled,        // The calling fiber's group was cancelled.
  io,               // A device reported a failure.
  unavailable,      // Storage did not answer, and nothing was changed.
  outcome_unknown,  // A write may have landed, may land later, or may never land.
  no_account,       // The account does not exist, or is being purged.
  refused,          // A user may not do this; Error::refusal says why.
};

enum class Refusal : std::uint8_t;  // The mail store's reasons are in core/access/refusal.h.

struct Error {
  Errc code = Errc::io;
  std::string message;  // For operators. Mail clients see only that of invalid, too_large and refused.
  Refusal refusal{};    // Only with Errc::refused.
};

template <class T>
using Result = std::expected<T, Error>;

std::string_view name_of(Errc code);

// An empty message stands for the name of the code.
std::unexpected<Error> fail(Errc code, std::string message = {});

// The same error, with "CONTEXT: " before its message.
std::unexpected<Error> fail(std::string_view context, const Error& cause);

template <class T>
bool failed_with(const Result<T>& result, Errc code) {
  return !result && result.error().code == code;
}

// Succeeds also where `result` failed with `code`.
template <class T>
Result<void> tolerate(Errc code, const Result<T>& result) {
  if (result || result.error().code == code) return {};
  return std::unexpected(result.error());
}

// For a caller that only cares whether it succeeded.
template <class T>
Result<void> without_value(const Result<T>& result) {
  if (result) return {};
  return std::unexpected(result.error());
}

[[noreturn]] void broken_invariant(const char* condition,
                                   std::source_location where = std::source_location::current());

// The line that asked for a sync or a guard. The simulator can ignore one, to show that it is needed.
using Site = std::source_location;

}  // namespace restante

// The value of a Result, or a return of its error from the enclosing function. Keep it out of braced
// initializers: g++ does not destroy the members that were already built.
#define TRY(...) RESTANTE_TRY_AS(RESTANTE_JOIN(try_result_, __COUNTER__), __VA_ARGS__)
#define RESTANTE_TRY_AS(result, ...)                                \
  ({                                                                \
    auto result = (__VA_ARGS__);                                    \
    if (!result) return std::unexpected(std::move(result).error()); \
    *std::move(result);                                             \
  })
#define RESTANTE_JOIN(a, b) RESTANTE_PASTE(a, b)
#define RESTANTE_PASTE(a, b) a##b

// Stops the process on a bug, in release builds too.
#define INVARIANT(...) ((__VA_ARGS__) ? void() : ::restante::broken_invariant(#__VA_ARGS__))
