#include "io/stacks.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <vector>

#include "io/port.h"
#include "io/result.h"

namespace restante::stacks {
namespace {

constexpr std::size_t slot_bytes = 512UZ << 10;  // With its guard page.
constexpr std::size_t slots_in_slab = 64;
constexpr std::size_t slab_bytes = slot_bytes * slots_in_slab;
constexpr std::size_t headroom_bytes = 256UZ << 20;
constexpr std::size_t max_warm_stacks = 256;
constexpr std::size_t max_protected_pages = 8192;
constexpr int install_guard_marker = 102;  // MADV_GUARD_INSTALL, which Debian 12's headers lack.

std::atomic<std::size_t> protected_pages = 0;

std::size_t page_bytes() { return static_cast<std::size_t>(::getpagesize()); }

std::span<char> map_memory(std::size_t bytes) {
  void* begin = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  return begin == MAP_FAILED ? std::span<char>() : std::span(static_cast<char*>(begin), bytes);
}

class StackPool : Pinned {
 public:
  ~StackPool() {
    for (const std::span<char> slab : slabs_) ::munmap(slab.data(), slab.size());
    protected_pages -= own_protected_pages_;
  }

  bool has_room() {
    if (warm_.size() + cold_.size() + unused_.size() >= slots_in_slab / 2) return true;
    const std::span<char> probe = map_memory(headroom_bytes);
    return !probe.empty() && ::munmap(probe.data(), probe.size()) == 0 && add_slab();
  }

  Stack take() {
    for (std::vector<Stack>* spare : {&warm_, &cold_}) {
      if (spare->empty()) continue;
      const Stack stack = spare->back();
      spare->pop_back();
      return stack;
    }
    const bool has_slot = !unused_.empty() || add_slab();
    INVARIANT(has_slot);
    const std::span<char> slot = unused_.back();
    unused_.pop_back();
    return {slot.subspan(page_bytes()), guard(slot.first(page_bytes()))};
  }

  void give_back(const Stack& stack) {
    if (warm_.size() < max_warm_stacks) return warm_.push_back(stack);
    trim(stack, std::to_address(stack.memory.end()));
    cold_.push_back(stack);
  }

 private:
  bool add_slab() {
    const std::span<char> slab = map_memory(slab_bytes);
    if (slab.empty()) return false;
    ::madvise(slab.data(), slab.size(), MADV_NOHUGEPAGE);
    slabs_.push_back(slab);
    for (std::size_t at = 0; at < slab.size(); at += slot_bytes)
      unused_.push_back(slab.subspan(at, slot_bytes));
    return true;
  }

  bool guard(std::span<char> page) {
    if (::madvise(page.data(), page.size(), install_guard_marker) == 0) return true;
    if (protected_pages >= max_protected_pages || ::mprotect(page.data(), page.size(), PROT_NONE) != 0)
      return false;
    ++protected_pages;
    ++own_protected_pages_;
    return true;
  }

  std::vector<std::span<char>> slabs_;
  std::vector<std::span<char>> unused_;
  std::vector<Stack> warm_;  // They keep their pages, so that a short fiber costs no system call.
  std::vector<Stack> cold_;
  std::size_t own_protected_pages_ = 0;
};

thread_local StackPool pool;

}  // namespace

bool has_room() { return pool.has_room(); }
Stack take() { return pool.take(); }
void give_back(const Stack& stack) { pool.give_back(stack); }

// Reading a page that was never written costs no memory.
void check_for_overflow(const Stack& stack) {
  constexpr std::ptrdiff_t checked_bytes = 512;
  if (stack.is_guarded) return;
  const std::span below(std::prev(stack.memory.data(), checked_bytes), checked_bytes);
  INVARIANT(std::ranges::count(below, '\0') == checked_bytes);
}

void trim(const Stack& stack, const void* in_use) {
  const auto unused = static_cast<std::size_t>(static_cast<const char*>(in_use) - stack.memory.data());
  ::madvise(stack.memory.data(), unused / page_bytes() * page_bytes(), MADV_DONTNEED);
}

}  // namespace restante::stacks
