#include "scenarios/checks/filtered_mail.h"

#include "io/text.h"
#include "scenarios/scenario.h"

namespace restante::scenarios {
namespace {

using Rule = FilteredLetter::Rule;

constexpr std::array rule_names{"keep", "copies", "redirect", "forward", "list", "reject"};

// 0 if no script has filed it.
std::uint32_t version_in(const mail::Flags& flags) {
  return flags.keywords.empty() ? 0
                                : parse_number<std::uint32_t>(flags.keywords.front().substr(1)).value_or(0);
}

Result<void> judge_copy(const FilteredLetter& it, std::uint64_t letter, const FilteredLetter::Copy& copy) {
  if (!copy.flags) return {};
  const std::uint32_t version = version_in(*copy.flags);
  const bool may_be_kept_instead = version == 0 && (it.rule == Rule::redirect || it.rule == Rule::list);
  if (it.outdated.contains(version) && !may_be_kept_instead)
    return violation("letter {} is filtered by version {}, which had been replaced", letter, version);
  const bool is_named = copy.mailbox == "A" || copy.mailbox == "B";
  if (is_named && (copy.flags->keywords.size() != 2 || !copy.flags->has(copy.mailbox)))
    return violation("letter {} has the flags {} in {}", letter, copy.flags->text(), copy.mailbox);
  if (is_named != (it.rule == Rule::copies && version > 0))
    return violation("letter {} is in {}", letter, copy.mailbox);
  return {};
}

Result<void> judge_places(const FilteredLetter& it, std::uint64_t letter) {
  const auto count = [&](std::string_view mailbox) {
    return static_cast<std::uint32_t>(std::ranges::count(it.copies, mailbox, &FilteredLetter::Copy::mailbox));
  };
  if (it.answer == 250 && it.copies.empty() && (it.rule != Rule::redirect || !it.is_relayed))
    return violation("letter {} is lost", letter);
  if (count("A") != count("B")) return violation("letter {} has only some of its copies", letter);
  // A failed redirect comes back twice if the user removes it at just the wrong time.
  if (it.rule != Rule::redirect && count("A") + count("Lists") + count("INBOX") > it.attempts)
    return violation("letter {} has more copies than attempts", letter);
  if (!it.outdated.contains(0)) return {};
  if ((it.answer == 550) != (it.rule == Rule::reject) || (it.rule == Rule::reject && !it.copies.empty()))
    return violation("letter {} gets the answer {}, and {} copies", letter, it.answer, it.copies.size());
  if (it.rule == Rule::copies && count("A") == 0) return violation("letter {} is not filed", letter);
  if (it.rule == Rule::list && it.had_list && count(*it.had_list ? "Lists" : "INBOX") == 0)
    return violation("letter {} is filed by an outdated list of mailboxes", letter);
  if ((it.rule == Rule::redirect || it.rule == Rule::forward) && it.redirects.empty())
    return violation("letter {} is never redirected", letter);
  return {};
}

}  // namespace

std::string FilteredLetter::script(std::uint32_t version, bool drops_duplicates) {
  return fmt::format(
      R"(require ["fileinto", "imap4flags", "variables", "copy", "reject", "vacation", "duplicate"];
if allof ({1}, duplicate :seconds 604800) {{ discard; stop; }}
addflag "v{0}";
if header :matches "Message-ID" "<*@*" {{ set "to" "${{1}}.{0}@far.example"; }}
if header :is "X-Rule" "reject" {{ reject "No"; stop; }}
if header :is "X-Rule" "copies" {{ fileinto :flags "v{0} A" "A"; fileinto :flags "v{0} B" "B"; }}
if header :is "X-Rule" "redirect" {{ redirect "${{to}}"; }}
if header :is "X-Rule" "forward" {{ redirect :copy "${{to}}"; }}
if header :is "X-Rule" "list" {{ fileinto "Lists"; }}
if exists "To" {{ vacation :days 300 "Away"; }}
)",
      version, drops_duplicates);
}

std::string FilteredLetter::redirect_address(std::uint64_t letter, std::uint32_t version) {
  return fmt::format("{}.{}@far.example", letter, version);
}

// Mail without a sender gets no reply, so nothing but the write of its copy checks the server's cache.
std::string FilteredLetter::fields(std::uint64_t letter) const {
  return fmt::format("Message-ID: <{}@example.org>\r\n{}X-Rule: {}\r\n", letter,
                     sender.empty() ? "" : "To: kim@example.net\r\n",
                     rule_names.at(std::to_underlying(rule)));
}

Result<void> FilteredLetter::judge(std::uint64_t letter) const {
  for (const Copy& copy : copies) TRY(judge_copy(*this, letter, copy));
  for (const auto& [version, count] : redirects) {
    if (count > 1) return violation("letter {} is redirected {} times", letter, count);
    if (outdated.contains(version))
      return violation("letter {} is redirected by version {}, which had been replaced", letter, version);
  }
  return judge_places(*this, letter);
}

}  // namespace restante::scenarios
