#pragma once

#include <rados/librados.h>

#include <cerrno>
#include <deque>

#include "io/object_store.h"
#include "io/sync.h"
#include "real/loop.h"

// The port's operations as calls of librados, whose quirks end here.
namespace restante::real {

// A status of librados as the port's error. `otherwise` is for all that say nothing about the object.
std::unexpected<Error> rados_failure(rados_ioctx_t pool, int status, Errc otherwise);

// One asynchronous call. Once started, it must be waited for.
class RadosCall : Pinned {
 public:
  explicit RadosCall(Loop& loop);
  ~RadosCall() { rados_aio_release(completion_); }

  // `submit` takes the completion and returns librados's status.
  void start(const auto& submit) {
    status_ = submit(completion_);
    if (status_ < 0) done_.set();
  }

  int wait();
  bool ends_by(Instant deadline);
  void cancel(rados_ioctx_t pool) { rados_aio_cancel(pool, completion_); }  // It may land all the same.
  Version version() const { return rados_aio_get_version(completion_); }
  Duration took() const { return took_; }
  bool met_blocklist() const { return rados_aio_get_return_value(completion_) == -ESHUTDOWN; }

 private:
  Loop& loop_;
  rados_completion_t completion_ = nullptr;
  int status_ = 0;
  Instant started_;
  Duration took_{};
  Event done_;
};

class RadosWrite : Pinned {
 public:
  using Op = WriteOp;
  using Answer = Version;

  RadosWrite(Loop& loop, rados_ioctx_t context, const WriteOp& op);
  ~RadosWrite() { rados_release_write_op(steps_); }
  Result<Version> wait();
  RadosCall& call() { return call_; }

  // For one that a full pool holds up.
  void give_up();

 private:
  void add_guards(const WriteOp& op);
  void add_changes(const WriteOp& op);

  rados_ioctx_t pool_;
  rados_write_op_t steps_ = rados_create_write_op();
  RadosCall call_;
  bool is_given_up_ = false;
};

class RadosRead : Pinned {
 public:
  using Op = ReadOp;
  using Answer = ObjectView;

  RadosRead(Loop& loop, rados_ioctx_t context, const ReadOp& op);
  ~RadosRead();
  Result<ObjectView> wait();
  const RadosCall& call() const { return call_; }

 private:
  struct PendingPage {
    rados_omap_iter_t entries = nullptr;
    unsigned char more = 0;
  };

  rados_ioctx_t pool_;
  rados_read_op_t steps_ = rados_create_read_op();
  RadosCall call_;
  ObjectView view_;
  std::size_t bytes_read_ = 0;
  rados_xattrs_iter_t xattrs_ = nullptr;
  rados_omap_iter_t keys_ = nullptr;
  std::deque<PendingPage> pages_;
};

}  // namespace restante::real
