#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tools/restante/config/settings.h"

// The commands under "chunks", on the store in `settings.embedded.directory`. Each returns the exit status.
namespace restante::program {

int put_chunks(const Settings& settings, const std::vector<std::string>& files);
int get_chunk(const Settings& settings, const std::string& address);
int remove_chunks(const Settings& settings, const std::vector<std::string>& addresses);
int list_chunks(const Settings& settings, bool as_json);
int verify_chunks(const Settings& settings, bool as_json);
int show_chunk_status(const Settings& settings, bool as_json);
int migrate_chunks(const Settings& settings, std::uint64_t bytes_per_second, bool as_json);
int serve_chunks(const Settings& settings);

}  // namespace restante::program
