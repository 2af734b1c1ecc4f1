#pragma once

#include <functional>

#include "io/result.h"

namespace restante::mail {

// Asked before each part of a long change, which ends with its error. Null allows all.
using Permit = std::function<Result<void>()>;

inline Result<void> ask(const Permit& permit) { return permit ? permit() : Result<void>(); }

}  // namespace restante::mail
