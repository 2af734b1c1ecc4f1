#pragma once

#include <string>

#include "core/search/service.h"
#include "core/server/maintenance.h"
#include "tools/restante/config/settings.h"

// Each command returns the program's exit status, from <sysexits.h>.
namespace restante::program {

using ReadSettings = std::function<Result<Settings>()>;
int serve(const Settings& settings, const ReadSettings& read_again);
int check_config(Settings settings);
int deliver(const Settings& settings, const std::string& name, const std::vector<std::string>& mailboxes,
            const std::optional<std::string>& sender);
int scrub(const Settings& settings, server::Maintenance options, bool repairs, bool as_json);
int compact(const Settings& settings, const std::optional<std::string>& name);
int search_mail(const Settings& settings, const std::string& name, const std::string& query,
                std::size_t limit, bool as_json);
int index_account(const Settings& settings, const std::string& name, search::Task task);
int export_index(const Settings& settings, const std::string& name, const std::string& directory);
// These need no store.
int unpack(const std::string& from, const std::string& to);
int inspect_index_file(const std::string& path, bool as_json);
int verify_index(const std::string& directory, bool as_json);

int run_command_line(int argc, char** argv);

// Prints the error, and returns `status`, or else the one that fits it.
int complain(const Error& error, int status);
int exit_status(const Result<void>& result);

// After this long, SIGALRM ends a shutdown that storage holds up. That loses nothing acknowledged.
inline constexpr unsigned shutdown_seconds = 60;

// For the line that says "ready".
inline std::string port_of(const Endpoint& bound) {
  return bound.is_unix() ? bound.path : std::to_string(bound.port);
}

// One line on a terminal, which the next replaces.
void show_progress(const std::string& text);

}  // namespace restante::program
