#pragma once

#include <chrono>
#include <memory>
#include <optional>

#include "core/sieve/header.h"
#include "core/sieve/syntax.h"
#include "io/text.h"

namespace restante::sieve {

// Where a copy is to go. The first of these that names a mailbox counts.
struct Filing {
  bool is_inbox() const {
    return mailbox_id.empty() && special_use.empty() && equals_ignoring_case(mailbox, "INBOX");
  }

  std::string mailbox_id;
  std::string special_use;  // Such as "\Junk".
  std::string mailbox;      // As the user's clients show it. Empty for a keep.
  bool creates = false;
  std::vector<std::string> flags;
};

// Something that is to be remembered for a time.
struct Mark {
  std::string key;
  std::chrono::seconds period{};
};

struct Action {
  enum class Kind : std::uint8_t { keep, fileinto, discard, redirect, reject, vacation, notify, pipe };

  bool stores() const { return kind == Kind::keep || kind == Kind::fileinto; }

  Kind kind = Kind::keep;
  std::string place;                 // Its script, line and column. Empty for the implicit keep.
  bool is_from_last_script = false;  // Of those that have run. Only that one can have cancelled the keep.
  HeaderBytes header;                // Of the message, as it was then.
  std::optional<Filing> filing;      // Of the message, or of a copy of the mail that is sent.

  // For a redirect, a vacation reply and a notification.
  std::string sender;
  std::vector<std::string> recipients;
  std::optional<Mark> once;  // It is not sent again while this is remembered.
  std::string withheld;      // Why it is not to be sent at all.

  std::string text;                  // The whole reply or notification, or the reason of a reject.
  std::vector<std::string> program;  // Its name and arguments.
  // For denotify.
  std::string id;
  std::string importance;
};

std::string_view name_of(Action::Kind kind);

// Whoever sends a redirect adds this field, with the user's address. Dovecot's has the same name.
inline constexpr std::string_view redirect_field = "X-Sieve-Redirected-From";

struct Outcome {
  struct Step {
    std::string place;
    std::string_view test;
    bool is_true = false;
    std::optional<std::string> note;  // Of debug_log, which is no test.
  };

  std::vector<Action> actions;
  std::vector<Mark> seen;  // For `duplicate`, but only once all the actions have been carried out.
  std::string error;       // Of a script that has failed. Then its actions are left out, and there is a keep.
  std::vector<Step> trace;         // If that was asked for.
  std::vector<std::string> flags;  // As the scripts have left them.
};

}  // namespace restante::sieve
