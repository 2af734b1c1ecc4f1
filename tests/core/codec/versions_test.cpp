// The bytes of each version of the records that have several. Released bytes never change.

#include "core/codec/bytes.h"
#include "core/coord/tally.h"
#include "core/embedded/records.h"
#include "core/jobs/learning/job.h"
#include "core/jobs/submissions/submission.h"
#include "core/mail/account/account_records.h"
#include "core/mail/account/directory.h"
#include "core/mail/mailbox/mailbox_records.h"
#include "core/mail/sharing/seen_marks.h"
#include "core/mime/summary.h"
#include "core/search/coverage.h"
#include "core/transfer/backup/records.h"
#include "core/transfer/import_journal.h"
#include "tests/support/results.h"

namespace restante::codec {
namespace {

std::string bytes_of(std::string_view hex) {
  std::string bytes;
  for (; !hex.empty(); hex.remove_prefix(2))
    bytes += static_cast<char>(std::stoi(std::string(hex.substr(0, 2)), nullptr, 16));
  return bytes;
}

// `record` has only what version 1 had, until `add_new_fields`.
template <class Record>
void expect_versions(Record record, std::string_view first, const auto& add_new_fields,
                     std::string_view second) {
  SCOPED_TRACE(Record::format.name);
  const Result<Record> old = decode<Record>(bytes_of(first));
  EXPECT_EQ(old ? to_hex(encode(*old)) : old.error().message, to_hex(encode(record)));
  add_new_fields(record);
  EXPECT_EQ(to_hex(encode(record)), second);
  const Result<Record> newest = decode<Record>(bytes_of(second));
  EXPECT_EQ(newest ? to_hex(encode(*newest)) : newest.error().message, second);
}

const mail::MailboxId some_id = mail::MailboxId::from_hex("000102030405060708090a0b0c0d0e0f").value();

TEST(Versions, OfTheStoresRecords) {
  expect_versions(
      coord::Revision{7, {8, 9}}, "0107020809", [](auto& it) { it.tally = coord::Tally{{"m/a", {1, 2}}}; },
      "02070208090101036d2f610102");
  expect_versions(embedded::Meta{7}, "0107", [](auto& it) { it.is_converted = true; }, "020701");
}

TEST(Versions, OfASummary) {
  expect_versions(
      mime::Summary{.preview = "Hi"}, "0100000000000000024869", [](auto& it) { it.preview_rules = 2; },
      "020000000000000002486902");
}

TEST(Versions, OfAnAccountsRecords) {
  expect_versions(
      mail::AccountHeader{.name = "kim", .intents = 2, .mailboxes = 3, .scrubbed_at_log = 4},
      "01036b696d0000000000000000000002000101000003000001000004",
      [](auto& it) {
        it.news = 9;
        it.holder_pages = {1};
        it.losses = 5;
        it.filed = 6;
        it.has_lost_settings = true;
        it.active_script = "s";
        it.filing = 7;
        it.has_lost_active_script = true;
      },
      "02036b696d000000000000000000000200010100000300000100000409010101050601017307010000000000");
  const std::string intent = std::string(64, '0') + "0200000000000000";
  expect_versions(
      mail::Intent{.uid_floor = 2}, "01" + intent, [](auto& it) { it.flags_in[some_id] = {1}; },
      "02" + intent + "01000102030405060708090a0b0c0d0e0f010000");
  expect_versions(
      mail::MailboxEntry{.id = some_id, .name = "Work", .usage_as_of = 2, .annotated = 3},
      "01000102030405060708090a0b0c0d0e0f04576f726b010000000001000002000003",
      [](auto& it) { it.is_remade = true; },
      "02000102030405060708090a0b0c0d0e0f04576f726b01000000000100000200000301000000");
  expect_versions(
      mail::NameEntry{some_id}, "01000102030405060708090a0b0c0d0e0f", [](auto& it) { it.name = "Work"; },
      "02000102030405060708090a0b0c0d0e0f04576f726b");
  expect_versions(
      mail::MarkedFolder{some_id}, "01000102030405060708090a0b0c0d0e0f",
      [](auto& it) { it.is_written = true; }, "02000102030405060708090a0b0c0d0e0f01");
}

TEST(Versions, OfADirectoryEntryAndASnapshot) {
  mail::NameRecord entry;
  entry.revision = 2;
  entry.password_hash = "h";
  expect_versions(
      entry, "0102000000000000000000000000000000000003016800",
      [](auto& it) {
        it.login = {true, {{"p", {"d"}}}};
        it.successor = {"lee", 4};
        it.former_name = "kim";
      },
      "0202000000000000000000000000000000000003016800010101700164000103"
      "6c656504036b696d");
  expect_versions(
      transfer::Snapshot{.failures = 2}, "0100000200", [](auto& it) { it.addresses.emplace_back(); },
      "020000020001" + std::string(64, '0'));
}

TEST(Versions, OfASubmission) {
  expect_versions(
      jobs::submissions::Submission{.user = "kim", .attempts = 2, .detail = "x"},
      "0100000000000000000000000000000000036b696d000000000000000000000000000000000001000100000000000000000000"
      "010200000178",
      [](auto& it) {
        it.owes_notice = true;
        it.first_notice_uid = 3;
        it.purpose = jobs::submissions::Purpose::only_copy;
      },
      "0200000000000000000000000000000000036b696d000000000000000000000000000000000001000100000000000000000000"
      "010200000178010302");
}

TEST(Versions, OfAMessageAndALearningJob) {
  const std::string message = "0203" + std::string(32, '0') + "00010000000000000000";
  expect_versions(
      mail::Message{.uid = 2, .modseq = 3}, "01" + message, [](auto& it) { it.uidl = "u"; },
      "02" + message + "0175");
  expect_versions(
      mail::Removal{.modseq = 2}, "0102000000",
      [](auto& it) {
        it.keeping = {mail::Keeping::Cause::move, {"s", "p", "u", "a"}};
        it.kept = {{.uid = 2, .modseq = 3}};
      },
      "020200000003017301700175016101" + message + "00");
  const std::string page = "0102" + std::string(64, '0') + "000000000000";
  expect_versions(
      transfer::PageImage{{{.uid = 2}}}, "01" + page, [](auto& it) { it.messages[0].uidl = "u"; },
      "02" + page + "0175");
  expect_versions(
      jobs::learning::Job{.attempts = 2}, "0100000000000200", [](auto& it) { it.program = {"p"}; },
      "0200000000000200010170");
}

TEST(Versions, OfNestedStructs) {
  expect_versions(
      mail::MailboxHeader{
          .uid_validity = 2, .uid_next = 3, .shards = {{0, {.modseq = 4}}}, .first_recent = 5},
      "01020301000001010000000000040000000000000005",
      [](auto& it) {
        it.shards[0].applied = 6;
        it.shards[0].edits = {{9, {mail::FlagEdit::Mode::remove, {2}, {3, false}}}};
        it.origin = some_id;
        it.generation = 7;
        it.doubted_below = 8;
      },
      "020203010000010100000000000406"
      "01090102000300"
      "000000000000000501000102030405060708090a0b0c0d0e0f0708");
  expect_versions(
      search::Coverage{{{some_id, {2, 3, 4}}}}, "0101000102030405060708090a0b0c0d0e0f020304",
      [](auto& it) {
        it.mailboxes[some_id].generation = 5;
        it.mailboxes[some_id].loans.add(6, {{}, 7});
      },
      "0201000102030405060708090a0b0c0d0e0f0203040501" + std::string(32, '0') + "01060701");
  expect_versions(
      mail::LogEntry{.added_from = 2}, "01" + std::string(32, '0') + "0002",
      [](auto& it) { it.originals = {some_id, {3}, 4, 5, 6}; },
      "02" + std::string(32, '0') + "000201000102030405060708090a0b0c0d0e0f010303040506");
  expect_versions(
      transfer::AccountImage{.password_hash = "h", .mailboxes = {{.name = "Work"}}},
      "010000000000000000000000000000000001680000010000000000000000000000000000000004576f726b0001000000"
      "01000000000001000000000000",
      [](auto& it) {
        it.mailboxes[0].origin = some_id;
        it.stamp = 2;
        it.departures[{}] = 3;
        it.kept.push_back({"record"});
        it.losses = 4;
        it.before_losses[5] = {};
        it.scripts = {{{"s", "x"}}, "s"};
      },
      "020000000000000000000000000000000001680000010000000000000000000000000000000004576f726b0001000000"
      "01000000000001000001000102030405060708090a0b0c0d0e0f00000000020100000000000000000000000000000000"
      "0301067265636f7264" +
          std::string(32, '0') +
          "00040105000000"
          "01017301780173000000");
  expect_versions(
      transfer::ImportJournal::Entry{.origin = 2, .uid = 3, .source_uid = 4, .flags = {5}}, "010203040500",
      [](auto& it) {
        it.unsettled = {{6}};
        it.generation = 7;
      },
      "0202030405000106000007");
}

}  // namespace
}  // namespace restante::codec
