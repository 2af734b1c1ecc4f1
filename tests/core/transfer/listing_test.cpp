#include "core/transfer/listing.h"

#include <gtest/gtest.h>

namespace restante::transfer {
namespace {

using std::chrono::minutes;

const mail::Flags work{.keywords = {"Work"}};
const mail::Flags seen{.system = std::to_underlying(mail::Flag::seen)};

TEST(ListedMessages, KeepsFlagsAndZoneApartForMessagesThatSharedThem) {
  ListedMessages messages;
  for (const minutes zone : {minutes(60), minutes(60), minutes(-300)})
    messages.push_back({.received = {.offset = zone}, .flags = work});
  messages.set_flags(0, seen);
  messages.reorder({2, 0, 1});

  const auto traits_of = [&](std::size_t index) {
    return std::pair(messages.flags(index), messages.received(index).offset);
  };
  EXPECT_EQ(traits_of(0), std::pair(work, minutes(-300)));
  EXPECT_EQ(traits_of(1), std::pair(seen, minutes(60)));
  EXPECT_EQ(traits_of(2), std::pair(work, minutes(60)));
}

TEST(ListedMessages, FindsUidsBeforeTheMessagesThatHaveNone) {
  ListedMessages messages;
  for (const mail::Uid uid : {3U, 7U, 0U, 0U, 0U}) messages.push_back({.uid = uid});
  EXPECT_EQ(messages.index_of(3), 0);
  EXPECT_EQ(messages.index_of(7), 1);
  for (const mail::Uid absent : {1U, 5U, 8U}) EXPECT_EQ(messages.index_of(absent), std::nullopt) << absent;
}

}  // namespace
}  // namespace restante::transfer
