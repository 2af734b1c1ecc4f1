// What the embedded store does beside its reads and writes: tidying, the conversion from 0.1.0, and its share
// of a scrub. The last two walk the Kv in batches, so the server goes on meanwhile.

#include <fmt/format.h>

#include <set>

#include "core/embedded/embedded_store.h"
#include "io/scheduler.h"
#include "io/text.h"

namespace restante::embedded {
namespace {

constexpr Duration conversion_retry = 1min;
constexpr std::size_t omap_base_bytes = 17;

// The number of the object that an omap entry belongs to. None for a key that no write can have made.
std::optional<std::uint64_t> owner_of_entry(const std::string& key) {
  if (key.size() <= omap_base_bytes || key.contains('\0')) return std::nullopt;
  const auto number = parse_number<std::uint64_t>(std::string_view(key).substr(1, omap_base_bytes - 1), 16);
  return number && key.starts_with(ObjectRecord{.number = *number}.omap_base()) ? number : std::nullopt;
}

}  // namespace

// One batch a round, so that under load each is worth its syncs. Once cancelled, nothing here waits.
void EmbeddedStore::keep_tidy() {
  bool in_trouble = false;
  Duration delay = options_.tidy_delay;
  const auto is_urgent = [&] {
    return !in_trouble && (payloads_.backlog_is_long() || log_.wants_checkpoint());
  };
  while (!failure() &&
         !failed_with(written_.wait_until([this] { return untidy_; }, log_.end_of_log()), Errc::cancelled)) {
    (void)written_.wait_until(is_urgent, deadline_in(delay));
    untidy_ = false;
    const Result<bool> worked = tidy();
    if (!worked && !in_trouble && !failure())
      ports_.log.warn("tidying_delayed", {{"error", worked.error().message}});
    in_trouble = !worked;
    // A disk can stay full for hours, so however short the delay is, the tries slow down to one a second.
    delay = std::max(options_.tidy_delay, in_trouble ? std::min<Duration>(2 * delay + 1ms, 1s) : 0s);
    if (in_trouble && is_cancelled()) break;
    untidy_ = untidy_ || worked.value_or(true);
    if (!untidy_ && is_cancelled()) break;
  }
  if (!failure()) (void)log_.close();  // Else the next open recovers it.
}

template <class T>
Result<T> EmbeddedStore::watch_log(Result<T> result) {
  if (!log_.health()) kv_.give_up(log_.health().error());
  return result;
}

Result<bool> EmbeddedStore::tidy() {
  if (log_.is_stuck()) TRY(watch_log(log_.close()));
  TRY(sync(Site::current()));
  const Result<bool> has_moved = payloads_.tidy();
  TRY(check_running());
  const bool has_checkpointed = TRY(watch_log(log_.tidy()));
  return TRY(has_moved) || has_checkpointed;
}

Result<void> EmbeddedStore::compact() {
  constexpr int most_rounds = 1024;  // A busy store is never tidy.
  TRY(check_running());
  TRY(tidy());
  for (int round = 0; round < most_rounds && TRY(payloads_.tidy()); ++round) TRY(sync(Site::current()));
  TRY(tidy());
  untidy_ = true;
  written_.wake_all();
  chunks_->remove_empty_shards();
  return watch_log(log_.compact());
}

// Not before the conversion, whose record keeps out 0.1.0, which would not see the log.
void EmbeddedStore::start_logging() { log_.start_logging(std::bind_front(&Payloads::unload, &payloads_)); }

void EmbeddedStore::keep_converting() {
  for (Result<void> done = convert(); !done && !is_cancelled(); done = convert()) {
    ports_.log.warn("conversion_delayed", {{"error", done.error().message}});
    if (!sleep_for(conversion_retry)) return;
  }
}

// A walk that is cut short begins again, and finds less to do.
Result<void> EmbeddedStore::convert() {
  if (records_.meta().is_converted) return {};
  const auto seal = [this](const std::string& key, const std::string& stored) -> Result<void> {
    std::string value = stored;
    codec::Place{key}.unseal(value, true);
    if (value == stored) kv_.put(key, codec::Place{key}.seal(stored));
    return {};
  };
  const auto commit = [this]() -> Result<void> {
    TRY(sync(Site::current()));
    return payloads_.check_room({});
  };
  TRY(commit());
  records_.put(Meta::key, records_.meta());  // From here on, 0.1.0 does not open the store.
  for (const char* prefix : {"O", "R"}) TRY(walk(kv_, prefix, seal, commit));
  records_.meta().is_converted = true;
  records_.put(Meta::key, records_.meta());
  TRY(sync(Site::current()));
  start_logging();
  return {};
}

Result<std::vector<StoreFlaw>> EmbeddedStore::scrub(std::uint8_t part, bool repair) {
  TRY(check_running());
  const Mutex::Lock lock(scrubbing_);
  std::vector<StoreFlaw> flaws;
  if (part == 0 && !log_.skipped_damage().empty())
    flaws.push_back({"damaged_log", log_.skipped_damage() + "; what it has lost is given up", true});
  if (part == 0 && repair) TRY(tolerate(Errc::no_space, convert()));
  if (part == 0) TRY(check_records(repair, flaws));
  const Result<void> recounted = recount_chunks(part, repair, flaws);
  recount_.reset();
  untidy_ = true;
  written_.wake_all();
  TRY(recounted);
  TRY(sync(Site::current()));
  return flaws;
}

// An object whose record goes is then simply lost, which the layers above find and mend.
Result<void> EmbeddedStore::check_records(bool repair, std::vector<StoreFlaw>& flaws) {
  const auto drop = [&](const std::string& key) {
    flaws.push_back({"damaged_record", fmt::format("the key {:?} of the embedded store", key), repair});
    if (repair) kv_.erase(key);
  };
  const Version began = records_.meta().last_version;
  std::vector<std::uint64_t> numbers;
  TRY(walk(kv_, "O", [&](const std::string& key, std::string value) -> Result<void> {
    const Result<ObjectRecord> record = records_.decode<ObjectRecord>(key, std::move(value));
    if (record && key.starts_with(ObjectRecord::prefix_of(Pool::index))) numbers.push_back(record->number);
    if (failed_with(record, Errc::corrupt)) drop(key);
    return tolerate(Errc::corrupt, record);
  }));
  std::ranges::sort(numbers);

  std::set<std::uint64_t> lost;
  return walk(kv_, "", [&](const std::string& key, const std::string&) -> Result<void> {
    if (key == Meta::key || key == LogAnchor::key || key.starts_with('O') || Payloads::could_be_own(key))
      return {};
    const std::optional<std::uint64_t> owner = key.starts_with('K') ? owner_of_entry(key) : std::nullopt;
    if (!owner || *owner > records_.meta().last_version) {
      drop(key);
    } else if (*owner <= began && !std::ranges::binary_search(numbers, *owner)) {
      if (lost.insert(*owner).second)
        flaws.push_back({"damaged_record", "the keys of an object that is lost", repair});
      if (repair) kv_.erase(key);
    }
    return {};
  });
}

void EmbeddedStore::Recount::note(const std::vector<Address>& addresses, bool added) {
  for (const Address& address : addresses) {
    if (address.part() == part) uses[address] += added ? 1 : -1;
  }
}

Result<void> EmbeddedStore::recount_chunks(std::uint8_t part, bool repair, std::vector<StoreFlaw>& flaws) {
  Recount& recount = recount_.emplace(Recount{.part = part});
  TRY(walk(kv_, "O", [&](const std::string& key, std::string value) -> Result<void> {
    const Result<ObjectRecord> record = records_.decode<ObjectRecord>(key, std::move(value));
    if (record) recount.note(record->chunks, true);
    recount.passed = key;
    return tolerate(Errc::corrupt, record);
  }));
  recount.passed = "P";  // All objects.
  return payloads_.reconcile(part, recount.uses, repair, flaws);
}

}  // namespace restante::embedded
