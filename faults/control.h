#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

// The steering side of faults.h, which only test programs link.
namespace restante::faults {

std::vector<std::string> points();

// How often each probe was reached, and each point fired, since the program began.
std::map<std::string, std::uint64_t> counts();

// While it exists, libfiu asks `decide` at every point. `decide` must not suspend: libfiu would take the
// points of other fibers for recursion and pass over them.
class Arming {
 public:
  using Decide = std::function<bool(std::string_view point)>;

  using Observe = std::function<void(std::string_view probe)>;

  // `observe` is called at every probe, on the thread that has made this.
  explicit Arming(Decide decide, Observe observe = nullptr);
  Arming(const Arming&) = delete;
  Arming& operator=(const Arming&) = delete;
  ~Arming();

 private:
  Decide decide_;
  Observe observe_;
};

}  // namespace restante::faults
