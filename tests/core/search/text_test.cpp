#include "core/search/text.h"

#include <thread>

#include "tests/core/mail/inbox.h"

namespace restante::search {
namespace {

class WatchedWorkers final : public Workers {
 public:
  void run(const std::function<void()>& work) override {
    is_working = true;
    work();
    is_working = false;
  }

  bool is_working = false;
};

// The blob must have one chunk, since this scheduler's fiber cannot wait for the store.
std::size_t count_text_read_by_workers(mail::BlobReader& blob, std::size_t effort) {
  WatchedWorkers workers;
  Scheduler scheduler(Scheduler::current().clock(), workers);
  TaskGroup tasks(scheduler);
  std::size_t bytes = 0;
  tasks.spawn([&] {
    EXPECT_TRUE(read_passages(blob, {}, effort, [&](const mime::Passage& passage) {
      if (workers.is_working) bytes += passage.text.size();
      return true;
    }));
  });
  std::thread([&] { scheduler.run_one(); }).join();  // Schedulers do not nest.
  return bytes;
}

TEST(Passages, HeavyWorkOnThemLeavesTheLoopUpToTheLastByte) {
  mail::Inbox::with({}, [](mail::Inbox& inbox) -> Result<void> {
    constexpr std::size_t body_bytes = 3000;
    TRY(inbox.deliver("\r\n" + std::string(body_bytes, 'a')));
    mail::MailboxView view = TRY(mail::MailboxView::open(inbox.context, inbox.ref));
    std::vector<std::size_t> counts;
    for (const std::size_t effort : {1UZ, 32UZ}) {
      TRY(for_each_blob(inbox.context.store(), view, view.uids(),
                        [&](mail::Uid, Result<mail::BlobReader>& blob) -> Result<bool> {
                          counts.push_back(count_text_read_by_workers(blob.value(), effort));
                          return true;
                        }));
    }
    EXPECT_EQ(counts, (std::vector<std::size_t>{0, body_bytes}));
    return {};
  });
}

}  // namespace
}  // namespace restante::search
