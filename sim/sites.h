#pragma once

#include <map>
#include <set>
#include <string>

#include "io/result.h"

namespace restante::sim {

// The lines that asked for a sync or a guard during a run, each as FOLDER/FILE:LINE. One of them can be
// ignored, which plants a bug without a switch in the logic.
class Sites {
 public:
  explicit Sites(std::string ignored) : ignored_(std::move(ignored)) {}

  bool honour_sync(const Site& site) { return honour(site, syncs_); }
  bool honour_guard(const Site& site) { return honour(site, guards_); }

  const std::set<std::string>& syncs() const { return syncs_; }
  const std::set<std::string>& guards() const { return guards_; }

 private:
  bool honour(const Site& site, std::set<std::string>& seen);

  std::string ignored_;
  std::set<std::string> syncs_;
  std::set<std::string> guards_;
  std::map<std::tuple<const char*, std::uint32_t, const void*>, bool>
      verdicts_;  // So that each is named once.
};

}  // namespace restante::sim
