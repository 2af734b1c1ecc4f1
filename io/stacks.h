#pragma once

#include <cstddef>
#include <span>

// The fibers' stacks of the calling thread. Internal to the scheduler.
//
// Linux allows a process 65,530 mappings, and a stack with a protected page below it takes two. So stacks are
// cut from large mappings, and their guard pages are markers in the page table (Linux 6.13). An older kernel
// protects the pages of the first 8,192 stacks; below further ones, the page is checked for writes at every
// switch.
namespace restante::stacks {

struct Stack {
  std::span<char> memory;  // Address space: a page costs memory once it is touched.
  bool is_guarded = false;
};

// Whether many more can be taken, with address space to spare for the heap.
bool has_room();

Stack take();
void give_back(const Stack& stack);
void check_for_overflow(const Stack& stack);

// Frees the pages that lie wholly below `in_use`.
void trim(const Stack& stack, const void* in_use);

}  // namespace restante::stacks
