#pragma once

#include <fmt/format.h>

#include "core/sieve/filter.h"
#include "tests/support/results.h"

namespace restante::sieve {

// Scripts on one message, for kim@example.org. Each may use every extension without asking for it.
struct Trial final : Host {
  static std::string with_requirements(std::string_view text) {
    Capabilities all = Language::for_users().capabilities;
    all.erase(text.contains(":low") ? "enotify" : "notify");
    all.erase("imap4flags");  // Its forerunner brings it along.
    return fmt::format("require [\"{}\"];\n{}", fmt::join(all, "\", \""), text);
  }

  static Link link(const std::string& name, std::string_view text) {
    const Compiled compiled = compile(name, with_requirements(text));
    return compiled ? Link(*compiled) : std::unexpected(text_of(compiled.error()));
  }

  Outcome run(std::initializer_list<std::string_view> texts) {
    std::vector<Link> scripts;
    for (const std::string_view text : texts) scripts.push_back(link("s", text));
    ContentInMemory content(message);
    return filter(scripts, *Message::open(content, "").value(), situation, options, *this).value();
  }

  // Such as "fileinto Work \Seen; keep", after any error.
  std::string actions(std::initializer_list<std::string_view> texts) {
    const Outcome outcome = run(texts);
    std::vector<std::string> all;
    if (!outcome.error.empty()) all.push_back(outcome.error);
    for (const Action& action : outcome.actions) {
      std::string& text = all.emplace_back(name_of(action.kind));
      const Filing filing = action.filing.value_or(Filing());
      for (const auto& words :
           {std::vector{filing.mailbox}, filing.flags, action.recipients, std::vector{action.withheld}}) {
        for (const std::string& word : words) text += word.empty() ? "" : ' ' + word;
      }
    }
    return fmt::to_string(fmt::join(all, "; "));
  }

  // "true", "false" or the error.
  std::string test(std::string_view test) {
    const std::string done = actions({fmt::format("if {} {{ discard; }}", test)});
    if (done == "discard") return "true";
    return done == "keep" ? "false" : done;
  }

  Result<std::shared_ptr<const Script>> find_script(const std::string& name, bool /*is_global*/) override {
    return included.contains(name) ? included.at(name).value() : nullptr;
  }
  Result<bool> has_mailbox(const Filing& wanted) override {
    return wanted.mailbox == "Work" || wanted.special_use == "\\Junk";
  }
  Result<bool> has_seen(const std::string& key) override { return seen.contains(key); }
  Result<bool> may_send_as(const std::string& address) override { return address == "k@example.org"; }

  std::string message =
      "From: Ann <ann+x@Example.net>\r\nTo: kim@example.org, lee@example.org\r\nMessage-ID: "
      "<1@example.net>\r\n"
      "Subject: =?iso-8859-1?Q?Gr=FC=DFe?= [list]\r\n\tagain\r\nDate: Mon, 4 Mar 2024 23:30:00 -0200\r\n"
      "X-Score: 3.5 of 5\r\nContent-Type: multipart/mixed; boundary=b\r\n\r\n"
      "--b\r\nContent-Type: text/html; charset=iso-8859-1\r\n\r\n<p>sch\xf6n</p>\r\n"
      "--b\r\nContent-Type: application/pdf; name=\"a.pdf\"\r\nContent-Transfer-Encoding: "
      "base64\r\n\r\nJVBERg==\r\n--b--\r\n";
  Situation situation{
      .sender = "ann@example.net", .recipient = "kim@example.org", .hostname = "mx.example.org", .id = "7"};
  Options options;
  std::map<std::string, Link> included;
  std::set<std::string> seen;
};

}  // namespace restante::sieve
