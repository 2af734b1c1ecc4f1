#pragma once

#include "core/codec/record.h"
#include "core/index/frame.h"
#include "core/wire/imap_text.h"

namespace restante::index {

// Reads a commit or a schema, and keeps the first thing that is wrong with it.
class Decoder : public codec::Reader {
 public:
  using Reader::Reader;

  void require(bool holds, std::string_view complaint) {
    if (!holds && is_sound()) complaint_ = complaint;
  }

  std::string text() {
    const std::string_view bytes = counted();
    require(wire::is_utf8(bytes), "a string is not UTF-8");
    return std::string(bytes);
  }

  // A count, and then that many of what `read` returns.
  template <class Read>
  auto list(const Read& read, std::uint64_t most = UINT64_MAX, std::string_view complaint = {}) {
    std::vector<std::invoke_result_t<const Read&>> items;
    const std::uint64_t count = varint();
    require(count <= most, complaint);
    while (items.size() < count && is_sound()) items.push_back(read());
    return items;
  }

  Result<void> finish(std::string_view file) const {
    if (!complaint_.empty()) return corrupt(file, complaint_);
    if (!is_intact()) return corrupt(file, "it ends early, or a varint is malformed");
    if (has_more()) return corrupt(file, "it goes on past its end");
    return {};
  }

 private:
  bool is_sound() const { return is_intact() && complaint_.empty(); }

  std::string_view complaint_;
};

}  // namespace restante::index
