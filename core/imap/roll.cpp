#include "core/imap/roll.h"

namespace restante::imap {

Roll::Entry::Entry(Roll& roll, Visitor visitor) : roll_(roll) {
  roll_.lock_.hold([&] {
    number_ = ++roll_.logins_;
    roll_.visitors_.emplace(number_, std::move(visitor));
  });
}

Roll::Entry::~Entry() {
  roll_.lock_.hold([this] { roll_.visitors_.erase(number_); });
}

std::size_t Roll::size() {
  std::size_t size = 0;
  lock_.hold([&] { size = visitors_.size(); });
  return size;
}

std::vector<Roll::Visitor> Roll::visitors() {
  std::vector<Visitor> all;
  lock_.hold([&] {
    all.reserve(visitors_.size());
    for (const auto& [number, visitor] : visitors_) all.push_back(visitor);
  });
  return all;
}

}  // namespace restante::imap
