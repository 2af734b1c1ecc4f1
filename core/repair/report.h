#pragma once

#include <functional>
#include <string>

#include "io/log.h"
#include "io/result.h"

namespace restante::repair {

struct Finding {
  std::string account;  // Its name, or else its namespace.
  std::string_view kind;
  std::string detail;
  bool repaired = false;
};

// Collects what is wrong and, unless this is a dry run, has it repaired.
class Report {
 public:
  using Listener = std::function<void(const Finding&)>;
  using Remedy = std::function<Result<void>()>;

  Report(bool repairs, Listener listener) : repairs_(repairs), listener_(std::move(listener)) {}
  // A part of `whole`, to which it passes on the findings that are still `is_real` by then. It leaves the
  // others wrong. If that cannot be told, it passes on that failure.
  Report(Report& whole, std::function<Result<bool>()> is_real)
      : repairs_(whole.repairs_), whole_(&whole), is_real_(std::move(is_real)) {}

  bool repairs() const { return repairs_; }
  // A remedy that fails, or none, leaves it wrong.
  void add(Finding finding, const Remedy& remedy = nullptr);
  // "Could not tell" is a finding too.
  void add_failure(std::string account, const Result<void>& check);

  std::uint64_t found() const { return found_; }
  std::uint64_t left_wrong() const { return left_wrong_; }

 private:
  bool repairs_;
  Listener listener_;
  Report* whole_ = nullptr;
  std::function<Result<bool>()> is_real_;
  std::uint64_t found_ = 0;
  std::uint64_t left_wrong_ = 0;
};

// For a repair that nobody watches.
void log_finding(Log& log, const Finding& finding);

}  // namespace restante::repair
