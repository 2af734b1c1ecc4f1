// For random messages and queries, the index says nothing that the scan would not.

#include "core/index/commit_protocol.h"
#include "core/search/indexer.h"
#include "core/search/mail_schema.h"
#include "core/search/substrings.h"
#include "core/search/word_search.h"
#include "sim/observed_store.h"
#include "tests/core/mail/inbox.h"

namespace restante::search {
namespace {

using mail::Inbox;
using Scope = TextKey::Scope;

constexpr std::array field_names = {"Subject",    "From", "To",     "Reply-To", "Message-ID",
                                    "References", "X-ab", "X-\xe4", ""};

std::string draw_text(Random& random, std::uint64_t pieces) {
  constexpr std::array alphabet = {
      "a",       "a",   "b",   "B",  "1",  " ",  " ",  ".",  "@", ": ", "ä",
      "a\u0308", "ß",   "ﬁ",   "fi", "日", "本", "が", "한", "—", "😀", "=?utf-8?q?=C3=A4b?=",
      "&auml;",  "<b>", "\xff"};
  std::string text;
  for (; pieces > 0; --pieces) text += random.pick(alphabet);
  if (!random.one_in(6)) return text;
  for (auto left = random.below(300); left > 0; --left)
    text += std::array{"a", "b", "ä"}.at(random.below(random.one_in(8) ? 3 : 2));
  return text;
}

std::string draw_message(Random& random, int depth = 0) {
  std::string message;
  for (auto fields = random.below(6); fields > 0; --fields) {
    const std::string_view name = random.pick(field_names);
    message +=
        fmt::format("{}{}x{}\r\n", name, name.empty() ? "" : ": ", draw_text(random, random.below(10)));
  }
  switch (random.below(depth < 2 ? 6 : 4)) {
    case 0:
      return message + "Content-Type: text/html; charset=iso-8859-1\r\n\r\n" + draw_text(random, 20);
    case 1:
      return message + "Content-Type: image/png; name=\"" + draw_text(random, 4) + "\"\r\n\r\nab";
    case 4:
      return message + "Content-Type: message/rfc822\r\n\r\n" + draw_message(random, depth + 1);
    case 5:
      message += fmt::format("Content-Type: multipart/mixed; boundary=x{}\r\n\r\n", depth);
      for (int part = 0; part < 2; ++part)
        message += fmt::format("\r\n--x{}\r\n{}", depth, draw_message(random, depth + 1));
      return message;
    default:
      return message + "\r\n" + draw_text(random, random.one_in(10) ? 1500 : 15);
  }
}

// Half are drawn on their own; the others are cut from a message, or the long ones would never match.
TextKey draw_key(Random& random, const std::vector<std::string>& messages) {
  const std::string& message = random.pick(messages);
  const std::string text =
      random.one_in(2) ? draw_text(random, random.below(4))
                       : message.substr(random.below(message.size()), random.below(1ULL << random.below(9)));
  return {static_cast<Scope>(random.below(3)), random.pick(field_names),
          mime::casemap(mime::CharsetDecoder("").decode(text))};
}

class Comparison {
 public:
  Comparison(Inbox& inbox, const Options& options)
      : inbox_(inbox),
        random_(inbox.world.workload()),
        indexed_(inbox.context, options),
        plain_(inbox.context, {.indexes = false}) {}

  Service& service() { return indexed_; }

  Result<void> deliver(int count) {
    for (; count > 0; --count) TRY(inbox_.deliver(messages_.emplace_back(draw_message(random_))));
    return {};
  }

  // Returns the share of the answers that the index has decided, in percent.
  Result<std::size_t> compare() {
    mail::MailboxView view = TRY(mail::MailboxView::open(inbox_.context, inbox_.ref));
    const Range range{&view, view.uids()};
    Scan scan({});
    while (scan.keys().size() < 60) scan.add(draw_key(random_, messages_));
    const std::vector<Verdict> verdicts = TRY(look_up(indexed_, range, scan.keys()));
    std::size_t decided = 0;
    TRY(for_each_blob(inbox_.context.store(), view, view.uids(),
                      [&](mail::Uid uid, Result<mail::BlobReader>& blob) -> Result<bool> {
                        TRY(scan.look_through(blob.value()));
                        scan.look_through(TRY(read_passages(*blob, {}, 1, [](auto&) { return true; })));
                        for (std::size_t i = 0; i < verdicts.size(); ++i) {
                          if (!verdicts[i].on(uid)) continue;
                          ++decided;
                          EXPECT_EQ(verdicts[i].on(uid), scan.has_found(i))
                              << scan.keys()[i].field << ": " << scan.keys()[i].text << " in "
                              << messages_.at(uid - 1);
                        }
                        return true;
                      }));
    for (const TextKey& key : std::span(scan.keys()).first(4)) {
      const Result<WordQuery> query = WordQuery::suits(key) ? WordQuery::parse(key, {}) : fail(Errc::invalid);
      if (!query) continue;
      EXPECT_EQ(find_words(indexed_, {&range, 1}, *query), TRY(find_words(plain_, {&range, 1}, *query)))
          << key.text;
    }
    return 100 * decided / verdicts.size() / view.uids().size();
  }

