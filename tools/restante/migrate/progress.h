#pragma once

#include "core/migrate/site_move.h"

namespace restante::program {

// Prints remarks and verdicts as they come, a progress bar on a terminal, and a summary at the end.
class PrintedMove final : public migrate::Watcher {
 public:
  void begin(std::uint64_t accounts);

  void hear(const std::string& account, const transfer::Report::Remark& remark) override;
  void add_progress(const transfer::Report::Counts& more) override;
  void end_account(const std::string& account, bool is_whole) override;
  void give_verdict(const std::string& account, const std::string& objection) override;

  void print_summary() const;
  bool has_failures() const { return failures_ > 0 || unsafe_ > 0; }

 private:
  void show_bar();

  Instant began_;
  Instant next_bar_;
  std::uint64_t accounts_ = 0;
  std::uint64_t ended_ = 0;
  std::uint64_t failures_ = 0;
  std::uint64_t incomplete_ = 0;
  std::vector<std::string> first_incomplete_;
  std::uint64_t safe_ = 0;
  std::uint64_t unsafe_ = 0;
  transfer::Report::Counts counts_;
};

std::string about(std::chrono::seconds time);  // Such as "3 h 20 min".
std::string size_text(std::uint64_t bytes);    // Such as "1.5 GiB".

}  // namespace restante::program
