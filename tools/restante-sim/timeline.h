#pragma once

#include <optional>
#include <string>

#include "scenarios/story/story.h"

namespace restante::simulator {

// A run as one self-contained web page, with a lane for each client and host.
std::string timeline_of(const scenarios::Story& story, std::string_view title,
                        const std::optional<std::string>& failure);

// As lines of text: the life of the letter, and the faults from its start on.
std::string life_of(const scenarios::Story& story, std::string_view letter);

}  // namespace restante::simulator
