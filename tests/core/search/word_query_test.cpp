#include "core/search/word_query.h"

#include "core/mime/signatures.h"
#include "core/search/mail_schema.h"
#include "tests/support/results.h"

namespace restante::search {
namespace {

std::uint32_t closeness(const char* word, const char* term, const index::TextSettings& settings = {},
                        index::FieldId in = field::body) {
  return WordQuery::parse({.text = mime::casemap(word)}, settings)
      .value()
      .closeness(0, in, mime::casemap(term));
}

TEST(WordQuery, RanksTheFormsOfAWord) {
  std::uint32_t before = UINT32_MAX;
  for (const char* term : {"résumé", "resume", "resuming", "resumework", "resuem", "prérésumé", "other"}) {
    EXPECT_LT(closeness("Résumé", term), before) << term;
    before = closeness("Résumé", term);
  }
  EXPECT_EQ(before, 0U);
}

TEST(WordQuery, StemsEnglishAndGerman) {
  const index::TextSettings only_stems{.typos = false, .prefixes = false};
  for (const auto& [word, term] : {std::pair("running", "runs"),
                                   {"dying", "die"},
                                   {"skies", "sky"},
                                   {"happy", "happiness"},
                                   {"Häuser", "Haus"},
                                   {"Rechnungen", "Rechnung"},
                                   {"Straße", "Strassen"}}) {
    EXPECT_GT(closeness(word, term, only_stems), 0U) << word;
    EXPECT_GT(closeness(term, word, only_stems), 0U) << term;
  }
  EXPECT_EQ(closeness("run", "rung", only_stems), 0U);
}

TEST(WordQuery, ForgivesTyposAsTheSettingsSay) {
  EXPECT_EQ(closeness("rian", "rain"), 0U);
  EXPECT_GT(closeness("rian", "rain", {.one_typo_from = 4}), 0U);
  EXPECT_EQ(closeness("rianfalk", "rainfall"), 0U);
  EXPECT_GT(closeness("kanagroos", "kangaroo"), 0U);
  EXPECT_GT(closeness("привет", "превет"), 0U);
  EXPECT_GT(closeness("123456", "123457"), 0U);
  EXPECT_EQ(closeness("123456", "123457", {.typos_on_numbers = false}), 0U);
  EXPECT_EQ(closeness("linuz", "linux", {.words_without_typos = {"Linuz"}}), 0U);
  EXPECT_EQ(closeness("linuz", "linux", {.fields_without_typos = {"body"}}), 0U);
  EXPECT_GT(closeness("linuz", "linux", {.fields_without_typos = {"body"}}, field::subject), 0U);
  EXPECT_EQ(closeness("linuz", "linux", {}, field::header), 0U);
}

TEST(SignatureFilter, DropsWholeFieldsHoweverTheHeaderIsCut) {
  const std::string_view header = "Received: a\r\n\tb\r\nTo: kim\r\n lee\r\nX-Any-Signature: c\r\nno field";
  for (std::size_t cut = 0; cut <= header.size(); ++cut) {
    mime::SignatureFilter filter;
    const std::string first = filter.pass(header.substr(0, cut), false);
    EXPECT_EQ(first + filter.pass(header.substr(cut), true), "To: kim\r\n lee\r\nno field");
  }
}

}  // namespace
}  // namespace restante::search
