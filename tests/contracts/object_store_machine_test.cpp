#include <rapidcheck.h>
#include <rapidcheck/detail/TestListenerAdapter.h>
#include <rapidcheck/state.h>

#include <sstream>

#include "tests/contracts/object_store_contract.h"
#include "tests/contracts/object_store_model.h"

namespace restante {
namespace {

using namespace std::string_literals;
using ::testing::PrintToString;

// Few and overlapping choices, so that operations meet.

std::uint32_t below(std::size_t bound) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(0U, static_cast<std::uint32_t>(bound)));
}

bool one_in(std::size_t odds) { return below(odds) == odds - 1; }

std::string one_of(const std::vector<std::string>& choices) { return choices[below(choices.size())]; }

std::string any_key() {
  return one_of({"a", "ab", "a\xff", "a\xff\xff", "b", "\x01", "\x7f", "\x80", "\xff"});
}

std::string any_value() { return one_of({"", "1", "10", "\0"s, "1\0x"s, "\xfe"}); }

Durability any_durability() { return one_in(2) ? Durability::deferred : Durability::settled; }

// Joined without care, "s" and "ab" would be the same object as "sa" and "b".
ObjectId any_object() {
  if (!one_in(2)) return {Pool::index, "s", "ab"};
  return {one_in(2) ? Pool::data : Pool::index, one_of({"s", "sa"}), one_of({"ab", "b", "\xff/ ."})};
}

void up_to(std::size_t most, const std::function<void()>& action) {
  for (std::uint32_t left = below(most + 1); left > 0; --left) action();
}

Guard any_guard(Pool pool) {
  switch (below(pool == Pool::index ? 5 : 3)) {
    case 0:
      return Guard::exists();
    case 1:
      return Guard::at_version(StoreModel::current_version);
    case 2:
      return Guard::at_version(one_in(2) ? StoreModel::older_version : StoreModel::newer_version);
    case 3:
      return Guard::key_equals(any_key(), any_value());
    default:
      return Guard::key_below(any_key(), one_of({"", "1", "10", "\0"s, "1\0x"s, "\x7f"}));
  }
}

WriteOp any_write() {
  WriteOp op{.object = any_object(), .remove = one_in(8), .durability = any_durability()};
  if (one_in(2)) up_to(2, [&] { op.guards.push_back(any_guard(op.object.pool)); });
  if (op.remove) return op;
  if (one_in(8)) op.guards = {Guard::absent()};
  if (one_in(2)) op.data = one_in(6) ? std::string(9000, 'x') + "end" : any_value() + any_value();
  up_to(1, [&] { op.xattrs[any_key()] = any_value(); });
  if (op.object.pool == Pool::data) return op;
  up_to(5, [&] { op.keys[any_key()] = any_value(); });
  if (one_in(3)) up_to(2, [&] { op.erase_keys.push_back(any_key()); });
  if (one_in(3)) {
    up_to(2, [&] {
      const auto [begin, end] = std::ranges::minmax({any_key(), any_key()});
      op.erase_ranges.push_back({begin, end});
    });
  }
  return op;
}

ReadOp any_read() {
  ReadOp op{.object = any_object(), .xattrs = one_in(2), .durability = any_durability()};
  op.data = {.offset = below(4) + (one_in(6) ? 8998 : 0), .length = below(6)};
  if (op.object.pool == Pool::data) return op;
  up_to(3, [&] { op.keys.push_back(any_key()); });
  up_to(3,
        [&] { op.scans.push_back({one_in(2) ? any_key() : "", one_in(2) ? any_key() : "", below(3) + 1}); });
  return op;
}

