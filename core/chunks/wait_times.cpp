#include "core/chunks/wait_times.h"

#include "core/codec/record.h"

namespace restante::chunks {
namespace {

struct Times {
  static constexpr codec::Format format{"chunk migration", 1};
  static auto fields(auto& self) { return std::tie(self.began, self.copied); }

  std::optional<WallTime> began;
  std::optional<WallTime> copied;
};

// The hash tells a file that a power cut has garbled from one of a newer format.
std::string with_hash(std::string_view record) {
  return std::string(Address::hash(record).view()).append(record);
}

}  // namespace

Result<void> WaitTimes::begin() {
  if (began_) return {};
  const Result<std::string> stored = ports_.disk.read_one({.path = path_, .length = 4096});
  TRY(tolerate(Errc::not_found, stored));
  const std::string record =
      stored && stored->size() > sizeof(Address) ? stored->substr(sizeof(Address)) : "";
  if (stored == with_hash(record)) {
    const Times times = TRY(codec::decode<Times>(record));
    began_ = times.began;
    copied_ = times.copied;
  }
  if (began_) return {};
  began_ = ports_.clock.wall();
  save();
  return {};
}

Duration WaitTimes::since_start() { return since(began_.value()); }

Duration WaitTimes::since_copying() {
  if (!copied_) {
    copied_ = ports_.clock.wall();
    save();
  }
  return since(*copied_);
}

// A time in the future was noted by a wrong clock, and must not be waited for.
Duration WaitTimes::since(WallTime& time) {
  const WallTime now = ports_.clock.wall();
  if (time <= now) return now - time;
  time = now;
  save();
  return 0s;
}

void WaitTimes::save() {
  const std::string bytes = with_hash(codec::encode(Times{began_, copied_}));
  const std::string draft = files_.new_draft();
  if (!ports_.disk.apply(DiskBatch().create(draft, bytes).rename(draft, path_)))
    (void)ports_.disk.apply(DiskBatch().remove(draft));
}

Result<void> WaitTimes::forget() {
  began_ = copied_ = std::nullopt;
  return ports_.disk.apply(DiskBatch().remove(path_));
}

}  // namespace restante::chunks
