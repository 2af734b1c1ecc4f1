#include "core/migrate/dovecot/uidls.h"

#include "io/text.h"

namespace restante::migrate::dovecot {
namespace {

constexpr int max_attempts = 3;
constexpr std::size_t longest_uidl = 255;

struct Entry {
  bool operator==(const Entry&) const = default;

  mail::Uid uid = 0;
  std::uint32_t order = 0;  // That POP3 lists it in, before its UID counts.
  std::string uidl;         // If it has one stored.
};

Result<std::vector<Entry>> list_inbox(Tools& tools, const Arguments& options, const std::string& user) {
  std::vector<Entry> entries;
  const Arguments fetch{"-f", "tab", "fetch", "-u", user, "uid pop3.order pop3.uidl", "mailbox", "INBOX"};
  TRY(tools.for_each_line(Arguments{"doveadm"} + options + fetch, [&](std::string_view line) -> Result<void> {
    const std::optional<mail::Uid> uid = parse_number<mail::Uid>(take_until(line, '\t'));
    const std::uint32_t order = parse_number<std::uint32_t>(take_until(line, '\t')).value_or(UINT32_MAX);
    if (uid) entries.push_back({*uid, order, std::string(line)});
    return {};
  }));
  std::ranges::stable_sort(entries, {}, &Entry::order);
  return entries;
}

// The session changes no flag, hides no message and waits for no other.
Result<std::vector<std::string>> ask_pop3(Tools& tools, const Settings& settings, const Arguments& options,
                                          const std::string& user) {
  const Arguments own{"-o", "pop3_no_flag_updates=yes",
                      "-o", "pop3_deleted_flag=",
                      "-o", "pop3_lock_session=no",
                      "-o", "pop3_save_uidl=no",
                      "-u", user};
  std::vector<std::string> uidls;
  TRY(tools.for_each_line(
      Arguments{settings.get("libexec_dir") + "/pop3"} + options + own,
      [&](std::string_view line) -> Result<void> {
        if (line.starts_with("-ERR")) return fail(Errc::io, "Dovecot's POP3 says " + std::string(line));
        if (parse_number<std::uint32_t>(take_until(line, ' '))) uidls.emplace_back(line);
        return {};
      },
      "UIDL\r\nQUIT\r\n"));
  return uidls;
}

std::map<mail::Uid, std::string> by_uid(const std::vector<Entry>& entries) {
  std::map<mail::Uid, std::string> uidls;
  for (const Entry& it : entries) {
    if (!it.uidl.empty() && it.uidl.size() <= longest_uidl && std::ranges::none_of(it.uidl, is_control))
      uidls[it.uid] = it.uidl;
  }
  return uidls;
}

}  // namespace

// POP3 does not tell UIDs, so its list is paired with one that was the same before and after it.
Result<std::map<mail::Uid, std::string>> read_uidls(Tools& tools, const Settings& settings,
                                                    const Arguments& options, const std::string& user) {
  std::vector<Entry> entries = TRY(list_inbox(tools, options, user));
  if (settings.get("pop3_uidl_format") == "%08Xu%08Xv" && !settings.is_on("pop3_reuse_xuidl"))
    return by_uid(entries);
  for (int attempt = 0; attempt < max_attempts; ++attempt) {
    const std::vector<std::string> uidls = TRY(ask_pop3(tools, settings, options, user));
    std::vector<Entry> after = TRY(list_inbox(tools, options, user));
    if (std::exchange(entries, after) != after || uidls.size() != after.size()) continue;
    for (std::size_t i = 0; i < uidls.size(); ++i) after[i].uidl = uidls[i];
    return by_uid(after);
  }
  return fail(Errc::busy, "it keeps changing while its UIDLs are read; run it again");
}

}  // namespace restante::migrate::dovecot