ReadOp read_everything(const ObjectId& object) {
  ReadOp op{.object = object, .data = {.length = 10'000}, .xattrs = true};
  if (object.pool == Pool::index) op.scans.emplace_back();
  return op;
}

// Answers are compared as text, which a failure then shows.

std::string text_of(const ObjectId& object) {
  return fmt::format("{}:{}/{:?}", std::to_underlying(object.pool), object.space, object.name);
}

template <class T>
std::string code_of(const Result<T>& result) {
  return std::string(result ? "ok" : name_of(result.error().code));
}

std::string text_of(const Result<ObjectView>& view) {
  if (!view) return code_of(view);
  std::string text = fmt::format("size {} data {:?} xattrs {} keys {}", view->size, view->data,
                                 PrintToString(view->xattrs), PrintToString(view->keys));
  for (const Page& page : view->pages) {
    text += fmt::format(" page {} more {}", PrintToString(page.entries), page.more);
  }
  return text;
}

std::string text_of(const WriteOp& op) {
  std::string text = text_of(op.object) + (op.remove ? " remove" : "");
  for (const Guard& guard : op.guards) {
    text += fmt::format(" guard({} {} {:?} {:?})", std::to_underlying(guard.kind), guard.version, guard.key,
                        guard.value);
  }
  if (op.data) text += fmt::format(" data of {} bytes", op.data->size());
  for (const KeyRange& range : op.erase_ranges)
    text += fmt::format(" erase [{:?}, {:?})", range.begin, range.end);
  return text + fmt::format(" erase {} set {} xattrs {}", PrintToString(op.erase_keys),
                            PrintToString(op.keys), PrintToString(op.xattrs));
}

// The store, in namespaces of one run's own, and the versions that it has given out.
struct Subject {
  ObjectStore& store;
  std::string prefix = fresh_namespace();
  std::map<ObjectId, Version> versions;

  template <class Op>
  Op placed(Op op) const {
    op.object.space.insert(0, prefix);
    return op;
  }

  Version version_for(const ObjectId& object, Version relation) {
    const Version known = versions[object];
    if (known > 0 && relation == StoreModel::current_version) return known;
    if (known > 1 && relation == StoreModel::older_version) return known - 1;
    return known + 1'000'000'000;
  }

  // Each listing walks the whole pool, so what stayed would slow down every later run.
  void remove_all() {
    std::vector<WriteOp> removals;
    for (const auto& [object, version] : versions) {
      removals.push_back(placed(WriteOp{.object = object, .remove = true}));
    }
    for (const auto& answer : store.write(removals)) EXPECT_OK(tolerate(Errc::not_found, answer));
  }

  void expect_rise(const ObjectId& object, Version version) {
    RC_ASSERT(version > versions[object]);
    versions[object] = version;
  }

  void expect_reads(const StoreModel& model, const std::vector<ReadOp>& ops) {
    std::vector<ReadOp> sent;
    for (const ReadOp& op : ops) sent.push_back(placed(op));
    const auto views = store.read(sent);
    RC_ASSERT(views.size() == ops.size());
    for (std::size_t i = 0; i < ops.size(); ++i) {
      RC_ASSERT(text_of(views[i]) == text_of(model.read(ops[i])));
      if (views[i]) RC_ASSERT(views[i]->version == versions[ops[i].object]);
    }
  }
};

using Command = rc::state::Command<StoreModel, Subject>;

struct Write : Command {
  std::vector<WriteOp> batch{any_write()};

  Write() {
    up_to(3, [&] { batch.push_back(any_write()); });
  }

  void apply(StoreModel& model) const override { model.write(batch); }

  void run(const StoreModel& before, Subject& subject) const override {
    std::vector<WriteOp> sent;
    std::vector<ReadOp> checks;
    for (WriteOp op : batch) {
      for (Guard& guard : op.guards) {
        if (guard.kind == Guard::Kind::version) guard.version = subject.version_for(op.object, guard.version);
      }
      sent.push_back(subject.placed(op));
      checks.push_back(read_everything(op.object));
    }
    StoreModel after = before;
    const auto expected = after.write(batch);
    const auto answers = subject.store.write(sent);
    RC_ASSERT(answers.size() == batch.size());
    for (std::size_t i = 0; i < batch.size(); ++i) {
      RC_ASSERT(code_of(answers[i]) == code_of(expected[i]));
      if (answers[i] && !batch[i].remove) subject.expect_rise(batch[i].object, *answers[i]);
    }
    subject.expect_reads(after, checks);
  }

  void show(std::ostream& out) const override {
    for (const WriteOp& op : batch) out << "write " << text_of(op) << "; ";
  }
};

struct Read : Command {
  std::vector<ReadOp> batch{any_read(), any_read()};

  void run(const StoreModel& model, Subject& subject) const override { subject.expect_reads(model, batch); }

  void show(std::ostream& out) const override {
    for (const ReadOp& op : batch) {
      out << fmt::format("read {} bytes {}+{} keys {}", text_of(op.object), op.data.offset, op.data.length,
                         PrintToString(op.keys));
      for (const Scan& scan : op.scans)
        out << fmt::format(" scan({:?} {:?} {})", scan.prefix, scan.after, scan.limit);
      out << "; ";
    }
  }
};

struct Lock : Command {
  LockOp op{any_object(), static_cast<LockOp::Action>(below(4) % 3), one_of({"one", "two"}), 1h};

  void apply(StoreModel& model) const override { (void)model.lock(op); }

  void run(const StoreModel& before, Subject& subject) const override {
    StoreModel after = before;
    const Result<void> answer = subject.store.lock(subject.placed(op));
    const Result<void> expected = after.lock(op);
    RC_ASSERT(code_of(answer) == code_of(expected));
    if (answer) {
      const auto view = subject.store.read_one(subject.placed(ReadOp{.object = op.object}));
      RC_ASSERT(outcome(view) == "ok");
      subject.expect_rise(op.object, view->version);
    }
    subject.expect_reads(after, {read_everything(op.object)});
  }

  void show(std::ostream& out) const override {
    out << fmt::format("lock {} action {} by {}", text_of(op.object), std::to_underlying(op.action),
                       op.holder);
  }
};

struct List : Command {
  ObjectId where = any_object();
  std::uint32_t limit = one_in(4) ? below(2) + 1 : object_limits::page_entries;

  void run(const StoreModel& model, Subject& subject) const override {
    ListOp op{.pool = where.pool, .space = subject.prefix + where.space, .limit = limit};
    std::multiset<std::string> names;
    do {
      const Result<Listing> listing = subject.store.list(op);
      RC_ASSERT(outcome(listing) == "ok");
      RC_ASSERT(listing->objects.size() <= limit);
      for (const ObjectId& object : listing->objects) {
        RC_ASSERT(object.pool == op.pool && object.space == op.space);
        names.insert(object.name);
      }
      op.cursor = listing->cursor.value_or("");
    } while (!op.cursor.empty());
    RC_ASSERT(PrintToString(names) == PrintToString(model.names(where.pool, where.space)));
  }

  void show(std::ostream& out) const override { out << "list around " << text_of(where) << " by " << limit; }
};

struct Sync : Command {
  void run(const StoreModel& /*model*/, Subject& subject) const override {
    const Result<void> synced = subject.store.sync();
    RC_ASSERT(outcome(synced) == "ok");
  }

  void show(std::ostream& out) const override { out << "sync"; }
};

// A write with one flaw, which must leave no trace of the rest.
struct RefusedWrite : Command {
  WriteOp op = any_write();
  ObjectId object = op.object;
  Errc expected = Errc::invalid;

  RefusedWrite() {
    op.remove = false;
    switch (below(8)) {
      case 0:
        op.keys[one_of({"", "a\0b"s})] = "";
        break;
      case 1:
        op.object.name = one_of({"", "ab\0c"s});
        break;
      case 2:
        op.guards = {Guard::absent(), Guard::exists()};
        break;
      case 3:
        op.guards = {Guard::at_version(0)};
        break;
      case 4:
        op.erase_ranges.push_back({"b", "a"});
        break;
      case 5:
        op.xattrs["lock.restante"] = "";
        break;
      case 6:
        op.remove = true;
        op.data = "";
        break;
      default:
        op.xattrs[std::string(object_limits::xattr_name_bytes + 1, 'x')] = "";
        expected = Errc::too_large;
    }
  }

  void run(const StoreModel& model, Subject& subject) const override {
    const Result<Version> answer = subject.store.write_one(subject.placed(op));
    RC_ASSERT(code_of(answer) == std::string(name_of(expected)));
    subject.expect_reads(model, {read_everything(object)});
  }

  void show(std::ostream& out) const override { out << "refused write " << text_of(op); }
};

// --gtest_random_seed=N tries other sequences.
TEST_P(ObjectStoreContract, FollowsTheModel) {
  with_store([](ObjectStore& store) -> Result<void> {
    rc::detail::TestParams params;
    params.seed = static_cast<std::uint64_t>(GTEST_FLAG_GET(random_seed));
    params.maxSuccess = 60;
    params.maxSize = 60;
    rc::detail::TestListenerAdapter silent;
    const std::unordered_map<std::string, rc::detail::Reproduce> no_replays;
    // RapidCheck catches its exceptions inside this call, and its handlers never reach the store.
    const rc::detail::TestResult result = rc::detail::checkTestable(
        [&] {
          Subject subject{.store = store};
          rc::state::check(StoreModel(), subject,
                           rc::state::gen::execOneOfWithArgs<Write, Write, Write, Read, Read, Lock, Lock,
                                                             List, Sync, RefusedWrite>());
          subject.remove_all();
        },
        rc::detail::TestMetadata(), params, silent, no_replays);
    std::ostringstream report;
    rc::detail::printResultMessage(result, report);
    EXPECT_TRUE(result.is<rc::detail::SuccessResult>()) << report.str();
    return {};
  });
}

}  // namespace
}  // namespace restante
