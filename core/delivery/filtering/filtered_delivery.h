#pragma once

#include "core/delivery/service.h"
#include "core/sieve/filter.h"

namespace restante::delivery {

// One user's share of a message that has arrived in full.
struct Arrival {
  mail::User user;
  std::optional<std::string> sender;  // Else that of its Return-Path.
  std::string recipient;
  std::string id;
  std::string trace;  // The fields that go before it.
  mail::HistoryEvent event;
};

// Whether the mail for that address of an account is for deliver_filtered(). If it is not, it is for the
// INBOX.
bool is_filtered(const FilterOptions& options, std::string_view recipient, const mail::AccountHeader& header);

// Runs the scripts and does what they say. Returns the UID of the first copy, or 0 if they want none. It has
// the errors of mail::Upload::commit(), and Refusal::rejected.
Result<mail::Uid> deliver_filtered(const Service& service, const Arrival& arrival, sieve::Content& content);

// What that would decide, with a trace, and with `instead` in place of the user's script. It changes nothing.
Result<sieve::Outcome> try_filters(const Service& service, const Arrival& arrival, sieve::Content& content,
                                   const std::optional<sieve::Link>& instead);

std::optional<std::string> return_path_of(const sieve::Message& message);

}  // namespace restante::delivery
