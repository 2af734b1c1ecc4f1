// The text that searches, previews, sorting and threads take from a message.

#include "core/mime/text.h"

#include <fmt/core.h>

#include "core/mime/date.h"
#include "core/mime/summary.h"
#include "core/mime/words.h"
#include "sim/seeded_random.h"
#include "tests/support/results.h"

namespace restante::mime {
namespace {

using testing::HasSubstr;

std::string text_of(std::string_view message) {
  std::string text;
  TextExtractor extractor(
      [&](const Passage& it) { return !text.append(it.continues ? "" : "|").append(it.text).empty(); }, true);
  Parser parser(extractor);
  for (const char& c : message) parser.feed({&c, 1});
  parser.finish();
  return text;
}

std::string with_type(std::string_view type, std::string_view body) {
  return fmt::format("Content-Type: {}\r\n\r\n{}", type, body);
}

std::string body_text(std::string_view type, std::string_view body) {
  const std::string text = text_of(with_type(type, body));
  return text.substr(text.rfind('|') + 1);
}

std::string preview_of(std::string_view type, std::string_view body) {
  Summarizer summarizer;
  summarizer.feed(with_type(type, body));
  return summarizer.finish().preview;
}

TEST(EncodedWords, AreEachDecodedAndThenJoined) {
  for (const auto& [given, text] : std::vector<std::pair<std::string, std::string>>{
           {"=?utf-8?B?UsOkdQ==?= =?utf-8?B?bXVuZw==?=", "Räumung"},
           {"=?utf-8?B?UsOkdQ?=\t=?UTF-8?b?bXVuZw?=", "Räumung"},
           {"=?utf-8?Q?R=C3?= =?utf-8?Q?=A4umung?=", "Räumung"},
           {"=?iso-8859-1*de?Q?R=E4u?==?utf-8?Q?mung_x?=", "Räumung x"},
           {"=?iso-2022-jp?B?GyRCRnwbKEI=?= =?iso-2022-jp?B?GyRCS1wbKEI=?=", "日本"},
           {"a =?utf-8?Q?b?= c=?utf-8?Q?d e?=f", "a b cd ef"},
           {"=?iso-8859-1?Q?=80?=", "€"},
           {"=?utf-8?Q?=C3?= x", "\ufffd x"},
           {"=?utf-8?X?a?= =? ?= =?utf-8?Q?open", "=?utf-8?X?a?= =? ?= =?utf-8?Q?open"},
           {"caf\xe9 é", "caf\ufffd é"}})
    EXPECT_EQ(decode_words(given), text) << given;
  EXPECT_EQ(TypedValue::parse("a/b; name=\"=?utf-8?B?UsOkdQ==?= =?utf-8?B?bXVuZw==?=\"").decoded("name"),
            "Räumung");
}

TEST(EncodedWords, GiveTheSameTextWhereverTheyWereCut) {
  const std::string text = "Räumung für 日本語 und 🙂 zum 1. März";
  sim::SeededRandom random(1);
  for (int round = 0; round < 500; ++round) {
    std::string field;
    for (std::string_view rest = text; !rest.empty();) {
      const std::string_view piece = rest.substr(0, random.between(1, 9));
      rest.remove_prefix(piece.size());
      std::string digits = to_base64(piece);
      if (random.one_in(2)) std::erase(digits, '=');
      field += fmt::format("{}=?utf-8?B?{}?=", field.empty() ? "" : " ", digits);
    }
    ASSERT_EQ(decode_words(field), text) << field;
  }
}

TEST(Labels, AreReadAlikeInFieldsAndBodies) {
  for (const auto& [label, bytes, text] :
       std::vector<std::array<std::string, 3>>{{"iso-8859-1", "\x80", "€"},
                                               {"Latin1", "\x80", "€"},
                                               {"ISO_8859-1:1987", "\x80", "€"},
                                               {"'iso-8859-2'", "\xb3", "ł"},
                                               {"iso-8859-9", "\x80\xfd", "€ı"},
                                               {"iso-8859-16", "\xaa\xfe\xa4", "Șț€"},
                                               {"gb2312", "\x81\x40", "丂"},
                                               {"x-gbk", "\x81\x40", "丂"},
                                               {"euc-kr", "\x81\x41", "갂"},
                                               {"big5", "\xa4\xa4", "中"},
                                               {"x-cp1250", "\xb3", "ł"},
                                               {"us-ascii", "é", "é"},
                                               {"../unknown", "é\xe9", "é\ufffd"}}) {
    EXPECT_EQ(decode_words(fmt::format("=?{}?B?{}?=", label, to_base64(bytes))), text) << label;
    EXPECT_EQ(body_text("text/plain; charset=" + label, bytes), text) << label;
  }
}

TEST(AttachedMail, IsReadThroughItsTransferEncoding) {
  const std::string inner =
      "Subject: Grüße\r\nContent-Transfer-Encoding: base64\r\n\r\n" + to_base64("Zitrone");
  const auto wrapped = [](const std::string& message) {
    return "Content-Transfer-Encoding: base64\r\n" + with_type("message/global", to_base64(message));
  };
  for (const std::string& message : {wrapped(inner), wrapped(wrapped(inner))})
    EXPECT_THAT(text_of(message), testing::AllOf(HasSubstr("|Grüße|"), HasSubstr("|Zitrone")));
  EXPECT_THAT(text_of("Content-Transfer-Encoding: quoted-printable\r\n" +
                      with_type("message/global", "\r\nZit=\r\nrone")),
              HasSubstr("|Zitrone"));
}

TEST(FlowedText, IsJoinedAsItsReaderSeesIt) {
  const char* const deleting = "text/plain; format=flowed; DelSp=Yes";
  EXPECT_EQ(body_text(deleting, "XY7 \r\n89  \r\nz\r\n From\r\n-- \r\nme "), "XY789 z\r\nFrom\r\n-- \r\nme ");
  EXPECT_EQ(body_text(deleting, "> a \r\n> b \r\n>>c\r\n"), "> ab\r\n>>c\r\n");
  EXPECT_EQ(body_text("text/plain; format=flowed", "two \r\nwords"), "two words");
  EXPECT_EQ(body_text("text/plain; delsp=yes", "XY7 \r\n89"), "XY7 \r\n89");
}

TEST(Html, LeavesAWordWholeThatItsReaderSeesWhole) {
  for (const char* html : {"mort<!-- x -->gage", "mort<b></b>gage", "mort&shy;gage", "mort\u00adgage",
                           "mort&#8288;gage", "mort\u200cgage", "mort<style>é</style>gage"})
    EXPECT_EQ(body_text("text/html", html), "mortgage") << html;
  EXPECT_EQ(body_text("text/html", "a\u00a0 &nbsp;b<br>c <é &é"), "a b c <é &é");
  EXPECT_EQ(body_text("text/html", "می&zwnj;رود"), "می\u200cرود");
}

TEST(Previews, LeaveOutFillerAndKeepWhatShapesAWord) {
  std::string references;
  std::string characters;
  for (int i = 0; i < 200; ++i) {
    references += "&#847;&zwnj;&nbsp;";
    characters += "\u034f\u200c\u00a0\u2007\u00ad\u2800";
  }
  EXPECT_EQ(preview_of("text/html", "Offer" + references + "Today"), "Offer Today");
  EXPECT_EQ(preview_of("text/plain", "\ufeffOffer" + characters + "Today"), "Offer Today");
  EXPECT_EQ(preview_of("text/plain", "👩\u200d🔬 ❤\ufe0f x"), "👩\u200d🔬 ❤\ufe0f x");
  EXPECT_EQ(preview_of("text/plain", std::string(199, 'a') + "éé"), std::string(199, 'a') + "é");
}

TEST(Dates, AreAcceptedInEveryFormThatAReaderMustKnow) {
  for (const auto& [given, date] : std::vector<std::pair<std::string, std::string>>{
           {"30 Jun 2015 23:59:60 +0000", "30-Jun-2015 23:59:59 +0000"},
           {"Tue , 30 (a (b) 1) jun\t15 23 : 59 (c) : 01 EDT", "30-Jun-2015 23:59:01 -0400"},
           {"1 Jan 50 00:00 -0330 (NST)", "01-Jan-1950 00:00:00 -0330"},
           {"1 Jan 49 00:00 Z", "01-Jan-2049 00:00:00 +0000"},
           {"1 Jan 103 00:00 XYZT", "01-Jan-2003 00:00:00 +0000"},
           {"29Feb1904 12:00 +2500", "29-Feb-1904 12:00:00 +2500"},
           {"Tue Jun 30 11:05:00 PM 2015", "30-Jun-2015 23:05:00 +0000"},
           {"2015-06-30T23:05:00+02:00", "30-Jun-2015 23:05:00 +0200"},
           {"30-June-2015", "30-Jun-2015 00:00:00 +0000"},
           {"31 Jun 2015 10:00 +0000", ""},
           {"30 Jun 2015 24:00 +0000", ""},
           {"30 Jun", ""},
           {"", ""}})
    EXPECT_EQ(parse_date(given).transform(wire::imap_date_time).value_or(""), date) << given;
}

}  // namespace
}  // namespace restante::mime
