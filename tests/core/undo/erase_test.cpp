#include "core/undo/erase.h"

#include <gmock/gmock.h>

#include "core/mail/history/history.h"
#include "core/search/indexer.h"
#include "core/search/service.h"
#include "scenarios/fakes/failing_store.h"
#include "tests/core/mail/inbox.h"

namespace restante::undo {
namespace {

const Erasure of_the_secret{.filter = {.message_id = "secret@example.net"}};

// Returns whether the erase has come as far as that request.
Result<bool> erase_without_request(mail::Inbox& inbox, std::uint64_t request) {
  scenarios::FailingStore store(inbox.context.unchecked_store());
  store.fail_request(request);
  TRY(tolerate(
      Errc::unavailable,
      mail::Context::with(inbox.context.ports(), store, inbox.context.limits(), [&](mail::Context& other) {
        mail::Account account(other, inbox.ref.account);
        return without_value(erase(account, of_the_secret, {}));
      })));
  return store.requests() > request;
}

TEST(Erase, TheNextOneFinishesWhereverItHasFailed) {
  for (const Duration undo_time : {0h, 24h}) {
    bool has_failed = true;
    for (std::uint64_t request = 0; std::exchange(has_failed, false); ++request) {
      SCOPED_TRACE(fmt::format("request {}, undo for {} s", request, undo_time / 1s));
      mail::Inbox::with({.undo_time = undo_time}, [&](mail::Inbox& inbox) -> Result<void> {
        TRY(inbox.deliver("Message-ID: <secret@example.net>\r\n\r\nconfidential\r\n"));
        const mail::BlobId secret = TRY(inbox.messages()).at(0).lasting_id();
        TRY(note_event(inbox.account, {.count = 1, .messages = {secret}}));
        search::Service index(inbox.context, {});
        TRY(complete_index(index, inbox.account, search::Task::update));
        const std::vector<ObjectId> with_its_words = inbox.data_objects();
        EXPECT_GT(with_its_words.size(), 1U);

        has_failed = TRY(erase_without_request(inbox, request));
        TRY(sleep_for(1h));
        TRY(tolerate(Errc::not_found, erase(inbox.account, of_the_secret, {})));
        TRY(sleep_for(1s));
        EXPECT_THAT(inbox.data_objects(), testing::Each(testing::Not(testing::AnyOfArray(with_its_words))));
        return visit_history(inbox.account, [&](const mail::HistoryEvent& it) {
          // With undo off, nothing leads to the failed erase's own expunge. That has only the random id.
          if (undo_time == 0s && it.kind == mail::HistoryEvent::Kind::expunge) return;
          EXPECT_EQ(std::ranges::count(it.messages, secret), 0);
        });
      });
    }
  }
}

}  // namespace
}  // namespace restante::undo
