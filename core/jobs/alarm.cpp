#include "core/jobs/alarm.h"

#include "core/jobs/records.h"

namespace restante::jobs {
namespace {

ObjectId object_of(const std::string& queue) { return {Pool::index, admin_space, "alarm." + queue}; }

}  // namespace

void Alarm::ring(mail::Context& context, const std::string& queue) {
  (void)context.store().notify(object_of(queue));
}

Alarm::Alarm(mail::Context& context, const std::string& queue)
    : context_(context), object_(object_of(queue)) {}

Result<void> Alarm::wait(Duration longest) {
  if (!follower_) {
    // Only an object that exists can be watched.
    ObjectStore& store = context_.store();
    if (!store.read_one({.object = object_}) && !store.write_one({.object = object_}))
      return sleep_for(longest);
    follower_.emplace(context_.watches(), object_);
  }
  return tolerate(Errc::timed_out, follower_->next(deadline_in(longest)));
}

}  // namespace restante::jobs
