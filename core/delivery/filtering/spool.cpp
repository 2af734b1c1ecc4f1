#include "core/delivery/filtering/spool.h"

namespace restante::delivery {

void Spool::append(std::string_view bytes) {
  while (!bytes.empty()) {
    if (last_.size() == block_bytes_) {
      (void)blocks_.append(last_);
      last_.clear();
    }
    const std::string_view piece = bytes.substr(0, block_bytes_ - last_.size());
    last_ += piece;
    bytes.remove_prefix(piece.size());
  }
}

Result<void> Spool::read(std::uint64_t from, std::uint64_t to, const Sink& sink) {
  TRY(blocks_.health());
  for (to = std::min(to, size()); from < to;) {
    const std::size_t number = from / block_bytes_;
    if (number < blocks_.size() && read_number_ != number) {
      read_block_ = std::make_shared<const std::string>(TRY(blocks_.read(number)));
      read_number_ = number;
    }
    const std::shared_ptr<const std::string> held = read_block_;  // The sink may suspend, and others read.
    const std::string_view piece =
        std::string_view(number < blocks_.size() ? *held : last_).substr(from % block_bytes_, to - from);
    if (!TRY(sink(piece))) break;
    from += piece.size();
  }
  return {};
}

}  // namespace restante::delivery
