#include "core/index/column.h"

#include "io/text.h"

namespace restante::index {

Result<void> ColumnWriter::add(std::string_view record) {
  codec::put_counted(block_, record);
  ++count_;
  return block_.size() >= blocks_.block_bytes() ? end_block() : Result<void>();
}

Result<void> ColumnWriter::end_block() {
  return blocks_.add(codec::sortable(std::exchange(first_, count_)), std::exchange(block_, {}));
}

Result<void> ColumnWriter::close() {
  if (!block_.empty()) TRY(end_block());
  return blocks_.close();
}

Result<void> ColumnReader::go_to_block_of(std::uint64_t number) {
  if (!blocks_) blocks_ = TRY(BlockReader::open(*files_, *segment_, *codec_));
  const auto first_of = [&](std::size_t block) {
    return block < blocks_->size() ? parse_number<std::uint64_t>(blocks_->key(block), 16).value_or(UINT64_MAX)
                                   : UINT64_MAX;
  };
  const std::size_t block = blocks_->find(codec::sortable(number));
  if (first_of(block) > number) return damage();
  block_ = TRY(blocks_->read(block));
  rest_ = codec::Reader(*block_);
  next_ = first_of(block);
  end_ = first_of(block + 1);
  return {};
}

Result<std::string_view> ColumnReader::get(std::uint64_t number) {
  if (number < next_ || number >= end_) TRY(go_to_block_of(number));
  std::string_view record;
  for (; next_ <= number && rest_.is_intact(); ++next_) record = rest_.counted();
  if (!rest_.is_intact()) return damage();
  return record;
}

}  // namespace restante::index
