#include "scenarios/checks/history.h"

namespace restante::scenarios {

void History::forget_from(Moment moment) {
  const auto cut = [moment](auto& requests, const auto& forget_answer) {
    std::erase_if(requests, [&](const auto& request) { return request.span.asked >= moment; });
    for (auto& request : requests) {
      if (request.span.answered < moment) continue;
      request.span.answered = unanswered;
      forget_answer(request);
    }
  };
  cut(name_requests, [](NameRequest& request) { request.refused = false; });
  cut(arrivals, [](Arrival& arrival) {
    arrival.refused = false;
    arrival.place = {};
  });
  cut(changes, [](Change&) {});
  std::erase_if(listings, [&](const Listing& listing) { return listing.span.answered >= moment; });
}

}  // namespace restante::scenarios