 private:
  Inbox& inbox_;
  Random& random_;
  Service indexed_;
  Service plain_;
  std::vector<std::string> messages_;
};

Result<void> compare_at_every_stage(Inbox& inbox) {
  Random& random = inbox.world.workload();
  Comparison it(inbox, {.cache_bytes = 0,
                        .text_bytes = 3000,
                        .flush_bytes = 20'000,
                        .tuning = {.block_bytes = 16ULL << random.below(8), .smallest_tier_bytes = 1}});
  TRY(it.deliver(25));
  EXPECT_EQ(it.compare(), 0U);
  TRY(complete_index(it.service(), inbox.account, Task::update));
  EXPECT_GT(TRY(it.compare()), 55U);
  TRY(it.deliver(5));
  TRY(expunge(inbox.context, inbox.ref, {2, 3, 11, 27}, mail::Expunge::all));
  EXPECT_GT(TRY(it.compare()), 40U);
  int read = 0;
  TRY(complete_index(it.service(), inbox.account, Task::rebuild,
                     [&] { EXPECT_TRUE(++read % 10 > 0 || it.compare().value_or(0) > 55); }));
  EXPECT_GT(TRY(it.compare()), 55U);

  const std::vector<ObjectId> objects = TRY(it.service().storage_of(inbox.account.id()).objects());
  const ObjectId& piece = objects.at(random.below(objects.size() - 1));
  std::string bytes = TRY(inbox.world.rados().read({.object = piece, .data = {0, 1 << 20}})).data;
  random.pick(bytes) ^= 4;
  TRY(inbox.world.rados().write({.object = piece, .data = bytes}));
  TRY(it.compare());
  EXPECT_FAILS(Errc::corrupt, check_index(it.service(), inbox.account.id()));
  TRY(complete_index(it.service(), inbox.account, Task::mend));
  EXPECT_GT(TRY(it.compare()), 55U);
  TRY(inbox.world.rados().write({.object = objects.back(), .remove = true}));
  EXPECT_EQ(it.compare(), 0U);
  return {};
}

TEST(Index, AgreesWithTheScanAtEveryStageAndWhenDamagedOrGone) {
  for (std::uint64_t seed = 1; seed <= 12 && !HasFailure(); ++seed)
    Inbox::with({}, compare_at_every_stage, seed);
}

Result<Verdict> verdict_on(Inbox& inbox, Service& service, Scope scope, const std::string& text) {
  mail::MailboxView view = TRY(mail::MailboxView::open(service.context(), inbox.ref));
  const TextKey key{scope, "X-Name", mime::casemap(text)};
  return TRY(look_up(service, {&view, view.uids()}, {&key, 1})).front();
}

TEST(Index, DecidesWordsAndHeadersAndLeavesAHugeMessageOpen) {
  Inbox::with({}, [](Inbox& inbox) -> Result<void> {
    TRY(inbox.deliver("X-Name: open source\r\n\r\nrainfall 日本語 open. source"));
    TRY(inbox.deliver("\r\n" + std::string(4 << 20, ' ') + "x"));
    Service service(inbox.context, {});
    TRY(complete_index(service, inbox.account, Task::update));
    using Case = std::tuple<Scope, const char*, std::optional<bool>>;
    for (const auto& [scope, text, answer] : {Case{Scope::body, "infal", true},
                                              {Scope::body, "ll", true},
                                              {Scope::body, "本", true},
                                              {Scope::body, "本語", true},
                                              {Scope::body, "語本", false},
                                              {Scope::body, "open source", std::nullopt},
                                              {Scope::body, "ope source", false},
                                              {Scope::field, "n s", true},
                                              {Scope::field, "source open", false}}) {
      const Verdict verdict = TRY(verdict_on(inbox, service, scope, text));
      EXPECT_EQ(verdict.on(1), answer) << text;
      EXPECT_EQ(verdict.on(2), std::nullopt) << text;
    }
    return {};
  });
}

TEST(Index, KeepsItsPreparationUntilItIsRebuilt) {
  Inbox::with({}, [](Inbox& inbox) -> Result<void> {
    TRY(inbox.deliver(
        "Content-Type: message/rfc822\r\n\r\nDKIM-Signature: sealed\r\n\r\ntoken0123456789abcdef0123456789"));
    Service before(inbox.context, {});
    Service after(inbox.context, {.preparation = {true, 25}});
    const auto answer = [&](Service& service, const char* text) {
      return verdict_on(inbox, service, Scope::body, text).value().on(1);
    };
    TRY(complete_index(before, inbox.account, Task::update));
    TRY(complete_index(after, inbox.account, Task::update));
    EXPECT_EQ(answer(before, "sealed"), true);
    EXPECT_EQ(answer(before, "abcdef"), true);
    EXPECT_EQ(answer(after, "sealed"), std::nullopt);
    TRY(complete_index(after, inbox.account, Task::rebuild));
    EXPECT_EQ(answer(before, "sealed"), std::nullopt);
    EXPECT_EQ(answer(after, "sealed"), false);
    EXPECT_EQ(answer(after, "abcdef"), false);
    EXPECT_EQ(answer(after, "token01"), true);
    return {};
  });
}

TEST(Index, ReadsOnlyTheNewMailAfterAGapInTheLog) {
  Inbox::with({.log_entries = 2}, [](Inbox& inbox) -> Result<void> {
    Service service(inbox.context, {});
    for (int round = 0; round < 2; ++round) {
      for (int i = 0; i < 6; ++i) TRY(inbox.deliver("\r\nword"));
      int read = 0;
      TRY(complete_index(service, inbox.account, Task::update, [&] { ++read; }));
      EXPECT_EQ(read, 6);
      TRY(expunge(inbox.context, inbox.ref, {1}, mail::Expunge::all));
    }
    index::ObjectStorage storage = service.storage_of(inbox.account.id());
    EXPECT_EQ(TRY(open_latest(storage)).value().segments.at(0).live(), 11U);
    return {};
  });
}

TEST(Index, FinishesARebuildThoughMailKeepsComing) {
  Inbox::with({}, [](Inbox& inbox) -> Result<void> {
    Service service(inbox.context, {});
    TRY(inbox.deliver("\r\nword"));
    TRY(complete_index(service, inbox.account, Task::update));
    int read = 0;
    TRY(complete_index(service, inbox.account, Task::rebuild,
                       [&] { EXPECT_TRUE(++read > 20 || inbox.deliver("\r\nword")); }));
    EXPECT_LT(read, 5);
    return {};
  });
}

TEST(Index, GoesOnPastADamagedMailbox) {
  Inbox::with({.fold_at = 1}, [](Inbox& inbox) -> Result<void> {
    Service service(inbox.context, {});
    const mail::MailboxRef other = TRY(create_mailbox(inbox.account, "Other"));
    for (const Task task : {Task::update, Task::rebuild}) {
      const mail::Uid uid = TRY(inbox.deliver("\r\nword"));
      TRY(copy_messages(inbox.context, inbox.ref, {uid}, other));
      TRY(sleep_for(1s));
      if (task == Task::update) TRY(complete_index(service, inbox.account, task));
      // No later fold makes it anew.
      if (task == Task::update)
        TRY(inbox.world.rados().write({.object = shard_object(other, 0), .remove = true}));
      TRY(complete_index(service, inbox.account, task));
      EXPECT_EQ(TRY(verdict_on(inbox, service, Scope::body, "word")).on(uid), true);
    }
    return {};
  });
}

TEST(Index, OfOlderRulesIsBuiltAgainAndOfNewerOnesIsLeftAlone) {
  for (const auto& [version, code] : {std::pair("/01/", Errc::corrupt), {"/03/", Errc::unsupported}}) {
    index::Schema schema = mail_schema({}, {});
    std::string& analyzer = schema.fields[field::body].analyzer;
    analyzer.replace(analyzer.find("/02/"), 4, version);
    EXPECT_FAILS(code, preparation_of(schema));
  }
}

TEST(Index, CostsAWarmSearchTwoReads) {
  Inbox::with({}, [](Inbox& inbox) {
    sim::ObservedStore store(inbox.context.unchecked_store(), inbox.world);
    return mail::Context::with(inbox.context.ports(), store, {}, [&](mail::Context& context) -> Result<void> {
      Service service(context, {});
      mail::Account account(context, inbox.account.id());
      TRY(inbox.deliver("\r\nword"));
      TRY(complete_index(service, account, Task::update));
      for (const std::uint64_t reads :
           {1U + 3U, 1U + 2U}) {  // The mailbox's head; the directory, the commit and the pack.
        const std::uint64_t before = inbox.world.tally().object_operations;
        EXPECT_EQ(TRY(verdict_on(inbox, service, Scope::everywhere, "or")).on(1), true);
        EXPECT_EQ(inbox.world.tally().object_operations - before, reads);
      }
      return {};
    });
  });
}

}  // namespace
}  // namespace restante::search
