#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/coord/salvage.h"
#include "core/mail/account/account.h"
#include "core/mail/history/event.h"

// Who has done what in an account. An event is noted in a write to the account that its change makes anyway,
// and waits there under "ev/". From time to time the waiting events become one compressed page of the object
// "history".
namespace restante::mail {

inline constexpr const char* waiting_events = "ev/";
std::string key_of(const HistoryEvent& event);
ObjectId history_object(const AccountId& account);
std::string bare_message_id(std::string_view value);  // Without its brackets, as events have it.

// For an event that has no write to ride in. Deferred, like all writes here.
Result<void> note_event(Account& account, const HistoryEvent& event);
// For an operator's command on an account, which has to work on a full or damaged store too. Durable on
// success.
Result<void> note_command(Account& account, const std::string& name);
// The same as the first, unless it has been noted within the hour in all but its session and time.
Result<void> note_unless_repeated(Account& account, const HistoryEvent& event);

// Each event once, about in the order of their times. Errc::corrupt, after the rest, if some are damaged.
Result<void> visit_history(Account& account, const std::function<void(const HistoryEvent&)>& visit);

// Its object, which a full Ceph pool would not. Fine if it exists.
Result<void> create_history(Account& account);
// Makes a page of the waiting events, and drops the oldest pages of a history that is too large. Anyone may,
// at any time.
Result<void> archive_history(Account& account);
// Drops what is older than Limits::history_time, unless the account is on hold.
Result<void> trim_history(Account& account);
// Lets `amend` change each event. It returns false for one that is to go, and may be called again for it.
Result<void> rewrite_history(Account& account, const std::function<bool(HistoryEvent&)>& amend);

// For a backup: the whole history, as pages. And for its restore, which adds them if they are older than all
// there is.
Result<std::vector<std::string>> read_history_pages(Account& account);
Result<void> add_history_pages(Account& account, const std::vector<std::string>& pages);

Result<void> inspect_history(Account& account);  // Errc::corrupt if it is damaged or lost.
Result<void> mend_history(Account& account);     // Keeps the sound pages.

}  // namespace restante::mail
