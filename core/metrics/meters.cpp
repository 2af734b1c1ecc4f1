#include "core/metrics/meters.h"

#include <prometheus/counter.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

namespace restante::metrics {
namespace {

using prometheus::Counter;
using prometheus::Family;
using prometheus::Histogram;

constexpr std::array call_names = {"read", "write", "sync", "lock", "watch", "notify", "list"};

double in_seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

Histogram& histogram(Family<Histogram>& family, const prometheus::Labels& labels) {
  return family.Add(labels,
                    Histogram::BucketBoundaries(Distribution::bounds.begin(), Distribution::bounds.end()));
}

Distribution sum_of(const Family<Histogram>& family) {
  Distribution sum;
  for (const prometheus::MetricFamily& collected : family.Collect()) {
    for (const prometheus::ClientMetric& metric : collected.metric) {
      std::uint64_t below = 0;
      for (std::size_t i = 0; const auto& bucket : metric.histogram.bucket)
        sum.buckets.at(i++) += bucket.cumulative_count - std::exchange(below, bucket.cumulative_count);
    }
  }
  return sum;
}

void add(Counter& counter, std::uint64_t amount) {
  if (amount > 0) counter.Increment(static_cast<double>(amount));
}

}  // namespace

// Every series but those of the IMAP commands exists from the start, so a zero can be told from no answer.
struct Meters::Families {
  struct OfCall {
    Counter& operations;
    Counter& failures;
    Histogram& seconds;
  };

  Family<Counter>& counters(const std::string& name, const std::string& help) {
    return prometheus::BuildCounter().Name("restante_" + name).Help(help).Register(registry);
  }
  Family<Histogram>& histograms(const std::string& name, const std::string& help) {
    return prometheus::BuildHistogram().Name("restante_" + name).Help(help).Register(registry);
  }
  std::vector<OfCall> of_each_call() {
    auto& operations = counters("object_operations_total", "Operations on the object store");
    auto& failures = counters("object_failures_total", "Operations that the store could not carry out");
    auto& seconds = histograms("object_call_seconds", "For one batch of operations");
    std::vector<OfCall> all;
    all.reserve(call_names.size());
    for (const char* name : call_names) {
      const prometheus::Labels labels{{"call", name}};
      all.push_back({operations.Add(labels), failures.Add(labels), histogram(seconds, labels)});
    }
    return all;
  }

  prometheus::Registry registry;
  std::vector<OfCall> calls = of_each_call();
  Counter& conflicts = counters("object_conflicts_total", "Writes whose guard a rival had overtaken").Add({});
  Counter& listings = counters("pool_listings_total", "Pages of a pool's listing").Add({});
  Family<Counter>& deliveries = counters("deliveries_total", "Answers to LMTP recipients after the data");
  Counter& saved = deliveries.Add({{"outcome", "saved"}});
  Counter& not_saved = deliveries.Add({{"outcome", "failed"}});
  Counter& over_quota = deliveries.Add({{"outcome", "over_quota"}});
  Family<Counter>& refused_logins =
      counters("logins_refused_total", "But for those that an outage has failed");
  Counter& denied_logins = refused_logins.Add({{"reason", "denied"}});
  Counter& throttled_logins = refused_logins.Add({{"reason", "throttled"}});
  Counter& bytes = counters("delivered_bytes_total", "Of the messages that were saved").Add({});
  Family<Histogram>& delivery_times = histograms("delivery_seconds", "From the last byte to the answer");
  Histogram& delivery_seconds = histogram(delivery_times, {});
  Family<Histogram>& commands = histograms("imap_command_seconds", "Of each command but IDLE");
};

Meters::Meters() : families_(std::make_unique<Families>()) {}
Meters::~Meters() = default;

void Meters::note_store_call(StoreCall call, const Outcomes& operations, Duration taken) {
  const Families::OfCall& series = families_->calls.at(std::to_underlying(call));
  add(series.operations, operations.all);
  add(series.failures, operations.failures);
  add(families_->conflicts, operations.conflicts);
  if (call == StoreCall::list) add(families_->listings, operations.all);
  series.seconds.Observe(in_seconds(taken));
}

void Meters::note_delivery(const Outcomes& outcomes, std::uint64_t bytes, Duration taken) {
  const std::uint64_t saved = outcomes.all - outcomes.failures - outcomes.over_quota;
  add(families_->saved, saved);
  add(families_->over_quota, outcomes.over_quota);
  add(families_->not_saved, outcomes.failures);
  add(families_->bytes, bytes * saved);
  families_->delivery_seconds.Observe(in_seconds(taken));
}

void Meters::note_imap_command(std::string_view name, Duration taken) {
  histogram(families_->commands, {{"command", std::string(name)}}).Observe(in_seconds(taken));
}

void Meters::note_refused_login(bool is_throttled) {
  add(is_throttled ? families_->throttled_logins : families_->denied_logins, 1);
}

Meters::Totals Meters::totals() const {
  Totals totals{sum_of(families_->delivery_times), sum_of(families_->commands)};
  totals.delivered = static_cast<std::uint64_t>(families_->saved.Value());
  for (const StoreCall call : {StoreCall::read, StoreCall::write}) {
    totals.object_operations +=
        static_cast<std::uint64_t>(families_->calls.at(std::to_underlying(call)).operations.Value());
  }
  return totals;
}

std::string Meters::prometheus_text(std::span<const Gauge> gauges) const {
  std::vector<prometheus::MetricFamily> all = families_->registry.Collect();
  for (const Gauge& gauge : gauges) {
    const std::string name = "restante_" + std::string(gauge.name);
    if (all.back().name != name)
      all.push_back({name, std::string(gauge.help), prometheus::MetricType::Gauge});
    prometheus::ClientMetric& metric = all.back().metric.emplace_back();
    metric.gauge.value = gauge.value;
    for (const auto& [label, value] : gauge.labels) metric.label.push_back({label, value});
  }
  return prometheus::TextSerializer().Serialize(all);
}

}  // namespace restante::metrics
