#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/codec/record.h"
#include "core/mail/ids.h"

namespace restante::jobs::learning {

enum class Lesson : std::uint8_t { spam, ham, pipe };  // The last is whatever a script has asked for.
std::string_view name_of(Lesson lesson);

// It names the account, so that even an entry without a record leads to all else of its job.
struct JobId {
  static std::optional<JobId> parse(std::string_view text);
  std::string text() const;

  mail::AccountId account;
  mail::BlobId copy;  // Of the message, in that account's namespace.
};

struct Failure {
  static auto fields(auto& self) { return std::tie(self.status, self.output); }

  std::optional<int> status;  // None if the program did not run to its end.
  std::string output;         // The start of the program's, or else what went wrong.
};

// One message for one program. It counts only while its Claim is confirmed.
struct Job {
  static constexpr codec::Format format{"learning job", 2};
  static auto fields(auto& self) {
    return std::tuple_cat(std::tie(self.lesson, self.created, self.due, self.is_dead, self.generation,
                                   self.attempts, self.failure),
                          codec::since<2>(self.program));
  }
  std::string hint() const { return is_dead ? "dead" : "queued"; }

  Lesson lesson = Lesson::spam;
  WallTime created;
  WallTime due;
  bool is_dead = false;
  std::uint64_t generation = 0;      // How often an operator has had it retried.
  std::uint32_t attempts = 0;        // That have failed in this generation.
  std::optional<Failure> failure;    // The last.
  std::vector<std::string> program;  // Of a pipe: its name among Options::programs, and further arguments.
};

}  // namespace restante::jobs::learning
