#include "core/sieve/addresses.h"
#include "tests/core/sieve/trial.h"

namespace restante::sieve {
namespace {

using ::testing::HasSubstr;

TEST(Tests, SeeTheMessageAndItsEnvelope) {
  Trial trial;
  trial.options.spam = {.verdict = {"X-Score", "([0-9.]+) of"}};
  for (const char* test : {
           R"(header :is "subject" "grüße [LIST] again")",
           R"(header :regex "subject" "\\[l[a-z]+\\] ")",
           R"(address :domain "from" "example.net")",
           R"(address :detail "from" "x")",
           R"(address :count "eq" :comparator "i;ascii-numeric" ["to", "cc"] "02")",
           R"(envelope :localpart "to" "kim")",
           R"(date :originalzone "date" "iso8601" "2024-03-04T23:30:00-02:00")",
           R"(date "date" "weekday" "2")",
           R"(currentdate :zone "-0100" "date" "1969-12-31")",
           R"(body :contains "schön")",
           R"(body :content "application" :is "%PDF")",
           R"(body :raw :contains "JVBERg")",
           R"(header :mime :anychild :param "name" :matches "content-type" "*.pdf")",
           R"(spamtest :value "eq" "7")",
           R"(spamtest :percent "70")",
           R"(virustest "0")",
           R"(environment "location" "MDA")",
           R"(allof (mailboxexists "Work", specialuse_exists "\\Junk", size :under 1K))",
           R"(string "${hex:41}${unicode:e4 1F600}" "Aä😀")",
       })
    EXPECT_EQ(trial.test(test), "true") << test;
  for (const char* test : {
           R"(header :comparator "i;octet" :contains "subject" "LIST")",
           R"(header :contains "cc" "")",
           R"(header :index 2 :contains "to" "")",
           R"(address :contains "from" "Ann <")",
           R"(address :detail :contains "to" "")",
           R"(body :contains ["<p>", "PDF"])",
           R"(exists ["to", "cc"])",
           R"(mailboxexists ["Work", "Play"])",
           R"(string "a" "A")",
       })
    EXPECT_EQ(trial.test(test), "false") << test;
}

TEST(Actions, AreWhatTheScriptSays) {
  const std::map<std::string, std::string> cases{
      {R"(fileinto "A"; stop; keep;)", "fileinto A"},
      {R"(addflag "\\Seen a \\Recent"; fileinto :copy "A"; removeflag "A";)",
       R"(fileinto A \Seen a; keep \Seen)"},
      {R"(fileinto :flags "a" "A"; fileinto :flags "b" "A"; keep; fileinto "inbox";)",
       "fileinto A b; keep inbox"},
      {R"(mark; redirect :copy "A <a@b.c>"; redirect "A@b.c";)", "redirect a@b.c"},
      {R"(if header :matches "subject" "*[?*] *" { set :upperfirst "n" "${2}${3}"; fileinto "L/${n}"; })",
       "fileinto L/List"},
      {R"(foreverypart { extracttext :first 4 "t"; if not string "${t}" "" { fileinto "${t}"; break; } })",
       "fileinto schö"},
      {R"(if false {} elsif true { if false {} } else { discard; })", "keep"},
      {R"(notify "mailto:a@b.c?cc=d@e.f"; notify "mailto:d@e.f";)", "notify a@b.c d@e.f; keep"},
      {R"(notify :low :id "n" :options "a@b.c"; denotify :is "n";)",
       "notify a@b.c denotify has cancelled it; keep"},
      {R"(notify :low :options "a@b.c"; denotify; notify :high :options "a@b.c";)",
       "notify a@b.c denotify has cancelled it; notify a@b.c; keep"},
      {R"(fileinto :copy :flags "a" "INBOX"; if false { fileinto ""; })", "keep INBOX a"},
      {R"(set "a" "["; if string :regex "[" ["${a}", "${a}a"] { discard; })", "keep"},
  };
  for (const auto& [script, expected] : cases) EXPECT_EQ(Trial().actions({script}), expected) << script;
}

TEST(AScriptThatFails, LeavesOnlyAKeepAndItsPlace) {
  EXPECT_EQ(
      Trial().actions({R"(addflag "a"; fileinto "A"; reject "No";)"}),
      R"(script "s", line 2, column 28: reject cannot go with the fileinto at script "s", line 2, column 14; keep)");
  EXPECT_THAT(Trial().actions({R"(set "a" "x"; redirect "${a}";)"}), HasSubstr("is not an address"));
  EXPECT_THAT(
      Trial().actions(
          {R"(redirect "1@b.c"; redirect "2@b.c"; redirect "3@b.c"; redirect "4@b.c"; redirect "5@b.c";)"}),
      ::testing::EndsWith("at most 4 addresses; keep"));
  EXPECT_TRUE(Trial().run({R"(if duplicate {} error "no";)"}).seen.empty());
}

TEST(Scripts, RunInTurnWhileEachKeepsTheMessage) {
  EXPECT_EQ(Trial().actions({R"(fileinto "Junk";)", "discard;"}), "fileinto Junk");
  EXPECT_EQ(Trial().actions({R"(addflag "a"; keep;)", R"(fileinto "A";)"}), "fileinto A a");
  EXPECT_THAT(Trial().actions({R"(fileinto :copy "A";)", R"(discard; error "no";)", "discard;"}),
              ::testing::EndsWith("; fileinto A; keep"));
}

TEST(AnEventInImap, CanFileIntoTheInboxAndKeep) {
  Trial trial;
  trial.situation.is_imap_event = true;
  EXPECT_EQ(trial.actions({R"(fileinto :copy "INBOX";)"}), "fileinto INBOX; keep");
}

TEST(Includes, ShareOnlyGlobalVariablesAndCannotLoop) {
  Trial trial;
  trial.included["a"] = Trial::link("a", R"(global "g"; set "g" "${g}1"; set "own" "2"; return; discard;)");
  trial.included["loop"] = Trial::link("loop", R"(include "loop";)");
  EXPECT_EQ(
      trial.actions(
          {R"(include "a"; include "a"; include :once "a"; include :optional "b"; fileinto "${global.g}${own}";)"}),
      "fileinto 11");
  EXPECT_THAT(trial.actions({R"(include "loop";)"}),
              HasSubstr(R"(script "loop", line 2, column 1: "loop" includes itself)"));
  EXPECT_THAT(trial.actions({R"(include "b";)"}), HasSubstr(R"(there is no script "b")"));
}

TEST(Work, IsBounded) {
  Trial trial;
  trial.message = "Content-Type: multipart/mixed; boundary=b\r\n\r\n";
  for (int part = 0; part < 5000; ++part) trial.message += "--b\r\n\r\n";
  EXPECT_THAT(trial.actions({R"(foreverypart { if mailboxexists "A" {} })"}), HasSubstr("too much work"));
  const std::string stars =
      R"(set "a" "****************"; set "a" "${a}${a}${a}${a}"; set "a" "${a}${a}${a}${a}";)";
  std::string key;
  for (int i = 0; i < 400; ++i) key += "${a}";
  EXPECT_THAT(trial.actions({fmt::format(R"({} if string :matches "" "{}" {{}})", stars, key)}),
              HasSubstr("too many keys"));
  EXPECT_EQ(trial.test(R"(valid_notify_method "mailto:a@b.c?body=)" + std::string(40'000, 'x') + '"'),
            "false");
  EXPECT_THAT(trial.test(fmt::format(R"(header :regex "a" ["{}"])",
                                     fmt::join(std::vector<std::string>(200, ".{0,999}.{0,999}"), "\", \""))),
              HasSubstr("fewer large ones"));
}

TEST(ASender, CannotMakeAUsualScriptFail) {
  const auto outcome = [](const std::string& message, std::string_view rule, int times) {
    Trial trial;
    trial.message = "X-Spam: yes\r\n" + message;
    std::string script;
    for (int i = 0; i < times; ++i) script += rule;
    return trial.actions({script + R"(if header "x-spam" "yes" { discard; })"});
  };
  std::string recipients = "To: a@example.org";
  for (int i = 0; i < 100; ++i) recipients += ", a@example.org";
  const std::string_view add = R"(if header :matches "subject" "*" { addheader "Subject" "[SPAM] ${1}"; })";
  EXPECT_EQ(outcome("X: " + std::string(max_header_bytes, 'x') + "\r\n\r\n", "", 0), "discard");
  EXPECT_EQ(
      outcome("Subject: " + std::string(950'000, 'x') + "\r\n\r\n", R"(if header "subject" "a" {})", 40),
      "discard");
  EXPECT_EQ(outcome("Subject: =?utf-8?q?a=00b?= " + std::string(3000, 'x') + "\r\n\r\n", add, 1), "discard");
  EXPECT_EQ(outcome(recipients + "\r\n\r\n",
                    R"(if address :regex "to" "^(sales|info)@(mail\\.)?example\\.(com|org)$" {})", 200),
            "discard");
}

TEST(Addresses, AreFoundBesideMalformedOnesAndCountedAsDovecotDoes) {
  Trial trial;
  trial.message = "From: Doe, John <j@x.org>\r\nTo: undisclosed-recipients:;\r\nCc:\r\n\r\n";
  for (const char* test :
       {R"(address "from" "j@x.org")", R"(address :contains "to" "undisclosed")",
        R"(address :domain "cc" "")", R"(address :detail :count "eq" ["from", "to", "cc"] "3")"})
    EXPECT_EQ(trial.test(test), "true") << test;
  EXPECT_EQ(trial.test(R"(address :localpart :contains "to" "")"), "false");
  trial.situation.sender = "a@@b.c";
  EXPECT_EQ(trial.test(R"(envelope :domain :contains "from" "")"), "false");
}

TEST(Dates, MatchOnlyIfTheyAreWrittenAsOne) {
  const auto has_date = [](const std::string& value) {
    Trial trial;
    trial.message = "Date: " + value + "\r\n\r\n";
    return trial.test(R"(date :matches "date" "year" "*")");
  };
  for (const char* value : {"4 Mar 24 3:30 EST", "Mon (a), 4 (b) March 2024 23:30:00 +0000"})
    EXPECT_EQ(has_date(value), "true") << value;
  for (const char* value : {"4 Mar 0102 23:30:00 +0000", "4 Mar 2024 1:5:13", "2024-03-04"})
    EXPECT_EQ(has_date(value), "false") << value;
}

TEST(AddedFields, HaveOnlyThoseWordsEncodedThatNeedIt) {
  EXPECT_EQ(text_field("To", "Jörg <j@example.net>"), "To: =?utf-8?B?SsO2cmc=?= <j@example.net>\r\n");
  for (const char* text : {"ä  ö x", R"("Jörg, X" <j@x>, Mü <m@x>)", "a \" ä", "x\x01 y"})
    EXPECT_EQ(Header(text_field("A", text)).first("A").text(), text);
  EXPECT_LT((Address{std::string(900'000, '\x80'), "a", "b"}.for_header().size()), 5000U);
}

TEST(EditedHeaders, BelongToTheActionsAfterThem) {
  Trial trial;
  trial.message = "Received: x\r\nA: 1\r\nA: 2\r\n\r\n";
  const Outcome outcome =
      trial.run({R"(fileinto "1"; deleteheader :index 1 :last "a"; deleteheader "received";
                                        addheader :last "B" "x${hex:0d 0a}Bcc: y"; fileinto "2";)"});
  EXPECT_EQ(*outcome.actions.at(0).header, "Received: x\r\nA: 1\r\nA: 2\r\n");
  EXPECT_EQ(*outcome.actions.at(1).header, "Received: x\r\nA: 1\r\nB: x Bcc: y\r\n");
}

TEST(Duplicate, GoesByWhatEarlierRunsHaveLeft) {
  Trial trial;
  trial.seen.insert(trial.run({"if duplicate {}"}).seen.at(0).key);
  EXPECT_EQ(trial.test("duplicate"), "true");
  EXPECT_EQ(trial.test(R"(duplicate :handle "other")"), "false");
  EXPECT_TRUE(trial.run({"if duplicate {}"}).seen.empty());
  EXPECT_EQ(trial.run({"if duplicate :last {}"}).seen.size(), 1U);
}

TEST(Vacation, AnswersOnlyPeopleWhoWriteToTheUser) {
  const auto withheld = [](const std::string& sender, const std::string& fields) {
    Trial trial;
    trial.situation.sender = sender;
    trial.message = fields + "\r\n\r\n";
    return trial.run({R"(deleteheader "list-id"; vacation :addresses "k@example.org" "Away";)"})
        .actions.at(0)
        .withheld;
  };
  const std::string to = "To: K@example.org";
  EXPECT_EQ(withheld("ann@example.net", to + "\r\nAuto-Submitted: No (a person)"), "");
  for (const char* sender :
       {"", "k@example.org", "MAILER-DAEMON@example.net", "owner-x@example.net", "x-request@example.net"})
    EXPECT_NE(withheld(sender, to), "") << sender;
  for (const char* field : {"Auto-Submitted: auto-replied", "List-Id: x", "Precedence: bulk",
                            "X-Auto-Response-Suppress: DR, OOF"})
    EXPECT_NE(withheld("ann@example.net", to + "\r\n" + field), "") << field;
  EXPECT_NE(withheld("ann@example.net", "To: all@example.org"), "");
}

TEST(Vacation, KeepsTextAsTextAndIsFromTheUser) {
  Trial trial;
  trial.message =
      "To: kim@example.org\r\nSubject: =?utf-8?Q?a=0D=0ABcc:_x@y.z?=\r\nMessage-ID: <1@a>\r\n\r\n";
  const Action reply = trial
                           .run({R"(vacation :days 0 :from "Boss <boss@example.org>" :mime "Bcc: x@y.z
Content-Type: text/html

<p>Away";)"})
                           .actions.at(0);
  EXPECT_THAT(reply.text, HasSubstr("\r\nFrom: \"Boss\" <kim@example.org>\r\nSubject: Auto: a Bcc: "
                                    "x@y.z\r\nAuto-Submitted: auto-replied\r\n"));
  EXPECT_THAT(reply.text,
              ::testing::EndsWith(
                  "In-Reply-To: <1@a>\r\nReferences: <1@a>\r\nContent-Type: text/html\r\n\r\n<p>Away\r\n"));
  EXPECT_EQ(reply.sender, "");
  EXPECT_EQ(reply.once.value().period, 24h);
  EXPECT_THAT(trial.run({R"(vacation :from "k@example.org" "x";)"}).actions.at(0).text,
              HasSubstr("From: <k@example.org>"));
}

TEST(Settings, ShapeRepliesVariablesAndEdits) {
  Trial trial;
  trial.situation.sender = "srs0=x@example.net";
  trial.options = {.vacation_subject = "Fort: {subject}",
                   .vacation_names_author = true,
                   .subject_characters = 10,
                   .variable_bytes = 3,
                   .fields_not_added = {"a"},
                   .fields_not_deleted = {"to"}};
  const Action reply = trial.run({R"(vacation "x";)"}).actions.at(0);
  EXPECT_EQ(Header(reply.text).first("Subject").text(), "Fort: Grü…");
  EXPECT_EQ(Header(reply.text).first("To").text(), "\"Ann\" <ann+x@Example.net>");
  EXPECT_EQ(reply.recipients.at(0), "srs0=x@example.net");
  EXPECT_EQ(trial.actions({R"(set "v" "abcd"; addheader "A" "1"; deleteheader "to";
                              if allof (exists "to", not exists "a") { fileinto "${v}"; })"}),
            "fileinto abc");
}

TEST(EnvelopeSender, FollowsTheSettingUnlessTheMessageIsABounce) {
  Trial trial;
  trial.situation.account = "k@example.org";
  trial.situation.original_recipient = "info@example.org";
  const auto sender_of = [&](const char* script) { return trial.run({script}).actions.at(0).sender; };
  EXPECT_EQ(sender_of(R"(notify "mailto:a@b.c";)"), "kim@example.org");
  EXPECT_EQ(sender_of(R"(notify :from "k@example.org" "mailto:a@b.c";)"), "k@example.org");
  EXPECT_EQ(sender_of(R"(notify :from "boss@example.org" "mailto:a@b.c";)"), "kim@example.org");
  using enum Sender::Kind;
  for (const auto& [kind, expected] : {std::pair(original, "ann@example.net"),
                                       {recipient, "kim@example.org"},
                                       {original_recipient, "info@example.org"},
                                       {account, "k@example.org"},
                                       {fixed, "x@y.z"}}) {
    trial.options.notify_sender = trial.options.redirect_sender = {kind, "x@y.z"};
    for (const char* script : {R"(redirect "a@b.c";)", R"(notify "mailto:a@b.c";)"}) {
      trial.situation.sender = "ann@example.net";
      EXPECT_EQ(sender_of(script), expected);
      trial.situation.sender = "";
      EXPECT_EQ(sender_of(script), "");
    }
  }
}

TEST(OriginalRecipient, IsWhatTheEnvelopeShowsAndGetsAReplyOnlyByASetting) {
  Trial trial;
  trial.situation.recipient = "k7@example.org";
  trial.situation.original_recipient = "lee@example.org";
  EXPECT_EQ(trial.test(R"(envelope "to" "lee@example.org")"), "true");
  EXPECT_THAT(trial.actions({R"(vacation "x";)"}), HasSubstr("not among its recipients"));
  trial.options.vacation_for_original_recipient = true;
  EXPECT_EQ(trial.actions({R"(vacation "x";)"}), "vacation ann@example.net; keep");
}

TEST(Detail, BeginsAtTheFirstOfTheDelimiters) {
  Trial trial;
  trial.situation.recipient = "kim-a+b@example.org";
  EXPECT_EQ(trial.test(R"(envelope :detail "to" "b")"), "true");
  trial.options.detail_delimiters = "+-";
  EXPECT_EQ(trial.test(R"(envelope :detail "to" "a+b")"), "true");
}

TEST(DebugLog, LeavesItsTextInTheTraceAlone) {
  Trial trial;
  trial.situation.is_traced = true;
  const Outcome outcome = trial.run({R"(require "vnd.dovecot.debug"; debug_log "here";)"});
  EXPECT_EQ(outcome.trace.at(0).note, R"("here")");
  EXPECT_EQ(outcome.actions.size(), 1);
}

TEST(PaddedHeader, HidesNoVerdictAtItsEndAndLosesNothing) {
  for (const std::size_t bytes : {max_header_bytes - 20, max_header_bytes + 100, 3 * max_header_bytes}) {
    Trial trial;
    trial.message = "Subject: a\r\n";
    while (trial.message.size() < bytes) trial.message += "X-Pad: " + std::string(60, 'x') + "\r\n";
    const std::string padded = trial.message;
    trial.message += "X-Spam: Yes\r\n\r\nbody\r\n";
    EXPECT_EQ(trial.test(R"(allof (exists "subject", header "x-spam" "yes"))"), "true");
    const auto stored_by = [&](const char* script) {
      const HeaderBytes header = trial.run({script}).actions.at(0).header;
      ContentInMemory content(trial.message);
      const auto message = Message::open(content, "").value();
      std::string stored;
      EXPECT_TRUE(message->write_with(*header, [&](std::string_view piece) {
        stored += piece;
        return Result<void>();
      }));
      EXPECT_EQ(stored.size(), message->size_with(*header));
      return stored;
    };
    EXPECT_TRUE(stored_by("keep;") == trial.message);
    EXPECT_TRUE(stored_by(R"(deleteheader "x-spam";)") == padded + "\r\nbody\r\n");
  }
}

TEST(RivalExtensions, CanBeAskedForButNotBothRequired) {
  EXPECT_TRUE(compile("", R"(require "ihave"; if ihave "enotify" {} elsif ihave "notify" { denotify; })"));
  EXPECT_FALSE(compile("", R"(require ["imapflags", "imap4flags"];)"));
}

TEST(Redirect, IsWithheldInALoop) {
  Trial trial;
  trial.message = "X-Sieve-Redirected-From: KIM@example.org\r\n\r\n";
  EXPECT_EQ(trial.actions({R"(redirect "a@b.c";)"}), "redirect a@b.c the message is in a loop");
  trial.situation.account = std::exchange(trial.situation.recipient, "alias@example.org");
  EXPECT_EQ(trial.actions({R"(redirect "a@b.c";)"}), "redirect a@b.c the message is in a loop");
}

}  // namespace
}  // namespace restante::sieve
