#include "tests/core/sieve/trial.h"

namespace restante::sieve {
namespace {

std::string errors_of(std::string_view text, const Language& language = Language::for_users()) {
  const Compiled compiled = compile("s", text, language);
  return compiled ? "" : text_of(compiled.error());
}

std::string repeated(std::string_view text, std::size_t times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

TEST(Compiler, NamesTheLineAndColumnOfEachError) {
  const std::map<std::string, std::string> errors{
      {"keep\nstop;", R"(line 2, column 1: expected ";" before "stop")"},
      {"# \u00e4\n/* \u00e4 */ fileinto \"a\";", R"(line 2, column 9: fileinto needs require "fileinto")"},
      {"if header :is :is \"a\" \"b\" {}", "line 1, column 15: :is is given twice"},
      {"if size 5 {}\nredirect \"kim\";",
       "line 1, column 4: size needs :over or :under\nline 2, column 10: \"kim\" is not an address such as "
       "kim@example.org"},
      {"if true { keep; ",
       R"(line 1, column 17: expected "}" for the block at line 1, column 1, but found the end of the script)"},
      {"keep; require \"copy\";", "line 1, column 7: require must come before all other commands"},
      {"else {}", "line 1, column 1: else must follow if or elsif"},
      {"require \"vnd.dovecot.pipe\";", R"(line 1, column 1: there is no capability "vnd.dovecot.pipe")"},
      {"if size :over 17179869184G {}", "line 1, column 15: this number is too large"},
  };
  for (const auto& [text, expected] : errors) EXPECT_EQ(errors_of(text), expected) << text;
}

TEST(Compiler, TakesAScriptAsEditorsSaveItOrNamesTheCause) {
  EXPECT_EQ(errors_of("\xef\xbb\xbfkeep;\r\n# caf\xe9"), "");
  EXPECT_THAT(errors_of("\xff\xfek"), ::testing::HasSubstr("UTF-16"));
  EXPECT_THAT(errors_of("# a\rdiscard;\r"), ::testing::HasSubstr("CR alone"));
  EXPECT_THAT(errors_of("redirect \u201ca@b.c\u201d;"), ::testing::HasSubstr("plain double quotes"));
  EXPECT_THAT(errors_of("if exists \"caf\xe9\" {}"), ::testing::HasSubstr("not in UTF-8"));
  EXPECT_EQ(Trial().run({"reject text: # why\n..a\nb\n.\n;"}).actions.at(0).text, ".a\r\nb\r\n");
}

TEST(Compiler, RefusesWhatIsPastALimit) {
  EXPECT_EQ(errors_of(repeated("if true {", max_nesting) + repeated("}", max_nesting)), "");
  EXPECT_THAT(errors_of(repeated("if true {", 50'000)), ::testing::HasSubstr("nested 32 deep"));
  EXPECT_THAT(errors_of("if " + repeated("not ", 50'000) + "true {}"),
              ::testing::HasSubstr("nested 32 deep"));
  EXPECT_THAT(errors_of(repeated("keep;", max_script_items + 1)), ::testing::HasSubstr("at most 100000"));
  EXPECT_THAT(errors_of(std::string(max_script_bytes + 1, ' ')),
              ::testing::HasSubstr("at most 1048576 bytes"));
}

TEST(Compiler, LetsOnlyTheSitePipeAndOnlyACopy) {
  const std::string start = R"(require ["vnd.dovecot.pipe", "copy"]; )";
  EXPECT_EQ(errors_of(start + R"(pipe :copy "learn" ["a"];)", Language::for_site()), "");
  EXPECT_THAT(errors_of(start + R"(pipe "learn";)", Language::for_site()),
              ::testing::HasSubstr("needs :copy"));
  EXPECT_EQ(Trial().test(R"(ihave "vnd.dovecot.pipe")"), "false");
}

TEST(Compiler, PutsOffErrorsOnlyBehindAnUnknownCapability) {
  EXPECT_EQ(Trial().actions({R"(if ihave "frob" { frob :hard; })"}), "keep");
  EXPECT_THAT(Trial().actions({R"(if not ihave "frob" { frob; })"}),
              ::testing::HasSubstr("column 23: there is no command"));
  EXPECT_THAT(errors_of(R"(require "ihave"; if ihave "copy" { frob; })"), ::testing::HasSubstr("no command"));
}

}  // namespace
}  // namespace restante::sieve
