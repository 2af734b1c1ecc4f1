#pragma once

#include "core/mail/uid_set.h"
#include "core/transfer/spool.h"

namespace restante::transfer {

// A stable merge sort in the memory of Scratch::sort_blocks. Calls may suspend.
template <class Record>
class Sorter {
 public:
  using Order = std::function<bool(const Record&, const Record&)>;

  explicit Sorter(const Scratch& scratch, Order is_before = std::less<Record>())
      : is_before_(std::move(is_before)), runs_(scratch) {}

  Result<void> push(Record record) {
    run_.push_back(std::move(record));
    return run_.size() < first_length() ? Result<void>() : end_run();
  }

  Result<Spool<Record>> finish() && {
    TRY(end_run());
    const Scratch scratch = runs_.scratch();
    for (std::uint64_t length = first_length(); length < runs_.size(); length *= scratch.sort_blocks) {
      Spool<Record> merged(scratch);
      while (merged.size() < runs_.size()) TRY(merge_next(length, merged));
      runs_ = std::move(merged);
    }
    return std::move(runs_);
  }

 private:
  std::size_t first_length() const { return runs_.scratch().block_records * runs_.scratch().sort_blocks; }

  Result<void> end_run() {
    std::vector<Record> run = std::exchange(run_, {});
    std::ranges::stable_sort(run, is_before_);
    for (Record& record : run) TRY(runs_.push(std::move(record)));
    return {};
  }

  // Makes one run of the next few, which have `length` records each.
  Result<void> merge_next(std::uint64_t length, Spool<Record>& merged) const {
    std::vector<typename Spool<Record>::Cursor> runs;
    std::vector<Record> heads(runs_.scratch().sort_blocks);
    std::vector<std::size_t> heap;  // Of the runs that have a head.
    const auto is_later = [&](std::size_t one, std::size_t other) {
      return one > other ? !is_before_(heads[one], heads[other]) : is_before_(heads[other], heads[one]);
    };
    const auto advance = [&](std::size_t run) -> Result<void> {
      std::optional<Record> next = TRY(runs[run].take());
      if (!next) return {};
      heads[run] = *std::move(next);
      heap.push_back(run);
      std::ranges::push_heap(heap, is_later);
      return {};
    };
    for (std::uint64_t first = merged.size(); runs.size() < heads.size(); first += length) {
      runs.emplace_back(runs_, first, first + length);
      TRY(advance(runs.size() - 1));
    }
    while (!heap.empty()) {
      std::ranges::pop_heap(heap, is_later);
      const std::size_t run = heap.back();
      heap.pop_back();
      TRY(merged.push(std::move(heads[run])));
      TRY(advance(run));
    }
    return {};
  }

  Order is_before_;
  std::vector<Record> run_;
  Spool<Record> runs_;  // One after the other.
};

// An order for a Sorter.
auto ordered_by(auto key_of) {
  return [key_of](const auto& one, const auto& other) {
    return std::invoke(key_of, one) < std::invoke(key_of, other);
  };
}

inline Result<mail::UidSet> as_set(Sorter<mail::Uid> sorter) {
  mail::UidSet uids;
  TRY(TRY(std::move(sorter).finish()).for_each([&](mail::Uid uid) -> Result<void> {
    uids.append(uid);
    return {};
  }));
  return uids;
}

}  // namespace restante::transfer
