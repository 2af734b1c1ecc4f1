#pragma once

#include <chrono>
#include <memory>
#include <variant>
#include <vector>

#include "core/mail/mailbox/flags.h"
#include "core/mail/uid_set.h"
#include "core/search/scan.h"

namespace restante::access {

// Which messages a search is for. A front end parses into this, and find_messages() evaluates it.
struct Filter {
  // Evaluation recurses, and reads each message once for all texts. A parser refuses more than this.
  static constexpr std::size_t max_depth = 100;
  static constexpr std::size_t max_conditions = 20'000;
  static constexpr std::size_t max_texts = 1000;

  // With no operands, `all` and `none` match every message, and `any` matches none.
  struct Group {
    enum class Kind : std::uint8_t { all, any, none };
    Kind kind = Kind::all;
    std::vector<Filter> operands;
  };
  struct InSet {
    std::shared_ptr<const mail::UidSet> uids;  // Shared, since a search can name one large set many times.
  };
  struct HasFlag {
    mail::Flag flag;
  };
  struct HasKeyword {
    std::string keyword;
  };
  struct HasLastingId {
    mail::BlobId id;
  };
  struct Larger {
    std::uint64_t bytes;
  };
  struct Smaller {
    std::uint64_t bytes;
  };
  struct ModSeqAtLeast {
    mail::ModSeq modseq;
  };
  // Both ends are included, in this and the next.
  struct Received {
    std::chrono::sys_seconds first = std::chrono::sys_seconds::min();
    std::chrono::sys_seconds last = std::chrono::sys_seconds::max();
  };
  // By the day in the date's own time zone.
  struct Dated {
    enum class Date : std::uint8_t { received, saved, sent };
    Date date = Date::received;
    std::chrono::sys_days first = std::chrono::sys_days::min();
    std::chrono::sys_days last = std::chrono::sys_days::max();
  };
  struct Text {
    search::TextKey key;
    bool is_fuzzy = false;  // By its words in any form, if it has some. Else as a substring.
  };

  static Filter all_of(std::vector<Filter> operands) {
    return {Group{Group::Kind::all, std::move(operands)}};
  }
  static Filter any_of(std::vector<Filter> operands) {
    return {Group{Group::Kind::any, std::move(operands)}};
  }
  static Filter negation_of(Filter operand) {
    Group none{Group::Kind::none};
    none.operands.push_back(std::move(operand));
    return {std::move(none)};
  }

  std::variant<Group, InSet, HasFlag, HasKeyword, HasLastingId, Larger, Smaller, ModSeqAtLeast, Received,
               Dated, Text>
      condition;
};

// Calls `use` with each condition of that type, from left to right.
template <class Condition>
void for_each_condition(auto& filter, const auto& use) {
  if (auto* condition = std::get_if<Condition>(&filter.condition)) use(*condition);
  if (auto* group = std::get_if<Filter::Group>(&filter.condition)) {
    for (auto& operand : group->operands) for_each_condition<Condition>(operand, use);
  }
}

}  // namespace restante::access
