#include <fmt/format.h>

#include "core/access/catalog.h"
#include "core/access/query/find.h"
#include "core/mime/words.h"
#include "core/search/indexer.h"
#include "tests/core/mail/inbox.h"

namespace restante::access {
namespace {

// Bit N of a UID says whether its message has property N, so a filter's answer is plain set algebra.
constexpr mail::Uid last_uid = 15;
constexpr std::array words = {"subjectword", "bodyword"};

mail::UidSet with_bit(std::uint64_t bit) {
  mail::UidSet uids;
  for (mail::Uid uid = 1; uid <= last_uid; ++uid) {
    if ((uid >> bit & 1) != 0) uids.append(uid);
  }
  return uids;
}

Filter filter_for_bit(std::uint64_t bit) {
  using Scope = search::TextKey::Scope;
  if (bit == 0) return {Filter::Text{{Scope::field, "SUBJECT", mime::casemap(words[0])}}};
  if (bit == 1) return {Filter::Text{{Scope::body, "", mime::casemap(words[1])}}};
  if (bit == 2) return {Filter::HasFlag{mail::Flag::flagged}};
  return {Filter::InSet{std::make_shared<mail::UidSet>(with_bit(3))}};
}

std::pair<Filter, mail::UidSet> draw_filter(Random& random, int depth) {
  using Kind = Filter::Group::Kind;
  if (depth == 0 || random.one_in(4)) {
    const std::uint64_t bit = random.below(4);
    return {filter_for_bit(bit), with_bit(bit)};
  }
  const mail::UidSet everything = mail::UidSet::between(1, last_uid);
  Filter::Group group{static_cast<Kind>(random.below(3))};
  mail::UidSet matches = group.kind == Kind::any ? mail::UidSet() : everything;
  for (std::uint64_t left = random.below(4); left > 0; --left) {
    auto [operand, own] = draw_filter(random, depth - 1);
    group.operands.push_back(std::move(operand));
    if (group.kind == Kind::none) own = everything - own;
    matches = group.kind == Kind::any ? matches | own : matches & own;
  }
  return {{std::move(group)}, matches};
}

TEST(Filter, AnyTreeMatchesWhatSetAlgebraSaysWithHalfOfTheMailIndexed) {
  mail::Inbox::with({}, [](mail::Inbox& kim) -> Result<void> {
    const search::Options options;
    search::Service index(kim.context, options);
    for (mail::Uid uid = 1; uid <= last_uid; ++uid) {
      TRY(kim.deliver(fmt::format("Subject: {}\r\n\r\n{}\r\n", (uid & 1) != 0 ? words[0] : "none",
                                  (uid & 2) != 0 ? words[1] : "none")));
      if (uid == 9) TRY(search::complete_index(index, kim.account, search::Task::mend));
    }
    Principal owner{kim.account};
    OpenMailbox inbox = TRY(OpenMailbox::open(owner, TRY(find_mailbox(owner, "INBOX", Action::read)), false));
    TRY(inbox.change_flags({{with_bit(2), {.flags = {std::to_underlying(mail::Flag::flagged)}}}}));
    TRY(inbox.refresh());
    for (int tree = 0; tree < 500; ++tree) {
      const auto [filter, expected] = draw_filter(kim.world.workload(), 4);
      const Found found = TRY(find_messages(index, inbox, inbox.uids(), filter));
      EXPECT_EQ(uids_of(found.hits).text(), expected.text()) << "tree " << tree;
      EXPECT_FALSE(found.some_are_gone);
    }
    return {};
  });
}

}  // namespace
}  // namespace restante::access
