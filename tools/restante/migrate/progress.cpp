#include "tools/restante/migrate/progress.h"

#include <fmt/format.h>
#include <sysexits.h>

#include <iostream>

#include "io/counted.h"
#include "tools/restante/commands/commands.h"
#include "tools/restante/commands/terminal.h"

namespace restante::program {
namespace {

constexpr std::size_t most_names_in_summary = 50;
constexpr std::uint64_t bar_width = 20;

}  // namespace

std::string about(std::chrono::seconds time) {
  if (time < 2min) return fmt::format("{} s", time.count());
  return time < 1h ? fmt::format("{} min", time / 1min)
                   : fmt::format("{} h {} min", time / 1h, time % 1h / 1min);
}

std::string size_text(std::uint64_t bytes) {
  constexpr std::string_view units = "KMGT";
  std::size_t unit = 0;
  while (unit + 1 < units.size() && bytes >> (10 * (unit + 2)) > 0) ++unit;
  return fmt::format("{:.1f} {}iB",
                     static_cast<double>(bytes) / static_cast<double>(1ULL << (10 * (unit + 1))),
                     units[unit]);
}

void PrintedMove::begin(std::uint64_t accounts) {
  accounts_ = accounts;
  began_ = deadline_in(0s);
}

void PrintedMove::hear(const std::string& account, const transfer::Report::Remark& remark) {
  std::string line = remark.is_failure ? "" : "note: ";
  for (const std::string& part : {account, remark.place}) line += part.empty() ? "" : part + ": ";
  failures_ += remark.is_failure ? 1 : 0;
  show_progress("");
  complain({.message = as_column(line + remark.text)}, EX_OK);
}

void PrintedMove::add_progress(const transfer::Report::Counts& more) {
  counts_.copied += more.copied;
  counts_.bytes += more.bytes;
  counts_.reflagged += more.reflagged;
  counts_.expunged += more.expunged;
  show_bar();
}

void PrintedMove::end_account(const std::string& account, bool is_whole) {
  ++ended_;
  if (!is_whole && ++incomplete_ <= most_names_in_summary) first_incomplete_.push_back(account);
  show_bar();
}

void PrintedMove::give_verdict(const std::string& account, const std::string& objection) {
  ++(objection.empty() ? safe_ : unsafe_);
  show_progress("");
  std::cout << as_column(account) << (objection.empty() ? "\tsafe" : "\tnot safe: ") << as_column(objection)
            << '\n'
            << std::flush;
}

void PrintedMove::show_bar() {
  const Instant now = deadline_in(0s);
  if (now < next_bar_) return;
  next_bar_ = now + 200ms;
  const auto spent = std::chrono::ceil<std::chrono::seconds>(now - began_);
  const std::string left = ended_ == 0 ? ""
                                       : ", about " +
                                             about(spent * static_cast<std::int64_t>(accounts_ - ended_) /
                                                   static_cast<std::int64_t>(ended_)) +
                                             " left";
  show_progress(fmt::format("[{:<{}}] {}/{} accounts, {}{}", std::string(bar_width * ended_ / accounts_, '#'),
                            bar_width, ended_, accounts_, size_text(counts_.bytes), left));
}

void PrintedMove::print_summary() const {
  show_progress("");
  std::cout << fmt::format("{}, {} copied ({}), {} with new flags, {} expunged, {}\n",
                           counted(ended_, "account"), counted(counts_.copied, "message"),
                           size_text(counts_.bytes), counts_.reflagged, counts_.expunged,
                           counted(failures_, "failure"));
  if (incomplete_ > 0) {
    std::cout << as_column(fmt::format("{} not come whole: {}{}",
                                       counted(incomplete_, "account has", "accounts have"),
                                       fmt::join(first_incomplete_, " "),
                                       incomplete_ > first_incomplete_.size() ? " and more" : ""))
              << '\n';
  }
  if (safe_ + unsafe_ > 0)
    std::cout << fmt::format("{} of {} safe to switch\n", safe_,
                             counted(safe_ + unsafe_, "account is", "accounts are"));
}

}  // namespace restante::program
