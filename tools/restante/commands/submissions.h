#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/jobs/submissions/envelope.h"
#include "tools/restante/config/settings.h"

namespace restante::program {

struct SubmissionArguments {
  std::string command;
  std::string name;
  std::string id;
  jobs::submissions::Envelope envelope;
  std::optional<std::string> hold_until;
  std::uint32_t hold_seconds = 0;
  bool allows_any_sender = false;
  bool as_json = false;
};

int run_submission_command(const Settings& settings, const SubmissionArguments& given);

}  // namespace restante::program
