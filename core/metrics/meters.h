#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/metrics/distribution.h"
#include "io/clock.h"

namespace restante::metrics {

enum class StoreCall : std::uint8_t { read, write, sync, lock, watch, notify, list };

// A value that is looked up when it is asked for.
struct Gauge {
  std::string_view name;  // Those of one name must be next to each other.
  std::string_view help;
  double value = 0;
  std::vector<std::pair<std::string, std::string>> labels;
};

// What the loops of a process have done since its start. Any thread may call, and no call suspends.
class Meters : Pinned {
 public:
  struct Totals {
    Distribution deliveries;
    Distribution imap_commands;
    std::uint64_t object_operations = 0;
    std::uint64_t delivered = 0;  // Recipients who got their mail. `deliveries` times the refusals too.
  };
  struct Outcomes {
    std::uint64_t all = 0;
    std::uint64_t conflicts = 0;
    std::uint64_t failures = 0;
    std::uint64_t over_quota = 0;  // These are not among the failures.
  };

  Meters();
  ~Meters();

  void note_store_call(StoreCall call, const Outcomes& operations, Duration taken);
  // `outcomes` counts recipients.
  void note_delivery(const Outcomes& outcomes, std::uint64_t bytes, Duration taken);
  void note_imap_command(std::string_view name, Duration taken);
  void note_refused_login(bool is_throttled);

  Totals totals() const;
  std::string prometheus_text(std::span<const Gauge> gauges) const;

 private:
  struct Families;
  std::unique_ptr<Families> families_;
};

}  // namespace restante::metrics
