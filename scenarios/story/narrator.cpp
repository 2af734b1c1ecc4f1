#include "scenarios/story/narrator.h"

#include <fmt/ranges.h>

#include "core/codec/seal.h"
#include "core/repair/object_name.h"
#include "io/text.h"

namespace restante::scenarios {
namespace {

constexpr std::size_t short_id = 6;
constexpr std::size_t longest_start = 4096;

// The blobs of one upload begin alike.
std::string end_of(std::string_view blob) {
  return std::string(blob.substr(blob.size() - std::min(blob.size(), short_id)));
}

template <class Record>
std::vector<Record> records_in(const WriteOp& op, std::string_view prefix) {
  std::vector<Record> records;
  for (auto [key, value] : op.keys) {
    if (!key.starts_with(prefix)) continue;
    codec::Place{op.object.space, op.object.name, key}.unseal(value, true);
    if (Result<Record> record = codec::decode<Record>(value)) records.push_back(*std::move(record));
  }
  return records;
}

}  // namespace

std::vector<std::string> Narrator::narrate(const WriteOp& landed) {
  const repair::ObjectName parts(landed.object.name);
  if (parts.kind == "blob") of_chunk(landed, parts.id);
  if (parts.kind == "mailbox" && !parts.number) of_head(landed, parts.id);
  if (landed.object.name == "account") of_account(landed);
  return std::exchange(lines_, {});
}

void Narrator::of_chunk(const WriteOp& op, std::string_view blob) {
  Blob& it = blobs_[std::string(blob)];
  if (op.remove)
    lines_.push_back(
        fmt::format("removes a chunk of {}", it.letter.empty() ? "blob " + end_of(blob) : it.letter));
  if (!op.data || !it.letter.empty() || it.start.size() > longest_start) return;
  it.start += op.data->substr(0, longest_start);
  const std::size_t begin = it.start.find("Subject: letter ");
  const std::size_t end = it.start.find('\r', begin);
  if (end == std::string::npos) return;
  it.letter = it.start.substr(begin + sizeof "Subject:", end - begin - sizeof "Subject:");
  lines_.push_back(fmt::format("writes {} as blob {}", it.letter, end_of(blob)));
}

void Narrator::of_account(const WriteOp& op) {
  namespace key = mail::account_key;
  const std::string& space = op.object.space;
  for (const auto& header : records_in<mail::AccountHeader>(op, key::header)) users_[space] = header.name;
  for (const auto& entry : records_in<mail::MailboxEntry>(op, key::mailboxes)) {
    Mailbox& it = mailboxes_[{space, entry.id.hex()}];
    const std::string before = std::exchange(it.name, entry.name);
    const std::string name = name_of(space, entry.id.hex());
    if (std::exchange(it.state, entry.state) != entry.state)
      lines_.push_back(std::array{"reserves ", "creates ", "deletes "}.at(std::to_underlying(entry.state)) +
                       name);
    if (!before.empty() && before != entry.name)
      lines_.push_back(fmt::format("renames {} to {}", before, name));
  }
  for (const auto& intent : records_in<mail::Intent>(op, key::intents)) of_intent(space, intent);
  for (const std::string& erased : op.erase_keys) {
    if (intents_.contains(erased)) lines_.push_back("closes " + intents_.at(erased));
  }
}

void Narrator::of_intent(const std::string& space, const mail::Intent& intent) {
  const char* verb = intent.moves_from ? "move" : "add";
  std::string text = fmt::format("intent {} to {}", intent.id.hex().substr(0, short_id),
                                 intent.holdings.empty() ? "change" : verb);
  for (const char* joint = " "; const mail::Holding& holding : intent.holdings)
    text += std::exchange(joint, ", ") + name_of(holding.blob.id);
  text += (intent.holdings.empty() ? " " : " into ") + name_of(space, intent.mailbox.hex());
  for (const auto& [mailbox, floor] : intent.also_into) text += " and " + name_of(space, mailbox.hex());
  const char* deed = intents_.contains(mail::account_key::of(intent.id)) ? "renews " : "announces ";
  lines_.push_back((intent.revoked ? "revokes " : deed) + text);
  intents_[mail::account_key::of(intent.id)] = text;
}

void Narrator::of_head(const WriteOp& op, std::string_view id) {
  namespace key = mail::mailbox_key;
  Mailbox& it = mailboxes_[{op.object.space, std::string(id)}];
  const std::string name = name_of(op.object.space, std::string(id));
  std::vector<std::string> changes;
  for (const auto& message : records_in<mail::Message>(op, key::messages)) {
    it.blobs[message.uid] = message.blob.id;
    changes.push_back(
        fmt::format("UID {} is {} ({})", message.uid, name_of(message.blob.id), message.flags.text()));
  }
  for (const auto& removal : records_in<mail::Removal>(op, key::removals)) {
    for (const mail::Uid uid : removal.uids.list())
      changes.push_back(fmt::format("UID {}, {}, is gone", uid, name_of(it.blobs[uid])));
  }
  for (const auto& header : records_in<mail::MailboxHeader>(op, key::header)) {
    if (!changes.empty())
      lines_.push_back(fmt::format("commits MODSEQ {} of {} behind fence {}: {}", header.modseq, name,
                                   header.fence, fmt::join(changes, "; ")));
    if (std::exchange(it.fence, header.fence) < header.fence)
      lines_.push_back(fmt::format("raises the fence of {} to {}", name, header.fence));
  }
}

std::string Narrator::name_of(const std::string& space, const std::string& mailbox) {
  const std::string& name = mailboxes_[{space, mailbox}].name;
  return fmt::format("{}'s {}", users_.contains(space) ? users_.at(space) : space.substr(0, short_id),
                     name.empty() ? mailbox.substr(0, short_id) : name);
}

std::string Narrator::name_of(const mail::BlobId& blob) {
  const std::string& letter = blobs_[blob.hex()].letter;
  return letter.empty() ? "blob " + end_of(blob.hex()) : letter;
}

}  // namespace restante::scenarios
