#include "core/delivery/quota_warning_text.h"

#include <fmt/core.h>

#include "core/wire/dates.h"
#include "io/counted.h"
#include "io/size_in_words.h"

namespace restante::delivery {

// The account's name stays out of the header, since it need not be an address.
std::string QuotaWarningText::as_mail() const {
  std::string text = fmt::format(
      "From: Mail store <MAILER-DAEMON@{0}>\r\nSubject: Your mailbox has reached {1}% of its quota\r\n"
      "Date: {2}\r\nMessage-ID: <{3}@{0}>\r\nAuto-Submitted: auto-generated\r\nMIME-Version: 1.0\r\n"
      "Content-Type: text/plain; charset=utf-8\r\nContent-Transfer-Encoding: 8bit\r\n\r\n"
      "The account {4} uses\r\n\r\n",
      hostname, level, wire::header_date_time(wire::DateTime::at(date)), id.hex(), user);
  if (quota.bytes > 0)
    text += fmt::format("    {} of {}\r\n", size_in_words(used.bytes), size_in_words(quota.bytes));
  if (quota.messages > 0)
    text += fmt::format("    {} of {}\r\n", used.messages, counted(quota.messages, "message"));
  return text +
         "\r\nOnce it is full, new mail goes back to its senders. To make room, delete\r\n"
         "mail that you no longer need, and then empty the Trash.\r\n";
}

}  // namespace restante::delivery
