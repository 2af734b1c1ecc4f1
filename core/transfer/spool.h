#pragma once

#include <map>

#include "core/codec/record.h"
#include "core/transfer/scratch.h"

namespace restante::transfer {

// A list of any length, of which one block is in memory. Calls may suspend. Once a push has failed, so does
// all that reads it.
template <class Record>
class Spool {
 public:
  // Goes through the records from `first` to before `end`. It borrows the spool.
  class Cursor {
   public:
    explicit Cursor(const Spool& spool, std::uint64_t first = 0, std::uint64_t end = UINT64_MAX)
        : spool_(&spool), position_(first), end_(std::min(end, spool.size())) {}

    // Nothing at the end, or if the next record is not wanted.
    Result<std::optional<Record>> take_if(const auto& is_wanted) {
      if (position_ >= end_) return std::nullopt;
      const std::size_t block_records = spool_->scratch_.block_records;
      if (block_.empty()) block_ = TRY(spool_->block(position_ / block_records));
      Record& next = block_[position_ % block_records];
      if (!is_wanted(std::as_const(next))) return std::nullopt;
      std::optional<Record> taken = std::move(next);
      if (++position_ % block_records == 0) block_.clear();
      return taken;
    }

    Result<std::optional<Record>> take() {
      return take_if([](const Record&) { return true; });
    }

    Result<void> skip_while(const auto& is_passed) {
      while (TRY(take_if(is_passed))) {
      }
      return {};
    }

   private:
    const Spool* spool_;
    std::uint64_t position_;
    std::uint64_t end_;
    std::vector<Record> block_;
  };

  explicit Spool(const Scratch& scratch) : scratch_(scratch), written_(*scratch.disk) {}

  const Scratch& scratch() const { return scratch_; }
  std::uint64_t size() const { return (written_.size() * scratch_.block_records) + tail_.size(); }
  bool empty() const { return size() == 0; }
  const Result<void>& health() const { return written_.health(); }

  Result<void> push(Record record) {
    tail_.push_back(std::move(record));
    if (tail_.size() < scratch_.block_records) return health();
    codec::Writer writer;
    writer.put(tail_);
    tail_.clear();
    return written_.append(std::move(writer).finish());
  }

  Result<void> for_each(const std::function<Result<void>(Record&)>& visit) const {
    Cursor cursor(*this);
    while (std::optional<Record> record = TRY(cursor.take())) TRY(visit(*record));
    return {};
  }

  // All windows but the last have `most` records, and none is empty.
  Result<void> in_windows(std::size_t most,
                          const std::function<Result<void>(std::span<Record>)>& visit) const {
    std::vector<Record> window;
    TRY(for_each([&](Record& record) -> Result<void> {
      window.push_back(std::move(record));
      if (window.size() < most) return {};
      TRY(visit(window));
      window.clear();
      return {};
    }));
    return window.empty() ? Result<void>() : visit(window);
  }

  // In a sorted spool, the first record that `is_before` does not hold for. It soon takes only one read.
  Result<std::optional<Record>> first_not(const auto& is_before) const {
    std::size_t low = 0;
    for (std::size_t high = written_.size(); low < high;) {
      const std::size_t middle = (low + high) / 2;
      if (!lasts_.contains(middle)) lasts_.emplace(middle, TRY(block(middle)).back());
      if (is_before(lasts_.at(middle))) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    const std::vector<Record> records = TRY(block(low));
    const auto found = std::ranges::partition_point(records, is_before);
    return found == records.end() ? std::nullopt : std::optional(*found);
  }

 private:
  Result<std::vector<Record>> block(std::size_t number) const {
    TRY(health());
    if (number == written_.size()) return tail_;
    const std::string bytes = TRY(written_.read(number));
    std::vector<Record> records;
    records.reserve(scratch_.block_records);
    codec::Reader(bytes).get(records);
    INVARIANT(records.size() == scratch_.block_records);
    return records;
  }

  Scratch scratch_;
  ScratchBlocks written_;
  std::vector<Record> tail_;
  mutable std::map<std::size_t, Record> lasts_;  // Of the blocks that first_not() has looked at.
};

}  // namespace restante::transfer
