#pragma once

#include <gmock/gmock.h>

#include <ostream>
#include <string>

#include "io/result.h"

namespace restante {

inline void PrintTo(Errc code, std::ostream* out) { *out << name_of(code); }

// The error of a Result as text, or "ok". Comparing these makes a failing test show the message.
template <class T>
std::string outcome(const Result<T>& result) {
  return result ? "ok" : std::string(name_of(result.error().code)) + ": " + result.error().message;
}

}  // namespace restante

// In a function that returns a Result, TRY is the assertion that stops the test: ASSERT_* cannot return
// from one, and an exception must not leave a fiber.
#define EXPECT_OK(...) EXPECT_EQ(::restante::outcome(__VA_ARGS__), "ok")
#define EXPECT_FAILS(code, ...)                 \
  EXPECT_THAT(::restante::outcome(__VA_ARGS__), \
              ::testing::StartsWith(std::string(::restante::name_of(code)) + ":"))
