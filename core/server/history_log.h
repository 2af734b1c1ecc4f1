#pragma once

#include <string>

#include "core/mail/history/event.h"
#include "io/log.h"

namespace restante::server {

// Gives an event of an account's history its line in the log, unless it has one already.
void log_event(Log& log, const std::string& user, const mail::HistoryEvent& event);

}  // namespace restante::server
