#pragma once

#include "core/access/query/text_conditions.h"
#include "core/mime/summary.h"

namespace restante::access {

// When it was written, or else when it came.
wire::DateTime sent_date(const mail::Message& message, const mime::Summary& summary);

// Evaluates a filter on one message. It is asked up to three times, as more of the message has been read.
struct Matcher {
  using Answer = std::optional<bool>;  // Nothing if it depends on what has not been read.

  Answer operator()(const Filter& filter) const { return std::visit(*this, filter.condition); }

  Answer operator()(const Filter::Group& group) const;
  Answer operator()(const Filter::InSet& it) const { return it.uids->contains(message.uid); }
  Answer operator()(const Filter::HasFlag& it) const { return message.flags.has(it.flag); }
  Answer operator()(const Filter::HasKeyword& it) const { return message.flags.has(it.keyword); }
  Answer operator()(const Filter::HasLastingId& it) const { return message.lasting_id() == it.id; }
  Answer operator()(const Filter::Larger& it) const { return message.blob.size > it.bytes; }
  Answer operator()(const Filter::Smaller& it) const { return message.blob.size < it.bytes; }
  Answer operator()(const Filter::ModSeqAtLeast& it) const { return message.modseq >= it.modseq; }
  Answer operator()(const Filter::Received& it) const;
  Answer operator()(const Filter::Dated& it) const;
  Answer operator()(const Filter::Text& text) const;

  const TextConditions& texts;
  const mail::Message& message;
  const mime::Summary* summary = nullptr;
  bool was_scanned = false;  // All its bytes.
};

// What the index alone says of a filter. Nothing if it has no text.
std::optional<search::Verdict> verdict_on(const Filter& filter, const TextConditions& texts);

}  // namespace restante::access
