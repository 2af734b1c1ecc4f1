#include "core/sieve/patterns.h"

#include <re2/re2.h>

#include <cstring>

#include "core/sieve/posix_regex.h"
#include "core/sieve/strings.h"

namespace restante::sieve {

Result<Regex> Regex::compile(std::string_view pattern, bool ignores_case) {
  constexpr std::size_t longest = 8192;
  if (pattern.size() > longest) return fail(Errc::invalid, "a regular expression has at most 8192 bytes");
  re2::RE2::Options options(re2::RE2::POSIX);
  options.set_encoding(re2::RE2::Options::EncodingLatin1);
  options.set_log_errors(false);
  options.set_max_mem(most_memory);
  options.set_case_sensitive(!ignores_case);
  options.set_dot_nl(true);
  options.set_one_line(true);
  options.set_perl_classes(true);  // As the GNU library has them.
  options.set_word_boundary(true);
  Regex regex;
  regex.compiled_ = std::make_shared<re2::RE2>(in_re2_syntax(pattern, ignores_case), options);
  if (regex.compiled_->ok()) return regex;
  std::string_view why = regex.compiled_->error();
  return fail(Errc::invalid,
              shown(pattern) + " is no regular expression: " + std::string(take_until(why, ':')));
}

std::uint64_t Regex::work_per_byte() const {
  return 2 + static_cast<std::uint64_t>(compiled_->ProgramSize()) / 8;
}

std::size_t Regex::group_count() const {
  return static_cast<std::size_t>(compiled_->NumberOfCapturingGroups());
}

// The byte at an inner edge is only context, so that "^" and "$" do not match there.
bool Regex::is_in(const Window& window, std::vector<std::string>* groups) const {
  std::vector<re2::StringPiece> found(groups == nullptr ? 0 : std::min(group_count() + 1, match_values));
  if (!compiled_->Match({window.text.data(), window.text.size()}, window.offset == 0 ? 0 : 1,
                        window.text.size() - (window.is_last ? 0 : 1), re2::RE2::UNANCHORED, found.data(),
                        static_cast<int>(found.size())))
    return false;
  for (const re2::StringPiece& group : found) groups->emplace_back(group.begin(), group.end());
  return true;
}

std::size_t find_bytes(std::string_view text, std::string_view wanted, std::size_t from) {
  if (wanted.empty()) return from;
  if (from >= text.size()) return std::string_view::npos;
  const void* found = ::memmem(&text[from], text.size() - from, wanted.data(), wanted.size());
  return found == nullptr ? std::string_view::npos
                          : static_cast<std::size_t>(static_cast<const char*>(found) - text.data());
}

Glob::Glob(std::string_view pattern) : segments_(1) {
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] == '*') {
      segments_.emplace_back();
      continue;
    }
    Segment& segment = segments_.back();
    segment.is_wild.push_back(pattern[i] == '?');
    segment.has_wild = segment.has_wild || pattern[i] == '?';
    if (pattern[i] == '\\' && i + 1 < pattern.size()) ++i;
    segment.bytes += pattern[i];
    if (segment.has_wild) work_per_byte_ = std::max<std::uint64_t>(work_per_byte_, segment.bytes.size() / 2);
  }
}

bool Glob::Segment::fits(std::string_view text, std::size_t at) const {
  if (at + bytes.size() > text.size()) return false;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    if (text[at + i] != bytes[i] && !is_wild[i]) return false;
  }
  return true;
}

std::size_t Glob::Segment::find(std::string_view text, std::size_t from) const {
  if (!has_wild) return find_bytes(text, bytes, from);
  for (; from + bytes.size() <= text.size(); ++from) {
    if (fits(text, from)) return from;
  }
  return std::string_view::npos;
}

// The first segment begins the text, and the last one ends it. For the others, the earliest place is best.
std::size_t Glob::place_next(const Window& window) const {
  const Segment& segment = segments_[ends_.size()];
  const std::size_t from = ends_.empty() ? 0 : ends_.back() - std::min(ends_.back(), window.offset);
  const bool is_final = ends_.size() + 1 == segments_.size();
  if (!ends_.empty() && !is_final) return segment.find(window.text, from);
  if (is_final && (!window.is_last || from + segment.bytes.size() > window.text.size()))
    return std::string_view::npos;
  const std::size_t at = is_final ? window.text.size() - segment.bytes.size() : 0;
  if (ends_.empty() && window.offset + at > 0) return std::string_view::npos;
  return segment.fits(window.text, at) ? at : std::string_view::npos;
}

bool Glob::matches(const Window& window) {
  if (window.offset == 0) ends_.clear();
  while (ends_.size() < segments_.size()) {
    const std::size_t at = place_next(window);
    if (at == std::string_view::npos) return false;
    ends_.push_back(window.offset + at + segments_[ends_.size()].bytes.size());
  }
  return true;
}

std::vector<std::string> Glob::wildcards_in(std::string_view original) const {
  std::vector<std::string> taken{std::string(original)};
  for (std::size_t i = 0; i < segments_.size() && taken.size() < match_values; ++i) {
    const std::size_t start = ends_[i] - segments_[i].bytes.size();
    if (i > 0) taken.emplace_back(original.substr(ends_[i - 1], start - ends_[i - 1]));
    for (std::size_t at = 0; at < segments_[i].bytes.size() && taken.size() < match_values; ++at) {
      if (segments_[i].is_wild[at]) taken.emplace_back(original.substr(start + at, 1));
    }
  }
  return taken;
}

}  // namespace restante::sieve
