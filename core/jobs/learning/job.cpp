#include "core/jobs/learning/job.h"

namespace restante::jobs::learning {

std::string_view name_of(Lesson lesson) {
  if (lesson == Lesson::pipe) return "pipe";
  return lesson == Lesson::spam ? "spam" : "ham";
}

std::optional<JobId> JobId::parse(std::string_view text) {
  const auto account = mail::AccountId::from_hex(take_until(text, '-'));
  const auto copy = mail::BlobId::from_hex(text);
  if (!account || !copy) return std::nullopt;
  return JobId{*account, *copy};
}

std::string JobId::text() const { return account.hex() + "-" + copy.hex(); }

}  // namespace restante::jobs::learning
