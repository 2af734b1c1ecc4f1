#pragma once

#include "core/search/consult.h"
#include "core/search/word_query.h"

namespace restante::search {

using Scores = std::map<mail::Location, float>;

// The messages that match, with scores above 0. Those that the index does not hold are read, and get the same
// scores.
Result<Scores> find_words(Service& service, std::span<const Range> ranges, const WordQuery& query);

}  // namespace restante::search
