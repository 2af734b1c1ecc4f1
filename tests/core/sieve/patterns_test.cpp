#include "sim/seeded_random.h"
#include "tests/core/sieve/trial.h"

namespace restante::sieve {
namespace {

// What each wildcard takes, by trying all ways, the shortest first.
std::optional<std::vector<std::string>> match_slowly(std::string_view pattern, std::string_view text) {
  if (pattern.empty()) return text.empty() ? std::optional(std::vector<std::string>()) : std::nullopt;
  const bool is_star = pattern.front() == '*';
  for (std::size_t taken = is_star ? 0 : 1; taken <= (is_star ? text.size() : std::min(text.size(), 1UZ));
       ++taken) {
    const bool is_wild = is_star || pattern.front() == '?';
    if (!is_wild && text.front() != pattern.front()) break;
    auto rest = match_slowly(pattern.substr(1), text.substr(taken));
    if (rest && is_wild) rest->emplace(rest->begin(), text.substr(0, taken));
    if (rest) return rest;
  }
  return std::nullopt;
}

TEST(Glob, AgreesWithTryingAllWays) {
  sim::SeededRandom random(1);
  const auto draw = [&](std::string_view alphabet) {
    std::string text;
    for (auto left = random.below(7); left > 0; --left) text += alphabet[random.below(alphabet.size())];
    return text;
  };
  for (int round = 0; round < 20'000 && !HasFailure(); ++round) {
    const std::string pattern = draw("ab**?");
    const std::string text = draw("ab");
    auto expected = match_slowly(pattern, text);
    if (expected) expected->insert(expected->begin(), text);
    Glob glob(pattern);
    EXPECT_EQ(glob.matches({text}) ? std::optional(glob.wildcards_in(text)) : std::nullopt, expected)
        << pattern << " on " << text;
  }
}

TEST(Regex, IsReadAsTheGnuLibraryReadsIt) {
  const std::vector<std::array<const char*, 3>> cases{{R"(\<sale\>)", "a sale!", "sales"},
                                                      {"^a{,2}b", "aab", "aaab"},
                                                      {"[[=a=][:digit:]]$", "a", "="},
                                                      {R"([\.])", R"(\)", "a"},
                                                      {R"([\w-\.]@)", "w@", "a@"},
                                                      {R"(^[^\]+$)", "a", R"(a\)"},
                                                      {R"(\€\R\d)", "€r1", "€rd"},
                                                      {"^[]a-c]+$", "]B", "-"},
                                                      {R"(\w\.)", "a.", "ab"}};
  for (const auto& [pattern, matching, other] : cases) {
    const Regex regex = Regex::compile(pattern, true).value();
    EXPECT_TRUE(regex.is_in({matching})) << pattern;
    EXPECT_FALSE(regex.is_in({other})) << pattern;
  }
  for (const char* pattern : {R"((a)\1)", "[a", "a\\"})
    EXPECT_FAILS(Errc::invalid, Regex::compile(pattern, true));
}

TEST(Windows, ChangeNoResult) {
  Trial trial;
  trial.message = "\r\nfirst" + std::string(Window::most_bytes + (64 << 10) - 8, 'x') + "middle" +
                  std::string(Window::most_bytes, 'y') + "last";
  for (const char* key : {R"(:contains "xmiddley")", R"(:matches "first*mi?dle*last")", R"(:regex "^first")",
                          R"(:regex "ylast$")"})
    EXPECT_EQ(trial.test(std::string("body :raw ") + key), "true") << key;
  for (const char* key : {R"(:is "first")", R"(:matches "x*")", R"(:matches "*middle*first*")",
                          R"(:regex "^x")", R"(:regex "y$")"})
    EXPECT_EQ(trial.test(std::string("body :raw ") + key), "false") << key;
}

}  // namespace
}  // namespace restante::sieve
