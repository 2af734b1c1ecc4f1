// The embedded fixture of 0.1.0 in the simulator, as it is and as objects on RADOS.

#include "core/repair/conversion.h"

#include "core/codec/seal.h"
#include "core/embedded/access.h"
#include "core/mail/format/upgrade.h"
#include "scenarios/releases/planting.h"
#include "tests/core/repair/harms.h"
#include "tests/core/repair/scrubbing.h"
#include "tests/sim/hosts.h"

namespace restante::mail {
namespace {

using scenarios::OldStore;
using scenarios::read_records;

const embedded::Options old_options{.directory = OldStore::directory};

struct FirstRelease {
  FirstRelease() {
    simulate([this](sim::Process& self) -> Result<void> {
      objects = TRY(read_contents(store, self.world())).objects;
      return {};
    });
  }

  OldStore store = scenarios::load_old_stores().by_release.at("0.1.0");
  std::vector<WriteOp> objects;
};

Result<void> convert(Context& context) {
  TRY(repair::convert_store(context));
  return without_value(context.store().scrub(0, true));
}

class Conversion : public testing::TestWithParam<bool> {
 protected:
  using Body = std::function<Result<void>(Context&)>;

  static sim::Process& start(sim::Host& host, const Body& body) {
    return host.start("command", [body, is_embedded = GetParam()](sim::Process& self) {
      const auto on = [&](ObjectStore& store) { return Context::with(self.ports(), store, {}, body); };
      return is_embedded ? with_store(self.ports(), old_options, embedded::Role::command, on)
                         : on(self.rados());
    });
  }

  static Result<void> run(sim::Host& host, const Body& body) {
    sim::Process& process = start(host, body);
    TRY(process.wait_for_end());
    return process.result().value();
  }

  void with_old_store(std::uint64_t seed, const std::function<Result<void>(sim::Host&)>& body) {
    simulate(
        [&](sim::Process& self) -> Result<void> {
          sim::Host& host = self.world().add_host("mail");
          if (GetParam()) TRY(plant(old_.store, host));
          for (const WriteOp& op : GetParam() ? std::span<WriteOp>() : old_.objects)
            TRY(self.world().rados().write(op));
          return body(host);
        },
        seed);
  }

  FirstRelease old_;
};

TEST_P(Conversion, CutAtAnyStepLosesNothingAndGoesOn) {
  KeyValues expected;
  with_old_store(1, [&](sim::Host& host) {
    return run(host, [&](Context& context) -> Result<void> {
      expected = TRY(read_records(context));
      return {};
    });
  });
  ASSERT_GT(expected.size(), 10U);

  std::uint64_t steps = 0;
  for (bool has_ended = false; !has_ended && !HasFailure(); ++steps) {
    SCOPED_TRACE(steps);
    with_old_store(steps + 1, [&](sim::Host& host) -> Result<void> {
      sim::Process& victim = start(host, convert);
      victim.after_steps(steps, [&] { victim.kill(); });
      TRY(victim.wait_for_end());
      has_ended = victim.result().has_value();
      TRY(victim.result().value_or(Result<void>()));
      host.file_system().power_cut(sim::FileSystem::Loss::at_random);
      TRY(sleep_for(1min));
      return run(host, [&](Context& context) -> Result<void> {
        EXPECT_TRUE(TRY(read_records(context)) == expected);
        TRY(convert(context));
        EXPECT_TRUE(TRY(context.format().load(false)).value().is_converted);
        EXPECT_TRUE(TRY(read_records(context)) == expected);
        // Now a value without its seal would be a finding.
        EXPECT_THAT(TRY(scrub(context, false, {.checks_store = has_ended})), testing::IsEmpty());
        return {};
      });
    });
  }
  EXPECT_GT(steps, 20U);
}

TEST(OldStore, ThatHasLostItsDirectoryOrAShardOfItGetsItsUsersBack) {
  const FirstRelease old;
  for (const char* lost : {"ix.accounts", "ix.accounts/"}) {
    simulate([&](sim::Process& self) -> Result<void> {
      for (const WriteOp& op : old.objects) {
        if (!op.object.name.starts_with(lost)) TRY(self.world().rados().write(op));
      }
      return Context::with(self.ports(), self.rados(), {}, [&](Context& context) -> Result<void> {
        const bool has_lost_all = !self.world().rados().contains(directory_head());
        EXPECT_EQ(failed_with(Directory(context).find("kim"), Errc::corrupt), has_lost_all);
        TRY(has_lost_all ? without_value(scrub(context, true)) : convert(context));
        return without_value(Directory(context).find("kim"));
      });
    });
  }
}

TEST(OldStore, InAFullPoolIsLeftAsItIs) {
  const FirstRelease old;
  simulate([&](sim::Process& self) -> Result<void> {
    sim::RadosCluster& rados = self.world().rados();
    for (const WriteOp& op : old.objects) TRY(rados.write(op));
    const KeyValues head = TRY(harm::stored_in(rados, directory_head()));
    TRY(rados.write({.object = {Pool::index, "~admin", "servers"}}));
    rados.set_full(true);
    EXPECT_FAILS(Errc::no_space, Context::with(self.ports(), self.rados(), {}, convert));
    EXPECT_EQ(harm::stored_in(rados, directory_head()), head);
    return {};
  });
}

TEST(OldStore, HasLostNoMarkerBeforeItIsConverted) {
  const FirstRelease old;
  simulate([&](sim::Process& self) -> Result<void> {
    for (const WriteOp& op : old.objects) TRY(self.world().rados().write(op));
    return Context::with(self.ports(), self.rados(), {}, [&](Context& context) -> Result<void> {
      TRY(context.format().load(true));
      const WriteOp removal{.object = marker_object(Pool::data), .remove = true};
      TRY(self.world().rados().write(removal));  // As if its pool had been full.
      EXPECT_OK(context.format().check_markers());
      TRY(convert(context));
      EXPECT_OK(context.format().check_markers());
      TRY(self.world().rados().write(removal));
      EXPECT_FAILS(Errc::corrupt, context.format().check_markers());
      return {};
    });
  });
}

TEST(OldStore, GetsBothMarkersWhenItIsFirstOpened) {
  const FirstRelease old;
  simulate([&](sim::Process& self) -> Result<void> {
    for (const WriteOp& op : old.objects) TRY(self.world().rados().write(op));
    return Context::with(self.ports(), self.rados(), {}, [&](Context& context) -> Result<void> {
      TRY(context.format().load(true));
      for (const Pool pool : {Pool::data, Pool::index}) {
        const ReadOp look{.object = marker_object(pool), .xattrs = true};
        EXPECT_TRUE(TRY(context.store().read_one(look)).xattrs.contains(marker_xattr));
      }
      return {};
    });
  });
}

TEST(OldStore, IsNotConvertedUntilItsMarkersSaySo) {
  const FirstRelease old;
  simulate([&](sim::Process& self) -> Result<void> {
    for (const WriteOp& op : old.objects) TRY(self.world().rados().write(op));
    return Context::with(self.ports(), self.rados(), {}, [&](Context& context) -> Result<void> {
      TRY(context.format().load(true));
      self.world().rados().set_full(true);
      EXPECT_FAILS(Errc::no_space, context.format().mark_converted());
      EXPECT_FALSE(TRY(context.format().load(false)).value().is_converted);
      return {};
    });
  });
}

INSTANTIATE_TEST_SUITE_P(Stores, Conversion, testing::Bool(),
                         [](const auto& it) { return it.param ? "embedded" : "rados"; });

}  // namespace
}  // namespace restante::mail
